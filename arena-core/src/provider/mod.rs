//! The trait behind every endpoint. Catalog files get an HTTP implementation; anything else brings its own.

#[cfg(feature = "readability")]
pub(crate) mod direct;
#[cfg(feature = "dns")]
pub(crate) mod dns;
pub(crate) mod homepage;
pub(crate) mod http;
pub(crate) mod jq;
mod markup;
pub(crate) mod phone;
pub(crate) mod sitemap;
pub(crate) mod wikidata;

use std::any::Any;
use std::fmt;
use std::time::Duration;

pub use async_trait::async_trait;
pub use http::Client;
use jiff::Timestamp;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use crate::chat::Turn;
use crate::entry::{Entry, Field};
use crate::money::Micros;
use crate::output::{self, Hit, Output};
use crate::price::{Tariff, Usage};
use crate::quality::{self, case::Case};
use crate::settings::VendorSettings;
use crate::task::Task;

/// Anything shorter is a placeholder, and replacing it would only garble the reply.
const SHORTEST_SECRET: usize = 8;

/// Answers one task for one entry.
///
/// Arena does the pacing, deadlines, retries and billing. A provider sends at most one billable
/// request per call, and its future is dropped at the deadline.
#[async_trait]
pub trait Provider: Any + Send + Sync {
    /// Makes the call. A vendor's failure is an [`Outcome`], never a panic.
    async fn call(&self, call: Call<'_>) -> Reply;
}

/// What a provider is given.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Call<'a> {
    /// The input.
    pub entry: &'a Entry,
    /// The vendor's key, if it takes one.
    pub key: Option<&'a SecretString>,
    /// The vendor's second secret, if it takes two.
    pub secret: Option<&'a SecretString>,
    /// Where to send the request instead of the vendor's own address.
    pub base_url: Option<&'a Url>,
    /// The shared HTTP client.
    pub client: &'a Client,
    /// When it was dispatched.
    pub started_at: Timestamp,
    /// What a judge is to judge.
    pub(crate) case: Option<&'a Case>,
    /// What a model is to answer.
    pub(crate) turn: Option<&'a Turn<'a>>,
}

impl<'a> Call<'a> {
    pub(crate) fn new(entry: &'a Entry, access: &'a VendorSettings, client: &'a Client, started_at: Timestamp) -> Self {
        let (key, secret, base_url) = (access.api_key.as_ref(), access.api_secret.as_ref(), access.base_url.as_ref());
        Self { entry, key, secret, base_url, client, started_at, case: None, turn: None }
    }

    pub(crate) fn url(&self) -> Option<Url> {
        self.entry.get(Field::Url)?.parse().ok()
    }

    /// Some vendors echo the request, and a platform key must not reach the teams that use it.
    pub(crate) fn redact(&self, text: &mut String) {
        for secret in self.key.iter().chain(&self.secret).map(|secret| secret.expose_secret()) {
            if secret.len() >= SHORTEST_SECRET && text.contains(secret) {
                *text = text.replace(secret, "[secret]");
            }
        }
    }
}

/// How a call ended.
#[derive(Clone, PartialEq)]
pub enum Outcome {
    /// The vendor answered with these fields. Without the task's required ones it counts as a miss.
    Answered(Output),
    /// The vendor has no answer.
    Miss,
    /// The call failed.
    Failed(Fault),
}

/// Why a call failed, which decides whether it is tried again and what it cost.
///
/// The text is shown to users and must not repeat the input or a key.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// Nothing was sent. It is tried again.
    Unreachable(String),
    /// The vendor asked for a pause, perhaps of this length, and did not bill. It is tried again.
    RateLimited(Option<Duration>),
    /// The vendor refused the key, so the run stops calling it.
    BadKey,
    /// The account with the vendor has run out, so the run stops calling it.
    OutOfCredit,
    /// The vendor turned this one call down and did not bill.
    Refused(String),
    /// The request was sent and no usable answer came back, so its cost is unknown.
    Unreadable(String),
}

/// What a provider returns. Make one with `Reply::from(outcome)`.
#[derive(Clone, PartialEq)]
#[non_exhaustive]
pub struct Reply {
    /// How the call ended.
    pub outcome: Outcome,
    /// What it consumed.
    pub usage: Usage,
    /// The vendor's HTTP status.
    pub status: Option<u16>,
    /// The vendor's reply as it was sent, without secrets.
    pub raw: Option<String>,
    /// The vendor's own time, where that is less than the whole call's.
    pub took: Option<Duration>,
    /// Why it is a miss, for people to read.
    pub detail: Option<String>,
}

/// What an answer comes to.
pub(crate) struct Appraisal {
    pub hit: Option<Hit>,
    /// Why an answer that has the required fields is no hit.
    pub objection: Option<String>,
    /// Absent where no price is known.
    pub cost: Option<Micros>,
}

impl Outcome {
    pub(crate) fn appraise(
        self,
        (task, entry): (Task, &Entry),
        tariff: &Tariff,
        mut usage: Usage,
        now: Timestamp,
    ) -> Result<Appraisal, Fault> {
        let answer = match self {
            Self::Answered(given) => {
                // The vendor bills the rows it sent, and not only those that are shown.
                usage.results = usage.results.max(output::rows(&given).count().try_into().unwrap_or(u32::MAX));
                output::normalize(task, given, now)
            }
            Self::Miss => None,
            Self::Failed(fault) => return Err(fault),
        };
        // To the vendor, a bot check that it brought back is a success, and is billed as one.
        let cost = tariff.cost(answer.is_some(), usage);
        let objection = answer.as_ref().and_then(|answer| quality::objection(task, entry, &answer.output));
        Ok(Appraisal { hit: answer.filter(|_| objection.is_none()), objection, cost })
    }
}

impl Reply {
    /// A miss, and the reason for it.
    pub fn miss(why: impl Into<String>) -> Self {
        Self { detail: Some(why.into()), ..Outcome::Miss.into() }
    }
}

impl From<Outcome> for Reply {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, usage: Usage::default(), status: None, raw: None, took: None, detail: None }
    }
}

impl From<Fault> for Reply {
    fn from(fault: Fault) -> Self {
        Outcome::Failed(fault).into()
    }
}

impl fmt::Debug for Outcome {
    /// Names an answer's fields only, so that personal data cannot reach a log.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Answered(output) => f.debug_tuple("Answered").field(&output.keys().collect::<Vec<_>>()).finish(),
            Self::Miss => f.write_str("Miss"),
            Self::Failed(fault) => f.debug_tuple("Failed").field(fault).finish(),
        }
    }
}

impl fmt::Debug for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reply").field("outcome", &self.outcome).field("status", &self.status).finish_non_exhaustive()
    }
}
