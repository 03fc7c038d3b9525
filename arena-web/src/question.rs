//! A prompt and its models, as both the API and the page send them.

use arena_core::chat::{Attachment, ChatOptions, Label, Sampling};
use arena_core::comparison::Comparison;
use arena_core::{Caller, Checked, Field, List, Micros, Mode, Options, Quote, RunId, Task};
use axum::body::Bytes;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::api::requests::Amount;
use crate::app::App;
use crate::error::WebError;
use crate::extract::blocking;

/// A little over what a prompt can have, so that the library's refusal names the limit.
const MOST_FILES_READ: usize = 11;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Question {
    pub prompt: String,
    pub system_prompt: Option<String>,
    pub model_keys: Vec<String>,
    #[serde(default)]
    pub settings: Sampling,
    /// Each is an upload's id, or `RUN.N` for a file of an earlier comparison.
    #[serde(default)]
    pub attachment_ids: Vec<String>,
    #[serde(default)]
    pub blind: bool,
    pub max_cost_micro: Option<Amount>,
}

impl Question {
    pub async fn preview(&self, app: &App, caller: Caller) -> Result<Quote, WebError> {
        Ok(app.arena.preview(caller, &self.list()?, &self.options(app, caller).await?).await?)
    }

    pub async fn start(&self, app: &App, caller: Caller) -> Result<Comparison, WebError> {
        let quote = app.arena.quote(caller, &self.list()?, &self.options(app, caller).await?).await?;
        let run = app.arena.start(caller, quote.id).await?;
        Ok(app.arena.comparison(caller, run.id).await?)
    }

    fn list(&self) -> Result<List, WebError> {
        Ok(Checked::typed(Task::Chat, [[(Field::Prompt.name(), &self.prompt)]])?.into_list()?)
    }

    async fn options(&self, app: &App, caller: Caller) -> Result<Options, WebError> {
        let mut attachments = Vec::new();
        for id in self.attachment_ids.iter().take(MOST_FILES_READ) {
            let file = attachment(app, caller, id).await?;
            attachments
                .push(file.ok_or_else(|| WebError::invalid("an attached file is no longer here; attach it again"))?);
        }
        let system = self.system_prompt.clone().unwrap_or_default();
        Ok(Options {
            mode: Mode::Battle,
            vendors: Some(self.model_keys.clone()),
            max_cost: self.max_cost_micro.map(Micros::from),
            chat: ChatOptions { system, sampling: self.settings, attachments, blind: self.blind },
            ..Options::default()
        })
    }
}

async fn attachment(app: &App, caller: Caller, id: &str) -> Result<Option<Attachment>, WebError> {
    match id.split_once('.').and_then(|(run, at)| run.parse::<RunId>().ok().zip(at.parse().ok())) {
        Some((run, at)) => Ok(app.arena.attachments(caller, run).await?.into_iter().nth(at)),
        None => Ok(app.store.upload(caller.user, id).await?),
    }
}

/// Keeps a file for a day, under the id that is returned.
pub async fn upload(app: &App, caller: Caller, name: &str, bytes: &Bytes) -> Result<(String, Label), WebError> {
    let (name, bytes) = (name.to_owned(), bytes.clone());
    let read =
        move || Attachment::new(&name, &bytes).map_err(|error| WebError::invalid(format!("{name:.120}: {error}")));
    let file = blocking(read).await?;
    Ok((app.store.add_upload(caller.user, &file).await?, file.label))
}
