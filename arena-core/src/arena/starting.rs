//! Admission: the only way that anything comes to be spent.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::SignedDuration;

use super::quoting::trails;
use super::{Arena, RunError, StartError};
use crate::execute::{Action, Job, Registration, Step};
use crate::id::{Caller, QuoteId, RunId};
use crate::quote::{Purpose, Quote};
use crate::roster::Route;
use crate::run::Run;
use crate::schedule::Schedule;
use crate::store::{Changes, Lock, Snapshot, StoreError};
use crate::trail::wants;

impl Arena {
    /// Starts a quote, and returns its run without waiting for it. Starting it again only returns the run.
    pub async fn start(&self, caller: Caller, quote: QuoteId) -> Result<Run, StartError> {
        if self.engine.closing.is_cancelled() {
            return Err(StartError::Closing);
        }
        // On its own task, so that a caller who hangs up during the commit leaves no run without a driver.
        let arena = self.clone();
        self.engine
            .tasks
            .spawn(async move { arena.claim(caller, quote).await })
            .await
            .map_err(|_| StartError::Closing)?
    }

    /// Starts a quote that was made for more work in an existing run, and refuses any other.
    pub async fn start_for(&self, caller: Caller, run: RunId, quote: QuoteId) -> Result<Run, StartError> {
        let found = self.engine.store.read().await?.quote(quote).await?;
        found.filter(|quote| quote.run == run && quote.purpose != Purpose::Start).ok_or(RunError::NotFound)?;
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

    async fn claim(&self, caller: Caller, id: QuoteId) -> Result<Run, StartError> {
        let engine = &self.engine;
        let mut transaction = engine.store.write().await?;
        transaction.lock(&[Lock::User(caller.user), Lock::Team(caller.team)]).await?;
        let reader: &mut dyn Snapshot = &mut *transaction;
        let mut quote = reader.quote(id).await?.filter(|quote| quote.caller == caller).ok_or(RunError::NotFound)?;
        if quote.started {
            return Ok(self.started_run(reader, caller, quote.run).await?);
        }
        if engine.now() > quote.expires_at() {
            return Err(StartError::Expired);
        }
        let routes = self.routes(&quote)?;
        let (mut run, trails) = match quote.purpose {
            Purpose::Start => (self.quoted_run(&quote, engine.now()), BTreeMap::new()),
            Purpose::Resume { version } => {
                let run = self.started_run(reader, caller, quote.run).await?;
                if run.version != version {
                    return Err(StartError::RunChanged);
                }
                let trails = trails(reader, &run).await?;
                (run, trails)
            }
        };
        self.admit(reader, &quote).await?;
        let entries = reader.entries(run.id, 0..run.plan.entry_count).await?;
        if entries.len() != run.plan.entry_count as usize {
            return Err(StoreError::Damaged(format!("the list of run {} is incomplete", run.id)).into());
        }

        run.begin(&quote, engine.process);
        quote.started = true;
        let registration = engine.register(run.id, id);
        let changes = Changes {
            quotes: vec![quote],
            runs: vec![run.clone()],
            leases: vec![engine.lease()],
            ..Changes::default()
        };
        transaction.commit(changes).await?;
        engine.watchers.publish(run.clone());

        let schedule = Schedule::new(routes.len(), run.closed(), wants(&run.plan, &trails));
        let signals = registration.signals.clone();
        self.launch(
            Job { engine: engine.clone(), run: run.id, team: caller.team, quote: id, entries, routes, signals },
            schedule,
            registration,
        );
        Ok(run)
    }

    fn launch(&self, job: Job, schedule: Schedule, registration: Registration) {
        self.engine.tasks.spawn(async move {
            job.run(schedule).await;
            drop(registration);
        });
    }

    /// The route of each slot that the quote pays for, provided that its terms still hold.
    fn routes(&self, quote: &Quote) -> Result<Vec<Option<Arc<Route>>>, StartError> {
        let (plan, fields, unpriced) = (&quote.plan, quote.plan.fields(), quote.unpriced());
        let route = |(slot, offer): (usize, &crate::Offer)| match self.engine.roster.route(
            quote.caller.team,
            &offer.vendor,
            plan.task,
            &fields,
        ) {
            _ if unpriced.contains(slot) => Ok(None),
            Some(route) if route.offer == *offer => Ok(Some(route.clone())),
            _ => Err(StartError::CatalogChanged(offer.name.clone())),
        };
        plan.offers.iter().enumerate().map(route).collect()
    }

    async fn admit(&self, reader: &mut dyn Snapshot, quote: &Quote) -> Result<(), StartError> {
        let (limits, Caller { user, team }) = (&self.engine.limits, quote.caller);
        let available = reader.account(team).await?.balance;
        if !quote.is_affordable(available) {
            return Err(StartError::InsufficientCredit { needed: quote.required(), available });
        }
        let hour_ago = self.engine.now() - SignedDuration::from_hours(1);
        if quote.purpose == Purpose::Start && reader.starts_since(user, hour_ago).await? >= limits.starts_per_hour {
            return Err(StartError::TooManyStarts(limits.starts_per_hour));
        }
        if reader.running(Some(user)).await?.len() >= limits.active_runs as usize {
            return Err(StartError::TooManyActive(limits.active_runs));
        }
        Ok(())
    }
}
