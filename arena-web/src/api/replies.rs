//! What the API and `--format json` write.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Not;

use arena_core::{
    Arena, Basis, Caller, Entry, Field, Listing, Micros, Mode, Offer, Output, Page, Quote, QuoteId, Row, Run, RunId,
    RunState, Task, Tier,
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize, Serializer};

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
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

#[derive(Serialize)]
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

#[derive(Serialize)]
pub struct Preview {
    #[serde(flatten)]
    terms: Terms,
    available: bool,
}

impl From<&Listing> for Preview {
    fn from(listing: &Listing) -> Self {
        Self { terms: Terms::new(&listing.offer, 1), available: listing.unavailable.is_none() }
    }
}

/// `examples` and `provider_previews` have one list for each of `variants`.
#[derive(Serialize)]
pub struct TaskInfo {
    id: Task,
    label: &'static str,
    variants: Vec<&'static [Field]>,
    examples: Vec<Vec<BTreeMap<Field, &'static str>>>,
    fields: Vec<&'static str>,
    max_entries: u32,
    providers: BTreeSet<String>,
    provider_previews: Vec<Vec<Preview>>,
}

impl TaskInfo {
    pub fn new(arena: &Arena, caller: Option<Caller>, task: Task) -> Self {
        let shapes = || task.shapes().iter();
        let listings: Vec<_> =
            shapes().map(|shape| arena.listings(caller.map(|caller| caller.team), task, shape.required)).collect();
        let example =
            |fields: &[Field], values: &[&'static str]| fields.iter().copied().zip(values.iter().copied()).collect();
        Self {
            id: task,
            label: task.label(),
            variants: shapes().map(|shape| shape.required).collect(),
            examples: shapes()
                .map(|shape| shape.examples.iter().map(|values| example(shape.required, values)).collect())
                .collect(),
            fields: task.outputs().iter().map(|field| field.name).collect(),
            max_entries: task.max_entries(),
            providers: listings.iter().flatten().map(|listing| listing.offer.vendor.clone()).collect(),
            provider_previews: listings.iter().map(|listings| listings.iter().map(Preview::from).collect()).collect(),
        }
    }
}

#[derive(Serialize)]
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
    expires_at: Timestamp,
    providers: Vec<Terms>,
    dropped: Vec<LeftOut<'a>>,
    #[serde(skip_serializing_if = "Not::not")]
    simulated: bool,
}

#[derive(Serialize)]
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
            dropped: quote
                .dropped
                .iter()
                .map(|left| LeftOut { provider: &left.vendor, endpoint_id: &left.endpoint, why: &left.why })
                .collect(),
            simulated,
        }
    }
}

#[derive(Serialize)]
pub struct Started {
    id: RunId,
    state: RunState,
}

impl From<&Run> for Started {
    fn from(run: &Run) -> Self {
        Self { id: run.id, state: run.state() }
    }
}

#[derive(Serialize)]
pub struct Outline<'a> {
    id: RunId,
    capability: Task,
    mode: WireMode,
    state: RunState,
    identity: &'a Entry,
    entry_count: u32,
    created_at: Timestamp,
    expires_at: Timestamp,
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
            expires_at: run.keep_until,
        }
    }
}

/// A run without its entries and results.
#[derive(Serialize)]
pub struct Totals<'a> {
    #[serde(flatten)]
    outline: Outline<'a>,
    progress: u32,
    total: u32,
    found: u32,
    cost_micro: Micros,
    charged_micro: Micros,
    unknown_costs: u32,
    charge_pending: bool,
    stop_reason: Option<String>,
    can_resume: bool,
    #[serde(skip_serializing_if = "Not::not")]
    simulated: bool,
}

impl<'a> Totals<'a> {
    pub fn new(run: &'a Run, simulated: bool) -> Self {
        Self {
            outline: run.into(),
            progress: run.progress(),
            total: run.total(),
            found: run.found,
            cost_micro: run.cost(),
            charged_micro: run.charge(),
            unknown_costs: run.unknown_costs(),
            charge_pending: run.is_charge_pending(),
            stop_reason: run.stop_reason(),
            can_resume: run.can_resume(),
            simulated,
        }
    }
}

#[derive(Serialize)]
pub struct RunPage<'a> {
    #[serde(flatten)]
    totals: Totals<'a>,
    identities: Vec<&'a Entry>,
    results: Vec<CellReply<'a>>,
    next: Option<u32>,
}

impl<'a> RunPage<'a> {
    pub fn new(page: &'a Page, simulated: bool) -> Self {
        Self {
            totals: Totals::new(&page.run, simulated),
            identities: page.rows.iter().map(|row| &row.entry).collect(),
            results: results(page).collect(),
            next: page.next(),
        }
    }
}

#[derive(Serialize)]
pub struct CellReply<'a> {
    id: String,
    entry_index: u32,
    provider: &'a str,
    endpoint_id: &'a str,
    state: &'static str,
    output: Option<&'a Output>,
    truncated: bool,
    #[serde(serialize_with = "json_or_text")]
    raw: Option<&'a str>,
    raw_omitted: bool,
    detail: Option<&'a str>,
    estimate_micro: Micros,
    cost_micro: Option<Micros>,
    charged_micro: Micros,
    duration_ms: Option<u32>,
    upstream_status: Option<u16>,
}

pub fn results(page: &Page) -> impl Iterator<Item = CellReply<'_>> {
    page.rows.iter().flat_map(|row| {
        page.run.plan.offers.iter().enumerate().map(move |(slot, offer)| CellReply::new(row, slot, offer))
    })
}

impl<'a> CellReply<'a> {
    fn new(row: &'a Row, slot: usize, offer: &'a Offer) -> Self {
        let (result, attempt) = (&row.results[slot], row.results[slot].attempt());
        let answer = attempt.map(|attempt| &attempt.answer);
        Self {
            id: row.cell(slot).to_string(),
            entry_index: row.index,
            provider: &offer.vendor,
            endpoint_id: &offer.endpoint,
            state: result.state(),
            output: answer.and_then(|answer| answer.output.as_ref()),
            truncated: answer.is_some_and(|answer| answer.truncated),
            raw: answer.and_then(|answer| answer.raw.as_deref()),
            raw_omitted: answer.is_some_and(|answer| answer.raw_omitted),
            detail: result.detail(),
            estimate_micro: attempt.map_or(offer.estimate, |attempt| attempt.estimate),
            cost_micro: attempt.map_or(Some(Micros::ZERO), |attempt| attempt.cost),
            charged_micro: attempt.map_or(Micros::ZERO, |attempt| attempt.charge),
            duration_ms: attempt.and_then(|attempt| attempt.duration_ms),
            upstream_status: attempt.and_then(|attempt| attempt.upstream_status),
        }
    }
}

/// Parsed and not spliced in, so that a reply too deep or too broken for a client's parser goes as text.
fn json_or_text<S: Serializer>(raw: &Option<&str>, serializer: S) -> Result<S::Ok, S::Error> {
    match raw.and_then(|raw| serde_json::from_str::<serde_json::Value>(raw).ok()) {
        Some(json) => json.serialize(serializer),
        None => raw.serialize(serializer),
    }
}
