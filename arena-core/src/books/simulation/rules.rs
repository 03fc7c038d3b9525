//! What must hold, worked out from the attempts and the ledger and not from the run's own totals.

use super::*;
use crate::ledger::Movement;
use crate::plan::Duty;

impl World {
    fn of_subject(&self, subject: Subject) -> impl Iterator<Item = &Attempt> {
        self.folio.stored.values().filter(move |attempt| attempt.cell.subject == subject)
    }

    pub(super) fn check_dispatch(&self, attempt: &Attempt) {
        let times = |cells: &[Cell]| cells.iter().filter(|cell| **cell == attempt.cell).count();
        assert_eq!(times(&self.sent), times(&self.voided), "a call was sent twice");
        let funded = self.folio.stored.values().filter(|other| other.quote == attempt.quote);
        let committed: Micros = funded.map(|other| other.cost.unwrap_or(other.estimate)).sum();
        let ceiling = self.quotes[attempt.quote.0 as usize].ceiling;
        assert!(committed <= ceiling || attempt.estimate == Micros::ZERO, "a call passed the ceiling");
        assert!(self.account.balance >= Micros::ZERO || attempt.hold == Micros::ZERO, "a hold overdrew the credit");
        let (plan, is_check) = (&self.folio.run.plan, attempt.cell.subject.is_contact());
        let is_saved =
            |slot| self.folio.stored.get(&Cell { slot, ..attempt.cell }).is_some_and(|it| it.status == Status::Hit);
        match plan.duty(attempt.cell.slot) {
            Duty::Grade(lookup) => {
                return assert!(is_saved(lookup) && plan.facts_slot().is_none_or(is_saved), "a check came first");
            }
            Duty::ListFacts => return assert!((0..plan.offers.len()).filter(|slot| is_saved(*slot)).count() >= 2),
            Duty::Lookup | Duty::Verify => {}
        }
        if self.is_try(attempt) || !(is_check || plan.mode == Mode::Waterfall) {
            return;
        }
        let earlier: Vec<_> = self
            .of_subject(attempt.cell.subject)
            .filter(|other| other.cell != attempt.cell && !plan.is_judge(other.cell.slot))
            .collect();
        for other in &earlier {
            let is_in_the_way = match other.status {
                Status::Hit if is_check => self.decision(attempt.cell.subject).is_some(),
                Status::Hit if plan.until_valid => !self.is_try(other) && !self.is_invalid(other),
                Status::Hit => true,
                status => status == Status::Running && !self.is_try(other),
            };
            assert!(!is_in_the_way, "a step was not needed");
        }
        assert!(
            earlier.iter().filter(|other| other.status.is_failure() && !self.voided.contains(&other.cell)).count() < 3,
            "a step followed three failures"
        );
    }

    fn is_try(&self, attempt: &Attempt) -> bool {
        self.quotes[attempt.quote.0 as usize].purpose == Purpose::Try(attempt.cell)
    }

    fn decision(&self, contact: Subject) -> Option<Verdict> {
        let mut verdicts = self.of_subject(contact).filter_map(|check| self.answered.get(&check.cell)?.1?.verdict);
        verdicts.find(|verdict| *verdict != Verdict::Unknown)
    }

    fn is_invalid(&self, hit: &Attempt) -> bool {
        self.decision(self.answered[&hit.cell].1.unwrap().mark) == Some(Verdict::Invalid)
    }

    pub(super) fn check_records(&self) {
        assert_eq!(self.account.balance, self.postings.iter().map(|posting| posting.amount).sum());
        let running = || self.folio.stored.values().filter(|attempt| attempt.status == Status::Running);
        assert_eq!(self.account.held, running().map(|attempt| attempt.hold).sum());
        for (slot, tally) in self.folio.run.tallies.iter().enumerate() {
            let own = || self.folio.stored.values().filter(|attempt| attempt.cell.slot == slot);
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
            let untouched =
                self.folio.run.plan.entry_count - self.folio.trails.range(Subject::entry(0)..).count() as u32;
            let owed = self
                .folio
                .trails
                .values()
                .filter(|trail| {
                    trail.owed(&self.folio.run.plan).and(trail.owed_grades(&self.folio.run.plan)).contains(slot)
                })
                .count() as u32;
            assert_eq!(tally.waiting, owed + if slot < self.folio.run.plan.offers.len() { untouched } else { 0 });
            assert_eq!(tally.liked, count(|attempt| attempt.answer.rating.is_some_and(|it| it.value == Thumb::Up)));
            if self.is_calm && slot < self.folio.run.plan.offers.len() {
                let kept = own().filter(|attempt| attempt.status == Status::Hit && !self.is_invalid(attempt));
                assert_eq!(tally.kept, kept.count() as u32);
                assert_eq!(tally.median_ms().is_some(), tally.kept > 0);
            }
        }
        let entries = self.folio.trails.range(Subject::entry(0)..);
        if let Some(by_entry) = entries.map(|(_, trail)| trail.cost()).sum::<Option<Micros>>() {
            assert_eq!(by_entry, self.folio.run.cost(), "the entries' costs do not add up to the run's");
        }
    }

    pub(super) fn check_ended_job(&self, quote: QuoteId) {
        if !self.is_calm {
            return;
        }
        if quote == QuoteId(0) {
            let had_first_step = |index| self.of_subject(Subject::entry(index)).any(|attempt| attempt.cell.slot == 0);
            assert!(
                (0..self.folio.run.plan.entry_count).all(had_first_step),
                "a later step took what a first step needed"
            );
        }
        for slot in 0..self.folio.run.tallies.len() {
            let funded = self.folio.stored.values().filter(|it| it.quote == quote && it.cell.slot == slot).count();
            let priced = &self.quotes[quote.0 as usize];
            assert!(funded as u32 <= priced.calls.most[slot], "more calls were made than were quoted");
        }
        assert!(
            !self.folio.run.can_resume() || self.folio.run.cut_short().is_some(),
            "calls were left unmade for no reason"
        );
    }

    pub(super) fn check_end(&self) {
        assert!(!self.folio.run.is_running());
        assert_eq!((self.account.held, self.folio.run.progress()), (Micros::ZERO, self.folio.run.total()));
        for (cell, (status, _)) in &self.answered {
            assert_eq!(self.folio.stored[cell].status, *status, "an answer was lost");
        }
        for attempt in self.folio.stored.values().filter(|attempt| !self.voided.contains(&attempt.cell)) {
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
