//! Applies any number of steps, from any number of runs, in one transaction.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use crate::attempt::{Attempt, Cell, Subject};
use crate::books::{Allowance, Books, Clearance, Dispatch, Folio, Landing};
use crate::comparison::{Category, Criterion};
use crate::feedback::{Evaluation, Report, Thumb};
use crate::id::{QuoteId, RunId, TeamId};
use crate::insights::collector::INBOX;
use crate::insights::observation::{Observations, Source};
use crate::ledger::{Account, Posting};
use crate::plan::Slots;
use crate::run::{Run, RunState};
use crate::settings::Settings;
use crate::store::{self, Changes, Lock, Transaction};
use crate::trail::Want;

#[derive(Debug, Clone)]
pub(crate) struct Step {
    pub run: RunId,
    pub team: TeamId,
    pub action: Action,
}

/// Each is the method of [`Books`] with the same name.
#[derive(Debug, Clone)]
pub(crate) enum Action {
    Dispatch(Dispatch),
    Settle(Box<Landing>),
    Verify { quote: QuoteId, hit: Cell, contact: Subject },
    Stop,
    Finish(QuoteId, RunState),
    Rate(Cell, Option<Thumb>),
    Report(Cell, Report),
    Evaluate(Evaluation),
    Checkpoint(Box<Attempt>),
    Vote { criterion: Criterion, choice: Option<Cell>, category: Option<Category> },
    Reveal(Slots),
    Expire,
}

#[derive(Debug)]
pub(crate) enum Receipt {
    Clearance(Clearance),
    Next(Vec<Want>),
    Finished(Box<Run>),
    Done,
}

/// A receipt for each step, and the runs that changed.
pub(crate) type Applied = (Vec<Receipt>, Vec<Run>);

type Folios = BTreeMap<RunId, Folio>;

impl Action {
    fn apply(&self, mut books: Books<'_>) -> Receipt {
        match self.clone() {
            Self::Dispatch(dispatch) => return Receipt::Clearance(books.dispatch(dispatch)),
            Self::Settle(landing) => return Receipt::Next(books.settle(*landing)),
            Self::Verify { quote, hit, contact } => return Receipt::Next(books.verify(quote, hit, contact)),
            Self::Stop => books.stop(),
            Self::Finish(quote, ending) => {
                books.finish(quote, ending);
                return Receipt::Finished(Box::new(books.folio.run.clone()));
            }
            Self::Rate(cell, thumb) => books.rate(cell, thumb),
            Self::Report(cell, report) => books.report(cell, report),
            Self::Evaluate(evaluation) => books.evaluate(evaluation),
            Self::Checkpoint(attempt) => books.checkpoint(*attempt),
            Self::Vote { criterion, choice, category } => books.vote(criterion, choice, category),
            Self::Reveal(slots) => books.reveal(slots),
            Self::Expire => books.expire(),
        }
        Receipt::Done
    }
}

pub(crate) async fn apply(
    mut transaction: Box<dyn Transaction>,
    steps: &[Step],
    now: Timestamp,
    settings: &Settings,
) -> store::Result<Applied> {
    let teams = distinct(steps.iter().map(|step| step.team));
    let judges = steps.iter().any(|step| matches!(step.action, Action::Dispatch(Dispatch { is_to_judge: true, .. })));
    let locks: Vec<_> = teams.iter().copied().map(Lock::Team).chain(judges.then_some(Lock::JudgeCalls)).collect();
    transaction.lock(&locks).await?;
    let mut allowance = Allowance::default();
    if judges {
        allowance = Allowance::new(&settings.quality, now, &transaction.judge_calls(Allowance::day(now)).await?);
    }
    let mut folios = load(&mut *transaction, steps).await?;
    let mut accounts: BTreeMap<_, _> = teams.iter().map(|team| (*team, Account::empty(*team))).collect();
    accounts.extend(transaction.accounts(&teams).await?.into_iter().map(|account| (account.team, account)));
    let before: Vec<Run> = folios.values().map(|folio| folio.run.clone()).collect();

    let (mut postings, most_raw_bytes) = (Vec::<Posting>::new(), u64::from(settings.limits.raw_mb_per_run) << 20);
    let apply = |step: &Step| match (folios.get_mut(&step.run), accounts.get_mut(&step.team)) {
        (Some(folio), Some(account)) => step.action.apply(Books {
            now,
            most_raw_bytes,
            folio,
            account,
            postings: &mut postings,
            allowance: &mut allowance,
        }),
        _ => Receipt::Clearance(Clearance::Halt),
    };
    let receipts = steps.iter().map(apply).collect();

    let (mut changes, mut observations) = (Changes::default(), Observations::default());
    for (Folio { mut run, mut trails, changed_trails, changed_attempts, observed, .. }, before) in
        folios.into_values().zip(before)
    {
        for ((slot, is_platform), seen) in observed {
            observations.add(Source::of(&run.plan, slot, run.caller.team, is_platform), seen);
        }
        if run != before || !changed_attempts.is_empty() || !changed_trails.is_empty() {
            let changed = changed_trails.iter().filter_map(|subject| trails.remove_entry(subject));
            changes.trails.extend(changed.map(|(subject, trail)| (run.id, subject, trail)));
            changes.attempts.extend(changed_attempts.into_values());
            run.version += 1;
            changes.runs.push(run);
        }
    }
    changes.accounts.extend(distinct(postings.iter().map(|posting| posting.team)).iter().map(|team| accounts[team]));
    (changes.postings, changes.judge_calls) = (postings, allowance.changes());
    changes.parcels.extend(observations.pack(INBOX));
    let changed = changes.runs.clone();
    transaction.commit(changes).await?;
    Ok((receipts, changed))
}

