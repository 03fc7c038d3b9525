//! Finds the orders that are worth their cost.
//!
//! What a vendor costs and finds in a Waterfall depends on which vendors came before it, and not on their order.
//! So the best order of each set of vendors extends the best order of a smaller one, and 16 vendors take 2¹⁶ steps.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::evidence::Case;
use crate::plan::Slots;

/// Past this many, the search is among the most promising, and the others are added greedily.
pub(super) const MOST_EXACT: usize = 16;

/// An order, with its totals over some cases.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Lineup {
    pub order: Vec<usize>,
    pub found: i64,
    pub cost: i64,
}

pub(super) struct Search {
    /// By rising coverage and cost. Nothing finds as much for less, and the last finds the most.
    pub frontier: Vec<Lineup>,
    /// By slot: the best order that does without that vendor.
    pub without: BTreeMap<usize, Lineup>,
}

/// A lineup whose order is packed, four bits to a vendor.
#[derive(Clone, Copy, Default)]
struct Path {
    found: i64,
    cost: i64,
    steps: u64,
    length: u32,
}

impl Lineup {
    pub fn over(cases: &[&Case], order: Vec<usize>) -> Self {
        let outcomes = cases.iter().map(|case| case.replay(&order));
        let (found, cost) =
            outcomes.fold((0, 0), |(found, total), (is_found, cost)| (found + i64::from(is_found), total + cost));
        Self { order, found, cost }
    }

    /// Itself, and then with one more of `others` each time: whichever adds answers at the least cost for each.
    fn extended(self, cases: &[&Case], others: Slots) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), move |last| {
            let unused = others.without(last.order.iter().copied().collect());
            let longer = unused.iter().map(|slot| Self::over(cases, [&last.order[..], &[slot]].concat()));
            let price = |it: &Self| (it.cost - last.cost) as f64 / (it.found - last.found) as f64;
            longer.filter(|it| it.found > last.found).min_by(|one, other| price(one).total_cmp(&price(other)))
        })
    }
}

impl Path {
    fn by_coverage(&self) -> impl Ord + use<> {
        (Reverse(self.found), self.cost, self.length)
    }

    fn by_cost(&self) -> impl Ord + use<> {
        (self.cost, Reverse(self.found), self.length)
    }
}

impl Search {
    /// Every vendor in an order adds at least one answer.
    pub fn new(cases: &[&Case], vendors: Slots) -> Self {
        let chosen = promising(cases, vendors);
        let others = vendors.without(chosen.iter().copied().collect());
        let (mut cheapest, mut without) = (vec![None::<Path>; cases.len() + 1], vec![Path::default(); chosen.len()]);
        for (set, paths) in
            best_paths(cases, &chosen).into_iter().enumerate().filter_map(|(set, paths)| Some((set, paths?)))
        {
            for path in paths {
                let known = cheapest[path.found as usize].get_or_insert(path);
                *known = std::cmp::min_by_key(*known, path, Path::by_cost);
            }
            for (_, best) in without.iter_mut().enumerate().filter(|(at, _)| set >> at & 1 == 0) {
                *best = std::cmp::min_by_key(*best, paths[0], Path::by_coverage);
            }
        }
        let lineup = |Path { found, cost, steps, length }| Lineup {
            order: (0..length).map(|at| chosen[(steps >> (4 * at) & 15) as usize]).collect(),
            found,
            cost,
        };
        let mut lineups: Vec<_> = cheapest.into_iter().flatten().map(lineup).collect();
        let top = lineups.pop().unwrap_or_default();
        let exact = chosen.iter().zip(without).map(|(slot, path)| (*slot, lineup(path)));
        let starts = exact.chain(others.iter().map(|slot| (slot, top.clone())));
        let without = starts
            .map(|(slot, it)| (slot, it.extended(cases, others.without(Slots::only(slot))).last().unwrap_or_default()));
        let (without, mut least) = (without.collect(), i64::MAX);
        lineups.extend(top.extended(cases, others));
        let mut frontier: Vec<_> = lineups
            .into_iter()
            .rev()
            .filter(|it| {
                it.cost < least && {
                    least = it.cost;
                    true
                }
            })
            .collect();
        frontier.reverse();
        Self { frontier, without }
    }

