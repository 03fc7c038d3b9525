//! Leaderboards: what calls have shown about each vendor over the last 30 days.
//!
//! Every call leaves an *observation* in its own commit. It holds no content, only a keyed hash of
//! the request. [The collector](crate::Arena::collect) folds observations into a [`Board`] for the
//! public, from platform-paid calls, and one for each team, from all its calls. A read touches only a board.

mod board;
pub(crate) mod collector;
mod histogram;
pub(crate) mod observation;
mod pilot;
#[cfg(test)]
mod tests;
mod totals;

pub use board::{Board, Figure, Standing};
pub use collector::Stage;
use jiff::SignedDuration;
pub use pilot::{Pilot, PilotError, PilotRow};

/// How far back a board looks.
pub const WINDOW: SignedDuration = SignedDuration::from_hours(30 * 24);
/// A figure with fewer samples is withheld.
pub const LEAST_SAMPLES: u32 = 20;
/// Raised with any change to what a figure means, so that every board is made again.
pub const RULES: u32 = 1;
