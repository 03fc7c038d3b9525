//! The team's balance and ledger, and the way to pay for more.

use arena_core::{Account, Movement, Statement};
use askama::Template;
use askama_web::WebTemplate;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::IntoResponse;
use serde::Deserialize;

use super::target;
use super::tracking::Trace;
use crate::app::App;
use crate::error::WebError;
use crate::extract::{Fields, Params, SignedIn, Visitor};
use crate::pages::{Refusal, Shell, assets, parts};
use crate::services::analytics::Who;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Address {
    until: Option<i64>,
    /// `arena`, from a Top up button.
    from: String,
    paid: Option<String>,
}

#[derive(Template, WebTemplate)]
#[template(path = "account/billing.html")]
pub struct Page {
    shell: Shell,
    books: Option<(Account, Statement)>,
    address: Address,
    back: String,
}

pub async fn page(
    State(app): State<App>,
    Visitor(caller): Visitor,
    Params(address): Params<Address>,
    headers: HeaderMap,
) -> Result<Page, WebError> {
    let mut books = None;
    if let Some(caller) = caller {
        books = Some((app.arena.account(caller.team).await?, app.arena.statement(caller.team, address.until).await?));
        if address.from == "arena" {
            app.analytics.capture("arena_topup_clicked", Who::Member(caller), serde_json::json!({}));
        }
    }
    let back = Some(target::of(&headers)).filter(|page| !page.starts_with("/billing")).unwrap_or("/".into());
    Ok(Page { shell: Shell::new(&app, caller, "/billing").await?, books, address, back })
}

pub async fn top_up(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    trace: Trace,
    fields: Fields,
) -> Result<impl IntoResponse, Refusal> {
    let amount = fields.text("usd").trim().parse().map_err(WebError::invalid)?;
    let source = if fields.text("from") == "arena" { "arena" } else { "billing" };
    Ok([("hx-redirect", app.checkout(caller, amount, [trace.surface, source]).await?.to_string())])
}
