//! The rules that guard money, as pure steps on a run, its trails and its team's account.
//!
//! A step is applied inside the store transaction that loaded those records, so what it checks
//! still holds when it commits. Applying a step twice does no harm, because a commit whose
//! outcome is unknown is tried again.

mod allowance;
mod comparison;
mod feedback;
mod observing;
#[cfg(test)]
mod simulation;
mod verification;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

pub(crate) use self::allowance::Allowance;
pub(crate) use self::observing::Sighting;
use crate::attempt::{Answer, Attempt, Cell, Status, Subject};
use crate::id::QuoteId;
use crate::insights::observation::Observation;
use crate::ledger::{Account, Posting};
use crate::money::Micros;
use crate::output::Finding;
use crate::plan::{Mode, Slots};
use crate::quality::Measure;
use crate::quote::Purpose;
use crate::run::{Closure, Job, Run, RunState, Terms};
use crate::trail::{Trail, Want};

/// Whether a call may be sent.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Clearance {
    /// Yes, once this is committed.
    Granted(Box<Attempt>),
    /// Not until calls in flight have ended.
    Wait,
    /// No, nor any other to this vendor.
    Closed,
    /// The cell is owed no call; these may be.
    Taken(Vec<Want>),
    /// The job was stopped or lost.
    Halt,
}

/// Asks leave for one call.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Dispatch {
    pub quote: QuoteId,
    pub cell: Cell,
    pub is_later: bool,
    /// It draws on the daily budgets, which then have to be locked and loaded.
    pub is_to_judge: bool,
    /// Random, and the same in its [`Landing`].
    pub ticket: u32,
}

/// How a call ended.
#[derive(Debug, Clone)]
pub(crate) struct Landing {
    pub attempt: Attempt,
    pub ticket: u32,
    /// Of a hit.
    pub finding: Option<Finding>,
    /// Of a web answer, or a judge's.
    pub measure: Option<Measure>,
    /// The run should stop calling the vendor.
    pub closes: Option<Closure>,
    /// Of a call that was made.
    pub sighting: Option<Sighting>,
}

impl Landing {
    /// Of a call of which nothing more is known.
    pub fn bare(attempt: Attempt, ticket: u32) -> Self {
        Self { attempt, ticket, finding: None, measure: None, closes: None, sighting: None }
    }
}

/// The records of one run that some steps need, and what those steps changed.
#[derive(Debug)]
pub(crate) struct Folio {
    pub run: Run,
    /// The trail of every subject that a step may change, unless it has none yet.
    pub trails: BTreeMap<Subject, Trail>,
    /// The attempts that a step may change: all in flight for `finish`, and the one that feedback is on.
    pub stored: BTreeMap<Cell, Attempt>,
    pub changed_trails: BTreeSet<Subject>,
    pub changed_attempts: BTreeMap<Cell, Attempt>,
    /// By slot, and whether the platform paid.
    pub observed: BTreeMap<(usize, bool), Vec<Observation>>,
}

/// One run's records, open for change.
pub(crate) struct Books<'a> {
    pub now: Timestamp,
    pub most_raw_bytes: u64,
    pub folio: &'a mut Folio,
    pub account: &'a mut Account,
    pub postings: &'a mut Vec<Posting>,
    pub allowance: &'a mut Allowance,
}

impl Folio {
    pub fn new(run: Run) -> Self {
        let (trails, stored, changed_trails, changed_attempts, observed) = Default::default();
        Self { run, trails, stored, changed_trails, changed_attempts, observed }
    }

    /// The only way to change a trail, so that the run's totals follow.
    fn change(&mut self, subject: Subject, change: impl FnOnce(&mut Trail, &crate::Plan)) {
        self.run.refold(subject, self.trails.entry(subject).or_default(), change);
        self.changed_trails.insert(subject);
    }

    fn job(&self, quote: QuoteId) -> Option<usize> {
        self.run.jobs.iter().position(|job| job.quote == quote)
    }

    /// A Try or a Verify has its own ceiling, so what closes a vendor for it says nothing about the run.
    fn close(&mut self, job: usize, slot: usize, why: Option<Closure>) {
        let Run { plan, jobs, tallies, .. } = &mut self.run;
        // All the judge's slots are one key, though not all one price.
        let is_whole_judge = plan.is_judge(slot) && why.is_some_and(|why| !why.is_budget());
        let job = &mut jobs[job];
        for slot in if is_whole_judge { plan.offers.len()..tallies.len() } else { slot..slot + 1 } {
            job.open = job.open.without(Slots::only(slot));
            tallies[slot].closed = tallies[slot].closed.or(why.filter(|_| job.purpose.is_main() && !job.stopping));
        }
    }

