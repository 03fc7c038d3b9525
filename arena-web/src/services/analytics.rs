//! Product events for PostHog. The server sends them, so no page loads its script, and an event has only what is put in it here.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use arena_core::{Caller, Happening, Run, Status, UserId};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::{Http, Secure, ask, at};
use crate::accounts::Accounts;
use crate::error::WebError;

/// Past this, events are dropped.
const QUEUE: usize = 10_000;
const BATCH: usize = 500;
const PAUSE: Duration = Duration::from_millis(200);
const LAST_FLUSH: Duration = Duration::from_secs(2);

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PostHog {
    api_key: String,
    host: Option<Secure>,
}

/// Whom an event is about.
#[derive(Clone)]
pub enum Who {
    Member(Caller),
    /// By the id in their cookie.
    Visitor(String),
}

enum Item {
    Event { name: &'static str, who: Who, properties: Value, at: Timestamp },
    Flush(oneshot::Sender<()>),
}

/// It does nothing unless PostHog is set up.
#[derive(Clone, Default)]
pub struct Analytics(Option<mpsc::Sender<Item>>);

impl Analytics {
    pub fn start(posthog: Option<PostHog>, http: Arc<Http>, accounts: Accounts) -> Self {
        let Some(posthog) = posthog else { return Self(None) };
        let (sender, mut queue) = mpsc::channel(QUEUE);
        tokio::spawn(async move {
            let mut items = Vec::new();
            while queue.recv_many(&mut items, BATCH).await > 0 {
                // A failure has been logged, and events are not worth trying again.
                let _ = posthog.send(&http, &accounts, &items).await;
                let is_full = items.len() == BATCH;
                items.drain(..).for_each(|item| {
                    if let Item::Flush(done) = item {
                        let _ = done.send(());
                    }
                });
                tokio::time::sleep(if is_full { Duration::ZERO } else { PAUSE }).await;
            }
        });
        Self(Some(sender))
    }

    pub fn is_on(&self) -> bool {
        self.0.is_some()
    }

    pub fn capture(&self, name: &'static str, who: Who, properties: Value) {
        self.0.iter().for_each(|queue| {
            drop(queue.try_send(Item::Event {
                name,
                who: who.clone(),
                properties: properties.clone(),
                at: Timestamp::now(),
            }))
        });
    }

    pub fn hear(&self, happening: Happening<'_>) {
        let of_run = |run: &Run| json!({"run_id": run.id, "capability": run.plan.task, "mode": run.plan.mode, "entry_count": run.plan.entry_count});
        let (name, caller, properties) = match happening {
            _ if !self.is_on() => return,
            Happening::Started(run) => ("arena_run_started", run.caller, of_run(run)),
            Happening::Ended(run) => {
                let mut properties = of_run(run);
                properties["successful_call"] = run.vendors().any(|(_, tally)| tally.hits + tally.misses > 0).into();
                properties["returned_data"] = (run.found > 0).into();
                ("arena_run_completed", run.caller, properties)
            }
            Happening::Called { caller, task, offer, attempt } => {
                let outcome =
                    if matches!(attempt.status, Status::Hit | Status::Miss) { "ok" } else { attempt.status.name() };
                let client = format!("{}-arena", task.family().name());
                (
                    "tool_called",
                    caller,
                    json!({"client": client, "capability": task, "endpoint_id": offer.endpoint, "outcome": outcome}),
                )
            }
            _ => return,
        };
        self.capture(name, Who::Member(caller), properties);
    }

    pub async fn flush(&self) {
        let (done, is_done) = oneshot::channel();
        if self.0.as_ref().is_some_and(|queue| queue.try_send(Item::Flush(done)).is_ok()) {
            let _ = tokio::time::timeout(LAST_FLUSH, is_done).await;
        }
    }
}

impl PostHog {
    async fn send(&self, http: &Http, accounts: &Accounts, items: &[Item]) -> Result<(), WebError> {
        let (mut batch, mut names) = (Vec::new(), HashMap::<UserId, String>::new());
        for item in items {
            let Item::Event { name, who, properties, at } = item else { continue };
            let mut properties = properties.clone();
            let id = match who {
                Who::Visitor(id) => id.clone(),
                Who::Member(Caller { user, team, .. }) => {
                    if !names.contains_key(user) {
                        names.insert(*user, accounts.email(*user).await?.map_or(user.to_string(), |it| it.to_string()));
                    }
                    (properties["team"], properties["$groups"]) = (json!(team), json!({"team": team}));
                    names[user].clone()
                }
            };
            batch.push(json!({"event": name, "distinct_id": id, "properties": properties, "timestamp": at}));
        }
        if batch.is_empty() {
            return Ok(());
        }
        let request = http.client()?.post(at(&self.host, "https://us.i.posthog.com", "/batch/"));
        ask::<Value>("PostHog", request.json(&json!({"api_key": self.api_key, "batch": batch}))).await.map(drop)
    }
}
