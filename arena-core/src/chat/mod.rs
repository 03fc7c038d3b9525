//! Language models: their hosts, their prices, and the three protocols that they speak.

mod attachment;
mod events;
mod feed;
mod host;
mod listing;
mod prices;
mod reader;
mod request;
mod setup;
#[cfg(test)]
mod tests;
mod think;

pub use attachment::{Attachment, AttachmentError, Label, MOST_ATTACHED_BYTES, Media};
pub use feed::Figures;
pub(crate) use feed::{Feed, Spoken};
pub use host::{Host, Protocol};
pub(crate) use host::{Model, Turn, fault};
pub(crate) use listing::Listing;
pub use listing::{HostedModels, ListedModel};
pub use prices::{LongPrompt, ModelFacts, PriceList, PriceListError, TokenRates};
pub(crate) use reader::Ending;
#[cfg(any(test, fuzzing))]
pub(crate) use reader::Reader;
pub(crate) use request::Prompt;
pub use setup::{ChatOptions, Effort, Sampling, Setup};

/// About how many tokens a text is, where no host has counted them.
pub(crate) fn estimated_tokens(text: &str) -> u32 {
    text.len().div_ceil(4).try_into().unwrap_or(u32::MAX)
}
