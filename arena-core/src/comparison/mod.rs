//! One prompt put to up to four models: their answers, the votes on them, and what many such comparisons add up to.

mod ballot;
mod blind;
mod category;
mod document;
mod ratings;
mod scoreboard;
#[cfg(test)]
mod tests;
mod winner;

pub(crate) use ballot::Ballot;
pub use ballot::{Criterion, CriterionError, MOST_CUSTOM_CRITERIA, Vote};
pub(crate) use blind::names_itself;
pub use category::Category;
use jiff::Timestamp;
pub use ratings::Strength;
pub(crate) use scoreboard::Counting;
pub use scoreboard::{Scoreboard, Standing, VoteFilter};
use serde::{Deserialize, Serialize};
pub use winner::Winner;

use crate::attempt::{Cell, Status};
use crate::chat::{Figures, Label, Sampling, Spoken};
use crate::entry::Field;
use crate::id::RunId;
use crate::money::Micros;
use crate::output::text;
use crate::price::Tariff;
use crate::results::{CellResult, Fate, Row};
use crate::run::{Run, RunState};

/// The most models that one prompt is put to.
pub const MOST_MODELS: usize = 4;

/// A comparison as its reader may see it. Its serde form is that of the API, of an export and of a share.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Comparison {
    /// Its run.
    pub id: RunId,
    /// When it began.
    #[cfg_attr(feature = "schema", schemars(with = "String"))]
    pub created_at: Timestamp,
    /// The prompt.
    pub prompt: String,
    /// The system prompt, or nothing.
    pub system_prompt: String,
    /// How the models were to write.
    pub settings: Sampling,
    /// The files, without their content.
    pub attachments: Vec<Label>,
    /// The voter's, or else the one that the prompt suggests.
    pub category: Category,
    /// It began with its models hidden.
    pub blind: bool,
    /// No model is hidden.
    pub revealed: bool,
    /// Answers may still grow.
    pub running: bool,
    /// In the order of their letters.
    pub responses: Vec<Response>,
    /// One for each criterion at most.
    pub votes: Vec<Vote>,
    /// Once every answer has ended and there is a vote.
    pub winner: Option<Winner>,
}

/// One model's answer.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Response {
    /// Its place in the run.
    pub id: Cell,
    /// `Model A` and so on.
    pub label: String,
    /// `host/model`; absent while it is hidden.
    pub model_key: Option<String>,
    /// How far it has got.
    pub status: Stage,
    /// As Markdown. It only ever grows at its end.
    pub text: String,
    /// What the model showed of its reasoning; withheld while it is hidden.
    pub reasoning: String,
    /// Its counts and times.
    #[serde(flatten)]
    pub figures: Figures,
    /// From the request to the end of the answer, or to now.
    pub latency_ms: Option<u32>,
    /// Absent while it is hidden, and where no price is known.
    #[serde(rename = "costUsd", with = "crate::money::as_usd")]
    #[cfg_attr(feature = "schema", schemars(with = "Option<f64>"))]
    pub cost: Option<Micros>,
    /// Why it is not complete.
    pub error: Option<String>,
    /// The chosen settings that this model could not be sent.
    pub not_applied: Vec<String>,
}

/// How far an answer has got.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// It has not been asked for yet.
    Queued,
    /// It has been asked for.
    Streaming,
    /// The model ended it, or the cap did.
    Complete,
    /// It failed, perhaps after some text.
    Error,
    /// Its user stopped it.
    Stopped,
}

impl Comparison {
    /// `None` for a run of another task, or of a prompt set. The run and the row have been redacted already.
    pub(crate) fn new(run: &Run, row: &Row) -> Option<Self> {
        let setup = run.plan.chat.as_ref().filter(|_| run.plan.entry_count == 1)?;
        Some(Self {
            id: run.id,
            created_at: run.created_at,
            prompt: row.entry.get(Field::Prompt)?.to_owned(),
            system_prompt: setup.system.clone(),
            settings: setup.sampling,
            attachments: setup.attachments.clone(),
            category: run.category()?,
            blind: setup.is_blind,
            revealed: run.hidden().is_empty(),
            running: run.is_running(),
            responses: row.results.iter().map(|result| Response::new(run, result)).collect(),
            votes: run.ballot.votes.clone(),
            winner: run.winner(),
        })
    }

    /// The answer that has the vote on a criterion.
    pub fn choice(&self, criterion: &Criterion) -> Option<Cell> {
        self.votes.iter().find(|vote| vote.criterion == *criterion).map(|vote| vote.response_id)
    }
}

impl Response {
    fn new(run: &Run, result: &CellResult) -> Self {
        let (slot, attempt) = (result.cell.slot, result.attempt());
        let (offer, words) = (run.plan.offer(slot), |name| result.output().and_then(|output| text(output, name)));
        let status = match (&result.fate, attempt.map(|attempt| attempt.status)) {
            (Fate::Queued, _) => Stage::Queued,
            (_, Some(Status::Running)) => Stage::Streaming,
            (_, Some(Status::Hit)) => Stage::Complete,
            (_, Some(Status::Cancelled)) => Stage::Stopped,
            (_, None) if run.is_stopping() || run.state() == RunState::Cancelled => Stage::Stopped,
            _ => Stage::Error,
        };
        Self {
            id: result.cell,
            label: blind::label(slot),
            model_key: (!run.hidden().contains(slot)).then(|| offer.vendor.clone()),
            status,
            text: words("text").unwrap_or_default().to_owned(),
            reasoning: words("reasoning").unwrap_or_default().to_owned(),
            figures: result.output().map(Figures::of).unwrap_or_default(),
            latency_ms: attempt.and_then(|attempt| attempt.duration_ms),
            cost: attempt.and_then(|attempt| attempt.cost),
            error: (status == Stage::Error).then(|| result.detail().unwrap_or("the model gave no answer").to_owned()),
            not_applied: offer.not_applied.clone(),
        }
    }

    /// Takes in what has arrived since it was last saved.
    pub(crate) fn catch_up(&mut self, spoken: &Spoken<'_>, tariff: &Tariff) {
        let extend = |own: &mut String, whole: &str| own.push_str(whole.get(own.len()..).unwrap_or_default());
        extend(&mut self.text, &spoken.transcript.text);
        (self.status, self.figures) = (Stage::Streaming, Figures { estimated: true, ..spoken.figures });
        self.latency_ms = spoken.elapsed.as_millis().try_into().ok();
        if self.model_key.is_some() {
            extend(&mut self.reasoning, &spoken.transcript.reasoning);
            self.cost = tariff.cost(true, spoken.usage);
        } else {
            self.figures = self.figures.without_tells();
        }
    }

    /// Its model, or its label while that is hidden.
    pub fn name(&self) -> &str {
        self.model_key.as_deref().unwrap_or(&self.label)
    }
}

impl Stage {
    /// Whether the answer will change no more.
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Queued | Self::Streaming)
    }
}

impl std::fmt::Display for Stage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}
