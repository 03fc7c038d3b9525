//! What the API reads. An unknown member is refused, since a mistyped ceiling would otherwise be ignored.

use std::collections::BTreeMap;
use std::fmt;

use arena_core::{Field, List, Micros, Options, QuoteId, RunId, Task};
use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::replies::WireMode;
use crate::error::WebError;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PlanRequest {
    capability: Task,
    identity: Option<Identity>,
    identities: Option<Identities>,
    #[serde(default)]
    mode: WireMode,
    providers: Option<Vec<String>>,
    max_cost_micro: Option<Amount>,
    #[serde(default)]
    keep_order: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ResumeRequest {
    pub max_cost_micro: Option<Amount>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StartRequest {
    pub quote_id: QuoteId,
}

#[derive(Deserialize)]
pub struct PageParams {
    pub after: Option<u32>,
}

#[derive(Deserialize)]
pub struct HistoryParams {
    limit: Option<u32>,
    pub before: Option<RunId>,
}

#[derive(Deserialize)]
#[serde(try_from = "i64")]
pub struct Amount(Micros);

type Identity = BTreeMap<Field, Option<String>>;

/// Stops reading once no task could take so many.
struct Identities(Vec<Identity>);

impl PlanRequest {
    pub fn into_parts(self) -> Result<(List, Options), WebError> {
        let rows = match (self.identity, self.identities) {
            (Some(one), None) => vec![one],
            (None, Some(Identities(many))) => many,
            _ => return Err(WebError::invalid("give either identity or identities")),
        };
        let rows =
            rows.into_iter().map(|row| row.into_iter().filter_map(|(field, value)| Some((field.name(), value?))));
        let max_cost = self.max_cost_micro.map(Into::into);
        let options =
            Options { mode: self.mode.into(), vendors: self.providers, max_cost, keep_order: self.keep_order };
        Ok((List::parse(self.capability, rows)?, options))
    }
}

impl HistoryParams {
    pub fn limit(&self) -> Result<u32, WebError> {
        Some(self.limit.unwrap_or(30))
            .filter(|limit| (1..=100).contains(limit))
            .ok_or_else(|| WebError::invalid("limit: expected 1 to 100"))
    }
}

impl TryFrom<i64> for Amount {
    type Error = String;

    fn try_from(micros: i64) -> Result<Self, String> {
        (0..=Micros::MAX.0)
            .contains(&micros)
            .then_some(Self(Micros(micros)))
            .ok_or_else(|| format!("expected 0 to {}", Micros::MAX.0))
    }
}

impl From<Amount> for Micros {
    fn from(amount: Amount) -> Self {
        amount.0
    }
}

impl<'de> Deserialize<'de> for Identities {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Identities {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of objects")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut rows: A) -> Result<Self, A::Error> {
        let most = Task::ALL.iter().map(|task| task.max_entries()).max().unwrap_or(0);
        while let Some(row) = rows.next_element()? {
            if self.0.len() == most as usize {
                return Err(de::Error::custom(arena_core::ListError::TooLong(most)));
            }
            self.0.push(row);
        }
        Ok(self)
    }
}
