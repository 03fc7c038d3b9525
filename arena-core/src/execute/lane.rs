//! One vendor key's allowance: calls at once and calls per second, handed out in order of asking.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep_until};

use crate::settings::Pace;

const TIMER_LAG: Duration = Duration::from_millis(2);

#[derive(Debug)]
pub(crate) struct Lane {
    width: u32,
    places: Arc<Semaphore>,
    /// Held by whoever is next, so that turns are taken in order and a waiter that leaves wastes none.
    turn: tokio::sync::Mutex<()>,
    next_call: Mutex<Option<Instant>>,
    /// The processes that are using this key, and so split its allowance.
    sharers: AtomicU32,
}

impl Lane {
    pub fn new(width: u16) -> Self {
        let (width, places) = (width.max(1).into(), Arc::new(Semaphore::new(width.max(1).into())));
        Self { width, places, turn: Default::default(), next_call: Mutex::new(None), sharers: AtomicU32::new(1) }
    }

    /// Waits for a free place and then for its turn. The place is free again when the permit drops.
    pub async fn enter(&self, pace: Pace) -> OwnedSemaphorePermit {
        let places = self.sharers.load(Ordering::Relaxed).min(self.width);
        let permit = self.places.clone().acquire_many_owned(places).await.expect("a lane's semaphore is never closed");
        self.wait_turn(pace).await;
        permit
    }

    pub async fn wait_turn(&self, pace: Pace) {
        let _turn = self.turn.lock().await;
        // A pause may be lengthened during the sleep.
        while let Some(due) = self.due() {
            sleep_until(due).await;
        }
        let (now, mut next_call) = (Instant::now(), self.next_call());
        // Timers wake a little late, and counting from when the call was due keeps that from slowing the pace.
        let due = next_call.filter(|due| now - *due <= TIMER_LAG).unwrap_or(now);
        *next_call = (!pace.0.is_zero() || due > now).then(|| due + pace.0 * self.sharers.load(Ordering::Relaxed));
    }

    /// Lets no call begin for this long.
    pub fn pause(&self, length: Duration) {
        let mut next_call = self.next_call();
        *next_call = (*next_call).max(Some(Instant::now() + length));
    }

    pub fn share(&self, processes: u32) {
        self.sharers.store(processes.max(1), Ordering::Relaxed);
    }

    fn due(&self) -> Option<Instant> {
        self.next_call().filter(|due| *due > Instant::now())
    }

    fn next_call(&self) -> MutexGuard<'_, Option<Instant>> {
        self.next_call.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;

    use super::*;

    /// When each of some one-second calls begins, in milliseconds.
    async fn starts(lane: &Lane, calls: usize, pace_ms: u64) -> Vec<u128> {
        let began = Instant::now();
        let call = |_| async {
            let _place = lane.enter(Pace(Duration::from_millis(pace_ms))).await;
            let start = began.elapsed().as_millis();
            tokio::time::sleep(Duration::from_secs(1)).await;
            start
        };
        join_all((0..calls).map(call)).await
    }

    #[tokio::test(start_paused = true)]
    async fn a_lane_limits_both_width_and_rate() {
        assert_eq!(starts(&Lane::new(2), 5, 0).await, [0, 0, 1000, 1000, 2000]);
        assert_eq!(starts(&Lane::new(3), 5, 100).await, [0, 100, 200, 1000, 1100]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_pause_holds_every_call_back() {
        let lane = Lane::new(4);
        lane.pause(Duration::from_secs(7));
        assert_eq!(starts(&lane, 2, 100).await, [7000, 7100]);
    }

    #[tokio::test(start_paused = true)]
    async fn two_processes_get_half_each() {
        let lane = Lane::new(4);
        lane.share(2);
        assert_eq!(starts(&lane, 4, 100).await, [0, 200, 1000, 1200]);
    }
}
