//! Reading runs. Each is readable only by its creator, in its team, until it expires.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use futures_util::{Stream, stream};
use jiff::{SignedDuration, Timestamp};

use super::{Arena, RunError};
use crate::attempt::{Attempt, Cell, Subject};
use crate::entry::Entry;
use crate::execute::Watch;
use crate::id::{Caller, RunId};
use crate::list::List;
use crate::quote::{Purpose, Quote};
use crate::results::{Glance, Page, Records, Row};
use crate::run::{Filter, Run};
use crate::sheet::Source;
use crate::store::{self, Snapshot, StoreError};
use crate::task::Family;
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
        let stride = (PAGE_BYTES / (run.largest_answer * (run.plan.offers.len() + run.plan.verifiers.len())).max(1))
            .max(1) as u32;
        let (mut rows, mut bytes) = (Vec::new(), 0);
        while next < end && bytes < PAGE_BYTES {
            let positions = next..end.min(next + stride);
            next = positions.end;
            for row in read_rows(&mut *snapshot, &run, positions).await? {
                if bytes < PAGE_BYTES {
                    bytes += row.bytes();
                    rows.push(row);
                }
            }
        }
        Ok(Page { run: Arc::new(run), rows })
    }

    /// Every entry with its results, a page at a time.
    pub fn pages(&self, caller: Caller, id: RunId) -> impl Stream<Item = Result<Page, RunError>> + '_ {
        stream::try_unfold(Some(None), move |after| async move {
            let Some(after) = after else { return Ok(None) };
            let page = self.page(caller, id, after, 1024).await?;
            let rest = page.next().map(Some);
            Ok(Some((page, rest)))
        })
    }

    /// The entries that a filter shows, from the `skip`th to at most `limit` of them.
    pub async fn filtered(
        &self,
        caller: Caller,
        id: RunId,
        filter: Filter,
        skip: u32,
        limit: u32,
    ) -> Result<Page, RunError> {
        let mut snapshot = self.engine.store.read().await?;
        let (run, mut rows) = (self.any_run(&mut *snapshot, caller, id).await?, Vec::new());
        for positions in find(&mut *snapshot, &run, filter, skip, limit).await? {
            rows.extend(read_rows(&mut *snapshot, &run, positions).await?);
        }
        Ok(Page { run: Arc::new(run), rows })
    }

    /// The same entries without their answers.
    pub async fn glances(
        &self,
        caller: Caller,
        id: RunId,
        filter: Filter,
        skip: u32,
        limit: u32,
    ) -> Result<Vec<Glance>, RunError> {
        let mut snapshot = self.engine.store.read().await?;
        let (run, mut glances) = (self.any_run(&mut *snapshot, caller, id).await?, Vec::new());
        for positions in find(&mut *snapshot, &run, filter, skip, limit).await? {
            let mut trails = BTreeMap::from_iter(snapshot.trails_in(id, Subject::entries(positions.clone())).await?);
            for (index, entry) in positions.clone().zip(read_entries(&mut *snapshot, &run, positions).await?) {
                glances.push(Glance::new(
                    &run.plan,
                    index,
                    entry,
                    &trails.remove(&Subject::entry(index)).unwrap_or_default(),
                ));
            }
        }
        Ok(glances)
    }

    /// The list that a run was made from, with its file, so that it can be quoted again.
    pub async fn list(&self, caller: Caller, id: RunId) -> Result<List, RunError> {
        let mut snapshot = self.engine.store.read().await?;
        let run = self.any_run(&mut *snapshot, caller, id).await?;
        let entries = read_entries(&mut *snapshot, &run, 0..run.plan.entry_count).await?;
        let source = match run.plan.layout {
            Some(layout) => Some(Source { layout, lines: snapshot.lines(id, 0..layout.lines).await?.into() }),
            None => None,
        };
        Ok(List::stored(&run.plan, entries, source))
    }

    /// The entry that a cell belongs to, with all its results.
    pub async fn row(&self, caller: Caller, id: RunId, cell: Cell) -> Result<Page, RunError> {
        let mut snapshot = self.engine.store.read().await?;
        let run = self.any_run(&mut *snapshot, caller, id).await?;
        Ok(Page { rows: vec![read_row(&mut *snapshot, &run, cell).await?], run: Arc::new(run) })
    }

    /// A caller's runs, or only those of one arena, newest first, and older than `before`.
    pub async fn history(
        &self,
        caller: Caller,
        family: Option<Family>,
        before: Option<RunId>,
        limit: u32,
    ) -> Result<Vec<Run>, RunError> {
        let mut snapshot = self.engine.store.read().await?;
        let before = match before {
            Some(id) => Some(self.started_run(&mut *snapshot, caller, id).await?),
            None => None,
        };
        let runs = snapshot.history(caller, family, self.engine.now(), before.as_ref(), limit).await?;
        Ok(runs.into_iter().map(Run::redacted).collect())
    }

    /// Follows a run, in whichever process it runs.
    pub async fn watch(&self, caller: Caller, id: RunId) -> Result<Watch, RunError> {
        self.watch_from(self.run(caller, id).await?).await
    }

    pub(super) async fn watch_from(&self, run: Run) -> Result<Watch, RunError> {
        let (caller, id) = (run.caller, run.id);
        let watch = self.engine.watchers.watch(run);
        // A change between its reading and the subscription was published to nobody.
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
        let limits = &self.engine.limits;
        let days = if quote.plan.chat.is_some() { limits.model_retention_days } else { Some(limits.retention_days) };
        let expiry = days.map(|days| created_at + SignedDuration::from_hours(24 * i64::from(days.get())));
        Run::quoted(quote, created_at, expiry.unwrap_or(Run::NEVER))
    }

    async fn any_run(&self, snapshot: &mut dyn Snapshot, caller: Caller, id: RunId) -> Result<Run, RunError> {
        match self.started_run(snapshot, caller, id).await {
            Err(RunError::NotFound) => {
                let is_pending =
                    |quote: &Quote| quote.caller == caller && quote.purpose == Purpose::Start && !quote.started;
                let quote = snapshot.quote(id.into()).await?.filter(is_pending).ok_or(RunError::NotFound)?;
                Ok(self.quoted_run(&quote, quote.created_at).redacted())
            }
            started => started.map(Run::redacted),
        }
    }
}

