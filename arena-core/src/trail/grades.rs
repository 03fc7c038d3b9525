//! The quality checks that an entry is owed.
//!
//! A search's hit is owed a grade as soon as it has landed. A page's texts are graded against one
//! list of facts, which is drawn up once there are two texts and no more are on their way. None of
//! this bears on which vendor is asked next.

use super::{Step, Trail, Want};
use crate::attempt::{Status, Subject};
use crate::plan::{Duty, Mode, Plan, Slots};

impl Trail {
    pub(crate) fn owed_grades(&self, plan: &Plan) -> Slots {
        let hits = self.hit_slots();
        match plan.facts_slot().map(|slot| (slot, self.made(slot))) {
            Some((slot, None)) if hits.count() >= 2 => Slots::only(slot),
            Some((_, list)) if list.is_none_or(|list| list.status != Status::Hit) => Slots::default(),
            _ => self.ungraded(plan, hits),
        }
    }

    /// Every check that it would come to be owed if these vendors had hits too.
    pub(crate) fn possible_grades(&self, plan: &Plan, asked: Slots) -> Slots {
        let texts =
            self.hit_slots().count() + if plan.mode == Mode::Battle { asked.count() } else { asked.count().min(1) };
        let grades = self.ungraded(plan, self.hit_slots().and(asked));
        match plan.facts_slot().map(|slot| (slot, self.made(slot))) {
            Some((slot, None)) if texts >= 2 => grades.with(slot),
            Some((_, Some(Step { status: Status::Running | Status::Hit, .. }))) | None => grades,
            Some(_) => Slots::default(),
        }
    }

    /// The checks that a job which may call the `open` slots can make now.
    pub(crate) fn due_grades(&self, plan: &Plan, open: Slots) -> Slots {
        let is_fetching =
            || self.steps.iter().any(|step| step.status == Status::Running) || !self.owed(plan).within(open).is_empty();
        let early = plan.facts_slot().filter(|_| is_fetching());
        self.owed_grades(plan).without(early.into_iter().collect())
    }

    /// Those of the due checks that the end of one call may have brought on; all of them without such a call.
    pub(crate) fn grade_wants(
        &self,
        subject: Subject,
        plan: &Plan,
        open: Slots,
        ended: Option<usize>,
    ) -> impl Iterator<Item = Want> + use<> {
        let brought_on = match ended.map(|slot| (slot, plan.duty(slot))) {
            Some((slot, Duty::Lookup)) => plan.grade_slot(slot).into_iter().chain(plan.facts_slot()).collect(),
            Some((_, Duty::ListFacts)) | None => Slots::ALL,
            Some(_) => Slots::default(),
        };
        let due =
            if plan.judges.is_empty() { Slots::default() } else { self.due_grades(plan, open).within(brought_on) };
        due.iter().map(move |slot| Want { subject, slots: Slots::only(slot), later: true })
    }

    fn hit_slots(&self) -> Slots {
        self.hits().map(|hit| hit.slot).collect()
    }

    fn ungraded(&self, plan: &Plan, lookups: Slots) -> Slots {
        lookups.iter().filter_map(|slot| plan.grade_slot(slot)).filter(|slot| self.made(*slot).is_none()).collect()
    }

    fn made(&self, slot: usize) -> Option<&Step> {
        self.grades.iter().find(|step| step.slot == slot && !step.is_void)
    }
}
