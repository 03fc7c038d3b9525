//! Enrich Arena's page: quote, run, and watch the results land.

use std::time::Duration;

use arena_core::sheet::{self, Hints};
use arena_core::{Caller, Listing, Micros, Mode, Options, Page, Quote, QuoteId, Run, RunId, Task};
use askama::Template;
use askama_web::WebTemplate;
use axum::Extension;
use axum::extract::{Request, State};
use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Sse};
use futures_util::{StreamExt, stream};
use serde::Deserialize;

use super::{Refusal, assets};
use crate::app::App;
use crate::error::WebError;
use crate::extract::{self, Ids, LIST_BODY, Params, SignedIn, Visitor};
use crate::server::Leaving;

const ENTRIES_SHOWN: u32 = 50;
/// The least time between two live updates.
const FRAME: Duration = Duration::from_millis(50);

#[derive(Deserialize)]
pub struct Address {
    task: Option<Task>,
    run: Option<RunId>,
    link: Option<String>,
}

#[derive(Template, WebTemplate)]
#[template(path = "enrich.html")]
pub struct Enrich {
    is_demo: bool,
    is_link_spent: bool,
    /// Absent for a visitor who has not signed in.
    balance: Option<Micros>,
    task: Task,
    listings: Vec<Listing>,
    history: Vec<Run>,
    run: Option<Result<Live, Refusal>>,
}

#[derive(Template, WebTemplate)]
#[template(path = "quote.html")]
pub struct Priced {
    quote: Quote,
    balance: Micros,
}

#[derive(Template)]
#[template(path = "run.html")]
struct Live {
    page: Page,
}

pub async fn page(
    State(app): State<App>,
    Visitor(caller): Visitor,
    Params(address): Params<Address>,
) -> Result<Enrich, WebError> {
    let (mut balance, mut history, mut run) = (None, Vec::new(), None);
    if let Some(caller) = caller {
        balance = Some(app.arena.account(caller.team).await?.balance);
        history = app.arena.history(caller, None, 30).await?;
        if let Some(id) = address.run {
            run = Some(live(&app, caller, id).await.map_err(Refusal::from));
        }
    }
    let shown = run.iter().flatten().map(|live| live.page.run.plan.task).next();
    let task = address.task.or(shown).unwrap_or(Task::FindEmail);
    let listings = app.arena.listings(caller.map(|caller| caller.team), task, task.shapes()[0].required);
    Ok(Enrich { is_demo: app.is_demo(), is_link_spent: address.link.is_some(), balance, task, listings, history, run })
}

pub async fn quote(State(app): State<App>, SignedIn(caller): SignedIn, request: Request) -> Result<Priced, Refusal> {
    let body = extract::body(request, LIST_BODY).await?;
    let (list, options) = extract::blocking(move || {
        let values = |name: &'static str| {
            url::form_urlencoded::parse(&body).filter(move |(key, _)| key == name).map(|(_, value)| value)
        };
        let task: Task = values("task").next().unwrap_or_default().parse().map_err(WebError::invalid)?;
        let mode = if values("mode").any(|mode| mode == "battle") { Mode::Battle } else { Mode::Waterfall };
        let rows = values("rows").next().unwrap_or_default();
        let list = sheet::import(rows.as_bytes(), task, &Hints::default())?.checked.into_list()?;
        Ok((list, Options { mode, vendors: Some(values("vendor").map(String::from).collect()), ..Options::default() }))
    })
    .await?;
    priced(&app, app.arena.quote(caller, &list, &options).await?).await
}

pub async fn quote_resume(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids(id): Ids<RunId>,
) -> Result<Priced, Refusal> {
    priced(&app, app.arena.quote_resume(caller, id, None).await?).await
}

async fn priced(app: &App, quote: Quote) -> Result<Priced, Refusal> {
    Ok(Priced { balance: app.arena.account(quote.caller.team).await?.balance, quote })
}

pub async fn start(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids(id): Ids<QuoteId>,
) -> Result<impl IntoResponse, Refusal> {
    Ok([("hx-redirect", format!("/enrich-arena?run={}", app.arena.start(caller, id).await?.id))])
}

pub async fn stop(State(app): State<App>, SignedIn(caller): SignedIn, Ids(id): Ids<RunId>) -> Result<(), Refusal> {
    Ok(app.arena.stop(caller, id).await.map(drop)?)
}

pub async fn events(
    State(app): State<App>,
    Extension(Leaving(leaving)): Extension<Leaving>,
    SignedIn(caller): SignedIn,
    Ids(id): Ids<RunId>,
) -> Result<impl IntoResponse, WebError> {
    let watch = app.arena.watch(caller, id).await?;
    let frames = stream::unfold((Some(watch), Duration::ZERO), move |(watch, pause)| {
        let app = app.clone();
        async move {
            let mut watch = watch?;
            tokio::time::sleep(pause).await;
            watch.next().await?;
            let live = live(&app, caller, id).await.ok()?;
            Some((Event::default().data(live.to_string()), (live.page.run.is_running().then_some(watch), FRAME)))
        }
    });
    let events =
        frames.chain(stream::iter([Event::default().event("done").data("done")])).take_until(leaving.cancelled_owned());
    Ok(Sse::new(events.map(Ok::<_, std::convert::Infallible>)).keep_alive(KeepAlive::default()))
}

async fn live(app: &App, caller: Caller, id: RunId) -> Result<Live, WebError> {
    Ok(Live { page: app.arena.page(caller, id, None, ENTRIES_SHOWN).await? })
}
