//! Asks, starts and follows a run.

use std::io::{self, Write};

use anyhow::{Result, bail};
use arena_core::{Options, Purpose, Quote, QuoteError, Run, RunId, RunState};
use indicatif::{ProgressBar, ProgressStyle};

use super::args::{Choices, Input};
use super::serving::Signals;
use super::sink::{self, Sink};
use super::{BadInput, Exit, ME, input, listings, results, say};
use crate::{App, Home};

pub async fn quote(app: &App, home: &Home, input: &Input, choices: &Choices) -> Result<Quote> {
    let list = input::list(input, choices.skip_problems)?;
    let mut options = choices.options(list.task());
    if let Some(name) = &choices.recipe {
        let recipe = app.arena.recipe(ME.team, name).await?;
        if recipe.task != list.task() {
            return Err(BadInput(format!("that recipe is for {}", recipe.task)).into());
        }
        options = Options { max_cost: options.max_cost, ..recipe.options() };
    }
    let quote = app.arena.quote(ME, &list, &options).await;
    if let (Err(QuoteError::NoVendors(_)), Some(listing)) = (
        &quote,
        app.arena.vendors(None).await?.listings(list.task(), list.shape().required).iter().find(|it| it.lacks_key),
    ) {
        say!("{} With --demo, Arena runs on simulated vendors.", listings::how_to_add_key(home, &listing.offer.vendor));
    }
    Ok(quote?)
}

pub async fn run(app: &App, quote: Quote, yes: bool, sink: Sink) -> Result<Exit> {
    let balance = app.arena.account(ME.team).await?.balance;
    say!(
        "{}\n{}",
        sink::table(&listings::QUOTE_HEADINGS, listings::quote_rows(&quote)),
        listings::quote_summary(&quote, balance)
    );
    // From here Ctrl-C is ours to handle, so that it cannot end the process between a start and its Stop.
    let mut signals = Signals::listen()?;
    if !yes && !quote.is_free() && quote.is_affordable(balance) {
        tokio::select! {
            agreed = tokio::task::spawn_blocking(ask) => if !agreed?? {
                bail!("nothing was spent; answer yes, or pass --yes")
            },
            _ = signals.next() => bail!("nothing was spent"),
        }
    }
    let id = app.arena.start(ME, quote.id).await?.id;
    say!("Started run {id}.");
    let run = follow(app, id, signals).await?;
    let cell = if let Purpose::Try(cell) | Purpose::Verify(cell) = quote.purpose { Some(cell) } else { None };
    results::write(app, id, cell, sink).await?;
    Ok(match run.state() {
        _ if cell.is_some() => Exit::Done,
        RunState::Completed if run.cut_short().is_none() => Exit::Done,
        RunState::Completed | RunState::Cancelled => Exit::CutShort,
        _ => Exit::Failed,
    })
}

fn ask() -> io::Result<bool> {
    write!(io::stderr(), "Run it? [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

async fn follow(app: &App, id: RunId, mut signals: Signals) -> Result<Run> {
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%  {msg}  {eta} left")?;
    let (bar, mut watch) = (ProgressBar::no_length().with_style(style), app.arena.watch(ME, id).await?);
    loop {
        tokio::select! {
            run = watch.next() => match run.filter(|run| run.is_running()) {
                Some(run) => {
                    bar.set_length(run.total().into());
                    bar.set_position(run.progress().into());
                    bar.set_message(format!("{} of {} answered, {}", run.kept(), run.plan.entry_count, run.cost().rounded()));
                }
                None => break,
            },
            _ = signals.next() => {
                bar.suspend(|| say!("Stopping. Calls in flight have five seconds to land."));
                app.arena.stop(ME, id).await?;
            }
        }
    }
    bar.finish_and_clear();
    signals.exit_on_next();
    Ok(app.arena.run(ME, id).await?)
}
