//! A server of models, and one call to one of them.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::feed::Feed;
use super::prices::ModelFacts;
use super::reader::error_message;
use super::request::Prompt;
use crate::provider::http::{Received, retry_after};
use crate::provider::{Call, Fault, Outcome, Provider, Reply, async_trait};

/// How a host is spoken to.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Protocol {
    /// OpenAI's chat completions.
    #[default]
    Openai,
    /// Anthropic's Messages.
    Anthropic,
    /// Gemini's `streamGenerateContent`.
    Gemini,
}

/// A server of models.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Host {
    /// The name shown to people.
    pub name: String,
    /// Where its API is documented.
    pub docs_url: Option<String>,
    /// Its usual address, up to the version.
    pub base_url: Url,
    /// How it is spoken to.
    #[serde(default)]
    pub protocol: Protocol,
    /// It is a program that the operator runs, so it takes no key and bills nothing.
    #[serde(default)]
    pub is_local: bool,
    #[serde(default)]
    pub(crate) dialect: Dialect,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Dialect {
    /// The name of the output cap.
    pub cap: String,
    pub system_role: String,
    pub asks_for_usage: bool,
    /// The name of the seed.
    pub seed: String,
    pub takes_effort: bool,
    pub pdf: PdfForm,
    /// Added to every request.
    pub extra: BTreeMap<String, Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum PdfForm {
    File,
    DocumentUrl,
    None,
}

/// What a model is asked, and where its answer goes.
pub(crate) struct Turn<'a> {
    pub prompt: Prompt<'a>,
    pub feed: &'a Feed,
}

/// One model of a host.
#[derive(Clone)]
pub(crate) struct Model {
    pub host: Arc<Host>,
    pub id: String,
    pub facts: ModelFacts,
}

impl Default for Dialect {
    fn default() -> Self {
        Self {
            cap: "max_tokens".into(),
            system_role: "system".into(),
            asks_for_usage: true,
            seed: "seed".into(),
            takes_effort: true,
            pdf: PdfForm::File,
            extra: BTreeMap::new(),
        }
    }
}

impl Host {
    pub(crate) fn new(name: &str, protocol: Protocol, base_url: Url) -> Self {
        Self { name: name.into(), docs_url: None, base_url, protocol, is_local: false, dialect: Dialect::default() }
    }

    /// The hosts that ship with Arena, by id.
    pub(crate) fn builtin() -> BTreeMap<String, Self> {
        toml::from_str(include_str!("../../models/hosts.toml")).expect("a test reads the hosts")
    }
}

impl Model {
    /// A fault means that no answer began. Once one has, the feed says how it ended.
    pub async fn ask(&self, call: &Call<'_>, Turn { prompt, feed }: &Turn<'_>) -> Result<(), Reply> {
        let (mut response, began) = match call.client.stream(self.request(call, prompt)?).await? {
            Ok(begun) => begun,
            Err(refusal) => {
                return Err(Reply {
                    status: Some(refusal.status.as_u16()),
                    took: Some(refusal.took),
                    ..fault(call, &refusal).into()
                });
            }
        };
        feed.begin(self.host.protocol, began.into(), prompt.estimated_tokens());
        while feed.push(response.chunk().await.ok().flatten().as_deref()) {}
        feed.close();
        Ok(())
    }
}

#[async_trait]
impl Provider for Model {
    /// An answer is in the feed, and not in the reply.
    async fn call(&self, call: Call<'_>) -> Reply {
        let Some(turn) = call.turn else { return Fault::Refused("a model needs a prompt".into()).into() };
        self.ask(&call, turn).await.err().unwrap_or(Outcome::Miss.into())
    }
}

impl std::fmt::Debug for Turn<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Turn").finish_non_exhaustive()
    }
}

pub(crate) fn fault(call: &Call<'_>, refusal: &Received) -> Fault {
    let (status, text) = (refusal.status.as_u16(), String::from_utf8_lossy(&refusal.body));
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
    match status {
        401 => Fault::BadKey,
        400 if says(&["API_KEY_INVALID", "API key not valid", "Incorrect API key"]) => Fault::BadKey,
        402 => Fault::OutOfCredit,
        400 | 429 if says(&["insufficient_quota", "credit balance is too low"]) => Fault::OutOfCredit,
        429 => Fault::RateLimited(retry_after(&refusal.headers)),
        _ => {
            let mut text = text.into_owned();
            call.redact(&mut text);
            let message = serde_json::from_str(&text).ok().and_then(|reply| error_message(&reply));
            Fault::Refused(format!(
                "the host answered HTTP {status}{}",
                message.map(|it| format!(": {it}")).unwrap_or_default()
            ))
        }
    }
}
