//! A web answer's figures, as a reader sees them.

use super::{Records, why_it_ended};
use crate::attempt::{Attempt, Cell, Status};
use crate::entry::Entry;
use crate::plan::Mode;
use crate::quality::{Freshness, Scores, case, link};
use crate::run::Run;
use crate::task::{Family, Task};
use crate::trail::Trail;

/// How good a web answer is.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Quality {
    /// Its scores.
    pub scores: Scores,
    /// How far the judge has got, if the run has one and this is a hit.
    pub check: Option<Check>,
    /// The call that graded it.
    pub grading: Option<Box<Attempt>>,
    /// Whether the judge thinks that the query needs recent links.
    pub needs_recent: Option<bool>,
    /// For news, and for any other search that needs recent links.
    pub freshness: Option<Freshness>,
    /// The facts of a page, and whether this text has each.
    pub facts: Vec<(String, bool)>,
    /// For each of its rows, whether it counts: it is no repeat, and for a sitemap it is a valid address on the host.
    pub valid: Vec<bool>,
    /// For each of its rows, whether no other vendor of the Battle gave it.
    pub unique: Vec<bool>,
}

/// How far a quality check has got.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Check {
    /// It is waiting for its turn, or for the page's other texts.
    Queued,
    /// The judge is being asked.
    Running,
    /// There is a score.
    Completed,
    /// There is none, for this reason.
    Unknown(String),
}

impl Quality {
    pub(super) fn new(run: &Run, lookup: &Attempt, entry: &Entry, trail: &Trail, records: &Records) -> Option<Self> {
        let (plan, Cell { subject, slot }) = (&run.plan, lookup.cell);
        trail.measure(slot).filter(|_| plan.task.family() == Family::Web)?;
        let output = lookup.answer.output.as_ref();
        let attempt = |slot: Option<usize>| records.attempts.get(&Cell { subject, slot: slot? });
        let (grading, listing) = (attempt(plan.grade_slot(slot)), attempt(plan.facts_slot()));
        let [grade, list] = [grading, listing].map(|attempt| attempt?.answer.output.as_ref());
        let needs_recent = grade.and_then(case::needs_recent);
        let keys = output.map(|output| link::keys(plan.task, entry, output)).unwrap_or_default();
        let others = || trail.hits().filter(|hit| hit.slot != slot).filter_map(|hit| trail.measure(hit.slot));
        let is_unique = |key: &String| {
            let mark = plan.link_mark(key);
            plan.mode == Mode::Battle && plan.offers.len() > 1 && others().all(|other| !other.links.contains(&mark))
        };
        Some(Self {
            scores: trail.scores(plan, slot),
            check: plan
                .grade_slot(slot)
                .filter(|_| output.is_some())
                .map(|own| Check::new(run, trail, own, grading.or(listing))),
            grading: grading.cloned().map(Box::new),
            needs_recent,
            freshness: output
                .filter(|_| plan.task == Task::News || needs_recent == Some(true))
                .and_then(|output| Freshness::of(output, lookup.started_at)),
            facts: list.zip(grade).map(|(list, grade)| case::facts_kept(list, grade)).unwrap_or_default(),
            valid: keys.iter().map(Option::is_some).collect(),
            unique: keys.iter().map(|key| key.as_ref().is_some_and(is_unique)).collect(),
        })
    }
}

impl Check {
    /// `latest` is the grading if there has been one, and else the listing of facts.
    fn new(run: &Run, trail: &Trail, own: usize, latest: Option<&Attempt>) -> Self {
        let plan = &run.plan;
        let coming = if run.is_queueing() { trail.owed(plan).without(run.closed()) } else { Default::default() };
        let in_flight = trail.steps().iter().filter(|step| step.status == Status::Running).map(|step| step.slot);
        let is_possible = trail.possible_grades(plan, coming.and(in_flight.collect())).contains(own);
        let next = trail.owed_grades(plan).iter().find(|slot| Some(*slot) == plan.facts_slot()).unwrap_or(own);
        let is_expected = is_possible && run.jobs.iter().any(|job| job.open.contains(next) && !job.stopping);
        match latest.map(|attempt| (attempt.status, attempt.cell.slot == own, &attempt.answer.detail)) {
            Some((Status::Hit, true, _)) => Self::Completed,
            Some((Status::Running, ..)) => Self::Running,
            _ if is_expected => Self::Queued,
            Some((.., Some(why))) => Self::Unknown(why.clone()),
            _ if !is_possible => Self::Unknown("fact coverage needs the texts of two vendors".into()),
            _ => {
                Self::Unknown(run.tallies[next].closed.map_or_else(|| why_it_ended(run).into(), |why| why.to_string()))
            }
        }
    }

    /// The name used in the API.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Running => "running",
            Self::Completed => "completed",
            Self::Unknown(_) => "unknown",
        }
    }

    /// Why there is no score.
    pub fn detail(&self) -> Option<&str> {
        if let Self::Unknown(why) = self { Some(why) } else { None }
    }
}
