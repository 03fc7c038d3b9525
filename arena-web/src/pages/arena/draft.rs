//! What is in the composer. The browser sends all of it with every edit, so the server keeps nothing.

use arena_core::sheet::{self, Hints};
use arena_core::{Caller, Family, Field, Micros, Mode, Options, Recipe, RunError, RunId, Shape, Task};
use axum::body::Bytes;

use super::{mode_name, parts};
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
    /// Those that they had a say about, where that may be fewer than there are now.
    pub offered: Vec<String>,
    /// A Waterfall's vendors, on or off, if the user has moved any.
    pub order: Vec<String>,
    pub verify: bool,
    pub until_valid: bool,
    pub quality: bool,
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
        let named = task.shapes().iter().find(|shape| shape.to_string() == input);
        // Web Arena has one form for a task, in which what is left blank decides the shape.
        let widest = task.shapes().last().filter(|_| task.family() == Family::Web);
        let shape = widest.or(named).unwrap_or(&task.shapes()[0]);
        let examples = if widest.is_some() { task.shapes()[0].examples } else { shape.examples };
        let example = |values: &&[&str]| {
            (0..shape.fields().count()).map(|at| values.get(at).map_or("", |it| it).into()).collect()
        };
        Self {
            task,
            shape,
            mode: if matches!(mode, "battle" | "compare") { Mode::Battle } else { Mode::Waterfall },
            rows: examples.iter().map(example).collect(),
            shows_all: false,
            list: None,
            hints: Hints::default(),
            skips_problems: false,
            vendors: None,
            offered: Vec::new(),
            order: Vec::new(),
            quality: true,
            verify: true,
            until_valid: false,
            ceiling: String::new(),
            focus: None,
        }
    }

    pub fn of_recipe(recipe: &Recipe, input: &str) -> Self {
        Self {
            order: recipe.vendors.clone(),
            vendors: Some(recipe.vendors.clone()),
            verify: recipe.verify || recipe.until_valid,
            until_valid: recipe.until_valid,
            quality: false,
            ..Self::new(recipe.task, input, "waterfall")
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
            quality: plan.judge().is_some(),
            ..Self::new(plan.task, &shape.to_string(), mode_name(&plan.mode))
        };
        if plan.has_file() || plan.entry_count as usize > draft.most_rows() {
            draft.list = Some(Attached::Run { id, entry_count: plan.entry_count });
        } else {
            let list = app.arena.list(caller, id).await?;
            let row = |entry: &arena_core::Entry| {
                draft.shape.fields().map(|field| entry.get(field).unwrap_or_default().into()).collect()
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
            quality: has("quality"),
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
            cells.chunks_exact(draft.shape.fields().count()).take(draft.most_rows()).map(<[_]>::to_vec).collect();
        if !rows.is_empty() {
            draft.rows = rows;
        }
        if form.text("scheme") == "http://" && draft.takes_url() && !draft.rows[0][0].trim().is_empty() {
            draft.rows[0][0] = format!("http://{}", draft.typed());
        }
        draft.offered = owned("offered");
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
        if self.is_web() {
            self.list = Some(Attached::Pasted(text.to_owned()));
            return Ok(());
        }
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
            quality: self.quality,
            ..Options::default()
        })
    }

    /// It names what is asked, and never the input.
    pub fn address(&self) -> String {
        format!("{}{}&mode={}", parts::path(&self.task.family()), self.selection(), mode_name(&self.mode))
    }

    /// Its task and input type, as a query string.
    pub fn selection(&self) -> String {
        let input = if self.is_web() { String::new() } else { format!("&input={}", self.shape) };
        format!("?task={}{input}", self.task)
    }

    pub fn is_web(&self) -> bool {
        self.task.family() == Family::Web
    }

    fn most_rows(&self) -> usize {
        if self.is_web() { 1 } else { MOST_ROWS }
    }

    /// The shape of the typed rows.
    pub fn typed_shape(&self) -> &'static Shape {
        if self.task == Task::Sitemap && self.rows[0][1].trim().is_empty() {
            &self.task.shapes()[0]
        } else {
            self.shape
        }
    }

    /// The fields beside the query or the address.
    pub fn extras(&self) -> impl Iterator<Item = (Field, &String)> {
        self.shape.fields().zip(&self.rows[0]).skip(1)
    }

    pub fn takes_url(&self) -> bool {
        self.shape.required[0] == Field::Url
    }

    /// What stands before the address field.
    pub fn scheme(&self) -> &'static str {
        if self.rows[0][0].trim_start().to_ascii_lowercase().starts_with("http://") { "http://" } else { "https://" }
    }

    /// What stands in the query field.
    pub fn typed(&self) -> &str {
        match self.rows[0][0].trim_start().split_at_checked(self.scheme().len()) {
            Some((scheme, rest)) if self.takes_url() && scheme.eq_ignore_ascii_case(self.scheme()) => rest,
            _ => &self.rows[0][0],
        }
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
