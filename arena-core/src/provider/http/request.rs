//! Builds an endpoint's request. Inputs only ever become encoded values, never syntax.

use base64::prelude::{BASE64_STANDARD, Engine};
use jaq_json::Val;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Request};
use secrecy::ExposeSecret;
use serde_json::Value;
use url::{Position, Url};

use crate::entry::{Field, country};
use crate::provider::jq::{self, Program};
use crate::provider::{Call, Fault};

/// Where one secret goes.
#[derive(Clone)]
pub(crate) enum Placement {
    Header { name: HeaderName, prefix: String },
    Query(String),
}

/// How a vendor takes its secrets.
#[derive(Clone)]
pub(crate) enum Auth {
    /// The key, and then the second secret if there is one.
    Placed(Vec<Placement>),
    /// HTTP Basic, with the key as the user and the second secret as the password.
    Basic,
}

pub(crate) struct Template {
    pub method: Method,
    pub base_url: Url,
    /// `{name}` as a whole segment stands for that member of the program's `path`. A last `{*name}` is a whole address.
    pub path: String,
    pub headers: HeaderMap,
    pub auth: Auth,
    /// Maps an entry to `{path, query, body}`.
    pub program: Program,
    /// Given to the program as `.limit`.
    pub limit: u32,
}

impl Template {
    pub fn fill(&self, call: &Call<'_>) -> Result<Request, Fault> {
        let unfit = || Fault::Refused("the catalog could not make a request from this input".into());
        let country_name = call.entry.get(Field::Country).and_then(country::name).map(|name| ("country_name", name));
        let (question, contact) = (call.entry.question(), call.client.contact().map(|contact| ("contact", contact)));
        let texts = question.iter().map(|(field, value)| (field.name(), value)).chain(country_name).chain(contact);
        let today = call.started_at.as_second().div_euclid(86_400) * 86_400;
        let numbers = [("limit", (self.limit as usize).into()), ("today", (today as isize).into())];
        let input = jq::object(texts.map(|(name, text)| (name, Val::from(text.to_owned()))).chain(numbers));
        let mut parts = self.program.run(input, jq::Variables::default()).ok_or_else(unfit)?;
        drop_nulls(&mut parts);

        let url = self.url(call.base_url.unwrap_or(&self.base_url), &parts).ok_or_else(unfit)?;
        let mut request = Request::new(self.method.clone(), url);
        request.headers_mut().clone_from(&self.headers);
        if let Some(body) = parts.get("body") {
            request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
            *request.body_mut() = Some(body.to_string().into());
        }
        self.sign(&mut request, call).ok_or(Fault::BadKey)?;
        Ok(request)
    }

    fn url(&self, base: &Url, parts: &Value) -> Option<Url> {
        let mut url = base.clone();
        for segment in self.path.split('/').skip(1) {
            if let Some(name) = segment.strip_prefix("{*").and_then(|name| name.strip_suffix('}')) {
                // It has been parsed as an address, so it has no `..` with which to leave the path.
                let address = Url::parse(parts["path"][name].as_str()?).ok()?;
                return Url::parse(&format!(
                    "{}/{}",
                    url.as_str().trim_end_matches('/'),
                    &address[..Position::AfterQuery]
                ))
                .ok();
            }
            let segment = match segment.strip_prefix('{').and_then(|name| name.strip_suffix('}')) {
                Some(name) => parts["path"][name].as_str().filter(|value| !matches!(*value, "" | "." | ".."))?,
                None => segment,
            };
            url.path_segments_mut().ok()?.pop_if_empty().push(segment);
        }
        for (name, value) in parts["query"].as_object().into_iter().flatten() {
            for value in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
                match value {
                    Value::String(text) => url.query_pairs_mut().append_pair(name, text),
                    other => url.query_pairs_mut().append_pair(name, &other.to_string()),
                };
            }
        }
        Some(url)
    }

    /// Fails for a secret that cannot be put in a header.
    fn sign(&self, request: &mut Request, call: &Call<'_>) -> Option<()> {
        let secrets = [call.key, call.secret].map(|secret| secret.map_or("", |secret| secret.expose_secret()));
        let sensitive = |text: String| {
            let mut value = HeaderValue::try_from(text).ok()?;
            value.set_sensitive(true);
            Some(value)
        };
        let Auth::Placed(placements) = &self.auth else {
            let credentials = BASE64_STANDARD.encode(secrets.join(":"));
            request.headers_mut().insert(AUTHORIZATION, sensitive(format!("Basic {credentials}"))?);
            return Some(());
        };
        for (placement, secret) in placements.iter().zip(secrets) {
            match placement {
                Placement::Header { name, prefix } => {
                    request.headers_mut().insert(name, sensitive(format!("{prefix}{secret}"))?);
                }
                Placement::Query(name) => {
                    request.url_mut().query_pairs_mut().append_pair(name, secret);
                }
            }
        }
        Some(())
    }
}

/// A parameter whose input is absent is left out.
pub(crate) fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(members) => members.retain(|_, member| {
            drop_nulls(member);
            !member.is_null()
        }),
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}
