//! The command line's grammar.

use std::net::SocketAddr;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

use arena_core::chat::{Attachment, ChatOptions, Effort, Sampling};
use arena_core::sheet::Role;
use arena_core::{Field, Micros, Mode, Options, PassId, RunId, Task, TeamId, Thumb};
use clap::{Args, Parser, Subcommand, ValueEnum};
use url::Url;

use crate::accounts::Email;
use crate::app::DEFAULT_LISTEN;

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
    /// text has warnings; json also has a line for each request and run
    #[arg(long, global = true, env = "ARENA_LOG", value_enum, default_value = "text", value_name = "FORM")]
    pub log: Log,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Log {
    Text,
    Json,
}

#[derive(Subcommand)]
pub enum Command {
    /// Serve the pages and the JSON API, and print a sign-in link
    Serve {
        /// The address and port to listen on
        #[arg(long, default_value = DEFAULT_LISTEN, value_name = "ADDRESS")]
        listen: SocketAddr,
        /// Leave the leaderboards to `arena worker`
        #[arg(long)]
        no_collector: bool,
    },
    /// Keep the leaderboards up to date, apart from any server
    Worker,
    /// Show how each vendor has done over the last 30 days
    #[command(args_conflicts_with_subcommands = true)]
    Insights {
        #[command(subcommand)]
        change: Option<InsightsChange>,
        /// Only this task's
        task: Option<Task>,
        /// The public leaderboard, and not the team's
        #[arg(long)]
        public: bool,
        #[command(flatten)]
        output: Destination,
    },
    /// Print a one-time sign-in link for the owner
    Login {
        /// For the user with this address instead, who is given an account if they have none
        #[arg(long)]
        email: Option<Email>,
    },
    /// Print a new API token for the owner
    Token,
    /// List the API tokens of the owner's team, or revoke one
    Tokens {
        #[command(subcommand)]
        change: Option<TokenChange>,
        #[command(flatten)]
        output: Destination,
    },
    /// List every team, with its balance and members
    Teams {
        #[command(flatten)]
        output: Destination,
    },
    /// List the vendors that people have asked for
    Requests {
        #[command(flatten)]
        output: Destination,
    },
    /// Serve an agent over MCP, on standard input and output
    Mcp,
    /// Show a team's credit, or add to it
    Credit {
        #[command(subcommand)]
        change: Option<CreditChange>,
        /// [default: the owner's]
        #[arg(long, global = true, value_name = "ID")]
        team: Option<TeamId>,
    },
    /// List vendors, their prices, and which have a key
    Vendors {
        /// Only this task's
        task: Option<Task>,
        #[command(flatten)]
        output: Destination,
    },
    /// List the language models that can be called, or refresh their prices
    Models {
        #[command(subcommand)]
        change: Option<ModelsChange>,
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
    /// Write a run as the list it came from, with answers added
    Export {
        run: RunId,
        /// One row for each call instead, checks included
        #[arg(long)]
        attempts: bool,
        /// One row for each vendor instead: hit rate, times, cost and scores
        #[arg(long, conflicts_with = "attempts")]
        summary: bool,
        #[command(flatten)]
        output: Destination,
    },
    /// Say which vendors to buy and in what order, from a Battle over a list
    Advise {
        run: RunId,
        /// Also write a report that stands alone and has no personal data
        #[arg(long, value_name = "FILE.html")]
        report: Option<PathBuf>,
        /// Save the order as a recipe
        #[arg(long, value_name = "NAME")]
        save: Option<String>,
        /// The order to save, by its number in the advice
        #[arg(long, default_value = "1", requires = "save")]
        choice: NonZeroUsize,
        #[command(flatten)]
        output: Destination,
    },
    /// Price and run the entries that a --sample left, in the advised order
    Rest {
        run: RunId,
        /// The order, by its number in the advice
        #[arg(long, default_value = "1")]
        choice: NonZeroUsize,
        /// The most to spend, in dollars [default: a little above the forecast]
        #[arg(long, value_name = "USD")]
        max_cost: Option<Micros>,
        /// Spend without asking
        #[arg(long, short)]
        yes: bool,
        #[command(flatten)]
        output: Destination,
    },
    /// List the saved orders of vendors, or change one
    Recipes {
        #[command(subcommand)]
        change: Option<RecipeChange>,
        #[command(flatten)]
        output: Destination,
    },
    /// Price and call one vendor that a run left uncalled
    Try(Extra),
    /// Price and check one email or phone number that a run found
    Verify(Extra),
    /// Give a result a thumb, and say what is wrong with it
    Rate {
        #[command(flatten)]
        result: Place,
        thumb: ThumbName,
        /// A short label for the fault, such as wrong_person
        #[arg(long)]
        reason: Option<String>,
        /// A note
        #[arg(long)]
        comment: Option<String>,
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
    /// Check the settings, the key, the database, the ledger and the open holds
    Doctor,
    #[command(flatten)]
    Upkeep(Upkeep),
}

/// What is done to an installation without opening its engine.
#[derive(Subcommand)]
pub enum Upkeep {
    /// Write the database and its key to one file, while Arena runs
    Backup {
        file: PathBuf,
        /// Leave the encryption key out
        #[arg(long)]
        no_key: bool,
    },
    /// Fill a new data folder or an empty database from a backup
    Restore { file: PathBuf },
    /// Encrypt every record with a new key
    RotateKey,
    /// Print a key for ARENA_SECRET_KEY
    NewKey,
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
}

/// One result of a run.
#[derive(Args)]
pub struct Place {
    pub run: RunId,
    /// The vendor's id
    pub vendor: String,
    /// The entry's number, as `arena show` lists it
    #[arg(long, default_value = "1")]
    pub entry: NonZeroU32,
}

#[derive(Args)]
pub struct Extra {
    #[command(flatten)]
    pub result: Place,
    /// Spend without asking
    #[arg(long, short)]
    pub yes: bool,
    #[command(flatten)]
    pub output: Destination,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ThumbName {
    Up,
    Down,
    None,
}

impl From<ThumbName> for Option<Thumb> {
    fn from(name: ThumbName) -> Self {
        match name {
            ThumbName::Up => Some(Thumb::Up),
            ThumbName::Down => Some(Thumb::Down),
            ThumbName::None => None,
        }
    }
}

#[derive(Subcommand)]
pub enum CreditChange {
    /// Grant credit, which pays for calls on platform keys
    Add {
        /// Dollars
        usd: Micros,
    },
}

#[derive(Subcommand)]
pub enum TokenChange {
    /// End a token, and stop what it started
    Revoke { id: PassId },
}

#[derive(Subcommand)]
pub enum InsightsChange {
    /// Bring the leaderboards up to date
    Drain {
        /// Stop after about this long; the next call goes on from there
        #[arg(long, value_name = "SECONDS")]
        max_seconds: Option<u64>,
    },
    /// Make the leaderboards again from every observation
    Rebuild {
        /// Stop after about this long; the next call goes on from there
        #[arg(long, value_name = "SECONDS")]
        max_seconds: Option<u64>,
    },
    /// Publish the counts from a check of returned emails or phone numbers
    ImportVerification {
        /// JSON
        file: PathBuf,
        /// Validate it, and write nothing
        #[arg(long)]
        check: bool,
    },
}

#[derive(Subcommand)]
pub enum RecipeChange {
    /// Save an order, in place of any of that name
    Save {
        name: String,
        task: Task,
        /// In order
        #[arg(long, required = true, value_delimiter = ',', value_name = "IDS")]
        vendors: Vec<String>,
        /// Do not check the emails or phone numbers that are found
        #[arg(long, conflicts_with = "until_valid")]
        no_verify: bool,
        /// Keep going after a contact that is invalid
        #[arg(long)]
        until_valid: bool,
    },
    /// Delete one
    Delete { name: String },
}

#[derive(Subcommand)]
pub enum ModelsChange {
    /// Fetch today's prices from models.dev
    Refresh {
        /// The address of its list, or of a copy
        #[arg(long, default_value = "https://models.dev/api.json", value_name = "URL")]
        from: Url,
    },
}

#[derive(Args)]
pub struct Input {
    /// What to ask, such as people.email.find; `arena vendors` lists them
    pub task: Task,
    /// A CSV, TSV or XLSX file, or - for standard input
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
    /// The worksheet to read, where a workbook has several that fit
    #[arg(long, value_name = "NAME")]
    pub sheet: Option<String>,
    /// Take the first row for a header, even if its headings are not the usual ones
    #[arg(long)]
    pub header: bool,
}

fn column(text: &str) -> Result<(Role, String), String> {
    let (role, column) = text.split_once('=').ok_or("write it as FIELD=COLUMN")?;
    Ok((role.parse::<Role>().map_err(|error| error.to_string())?, column.to_owned()))
}

#[derive(Args)]
pub struct Choices {
    /// Ask every vendor, or one after another until one answers [default: waterfall; for models, battle]
    #[arg(long, value_enum)]
    mode: Option<ModeName>,
    /// The vendors to use [default: all that are available], or the models as host/model
    #[arg(long, visible_alias = "models", value_delimiter = ',', value_name = "IDS")]
    vendors: Option<Vec<String>>,
    /// The most to spend, in dollars [default: 10, or the settings' ceiling]
    #[arg(long, value_name = "USD")]
    max_cost: Option<Micros>,
    /// Try a Waterfall's vendors in the order given, and not cheapest first
    #[arg(long)]
    keep_order: bool,
    /// Check each email or phone number that is found [default]
    #[arg(long, overrides_with = "no_verify")]
    verify: bool,
    /// Do not check them
    #[arg(long, conflicts_with = "until_valid")]
    no_verify: bool,
    /// Keep a Waterfall going after a contact that is invalid
    #[arg(long)]
    until_valid: bool,
    /// The verifiers to use [default: all that are available]
    #[arg(long, value_delimiter = ',', value_name = "IDS")]
    verifiers: Option<Vec<String>>,
    /// Have a judge score each web answer, if one is available [default]
    #[arg(long, overrides_with = "no_quality")]
    quality: bool,
    /// Do not score them
    #[arg(long, conflicts_with = "judge")]
    no_quality: bool,
    /// The judge: jev, or a model as host/model [default: the settings']
    #[arg(long, value_name = "ID")]
    judge: Option<String>,
    /// Run a Battle on so many random entries first; see `arena advise` and `arena rest`
    #[arg(long, value_name = "ENTRIES", conflicts_with_all = ["mode", "recipe"])]
    sample: Option<u32>,
    /// Use a saved order, with its options
    #[arg(long, value_name = "NAME", conflicts_with_all = ["mode", "vendors", "verify", "no_verify", "until_valid", "verifiers", "quality", "judge"])]
    pub recipe: Option<String>,
    /// Leave out a file's invalid rows, and run the rest
    #[arg(long)]
    pub skip_problems: bool,
    #[command(flatten)]
    chat: Chat,
}

#[derive(Args)]
#[command(next_help_heading = "Options for models.chat")]
struct Chat {
    /// The system prompt
    #[arg(long, value_name = "TEXT")]
    system: Option<String>,
    /// The cap on each answer, with its reasoning
    #[arg(long, default_value_t = Sampling::default().max_tokens, value_name = "TOKENS")]
    max_tokens: u32,
    /// From 0 to 2 [default: each model's own]
    #[arg(long, value_name = "NUMBER")]
    temperature: Option<f64>,
    /// From 0 to 1
    #[arg(long, value_name = "NUMBER")]
    top_p: Option<f64>,
    /// How much a model reasons: low, medium or high
    #[arg(long)]
    effort: Option<Effort>,
    /// For answers that repeat, as far as a host allows
    #[arg(long)]
    seed: Option<i32>,
    /// An image, PDF or text that goes with every prompt
    #[arg(long, value_name = "FILE", value_parser = super::input::attachment)]
    attach: Vec<Attachment>,
}

#[derive(Clone, Copy, ValueEnum)]
enum ModeName {
    Battle,
    Waterfall,
}

impl Choices {
    pub fn options(&self, task: Task) -> Options {
        let mode = match (self.mode, task) {
            (Some(ModeName::Battle), _) | (None, Task::Chat) => Mode::Battle,
            _ => Mode::Waterfall,
        };
        let Chat { max_tokens, temperature, top_p, effort: reasoning_effort, seed, .. } = self.chat;
        let chat = ChatOptions {
            system: self.chat.system.clone().unwrap_or_default(),
            sampling: Sampling { max_tokens, temperature, top_p, reasoning_effort, seed },
            attachments: self.chat.attach.clone(),
            blind: false,
        };
        let [vendors, verifiers] = [&self.vendors, &self.verifiers]
            .map(|ids| Some(ids.as_ref()?.iter().map(|id| id.trim().to_owned()).collect()));
        let Self { max_cost, keep_order, no_verify, until_valid, no_quality, .. } = *self;
        let (quality, judge) = (!no_quality, self.judge.clone());
        Options {
            mode,
            vendors,
            max_cost,
            keep_order,
            verify: !no_verify,
            until_valid,
            verifiers,
            quality,
            judge,
            sample: self.sample,
            chat,
        }
    }
}

#[derive(Args)]
pub struct Destination {
    /// [default: by the output file's extension, else table]
    #[arg(long, value_enum, global = true)]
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
    Xlsx,
}
