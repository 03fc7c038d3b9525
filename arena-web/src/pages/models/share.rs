//! A comparison's public link: the sheet where its owner makes it, and the page that it opens.

use arena_core::RunId;
use askama::Template;
use askama_web::WebTemplate;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::IntoResponse;

use super::answers::Answers;
use super::{PATH, url};
use crate::app::App;
use crate::error::WebError;
use crate::extract::{Ids, SignedIn};
use crate::pages::{Refusal, Shell, assets, parts};
use crate::sql::{Share, Shared};

#[derive(Template, WebTemplate)]
#[template(path = "models/sheet.html")]
pub struct Sheet {
    id: RunId,
    share: Option<Share>,
}

#[derive(Template, WebTemplate)]
#[template(path = "models/shared.html")]
struct Public {
    shell: Shell,
    answers: Option<Answers>,
    attachment_count: usize,
}

pub async fn sheet(State(app): State<App>, SignedIn(caller): SignedIn, Ids(id): Ids<RunId>) -> Result<Sheet, Refusal> {
    Ok(Sheet { id, share: app.share_of(caller, id).await? })
}

pub async fn create(State(app): State<App>, SignedIn(caller): SignedIn, Ids(id): Ids<RunId>) -> Result<Sheet, Refusal> {
    Ok(Sheet { id, share: app.share(caller, id).await? })
}

pub async fn revoke(State(app): State<App>, SignedIn(caller): SignedIn, Ids(id): Ids<RunId>) -> Result<Sheet, Refusal> {
    app.revoke(caller, id).await?;
    Ok(Sheet { id, share: None })
}

pub async fn page(State(app): State<App>, Ids(id): Ids<String>) -> Result<impl IntoResponse, WebError> {
    let mut page = Public { shell: Shell::new(&app, None, "").await?, answers: None, attachment_count: 0 };
    if id.bytes().all(|byte| byte.is_ascii_hexdigit())
        && let Some(Shared { comparison, attachment_count }) = app.store.view(&id).await?
    {
        page = Public { answers: Some(Answers::new(comparison, None).await?), attachment_count, ..page };
    }
    Ok((
        if page.answers.is_some() { StatusCode::OK } else { StatusCode::NOT_FOUND },
        [("x-robots-tag", "noindex")],
        page,
    ))
}
