//! The pages: Askama templates, made live by htmx.

mod account;
pub mod advice;
mod arena;
mod assets;
mod chart;
mod history;
mod keys;
mod leaderboard;
mod models;
mod parts;
mod shell;

use std::sync::Arc;

use arena_core::Family;
use axum::Extension;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Redirect, Response};
use tokio::sync::Mutex;
use tower_http::compression::CompressionLayer;

pub use self::account::tracking::page_views;
use self::parts::Notice;
use self::shell::Shell;
use crate::error::WebError;
use crate::routes::Routes;
use crate::site::Site;

pub fn routes(site: &Site) -> Routes {
    let home = home(site);
    let of = |family| match family {
        Family::Model => models::routes(),
        _ => arena::routes(family).merge(leaderboard::routes(family)),
    };
    let mut routes = (site.arenas.families().map(of).fold(Routes::default(), Routes::merge))
        .get("/", async move || Redirect::to(home))
        .get("/static/{*path}", assets::serve)
        .get("/history", history::more)
        .merge(account::routes())
        .merge(advice::routes())
        .merge(keys::routes());
    routes.router = routes
        .router
        .layer(Extension(Arc::new(Mutex::new(arena::live::Easel::default()))))
        .layer(CompressionLayer::new());
    routes
}

fn home(site: &Site) -> &'static str {
    site.arenas.families().next().map_or(keys::PATH, |family| parts::path(&family))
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
        let notice = Notice::bad(detail).with_top_up(status == StatusCode::PAYMENT_REQUIRED);
        (status, [("hx-retarget", "#toast"), ("hx-reswap", "innerHTML")], Html(notice.to_string())).into_response()
    }
}
