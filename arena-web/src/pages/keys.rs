//! The page where a team keeps its own vendor keys and prices.

use std::collections::BTreeMap;

use arena_core::catalog::{Needs, Vendor};
use arena_core::{Caller, KeyChange, KeyError, KeySource, Rate, Task, Vendors};
use askama::Template;
use askama::filters::HtmlSafe;
use askama_web::WebTemplate;
use axum::extract::State;

use super::parts::{Logo, Notice};
use super::{Refusal, Shell, assets, parts};
use crate::accounts::Role;
use crate::app::App;
use crate::error::WebError;
use crate::extract::{Fields, Ids, SignedIn, Visitor};
use crate::routes::Routes;

pub const PATH: &str = "/keys";

pub fn routes() -> Routes {
    Routes::default().get(PATH, page).post("/keys/{vendor}", change)
}

#[derive(Template, WebTemplate)]
#[template(path = "keys.html")]
struct Keys {
    shell: Shell,
    cards: Vec<Card>,
    has_none: bool,
}

#[derive(Template, WebTemplate)]
#[template(path = "key.html")]
struct Card {
    vendor: Vendor,
    source: Option<KeySource>,
    prices: Vec<TaskPrice>,
    /// What came of the change that was just asked for.
    outcome: Option<Result<&'static str, Notice>>,
}

struct TaskPrice {
    task: Task,
    listed: f64,
    terms: &'static str,
    own: Option<f64>,
}

impl HtmlSafe for Card {}

impl Card {
    fn new(vendors: &Vendors, vendor: &Vendor) -> Self {
        let price = |task: &Task| {
            let price = &vendor.endpoints.iter().find(|endpoint| endpoint.task == *task)?.price;
            let own = vendors.own_price(&vendor.id, *task).map(f64::from);
            Some(TaskPrice { task: *task, listed: price.usd.into(), terms: price.basis.terms(), own })
        };
        let (source, prices) = (vendors.key_source(&vendor.id), Task::ALL.iter().filter_map(price).collect());
        Self { vendor: vendor.clone(), source, prices, outcome: None }
    }
}

async fn page(State(app): State<App>, Visitor(caller): Visitor) -> Result<Keys, WebError> {
    let vendors = app.arena.vendors(caller.map(|caller| caller.team)).await?;
    let keyed = app.arena.catalog().vendors().filter(|vendor| vendor.needs.is_key() && caller.is_some());
    let mut cards: Vec<_> = keyed.map(|vendor| Card::new(&vendors, vendor)).collect();
    cards.sort_by_key(|card| (card.source.is_none(), card.source, card.vendor.name.to_lowercase()));
    Ok(Keys {
        shell: Shell::new(&app, caller, PATH).await?,
        has_none: cards.iter().all(|card| card.source.is_none()),
        cards,
    })
}

async fn change(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids(id): Ids<String>,
    fields: Fields,
) -> Result<Card, Refusal> {
    let vendor = app.arena.catalog().vendor(&id).ok_or(WebError::invalid(KeyError::NoSuchVendor))?;
    app.accounts.require(caller, Role::Admin).await?;
    let outcome = apply(&app, caller, &id, &fields).await.map_err(|error| Notice::bad(error.detail));
    Ok(Card { outcome: Some(outcome), ..Card::new(&app.arena.vendors(Some(caller.team)).await?, vendor) })
}

async fn apply(app: &App, caller: Caller, vendor: &str, fields: &Fields) -> Result<&'static str, WebError> {
    let (change, done) = match fields.text("do") {
        "remove" => (KeyChange::Remove, "Key removed."),
        "prices" => (KeyChange::Prices(prices(fields)?), "Prices saved."),
        _ => (
            KeyChange::Key(fields.text("key").into(), Some(fields.text("secret").into())),
            "Key saved. It is never shown again.",
        ),
    };
    app.arena.change_key(caller.team, vendor, change).await?;
    Ok(done)
}

fn prices(fields: &Fields) -> Result<BTreeMap<Task, Rate>, WebError> {
    let typed = Task::ALL.iter().map(|task| (*task, fields.text(task.id()).trim())).filter(|(_, usd)| !usd.is_empty());
    let rate = |usd: &str| Rate::try_from(usd.trim_start_matches('$').parse().unwrap_or(f64::NAN));
    typed
        .map(|(task, usd)| {
            Ok((task, rate(usd).map_err(|error| WebError::invalid(format!("{}: {error}", task.label())))?))
        })
        .collect()
}
