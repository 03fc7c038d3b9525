//! What a trail keeps of a web answer, a judge's or a model's, so that scores and totals need no content.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::link::{self, Recall};
use crate::attempt::{Attempt, Status};
use crate::chat::Figures;
use crate::comparison::names_itself;
use crate::entry::{Entry, Field};
use crate::output::{Output, rows, text};
use crate::plan::Plan;
use crate::task::{Family, Task};
use crate::trail::Trail;

/// A judge's chance of "yes" that counts as one.
pub(super) const YES: f64 = 0.5;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Measure {
    /// A salted number for each distinct link.
    #[serde(rename = "l", skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<u32>,
    #[serde(rename = "w", skip_serializing_if = "Option::is_none")]
    pub tokens: Option<u32>,
    #[serde(rename = "e", skip_serializing_if = "Option::is_none")]
    pub recall: Option<Recall>,
    /// A judge's score.
    #[serde(rename = "p", skip_serializing_if = "Option::is_none")]
    pub percent: Option<u8>,
    /// The questions that a judge said yes to.
    #[serde(rename = "y", skip_serializing_if = "Option::is_none")]
    pub yeses: Option<u32>,
    #[serde(rename = "s", skip_serializing_if = "Option::is_none")]
    pub speech: Option<Speech>,
}

/// Of a model's answer, whole or not.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Speech {
    pub ttft_ms: Option<u32>,
    pub tokens_per_ten_seconds: Option<u32>,
    pub input_tokens: Option<u32>,
    pub output_tokens: Option<u32>,
    /// Only looked for in a blind comparison.
    pub names_itself: bool,
}

/// The figures of one web answer. Each is absent where it does not apply, or is not known.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Scores {
    /// The judge's score from 0 to 100: intent match for a search, and fact coverage for a page.
    pub judged: Option<u8>,
    /// Facts kept per token, where the best text of the page has 100.
    pub efficiency: Option<u8>,
    /// The words and symbols in a page's text.
    pub tokens: Option<u32>,
    /// Its distinct links; for a sitemap, the valid ones.
    pub links: u32,
    /// How it compares with the links that were expected.
    pub recall: Option<Recall>,
}

impl Measure {
    pub fn of(plan: &Plan, attempt: &Attempt, entry: &Entry) -> Option<Self> {
        let (slot, output) = (attempt.cell.slot, attempt.answer.output.as_ref());
        match plan.task_of(slot) {
            Task::Chat => {
                let Figures { ttft_ms, input_tokens, output_tokens, tokens_per_second, .. } = Figures::of(output?);
                let names_itself = plan.chat.as_ref()?.is_blind
                    && names_itself(&plan.offer(slot).vendor, entry.get(Field::Prompt)?, text(output?, "text")?);
                let tokens_per_ten_seconds = tokens_per_second.map(|rate| (rate * 10.0).round() as u32);
                let speech = Speech { ttft_ms, tokens_per_ten_seconds, input_tokens, output_tokens, names_itself };
                Some(Self { speech: Some(speech), ..Self::default() })
            }
            _ if !matches!(attempt.status, Status::Hit | Status::Miss) => None,
            Task::Grade => Some(Self::of_grade(plan.task, output?)),
            task if task.family() == Family::Web => {
                let keys = output.map(|output| link::keys(task, entry, output)).unwrap_or_default();
                Some(Self {
                    links: keys.iter().flatten().map(|key| plan.link_mark(key)).collect(),
                    tokens: output.and_then(|output| text(rows(output).next()?, "text")).map(tokens),
                    recall: Recall::of(task, entry, output),
                    ..Self::default()
                })
            }
            _ => None,
        }
    }

    pub(super) fn of_grade(task: Task, output: &Output) -> Self {
        let chances: Vec<f64> = chances(output).collect();
        let yeses = chances.iter().filter(|chance| **chance >= YES).count() as u32;
        let points = if task == Task::Fetch { yeses.into() } else { chances.iter().sum::<f64>() };
        Self { percent: Some(percent(points / chances.len() as f64)), yeses: Some(yeses), ..Self::default() }
    }
}

impl Trail {
    pub(crate) fn scores(&self, plan: &Plan, slot: usize) -> Scores {
        let Some(own) = self.measure(slot) else { return Scores::default() };
        let grade = |slot| self.measure(plan.grade_slot(slot)?);
        let density = |slot| {
            let tokens = self.measure(slot)?.tokens?;
            Some(f64::from(grade(slot)?.yeses?) / f64::from(tokens.max(1)))
        };
        let best = || self.hits().filter_map(|hit| density(hit.slot)).reduce(f64::max).filter(|best| *best > 0.0);
        Scores {
            judged: grade(slot).and_then(|grade| grade.percent),
            efficiency: density(slot).and_then(|own| Some(percent(own / best()?))),
            tokens: own.tokens,
            links: own.links.len() as u32,
            recall: own.recall,
        }
    }

    pub(crate) fn measure(&self, slot: usize) -> Option<&Measure> {
        self.step(slot)?.measure.as_deref()
    }
}

pub(super) fn chances(grade: &Output) -> impl Iterator<Item = f64> {
    grade.get("chances").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_f64)
}

fn percent(share: f64) -> u8 {
    (share * 100.0).round() as u8
}

/// The `word-or-symbol-v1` count: each run of letters, digits and underscores, and each other character but a space.
pub(super) fn tokens(text: &str) -> u32 {
    let (mut count, mut was_in_word) = (0, false);
    for c in text.chars() {
        let is_in_word = c.is_alphanumeric() || c == '_';
        count += u32::from(if is_in_word { !was_in_word } else { !c.is_whitespace() });
        was_in_word = is_in_word;
    }
    count
}
