//! The table of results, for one entry or for one vendor, and what opens beneath a result.

use arena_core::{
    Attempt, Caller, Cell, CellResult, Family, Kind, Micros, Mode, Notice, Offer, Output, OutputField, Page, Progress,
    Row, RunId, Thumb,
};
use askama::Template;
use askama::filters::HtmlSafe;
use askama_web::WebTemplate;
use axum::extract::State;
use serde_json::Value;

use super::lineup::belts;
use super::parts;
use super::run::RunView;
use crate::app::App;
use crate::extract::{Fields, Ids, SignedIn};
use crate::pages::Refusal;
use crate::pages::parts::Pill;

const REASONS: [(&str, &str); 5] = [
    ("wrong_person", "Wrong person"),
    ("wrong_company", "Wrong company"),
    ("incorrect_data", "Incorrect data"),
    ("outdated_data", "Out of date"),
    ("other", "Something else"),
];

#[derive(Template)]
#[template(path = "enrich/results.html")]
pub struct Results<'a> {
    shown: &'a RunView,
    lines: Vec<Line<'a>>,
    /// They are one vendor's, so each is named by its entry.
    is_by_entry: bool,
}

struct Line<'a> {
    row: &'a Row,
    result: &'a CellResult,
    offer: &'a Offer,
    /// Its place in a Waterfall, from 1.
    step: Option<usize>,
    millis: Option<f64>,
    /// Where its time begins and how long it is, in percent.
    bar: (f64, f64),
    belts: Vec<&'static str>,
}

/// One call to a verifier.
struct Check<'a> {
    verifier: &'a str,
    pill: Pill,
    /// Its own word for the verdict, or why it gave none.
    said: &'a str,
    cost: Option<Micros>,
}

#[derive(Template, WebTemplate)]
#[template(path = "arena/detail.html")]
pub struct Detail {
    page: Page,
    cell: Cell,
}

/// A value of an answer.
struct Shown {
    label: String,
    text: String,
    /// Only the library's canonical web addresses become links.
    is_link: bool,
}

impl HtmlSafe for Results<'_> {}

impl<'a> Results<'a> {
    pub fn of_entry(shown: &'a RunView, row: &'a Row) -> Self {
        let is_serial = shown.run().plan.mode == Mode::Waterfall;
        Self::new(shown, row.results.iter().map(|result| (row, result)).collect(), is_serial, false)
    }

    pub fn of_vendor(shown: &'a RunView, rows: &'a [Row], slot: &usize) -> Self {
        let results = rows.iter().map(|row| (row, &row.results[*slot]));
        Self::new(shown, results.filter(|(_, result)| result.attempt().is_some()).collect(), false, true)
    }

    fn new(shown: &'a RunView, results: Vec<(&'a Row, &'a CellResult)>, is_serial: bool, is_by_entry: bool) -> Self {
        let millis = |result: &CellResult| result.attempt()?.duration_ms.map(f64::from);
        let times = results.iter().filter_map(|(_, result)| millis(result));
        let whole = if is_serial { times.sum() } else { times.fold(0.0, f64::max) }.max(1.0);
        let (plan, mut start) = (&shown.run().plan, 0.0);
        let line = |(row, result): (&'a Row, &'a CellResult)| {
            let (slot, bar) = (result.cell.slot, (start, 100.0 * millis(result).unwrap_or(0.0) / whole));
            start += if is_serial { bar.1 } else { 0.0 };
            let belts = if plan.entry_count == 1 { belts(&shown.awards, slot) } else { Vec::new() };
            Line {
                row,
                result,
                offer: plan.offer(slot),
                step: is_serial.then_some(slot + 1),
                millis: millis(result),
                bar,
                belts,
            }
        };
        Self { shown, lines: results.into_iter().map(line).collect(), is_by_entry }
    }

    /// It is said once for an entry, and not on each of its rows.
    fn has_disagreement(&self) -> bool {
        !self.is_by_entry && self.lines.iter().any(|line| line.result.notices.contains(&Notice::Disagreement))
    }

    fn checks(&self, result: &'a CellResult) -> Vec<Check<'a>> {
        let plan = &self.shown.run().plan;
        let check = |call: &'a Attempt| {
            let (slot, output) = (call.cell.slot, call.answer.output.as_ref());
            let verdict = output.and_then(|output| plan.task_of(slot).verdict(output));
            let said = output.and_then(|output| output.get("status")?.as_str()).or(call.answer.detail.as_deref());
            let pill = verdict.map_or_else(|| Pill::of_status(call.status), Pill::of_verdict);
            Check { verifier: &plan.offer(slot).name, pill, said: said.unwrap_or_default(), cost: call.cost }
        };
        result.verification.iter().flat_map(|verification| &verification.attempts).map(check).collect()
    }
}

impl Detail {
    async fn read(app: &App, caller: Caller, id: RunId, cell: Cell) -> Result<Self, Refusal> {
        Ok(Self { page: app.arena.row(caller, id, cell).await?, cell })
    }

    fn result(&self) -> &CellResult {
        &self.page.rows[0].results[self.cell.slot]
    }

    /// One list of values for an answer, or one for each match of a search.
    fn records(&self) -> Vec<Vec<Shown>> {
        let (task, output) = (self.page.run.plan.task, self.result().output());
        match task.row_fields() {
            Some(fields) => output.into_iter().flat_map(arena_core::rows).map(|row| values(fields, row)).collect(),
            None => output.map(|output| values(task.outputs(), output)).into_iter().collect(),
        }
    }

    fn raw(&self) -> Option<String> {
        let raw = self.result().attempt()?.answer.raw.as_ref()?;
        Some(serde_json::from_str::<Value>(raw).map_or_else(|_| raw.clone(), |json| format!("{json:#}")))
    }
}

fn values(fields: &[OutputField], output: &Output) -> Vec<Shown> {
    let value = |field: &OutputField| {
        let text = match output.get(field.name)? {
            Value::String(text) => text.clone(),
            Value::Bool(flag) => if *flag { "Yes" } else { "No" }.into(),
            other => other.to_string(),
        };
        let label = parts::sentence(field.name.replace('_', " ")).replace("Linkedin url", "LinkedIn").replace('.', "");
        Some(Shown { label, text, is_link: matches!(field.kind, Kind::Website | Kind::Linkedin(_)) })
    };
    fields.iter().filter_map(value).collect()
}

pub async fn detail(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids((id, cell)): Ids<(RunId, Cell)>,
) -> Result<Detail, Refusal> {
    Detail::read(&app, caller, id, cell).await
}

pub async fn report(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids((id, cell)): Ids<(RunId, Cell)>,
    fields: Fields,
) -> Result<Detail, Refusal> {
    app.arena.report(caller, id, cell, fields.text("reason"), fields.text("comment")).await?;
    Detail::read(&app, caller, id, cell).await
}
