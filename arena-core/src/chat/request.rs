//! A prompt in each protocol's terms. New models refuse even default values, so nothing is sent that was not chosen.

use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderName, HeaderValue};
use reqwest::{Method, Request};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::host::{Host, Model, Protocol};
use crate::provider::{Call, Fault};

/// The newer version refuses every sampling setting, even for the models that take them.
const ANTHROPIC_VERSION: &str = "2023-06-01";

pub(crate) struct Prompt<'a> {
    pub system: &'a str,
    pub text: &'a str,
    pub max_output_tokens: u32,
}

impl Model {
    pub(super) fn request(&self, call: &Call<'_>, prompt: &Prompt<'_>) -> Result<Request, Fault> {
        let streaming = format!("{}:streamGenerateContent", self.id);
        let (path, mut body): (&[&str], _) = match self.host.protocol {
            Protocol::Openai => (&["chat", "completions"], self.openai(prompt)),
            Protocol::Anthropic => (&["messages"], self.anthropic(prompt)),
            Protocol::Gemini => (&["models", &streaming], gemini(prompt)),
        };
        self.host.dialect.extra.iter().for_each(|(name, value)| body[name] = value.clone());
        crate::provider::http::drop_nulls(&mut body);
        let mut request = self.host.request(call, Method::POST, path)?;
        if self.host.protocol == Protocol::Gemini {
            request.url_mut().query_pairs_mut().append_pair("alt", "sse");
        }
        request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        *request.body_mut() = Some(body.to_string().into());
        Ok(request)
    }

    fn openai(&self, prompt: &Prompt<'_>) -> Value {
        let dialect = &self.host.dialect;
        let system = prompt.system().map(|text| json!({"role": dialect.system_role, "content": text}));
        let messages: Value = system.into_iter().chain([json!({"role": "user", "content": prompt.text})]).collect();
        json!({
            "model": self.id,
            "messages": messages,
            "stream": true,
            "stream_options": dialect.asks_for_usage.then(|| json!({"include_usage": true})),
            &dialect.cap: prompt.max_output_tokens,
        })
    }

    fn anthropic(&self, prompt: &Prompt<'_>) -> Value {
        json!({
            "model": self.id,
            "system": prompt.system(),
            "messages": [{"role": "user", "content": prompt.text}],
            "stream": true,
            "max_tokens": prompt.max_output_tokens,
        })
    }
}

fn gemini(prompt: &Prompt<'_>) -> Value {
    json!({
        "systemInstruction": prompt.system().map(|text| json!({"parts": [{"text": text}]})),
        "contents": [{"role": "user", "parts": [{"text": prompt.text}]}],
        "generationConfig": {"maxOutputTokens": prompt.max_output_tokens},
    })
}

impl Prompt<'_> {
    fn system(&self) -> Option<&str> {
        Some(self.system).filter(|text| !text.is_empty())
    }
}

impl Host {
    pub(crate) fn request(&self, call: &Call<'_>, method: Method, path: &[&str]) -> Result<Request, Fault> {
        let mut url = call.base_url.unwrap_or(&self.base_url).clone();
        url.path_segments_mut()
            .map_err(|()| Fault::Refused("the host has no address".into()))?
            .pop_if_empty()
            .extend(path);
        let mut request = Request::new(method, url);
        let (name, prefix) = match self.protocol {
            Protocol::Openai => (AUTHORIZATION, "Bearer "),
            Protocol::Anthropic => (HeaderName::from_static("x-api-key"), ""),
            Protocol::Gemini => (HeaderName::from_static("x-goog-api-key"), ""),
        };
        if let Some(key) = call.key {
            let mut value =
                HeaderValue::try_from(format!("{prefix}{}", key.expose_secret())).map_err(|_| Fault::BadKey)?;
            value.set_sensitive(true);
            request.headers_mut().insert(name, value);
        }
        if self.protocol == Protocol::Anthropic {
            request.headers_mut().insert("anthropic-version", HeaderValue::from_static(ANTHROPIC_VERSION));
        }
        Ok(request)
    }
}
