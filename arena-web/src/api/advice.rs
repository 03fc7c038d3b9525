//! Advice, the rest of a sampled list, and recipes.

use std::collections::BTreeMap;

use arena_core::{Recipe, RunId};
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::IntoResponse;
use axum::routing::{get, post, put};
use axum::{Json, Router};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::requests::Amount;
use super::results::{RunPage, results};
use super::{Reply, priced};
use crate::app::App;
use crate::error::WebError;
use crate::extract::{Ids, SignedIn, Small};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/arena/runs/{id}/advice", get(advise))
        .route("/arena/runs/{id}/rest/plan", post(plan_rest))
        .route("/arena/recipes", get(list))
        .route("/arena/recipes/{name}", put(save).delete(delete))
        .route("/arena/recipes/{name}/call", post(call))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RestRequest {
    /// One of the frontier's; the best if absent.
    order: Option<Vec<String>>,
    max_cost_micro: Option<Amount>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CallRequest {
    identity: BTreeMap<String, Option<String>>,
    max_cost_micro: Amount,
}

#[derive(Serialize)]
struct Answered<A, R> {
    answer: Option<A>,
    #[serde(flatten)]
    run: R,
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
    Ok(Json(json!({"ok": true})).into_response())
}

async fn call(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids(name): Ids<String>,
    headers: HeaderMap,
    Small(body): Small<CallRequest>,
) -> Reply {
    let key = headers.get("idempotency-key").map(|key| {
        key.to_str()
            .ok()
            .filter(|key| (1..=255).contains(&key.len()))
            .ok_or_else(|| WebError::invalid("an Idempotency-Key is 1 to 255 ASCII characters"))
    });
    let entry: Vec<_> =
        body.identity.iter().filter_map(|(field, value)| Some((field.as_str(), value.as_deref()?))).collect();
    let page = app.arena.call_recipe(caller, &name, &entry, body.max_cost_micro.into(), key.transpose()?).await?;
    let answer = page.rows[0].answer().and_then(|hit| results(&page).nth(hit.cell.slot));
    Ok(Json(Answered { answer, run: RunPage::new(&page, app.is_demo()) }).into_response())
}
