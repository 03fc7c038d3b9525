//! Follows a comparison token by token in the process that runs it, and checkpoint by checkpoint in any other.

use std::sync::Arc;

use tokio::sync::watch;

use super::{Arena, RunError};
use crate::comparison::Comparison;
use crate::execute::{Feeds, Watch};
use crate::id::{Caller, RunId};
use crate::run::Run;

/// A comparison that keeps itself up to date. Tokens that come faster than they are read are merged.
pub struct Follower {
    arena: Arena,
    caller: Caller,
    comparison: Comparison,
    /// Absent once the comparison has ended.
    watch: Option<Watch>,
    feeds: Option<(Arc<Feeds>, watch::Receiver<()>)>,
    /// Of the run as it was last read, and as it was last seen.
    version: u64,
    seen: Option<Arc<Run>>,
}

impl Arena {
    /// Attaches to a comparison, which goes on whether or not anyone follows it.
    pub async fn follow(&self, caller: Caller, id: RunId) -> Result<Follower, RunError> {
        let (comparison, version) = self.saved_comparison(caller, id).await?;
        let watch = if comparison.running { Some(self.watch(caller, id).await?) } else { None };
        let feeds = self.engine.feeds.of(id).map(|feeds| (feeds.clone(), feeds.changed.subscribe()));
        let mut follower = Follower { arena: self.clone(), caller, comparison, watch, feeds, version, seen: None };
        follower.catch_up();
        Ok(follower)
    }
}

impl Follower {
    /// As of the last change.
    pub fn comparison(&self) -> &Comparison {
        &self.comparison
    }

    pub(super) fn into_comparison(self) -> Comparison {
        self.comparison
    }

    /// Waits for a change, and says whether there was one. There is none after the comparison has ended.
    pub async fn changed(&mut self) -> Result<bool, RunError> {
        loop {
            let Some(watch) = self.watch.as_mut().filter(|_| self.comparison.running) else { return Ok(false) };
            let has_feeds = self.feeds.is_some();
            let token = async { self.feeds.as_mut()?.1.changed().await.ok() };
            let run = tokio::select! {
                biased;
                run = watch.next() => run,
                Some(()) = token => break,
            };
            let Some(run) = run else { return Ok(false) };
            // A checkpoint has nothing that the feeds have not told already.
            let is_checkpoint = |seen: Arc<Run>| {
                (&seen.tallies, &seen.ballot, seen.state()) == (&run.tallies, &run.ballot, run.state())
            };
            let is_old = self.seen.replace(run.clone()).is_some_and(is_checkpoint) && has_feeds;
            if run.version > self.version && !is_old {
                (self.comparison, self.version) = self.arena.saved_comparison(self.caller, run.id).await?;
                break;
            }
        }
        self.catch_up();
        Ok(true)
    }

    fn catch_up(&mut self) {
        let Some((feeds, tokens)) = &mut self.feeds else { return };
        tokens.mark_unchanged();
        let answers = self
            .comparison
            .responses
            .iter_mut()
            .zip(&feeds.answers)
            .filter(|(response, _)| !response.status.is_final());
        for (response, (feed, tariff)) in answers.filter_map(|(response, answer)| Some((response, answer.as_ref()?))) {
            feed.read(|spoken| response.catch_up(&spoken, tariff));
        }
    }
}
