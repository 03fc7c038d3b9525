//! A web run vendor by vendor: its figures over a query set, and how its links overlap with the others'.

use std::cmp::Ordering;

use arena_core::{Glance, Mode, Offer, Run, Status, Tally, Task};
use askama::Template;
use askama::filters::HtmlSafe;

use super::lineup::belts;
use super::parts;
use super::run::RunView;

#[derive(Template)]
#[template(path = "web/summary.html")]
pub struct Summary<'a> {
    shown: &'a RunView,
    run: &'a Run,
}

/// A heading, the help that explains it, and a vendor's figure.
type Column = (&'static str, Option<&'static str>, fn(&Tally) -> Option<String>);

impl HtmlSafe for Summary<'_> {}

impl<'a> Summary<'a> {
    pub fn new(shown: &'a RunView) -> Self {
        Self { shown, run: shown.run() }
    }

    fn columns(&self) -> Vec<Column> {
        let (plan, is_page, is_map) =
            (&self.run.plan, self.run.plan.task == Task::Fetch, self.run.plan.task == Task::Sitemap);
        let judged = |it: &Tally| Some(format!("{:.0}%", it.web().judged.get()?));
        let recall = |it: &Tally| it.web().recall.get().map(parts::percent);
        let is_judged = plan.judge().is_some();
        let all: [(bool, Column); 10] = [
            (true, ("Hit rate", None, |it| it.hit_rate().map(parts::percent))),
            (true, ("p50", Some("time"), |it| it.median_ms().map(parts::duration))),
            (true, ("p95", None, |it| it.p95_ms().map(parts::duration))),
            (true, ("Per 1,000", None, |it| Some(it.cost_per_thousand()?.rounded().to_string()))),
            (is_judged && !is_page, ("Intent match", Some("intent"), judged)),
            (is_judged && is_page, ("Fact coverage", Some("facts"), judged)),
            (
                is_judged && is_page,
                ("Efficiency", Some("efficiency"), |it| Some(format!("{:.0}", it.web().efficiency.get()?))),
            ),
            (plan.has_expected && is_map, ("Coverage", Some("recall"), recall)),
            (plan.has_expected && !is_map, ("Recall", Some("recall"), recall)),
            (plan.has_expected && !is_map, ("MRR", None, |it| Some(format!("{:.2}", it.web().reciprocal_rank.get()?)))),
        ];
        all.into_iter().filter_map(|(applies, column)| applies.then_some(column)).collect()
    }

    /// The best first, once no row can jump any more.
    fn ranked(&self) -> Vec<(usize, (&'a Offer, &'a Tally))> {
        let mut called: Vec<_> = self.run.vendors().enumerate().filter(|(_, (_, tally))| tally.calls() > 0).collect();
        if self.run.plan.mode == Mode::Battle && !self.run.is_running() {
            let merits = |it: &Tally| [it.web().recall.get(), it.web().judged.get(), it.hit_rate()];
            called.sort_by(|(_, (_, one)), (_, (_, other))| {
                merits(other).partial_cmp(&merits(one)).unwrap_or(Ordering::Equal)
            });
        }
        called
    }

    fn figures(&self, tally: &Tally) -> Vec<String> {
        self.columns().iter().map(|(.., figure)| figure(tally).unwrap_or("–".into())).collect()
    }

    /// The vendors whose links can be compared, if there are two.
    fn linking(&self) -> Vec<(usize, &'a Offer, &'a Tally)> {
        let all = self.run.vendors().enumerate().map(|(slot, (offer, tally))| (slot, offer, tally));
        let linking: Vec<_> = all.filter(|(.., tally)| tally.web().links > 0).collect();
        if self.run.plan.mode == Mode::Battle && linking.len() > 1 { linking } else { Vec::new() }
    }

    /// The percentage of one vendor's links that another gave too.
    fn overlap(tally: &Tally, other: &usize) -> u32 {
        (f64::from(tally.web().shared_with(*other)) * 100.0 / f64::from(tally.web().links)).round() as u32
    }

    /// The vendors that have a hit.
    pub fn answers(run: &Run) -> usize {
        run.vendors().filter(|(_, tally)| tally.hits > 0).count()
    }

    /// How one query went, in a line.
    pub fn outcome(run: &Run, glance: &Glance) -> String {
        let called = || {
            glance.results.iter().zip(&run.plan.offers).filter_map(|(result, offer)| Some((result.as_ref()?, offer)))
        };
        let kept: Vec<_> = called()
            .filter(|((_, is_kept, _), _)| *is_kept)
            .map(|((.., scores), offer)| (scores.judged, offer))
            .collect();
        let best = kept.iter().rev().max_by_key(|(score, _)| *score);
        let count = match (called().count(), best) {
            (0, _) => "Not started".to_owned(),
            (_, Some((_, offer))) if run.plan.mode == Mode::Waterfall => offer.name.clone(),
            _ if called().any(|((status, ..), _)| *status == Status::Running) => "Running…".to_owned(),
            (all, _) => format!("{} of {all} answered", kept.len()),
        };
        match best {
            Some((Some(score), offer)) if run.plan.mode == Mode::Battle => {
                format!("{count} · {} leads with {score}%", offer.name)
            }
            Some((Some(score), _)) => format!("{count} · {score}%"),
            _ => count,
        }
    }
}
