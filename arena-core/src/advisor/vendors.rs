//! What the evidence says of each vendor, and of each pair.

use serde::Serialize;

use super::evidence::Case;
use super::search::Search;
use super::stats::{Estimate, corrected, paired_p};
use crate::money::Micros;
use crate::plan::{Plan, Slots};

const SIGNIFICANCE: f64 = 0.05;

/// One vendor's record.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Record {
    /// Its id.
    #[serde(rename = "provider")]
    pub vendor: String,
    /// Its name.
    pub name: String,
    /// The entries for which it gave a hit or a miss.
    pub decided: u32,
    /// The others: errors, timeouts and calls that were not made.
    pub undecided: u32,
    /// Its answers that count.
    pub kept: u32,
    /// Kept over decided.
    pub rate: Option<Estimate>,
    /// The answers that no other vendor had.
    pub unique: u32,
    /// What it costs for each answer that counts, with verification.
    #[serde(rename = "cost_per_kept_micro")]
    pub cost_per_kept: Option<Micros>,
    /// Where the right answers are known.
    pub accuracy: Option<Accuracy>,
    /// Absent for a vendor that failed too often to be ordered.
    pub if_dropped: Option<Dropping>,
    /// The entries that both it and each vendor answered, in the order of the records.
    pub shared: Vec<u32>,
}

/// A vendor's answers against the known ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names say it all")]
pub struct Accuracy {
    pub right: u32,
    pub wrong: u32,
    pub missing: u32,
}

/// How the best order without a vendor differs from the best of all.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Dropping {
    /// From 0 to 1.
    pub coverage_lost: f64,
    /// It is negative where the others cost more.
    #[serde(rename = "saved_per_thousand_micro")]
    pub saved_per_thousand: Micros,
}

/// Whether one vendor really answers more than another.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Gap {
    /// The ids of the one with the higher rate, and of the other.
    pub vendors: [String; 2],
    /// Of the entries that both decided, those that only each answered.
    pub only: [u32; 2],
    /// The chance of so large a gap between equals, corrected for the number of pairs.
    pub p: f64,
    /// That chance is under one in twenty.
    pub is_real: bool,
}

fn count(cases: &[&Case], test: impl Fn(&Case) -> bool) -> u32 {
    cases.iter().filter(|case| test(case)).count() as u32
}

/// The slots, from the highest rate down.
pub(super) fn ranking(plan: &Plan, cases: &[&Case]) -> Vec<usize> {
    let rate = |slot| {
        (u64::from(count(cases, |it| it.good.contains(slot))) << 32)
            / u64::from(count(cases, |it| it.decided.contains(slot)).max(1))
    };
    let mut slots: Vec<_> = plan.lookup_slots().iter().collect();
    slots.sort_by_cached_key(|slot| (std::cmp::Reverse(rate(*slot)), plan.offers[*slot].vendor.clone()));
    slots
}

/// `searched` is the number of cases that the search was over.
pub(super) fn records(
    plan: &Plan,
    cases: &[&Case],
    ranking: &[usize],
    search: &Search,
    searched: usize,
) -> Vec<Record> {
    let is_known = cases.iter().all(|case| case.is_known);
    let record = |&slot: &usize| {
        let decided: Vec<_> = cases.iter().copied().filter(|case| case.decided.contains(slot)).collect();
        let (asked, kept, hits) = (
            decided.len() as u32,
            count(&decided, |it| it.good.contains(slot)),
            count(&decided, |it| it.hits.contains(slot)),
        );
        Record {
            vendor: plan.offers[slot].vendor.clone(),
            name: plan.offers[slot].name.clone(),
            decided: asked,
            undecided: cases.len() as u32 - asked,
            kept,
            rate: (asked > 0).then(|| Estimate::of_share(f64::from(kept) / f64::from(asked), asked.into())),
            unique: count(&decided, |it| it.good == Slots::only(slot)),
            cost_per_kept: Micros(decided.iter().map(|case| case.replay(&[slot]).1).sum()).per(kept),
            accuracy: is_known.then_some(Accuracy { right: kept, wrong: hits - kept, missing: asked - hits }),
            if_dropped: search.without.get(&slot).map(|without| Dropping {
                coverage_lost: (search.best().found - without.found) as f64 / searched as f64,
                saved_per_thousand: Micros((search.best().cost - without.cost) * 1_000 / searched as i64),
            }),
            shared: ranking
                .iter()
                .map(|other| count(&decided, |it| it.good.contains(slot) && it.good.contains(*other)))
                .collect(),
        }
    };
    ranking.iter().map(record).collect()
}

pub(super) fn gaps(plan: &Plan, cases: &[&Case], ranking: &[usize]) -> Vec<Gap> {
    let pairs =
        ranking.iter().enumerate().flat_map(|(at, one)| ranking[at + 1..].iter().map(move |other| [*one, *other]));
    let only = |one, other| count(cases, |it| it.good.contains(one) && it.decided.without(it.good).contains(other));
    let pairs: Vec<_> = pairs.map(|[one, other]| ([one, other], [only(one, other), only(other, one)])).collect();
    let chances = corrected(&pairs.iter().map(|(_, [one, other])| paired_p(*one, *other)).collect::<Vec<_>>());
    let gap = |((slots, only), p): (([usize; 2], _), f64)| Gap {
        vendors: slots.map(|slot| plan.offers[slot].vendor.clone()),
        only,
        p,
        is_real: p < SIGNIFICANCE,
    };
    pairs.into_iter().zip(chances).map(gap).collect()
}
