//! How a process has been getting on with its store.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::Timestamp;

use crate::store::{self, StoreError};

#[derive(Default)]
pub(crate) struct Contact(Mutex<State>);

#[derive(Default)]
struct State {
    cannot_save: bool,
    last_poll: Option<Timestamp>,
    last_trouble: Option<Timestamp>,
}

impl Contact {
    /// Passes on how a commit went.
    pub fn note<T>(&self, commit: store::Result<T>, now: Timestamp) -> store::Result<T> {
        let (mut state, has_failed) = (self.state(), matches!(commit, Err(StoreError::Unavailable(_))));
        if std::mem::replace(&mut state.cannot_save, has_failed) || has_failed {
            state.last_trouble = Some(now);
        }
        commit
    }

    pub fn cannot_save(&self) -> bool {
        self.state().cannot_save
    }

    /// Notes a poll that got through, and says whether an expired lease means a dead process.
    ///
    /// Nobody could renew one while the store was away, so everyone is first given the time to.
    pub fn can_judge_leases(&self, now: Timestamp, lease: Duration) -> bool {
        let mut state = self.state();
        if state.last_poll.replace(now).is_some_and(|last| last + (lease / 2).max(Duration::from_secs(1)) < now) {
            state.last_trouble = Some(now);
        }
        !state.cannot_save && state.last_trouble.is_none_or(|last| last + lease <= now)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
