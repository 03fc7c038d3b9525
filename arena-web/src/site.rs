//! The `[site]` table of the settings: what the pages offer.

use arena_core::Family;
use serde::Deserialize;
use url::Url;

use crate::services::Services;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Site {
    pub arenas: Arenas,
    /// Shown in the header.
    pub links: Vec<Link>,
    /// Where users reach it, if that is not where it listens.
    pub url: Option<Url>,
    /// A proxy in front adds each client's address to `X-Forwarded-For`.
    pub behind_proxy: bool,
    /// Lets a scraper read the metrics, and do nothing else.
    pub metrics_token: Option<secrecy::SecretString>,
    pub event_streams_per_user: Option<u32>,
    #[serde(skip)]
    pub services: Services,
}

/// Which arenas have pages.
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Arenas {
    pub enrich: bool,
    pub web: bool,
    pub model: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Link {
    pub label: String,
    pub url: Url,
}

impl Site {
    pub fn is_https(&self) -> bool {
        self.url.as_ref().is_some_and(|url| url.scheme() == "https")
    }
}

impl Default for Arenas {
    fn default() -> Self {
        Self { enrich: true, web: true, model: true }
    }
}

impl Arenas {
    /// Those that are on, in the order of the header.
    pub fn families(&self) -> impl Iterator<Item = Family> {
        [(Family::Enrich, self.enrich), (Family::Web, self.web), (Family::Model, self.model)]
            .into_iter()
            .filter_map(|(family, is_on)| is_on.then_some(family))
    }
}
