//! Everything that pages, the API and the CLI share.

use std::fs::File;
use std::num::NonZeroU16;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use arena_core::catalog::Catalog;
use arena_core::comparison::Comparison;
use arena_core::settings::Settings;
use arena_core::{Arena, Caller, Happening, OpenError, RunError, RunId};

use crate::accounts::Accounts;
use crate::error::WebError;
use crate::home::Home;
use crate::monitoring::Metrics;
use crate::sandbox::{self, Sandbox, Tempo};
use crate::services::Http;
use crate::services::analytics::Analytics;
use crate::site::Site;
use crate::sql::{Database, SqlStore};
use crate::streams::Streams;

pub(crate) const DEFAULT_LISTEN: &str = "127.0.0.1:8787";
/// Where a server last listened, so that `arena login` can point there.
pub(crate) const LAST_ORIGIN: &str = "origin";

/// An open installation. Clones share it.
#[derive(Clone)]
pub struct App {
    /// The engine.
    pub arena: Arena,
    /// Users and their credentials.
    pub accounts: Accounts,
    pub(crate) database: Database,
    pub(crate) store: SqlStore,
    pub(crate) site: Arc<Site>,
    pub(crate) http: Arc<Http>,
    pub(crate) analytics: Analytics,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) streams: Arc<Streams>,
    _in_use: Arc<File>,
    sandbox: Option<Arc<Sandbox>>,
}

impl App {
    /// Opens an installation, creating it on first use.
    pub async fn open(home: &Home) -> Result<Self> {
        let catalog = home.catalog()?;
        let (settings, site) = home.settings(&catalog)?;
        Self::assemble(home, catalog, settings, site).await
    }

    /// Opens the demo: simulated vendors and credit, in a database of its own. Of the settings it keeps only the limits and the site.
    pub async fn open_demo(home: &Home) -> Result<Self> {
        let catalog = home.catalog()?;
        let (sandbox, simulated, mut settings) = Sandbox::start(&catalog, Tempo::Lifelike).await?;
        let (real, site) = home.settings(&catalog)?;
        settings.limits = real.limits;
        let (home, site) = (home.of_demo(), Site { services: Default::default(), url: None, ..site });
        let app = Self::assemble(&home, simulated, settings, site).await?;
        if app.arena.account(Caller::OWNER.team).await?.postings == 0 {
            app.arena.grant(Caller::OWNER.team, sandbox::CREDIT).await?;
        }
        Ok(Self { sandbox: Some(Arc::new(sandbox)), ..app })
    }

    async fn assemble(home: &Home, catalog: Catalog, settings: Settings, site: Site) -> Result<Self> {
        let _in_use = Arc::new(home.in_use()?);
        let (database, store) = home.store().await?;
        let (accounts, http) =
            (Accounts::open(store.clone()).await?, Arc::new(Http::new(settings.network.proxy.clone())));
        if let Some(email) = &site.services.auth.owner_email {
            accounts.name_owner(email).await?;
        }
        let analytics = Analytics::start(site.services.posthog.clone(), http.clone(), accounts.clone());
        let metrics = Arc::new(Metrics::new());
        let listeners = (analytics.clone(), metrics.clone());
        let listener = move |happening: Happening<'_>| {
            listeners.0.hear(happening);
            listeners.1.hear(happening);
        };
        let builder = Arena::builder(store.clone()).catalog(catalog).settings(settings);
        let arena = match builder.listener(listener).open().await {
            Err(OpenError::Store(error)) => return Err(error.into()),
            opened => opened.with_context(|| home.settings_path().display().to_string())?,
        };
        Ok(Self {
            arena,
            accounts,
            database,
            store,
            site: Arc::new(site),
            http,
            analytics,
            metrics,
            streams: Arc::default(),
            _in_use,
            sandbox: None,
        })
    }

    /// Where users reach a path. It never comes from a request, whose `Host` anyone can set.
    pub(crate) async fn address(&self, path: &str) -> Result<String, WebError> {
        let origin = match &self.site.url {
            Some(url) => url.origin().ascii_serialization(),
            None => self.database.fact(LAST_ORIGIN).await?.unwrap_or_else(|| format!("http://{DEFAULT_LISTEN}")),
        };
        Ok(origin + path)
    }

    /// Gives a demo's leaderboards something to show.
    pub(crate) async fn make_demo_history(&self, home: &Home) -> Result<()> {
        if !self.is_demo() {
            return Ok(());
        }
        let (_sandbox, simulated, mut settings) = Sandbox::start(&home.catalog()?, Tempo::Instant).await?;
        (settings.limits.active_runs, settings.limits.starts_per_hour) = (u32::MAX, u32::MAX);
        // Thousands of calls at once would overflow the sandbox's backlog and, on a slow machine, hold up the lease.
        settings.limits.lease = Duration::from_mins(2);
        settings
            .vendors
            .iter_mut()
            .filter(|(id, _)| *id != "jev")
            .for_each(|(_, it)| it.concurrency = NonZeroU16::new(6));
        let arena = Arena::builder(self.store.clone()).catalog(simulated).settings(settings).open().await?;
        let made = sandbox::history::make(&arena).await;
        arena.close().await;
        made
    }

    /// Whether its vendors and credit are simulated.
    pub fn is_demo(&self) -> bool {
        self.sandbox.is_some()
    }

    /// An object's JSON, marked if it is made up.
    pub(crate) fn labelled(&self, object: &impl serde::Serialize) -> serde_json::Value {
        let mut json = serde_json::json!(object);
        json["simulated"] = self.is_demo().into();
        json
    }

    /// Streams are cut at once, so the comparison that comes back has ended.
    pub(crate) async fn stop_comparison(&self, caller: Caller, id: RunId) -> Result<Comparison, RunError> {
        self.arena.stop(caller, id).await?;
        self.arena.wait(caller, id).await?;
        self.arena.comparison(caller, id).await
    }

    /// Lets calls in flight land, and closes the database.
    pub async fn close(&self) {
        self.arena.close().await;
        self.analytics.flush().await;
        self.database.close().await;
    }
}
