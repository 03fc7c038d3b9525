//! A run's cells as a reader sees them. Only called cells are stored; the rest are derived here.

mod quality;
mod verification;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use quality::{Check, Quality};
pub use verification::{Progress, Verification};

use crate::attempt::{Attempt, Cell, Status, Subject};
use crate::entry::Entry;
use crate::feedback::{Report, Thumb};
use crate::money::Micros;
use crate::output::{Notice, Output, Verdict};
use crate::plan::Plan;
use crate::quality::Scores;
use crate::quote::Purpose;
use crate::run::{Run, RunState};
use crate::task::Task;
use crate::trail::Trail;

/// Some entries of a run, with the run as it stood when they were read.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Page {
    /// The run and its totals.
    pub run: Arc<Run>,
    /// The entries, in list order.
    pub rows: Vec<Row>,
}

/// One entry and what each vendor made of it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Row {
    /// Its position in the list, from 0.
    pub index: u32,
    /// The input.
    pub entry: Entry,
    /// One result for each vendor, by slot.
    pub results: Vec<CellResult>,
    /// What its calls cost, with the checks of contacts that it was first to find, unless some of that is unknown.
    pub cost: Option<Micros>,
    /// The call that listed the facts of a page.
    pub fact_listing: Option<Attempt>,
    answer: Option<usize>,
}

/// What became of one cell.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct CellResult {
    /// Its place in the run, which is its id.
    pub cell: Cell,
    /// The call, or why there was none.
    pub fate: Fate,
    /// The verdict that it gives, if it verifies, or that its contact got.
    pub verdict: Option<Verdict>,
    /// The check of the contact that it found.
    pub verification: Option<Verification>,
    /// How good it is, for a web task's hit or miss.
    pub quality: Option<Quality>,
    /// Its user's report, or the one that an invalid email raises by itself.
    pub report: Option<Report>,
    /// Reasons to look at it twice.
    pub notices: Vec<Notice>,
    /// It is a hit that is neither thumbed down nor verified invalid.
    pub is_kept: bool,
    /// It was called by a Try.
    pub is_manual: bool,
    /// [`Arena::quote_try`](crate::Arena::quote_try) takes it.
    pub can_try: bool,
    /// [`Arena::quote_verify`](crate::Arena::quote_verify) takes it.
    pub can_verify: bool,
}

/// One entry without its answers, which for pages are far larger than the rest.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Glance {
    /// Its position in the list, from 0.
    pub index: u32,
    /// The input.
    pub entry: Entry,
    /// For each vendor that was called: how that ended, whether it is kept, and its scores.
    pub results: Vec<Option<(Status, bool, Scores)>>,
}

/// Whether a cell was called.
#[derive(Debug, Clone, PartialEq)]
pub enum Fate {
    /// It was dispatched.
    Called(Box<Attempt>),
    /// It is waiting for its turn.
    Queued,
    /// The ceiling or the credit ruled it out.
    Skipped(String),
    /// It was left out for another reason.
    NotAttempted(String),
}

/// What is stored about some entries and the contacts that were found for them.
pub(crate) struct Records {
    pub trails: BTreeMap<Subject, Trail>,
    pub attempts: BTreeMap<Cell, Attempt>,
}

impl Page {
    /// The position to read after for the rest, if there is more.
    pub fn next(&self) -> Option<u32> {
        self.rows.last().map(|row| row.index).filter(|last| last + 1 < self.run.plan.entry_count)
    }
}

impl Glance {
    pub(crate) fn new(plan: &Plan, index: u32, entry: Entry, trail: &Trail) -> Self {
        let result = |slot| trail.step(slot).map(|step| (step.status, trail.is_kept(step), trail.scores(plan, slot)));
        Self { index, entry, results: (0..plan.offers.len()).map(result).collect() }
    }
}

impl Row {
    pub(crate) fn new(run: &Run, index: u32, entry: Entry, records: &mut Records) -> Self {
        let subject = Subject::entry(index);
        let trail = records.trails.remove(&subject).unwrap_or_default();
        let result = |slot| CellResult::new(run, Cell { subject, slot }, &entry, &trail, records);
        let results = (0..run.plan.offers.len()).map(result).collect();
        let fact_listing = run.plan.facts_slot().and_then(|slot| records.attempts.remove(&Cell { subject, slot }));
        Self {
            index,
            entry,
            results,
            fact_listing,
            cost: trail.cost().filter(|_| run.hidden().is_empty()),
            answer: trail.answer(&run.plan).map(|step| step.slot),
        }
    }

    /// The calls that were made, in slot order, without verifications.
    pub fn attempts(&self) -> impl Iterator<Item = &Attempt> {
        self.results.iter().filter_map(CellResult::attempt)
    }

