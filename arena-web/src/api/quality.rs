//! What the API writes about the scores of web answers.

use std::collections::BTreeMap;

use arena_core::{CellResult, Freshness, Micros, Mode, Plan, Quality, Recall, Task, WebTally, rows};
use schemars::JsonSchema;
use serde::Serialize;

/// The same for one answer and, as means, for one vendor.
#[derive(Default, Serialize, JsonSchema)]
struct Figures<T> {
    intent_match: Option<T>,
    fact_coverage: Option<T>,
    token_efficiency: Option<T>,
    coverage: Option<f64>,
    recall_at_10: Option<f64>,
    reciprocal_rank: Option<f64>,
}

impl<T: Default> Figures<T> {
    fn new(
        task: Task,
        [judged, token_efficiency]: [Option<T>; 2],
        [recall, reciprocal_rank]: [Option<f64>; 2],
    ) -> Self {
        match task {
            Task::Fetch => Self { fact_coverage: judged, token_efficiency, ..Self::default() },
            Task::Sitemap => Self { coverage: recall, ..Self::default() },
            _ => Self { intent_match: judged, recall_at_10: recall, reciprocal_rank, ..Self::default() },
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct QualityReply<'a> {
    /// Of the judge's check, or `off` without one.
    state: &'static str,
    judge: Option<&'a str>,
    detail: Option<&'a str>,
    cost_micro: Option<Micros>,
    #[serde(flatten)]
    figures: Figures<u8>,
    needs_recent: Option<bool>,
    freshness: Option<Freshness>,
    tokens: Option<u32>,
    facts: Vec<Fact<'a>>,
    rows: usize,
    valid_rows: u32,
    /// The positions, from 0, of the rows that no other vendor gave.
    unique_rows: Vec<usize>,
}

#[derive(Serialize, JsonSchema)]
struct Fact<'a> {
    fact: &'a str,
    kept: bool,
}

impl<'a> QualityReply<'a> {
    pub fn new(plan: &'a Plan, result: &CellResult, quality: &'a Quality) -> Self {
        let (scores, check) = (quality.scores, quality.check.as_ref());
        let rows = result.output().into_iter().flat_map(rows).count();
        Self {
            state: check.map_or("off", |check| check.name()),
            judge: plan.judge().filter(|_| check.is_some()).map(|judge| judge.vendor.as_str()),
            detail: check.and_then(|check| check.detail()),
            cost_micro: quality.grading.as_ref().map_or(Some(Micros::ZERO), |grading| grading.cost),
            figures: Figures::new(
                plan.task,
                [scores.judged, scores.efficiency],
                [scores.recall.map(Recall::share), scores.recall.map(Recall::reciprocal_rank)],
            ),
            needs_recent: quality.needs_recent,
            freshness: quality.freshness,
            tokens: scores.tokens,
            facts: quality.facts.iter().map(|(fact, kept)| Fact { fact, kept: *kept }).collect(),
            rows,
            valid_rows: if plan.task == Task::Fetch { rows as u32 } else { scores.links },
            unique_rows: (0..quality.unique.len()).filter(|at| quality.unique[*at]).collect(),
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct WebScore<'a> {
    #[serde(flatten)]
    means: Figures<f64>,
    /// The answers that the judge's mean is of.
    judged: u32,
    links: u32,
    unique_links: Option<u32>,
    shared_links: BTreeMap<&'a str, u32>,
}

impl<'a> WebScore<'a> {
    pub fn new(plan: &'a Plan, slot: usize, totals: &WebTally) -> Self {
        let compares = plan.mode == Mode::Battle && plan.task != Task::Fetch;
        let others = plan.offers.iter().enumerate().filter(|(other, _)| compares && *other != slot);
        Self {
            means: Figures::new(
                plan.task,
                [totals.judged.get(), totals.efficiency.get()],
                [totals.recall.get(), totals.reciprocal_rank.get()],
            ),
            judged: totals.judged.count(),
            links: totals.links,
            unique_links: compares.then_some(totals.unique),
            shared_links: others.map(|(other, offer)| (offer.vendor.as_str(), totals.shared_with(other))).collect(),
        }
    }
}
