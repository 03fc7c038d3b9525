//! Decides who wins a comparison: the most criteria, then the earliest first token, the earliest end, and the first letter.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::{Category, Criterion, Vote};
use crate::attempt::{Cell, Subject};
use crate::money::Micros;
use crate::run::{Run, Tally};

/// The winning answer, and how it differs from the mean of the other complete ones.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Winner {
    /// The answer.
    pub response_id: Cell,
    /// The criteria that it won.
    pub criteria: Vec<Criterion>,
    /// Another answer won as many.
    pub tie_broken: bool,
    /// Absent while a cost is hidden or unknown.
    #[serde(rename = "deltaCostUsd", with = "crate::money::as_usd")]
    #[cfg_attr(feature = "schema", schemars(with = "Option<f64>"))]
    pub delta_cost: Option<Micros>,
    /// Of the time to the first token.
    pub delta_ttft_ms: Option<f64>,
    /// Of the tokens written.
    pub delta_output_tokens: Option<f64>,
}

impl Run {
    /// Of a comparison: the voter's category, or else the one that its prompt suggests.
    pub fn category(&self) -> Option<Category> {
        self.ballot.category.or(Some(self.plan.chat.as_ref()?.category))
    }

    /// Of a comparison that has ended and has a vote.
    pub fn winner(&self) -> Option<Winner> {
        let votes: Vec<_> = self.ballot.votes.iter().collect();
        let (slot, tie_broken) = self.leader(&votes)?;
        let delta = |figure: fn(&Tally) -> Option<f64>| {
            let others = self.tallies.iter().enumerate().filter(|(other, tally)| *other != slot && tally.hits > 0);
            let others: Vec<f64> = others.map(|(_, tally)| figure(tally)).collect::<Option<_>>()?;
            Some(figure(&self.tallies[slot])? - others.iter().sum::<f64>() / others.len() as f64)
                .filter(|it| it.is_finite())
        };
        Some(Winner {
            response_id: Cell { subject: Subject::entry(0), slot },
            criteria: votes
                .iter()
                .filter(|vote| vote.response_id.slot == slot)
                .map(|vote| vote.criterion.clone())
                .collect(),
            tie_broken,
            delta_cost: delta(|tally| (tally.unknown_costs == 0).then_some(tally.cost.0 as f64))
                .map(|it| Micros(it.round() as i64)),
            delta_ttft_ms: delta(|tally| tally.chat().ttft_ms.get()),
            delta_output_tokens: delta(|tally| tally.chat().output_tokens.get()),
        })
    }

    /// The slot that these votes favour, and whether that took a tie-break.
    pub(super) fn leader(&self, votes: &[&Vote]) -> Option<(usize, bool)> {
        let won = |slot: usize| votes.iter().filter(|vote| vote.response_id.slot == slot).count();
        let or_last = |millis: Option<f64>| millis.map_or(u64::MAX, |millis| millis as u64);
        let rank = |slot: &usize| {
            let tally = &self.tallies[*slot];
            (Reverse(won(*slot)), or_last(tally.chat().ttft_ms.get()), or_last(tally.median_ms()))
        };
        let leader = (0..self.tallies.len()).min_by_key(rank).filter(|slot| won(*slot) > 0 && !self.is_running())?;
        Some((leader, (0..self.tallies.len()).any(|other| other != leader && won(other) == won(leader))))
    }
}
