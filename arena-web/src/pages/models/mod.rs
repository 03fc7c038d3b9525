//! The pages of Model Arena: a composer, the answers side by side, and what the votes add up to.

mod answers;
mod composer;
mod criteria;
mod history;
mod live;
mod markdown;
mod scoreboard;
mod share;

use arena_core::{Family, RunError, RunId};
use askama::Template;
use askama_web::WebTemplate;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use serde::Deserialize;

use self::answers::Answers;
use self::composer::Draft;
use self::criteria::OwnCriteria;
use self::history::History;
use super::parts::{self, Logo};
use super::{Shell, assets};
use crate::app::App;
use crate::error::WebError;
use crate::extract::{Params, Visitor};
use crate::routes::Routes;

const PATH: &str = parts::path(&Family::Model);

pub fn routes() -> Routes {
    Routes::default()
        .get("/share/arena/{id}", share::page)
        .under(PATH)
        .get("", page)
        .post("/compose", composer::compose)
        .get("/models", composer::models)
        .post("/attachments", composer::attach)
        .get("/history", history::more)
        .get("/scoreboard", scoreboard::page)
        .under(format!("{PATH}/sessions/{{id}}"))
        .get("/events", live::events)
        .post("/stop", answers::stop)
        .post("/reveal", answers::reveal)
        .post("/vote", answers::vote)
        .post("/criteria", criteria::change)
        .post("/delete", history::delete)
        .get("/share", share::sheet)
        .post("/share", share::create)
        .delete("/share", share::revoke)
}

/// As text, because a stale or mistyped link should still open the page.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Address {
    models: String,
    #[serde(alias = "run")]
    session: Option<String>,
    again: Option<String>,
    link: Option<String>,
}

#[derive(Template, WebTemplate)]
#[template(path = "models/page.html")]
struct Whole {
    shell: Shell,
    draft: Draft,
    answers: Option<Answers>,
    history: History,
    has_hosts: bool,
    /// The models in the address that no host has.
    skipped: Vec<String>,
    lacks_session: bool,
    is_link_spent: bool,
}

async fn page(
    State(app): State<App>,
    Visitor(caller): Visitor,
    own: OwnCriteria,
    Params(address): Params<Address>,
) -> Result<impl IntoResponse, WebError> {
    let named = address.session.as_ref().or(address.again.as_ref());
    let mut wanted: Vec<_> =
        address.models.split(',').map(str::trim).filter(|key| !key.is_empty()).map(String::from).collect();
    let (mut history, mut saved, mut skipped) = (History::default(), None, Vec::new());
    if let Some(caller) = caller {
        history = History::read(&app, caller, None).await?;
        if let Some(id) = named.and_then(|id| id.parse::<RunId>().ok()) {
            saved = match app.arena.comparison(caller, id).await {
                Err(RunError::NotFound) => None,
                found => Some(found?),
            };
        }
        if !wanted.is_empty() {
            let hosts = app.arena.models(caller.team).await?;
            (wanted, skipped) =
                wanted.into_iter().partition(|key| hosts.iter().flat_map(|host| &host.models).any(|it| it.key == *key));
        }
    }
    let lacks_session = named.is_some() && saved.is_none();
    let (draft, answers) = match saved {
        Some(comparison) if address.session.is_some() => {
            (Draft::new(wanted), Some(Answers::new(comparison, Some(own)).await?.stored()))
        }
        Some(comparison) => (Draft::again(comparison), None),
        None => (Draft::new(wanted), None),
    };
    let has_hosts = !app.arena.vendors(caller.map(|caller| caller.team)).await?.known_models().is_empty();
    let (shell, is_link_spent) = (Shell::new(&app, caller, PATH).await?, address.link.is_some());
    let status = if lacks_session && caller.is_some() { StatusCode::NOT_FOUND } else { StatusCode::OK };
    Ok((status, Whole { shell, draft, answers, history, has_hosts, skipped, lacks_session, is_link_spent }))
}

/// The two halves of `host/model`.
fn split(key: &str) -> (&str, &str) {
    key.split_once('/').unwrap_or(("", key))
}

fn logo(key: &str) -> Logo {
    Logo::new(split(key).0, &split(key).0.to_uppercase())
}

fn url(id: &RunId, action: &str) -> String {
    format!("{PATH}/sessions/{id}/{action}")
}
