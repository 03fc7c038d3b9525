//! Plays the schedule against the books with events in a seeded random order: answers, Stop,
//! crashes, late answers, repeated commits, grants and Resume. Every rule is checked after every step.

mod rules;

use std::collections::BTreeMap;

use jiff::Timestamp;
use proptest::prelude::{any, proptest};
use rand::rngs::SmallRng;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{Rng, SeedableRng};

use super::{Books, Verdict};
use crate::attempt::{Attempt, Cell, Status, Subject};
use crate::id::{Caller, ProcessId, QuoteId, RunId};
use crate::ledger::{Account, Posting};
use crate::list::List;
use crate::money::Micros;
use crate::plan::{Mode, Offer, Plan, Slots, Tier};
use crate::price::Basis;
use crate::quote::{Calls, Purpose, Quote};
use crate::run::{Closure, Run, RunState};
use crate::schedule::{Event, Schedule};
use crate::task::Task;
use crate::trail::{Trail, Want, wants};

const NOW: Timestamp = Timestamp::UNIX_EPOCH;
const MOST_STEPS: usize = 20_000;

/// Where one taken want has got to.
enum Stage {
    Taken,
    Sent(Attempt),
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
    run: Run,
    account: Account,
    trails: BTreeMap<Subject, Trail>,
    attempts: BTreeMap<Cell, Attempt>,
    postings: Vec<Posting>,
    drivers: Vec<Driver>,
    /// What the vendors saw and answered.
    sent: Vec<Cell>,
    answered: Vec<(Cell, Status)>,
}

fn random_plan(rng: &mut SmallRng) -> Plan {
    let mode = if rng.random() { Mode::Battle } else { Mode::Waterfall };
    let entry_count = rng.random_range(1..8);
    let offers = (0..rng.random_range(1..6)).map(|slot| Offer {
        vendor: format!("v{slot}"),
        name: String::new(),
        endpoint: String::new(),
        tier: *[Tier::Platform, Tier::Platform, Tier::OwnKey].choose(rng).unwrap(),
        basis: Basis::PerSuccess,
        estimate: Micros(rng.random_range(0..10)),
        fingerprint: String::new(),
    });
    let first_entry = List::parse(Task::VerifyPhone, [[("phone", "+12025550143")]]).unwrap().entries()[0].clone();
    Plan { task: Task::VerifyPhone, mode, offers: offers.collect(), entry_count, first_entry }
}

fn quote(id: i64, plan: &Plan, trails: &BTreeMap<Subject, Trail>, rng: &mut SmallRng) -> Quote {
    let mut quote = Quote {
        id: QuoteId(id),
        run: RunId(0),
        caller: Caller::OWNER,
        purpose: Purpose::Start,
        calls: Calls::count(plan.offers.len(), Slots::default(), wants(plan, trails)),
        plan: plan.clone(),
        dropped: Vec::new(),
        ceiling: Micros::ZERO,
        created_at: NOW,
        started: true,
    };
    quote.ceiling = quote.opening_estimate() + Micros(*[0, 3, 15, 1000].choose(rng).unwrap());
    quote
}

impl World {
    fn new(seed: u64) -> Self {
        let mut rng = SmallRng::seed_from_u64(seed);
        let plan = random_plan(&mut rng);
        let first = quote(0, &plan, &BTreeMap::new(), &mut rng);
        let (quotes, trails, attempts, postings, drivers, sent, answered) = Default::default();
        let (run, account) = (Run::quoted(&first, NOW, NOW), Account::empty(Caller::OWNER.team));
        let mut world = Self {
            is_calm: rng.random(),
            rng,
            quotes,
            run,
            account,
            trails,
            attempts,
            postings,
            drivers,
            sent,
            answered,
        };
        world.start(first);
        world
    }

    fn start(&mut self, quote: Quote) {
        let lacking = (quote.required() - self.account.balance).max(Micros::ZERO);
        let spare = Micros(*[0, 3, 15, 1000].choose(&mut self.rng).unwrap());
        self.postings.push(self.account.grant(lacking + spare, NOW));
        self.run.begin(&quote, ProcessId(quote.id.0));
        let schedule = Schedule::new(quote.plan.offers.len(), self.run.closed(), wants(&quote.plan, &self.trails));
        self.drivers.push(Driver { quote: quote.id, schedule, pending: Vec::new() });
        self.quotes.push(quote);
    }

