//! The rules: what observations count for. Totals are a sum over requests, so these can be added in any order.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::histogram::Histogram;
use super::observation::{Ending, Event, Line, Observation, Observations};
use super::{Figure, LEAST_SAMPLES, Standing};
use crate::advisor::Estimate;
use crate::id::TeamId;
use crate::task::Family;

/// Whose board: a team's, or the public's.
pub(super) type Scope = Option<TeamId>;

/// The totals of every line of every board.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(from = "Vec<((Scope, Line), Totals)>", into = "Vec<((Scope, Line), Totals)>")]
pub(super) struct Fold(BTreeMap<(Scope, Line), Totals>);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Totals {
    /// Requests, by their latest decided call that was no leftover.
    first: Share,
    /// Requests, by their latest decided call.
    pooled: Share,
    /// With repeats, as are the next two.
    decided_calls: u32,
    successful_calls: u32,
    hit_times: Histogram,
    scores: Histogram,
    efficiencies: Histogram,
    wins: Share,
    /// The first and last time.
    span: Option<(i64, i64)>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Share {
    yes: u32,
    of: u32,
}

impl Fold {
    /// No request may be in more than one call of this.
    pub fn add(&mut self, observations: &Observations) {
        let mut lines: BTreeMap<_, Vec<Observation>> = BTreeMap::new();
        for (source, observations) in &observations.0 {
            for scope in [Some(source.team)].into_iter().chain(source.is_platform.then_some(None)) {
                lines.entry((scope, &source.line)).or_default().extend(observations);
            }
        }
        for ((scope, line), mut observations) in lines {
            observations.sort_unstable();
            let totals = self.0.entry((scope, line.clone())).or_default();
            for request in observations.chunk_by(|one, next| one.request == next.request) {
                totals.add(line.task.family(), request);
            }
        }
    }

    /// A public line without a figure is left out, since its few calls could be told apart.
    pub fn standings(self) -> impl Iterator<Item = (Scope, Standing)> {
        let standings = self.0.into_iter().map(|((scope, line), totals)| (scope, totals.standing(line)));
        standings.filter(|(scope, standing)| scope.is_some() || standing.has_figure())
    }
}

impl Totals {
    /// All the observations of one request, oldest first.
    fn add(&mut self, family: Family, request: &[Observation]) {
        let (mut first, mut pooled, mut score, mut win) = (None, None, None, None);
        for &Observation { at, event, .. } in request {
            self.span = Some(self.span.map_or((at, at), |(from, to)| (from.min(at), to.max(at))));
            match event {
                Event::Score(judged, efficiency, won) => (score, win) = (Some((judged, efficiency)), won.or(win)),
                Event::First(ending, millis) | Event::Leftover(ending, millis) => {
                    let is_hit = decision(family, ending);
                    pooled = is_hit.or(pooled);
                    first = is_hit.filter(|_| matches!(event, Event::First(..))).or(first);
                    self.decided_calls += u32::from(is_hit.is_some());
                    self.successful_calls += u32::from(matches!(ending, Ending::Hit | Ending::Miss | Ending::Unclear));
                    millis.filter(|_| ending == Ending::Hit).inspect(|millis| self.hit_times.add(*millis));
                }
            }
        }
        self.first.add(first);
        self.pooled.add(pooled);
        self.wins.add(win);
        if let Some((judged, efficiency)) = score {
            self.scores.add(judged.into());
            efficiency.inspect(|efficiency| self.efficiencies.add((*efficiency).into()));
        }
    }

    fn standing(self, Line { task, input, vendor, endpoint }: Line) -> Standing {
        let has_leftovers = self.first.of < LEAST_SAMPLES && self.pooled.of > self.first.of;
        let mut hit_rate = if has_leftovers { self.pooled.figure() } else { self.first.figure() };
        if task.family() == Family::Web && 2 * self.decided_calls < self.successful_calls {
            hit_rate.estimate = None;
        }
        let (from, to) = self.span.unwrap_or_default();
        let day = |millis: i64| Timestamp::from_second(millis.div_euclid(86_400_000) * 86_400).unwrap_or_default();
        Standing {
            task,
            input,
            vendor,
            endpoint,
            hit_rate,
            has_leftovers,
            median_ms: Figure::new(self.hit_times.count(), || self.hit_times.median()),
            quality: Figure::new(self.scores.count(), || self.scores.mean_share()),
            token_efficiency: Figure::new(self.efficiencies.count(), || self.efficiencies.mean_share()),
            quality_wins: self.wins.figure(),
            first_day: day(from),
            last_day: day(to),
        }
    }
}

/// Whether a call counts as a hit, if it counts. A page that cannot be had is lost to its reader, whatever the
/// cause, while a failed lookup says nothing of whom a vendor knows.
fn decision(family: Family, ending: Ending) -> Option<bool> {
    match ending {
        Ending::Hit => Some(true),
        Ending::Miss => Some(false),
        Ending::Fault if family == Family::Web => Some(false),
        Ending::Fault | Ending::Unclear | Ending::Excluded => None,
    }
}

impl Share {
    fn add(&mut self, is_yes: Option<bool>) {
        self.yes += u32::from(is_yes == Some(true));
        self.of += u32::from(is_yes.is_some());
    }

    fn figure(self) -> Figure {
        Figure::share(self.yes, self.of)
    }
}

impl Figure {
    fn new(samples: u32, estimate: impl FnOnce() -> Estimate) -> Self {
        Self { samples, estimate: (samples >= LEAST_SAMPLES).then(estimate) }
    }

    pub(crate) fn share(yes: u32, of: u32) -> Self {
        Self::new(of, || Estimate::of_share(f64::from(yes) / f64::from(of), of.into()))
    }
}

impl From<Vec<((Scope, Line), Totals)>> for Fold {
    fn from(lines: Vec<((Scope, Line), Totals)>) -> Self {
        Self(lines.into_iter().collect())
    }
}

impl From<Fold> for Vec<((Scope, Line), Totals)> {
    fn from(fold: Fold) -> Self {
        fold.0.into_iter().collect()
    }
}
