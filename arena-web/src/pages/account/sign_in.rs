//! Signing in and out. Every way in ends at a page, and none starts a run.

use arena_core::Caller;
use askama::Template;
use askama_web::WebTemplate;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderName, StatusCode};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use axum_extra::extract::CookieJar;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use super::tracking::Trace;
use super::{cookie, target};
use crate::accounts::{Credential, Email, Limit};
use crate::app::App;
use crate::error::WebError;
use crate::extract::{Client, Fields, Ids, Params, session_cookie};
use crate::pages::parts::Notice;
use crate::pages::{Refusal, Shell, assets, parts};
use crate::services::oauth::{Door, Flow};

const FLOW_COOKIE: &str = "arena_flow";
const FLOW: SignedDuration = SignedDuration::from_mins(10);

type Cookies = AppendHeaders<Vec<(HeaderName, String)>>;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Reply {
    code: String,
    state: String,
}

#[derive(Template, WebTemplate)]
#[template(path = "account/code.html")]
pub struct CodeForm {
    challenge: String,
    mistake: Option<Notice>,
}

#[derive(Template, WebTemplate)]
#[template(path = "account/failed.html")]
struct Failed {
    shell: Shell,
    why: Notice,
}

async fn session(app: &App, caller: Caller) -> Result<(HeaderName, String), WebError> {
    let seconds = Credential::Session.lifetime().unwrap_or_default().as_secs();
    Ok(cookie(app, session_cookie(app), &app.accounts.issue(Credential::Session, caller).await?, seconds))
}

/// The cookies for someone who has proved an address, and where they go.
async fn welcome(
    app: &App,
    email: &Email,
    method: &str,
    to: &str,
    trace: &Trace,
) -> Result<(Cookies, String), WebError> {
    let arrival = app.accounts.admit(email, app.site.services.auth.open_sign_up).await?;
    trace.signed_in(app, arrival.caller, arrival.is_new.then_some(method));
    let cookies = vec![session(app, arrival.caller).await?, cookie(app, FLOW_COOKIE, "", 0)];
    Ok((AppendHeaders(cookies), target::allowed(to) + if arrival.is_new { "#setup" } else { "" }))
}

pub async fn by_link(State(app): State<App>, Params(link): Params<Reply>) -> Result<impl IntoResponse, WebError> {
    Ok(match app.accounts.redeem(Credential::SignIn, &link.code).await? {
        Some(caller) => (Some([session(&app, caller).await?]), Redirect::to("/")),
        None => (None, Redirect::to(&format!("{}?link=spent", crate::pages::home(&app.site)))),
    })
}

pub async fn sign_out(State(app): State<App>, cookies: CookieJar) -> Result<impl IntoResponse, WebError> {
    if let Some(cookie) = cookies.get(session_cookie(&app)) {
        app.accounts.redeem(Credential::Session, cookie.value()).await?;
    }
    Ok((AppendHeaders([cookie(&app, session_cookie(&app), "", 0), Trace::forget(&app)]), Redirect::to("/")))
}

/// The reply is the same whether or not the address may sign in.
pub async fn send_code(
    State(app): State<App>,
    Client(client): Client,
    headers: HeaderMap,
    fields: Fields,
) -> Result<CodeForm, Refusal> {
    let auth = &app.site.services.auth;
    let (mailer, email) = (auth.email.as_ref().ok_or_else(closed)?, fields.text("email").parse::<Email>()?);
    app.accounts.count(Limit::SignInsPerClient, &client).await?;
    app.accounts.count(Limit::CodesPerEmail, email.as_str()).await?;
    let (challenge, code) = app.accounts.challenge(&email, &target::of(&headers)).await?;
    if auth.open_sign_up || app.accounts.is_expected(&email).await? {
        let text = format!(
            "Your code is {code}\n\nIt signs you in at {} once, within ten minutes.\nGive it to nobody.\n",
            app.address("").await?
        );
        mailer.send(&email, "Your Arena sign-in code", text);
    }
    Ok(CodeForm { challenge, mistake: None })
}

pub async fn by_code(State(app): State<App>, trace: Trace, fields: Fields) -> Response {
    let enter = async {
        let challenge = app.accounts.answer(fields.text("challenge"), fields.text("code")).await?;
        welcome(&app, &challenge.email, "email", &challenge.target, &trace).await
    };
    match enter.await {
        // A target that differs only in its fragment would not load the page again.
        Ok((cookies, to)) => (cookies, [("arena-enter", to)]).into_response(),
        Err(error) => {
            CodeForm { challenge: fields.text("challenge").into(), mistake: Some(Notice::bad(error)) }.into_response()
        }
    }
}

pub async fn leave(
    State(app): State<App>,
    Ids(id): Ids<String>,
    Client(client): Client,
    headers: HeaderMap,
) -> Response {
    let begin = async {
        let (door, callback) = door(&app, &id).await?;
        app.accounts.count(Limit::SignInsPerClient, &client).await?;
        let (address, flow) = door.begin(&app.http, &callback, target::of(&headers)).await?;
        Ok(([cookie(&app, FLOW_COOKIE, &app.store.key.seal(&flow)?, FLOW.as_secs())], Redirect::to(address.as_str())))
    };
    or_failed(&app, begin.await).await
}

pub async fn come_back(
    State(app): State<App>,
    Ids(id): Ids<String>,
    Params(reply): Params<Reply>,
    trace: Trace,
    cookies: CookieJar,
) -> Response {
    let finish = async {
        let (door, callback) = door(&app, &id).await?;
        let flow = cookies.get(FLOW_COOKIE).and_then(|sealed| app.store.key.open::<Flow>(sealed.value()).ok());
        let flow =
            flow.filter(|flow| flow.door == id && flow.state == reply.state && flow.began + FLOW > Timestamp::now());
        let flow =
            flow.ok_or_else(|| WebError::invalid("this sign-in began in another browser, or over ten minutes ago"))?;
        if reply.code.is_empty() {
            return Err(WebError::new(StatusCode::FORBIDDEN, format!("the sign-in was cancelled at {}", door.label)));
        }
        let email = door.finish(&app.http, &callback, &flow, &reply.code).await?;
        welcome(&app, &email, door.id, &flow.target, &trace).await.map(|(cookies, to)| (cookies, Redirect::to(&to)))
    };
    or_failed(&app, finish.await).await
}

async fn door<'a>(app: &'a App, id: &str) -> Result<(Door<'a>, String), WebError> {
    let door = app.site.services.auth.doors().find(|door| door.id == id).ok_or_else(closed)?;
    Ok((door, app.address(&format!("/auth/{id}/callback")).await?))
}

fn closed() -> WebError {
    WebError::new(StatusCode::NOT_FOUND, "that way to sign in is not set up here")
}

async fn or_failed(app: &App, result: Result<impl IntoResponse, WebError>) -> Response {
    match result {
        Ok(response) => response.into_response(),
        Err(error) => {
            (error.status, Shell::new(app, None, "").await.map(|shell| Failed { shell, why: Notice::bad(error) }))
                .into_response()
        }
    }
}
