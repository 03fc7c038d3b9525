//! The tokio driver around the pure schedule and books: pacing, deadlines, commits and leases.

pub(crate) mod batch;
mod call;
mod commit;
mod contact;
mod evidence;
mod hints;
mod inputs;
mod job;
mod lane;
mod stream;
mod supervise;
mod watchers;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use batch::Receipt;
pub(crate) use batch::{Action, Step};
pub(crate) use call::explain;
use contact::Contact;
use hints::Hints;
pub(crate) use inputs::Inputs;
use jiff::Timestamp;
pub(crate) use job::Job;
pub(crate) use lane::Lane;
pub(crate) use stream::Feeds;
use stream::LiveFeeds;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
pub use watchers::Watch;
use watchers::Watchers;

use crate::happening::Happening;
use crate::id::{ProcessId, QuoteId, RunId, TeamId};
use crate::insights::observation::RequestKey;
use crate::provider::Client;
use crate::roster::Roster;
use crate::run::Run;
use crate::settings::{Limits, Settings};
use crate::store::{self, Changes, Lease, Lock, Memo, Snapshot, Store, Transaction};
use crate::vendors::Vendors;

pub(crate) type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;
pub(crate) type Listener = Box<dyn Fn(Happening<'_>) + Send + Sync>;

/// What one process's jobs share.
pub(crate) struct Engine {
    pub store: Box<dyn Store>,
    /// Under the settings alone.
    pub roster: Arc<Roster>,
    /// For each team with a keyring, as of its last use.
    team_rosters: Mutex<HashMap<TeamId, Arc<Roster>>>,
    pub limits: Limits,
    pub process: ProcessId,
    pub watchers: Watchers,
    pub feeds: LiveFeeds,
    pub tasks: TaskTracker,
    /// Cancelled when the process is to take no more work.
    pub closing: CancellationToken,
    pub client: Client,
    request_key: RequestKey,
    hints: Hints,
    pub contact: Contact,
    clock: Clock,
    listener: Option<Listener>,
    committer: mpsc::UnboundedSender<commit::Submission>,
    jobs: Mutex<HashMap<QuoteId, (RunId, Signals)>>,
}

/// How a job is told to end early.
#[derive(Clone)]
pub(crate) struct Signals {
    /// Dispatch no more.
    halt: CancellationToken,
    /// The user asked, so calls in flight have only a short time to land.
    stop: CancellationToken,
}

/// Marks a job as this process's own until it is dropped.
pub(crate) struct Registration {
    engine: Arc<Engine>,
    quote: QuoteId,
    pub signals: Signals,
}

impl Signals {
    fn stop(&self) {
        self.stop.cancel();
        self.halt.cancel();
    }
}

impl Engine {
    /// Interrupts the runs of dead processes, and starts the background work, which ends with the last job after `closing`.
    pub async fn start(
        store: Box<dyn Store>,
        roster: Roster,
        settings: Settings,
        clock: Clock,
        listener: Option<Listener>,
    ) -> store::Result<Arc<Self>> {
        let (committer, inbox) = mpsc::unbounded_channel();
        let engine = Arc::new(Self {
            request_key: request_key(&*store).await?,
            store,
            hints: Hints::default(),
            contact: Contact::default(),
            roster: Arc::new(roster),
            team_rosters: Mutex::default(),
            limits: settings.limits,
            process: ProcessId::random(),
            watchers: Watchers::default(),
            feeds: LiveFeeds::default(),
            tasks: TaskTracker::new(),
            closing: CancellationToken::new(),
            client: Client::new(settings.network, settings.fetch),
            clock,
            listener,
            committer,
            jobs: Mutex::default(),
        });
        supervise::poll(&engine).await?;
        // A program that only ever runs briefly still deletes what has expired.
        engine.store.sweep(engine.now()).await?;
        let background = engine.clone();
        tokio::spawn(async move {
            tokio::select! {
                () = commit::serve(background.clone(), inbox) => {}
                () = supervise::serve(background.clone()) => {}
                () = background.closed() => {}
            }
            background.watchers.close();
        });
        Ok(engine)
    }

    pub async fn closed(&self) {
        self.closing.cancelled().await;
        self.tasks.close();
        self.tasks.wait().await;
    }

    pub fn tell(&self, happening: Happening<'_>) {
        self.listener.iter().for_each(|listener| listener(happening));
    }

    /// To the microsecond, which is all that a store has to keep.
    pub fn now(&self) -> Timestamp {
        let now = (self.clock)();
        Timestamp::from_microsecond(now.as_microsecond()).unwrap_or(now)
    }

    /// The keyring is read every time, since another process may have changed it.
    pub async fn vendors(&self, snapshot: &mut dyn Snapshot, team: TeamId) -> store::Result<Vendors> {
        let Some(keyring) = snapshot.keyring(team).await? else {
            return Ok(Vendors { roster: self.roster.clone(), team: Some(team) });
        };
        let mut rosters = self.team_rosters();
        let roster = match rosters.get(&team) {
            Some(known) if known.keyring.as_ref() == Some(&keyring) => known.clone(),
            earlier => Arc::new(self.roster.with(keyring, earlier.map(Arc::as_ref))),
        };
        rosters.insert(team, roster.clone());
        Ok(Vendors { roster, team: Some(team) })
    }

    fn team_rosters(&self) -> MutexGuard<'_, HashMap<TeamId, Arc<Roster>>> {
        self.team_rosters.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn lease(&self) -> Lease {
        Lease { process: self.process, expires_at: self.now() + self.limits.lease }
    }

    /// To be called before the job is committed, or the supervisor could take it for lost.
    pub fn register(self: &Arc<Self>, run: RunId, quote: QuoteId) -> Registration {
        let signals = Signals { halt: self.closing.child_token(), stop: CancellationToken::new() };
        self.local_jobs().insert(quote, (run, signals.clone()));
        Registration { engine: self.clone(), quote, signals }
    }

    pub fn stop_local_jobs(&self, run: RunId) {
        self.local_jobs().values().filter(|(of, _)| *of == run).for_each(|(_, signals)| signals.stop());
    }

    /// Applies steps in a transaction of their own, and fails if the store is away.
    pub async fn apply_now(&self, steps: &[Step]) -> store::Result<Vec<Receipt>> {
        self.apply(self.store.write().await, steps).await
    }

    async fn apply(&self, begun: store::Result<Box<dyn Transaction>>, steps: &[Step]) -> store::Result<Vec<Receipt>> {
        let applied = async { batch::apply(begun?, steps, self.now(), &self.roster.settings).await };
        let (receipts, changed) = self.contact.note(applied.await, self.now())?;
        self.publish(changed);
        Ok(receipts)
    }

    /// Tells this process and the others of runs that it has just saved.
    pub fn publish(&self, runs: impl IntoIterator<Item = Run>) {
        for run in runs {
            self.hints.add(run.id);
            self.watchers.publish(run);
        }
    }

    /// Takes in a run as the store has it, which another process may have stopped.
    fn notice(&self, run: Run) {
        for job in run.jobs.iter().filter(|job| job.stopping) {
            self.local_jobs().get(&job.quote).inspect(|(_, signals)| signals.stop());
        }
        self.watchers.publish(run);
    }

    /// Saves this process's lease, which also shows whether anything can be saved.
    pub async fn renew_lease(&self) -> store::Result<()> {
        let changes = Changes { leases: vec![self.lease()], ..Changes::default() };
        self.contact.note(async { self.store.write().await?.commit(changes).await }.await, self.now())
    }

    /// Puts a step in line for a shared commit at once; the future only waits for its receipt.
    fn submit(&self, step: Step) -> impl Future<Output = Option<Receipt>> + use<> {
        let (sender, receipt) = oneshot::channel();
        let sent = self.committer.send((step, sender));
        async move { sent.ok().and(receipt.await.ok()) }
    }

    fn local_jobs(&self) -> MutexGuard<'_, HashMap<QuoteId, (RunId, Signals)>> {
        self.jobs.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// It is a record like any other, so it outlasts a change of the key that encrypts it.
async fn request_key(store: &dyn Store) -> store::Result<RequestKey> {
    const NAME: &str = "request-key";
    if let Some(key) = store.read().await?.memo(NAME).await? {
        return Ok(key);
    }
    let mut transaction = store.write().await?;
    transaction.lock(&[Lock::Insights]).await?;
    let key = <dyn Snapshot>::memo(&mut *transaction, NAME).await?.unwrap_or_else(RequestKey::random);
    transaction.commit(Changes { memos: vec![Memo::new(NAME, &key)?], ..Changes::default() }).await.map(|()| key)
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.engine.local_jobs().remove(&self.quote);
    }
}
