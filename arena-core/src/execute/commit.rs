//! Shares commits: whatever steps arrive while one transaction is being made durable go into the next.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};

use super::Engine;
use super::batch::{Receipt, Step};
use crate::store::{self, StoreError};

const MOST_STEPS: usize = 2048;
const FIRST_RETRY: Duration = Duration::from_millis(50);
const LONGEST_RETRY: Duration = Duration::from_secs(2);

pub(super) type Submission = (Step, oneshot::Sender<Receipt>);

/// Steps are applied in the order they were submitted. One that cannot be applied gets no receipt.
pub(super) async fn serve(engine: Arc<Engine>, mut inbox: mpsc::UnboundedReceiver<Submission>) {
    while let Some(first) = inbox.recv().await {
        // Beginning takes long enough for a settlement to be joined by the dispatch it unblocks.
        let transaction = engine.store.write().await;
        let rest = std::iter::from_fn(|| inbox.try_recv().ok());
        let (steps, senders): (Vec<_>, Vec<_>) = std::iter::once(first).chain(rest).take(MOST_STEPS).unzip();
        match engine.apply(transaction, &steps).await {
            Ok(receipts) => deliver(senders, receipts),
            Err(_) => recover(&engine, steps, senders).await,
        }
    }
}

/// Tries each run's steps apart, so that one damaged record harms no other run.
async fn recover(engine: &Engine, steps: Vec<Step>, senders: Vec<oneshot::Sender<Receipt>>) {
    let mut by_run: BTreeMap<_, (Vec<_>, Vec<_>)> = BTreeMap::new();
    for (step, sender) in steps.into_iter().zip(senders) {
        by_run.entry(step.run).or_default().extend([(step, sender)]);
    }
    for (run, (steps, senders)) in by_run {
        match until_available(engine, &steps).await {
            Ok(receipts) => deliver(senders, receipts),
            Err(error) => tracing::error!(run_id = %run, %error, "a run's progress cannot be saved"),
        }
    }
}

async fn until_available(engine: &Engine, steps: &[Step]) -> store::Result<Vec<Receipt>> {
    let mut wait = FIRST_RETRY;
    loop {
        match engine.apply_now(steps).await {
            Err(error @ StoreError::Unavailable(_)) => {
                tracing::warn!(%error, "no call is dispatched until the store returns")
            }
            result => return result,
        }
        tokio::time::sleep(wait).await;
        wait = LONGEST_RETRY.min(wait * 2);
    }
}

fn deliver(senders: Vec<oneshot::Sender<Receipt>>, receipts: Vec<Receipt>) {
    for (sender, receipt) in senders.into_iter().zip(receipts) {
        // A submitter that has gone needs no receipt.
        let _ = sender.send(receipt);
    }
}
