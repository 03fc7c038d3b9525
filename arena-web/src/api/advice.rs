//! Advice, the rest of a sampled list, and recipes.

use std::collections::BTreeMap;

use arena_core::advisor::Advice;
use arena_core::{Caller, Page, Recipe, RunId};
use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::IntoResponse;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::replies::{Done, Priced};
use super::requests::Amount;
use super::results::{CellReply, RunPage, results};
use super::{Reply, priced};
use crate::app::App;
use crate::error::WebError;
use crate::extract::{Ids, SignedIn, Small};
use crate::routes::Routes;

#[rustfmt::skip]
pub fn routes() -> Routes {
    Routes::default()
        .get("/arena/runs/{id}/advice", advise).gives::<Advice>("Which vendors to buy, and in what order")
        .post("/arena/runs/{id}/rest/plan", plan_rest).takes::<RestRequest>().gives::<Priced>("Price the entries that a sample left")
        .get("/arena/recipes", list).gives::<BTreeMap<String, Recipe>>("The team's saved orders")
        .under("/arena/recipes/{name}")
        .put("", save).takes::<Recipe>().gives::<Recipe>("Save an order")
        .delete("", delete).gives::<Done>("Delete one")
        .post("/call", call).takes::<CallRequest>().gives::<Answered>("Run one entry through it. An Idempotency-Key header makes a repeat free")
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RestRequest {
    /// One of the frontier's; the best if absent.
    order: Option<Vec<String>>,
    max_cost_micro: Option<Amount>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CallRequest {
    identity: BTreeMap<String, Option<String>>,
    max_cost_micro: Amount,
}

#[derive(Serialize, JsonSchema)]
struct Answered<'a> {
    answer: Option<CellReply<'a>>,
    #[serde(flatten)]
    run: RunPage<'a>,
}

impl CallRequest {
    pub async fn make(&self, app: &App, caller: Caller, recipe: &str, key: Option<&str>) -> Result<Page, WebError> {
        if key.is_some_and(|key| !key.is_ascii() || !(1..=255).contains(&key.len())) {
            return Err(WebError::invalid("an Idempotency-Key is 1 to 255 ASCII characters"));
        }
        let entry: Vec<_> =
            self.identity.iter().filter_map(|(field, value)| Some((field.as_str(), value.as_deref()?))).collect();
        Ok(app.arena.call_recipe(caller, recipe, &entry, self.max_cost_micro.into(), key).await?)
    }
}

async fn advise(State(app): State<App>, SignedIn(caller): SignedIn, Ids(id): Ids<RunId>) -> Reply {
    Ok(Json(app.labelled(&app.arena.advise(caller, id).await?)).into_response())
}

async fn plan_rest(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids(id): Ids<RunId>,
    Small(body): Small<RestRequest>,
) -> Reply {
    let advice = app.arena.advise(caller, id).await?;
    let choice = body.order.map_or(Some(&advice.best), |order| advice.choices().find(|choice| choice.order == order));
    let choice = choice.ok_or_else(|| WebError::invalid("order: expected one of the orders in the advice"))?;
    priced(&app, app.arena.quote_rest(caller, id, choice, body.max_cost_micro.map(Into::into)).await?).await
}

async fn list(State(app): State<App>, SignedIn(caller): SignedIn) -> Reply {
    Ok(Json(app.arena.recipes(caller.team).await?).into_response())
}

async fn save(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids(name): Ids<String>,
    Small(recipe): Small<Recipe>,
) -> Reply {
    app.arena.set_recipe(caller.team, &name, Some(recipe.clone())).await?;
    Ok(Json(recipe).into_response())
}

async fn delete(State(app): State<App>, SignedIn(caller): SignedIn, Ids(name): Ids<String>) -> Reply {
    app.arena.set_recipe(caller.team, &name, None).await?;
    Ok(Json(Done::OK).into_response())
}

async fn call(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids(name): Ids<String>,
    headers: HeaderMap,
    Small(body): Small<CallRequest>,
) -> Reply {
    let key = headers.get("idempotency-key").map(|key| String::from_utf8_lossy(key.as_bytes()));
    let page = body.make(&app, caller, &name, key.as_deref()).await?;
    let answer = page.rows[0].answer().and_then(|hit| results(&page).nth(hit.cell.slot));
    Ok(Json(Answered { answer, run: RunPage::new(&page, app.is_demo()) }).into_response())
}
