//! Where records are kept. A store holds no rule: it reads, locks and writes what it is told to.
//!
//! Quotes, lists, files, runs and answers hold personal data, and keyrings and memos hold secrets, so a store that writes them
//! anywhere must encrypt them. With the `conformance` feature, `conformance::check` tests an implementation.

#[cfg(any(test, feature = "conformance"))]
pub mod conformance;
mod memory;

use std::error::Error;
use std::ops::Range;
use std::sync::Arc;

pub use async_trait::async_trait;
use jiff::Timestamp;
pub use memory::MemoryStore;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::attempt::{Attempt, Cell, Subject};
use crate::chat::Attachment;
use crate::entry::Entry;
use crate::id::{Caller, ProcessId, QuoteId, RunId, TeamId, UserId};
use crate::keyring::Keyring;
use crate::ledger::{Account, JudgeCalls, Posting};
use crate::quote::Quote;
use crate::run::Run;
use crate::sheet::Line;
use crate::task::Family;
use crate::trail::Trail;

/// A store's result.
pub type Result<T> = std::result::Result<T, StoreError>;

/// Why a store could not do as asked.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// It may work later. Answers that were paid for are held until it does.
    #[error("the store is unavailable: {0}")]
    Unavailable(Arc<dyn Error + Send + Sync>),
    /// A record cannot be read, and trying again will not help.
    #[error("a stored record is damaged: {0}")]
    Damaged(String),
}

/// Something that only one transaction may change at a time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lock {
    /// A user's quotes, and their count of starts.
    User(UserId),
    /// A team's account, its keyring and all its runs.
    Team(TeamId),
    /// Everyone's count of calls to judges.
    JudgeCalls,
    /// The leaderboards, and what they are made with.
    Insights,
}

/// A small record that is only ever looked up by its name.
#[derive(Clone, PartialEq, Eq)]
pub struct Memo {
    /// In ASCII, and no secret.
    pub name: String,
    /// What it says.
    pub text: String,
}

/// Some observations for the leaderboards. They hold no personal data.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Parcel {
    /// Its key.
    pub place: Place,
    /// What it says.
    pub text: String,
}

/// The key of a [`Parcel`], by which they are ordered.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// Parcels are read a shelf at a time.
    pub shelf: u16,
    /// When it expires.
    pub keep_until: Timestamp,
    /// Random.
    pub id: i64,
}

impl Place {
    /// The shelf of new parcels, and the only one that a sweep has to clear.
    pub const INBOX: u16 = crate::insights::collector::INBOX;
}

impl Memo {
    pub(crate) fn new(name: &str, record: &impl Serialize) -> Result<Self> {
        let text = serde_json::to_string(record).map_err(|error| StoreError::Damaged(error.to_string()))?;
        Ok(Self { name: name.to_owned(), text })
    }

    pub(crate) fn read<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(&self.text).map_err(|_| StoreError::Damaged(format!("{} cannot be read", self.name)))
    }
}

impl std::fmt::Debug for Memo {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Memo").field("name", &self.name).finish_non_exhaustive()
    }
}

/// A process's claim to be alive.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Lease {
    /// Whose.
    pub process: ProcessId,
    /// After this, any process may interrupt its runs.
    pub expires_at: Timestamp,
}

/// What one transaction writes. Each record replaces any with the same key, and no key appears twice.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Changes {
    /// By id.
    pub quotes: Vec<Quote>,
    /// The entries of new runs. A list is written once, with the quote that would start its run.
    pub lists: Vec<(RunId, Arc<[Entry]>)>,
    /// The rows of the files that those lists came from, written with them.
    pub sheets: Vec<(RunId, Arc<[Line]>)>,
    /// The files that go with the prompts of those lists, written with them.
    pub attachments: Vec<(RunId, Vec<Attachment>)>,
    /// Unstarted quotes to delete, each with the list and files that were written with it.
    pub retired_quotes: Vec<QuoteId>,
    /// By id.
    pub runs: Vec<Run>,
    /// By run and subject.
    pub trails: Vec<(RunId, Subject, Trail)>,
    /// By run and cell.
    pub attempts: Vec<Attempt>,
    /// By team.
    pub accounts: Vec<Account>,
    /// By team.
    pub keyrings: Vec<Keyring>,
    /// New lines of the ledger.
    pub postings: Vec<Posting>,
    /// By user.
    pub judge_calls: Vec<JudgeCalls>,
    /// By process.
    pub leases: Vec<Lease>,
    /// By name.
    pub memos: Vec<Memo>,
    /// The names of memos to delete.
    pub retired_memos: Vec<String>,
    /// New ones.
    pub parcels: Vec<Parcel>,
    /// Parcels to delete.
    pub retired_parcels: Vec<Place>,
    /// Teams whose account, ledger and keyring are deleted, and whose runs are left to the next sweep, as if they had expired.
    pub erased_teams: Vec<TeamId>,
}

