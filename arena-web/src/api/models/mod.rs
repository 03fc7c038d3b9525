//! Model Arena's routes, where a comparison is called a session.

mod stream;

use arena_core::comparison::{Category, Comparison, Criterion, VoteFilter};
use arena_core::{Cell, Family, RunId};
use axum::extract::{FromRequest, Request, State};
use axum::http::{HeaderName, header};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::json;

use super::Reply;
use super::replies::{Host, ModelPrice};
use super::requests::HistoryParams;
use crate::app::App;
use crate::error::WebError;
use crate::extract::{self, Fields, Ids, Params, SignedIn, Small};
use crate::question::{self, Question};

/// Room for the longest prompt and system prompt, however JSON escapes them.
const QUESTION_BODY: usize = 4 << 20;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/api/arena", get(history).post(start))
        .route("/api/arena/models", get(models))
        .route("/api/arena/attachments", post(upload))
        .route("/api/arena/quote", post(quote))
        .route("/api/arena/stream", post(stream::attach))
        .route("/api/arena/vote", post(vote).delete(retract))
        .route("/api/arena/scoreboard", get(scoreboard))
        .route("/api/arena/{id}", get(read).delete(delete))
        .route("/api/arena/{id}/stop", post(stop))
        .route("/api/arena/{id}/reveal", post(reveal))
        .route("/api/arena/{id}/export", post(export))
        .route("/api/arena/{id}/share", get(share_status).post(share).delete(revoke))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct VoteRequest {
    session_id: RunId,
    response_id: Cell,
    criterion: Criterion,
    category: Option<Category>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Retraction {
    session_id: RunId,
    criterion: Criterion,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct RevealRequest {
    response_id: Option<Cell>,
}

#[derive(Deserialize)]
#[serde(tag = "format", rename_all = "snake_case")]
enum Document {
    Markdown,
    Json,
}

impl FromRequest<App> for Question {
    type Rejection = WebError;

    async fn from_request(request: Request, _: &App) -> Result<Self, WebError> {
        extract::json(&extract::body(request, QUESTION_BODY).await?)
    }
}

fn reply(value: impl serde::Serialize) -> Reply {
    Ok(Json(value).into_response())
}

fn session(app: &App, comparison: &Comparison) -> Reply {
    reply(json!({"session": comparison, "simulated": app.is_demo()}))
}

async fn models(State(app): State<App>, SignedIn(caller): SignedIn) -> Reply {
    let hosts = app.arena.models(caller.team).await?;
    reply(
        json!({"pricesAsOf": app.arena.catalog().model_prices.date, "hosts": hosts.iter().map(Host::from).collect::<Vec<_>>()}),
    )
}

async fn upload(State(app): State<App>, SignedIn(caller): SignedIn, request: Request) -> Reply {
    let fields = Fields::of_upload(request, true).await?;
    let (name, bytes) =
        fields.file("file").ok_or_else(|| WebError::invalid("send a form with one part, named file"))?;
    let (id, label) = question::upload(&app, caller, name, bytes).await?;
    reply(json!({"attachment": {"id": id, "name": label.name, "media": label.media, "bytes": label.bytes}}))
}

async fn quote(State(app): State<App>, SignedIn(caller): SignedIn, question: Question) -> Reply {
    let (quote, balance) = (question.preview(&app, caller).await?, app.arena.account(caller.team).await?.balance);
    reply(json!({
        "estimateMicro": quote.estimate(),
        "requiredMicro": quote.required(),
        "balanceMicro": balance,
        "affordable": quote.is_affordable(balance),
        "maxCostMicro": quote.ceiling,
        "models": quote.plan.offers.iter().map(ModelPrice::from).collect::<Vec<_>>(),
        "simulated": app.is_demo(),
    }))
}

async fn start(State(app): State<App>, SignedIn(caller): SignedIn, question: Question) -> Reply {
    session(&app, &question.start(&app, caller).await?)
}

async fn read(State(app): State<App>, SignedIn(caller): SignedIn, Ids(id): Ids<RunId>) -> Reply {
    session(&app, &app.arena.comparison(caller, id).await?)
}

async fn history(State(app): State<App>, SignedIn(caller): SignedIn, Params(params): Params<HistoryParams>) -> Reply {
    let (runs, mut sessions) =
        (app.arena.history(caller, Some(Family::Model), params.before, params.limit()?).await?, Vec::new());
    for run in runs.iter().filter(|run| run.plan.entry_count == 1) {
        sessions.push(app.arena.comparison(caller, run.id).await?);
    }
    let next = runs.last().filter(|_| params.limit().is_ok_and(|limit| runs.len() == limit as usize)).map(|run| run.id);
    reply(json!({"sessions": sessions, "next": next}))
}

async fn stop(State(app): State<App>, SignedIn(caller): SignedIn, Ids(id): Ids<RunId>) -> Reply {
    session(&app, &app.stop_comparison(caller, id).await?)
}

async fn delete(State(app): State<App>, SignedIn(caller): SignedIn, Ids(id): Ids<RunId>) -> Reply {
    app.arena.delete(caller, id).await?;
    reply(json!({"ok": true}))
}

async fn reveal(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids(id): Ids<RunId>,
    Small(body): Small<RevealRequest>,
) -> Reply {
    session(&app, &app.arena.reveal(caller, id, body.response_id).await?)
}

async fn vote(State(app): State<App>, SignedIn(caller): SignedIn, Small(body): Small<VoteRequest>) -> Reply {
    let voted = app.arena.vote(caller, body.session_id, body.criterion, Some(body.response_id), body.category).await?;
    reply(json!({"votes": voted.votes, "session": voted}))
}

async fn retract(State(app): State<App>, SignedIn(caller): SignedIn, Small(body): Small<Retraction>) -> Reply {
    let voted = app.arena.vote(caller, body.session_id, body.criterion, None, None).await?;
    reply(json!({"votes": voted.votes, "session": voted}))
}

async fn scoreboard(State(app): State<App>, SignedIn(caller): SignedIn, Params(filter): Params<VoteFilter>) -> Reply {
    reply(app.arena.scoreboard(caller, &filter).await?)
}

async fn export(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids(id): Ids<RunId>,
    Params(document): Params<Document>,
) -> Reply {
    let comparison = app.arena.reveal(caller, id, None).await?;
    let (extension, kind, text) = match document {
        Document::Markdown => {
            let warning = if app.is_demo() { "Simulated: no real model wrote these answers.\n\n" } else { "" };
            ("md", "text/markdown; charset=utf-8", format!("{warning}{}", comparison.markdown()))
        }
        Document::Json => {
            ("json", "application/json", format!("{:#}\n", json!({"session": comparison, "simulated": app.is_demo()})))
        }
    };
    let name = format!("arena-{id}.{extension}");
    let disposition = (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{name}\""));
    Ok(([(header::CONTENT_TYPE, kind.to_owned()), disposition, (HeaderName::from_static("x-filename"), name)], text)
        .into_response())
}

async fn share_status(State(app): State<App>, SignedIn(caller): SignedIn, Ids(id): Ids<RunId>) -> Reply {
    reply(json!({"share": app.share_of(caller, id).await?}))
}

async fn share(State(app): State<App>, SignedIn(caller): SignedIn, Ids(id): Ids<RunId>) -> Reply {
    reply(json!({"share": app.share(caller, id).await?}))
}

async fn revoke(State(app): State<App>, SignedIn(caller): SignedIn, Ids(id): Ids<RunId>) -> Reply {
    app.revoke(caller, id).await?;
    reply(json!({"ok": true}))
}
