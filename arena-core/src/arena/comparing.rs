//! Comparisons of models: who can be asked, what they said, and the votes on that.

use futures_util::future::join_all;

use super::{Arena, FeedbackError, RunError};
use crate::attempt::{Cell, Status, Subject};
use crate::chat::{Attachment, HostedModels};
use crate::comparison::{Category, Comparison, Counting, Criterion, Scoreboard, VoteFilter};
use crate::execute::{Action, Step};
use crate::id::{Caller, RunId, TeamId};
use crate::plan::Slots;
use crate::run::Run;
use crate::store::StoreError;
use crate::task::Family;

const FIRST: Cell = Cell { subject: Subject(0), slot: 0 };
const HISTORY_BATCH: u32 = 500;

impl Arena {
    /// The models of every host that a team can call, as the hosts list them. A list is kept for ten minutes.
    pub async fn models(&self, team: TeamId) -> Result<Vec<HostedModels>, StoreError> {
        let vendors = self.vendors(Some(team)).await?;
        Ok(join_all(vendors.known_models().into_iter().map(|known| vendors.listed(known, &self.engine))).await)
    }

    /// A comparison as it stands, with the text that has come so far.
    pub async fn comparison(&self, caller: Caller, id: RunId) -> Result<Comparison, RunError> {
        Ok(self.follow(caller, id).await?.into_comparison())
    }

    pub(super) async fn saved_comparison(&self, caller: Caller, id: RunId) -> Result<(Comparison, u64), RunError> {
        let page = self.row(caller, id, FIRST).await?;
        Ok((Comparison::new(&page.run, &page.rows[0]).ok_or(RunError::NotFound)?, page.run.version))
    }

    /// A run's files, so that it can be run again.
    pub async fn attachments(&self, caller: Caller, id: RunId) -> Result<Vec<Attachment>, RunError> {
        let mut snapshot = self.engine.store.read().await?;
        self.started_run(&mut *snapshot, caller, id).await?;
        Ok(snapshot.attachments(id).await?)
    }

    /// Gives a criterion to an answer that has ended, moves it there, or with no answer retracts it.
    ///
    /// A vote for `best` reveals every model. A category replaces the one that the prompt suggests.
    pub async fn vote(
        &self,
        caller: Caller,
        id: RunId,
        criterion: Criterion,
        choice: Option<Cell>,
        category: Option<Category>,
    ) -> Result<Comparison, FeedbackError> {
        let page = self.row(caller, id, choice.unwrap_or(FIRST)).await?;
        Comparison::new(&page.run, &page.rows[0]).ok_or(RunError::NotFound)?;
        if let Some(cell) = choice {
            let attempt = page.rows[0].results[cell.slot].attempt();
            attempt.filter(|attempt| attempt.status != Status::Running).ok_or(FeedbackError::NotFinal)?;
            if !page.run.ballot.has_room_for(&criterion) {
                return Err(FeedbackError::Invalid("a comparison can have at most 12 criteria of your own"));
            }
        }
        self.change(caller, id, Action::Vote { criterion, choice, category }).await?;
        Ok(self.comparison(caller, id).await?)
    }

    /// Shows which model gave one answer, or all of them. It cannot be undone, and later votes are not blind.
    pub async fn reveal(&self, caller: Caller, id: RunId, only: Option<Cell>) -> Result<Comparison, RunError> {
        if !self.row(caller, id, only.unwrap_or(FIRST)).await?.run.hidden().is_empty() {
            self.change(caller, id, Action::Reveal(only.map_or(Slots::ALL, |cell| Slots::only(cell.slot)))).await?;
        }
        self.comparison(caller, id).await
    }

    /// What a caller's votes add up to.
    pub async fn scoreboard(&self, caller: Caller, filter: &VoteFilter) -> Result<Scoreboard, StoreError> {
        let (mut snapshot, mut counting, mut last) =
            (self.engine.store.read().await?, Counting::default(), None::<Run>);
        loop {
            let mut runs =
                snapshot.history(caller, Some(Family::Model), self.engine.now(), last.as_ref(), HISTORY_BATCH).await?;
            runs.iter().for_each(|run| counting.add(run, filter));
            last = runs.pop();
            if last.is_none() {
                return Ok(counting.finish());
            }
        }
    }

    /// Stops a run, and deletes it with its inputs, answers and votes. The ledger keeps what it cost.
    pub async fn delete(&self, caller: Caller, id: RunId) -> Result<(), RunError> {
        self.started_run(&mut *self.engine.store.read().await?, caller, id).await?;
        self.stop(caller, id).await?;
        self.wait(caller, id).await?;
        self.change(caller, id, Action::Expire).await?;
        while self.engine.store.sweep(self.engine.now()).await? {}
        Ok(())
    }

    pub(super) async fn change(&self, caller: Caller, run: RunId, action: Action) -> Result<(), RunError> {
        Ok(self.engine.apply_now(&[Step { run, team: caller.team, action }]).await.map(drop)?)
    }
}
