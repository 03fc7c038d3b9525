//! Puts one input to several vendors (a Battle) or to one after another (a Waterfall), and keeps
//! each answer with its cost and time.
//!
//! Everything goes through [`Arena`]. A [`List`] of validated entries is priced in a [`Quote`];
//! starting the quote makes a [`Run`], whose results are read a [`Page`] at a time. Vendors come
//! from a [`Catalog`](catalog::Catalog), their keys from [`Settings`](settings::Settings), and
//! records go to any [`Store`](store::Store). The crate has no SQL, no HTML and no globals, and
//! reads no environment variable.
//!
//! ```
//! use arena_core::store::MemoryStore;
//! use arena_core::{Arena, Caller, List, Options, Task};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let arena = Arena::builder(MemoryStore::default()).open().await?;
//! let list = List::parse(Task::VerifyPhone, [[("phone", "+44 20 7946 0958")]])?;
//!
//! let quote = arena.quote(Caller::OWNER, &list, &Options::default()).await?;
//! arena.start(Caller::OWNER, quote.id).await?;
//! let run = arena.wait(Caller::OWNER, quote.run).await?;
//!
//! let page = arena.page(Caller::OWNER, run.id, None, 100).await?;
//! let output = page.rows[0].answer().and_then(|hit| hit.output());
//! assert_eq!(output.unwrap()["valid"], true);
//! # Ok(())
//! # }
//! ```

#![deny(missing_docs)]

pub mod advisor;
mod arena;
mod attempt;
mod awards;
mod books;
pub mod catalog;
pub mod chat;
pub mod comparison;
mod entry;
mod execute;
pub mod export;
mod feedback;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod happening;
mod id;
pub mod insights;
pub mod judge;
mod keyring;
mod ledger;
mod list;
mod money;
mod origin;
mod output;
mod plan;
mod price;
pub mod provider;
mod quality;
mod quote;
mod recipe;
mod results;
mod roster;
mod run;
mod schedule;
#[cfg(feature = "schema")]
mod schema;
pub mod settings;
pub mod sheet;
pub mod store;
mod task;
#[cfg(test)]
mod testing;
mod trail;
mod vendors;

pub use arena::{
    AdviceError, Arena, Builder, ExportError, FeedbackError, Follower, GrantError, KeyError, OpenError, QuoteError,
    RecipeError, RunError, StartError,
};
pub use attempt::{Answer, Attempt, Cell, Status, Subject};
pub use awards::Awards;
pub use entry::{About, Entry, EntryError, Field, UnknownField};
pub use execute::Watch;
pub use feedback::{Evaluation, EvaluationKind, Rating, Report, Thumb};
pub use happening::Happening;
pub use id::{Caller, IdError, PassId, ProcessId, QuoteId, RunId, TeamId, UserId};
pub use keyring::{KeyChange, Keyring};
pub use ledger::{Account, JudgeCalls, Movement, Posting, Statement, StatementLine};
pub use list::{Checked, List, ListError, Problem};
pub use money::{AmountError, Margin, Micros, Rate};
pub use origin::{Origin, Sample};
pub use output::{Kind, Notice, Output, OutputField, Verdict, rows};
pub use plan::{Dropped, Mode, Offer, Options, Plan, Tier};
pub use price::{Basis, Price, Usage};
pub use quality::{Freshness, Recall, Scores};
pub use quote::{Purpose, Quote};
pub use recipe::Recipe;
pub use results::{CellResult, Check, Fate, Glance, Page, Progress, Quality, Row, Verification};
pub use run::{ChatTally, Closure, Filter, Mean, Run, RunState, Tally, WebTally};
pub use task::{Family, Shape, ShapeError, Task, UnknownTask};
pub use trail::Trail;
pub use vendors::{KeySource, Listing, Vendors};
