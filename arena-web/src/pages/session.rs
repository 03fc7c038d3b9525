//! Signing in and out.

use axum::extract::State;
use axum::response::{IntoResponse, Redirect};
use axum_extra::extract::CookieJar;
use serde::Deserialize;

use crate::accounts::Credential;
use crate::app::App;
use crate::error::WebError;
use crate::extract::{Params, session_cookie};

#[derive(Deserialize)]
pub struct Link {
    #[serde(default)]
    code: String,
}

fn set_cookie(app: &App, value: &str, seconds: i64) -> [(axum::http::HeaderName, String); 1] {
    [(
        axum::http::header::SET_COOKIE,
        format!("{}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax", session_cookie(app)),
    )]
}

pub async fn sign_in(State(app): State<App>, Params(link): Params<Link>) -> Result<impl IntoResponse, WebError> {
    let Some(caller) = app.accounts.redeem(Credential::SignIn, &link.code).await? else {
        return Ok((None, Redirect::to(&format!("{}?link=spent", super::home(&app.site)))));
    };
    let session = app.accounts.issue(Credential::Session, caller).await?;
    let seconds = Credential::Session.lifetime().unwrap_or_default().as_secs();
    Ok((Some(set_cookie(&app, &session, seconds)), Redirect::to("/")))
}

pub async fn sign_out(State(app): State<App>, cookies: CookieJar) -> Result<impl IntoResponse, WebError> {
    if let Some(cookie) = cookies.get(session_cookie(&app)) {
        app.accounts.redeem(Credential::Session, cookie.value()).await?;
    }
    Ok((set_cookie(&app, "", 0), Redirect::to("/")))
}
