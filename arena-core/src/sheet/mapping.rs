//! Finds a sheet's header row and the column of each input field. Where there are two readings, it asks.

use std::borrow::Cow;
use std::cmp::Reverse;

use super::headings::{Fit, Role};
use super::{Column, Line, Sheet, SheetError};
use crate::entry::{Entry, EntryError, Field, squeeze};
use crate::task::{Shape, Task};

/// How far down a header is looked for.
const MOST_PREAMBLE_LINES: usize = 30;
/// How many values of a column are tried to confirm its heading.
const SAMPLE_VALUES: usize = 20;

/// What the user says about a sheet. The default leaves everything to be found.
#[derive(Debug, Clone, Default)]
pub struct Hints {
    /// The input fields to use.
    pub shape: Option<Vec<Field>>,
    /// Columns to use, each by its heading or its letter.
    pub columns: Vec<(Role, String)>,
    /// The worksheet to use, by name.
    pub sheet: Option<String>,
    /// The first row is a header, even if none of its headings is a usual one.
    pub has_header: bool,
}

/// Where a sheet keeps a task's input.
pub(super) struct Mapping {
    pub shape: &'static Shape,
    /// The header's position among the sheet's lines.
    pub header: Option<usize>,
    pub width: usize,
    pub roles: Vec<(Role, usize)>,
}

/// The columns that fit one role best.
struct Choice {
    role: Role,
    fit: Fit,
    columns: Vec<usize>,
}

/// One way to read a sheet.
struct Reading {
    shape: &'static Shape,
    choices: Vec<Choice>,
}

impl Sheet {
    /// Finds the header row and the columns. Rows without a header are taken in the shape's order.
    pub(super) fn mapping(&self, task: Task, hints: &Hints) -> Result<Mapping, SheetError> {
        let mut shapes = match &hints.shape {
            Some(fields) => vec![task.shape(fields)?],
            None => task.shapes().iter().collect(),
        };
        for (role, _) in &hints.columns {
            shapes.retain(|shape| shape.takes(role.field()));
            if shapes.is_empty() {
                return Err(SheetError::NoSuchColumn(*role));
            }
        }
        let (header, mut readings) = match self.find_header(&shapes, hints) {
            Some((header, readings)) => (Some(header), readings),
            None => (hints.has_header.then_some(0), self.without_header(task, &shapes, hints)),
        };
        // A shape that only leaves out some of another's fields is no rival to it.
        let found: Vec<_> = readings.iter().map(|reading| reading.shape).collect();
        readings.retain(|Reading { shape, .. }| {
            !found.iter().any(|other| other != shape && shape.required.iter().all(|field| other.takes(*field)))
        });
        match (&readings[..], hints.columns.first()) {
            ([only], _) => self.settle(header, only),
            ([], Some((role, _))) if hints.columns.len() == 1 => Err(SheetError::NoSuchColumn(*role)),
            ([], _) => Err(SheetError::NoColumns { shapes, all: self.columns(Some(0), &[]) }),
            _ => Err(SheetError::SeveralShapes(readings.iter().map(|reading| reading.shape).collect())),
        }
    }

    /// Whether its separators divide columns, and are not the commas in one query to a line.
    pub(super) fn is_table(&self, task: Task, hints: &Hints) -> bool {
        if let Some((header, _)) = self.find_header(&Vec::from_iter(task.shapes()), hints) {
            return self.lines[header].len() > 1;
        }
        // People put a space after a comma, and programs do not.
        let is_tight = |line: &Line| (1..line.len()).any(|column| !line.text(column).starts_with(' '));
        self.has_tabs || !hints.columns.is_empty() || self.lines.first().is_some_and(is_tight)
    }

