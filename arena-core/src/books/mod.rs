//! The rules that guard money, as pure steps on a run, its trails and its team's account.
//!
//! A step is applied inside the store transaction that loaded those records, so what it checks
//! still holds when it commits. Applying a step twice does no harm, because a commit whose
//! outcome is unknown is tried again.

mod feedback;
#[cfg(test)]
mod simulation;
mod verification;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use crate::attempt::{Answer, Attempt, Cell, Status, Subject};
use crate::id::QuoteId;
use crate::ledger::{Account, Posting};
use crate::money::Micros;
use crate::output::Finding;
use crate::plan::{Mode, Offer};
use crate::quote::Purpose;
use crate::run::{Closure, Job, Run, RunState};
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

/// How a call ended.
#[derive(Debug, Clone)]
pub(crate) struct Landing {
    pub attempt: Attempt,
    /// Of a hit.
    pub finding: Option<Finding>,
    /// The run should stop calling the vendor.
    pub closes: Option<Closure>,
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
}

/// One run's records, open for change.
pub(crate) struct Books<'a> {
    pub now: Timestamp,
    pub most_raw_bytes: u64,
    pub folio: &'a mut Folio,
    pub account: &'a mut Account,
    pub postings: &'a mut Vec<Posting>,
}

impl Folio {
    pub fn new(run: Run) -> Self {
        let (trails, stored, changed_trails, changed_attempts) = Default::default();
        Self { run, trails, stored, changed_trails, changed_attempts }
    }

    /// The only way to change a trail, so that the run's totals follow.
    fn change(&mut self, subject: Subject, change: impl FnOnce(&mut Trail, &crate::Plan)) {
        self.run.refold(subject, self.trails.entry(subject).or_default(), change);
        self.changed_trails.insert(subject);
    }

    fn job(&self, quote: QuoteId) -> Option<usize> {
        self.run.jobs.iter().position(|job| job.quote == quote)
    }

    /// What a job should ask for next about these subjects. A Try or a Verify follows up only its checks.
    fn wants(&self, quote: QuoteId, subjects: impl IntoIterator<Item = Subject>) -> Vec<Want> {
        let (plan, Some(job)) = (&self.run.plan, self.job(quote)) else { return Vec::new() };
        let steps_on = self.run.jobs[job].purpose.is_main() && plan.mode == Mode::Waterfall;
        let subjects = subjects.into_iter().filter(|subject| subject.is_contact() || steps_on);
        subjects.filter_map(|subject| Some(self.trails.get(&subject)?.wants(subject, plan))).flatten().collect()
    }
}

