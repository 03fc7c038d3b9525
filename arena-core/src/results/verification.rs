//! The check of a found contact, as a reader sees it. Every hit that found the contact shows the same one.

use super::{Records, why_it_ended};
use crate::attempt::{Attempt, Cell, Status};
use crate::entry::{Entry, EntryError};
use crate::feedback::Report;
use crate::money::Micros;
use crate::output::Verdict;
use crate::quote::Purpose;
use crate::run::Run;
use crate::trail::Trail;

/// The verification of an email address or a phone number.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Verification {
    /// How far it has got.
    pub progress: Progress,
    /// The calls to verifiers, in the order they were made.
    pub attempts: Vec<Attempt>,
    decision: Option<usize>,
}

/// How far a verification has got.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Progress {
    /// It is waiting for its turn.
    Queued,
    /// A verifier is being asked.
    Running,
    /// It has ended. The verdict is unknown if no verifier could tell.
    Completed(Verdict),
    /// It could not be made or finished, for this reason.
    NotRun(String),
}

impl Verification {
    pub(super) fn new(
        run: &Run,
        cell: Cell,
        contact: &Result<Entry, EntryError>,
        finder: &Trail,
        records: &Records,
    ) -> Option<Self> {
        let without_calls = |progress| Self { progress, attempts: Vec::new(), decision: None };
        let hit = finder.step(cell.slot)?;
        if contact.is_err() {
            return run.plan.verify.then(|| without_calls(Progress::NotRun(Self::NO_COUNTRY.into())));
        }
        let is_asked_for = finder.hits().filter(|other| other.mark == hit.mark).any(|other| {
            let cell = Cell { slot: other.slot, ..cell };
            run.has_job(Purpose::Verify(cell)) || (run.plan.verify && run.has_job(Purpose::Try(cell)))
        });
        let Some(check) = finder.check(hit) else { return is_asked_for.then(|| without_calls(Progress::Queued)) };
        let trail = records.trails.get(&check.contact)?;
        let attempt = |slot| records.attempts.get(&Cell { subject: check.contact, slot }).cloned();
        let attempts: Vec<_> = trail.steps().iter().filter_map(|step| attempt(step.slot)).collect();
        let owed = trail.owed(&run.plan);
        let progress = match (check.verdict, owed.first().and_then(|slot| run.tallies[slot].closed)) {
            (Some(verdict), _) => Progress::Completed(verdict),
            _ if attempts.iter().any(|attempt| attempt.status == Status::Running) => Progress::Running,
            _ if is_asked_for => Progress::Queued,
            _ if run.plan.verify && run.is_queueing() && !owed.without(run.closed()).is_empty() => Progress::Queued,
            (_, Some(closure)) => Progress::NotRun(closure.to_string()),
            (_, None) => {
                let turned_away = attempts.iter().filter(|attempt| owed.contains(attempt.cell.slot));
                let why = turned_away.filter_map(|attempt| attempt.answer.detail.as_deref()).next();
                Progress::NotRun(why.unwrap_or(why_it_ended(run)).into())
            }
        };
        Some(Self { progress, attempts, decision: trail.decision().map(|step| step.slot) })
    }

    pub(crate) const NO_COUNTRY: &str =
        "the vendor gave no usable country or calling code for this number, and none is guessed";

    /// The call that reached the verdict.
    pub fn decision(&self) -> Option<&Attempt> {
        self.attempts.iter().find(|attempt| Some(attempt.cell.slot) == self.decision)
    }

    /// What its ended calls cost, unless that is not known for one of them. Only the run's total includes it.
    pub fn cost(&self) -> Option<Micros> {
        self.attempts.iter().filter(|attempt| attempt.status != Status::Running).map(|attempt| attempt.cost).sum()
    }

    /// Derived and not stored, so it is raised exactly once and cannot displace a person's own.
    pub(super) fn report(&self) -> Option<Report> {
        let decision = self.decision().filter(|_| self.progress == Progress::Completed(Verdict::Invalid))?;
        let (created_at, verification) = (decision.started_at, Some(decision.cell));
        Some(Report { reason: Some("incorrect_data".into()), comment: None, created_at, verification })
    }
}

impl Progress {
    /// The name used in the API.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Running => "running",
            Self::Completed(_) => "completed",
            Self::NotRun(_) => "not_run",
        }
    }

    /// Why it was not run.
    pub fn detail(&self) -> Option<&str> {
        if let Self::NotRun(why) = self { Some(why) } else { None }
    }
}
