//! What is particular to a model's answer: it is followed as it comes, saved as it grows, and billed even when cut short.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};

use crate::attempt::{Attempt, Status};
use crate::chat::{Ending, Feed, Spoken};
use crate::id::RunId;
use crate::money::Micros;
use crate::price::Tariff;
use crate::roster::Route;

const CHECKPOINT: Duration = Duration::from_secs(1);
/// A checkpoint holds the whole text, so a long one is saved less often, and saving stays linear in time.
const SAVED_BYTES_PER_SECOND: f64 = 32_000.0;
/// A model may reason in silence for minutes.
const FIRST_TOKEN_PATIENCE: u32 = 4;
const LONGEST_STREAM: Duration = Duration::from_hours(1);

/// The answers of one comparison that this process is receiving, by slot.
pub(crate) struct Feeds {
    pub answers: Vec<Option<(Feed, Tariff)>>,
    pub changed: watch::Sender<()>,
}

/// Each lasts as long as its job.
#[derive(Default)]
pub(crate) struct LiveFeeds(Mutex<HashMap<RunId, Weak<Feeds>>>);

impl LiveFeeds {
    pub fn open(&self, run: RunId, routes: &[Option<Arc<Route>>]) -> Arc<Feeds> {
        let changed = watch::Sender::new(());
        let answer = |route: &Option<Arc<Route>>| Some((Feed::new(changed.clone()), route.as_ref()?.tariff.clone()));
        let feeds = Arc::new(Feeds { answers: routes.iter().map(answer).collect(), changed });
        let mut all = self.all();
        all.retain(|_, feeds| feeds.strong_count() > 0);
        all.insert(run, Arc::downgrade(&feeds));
        feeds
    }

    pub fn of(&self, run: RunId) -> Option<Arc<Feeds>> {
        self.all().get(&run)?.upgrade()
    }

    fn all(&self) -> MutexGuard<'_, HashMap<RunId, Weak<Feeds>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Ends when the host has been silent for too long.
pub(super) async fn silence(feed: &Feed, limit: Duration) {
    let began = Instant::now();
    loop {
        let due = feed
            .last_heard()
            .map_or(began + limit * FIRST_TOKEN_PATIENCE, |heard| heard + limit)
            .min(began + LONGEST_STREAM);
        if due <= Instant::now() {
            return;
        }
        sleep_until(due.min(Instant::now() + limit)).await;
    }
}

/// Hands `save` the attempt with its text so far whenever that has grown. It never ends.
pub(super) async fn checkpoints<F: Future>(mut attempt: Attempt, feed: &Feed, save: impl Fn(Attempt) -> F) -> ! {
    let length = |spoken: &Spoken<'_>| spoken.transcript.text.len() + spoken.transcript.reasoning.len();
    let mut saved = 0;
    loop {
        sleep(CHECKPOINT.max(Duration::from_secs_f64(saved as f64 / SAVED_BYTES_PER_SECOND))).await;
        if let Some((grown, output)) =
            feed.read(|spoken| (length(&spoken) > saved).then(|| (length(&spoken), spoken.output()))).flatten()
        {
            (saved, attempt.answer.output) = (grown, Some(output));
            save(attempt.clone()).await;
        }
    }
}

/// `cut` is how Arena ended the stream, if it did.
pub(super) fn conclude(attempt: &mut Attempt, route: &Route, spoken: &Spoken<'_>, cut: Option<(Status, String)>) {
    let said = spoken.transcript;
    let is_blank = said.text.trim().is_empty();
    let (status, detail) = match (&said.ending, cut) {
        (Some(Ending::Failed(why)), _) => (Status::Error, Some(why.clone())),
        (Some(Ending::Capped), _) if is_blank => {
            (Status::Miss, Some("the model used up the output cap before it began its answer; raise the cap".into()))
        }
        (Some(_), _) if is_blank => (Status::Miss, Some("the model's answer is empty".into())),
        (Some(_), _) => (Status::Hit, None),
        (None, Some((status, why))) => (status, Some(why)),
        (None, None) => (Status::Error, Some("the stream ended before the answer did".into())),
    };
    let has_begun = spoken.usage.output_tokens > 0 || said.counts.input.is_some();
    attempt.cost = match said.ending {
        Some(Ending::Failed(_)) if !has_begun => Some(Micros::ZERO),
        // The host may have been reasoning unseen.
        None if !has_begun => route.tariff.is_free().then_some(Micros::ZERO),
        _ => route.tariff.cost(true, spoken.usage),
    };
    (attempt.status, attempt.charge) = (status, route.offer.charge(attempt.cost.unwrap_or_default()));
    (attempt.duration_ms, attempt.upstream_status) = (super::call::millis(spoken.elapsed), Some(200));
    (attempt.answer.output, attempt.answer.detail) =
        ((has_begun || status == Status::Miss).then(|| spoken.output()), detail);
}
