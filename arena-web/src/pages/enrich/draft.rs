//! What is in the composer. The browser sends all of it with every edit, so the server keeps nothing.

use arena_core::sheet::{self, Hints};
use arena_core::{Caller, Micros, Mode, Options, RunError, RunId, Shape, Task};
use axum::body::Bytes;

use super::{PATH, mode_name};
use crate::app::App;
use crate::error::WebError;
use crate::extract::Fields;

/// A longer list is shown as a summary.
pub const MOST_ROWS: usize = 50;
pub const ROWS_AT_FIRST: usize = 3;

#[derive(Clone)]
pub struct Draft {
    pub task: Task,
    pub shape: &'static Shape,
    pub mode: Mode,
    /// The text of each of the shape's fields.
    pub rows: Vec<Vec<String>>,
    pub shows_all: bool,
    /// It stands in for the rows until it is removed.
    pub list: Option<Attached>,
    pub hints: Hints,
    pub skips_problems: bool,
    /// The vendors that are switched on, if the user has had a say.
    pub vendors: Option<Vec<String>>,
    /// A Waterfall's vendors, on or off, if the user has moved any.
    pub order: Vec<String>,
    pub verify: bool,
    pub until_valid: bool,
    pub ceiling: String,
    /// The row to put the cursor in.
    pub focus: Option<usize>,
}

#[derive(Clone)]
pub enum Attached {
    File { name: String, bytes: Bytes },
    Pasted(String),
    Run { id: RunId, entry_count: u32 },
}

impl Draft {
    /// With the shape's examples filled in.
    pub fn new(task: Task, input: &str, mode: &str) -> Self {
        let shape = task.shapes().iter().find(|shape| shape.to_string() == input).unwrap_or(&task.shapes()[0]);
        let example = |values: &&[&str]| {
            (0..shape.fields().count()).map(|at| values.get(at).map_or("", |it| it).into()).collect()
        };
        Self {
            task,
            shape,
            mode: if matches!(mode, "battle" | "compare") { Mode::Battle } else { Mode::Waterfall },
            rows: shape.examples.iter().map(example).collect(),
            shows_all: false,
            list: None,
            hints: Hints::default(),
            skips_problems: false,
            vendors: None,
            order: Vec::new(),
            verify: true,
            until_valid: false,
            ceiling: String::new(),
            focus: None,
        }
    }

    /// As it was when the run was started.
    pub async fn of_run(app: &App, caller: Caller, id: RunId) -> Result<Self, RunError> {
        let run = app.arena.run(caller, id).await?;
        let (plan, shape) = (&run.plan, run.plan.shape());
        let ids: Vec<_> = plan.offers.iter().map(|offer| offer.vendor.clone()).collect();
        let was_reordered = plan.mode == Mode::Waterfall && !plan.offers.is_sorted_by_key(|offer| offer.estimate);
        let mut draft = Self {
            order: if was_reordered { ids.clone() } else { Vec::new() },
            vendors: Some(ids),
            verify: plan.verify,
            until_valid: plan.until_valid,
            ..Self::new(plan.task, &shape.to_string(), mode_name(&plan.mode))
        };
        if plan.has_file() || plan.entry_count as usize > MOST_ROWS {
            draft.list = Some(Attached::Run { id, entry_count: plan.entry_count });
        } else {
            let list = app.arena.list(caller, id).await?;
            let row = |entry: &arena_core::Entry| {
                shape.fields().map(|field| entry.get(field).unwrap_or_default().into()).collect()
            };
            draft.rows = list.entries().iter().map(row).collect();
        }
        Ok(draft)
    }

