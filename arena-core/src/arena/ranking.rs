//! Leaderboards: reading them, collecting for them, and publishing a pilot beside them.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::Arena;
use crate::id::TeamId;
use crate::insights::collector::{self, STEP_BYTES};
use crate::insights::{Board, Pilot, PilotError, Stage};
use crate::store::{Changes, Lock, Memo, Snapshot, StoreError};
use crate::task::{Shape, Task};

const LATEST_PILOT: &str = "pilot";
const SHORTEST_REST: Duration = Duration::from_secs(5);
const LONGEST_REST: Duration = Duration::from_secs(120);
/// How many times longer than a pass took the collector rests after it.
const REST: u32 = 50;

impl Arena {
    /// The latest board of these tasks: a team's own, or the public one.
    pub async fn board(&self, team: Option<TeamId>, tasks: &[Task]) -> Result<Board, StoreError> {
        collector::read(&mut *self.engine.store.read().await?, team, tasks).await
    }

    /// The board to show first for one task and shape: a team's own if it has any figure, and else the public one.
    pub async fn best_board(&self, team: Option<TeamId>, task: Task, shape: &Shape) -> Result<Board, StoreError> {
        let mut snapshot = self.engine.store.read().await?;
        let own = collector::read(&mut *snapshot, team, &[task]).await?.of_shape(shape);
        if team.is_none() || own.has_figure() {
            return Ok(own);
        }
        let public = collector::read(&mut *snapshot, None, &[task]).await?.of_shape(shape);
        Ok(if public.has_figure() { public } else { own })
    }

    /// Does one bounded step toward new boards. Any number of processes may, and any may stop at any time.
    pub async fn collect(&self) -> Result<Stage, StoreError> {
        collector::step(&*self.engine.store, self.engine.now(), STEP_BYTES).await
    }

    /// Has the collector make the boards again, even if nothing is new. A pass that is under way goes on.
    pub async fn refold(&self) -> Result<(), StoreError> {
        collector::ask_for_pass(&*self.engine.store, None).await
    }

    /// Collects until the boards have every call that had ended, or the time is up, and says whether they do.
    pub async fn drain(&self, most: Duration) -> Result<bool, StoreError> {
        let (began, mut has_sorted) = (Instant::now(), false);
        loop {
            match self.collect().await? {
                Stage::Idle => return Ok(true),
                Stage::Published if has_sorted => return Ok(true),
                _ if began.elapsed() >= most => return Ok(false),
                stage => has_sorted |= stage == Stage::Sorting,
            }
        }
    }

    /// Keeps the boards up to date until this is closed. A failure is logged, and leaves the last ones standing.
    pub async fn keep_collecting(&self) {
        let collect = async {
            loop {
                let began = Instant::now();
                let rest = match self.drain(Duration::MAX).await {
                    Ok(_) => (began.elapsed() * REST).clamp(SHORTEST_REST, LONGEST_REST),
                    Err(error) => {
                        tracing::warn!(%error, "the leaderboards could not be brought up to date");
                        LONGEST_REST
                    }
                };
                sleep(rest).await;
            }
        };
        self.engine.closing.run_until_cancelled(collect).await;
    }

    /// The pilot that was published last.
    pub async fn pilot(&self) -> Result<Option<Pilot>, StoreError> {
        self.engine.store.read().await?.memo(LATEST_PILOT).await
    }

    /// Checks a pilot and, unless it is only a trial, publishes it. It says whether the pilot is new.
    pub async fn publish_pilot(&self, pilot: &Pilot, is_trial: bool) -> Result<bool, PilotError> {
        pilot.check(self.catalog())?;
        let name = format!("pilots/{}", pilot.run_id);
        let mut transaction = self.engine.store.write().await?;
        transaction.lock(&[Lock::Insights]).await?;
        match <dyn Snapshot>::memo::<Pilot>(&mut *transaction, &name).await? {
            Some(known) if known == *pilot => return Ok(false),
            Some(_) => return Err(PilotError::Conflict),
            None if is_trial => return Ok(true),
            None => {}
        }
        let memos = vec![Memo::new(&name, pilot)?, Memo::new(LATEST_PILOT, pilot)?];
        transaction.commit(Changes { memos, ..Changes::default() }).await?;
        Ok(true)
    }
}
