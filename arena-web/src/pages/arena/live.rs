//! A run's live updates. Each is the whole view, so a connection that was dropped has missed nothing.
//!
//! They are drawn one at a time and shared by all who watch the same view. A crowd therefore gets its
//! updates less often, and takes nothing from pages or runs.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use arena_core::{Caller, RunId, Watch};
use axum::Extension;
use axum::extract::State;
use axum::response::Response;
use axum::response::sse::Event;
use futures_util::stream;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep_until};

use super::run::{RunView, View};
use crate::app::App;
use crate::error::WebError;
use crate::extract::{Ids, Params, SignedIn};

/// The least time between two updates of one connection.
const GAP: Duration = Duration::from_millis(60);
/// A longer draw was waiting for the database, and not using the processor.
const LONGEST_REST: Duration = Duration::from_millis(10);

struct Frame {
    version: u64,
    is_running: bool,
    event: Event,
}

#[derive(Default)]
pub struct Easel {
    frames: HashMap<(RunId, View), Weak<Frame>>,
    free_at: Option<Instant>,
}

struct Connection {
    app: App,
    easel: Arc<Mutex<Easel>>,
    caller: Caller,
    key: (RunId, View),
    watch: Watch,
    last: Option<(Arc<Frame>, Instant)>,
}

pub async fn events(
    State(app): State<App>,
    Extension(easel): Extension<Arc<Mutex<Easel>>>,
    SignedIn(caller): SignedIn,
    Ids(id): Ids<RunId>,
    Params(view): Params<View>,
) -> Result<Response, WebError> {
    let watch = app.arena.watch(caller, id).await?;
    let connection = Connection { app: app.clone(), easel, caller, key: (id, view), watch, last: None };
    app.stream(caller, stream::unfold(connection, async |mut connection| Some((connection.next().await?, connection))))
}

impl Connection {
    async fn next(&mut self) -> Option<Event> {
        if let Some((frame, at)) = &self.last {
            frame.is_running.then_some(())?;
            sleep_until(*at + GAP).await;
        }
        let mut version = self.watch.next().await?.version;
        while self.last.as_ref().is_some_and(|(frame, _)| frame.version >= version) {
            version = self.watch.next().await?.version;
        }
        let (began, frame) = (Instant::now(), self.frame(version).await?);
        Some(self.last.insert((frame, began)).0.event.clone())
    }

    /// Only a run's creator gets this far, so whoever drew a frame of it drew the same.
    async fn frame(&self, least_version: u64) -> Option<Arc<Frame>> {
        let mut easel = self.easel.lock().await;
        if let Some(frame) =
            easel.frames.get(&self.key).and_then(Weak::upgrade).filter(|it| it.version >= least_version)
        {
            return Some(frame);
        }
        if let Some(free_at) = easel.free_at.filter(|at| *at > Instant::now()) {
            sleep_until(free_at).await;
        }
        let (began, shown) =
            (Instant::now(), RunView::update(&self.app, self.caller, self.key.0, self.key.1).await.ok()?);
        // An event cannot carry a carriage return, which a vendor's text may have.
        let event = Event::default().data(shown.to_string().replace('\r', " "));
        let frame = Arc::new(Frame { version: shown.run().version, is_running: shown.run().is_running(), event });
        easel.frames.retain(|_, frame| frame.strong_count() > 0);
        easel.frames.insert(self.key, Arc::downgrade(&frame));
        easel.free_at = Some(Instant::now() + began.elapsed().min(LONGEST_REST));
        Some(frame)
    }
}
