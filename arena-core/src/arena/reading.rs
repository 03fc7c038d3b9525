//! Reading runs. Each is readable only by its creator, in its team, until it expires.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::{Arena, RunError};
use crate::attempt::{Cell, Subject};
use crate::execute::Watch;
use crate::id::{Caller, RunId};
use crate::quote::{Purpose, Quote};
use crate::results::{Page, Row};
use crate::run::Run;
use crate::store::{self, Snapshot};
use crate::trail::Trail;

const PAGE_BYTES: usize = 4 << 20;

impl Arena {
    /// A run and its totals. The run of an unstarted quote is `quoted`.
    pub async fn run(&self, caller: Caller, id: RunId) -> Result<Run, RunError> {
        self.any_run(&mut *self.engine.store.read().await?, caller, id).await
    }

    /// Up to `limit` entries with their results, from the start or after a position; fewer if they pass about 4 MB.
    pub async fn page(&self, caller: Caller, id: RunId, after: Option<u32>, limit: u32) -> Result<Page, RunError> {
        let mut snapshot = self.engine.store.read().await?;
        let run = self.any_run(&mut *snapshot, caller, id).await?;
        let mut next = after.map_or(0, |after| after.saturating_add(1));
        let end = next.saturating_add(limit.max(1)).min(run.plan.entry_count);
        // So many entries cannot pass the budget, however their sizes are spread.
        let stride = (PAGE_BYTES / (run.largest_answer * run.plan.offers.len()).max(1)).max(1) as u32;
        let (mut rows, mut bytes) = (Vec::new(), 0);
        while next < end && bytes < PAGE_BYTES {
            let positions = next..end.min(next + stride);
            next = positions.end;
            for row in read_rows(&mut *snapshot, &run, positions).await? {
                if bytes < PAGE_BYTES {
                    bytes += row.attempts().map(|attempt| attempt.answer.bytes()).sum::<usize>();
                    rows.push(row);
                }
            }
        }
        Ok(Page { run: Arc::new(run), rows })
    }

    /// A caller's runs, newest first, and older than `before`.
    pub async fn history(&self, caller: Caller, before: Option<RunId>, limit: u32) -> Result<Vec<Run>, RunError> {
        let mut snapshot = self.engine.store.read().await?;
        let before = match before {
            Some(id) => Some(self.started_run(&mut *snapshot, caller, id).await?),
            None => None,
        };
        Ok(snapshot.history(caller, self.engine.now(), before.as_ref(), limit).await?)
    }

    /// Follows a run, in whichever process it runs.
    pub async fn watch(&self, caller: Caller, id: RunId) -> Result<Watch, RunError> {
        let watch = self.engine.watchers.watch(self.run(caller, id).await?);
        // A change between that read and the subscription was published to nobody.
        self.engine.watchers.publish(self.run(caller, id).await?);
        Ok(watch)
    }

    /// Waits until a run is not running, and returns it.
    pub async fn wait(&self, caller: Caller, id: RunId) -> Result<Run, RunError> {
        let mut watch = self.watch(caller, id).await?;
        while watch.next().await.is_some_and(|run| run.is_running()) {}
        self.run(caller, id).await
    }

    pub(super) async fn started_run(
        &self,
        snapshot: &mut dyn Snapshot,
        caller: Caller,
        id: RunId,
    ) -> Result<Run, RunError> {
        let is_readable = |run: &Run| run.caller == caller && (run.is_running() || run.keep_until > self.engine.now());
        snapshot.run(id).await?.filter(is_readable).ok_or(RunError::NotFound)
    }

    pub(super) fn quoted_run(&self, quote: &Quote, created_at: Timestamp) -> Run {
        let retention = SignedDuration::from_hours(24 * i64::from(self.engine.limits.retention_days.get()));
        Run::quoted(quote, created_at, created_at + retention)
    }

    async fn any_run(&self, snapshot: &mut dyn Snapshot, caller: Caller, id: RunId) -> Result<Run, RunError> {
        match self.started_run(snapshot, caller, id).await {
            Err(RunError::NotFound) => {
                let is_pending =
                    |quote: &Quote| quote.caller == caller && quote.purpose == Purpose::Start && !quote.started;
                let quote = snapshot.quote(id.into()).await?.filter(is_pending).ok_or(RunError::NotFound)?;
                Ok(self.quoted_run(&quote, quote.created_at))
            }
            started => started,
        }
    }
}

async fn read_rows(snapshot: &mut dyn Snapshot, run: &Run, positions: Range<u32>) -> store::Result<Vec<Row>> {
    let entries = snapshot.entries(run.id, positions.clone()).await?;
    let trails = snapshot.trails_in(run.id, Subject::entry(positions.start)..Subject::entry(positions.end)).await?;
    let cells =
        trails.iter().flat_map(|(subject, trail)| trail.called().map(|(slot, _)| Cell { subject: *subject, slot }));
    let attempts = snapshot.attempts(run.id, &cells.collect::<Vec<_>>()).await?;
    let mut attempts = attempts.into_iter().map(|attempt| (attempt.cell, attempt)).collect();
    let (trails, untouched) = (BTreeMap::from_iter(trails), Trail::default());
    let row = |(index, entry)| {
        Row::new(run, index, entry, trails.get(&Subject::entry(index)).unwrap_or(&untouched), &mut attempts)
    };
    Ok(positions.zip(entries).map(row).collect())
}
