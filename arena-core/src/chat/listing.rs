//! Asks a host which models it has, since ids go stale. No host bills for this.

use std::time::Duration;

use reqwest::Method;
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use super::host::{Host, Protocol, fault};
use super::prices::TokenRates;
use crate::provider::{Call, Fault};

const KEPT_FOR: Duration = Duration::from_mins(10);
const FAILURE_KEPT_FOR: Duration = Duration::from_secs(10);
const MOST_TIME: Duration = Duration::from_secs(10);
const MOST_PAGES: usize = 10;
/// In the id of a model that does not chat.
const OTHER_TRADES: [&str; 15] = [
    "embed",
    "whisper",
    "tts",
    "dall-e",
    "moderation",
    "transcribe",
    "realtime",
    "audio",
    "image",
    "rerank",
    "sora",
    "ocr",
    "davinci",
    "babbage",
    "imagine",
];

/// One host's models.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct HostedModels {
    /// The host's id.
    pub host: String,
    /// Its name.
    pub name: String,
    /// In the order of their ids.
    pub models: Vec<ListedModel>,
    /// Why the host did not say, in which case they are those of the price list.
    pub problem: Option<String>,
}

/// A model that can be chosen.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ListedModel {
    /// `host/model`.
    pub key: String,
    /// Absent if its price is not known. A free model has rates of zero.
    pub rates: Option<TokenRates>,
}

type Ids = Result<Vec<String>, Fault>;

/// What one key was last told.
#[derive(Default)]
pub(crate) struct Listing(Mutex<Option<(Instant, Ids)>>);

impl Listing {
    pub async fn get(&self, host: &Host, call: &Call<'_>) -> Ids {
        let mut known = self.0.lock().await;
        if let Some((_, ids)) = known.as_ref().filter(|(until, _)| Instant::now() < *until) {
            return ids.clone();
        }
        let ids = timeout(MOST_TIME, host.list(call))
            .await
            .unwrap_or_else(|_| Err(Fault::Refused("the host did not answer".into())));
        *known = Some((Instant::now() + if ids.is_ok() { KEPT_FOR } else { FAILURE_KEPT_FOR }, ids.clone()));
        ids
    }
}

impl Host {
    async fn list(&self, call: &Call<'_>) -> Ids {
        let (mut ids, mut cursor, today) = (Vec::new(), None::<String>, call.started_at.strftime("%F").to_string());
        for _ in 0..MOST_PAGES {
            let mut request = self.request(call, Method::GET, &["models"])?;
            let paging = match self.protocol {
                Protocol::Openai => None,
                Protocol::Anthropic => Some(("limit", "after_id")),
                Protocol::Gemini => Some(("pageSize", "pageToken")),
            };
            if let Some((size, after)) = paging {
                request
                    .url_mut()
                    .query_pairs_mut()
                    .append_pair(size, "1000")
                    .extend_pairs(cursor.iter().map(|it| (after, it)));
            }
            let received = call.client.send(request).await?;
            if !received.status.is_success() {
                return Err(fault(call, &received));
            }
            let page: Value = serde_json::from_slice(&received.body).unwrap_or_default();
            let models = [&page, &page["data"], &page["models"]].into_iter().find_map(Value::as_array);
            let models = models.ok_or_else(|| Fault::Refused("the host's list could not be read".into()))?;
            ids.extend(models.iter().filter_map(|model| chatting(model, &today)).map(String::from));
            let next = if page["has_more"] == true { &page["last_id"] } else { &page["nextPageToken"] };
            cursor = next.as_str().filter(|next| !next.is_empty() && paging.is_some()).map(String::from);
            if cursor.is_none() {
                break;
            }
        }
        ids.sort();
        ids.dedup();
        Ok(ids)
    }
}

fn chatting<'a>(model: &'a Value, today: &str) -> Option<&'a str> {
    let id = model["id"].as_str().or_else(|| Some(model["name"].as_str()?.trim_start_matches("models/")))?;
    let chats = model["supportedGenerationMethods"]
        .as_array()
        .is_none_or(|methods| methods.contains(&"generateContent".into()));
    let is_retired = model["shutdown_date"].as_str().is_some_and(|day| day <= today);
    (chats && !is_retired && !OTHER_TRADES.iter().any(|word| id.contains(word))).then_some(id)
}
