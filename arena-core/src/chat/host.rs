//! A server of models, and one call to one of them.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::reader::{Ending, Reader, Transcript, error_message};
use super::request::Prompt;
use crate::provider::http::{Received, retry_after};
use crate::provider::{Call, Fault};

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
    /// Added to every request.
    pub extra: BTreeMap<String, Value>,
}

/// One model of a host.
#[derive(Clone)]
pub(crate) struct Model {
    pub host: Arc<Host>,
    pub id: String,
}

impl Default for Dialect {
    fn default() -> Self {
        Self { cap: "max_tokens".into(), system_role: "system".into(), asks_for_usage: true, extra: BTreeMap::new() }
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
    /// A fault means that nothing was billed, or that nothing is known. A failure after that is the transcript's ending.
    pub async fn ask(&self, call: &Call<'_>, prompt: &Prompt<'_>) -> Result<Transcript, Fault> {
        let mut response = match call.client.stream(self.request(call, prompt)?).await? {
            Ok(response) => response,
            Err(refusal) => return Err(fault(call, &refusal)),
        };
        let mut reader = Reader::new(self.host.protocol);
        while !reader.is_over()
            && let Ok(Some(bytes)) = response.chunk().await
        {
            reader.feed(&bytes);
        }
        let mut transcript = reader.finish();
        if let Some(Ending::Failed(message)) = &mut transcript.ending {
            call.redact(message);
        }
        Ok(transcript)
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
