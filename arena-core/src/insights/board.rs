//! A published leaderboard.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::WINDOW;
use crate::advisor::Estimate;
use crate::id::TeamId;
use crate::plan::Offer;
use crate::task::{Shape, Task};

/// The lines of some tasks, all from one pass of the collector.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Board {
    /// Whose calls it is of. The public's, if absent.
    pub team: Option<TeamId>,
    /// The end of its window. Absent while it is warming, before the first pass has ended.
    pub updated_at: Option<Timestamp>,
    /// The [rules](super::RULES) that it was made under.
    pub rules: u32,
    /// By task, input and vendor.
    pub rows: Vec<Standing>,
}

/// What is known of one endpoint, for one task and input shape.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Standing {
    /// What was asked.
    #[serde(rename = "capability")]
    pub task: Task,
    /// The input shape, as in `full_name,domain`.
    pub input: String,
    /// The vendor's id.
    #[serde(rename = "provider")]
    pub vendor: String,
    /// The endpoint's id.
    #[serde(rename = "endpoint_id")]
    pub endpoint: String,
    /// The share of distinct requests that it answered; for a verifier, with a verdict.
    pub hit_rate: Figure,
    /// Too few calls were made first or in a Battle, so the rate includes what others had missed. It cannot be ranked.
    pub has_leftovers: bool,
    /// Of its hits, repeats included, to two figures.
    pub median_ms: Figure,
    /// The mean score of its checked inputs, from 0 to 1: intent match, fact coverage, or a sitemap's recall.
    pub quality: Figure,
    /// For pages, likewise.
    pub token_efficiency: Figure,
    /// The share of checked Battles in which no vendor scored higher.
    pub quality_wins: Figure,
    /// The start of the day of its first observation in the window, by UTC.
    #[cfg_attr(feature = "schema", schemars(with = "String"))]
    pub first_day: Timestamp,
    /// And of its last.
    #[cfg_attr(feature = "schema", schemars(with = "String"))]
    pub last_day: Timestamp,
}

/// A figure and how much it rests on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Figure {
    /// How many requests, calls or checks it is of.
    pub samples: u32,
    /// Absent below [`LEAST_SAMPLES`](super::LEAST_SAMPLES).
    pub estimate: Option<Estimate>,
}

impl Task {
    /// Whether it has a leaderboard. Discovery has none, since any list counts as a hit.
    pub fn is_ranked(self) -> bool {
        !matches!(self, Self::FindPeople | Self::SimilarCompanies | Self::Chat | Self::Grade | Self::ListFacts)
    }
}

impl Board {
    /// The start of its window.
    pub fn since(&self) -> Option<Timestamp> {
        Some(self.updated_at? - WINDOW)
    }

    /// The first and last day on which any of its lines was observed.
    pub fn days(&self) -> Option<(Timestamp, Timestamp)> {
        self.rows.iter().map(|row| row.first_day).min().zip(self.rows.iter().map(|row| row.last_day).max())
    }

    /// Only the lines of one input shape.
    #[must_use]
    pub fn of_shape(mut self, shape: &Shape) -> Self {
        let input = shape.to_string();
        self.rows.retain(|row| row.input == input);
        self
    }

    /// The line of the very endpoint that an offer would call, in a board of one task and shape.
    pub fn standing(&self, offer: &Offer) -> Option<&Standing> {
        self.rows.iter().find(|row| row.vendor == offer.vendor && row.endpoint == offer.endpoint)
    }

    /// Whether it has anything to show.
    pub fn has_figure(&self) -> bool {
        self.rows.iter().any(Standing::has_figure)
    }
}

impl Standing {
    pub(super) fn has_figure(&self) -> bool {
        [self.hit_rate, self.median_ms, self.quality].iter().any(|figure| figure.estimate.is_some())
    }
}
