//! The rail of past runs.

use arena_core::{Caller, Family, Run, RunId};
use askama::Template;
use askama::filters::HtmlSafe;
use askama_web::WebTemplate;
use axum::extract::State;
use serde::Deserialize;

use super::{Refusal, parts};
use crate::app::App;
use crate::error::WebError;
use crate::extract::{Params, SignedIn};

const BATCH: usize = 30;

#[derive(Deserialize)]
pub struct Older {
    before: RunId,
    arena: Family,
}

#[derive(Default, Template, WebTemplate)]
#[template(path = "history.html")]
pub struct History {
    pub runs: Vec<Run>,
    has_more: bool,
    current: Option<RunId>,
    /// It was asked for with Load more, whose button it replaces.
    is_continued: bool,
}

impl HtmlSafe for History {}

impl History {
    pub async fn read(
        app: &App,
        caller: Caller,
        family: Family,
        before: Option<RunId>,
        current: Option<RunId>,
    ) -> Result<Self, WebError> {
        let mut runs = app.arena.history(caller, Some(family), before, BATCH as u32 + 1).await?;
        let has_more = runs.len() > BATCH;
        runs.truncate(BATCH);
        Ok(Self { runs, has_more, current, is_continued: before.is_some() })
    }
}

pub async fn more(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Params(older): Params<Older>,
) -> Result<History, Refusal> {
    Ok(History::read(&app, caller, older.arena, Some(older.before), None).await?)
}
