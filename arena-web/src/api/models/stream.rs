//! A comparison as server-sent events. Each connection starts from the first token, so attaching again misses nothing.

use arena_core::comparison::{Comparison, Response};
use arena_core::{Cell, RunError, RunId};
use axum::extract::State;
use axum::response::sse::Event;
use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};

use crate::api::Reply;
use crate::app::App;
use crate::extract::{SignedIn, Small};

#[derive(Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Attach {
    session_id: RunId,
    /// Only this model's answer. One that is hidden cannot be asked for by name.
    model_key: Option<String>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
enum Message<'a> {
    Reasoning { response_id: Cell, delta: &'a str },
    Text { response_id: Cell, delta: &'a str },
    Done { response: &'a Response },
    End { session: &'a Comparison },
}

/// How much of one answer a connection has been sent.
#[derive(Default)]
struct Sent {
    slot: usize,
    reasoning: usize,
    text: usize,
    is_done: bool,
}

impl Sent {
    fn rest<'a>(&mut self, response: &'a Response) -> impl Iterator<Item = Message<'a>> + use<'a> {
        let unsent = |whole: &'a str, sent: &mut usize| {
            whole.get(std::mem::replace(sent, whole.len())..).filter(|it| !it.is_empty())
        };
        let (response_id, was_done) = (response.id, std::mem::replace(&mut self.is_done, response.status.is_final()));
        let messages = [
            unsent(&response.reasoning, &mut self.reasoning).map(|delta| Message::Reasoning { response_id, delta }),
            unsent(&response.text, &mut self.text).map(|delta| Message::Text { response_id, delta }),
            (self.is_done && !was_done).then_some(Message::Done { response }),
        ];
        messages.into_iter().flatten()
    }
}

pub async fn attach(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Small(Attach { session_id, model_key }): Small<Attach>,
) -> Reply {
    let follower = app.arena.follow(caller, session_id).await?;
    let wanted = follower.comparison().responses.iter().filter(|it| model_key.is_none() || it.model_key == model_key);
    let sent: Vec<_> = wanted.map(|response| Sent { slot: response.id.slot, ..Sent::default() }).collect();
    if sent.is_empty() {
        return Err(RunError::NoSuchResult.into());
    }
    let batches = stream::unfold((follower, sent, true), async |(mut follower, mut sent, is_first)| {
        if !is_first && !follower.changed().await.ok()? {
            return None;
        }
        let session = follower.comparison();
        let messages = sent.iter_mut().flat_map(|sent| sent.rest(&session.responses[sent.slot]));
        let messages = messages.chain((!session.running).then_some(Message::End { session }));
        let events: Vec<_> = messages.filter_map(|message| Event::default().json_data(message).ok()).collect();
        Some((stream::iter(events), (follower, sent, false)))
    });
    app.stream(caller, batches.flatten())
}
