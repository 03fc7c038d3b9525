//! The JSON API. Its names differ from the library's in places, and are translated here.

mod advice;
mod download;
pub(crate) mod insights;
mod models;
mod quality;
pub(crate) mod replies;
pub(crate) mod requests;
pub(crate) mod results;

use arena_core::{Caller, Cell, Evaluation, Family, Purpose, Quote, QuoteId, RunId, Task};
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};

use self::replies::{Outline, Priced, Started, TaskInfo, Validated};
use self::requests::{
    HistoryParams, PageParams, PlanRequest, RatingRequest, ReportRequest, ResumeRequest, StartRequest, Submission,
};
use self::results::RunPage;
use crate::app::App;
use crate::error::WebError;
use crate::extract::{Ids, Params, SignedIn, Small, Visitor};

const PAGE_ENTRIES: u32 = 100;

type Reply = Result<Response, WebError>;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/arena/tasks", get(tasks))
        .route("/arena/checks", post(check))
        .route("/arena/plans", post(plan))
        .route("/arena/runs", get(history))
        .route("/arena/runs/{id}", get(read))
        .route("/arena/runs/{id}/start", post(start))
        .route("/arena/runs/{id}/cancel", post(cancel))
        .route("/arena/runs/{id}/export", get(download::export))
        .route("/arena/runs/{id}/evaluations", post(evaluate))
        .route("/arena/runs/{id}/resume/plan", post(plan_resume))
        .route("/arena/runs/{id}/resume/start", post(start_resume))
        .route("/arena/runs/{id}/attempts/{cell}/plan", post(plan_try))
        .route("/arena/runs/{id}/attempts/{cell}/start", post(start_try))
        .route("/arena/runs/{id}/attempts/{cell}/verification/plan", post(plan_verify))
        .route("/arena/runs/{id}/attempts/{cell}/verification/start", post(start_verify))
        .route("/arena/runs/{id}/attempts/{cell}/rating", post(rate))
        .route("/arena/runs/{id}/attempts/{cell}/report", post(report))
        .merge(advice::routes())
        .merge(insights::routes())
        .merge(models::routes())
}

async fn tasks(State(app): State<App>, Visitor(caller): Visitor) -> Reply {
    let vendors = app.arena.vendors(caller.map(|caller| caller.team)).await?;
    let tasks = Task::ALL.iter().filter(|task| task.family() != Family::Model);
    Ok(Json(tasks.map(|task| TaskInfo::new(&vendors, *task)).collect::<Vec<_>>()).into_response())
}

async fn check(_: SignedIn, request: Request) -> Reply {
    let Submission { checked, columns, .. } = PlanRequest::read(request).await?;
    Ok(Json(Validated::new(&checked, Some(&columns))).into_response())
}

async fn plan(State(app): State<App>, SignedIn(caller): SignedIn, request: Request) -> Reply {
    let Submission { mut checked, options, skips_problems, .. } = PlanRequest::read(request).await?;
    if skips_problems {
        checked.skip_problems();
    }
    priced(&app, app.arena.quote(caller, &checked.into_list()?, &options).await?).await
}

async fn plan_resume(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids(id): Ids<RunId>,
    Small(ResumeRequest { max_cost_micro }): Small<ResumeRequest>,
) -> Reply {
    priced(&app, app.arena.quote_resume(caller, id, max_cost_micro.map(Into::into)).await?).await
}

async fn plan_try(State(app): State<App>, SignedIn(caller): SignedIn, Ids((id, cell)): Ids<(RunId, Cell)>) -> Reply {
    priced(&app, app.arena.quote_try(caller, id, cell).await?).await
}

async fn plan_verify(State(app): State<App>, SignedIn(caller): SignedIn, Ids((id, cell)): Ids<(RunId, Cell)>) -> Reply {
    priced(&app, app.arena.quote_verify(caller, id, cell).await?).await
}

async fn priced(app: &App, quote: Quote) -> Reply {
    let balance = app.arena.account(quote.caller.team).await?.balance;
    Ok(Json(Priced::new(&quote, balance, app.is_demo())).into_response())
}

async fn start(State(app): State<App>, SignedIn(caller): SignedIn, Ids(id): Ids<QuoteId>) -> Reply {
    Ok(Json(Started::from(&app.arena.start(caller, id).await?)).into_response())
}

async fn start_resume(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids(id): Ids<RunId>,
    Small(body): Small<StartRequest>,
) -> Reply {
    start_for(&app, caller, id, Purpose::Resume, body).await
}

async fn start_try(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids((id, cell)): Ids<(RunId, Cell)>,
    Small(body): Small<StartRequest>,
) -> Reply {
    start_for(&app, caller, id, Purpose::Try(cell), body).await
}

async fn start_verify(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids((id, cell)): Ids<(RunId, Cell)>,
    Small(body): Small<StartRequest>,
) -> Reply {
    start_for(&app, caller, id, Purpose::Verify(cell), body).await
}

async fn start_for(app: &App, caller: Caller, id: RunId, purpose: Purpose, body: StartRequest) -> Reply {
    Ok(Json(Started::from(&app.arena.start_for(caller, id, purpose, body.quote_id).await?)).into_response())
}

async fn cancel(State(app): State<App>, SignedIn(caller): SignedIn, Ids(id): Ids<RunId>) -> Reply {
    Ok(Json(Started::from(&app.arena.stop(caller, id).await?)).into_response())
}

async fn rate(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids((id, cell)): Ids<(RunId, Cell)>,
    Small(RatingRequest { value }): Small<RatingRequest>,
) -> Reply {
    app.arena.rate(caller, id, cell, value).await?;
    one_result(&app, caller, id, cell).await
}

async fn report(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids((id, cell)): Ids<(RunId, Cell)>,
    Small(ReportRequest { reason, comment }): Small<ReportRequest>,
) -> Reply {
    app.arena.report(caller, id, cell, &reason.unwrap_or_default(), &comment.unwrap_or_default()).await?;
    one_result(&app, caller, id, cell).await
}

async fn one_result(app: &App, caller: Caller, id: RunId, cell: Cell) -> Reply {
    let page = app.arena.row(caller, id, cell).await?;
    Ok(Json(results::results(&page).nth(cell.slot)).into_response())
}

async fn evaluate(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids(id): Ids<RunId>,
    Small(evaluation): Small<Evaluation>,
) -> Reply {
    Ok(Json(app.arena.evaluate(caller, id, evaluation).await?).into_response())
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
    let runs = app.arena.history(caller, params.arena, params.before, params.limit()?).await?;
    Ok(Json(runs.iter().map(Outline::from).collect::<Vec<_>>()).into_response())
}
