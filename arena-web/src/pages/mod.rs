//! The pages: Askama templates, made live by htmx.

mod assets;
mod enrich;
mod session;

use askama::Template;
use axum::Router;
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};

use crate::app::App;
use crate::error::WebError;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/", get(async || Redirect::to("/enrich-arena")))
        .route("/login", get(session::sign_in))
        .route("/logout", post(session::sign_out))
        .route("/static/{*path}", get(assets::serve))
        .route("/enrich-arena", get(enrich::page))
        .route("/enrich-arena/quote", post(enrich::quote))
        .route("/enrich-arena/quotes/{id}/start", post(enrich::start))
        .route("/enrich-arena/runs/{id}/events", get(enrich::events))
        .route("/enrich-arena/runs/{id}/stop", post(enrich::stop))
        .route("/enrich-arena/runs/{id}/resume", post(enrich::quote_resume))
}

/// A refusal as a fragment of a page.
#[derive(Template)]
#[template(source = r#"<p class="notice bad" role="alert">{{ error.detail|capitalize }}.</p>"#, ext = "html")]
pub struct Refusal {
    error: WebError,
}

impl<E: Into<WebError>> From<E> for Refusal {
    fn from(error: E) -> Self {
        Self { error: error.into() }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.error.status, Html(self.to_string())).into_response()
    }
}
