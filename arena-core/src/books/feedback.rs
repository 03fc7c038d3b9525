//! Records ratings, reports and the run's verdict. Saying the same again changes nothing.

use super::Books;
use crate::attempt::{Answer, Cell};
use crate::feedback::{Evaluation, Rating, Report, Thumb};

impl Books<'_> {
    pub fn rate(&mut self, cell: Cell, thumb: Option<Thumb>) {
        let now = self.now;
        let rate = |answer: &mut Answer| {
            let created_at = answer.rating.map_or(now, |rating| rating.created_at);
            let unchanged = answer.rating.filter(|rating| Some(rating.value) == thumb);
            answer.rating = unchanged.or(thumb.map(|value| Rating { value, created_at, updated_at: now }));
        };
        if self.amend(cell, rate) {
            self.folio.change(cell.subject, |trail, _| trail.rate(cell.slot, thumb));
        }
    }

    /// The first report stands.
    pub fn report(&mut self, cell: Cell, report: Report) {
        self.amend(cell, |answer| answer.report = answer.report.take().or(Some(report)));
    }

    /// The first verdict stands.
    pub fn evaluate(&mut self, evaluation: Evaluation) {
        self.folio.run.evaluation.get_or_insert(evaluation);
    }

    /// Whether that changed anything.
    fn amend(&mut self, cell: Cell, change: impl FnOnce(&mut Answer)) -> bool {
        let Some(before) = self.folio.changed_attempts.get(&cell).or(self.folio.stored.get(&cell)) else {
            return false;
        };
        let mut after = before.clone();
        change(&mut after.answer);
        let has_changed = after != *before;
        if has_changed {
            self.folio.changed_attempts.insert(cell, after);
        }
        has_changed
    }
}
