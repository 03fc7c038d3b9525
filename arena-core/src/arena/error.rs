//! Why an operation was refused. A vendor's miss or failure is a result, not an error.

use crate::money::Micros;
use crate::store::StoreError;
use crate::task::Task;

/// Why an Arena did not open.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OpenError {
    /// The settings name a vendor that the catalog lacks.
    #[error("vendors.{0}: there is no such vendor; a model host of your own needs a protocol and a base_url")]
    UnknownVendor(String),
    /// The settings give a protocol to something that cannot be a model host.
    #[error("vendors.{0}: a model host needs a base_url, and an id without a slash or comma that no other vendor has")]
    BadHost(String),
    /// The settings name a judge that is neither in the catalog nor a model of a host.
    #[error("quality.judge: {0} is no judge; write jev, or a model as host/model")]
    UnknownJudge(String),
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
    /// The run has no such cell.
    #[error("the run has no such result")]
    NoSuchResult,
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
    /// Nobody can check the task's contacts.
    #[error("no verifier is available; add a key for one")]
    NoVerifiers,
    /// A model that was named cannot be asked.
    #[error("{key:.80}: {why}")]
    Model {
        /// As it was given.
        key: String,
        /// The reason.
        why: String,
    },
    /// A choice is out of range, or does not go with another.
    #[error("{0}")]
    Invalid(&'static str),
    /// The judge that was asked for cannot be called.
    #[error("that judge is not available: {0}")]
    NoJudge(String),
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
    /// The cell was called or is about to be, or the run is stopping.
    #[error("only a vendor that was left uncalled can be tried, and not while the run is stopping")]
    CannotTry,
    /// The cell has no contact, or its check has been made or is under way, or the run is stopping.
    #[error("only a found email or phone number without a check can be verified, and not while the run is stopping")]
    CannotVerify,
    /// The contact cannot be put to a verifier.
    #[error("{0}")]
    Uncheckable(&'static str),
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
    /// What was priced has been done since, or is under way.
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
    /// The run has too many Tries, or too many Verifies, under way.
    #[error("at most {0} of these can be under way in one run; wait for one to end")]
    TooManyExtraCalls(usize),
    /// The team is past its limit.
    #[error("a team can make {0} recipe calls a minute; try again shortly")]
    TooManyRecipeCalls(u32),
    /// The caller's pass has been revoked.
    #[error("this token or membership has been revoked")]
    Revoked,
    /// The Arena is shutting down.
    #[error("Arena is shutting down; try again shortly")]
    Closing,
    /// The quote or its run could not be read.
    #[error(transparent)]
    Run(#[from] RunError),
}

impl StartError {
    /// Whether a new quote may start where this one did not.
    pub fn is_stale(&self) -> bool {
        matches!(self, Self::Expired | Self::CatalogChanged(_) | Self::RunChanged | Self::Run(RunError::NotFound))
    }
}

/// Why a rating, a report or a verdict was not recorded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FeedbackError {
    /// The cell is not a hit.
    #[error("only a result with an answer can be rated, reported or selected")]
    NoAnswer,
    /// The model was never asked, or is still writing.
    #[error("only an answer that has ended can be voted for")]
    NotFinal,
    /// A verdict has to wait for the run to end.
    #[error("the run is still running")]
    StillRunning,
    /// What was said is incomplete or too long.
    #[error("{0}")]
    Invalid(&'static str),
    /// The run could not be read or changed.
    #[error(transparent)]
    Run(#[from] RunError),
}

/// Why an export is not whole.
#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    /// The run could not be read.
    #[error(transparent)]
    Run(#[from] RunError),
    /// The writer failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// Why a team's key or prices were not changed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum KeyError {
    /// The vendor is unknown, or needs no key.
    #[error("there is no such vendor that takes a key")]
    NoSuchVendor,
    /// A secret is missing, or could not be sent in a request.
    #[error("give each secret as the vendor shows it, without spaces or accents")]
    Malformed,
    /// Only on its own key does a team know the price better than Arena.
    #[error("a price can be set only for the team's own key")]
    NoOwnKey,
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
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

/// Why a run gives no advice, and what would.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AdviceError {
    /// Its evidence is biased.
    #[error(
        "a Waterfall asks its later vendors only about what the earlier ones missed, so it cannot compare them; run a Battle on a sample"
    )]
    Waterfall,
    /// It is a run of models.
    #[error("models are ranked by votes; see the scoreboard")]
    Models,
    /// It has not ended.
    #[error("the Battle is still running; wait for it, or stop it")]
    StillRunning,
    /// It has under two usable entries.
    #[error("too few entries were answered to give advice; run a Battle over 100 or more")]
    TooFewRows,
    /// There is no order to give.
    #[error("no vendor gave an answer that counts; try other vendors, or another input type")]
    NothingFound,
    /// The run could not be read.
    #[error(transparent)]
    Run(#[from] RunError),
}

/// Why a recipe was not saved or called.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RecipeError {
    /// The team has none of that name.
    #[error("there is no such recipe")]
    NotFound,
    /// It breaks a rule.
    #[error("{0}")]
    Invalid(String),
    /// The idempotency key belongs to another call.
    #[error("this idempotency key was used for another entry or recipe")]
    KeyReused,
    /// The entry is invalid.
    #[error(transparent)]
    Entry(#[from] crate::list::ListError),
    /// It could not be priced, or the store failed.
    #[error(transparent)]
    Quote(#[from] QuoteError),
    /// It could not be started.
    #[error(transparent)]
    Start(#[from] StartError),
}

macro_rules! store_errors_are_run_errors {
    ($($name:ident),*) => {$(
        impl From<StoreError> for $name {
            fn from(error: StoreError) -> Self {
                Self::Run(error.into())
            }
        }
    )*};
}

store_errors_are_run_errors!(QuoteError, StartError, FeedbackError, ExportError, AdviceError);
