//! What a Battle says of each entry, in the terms that decide a Waterfall.

use crate::attempt::Status;
use crate::output::{Finding, Verdict};
use crate::plan::{Plan, Slots};
use crate::task::Family;
use crate::trail::{Step, Trail};

/// One entry, as every vendor answered it.
#[derive(Debug, Clone, Default)]
pub(crate) struct Case {
    /// Those that gave a hit or a miss. An error says nothing of what a vendor has.
    pub decided: Slots,
    pub hits: Slots,
    /// The hits at which a Waterfall would end.
    pub stops: Slots,
    /// The hits that count.
    pub good: Slots,
    /// Its right answer is known.
    pub is_known: bool,
    /// By slot.
    pub bills: Vec<Bill>,
}

/// What asking one vendor about one entry costs, in micro-dollars.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Bill {
    pub call: i64,
    pub check: i64,
    /// The vendors that found the same contact, which is checked only once.
    pub twins: Slots,
}

impl Case {
    /// `expected` is the entry's cell in a file's column of known answers.
    pub fn new(plan: &Plan, trail: &Trail, expected: Option<&str>) -> Self {
        let known =
            expected.and_then(|text| plan.task.known_answer(text)).map(|output| Finding::of(plan, 0, &output).0.mark);
        let is_right = |hit: &Step| match plan.task.family() {
            Family::Web => Some(hit.measure.as_ref()?.recall?.found > 0),
            _ => Some(hit.mark == Some(known?)),
        };
        let slots = |test: &dyn Fn(&Step) -> bool| {
            trail.steps().iter().filter(|step| test(step)).map(|step| step.slot).collect::<Slots>()
        };
        let bill = |slot: usize| {
            let step = trail.step(slot);
            let check = step.and_then(|step| trail.check(step)).filter(|_| plan.verify);
            Bill {
                call: step.and_then(|step| step.cost).unwrap_or(plan.offers[slot].estimate).0,
                check: check
                    .and_then(|check| check.cost.or(Some(plan.verifiers.first()?.estimate)))
                    .unwrap_or_default()
                    .0,
                twins: slots(&|other| check.is_some_and(|check| other.mark == Some(check.contact))),
            }
        };
        let hits = slots(&|step| step.status == Status::Hit);
        Self {
            decided: hits.and(slots(&|step| step.status == Status::Miss)),
            hits,
            stops: hits.without(slots(&|step| plan.verify && trail.verdict(step) == Some(Verdict::Invalid))),
            good: slots(&|step| trail.is_kept(step) && is_right(step) != Some(false)),
            is_known: known.is_some() || trail.steps().iter().any(|step| is_right(step).is_some()),
            bills: (0..plan.offers.len()).map(bill).collect(),
        }
    }

    /// Whether a Waterfall in this order would answer it, and at what cost.
    pub fn replay(&self, order: &[usize]) -> (bool, i64) {
        let (mut asked, mut cost) = (Slots::default(), 0);
        for &slot in order {
            let Bill { call, check, twins } = self.bills[slot];
            cost += call + if twins.within(asked).is_empty() { check } else { 0 };
            if self.stops.contains(slot) {
                return (self.good.contains(slot), cost);
            }
            asked.insert(slot);
        }
        (false, cost)
    }
}
