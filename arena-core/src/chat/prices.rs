//! What models cost, as of a date.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::money::Rate;
use crate::price::Usage;

/// Prices by `host/model`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PriceList {
    /// When they were read.
    pub date: String,
    /// A model that is not here has no known price.
    pub models: BTreeMap<String, ModelFacts>,
}

/// What is known of a model. Where something is not, it is tried.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ModelFacts {
    /// Its price.
    pub rates: Option<TokenRates>,
    /// Whether it takes images.
    pub images: Option<bool>,
    /// Whether it takes PDFs.
    pub pdfs: Option<bool>,
    /// Whether it can be told how much to reason.
    pub reasons: Option<bool>,
    /// Whether it takes a temperature and a top p.
    pub samples: Option<bool>,
}

/// A list of prices could not be had.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct PriceListError(pub(crate) String);

/// Dollars per million tokens.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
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
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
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

    /// Lays another list over it, unless that one is older.
    pub fn update(&mut self, other: Self) {
        let (mut older, newer) =
            if other.date >= self.date { (std::mem::take(self), other) } else { (other, std::mem::take(self)) };
        older.models.extend(newer.models);
        *self = Self { date: newer.date, ..older };
    }

    /// Reads the list that models.dev publishes, for the hosts with these ids.
    pub(crate) fn from_models_dev<'a>(list: &Value, hosts: impl Iterator<Item = &'a str>, date: String) -> Self {
        let of_host = |host: &'a str| {
            let theirs = [("gemini", "google"), ("together", "togetherai")]
                .iter()
                .find(|(own, _)| *own == host)
                .map_or(host, |it| it.1);
            let models = list[theirs]["models"].as_object().into_iter().flatten();
            models.map(move |(id, model)| (format!("{host}/{id}"), ModelFacts::from_models_dev(model)))
        };
        Self { date, models: hosts.flat_map(of_host).filter(|(_, facts)| facts.rates.is_some()).collect() }
    }
}

impl ModelFacts {
    fn from_models_dev(model: &Value) -> Self {
        let rates = |cost: &Value| {
            let rate = |name: &str| Rate::try_from(cost[name].as_f64()?).ok();
            Some(TokenRates {
                cached_input: rate("cache_read"),
                cache_write: rate("cache_write"),
                ..TokenRates::new(rate("input")?, rate("output")?)
            })
        };
        let tier = |tier: &Value| {
            Some(Box::new(LongPrompt { above: tier["tier"]["size"].as_u64()?.try_into().ok()?, rates: rates(tier)? }))
        };
        // Each further tier lies within the one before.
        let mut tiers: Vec<_> = model["cost"]["tiers"].as_array().into_iter().flatten().filter_map(tier).collect();
        tiers.sort_by_key(|tier| tier.above);
        let long_prompt = tiers.into_iter().rev().reduce(|longer, mut tier| {
            tier.rates.long_prompt = Some(longer);
            tier
        });
        let takes = |kind: &str| Some(model["modalities"]["input"].as_array()?.contains(&kind.into()));
        Self {
            rates: rates(&model["cost"]).map(|flat| TokenRates { long_prompt, ..flat }),
            images: takes("image"),
            pdfs: takes("pdf"),
            reasons: model["reasoning"].as_bool(),
            samples: model["temperature"].as_bool(),
        }
    }
}

impl TokenRates {
    /// Flat rates.
    pub fn new(input: Rate, output: Rate) -> Self {
        Self { input, output, ..Self::default() }
    }

    /// Exact, in millionths of a micro-dollar.
    pub(crate) fn picos(&self, usage: Usage) -> u128 {
        let tiers = std::iter::successors(Some(self), |rates| {
            Some(&rates.long_prompt.as_ref().filter(|long| usage.input_tokens > long.above)?.rates)
        });
        let rates = tiers.last().unwrap_or(self);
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
