//! Ratings, reports and a run's verdict. Each is safe to repeat, and to send from two places at once.

use super::reading::read_row;
use super::{Arena, FeedbackError};
use crate::attempt::{Cell, Status};
use crate::execute::Action;
use crate::feedback::{Evaluation, Report, Thumb};
use crate::id::{Caller, RunId};
use crate::run::Run;
use crate::task::Family;

impl Arena {
    /// Sets, changes or clears the thumb on a hit, or on any ended call of a web run.
    pub async fn rate(&self, caller: Caller, id: RunId, cell: Cell, thumb: Option<Thumb>) -> Result<(), FeedbackError> {
        let page = self.row(caller, id, cell).await?;
        let status = page.rows[0].results[cell.slot].attempt().map(|attempt| attempt.status);
        let is_web = page.run.plan.task.family() == Family::Web;
        status
            .filter(|status| *status == Status::Hit || (is_web && *status != Status::Running))
            .ok_or(FeedbackError::NoAnswer)?;
        self.record(caller, id, Action::Rate(cell, thumb)).await
    }

    /// Says what is wrong with a hit; either text may be empty. The first report stands, and the thumb is left alone.
    pub async fn report(
        &self,
        caller: Caller,
        id: RunId,
        cell: Cell,
        reason: &str,
        comment: &str,
    ) -> Result<(), FeedbackError> {
        self.with_hits(caller, id, &[cell]).await?;
        let report = Report::new(reason, comment, self.engine.now()).map_err(FeedbackError::Invalid)?;
        self.record(caller, id, Action::Report(cell, report)).await
    }

    /// Gives a verdict on an ended run, and returns the one that stands, which is the first.
    pub async fn evaluate(
        &self,
        caller: Caller,
        id: RunId,
        evaluation: Evaluation,
    ) -> Result<Evaluation, FeedbackError> {
        let run = self.with_hits(caller, id, &[]).await?;
        if run.is_running() {
            return Err(FeedbackError::StillRunning);
        }
        evaluation.check(run.plan.offers.len()).map_err(FeedbackError::Invalid)?;
        self.with_hits(caller, id, &evaluation.selected).await?;
        self.record(caller, id, Action::Evaluate(evaluation.clone())).await?;
        Ok(self.run(caller, id).await?.evaluation.unwrap_or(evaluation))
    }

    /// A hit stays a hit, so this need not be checked again in the commit.
    async fn with_hits(&self, caller: Caller, id: RunId, cells: &[Cell]) -> Result<Run, FeedbackError> {
        let mut snapshot = self.engine.store.read().await?;
        let run = self.started_run(&mut *snapshot, caller, id).await?;
        for cell in cells {
            read_row(&mut *snapshot, &run, *cell).await?.results[cell.slot].output().ok_or(FeedbackError::NoAnswer)?;
        }
        Ok(run)
    }

    async fn record(&self, caller: Caller, run: RunId, action: Action) -> Result<(), FeedbackError> {
        Ok(self.change(caller, run, action).await?)
    }
}
