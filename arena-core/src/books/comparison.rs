//! What happens to a model's answer before it ends, and to a comparison afterwards.

use super::Books;
use crate::attempt::{Attempt, Cell, Status};
use crate::comparison::{Category, Criterion, Vote};
use crate::plan::Slots;

impl Books<'_> {
    /// Saves the text so far, unless the call has been settled or given up for lost.
    pub fn checkpoint(&mut self, attempt: Attempt) {
        let step = self.folio.trails.get(&attempt.cell.subject).and_then(|trail| trail.step(attempt.cell.slot));
        if step.is_some_and(|step| step.status == Status::Running) {
            self.folio.changed_attempts.insert(attempt.cell, attempt);
        }
    }

    /// Whether it is blind is decided here, so that a reveal in another tab cannot slip in between.
    pub fn vote(&mut self, criterion: Criterion, choice: Option<Cell>, category: Option<Category>) {
        let (run, trails) = (&mut self.folio.run, &self.folio.trails);
        let Some(response_id) = choice else { return run.ballot.retract(&criterion) };
        let speech = trails.get(&response_id.subject).and_then(|trail| trail.measure(response_id.slot)?.speech);
        let blind = !run.hidden().is_empty() && !speech.is_some_and(|speech| speech.names_itself);
        run.ballot.cast(Vote { criterion, response_id, blind, created_at: self.now });
        run.ballot.category = category.or(run.ballot.category);
    }

    pub fn reveal(&mut self, slots: Slots) {
        let run = &mut self.folio.run;
        run.ballot.revealed = run.ballot.revealed.and(slots.within(run.hidden()));
    }

    /// No reader finds it from now on, and the next sweep deletes it.
    pub fn expire(&mut self) {
        self.folio.run.keep_until = self.folio.run.keep_until.min(self.now);
    }
}
