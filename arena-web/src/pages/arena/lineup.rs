//! The fighters: switches for the vendors before a run, and their live status during it.

use arena_core::{Awards, Family, Listing, Mode, Offer, Run, RunId, Tally, Task};
use askama::Template;
use askama::filters::HtmlSafe;

use super::draft::Draft;
use super::{mode_name, parts};

#[derive(Template)]
#[template(path = "enrich/lineup.html")]
pub struct Lineup {
    pub fighters: Vec<Fighter>,
    task: Task,
    mode: Mode,
    /// The run that they act out. An edit replaces them with idle ones.
    run: Option<RunId>,
    is_reordered: bool,
}

pub struct Fighter {
    pub offer: Offer,
    pub is_on: bool,
    pub narrow: Option<String>,
    pose: &'static str,
    status: String,
    is_crowned: bool,
    belts: Vec<&'static str>,
}

impl HtmlSafe for Lineup {}

impl Lineup {
    pub fn of_draft(draft: &Draft, listings: &[Listing]) -> Self {
        let fighter = |listing: &Listing| {
            let was_offered = draft.offered.is_empty() || draft.offered.contains(&listing.offer.vendor);
            let chosen = draft.vendors.as_ref().filter(|_| was_offered);
            let is_on = chosen.map_or(listing.is_default, |on| on.contains(&listing.offer.vendor));
            Fighter::idle(listing, is_on)
        };
        let mut fighters: Vec<_> =
            listings.iter().filter(|listing| listing.unavailable.is_none()).map(fighter).collect();
        let is_reordered = draft.mode == Mode::Waterfall && !draft.order.is_empty();
        if is_reordered {
            fighters.sort_by_key(|it| draft.order.iter().position(|id| *id == it.offer.vendor).unwrap_or(usize::MAX));
        }
        Self { fighters, task: draft.task, mode: draft.mode, run: None, is_reordered }
    }

    pub fn of_run(run: &Run, listings: &[Listing]) -> Self {
        let (awards, plan) = (run.awards(), &run.plan);
        let fighter = |(slot, (offer, tally)): (usize, (&Offer, &Tally))| {
            let (pose, status) = pose(run, tally);
            let (is_crowned, belts) = (awards.is_crowned(slot), belts(&awards, slot));
            let status = if awards.winner.contains(&slot) { "Winner".into() } else { status };
            let narrow = listings.iter().find(|it| it.offer.vendor == offer.vendor).and_then(|it| it.narrow.clone());
            Fighter { offer: offer.clone(), is_on: true, narrow, pose, status, is_crowned, belts }
        };
        let sat_out = |listing: &&Listing| {
            listing.unavailable.is_none() && plan.offers.iter().all(|it| it.vendor != listing.offer.vendor)
        };
        let bench = listings.iter().filter(sat_out).map(|listing| Fighter::idle(listing, false));
        let is_reordered = plan.mode == Mode::Waterfall && !plan.offers.is_sorted_by_key(|offer| offer.estimate);
        let mut fighters: Vec<_> = run.vendors().enumerate().map(fighter).chain(bench).collect();
        // A roster keeps its order whatever is chosen.
        if plan.task.family() == Family::Web {
            fighters.sort_by_key(|fighter| {
                listings.iter().position(|listing| listing.offer.vendor == fighter.offer.vendor)
            });
        }
        Self { fighters, task: plan.task, mode: plan.mode, run: Some(run.id), is_reordered }
    }

    pub fn chosen(&self) -> impl Iterator<Item = &Fighter> {
        self.fighters.iter().filter(|fighter| fighter.is_on)
    }

    pub fn ids(&self, only_on: bool) -> Vec<String> {
        self.fighters.iter().filter(|it| it.is_on || !only_on).map(|it| it.offer.vendor.clone()).collect()
    }
}

impl Fighter {
    fn idle(listing: &Listing, is_on: bool) -> Self {
        let (offer, narrow) = (listing.offer.clone(), listing.narrow.clone());
        let status = if is_on { offer.estimate.rounded().to_string() } else { "Left out".into() };
        Self {
            offer,
            is_on,
            narrow,
            pose: if is_on { "idle" } else { "benched" },
            status,
            is_crowned: false,
            belts: Vec::new(),
        }
    }
}

pub fn belts(awards: &Awards, slot: usize) -> Vec<&'static str> {
    let all = [
        ("Coverage", &awards.coverage),
        ("Fastest", &awards.fastest),
        ("Cheapest", &awards.cheapest),
        ("Most Relevant", &awards.most_relevant),
        ("Token Efficient", &awards.token_efficient),
    ];
    all.into_iter().filter(|(_, holders)| holders.contains(&slot)).map(|(name, _)| name).collect()
}

fn pose(run: &Run, tally: &Tally) -> (&'static str, String) {
    let is_next = run.is_in_progress() && tally.waiting > 0 && tally.closed.is_none();
    let (pose, word) = match tally {
        Tally { running: 1.., .. } => ("punching", "Running"),
        _ if is_next => ("idle", "Queued"),
        Tally { kept: 1.., .. } => ("cheering", "Found"),
        Tally { invalid: 1.., .. } => ("fallen", "Invalid"),
        Tally { hits: 1.., .. } => ("fallen", "Thumbs down"),
        Tally { misses: 1.., .. } => ("fallen", "No match"),
        Tally { failures: 1.., .. } => ("alert", "Failed"),
        Tally { lost: 1.., .. } => ("alert", "Cut off"),
        _ => ("benched", "Not called"),
    };
    let is_summary = run.plan.entry_count > 1 && tally.hits + tally.misses > 0;
    (
        pose,
        if is_summary {
            format!("{} of {}", parts::count(tally.kept), parts::count(tally.calls()))
        } else {
            word.into()
        },
    )
}
