//! The votes on a comparison, and which of its models have been revealed.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Category;
use crate::attempt::Cell;
use crate::plan::Slots;

/// On one comparison.
pub const MOST_CUSTOM_CRITERIA: usize = 12;
const MOST_SLUG_CHARS: usize = 40;
const BUILT_IN: [(&str, &str); 6] = [
    ("best", "Best answer"),
    ("accurate", "Most accurate"),
    ("writing", "Best writing"),
    ("coding", "Best code"),
    ("value", "Best value"),
    ("fastest", "Fastest"),
];

/// What a vote is for: `best`, `accurate`, `writing`, `coding`, `value`, `fastest`, or `custom:` and a slug.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Criterion(String);

/// Text that names no criterion.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "a criterion is best, accurate, writing, coding, value, fastest, or custom: and up to 40 lower-case letters, digits and hyphens"
)]
pub struct CriterionError;

/// The choice of one answer for one criterion.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Vote {
    /// What it is for.
    pub criterion: Criterion,
    /// The answer.
    pub response_id: Cell,
    /// It was cast before any reveal, on an answer that does not name its own model.
    pub blind: bool,
    /// When it was cast or last moved.
    #[cfg_attr(feature = "schema", schemars(with = "String"))]
    pub created_at: Timestamp,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Ballot {
    pub votes: Vec<Vote>,
    pub revealed: Slots,
    /// As the voter gave it.
    pub category: Option<Category>,
}

impl Criterion {
    /// The six that every comparison has.
    pub fn built_in() -> impl Iterator<Item = Self> {
        BUILT_IN.into_iter().map(|(id, _)| Self(id.to_owned()))
    }

    /// One of the user's own, from its name.
    pub fn custom(name: &str) -> Result<Self, CriterionError> {
        let name = name.to_lowercase();
        let words: Vec<_> = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        format!("custom:{}", words.join("-")).parse()
    }

    /// Whether it is the user's own.
    pub fn is_custom(&self) -> bool {
        self.0.starts_with("custom:")
    }

    /// The name shown to people.
    pub fn label(&self) -> String {
        let known = BUILT_IN.iter().find(|(id, _)| *id == self.0).map(|(_, label)| (*label).to_owned());
        known.unwrap_or_else(|| {
            let mut letters = self.0.trim_start_matches("custom:").chars().map(|c| if c == '-' { ' ' } else { c });
            letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
        })
    }
}

impl Ballot {
    pub fn has_room_for(&self, criterion: &Criterion) -> bool {
        let others = self.votes.iter().filter(|vote| vote.criterion.is_custom() && vote.criterion != *criterion);
        !criterion.is_custom() || others.count() < MOST_CUSTOM_CRITERIA
    }

    /// Casting the same vote again changes nothing, so it stays as blind as it was. A vote for the best answer reveals all.
    pub fn cast(&mut self, mut vote: Vote) {
        vote.blind &= self.revealed.is_empty();
        let is_repeat =
            self.votes.iter().any(|old| (&old.criterion, old.response_id) == (&vote.criterion, vote.response_id));
        if vote.criterion.0 == "best" {
            self.revealed = Slots::ALL;
        }
        if !is_repeat && self.has_room_for(&vote.criterion) {
            self.retract(&vote.criterion);
            self.votes.push(vote);
        }
    }

    pub fn retract(&mut self, criterion: &Criterion) {
        self.votes.retain(|vote| vote.criterion != *criterion);
    }
}

impl FromStr for Criterion {
    type Err = CriterionError;

    fn from_str(id: &str) -> Result<Self, CriterionError> {
        let is_slug = |slug: &str| {
            slug.chars().count() <= MOST_SLUG_CHARS
                && slug.starts_with(char::is_alphanumeric)
                && slug.chars().all(|c| c == '-' || (c.is_alphanumeric() && !c.is_uppercase()))
        };
        let is_valid = id.strip_prefix("custom:").map_or(BUILT_IN.iter().any(|(known, _)| *known == id), is_slug);
        is_valid.then(|| Self(id.to_owned())).ok_or(CriterionError)
    }
}

impl TryFrom<String> for Criterion {
    type Error = CriterionError;

    fn try_from(id: String) -> Result<Self, CriterionError> {
        id.parse()
    }
}

impl fmt::Display for Criterion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
