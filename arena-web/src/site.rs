//! The `[site]` table of the settings: what the pages offer.

use serde::Deserialize;
use url::Url;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Site {
    pub arenas: Arenas,
    /// Shown in the header.
    pub links: Vec<Link>,
}

/// Which arenas have pages.
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Arenas {
    pub enrich: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Link {
    pub label: String,
    pub url: Url,
}

impl Default for Arenas {
    fn default() -> Self {
        Self { enrich: true }
    }
}
