//! What the API and `--format json` write about a run and its results.

use std::collections::BTreeMap;
use std::ops::Not;

use arena_core::{
    Attempt, Cell, CellResult, Entry, Evaluation, Family, Filter, Micros, Notice, Offer, Output, Page, Plan, Rating,
    Report, Row, Run, Status, Tally, Verdict, Verification,
};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use super::quality::{QualityReply, WebScore};
use super::replies::Outline;

/// A run without its entries and results.
#[derive(Serialize, JsonSchema)]
pub struct Totals<'a> {
    #[serde(flatten)]
    outline: Outline<'a>,
    auto_verify: bool,
    until_valid: bool,
    quality: bool,
    progress: u32,
    total: u32,
    found: u32,
    kept: u32,
    differing: u32,
    cost_micro: Micros,
    cost_per_result_micro: Option<Micros>,
    charged_micro: Micros,
    unknown_costs: u32,
    charge_pending: bool,
    stop_reason: Option<String>,
    can_resume: bool,
    awards: BTreeMap<&'static str, Vec<&'a str>>,
    providers: Vec<Score<'a>>,
    verifiers: Vec<Score<'a>>,
    judge: Option<Score<'a>>,
    evaluation: Option<&'a Evaluation>,
    #[serde(skip_serializing_if = "Not::not")]
    simulated: bool,
}

impl<'a> Totals<'a> {
    pub fn new(run: &'a Run, simulated: bool) -> Self {
        let ids = |slots: &[usize]| slots.iter().map(|slot| run.plan.offer(*slot).vendor.as_str()).collect();
        let vendor = |(slot, (offer, tally)): (usize, (&'a Offer, &Tally))| Score {
            quality: (run.plan.task.family() == Family::Web).then(|| WebScore::new(&run.plan, slot, tally.web())),
            ..Score::from((offer, tally))
        };
        Self {
            outline: run.into(),
            auto_verify: run.plan.verify,
            until_valid: run.plan.until_valid,
            quality: run.plan.judge().is_some(),
            progress: run.progress(),
            total: run.total(),
            found: run.found,
            kept: run.kept(),
            differing: run.count(Filter::Differing),
            cost_micro: run.cost(),
            cost_per_result_micro: run.cost_per_result(),
            charged_micro: run.charge(),
            unknown_costs: run.unknown_costs(),
            charge_pending: run.is_charge_pending(),
            stop_reason: run.stop_reason(),
            can_resume: run.can_resume(),
            awards: run.awards().iter().map(|(award, slots)| (award, ids(slots))).collect(),
            providers: run.vendors().enumerate().map(vendor).collect(),
            judge: run.judge().map(|(judge, tally)| Score::from((judge, &tally))),
            verifiers: run.verifiers().map(Score::from).collect(),
            evaluation: run.evaluation.as_ref(),
            simulated,
        }
    }
}

#[derive(Serialize, JsonSchema)]
struct Score<'a> {
    provider: &'a str,
    calls: u32,
    hits: u32,
    misses: u32,
    kept: u32,
    valid: u32,
    invalid: u32,
    cost_micro: Micros,
    unknown_costs: u32,
    cost_per_kept_micro: Option<Micros>,
    cost_per_1000_micro: Option<Micros>,
    hit_rate: Option<f64>,
    median_ms: Option<f64>,
    p95_ms: Option<f64>,
    quality: Option<WebScore<'a>>,
}

impl<'a> From<(&'a Offer, &Tally)> for Score<'a> {
    fn from((offer, tally): (&'a Offer, &Tally)) -> Self {
        let Tally { hits, misses, kept, valid, invalid, unknown_costs, .. } = *tally;
        Self {
            provider: &offer.vendor,
            calls: tally.calls(),
            hits,
            misses,
            kept,
            valid,
            invalid,
            cost_micro: tally.cost,
            unknown_costs,
            cost_per_kept_micro: tally.cost_per_kept(),
            median_ms: tally.median_ms(),
            p95_ms: tally.p95_ms(),
            cost_per_1000_micro: tally.cost_per_thousand(),
            hit_rate: tally.hit_rate(),
            quality: None,
        }
    }
}

#[derive(Serialize, JsonSchema)]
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