/// The positions that a filter shows, in stretches.
async fn find(
    snapshot: &mut dyn Snapshot,
    run: &Run,
    filter: Filter,
    mut skip: u32,
    limit: u32,
) -> store::Result<Vec<Range<u32>>> {
    let mut shown: Vec<u32> = Vec::new();
    for (positions, count) in run.blocks(filter) {
        let wanted = limit as usize - shown.len();
        if count > skip && wanted > 0 {
            let is_mixed = count < positions.len() as u32;
            let trails = if is_mixed {
                snapshot.trails_in(run.id, Subject::entries(positions.clone())).await?
            } else {
                Vec::new()
            };
            let trails = BTreeMap::from_iter(trails);
            let matching = positions.filter(|index| !is_mixed || filter.shows(trails.get(&Subject::entry(*index))));
            shown.extend(matching.skip(skip as usize).take(wanted));
        }
        skip = skip.saturating_sub(count);
    }
    Ok(shown
        .chunk_by(|one, next| one + 1 == *next)
        .map(|adjacent| adjacent[0]..adjacent[0] + adjacent.len() as u32)
        .collect())
}

pub(super) async fn read_entries(
    snapshot: &mut dyn Snapshot,
    run: &Run,
    positions: Range<u32>,
) -> store::Result<Vec<Entry>> {
    let entries = snapshot.entries(run.id, positions.clone()).await?;
    let incomplete = || StoreError::Damaged(format!("the list of run {} is incomplete", run.id));
    Some(entries).filter(|entries| entries.len() == positions.len()).ok_or_else(incomplete)
}

/// Every trail of a run, those of contacts included.
pub(super) async fn read_trails(snapshot: &mut dyn Snapshot, run: &Run) -> store::Result<BTreeMap<Subject, Trail>> {
    let subjects = Subject::CONTACTS.start..Subject::entry(run.plan.entry_count);
    Ok(snapshot.trails_in(run.id, subjects).await?.into_iter().collect())
}

/// The row that has this cell.
pub(super) async fn read_row(snapshot: &mut dyn Snapshot, run: &Run, cell: Cell) -> Result<Row, RunError> {
    let index = cell.subject.index().filter(|index| *index < run.plan.entry_count && cell.slot < run.plan.offers.len());
    let index = index.ok_or(RunError::NoSuchResult)?;
    read_rows(snapshot, run, index..index + 1).await?.pop().ok_or(RunError::NoSuchResult)
}

async fn read_rows(snapshot: &mut dyn Snapshot, run: &Run, positions: Range<u32>) -> store::Result<Vec<Row>> {
    let entries = read_entries(snapshot, run, positions.clone()).await?;
    let mut trails = BTreeMap::from_iter(snapshot.trails_in(run.id, Subject::entries(positions.clone())).await?);
    let checks = trails.values().flat_map(|trail| trail.hits().filter_map(|hit| trail.check(hit)));
    let contacts = Vec::from_iter(checks.map(|check| (run.id, check.contact)).collect::<BTreeSet<_>>());
    if !contacts.is_empty() {
        trails.extend(snapshot.trails(&contacts).await?.into_iter().map(|(_, contact, trail)| (contact, trail)));
    }
    let cells = trails
        .iter()
        .flat_map(|(subject, trail)| trail.calls().map(|step| Cell { subject: *subject, slot: step.slot }));
    let mut attempts = snapshot.attempts(run.id, &cells.collect::<Vec<_>>()).await?;
    attempts.iter_mut().filter(|attempt| run.hidden().contains(attempt.cell.slot)).for_each(Attempt::redact);
    let mut records =
        Records { trails, attempts: attempts.into_iter().map(|attempt| (attempt.cell, attempt)).collect() };
    Ok(positions.zip(entries).map(|(index, entry)| Row::new(run, index, entry, &mut records)).collect())
}
