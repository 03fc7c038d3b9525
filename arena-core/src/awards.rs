//! Decides who wins a run.
//!
//! It takes two to make a contest, and ties share an award. Zero is a real price; an unknown cost
//! or time withholds that award from everyone, because it might have been the lowest. Awards are
//! derived from the run's tallies and never stored, so a rating cannot leave a stale one behind.

use std::cmp::Ordering;

use crate::plan::Mode;
use crate::run::{Mean, Run, RunState, Tally, WebTally};
use crate::task::{Family, Task};

/// The slots that hold each award.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Awards {
    /// For one entry: the only result with a thumbs-up, or the fastest and cheapest of several.
    pub winner: Vec<usize>,
    /// For a list: the most kept hits.
    pub coverage: Vec<usize>,
    /// The lowest median time of kept hits.
    pub fastest: Vec<usize>,
    /// The lowest cost for each kept hit.
    pub cheapest: Vec<usize>,
    /// For a search: the highest intent match. A vendor without a score is passed over.
    pub most_relevant: Vec<usize>,
    /// For a page: the most facts per token, if that is known for every kept text.
    pub token_efficient: Vec<usize>,
}

type Contender<'a> = (usize, &'a Tally);

impl Awards {
    /// Each award's name with its slots, leaving out those that nobody holds.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, &[usize])> {
        let all = [
            ("winner", &self.winner),
            ("coverage", &self.coverage),
            ("fastest", &self.fastest),
            ("cheapest", &self.cheapest),
            ("most_relevant", &self.most_relevant),
            ("token_efficient", &self.token_efficient),
        ];
        all.into_iter().filter(|(_, slots)| !slots.is_empty()).map(|(name, slots)| (name, &slots[..]))
    }

    /// Whether a slot wears a crown.
    pub fn is_crowned(&self, slot: usize) -> bool {
        self.winner.contains(&slot) || self.coverage.contains(&slot)
    }
}

impl Run {
    /// Its awards. A run that is running has none.
    pub fn awards(&self) -> Awards {
        let vendors: Vec<Contender<'_>> = self.vendors().map(|(_, tally)| tally).enumerate().collect();
        let is_finished_battle = self.plan.mode == Mode::Battle && self.state() == RunState::Completed;
        let is_web = self.plan.task.family() == Family::Web;
        let awards = match self.plan.entry_count {
            // A comparison is won by votes.
            _ if self.is_running() || self.plan.task == Task::Chat => Awards::default(),
            1 if is_web && is_finished_battle => contest(&those(&vendors, |tally| tally.kept > 0)),
            1 if !is_web => single(&vendors, is_finished_battle),
            // A Waterfall's later vendors get only the hard entries, so its figures do not compare.
            entries if is_finished_battle => batch(&vendors, entries),
            _ => Awards::default(),
        };
        let is_comparable =
            is_finished_battle && (self.plan.entry_count == 1 || is_whole(&vendors, self.plan.entry_count));
        match self.plan.task {
            _ if !is_web || !is_comparable => awards,
            Task::Fetch => Awards {
                token_efficient: highest(&those(&vendors, |tally| tally.kept > 0), |it| it.efficiency),
                ..awards
            },
            _ => {
                let scored = those(&vendors, |tally| tally.web().judged.count() > 0);
                Awards { most_relevant: highest(&scored, |it| it.judged), ..awards }
            }
        }
    }
}

fn contest(contenders: &[Contender<'_>]) -> Awards {
    if contenders.len() < 2 { Awards::default() } else { belts(contenders) }
}

fn highest(contenders: &[Contender<'_>], score: fn(&WebTally) -> Mean) -> Vec<usize> {
    let compare = |one: &Tally, other: &Tally| score(other.web()).get()?.partial_cmp(&score(one.web()).get()?);
    if contenders.len() < 2 { Vec::new() } else { best(contenders, compare) }
}

/// Whether every vendor has had every entry.
fn is_whole(vendors: &[Contender<'_>], entries: u32) -> bool {
    vendors.iter().all(|(_, tally)| tally.calls() - tally.lost >= entries)
}

fn single(vendors: &[Contender<'_>], is_finished_battle: bool) -> Awards {
    let (kept, liked) = (those(vendors, |tally| tally.kept > 0), those(vendors, |tally| tally.liked > 0));
    match liked[..] {
        [] if is_finished_battle => contest(&kept),
        [] => Awards::default(),
        [(only, _)] => Awards { winner: vec![only], ..contest(&kept) },
        _ => {
            let belts = belts(&liked);
            let has_belt = |slot: &usize| belts.fastest.contains(slot) || belts.cheapest.contains(slot);
            Awards { winner: liked.iter().map(|(slot, _)| *slot).filter(has_belt).collect(), ..belts }
        }
    }
}

fn batch(vendors: &[Contender<'_>], entries: u32) -> Awards {
    if vendors.len() < 2 || !is_whole(vendors, entries) {
        return Awards::default();
    }
    let contenders = those(vendors, |tally| tally.kept > 0);
    Awards { coverage: best(&contenders, |one, other| Some(other.kept.cmp(&one.kept))), ..belts(&contenders) }
}

fn belts(contenders: &[Contender<'_>]) -> Awards {
    // Multiplied across, so that rounding makes no tie.
    let scaled = |one: &Tally, other: &Tally| {
        (one.unknown_costs == 0).then(|| i128::from(one.cost.0) * i128::from(other.kept.max(1)))
    };
    Awards {
        fastest: best(contenders, |one, other| one.median_ms()?.partial_cmp(&other.median_ms()?)),
        cheapest: best(contenders, |one, other| Some(scaled(one, other)?.cmp(&scaled(other, one)?))),
        ..Awards::default()
    }
}

fn those<'a>(vendors: &[Contender<'a>], test: fn(&Tally) -> bool) -> Vec<Contender<'a>> {
    vendors.iter().copied().filter(|(_, tally)| test(tally)).collect()
}

/// Those who are known to be behind nobody.
fn best(contenders: &[Contender<'_>], compare: impl Fn(&Tally, &Tally) -> Option<Ordering>) -> Vec<usize> {
    let leads = |one| contenders.iter().all(|(_, other)| compare(one, other).is_some_and(Ordering::is_le));
    contenders.iter().filter(|(_, tally)| leads(tally)).map(|(slot, _)| *slot).collect()
}
