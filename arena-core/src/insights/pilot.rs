//! A published check of the contacts that vendors returned. It has counts and catalog ids, and no free text.

use std::collections::HashSet;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::Figure;
use crate::catalog::Catalog;
use crate::plan::Offer;
use crate::store::StoreError;
use crate::task::{Shape, Task};

const MOST_ID_BYTES: usize = 64;

/// One study of returned emails and phone numbers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Pilot {
    /// Names it for good.
    pub run_id: String,
    /// The first day of the sampled lookups.
    pub sampled_from: Date,
    /// The last.
    pub sampled_to: Date,
    /// When they were checked.
    pub checked_on: Date,
    /// One for each endpoint and input shape.
    pub rows: Vec<PilotRow>,
}

/// The checks of one endpoint's distinct contacts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct PilotRow {
    /// Finding emails, or phone numbers.
    #[serde(rename = "capability")]
    pub task: Task,
    /// The input shape, as in `full_name,domain`.
    pub input: String,
    /// The endpoint's id.
    #[serde(rename = "endpoint_id")]
    pub endpoint: String,
    /// The vendors that checked them: two or more for emails.
    pub verifiers: Vec<String>,
    /// Completed checks, whatever they said.
    pub checked_n: u32,
    /// Those that every verifier called valid.
    pub valid_n: u32,
}

/// Why a pilot was not published. No message repeats its text.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PilotError {
    /// It is not a pilot.
    #[error("{0}")]
    Invalid(String),
    /// Its id is taken.
    #[error("a pilot with other contents has this run_id; give the new one its own")]
    Conflict,
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Pilot {
    /// The row of the very endpoint that an offer would call.
    pub fn row(&self, task: Task, shape: &Shape, offer: &Offer) -> Option<&PilotRow> {
        self.rows
            .iter()
            .find(|row| row.task == task && row.endpoint == offer.endpoint && row.input == shape.to_string())
    }

    pub(crate) fn check(&self, catalog: &Catalog) -> Result<(), PilotError> {
        let is_id = (1..=MOST_ID_BYTES).contains(&self.run_id.len())
            && self.run_id.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_".contains(&it));
        let mut seen = HashSet::new();
        let mut faults = self.rows.iter().enumerate().filter_map(|(at, row)| {
            let repeat = (!seen.insert((row.task, &row.input, &row.endpoint))).then_some("it repeats an earlier row");
            Some(format!("rows[{at}]: {}", row.fault(catalog).or(repeat)?))
        });
        Err(PilotError::Invalid(match faults.next() {
            _ if !is_id => "run_id: expected 1 to 64 letters, digits, hyphens and underscores".into(),
            _ if ![self.sampled_from, self.sampled_to, self.checked_on].is_sorted() => {
                "expected sampled_from, sampled_to and checked_on in that order of time".into()
            }
            Some(fault) => fault,
            None if self.rows.is_empty() => "rows: expected at least one".into(),
            None => return Ok(()),
        }))
    }
}

impl PilotRow {
    /// The share of valid emails, or of numbers in a valid format. The two are never one metric.
    pub fn validity(&self) -> Figure {
        Figure::share(self.valid_n, self.checked_n)
    }

    fn fault(&self, catalog: &Catalog) -> Option<&'static str> {
        let Some(check) = self.task.verifier() else {
            return Some("the capability must be people.email.find or people.phone.find");
        };
        let Some(shape) = self.task.shapes().iter().find(|shape| shape.to_string() == self.input) else {
            return Some("the input is not one that this capability takes");
        };
        let mut endpoints = catalog.vendors().filter_map(|vendor| vendor.endpoint(self.task, shape.required));
        let is_verifier = |id: &String| catalog.vendor(id).is_some_and(|vendor| vendor.serves(check));
        let verifiers = self.verifiers.iter().collect::<HashSet<_>>().len();
        Some(if endpoints.all(|endpoint| endpoint.id != self.endpoint) {
            "no endpoint of this id serves that capability and input"
        } else if verifiers == 0 || !self.verifiers.iter().all(is_verifier) {
            "each verifier must be the id of a vendor that makes such checks"
        } else if check == Task::VerifyEmail && verifiers < 2 {
            "an email counts as valid only if two verifiers say so"
        } else if self.valid_n > self.checked_n {
            "valid_n is more than checked_n"
        } else {
            return None;
        })
    }
}