async fn load(transaction: &mut dyn Transaction, steps: &[Step]) -> store::Result<Folios> {
    let runs = transaction.runs(&distinct(steps.iter().map(|step| step.run))).await?;
    let mut folios: Folios = runs.into_iter().map(|run| (run.id, Folio::new(run))).collect();
    // The end of a verifier's call also changes the entries that wait for it.
    let (mut named, mut ending) = (BTreeSet::new(), BTreeSet::new());
    for Step { run, action, .. } in steps {
        let Some(folio) = folios.get_mut(run) else { continue };
        match action {
            Action::Dispatch(Dispatch { cell, .. }) => named.extend([(*run, cell.subject)]),
            Action::Verify { hit, contact, .. } => named.extend([(*run, hit.subject), (*run, *contact)]),
            Action::Settle(landing) => {
                let contact = landing.finding.filter(|finding| finding.can_be_checked && folio.run.plan.verify);
                named.extend(contact.map(|finding| (*run, finding.mark)));
                ending.insert((*run, landing.attempt.cell.subject));
            }
            Action::Finish(..) if folio.run.is_charge_pending() => {
                let in_flight = transaction.attempts_in_flight(*run).await?;
                ending.extend(in_flight.iter().map(|attempt| (*run, attempt.cell.subject)));
                folio.stored.extend(in_flight.into_iter().map(|attempt| (attempt.cell, attempt)));
            }
            Action::Rate(cell, _) | Action::Report(cell, _) => {
                named.insert((*run, cell.subject));
                folio.stored.extend(transaction.attempts(*run, &[*cell]).await?.pop().map(|attempt| (*cell, attempt)));
            }
            Action::Checkpoint(attempt) => named.extend([(*run, attempt.cell.subject)]),
            Action::Vote { choice, .. } => named.extend(choice.map(|cell| (*run, cell.subject))),
            Action::Finish(..) | Action::Stop | Action::Evaluate(_) | Action::Reveal(_) | Action::Expire => {}
        }
    }
    // A call that is dispatched in this very batch may also be lost in it.
    if steps.iter().any(|step| matches!(step.action, Action::Finish(..))) {
        ending.extend(&named);
    }
    named.extend(&ending);
    load_trails(transaction, &mut folios, &named).await?;
    let finders = ending.iter().flat_map(|(run, subject)| {
        let finders = folios[run].trails.get(subject).into_iter().flat_map(|trail| trail.finders());
        finders.map(|finder| (*run, finder.subject))
    });
    let finders = finders.filter(|finder| !named.contains(finder)).collect();
    load_trails(transaction, &mut folios, &finders).await?;
    Ok(folios)
}

async fn load_trails(
    transaction: &mut dyn Transaction,
    folios: &mut Folios,
    keys: &BTreeSet<(RunId, Subject)>,
) -> store::Result<()> {
    if !keys.is_empty() {
        for (run, subject, trail) in transaction.trails(&Vec::from_iter(keys.iter().copied())).await? {
            folios.entry(run).and_modify(|folio| drop(folio.trails.insert(subject, trail)));
        }
    }
    Ok(())
}

fn distinct<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    BTreeSet::from_iter(items).into_iter().collect()
}
