//! What PostHog is told of visits. Unless it is set up, nothing here sets a cookie or sends an event.

use arena_core::Caller;
use axum::extract::{FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderName, StatusCode};
use axum::middleware::Next;
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum_extra::extract::CookieJar;
use serde_json::json;

use super::cookie;
use crate::app::App;
use crate::error::WebError;
use crate::extract::Visitor;
use crate::services::analytics::Who;
use crate::sql::unguessable;

const COOKIE: &str = "arena_visit";
const SECONDS: i64 = 90 * 86_400;
const SURFACES: [(&str, &str); 5] = [
    ("/enrich-arena", "arena"),
    ("/enrich-arena/leaderboard", "leaderboard"),
    ("/enrich-arena/people-search-bench", "benchmark"),
    ("/web-arena", "web_arena"),
    ("/app/arena", "model_arena"),
];

/// A browser's random id, and the first page that it saw.
pub struct Trace {
    visitor: Option<String>,
    pub surface: &'static str,
}

impl FromRequestParts<App> for Trace {
    type Rejection = WebError;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, WebError> {
        let jar = CookieJar::from_headers(&parts.headers);
        let (id, first) = jar.get(COOKIE).and_then(|cookie| cookie.value().split_once('.')).unwrap_or_default();
        let visitor = (id.len() == 32 && id.bytes().all(|it| it.is_ascii_hexdigit())).then(|| id.into());
        Ok(Self {
            visitor,
            surface: SURFACES.iter().map(|(_, name)| *name).find(|name| *name == first).unwrap_or("unknown"),
        })
    }
}

impl Trace {
    /// With the method, for a new user.
    pub fn signed_in(&self, app: &App, caller: Caller, signed_up_by: Option<&str>) {
        if let Some(visitor) = &self.visitor {
            app.analytics.capture("$identify", Who::Member(caller), json!({"$anon_distinct_id": visitor}));
        }
        if let Some(method) = signed_up_by {
            app.analytics.capture(
                "signup_completed",
                Who::Member(caller),
                json!({"signup_method": method, "entry_surface": self.surface}),
            );
        }
    }

    /// The next person at this browser is someone else.
    pub fn forget(app: &App) -> (HeaderName, String) {
        cookie(app, COOKIE, "", 0)
    }
}

pub async fn page_views(State(app): State<App>, trace: Trace, request: Request, next: Next) -> Response {
    let Some((_, surface)) = SURFACES.iter().find(|(path, _)| app.analytics.is_on() && *path == request.uri().path())
    else {
        return next.run(request).await;
    };
    let (mut parts, body) = request.into_parts();
    let caller = Visitor::from_request_parts(&mut parts, &app).await.ok().and_then(|visitor| visitor.0);
    let (visitor, first) = trace.visitor.clone().map_or_else(|| (unguessable(), *surface), |id| (id, trace.surface));
    let remember = trace.visitor.is_none().then(|| cookie(&app, COOKIE, &format!("{visitor}.{first}"), SECONDS));
    let who = caller.map_or(Who::Visitor(visitor), Who::Member);
    app.analytics.capture("arena_page_viewed", who, json!({"surface": surface, "entry_surface": first}));
    (AppendHeaders(remember), next.run(Request::from_parts(parts, body)).await).into_response()
}

pub async fn sign_up_opened(State(app): State<App>, Trace { visitor, surface }: Trace) -> StatusCode {
    if let Some(visitor) = visitor {
        app.analytics.capture("arena_signup_opened", Who::Visitor(visitor), json!({"entry_surface": surface}));
    }
    StatusCode::NO_CONTENT
}
