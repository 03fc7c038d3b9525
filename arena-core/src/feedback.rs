//! What a user says about results. None of it changes an answer or a charge.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::attempt::Cell;

const MOST_REASON_CHARS: usize = 100;
const MOST_REASONS: usize = 10;
const MOST_COMMENT_CHARS: usize = 2_000;

/// A rating's value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Thumb {
    /// A good result.
    Up,
    /// A wrong one, which is then not kept.
    Down,
}

/// A thumb on one hit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Rating {
    /// Which thumb.
    pub value: Thumb,
    /// When the hit was first rated.
    #[cfg_attr(feature = "schema", schemars(with = "String"))]
    pub created_at: Timestamp,
    /// When the value last changed.
    #[cfg_attr(feature = "schema", schemars(with = "String"))]
    pub updated_at: Timestamp,
}

/// What is wrong with one hit.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// A short label, such as `incorrect_data`.
    pub reason: Option<String>,
    /// The user's note.
    pub comment: Option<String>,
    /// When it was made.
    pub created_at: Timestamp,
    /// The verifier's call that raised it, if no person did.
    pub verification: Option<Cell>,
}

/// How a user judged a whole run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum EvaluationKind {
    /// One result is best.
    Winner,
    /// Several are equally good.
    Tie,
    /// None is useful.
    None,
    /// They cannot tell.
    CannotJudge,
    /// They would rather not say.
    Skip,
}

/// A user's one verdict on a run.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Evaluation {
    /// The verdict.
    pub kind: EvaluationKind,
    /// The winning or tied hits.
    #[serde(default)]
    pub selected: Vec<Cell>,
    /// Short labels.
    #[serde(default)]
    pub reasons: Vec<String>,
    /// The user's note.
    pub comment: Option<String>,
}

impl Report {
    pub(crate) fn new(reason: &str, comment: &str, created_at: Timestamp) -> Result<Self, &'static str> {
        check_lengths([reason], comment)?;
        let [reason, comment] = [reason, comment].map(|text| Some(text.trim().to_owned()).filter(|it| !it.is_empty()));
        if reason.is_none() && comment.is_none() {
            return Err("give a reason or a comment");
        }
        Ok(Self { reason, comment, created_at, verification: None })
    }
}

impl Evaluation {
    pub(crate) fn check(&self, vendors: usize) -> Result<(), &'static str> {
        check_lengths(self.reasons.iter().map(String::as_str), self.comment.as_deref().unwrap_or_default())?;
        let has_repeat = || self.selected.iter().enumerate().any(|(at, cell)| self.selected[..at].contains(cell));
        match (self.kind, self.selected.len()) {
            _ if self.reasons.len() > MOST_REASONS => Err("give at most 10 reasons"),
            (EvaluationKind::Winner, count) if count != 1 => Err("select exactly one result as the winner"),
            (EvaluationKind::Tie, count) if !(2..=vendors).contains(&count) || has_repeat() => {
                Err("a tie is between two or more different results, and no more than there are vendors")
            }
            (EvaluationKind::Winner | EvaluationKind::Tie, _) | (_, 0) => Ok(()),
            _ => Err("only a winner or a tie selects results"),
        }
    }
}

fn check_lengths<'a>(reasons: impl IntoIterator<Item = &'a str>, comment: &str) -> Result<(), &'static str> {
    if reasons.into_iter().any(|reason| reason.chars().count() > MOST_REASON_CHARS) {
        return Err("a reason can have at most 100 characters");
    }
    if comment.chars().count() > MOST_COMMENT_CHARS {
        Err("a comment can have at most 2,000 characters")
    } else {
        Ok(())
    }
}

/// Leaves the words out, so that personal data cannot reach a log.
impl std::fmt::Debug for Report {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Report").field("verification", &self.verification).finish_non_exhaustive()
    }
}

impl std::fmt::Debug for Evaluation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Evaluation").field("kind", &self.kind).field("selected", &self.selected).finish_non_exhaustive()
    }
}
