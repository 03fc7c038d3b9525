//! Why an operation was refused. A vendor's miss or failure is a result, not an error.

use crate::money::Micros;
use crate::store::StoreError;
use crate::task::Task;

/// Why an Arena did not open.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OpenError {
    /// The settings name a vendor that the catalog lacks.
    #[error("vendors.{0}: there is no such vendor")]
    UnknownVendor(String),
    /// The settings price a task that the vendor does not serve.
    #[error("vendors.{vendor}.prices: this vendor does not serve {task}")]
    UnservedTask {
        /// The vendor's id.
        vendor: String,
        /// The task.
        task: Task,
    },
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Why a run could not be read or stopped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// It does not exist, has expired, or is someone else's.
    #[error("there is no such run; it may have expired")]
    NotFound,
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Why there is no quote.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum QuoteError {
    /// A vendor was asked for that the catalog lacks.
    #[error("there is no vendor named {name:.40}; this input is served by {}", .serving.join(", "))]
    UnknownVendor {
        /// The id that was given.
        name: String,
        /// The ids that could be.
        serving: Vec<String>,
    },
    /// None of the vendors can be called.
    #[error("no vendor is available: {0}")]
    NoVendors(String),
    /// More vendors were chosen than a run can have.
    #[error("a run can have at most {0} vendors")]
    TooManyVendors(usize),
    /// The calls that are sure to be made already cost more than the ceiling.
    #[error(
        "this would cost about {estimate}, above the ceiling of {ceiling}; raise the maximum cost, or use fewer entries or vendors"
    )]
    OverCeiling {
        /// What they cost.
        estimate: Micros,
        /// The ceiling.
        ceiling: Micros,
    },
    /// A run cannot be resumed while it runs.
    #[error("the run is still running")]
    StillRunning,
    /// Every call that the run owed has been dispatched.
    #[error("the run has nothing left to resume")]
    NothingToResume,
    /// The run could not be read.
    #[error(transparent)]
    Run(#[from] RunError),
}

/// Why a quote did not start. Nothing was charged.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// It is more than five minutes old.
    #[error("the quote has expired; ask for a new one")]
    Expired,
    /// A vendor's price, key or adapter is not what was quoted.
    #[error("the terms of {0} have changed since the quote; ask for a new one")]
    CatalogChanged(String),
    /// The run is not as it was when its Resume was quoted.
    #[error("the run has changed since the quote; ask for a new one")]
    RunChanged,
    /// The team's balance is too low.
    #[error("the run needs {needed} of credit and the team has {available}; add credit first")]
    InsufficientCredit {
        /// What it takes to start.
        needed: Micros,
        /// The balance.
        available: Micros,
    },
    /// The user has started too many runs in the last hour.
    #[error("at most {0} runs can start in an hour; try again later")]
    TooManyStarts(u32),
    /// The user has too many runs going.
    #[error("at most {0} runs can be active at once; wait for one to end, or stop it")]
    TooManyActive(u32),
    /// The Arena is shutting down.
    #[error("Arena is shutting down; try again shortly")]
    Closing,
    /// The quote or its run could not be read.
    #[error(transparent)]
    Run(#[from] RunError),
}

/// Why credit was not granted.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum GrantError {
    /// The amount is not positive, or the balance would pass [`Micros::MAX`].
    #[error("a grant must be above zero, and a balance cannot pass {}", Micros::MAX)]
    OutOfRange,
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<StoreError> for QuoteError {
    fn from(error: StoreError) -> Self {
        Self::Run(error.into())
    }
}

impl From<StoreError> for StartError {
    fn from(error: StoreError) -> Self {
        Self::Run(error.into())
    }
}
