//! Prints advice and recipes.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result};
use arena_core::advisor::{Advice, Choice, Estimate, Record};
use arena_core::{Micros, Quote, Recipe, RunId};

use super::args::{Format, RecipeChange};
use super::sink::Sink;
use super::{BadInput, ME, say};
use crate::App;
use crate::pages::advice::Report;

fn numbered(advice: &Advice, number: NonZeroUsize) -> Result<&Choice, BadInput> {
    advice
        .choices()
        .nth(number.get() - 1)
        .ok_or_else(|| BadInput(format!("the advice has {} orders", advice.choices().count())))
}

fn share(Estimate { value, low, high, .. }: Estimate) -> String {
    format!("{:.0}% ({:.0}–{:.0})", value * 100.0, low * 100.0, high * 100.0)
}

pub async fn advise(
    app: &App,
    id: RunId,
    report: Option<PathBuf>,
    save: Option<(String, NonZeroUsize)>,
    mut sink: Sink,
) -> Result<()> {
    let (advice, run) = (app.arena.advise(ME, id).await?, app.arena.run(ME, id).await?);
    if let Some((name, number)) = save {
        app.arena.set_recipe(ME.team, &name, Some(numbered(&advice, number)?.recipe(&run.plan))).await?;
        say!("Saved the recipe {name}.");
    }
    if let Some(path) = report {
        std::fs::write(&path, Report::new(app, &run, &advice, 0).to_string())
            .with_context(|| path.display().to_string())?;
    }
    match sink.format {
        Format::Json => return sink.json(&app.labelled(&advice)),
        Format::Table => {
            writeln!(sink, "{}\n", advice.sentence(&advice.best))?;
            orders(&advice, &mut sink)?;
            writeln!(sink)?;
            vendors(&advice, &mut sink)?;
            writeln!(sink, "\n{}", [advice.findings(), advice.caveats.clone()].concat().join("\n"))?;
        }
        _ => vendors(&advice, &mut sink)?,
    }
    sink.finish()?;
    if let Some(left) = run.plan.unsampled().filter(|_| run.rest.is_none()) {
        say!("`arena rest {id}` prices the other {left} entries.");
    }
    Ok(())
}

fn orders(advice: &Advice, sink: &mut Sink) -> Result<()> {
    let row = |(at, choice): (usize, &Choice)| {
        let ([low, high], forecast) = (choice.forecast.prices(), choice.forecast);
        let cost = format!("{} ({low}–{high})", forecast.price());
        [(at + 1).to_string(), advice.label(at).into(), choice.order.join(", "), share(forecast.coverage), cost]
    };
    sink.rows(&[">#", "", "order", ">answered (95%)", ">cost (95%)"], advice.choices().enumerate().map(row))
}

fn vendors(advice: &Advice, sink: &mut Sink) -> Result<()> {
    let row = |record: &Record| {
        let cells = [
            Some(record.vendor.clone()),
            Some(format!("{} of {}", record.kept, record.decided)),
            record.rate.map(share),
            record.accuracy.map(|it| it.wrong.to_string()),
            Some(record.unique.to_string()),
            record.cost_per_kept.map(|cost| cost.rounded().to_string()),
            record.if_dropped.map(|it| format!("{:.1}%", it.coverage_lost * 100.0)),
            record.if_dropped.map(|it| it.saved_per_thousand.rounded().to_string()),
        ];
        cells.map(|cell| cell.unwrap_or("-".into()))
    };
    let headings =
        ["vendor", ">kept", ">rate (95%)", ">wrong", ">only here", ">per kept", ">lost if dropped", ">saved per 1,000"];
    sink.rows(&headings, advice.vendors.iter().map(row))
}

pub async fn quote_rest(app: &App, id: RunId, number: NonZeroUsize, max_cost: Option<Micros>) -> Result<Quote> {
    let advice = app.arena.advise(ME, id).await?;
    let choice = numbered(&advice, number)?;
    say!("{}", advice.sentence(choice));
    Ok(app.arena.quote_rest(ME, id, choice, max_cost).await?)
}

pub async fn recipes(app: &App, change: Option<RecipeChange>, mut sink: Sink) -> Result<()> {
    match change {
        Some(RecipeChange::Save { name, task, vendors, no_verify, until_valid }) => {
            let recipe = Recipe { task, vendors, verify: !no_verify, until_valid, verifiers: None };
            app.arena.set_recipe(ME.team, &name, Some(recipe)).await?
        }
        Some(RecipeChange::Delete { name }) => app.arena.set_recipe(ME.team, &name, None).await?,
        None => {}
    }
    let recipes = app.arena.recipes(ME.team).await?;
    if sink.format == Format::Json {
        return sink.json(&recipes);
    }
    let row = |(name, recipe): (String, Recipe)| {
        let checks =
            [(recipe.until_valid, "until valid"), (recipe.verify, "yes")].into_iter().find(|(is_on, _)| *is_on);
        [name, recipe.task.to_string(), recipe.vendors.join(", "), checks.map_or("no", |(_, word)| word).into()]
    };
    sink.rows(&["recipe", "task", "order", "verifies"], recipes.into_iter().map(row))?;
    sink.finish()
}
