//! The table of past comparisons.

use arena_core::{Caller, Family, Run, RunId};
use askama::Template;
use askama::filters::HtmlSafe;
use askama_web::WebTemplate;
use axum::extract::State;
use axum::response::Html;
use serde::Deserialize;

use super::{PATH, logo, split, url};
use crate::app::App;
use crate::error::WebError;
use crate::extract::{Ids, Params, SignedIn};
use crate::pages::{Refusal, parts};

const BATCH: usize = 20;

#[derive(Deserialize)]
pub struct Older {
    before: RunId,
}

#[derive(Default, Template, WebTemplate)]
#[template(
    ext = "html",
    source = r#"{% for run in runs %}{{ Row::new(run) }}{% if loop.last && has_more %}<tr><td colspan="6">
        <button class="quiet" hx-get="{{ PATH }}/history?before={{ run.id }}" hx-target="closest tr" hx-swap="outerHTML">Load more</button>
        </td></tr>{% endif %}{% endfor %}"#
)]
pub struct History {
    runs: Vec<Run>,
    has_more: bool,
}

#[derive(Template)]
#[template(path = "models/row.html")]
pub struct Row<'a> {
    run: &'a Run,
}

impl HtmlSafe for History {}
impl HtmlSafe for Row<'_> {}

impl<'a> Row<'a> {
    pub fn new(run: &'a Run) -> Self {
        Self { run }
    }
}

impl History {
    pub async fn read(app: &App, caller: Caller, before: Option<RunId>) -> Result<Self, WebError> {
        let mut runs = app.arena.history(caller, Some(Family::Model), before, BATCH as u32 + 1).await?;
        let has_more = runs.len() > BATCH;
        runs.truncate(BATCH);
        Ok(Self { runs, has_more })
    }
}

pub async fn more(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Params(older): Params<Older>,
) -> Result<History, Refusal> {
    Ok(History::read(&app, caller, Some(older.before)).await?)
}

pub async fn delete(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids(id): Ids<RunId>,
) -> Result<Html<String>, Refusal> {
    app.arena.delete(caller, id).await?;
    // Read afresh, since Load more may have pointed at the one that is gone.
    let history = History::read(&app, caller, None).await?;
    Ok(Html(format!(
        r##"<hx-partial hx-target="#stage:has(#session-{id})"></hx-partial><hx-partial id="past">{history}</hx-partial>"##
    )))
}
