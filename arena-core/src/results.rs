//! A run's cells as a reader sees them. Only called cells are stored; the rest are derived here.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::attempt::{Attempt, Cell, Status, Subject};
use crate::entry::Entry;
use crate::money::Micros;
use crate::run::{Run, RunState};
use crate::trail::Trail;

/// Some consecutive entries of a run, with the run as it stood when they were read.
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
    /// One result for each slot.
    pub results: Vec<CellResult>,
}

/// What became of one cell.
#[derive(Debug, Clone, PartialEq)]
pub enum CellResult {
    /// It was dispatched.
    Called(Box<Attempt>),
    /// It is waiting for its turn.
    Queued,
    /// The ceiling or the credit ruled it out.
    Skipped(String),
    /// It was left out for another reason.
    NotAttempted(String),
}

impl Page {
    /// The position to read after for the rest, if there is more.
    pub fn next(&self) -> Option<u32> {
        self.rows.last().map(|row| row.index).filter(|last| last + 1 < self.run.plan.entry_count)
    }
}

impl Row {
    pub(crate) fn new(
        run: &Run,
        index: u32,
        entry: Entry,
        trail: &Trail,
        attempts: &mut BTreeMap<Cell, Attempt>,
    ) -> Self {
        let subject = Subject::entry(index);
        let result = |slot| match attempts.remove(&Cell { subject, slot }) {
            Some(attempt) => CellResult::Called(Box::new(attempt)),
            None => uncalled(run, trail, slot),
        };
        Self { index, entry, results: (0..run.plan.offers.len()).map(result).collect() }
    }

    /// The cell of one slot.
    pub fn cell(&self, slot: usize) -> Cell {
        Cell { subject: Subject::entry(self.index), slot }
    }

    /// The calls that were made, in slot order.
    pub fn attempts(&self) -> impl Iterator<Item = &Attempt> {
        self.results.iter().filter_map(CellResult::attempt)
    }

    /// What its calls cost, unless that is not known for one of them.
    pub fn cost(&self) -> Option<Micros> {
        self.attempts().map(|attempt| attempt.cost).sum()
    }

    /// The first hit.
    pub fn answer(&self) -> Option<&Attempt> {
        self.attempts().find(|attempt| attempt.status == Status::Hit)
    }
}

fn uncalled(run: &Run, trail: &Trail, slot: usize) -> CellResult {
    let not_attempted = |why: &str| CellResult::NotAttempted(why.to_owned());
    let is_owed = trail.owed(&run.plan).contains(slot);
    let was_passed_over = trail.called().any(|(called, _)| called > slot);
    match run.tallies[slot].closed.filter(|_| is_owed || was_passed_over) {
        Some(closure) if closure.is_budget() => CellResult::Skipped(closure.to_string()),
        Some(closure) => CellResult::NotAttempted(closure.to_string()),
        None if !is_owed && trail.first_hit().is_some() => not_attempted("another vendor had answered"),
        None if !is_owed => not_attempted("three vendors had failed on this entry"),
        None if run.is_queueing() => CellResult::Queued,
        None if run.is_stopping() || run.state() == RunState::Cancelled => not_attempted("the run was stopped"),
        None => not_attempted("the run ended first"),
    }
}

impl CellResult {
    /// The state's name in the API.
    pub fn state(&self) -> &'static str {
        match self {
            Self::Called(attempt) => attempt.status.name(),
            Self::Queued => "queued",
            Self::Skipped(_) => "skipped",
            Self::NotAttempted(_) => "not_attempted",
        }
    }

    /// The call, if one was made.
    pub fn attempt(&self) -> Option<&Attempt> {
        match self {
            Self::Called(attempt) => Some(attempt),
            _ => None,
        }
    }

    /// Why it failed or was not called.
    pub fn detail(&self) -> Option<&str> {
        match self {
            Self::Called(attempt) => attempt.answer.detail.as_deref(),
            Self::Queued => None,
            Self::Skipped(why) | Self::NotAttempted(why) => Some(why),
        }
    }
}
