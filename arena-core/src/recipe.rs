//! A Waterfall that a team has saved under a name.

use serde::{Deserialize, Serialize};

use crate::plan::{Mode, Options};
use crate::task::Task;

/// An order of vendors, with its options. It is priced afresh each time that it is run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    /// What it asks.
    #[serde(rename = "capability")]
    pub task: Task,
    /// The vendors' ids, in order.
    #[serde(rename = "providers")]
    pub vendors: Vec<String>,
    /// Check each email or phone number that is found.
    #[serde(default, rename = "auto_verify")]
    pub verify: bool,
    /// Verify, and go on after a contact that is invalid.
    #[serde(default)]
    pub until_valid: bool,
    /// The verifiers' ids; all that are available if absent.
    #[serde(default)]
    pub verifiers: Option<Vec<String>>,
}

impl Recipe {
    /// For a quote, which may also be given a ceiling.
    pub fn options(&self) -> Options {
        let Self { vendors, verify, until_valid, verifiers, .. } = self.clone();
        Options {
            mode: Mode::Waterfall,
            vendors: Some(vendors),
            keep_order: true,
            verify,
            until_valid,
            verifiers,
            ..Options::default()
        }
    }
}
