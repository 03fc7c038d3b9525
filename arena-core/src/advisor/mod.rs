//! Which vendors to buy, and in what order, from a Battle over a list.

mod evidence;
mod forecast;
mod search;
mod stats;
#[cfg(test)]
mod tests;
mod vendors;
mod words;

pub(crate) use evidence::Case;
pub use forecast::Forecast;
use serde::Serialize;
pub use stats::Estimate;
pub(crate) use stats::Z_95;
pub use vendors::{Accuracy, Dropping, Gap, Record};

use self::forecast::{Fold, Forecaster};
use self::search::{Lineup, MOST_EXACT, Search};
use crate::arena::AdviceError;
use crate::money::Micros;
use crate::plan::{Plan, Slots};

/// With fewer, an interval spans a third of the scale.
const FEWEST_TELLING_ROWS: usize = 30;
/// What a forecast is for, unless a sample has left a number of rows.
const USUAL_HORIZON: u32 = 1_000;
const MOST_CHOICES: usize = 8;

/// What a Battle shows. It holds no personal data, and its serde form is that of the API.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Advice {
    /// The cheapest order that answers as many entries as any does.
    #[serde(flatten)]
    pub best: Choice,
    /// From that order down: each costs less, and answers less.
    pub frontier: Vec<Choice>,
    /// Every vendor by its price, as a Waterfall goes by default.
    pub cheapest_first: Choice,
    /// The vendor that answers the most, alone.
    pub best_single: Choice,
    /// From the highest rate down.
    pub vendors: Vec<Record>,
    /// One for each pair.
    pub gaps: Vec<Gap>,
    /// The entries that the orders were tried on.
    pub rows: u32,
    /// The orders are Waterfalls that verify, and go on after a contact that is invalid.
    pub until_valid: bool,
    /// The entries' answers were known, so a wrong one does not count.
    pub counts_only_right: bool,
    /// What weakens the advice, and what would help.
    pub caveats: Vec<String>,
}

/// An order of vendors, with what it did on the Battle's entries.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Choice {
    /// The vendors' ids.
    pub order: Vec<String>,
    /// From 0 to 1.
    pub coverage: f64,
    /// With misses that are billed, and verification.
    #[serde(rename = "cost_per_entry_micro")]
    pub cost_per_entry: Micros,
    /// For other entries like them.
    pub forecast: Forecast,
}

impl Advice {
    pub(crate) fn new(plan: &Plan, all: &[Case]) -> Result<Self, AdviceError> {
        let known = all.iter().filter(|case| case.is_known).count();
        // A few known answers in a long list must not stand for all of it.
        let has_known = known > 0 && known >= FEWEST_TELLING_ROWS.min(all.len() / 2);
        let cases: Vec<_> = all.iter().filter(|case| case.is_known || !has_known).collect();
        let (vendors, whole) = comparable(plan, &cases);
        if whole.len() < 2 {
            return Err(AdviceError::TooFewRows);
        }
        let search = Search::new(&whole, vendors);
        if search.best().found == 0 {
            return Err(AdviceError::NothingFound);
        }
        let forecaster = Forecaster::new(&whole, vendors, plan.unsampled().unwrap_or(USUAL_HORIZON));
        let choice = |lineup: &Lineup, choose: &dyn Fn(&Fold<'_>) -> Lineup| Choice {
            order: lineup.order.iter().map(|slot| plan.offers[*slot].vendor.clone()).collect(),
            coverage: lineup.found as f64 / whole.len() as f64,
            cost_per_entry: Micros(lineup.cost).per(whole.len() as u32).unwrap_or_default(),
            forecast: forecaster.of(lineup, choose),
        };
        let point = |it: &Lineup| {
            choice(it, &|fold| fold.search.reaching(it.found as f64 / search.best().found as f64).clone())
        };
        let frontier = undominated(thinned(&search.frontier).into_iter().map(point).collect());
        let mut by_price: Vec<_> = vendors.iter().collect();
        by_price.sort_by_key(|slot| (plan.offers[*slot].estimate, &plan.offers[*slot].vendor));
        let single = |cases: &[&Case]| {
            let alone = vendors.iter().map(|slot| Lineup::over(cases, vec![slot]));
            alone.min_by_key(|it| (-it.found, it.cost)).unwrap_or_default()
        };
        let ranking = vendors::ranking(plan, &cases);
        Ok(Self {
            best: frontier[0].clone(),
            frontier,
            cheapest_first: choice(&Lineup::over(&whole, by_price.clone()), &|fold| {
                Lineup::over(&fold.seen, by_price.clone())
            }),
            best_single: choice(&single(&whole), &|fold| single(&fold.seen)),
            vendors: vendors::records(plan, &cases, &ranking, &search, whole.len()),
            gaps: vendors::gaps(plan, &cases, &ranking),
            rows: whole.len() as u32,
            until_valid: plan.verify,
            counts_only_right: has_known,
            caveats: caveats(plan, vendors, [all.len(), known, cases.len(), whole.len()], has_known),
        })
    }
}

