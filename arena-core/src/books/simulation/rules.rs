//! What must hold, worked out from the attempts and the ledger and not from the run's own totals.

use super::*;
use crate::ledger::Movement;

impl World {
    fn of_subject(&self, subject: Subject) -> impl Iterator<Item = &Attempt> {
        self.attempts.values().filter(move |attempt| attempt.cell.subject == subject)
    }

    pub(super) fn check_dispatch(&self, attempt: &Attempt) {
        assert!(!self.sent.contains(&attempt.cell), "a call was sent twice");
        let funded = self.attempts.values().filter(|other| other.quote == attempt.quote);
        let committed: Micros = funded.map(|other| other.cost.unwrap_or(other.estimate)).sum();
        let ceiling = self.quotes[attempt.quote.0 as usize].ceiling;
        assert!(committed <= ceiling || attempt.estimate == Micros::ZERO, "a call passed the ceiling");
        assert!(self.account.balance >= Micros::ZERO || attempt.hold == Micros::ZERO, "a hold overdrew the credit");
        if self.run.plan.mode == Mode::Waterfall {
            let earlier: Vec<_> =
                self.of_subject(attempt.cell.subject).filter(|other| other.cell != attempt.cell).collect();
            assert!(
                earlier.iter().all(|other| !matches!(other.status, Status::Running | Status::Hit)),
                "a step was not needed"
            );
            assert!(
                earlier.iter().filter(|other| other.status.is_failure()).count() < 3,
                "a step followed three failures"
            );
        }
    }

    pub(super) fn check_records(&self) {
        assert_eq!(self.account.balance, self.postings.iter().map(|posting| posting.amount).sum());
        let running = || self.attempts.values().filter(|attempt| attempt.status == Status::Running);
        assert_eq!(self.account.held, running().map(|attempt| attempt.hold).sum());
        for (slot, tally) in self.run.tallies.iter().enumerate() {
            let own = || self.attempts.values().filter(|attempt| attempt.cell.slot == slot);
            let count = |test: fn(&Attempt) -> bool| own().filter(|attempt| test(attempt)).count() as u32;
            assert_eq!(tally.calls(), count(|_| true));
            assert_eq!(tally.hits, count(|attempt| attempt.status == Status::Hit));
            assert_eq!(tally.running, count(|attempt| attempt.status == Status::Running));
            assert_eq!(
                tally.unknown_costs,
                count(|attempt| attempt.status != Status::Running && attempt.cost.is_none())
            );
            assert_eq!(tally.cost, own().filter_map(|attempt| attempt.cost).sum());
            assert_eq!(tally.charge, own().map(|attempt| attempt.charge).sum());
            assert_eq!(
                tally.waiting,
                wants(&self.run.plan, &self.trails).filter(|want| want.slots.contains(slot)).count() as u32
            );
        }
    }

    pub(super) fn check_ended_job(&self, quote: QuoteId) {
        if !self.is_calm {
            return;
        }
        if quote == QuoteId(0) {
            let had_first_step = |index| self.of_subject(Subject::entry(index)).any(|attempt| attempt.cell.slot == 0);
            assert!((0..self.run.plan.entry_count).all(had_first_step), "a later step took what a first step needed");
        }
        assert!(!self.run.can_resume() || self.run.cut_short().is_some(), "calls were left unmade for no reason");
    }

    pub(super) fn check_end(&self) {
        assert!(!self.run.is_running());
        assert_eq!((self.account.held, self.run.progress()), (Micros::ZERO, self.run.total()));
        for (cell, status) in &self.answered {
            assert_eq!(self.attempts[cell].status, *status, "an answer was lost");
        }
        for attempt in self.attempts.values() {
            let own = || self.postings.iter().filter(|posting| posting.attempt == Some((attempt.run, attempt.cell)));
            let ends = own().filter(|posting| posting.movement != Movement::Hold).count();
            assert_eq!(
                ends,
                usize::from(attempt.hold + attempt.charge > Micros::ZERO),
                "a hold did not end exactly once"
            );
            assert_eq!(own().map(|posting| posting.amount).sum::<Micros>(), -attempt.charge);
        }
    }
}
