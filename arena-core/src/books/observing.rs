//! Notes what a call showed, for the leaderboards.

use super::{Books, Landing};
use crate::attempt::Status;
use crate::insights::observation::{Ending, Event, Observation};
use crate::plan::{Duty, Mode, Plan, Tier};
use crate::task::Task;
use crate::trail::Trail;

/// What is known of a call only where it is made.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Sighting {
    /// The keyed hash of its entry.
    pub request: u64,
    pub is_platform: bool,
}

impl Books<'_> {
    /// Keeps a call that has ended, and observes it.
    pub(super) fn keep_observed(&mut self, landing: Landing) {
        let (attempt, ending, sighting) = (&landing.attempt, Ending::of(&landing), landing.sighting);
        let (cell, quote, millis) = (attempt.cell, attempt.quote, attempt.duration_ms);
        self.keep(landing);
        let folio = &mut *self.folio;
        let (plan, trail) = (&folio.run.plan, &folio.trails[&cell.subject]);
        let Some(Sighting { request, is_platform }) = sighting.filter(|_| plan.task.is_ranked()) else { return };
        let mut events = Vec::new();
        if !plan.is_judge(cell.slot) {
            let is_serial = plan.mode == Mode::Waterfall || plan.duty(cell.slot) == Duty::Verify;
            let is_leftover = is_serial && trail.steps().iter().any(|step| step.slot != cell.slot && !step.is_void);
            let event = if is_leftover { Event::Leftover } else { Event::First };
            events.push((cell.slot, is_platform, event(ending, millis)));
        }
        // Scores are relative, so they wait for the last call about their entry.
        let open = folio.job(quote).map(|at| folio.run.jobs[at].open).unwrap_or_default();
        if (!plan.judges.is_empty() || plan.task == Task::Sitemap)
            && trail.calls().all(|step| step.status != Status::Running)
            && trail.owed(plan).and(trail.owed_grades(plan)).within(open).is_empty()
        {
            events.extend(scores(plan, trail));
        }
        for (slot, is_platform, event) in events {
            let observation = Observation { request, at: self.now.as_millisecond(), event };
            folio.observed.entry((slot, is_platform)).or_default().push(observation);
        }
    }
}

fn scores(plan: &Plan, trail: &Trail) -> Vec<(usize, bool, Event)> {
    let scored = trail.hits().filter_map(|hit| {
        let scores = trail.scores(plan, hit.slot);
        let recall = scores.recall.filter(|_| plan.task == Task::Sitemap);
        Some((hit, scores.judged.or(recall.map(|it| (it.share() * 100.0).round() as u8))?, scores.efficiency))
    });
    let scored: Vec<_> = scored.collect();
    let best =
        scored.iter().map(|(_, score, _)| *score).max().filter(|_| plan.mode == Mode::Battle && scored.len() > 1);
    let event = |(hit, score, efficiency): (&crate::trail::Step, _, _)| {
        // A Try may have had another key than the run.
        let is_platform = plan.offer(hit.slot).tier == Tier::Platform && !hit.is_manual;
        (hit.slot, is_platform, Event::Score(score, efficiency, best.map(|best| score == best)))
    };
    scored.into_iter().map(event).collect()
}
