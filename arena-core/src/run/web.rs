//! What one vendor's web answers add up to over a run.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{Mean, Tally};
use crate::attempt::Status;
use crate::plan::{Mode, Plan, Slots};
use crate::trail::Trail;

/// One vendor's web totals.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WebTally {
    /// The judge's score of its kept hits, from 0 to 100: intent match, or fact coverage.
    pub judged: Mean,
    /// The token efficiency of its kept hits, from 0 to 100.
    pub efficiency: Mean,
    /// Recall at 10 where links were expected. A miss counts as 0, and a failure not at all.
    pub recall: Mean,
    /// The reciprocal rank, counted likewise.
    pub reciprocal_rank: Mean,
    /// The distinct links of each answer, added up.
    pub links: u32,
    /// In a Battle, those that no other vendor gave for the same entry.
    pub unique: u32,
    /// In a Battle, by slot, those that the other vendor gave too.
    shared: Vec<u32>,
}

impl WebTally {
    /// How many of its links the vendor in another slot gave too.
    pub fn shared_with(&self, slot: usize) -> u32 {
        self.shared.get(slot).copied().unwrap_or(0)
    }
}

/// Adds one entry to every vendor's totals, or with a `sign` of -1 takes it out.
pub(super) fn count(tallies: &mut [Tally], plan: &Plan, trail: &Trail, sign: i32) {
    let links = |slot| trail.measure(slot).into_iter().flat_map(|measure| &measure.links);
    let mut finders: HashMap<u32, Slots> = HashMap::new();
    for hit in trail.hits().filter(|_| plan.mode == Mode::Battle) {
        links(hit.slot).for_each(|link| finders.entry(*link).or_default().insert(hit.slot));
    }
    for step in trail.steps().iter().filter(|step| matches!(step.status, Status::Hit | Status::Miss)) {
        let (scores, web) = (trail.scores(plan, step.slot), tallies[step.slot].web.get_or_insert_default());
        web.judged.add(scores.judged.filter(|_| trail.is_kept(step)), sign);
        web.efficiency.add(scores.efficiency.filter(|_| trail.is_kept(step)), sign);
        web.recall.add(scores.recall.map(|recall| recall.share()), sign);
        web.reciprocal_rank.add(scores.recall.map(|recall| recall.reciprocal_rank()), sign);
        web.links = web.links.strict_add_signed(sign * scores.links as i32);
        for others in
            links(step.slot).filter_map(|link| finders.get(link)).map(|all| all.without(Slots::only(step.slot)))
        {
            web.shared.resize(plan.offers.len(), 0);
            web.unique = web.unique.strict_add_signed(sign * i32::from(others.is_empty()));
            others.iter().for_each(|other| web.shared[other] = web.shared[other].strict_add_signed(sign));
        }
    }
}
