//! A comparison's answers, for its owner or for the reader of a public link.

use arena_core::comparison::{Comparison, Criterion, Response, Stage, Winner};
use arena_core::{Caller, Cell, Micros, Run, RunId};
use askama::Template;
use askama::filters::HtmlSafe;
use askama_web::WebTemplate;
use axum::extract::State;

use super::criteria::OwnCriteria;
use super::history::Row;
use super::{logo, markdown, split, url};
use crate::app::App;
use crate::error::WebError;
use crate::extract::{Fields, Ids, SignedIn, blocking};
use crate::pages::{Refusal, parts};

#[derive(Template)]
#[template(path = "models/answers.html")]
pub struct Answers {
    pub it: Comparison,
    /// Each answer as HTML.
    texts: Vec<String>,
    /// Absent on a public page, where nothing can be changed.
    own: Option<OwnCriteria>,
    is_stored: bool,
}

/// The answers, and what depends on them elsewhere on the page.
#[derive(Template, WebTemplate)]
#[template(path = "models/update.html")]
pub struct Update {
    answers: Answers,
    run: Run,
    /// Withheld while a model is hidden, since each charge would move it.
    balance: Option<Micros>,
}

/// One kind of figure, across the answers.
pub struct Measure {
    name: &'static str,
    value: fn(&Response) -> Option<f64>,
    text: fn(f64) -> String,
    /// It rests on a count of tokens, which may be a guess.
    is_counted: bool,
    best: Option<fn(f64, f64) -> f64>,
}

pub const MEASURES: [Measure; 5] = [
    Measure {
        name: "Time",
        value: |it| it.latency_ms.map(f64::from),
        text: parts::duration,
        is_counted: false,
        best: Some(f64::min),
    },
    Measure {
        name: "First token",
        value: |it| it.figures.ttft_ms.map(f64::from),
        text: parts::duration,
        is_counted: false,
        best: Some(f64::min),
    },
    Measure {
        name: "Tokens",
        value: |it| it.figures.output_tokens.map(f64::from),
        text: parts::count,
        is_counted: true,
        best: None,
    },
    Measure {
        name: "Tokens/s",
        value: |it| it.figures.tokens_per_second,
        text: |rate| format!("{rate:.0}"),
        is_counted: true,
        best: Some(f64::max),
    },
    Measure {
        name: "Cost",
        value: |it| Some(it.cost?.0 as f64),
        text: dollars,
        is_counted: true,
        best: Some(f64::min),
    },
];

fn dollars(micros: f64) -> String {
    Micros(micros as i64).rounded().to_string()
}

impl Measure {
    pub fn name(&self) -> &'static str {
        self.name
    }

    pub fn of(&self, response: &Response) -> String {
        let about = if self.is_counted && response.figures.estimated { "≈" } else { "" };
        (self.value)(response).map_or("–".into(), |value| format!("{about}{}", (self.text)(value)))
    }

    /// Among the complete answers, if each of them has the figure and they differ in it.
    fn is_best(&self, response: &Response, all: &[Response]) -> bool {
        let values: Option<Vec<f64>> = all.iter().filter(|it| it.status == Stage::Complete).map(self.value).collect();
        let values = values.filter(|values| values.iter().any(|value| *value != values[0]));
        let best = values.zip(self.best).and_then(|(values, best)| values.into_iter().reduce(best));
        response.status == Stage::Complete && best.is_some() && best == (self.value)(response)
    }
}

impl HtmlSafe for Answers {}

impl Answers {
    pub async fn new(it: Comparison, own: Option<OwnCriteria>) -> Result<Self, WebError> {
        let text = |response: &Response| {
            if response.status.is_final() { markdown::render(&response.text) } else { String::new() }
        };
        blocking(move || Ok(Self { texts: it.responses.iter().map(text).collect(), it, own, is_stored: false })).await
    }