    /// What a job should ask for next about these subjects. A Try or a Verify follows up only its checks.
    fn wants(&self, quote: QuoteId, subjects: impl IntoIterator<Item = Subject>) -> Vec<Want> {
        let (plan, Some(job)) = (&self.run.plan, self.job(quote)) else { return Vec::new() };
        let steps_on = self.run.jobs[job].purpose.is_main() && plan.mode == Mode::Waterfall;
        let subjects = subjects.into_iter().filter(|subject| subject.is_contact() || steps_on);
        subjects.filter_map(|subject| Some(self.trails.get(&subject)?.wants(subject, plan))).flatten().collect()
    }

    /// The quality checks that the end of a call has made due.
    fn grade_wants(&self, quote: QuoteId, ended: Cell) -> impl Iterator<Item = Want> + use<> {
        let place = self.job(quote).zip(self.trails.get(&ended.subject));
        let wants = |(job, trail): (usize, &Trail)| {
            trail.grade_wants(ended.subject, &self.run.plan, self.run.jobs[job].open, Some(ended.slot))
        };
        place.map(wants).into_iter().flatten()
    }
}

impl Books<'_> {
    /// Checks the job, the cell, the ceiling and the credit, and then holds the call's estimate.
    pub fn dispatch(&mut self, Dispatch { quote, cell, is_later, is_to_judge, ticket }: Dispatch) -> Clearance {
        let Some(at) = self.folio.job(quote).filter(|at| !self.folio.run.jobs[*at].stopping) else {
            return Clearance::Halt;
        };
        let (run, untouched) = (&self.folio.run, Trail::default());
        let (job, trail) = (&run.jobs[at], self.folio.trails.get(&cell.subject).unwrap_or(&untouched));
        let Terms { estimate, hold } = job.terms[cell.slot];
        let attempt = Attempt {
            run: run.id,
            cell,
            quote,
            process: job.process,
            started_at: self.now,
            estimate,
            hold,
            status: Status::Running,
            cost: None,
            charge: Micros::ZERO,
            duration_ms: None,
            upstream_status: None,
            answer: Answer::default(),
        };
        let is_due = match (trail.step(cell.slot), job.purpose) {
            (Some(step), _) if step.ticket == Some(ticket) => return Clearance::Granted(Box::new(attempt)),
            (step, Purpose::Try(tried)) if tried == cell => step.is_none(),
            _ if is_to_judge => trail.due_grades(&run.plan, job.open).contains(cell.slot),
            _ => trail.owed(&run.plan).contains(cell.slot) && !trail.is_busy(&run.plan),
        };
        if !is_due {
            return Clearance::Taken(self.folio.wants(quote, [cell.subject]));
        }
        let (user, closure) = (run.caller.user, self.out_of_reach(job, job.terms[cell.slot]));
        let closure = closure.or((is_to_judge && !self.allowance.has_room(user)).then_some(Closure::DailyChecks));
        if closure.is_some() || !job.open.contains(cell.slot) {
            self.folio.close(at, cell.slot, closure);
            return Clearance::Closed;
        }
        if !self.fits_now(job, job.terms[cell.slot], is_later) {
            return Clearance::Wait;
        }
        if is_to_judge {
            self.allowance.take(user);
        }
        self.folio.run.jobs[at].in_flight += estimate;
        self.postings.extend(self.account.hold(hold, (attempt.run, cell), self.now));
        self.keep(Landing::bare(attempt.clone(), ticket));
        Clearance::Granted(Box::new(attempt))
    }

    /// The limit that rules a call out even if every call in flight turns out to be free.
    fn out_of_reach(&self, job: &Job, terms: Terms) -> Option<Closure> {
        if !fits(terms.estimate, job.ceiling - job.spent) {
            Some(Closure::Ceiling)
        } else if !fits(terms.hold, self.account.balance + self.account.held) {
            Some(Closure::Credit)
        } else {
            None
        }
    }

    fn fits_now(&self, job: &Job, terms: Terms, is_later: bool) -> bool {
        let run = &self.folio.run;
        // A Waterfall's later step or check leaves room for the first step of every entry that has had none.
        let yields = is_later && job.purpose.is_main() && run.plan.mode == Mode::Waterfall;
        let first_step = run.plan.lookup_slots().within(job.open).first().filter(|_| yields);
        let (estimate, hold) =
            first_step.map(|slot| (job.terms[slot].estimate, job.terms[slot].hold)).unwrap_or_default();
        fits(terms.estimate, job.ceiling - job.spent - job.in_flight - estimate * run.untouched)
            && fits(terms.hold, self.account.balance - hold * run.untouched)
    }

    /// Stores how a call ended, ends its hold, and says what to ask for next.
    pub fn settle(&mut self, mut landing: Landing) -> Vec<Want> {
        let (quote, Cell { subject, slot }, finding) = (landing.attempt.quote, landing.attempt.cell, landing.finding);
        let step = self.folio.trails.get(&subject).and_then(|trail| trail.step(slot));
        match step.filter(|step| step.ticket == Some(landing.ticket)).map(|step| step.status) {
            Some(Status::Running) => {
                self.release(&landing.attempt);
                if let Some(at) = self.folio.job(quote).filter(|_| landing.closes.is_some()) {
                    self.folio.close(at, slot, landing.closes);
                }
                self.keep_observed(landing);
            }
            // It was given up for lost and its hold returned, so the answer is kept but not charged.
            Some(_) => {
                landing.attempt.charge = Micros::ZERO;
                self.keep_observed(landing);
            }
            None => {}
        }
        let (plan, trail) = (&self.folio.run.plan, self.folio.trails.get(&subject));
        let contact = finding.filter(|finding| plan.verify && finding.can_be_checked).map(|finding| finding.mark);
        let held_up = trail.filter(|_| plan.until_valid).into_iter().flat_map(Trail::finders).map(|cell| cell.subject);
        let mut wants = self.folio.wants(quote, std::iter::once(subject).chain(contact).chain(held_up));
        wants.extend(self.folio.grade_wants(quote, Cell { subject, slot }));
        wants
    }

    /// Ends dispatch for every job of the run.
    pub fn stop(&mut self) {
        self.folio.run.jobs.iter_mut().for_each(|job| job.stopping = true);
    }

    /// Ends a job. Any call that is still running for it is lost, at an unknown cost.
    pub fn finish(&mut self, quote: QuoteId, ending: RunState) {
        let Some(at) = self.folio.job(quote) else { return };
        let latest: BTreeMap<_, _> = self.folio.stored.iter().chain(&self.folio.changed_attempts).collect();
        let is_lost = |attempt: &&Attempt| attempt.quote == quote && attempt.status == Status::Running;
        let lost: Vec<Attempt> = latest.into_values().filter(is_lost).cloned().collect();
        let is_whole =
            lost.is_empty() && self.folio.run.tallies.iter().all(|tally| tally.waiting == 0 || tally.closed.is_some());
        for attempt in lost {
            let why = Answer::because("the process ended during the call, so it may have been billed");
            // What a model had written by its last checkpoint stays.
            let answer = Answer { output: attempt.answer.output.clone(), ..why };
            let attempt = Attempt { status: Status::Interrupted, answer, ..attempt };
            self.release(&attempt);
            let ticket =
                self.folio.trails.get(&attempt.cell.subject).and_then(|trail| trail.step(attempt.cell.slot)?.ticket);
            self.keep(Landing::bare(attempt, ticket.unwrap_or_default()));
        }
        let run = &mut self.folio.run;
        let job = run.jobs.remove(at);
        if job.purpose.is_main() {
            run.unspent = (job.ceiling - job.spent).max(Micros::ZERO);
            run.ending = match ending {
                _ if job.stopping => RunState::Cancelled,
                RunState::Interrupted if is_whole => RunState::Completed,
                _ => ending,
            };
        }
    }

    /// Trades an ended call's estimate for its cost, against the ceiling and the credit.
    fn release(&mut self, attempt: &Attempt) {
        if let Some(job) = self.folio.run.jobs.iter_mut().find(|job| job.quote == attempt.quote) {
            job.in_flight -= attempt.estimate;
            job.spent += attempt.cost.unwrap_or(attempt.estimate);
        }
        let place = (attempt.run, attempt.cell);
        self.postings.extend(self.account.end_hold(attempt.hold, attempt.charge, place, self.now));
    }

    fn keep(&mut self, landing: Landing) {
        let (folio, cell) = (&mut *self.folio, landing.attempt.cell);
        let is_manual =
            folio.job(landing.attempt.quote).is_some_and(|at| folio.run.jobs[at].purpose == Purpose::Try(cell));
        folio.change(cell.subject, |trail, plan| trail.record(&landing, plan, is_manual));
        let Landing { mut attempt, finding, .. } = landing;
        match finding {
            _ if cell.subject.is_contact() && attempt.status != Status::Running => folio.tell_finders(cell.subject),
            Some(finding) if finding.can_be_checked && folio.run.plan.verify => {
                folio.join(cell, finding.mark, folio.run.plan.verifier_slots())
            }
            _ => {}
        }
        let run = &mut folio.run;
        run.tallies[cell.slot].charge += attempt.charge;
        match run.raw_bytes + attempt.answer.raw.as_ref().map_or(0, String::len) as u64 {
            total if total <= self.most_raw_bytes => run.raw_bytes = total,
            _ => attempt.answer.omit_raw(),
        }
        run.largest_answer = run.largest_answer.max(attempt.answer.bytes());
        folio.changed_attempts.insert(cell, attempt);
    }
}

/// What is free always fits, even after a vendor has billed past the limit.
fn fits(amount: Micros, room: Micros) -> bool {
    amount <= room.max(Micros::ZERO)
}
