//! Decides which call each vendor gets next: events in, cells out, no clock and no socket.
//!
//! Each vendor has its own queue, so a slow one delays nobody else. Entries that have had no call
//! go ahead of later steps, which is what lets those steps wait for them without a deadlock.

use std::collections::VecDeque;

use crate::plan::Slots;
use crate::trail::Want;

/// What became of a want that was taken.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Event {
    /// The call was made or is not needed; these follow from it.
    Ended(Vec<Want>),
    /// It has to wait for calls in flight.
    Deferred,
    /// The vendor takes no more calls.
    Closed,
    /// No vendor takes any more calls.
    Halted,
}

#[derive(Debug, Default)]
struct Queue {
    wants: VecDeque<Want>,
    /// Its head was deferred, and nothing has changed since.
    parked: bool,
}

impl Queue {
    fn is_ready(&self) -> bool {
        !self.parked && !self.wants.is_empty()
    }
}

/// The calls that one job has yet to make.
#[derive(Debug)]
pub(crate) struct Schedule {
    /// For each slot, first steps and then later ones.
    queues: Vec<[Queue; 2]>,
    closed: Slots,
    taken: usize,
}

impl Schedule {
    pub fn new(open: Slots, wants: impl IntoIterator<Item = Want>) -> Self {
        let queues = (0..open.iter().last().map_or(0, |last| last + 1)).map(|_| Default::default()).collect();
        let mut schedule = Self { queues, closed: Slots::ALL.without(open), taken: 0 };
        schedule.extend(wants);
        schedule
    }

    pub fn extend(&mut self, wants: impl IntoIterator<Item = Want>) {
        wants.into_iter().for_each(|want| self.enqueue(want));
    }

    /// The slots that have a call to make.
    pub fn ready(&self) -> Slots {
        (0..self.queues.len()).filter(|slot| self.queues[*slot].iter().any(Queue::is_ready)).collect()
    }

    /// The next call for a slot. Its fate must come back through [`Schedule::handle`].
    pub fn take(&mut self, slot: usize) -> Option<Want> {
        let want = self.queues[slot].iter_mut().find(|queue| queue.is_ready())?.wants.pop_front();
        self.taken += 1;
        want
    }

    pub fn handle(&mut self, slot: usize, want: Want, event: Event) {
        self.taken -= 1;
        match event {
            Event::Deferred if !self.closed.contains(slot) => {
                let queue = &mut self.queues[slot][usize::from(want.later)];
                queue.wants.push_front(want);
                queue.parked = true;
                return;
            }
            Event::Deferred | Event::Closed => {
                self.closed = self.closed.with(slot);
                let queued = std::mem::take(&mut self.queues[slot]).into_iter().flat_map(|queue| queue.wants);
                self.extend(std::iter::once(want).chain(queued));
            }
            Event::Ended(next) => self.extend(next),
            Event::Halted => self.halt(),
        }
        self.wake();
    }

    /// Gives up every call that has not been taken.
    pub fn halt(&mut self) {
        self.closed = Slots::ALL;
        self.queues.fill_with(Default::default);
    }

    /// Lets deferred calls ask again. Another run may have returned the credit they wait for.
    pub fn wake(&mut self) {
        self.queues.iter_mut().flatten().for_each(|queue| queue.parked = false);
    }

    pub fn is_parked(&self) -> bool {
        self.queues.iter().flatten().any(|queue| queue.parked)
    }

    pub fn is_done(&self) -> bool {
        self.taken == 0 && self.queues.iter().flatten().all(|queue| queue.wants.is_empty())
    }

    fn enqueue(&mut self, want: Want) {
        if let Some(slot) = want.slots.without(self.closed).first() {
            self.queues[slot][usize::from(want.later)].wants.push_back(want);
        }
    }
}
