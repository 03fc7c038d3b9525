//! Plays the schedule against the books and a store, with events in a seeded random order: answers, checks, Stop, crashes,
//! late answers, repeated commits, grants, Resume, Try, Verify and ratings. Every rule is checked after every step.

mod rules;

use std::collections::BTreeMap;

use futures_util::FutureExt;
use jiff::Timestamp;
use proptest::prelude::{any, proptest};
use rand::rngs::SmallRng;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{Rng, SeedableRng};

use super::{Clearance, Dispatch, Folio, Landing};
use crate::attempt::{Attempt, Cell, Status, Subject};
use crate::execute::batch::{self, Action, Receipt, Step};
use crate::feedback::Thumb;
use crate::id::{Caller, ProcessId, QuoteId, RunId};
use crate::ledger::{Account, Posting};
use crate::money::Micros;
use crate::output::{Finding, Verdict};
use crate::plan::{Mode, Plan, Slots, Tier};
use crate::quote::{Calls, Purpose, Quote};
use crate::run::{Closure, Run, RunState};
use crate::schedule::{Event, Schedule};
use crate::store::{Changes, MemoryStore, Store};
use crate::task::Task;
use crate::trail::{Want, wants};

const NOW: Timestamp = Timestamp::UNIX_EPOCH;
const MOST_STEPS: usize = 20_000;

/// Where one taken want has got to.
enum Stage {
    Taken,
    Sent(Box<Attempt>, u32),
    Answered(Event),
}

/// A job as its process sees it. A crashed one goes on, as a frozen process does when it wakes.
struct Driver {
    quote: QuoteId,
    schedule: Schedule,
    pending: Vec<(usize, Want, Stage)>,
}

struct World {
    rng: SmallRng,
    /// No faults, and no vendor bills above its estimate.
    is_calm: bool,
    quotes: Vec<Quote>,
    store: MemoryStore,
    /// This and the next two are read back from the store after each commit. `stored` has every attempt.
    folio: Folio,
    account: Account,
    postings: Vec<Posting>,
    drivers: Vec<Driver>,
    /// What the vendors saw and answered.
    sent: Vec<Cell>,
    /// Checks that were turned away unbilled, and so may be sent again.
    voided: Vec<Cell>,
    answered: BTreeMap<Cell, (Status, Option<Finding>)>,
}

/// A memory store that nobody else is using never waits.
fn at_once<T>(work: impl Future<Output = crate::store::Result<T>>) -> T {
    work.now_or_never().unwrap().unwrap()
}

fn random_plan(rng: &mut SmallRng) -> Plan {
    let (lookups, verifiers) = (rng.random_range(1..6), rng.random_range(1..4));
    let mut plan = crate::testing::plan(Task::FindEmail, rng.random_range(1..8), lookups + verifiers);
    for offer in &mut plan.offers {
        offer.tier = *[Tier::Platform, Tier::Platform, Tier::OwnKey].choose(rng).unwrap();
        offer.estimate = Micros(rng.random_range(0..10));
    }
    plan.verifiers = plan.offers.split_off(lookups);
    plan.mode = if rng.random() { Mode::Battle } else { Mode::Waterfall };
    if rng.random_ratio(1, 3) {
        plan.task = if rng.random() { Task::Fetch } else { Task::WebSearch };
        plan.judges =
            vec![std::mem::take(&mut plan.verifiers).remove(0); lookups + usize::from(plan.task == Task::Fetch)];
        return plan;
    }
    plan.verify = rng.random();
    plan.until_valid = plan.verify && rng.random();
    plan
}

fn quote(id: usize, purpose: Purpose, plan: &Plan, calls: Calls, rng: &mut SmallRng) -> Quote {
    let (id, plan, (dropped, ceiling)) = (QuoteId(id as i64), plan.clone(), Default::default());
    let (run, caller) = (RunId(0), Caller::OWNER);
    let quote = Quote { id, run, caller, purpose, calls, plan, dropped, ceiling, created_at: NOW, started: true };
    Quote { ceiling: quote.opening_estimate() + Micros(*[0, 3, 15, 1000].choose(rng).unwrap()), ..quote }
}

impl World {
    fn new(seed: u64) -> Self {
        let mut rng = SmallRng::seed_from_u64(seed);
        let plan = random_plan(&mut rng);
        let first = quote(0, Purpose::Start, &plan, Calls::owed(&plan, Slots::ALL, &BTreeMap::new()), &mut rng);
        let (quotes, postings, drivers, sent, voided, answered) = Default::default();
        let (folio, account) = (Folio::new(Run::quoted(&first, NOW, NOW)), Account::empty(Caller::OWNER.team));
        let mut world = Self {
            is_calm: rng.random(),
            rng,
            store: MemoryStore::default(),
            quotes,
            folio,
            account,
            postings,
            drivers,
            sent,
            voided,
            answered,
        };
        world.start(first);
        world
    }

