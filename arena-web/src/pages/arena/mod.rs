//! The page of Enrich Arena and of Web Arena: a composer that is priced as it is typed in, and a run that lands as it is watched.

mod composer;
mod draft;
mod lanes;
mod lineup;
pub mod live;
mod results;
mod run;
mod summary;
mod upload;

use std::collections::BTreeMap;

use arena_core::{Caller, Family, Mode, RunError, RunId, Task};
use askama::Template;
use askama_web::WebTemplate;
use axum::Extension;
use axum::extract::State;
use axum::handler::Handler;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;

use self::composer::Composer;
use self::draft::Draft;
use self::run::{RunView, View};
use super::history::History;
use super::leaderboard::{self, Leaderboard};
use super::{Shell, assets, parts, shell};
use crate::app::App;
use crate::error::WebError;
use crate::extract::{InBrowser, Params, Visitor};
use crate::routes::Routes;

pub fn routes(family: Family) -> Routes {
    let path = parts::path(&family);
    Routes::default()
        .under(path)
        .get("", page.layer(Extension(family)))
        .post("/compose", composer::compose)
        .under(format!("{path}/runs/{{id}}"))
        .get("", run::show)
        .get("/events", live::events)
        .post("/stop", run::stop)
        .post("/resume/plan", run::plan_resume)
        .post("/resume/start", run::start_resume)
        .get("/results/{cell}", results::detail)
        .post("/results/{cell}", results::report)
        .post("/results/{cell}/rating", run::rate)
        .post("/results/{cell}/{extra}", run::buy)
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
    recipe: Option<String>,
    link: Option<String>,
}

#[derive(Template, WebTemplate)]
#[template(path = "arena/page.html")]
struct Whole {
    family: Family,
    shell: Shell,
    history: History,
    composer: Composer,
    recipes: Vec<String>,
    run: Option<RunView>,
    leaderboard: Option<Leaderboard>,
    /// The address names a run that cannot be shown.
    lacks_run: bool,
    is_link_spent: bool,
}

async fn page(
    State(app): State<App>,
    Extension(family): Extension<Family>,
    Visitor(caller): Visitor,
    browser: Result<InBrowser, WebError>,
    Params(address): Params<Address>,
    Params(view): Params<View>,
    Params(mut standings): Params<leaderboard::Address>,
) -> Result<Response, WebError> {
    let id = address.run.as_ref().and_then(|id| id.parse::<RunId>().ok());
    let (mut history, mut saved, mut recipes) = (History::default(), None, BTreeMap::new());
    if let Some(caller) = caller {
        recipes = app.arena.recipes(caller.team).await?;
        recipes.retain(|_, recipe| recipe.task.family() == family);
        history = History::read(&app, caller, family, None, id).await?;
        saved = match id {
            Some(id) => open(&app, caller, id, view).await.map(Some).or_else(absent)?,
            None => None,
        };
    }
    if saved.is_none() && shell::follow_run(&app, browser.ok(), id).await? {
        return Ok(Redirect::to(&format!("?run={}", id.unwrap_or(RunId(0)))).into_response());
    }
    let (run, draft) = saved.unzip();
    if let Some(run) = run.as_ref().map(RunView::run).filter(|run| run.plan.task.family() != family) {
        return Ok(Redirect::to(&format!("{}?run={}", parts::path(&run.plan.task.family()), run.id)).into_response());
    }
    let task =
        family.tasks().find(|task| task.id() == address.task).or(family.tasks().next()).unwrap_or(Task::FindEmail);
    let draft = draft.or_else(|| Some(Draft::of_recipe(recipes.get(address.recipe.as_ref()?)?, &address.input)));
    let recipes = recipes.into_keys().collect();
    let draft = draft.unwrap_or_else(|| Draft::new(task, &address.input, &address.mode));
    let shell = Shell::new(&app, caller, parts::path(&family)).await?;
    let composer = Composer::unpriced(&app, caller, draft, run.as_ref().map(RunView::run)).await?;
    standings.task = composer.draft.task.to_string();
    let leaderboard = match family {
        Family::Web => Some(Leaderboard::read(&app, caller, family, standings).await?),
        _ => None,
    };
    let lacks_run = address.run.is_some() && run.is_none();
    let status = if lacks_run && caller.is_some() { StatusCode::NOT_FOUND } else { StatusCode::OK };
    Ok((
        status,
        Whole {
            family,
            shell,
            history,
            composer,
            recipes,
            run,
            leaderboard,
            lacks_run,
            is_link_spent: address.link.is_some(),
        },
    )
        .into_response())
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
