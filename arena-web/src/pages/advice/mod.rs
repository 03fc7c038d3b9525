//! The page that says which vendors to buy, and runs the rest of a sampled list in that order.

mod figures;

use arena_core::advisor::{Advice, Choice};
use arena_core::{AdviceError, Caller, Micros, Quote, QuoteError, Run, RunId};
use askama::Template;
use askama_web::WebTemplate;
use axum::extract::State;
use axum::http::header;
use axum::response::{Html, IntoResponse, Redirect, Response};
use serde::Deserialize;

use self::figures::Figures;
use super::parts::Notice;
use super::{Refusal, Shell, assets, parts};
use crate::app::App;
use crate::error::WebError;
use crate::extract::{Fields, Ids, Params, SignedIn, Visitor};
use crate::routes::Routes;

pub fn routes() -> Routes {
    Routes::default()
        .under("/advice/{id}")
        .get("", page)
        .get("/progress", progress)
        .get("/report", report)
        .post("/rest", run_rest)
        .post("/recipe", save)
}

#[derive(Deserialize)]
struct Chosen {
    #[serde(default)]
    choice: usize,
}

#[derive(Template)]
#[template(path = "advice/page.html")]
struct Whole<'a> {
    shell: Shell,
    run: &'a Run,
    figures: Result<Figures<'a>, &'a AdviceError>,
    rest: Rest,
}

/// Where the rest of a sampled list stands.
enum Rest {
    None,
    Priced { quote: Box<Quote>, balance: Micros },
    Refused(Notice),
    Started(Box<Run>),
}

#[derive(Template, WebTemplate)]
#[template(path = "advice/progress.html")]
struct Progress {
    run: Run,
}

/// The advice as one file, with no entry in it.
#[derive(Template)]
#[template(path = "advice/report.html")]
pub struct Report<'a> {
    run: &'a Run,
    figures: Figures<'a>,
    is_demo: bool,
}

impl<'a> Report<'a> {
    pub fn new(app: &App, run: &'a Run, advice: &'a Advice, choice: usize) -> Self {
        Self { run, figures: Figures::new(advice, choice, false), is_demo: app.is_demo() }
    }
}

async fn page(
    State(app): State<App>,
    Visitor(caller): Visitor,
    Ids(id): Ids<RunId>,
    Params(Chosen { choice }): Params<Chosen>,
) -> Result<Response, WebError> {
    // The arena's own page says why a run cannot be shown, and keeps it through a sign-in.
    let away = Redirect::to(&format!("{}?run={id}", super::home(&app.site))).into_response();
    let Some(caller) = caller else { return Ok(away) };
    let Ok(run) = app.arena.run(caller, id).await else { return Ok(away) };
    let (advice, mut choice) = (app.arena.advise(caller, id).await, choice);
    let rest = match (run.rest, &advice) {
        (Some(rest), _) => Rest::Started(Box::new(app.arena.run(caller, rest).await?)),
        (None, Ok(advice)) if run.plan.sample().is_some() => {
            price(&app, caller, id, Figures::new(advice, choice, true).chosen).await?
        }
        _ => Rest::None,
    };
    if let (Rest::Started(rest), Ok(advice)) = (&rest, &advice) {
        choice = advice
            .choices()
            .position(|it| it.order.iter().eq(rest.plan.offers.iter().map(|offer| &offer.vendor)))
            .unwrap_or(0);
    }
    let figures = advice.as_ref().map(|advice| Figures::new(advice, choice, run.rest.is_none()));
    let shell = Shell::new(&app, Some(caller), parts::path(&run.plan.task.family())).await?;
    Ok(Html(Whole { shell, run: &run, figures, rest }.to_string()).into_response())
}

async fn price(app: &App, caller: Caller, id: RunId, choice: &Choice) -> Result<Rest, WebError> {
    match app.arena.preview_rest(caller, id, choice).await {
        Ok(quote) => {
            Ok(Rest::Priced { quote: Box::new(quote), balance: app.arena.account(caller.team).await?.balance })
        }
        Err(QuoteError::Run(error)) => Err(error.into()),
        Err(error) => Ok(Rest::Refused(Notice::bad(error))),
    }
}

async fn progress(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids(id): Ids<RunId>,
) -> Result<Response, Refusal> {
    let run = app.arena.run(caller, id).await?;
    Ok(if run.is_running() { Progress { run }.into_response() } else { [("hx-refresh", "true")].into_response() })
}

async fn report(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids(id): Ids<RunId>,
    Params(Chosen { choice }): Params<Chosen>,
) -> Result<Response, WebError> {
    let (advice, run) = (app.arena.advise(caller, id).await?, app.arena.run(caller, id).await?);
    let name = [(header::CONTENT_DISPOSITION, format!("attachment; filename=\"arena-{id}-advice.html\""))];
    Ok((name, Html(Report::new(&app, &run, &advice, choice).to_string())).into_response())
}

/// By its vendors and not its number, since a thumb in another tab may have changed the advice.
async fn posted(app: &App, caller: Caller, id: RunId, fields: &Fields) -> Result<Choice, WebError> {
    let choice =
        app.arena.advise(caller, id).await?.choices().find(|it| it.order.join(" ") == fields.text("order")).cloned();
    choice.ok_or_else(|| WebError::invalid("the advice has changed; reload the page"))
}

async fn run_rest(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids(id): Ids<RunId>,
    fields: Fields,
) -> Result<impl IntoResponse, Refusal> {
    let (choice, ceiling) =
        (posted(&app, caller, id, &fields).await?, fields.text("ceiling").parse().map_err(WebError::invalid)?);
    app.arena.start(caller, app.arena.quote_rest(caller, id, &choice, Some(ceiling)).await?.id).await?;
    Ok([("hx-refresh", "true")])
}

async fn save(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids(id): Ids<RunId>,
    fields: Fields,
) -> Result<Html<String>, Refusal> {
    let (plan, name) =
        (app.arena.run(caller, id).await?.plan, fields.text("name").split_whitespace().collect::<Vec<_>>().join("-"));
    app.arena.set_recipe(caller.team, &name, Some(posted(&app, caller, id, &fields).await?.recipe(&plan))).await?;
    // A name that was saved has nothing to escape.
    let address = format!("{}?recipe={name}&amp;input={}", parts::path(&plan.task.family()), plan.shape());
    Ok(Html(format!(r#"Saved as <a href="{address}">{name}</a>."#)))
}