    pub fn best(&self) -> &Lineup {
        &self.frontier[self.frontier.len() - 1]
    }

    /// The cheapest that finds this share of what the best does.
    pub fn reaching(&self, share: f64) -> &Lineup {
        self.frontier
            .iter()
            .find(|it| it.found as f64 >= share * self.best().found as f64 - 1e-9)
            .unwrap_or(self.best())
    }
}

/// Those of the greedy order, and then those that find the most. They come in that second order, which settles ties.
fn promising(cases: &[&Case], vendors: Slots) -> Vec<usize> {
    let mut slots: Vec<_> = vendors.iter().collect();
    slots.sort_by_cached_key(|slot| Reverse(cases.iter().filter(|case| case.good.contains(*slot)).count()));
    if slots.len() > MOST_EXACT {
        let greedy = Lineup::default().extended(cases, vendors).take(MOST_EXACT + 1).last().unwrap_or_default().order;
        let rest = slots.iter().filter(|slot| !greedy.contains(slot));
        let kept: Slots = greedy.iter().chain(rest).copied().take(MOST_EXACT).collect();
        slots.retain(|slot| kept.contains(*slot));
    }
    slots
}

/// For each set of the vendors, its order that finds the most and its order that costs the least.
/// They differ only where a Waterfall can stop at an answer that does not count.
fn best_paths(cases: &[&Case], vendors: &[usize]) -> Vec<Option<[Path; 2]>> {
    let (gains, all) = (gains(cases, vendors), (1_usize << vendors.len()) - 1);
    let mut best = vec![None::<[Path; 2]>; all + 1];
    best[0] = Some(Default::default());
    for set in 0..all {
        let Some(paths) = best[set] else { continue };
        for (next, &[found, cost]) in gains[(all ^ set) * vendors.len()..][..vendors.len()].iter().enumerate() {
            if set >> next & 1 == 0 && found > 0 {
                let longer = paths.map(|it| Path {
                    found: it.found + found,
                    cost: it.cost + cost,
                    steps: it.steps | (next as u64) << (4 * it.length),
                    length: it.length + 1,
                });
                let [widest, cheapest] = best[set | 1 << next].get_or_insert(longer);
                *widest = std::cmp::min_by_key(*widest, longer[0], Path::by_coverage);
                *cheapest = std::cmp::min_by_key(*cheapest, longer[1], Path::by_cost);
            }
        }
    }
    best
}

/// What each vendor would find and cost if it came next, for each set of vendors that have not been asked.
fn gains(cases: &[&Case], vendors: &[usize]) -> Vec<[i64; 2]> {
    let width = vendors.len();
    let packed = |slots: Slots| (0..width).fold(0, |set, at| set | usize::from(slots.contains(vendors[at])) << at);
    let mut gains = vec![[0; 2]; width << width];
    for case in cases {
        let stops = packed(case.stops);
        for (at, &slot) in vendors.iter().enumerate() {
            let (bill, [found, cost]) = (case.bills[slot], &mut gains[stops * width + at]);
            (*found, *cost) = (*found + i64::from(case.good.contains(slot)), *cost + bill.call);
            if bill.check > 0 {
                gains[(stops | packed(bill.twins)) * width + at][1] += bill.check;
            }
        }
    }
    // A case reaches a vendor if all who would have stopped it are still unasked, so each set gets the sum over its subsets.
    for half in (0..width).map(|bit| width << bit) {
        for (lacking, having) in gains.chunks_exact_mut(2 * half).map(|block| block.split_at_mut(half)) {
            having.as_flattened_mut().iter_mut().zip(lacking.as_flattened()).for_each(|(sum, part)| *sum += part);
        }
    }
    gains
}
