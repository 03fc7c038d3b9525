//! The user's own rows, with their answers added.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::Arc;

use super::table::{Datum, Table};
use super::{answer_fields, has_verdict, is_side_by_side, joined, names, web};
use crate::attempt::Status;
use crate::entry::Entry;
use crate::money::Micros;
use crate::output::{self, Notice, Output, Verdict};
use crate::plan::Plan;
use crate::quality::Scores;
use crate::run::Run;
use crate::sheet::{Line, Part};
use crate::trail::Trail;

/// What is needed of an entry: far less than all its attempts.
pub(crate) struct Brief {
    /// In the whole list.
    pub index: u32,
    entry: Entry,
    /// A sample and the rest of its list each have their own vendors.
    run: Arc<Run>,
    pub trail: Trail,
    /// By slot: of the hit that is its answer, or of every model.
    pub outputs: Vec<(usize, Output)>,
}

impl Brief {
    pub fn new(run: Arc<Run>, index: u32, entry: Entry) -> Self {
        Self { index, entry, run, trail: Trail::default(), outputs: Vec::new() }
    }
}

pub(super) fn headings(plan: &Plan, header: Option<&Line>) -> Vec<String> {
    let own: Vec<String> = match (header, plan.layout) {
        (Some(header), Some(layout)) => (0..layout.width).map(|column| header.text(column).to_owned()).collect(),
        _ => plan.columns().iter().map(ToString::to_string).collect(),
    };
    if is_side_by_side(plan) {
        let added = plan.offers.iter().map(|offer| offer.vendor.as_str()).chain(["cost_usd", "note"]);
        return own.into_iter().chain(added.map(|name| format!("arena_{name}"))).collect();
    }
    let answer: Vec<_> = answer_fields(plan.task).map_or(vec!["rows", "row_count"], |fields| names(fields).collect());
    let answer = answer.into_iter().chain(web::headings(plan));
    let added =
        answer.chain(has_verdict(plan.task).then_some("verdict")).chain(["result", "vendor", "cost_usd", "note"]);
    own.into_iter().chain(added.map(|name| format!("arena_{name}"))).collect()
}

pub(super) struct Writer<'a> {
    run: &'a Run,
    /// The entries that a later row repeats, each with the number of its own row.
    repeated: HashMap<u32, (u32, Brief)>,
    last_number: u32,
}

impl<'a> Writer<'a> {
    pub fn new(run: &'a Run) -> Self {
        Self { run, repeated: HashMap::new(), last_number: 0 }
    }

    pub fn write<W: Write>(
        &mut self,
        table: &mut Table<W>,
        lines: Option<Vec<Line>>,
        briefs: Vec<Brief>,
    ) -> io::Result<()> {
        let (Some(lines), Some(layout)) = (lines, self.run.plan.layout) else {
            let columns = self.run.plan.columns();
            return briefs.iter().try_for_each(|brief| {
                table.row(columns.iter().map(|field| brief.entry.get(*field).into()).chain(self.added(brief, None)))
            });
        };
        let mut briefs = briefs.into_iter();
        for line in &lines {
            table.gap(line.number.saturating_sub(self.last_number + 1))?;
            self.last_number = line.number;
            let own = (0..layout.width).map(|column| Datum::of_cell(line, column));
            let incomplete = || io::Error::other("the stored list is incomplete");
            match &line.part {
                Part::Header => table.header()?,
                Part::Aside => table.aside(own)?,
                Part::Blank => table.row(own)?,
                Part::Problem(message) => table.row(own.chain(self.skipped(message)))?,
                Part::Entry { is_repeated, .. } => {
                    let brief = briefs.next().ok_or_else(incomplete)?;
                    table.row(own.chain(self.added(&brief, None)))?;
                    if *is_repeated {
                        self.repeated.insert(brief.index, (line.number, brief));
                    }
                }
                Part::Repeat(index) => {
                    let (first_row, brief) = self.repeated.get(index).ok_or_else(incomplete)?;
                    table.row(own.chain(self.added(brief, Some(*first_row))))?;
                }
            }
        }
        Ok(())
    }

