//! The command line's grammar.

use std::net::SocketAddr;
use std::path::PathBuf;

use arena_core::sheet::Role;
use arena_core::{Field, Micros, Mode, Options, RunId, Task};
use clap::{Args, Parser, Subcommand, ValueEnum};

pub const DEFAULT_LISTEN: &str = "127.0.0.1:8787";

/// Compare vendors on your own inputs: what each finds, what it costs and how long it takes.
#[derive(Parser)]
#[command(name = "arena", version, after_help = "Without a command, Arena serves its pages and API.")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub global: Global,
}

#[derive(Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Global {
    /// Where Arena keeps its database, key and settings [default: the platform's data folder]
    #[arg(long, global = true, env = "ARENA_DATA_DIR", value_name = "DIR")]
    pub data_dir: Option<PathBuf>,
    /// The settings file [default: arena.toml in the data folder]
    #[arg(long, global = true, env = "ARENA_CONFIG", value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// sqlite:PATH or postgres://… [default: SQLite in the data folder]
    #[arg(long, global = true, env = "ARENA_DATABASE_URL", hide_env_values = true, value_name = "URL")]
    pub database_url: Option<String>,
    /// Use simulated vendors and credit, in a separate database
    #[arg(long, global = true)]
    pub demo: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Serve the pages and the JSON API, and print a sign-in link
    Serve {
        /// The address and port to listen on
        #[arg(long, default_value = DEFAULT_LISTEN, value_name = "ADDRESS")]
        listen: SocketAddr,
    },
    /// Print a one-time sign-in link for the owner
    Login,
    /// Print a new API token for the owner
    Token,
    /// Show the team's credit, or add to it
    Credit {
        #[command(subcommand)]
        change: Option<CreditChange>,
    },
    /// List vendors, their prices, and which have a key
    Vendors {
        /// Only this task's
        task: Option<Task>,
        #[command(flatten)]
        output: Destination,
    },
    /// Validate an input, and do nothing else
    Check {
        #[command(flatten)]
        input: Input,
        #[command(flatten)]
        output: Destination,
    },
    /// Price an input, and spend nothing
    Quote {
        #[command(flatten)]
        input: Input,
        #[command(flatten)]
        choices: Choices,
        #[command(flatten)]
        output: Destination,
    },
    /// Price an input, ask, and run it. Ctrl-C stops the run
    Run {
        #[command(flatten)]
        input: Input,
        #[command(flatten)]
        choices: Choices,
        /// Spend without asking
        #[arg(long, short)]
        yes: bool,
        #[command(flatten)]
        output: Destination,
    },
    /// List recent runs
    Runs {
        /// How many
        #[arg(long, default_value_t = 30)]
        limit: u32,
        /// Only runs older than this one
        #[arg(long, value_name = "RUN")]
        before: Option<RunId>,
        #[command(flatten)]
        output: Destination,
    },
    /// Show a run and its results
    Show {
        run: RunId,
        #[command(flatten)]
        output: Destination,
    },
    /// Price and make the calls that a run never dispatched
    Resume {
        run: RunId,
        /// The most to spend, in dollars [default: what the run left of its ceiling]
        #[arg(long, value_name = "USD")]
        max_cost: Option<Micros>,
        /// Spend without asking
        #[arg(long, short)]
        yes: bool,
        #[command(flatten)]
        output: Destination,
    },
}

#[derive(Subcommand)]
pub enum CreditChange {
    /// Grant credit, which pays for calls on platform keys
    Add {
        /// Dollars
        usd: Micros,
    },
}

#[derive(Args)]
pub struct Input {
    /// What to ask, such as people.email.find; `arena vendors` lists them
    pub task: Task,
    /// A CSV or TSV file, or - for standard input
    #[arg(required_unless_present = "values", conflicts_with = "values")]
    pub file: Option<PathBuf>,
    /// One field of a single entry, instead of a file
    #[arg(long = "input", value_name = "FIELD=VALUE")]
    pub values: Vec<String>,
    /// The fields to read from the file, where it has columns for several shapes
    #[arg(long, value_delimiter = ',', value_name = "FIELDS")]
    pub shape: Option<Vec<Field>>,
    /// The column of a field, by heading or letter
    #[arg(long = "column", value_name = "FIELD=COLUMN", value_parser = column)]
    pub columns: Vec<(Role, String)>,
}

fn column(text: &str) -> Result<(Role, String), String> {
    let (role, column) = text.split_once('=').ok_or("write it as FIELD=COLUMN")?;
    Ok((role.parse::<Role>().map_err(|error| error.to_string())?, column.to_owned()))
}

#[derive(Args)]
pub struct Choices {
    /// Ask every vendor, or one after another until one answers
    #[arg(long, value_enum, default_value = "waterfall")]
    mode: ModeName,
    /// The vendors to use [default: all that are available]
    #[arg(long, value_delimiter = ',', value_name = "IDS")]
    vendors: Option<Vec<String>>,
    /// The most to spend, in dollars [default: 10, or the settings' ceiling]
    #[arg(long, value_name = "USD")]
    max_cost: Option<Micros>,
    /// Try a Waterfall's vendors in the order given, and not cheapest first
    #[arg(long)]
    keep_order: bool,
    /// Leave out a file's invalid rows, and run the rest
    #[arg(long)]
    pub skip_problems: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum ModeName {
    Battle,
    Waterfall,
}

impl Choices {
    pub fn options(&self) -> Options {
        let mode = match self.mode {
            ModeName::Battle => Mode::Battle,
            ModeName::Waterfall => Mode::Waterfall,
        };
        let vendors = self.vendors.as_ref().map(|ids| ids.iter().map(|id| id.trim().to_owned()).collect());
        Options { mode, vendors, max_cost: self.max_cost, keep_order: self.keep_order }
    }
}

#[derive(Args)]
pub struct Destination {
    /// [default: by the output file's extension, else table]
    #[arg(long, value_enum)]
    pub format: Option<Format>,
    /// Write to this file, and not to standard output
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Json,
    Csv,
}
