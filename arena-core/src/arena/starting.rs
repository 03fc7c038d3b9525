//! Admission: the only way that anything comes to be spent.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::SignedDuration;
use tracing::Instrument;

use super::reading::{read_entries, read_row, read_trails};
use super::{Arena, RunError, StartError, access};
use crate::attempt::{Cell, Subject};
use crate::entry::Entry;
use crate::execute::{Action, Inputs, Job, Step};
use crate::happening::Happening;
use crate::id::{Caller, QuoteId, RunId};
use crate::output::Finding;
use crate::plan::Slots;
use crate::quote::{Calls, Purpose, Quote};
use crate::roster::Route;
use crate::run::Run;
use crate::schedule::Schedule;
use crate::store::{Changes, Lock, Snapshot};
use crate::trail::{Trail, Want, wants};
use crate::vendors::Vendors;

const MOST_TRIES: usize = 4;
const MOST_VERIFIES: usize = 16;

type Unsaved = (Quote, Arc<[Entry]>);

/// What a job begins with.
struct Work {
    inputs: Inputs,
    schedule: Schedule,
    opening: Option<Action>,
}

impl Arena {
    /// Starts a quote, and returns its run without waiting for it. Starting it again only returns the run.
    pub async fn start(&self, caller: Caller, quote: QuoteId) -> Result<Run, StartError> {
        self.spawn_claim(caller, quote, None).await
    }

    /// Saves a quote for a list without a file and starts it, in one commit. One of its id that has been started stands instead.
    pub(super) async fn start_unsaved(&self, quote: Quote, entries: Arc<[Entry]>) -> Result<Run, StartError> {
        self.spawn_claim(quote.caller, quote.id, Some((quote, entries))).await
    }

    async fn spawn_claim(&self, caller: Caller, quote: QuoteId, unsaved: Option<Unsaved>) -> Result<Run, StartError> {
        if self.engine.closing.is_cancelled() {
            return Err(StartError::Closing);
        }
        // On its own task, so that a caller who hangs up during the commit leaves no run without a driver.
        let arena = self.clone();
        let claim = self.engine.tasks.spawn(async move { arena.claim(caller, quote, unsaved).await }.in_current_span());
        claim.await.map_err(|_| StartError::Closing)?.map(Run::redacted)
    }

    /// Starts a quote that was made for this purpose in this run, and refuses any other.
    pub async fn start_for(
        &self,
        caller: Caller,
        run: RunId,
        purpose: Purpose,
        quote: QuoteId,
    ) -> Result<Run, StartError> {
        let found = self.engine.store.read().await?.quote(quote).await?;
        found.filter(|quote| quote.run == run && quote.purpose == purpose).ok_or(RunError::NotFound)?;
        self.start(caller, quote).await
    }

    /// Ends a run's dispatch, in whichever process it runs. Calls in flight get five seconds to land.
    pub async fn stop(&self, caller: Caller, id: RunId) -> Result<Run, RunError> {
        if self.run(caller, id).await?.is_running() {
            self.engine.stop_local_jobs(id);
            self.engine.apply_now(&[Step { run: id, team: caller.team, action: Action::Stop }]).await?;
        }
        self.run(caller, id).await
    }

    async fn claim(&self, caller: Caller, id: QuoteId, unsaved: Option<Unsaved>) -> Result<Run, StartError> {
        let engine = &self.engine;
        let mut transaction = engine.store.write().await?;
        transaction.lock(&[Lock::User(caller.user), Lock::Team(caller.team)]).await?;
        let reader: &mut dyn Snapshot = &mut *transaction;
        let (unsaved, entries) = unsaved.unzip();
        let mut quote =
            reader.quote(id).await?.or(unsaved).filter(|quote| quote.caller == caller).ok_or(RunError::NotFound)?;
        if quote.started {
            return Ok(self.started_run(reader, caller, quote.run).await?);
        }
        if engine.now() > quote.expires_at() {
            return Err(StartError::Expired);
        }
        if access::is_revoked(reader, caller.pass).await? {
            return Err(StartError::Revoked);
        }
        quote.caller = caller;
        let routes = routes(&engine.vendors(reader, caller.team).await?, &quote)?;
        let mut run = match quote.purpose {
            Purpose::Start => self.quoted_run(&quote, engine.now()),
            _ => self.started_run(reader, caller, quote.run).await?,
        };
        let Work { mut inputs, schedule, opening } = work(reader, &run, &quote, entries.as_deref()).await?;
        if run.plan.chat.as_ref().is_some_and(|setup| !setup.attachments.is_empty()) {
            inputs.attachments = reader.attachments(run.id).await?;
        }
        let sample = self.sample_of(reader, &run, &quote).await?;
        self.admit(reader, &run, &quote).await?;
        let is_call = run.plan.is_call() && quote.purpose == Purpose::Start;
        let memos = if is_call { vec![self.count_call(reader, caller.team).await?] } else { Vec::new() };

        run.begin(&quote, engine.process, engine.now());
        quote.started = true;
        let (registration, plan, purpose) = (engine.register(run.id, id), quote.plan.clone(), quote.purpose);
        let feeds = (plan.chat.is_some() && plan.entry_count == 1).then(|| engine.feeds.open(run.id, &routes));
        let changes = Changes {
            quotes: vec![quote],
            lists: entries.map(|entries| (run.id, entries)).into_iter().collect(),
            runs: sample.into_iter().chain([run.clone()]).collect(),
            leases: vec![engine.lease()],
            memos,
            ..Changes::default()
        };
        transaction.commit(changes).await?;
        engine.publish([run.clone()]);
        let is_new = purpose == Purpose::Start;
        if is_new {
            engine.tell(Happening::Started(&run));
        }

        let signals = registration.signals.clone();
        let job = Job {
            engine: engine.clone(),
            run: run.id,
            caller,
            is_new,
            quote: id,
            plan,
            inputs,
            routes,
            feeds,
            signals,
        };
        engine.tasks.spawn(async move {
            job.run(schedule, opening).await;
            drop(registration);
        });
        Ok(run)
    }

