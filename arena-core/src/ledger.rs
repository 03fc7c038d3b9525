//! Team credit. The balance is always the sum of the postings, and every hold ends exactly once.

use std::collections::HashMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::attempt::Cell;
use crate::id::{RunId, TeamId, UserId};
use crate::money::Micros;

/// Why a balance moved.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Movement {
    /// Credit was added.
    Grant,
    /// Credit was paid for.
    TopUp,
    /// A call's estimate was set aside.
    Hold,
    /// A hold ended in a charge: the amount is the hold less the charge.
    Settle,
    /// A hold was returned whole.
    Release,
}

/// One line of a team's ledger.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Posting {
    /// Whose ledger.
    pub team: TeamId,
    /// Its position in that ledger, from 1 and without gaps.
    pub number: i64,
    /// When it was made.
    pub at: Timestamp,
    /// Why.
    pub movement: Movement,
    /// What it added to the balance.
    pub amount: Micros,
    /// The attempt it is for; none for a grant.
    pub attempt: Option<(RunId, Cell)>,
}

/// The sums of a team's ledger.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Account {
    /// Whose credit.
    pub team: TeamId,
    /// What can be spent. A vendor that bills above its estimate can take it below zero.
    pub balance: Micros,
    /// What is set aside for calls in flight.
    pub held: Micros,
    /// The number of the last posting.
    pub postings: i64,
}

/// A stretch of a ledger as people read it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statement {
    /// Newest first.
    pub lines: Vec<StatementLine>,
    /// Where the stretch before it ends, if there is one.
    pub earlier: Option<i64>,
}

/// One grant or top-up, or all that one run moved within a stretch.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct StatementLine {
    /// Of its last posting.
    pub at: Timestamp,
    /// Of its last posting.
    pub movement: Movement,
    /// The run, if it is of one.
    pub run: Option<RunId>,
    /// What it added to the balance.
    pub amount: Micros,
}

impl Statement {
    pub(crate) fn of(postings: &[Posting]) -> Self {
        let (mut lines, mut places) = (Vec::<StatementLine>::new(), HashMap::new());
        for &Posting { at, movement, amount, attempt, .. } in postings.iter().rev() {
            let run = attempt.map(|(run, _)| run);
            match run.map(|run| *places.entry(run).or_insert(lines.len())).and_then(|place| lines.get_mut(place)) {
                Some(line) => line.amount += amount,
                None => lines.push(StatementLine { at, movement, run, amount }),
            }
        }
        Self { lines, earlier: postings.first().map(|first| first.number - 1).filter(|number| *number > 0) }
    }
}

/// How often judges have been called for one user on the last day that any was.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct JudgeCalls {
    /// For whom.
    pub user: UserId,
    /// In days since 1970, by UTC.
    pub day: i64,
    /// How often.
    pub calls: u32,
}

impl Account {
    /// The account of a team that has never had credit.
    pub fn empty(team: TeamId) -> Self {
        Self { team, balance: Micros::ZERO, held: Micros::ZERO, postings: 0 }
    }

    pub(crate) fn grant(&mut self, movement: Movement, amount: Micros, at: Timestamp) -> Posting {
        self.post(movement, amount, None, at)
    }

    pub(crate) fn hold(&mut self, amount: Micros, attempt: (RunId, Cell), at: Timestamp) -> Option<Posting> {
        self.held += amount;
        (amount != Micros::ZERO).then(|| self.post(Movement::Hold, -amount, Some(attempt), at))
    }

    pub(crate) fn end_hold(
        &mut self,
        hold: Micros,
        charge: Micros,
        attempt: (RunId, Cell),
        at: Timestamp,
    ) -> Option<Posting> {
        self.held -= hold;
        let movement = if charge == Micros::ZERO { Movement::Release } else { Movement::Settle };
        (hold + charge != Micros::ZERO).then(|| self.post(movement, hold - charge, Some(attempt), at))
    }

    fn post(&mut self, movement: Movement, amount: Micros, attempt: Option<(RunId, Cell)>, at: Timestamp) -> Posting {
        self.balance += amount;
        self.postings += 1;
        Posting { team: self.team, number: self.postings, at, movement, amount, attempt }
    }
}