    /// The kept hit to go by: one with a thumbs-up, else the best verified or scored, else the one most vendors agree with.
    pub fn answer(&self) -> Option<&CellResult> {
        self.results.get(self.answer?)
    }

    /// Roughly its size as JSON.
    pub(crate) fn bytes(&self) -> usize {
        let checks = self.results.iter().flat_map(|result| &result.verification).flat_map(|check| &check.attempts);
        self.attempts().chain(checks).map(|attempt| attempt.answer.bytes()).sum()
    }
}

impl CellResult {
    fn new(run: &Run, cell: Cell, entry: &Entry, trail: &Trail, records: &mut Records) -> Self {
        let (task, step) = (run.plan.task, trail.step(cell.slot));
        let attempt = records.attempts.remove(&cell);
        let output = attempt.as_ref().and_then(|attempt| attempt.answer.output.as_ref());
        let contact = output.and_then(|output| task.contact(output));
        let verification = contact.as_ref().and_then(|contact| Verification::new(run, cell, contact, trail, records));
        let is_unchecked = verification.as_ref().is_none_or(|check| matches!(check.progress, Progress::NotRun(_)));
        let raised = || verification.as_ref().filter(|_| task == Task::FindEmail)?.report();
        let report = attempt.as_ref().and_then(|attempt| attempt.answer.report.clone()).or_else(raised);
        let notices = output.map(|output| Notice::all(task, entry, output, trail.has_disagreement()));
        let quality = attempt.as_ref().and_then(|attempt| Quality::new(run, attempt, entry, trail, records));
        let fate = attempt.map_or_else(|| uncalled(run, trail, cell), |attempt| Fate::Called(Box::new(attempt)));
        Self {
            cell,
            verdict: step.and_then(|step| step.verdict.or(trail.verdict(step))),
            is_kept: step.is_some_and(|step| trail.is_kept(step)),
            is_manual: step.map_or(run.has_job(Purpose::Try(cell)), |step| step.is_manual),
            can_try: matches!(fate, Fate::Skipped(_) | Fate::NotAttempted(_)) && !run.is_stopping(),
            can_verify: contact.is_some_and(|contact| contact.is_ok()) && is_unchecked && !run.is_stopping(),
            notices: notices.unwrap_or_default(),
            fate,
            verification,
            quality,
            report,
        }
    }

    /// The state's name in the API.
    pub fn state(&self) -> &'static str {
        match &self.fate {
            Fate::Called(attempt) => attempt.status.name(),
            Fate::Queued => "queued",
            Fate::Skipped(_) => "skipped",
            Fate::NotAttempted(_) => "not_attempted",
        }
    }

    /// The call, if one was made.
    pub fn attempt(&self) -> Option<&Attempt> {
        match &self.fate {
            Fate::Called(attempt) => Some(attempt),
            _ => None,
        }
    }

    /// A hit's fields, or as much of a model's answer as there is.
    pub fn output(&self) -> Option<&Output> {
        self.attempt()?.answer.output.as_ref()
    }

    /// How its user rated it.
    pub fn thumb(&self) -> Option<Thumb> {
        Some(self.attempt()?.answer.rating?.value)
    }

    /// Why it failed or was not called.
    pub fn detail(&self) -> Option<&str> {
        match &self.fate {
            Fate::Called(attempt) => attempt.answer.detail.as_deref(),
            Fate::Queued => None,
            Fate::Skipped(why) | Fate::NotAttempted(why) => Some(why),
        }
    }
}

fn uncalled(run: &Run, trail: &Trail, cell: Cell) -> Fate {
    let not_attempted = |why: &str| Fate::NotAttempted(why.to_owned());
    let is_owed = trail.owed(&run.plan).contains(cell.slot);
    let was_passed_over = trail.steps().iter().any(|step| step.slot > cell.slot && !step.is_manual);
    match run.tallies[cell.slot].closed.filter(|_| is_owed || was_passed_over) {
        _ if run.has_job(Purpose::Try(cell)) => Fate::Queued,
        Some(closure) if closure.is_budget() => Fate::Skipped(closure.to_string()),
        Some(closure) => Fate::NotAttempted(closure.to_string()),
        None if !is_owed
            && trail.hits().any(|hit| !run.plan.until_valid || trail.verdict(hit) != Some(Verdict::Invalid)) =>
        {
            not_attempted("another vendor had answered")
        }
        None if !is_owed => not_attempted("three vendors had failed on this entry"),
        None if run.is_queueing() => Fate::Queued,
        None => not_attempted(why_it_ended(run)),
    }
}

fn why_it_ended(run: &Run) -> &'static str {
    if run.is_stopping() || run.ending == RunState::Cancelled { "the run was stopped" } else { "the run ended first" }
}