    pub fn of_form(form: &Fields) -> Result<Self, WebError> {
        let task = form.text("task").parse().map_err(WebError::invalid)?;
        let (has, owned) = (|name| !form.text(name).is_empty(), |name| form.all(name).map(String::from).collect());
        let mut draft = Self {
            list: Attached::of_form(form),
            verify: has("verify"),
            until_valid: has("verify") && has("until_valid"),
            ceiling: form.text("ceiling").trim().to_owned(),
            ..Self::new(task, form.text("input"), form.text("mode"))
        };
        // Another input type starts from its own examples and vendors.
        if form.text("shape") != draft.shape.to_string() {
            return Ok(draft);
        }
        let cells: Vec<_> = form.all("cell").map(String::from).collect();
        let rows: Vec<_> =
            cells.chunks_exact(draft.shape.fields().count()).take(MOST_ROWS).map(<[_]>::to_vec).collect();
        if !rows.is_empty() {
            draft.rows = rows;
        }
        draft.shows_all = has("shows_all");
        draft.vendors = has("has_vendors").then(|| owned("vendor"));
        draft.order = owned("order");
        if form.text("do") != "upload" {
            let columns = form.all("column").filter_map(|choice| {
                let (role, letter) = choice.split_once('=')?;
                Some((role.parse().ok()?, letter.to_owned()))
            });
            let sheet = has("sheet").then(|| form.text("sheet").to_owned());
            draft.hints = Hints { columns: columns.collect(), sheet, has_header: has("has_header"), shape: None };
            draft.skips_problems = has("skip_problems");
        }
        Ok(draft)
    }

    /// Replaces one row with the pasted ones. If they cannot be read, nothing changes.
    pub fn paste(&mut self, at: usize, text: &str) -> Result<(), sheet::SheetError> {
        let rows = sheet::paste(text, self.task, self.shape)?;
        let at = at.min(self.rows.len() - 1);
        if rows.is_empty() {
            return Err(sheet::SheetError::Empty);
        }
        let is_own = |row: &Vec<String>| {
            row.iter().any(|cell| !cell.is_empty())
                && !self.shape.examples.iter().any(|it| row.iter().zip(*it).all(|(a, b)| a == b))
        };
        let has_others = self.rows.iter().enumerate().any(|(other, row)| other != at && is_own(row));
        let all = [&self.rows[..at], &rows, &self.rows[at + 1..]].concat();
        match all.len() {
            ..=MOST_ROWS => self.rows = all,
            // As it came, so that the export has its other columns too.
            _ if !has_others => self.list = Some(Attached::Pasted(text.to_owned())),
            _ => {
                let header = self.shape.fields().map(|field| field.to_string()).collect();
                let quoted = |cell: &String| format!("\"{}\"", cell.replace('"', "\"\""));
                let lines = [header]
                    .into_iter()
                    .chain(all)
                    .map(|row: Vec<String>| row.iter().map(quoted).collect::<Vec<_>>().join("\t"));
                self.list = Some(Attached::Pasted(lines.collect::<Vec<_>>().join("\n")));
            }
        }
        (self.focus, self.shows_all) = (Some(at), true);
        Ok(())
    }

    pub fn add_row(&mut self) {
        if self.rows.len() < MOST_ROWS {
            self.rows.push(vec![String::new(); self.shape.fields().count()]);
            (self.focus, self.shows_all) = (Some(self.rows.len() - 1), true);
        }
    }

    pub fn remove_row(&mut self, at: usize) {
        if self.rows.len() > 1 && at < self.rows.len() {
            self.rows.remove(at);
            self.focus = Some(at.min(self.rows.len() - 1));
        }
    }

    pub fn options(&self, vendors: Vec<String>) -> Result<Options, String> {
        let ceiling = Some(&self.ceiling).filter(|text| !text.is_empty()).map(|text| text.parse::<Micros>());
        Ok(Options {
            mode: self.mode,
            vendors: Some(vendors),
            max_cost: ceiling.transpose().map_err(|error| format!("ceiling: {error}"))?,
            keep_order: true,
            verify: self.verify,
            until_valid: self.until_valid && self.mode == Mode::Waterfall,
            verifiers: None,
        })
    }

    /// It names what is asked, and never the input.
    pub fn address(&self) -> String {
        format!("{PATH}?task={}&input={}&mode={}", self.task, self.shape, mode_name(&self.mode))
    }
}

impl Attached {
    fn of_form(form: &Fields) -> Option<Self> {
        let file = form.file("file").map(|(name, bytes)| Self::File { name: name.to_owned(), bytes: bytes.clone() });
        let pasted = || Some(form.text("pasted")).filter(|text| !text.is_empty()).map(|text| Self::Pasted(text.into()));
        let run = || Some(Self::Run { id: form.text("from_run").parse().ok()?, entry_count: 0 });
        file.or_else(pasted).or_else(run)
    }
}
