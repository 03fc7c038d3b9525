//! Prints models and their answers, and refreshes their prices.

use std::io::Write;

use anyhow::{Context, Result};
use arena_core::chat::ListedModel;
use arena_core::comparison::{Comparison, Response};
use arena_core::{Offer, Run, Tally};
use url::Url;

use super::args::Format;
use super::sink::{Sink, plain};
use super::{ME, listings, say};
use crate::api::models::replies::Host;
use crate::{App, Home};

pub async fn list(app: &App, home: &Home, mut sink: Sink) -> Result<()> {
    let hosts = app.arena.models(ME.team).await?;
    for (host, problem) in hosts.iter().filter_map(|host| Some((&host.name, host.problem.as_ref()?))) {
        say!("{host} did not list its models: {problem}.");
    }
    if hosts.is_empty() {
        say!("No model host can be called. {}", listings::how_to_add_key(home, "openai"));
    }
    if sink.format == Format::Json {
        return sink.json(&hosts.iter().map(Host::from).collect::<Vec<_>>());
    }
    let row = |ListedModel { key, rates, .. }: &ListedModel| {
        let [input, output] = rates
            .as_ref()
            .map_or(["unknown"; 2].map(String::from), |it| [it.input, it.output].map(|rate| rate.to_string()));
        [key.clone(), input, output]
    };
    sink.rows(&["model", ">input", ">output"], hosts.iter().flat_map(|host| &host.models).map(row))?;
    sink.finish()?;
    say!(
        "Prices are per million tokens, as of {}; `arena models refresh` updates them.",
        app.arena.catalog().model_prices.date
    );
    Ok(())
}

pub async fn refresh(app: &App, home: &Home, from: Url) -> Result<()> {
    let prices = app.arena.fetch_model_prices(from).await.context("the prices are as they were")?;
    home.save_model_prices(&prices)?;
    say!(
        "Saved the prices of {} models. A server that is running takes them up when it next starts.",
        prices.models.len()
    );
    Ok(())
}

/// One prompt: the figures, and then each answer in full.
pub fn comparison(comparison: &Comparison, sink: &mut Sink) -> Result<()> {
    let row = |response: &Response| {
        let (figures, about) = (response.figures, if response.figures.estimated { "≈" } else { "" });
        let cells = [
            figures.ttft_ms.map(|millis| format!("{millis} ms")),
            response.latency_ms.map(|millis| format!("{millis} ms")),
            figures.output_tokens.map(|tokens| format!("{about}{tokens}")),
            figures.tokens_per_second.map(|rate| format!("{about}{rate}")),
            response.cost.map(|cost| format!("{about}{cost}")),
        ];
        let status = if figures.capped { "reached the cap".into() } else { response.status.to_string() };
        [response.name().to_owned(), status]
            .into_iter()
            .chain(cells.map(|cell| cell.unwrap_or("-".into())))
            .collect::<Vec<_>>()
    };
    sink.rows(
        &["model", "result", ">first token", ">time", ">tokens", ">tokens/s", ">cost"],
        comparison.responses.iter().map(row),
    )?;
    for response in &comparison.responses {
        writeln!(sink, "\nFrom {}:", plain(response.name()))?;
        response.text.lines().try_for_each(|line| writeln!(sink, "{}", plain(&line.replace('\t', "    "))))?;
        response.error.iter().try_for_each(|error| writeln!(sink, "Error: {}", plain(error)))?;
    }
    Ok(())
}

/// A prompt set, model by model.
pub fn summary(run: &Run, sink: &mut Sink) -> Result<()> {
    let row = |(offer, tally): (&Offer, &Tally)| {
        let (chat, millis) = (tally.chat(), |millis: Option<f64>| millis.map(|it| format!("{it:.0} ms")));
        let cells = [
            Some(offer.vendor.clone()),
            Some(format!("{} of {}", tally.hits, tally.calls())),
            millis(chat.ttft_ms.get()),
            millis(tally.median_ms()),
            millis(tally.p95_ms()),
            chat.tokens_per_second.get().map(|rate| format!("{rate:.1}")),
            Some(format!("{:.0}", chat.input_tokens.sum())),
            Some(format!("{:.0}", chat.output_tokens.sum())),
            Some(super::results::total(tally.cost, tally.unknown_costs)),
        ];
        cells.map(|cell| cell.unwrap_or("-".into()))
    };
    let headings =
        ["model", ">answered", ">first token", ">p50", ">p95", ">tokens/s", ">tokens in", ">tokens out", ">cost"];
    sink.rows(&headings, run.vendors().map(row))
}
