//! Keeps a page up with a comparison. A frame carries only what is new, and the whole view when an answer ends.

use std::time::Duration;

use arena_core::comparison::{Comparison, Response, Stage};
use arena_core::{Caller, Follower, RunId};
use askama::Template;
use axum::extract::State;
use axum::response::IntoResponse;
use axum::response::sse::Event;
use futures_util::stream;

use super::answers::{MEASURES, Update};
use super::criteria::OwnCriteria;
use super::markdown::Growing;
use crate::app::App;
use crate::error::WebError;
use crate::extract::{Ids, SignedIn};

const FRAME: Duration = Duration::from_millis(80);

struct Connection {
    app: App,
    caller: Caller,
    own: OwnCriteria,
    follower: Follower,
    /// Absent before the first frame.
    drawn: Option<Outline>,
    sent: Vec<Sent>,
}

/// What the whole view has to be drawn again for.
#[derive(PartialEq)]
struct Outline {
    responses: Vec<(Stage, bool)>,
    is_running: bool,
}

#[derive(Default)]
struct Sent {
    text: Growing,
    reasoning: usize,
}

#[derive(Template)]
#[template(path = "models/growth.html")]
struct Growth<'a> {
    response: &'a Response,
    /// A new connection starts over, since the page may have part of the answer from an earlier one.
    swap: &'static str,
    reasoning: &'a str,
    settled: String,
    rest: String,
}

impl Outline {
    fn of(comparison: &Comparison) -> Self {
        let responses = comparison.responses.iter().map(|it| (it.status, it.model_key.is_some())).collect();
        Self { responses, is_running: comparison.running }
    }
}

impl Connection {
    async fn frame(&mut self) -> Option<String> {
        if self.drawn.as_ref().is_some_and(|drawn| drawn.is_running) {
            tokio::time::sleep(FRAME).await;
        }
        if self.drawn.is_some() && !self.follower.changed().await.ok()? {
            return None;
        }
        let (comparison, swap) =
            (self.follower.comparison(), if self.drawn.is_none() { "innerHTML" } else { "beforeend" });
        let mut frame = String::new();
        if self.drawn.replace(Outline::of(comparison)) != self.drawn {
            frame = Update::new(&self.app, self.caller, comparison.clone(), self.own.clone()).await.ok()?.to_string();
        }
        for (response, sent) in comparison.responses.iter().zip(&mut self.sent).filter(|(it, _)| !it.status.is_final())
        {
            let reasoning = response.reasoning.get(std::mem::replace(&mut sent.reasoning, response.reasoning.len())..);
            let (settled, rest) = sent.text.advance(&response.text);
            Growth { response, swap, reasoning: reasoning.unwrap_or_default(), settled, rest }
                .render_into(&mut frame)
                .ok()?;
        }
        // An event cannot carry a carriage return, which a model's text may have.
        Some(frame.replace('\r', ""))
    }
}

pub async fn events(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids(id): Ids<RunId>,
    own: OwnCriteria,
) -> Result<impl IntoResponse, WebError> {
    let follower = app.arena.follow(caller, id).await?;
    let sent = follower.comparison().responses.iter().map(|_| Sent::default()).collect();
    let frames = stream::unfold(
        Connection { app: app.clone(), caller, own, follower, drawn: None, sent },
        async |mut connection| Some((Event::default().data(connection.frame().await?), connection)),
    );
    app.stream(caller, frames)
}
