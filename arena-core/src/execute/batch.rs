//! Applies any number of steps, from any number of runs, in one transaction.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use crate::attempt::{Attempt, Cell, Subject};
use crate::books::{Books, Verdict};
use crate::id::{QuoteId, RunId, TeamId};
use crate::ledger::{Account, Posting};
use crate::run::{Closure, Run, RunState};
use crate::store::{self, Changes, Lock, Transaction};
use crate::trail::{Trail, Want};

#[derive(Debug, Clone)]
pub(crate) struct Step {
    pub run: RunId,
    pub team: TeamId,
    pub action: Action,
}

/// Each is the method of [`Books`] with the same name.
#[derive(Debug, Clone)]
pub(crate) enum Action {
    Dispatch(QuoteId, Cell),
    Settle(Box<Attempt>, Option<Closure>),
    Stop,
    Finish(QuoteId, RunState),
}

#[derive(Debug)]
pub(crate) enum Receipt {
    Verdict(Verdict),
    Next(Vec<Want>),
    Done,
}

/// A receipt for each step, and the runs that changed.
pub(crate) type Applied = (Vec<Receipt>, Vec<Run>);

struct Loaded {
    run: Run,
    trails: BTreeMap<Subject, Trail>,
    in_flight: Vec<Attempt>,
    attempts: BTreeMap<Cell, Attempt>,
}

impl Step {
    fn subject(&self) -> Option<Subject> {
        match &self.action {
            Action::Dispatch(_, cell) => Some(cell.subject),
            Action::Settle(attempt, _) => Some(attempt.cell.subject),
            Action::Stop | Action::Finish(..) => None,
        }
    }
}

pub(crate) async fn apply(
    mut transaction: Box<dyn Transaction>,
    steps: &[Step],
    now: Timestamp,
    most_raw_bytes: u64,
) -> store::Result<Applied> {
    let teams = distinct(steps.iter().map(|step| step.team));
    transaction.lock(&teams.iter().copied().map(Lock::Team).collect::<Vec<_>>()).await?;
    let mut runs = load(&mut *transaction, steps).await?;
    let mut accounts: BTreeMap<_, _> = teams.iter().map(|team| (*team, Account::empty(*team))).collect();
    accounts.extend(transaction.accounts(&teams).await?.into_iter().map(|account| (account.team, account)));
    let before: Vec<Run> = runs.values().map(|loaded| loaded.run.clone()).collect();

    let mut postings: Vec<Posting> = Vec::new();
    let mut receipts = Vec::with_capacity(steps.len());
    for step in steps {
        let (Some(loaded), Some(account)) = (runs.get_mut(&step.run), accounts.get_mut(&step.team)) else {
            receipts.push(Receipt::Verdict(Verdict::Halt));
            continue;
        };
        let Loaded { run, trails, in_flight, attempts } = loaded;
        let mut books = Books { now, most_raw_bytes, run, account, trails, attempts, postings: &mut postings };
        receipts.push(match &step.action {
            Action::Dispatch(quote, cell) => Receipt::Verdict(books.dispatch(*quote, *cell)),
            Action::Settle(attempt, closes) => Receipt::Next(books.settle((**attempt).clone(), *closes)),
            Action::Stop => {
                books.stop();
                Receipt::Done
            }
            Action::Finish(quote, ending) => {
                books.finish(*quote, *ending, in_flight);
                Receipt::Done
            }
        });
    }

    let mut changes = Changes::default();
    for (Loaded { mut run, mut trails, attempts, .. }, before) in runs.into_values().zip(before) {
        let touched = attempts.keys().filter_map(|cell| trails.remove_entry(&cell.subject));
        changes.trails.extend(touched.map(|(subject, trail)| (run.id, subject, trail)));
        if run != before || !attempts.is_empty() {
            run.version += 1;
            changes.runs.push(run);
        }
        changes.attempts.extend(attempts.into_values());
    }
    changes.accounts.extend(distinct(postings.iter().map(|posting| posting.team)).iter().map(|team| accounts[team]));
    changes.postings = postings;
    let changed = changes.runs.clone();
    transaction.commit(changes).await?;
    Ok((receipts, changed))
}

async fn load(transaction: &mut dyn Transaction, steps: &[Step]) -> store::Result<BTreeMap<RunId, Loaded>> {
    let empty =
        |run: Run| (run.id, Loaded { run, trails: BTreeMap::new(), in_flight: Vec::new(), attempts: BTreeMap::new() });
    let mut runs: BTreeMap<_, _> =
        transaction.runs(&distinct(steps.iter().map(|step| step.run))).await?.into_iter().map(empty).collect();
    let mut subjects: BTreeSet<_> = steps.iter().filter_map(|step| Some((step.run, step.subject()?))).collect();
    for id in distinct(steps.iter().filter(|step| matches!(step.action, Action::Finish(..))).map(|step| step.run)) {
        if let Some(loaded) = runs.get_mut(&id).filter(|loaded| loaded.run.is_charge_pending()) {
            loaded.in_flight = transaction.attempts_in_flight(id).await?;
            subjects.extend(loaded.in_flight.iter().map(|attempt| (id, attempt.cell.subject)));
        }
    }
    for (run, subject, trail) in transaction.trails(&Vec::from_iter(subjects)).await? {
        runs.entry(run).and_modify(|loaded| drop(loaded.trails.insert(subject, trail)));
    }
    Ok(runs)
}

fn distinct<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    BTreeSet::from_iter(items).into_iter().collect()
}
