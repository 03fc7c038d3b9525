//! What every model of a run is given besides the prompt.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::attachment::{Attachment, Label, MOST_ATTACHED_BYTES};
use crate::comparison::Category;
use crate::entry::{Entry, Field};
use crate::price::Usage;

const MOST_SYSTEM_BYTES: usize = 100_000;
const MOST_ATTACHMENTS: usize = 10;
/// What a host may put around the messages.
const TEMPLATE_TOKENS: u32 = 100;

/// The choices for `models.chat`.
#[derive(Debug, Clone, Default)]
pub struct ChatOptions {
    /// The system prompt, or nothing.
    pub system: String,
    /// How the models write.
    pub sampling: Sampling,
    /// The files that go with every prompt.
    pub attachments: Vec<Attachment>,
    /// Shuffle the models, and withhold which is which until they are revealed. It takes one prompt.
    pub blind: bool,
}

/// How a model writes. What is absent is not sent, and so is the model's own default.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Sampling {
    /// The cap on the answer with its reasoning. It is always sent, because it bounds the cost.
    #[serde(alias = "maxOutputTokens")]
    pub max_tokens: u32,
    /// From 0 to 2.
    pub temperature: Option<f64>,
    /// From 0 to 1.
    pub top_p: Option<f64>,
    /// How much the model reasons.
    pub reasoning_effort: Option<Effort>,
    /// For answers that repeat, as far as a host allows.
    pub seed: Option<i32>,
}

/// How much a model reasons.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Effort {
    Low,
    Medium,
    High,
}

/// A run's [`ChatOptions`], without the content of its files.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Setup {
    /// The system prompt, or nothing.
    pub system: String,
    /// How the models write.
    pub sampling: Sampling,
    /// The files.
    pub attachments: Vec<Label>,
    /// It began with its models hidden.
    pub is_blind: bool,
    /// What its first prompt seems to be about.
    pub category: Category,
    most_input_tokens: u32,
}

impl Default for Sampling {
    fn default() -> Self {
        Self { max_tokens: 4_096, temperature: None, top_p: None, reasoning_effort: None, seed: None }
    }
}

impl Setup {
    pub(crate) fn new(options: &ChatOptions, entries: &[Entry]) -> Result<Self, &'static str> {
        let ChatOptions { system, sampling, attachments, blind } = options;
        let attached: usize = attachments.iter().map(|file| file.label.bytes).sum();
        let rules = [
            ((1..=1_000_000).contains(&sampling.max_tokens), "the output cap is from 1 to 1,000,000 tokens"),
            (sampling.temperature.is_none_or(|it| (0.0..=2.0).contains(&it)), "the temperature is from 0 to 2"),
            (sampling.top_p.is_none_or(|it| (0.0..=1.0).contains(&it)), "top p is from 0 to 1"),
            (system.len() <= MOST_SYSTEM_BYTES, "a system prompt can be at most 100,000 bytes"),
            (attachments.len() <= MOST_ATTACHMENTS, "a prompt can have at most 10 files"),
            (attached <= MOST_ATTACHED_BYTES, "a prompt's files can be at most 14 MB together"),
            (!blind || entries.len() == 1, "a blind comparison has one prompt"),
        ];
        rules.iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, rule)| Err(*rule))?;
        let prompts = || entries.iter().filter_map(|entry| entry.get(Field::Prompt));
        // No token is shorter than a byte.
        let text = prompts().map(str::len).max().unwrap_or(0) + system.len();
        let files: u32 = attachments.iter().map(|file| file.most_tokens + TEMPLATE_TOKENS).sum();
        Ok(Self {
            system: system.trim().replace("\r\n", "\n"),
            sampling: *sampling,
            attachments: attachments.iter().map(|file| file.label.clone()).collect(),
            is_blind: *blind,
            category: Category::of(prompts().next().unwrap_or_default()),
            most_input_tokens: text as u32 + files + TEMPLATE_TOKENS,
        })
    }

    /// The most that one call can consume.
    pub(crate) fn most_usage(&self) -> Usage {
        Usage { input_tokens: self.most_input_tokens, output_tokens: self.sampling.max_tokens, ..Usage::default() }
    }
}

impl fmt::Display for Effort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl std::str::FromStr for Effort {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        [Self::Low, Self::Medium, Self::High]
            .into_iter()
            .find(|it| it.to_string() == name)
            .ok_or("expected low, medium or high")
    }
}

impl fmt::Display for Sampling {
    /// What was chosen, in words.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at most {} tokens", self.max_tokens)?;
        self.temperature.iter().try_for_each(|it| write!(f, ", temperature {it}"))?;
        self.top_p.iter().try_for_each(|it| write!(f, ", top p {it}"))?;
        self.reasoning_effort.iter().try_for_each(|it| write!(f, ", {it} reasoning effort"))?;
        self.seed.iter().try_for_each(|it| write!(f, ", seed {it}"))
    }
}