/// Durable, transactional storage that several processes may share.
#[async_trait]
pub trait Store: Send + Sync + 'static {
    /// A view in which every read sees the same moment.
    async fn read(&self) -> Result<Box<dyn Snapshot>>;

    /// Begins a transaction. Dropping it without a commit changes nothing.
    async fn write(&self) -> Result<Box<dyn Transaction>>;

    /// Deletes a bounded number of expired records, and says whether there may be more.
    ///
    /// A run that is not running expires at [`Run::keep_until`], with its list, files, quotes, trails and
    /// attempts; an unstarted quote at [`Quote::keep_until`]; a lease when it ends; a parcel in [the inbox](Place::INBOX)
    /// at its `keep_until`. The ledger never does.
    async fn sweep(&self, now: Timestamp) -> Result<bool>;

    /// Tells other processes that these runs have changed. It is only a hint, since they also poll.
    async fn announce(&self, _from: ProcessId, _runs: &[RunId]) -> Result<()> {
        Ok(())
    }

    /// Waits for a hint, and gives its runs unless it came from this very process.
    async fn announced(&self, _to: ProcessId) -> Result<Vec<RunId>> {
        std::future::pending().await
    }
}

/// Reads. Where several keys are given, those without a record are left out and the order is free.
#[async_trait]
pub trait Snapshot: Send {
    /// One quote.
    async fn quote(&mut self, id: QuoteId) -> Result<Option<Quote>>;

    /// A user's unstarted quotes, newest first, after skipping some.
    async fn unstarted_quotes(&mut self, user: UserId, skip: u32) -> Result<Vec<QuoteId>>;

    /// The entries of a list at these positions, in order, as far as it goes.
    async fn entries(&mut self, run: RunId, positions: Range<u32>) -> Result<Vec<Entry>>;

    /// The rows of a list's file at these positions, in order, as far as it goes.
    async fn lines(&mut self, run: RunId, positions: Range<u32>) -> Result<Vec<Line>>;

    /// The files that go with a list's prompts, in order.
    async fn attachments(&mut self, run: RunId) -> Result<Vec<Attachment>>;

    /// Runs by id.
    async fn runs(&mut self, ids: &[RunId]) -> Result<Vec<Run>>;

    /// Every run that [is running](Run::is_running), or only one user's.
    async fn running(&mut self, user: Option<UserId>) -> Result<Vec<Run>>;

    /// A caller's runs that are kept past `now`, by descending start time and id, and after `before` in that order.
    /// With a family, only the runs of its tasks. [Calls to recipes](crate::Plan::is_call) are left out.
    async fn history(
        &mut self,
        caller: Caller,
        family: Option<Family>,
        now: Timestamp,
        before: Option<&Run>,
        limit: u32,
    ) -> Result<Vec<Run>>;

    /// How many runs a user has started after a time, in any team, without calls to recipes.
    async fn starts_since(&mut self, user: UserId, since: Timestamp) -> Result<u32>;

    /// Trails by key.
    async fn trails(&mut self, keys: &[(RunId, Subject)]) -> Result<Vec<(RunId, Subject, Trail)>>;

    /// A run's trails for a range of subjects, in order.
    async fn trails_in(&mut self, run: RunId, subjects: Range<Subject>) -> Result<Vec<(Subject, Trail)>>;

    /// A run's attempts by cell.
    async fn attempts(&mut self, run: RunId, cells: &[Cell]) -> Result<Vec<Attempt>>;

    /// A run's attempts that are still running.
    async fn attempts_in_flight(&mut self, run: RunId) -> Result<Vec<Attempt>>;

    /// Accounts by team.
    async fn accounts(&mut self, teams: &[TeamId]) -> Result<Vec<Account>>;

    /// A team's own keys and recipes, if it has ever set any.
    async fn keyring(&mut self, team: TeamId) -> Result<Option<Keyring>>;

    /// A team's postings with numbers above `after`, in order.
    async fn postings(&mut self, team: TeamId, after: i64, limit: u32) -> Result<Vec<Posting>>;

    /// Every user's count of calls to judges that is of this day.
    async fn judge_calls(&mut self, day: i64) -> Result<Vec<JudgeCalls>>;

    /// Every lease.
    async fn leases(&mut self) -> Result<Vec<Lease>>;

    /// Memos by name.
    async fn memos(&mut self, names: &[String]) -> Result<Vec<Memo>>;

    /// A shelf's parcels in order, from after a place on it.
    async fn parcels(&mut self, shelf: u16, after: Option<Place>, limit: u32) -> Result<Vec<Parcel>>;
}

/// Reads and then one write, all or nothing.
#[async_trait]
pub trait Transaction: Snapshot {
    /// Waits until no other transaction holds these locks, which are sorted. Reads after it see
    /// whatever those transactions committed. It is called once at most, before any read.
    async fn lock(&mut self, locks: &[Lock]) -> Result<()>;

    /// Returns once the changes would survive a crash.
    async fn commit(self: Box<Self>, changes: Changes) -> Result<()>;
}

impl dyn Snapshot + '_ {
    pub(crate) async fn account(&mut self, team: TeamId) -> Result<Account> {
        Ok(self.accounts(&[team]).await?.pop().unwrap_or(Account::empty(team)))
    }

    pub(crate) async fn memo<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>> {
        self.memos(&[name.to_owned()]).await?.first().map(Memo::read).transpose()
    }

    pub(crate) async fn run(&mut self, id: RunId) -> Result<Option<Run>> {
        Ok(self.runs(&[id]).await?.pop())
    }
}
