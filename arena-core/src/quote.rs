//! A frozen price for some work. It reserves nothing, and starts at most once.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::attempt::{Cell, Subject};
use crate::id::{Caller, QuoteId, RunId};
use crate::money::Micros;
use crate::plan::{Dropped, Mode, Offer, Plan, Slots};
use crate::price::Basis;
use crate::trail::Trail;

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
    /// The cells and checks of a run that were never dispatched.
    Resume,
    /// One cell that the run left uncalled, with its check if the run verifies.
    Try(Cell),
    /// The check of the contact in one hit.
    Verify(Cell),
}

impl Purpose {
    /// Whether it works through the list, and so decides how the run ends.
    pub(crate) fn is_main(self) -> bool {
        matches!(self, Self::Start | Self::Resume)
    }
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
    /// Those that the ceiling and the credit must cover from the start.
    certain: Vec<u32>,
    /// If every step and every check is needed.
    pub most: Vec<u32>,
}

impl Calls {
    pub fn none(plan: &Plan) -> Self {
        let slots = plan.slots().count();
        Self { certain: vec![0; slots], most: vec![0; slots] }
    }

    /// Everything that a run with these trails still owes, from the `open` slots.
    pub fn owed(plan: &Plan, open: Slots, trails: &BTreeMap<Subject, Trail>) -> Self {
        let (mut calls, untouched) = (Self::none(plan), Trail::default());
        let never_called = plan.entry_count - trails.range(Subject::entry(0)..).count() as u32;
        let subjects = trails.iter().map(|(subject, trail)| (subject.is_contact(), trail, 1));
        for (is_contact, trail, times) in subjects.chain([(false, &untouched, never_called)]) {
            let (owed, is_battle) = (trail.owed(plan).within(open), plan.mode == Mode::Battle && !is_contact);
            calls.add(owed, times, is_battle);
            if let Some(first) = owed.first().filter(|_| !is_battle && !trail.is_busy(plan)) {
                calls.certain[first] += times;
            }
            let grades = trail.possible_grades(plan, owed).within(open);
            let due = if is_battle { grades } else { trail.owed_grades(plan).within(open) };
            calls.add(due, times, true);
            calls.add(grades.without(due), times, false);
            if plan.verify && !is_contact {
                let contacts =
                    if is_battle || plan.until_valid { owed.iter().count() as u32 } else { (!owed.is_empty()).into() };
                calls.add(plan.verifier_slots().within(open), times * contacts, is_battle && plan.sample().is_none());
            }
        }
        calls
    }

    /// One call to each of the slots, all of which have to be affordable.
    pub fn once(plan: &Plan, slots: Slots) -> Self {
        let mut calls = Self::none(plan);
        calls.add(slots, 1, true);
        calls
    }

    fn add(&mut self, slots: Slots, times: u32, is_certain: bool) {
        for slot in slots.iter() {
            self.most[slot] += times;
            self.certain[slot] += times * u32::from(is_certain);
        }
    }
}

impl Quote {
    /// Each vendor that may be asked, with the most calls it can get.
    pub fn lines(&self) -> impl Iterator<Item = (&Offer, u32)> {
        self.plan.offers.iter().zip(self.calls.most.iter().copied()).filter(|(_, calls)| *calls > 0)
    }

    /// Each verifier that may be asked, with the most calls it can get.
    pub fn verifier_lines(&self) -> impl Iterator<Item = (&Offer, u32)> {
        let most = self.calls.most[self.plan.offers.len()..].iter().copied();
        self.plan.verifiers.iter().zip(most).filter(|(_, calls)| *calls > 0)
    }

    /// The judge, with the most calls that it can get and what they would cost.
    pub fn judge_line(&self) -> Option<(&Offer, u32, Micros)> {
        let most = &self.calls.most[self.plan.offers.len()..];
        let cost = self.plan.judges.iter().zip(most).map(|(offer, calls)| offer.estimate * *calls).sum();
        Some((self.plan.judge()?, most.iter().sum(), cost)).filter(|(_, calls, _)| *calls > 0)
    }

    /// The cost of every call that may be made, at its estimate.
    pub fn estimate(&self) -> Micros {
        self.total(&self.calls.most, |offer| offer.estimate)
    }

    /// The cost that has to fit the ceiling: all of a Battle with its checks, a sample's lookups, or a Waterfall's first steps.
    pub fn opening_estimate(&self) -> Micros {
        self.total(&self.calls.certain, |offer| offer.estimate)
    }

    /// For a sample, a ceiling that seldom cuts it short: every lookup, and all the checks of one answer for each entry.
    ///
    /// Its [estimate](Self::estimate) is far higher, since that has every vendor find a contact of its own.
    pub fn sample_ceiling(&self) -> Micros {
        let checks = (self.estimate() - self.opening_estimate()).per(self.plan.offers.len() as u32);
        self.opening_estimate() + checks.unwrap_or_default()
    }

    /// Whether it is sure to cost nothing.
    pub fn is_free(&self) -> bool {
        self.estimate() == Micros::ZERO
            && self.priced().iter().all(|slot| self.plan.offer(slot).basis != Basis::Unknown)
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

    /// Whether anything can be sent before some other call has ended.
    pub(crate) fn has_first_call(&self) -> bool {
        self.calls.certain.iter().any(|calls| *calls > 0)
    }

    /// The slots that it pays for a call to.
    pub(crate) fn priced(&self) -> Slots {
        (0..self.calls.most.len()).filter(|slot| self.calls.most[*slot] > 0).collect()
    }

    fn total(&self, calls: &[u32], each: fn(&Offer) -> Micros) -> Micros {
        self.plan.slots().zip(calls).map(|(offer, calls)| each(offer) * *calls).sum()
    }
}
