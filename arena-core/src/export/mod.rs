//! A run as a file: the user's own rows with their answers, or one row for each call.
//!
//! No cell can become a formula, and a phone number keeps its plus sign.

mod attempts;
mod rows;
mod table;
mod vendors;
mod web;
#[cfg(feature = "xlsx")]
mod workbook;

use std::io::Write;

pub(crate) use rows::Brief;
use serde::Deserialize;

use self::table::{Datum, Table};
use crate::arena::{ExportError, RunError};
use crate::output::OutputField;
use crate::plan::{Mode, Plan};
use crate::results::Row;
use crate::run::Run;
use crate::sheet::Line;
use crate::task::Task;

/// What to write. The default is the user's rows as CSV.
#[derive(Debug, Clone, Copy, Default)]
pub struct Export {
    /// Which rows.
    pub form: Form,
    /// Which kind of file.
    pub format: Format,
    /// Adds a column that marks every row as made up.
    pub is_simulated: bool,
}

/// The rows of an export.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Form {
    /// The list as it came, row for row, with columns added for the answer, vendor, verdict and cost.
    #[default]
    Rows,
    /// Every call, checks included. An answer that is a list has a row for each item.
    Attempts,
    /// One row for each vendor: its hit rate, times, cost and scores.
    Vendors,
}

/// A kind of file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Format {
    /// UTF-8, with commas unless the list came with semicolons.
    #[default]
    Csv,
    /// An Excel workbook.
    #[cfg(feature = "xlsx")]
    Xlsx,
    /// An array of objects, keyed by heading.
    Json,
}

impl Format {
    /// The usual ending of a file's name.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Csv => "csv",
            #[cfg(feature = "xlsx")]
            Self::Xlsx => "xlsx",
            Self::Json => "json",
        }
    }

    /// Its media type.
    pub fn media_type(self) -> &'static str {
        match self {
            Self::Csv => "text/csv; charset=utf-8",
            #[cfg(feature = "xlsx")]
            Self::Xlsx => "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
            Self::Json => "application/json",
        }
    }
}

pub(crate) enum Batch {
    /// The file's lines, if the list came from one, and the entries that they are first to give.
    Rows {
        lines: Option<Vec<Line>>,
        briefs: Vec<Brief>,
    },
    Attempts(Vec<Row>),
}

pub(crate) fn write<W: Write + Send + 'static>(
    run: &Run,
    export: Export,
    header: Option<Line>,
    batches: impl Iterator<Item = Result<Batch, RunError>>,
    writer: W,
) -> Result<W, ExportError> {
    let headings = match export.form {
        Form::Rows => rows::headings(&run.plan, header.as_ref()),
        Form::Attempts => attempts::headings(&run.plan),
        Form::Vendors => vendors::headings(&run.plan),
    };
    let mut table = Table::new(export, run.plan.layout.unwrap_or_default(), headings, writer)?;
    if header.is_none() {
        table.header()?;
    }
    if export.form == Form::Vendors {
        vendors::write(&mut table, run)?;
    }
    let (mut rows, mut attempts) = (rows::Writer::new(run), attempts::Writer::new(run));
    for batch in batches {
        match batch? {
            Batch::Rows { lines, briefs } => rows.write(&mut table, lines, briefs)?,
            Batch::Attempts(batch) => batch.iter().try_for_each(|row| attempts.write(&mut table, row))?,
        }
    }
    let mut writer = table.finish()?;
    writer.flush()?;
    Ok(writer)
}

/// Models are asked in order to be read beside each other, so none of their answers is the one to go by.
pub(crate) fn is_side_by_side(plan: &Plan) -> bool {
    plan.task == Task::Chat && plan.mode == Mode::Battle
}

/// Whether a verdict can be given on a task's answers, or is one.
fn has_verdict(task: Task) -> bool {
    task.verifier().is_some() || matches!(task, Task::VerifyEmail | Task::VerifyPhone)
}

/// The fields that stand for an answer in the user's rows. Absent for a list, which gets its headline and its length.
fn answer_fields(task: Task) -> Option<&'static [OutputField]> {
    match task.row_fields() {
        None => Some(task.outputs()),
        page => page.filter(|_| task.most_rows() == 1),
    }
}

/// The verdict has a column of its own, with the same four words for every task.
fn names(fields: &'static [OutputField]) -> impl Iterator<Item = &'static str> {
    fields.iter().map(|field| field.name).filter(|name| *name != "verdict")
}

fn joined<T: ToString>(notes: impl IntoIterator<Item = T>) -> Datum<'static> {
    notes.into_iter().map(|note| note.to_string()).collect::<Vec<_>>().join("; ").into()
}
