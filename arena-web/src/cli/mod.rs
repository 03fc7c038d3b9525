//! The `arena` command. Results go to standard output; progress and errors go to standard error.

mod advice;
mod args;
mod input;
mod insights;
mod listings;
mod models;
mod operating;
mod results;
mod running;
mod serving;
mod sink;
mod teams;
mod web;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use arena_core::export::Form;
use arena_core::{
    AdviceError, Caller, FeedbackError, GrantError, ListError, QuoteError, RecipeError, RunError, StartError,
};
use clap::{CommandFactory, Parser};
use secrecy::ExposeSecret;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use self::args::{Cli, Command, Extra, Global, Log, ModelsChange, Upkeep};
use self::sink::Sink;
use crate::error::WebError;
use crate::{App, Credential, Home};

/// Commands act as the installation's owner.
const ME: Caller = Caller::OWNER;

/// The exit status.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Exit {
    Done = 0,
    Failed = 1,
    BadInput = 2,
    CutShort = 3,
}

/// A mistake in what the user gave.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct BadInput(String);

/// Writes a line to standard error, with nothing in it that a terminal would act on.
macro_rules! say {
    ($($format:tt)*) => {
        $crate::cli::write_note(&format!($($format)*))
    };
}
use say;

fn write_note(note: &str) {
    for line in note.lines() {
        // With standard error closed there is nobody to tell, and a run should still finish.
        let _ = writeln!(io::stderr(), "{}", sink::plain(line));
    }
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let Cli { command, global } = Cli::parse();
    start_log(global.log);
    let result = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| {
        let result = runtime.block_on(run(command, global));
        // A prompt may still be waiting on standard input.
        runtime.shutdown_background();
        result
    });
    ExitCode::from(result.unwrap_or_else(|error| report(&error)) as u8)
}

/// Libraries are heard only when they warn, and the MCP one never, since it would repeat a request.
fn start_log(form: Log) {
    let own = if form == Log::Json { LevelFilter::INFO } else { LevelFilter::WARN };
    let targets =
        Targets::new().with_default(LevelFilter::WARN).with_target("arena", own).with_target("rmcp", LevelFilter::OFF);
    let lines = tracing_subscriber::fmt().with_writer(io::stderr);
    match form {
        Log::Text => lines.finish().with(targets).init(),
        Log::Json => lines.json().flatten_event(true).with_span_list(false).finish().with(targets).init(),
    }
}

fn report(error: &anyhow::Error) -> Exit {
    // The reader of a pipe, such as `head`, has all it wants.
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return Exit::Done;
    }
    say!("error: {error:#}");
    match (error.downcast_ref(), error.downcast_ref(), error.downcast_ref()) {
        (Some(StartError::InsufficientCredit { .. }), ..) => Exit::CutShort,
        (_, Some(QuoteError::Run(RunError::Store(_))), _) => Exit::Failed,
        (_, Some(_), _) | (.., Some(RunError::NotFound | RunError::NoSuchResult)) => Exit::BadInput,
        _ if error.downcast_ref().is_some_and(|it| !matches!(it, FeedbackError::Run(RunError::Store(_)))) => {
            Exit::BadInput
        }
        _ if error.downcast_ref().is_some_and(|it| !matches!(it, AdviceError::Run(RunError::Store(_)))) => {
            Exit::BadInput
        }
        _ if error.downcast_ref().is_some_and(|it| !matches!(it, RecipeError::Quote(_))) => Exit::BadInput,
        _ if error.downcast_ref::<WebError>().is_some_and(|it| it.status.is_client_error()) => Exit::BadInput,
        _ if error.is::<BadInput>() || error.is::<ListError>() => Exit::BadInput,
        _ if matches!(error.downcast_ref(), Some(GrantError::OutOfRange)) => Exit::BadInput,
        _ => Exit::Failed,
    }
}

async fn run(command: Option<Command>, global: Global) -> Result<Exit> {
    let command =
        command.unwrap_or(Command::Serve { listen: crate::app::DEFAULT_LISTEN.parse()?, no_collector: false });
    if let Command::Check { input, output } = &command {
        return input::check(input, Sink::open(output)?);
    }
    let is_demo = global.demo;
    let home = home(global)?;
    if let Command::Upkeep(upkeep) = command {
        return keep_up(&if is_demo { home.of_demo() } else { home }, upkeep).await;
    }
    let app = if is_demo { App::open_demo(&home).await? } else { App::open(&home).await? };
    if is_demo {
        say!("Demo: vendors, answers and credit are simulated.");
    }
    let exit = dispatch(&app, &home, command).await;
    app.close().await;
    exit
}

async fn keep_up(home: &Home, upkeep: Upkeep) -> Result<Exit> {
    match upkeep {
        Upkeep::Backup { file, no_key } => operating::back_up(home, &file, !no_key).await?,
        Upkeep::Restore { file } => operating::restore(home, &file).await?,
        Upkeep::RotateKey => operating::rotate_key(home).await?,
        Upkeep::NewKey => writeln!(io::stdout(), "{}", crate::sql::Key::generate().expose_secret())?,
        Upkeep::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "arena", &mut script);
            io::stdout().write_all(&script)?;
        }
    }
    Ok(Exit::Done)
}

