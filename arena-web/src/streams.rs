//! Server-sent events: how many connections may be open, and how they end.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Mutex, MutexGuard, PoisonError};

use arena_core::{Caller, UserId};
use axum::http::StatusCode;
use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Response, Sse};
use futures_util::{Stream, StreamExt};
use tokio_util::sync::CancellationToken;

use crate::app::App;
use crate::error::WebError;

const MOST_PER_USER: u32 = 2_000;
const MOST_IN_ALL: i64 = 10_000;

#[derive(Default)]
pub struct Streams {
    open: Mutex<HashMap<UserId, u32>>,
    /// Cancelled when the server is to stop.
    pub leaving: CancellationToken,
}

/// Counts for as long as its stream lasts.
struct Place(App, UserId);

impl App {
    pub(crate) fn stream(
        &self,
        caller: Caller,
        events: impl Stream<Item = Event> + Send + 'static,
    ) -> Result<Response, WebError> {
        let (own, others) = (
            *self.streams.open().entry(caller.user).and_modify(|count| *count += 1).or_insert(1),
            self.metrics.streams.inc(),
        );
        let place = Place(self.clone(), caller.user);
        let most = self.site.event_streams_per_user.unwrap_or(MOST_PER_USER);
        if own > most || others >= MOST_IN_ALL {
            let limits =
                format!("at most {most} event streams can be open for a user, and {MOST_IN_ALL} in all; close some");
            return Err(WebError::new(StatusCode::TOO_MANY_REQUESTS, limits));
        }
        let end = async move { place.0.streams.leaving.cancelled().await };
        let events = Sse::new(events.map(Ok::<_, Infallible>).take_until(end)).keep_alive(KeepAlive::default());
        Ok(([("x-accel-buffering", "no")], events).into_response())
    }
}

impl Streams {
    fn open(&self) -> MutexGuard<'_, HashMap<UserId, u32>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.0.metrics.streams.dec();
        let mut open = self.0.streams.open();
        if *open.entry(self.1).and_modify(|count| *count -= 1).or_default() == 0 {
            open.remove(&self.1);
        }
    }
}
