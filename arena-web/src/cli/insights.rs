//! The leaderboards, and their collector by hand.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use arena_core::Task;
use arena_core::insights::{Figure, Pilot, PilotError, Standing};

use super::args::{Format, InsightsChange};
use super::serving::Signals;
use super::sink::Sink;
use super::{BadInput, Exit, ME, say};
use crate::App;
use crate::api::insights::Insights;

pub async fn show(app: &App, task: Option<Task>, is_public: bool, mut sink: Sink) -> Result<()> {
    app.arena.drain(Duration::MAX).await?;
    let tasks = task.as_ref().map_or(Task::ALL, std::slice::from_ref);
    let insights = Insights::read(app, (!is_public).then_some(ME.team), tasks).await?;
    if sink.format == Format::Json {
        return sink.json(&insights);
    }
    let value =
        |figure: Figure, scale: f64| figure.estimate.map(|it| format!("{:.0}", it.value * scale)).unwrap_or_default();
    let row = |it: &Standing| {
        let range = it.hit_rate.estimate.map(|it| format!("{:.0} to {:.0}", it.low * 100.0, it.high * 100.0));
        let note = if it.has_leftovers { "mostly leftovers" } else { "" };
        let figures = [value(it.hit_rate, 100.0), range.unwrap_or_default(), it.hit_rate.samples.to_string()];
        let names = [it.task.to_string(), it.input.clone(), it.vendor.clone()];
        names.into_iter().chain(figures).chain([value(it.median_ms, 1.0), value(it.quality, 100.0), note.into()])
    };
    let headings =
        ["task", "input", "vendor", ">hit %", ">95% interval", ">samples", ">median ms", ">quality %", "note"];
    sink.rows(&headings, insights.rows.iter().map(row))?;
    sink.finish()
}

pub async fn change(app: &App, change: InsightsChange) -> Result<Exit> {
    let max_seconds = match change {
        InsightsChange::ImportVerification { file, check } => return import(app, &file, check).await,
        InsightsChange::Drain { max_seconds } => max_seconds,
        InsightsChange::Rebuild { max_seconds } => app.arena.refold().await.map(|()| max_seconds)?,
    };
    if app.arena.drain(max_seconds.map_or(Duration::MAX, Duration::from_secs)).await? {
        say!("The leaderboards are up to date.");
        return Ok(Exit::Done);
    }
    say!("The time is up. The last leaderboards stand, and the same command goes on from here.");
    Ok(Exit::CutShort)
}

async fn import(app: &App, file: &Path, is_trial: bool) -> Result<Exit> {
    let refuse = |why: &dyn std::fmt::Display| BadInput(format!("{}: {why}", file.display()));
    let bytes = std::fs::read(file).map_err(|error| refuse(&error))?;
    let pilot: Pilot = crate::extract::json(&bytes).map_err(|error| refuse(&error.detail))?;
    match app.arena.publish_pilot(&pilot, is_trial).await {
        Ok(false) => say!("{} is published already.", pilot.run_id),
        Ok(true) if is_trial => say!("{} is valid. Nothing was written.", pilot.run_id),
        Ok(true) => say!("Published {}.", pilot.run_id),
        Err(PilotError::Store(error)) => return Err(error.into()),
        Err(error) => return Err(refuse(&error).into()),
    }
    Ok(Exit::Done)
}

pub async fn work(app: &App) -> Result<()> {
    let mut signals = Signals::listen()?;
    say!("Collecting for the leaderboards until Ctrl-C.");
    tokio::select! {
        () = app.arena.keep_collecting() => {}
        () = signals.next() => {}
    }
    Ok(())
}