/// An order can be tried only on entries that all its vendors decided. Those that fail most are left out until half the entries remain.
fn comparable<'a>(plan: &Plan, cases: &[&'a Case]) -> (Slots, Vec<&'a Case>) {
    let mut vendors = plan.lookup_slots();
    let reached: Vec<_> = cases.iter().copied().filter(|case| !case.decided.is_empty()).collect();
    loop {
        let whole: Vec<_> = reached.iter().copied().filter(|case| vendors.without(case.decided).is_empty()).collect();
        let worst =
            vendors.iter().min_by_key(|slot| reached.iter().filter(|case| case.decided.contains(*slot)).count());
        match worst.filter(|_| whole.len() * 2 < reached.len() && vendors.count() > 1) {
            Some(slot) => vendors = vendors.without(Slots::only(slot)),
            None => return (vendors, whole),
        }
    }
}

/// From the best down, those that save enough on the one before to be a choice.
fn thinned(frontier: &[Lineup]) -> Vec<&Lineup> {
    let mut kept: Vec<&Lineup> = Vec::new();
    for lineup in frontier.iter().rev().filter(|it| it.found > 0) {
        if kept.last().is_none_or(|last| lineup.cost as f64 <= 0.9 * last.cost as f64) {
            kept.push(lineup);
        }
    }
    kept.truncate(MOST_CHOICES);
    kept
}

/// A forecast can put a dearer order below a cheaper one, and then it is no choice. The first stays, as the recommendation.
fn undominated(mut choices: Vec<Choice>) -> Vec<Choice> {
    let forecasts: Vec<_> = choices.iter().map(|choice| choice.forecast).collect();
    let beats = |one: &Forecast, other: &Forecast| {
        one.cost.value < other.cost.value && one.coverage.value >= other.coverage.value
    };
    choices.retain(|it| it.forecast == forecasts[0] || !forecasts.iter().any(|rival| beats(rival, &it.forecast)));
    choices[1..].sort_by(|one, other| other.forecast.cost.value.total_cmp(&one.forecast.cost.value));
    choices
}

fn caveats(plan: &Plan, vendors: Slots, [all, known, counted, whole]: [usize; 4], has_known: bool) -> Vec<String> {
    let failing: Vec<_> =
        plan.lookup_slots().without(vendors).iter().map(|slot| plan.offers[slot].name.as_str()).collect();
    let caveats = [
        (
            whole < FEWEST_TELLING_ROWS,
            format!("{whole} entries are too few to go by. A Battle over 100 or more would tell the vendors apart."),
        ),
        (
            known > 0 && !has_known,
            format!("Only {known} entries have a known answer, which is too few to measure accuracy by."),
        ),
        (has_known, format!("Only right answers count, on the {counted} of {all} entries whose answer is known.")),
        (
            !failing.is_empty(),
            format!(
                "Left out of the orders, for failing or not being asked on too many entries: {}.",
                failing.join(", ")
            ),
        ),
        (
            whole < counted,
            format!(
                "An error is not a miss, so the orders leave out the entries on which a vendor failed or was not asked: {}.",
                counted - whole
            ),
        ),
        (
            vendors.count() as usize > MOST_EXACT,
            format!(
                "Every order of the {MOST_EXACT} most promising vendors was weighed, and the others were added by their cost for each new answer. A cheaper order may exist."
            ),
        ),
    ];
    caveats.into_iter().filter_map(|(applies, text)| applies.then_some(text)).collect()
}
