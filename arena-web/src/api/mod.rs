//! The JSON API. Its names differ from the library's in places, and are translated here.

mod advice;
mod download;
pub(crate) mod insights;
pub(crate) mod mcp;
pub(crate) mod models;
mod openapi;
mod quality;
pub(crate) mod replies;
pub(crate) mod requests;
pub(crate) mod results;
pub(crate) mod service;

use arena_core::{Caller, Cell, Evaluation, Family, Purpose, Quote, QuoteId, RunId, Task};
use axum::Json;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};

use self::replies::{Outline, Priced, Started, TaskInfo, Validated};
use self::requests::{
    ExportParams, HistoryParams, PageParams, PlanRequest, RatingRequest, ReportRequest, ResumeRequest, StartRequest,
    Submission,
};
use self::results::{CellReply, RunPage};
use crate::app::App;
use crate::error::WebError;
use crate::extract::{Ids, Params, SignedIn, Small, Visitor};
use crate::routes::Routes;

const PAGE_ENTRIES: u32 = 100;

type Reply = Result<Response, WebError>;

#[rustfmt::skip]
pub fn routes() -> Routes {
    Routes::default()
        .get("/arena/tasks", tasks).public().gives::<Vec<TaskInfo>>("The tasks, with examples and vendors' prices")
        .post("/arena/checks", check).takes::<PlanRequest>().takes_form(&["plan", "file"]).gives::<Validated>("Validate a plan's input")
        .post("/arena/plans", plan).takes::<PlanRequest>().takes_form(&["plan", "file"]).gives::<Priced>("Price a plan")
        .get("/arena/runs", history).asks::<HistoryParams>().gives::<Vec<Outline>>("Past runs, newest first")
        .under("/arena/runs/{id}")
        .get("", read).asks::<PageParams>().gives::<RunPage>("A run, with up to 100 entries' results")
        .post("/start", start).gives::<Started>("Start the quote of this id. Repeating it is harmless")
        .post("/cancel", cancel).gives::<Started>("Stop a run")
        .get("/export", download::export).asks::<ExportParams>().sends(download::MEDIA, "A run as a file")
        .post("/evaluations", evaluate).takes::<Evaluation>().gives::<Evaluation>("Judge a whole run, once")
        .post("/resume/plan", plan_resume).takes::<ResumeRequest>().gives::<Priced>("Price the calls that were never sent")
        .post("/resume/start", start_resume).takes::<StartRequest>().gives::<Started>("Make them")
        .under("/arena/runs/{id}/attempts/{cell}")
        .post("/plan", plan_try).gives::<Priced>("Price a vendor that was left uncalled")
        .post("/start", start_try).takes::<StartRequest>().gives::<Started>("Call it")
        .post("/verification/plan", plan_verify).gives::<Priced>("Price a check of a found contact")
        .post("/verification/start", start_verify).takes::<StartRequest>().gives::<Started>("Check it")
        .post("/rating", rate).takes::<RatingRequest>().gives::<CellReply>("Give a result a thumb")
        .post("/report", report).takes::<ReportRequest>().gives::<CellReply>("Say what is wrong with a result")
        .merge(advice::routes())
        .merge(insights::routes())
        .merge(models::routes())
        .merge(service::routes())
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
    let (list, options) = PlanRequest::read(request).await?.into_parts()?;
    priced(&app, app.arena.quote(caller, &list, &options).await?).await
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
