//! The rules that guard money, as pure steps on a run, its trails and its team's account.
//!
//! A step is applied inside the store transaction that loaded those records, so what it checks
//! still holds when it commits. Applying a step twice does no harm, because a commit whose
//! outcome is unknown is tried again.

#[cfg(test)]
mod simulation;

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::attempt::{Answer, Attempt, Cell, Status, Subject};
use crate::id::QuoteId;
use crate::ledger::{Account, Posting};
use crate::money::Micros;
use crate::plan::{Mode, Offer};
use crate::run::{Closure, Job, Run, RunState};
use crate::trail::{Trail, Want};

/// Whether a call may be sent.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Verdict {
    /// Yes, once this is committed.
    Granted(Attempt),
    /// Not until calls in flight have ended.
    Wait,
    /// No, nor any other to this vendor.
    Closed,
    /// The cell is owed no call.
    Taken,
    /// The job was stopped or lost.
    Halt,
}

/// One run's records, open for change.
pub(crate) struct Books<'a> {
    pub now: Timestamp,
    pub most_raw_bytes: u64,
    pub run: &'a mut Run,
    pub account: &'a mut Account,
    /// The trail of every subject that a step names, unless it has none yet.
    pub trails: &'a mut BTreeMap<Subject, Trail>,
    pub attempts: &'a mut BTreeMap<Cell, Attempt>,
    pub postings: &'a mut Vec<Posting>,
}

impl Books<'_> {
    /// Checks the job, the cell, the ceiling and the credit, and then holds the call's estimate.
    pub fn dispatch(&mut self, quote: QuoteId, cell: Cell) -> Verdict {
        let Some(job) = self.run.jobs.iter().position(|job| job.quote == quote && !job.stopping) else {
            return Verdict::Halt;
        };
        let trail = self.trails.get(&cell.subject).cloned().unwrap_or_default();
        if !trail.owed(&self.run.plan).contains(cell.slot) {
            return Verdict::Taken;
        }
        let offer = &self.run.plan.offers[cell.slot];
        let closure = self.run.tallies[cell.slot].closed.or_else(|| self.out_of_reach(&self.run.jobs[job], offer));
        if closure.is_some() {
            self.run.tallies[cell.slot].closed = closure;
            return Verdict::Closed;
        }
        if !self.fits_now(&self.run.jobs[job], offer, &trail) {
            return Verdict::Wait;
        }
        let attempt = Attempt {
            run: self.run.id,
            cell,
            quote,
            process: self.run.jobs[job].process,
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
        self.run.jobs[job].in_flight += attempt.estimate;
        self.postings.extend(self.account.hold(attempt.hold, (attempt.run, cell), self.now));
        self.keep(attempt.clone());
        Verdict::Granted(attempt)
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

    fn fits_now(&self, job: &Job, offer: &Offer, trail: &Trail) -> bool {
        let run = &*self.run;
        // A Waterfall's later step leaves room for the first step of every entry that has had none.
        let first_step = Trail::default().owed(&run.plan).without(run.closed()).first();
        let first_step = first_step.filter(|_| run.plan.mode == Mode::Waterfall && !trail.is_untouched());
        let set_aside = |each: fn(&Offer) -> Micros| {
            first_step.map_or(Micros::ZERO, |slot| each(&run.plan.offers[slot]) * run.untouched)
        };
        fits(offer.estimate, job.ceiling - job.spent - job.in_flight - set_aside(|offer| offer.estimate))
            && fits(offer.hold(), self.account.balance - set_aside(Offer::hold))
    }

    /// Stores how a call ended, ends its hold, and says what to ask for next.
    pub fn settle(&mut self, mut attempt: Attempt, closes: Option<Closure>) -> Vec<Want> {
        let Cell { subject, slot } = attempt.cell;
        match self.trails.get(&subject).and_then(|trail| trail.status(slot)) {
            Some(Status::Running) => {
                self.release(&attempt);
                let tally = &mut self.run.tallies[slot];
                tally.closed = tally.closed.or(closes);
                self.keep(attempt);
            }
            // It was given up for lost and its hold returned, so the answer is kept but not charged.
            Some(Status::Interrupted) => {
                attempt.charge = Micros::ZERO;
                self.run.tallies[slot].unknown_costs -= 1;
                self.keep(attempt);
                return Vec::new();
            }
            _ => {}
        }
        match (self.run.plan.mode, self.trails.get(&subject)) {
            (Mode::Waterfall, Some(trail)) => trail.wants(subject, &self.run.plan).collect(),
            _ => Vec::new(),
        }
    }

    /// Ends dispatch for every job of the run.
    pub fn stop(&mut self) {
        self.run.jobs.iter_mut().for_each(|job| job.stopping = true);
    }

    /// Ends a job. Any of `in_flight` that is still running for it is lost, at an unknown cost.
    pub fn finish(&mut self, quote: QuoteId, ending: RunState, in_flight: &[Attempt]) {
        let Some(job) = self.run.jobs.iter().position(|job| job.quote == quote) else { return };
        let in_flight = in_flight.iter().chain(self.attempts.values()).filter(|attempt| attempt.quote == quote);
        let in_flight: BTreeMap<Cell, &Attempt> = in_flight.map(|attempt| (attempt.cell, attempt)).collect();
        let lost: Vec<Attempt> =
            in_flight.into_values().filter(|attempt| attempt.status == Status::Running).cloned().collect();
        let is_whole =
            lost.is_empty() && self.run.tallies.iter().all(|tally| tally.waiting == 0 || tally.closed.is_some());
        for attempt in lost {
            let answer = Answer::because("the process ended during the call, so it may have been billed");
            let attempt = Attempt { status: Status::Interrupted, answer, ..attempt };
            self.release(&attempt);
            self.keep(attempt);
        }
        let job = self.run.jobs.remove(job);
        self.run.unspent = (job.ceiling - job.spent).max(Micros::ZERO);
        self.run.ending = match ending {
            _ if job.stopping => RunState::Cancelled,
            RunState::Interrupted if is_whole => RunState::Completed,
            _ => ending,
        };
    }

    /// Trades an ended call's estimate for its cost, against the ceiling and the credit.
    fn release(&mut self, attempt: &Attempt) {
        if let Some(job) = self.run.jobs.iter_mut().find(|job| job.quote == attempt.quote) {
            job.in_flight -= attempt.estimate;
            job.spent += attempt.cost.unwrap_or(attempt.estimate);
        }
        self.postings.extend(self.account.end_hold(
            attempt.hold,
            attempt.charge,
            (attempt.run, attempt.cell),
            self.now,
        ));
    }

    fn keep(&mut self, mut attempt: Attempt) {
        let (run, cell) = (&mut *self.run, attempt.cell);
        run.record(self.trails.entry(cell.subject).or_default(), cell.slot, attempt.status);
        if attempt.status != Status::Running {
            let tally = &mut run.tallies[cell.slot];
            tally.cost += attempt.cost.unwrap_or_default();
            tally.unknown_costs += u32::from(attempt.cost.is_none());
            tally.charge += attempt.charge;
        }
        match run.raw_bytes + attempt.answer.raw.as_ref().map_or(0, String::len) as u64 {
            total if total <= self.most_raw_bytes => run.raw_bytes = total,
            _ => attempt.answer.omit_raw(),
        }
        run.largest_answer = run.largest_answer.max(attempt.answer.bytes());
        self.attempts.insert(cell, attempt);
    }
}

/// What is free always fits, even after a vendor has billed past the limit.
fn fits(amount: Micros, room: Micros) -> bool {
    amount <= room.max(Micros::ZERO)
}
