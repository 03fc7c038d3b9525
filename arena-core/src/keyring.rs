//! A team's own keys, prices and recipes, which it sets without touching the operator's settings.

use std::collections::BTreeMap;
use std::fmt;

use secrecy::SecretString;
use serde::{Deserialize, Serialize};

use crate::id::TeamId;
use crate::money::Rate;
use crate::recipe::Recipe;
use crate::task::Task;

/// A team's secrets. A store keeps it encrypted, in its serde form.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Keyring {
    /// Whose.
    pub team: TeamId,
    pub(crate) vendors: BTreeMap<String, Own>,
    #[serde(default)]
    pub(crate) recipes: BTreeMap<String, Recipe>,
}

impl Keyring {
    pub(crate) fn empty(team: TeamId) -> Self {
        Self { team, vendors: BTreeMap::new(), recipes: BTreeMap::new() }
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Own {
    pub api_key: Option<String>,
    pub api_secret: Option<String>,
    pub prices: BTreeMap<Task, Rate>,
}

/// A change to what a team has with one vendor.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum KeyChange {
    /// Adds or replaces its key, with the second secret if the vendor has two.
    Key(SecretString, Option<SecretString>),
    /// Removes its key, and the prices that went with it.
    Remove,
    /// Replaces its unit prices. A task that is left out has the usual one.
    Prices(BTreeMap<Task, Rate>),
}

impl fmt::Debug for Keyring {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Keyring").field("team", &self.team).field("vendors", &self.vendors.keys()).finish()
    }
}
