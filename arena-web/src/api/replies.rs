//! What the API and `--format json` write about tasks, quotes and history.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Not;

use arena_core::sheet::Column;
use arena_core::{
    Basis, Checked, Entry, Family, Field, Listing, Micros, Mode, Offer, Problem, Quote, QuoteId, Run, RunId, RunState,
    Task, Tier, Vendors,
};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WireMode {
    #[default]
    #[serde(alias = "battle")]
    Compare,
    Waterfall,
}

impl From<WireMode> for Mode {
    fn from(mode: WireMode) -> Self {
        match mode {
            WireMode::Compare => Self::Battle,
            WireMode::Waterfall => Self::Waterfall,
        }
    }
}

impl From<Mode> for WireMode {
    fn from(mode: Mode) -> Self {
        match mode {
            Mode::Battle => Self::Compare,
            Mode::Waterfall => Self::Waterfall,
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Terms {
    provider: String,
    endpoint_id: String,
    tier: Tier,
    price_type: Basis,
    estimate_micro: Micros,
}

impl Terms {
    fn new(offer: &Offer, calls: u32) -> Self {
        let (provider, endpoint_id) = (offer.vendor.clone(), offer.endpoint.clone());
        Self {
            provider,
            endpoint_id,
            tier: offer.tier,
            price_type: offer.basis,
            estimate_micro: offer.estimate * calls,
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Preview {
    #[serde(flatten)]
    terms: Terms,
    available: bool,
    default: bool,
    narrow: Option<String>,
    why: Option<String>,
}

impl From<&Listing> for Preview {
    fn from(listing: &Listing) -> Self {
        Self {
            terms: Terms::new(&listing.offer, 1),
            available: listing.unavailable.is_none(),
            default: listing.is_default,
            narrow: listing.narrow.clone(),
            why: listing.unavailable.clone(),
        }
    }
}

/// `examples` and `provider_previews` have one list for each of `variants`.
#[derive(Serialize, JsonSchema)]
pub struct TaskInfo {
    id: Task,
    label: &'static str,
    arena: Family,
    variants: Vec<&'static [Field]>,
    examples: Vec<Vec<BTreeMap<Field, &'static str>>>,
    fields: Vec<&'static str>,
    row_fields: Option<Vec<&'static str>>,
    verifier: Option<Task>,
    judge: Option<Terms>,
    max_entries: u32,
    providers: BTreeSet<String>,
    provider_previews: Vec<Vec<Preview>>,
}

impl TaskInfo {
    pub fn new(vendors: &Vendors, task: Task) -> Self {
        let shapes = || task.shapes().iter();
        let listings: Vec<_> = shapes().map(|shape| vendors.listings(task, shape.required)).collect();
        let example =
            |fields: &[Field], values: &[&'static str]| fields.iter().copied().zip(values.iter().copied()).collect();
        Self {
            id: task,
            label: task.label(),
            arena: task.family(),
            variants: shapes().map(|shape| shape.required).collect(),
            examples: shapes()
                .map(|shape| shape.examples.iter().map(|values| example(shape.required, values)).collect())
                .collect(),
            fields: task.outputs().iter().map(|field| field.name).collect(),
            row_fields: task.row_fields().map(|fields| fields.iter().map(|field| field.name).collect()),
            verifier: task.verifier(),
            judge: vendors.judge().filter(|_| task.is_judged()).map(|judge| Terms::new(&judge, 1)),
            max_entries: task.max_entries(),
            providers: listings.iter().flatten().map(|listing| listing.offer.vendor.clone()).collect(),
            provider_previews: listings.iter().map(|listings| listings.iter().map(Preview::from).collect()).collect(),
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Validated<'a> {
    entries: &'a [Entry],
    problems: &'a [Problem],
    #[serde(skip_serializing_if = "Option::is_none")]
    columns: Option<&'a [Column]>,
}

impl<'a> Validated<'a> {
    pub fn new(checked: &'a Checked, columns: Option<&'a [Column]>) -> Self {
        Self { entries: checked.entries(), problems: checked.problems(), columns }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Priced<'a> {
    id: QuoteId,
    mode: WireMode,
    capability: Task,
    entry_count: u32,
    estimate_micro: Micros,
    required_micro: Micros,
    balance_micro: Micros,
    affordable: bool,
    max_cost_micro: Micros,
    may_be_cut_short: bool,
    #[schemars(with = "String")]
    expires_at: Timestamp,
    auto_verify: bool,
    until_valid: bool,
    quality: bool,
    judge: Option<Terms>,
    providers: Vec<Terms>,
    verifiers: Vec<Terms>,
    dropped: Vec<LeftOut<'a>>,
    #[serde(skip_serializing_if = "Not::not")]
    simulated: bool,
}

#[derive(Serialize, JsonSchema)]
struct LeftOut<'a> {
    provider: &'a str,
    endpoint_id: &'a str,
    why: &'a str,
}

impl<'a> Priced<'a> {
    pub fn new(quote: &'a Quote, balance: Micros, simulated: bool) -> Self {
        Self {
            id: quote.id,
            mode: quote.plan.mode.into(),
            capability: quote.plan.task,
            entry_count: quote.plan.entry_count,
            estimate_micro: quote.estimate(),
            required_micro: quote.required(),
            balance_micro: balance,
            affordable: quote.is_affordable(balance),
            max_cost_micro: quote.ceiling,
            may_be_cut_short: quote.may_be_cut_short(),
            expires_at: quote.expires_at(),
            providers: quote.lines().map(|(offer, calls)| Terms::new(offer, calls)).collect(),
            auto_verify: quote.plan.verify,
            until_valid: quote.plan.until_valid,
            quality: quote.plan.judge().is_some(),
            judge: quote
                .judge_line()
                .map(|(judge, _, estimate_micro)| Terms { estimate_micro, ..Terms::new(judge, 0) }),
            verifiers: quote.verifier_lines().map(|(offer, calls)| Terms::new(offer, calls)).collect(),
            dropped: quote
                .dropped
                .iter()
                .map(|left| LeftOut { provider: &left.vendor, endpoint_id: &left.endpoint, why: &left.why })
                .collect(),
            simulated,
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Started {
    id: RunId,
    state: RunState,
}

impl From<&Run> for Started {
    fn from(run: &Run) -> Self {
        Self { id: run.id, state: run.state() }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Outline<'a> {
    id: RunId,
    capability: Task,
    mode: WireMode,
    state: RunState,
    identity: &'a Entry,
    entry_count: u32,
    #[schemars(with = "String")]
    created_at: Timestamp,
    #[schemars(with = "Option<String>")]
    expires_at: Option<Timestamp>,
}

impl<'a> From<&'a Run> for Outline<'a> {
    fn from(run: &'a Run) -> Self {
        Self {
            id: run.id,
            capability: run.plan.task,
            mode: run.plan.mode.into(),
            state: run.state(),
            identity: &run.plan.first_entry,
            entry_count: run.plan.entry_count,
            created_at: run.created_at,
            expires_at: run.expires_at(),
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Done {
    ok: bool,
}

impl Done {
    pub const OK: Self = Self { ok: true };
}
