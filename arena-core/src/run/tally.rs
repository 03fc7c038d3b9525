//! One vendor's totals in a run.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::{ChatTally, Closure, WebTally};
use crate::attempt::Status;
use crate::feedback::Thumb;
use crate::money::Micros;
use crate::output::Verdict;
use crate::trail::{Step, Trail};

/// A longer list keeps its times to two significant figures, so that its totals stay small.
const MOST_EXACTLY_TIMED: u32 = 200;

/// One vendor's totals in a run.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tally {
    /// Cells that are owed a call.
    pub waiting: u32,
    /// Calls in flight.
    pub running: u32,
    /// Calls that were answered.
    pub hits: u32,
    /// Calls that the vendor had no answer to.
    pub misses: u32,
    /// Errors and timeouts.
    pub failures: u32,
    /// Calls that were cancelled or interrupted.
    pub lost: u32,
    /// Hits that are neither thumbed down nor verified invalid.
    pub kept: u32,
    /// Hits with a thumbs-up.
    pub liked: u32,
    /// Hits that were verified valid.
    pub valid: u32,
    /// Hits that were verified invalid.
    pub invalid: u32,
    /// The known part of the cost.
    pub cost: Micros,
    /// Calls whose cost is unknown.
    pub unknown_costs: u32,
    /// What was taken from the team's credit.
    pub charge: Micros,
    /// Why the vendor gets no more calls.
    pub closed: Option<Closure>,
    /// How many kept hits took each number of milliseconds.
    times: BTreeMap<u32, u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) web: Option<Box<WebTally>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    chat: Option<Box<ChatTally>>,
}

impl Tally {
    /// Calls that were dispatched.
    pub fn calls(&self) -> u32 {
        self.running + self.hits + self.misses + self.failures + self.lost
    }

    /// What it cost, misses included, for each kept hit. Absent without one, or if some cost is unknown.
    pub fn cost_per_kept(&self) -> Option<Micros> {
        self.cost.per(self.kept).filter(|_| self.unknown_costs == 0)
    }

    /// The share of its answered and failed calls that were hits.
    pub fn hit_rate(&self) -> Option<f64> {
        let decided = self.hits + self.misses + self.failures;
        (decided > 0).then(|| f64::from(self.hits) / f64::from(decided))
    }

    /// What 1,000 calls like its ended ones cost. Absent without one, or if some cost is unknown.
    pub fn cost_per_thousand(&self) -> Option<Micros> {
        (self.cost * 1_000).per(self.calls() - self.running).filter(|_| self.unknown_costs == 0)
    }

    /// The median time of its kept hits: exact up to 200 entries, and to two figures beyond.
    pub fn median_ms(&self) -> Option<f64> {
        Some(self.time_at(self.kept.checked_sub(1)? / 2)?.midpoint(self.time_at(self.kept / 2)?))
    }

    /// The least time that 95% of its kept hits kept within, as exact as the median.
    pub fn p95_ms(&self) -> Option<f64> {
        self.time_at((self.kept * 95).div_ceil(100).checked_sub(1)?)
    }

    /// What its web answers add up to.
    pub fn web(&self) -> &WebTally {
        static NONE: LazyLock<WebTally> = LazyLock::new(WebTally::default);
        self.web.as_deref().unwrap_or(&NONE)
    }

    /// What a model's answers add up to.
    pub fn chat(&self) -> &ChatTally {
        static NONE: LazyLock<ChatTally> = LazyLock::new(ChatTally::default);
        self.chat.as_deref().unwrap_or(&NONE)
    }

    fn time_at(&self, rank: u32) -> Option<f64> {
        let mut seen = 0;
        let found = self.times.iter().find_map(|(millis, count)| {
            seen += count;
            (seen > rank).then_some(f64::from(*millis))
        });
        found.filter(|_| self.times.values().sum::<u32>() == self.kept)
    }

    /// The counts and costs of both.
    pub(super) fn plus(self, other: &Self) -> Self {
        Self {
            waiting: self.waiting + other.waiting,
            running: self.running + other.running,
            hits: self.hits + other.hits,
            misses: self.misses + other.misses,
            failures: self.failures + other.failures,
            lost: self.lost + other.lost,
            cost: self.cost + other.cost,
            unknown_costs: self.unknown_costs + other.unknown_costs,
            ..self
        }
    }

    /// Adds one step to the totals, or with a `sign` of -1 takes it out.
    pub(super) fn count(&mut self, trail: &Trail, step: &Step, entry_count: u32, sign: i32) {
        let add = |count: &mut u32, applies: bool| *count = count.strict_add_signed(sign * i32::from(applies));
        let by_status = match step.status {
            Status::Running => return add(&mut self.running, true),
            Status::Hit => &mut self.hits,
            Status::Miss => &mut self.misses,
            Status::Error | Status::Timeout => &mut self.failures,
            Status::Cancelled | Status::Interrupted => &mut self.lost,
        };
        add(by_status, true);
        add(&mut self.unknown_costs, step.cost.is_none());
        self.cost += Micros(step.cost.unwrap_or_default().0 * i64::from(sign));
        add(&mut self.kept, trail.is_kept(step));
        add(&mut self.liked, step.thumb == Some(Thumb::Up));
        add(&mut self.valid, trail.verdict(step) == Some(Verdict::Valid));
        add(&mut self.invalid, trail.verdict(step) == Some(Verdict::Invalid));
        if let Some(speech) = step.measure.as_ref().and_then(|measure| measure.speech) {
            self.chat.get_or_insert_default().count(speech, sign);
        }
        if let Some(millis) = step.duration_ms.filter(|_| trail.is_kept(step)) {
            let millis = if entry_count <= MOST_EXACTLY_TIMED { millis } else { two_figures(millis) };
            add(self.times.entry(millis).or_default(), true);
            if self.times[&millis] == 0 {
                self.times.remove(&millis);
            }
        }
    }
}

fn two_figures(number: u32) -> u32 {
    let step = 10_u32.pow(number.checked_ilog10().unwrap_or(0).saturating_sub(1));
    number.saturating_add(step / 2) / step * step
}