#[derive(Serialize, JsonSchema)]
pub struct CellReply<'a> {
    id: Cell,
    entry_index: u32,
    provider: &'a str,
    endpoint_id: &'a str,
    state: &'static str,
    output: Option<&'a Output>,
    truncated: bool,
    #[serde(serialize_with = "json_or_text")]
    #[schemars(with = "serde_json::Value")]
    raw: Option<&'a str>,
    raw_omitted: bool,
    detail: Option<&'a str>,
    estimate_micro: Micros,
    cost_micro: Option<Micros>,
    charged_micro: Micros,
    duration_ms: Option<u32>,
    upstream_status: Option<u16>,
    verdict: Option<Verdict>,
    kept: bool,
    is_answer: bool,
    notices: &'a [Notice],
    rating: Option<Rating>,
    report: Option<ReportReply<'a>>,
    verification: Option<CheckReply<'a>>,
    quality: Option<QualityReply<'a>>,
    manual: bool,
    can_try: bool,
    can_verify: bool,
}

pub fn results(page: &Page) -> impl Iterator<Item = CellReply<'_>> {
    page.rows.iter().flat_map(|row| row.results.iter().map(|result| CellReply::new(&page.run.plan, row, result)))
}

impl<'a> CellReply<'a> {
    fn new(plan: &'a Plan, row: &Row, result: &'a CellResult) -> Self {
        let (offer, attempt) = (plan.offer(result.cell.slot), result.attempt());
        let answer = attempt.map(|attempt| &attempt.answer);
        Self {
            id: result.cell,
            entry_index: row.index,
            provider: &offer.vendor,
            endpoint_id: &offer.endpoint,
            state: result.state(),
            output: result.output(),
            truncated: answer.is_some_and(|answer| answer.truncated),
            raw: answer.and_then(|answer| answer.raw.as_deref()),
            raw_omitted: answer.is_some_and(|answer| answer.raw_omitted),
            detail: result.detail(),
            estimate_micro: attempt.map_or(offer.estimate, |attempt| attempt.estimate),
            cost_micro: attempt.map_or(Some(Micros::ZERO), |attempt| attempt.cost),
            charged_micro: attempt.map_or(Micros::ZERO, |attempt| attempt.charge),
            duration_ms: attempt.and_then(|attempt| attempt.duration_ms),
            upstream_status: attempt.and_then(|attempt| attempt.upstream_status),
            verdict: result.verdict,
            kept: result.is_kept,
            is_answer: row.answer().is_some_and(|answer| answer.cell == result.cell),
            notices: &result.notices,
            rating: answer.and_then(|answer| answer.rating),
            report: result.report.as_ref().map(ReportReply::from),
            verification: result.verification.as_ref().map(|check| CheckReply::new(plan, result, check)),
            quality: result.quality.as_ref().map(|quality| QualityReply::new(plan, result, quality)),
            manual: result.is_manual,
            can_try: result.can_try,
            can_verify: result.can_verify,
        }
    }
}

#[derive(Serialize, JsonSchema)]
struct ReportReply<'a> {
    reason: Option<&'a str>,
    comment: Option<&'a str>,
    source: &'static str,
    verification_id: Option<Cell>,
    #[schemars(with = "String")]
    created_at: Timestamp,
}

impl<'a> From<&'a Report> for ReportReply<'a> {
    fn from(report: &'a Report) -> Self {
        Self {
            reason: report.reason.as_deref(),
            comment: report.comment.as_deref(),
            source: if report.verification.is_some() { "automated_verification" } else { "user" },
            verification_id: report.verification,
            created_at: report.created_at,
        }
    }
}

#[derive(Serialize, JsonSchema)]
struct CheckReply<'a> {
    state: &'static str,
    verdict: Option<Verdict>,
    provider: Option<&'a str>,
    output: Option<&'a Output>,
    detail: Option<&'a str>,
    cost_micro: Option<Micros>,
    charged_micro: Micros,
    tried: Vec<Tried<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct Tried<'a> {
    id: Cell,
    provider: &'a str,
    state: Status,
    output: Option<&'a Output>,
    detail: Option<&'a str>,
    cost_micro: Option<Micros>,
    duration_ms: Option<u32>,
}

impl<'a> CheckReply<'a> {
    fn new(plan: &'a Plan, result: &CellResult, check: &'a Verification) -> Self {
        let tried = |attempt: &'a Attempt| Tried {
            id: attempt.cell,
            provider: &plan.offer(attempt.cell.slot).vendor,
            state: attempt.status,
            output: attempt.answer.output.as_ref(),
            detail: attempt.answer.detail.as_deref(),
            cost_micro: attempt.cost,
            duration_ms: attempt.duration_ms,
        };
        let decision = check.decision().map(tried);
        Self {
            state: check.progress.name(),
            verdict: result.verdict,
            provider: decision.as_ref().map(|decision| decision.provider),
            output: decision.and_then(|decision| decision.output),
            detail: check.progress.detail(),
            cost_micro: check.cost(),
            charged_micro: check.attempts.iter().map(|attempt| attempt.charge).sum(),
            tried: check.attempts.iter().map(tried).collect(),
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
