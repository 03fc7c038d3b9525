//! Model Arena's routes, where a comparison is called a session.

pub mod replies;
mod stream;

use arena_core::comparison::{Category, Comparison, Criterion, Scoreboard, VoteFilter};
use arena_core::{Cell, Family, RunId};
use axum::Json;
use axum::extract::{FromRequest, Request, State};
use axum::http::{HeaderName, header};
use axum::response::IntoResponse;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use self::replies::{Host, Hosts, Link, ModelPrice, ModelQuote, Session, Sessions, Upload, Uploaded, Voted};
use super::Reply;
use super::replies::Done;
use super::requests::HistoryParams;
use crate::app::App;
use crate::error::WebError;
use crate::extract::{self, Fields, Ids, Params, SignedIn, Small};
use crate::question::{self, Question};
use crate::routes::Routes;

/// Room for the longest prompt and system prompt, however JSON escapes them.
const QUESTION_BODY: usize = 4 << 20;

#[rustfmt::skip]
pub fn routes() -> Routes {
    Routes::default()
        .under("/api/arena")
        .get("", history).asks::<HistoryParams>().gives::<Sessions>("Past comparisons, newest first")
        .post("", start).takes::<Question>().gives::<Session>("Put a prompt to up to four models")
        .get("/models", models).gives::<Hosts>("The models that can be called")
        .post("/attachments", upload).takes_form(&["file"]).gives::<Uploaded>("Keep a file for a prompt")
        .post("/quote", quote).takes::<Question>().gives::<ModelQuote>("Price a prompt")
        .post("/stream", stream::attach).takes::<stream::Attach>().sends(&["text/event-stream"], "Follow a comparison's answers")
        .post("/vote", vote).takes::<VoteRequest>().gives::<Voted>("Vote for an answer")
        .delete("/vote", retract).takes::<Retraction>().gives::<Voted>("Take a vote back")
        .get("/scoreboard", scoreboard).asks::<VoteFilter>().gives::<Scoreboard>("What your votes add up to")
        .under("/api/arena/{id}")
        .get("", read).gives::<Session>("A comparison")
        .delete("", delete).gives::<Done>("Delete it")
        .post("/stop", stop).gives::<Session>("Cut its answers off")
        .post("/reveal", reveal).takes::<RevealRequest>().gives::<Session>("Reveal its models, or one")
        .post("/export", export).asks::<ExportParams>().sends(&["text/markdown", "application/json"], "It as a file, which reveals its models")
        .get("/share", share_status).gives::<Link>("Its public link, if it has one")
        .post("/share", share).gives::<Link>("Make that link, which reveals its models")
        .delete("/share", revoke).gives::<Done>("End that link")
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct VoteRequest {
    session_id: RunId,
    response_id: Cell,
    criterion: Criterion,
    category: Option<Category>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Retraction {
    session_id: RunId,
    criterion: Criterion,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct RevealRequest {
    response_id: Option<Cell>,
}

#[derive(Deserialize, JsonSchema)]
struct ExportParams {
    format: Document,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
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
    reply(Session { session: comparison, simulated: app.is_demo() })
}

async fn models(State(app): State<App>, SignedIn(caller): SignedIn) -> Reply {
    let hosts = app.arena.models(caller.team).await?;
    reply(Hosts { prices_as_of: &app.arena.catalog().model_prices.date, hosts: hosts.iter().map(Host::from).collect() })
}

async fn upload(State(app): State<App>, SignedIn(caller): SignedIn, request: Request) -> Reply {
    let fields = Fields::of_upload(request, true).await?;
    let (name, bytes) =
        fields.file("file").ok_or_else(|| WebError::invalid("send a form with one part, named file"))?;
    let (id, label) = question::upload(&app, caller, name, bytes).await?;
    reply(Uploaded { attachment: Upload { id, label } })
}

async fn quote(State(app): State<App>, SignedIn(caller): SignedIn, question: Question) -> Reply {
    let (quote, balance) = (question.preview(&app, caller).await?, app.arena.account(caller.team).await?.balance);
    reply(ModelQuote {
        estimate_micro: quote.estimate(),
        required_micro: quote.required(),
        balance_micro: balance,
        affordable: quote.is_affordable(balance),
        max_cost_micro: quote.ceiling,
        models: quote.plan.offers.iter().map(ModelPrice::from).collect(),
        simulated: app.is_demo(),
    })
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
    reply(Sessions { sessions, next })
}

async fn stop(State(app): State<App>, SignedIn(caller): SignedIn, Ids(id): Ids<RunId>) -> Reply {
    session(&app, &app.stop_comparison(caller, id).await?)
}

async fn delete(State(app): State<App>, SignedIn(caller): SignedIn, Ids(id): Ids<RunId>) -> Reply {
    app.arena.delete(caller, id).await?;
    reply(Done::OK)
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
    reply(Voted { votes: &voted.votes, session: &voted })
}

async fn retract(State(app): State<App>, SignedIn(caller): SignedIn, Small(body): Small<Retraction>) -> Reply {
    let voted = app.arena.vote(caller, body.session_id, body.criterion, None, None).await?;
    reply(Voted { votes: &voted.votes, session: &voted })
}

async fn scoreboard(State(app): State<App>, SignedIn(caller): SignedIn, Params(filter): Params<VoteFilter>) -> Reply {
    reply(app.arena.scoreboard(caller, &filter).await?)
}

async fn export(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids(id): Ids<RunId>,
    Params(ExportParams { format: document }): Params<ExportParams>,
) -> Reply {
    let comparison = app.arena.reveal(caller, id, None).await?;
    let (extension, kind, text) = match document {
        Document::Markdown => {
            let warning = if app.is_demo() { "Simulated: no real model wrote these answers.\n\n" } else { "" };
            ("md", "text/markdown; charset=utf-8", format!("{warning}{}", comparison.markdown()))
        }
        Document::Json => (
            "json",
            "application/json",
            format!("{:#}\n", json!(Session { session: &comparison, simulated: app.is_demo() })),
        ),
    };
    let name = format!("arena-{id}.{extension}");
    let disposition = (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{name}\""));
    Ok(([(header::CONTENT_TYPE, kind.to_owned()), disposition, (HeaderName::from_static("x-filename"), name)], text)
        .into_response())
}

async fn share_status(State(app): State<App>, SignedIn(caller): SignedIn, Ids(id): Ids<RunId>) -> Reply {
    reply(Link { share: app.share_of(caller, id).await? })
}

async fn share(State(app): State<App>, SignedIn(caller): SignedIn, Ids(id): Ids<RunId>) -> Reply {
    reply(Link { share: app.share(caller, id).await? })
}

async fn revoke(State(app): State<App>, SignedIn(caller): SignedIn, Ids(id): Ids<RunId>) -> Reply {
    app.revoke(caller, id).await?;
    reply(Done::OK)
}
