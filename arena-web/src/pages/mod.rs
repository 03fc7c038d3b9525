//! The pages: Askama templates, made live by htmx.

pub mod advice;
mod arena;
mod assets;
mod chart;
mod history;
mod keys;
mod leaderboard;
mod models;
mod parts;
mod session;

use std::sync::Arc;

use arena_core::{Caller, Family, Micros};
use axum::Router;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use tower_http::compression::CompressionLayer;

use self::parts::Notice;
use crate::app::App;
use crate::error::WebError;
use crate::site::Site;

pub fn routes(site: &Site) -> Router<App> {
    let home = home(site);
    let of = |family| match family {
        Family::Model => models::routes(),
        _ => arena::routes(family).merge(leaderboard::routes(family)),
    };
    let arenas = site.arenas.families().map(of).fold(Router::new(), Router::merge);
    arenas
        .route("/", get(async move || Redirect::to(home)))
        .route("/login", get(session::sign_in))
        .route("/logout", post(session::sign_out))
        .route("/static/{*path}", get(assets::serve))
        .route("/history", get(history::more))
        .merge(advice::routes())
        .merge(keys::routes())
        .layer(CompressionLayer::new())
}

fn home(site: &Site) -> &'static str {
    site.arenas.families().next().map_or(keys::PATH, |family| parts::path(&family))
}

/// What every page has around its content.
struct Shell {
    /// The path of the page.
    here: &'static str,
    site: Arc<Site>,
    is_demo: bool,
    /// Absent for a visitor who has not signed in.
    balance: Option<Micros>,
}

impl Shell {
    async fn new(app: &App, caller: Option<Caller>, here: &'static str) -> Result<Self, WebError> {
        let balance = match caller {
            Some(caller) => Some(app.arena.account(caller.team).await?.balance),
            None => None,
        };
        Ok(Self { here, site: app.site.clone(), is_demo: app.is_demo(), balance })
    }

    /// How to call the program so that it acts on this installation.
    fn command(&self) -> &'static str {
        if self.is_demo { "arena --demo" } else { "arena" }
    }
}

/// A refusal of something that htmx asked for. It is shown on top of the page, which stays as it was.
pub struct Refusal(WebError);

impl<E: Into<WebError>> From<E> for Refusal {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let WebError { status, detail } = self.0;
        let detail = if status == StatusCode::UNAUTHORIZED { "you are not signed in".into() } else { detail };
        (status, [("hx-retarget", "#toast"), ("hx-reswap", "innerHTML")], Html(Notice::bad(detail).to_string()))
            .into_response()
    }
}