impl Books<'_> {
    /// Checks the job, the cell, the ceiling and the credit, and then holds the call's estimate.
    pub fn dispatch(&mut self, quote: QuoteId, cell: Cell, is_later: bool) -> Clearance {
        let Some(at) = self.folio.job(quote).filter(|at| !self.folio.run.jobs[*at].stopping) else {
            return Clearance::Halt;
        };
        let (run, untouched) = (&self.folio.run, Trail::default());
        let (job, trail) = (&run.jobs[at], self.folio.trails.get(&cell.subject).unwrap_or(&untouched));
        let is_due = match job.purpose {
            Purpose::Try(tried) if tried == cell => trail.step(cell.slot).is_none(),
            _ => trail.owed(&run.plan).contains(cell.slot) && !trail.is_busy(&run.plan),
        };
        if !is_due {
            return Clearance::Taken(self.folio.wants(quote, [cell.subject]));
        }
        // A Try or a Verify has its own ceiling, so what closes a vendor for one job does not for the other.
        let (offer, is_main) = (run.plan.offer(cell.slot), job.purpose.is_main());
        let closure = run.tallies[cell.slot].closed.filter(|_| is_main).or_else(|| self.out_of_reach(job, offer));
        if closure.is_some() {
            if is_main {
                self.folio.run.tallies[cell.slot].closed = closure;
            }
            return Clearance::Closed;
        }
        if !self.fits_now(job, offer, is_main && is_later) {
            return Clearance::Wait;
        }
        let attempt = Attempt {
            run: run.id,
            cell,
            quote,
            process: job.process,
            started_at: self.now,
            estimate: offer.estimate,
            hold: offer.hold(),
            status: Status::Running,
            cost: None,
            charge: Micros::ZERO,
            duration_ms: None,
            upstream_status: None,
            answer: Answer::default(),
        };
        self.folio.run.jobs[at].in_flight += attempt.estimate;
        self.postings.extend(self.account.hold(attempt.hold, (attempt.run, cell), self.now));
        self.keep(attempt.clone(), None);
        Clearance::Granted(Box::new(attempt))
    }

    /// The limit that rules a call out even if every call in flight turns out to be free.
    fn out_of_reach(&self, job: &Job, offer: &Offer) -> Option<Closure> {
        if !fits(offer.estimate, job.ceiling - job.spent) {
            Some(Closure::Ceiling)
        } else if !fits(offer.hold(), self.account.balance + self.account.held) {
            Some(Closure::Credit)
        } else {
            None
        }
    }

    fn fits_now(&self, job: &Job, offer: &Offer, is_later: bool) -> bool {
        let run = &self.folio.run;
        // A Waterfall's later step or check leaves room for the first step of every entry that has had none.
        let first_step = run.plan.lookup_slots().without(run.closed()).first();
        let first_step = first_step.filter(|_| is_later && run.plan.mode == Mode::Waterfall);
        let set_aside = |each: fn(&Offer) -> Micros| {
            first_step.map_or(Micros::ZERO, |slot| each(run.plan.offer(slot)) * run.untouched)
        };
        fits(offer.estimate, job.ceiling - job.spent - job.in_flight - set_aside(|offer| offer.estimate))
            && fits(offer.hold(), self.account.balance - set_aside(Offer::hold))
    }

    /// Stores how a call ended, ends its hold, and says what to ask for next.
    pub fn settle(&mut self, Landing { attempt, finding, closes }: Landing) -> Vec<Want> {
        let (quote, Cell { subject, slot }) = (attempt.quote, attempt.cell);
        match self.folio.trails.get(&subject).and_then(|trail| trail.step(slot)).map(|step| step.status) {
            Some(Status::Running) => {
                self.release(&attempt);
                let run = &mut self.folio.run;
                let is_main = run.jobs.iter().any(|job| job.quote == quote && job.purpose.is_main());
                run.tallies[slot].closed = run.tallies[slot].closed.or(closes.filter(|_| is_main));
                self.keep(attempt, finding);
            }
            // It was given up for lost and its hold returned, so the answer is kept but not charged.
            Some(Status::Interrupted) => self.keep(Attempt { charge: Micros::ZERO, ..attempt }, finding),
            _ => {}
        }
        let (plan, trail) = (&self.folio.run.plan, self.folio.trails.get(&subject));
        let contact = finding.filter(|finding| plan.verify && finding.can_be_checked).map(|finding| finding.mark);
        let held_up = trail.filter(|_| plan.until_valid).into_iter().flat_map(Trail::finders).map(|cell| cell.subject);
        self.folio.wants(quote, std::iter::once(subject).chain(contact).chain(held_up))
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
            let answer = Answer::because("the process ended during the call, so it may have been billed");
            let attempt = Attempt { status: Status::Interrupted, answer, ..attempt };
            self.release(&attempt);
            self.keep(attempt, None);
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

    fn keep(&mut self, mut attempt: Attempt, finding: Option<Finding>) {
        let (folio, cell) = (&mut *self.folio, attempt.cell);
        let is_manual = folio.job(attempt.quote).is_some_and(|at| folio.run.jobs[at].purpose == Purpose::Try(cell));
        folio.change(cell.subject, |trail, _| trail.record(&attempt, finding, is_manual));
        match finding {
            _ if cell.subject.is_contact() && attempt.status != Status::Running => folio.tell_finders(cell.subject),
            Some(finding) if finding.can_be_checked && folio.run.plan.verify => folio.join(cell, finding.mark),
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