    /// A title may pass for a header too, so the best-named line wins, and of equals the widest and last.
    fn find_header(&self, shapes: &[&'static Shape], hints: &Hints) -> Option<(usize, Vec<Reading>)> {
        let mut best: Option<(usize, Vec<Reading>)> = None;
        let rank = |at: usize, readings: &[Reading]| {
            let worst_fit = |reading: &Reading| reading.choices.iter().map(|choice| choice.fit == Fit::Hinted).max();
            (Reverse(readings.iter().map(worst_fit).min()), self.lines[at].width())
        };
        for at in 0..self.lines.len().min(MOST_PREAMBLE_LINES) {
            let readings: Vec<_> = shapes.iter().filter_map(|shape| self.read_as(shape, Some(at), hints)).collect();
            match &best {
                // Below a header comes data, in which a word like "Name" is only a value.
                Some((_, found))
                    if readings.is_empty() && found.iter().any(|reading| reading.reads(&self.lines[at])) =>
                {
                    break;
                }
                _ if readings.is_empty() => {}
                Some((earlier, found)) if rank(*earlier, found) > rank(at, &readings) => {}
                _ => best = Some((at, readings)),
            }
        }
        best
    }

    fn without_header(&self, task: Task, shapes: &[&'static Shape], hints: &Hints) -> Vec<Reading> {
        if !hints.columns.is_empty() {
            return shapes.iter().filter_map(|shape| self.read_as(shape, None, hints)).collect();
        }
        let sample = &self.lines[..self.lines.len().min(SAMPLE_VALUES)];
        let width = self.sample_width();
        let in_order = |shape: &&'static Shape| {
            let choices = shape.fields().enumerate().map(|(column, field)| Choice {
                role: Role::Field(field),
                fit: Fit::Own,
                columns: vec![column],
            });
            (shape.required.len()..=shape.fields().count())
                .contains(&width)
                .then(|| Reading { shape, choices: choices.take(width).collect() })
        };
        let mut readings: Vec<_> = shapes.iter().filter_map(in_order).collect();
        if task.shapes().len() > 1 && readings.iter().any(|reading| sample.iter().any(|line| reading.reads(line))) {
            readings.retain(|reading| sample.iter().any(|line| reading.reads(line)));
        }
        // A domain would also pass for a company's name or a search.
        let is_loose = |reading: &Reading| reading.shape.required.iter().all(|field| field.is_free_text());
        let mostly_reads =
            |reading: &Reading| sample.iter().filter(|line| reading.reads(line)).count() * 2 >= sample.len();
        if readings.iter().any(is_loose) {
            let is_strict = readings.iter().any(|reading| !is_loose(reading) && mostly_reads(reading));
            readings.retain(|reading| is_loose(reading) != is_strict);
        }
        readings
    }

    fn read_as(&self, shape: &'static Shape, header: Option<usize>, hints: &Hints) -> Option<Reading> {
        let choose = |role| self.choose(role, shape, header, hints);
        let is_given = |role| hints.columns.iter().any(|(given, _)| *given == role);
        let mut choices = Vec::new();
        for field in shape.fields() {
            let whole = choose(Role::Field(field));
            // Beside First Name and Last Name, a column called Name is often the company's.
            let halves = (field == Field::FullName && !is_given(Role::Field(field)))
                .then(|| choose(Role::FirstName).zip(choose(Role::LastName)));
            match (halves.flatten(), whole) {
                (Some(halves), _) => choices.extend(<[_; 2]>::from(halves)),
                (None, Some(whole)) => choices.push(whole),
                (None, None) if shape.required.contains(&field) => return None,
                (None, None) => {}
            }
        }
        let is_named = |choice: &Choice| {
            !hints.columns.iter().any(|(role, name)| *role == choice.role && self.headed(header, name).is_none())
        };
        let uses_hints = hints.columns.iter().all(|(role, _)| choices.iter().any(|choice| choice.role == *role));
        // Columns given by letter say nothing about where the header is.
        let names_a_column = choices
            .iter()
            .any(|choice| is_named(choice) || self.heading_fit(header, choice.role, choice.columns[0]).is_some());
        (uses_hints && (header.is_none() || names_a_column)).then_some(Reading { shape, choices })
    }

    fn choose(&self, role: Role, shape: &Shape, header: Option<usize>, hints: &Hints) -> Option<Choice> {
        if let Some((_, name)) = hints.columns.iter().rfind(|(given, _)| *given == role) {
            let column = self.headed(header, name).or_else(|| {
                column_of(name).filter(|column| self.lines.iter().any(|line| line.cell(*column).is_some()))
            })?;
            return Some(Choice { role, fit: Fit::Own, columns: vec![column] });
        }
        let body = &self.lines[header? + 1..];
        let candidates = (0..self.lines[header?].len()).filter_map(|column| {
            let fit = self.heading_fit(header, role, column)?;
            let mut values = body.iter().filter_map(|line| line.cell(column)).take(SAMPLE_VALUES).peekable();
            let is_empty = values.peek().is_none();
            let is_confirmed = values
                .any(|value| if let Role::Field(field) = role { field.could_be(value, shape.about) } else { true });
            (is_confirmed || fit != Fit::Hinted).then_some(((!is_confirmed, is_empty, fit), column))
        });
        let candidates: Vec<_> = candidates.collect();
        let best = candidates.iter().map(|(rank, _)| *rank).min()?;
        Some(Choice {
            role,
            fit: best.2,
            columns: candidates.iter().filter(|(rank, _)| *rank == best).map(|(_, column)| *column).collect(),
        })
    }

    fn heading_fit(&self, header: Option<usize>, role: Role, column: usize) -> Option<Fit> {
        role.fit(self.lines[header?].cell(column)?)
    }

    fn headed(&self, header: Option<usize>, name: &str) -> Option<usize> {
        let name = Some(squeeze(name)).filter(|name| !name.is_empty())?;
        let header = &self.lines[header?];
        (0..header.len()).find(|column| squeeze(header.text(*column)) == name)
    }

    fn settle(&self, header: Option<usize>, reading: &Reading) -> Result<Mapping, SheetError> {
        if let Some(Choice { role, .. }) = reading.choices.iter().find(|choice| choice.columns.len() > 1) {
            let roles =
                reading.choices.iter().flat_map(|choice| choice.columns.iter().map(|column| (choice.role, *column)));
            return Err(SheetError::SeveralColumns {
                role: *role,
                all: self.columns(header, &roles.collect::<Vec<_>>()),
            });
        }
        let width =
            header.map_or_else(|| self.sample_width().max(reading.shape.fields().count()), |at| self.lines[at].len());
        Ok(Mapping { shape: reading.shape, header, width, roles: reading.columns() })
    }

    fn sample_width(&self) -> usize {
        self.lines.iter().take(SAMPLE_VALUES).map(Line::width).max().unwrap_or(0)
    }

    pub(super) fn columns(&self, header: Option<usize>, roles: &[(Role, usize)]) -> Vec<Column> {
        let column = |column| Column {
            letter: letters_of(column),
            heading: header.and_then(|at| self.lines[at].cell(column)).map(|heading| format!("{:.40}", heading.trim())),
            role: roles.iter().find(|(_, at)| *at == column).map(|(role, _)| *role),
        };
        (0..self.layout.width).map(column).collect()
    }
}

impl Reading {
    fn columns(&self) -> Vec<(Role, usize)> {
        self.choices.iter().map(|choice| (choice.role, choice.columns[0])).collect()
    }