    fn commit<T>(&mut self, step: impl FnOnce(&mut Books<'_>) -> T) -> T {
        let mut written = BTreeMap::new();
        let Self { run, account, trails, postings, .. } = self;
        let result =
            step(&mut Books { now: NOW, most_raw_bytes: 0, run, account, trails, attempts: &mut written, postings });
        self.attempts.append(&mut written);
        self.check_records();
        result
    }

    fn finish(&mut self, quote: QuoteId, ending: RunState) {
        let in_flight: Vec<_> =
            self.attempts.values().filter(|attempt| attempt.status == Status::Running).cloned().collect();
        self.commit(|books| books.finish(quote, ending, &in_flight));
    }

    fn happens(&mut self, one_in: u32) -> bool {
        !self.is_calm && self.rng.random_ratio(1, one_in)
    }

    fn step(&mut self) {
        let at = self.rng.random_range(0..self.drivers.len());
        let mut driver = self.drivers.swap_remove(at);
        if self.happens(150) {
            self.commit(|books| books.stop());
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
                (slot, want, Stage::Sent(attempt)) => driver.pending.push((slot, want, self.answer(attempt))),
                (slot, want, Stage::Answered(event)) => driver.schedule.handle(slot, want, event),
            }
        }
        self.drivers.push(driver);
    }

    fn dispatch(&mut self, quote: QuoteId, slot: usize, want: Want) -> Stage {
        let cell = Cell { subject: want.subject, slot };
        let was_allowed = self.run.jobs.iter().any(|job| job.quote == quote && !job.stopping);
        match self.commit(|books| books.dispatch(quote, cell)) {
            Verdict::Granted(attempt) => {
                assert!(was_allowed, "a stopped or lost job dispatched");
                self.check_dispatch(&attempt);
                self.sent.push(cell);
                if self.happens(10) {
                    assert_eq!(self.commit(|books| books.dispatch(quote, cell)), Verdict::Taken);
                }
                Stage::Sent(attempt)
            }
            Verdict::Wait => Stage::Answered(Event::Deferred),
            Verdict::Closed => Stage::Answered(Event::Closed),
            Verdict::Taken => Stage::Answered(Event::Ended(Vec::new())),
            Verdict::Halt => Stage::Answered(Event::Halted),
        }
    }

    fn answer(&mut self, mut attempt: Attempt) -> Stage {
        let statuses = [Status::Hit, Status::Miss, Status::Miss, Status::Error, Status::Timeout];
        attempt.status = *statuses.choose(&mut self.rng).unwrap();
        let excess = if self.happens(8) { 20 } else { 0 };
        attempt.cost = match attempt.status {
            Status::Timeout => None,
            Status::Error => Some(Micros::ZERO),
            _ => Some(Micros(self.rng.random_range(0..=attempt.estimate.0 + excess))),
        };
        attempt.charge = self.run.plan.offers[attempt.cell.slot].charge(attempt.cost.unwrap_or_default());
        let closes = (attempt.status == Status::Error && self.happens(4)).then_some(Closure::BadKey);
        self.answered.push((attempt.cell, attempt.status));
        let next = self.commit(|books| books.settle(attempt.clone(), closes));
        if self.happens(10) {
            self.commit(|books| books.settle(attempt, closes));
        }
        Stage::Answered(Event::Ended(next))
    }

    fn play(mut self) {
        for _ in 0..MOST_STEPS {
            if self.run.can_resume() && self.quotes.len() < 4 && (self.drivers.is_empty() || self.happens(5)) {
                let resume = quote(self.quotes.len() as i64, &self.run.plan, &self.trails, &mut self.rng);
                self.start(resume);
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
    #![proptest_config(crate::testing::seeded(1500))]

    #[test]
    fn the_rules_hold_for_any_order_of_events(seed in any::<u64>()) {
        World::new(seed).play();
    }
}