fn home(global: Global) -> Result<Home> {
    let usual =
        || dirs::data_local_dir().map(|dir| dir.join("arena")).context("there is no home folder; give --data-dir");
    let variables =
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    Ok(Home {
        dir: global.data_dir.map_or_else(usual, Ok)?,
        config: global.config,
        database_url: global.database_url.map(Into::into),
        variables: variables
            .filter(|(name, _)| name.starts_with("ARENA_"))
            .map(|(name, value)| (name, value.into()))
            .collect(),
    })
}

async fn dispatch(app: &App, home: &Home, command: Command) -> Result<Exit> {
    let arena = &app.arena;
    match command {
        Command::Serve { listen, no_collector } => serving::serve(app, home, listen, !no_collector).await?,
        Command::Upkeep(upkeep) => return keep_up(home, upkeep).await,
        Command::Doctor => return operating::doctor(app).await,
        Command::Worker => insights::work(app).await?,
        Command::Insights { change: Some(change), .. } => return insights::change(app, change).await,
        Command::Insights { task, public, output, .. } => {
            insights::show(app, task, public, Sink::open(&output)?).await?
        }
        Command::Login { email } => {
            writeln!(io::stdout(), "{}", serving::sign_in_link(app, teams::user(app, email).await?).await?)?
        }
        Command::Token => writeln!(io::stdout(), "{}", app.accounts.issue(Credential::ApiToken, ME).await?)?,
        Command::Tokens { change, output } => teams::tokens(app, change, Sink::open(&output)?).await?,
        Command::Teams { output } => teams::list(app, Sink::open(&output)?).await?,
        Command::Requests { output } => teams::requests(app, Sink::open(&output)?).await?,
        Command::Mcp => teams::mcp(app).await?,
        Command::Credit { change, team } => teams::credit(app, team, change).await?,
        Command::Vendors { task, output } => listings::vendors(app, home, task, Sink::open(&output)?).await?,
        Command::Models { change: None, output } => models::list(app, home, Sink::open(&output)?).await?,
        Command::Models { change: Some(ModelsChange::Refresh { from }), .. } => {
            models::refresh(app, home, from).await?
        }
        Command::Runs { limit, before, output } => {
            listings::runs(&arena.history(ME, None, before, limit).await?, Sink::open(&output)?)?
        }
        Command::Show { run, output } => results::write(app, run, None, Sink::for_run(&output)?).await?,
        Command::Export { run, attempts, summary, output } => {
            let form = match (attempts, summary) {
                (true, _) => Form::Attempts,
                (_, true) => Form::Vendors,
                _ => Form::Rows,
            };
            results::export(app, run, form, Sink::for_run(&output)?).await?;
        }
        Command::Advise { run, report, save, choice, output } => {
            advice::advise(app, run, report, save.map(|name| (name, choice)), Sink::open(&output)?).await?
        }
        Command::Rest { run, choice, max_cost, yes, output } => {
            let sink = Sink::for_run(&output)?;
            return running::run(app, advice::quote_rest(app, run, choice, max_cost).await?, yes, sink).await;
        }
        Command::Recipes { change, output } => advice::recipes(app, change, Sink::open(&output)?).await?,
        Command::Try(Extra { result, yes, output }) => {
            let (sink, cell) = (Sink::for_run(&output)?, results::cell(app, &result).await?);
            return running::run(app, arena.quote_try(ME, result.run, cell).await?, yes, sink).await;
        }
        Command::Verify(Extra { result, yes, output }) => {
            let (sink, cell) = (Sink::for_run(&output)?, results::cell(app, &result).await?);
            return running::run(app, arena.quote_verify(ME, result.run, cell).await?, yes, sink).await;
        }
        Command::Rate { result, thumb, reason, comment } => {
            let cell = results::cell(app, &result).await?;
            if reason.is_some() || comment.is_some() {
                arena.report(ME, result.run, cell, &reason.unwrap_or_default(), &comment.unwrap_or_default()).await?;
            }
            arena.rate(ME, result.run, cell, thumb.into()).await?;
            results::summarize(&arena.run(ME, result.run).await?);
        }
        Command::Check { input, output } => return input::check(&input, Sink::open(&output)?),
        Command::Quote { input, choices, output } => {
            let quote = running::quote(app, home, &input, &choices).await?;
            listings::quote(app, &quote, Sink::open(&output)?).await?;
        }
        Command::Run { input, choices, yes, output } => {
            let sink = Sink::for_run(&output)?;
            return running::run(app, running::quote(app, home, &input, &choices).await?, yes, sink).await;
        }
        Command::Resume { run, max_cost, yes, output } => {
            let sink = Sink::for_run(&output)?;
            return running::run(app, arena.quote_resume(ME, run, max_cost).await?, yes, sink).await;
        }
    }
    Ok(Exit::Done)
}
