//! What Model Arena's routes write.

use arena_core::chat::{HostedModels, Label, ListedModel, TokenRates};
use arena_core::comparison::{Comparison, Vote};
use arena_core::{Basis, Micros, Offer, RunId, Tier};
use schemars::JsonSchema;
use serde::Serialize;

use crate::sql::Share;

#[derive(Serialize, JsonSchema)]
pub struct Session<'a> {
    pub session: &'a Comparison,
    pub simulated: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Sessions {
    pub sessions: Vec<Comparison>,
    pub next: Option<RunId>,
}

#[derive(Serialize, JsonSchema)]
pub struct Voted<'a> {
    pub votes: &'a [Vote],
    pub session: &'a Comparison,
}

#[derive(Serialize, JsonSchema)]
pub struct Link {
    pub share: Option<Share>,
}

#[derive(Serialize, JsonSchema)]
pub struct Uploaded {
    pub attachment: Upload,
}

#[derive(Serialize, JsonSchema)]
pub struct Upload {
    pub id: String,
    #[serde(flatten)]
    pub label: Label,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ModelQuote<'a> {
    pub estimate_micro: Micros,
    pub required_micro: Micros,
    pub balance_micro: Micros,
    pub affordable: bool,
    pub max_cost_micro: Micros,
    pub models: Vec<ModelPrice<'a>>,
    pub simulated: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Hosts<'a> {
    pub prices_as_of: &'a str,
    pub hosts: Vec<Host<'a>>,
}

#[derive(Serialize, JsonSchema)]
pub struct Host<'a> {
    id: &'a str,
    name: &'a str,
    problem: Option<&'a str>,
    models: Vec<Model<'a>>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Model<'a> {
    model_key: &'a str,
    usd_per_million: Option<&'a TokenRates>,
}

impl<'a> From<&'a HostedModels> for Host<'a> {
    fn from(host: &'a HostedModels) -> Self {
        let model = |it: &'a ListedModel| Model { model_key: &it.key, usd_per_million: it.rates.as_ref() };
        Self {
            id: &host.host,
            name: &host.name,
            problem: host.problem.as_deref(),
            models: host.models.iter().map(model).collect(),
        }
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ModelPrice<'a> {
    model_key: &'a str,
    tier: Tier,
    /// Absent for a model with no known price, which is outside the ceiling.
    estimate_micro: Option<Micros>,
    not_applied: &'a [String],
}

impl<'a> From<&'a Offer> for ModelPrice<'a> {
    fn from(offer: &'a Offer) -> Self {
        let estimate_micro = (offer.basis != Basis::Unknown).then_some(offer.estimate);
        Self { model_key: &offer.vendor, tier: offer.tier, estimate_micro, not_applied: &offer.not_applied }
    }
}
