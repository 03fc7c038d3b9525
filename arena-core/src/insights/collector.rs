//! Makes the boards, in passes of bounded steps.
//!
//! A pass first *sorts*: it takes parcels from the inbox, and puts each observation on the shelf that
//! its request belongs to. It then *folds* shelf after shelf, and publishes every board at once.
//!
//! - A parcel leaves the inbox in the commit that shelves it, so one that commits late only waits for the next pass.
//! - Every pass starts from nothing, so a change of rules and the end of the window need no special care.
//! - A step reads and computes without a lock. It commits only if the cursor has not moved meanwhile.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::observation::Observations;
use super::totals::{Fold, Scope};
use super::{Board, RULES, Standing, WINDOW};
use crate::id::TeamId;
use crate::store::{self, Changes, Lock, Memo, Parcel, Snapshot, Store, StoreError};
use crate::task::Task;

/// The shelf that new observations arrive on. Those below it are sorted.
pub(crate) const INBOX: u16 = 256;
/// About 40,000 observations.
pub(crate) const STEP_BYTES: usize = 2 << 20;
const PAGE: u32 = 64;
/// A shelf with more parcels is packed into one.
const MOST_PARCELS: usize = 32;
/// Even without new calls, old ones leave the window.
const STALE: SignedDuration = SignedDuration::from_hours(1);
const CURSOR: &str = "insights/cursor";
const FOLD: &str = "insights/fold";
const EDITION: &str = "insights/edition";
/// Every board's name, for the next pass to retire.
const PUBLISHED: &str = "insights/published";

/// What one step of the collector did.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Nothing: the boards are up to date.
    Idle,
    /// It took in new observations.
    Sorting,
    /// It added some up, or another collector was first.
    Folding,
    /// It ended a pass, and published the boards.
    Published,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Cursor {
    /// Counts the commits.
    turn: u64,
    rules: u32,
    phase: Phase,
    /// Deleted teams, whose observations the next pass drops.
    forgotten: BTreeSet<TeamId>,
}

#[derive(Default, Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Phase {
    #[default]
    Sorting,
    Folding {
        shelf: u16,
        until: Timestamp,
    },
    Done(Timestamp),
}

/// What the boards have in common.
#[derive(Serialize, Deserialize)]
struct Edition {
    rules: u32,
    updated_at: Timestamp,
}

fn board_name(scope: Scope, task: Task) -> String {
    format!("insights/{}/{task}", scope.map_or("public".into(), |team| team.to_string()))
}

pub(crate) async fn read(snapshot: &mut dyn Snapshot, team: Scope, tasks: &[Task]) -> store::Result<Board> {
    let names: Vec<_> = tasks.iter().map(|task| board_name(team, *task)).chain([EDITION.into()]).collect();
    let mut board = Board { team, ..Board::default() };
    for memo in snapshot.memos(&names).await? {
        if memo.name == EDITION {
            let Edition { rules, updated_at } = memo.read()?;
            (board.rules, board.updated_at) = (rules, Some(updated_at));
        } else {
            board.rows.extend(memo.read::<Vec<Standing>>()?);
        }
    }
    board.rows.sort_by_key(|row| row.task);
    Ok(board)
}

/// Has a pass begin, unless one is under way. One that is to forget a team begins again.
pub(crate) async fn ask_for_pass(store: &dyn Store, forget: Option<TeamId>) -> store::Result<()> {
    let mut transaction = store.write().await?;
    transaction.lock(&[Lock::Insights]).await?;
    let mut cursor: Cursor = <dyn Snapshot>::memo(&mut *transaction, CURSOR).await?.unwrap_or_default();
    if forget.is_some() || matches!(cursor.phase, Phase::Done(_)) {
        (cursor.turn, cursor.phase) = (cursor.turn + 1, Phase::Sorting);
        cursor.forgotten.extend(forget);
    }
    transaction.commit(Changes { memos: vec![Memo::new(CURSOR, &cursor)?], ..Changes::default() }).await
}

/// Does one step, which reads about `most_bytes`, and at least one shelf.
pub(crate) async fn step(store: &dyn Store, now: Timestamp, most_bytes: usize) -> store::Result<Stage> {
    let mut snapshot = store.read().await?;
    let mut cursor: Cursor = snapshot.memo(CURSOR).await?.unwrap_or_default();
    let (stage, mut changes) = match cursor.phase {
        // A newer version is running beside this one.
        _ if cursor.rules > RULES => return Ok(Stage::Idle),
        Phase::Folding { shelf, until } if cursor.rules == RULES => {
            fold(snapshot, &mut cursor, shelf, until, most_bytes).await?
        }
        phase => {
            let (parcels, is_all) = take(&mut *snapshot, INBOX, most_bytes).await?;
            drop(snapshot);
            let is_fresh = matches!(phase, Phase::Done(at) if at + STALE > now) && cursor.rules == RULES;
            if parcels.is_empty() && is_fresh {
                return Ok(Stage::Idle);
            }
            cursor.phase = if is_all { Phase::Folding { shelf: 0, until: now } } else { Phase::Sorting };
            (Stage::Sorting, compute(move || sort(&parcels)).await?)
        }
    };
    let mut transaction = store.write().await?;
    transaction.lock(&[Lock::Insights]).await?;
    if <dyn Snapshot>::memo::<Cursor>(&mut *transaction, CURSOR).await?.unwrap_or_default().turn != cursor.turn {
        return Ok(Stage::Folding);
    }
    changes.memos.push(Memo::new(CURSOR, &Cursor { turn: cursor.turn + 1, rules: RULES, ..cursor })?);
    transaction.commit(changes).await.map(|()| stage)
}

