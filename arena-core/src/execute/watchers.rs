//! Tells whoever is watching a run when it changes.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::watch;

use crate::id::RunId;
use crate::run::Run;

/// Follows one run. Changes that come faster than they are read are merged.
#[derive(Debug)]
pub struct Watch(watch::Receiver<Arc<Run>>);

impl Watch {
    /// The run as it stands on the first call, and afterwards when it has changed. `None` once its Arena has closed.
    pub async fn next(&mut self) -> Option<Arc<Run>> {
        self.0.changed().await.ok()?;
        Some(self.0.borrow_and_update().clone())
    }
}

#[derive(Default)]
pub(crate) struct Watchers(Mutex<HashMap<RunId, watch::Sender<Arc<Run>>>>);

impl Watchers {
    pub fn watch(&self, run: Run) -> Watch {
        let mut receiver =
            self.senders().entry(run.id).or_insert_with(|| watch::Sender::new(Arc::new(run.clone()))).subscribe();
        self.publish(run);
        receiver.mark_changed();
        Watch(receiver)
    }

    pub fn publish(&self, run: Run) {
        if let Some(sender) = self.senders().get(&run.id) {
            sender.send_if_modified(|seen| {
                (run.version > seen.version).then(|| *seen = Arc::new(run.redacted())).is_some()
            });
        }
    }

    /// The runs that someone still watches.
    pub fn watched(&self) -> Vec<RunId> {
        let mut senders = self.senders();
        senders.retain(|_, sender| !sender.is_closed());
        senders.keys().copied().collect()
    }

    pub fn close(&self) {
        self.senders().clear();
    }

    fn senders(&self) -> MutexGuard<'_, HashMap<RunId, watch::Sender<Arc<Run>>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