    fn start(&mut self, quote: Quote) {
        let lacking = (quote.required() - self.account.balance).max(Micros::ZERO);
        let spare = Micros(*[0, 3, 15, 1000].choose(&mut self.rng).unwrap());
        let postings = vec![self.account.grant(crate::Movement::Grant, lacking + spare, NOW)];
        self.folio.run.begin(&quote, ProcessId(quote.id.0), NOW);
        let changes = Changes {
            runs: vec![self.folio.run.clone()],
            accounts: vec![self.account],
            postings,
            ..Changes::default()
        };
        at_once(at_once(self.store.write()).commit(changes));
        let wants = match quote.purpose {
            Purpose::Try(cell) => vec![Want { subject: cell.subject, slots: Slots::only(cell.slot), later: false }],
            Purpose::Verify(hit) => {
                let contact = self.answered[&hit].1.unwrap().mark;
                self.follow_up(Action::Verify { quote: quote.id, hit, contact })
            }
            _ => wants(&quote.plan, quote.priced(), &self.folio.trails).collect(),
        };
        self.drivers.push(Driver {
            quote: quote.id,
            schedule: Schedule::new(quote.priced(), wants),
            pending: Vec::new(),
        });
        self.quotes.push(quote);
    }

    fn offer(&mut self, purpose: Purpose, calls: Calls) {
        let quote = quote(self.quotes.len(), purpose, &self.folio.run.plan, calls, &mut self.rng);
        self.start(quote);
    }

    /// Tries, verifies or rates a cell, even one that the facade would say is about to be called.
    fn meddle(&mut self) {
        let plan = self.folio.run.plan.clone();
        let subject = Subject::entry(self.rng.random_range(0..plan.entry_count));
        let cell = Cell { subject, slot: self.rng.random_range(0..plan.offers.len()) };
        let grades =
            self.folio.trails.get(&subject).cloned().unwrap_or_default().possible_grades(&plan, Slots::only(cell.slot));
        match self.folio.stored.get(&cell).map(|attempt| attempt.status) {
            None => {
                self.offer(Purpose::Try(cell), Calls::once(&plan, plan.verifier_slots().and(grades).with(cell.slot)))
            }
            Some(Status::Hit) if plan.judges.is_empty() && self.rng.random() => {
                self.offer(Purpose::Verify(cell), Calls::once(&plan, plan.verifier_slots()))
            }
            Some(Status::Hit) => {
                let thumb = *[Some(Thumb::Up), Some(Thumb::Down), None].choose(&mut self.rng).unwrap();
                self.commit(Action::Rate(cell, thumb));
            }
            Some(_) => {}
        }
    }

    fn commit(&mut self, action: Action) -> Receipt {
        let (run, team) = (self.folio.run.id, self.account.team);
        let cell = if let Action::Dispatch(dispatch) = &action { Some(dispatch.cell) } else { None };
        let steps = [Step { run, team, action }];
        let (mut receipts, _) = at_once(batch::apply(at_once(self.store.write()), &steps, NOW, &Default::default()));
        let (mut saved, cells) =
            (at_once(self.store.read()), Vec::from_iter(self.folio.stored.keys().copied().chain(cell)));
        self.folio.run = at_once(saved.run(run)).unwrap();
        self.folio.trails = at_once(saved.trails_in(run, Subject(i64::MIN)..Subject(i64::MAX))).into_iter().collect();
        self.folio.stored = at_once(saved.attempts(run, &cells)).into_iter().map(|it| (it.cell, it)).collect();
        self.postings.extend(at_once(saved.postings(team, self.postings.len() as i64, u32::MAX)));
        self.account = at_once(saved.account(team));
        self.check_records();
        receipts.remove(0)
    }

    fn clearance(&mut self, dispatch: Dispatch) -> Clearance {
        let Receipt::Clearance(clearance) = self.commit(Action::Dispatch(dispatch)) else { panic!("no clearance") };
        clearance
    }

    fn follow_up(&mut self, action: Action) -> Vec<Want> {
        let Receipt::Next(wants) = self.commit(action) else { panic!("no follow-up") };
        wants
    }

    fn finish(&mut self, quote: QuoteId, ending: RunState) {
        self.commit(Action::Finish(quote, ending));
    }

    fn happens(&mut self, one_in: u32) -> bool {
        !self.is_calm && self.rng.random_ratio(1, one_in)
    }

