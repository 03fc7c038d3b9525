//! What has happened to one entry, and so what is still owed to it.
//!
//! A Battle owes an entry every vendor it has not asked. A Waterfall owes the same, one at a
//! time, until a vendor answers or three have failed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::attempt::{Status, Subject};
use crate::plan::{Mode, Plan, Slots};

const MOST_FAILURES: usize = 3;

/// The status of each call made for one subject, by slot.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trail {
    steps: Vec<Option<Status>>,
}

/// Asks for one call: to the first of `slots` that is still open.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Want {
    pub subject: Subject,
    pub slots: Slots,
    /// It follows an earlier step, and so yields to entries that have had none.
    pub later: bool,
}

impl Trail {
    pub(crate) fn status(&self, slot: usize) -> Option<Status> {
        self.steps.get(slot).copied().flatten()
    }

    pub(crate) fn set(&mut self, slot: usize, status: Status) {
        self.steps.resize(self.steps.len().max(slot + 1), None);
        self.steps[slot] = Some(status);
    }

    /// The slots that have been called.
    pub(crate) fn called(&self) -> impl Iterator<Item = (usize, Status)> {
        self.steps.iter().enumerate().filter_map(|(slot, status)| Some((slot, (*status)?)))
    }

    pub(crate) fn is_untouched(&self) -> bool {
        self.steps.is_empty()
    }

    pub(crate) fn first_hit(&self) -> Option<usize> {
        self.called().find(|(_, status)| *status == Status::Hit).map(|(slot, _)| slot)
    }

    fn has_given_up(&self) -> bool {
        self.called().filter(|(_, status)| status.is_failure()).count() >= MOST_FAILURES
    }

    /// The slots that may yet be called without anyone asking for them.
    pub(crate) fn owed(&self, plan: &Plan) -> Slots {
        if plan.mode == Mode::Waterfall && (self.first_hit().is_some() || self.has_given_up()) {
            return Slots::default();
        }
        (0..plan.offers.len()).filter(|slot| self.status(*slot).is_none()).collect()
    }

    /// The calls to ask for now, given that none is in flight or already asked for.
    pub(crate) fn wants(&self, subject: Subject, plan: &Plan) -> impl Iterator<Item = Want> + use<> {
        let (owed, waterfall) = (self.owed(plan), plan.mode == Mode::Waterfall);
        let later = waterfall && !self.is_untouched();
        let choices = move |slot| if waterfall { owed } else { Slots::default().with(slot) };
        owed.iter().take(if waterfall { 1 } else { usize::MAX }).map(move |slot| Want {
            subject,
            slots: choices(slot),
            later,
        })
    }
}

/// Every call that is owed, for a run with none in flight.
pub(crate) fn wants<'a>(plan: &'a Plan, trails: &'a BTreeMap<Subject, Trail>) -> impl Iterator<Item = Want> + 'a {
    let subjects = (0..plan.entry_count).map(Subject::entry);
    subjects.flat_map(move |subject| trails.get(&subject).unwrap_or(&Trail::default()).wants(subject, plan))
}
