//! Passes word of changed runs between processes, where the store can. The store's records stay the truth.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::Notify;

use super::Engine;
use crate::id::RunId;
use crate::store;

/// Changes within this time share one hint.
const GATHER: Duration = Duration::from_millis(25);

#[derive(Default)]
pub(super) struct Hints {
    unsent: Mutex<HashSet<RunId>>,
    added: Notify,
}

impl Hints {
    pub fn add(&self, run: RunId) {
        self.unsent.lock().unwrap_or_else(PoisonError::into_inner).insert(run);
        self.added.notify_one();
    }
}

/// Each of these gives the pause before it is called again.
pub(super) async fn send(engine: &Engine) -> store::Result<Duration> {
    engine.hints.added.notified().await;
    let runs = Vec::from_iter(engine.hints.unsent.lock().unwrap_or_else(PoisonError::into_inner).drain());
    engine.store.announce(engine.process, &runs).await.map(|()| GATHER)
}

pub(super) async fn receive(engine: &Engine) -> store::Result<Duration> {
    let mut runs = engine.store.announced(engine.process).await?;
    let mut wanted = HashSet::<_>::from_iter(engine.watchers.watched());
    wanted.extend(engine.local_jobs().values().map(|(run, _)| *run));
    runs.retain(|run| wanted.contains(run));
    if !runs.is_empty() {
        engine.store.read().await?.runs(&runs).await?.into_iter().for_each(|run| engine.notice(run));
    }
    Ok(Duration::ZERO)
}
