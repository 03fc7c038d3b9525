//! One row for each call.

use std::collections::HashSet;
use std::io::{self, Write};

use super::table::{Datum, Table};
use super::{joined, names, web};
use crate::attempt::{Attempt, Subject};
use crate::entry::Field;
use crate::feedback::Thumb;
use crate::output::{self, Output, OutputField, Verdict};
use crate::plan::{Duty, Mode, Plan};
use crate::results::{CellResult, Row};
use crate::run::Run;
use crate::task::{Family, Task};

fn answer_fields(plan: &Plan) -> &'static [OutputField] {
    plan.task.row_fields().unwrap_or(plan.task.outputs())
}

fn ranks_links(plan: &Plan) -> bool {
    plan.task.family() == Family::Web && plan.task != Task::Fetch
}

pub(super) fn headings(plan: &Plan) -> Vec<String> {
    let inputs = plan.fields().into_iter().map(|field| format!("input_{field}"));
    let rest = ["cause", "vendor", "endpoint", "result"].into_iter().chain(names(answer_fields(plan)));
    let rest = rest
        .chain(ranks_links(plan).then_some(["rank", "only_here"]).into_iter().flatten())
        .chain(web::headings(plan))
        .chain(["verdict", "cost_usd", "charged_usd", "duration_ms", "http_status", "rating", "report", "note"]);
    std::iter::once("entry".to_owned()).chain(inputs).chain(rest.map(String::from)).collect()
}

pub(super) struct Writer<'a> {
    plan: &'a Plan,
    /// A check is shared, and is written once so that costs add up.
    checked: HashSet<Subject>,
}

impl<'a> Writer<'a> {
    pub fn new(run: &'a Run) -> Self {
        Self { plan: &run.plan, checked: HashSet::new() }
    }

    pub fn write<W: Write>(&mut self, table: &mut Table<W>, row: &Row) -> io::Result<()> {
        for (result, attempt) in row.results.iter().filter_map(|result| Some((result, result.attempt()?))) {
            let mut items = result.output().into_iter().flat_map(output::rows);
            table.row(self.cells(row, result, attempt, items.next().or(result.output()), 0))?;
            (1..).zip(items).try_for_each(|(at, item)| table.row(self.cells(row, result, attempt, Some(item), at)))?;

            let checks = result.verification.as_ref().map_or(&[][..], |verification| &verification.attempts);
            if checks.first().is_some_and(|check| self.checked.insert(check.cell.subject)) {
                checks.iter().try_for_each(|check| table.row(self.cells(row, result, check, result.output(), 0)))?;
            }
            if let Some(grading) = result.quality.as_ref().and_then(|quality| quality.grading.as_deref()) {
                table.row(self.cells(row, result, grading, None, 0))?;
            }
        }
        if let Some(listing) = &row.fact_listing {
            table.row(self.cells(row, &row.results[0], listing, None, 0))?;
        }
        Ok(())
    }

    /// `attempt` is the result's own or a check of it. Of a list's items, only the first bears the cost.
    fn cells<'b>(
        &'b self,
        row: &'b Row,
        result: &'b CellResult,
        attempt: &'b Attempt,
        answer: Option<&'b Output>,
        item: usize,
    ) -> Vec<Datum<'b>> {
        let (slot, is_check) = (attempt.cell.slot, attempt.cell != result.cell);
        let (offer, lookup) = (self.plan.offer(slot), Some(result).filter(|_| !is_check));
        let (bears_cost, quality) = (item == 0, lookup.and_then(|it| it.quality.as_ref()));
        let cause = match self.plan.duty(slot) {
            Duty::Lookup if result.is_manual => "try",
            Duty::Lookup => "run",
            Duty::Verify => "verification",
            Duty::Grade(_) | Duty::ListFacts => "quality",
        };
        let own_verdict = attempt.answer.output.as_ref().and_then(|output| self.plan.task_of(slot).verdict(output));
        let report =
            lookup.and_then(|it| it.report.as_ref()).into_iter().flat_map(|it| it.reason.iter().chain(&it.comment));
        let notices = lookup.into_iter().flat_map(|it| &it.notices).map(ToString::to_string);

        let mut cells = vec![Datum::number(row.index + 1)];
        cells.extend(row.entry.iter().filter(|(field, _)| *field != Field::Expected).map(|(_, value)| value.into()));
        cells.extend([cause, &offer.vendor, &offer.endpoint, attempt.status.name()].map(Datum::from));
        cells.extend(names(answer_fields(self.plan)).map(|name| answer.and_then(|it| it.get(name)).into()));
        if ranks_links(self.plan) {
            let is_unique = quality.and_then(|it| it.unique.get(item)).filter(|_| self.plan.mode == Mode::Battle);
            cells.extend([answer.map(|_| Datum::number(item + 1)).into(), is_unique.map(|it| Datum::Flag(*it)).into()]);
        }
        cells.extend(web::scores(self.plan, quality.map(|quality| quality.scores).unwrap_or_default()));
        cells.extend([
            own_verdict.or(lookup.and_then(|it| it.verdict)).map(Verdict::name).into(),
            attempt.cost.filter(|_| bears_cost).into(),
            bears_cost.then_some(attempt.charge).into(),
            attempt.duration_ms.map(Datum::number).into(),
            attempt.upstream_status.map(Datum::number).into(),
            lookup.and_then(CellResult::thumb).map(|thumb| if thumb == Thumb::Up { "up" } else { "down" }).into(),
            joined(report),
            joined(notices.chain(attempt.answer.detail.clone())),
        ]);
        cells
    }
}
