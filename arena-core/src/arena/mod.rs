//! The one facade that callers use.

mod access;
mod advising;
mod comparing;
mod credit;
mod error;
mod exporting;
mod feedback;
mod following;
mod keys;
mod quoting;
mod ranking;
mod reading;
mod recipes;
mod starting;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use error::{
    AdviceError, ExportError, FeedbackError, GrantError, KeyError, OpenError, QuoteError, RecipeError, RunError,
    StartError,
};
pub use following::Follower;
use jiff::Timestamp;
use tokio_util::sync::DropGuard;

use crate::catalog::Catalog;
use crate::execute::{Clock, Engine, Listener};
use crate::happening::Happening;
use crate::roster::Roster;
use crate::settings::{Limits, Settings};
use crate::store::Store;

/// Quotes, runs and reads. Clones are cheap and share one engine.
///
/// Runs execute in the background on the tokio runtime that opened it. Dropping the last clone
/// ends dispatch; [`Arena::close`] also waits for the calls in flight.
#[derive(Clone)]
pub struct Arena {
    engine: Arc<Engine>,
    _close_on_drop: Arc<DropGuard>,
}

/// Sets up an [`Arena`].
#[must_use]
pub struct Builder {
    store: Box<dyn Store>,
    catalog: Option<Catalog>,
    settings: Settings,
    clock: Clock,
    listener: Option<Listener>,
}

impl Builder {
    /// Replaces [the built-in catalog](Catalog::builtin).
    pub fn catalog(self, catalog: Catalog) -> Self {
        Self { catalog: Some(catalog), ..self }
    }

    /// Sets keys, prices and limits.
    pub fn settings(self, settings: Settings) -> Self {
        Self { settings, ..self }
    }

    /// Replaces the system clock for expiry, leases and time stamps.
    pub fn clock(self, now: impl Fn() -> Timestamp + Send + Sync + 'static) -> Self {
        Self { clock: Arc::new(now), ..self }
    }

    /// Has a function told what happens. It must not block.
    pub fn listener(self, listener: impl Fn(Happening<'_>) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Box::new(listener)), ..self }
    }

    /// Opens it. Runs whose process has died become `interrupted`; no vendor is called.
    pub async fn open(self) -> Result<Arena, OpenError> {
        let roster = Roster::new(self.catalog.unwrap_or_else(Catalog::builtin), self.settings.clone())?;
        let engine = Engine::start(self.store, roster, self.settings, self.clock, self.listener).await?;
        Ok(Arena { _close_on_drop: Arc::new(engine.closing.clone().drop_guard()), engine })
    }
}

impl Arena {
    /// Begins setting one up on a store.
    pub fn builder(store: impl Store) -> Builder {
        Builder {
            store: Box::new(store),
            catalog: None,
            settings: Settings::default(),
            clock: Arc::new(Timestamp::now),
            listener: None,
        }
    }

    /// Every vendor it knows.
    pub fn catalog(&self) -> &Catalog {
        &self.engine.roster.catalog
    }

    /// The limits in force.
    pub fn limits(&self) -> &Limits {
        &self.engine.limits
    }

    /// Whether it is taking work, can read its store, and has not failed to save since it last did.
    pub async fn is_ready(&self) -> bool {
        let read = async { self.engine.store.read().await?.leases().await };
        !self.engine.closing.is_cancelled() && !self.engine.contact.cannot_save() && read.await.is_ok()
    }

    /// Ends dispatch and waits for the calls in flight. Unfinished runs become `interrupted`, and can be resumed.
    pub async fn close(&self) {
        self.engine.closing.cancel();
        self.engine.closed().await;
    }
}