    fn answer<'b>(&self, output: Option<&'b Output>, verdict: Option<Verdict>, scores: Scores) -> Vec<Datum<'b>>
    where
        'a: 'b,
    {
        let task = self.run.plan.task;
        let mut cells: Vec<_> = match (answer_fields(task), output) {
            (Some(fields), _) => {
                let record = output.map(|output| output::rows(output).next().unwrap_or(output));
                names(fields).map(|name| record.and_then(|it| it.get(name)).into()).collect()
            }
            (None, Some(output)) => vec![task.headline(output).into(), Datum::number(output::rows(output).count())],
            (None, None) => vec![Datum::Empty, Datum::Empty],
        };
        cells.extend(web::scores(&self.run.plan, scores));
        cells.extend(has_verdict(task).then(|| verdict.map(Verdict::name).into()));
        cells
    }

    fn skipped<'b>(&self, why: &'b str) -> Vec<Datum<'b>>
    where
        'a: 'b,
    {
        if is_side_by_side(&self.run.plan) {
            return self
                .run
                .plan
                .offers
                .iter()
                .map(|_| Datum::Empty)
                .chain([Micros::ZERO.into(), why.into()])
                .collect();
        }
        let mut cells = self.answer(None, None, Scores::default());
        cells.extend(["skipped".into(), Datum::Empty, Micros::ZERO.into(), why.into()]);
        cells
    }

    /// A repeat gets the answer at no cost, so that the column adds up to the run's total.
    fn added<'b>(&self, Brief { entry, run, trail, outputs, .. }: &'b Brief, repeats: Option<u32>) -> Vec<Datum<'b>>
    where
        'a: 'b,
    {
        let (plan, hit) = (&run.plan, trail.answer(&run.plan));
        let (output, cost) = (
            outputs.first().map(|(_, output)| output),
            if repeats.is_some() { Some(Micros::ZERO) } else { trail.cost() },
        );
        if is_side_by_side(plan) {
            let text =
                |slot| outputs.iter().find(|(of, _)| *of == slot).and_then(|(_, output)| output.get("text")).into();
            let state = |slot| trail.step(slot).map_or("not asked", |step| step.status.name());
            let lacking = (0..plan.offers.len()).filter(|slot| state(*slot) != "hit");
            let notes = joined(lacking.map(|slot| format!("{}: {}", plan.offers[slot].vendor, state(slot))));
            return (0..plan.offers.len()).map(text).chain([cost.into(), notes]).collect();
        }
        let was_invalid = trail.hits().any(|hit| trail.verdict(hit) == Some(Verdict::Invalid));
        let has = |test: fn(Status) -> bool| trail.steps().iter().any(|step| test(step.status));
        let result = match hit {
            Some(_) => "found",
            None if has(|status| status == Status::Running) || !trail.owed(plan).is_empty() => "unfinished",
            None if was_invalid => "invalid",
            None if has(|status| status == Status::Hit) => "rejected",
            None if has(|status| status == Status::Miss) => "not_found",
            None => "failed",
        };
        let verdict = hit.map_or(was_invalid.then_some(Verdict::Invalid), |hit| hit.verdict.or(trail.verdict(hit)));
        let notices = output.iter().flat_map(|output| Notice::all(plan.task, entry, output, trail.has_disagreement()));
        let notes = notices.map(|notice| notice.to_string());
        let notes = notes.chain(repeats.map(|row| format!("same as row {row}")));
        let notes = notes.chain(cost.is_none().then(|| "the cost of a call is unknown".into()));
        let vendor = hit.map(|hit| plan.offers[hit.slot].vendor.as_str());
        let mut cells = self.answer(output, verdict, hit.map(|hit| trail.scores(plan, hit.slot)).unwrap_or_default());
        cells.extend([result.into(), vendor.into(), cost.into(), joined(notes)]);
        cells
    }
}
