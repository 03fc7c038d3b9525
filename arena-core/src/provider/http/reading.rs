//! Turns a vendor's reply into an outcome.
//!
//! Errors are looked for before misses, because several vendors fail under HTTP 200 and some
//! report a miss under 400.

use std::time::{Duration, SystemTime};

use jaq_json::Val;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use serde::Deserialize;

use super::Received;
use crate::output::Output;
use crate::price::Usage;
use crate::provider::jq::{self, Program};
use crate::provider::{Fault, Outcome, Reply};

/// A program that maps a reply to a [`Judgement`].
pub(crate) struct Reading {
    pub program: Program,
    /// Makes JSON of a reply that is something else.
    pub decode: Option<Program>,
    /// The vendor bills a miss even when it sends it with an error status.
    pub bills_miss_status: bool,
}

#[derive(Deserialize)]
struct Judgement {
    class: Class,
    #[serde(default)]
    output: Output,
    #[serde(default)]
    results: u32,
    reported: Option<f64>,
    #[serde(default)]
    free: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Class {
    BadKey,
    OutOfCredit,
    RateLimited,
    Error,
    Miss,
    Answer,
}

impl Reading {
    pub fn read(&self, received: &Received) -> Reply {
        let text = String::from_utf8_lossy(&received.body).into_owned();
        let (outcome, usage) = self.judge(received, &text);
        let raw = Some(text).filter(|text| !text.is_empty());
        Reply { outcome, usage, status: Some(received.status.as_u16()), raw, took: Some(received.took), detail: None }
    }

    fn judge(&self, received: &Received, text: &str) -> (Outcome, Usage) {
        let (status, succeeded) = (received.status, received.status.is_success());
        let failed = |fault| (Outcome::Failed(fault), Usage::default());
        let unreadable = |why: &str| failed(Fault::Unreadable(why.to_owned()));
        if let Some(why) = received.cut.filter(|_| succeeded) {
            return unreadable(why);
        }
        let body = text.trim_start_matches('\u{feff}');
        let json = match &self.decode {
            Some(decode) => decode.first(body.to_owned().into(), Default::default()),
            None => serde_json::from_str::<Val>(body).ok(),
        };
        let is_json = json.is_some();
        let headers =
            received.headers.iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?.to_owned())));
        let variables = [usize::from(status.as_u16()).into(), jq::object(headers), text.to_owned().into()];
        let judgement = self.program.run(json.unwrap_or_default(), variables).map(Judgement::deserialize);
        let Some(Ok(Judgement { class, output, results, reported, free })) = judgement else {
            return unreadable("the catalog could not map the reply");
        };
        let usage =
            Usage { results, reported, waived: free || !(succeeded || self.bills_miss_status), ..Usage::default() };
        match class {
            Class::BadKey => failed(Fault::BadKey),
            Class::OutOfCredit => failed(Fault::OutOfCredit),
            Class::RateLimited => failed(Fault::RateLimited(retry_after(&received.headers))),
            Class::Miss => (Outcome::Miss, usage),
            Class::Answer | Class::Error if succeeded && !is_json => unreadable("the reply is not JSON"),
            Class::Answer => (Outcome::Answered(output), usage),
            Class::Error if succeeded => failed(Fault::Refused("the vendor reported a failure".into())),
            Class::Error if status.is_redirection() => failed(Fault::Refused(format!(
                "the vendor sent a redirect (HTTP {}), which is not followed",
                status.as_u16()
            ))),
            Class::Error => failed(Fault::Refused(format!("the vendor answered HTTP {}", status.as_u16()))),
        }
    }
}

/// Seconds or a date, as RFC 9110 allows.
pub(crate) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    match text.parse::<f64>() {
        Ok(seconds) => (seconds >= 0.0).then(|| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)),
        Err(_) => Some(httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).unwrap_or_default()),
    }
}