    fn step(&mut self) {
        let at = self.rng.random_range(0..self.drivers.len());
        let mut driver = self.drivers.swap_remove(at);
        if self.happens(150) {
            self.commit(Action::Stop);
        } else if self.happens(60) {
            self.finish(driver.quote, RunState::Interrupted);
        } else if driver.schedule.is_done() {
            self.finish(driver.quote, RunState::Completed);
            return self.check_ended_job(driver.quote);
        } else if self.rng.random_ratio(1, 20) {
            driver.schedule.wake();
        } else if let Some(slot) =
            driver.schedule.ready().iter().choose(&mut self.rng).filter(|_| self.rng.random_ratio(1, 3))
        {
            driver.pending.extend(driver.schedule.take(slot).map(|want| (slot, want, Stage::Taken)));
        } else if let Some(at) = (0..driver.pending.len()).choose(&mut self.rng) {
            match driver.pending.swap_remove(at) {
                (slot, want, Stage::Taken) => {
                    driver.pending.push((slot, want, self.dispatch(driver.quote, slot, want)))
                }
                (slot, want, Stage::Sent(attempt, ticket)) => {
                    driver.pending.push((slot, want, self.answer(*attempt, ticket)))
                }
                (slot, want, Stage::Answered(event)) => driver.schedule.handle(slot, want, event),
            }
        }
        self.drivers.push(driver);
    }

    fn dispatch(&mut self, quote: QuoteId, slot: usize, want: Want) -> Stage {
        let cell = Cell { subject: want.subject, slot };
        let was_allowed = self.folio.run.jobs.iter().any(|job| job.quote == quote && !job.stopping);
        let dispatch = Dispatch {
            quote,
            cell,
            is_later: want.later,
            is_to_judge: self.folio.run.plan.is_judge(slot),
            ticket: self.rng.random(),
        };
        match self.clearance(dispatch) {
            Clearance::Granted(attempt) => {
                assert!(was_allowed, "a stopped or lost job dispatched");
                self.check_dispatch(&attempt);
                self.sent.push(cell);
                self.answered.remove(&cell);
                if self.happens(10) {
                    assert_eq!(self.clearance(dispatch), Clearance::Granted(attempt.clone()));
                    let rival = Dispatch { ticket: !dispatch.ticket, ..dispatch };
                    assert!(matches!(self.clearance(rival), Clearance::Taken(_)));
                }
                Stage::Sent(attempt, dispatch.ticket)
            }
            Clearance::Wait => Stage::Answered(Event::Deferred),
            Clearance::Closed => Stage::Answered(Event::Closed),
            Clearance::Taken(wants) => Stage::Answered(Event::Ended(wants)),
            Clearance::Halt => Stage::Answered(Event::Halted),
        }
    }

    fn answer(&mut self, mut attempt: Attempt, ticket: u32) -> Stage {
        let statuses = [Status::Hit, Status::Miss, Status::Miss, Status::Error, Status::Timeout];
        attempt.status = *statuses.choose(&mut self.rng).unwrap();
        let excess = if self.happens(8) { 20 } else { 0 };
        attempt.cost = match attempt.status {
            Status::Timeout => None,
            Status::Error => Some(Micros::ZERO),
            _ => Some(Micros(self.rng.random_range(0..=attempt.estimate.0 + excess))),
        };
        attempt.charge = self.folio.run.plan.offer(attempt.cell.slot).charge(attempt.cost.unwrap_or_default());
        attempt.duration_ms = Some(self.rng.random_range(0..5));
        let closes = (attempt.status == Status::Error && self.happens(4)).then_some(Closure::BadKey);
        let is_check = attempt.cell.slot >= self.folio.run.plan.offers.len();
        // Few addresses, so that vendors and entries share them.
        let finding = (attempt.status == Status::Hit).then(|| Finding {
            mark: Subject(-self.rng.random_range(1..5)),
            can_be_checked: !is_check,
            verdict: [Verdict::Valid, Verdict::Invalid, Verdict::Unknown]
                .choose(&mut self.rng)
                .copied()
                .filter(|_| is_check),
        });
        self.voided.extend(closes.filter(|_| is_check).map(|_| attempt.cell));
        self.answered.insert(attempt.cell, (attempt.status, finding));
        let landing = Landing { finding, closes, ..Landing::bare(attempt, ticket) };
        let mut next = self.follow_up(Action::Settle(Box::new(landing.clone())));
        // The first receipt is the one that a repeated commit loses.
        if self.happens(10) {
            next = self.follow_up(Action::Settle(Box::new(landing)));
        }
        Stage::Answered(Event::Ended(next))
    }

    fn play(mut self) {
        for _ in 0..MOST_STEPS {
            if self.folio.run.can_resume() && self.quotes.len() < 4 && (self.drivers.is_empty() || self.happens(5)) {
                self.offer(Purpose::Resume, Calls::owed(&self.folio.run.plan, Slots::ALL, &self.folio.trails));
            }
            if self.quotes.len() < 10 && self.happens(25) {
                self.meddle();
            }
            if self.drivers.is_empty() {
                return self.check_end();
            }
            self.step();
        }
        panic!("the run never ended");
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded(500))]

    #[test]
    fn the_rules_hold_for_any_order_of_events(seed in any::<u64>()) {
        World::new(seed).play();
    }
}
