//! Language models: their hosts, their prices, and the three protocols that they speak.

mod events;
mod host;
mod prices;
mod reader;
mod request;
#[cfg(test)]
mod tests;
mod think;

pub use host::{Host, Protocol};
pub(crate) use host::{Model, fault};
pub use prices::{LongPrompt, PriceList, TokenRates};
pub(crate) use reader::Ending;
#[cfg(any(test, fuzzing))]
pub(crate) use reader::Reader;
pub(crate) use request::Prompt;

/// About how many tokens a text is, where no host has counted them.
pub(crate) fn estimated_tokens(text: &str) -> u32 {
    text.len().div_ceil(4).try_into().unwrap_or(u32::MAX)
}
