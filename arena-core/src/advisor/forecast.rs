//! What an order will do on rows that nobody has seen.
//!
//! An order looks better on the rows that it was chosen for. Cross-validation measures by how much: the same choice is made
//! without a tenth of the rows, and then tried on that tenth.

use serde::{Deserialize, Serialize};

use super::evidence::Case;
use super::search::{Lineup, Search};
use super::stats::Estimate;
use crate::plan::Slots;

const FOLDS: usize = 10;

/// What to expect of so many further rows.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Forecast {
    /// How many.
    pub rows: u32,
    /// The share that gets an answer, from 0 to 1.
    pub coverage: Estimate,
    /// What they cost together, in micro-dollars.
    #[serde(rename = "cost_micro")]
    pub cost: Estimate,
}

pub(super) struct Fold<'a> {
    pub seen: Vec<&'a Case>,
    pub search: Search,
    unseen: Vec<&'a Case>,
}

pub(super) struct Forecaster<'a> {
    cases: &'a [&'a Case],
    folds: Vec<Fold<'a>>,
    rows: u32,
}

impl<'a> Forecaster<'a> {
    /// It needs two cases at least.
    pub fn new(cases: &'a [&'a Case], vendors: Slots, rows: u32) -> Self {
        let count = FOLDS.min(cases.len());
        let fold = |number| {
            let part = |is_in| {
                cases
                    .iter()
                    .enumerate()
                    .filter(|(at, _)| (at % count == number) == is_in)
                    .map(|(_, case)| *case)
                    .collect()
            };
            let seen: Vec<_> = part(false);
            Fold { search: Search::new(&seen, vendors), seen, unseen: part(true) }
        };
        Self { cases, folds: (0..count).map(fold).collect(), rows }
    }

    /// `choose` makes on a fold the choice that gave `lineup` on all the cases.
    pub fn of(&self, lineup: &Lineup, choose: impl Fn(&Fold<'_>) -> Lineup) -> Forecast {
        let (mut lost, mut overspent) = (0.0, 0.0);
        for fold in &self.folds {
            let chosen = choose(fold);
            let (tried, ratio) =
                (Lineup::over(&fold.unseen, chosen.order), fold.unseen.len() as f64 / fold.seen.len() as f64);
            lost += chosen.found as f64 * ratio - tried.found as f64;
            overspent += tried.cost as f64 - chosen.cost as f64 * ratio;
        }
        let (seen, rows) = (self.cases.len() as f64, f64::from(self.rows));
        // Both the rows that were seen and those to come are a matter of chance.
        let trials = 1.0 / (1.0 / seen + 1.0 / rows);
        let costs: Vec<_> = self.cases.iter().map(|case| case.replay(&lineup.order).1 as f64 * rows).collect();
        Forecast {
            rows: self.rows,
            coverage: Estimate::of_share((lineup.found as f64 - lost.max(0.0)).max(0.0) / seen, trials),
            cost: Estimate::of_mean((lineup.cost as f64 + overspent.max(0.0)) / seen * rows, &costs, trials),
        }
    }
}
