//! Ending someone's leave to spend, and erasing a team.

use super::{Arena, RunError};
use crate::id::{PassId, TeamId, UserId};
use crate::insights::collector;
use crate::run::Run;
use crate::store::{self, Changes, Lock, Memo, Snapshot, StoreError};

fn revocation(pass: PassId) -> String {
    format!("revoked/{pass}")
}

pub(super) async fn is_revoked(reader: &mut dyn Snapshot, pass: Option<PassId>) -> store::Result<bool> {
    let Some(pass) = pass else { return Ok(false) };
    Ok(!reader.memos(&[revocation(pass)]).await?.is_empty())
}

impl Arena {
    /// Once this returns, no process dispatches a call that was started with one of these passes, and they start nothing more.
    pub async fn revoke(&self, team: TeamId, passes: &[PassId]) -> Result<(), StoreError> {
        let memos = passes.iter().map(|pass| Memo::new(&revocation(*pass), &())).collect::<Result<_, _>>()?;
        self.stop_jobs(team, memos, |pass| pass.is_some_and(|pass| passes.contains(&pass))).await.map(drop)
    }

    /// Stops a team's runs, and deletes them with its members' quotes and its keys, recipes, ledger and observations.
    ///
    /// [Revoke](Self::revoke) its passes first. Doing it again after a failure does no harm.
    pub async fn erase(&self, team: TeamId, members: &[UserId]) -> Result<(), RunError> {
        for run in self.stop_jobs(team, Vec::new(), |_| true).await? {
            self.wait(run.caller, run.id).await?;
        }
        let (store, mut retired_quotes) = (&*self.engine.store, Vec::new());
        let mut transaction = store.write().await?;
        transaction.lock(&[Lock::Team(team)]).await?;
        for user in members {
            for id in transaction.unstarted_quotes(*user, 0).await? {
                retired_quotes
                    .extend(transaction.quote(id).await?.filter(|quote| quote.caller.team == team).map(|_| id));
            }
        }
        transaction.commit(Changes { retired_quotes, erased_teams: vec![team], ..Changes::default() }).await?;
        collector::ask_for_pass(store, Some(team)).await?;
        while store.sweep(self.engine.now()).await? {}
        Ok(())
    }

    /// Every dispatch holds the same lock, and checks the same flag.
    async fn stop_jobs(
        &self,
        team: TeamId,
        memos: Vec<Memo>,
        is_chosen: impl Fn(Option<PassId>) -> bool,
    ) -> store::Result<Vec<Run>> {
        let mut transaction = self.engine.store.write().await?;
        transaction.lock(&[Lock::Team(team)]).await?;
        let mut runs = transaction.running(None).await?;
        runs.retain(|run| run.caller.team == team && run.jobs.iter().any(|job| is_chosen(job.pass)));
        for run in &mut runs {
            run.jobs.iter_mut().filter(|job| is_chosen(job.pass)).for_each(|job| job.stopping = true);
            run.version += 1;
        }
        transaction.commit(Changes { runs: runs.clone(), memos, ..Changes::default() }).await?;
        self.engine.publish(runs.clone());
        Ok(runs)
    }
}
