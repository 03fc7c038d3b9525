//! The composer: it is priced as it is edited, and spends no more than its button says.

use std::str::FromStr;

use arena_core::chat::{Effort, HostedModels, Label, ListedModel, Sampling};
use arena_core::comparison::{Comparison, MOST_MODELS};
use arena_core::{Basis, Caller, Micros, Quote, Rate};
use askama::Template;
use askama_web::WebTemplate;
use axum::extract::{Request, State};
use axum::response::{Html, IntoResponse, Response};

use super::answers::Update;
use super::criteria::OwnCriteria;
use super::history::History;
use super::{PATH, logo, split};
use crate::api::requests::Amount;
use crate::app::App;
use crate::error::WebError;
use crate::extract::{Fields, SignedIn};
use crate::pages::Refusal;
use crate::pages::parts::{self, Notice};
use crate::question::{self, Question};

const CENT: i64 = 10_000;

/// What the composer starts with.
#[derive(Default)]
pub struct Draft {
    pub question: Question,
    pub files: Files,
    /// Its toggle is that of an earlier comparison, and not the browser's last.
    pub is_again: bool,
}

#[derive(Default, Template, WebTemplate)]
#[template(path = "models/files.html")]
pub struct Files {
    files: Vec<(String, Label)>,
}

#[derive(Template, WebTemplate)]
#[template(path = "models/picker.html")]
pub struct Picker {
    hosts: Vec<HostedModels>,
    date: String,
}

#[derive(Template, WebTemplate)]
#[template(path = "models/priced.html")]
struct Priced {
    models: Vec<String>,
    presets: Vec<(&'static str, Vec<String>)>,
    /// Absent if it cannot be run.
    quote: Option<Quote>,
    lacks_credit: bool,
    notices: Vec<Notice>,
}

impl Draft {
    pub fn new(mut model_keys: Vec<String>) -> Self {
        model_keys.truncate(MOST_MODELS);
        Self { question: Question { model_keys, ..Question::default() }, ..Self::default() }
    }

    pub fn again(it: Comparison) -> Self {
        let model_keys =
            it.responses.into_iter().map(|response| response.model_key).collect::<Option<_>>().unwrap_or_default();
        let files =
            it.attachments.into_iter().enumerate().map(|(at, label)| (format!("{}.{at}", it.id), label)).collect();
        let (prompt, system_prompt) = (it.prompt, Some(it.system_prompt));
        let question = Question {
            prompt,
            system_prompt,
            model_keys,
            settings: it.settings,
            blind: it.blind,
            ..Question::default()
        };
        Self { question, files: Files { files }, is_again: true }
    }

