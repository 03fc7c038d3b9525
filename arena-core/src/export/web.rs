//! The score columns of a web run, which are the same for an answer and for a vendor.

use super::table::Datum;
use crate::plan::Plan;
use crate::quality::Scores;
use crate::run::WebTally;
use crate::task::Task;

/// The judge's score, token efficiency, recall and reciprocal rank, each under its name if the run has it.
fn columns(plan: &Plan) -> [Option<&'static str>; 4] {
    let (is_judged, is_page, is_map) = (plan.judge().is_some(), plan.task == Task::Fetch, plan.task == Task::Sitemap);
    [
        is_judged.then_some(if is_page { "fact_coverage" } else { "intent_match" }),
        (is_judged && is_page).then_some("token_efficiency"),
        plan.has_expected.then_some(if is_map { "coverage" } else { "recall_at_10" }),
        (plan.has_expected && !is_map).then_some("reciprocal_rank"),
    ]
}

pub(super) fn headings(plan: &Plan) -> impl Iterator<Item = &'static str> {
    columns(plan).into_iter().flatten().chain(plan.judge().map(|_| "judge"))
}

pub(super) fn scores(plan: &Plan, scores: Scores) -> impl Iterator<Item = Datum<'_>> {
    let Scores { judged, efficiency, recall, .. } = scores;
    cells(
        plan,
        [
            judged.map(f64::from),
            efficiency.map(f64::from),
            recall.map(|it| it.share()),
            recall.map(|it| it.reciprocal_rank()),
        ],
    )
}

pub(super) fn means<'a>(plan: &'a Plan, totals: &WebTally) -> impl Iterator<Item = Datum<'a>> + use<'a> {
    cells(plan, [totals.judged, totals.efficiency, totals.recall, totals.reciprocal_rank].map(|mean| mean.get()))
}

fn cells(plan: &Plan, figures: [Option<f64>; 4]) -> impl Iterator<Item = Datum<'_>> {
    let judge = plan.judge().map(|judge| figures[0].map(|_| judge.vendor.as_str()).into());
    columns(plan).into_iter().zip(figures).filter_map(|(name, figure)| name.map(|_| Datum::figure(figure))).chain(judge)
}
