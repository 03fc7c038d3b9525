//! Credit, requests for vendors, and what agents read first.

use arena_core::{Micros, Movement, RunId};
use askama::Template;
use axum::Json;
use axum::extract::{Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::replies::Done;
use super::{mcp, openapi};
use crate::accounts::Limit;
use crate::app::App;
use crate::error::WebError;
use crate::extract::{self, Client, Params, SignedIn, Small};
use crate::routes::Routes;
use crate::sql::VendorRequest;

const WEBHOOK_BODY: usize = 1 << 20;
const TEXT: [(axum::http::HeaderName, &str); 1] = [(CONTENT_TYPE, "text/plain; charset=utf-8")];

#[rustfmt::skip]
pub fn routes() -> Routes {
    Routes::default()
        .get("/arena/credit", credit).asks::<Stretch>().gives::<Credit>("The team's balance, and a stretch of its ledger")
        .post("/tool-requests", request).public().takes::<VendorRequest>().gives::<Done>("Ask the operator for a vendor")
        .post("/stripe/webhook", webhook)
        .post("/mcp", mcp::over_http)
        .get("/openapi.json", openapi::document)
        .get("/llms.txt", guide)
        .get("/vendor-listing.md", async || (TEXT, LISTING))
}

const LISTING: &str =
    concat!(include_str!("../../../templates/agents/listing.md"), "\n", include_str!("../../../docs/catalog.md"));

#[derive(Deserialize, JsonSchema)]
pub struct Stretch {
    /// The `earlier` of the last read.
    pub until: Option<i64>,
}

#[derive(Serialize, JsonSchema)]
struct Credit {
    balance_micro: Micros,
    held_micro: Micros,
    ledger: Vec<LedgerLine>,
    earlier: Option<i64>,
}

#[derive(Serialize, JsonSchema)]
struct LedgerLine {
    #[schemars(with = "String")]
    at: Timestamp,
    movement: Movement,
    run_id: Option<RunId>,
    amount_micro: Micros,
}

#[derive(Template)]
#[template(path = "agents/llms.txt")]
struct Guide {
    origin: String,
}

async fn credit(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Params(stretch): Params<Stretch>,
) -> Result<Json<Credit>, WebError> {
    let (account, statement) =
        (app.arena.account(caller.team).await?, app.arena.statement(caller.team, stretch.until).await?);
    let lines = statement.lines.iter().map(|it| LedgerLine {
        at: it.at,
        movement: it.movement,
        run_id: it.run,
        amount_micro: it.amount,
    });
    Ok(Json(Credit {
        balance_micro: account.balance,
        held_micro: account.held,
        ledger: lines.collect(),
        earlier: statement.earlier,
    }))
}

async fn request(
    State(app): State<App>,
    client: Client,
    Small(request): Small<VendorRequest>,
) -> Result<Json<Done>, WebError> {
    file_request(&app, &client, &request).await.map(|()| Json(Done::OK))
}

pub async fn file_request(app: &App, Client(client): &Client, request: &VendorRequest) -> Result<(), WebError> {
    let fits = |text: Option<&str>, most| text.is_none_or(|text| text.chars().count() <= most);
    let is_short = fits(Some(&request.missing), 200)
        && fits(request.details.as_deref(), 2_000)
        && fits(request.contact.as_deref(), 200);
    if request.missing.trim().is_empty() || !is_short {
        return Err(WebError::invalid(
            "say what is missing in up to 200 characters, with up to 2,000 of details and 200 of contact",
        ));
    }
    app.accounts.count(Limit::VendorRequests, client).await?;
    Ok(app.store.add_request(request).await?)
}

async fn webhook(State(app): State<App>, request: Request) -> Result<Json<Done>, WebError> {
    let signature =
        request.headers().get("stripe-signature").and_then(|it| it.to_str().ok()).unwrap_or_default().to_owned();
    app.take_webhook(&signature, &extract::body(request, WEBHOOK_BODY).await?).await.map(|()| Json(Done::OK))
}

async fn guide(State(app): State<App>) -> Result<impl IntoResponse, WebError> {
    Ok((TEXT, Guide { origin: app.address("").await? }.to_string()))
}
