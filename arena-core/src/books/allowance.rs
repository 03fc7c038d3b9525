//! The daily budgets of calls to judges. A call is taken from them before it is made, and never given back.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use crate::id::UserId;
use crate::ledger::JudgeCalls;
use crate::settings::Quality;

/// What is left of one day's budgets. The default has nothing left.
#[derive(Debug, Default)]
pub(crate) struct Allowance {
    day: i64,
    most_per_user: u32,
    left_overall: u32,
    used: BTreeMap<UserId, u32>,
    changed: BTreeSet<UserId>,
}

impl Allowance {
    pub fn day(now: Timestamp) -> i64 {
        now.as_second().div_euclid(86_400)
    }

    pub fn new(budgets: &Quality, now: Timestamp, today: &[JudgeCalls]) -> Self {
        Self {
            day: Self::day(now),
            most_per_user: budgets.calls_per_user_per_day,
            left_overall: today.iter().fold(budgets.calls_per_day, |left, user| left.saturating_sub(user.calls)),
            used: today.iter().map(|it| (it.user, it.calls)).collect(),
            changed: BTreeSet::new(),
        }
    }

    pub(super) fn has_room(&self, user: UserId) -> bool {
        self.left_overall > 0 && self.used.get(&user).copied().unwrap_or(0) < self.most_per_user
    }

    pub(super) fn take(&mut self, user: UserId) {
        self.left_overall -= 1;
        *self.used.entry(user).or_default() += 1;
        self.changed.insert(user);
    }

    pub fn changes(&self) -> Vec<JudgeCalls> {
        self.changed.iter().map(|user| JudgeCalls { user: *user, day: self.day, calls: self.used[user] }).collect()
    }
}
