//! A user's own criteria, which their browser keeps.

use std::convert::Infallible;

use arena_core::RunId;
use arena_core::comparison::{Criterion, MOST_CUSTOM_CRITERIA};
use axum::extract::{FromRequestParts, State};
use axum::http::header;
use axum::http::request::Parts;
use axum::response::IntoResponse;
use axum_extra::extract::CookieJar;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::PATH;
use super::answers::Update;
use crate::app::App;
use crate::error::WebError;
use crate::extract::{Fields, Ids, SignedIn};
use crate::pages::Refusal;

const COOKIE: &str = "arena_criteria";
const A_YEAR: u32 = 365 * 24 * 3_600;

#[derive(Clone)]
pub struct OwnCriteria(pub Vec<Criterion>);

impl FromRequestParts<App> for OwnCriteria {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, Infallible> {
        let jar = CookieJar::from_headers(&parts.headers);
        let names = jar.get(COOKIE).into_iter().flat_map(|cookie| cookie.value().split('.'));
        Ok(Self(names.filter_map(|name| Criterion::custom(name).ok()).take(MOST_CUSTOM_CRITERIA).collect()))
    }
}

impl OwnCriteria {
    pub fn slugs(&self) -> String {
        self.0.iter().map(|criterion| criterion.to_string().replace("custom:", "")).collect::<Vec<_>>().join(".")
    }
}

/// Removing one also retracts its vote in the comparison that is open.
pub async fn change(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids(id): Ids<RunId>,
    mut own: OwnCriteria,
    fields: Fields,
) -> Result<impl IntoResponse, Refusal> {
    let comparison = if let Ok(removed) = fields.text("remove").parse::<Criterion>() {
        own.0.retain(|criterion| *criterion != removed);
        app.arena.vote(caller, id, removed, None, None).await?
    } else {
        let added = Criterion::custom(fields.text("name"))
            .map_err(|_| WebError::invalid("a criterion's name has 1 to 40 letters and digits"))?;
        if !own.0.contains(&added) {
            own.0.push(added);
        }
        if own.0.len() > MOST_CUSTOM_CRITERIA {
            return Err(WebError::invalid("you can have at most 12 criteria of your own; remove one first").into());
        }
        app.arena.comparison(caller, id).await?
    };
    let value = utf8_percent_encode(&own.slugs(), NON_ALPHANUMERIC).to_string();
    let cookie = format!("{COOKIE}={value}; Path={PATH}; Max-Age={A_YEAR}; HttpOnly; SameSite=Lax");
    Ok(([(header::SET_COOKIE, cookie)], Update::new(&app, caller, comparison, own).await?))
}