    /// For a page that has every text already, and keeps it.
    fn around_texts(it: Comparison, own: OwnCriteria) -> Self {
        Self { texts: vec![String::new(); it.responses.len()], it, own: Some(own), is_stored: false }
    }

    pub fn stored(self) -> Self {
        Self { is_stored: !self.it.running, ..self }
    }

    /// The built-in ones, the user's own, and any other that has a vote here.
    fn criteria(&self) -> Vec<Criterion> {
        let mut all: Vec<_> = Criterion::built_in().chain(self.own.iter().flat_map(|own| own.0.clone())).collect();
        let others: Vec<_> =
            self.it.votes.iter().map(|vote| vote.criterion.clone()).filter(|it| !all.contains(it)).collect();
        all.extend(others);
        all
    }

    fn has_won(&self, response: &Response) -> bool {
        self.it.winner.as_ref().is_some_and(|winner| winner.response_id == response.id)
    }
}

/// How a winner differs from the others.
fn deltas(winner: &Winner) -> impl Iterator<Item = (&'static str, String)> {
    let signed = |value: Option<f64>, text: fn(f64) -> String| {
        let value = value?.round();
        Some(format!(
            "{}{}",
            if value < 0.0 {
                '−'
            } else if value > 0.0 {
                '+'
            } else {
                '±'
            },
            text(value.abs())
        ))
    };
    let all = [
        ("Cost", signed(winner.delta_cost.map(|cost| cost.0 as f64), dollars)),
        ("First token", signed(winner.delta_ttft_ms, parts::duration)),
        ("Tokens", signed(winner.delta_output_tokens, parts::count)),
    ];
    all.into_iter().filter_map(|(name, text)| Some((name, text?)))
}

/// Its tone and its word.
fn stage(response: &Response) -> (&'static str, &'static str) {
    match response.status {
        Stage::Queued => ("plain", "Queued"),
        Stage::Streaming => ("live", "Writing"),
        Stage::Complete if response.figures.capped => ("warn", "Reached the cap"),
        Stage::Complete => ("good", "Complete"),
        Stage::Error => ("bad", "Error"),
        Stage::Stopped => ("warn", "Stopped"),
    }
}

impl Update {
    pub async fn new(app: &App, caller: Caller, comparison: Comparison, own: OwnCriteria) -> Result<Self, WebError> {
        Self::of(app, caller, Answers::new(comparison, Some(own)).await?).await
    }

    async fn of(app: &App, caller: Caller, answers: Answers) -> Result<Self, WebError> {
        let balance = Some(app.arena.account(caller.team).await?.balance).filter(|_| answers.it.revealed);
        Ok(Self { run: app.arena.run(caller, answers.it.id).await?, answers, balance })
    }
}

pub async fn stop(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids(id): Ids<RunId>,
    own: OwnCriteria,
) -> Result<Update, Refusal> {
    Ok(Update::new(&app, caller, app.stop_comparison(caller, id).await?, own).await?)
}

pub async fn reveal(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids(id): Ids<RunId>,
    own: OwnCriteria,
    fields: Fields,
) -> Result<Update, Refusal> {
    Ok(Update::new(&app, caller, app.arena.reveal(caller, id, response(&fields)?).await?, own).await?)
}

pub async fn vote(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids(id): Ids<RunId>,
    own: OwnCriteria,
    fields: Fields,
) -> Result<Update, Refusal> {
    let criterion = fields.text("criterion").parse().map_err(WebError::invalid)?;
    let voted = app.arena.vote(caller, id, criterion, response(&fields)?, None).await?;
    let answers = match fields.text("has_texts") {
        "true" => Answers::around_texts(voted, own),
        _ => Answers::new(voted, Some(own)).await?,
    };
    Ok(Update::of(&app, caller, answers).await?)
}

fn response(fields: &Fields) -> Result<Option<Cell>, WebError> {
    fields.all("response").next().map(str::parse).transpose().map_err(WebError::invalid)
}
