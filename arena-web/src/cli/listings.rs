//! Prints vendors, quotes and history.

use anyhow::Result;
use arena_core::{Basis, Listing, Micros, Mode, Purpose, Quote, Run, Shape, Task};
use serde::Serialize;

use super::args::Format;
use super::sink::Sink;
use super::{ME, say};
use crate::api::replies::{Outline, Preview, Priced};
use crate::home::key_variable;
use crate::{App, Home};

pub const QUOTE_HEADINGS: [&str; 6] = ["vendor", ">price", "billed", "paid with", ">most calls", ">most cost"];

#[derive(Serialize)]
struct Served {
    capability: Task,
    input: String,
    #[serde(flatten)]
    preview: Preview,
}

pub async fn vendors(app: &App, home: &Home, only: Option<Task>, mut sink: Sink) -> Result<()> {
    let vendors = app.arena.vendors(Some(ME.team)).await?;
    let tasks = Task::ALL.iter().copied().filter(|task| only.is_none_or(|only| only == *task));
    let shapes = tasks.flat_map(|task| task.shapes().iter().map(move |shape| (task, shape)));
    let listings: Vec<(Task, &Shape, Listing)> = shapes
        .flat_map(|(task, shape)| vendors.listings(task, shape.required).into_iter().map(move |it| (task, shape, it)))
        .collect();
    if sink.format == Format::Json {
        let served = |(task, shape, listing): &(Task, &Shape, Listing)| Served {
            capability: *task,
            input: shape.to_string(),
            preview: listing.into(),
        };
        return sink.json(&listings.iter().map(served).collect::<Vec<_>>());
    }
    let row = |(task, shape, Listing { offer, unavailable, narrow, .. }): &(Task, &Shape, Listing)| {
        let narrow = narrow.as_ref().map(|scope| format!("; narrow: {scope}")).unwrap_or_default();
        let key = unavailable.clone().unwrap_or_else(|| format!("{}{narrow}", offer.tier));
        [
            task.to_string(),
            shape.to_string(),
            offer.vendor.clone(),
            offer.estimate.to_string(),
            offer.basis.terms().into(),
            key,
        ]
    };
    sink.rows(&["task", "input", "vendor", ">price", "billed", "key"], listings.iter().map(row))?;
    sink.finish()?;
    if only.is_none_or(|task| task == Task::Chat) {
        say!("`arena models` lists the models for {}.", Task::Chat);
    }
    if let Some((.., listing)) = listings.iter().find(|(.., listing)| listing.lacks_key) {
        say!("{}", how_to_add_key(home, &listing.offer.vendor));
    }
    Ok(())
}

pub fn how_to_add_key(home: &Home, vendor: &str) -> String {
    let (variable, path) = (key_variable(vendor, "KEY"), home.settings_path());
    format!(
        "To add a key, use the Vendor keys page, or set a variable such as {variable}, or api_key under [vendors.{vendor}] in {}.",
        path.display()
    )
}

pub async fn quote(app: &App, quote: &Quote, mut sink: Sink) -> Result<()> {
    let balance = app.arena.account(ME.team).await?.balance;
    if sink.format == Format::Json {
        return sink.json(&Priced::new(quote, balance, app.is_demo()));
    }
    sink.rows(&QUOTE_HEADINGS, quote_rows(quote))?;
    sink.finish()?;
    say!("{}", quote_summary(quote, balance));
    Ok(())
}

pub fn quote_rows(quote: &Quote) -> impl Iterator<Item = [String; 6]> {
    let lines = quote.lines().map(|line| (line, "")).chain(quote.verifier_lines().map(|line| (line, " (check)")));
    let lines = lines.map(|((offer, calls), role)| ((offer, calls, offer.estimate * calls), role));
    lines.chain(quote.judge_line().map(|line| (line, " (judge)"))).map(|((offer, calls, most), role)| {
        let (price, most) = (offer.estimate.to_string(), most.to_string());
        [
            format!("{}{role}", offer.vendor),
            price,
            offer.basis.terms().into(),
            offer.tier.to_string(),
            calls.to_string(),
            most,
        ]
    })
}

pub fn quote_summary(quote: &Quote, balance: Micros) -> String {
    let (plan, most) = (&quote.plan, quote.estimate());
    let entries = if plan.entry_count == 1 { "1 entry".into() } else { format!("{} entries", plan.entry_count) };
    let price = match plan.mode {
        _ if quote.is_free() => "free".to_owned(),
        Mode::Waterfall if quote.opening_estimate() < most => {
            format!("{} for the first steps, and up to {}", quote.opening_estimate(), most.min(quote.ceiling))
        }
        _ => format!("up to {most}"),
    };
    let mut lines = vec![match quote.purpose {
        Purpose::Try(_) => format!("Try: {price}."),
        Purpose::Verify(_) => format!("Verify: {price}."),
        _ if plan.verify => format!("{} with verification over {entries}: {price}.", plan.mode),
        _ if quote.judge_line().is_some() => format!("{} with quality checks over {entries}: {price}.", plan.mode),
        _ => format!("{} over {entries}: {price}.", plan.mode),
    }];
    if quote
        .lines()
        .chain(quote.judge_line().map(|(judge, calls, _)| (judge, calls)))
        .any(|(it, _)| it.basis == Basis::Unknown)
    {
        lines.push("A model has no known price, so its cost is outside this figure and the ceiling.".into());
    }
    for offer in plan.offers.iter().filter(|offer| !offer.not_applied.is_empty()) {
        lines.push(format!("Not applied to {}: {}.", offer.vendor, offer.not_applied.join(", ")));
    }
    if quote.may_be_cut_short() {
        lines.push(format!(
            "Every step for every entry would cost {most}, so the ceiling may cut the run short; --max-cost sets it."
        ));
    }
    if quote.required() > Micros::ZERO {
        lines.push(format!("It needs {} of team credit to start; the balance is {balance}.", quote.required()));
    }
    if !quote.dropped.is_empty() {
        lines.push(format!("Left out: {}.", arena_core::Dropped::summarize(&quote.dropped)));
    }
    lines.join("\n")
}

pub fn runs(runs: &[Run], mut sink: Sink) -> Result<()> {
    if sink.format == Format::Json {
        return sink.json(&runs.iter().map(Outline::from).collect::<Vec<_>>());
    }
    let row = |run: &Run| {
        let (plan, started) = (&run.plan, format!("{:.0}", run.created_at));
        let [count, found] = [plan.entry_count, run.kept()].map(|number| number.to_string());
        let (task, mode, state) = (plan.task.to_string(), plan.mode.to_string(), run.state().to_string());
        [run.id.to_string(), started, task, mode, state, count, found, run.cost().to_string(), plan.first_entry.label()]
    };
    sink.rows(
        &["run", "started", "task", "mode", "state", ">entries", ">found", ">cost", "first entry"],
        runs.iter().map(row),
    )?;
    sink.finish()
}
