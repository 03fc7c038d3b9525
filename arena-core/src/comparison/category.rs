//! What a prompt is about, as far as its words say.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A kind of prompt, by which the scoreboard can be filtered.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Category {
    Coding,
    Research,
    Writing,
    Reasoning,
    General,
}

impl Category {
    /// Every one, in display order.
    pub const ALL: [Self; 5] = [Self::Coding, Self::Research, Self::Writing, Self::Reasoning, Self::General];

    /// The one with the most telling words, and of equals the first.
    pub(crate) fn of(prompt: &str) -> Self {
        let prompt = prompt[..prompt.floor_char_boundary(8_000)].to_lowercase();
        let score = |category: &Self| {
            let words = prompt.split(|c: char| !c.is_alphanumeric());
            let telling =
                words.filter(|word| category.words().split(' ').any(|known| !known.is_empty() && known == *word));
            telling.count() + 3 * usize::from(*category == Self::Coding && prompt.contains("```"))
        };
        Self::ALL.into_iter().rev().max_by_key(score).filter(|best| score(best) > 0).unwrap_or(Self::General)
    }

    fn words(self) -> &'static str {
        match self {
            Self::Coding => {
                "code function bug debug refactor compile regex sql api script program algorithm python rust javascript \
                 typescript java bash html css json git exception stacktrace"
            }
            Self::Research => {
                "research sources cite citations study studies evidence literature survey compare comparison history \
                 summarize summarise overview findings paper papers"
            }
            Self::Writing => {
                "write rewrite draft essay poem haiku story email letter blog tone proofread translate headline slogan speech"
            }
            Self::Reasoning => {
                "prove proof solve calculate puzzle riddle logic probability equation theorem deduce derive math maths"
            }
            Self::General => "",
        }
    }
}

impl fmt::Display for Category {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
