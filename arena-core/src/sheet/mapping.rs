//! Finds a sheet's header row and the column of each input field. Where there are two readings, it asks.

use std::borrow::Cow;
use std::cmp::Reverse;

use super::headings::{Fit, Role, squeeze};
use super::{Line, Sheet};
use crate::entry::{Entry, EntryError, Field};
use crate::task::{Shape, ShapeError, Task};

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
}

/// Where a sheet keeps a task's input.
#[derive(Debug, Clone)]
pub struct Mapping {
    pub(super) task: Task,
    pub(super) shape: &'static Shape,
    /// The header's position among the sheet's lines.
    pub(super) header: Option<usize>,
    pub(super) width: usize,
    columns: Vec<(Role, usize)>,
    labels: Vec<String>,
}

/// Why a sheet's columns could not be settled.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MappingError {
    /// The fields asked for are not a shape of the task.
    #[error(transparent)]
    Shape(#[from] ShapeError),
    /// No header names the fields, and the columns are not simply those fields in order.
    #[error("no columns were found for {}", join(.0, " or "))]
    NoColumns(Vec<&'static Shape>),
    /// The sheet could be read as more than one input shape.
    #[error("the file has columns for {}", join(.0, " and also for "))]
    SeveralShapes(Vec<&'static Shape>),
    /// Several columns fit one field equally well.
    #[error("{role} could be {}", .columns.join(" or "))]
    SeveralColumns {
        /// The field.
        role: Role,
        /// The columns, by letter and heading.
        columns: Vec<String>,
    },
    /// A column that the user named is not there, or its field is not an input.
    #[error("the column given for {0} is not in the file, or is not an input of this task")]
    NoSuchColumn(Role),
}

fn join(shapes: &[&Shape], between: &str) -> String {
    shapes.iter().map(|shape| shape.to_string()).collect::<Vec<_>>().join(between)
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
    pub fn mapping(&self, task: Task, hints: &Hints) -> Result<Mapping, MappingError> {
        let mut shapes = match &hints.shape {
            Some(fields) => vec![task.shape(fields)?],
            None => task.shapes().iter().collect(),
        };
        for (role, _) in &hints.columns {
            let field = if let Role::Field(field) = role { *field } else { Field::FullName };
            shapes.retain(|shape| shape.takes(field));
            if shapes.is_empty() {
                return Err(MappingError::NoSuchColumn(*role));
            }
        }
        let (header, mut readings) = match self.find_header(&shapes, hints) {
            Some((header, readings)) => (Some(header), readings),
            None => (None, self.without_header(task, &shapes, hints)),
        };
        // A shape that only leaves out some of another's fields is no rival to it.
        let found: Vec<_> = readings.iter().map(|reading| reading.shape).collect();
        readings.retain(|Reading { shape, .. }| {
            !found.iter().any(|other| other != shape && shape.required.iter().all(|field| other.takes(*field)))
        });
        match (&readings[..], hints.columns.first()) {
            ([only], _) => self.settle(task, header, only),
            ([], Some((role, _))) if hints.columns.len() == 1 => Err(MappingError::NoSuchColumn(*role)),
            ([], _) => Err(MappingError::NoColumns(shapes)),
            _ => Err(MappingError::SeveralShapes(readings.iter().map(|reading| reading.shape).collect())),
        }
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
        let width = sample.iter().map(Line::width).max().unwrap_or(0);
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
        readings
    }

    fn read_as(&self, shape: &'static Shape, header: Option<usize>, hints: &Hints) -> Option<Reading> {
        let choose = |role| self.choose(role, header, hints);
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

    fn choose(&self, role: Role, header: Option<usize>, hints: &Hints) -> Option<Choice> {
        if let Some((_, name)) = hints.columns.iter().rfind(|(given, _)| *given == role) {
            let column = self.headed(header, name).or_else(|| {
                column_of(name).filter(|column| self.lines.iter().any(|line| line.cell(*column).is_some()))
            })?;
            return Some(Choice { role, fit: Fit::Own, columns: vec![column] });
        }
        let body = &self.lines[header? + 1..];
        let candidates = (0..self.lines[header?].cells.len()).filter_map(|column| {
            let fit = self.heading_fit(header, role, column)?;
            let mut values = body.iter().filter_map(|line| line.cell(column)).take(SAMPLE_VALUES).peekable();
            let is_empty = values.peek().is_none();
            let is_confirmed =
                values.any(|value| if let Role::Field(field) = role { field.could_be(value) } else { true });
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
        self.lines[header?].cells.iter().position(|heading| squeeze(heading) == name)
    }

    fn settle(&self, task: Task, header: Option<usize>, reading: &Reading) -> Result<Mapping, MappingError> {
        let label = |column: usize| match header.and_then(|at| self.lines[at].cell(column)) {
            Some(heading) => format!("column {} ({:.40})", letters_of(column), heading.trim()),
            None => format!("column {}", letters_of(column)),
        };
        if let Some(Choice { role, columns, .. }) = reading.choices.iter().find(|choice| choice.columns.len() > 1) {
            return Err(MappingError::SeveralColumns {
                role: *role,
                columns: columns.iter().copied().map(label).collect(),
            });
        }
        let columns = reading.columns();
        let width = match header {
            Some(at) => self.lines[at].cells.len(),
            None => self
                .lines
                .iter()
                .take(SAMPLE_VALUES)
                .map(Line::width)
                .max()
                .unwrap_or(0)
                .max(reading.shape.fields().count()),
        };
        let labels = columns.iter().map(|(_, column)| label(*column)).collect();
        Ok(Mapping { task, shape: reading.shape, header, width, columns, labels })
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
    /// The input fields that were found.
    pub fn shape(&self) -> &'static Shape {
        self.shape
    }

    /// Each column that is used, with its letter and heading, as in `column B (Website)`.
    pub fn columns(&self) -> impl Iterator<Item = (Role, &str)> {
        self.columns.iter().zip(&self.labels).map(|((role, _), label)| (*role, label.as_str()))
    }

    /// Whether the line has nothing for any required field.
    pub(super) fn skips(&self, line: &Line) -> bool {
        let is_optional = |role: Role| matches!(role, Role::Field(field) if self.shape.optional.contains(&field));
        self.columns.iter().all(|(role, column)| is_optional(*role) || line.cell(*column).is_none())
    }

    pub(super) fn entry(&self, line: &Line) -> Result<Entry, EntryError> {
        entry(self.shape, &self.columns, line)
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
