//! What an embedding service can be told as it happens, for its metrics and analytics.

use crate::attempt::Attempt;
use crate::id::Caller;
use crate::plan::Offer;
use crate::run::Run;
use crate::task::Task;

/// Something that this process has just saved. A crash can lose it, so the ledger is the record of money.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Happening<'a> {
    /// A new run started. A repeated start, a Resume, a Try and a Verify are not told.
    Started(&'a Run),
    /// What that start began has ended.
    Ended(&'a Run),
    /// A call to a vendor ended.
    Called {
        /// For whom.
        caller: Caller,
        /// What was asked.
        task: Task,
        /// Of whom.
        offer: &'a Offer,
        /// How it went, without its answer.
        attempt: &'a Attempt,
    },
}