/// A shelf's first parcels, and whether that is all of them.
async fn take(snapshot: &mut dyn Snapshot, shelf: u16, most_bytes: usize) -> store::Result<(Vec<Parcel>, bool)> {
    let (mut parcels, mut bytes) = (Vec::<Parcel>::new(), 0);
    loop {
        let page = snapshot.parcels(shelf, parcels.last().map(|last| last.place), PAGE).await?;
        let is_last = page.len() < PAGE as usize;
        for parcel in page {
            if bytes >= most_bytes {
                return Ok((parcels, false));
            }
            bytes += parcel.text.len();
            parcels.push(parcel);
        }
        if is_last {
            return Ok((parcels, true));
        }
    }
}

fn sort(parcels: &[Parcel]) -> store::Result<Changes> {
    let shelf_of = |request: u64| (request >> 56) as u16;
    let mut shelves: BTreeMap<u16, Observations> = BTreeMap::new();
    for (source, mut observations) in Observations::unpack(parcels)?.0 {
        observations.sort_unstable();
        for together in observations.chunk_by(|one, next| shelf_of(one.request) == shelf_of(next.request)) {
            shelves.entry(shelf_of(together[0].request)).or_default().add(source.clone(), together.iter().copied());
        }
    }
    Ok(Changes {
        parcels: shelves.iter().filter_map(|(shelf, observations)| observations.pack(*shelf)).collect(),
        retired_parcels: parcels.iter().map(|parcel| parcel.place).collect(),
        ..Changes::default()
    })
}

async fn fold(
    mut snapshot: Box<dyn Snapshot>,
    cursor: &mut Cursor,
    first: u16,
    until: Timestamp,
    most_bytes: usize,
) -> store::Result<(Stage, Changes)> {
    let mut fold: Fold = if first == 0 { None } else { snapshot.memo(FOLD).await? }.unwrap_or_default();
    let (mut shelves, mut next, mut bytes) = (Vec::new(), first, 0);
    while next < INBOX && bytes < most_bytes {
        let (parcels, _) = take(&mut *snapshot, next, usize::MAX).await?;
        bytes += parcels.iter().map(|parcel| parcel.text.len()).sum::<usize>();
        shelves.push((next, parcels));
        next += 1;
    }
    let published = if next == INBOX { Some(snapshot.memo(PUBLISHED).await?.unwrap_or_default()) } else { None };
    drop(snapshot);

    let forgotten = cursor.forgotten.clone();
    let changes = compute(move || {
        let mut changes = Changes::default();
        for (shelf, parcels) in shelves {
            fold.add(&tidy(shelf, &parcels, until, &forgotten, &mut changes)?);
        }
        match published {
            Some(before) => publish(fold, until, before, &mut changes)?,
            None => changes.memos.push(Memo::new(FOLD, &fold)?),
        }
        Ok(changes)
    });
    let changes = changes.await?;
    if next < INBOX {
        cursor.phase = Phase::Folding { shelf: next, until };
        return Ok((Stage::Folding, changes));
    }
    (cursor.phase, cursor.forgotten) = (Phase::Done(until), BTreeSet::new());
    Ok((Stage::Published, changes))
}

/// The observations of a shelf that count. It is packed again if it has many parcels, or much that no longer does.
fn tidy(
    shelf: u16,
    parcels: &[Parcel],
    until: Timestamp,
    forgotten: &BTreeSet<TeamId>,
    changes: &mut Changes,
) -> store::Result<Observations> {
    let (mut observations, since) = (Observations::unpack(parcels)?, until - WINDOW);
    let long_gone = (since - SignedDuration::from_hours(24)).as_millisecond();
    let is_untidy =
        parcels.len() > MOST_PARCELS || !forgotten.is_empty() || observations.times().any(|at| at < long_gone);
    observations.retain(|source, it| it.at >= since.as_millisecond() && !forgotten.contains(&source.team));
    if is_untidy {
        changes.retired_parcels.extend(parcels.iter().map(|parcel| parcel.place));
        changes.parcels.extend(observations.pack(shelf));
    }
    Ok(observations)
}

fn publish(fold: Fold, until: Timestamp, before: Vec<String>, changes: &mut Changes) -> store::Result<()> {
    let mut boards: BTreeMap<String, Vec<Standing>> = BTreeMap::new();
    for (scope, standing) in fold.standings() {
        boards.entry(board_name(scope, standing.task)).or_default().push(standing);
    }
    changes.retired_memos.extend(before.into_iter().filter(|name| !boards.contains_key(name)).chain([FOLD.into()]));
    changes.memos.push(Memo::new(EDITION, &Edition { rules: RULES, updated_at: until })?);
    changes.memos.push(Memo::new(PUBLISHED, &Vec::from_iter(boards.keys()))?);
    for (name, rows) in &boards {
        changes.memos.push(Memo::new(name, rows)?);
    }
    Ok(())
}

/// Keeps the work off the threads that time vendors' calls.
async fn compute(work: impl FnOnce() -> store::Result<Changes> + Send + 'static) -> store::Result<Changes> {
    tokio::task::spawn_blocking(work).await.map_err(|error| StoreError::Unavailable(std::sync::Arc::new(error)))?
}