    pub fn efforts(&self) -> impl Iterator<Item = (Effort, bool)> {
        [Effort::Low, Effort::Medium, Effort::High]
            .into_iter()
            .map(|it| (it, self.question.settings.reasoning_effort == Some(it)))
    }
}

/// Rounded up to a cent, so that it holds while a few more words are typed.
fn most(quote: &Quote) -> Micros {
    Micros((quote.estimate().0 + CENT - 1) / CENT * CENT)
}

fn models_of(fields: &Fields) -> Vec<String> {
    fields.text("models").split_whitespace().take(MOST_MODELS + 1).map(String::from).collect()
}

fn read(fields: &Fields) -> Result<Question, WebError> {
    fn setting<T: FromStr>(fields: &Fields, name: &'static str) -> Result<Option<T>, WebError> {
        let text = Some(fields.text(name).trim()).filter(|text| !text.is_empty());
        text.map(str::parse)
            .transpose()
            .map_err(|_| WebError::invalid(format!("the {} is not a number of the right kind", name.replace('_', " "))))
    }
    let settings = Sampling {
        max_tokens: setting(fields, "output_cap")?.unwrap_or(Sampling::default().max_tokens),
        temperature: setting(fields, "temperature")?,
        top_p: setting(fields, "top_p")?,
        reasoning_effort: setting(fields, "effort")?,
        seed: setting(fields, "seed")?,
    };
    Ok(Question {
        prompt: fields.text("prompt").into(),
        system_prompt: Some(fields.text("system").into()),
        model_keys: models_of(fields),
        settings,
        attachment_ids: fields.all("attachment").map(String::from).collect(),
        blind: !fields.text("blind").is_empty(),
        max_cost_micro: None,
    })
}

/// The price is shown before there is a prompt.
async fn preview(app: &App, caller: Caller, fields: &Fields) -> Result<Quote, WebError> {
    let question = read(fields)?;
    let prompt = if question.prompt.trim().is_empty() { "?".into() } else { question.prompt };
    Question { prompt, ..question }.preview(app, caller).await
}

pub async fn compose(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    own: OwnCriteria,
    request: Request,
) -> Result<Response, Refusal> {
    let fields = Fields::of_upload(request, true).await?;
    let mut priced = Priced {
        models: models_of(&fields),
        presets: Vec::new(),
        quote: None,
        lacks_credit: false,
        notices: Vec::new(),
    };
    if priced.models.is_empty() {
        priced.presets = presets(&app.arena.vendors(Some(caller.team)).await?.known_models());
        return Ok(priced.into_response());
    }
    let quote = match preview(&app, caller, &fields).await {
        Ok(quote) => quote,
        Err(refusal) => return Ok(Priced { notices: vec![Notice::bad(refusal.detail)], ..priced }.into_response()),
    };
    if fields.text("do") == "run" {
        match fields.text("shown").parse() {
            Ok(shown) if quote.estimate() <= shown => {
                return Ok(start(
                    &app,
                    caller,
                    own,
                    Question { max_cost_micro: Some(Amount(shown)), ..read(&fields)? },
                )
                .await?);
            }
            _ => priced
                .notices
                .push(Notice::warn(format!("it may now cost up to {}; run it again to agree", most(&quote)))),
        }
    }
    let balance = app.arena.account(caller.team).await?.balance;
    for offer in &quote.plan.offers {
        if offer.basis == Basis::Unknown {
            priced.notices.push(Notice::warn(format!(
                "no price is known for {}, so its cost is outside this figure",
                offer.vendor
            )));
        }
        if !offer.not_applied.is_empty() {
            priced.notices.push(Notice::warn(format!(
                "not applied to {}: {}",
                offer.vendor,
                offer.not_applied.join(", ")
            )));
        }
    }
    if !quote.is_affordable(balance) {
        priced.lacks_credit = true;
        priced
            .notices
            .push(Notice::bad(format!("it needs {} of team credit, and the balance is {balance}", quote.required())));
    }
    Ok(Priced { quote: quote.is_affordable(balance).then_some(quote), ..priced }.into_response())
}

async fn start(app: &App, caller: Caller, own: OwnCriteria, question: Question) -> Result<Response, WebError> {
    let comparison = question.start(app, caller).await?;
    let address = format!("{PATH}?session={}", comparison.id);
    let (update, history) = (Update::new(app, caller, comparison, own).await?, History::read(app, caller, None).await?);
    // Emptied first, so that nothing of an earlier comparison is kept by the morph.
    let html = format!(r#"<hx-partial id="stage"></hx-partial>{update}<hx-partial id="past">{history}</hx-partial>"#);
    Ok(([("hx-push-url", address)], Html(html)).into_response())
}

/// One model from each of the first hosts, by the price of its output.
fn presets(hosts: &[HostedModels]) -> Vec<(&'static str, Vec<String>)> {
    let price = |model: &ListedModel| Some(f64::from(model.rates.as_ref()?.output));
    let lineup = |sign: f64| {
        let by_price = |one: &(f64, &String), other: &(f64, &String)| one.0.total_cmp(&other.0);
        let firsts = hosts
            .iter()
            .filter_map(|host| host.models.iter().filter_map(|it| Some((sign * price(it)?, &it.key))).min_by(by_price));
        let mut firsts: Vec<_> = firsts.collect();
        firsts.sort_by(by_price);
        firsts.into_iter().take(MOST_MODELS).map(|(_, key)| key.clone()).collect::<Vec<_>>()
    };
    let mut presets = vec![("Cheapest", lineup(1.0)), ("Priciest", lineup(-1.0))];
    presets.dedup_by(|one, other| one.1 == other.1);
    presets.retain(|(_, keys)| keys.len() > 1);
    presets
}

fn rates(model: &ListedModel) -> String {
    match &model.rates {
        Some(rates) if (rates.input, rates.output) == (Rate::ZERO, Rate::ZERO) => "free".into(),
        Some(rates) => format!("{} / {}", rates.input, rates.output),
        None => "no known price".into(),
    }
}

pub async fn models(State(app): State<App>, SignedIn(caller): SignedIn) -> Result<Picker, Refusal> {
    Ok(Picker { hosts: app.arena.models(caller.team).await?, date: app.arena.catalog().model_prices.date.clone() })
}

pub async fn attach(State(app): State<App>, SignedIn(caller): SignedIn, request: Request) -> Result<Files, Refusal> {
    let (fields, mut files) = (Fields::of_upload(request, true).await?, Vec::new());
    for (name, bytes) in fields.files("file") {
        files.push(question::upload(&app, caller, name, bytes).await?);
    }
    Ok(Files { files })
}