    /// The sample that a run begins the rest of, marked so that no second one can, and kept for as long as that run is.
    async fn sample_of(&self, reader: &mut dyn Snapshot, run: &Run, quote: &Quote) -> Result<Option<Run>, StartError> {
        let Some((id, _)) = run.plan.rest_of().filter(|_| quote.purpose == Purpose::Start) else { return Ok(None) };
        let sample = Some(self.started_run(reader, run.caller, id).await?).filter(|sample| sample.rest.is_none());
        let sample = sample.ok_or(StartError::RunChanged)?;
        Ok(Some(Run { rest: Some(run.id), keep_until: run.keep_until, version: sample.version + 1, ..sample }))
    }

    async fn admit(&self, reader: &mut dyn Snapshot, run: &Run, quote: &Quote) -> Result<(), StartError> {
        let (limits, Caller { user, team, .. }) = (&self.engine.limits, quote.caller);
        let available = reader.account(team).await?.balance;
        if !quote.is_affordable(available) {
            return Err(StartError::InsufficientCredit { needed: quote.required(), available });
        }
        let hour_ago = self.engine.now() - SignedDuration::from_hours(1);
        let kind = std::mem::discriminant(&quote.purpose);
        let alike = run.jobs.iter().filter(|job| std::mem::discriminant(&job.purpose) == kind).count();
        let active = |runs: Vec<Run>| runs.iter().filter(|run| !run.plan.is_call()).count();
        match quote.purpose {
            Purpose::Start if run.plan.is_call() => Ok(()),
            Purpose::Start if reader.starts_since(user, hour_ago).await? >= limits.starts_per_hour => {
                Err(StartError::TooManyStarts(limits.starts_per_hour))
            }
            Purpose::Try(_) if alike >= MOST_TRIES => Err(StartError::TooManyExtraCalls(MOST_TRIES)),
            Purpose::Verify(_) if alike >= MOST_VERIFIES => Err(StartError::TooManyExtraCalls(MOST_VERIFIES)),
            _ if !run.is_running() && active(reader.running(Some(user)).await?) >= limits.active_runs as usize => {
                Err(StartError::TooManyActive(limits.active_runs))
            }
            _ => Ok(()),
        }
    }
}

/// The route of each slot that the quote pays for, provided that its terms still hold.
fn routes(vendors: &Vendors, quote: &Quote) -> Result<Vec<Option<Arc<Route>>>, StartError> {
    let priced = quote.priced();
    let routes = quote.plan.slots().enumerate().map(|(slot, offer)| match vendors.route(&quote.plan, slot) {
        _ if !priced.contains(slot) => Ok(None),
        Some(route) if route.offer == *offer => Ok(Some(route)),
        _ => Err(StartError::CatalogChanged(offer.name.clone())),
    });
    routes.collect()
}

/// Fails if what the quote priced is no longer there to be done.
async fn work(
    reader: &mut dyn Snapshot,
    run: &Run,
    quote: &Quote,
    unsaved: Option<&[Entry]>,
) -> Result<Work, StartError> {
    let holds = |condition: bool| if condition { Ok(()) } else { Err(StartError::RunChanged) };
    let (plan, open) = (&quote.plan, quote.priced());
    holds(run.fits(quote))?;
    let (Purpose::Try(cell) | Purpose::Verify(cell)) = quote.purpose else {
        let mut trails = BTreeMap::new();
        if quote.purpose == Purpose::Resume {
            trails = read_trails(reader, run).await?;
            holds(run.can_resume() && Calls::owed(plan, open, &trails) == quote.calls)?;
        }
        let entries = match unsaved {
            Some(entries) => entries.to_vec(),
            None => read_entries(reader, run, 0..plan.entry_count).await?,
        };
        let inputs = Inputs::new(0, entries);
        let unchecked = |trail: &Trail| trail.finders().first().copied().filter(|_| !trail.owed(plan).is_empty());
        let finders: Vec<Cell> = trails.range(Subject::CONTACTS).filter_map(|(_, trail)| unchecked(trail)).collect();
        for finders in finders.chunks(256) {
            for hit in reader.attempts(run.id, finders).await? {
                if let Some((finding, Some(contact))) =
                    hit.answer.output.map(|it| Finding::of(plan, hit.cell.slot, &it))
                {
                    inputs.add_contact(finding.mark, contact);
                }
            }
        }
        return Ok(Work { inputs, schedule: Schedule::new(open, wants(plan, open, &trails)), opening: None });
    };
    let row = read_row(reader, run, cell).await?;
    let (result, inputs) = (&row.results[cell.slot], Inputs::new(row.index, vec![row.entry.clone()]));
    if quote.purpose == Purpose::Try(cell) {
        holds(result.can_try)?;
        let want = Want { subject: cell.subject, slots: Slots::only(cell.slot), later: false };
        return Ok(Work { inputs, schedule: Schedule::new(open, [want]), opening: None });
    }
    let found = result.output().filter(|_| result.can_verify).map(|output| Finding::of(plan, cell.slot, output));
    let Some((Finding { mark, .. }, Some(contact))) = found else { return Err(StartError::RunChanged) };
    inputs.add_contact(mark, contact);
    let opening = Some(Action::Verify { quote: quote.id, hit: cell, contact: mark });
    Ok(Work { inputs, schedule: Schedule::new(open, []), opening })
}
