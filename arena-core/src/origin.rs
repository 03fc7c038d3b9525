//! Runs that are part of something else: a sample, the rest of its list, or a call to a recipe.

use std::ops::Range;
use std::sync::Arc;

use rand::Rng;
use serde::{Deserialize, Serialize};

use crate::advisor::Forecast;
use crate::entry::Entry;
use crate::id::RunId;
use crate::list::List;
use crate::plan::Plan;
use crate::sheet::Layout;
use crate::task::Family;

const MOST_SAMPLED: usize = 1_000;

/// Where a run comes from, if it is not simply a list.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Origin {
    /// It is a Battle over some entries of a longer list.
    Sample(Sample),
    /// It is a Waterfall over the others.
    Rest {
        /// The Battle.
        sample: RunId,
        /// What its advice expected of them.
        forecast: Forecast,
    },
    /// It is one entry, sent to a recipe.
    Call {
        /// The recipe's name.
        recipe: String,
    },
}

/// A run's place in a longer list. It keeps that list's file, and its other entries after its own.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    /// The entries of the whole list.
    pub whole: u32,
    /// Of its own entries in that list, rising.
    pub(crate) positions: Vec<u32>,
    pub(crate) layout: Option<Layout>,
}

impl Sample {
    pub(crate) fn draw(list: &List, size: u32, rng: &mut impl Rng) -> Result<Self, &'static str> {
        let whole = list.entries().len();
        if list.task().family() == Family::Model || !(2..whole.min(MOST_SAMPLED + 1)).contains(&(size as usize)) {
            return Err(
                "a sample is of an enrichment or a web task, and has 2 to 1,000 entries, which are fewer than its list has",
            );
        }
        let mut positions: Vec<_> =
            rand::seq::index::sample(rng, whole, size as usize).into_iter().map(|at| at as u32).collect();
        positions.sort_unstable();
        Ok(Self { whole: whole as u32, positions, layout: list.source().map(|source| source.layout) })
    }

    pub(crate) fn has(&self, position: u32) -> bool {
        self.positions.binary_search(&position).is_ok()
    }

    /// The whole list in the order that it is kept in.
    pub(crate) fn arrange(&self, entries: &[Entry]) -> Arc<[Entry]> {
        let others = (0..self.whole).filter(|at| !self.has(*at));
        self.positions.iter().copied().chain(others).map(|at| entries[at as usize].clone()).collect()
    }

    /// Where a stretch of the whole list lies in the sample, and in the rest.
    pub(crate) fn divide(&self, whole: &Range<u32>) -> [Range<u32>; 2] {
        let [start, end] =
            [whole.start, whole.end].map(|at| self.positions.partition_point(|position| *position < at) as u32);
        [start..end, whole.start - start..whole.end - end]
    }
}

impl Plan {
    /// Of a sample.
    pub fn sample(&self) -> Option<&Sample> {
        if let Some(Origin::Sample(sample)) = &self.origin { Some(sample) } else { None }
    }

    /// How many entries a sample has left.
    pub fn unsampled(&self) -> Option<u32> {
        Some(self.sample()?.whole - self.entry_count)
    }

    /// Of the rest of a list: its sample, and what was expected.
    pub fn rest_of(&self) -> Option<(RunId, Forecast)> {
        if let Some(Origin::Rest { sample, forecast }) = self.origin { Some((sample, forecast)) } else { None }
    }

    /// Whether it is a call to a recipe, which is in no history and counts against no limit on runs.
    pub fn is_call(&self) -> bool {
        matches!(self.origin, Some(Origin::Call { .. }))
    }
}
