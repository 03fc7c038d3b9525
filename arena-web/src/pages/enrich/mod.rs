//! Enrich Arena's page: a composer that is priced as it is typed in, and a run that lands as it is watched.

mod composer;
mod draft;
mod lineup;
mod results;
mod run;
mod upload;

use arena_core::{Caller, Mode, RunError, RunId, Task};
use askama::Template;
use askama_web::WebTemplate;
use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::routing::{get, post};
use serde::Deserialize;

use self::composer::Composer;
use self::draft::Draft;
use self::run::{RunView, View};
use super::history::History;
use super::{Shell, assets, parts};
use crate::app::App;
use crate::error::WebError;
use crate::extract::{Params, Visitor};

pub const PATH: &str = "/enrich-arena";

pub fn routes() -> Router<App> {
    let of_run = Router::new()
        .route("/", get(run::show))
        .route("/events", get(run::events))
        .route("/stop", post(run::stop))
        .route("/resume/plan", post(run::plan_resume))
        .route("/resume/start", post(run::start_resume))
        .route("/results/{cell}", get(results::detail).post(results::report))
        .route("/results/{cell}/rating", post(run::rate))
        .route("/results/{cell}/{extra}", post(run::buy));
    Router::new()
        .route(PATH, get(page))
        .route("/enrich-arena/compose", post(composer::compose))
        .nest("/enrich-arena/runs/{id}", of_run)
}

/// As text, because a stale or mistyped link should still open the page.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Address {
    #[serde(alias = "capability")]
    task: String,
    input: String,
    mode: String,
    run: Option<String>,
    link: Option<String>,
}

#[derive(Template, WebTemplate)]
#[template(path = "enrich/page.html")]
struct Enrich {
    shell: Shell,
    history: History,
    composer: Composer,
    run: Option<RunView>,
    /// The address names a run that cannot be shown.
    lacks_run: bool,
    is_link_spent: bool,
}

async fn page(
    State(app): State<App>,
    Visitor(caller): Visitor,
    Params(address): Params<Address>,
    Params(view): Params<View>,
) -> Result<impl IntoResponse, WebError> {
    let id = address.run.as_ref().and_then(|id| id.parse::<RunId>().ok());
    let (mut history, mut saved) = (History::default(), None);
    if let Some(caller) = caller {
        history = History::read(&app, caller, None, id).await?;
        saved = match id {
            Some(id) => open(&app, caller, id, view).await.map(Some).or_else(absent)?,
            None => None,
        };
    }
    let (run, draft) = saved.unzip();
    let draft = draft
        .unwrap_or_else(|| Draft::new(address.task.parse().unwrap_or(Task::FindEmail), &address.input, &address.mode));
    let shell = Shell::new(&app, caller, PATH).await?;
    let composer = Composer::unpriced(&app, caller, draft, run.as_ref().map(RunView::run)).await?;
    let lacks_run = address.run.is_some() && run.is_none();
    let status = if lacks_run && caller.is_some() { StatusCode::NOT_FOUND } else { StatusCode::OK };
    Ok((status, Enrich { shell, history, composer, run, lacks_run, is_link_spent: address.link.is_some() }))
}

async fn open(app: &App, caller: Caller, id: RunId, view: View) -> Result<(RunView, Draft), RunError> {
    let shown = RunView::read(app, caller, id, view).await?;
    Ok((shown, Draft::of_run(app, caller, id).await?))
}

fn absent<T>(error: RunError) -> Result<Option<T>, RunError> {
    if matches!(error, RunError::NotFound) { Ok(None) } else { Err(error) }
}

fn mode_name(mode: &Mode) -> &'static str {
    match mode {
        Mode::Battle => "battle",
        Mode::Waterfall => "waterfall",
    }
}
