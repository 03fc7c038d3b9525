//! A frozen price for some work. It reserves nothing, and starts at most once.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::id::{Caller, QuoteId, RunId};
use crate::money::Micros;
use crate::plan::{Dropped, Offer, Plan, Slots};
use crate::trail::Want;

const LIFETIME: SignedDuration = SignedDuration::from_mins(5);
/// So that starting a stale quote says "expired" and not "not found".
const KEPT_AFTER_EXPIRY: SignedDuration = SignedDuration::from_hours(1);

/// What a quote pays for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Purpose {
    /// A new run.
    Start,
    /// The cells of a run that were never dispatched.
    Resume {
        /// The [`Run::version`](crate::Run::version) that was priced.
        version: u64,
    },
}

/// Frozen vendors, prices, order and ceiling.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Quote {
    /// Its id.
    pub id: QuoteId,
    /// The run that it starts or continues.
    pub run: RunId,
    /// Who may start it.
    pub caller: Caller,
    /// What it pays for.
    pub purpose: Purpose,
    /// The vendors and their prices.
    pub plan: Plan,
    /// The endpoints that were left out.
    pub dropped: Vec<Dropped>,
    /// No call is dispatched that could take the cost above this.
    pub ceiling: Micros,
    /// When it was made.
    pub created_at: Timestamp,
    /// Whether it has been started.
    pub started: bool,
    pub(crate) calls: Calls,
}

/// How many calls each slot gets.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Calls {
    /// Whatever the answers are.
    certain: Vec<u32>,
    /// If every answer is a miss.
    most: Vec<u32>,
}

impl Calls {
    pub fn count(slots: usize, closed: Slots, wants: impl IntoIterator<Item = Want>) -> Self {
        let mut calls = Self { certain: vec![0; slots], most: vec![0; slots] };
        for open in wants.into_iter().map(|want| want.slots.without(closed)) {
            open.first().into_iter().for_each(|slot| calls.certain[slot] += 1);
            open.iter().for_each(|slot| calls.most[slot] += 1);
        }
        calls
    }
}

impl Quote {
    /// Each vendor that may be called, with the most calls it can get.
    pub fn lines(&self) -> impl Iterator<Item = (&Offer, u32)> {
        self.plan.offers.iter().zip(self.calls.most.iter().copied()).filter(|(_, calls)| *calls > 0)
    }

    /// The cost of every call that may be made, at its estimate.
    pub fn estimate(&self) -> Micros {
        self.total(&self.calls.most, |offer| offer.estimate)
    }

    /// The cost of the calls that are sure to be made: all of a Battle, a Waterfall's first steps.
    pub fn opening_estimate(&self) -> Micros {
        self.total(&self.calls.certain, |offer| offer.estimate)
    }

    /// The credit needed to start.
    pub fn required(&self) -> Micros {
        self.total(&self.calls.certain, Offer::hold)
    }

    /// Whether a team with this balance may start it. Calls that take no credit need none.
    pub fn is_affordable(&self, balance: Micros) -> bool {
        self.required() <= balance.max(Micros::ZERO)
    }

    /// Whether the ceiling could end a Waterfall before its last steps.
    pub fn may_be_cut_short(&self) -> bool {
        self.estimate() > self.ceiling
    }

    /// The last moment at which it can start.
    pub fn expires_at(&self) -> Timestamp {
        self.created_at + LIFETIME
    }

    /// When a store may delete it, unless it was started.
    pub fn keep_until(&self) -> Timestamp {
        self.expires_at() + KEPT_AFTER_EXPIRY
    }

    /// The slots that this quote pays for no call to.
    pub(crate) fn unpriced(&self) -> Slots {
        (0..self.plan.offers.len()).filter(|slot| self.calls.most[*slot] == 0).collect()
    }

    fn total(&self, calls: &[u32], each: fn(&Offer) -> Micros) -> Micros {
        self.plan.offers.iter().zip(calls).map(|(offer, calls)| each(offer) * *calls).sum()
    }
}