    fn reads(&self, line: &Line) -> bool {
        entry(self.shape, &self.columns(), line).is_ok()
    }
}

impl Mapping {
    /// Whether the line has nothing for any required field.
    pub(super) fn skips(&self, line: &Line) -> bool {
        let is_optional = |role: Role| matches!(role, Role::Field(field) if self.shape.optional.contains(&field));
        self.roles.iter().all(|(role, column)| is_optional(*role) || line.cell(*column).is_none())
    }

    /// What the line has for a field, with the halves of a name joined.
    pub(super) fn text(&self, line: &Line, field: Field) -> String {
        let cells =
            self.roles.iter().filter(|(role, _)| role.field() == field).filter_map(|(_, column)| line.cell(*column));
        cells.map(str::trim).collect::<Vec<_>>().join(" ")
    }

    pub(super) fn entry(&self, line: &Line) -> Result<Entry, EntryError> {
        entry(self.shape, &self.roles, line)
    }
}

fn entry(shape: &Shape, columns: &[(Role, usize)], line: &Line) -> Result<Entry, EntryError> {
    let cell =
        |wanted: Role| columns.iter().find(|(role, _)| *role == wanted).and_then(|(_, column)| line.cell(*column));
    let full_name: Option<Cow<'_, str>> = match (cell(Role::FirstName), cell(Role::LastName)) {
        (Some(first), Some(last)) => Some(format!("{first} {last}").into()),
        (None, None) => cell(Role::Field(Field::FullName)).map(Cow::from),
        _ => return Err(EntryError { field: Field::FullName, cause: "give both a first and a last name" }),
    };
    Entry::parse(shape, |field| if field == Field::FullName { full_name.as_deref() } else { cell(Role::Field(field)) })
}

/// `A` is column 0 and `AA` column 26.
fn column_of(letters: &str) -> Option<usize> {
    let digits = letters
        .bytes()
        .map(|letter| letter.is_ascii_alphabetic().then(|| usize::from(letter.to_ascii_uppercase() - b'A') + 1));
    digits
        .collect::<Option<Vec<_>>>()
        .filter(|digits| digits.len() <= 3)?
        .iter()
        .fold(0, |number, digit| number * 26 + digit)
        .checked_sub(1)
}

fn letters_of(column: usize) -> String {
    let before = (column / 26).checked_sub(1).map(letters_of).unwrap_or_default();
    format!("{before}{}", char::from(b'A' + (column % 26) as u8))
}
