//! What a user's comparisons add up to, model by model.
//!
//! A comparison that still hides a model is left out, since its votes would show who that is.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::ratings::{self, Bout, Strength};
use super::{Category, Criterion, Vote};
use crate::money::Micros;
use crate::run::{Mean, Run};

/// Which comparisons and votes count. The default is all.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct VoteFilter {
    /// Only comparisons of this kind.
    pub category: Option<Category>,
    /// Only votes on this.
    pub criterion: Option<Criterion>,
    /// Only votes that were blind.
    pub blind: bool,
}

/// A user's own ranking.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Scoreboard {
    /// By win rate, and then those that have none.
    pub rows: Vec<Standing>,
    /// The comparisons that it is of.
    pub sessions: u32,
    /// The votes that count.
    pub votes: u32,
    /// Every criterion with a vote, whatever the filter.
    pub criteria: Vec<Criterion>,
}

/// One model's record.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "ModelStanding"))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Standing {
    /// `host/model`.
    pub model_key: String,
    /// The comparisons that it was in.
    pub sessions: u32,
    /// Those with a vote that counts.
    pub decided: u32,
    /// Those that it won.
    pub wins: u32,
    /// The votes that it got.
    pub votes: u32,
    /// Wins over decided. Absent for a model that is unranked.
    pub win_rate: Option<f64>,
    /// From the comparisons that were won without a tie-break, against models that gave an answer.
    pub bradley_terry: Option<Strength>,
    /// Of its complete answers whose cost is known.
    #[serde(rename = "avgCostUsd", with = "crate::money::as_usd")]
    #[cfg_attr(feature = "schema", schemars(with = "Option<f64>"))]
    pub mean_cost: Option<Micros>,
    /// Of its answers that had a token.
    #[serde(rename = "avgTtftMs")]
    pub mean_ttft_ms: Option<f64>,
    /// Its votes by criterion.
    pub criteria: BTreeMap<Criterion, u32>,
}

/// A scoreboard in the making, so that a long history need not be in memory at once.
#[derive(Default)]
pub(crate) struct Counting {
    board: Scoreboard,
    records: BTreeMap<String, (Standing, Mean, Mean)>,
    bouts: Vec<(String, Vec<String>)>,
}

impl VoteFilter {
    fn counts(&self, vote: &Vote) -> bool {
        self.criterion.as_ref().is_none_or(|only| *only == vote.criterion) && (vote.blind || !self.blind)
    }
}

impl Counting {
    pub fn add(&mut self, run: &Run, filter: &VoteFilter) {
        if run.plan.entry_count > 1 || run.is_running() || !run.hidden().is_empty() {
            return;
        }
        self.board.criteria.extend(run.ballot.votes.iter().map(|vote| vote.criterion.clone()));
        if filter.category.is_some_and(|only| Some(only) != run.category()) {
            return;
        }
        let votes: Vec<_> = run.ballot.votes.iter().filter(|vote| filter.counts(vote)).collect();
        let leader = run.leader(&votes);
        (self.board.sessions, self.board.votes) = (self.board.sessions + 1, self.board.votes + votes.len() as u32);
        for (slot, (offer, tally)) in run.vendors().enumerate() {
            let (standing, cost, ttft) = self.records.entry(offer.vendor.clone()).or_default();
            standing.sessions += 1;
            standing.decided += u32::from(leader.is_some());
            standing.wins += u32::from(leader.is_some_and(|(leader, _)| leader == slot));
            for vote in votes.iter().filter(|vote| vote.response_id.slot == slot) {
                standing.votes += 1;
                *standing.criteria.entry(vote.criterion.clone()).or_default() += 1;
            }
            cost.add(tally.cost_per_kept().map(|cost| cost.0 as f64), 1);
            ttft.add(tally.chat().ttft_ms.get(), 1);
        }
        if let Some((winner, false)) = leader {
            let beaten = run.vendors().enumerate().filter(|(slot, (_, tally))| *slot != winner && tally.hits > 0);
            let losers: Vec<_> = beaten.map(|(_, (offer, _))| offer.vendor.clone()).collect();
            self.bouts.extend((!losers.is_empty()).then(|| (run.plan.offers[winner].vendor.clone(), losers)));
        }
    }

    pub fn finish(self) -> Scoreboard {
        let mut rated: Vec<&String> =
            self.bouts.iter().flat_map(|(winner, losers)| losers.iter().chain([winner])).collect();
        rated.sort();
        rated.dedup();
        let at = |key: &String| rated.partition_point(|other| *other < key);
        let bouts: Vec<_> = self
            .bouts
            .iter()
            .map(|(winner, losers)| Bout { winner: at(winner), losers: losers.iter().map(at).collect() })
            .collect();
        let strengths: BTreeMap<_, _> = rated.iter().copied().zip(ratings::fit(rated.len(), &bouts)).collect();
        let row = |(model_key, (standing, cost, ttft)): (String, (Standing, Mean, Mean))| Standing {
            win_rate: (standing.decided > 0).then(|| f64::from(standing.wins) / f64::from(standing.decided)),
            bradley_terry: strengths.get(&model_key).copied(),
            mean_cost: cost.get().map(|micros| Micros(micros.round() as i64)),
            mean_ttft_ms: ttft.get(),
            model_key,
            ..standing
        };
        let mut board = Scoreboard { rows: self.records.into_iter().map(row).collect(), ..self.board };
        let merits = |row: &Standing| (row.win_rate, row.wins, row.votes);
        board.rows.sort_by(|one, other| merits(other).partial_cmp(&merits(one)).unwrap_or(Ordering::Equal));
        board.criteria.sort();
        board.criteria.dedup();
        board
    }
}
