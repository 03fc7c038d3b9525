//! The JSON API. Its names differ from the library's in places, and are translated here.

pub(crate) mod replies;
mod requests;

use arena_core::{Caller, Quote, QuoteId, RunId, Task};
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};

use self::replies::{Outline, Priced, RunPage, Started, TaskInfo};
use self::requests::{HistoryParams, PageParams, PlanRequest, ResumeRequest, StartRequest};
use crate::app::App;
use crate::error::WebError;
use crate::extract::{self, Ids, LIST_BODY, Params, SMALL_BODY, SignedIn, Visitor};

const PAGE_ENTRIES: u32 = 100;

type Reply = Result<Response, WebError>;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/arena/tasks", get(tasks))
        .route("/arena/plans", post(plan))
        .route("/arena/runs", get(history))
        .route("/arena/runs/{id}", get(read))
        .route("/arena/runs/{id}/start", post(start))
        .route("/arena/runs/{id}/cancel", post(cancel))
        .route("/arena/runs/{id}/resume/plan", post(plan_resume))
        .route("/arena/runs/{id}/resume/start", post(start_resume))
}

async fn tasks(State(app): State<App>, Visitor(caller): Visitor) -> Json<Vec<TaskInfo>> {
    Json(Task::ALL.iter().map(|task| TaskInfo::new(&app.arena, caller, *task)).collect())
}

async fn plan(State(app): State<App>, SignedIn(caller): SignedIn, request: Request) -> Reply {
    let body = extract::body(request, LIST_BODY).await?;
    let (list, options) = extract::blocking(move || extract::json::<PlanRequest>(&body)?.into_parts()).await?;
    priced(&app, caller, app.arena.quote(caller, &list, &options).await?).await
}

async fn plan_resume(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids(id): Ids<RunId>,
    request: Request,
) -> Reply {
    let ResumeRequest { max_cost_micro } = extract::json(&extract::body(request, SMALL_BODY).await?)?;
    priced(&app, caller, app.arena.quote_resume(caller, id, max_cost_micro.map(Into::into)).await?).await
}

async fn priced(app: &App, caller: Caller, quote: Quote) -> Reply {
    let balance = app.arena.account(caller.team).await?.balance;
    Ok(Json(Priced::new(&quote, balance, app.is_demo())).into_response())
}

async fn start(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids(id): Ids<QuoteId>,
) -> Result<Json<Started>, WebError> {
    Ok(Json(Started::from(&app.arena.start(caller, id).await?)))
}

async fn start_resume(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids(id): Ids<RunId>,
    request: Request,
) -> Reply {
    let StartRequest { quote_id } = extract::json(&extract::body(request, SMALL_BODY).await?)?;
    Ok(Json(Started::from(&app.arena.start_for(caller, id, quote_id).await?)).into_response())
}

async fn cancel(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids(id): Ids<RunId>,
) -> Result<Json<Started>, WebError> {
    Ok(Json(Started::from(&app.arena.stop(caller, id).await?)))
}

async fn read(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids(id): Ids<RunId>,
    Params(params): Params<PageParams>,
) -> Reply {
    let page = app.arena.page(caller, id, params.after, PAGE_ENTRIES).await?;
    Ok(Json(RunPage::new(&page, app.is_demo())).into_response())
}

async fn history(State(app): State<App>, SignedIn(caller): SignedIn, Params(params): Params<HistoryParams>) -> Reply {
    let runs = app.arena.history(caller, params.before, params.limit()?).await?;
    Ok(Json(runs.iter().map(Outline::from).collect::<Vec<_>>()).into_response())
}
