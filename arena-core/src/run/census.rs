//! Which entries a filter shows, and roughly where they are, so that a page of them is found without reading the run.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Run;
use crate::trail::Trail;

const MOST_BLOCKS: u32 = 1_024;
const SMALLEST_BLOCK: u32 = 32;

/// A choice of a run's entries.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Filter {
    /// Every one.
    #[default]
    All,
    /// Those with a kept hit.
    Found,
    /// Those without.
    Unresolved,
    /// Those on which vendors disagree.
    Differing,
}

/// For each block of consecutive entries, how many are found and how many differing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Census {
    block: u32,
    found: Vec<u32>,
    differing: Vec<u32>,
}

impl Filter {
    pub(crate) fn shows(self, trail: Option<&Trail>) -> bool {
        match self {
            Self::All => true,
            Self::Found => trail.is_some_and(Trail::has_answer),
            Self::Unresolved => !trail.is_some_and(Trail::has_answer),
            Self::Differing => trail.is_some_and(Trail::has_disagreement),
        }
    }
}

impl Census {
    pub fn new(entry_count: u32) -> Self {
        let block = entry_count.div_ceil(MOST_BLOCKS).max(SMALLEST_BLOCK);
        let none = vec![0; entry_count.div_ceil(block) as usize];
        Self { block, found: none.clone(), differing: none }
    }

    pub fn count(&mut self, index: u32, trail: &Trail, sign: i32) {
        for (counts, filter) in [(&mut self.found, Filter::Found), (&mut self.differing, Filter::Differing)] {
            let count = &mut counts[(index / self.block) as usize];
            *count = count.strict_add_signed(sign * i32::from(filter.shows(Some(trail))));
        }
    }
}

impl Run {
    /// How many entries a filter shows.
    pub fn count(&self, filter: Filter) -> u32 {
        self.blocks(filter).map(|(_, count)| count).sum()
    }

    /// The number of entries with a hit that is neither thumbed down nor verified invalid.
    pub fn kept(&self) -> u32 {
        self.count(Filter::Found)
    }

    /// Each block's positions, and how many of them the filter shows.
    pub(crate) fn blocks(&self, filter: Filter) -> impl Iterator<Item = (Range<u32>, u32)> {
        let Census { block, found, differing } = &self.census;
        (0..).step_by(*block as usize).zip(found.iter().zip(differing)).map(move |(start, (found, differing))| {
            let end = self.plan.entry_count.min(start + block);
            let count = match filter {
                Filter::All => end - start,
                Filter::Found => *found,
                Filter::Unresolved => end - start - found,
                Filter::Differing => *differing,
            };
            (start..end, count)
        })
    }
}
