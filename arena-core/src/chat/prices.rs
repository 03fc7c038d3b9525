//! What models cost, as of a date.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::money::Rate;
use crate::price::Usage;

/// Prices by `host/model`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PriceList {
    /// When they were read.
    pub date: String,
    /// A model that is not here has no known price.
    pub models: BTreeMap<String, TokenRates>,
}

/// Dollars per million tokens.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct TokenRates {
    /// Of the prompt.
    pub input: Rate,
    /// Of the answer and its reasoning.
    pub output: Rate,
    /// Of the part of the prompt that was cached; as `input` if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cached_input: Option<Rate>,
    /// Of the part that was put into the cache; as `input` if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_write: Option<Rate>,
    /// What replaces all these for a long prompt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub long_prompt: Option<Box<LongPrompt>>,
}

/// The rates of a whole request whose prompt is long.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LongPrompt {
    /// They apply to a prompt of more tokens than this.
    pub above: u32,
    /// The rates.
    #[serde(flatten)]
    pub rates: TokenRates,
}

impl PriceList {
    /// The list that ships with Arena.
    pub fn builtin() -> Self {
        serde_json::from_str(include_str!("../../models/prices.json")).expect("a test reads the price list")
    }
}

impl TokenRates {
    /// Flat rates.
    pub fn new(input: Rate, output: Rate) -> Self {
        Self { input, output, ..Self::default() }
    }

    /// Exact, in millionths of a micro-dollar.
    pub(crate) fn picos(&self, usage: Usage) -> u128 {
        let rates =
            self.long_prompt.as_ref().filter(|long| usage.input_tokens > long.above).map_or(self, |long| &long.rates);
        let cached = usage.cached_tokens.min(usage.input_tokens);
        let written = usage.cache_write_tokens.min(usage.input_tokens - cached);
        let parts = [
            (usage.input_tokens - cached - written, rates.input),
            (cached, rates.cached_input.unwrap_or(rates.input)),
            (written, rates.cache_write.unwrap_or(rates.input)),
            (usage.output_tokens, rates.output),
        ];
        parts.iter().map(|(tokens, rate)| u128::from(*tokens) * rate.picos()).sum::<u128>().div_ceil(1_000_000)
    }
}
