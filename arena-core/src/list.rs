//! The user's rows and the entries they give.
//!
//! A list has one input shape, and no two of its entries are the same after normalizing.

use std::collections::HashMap;
use std::collections::hash_map::Entry as Slot;
use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use crate::entry::{Entry, Field, is_blank};
use crate::plan::Plan;
use crate::sheet::{Part, Source};
use crate::task::{Shape, ShapeError, Task};

/// Distinct, valid entries for one task: what a quote prices.
#[derive(Debug, Clone)]
pub struct List {
    task: Task,
    shape: &'static Shape,
    entries: Arc<[Entry]>,
    source: Option<Source>,
}

/// A row that gives no entry, and why.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, thiserror::Error)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[error("row {row}: {message}")]
pub struct Problem {
    /// The row's number as its author sees it, from 1.
    pub row: u32,
    /// The cause.
    pub message: String,
}

/// Why rows did not become a list.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ListError {
    /// There was nothing to run.
    #[error("there are no entries")]
    Empty,
    /// The task's limit was passed.
    #[error("a list can have at most {0} rows")]
    TooLong(u32),
    /// Some rows are invalid.
    #[error("{first}{}", if *.others > 0 { format!(" (and {} more with problems)", .others) } else { String::new() })]
    Invalid {
        /// The first such row.
        first: Problem,
        /// How many more there are.
        others: usize,
    },
}

/// Rows that have been validated: the entries that passed and the problems of the rest.
pub struct Checked {
    task: Task,
    shape: &'static Shape,
    entries: Vec<Entry>,
    problems: Vec<Problem>,
    /// Each later row that repeats an entry, with the row that first gave it.
    repeats: Vec<(u32, u32)>,
    /// The row and the position of each entry.
    first_rows: HashMap<String, (u32, u32)>,
    source: Option<Source>,
    rows: u32,
}

impl List {
    /// Makes a list from typed rows of `(field name, value)`. Any invalid or repeated row refuses it.
    ///
    /// ```
    /// use arena_core::{Field, List, Task};
    ///
    /// let list = List::parse(Task::VerifyPhone, [[("phone", "+44 (0)20 7946 0958")]])?;
    /// assert_eq!(list.entries()[0].get(Field::Phone), Some("+442079460958"));
    /// # Ok::<(), arena_core::ListError>(())
    /// ```
    pub fn parse<R, K, V>(task: Task, rows: impl IntoIterator<Item = R>) -> Result<Self, ListError>
    where
        R: IntoIterator<Item = (K, V)>,
        K: AsRef<str>,
        V: AsRef<str>,
    {
        Checked::typed(task, rows)?.into_list()
    }

    /// The task that the entries are valid for.
    pub fn task(&self) -> Task {
        self.task
    }

    /// The fields that every entry has.
    pub fn shape(&self) -> &'static Shape {
        self.shape
    }

    /// The entries, in the order of the rows that first gave them. Never empty.
    pub fn entries(&self) -> &Arc<[Entry]> {
        &self.entries
    }

    pub(crate) fn stored(plan: &Plan, entries: Vec<Entry>, source: Option<Source>) -> Self {
        Self { task: plan.task, shape: plan.shape(), entries: entries.into(), source }
    }

    pub(crate) fn source(&self) -> Option<&Source> {
        self.source.as_ref()
    }
}

impl Checked {
    pub(crate) fn new(task: Task, shape: &'static Shape) -> Self {
        let (entries, problems, repeats, first_rows) = Default::default();
        Self { task, shape, entries, problems, repeats, first_rows, source: None, rows: 0 }
    }

    /// Validates typed rows of `(field name, value)`. The first row sets the shape, and a repeat is a problem.
    pub fn typed<R, K, V>(task: Task, rows: impl IntoIterator<Item = R>) -> Result<Self, ListError>
    where
        R: IntoIterator<Item = (K, V)>,
        K: AsRef<str>,
        V: AsRef<str>,
    {
        let mut checked = Self::new(task, &task.shapes()[0]);
        for (row, values) in (1..).zip(rows) {
            let values: Result<Vec<(Field, V)>, _> =
                values.into_iter().map(|(name, value)| name.as_ref().parse().map(|field| (field, value))).collect();
            let entry =
                values.map_err(|_| ShapeError(task).to_string()).and_then(|values| checked.typed_entry(row, &values));
            checked.add(row, entry)?;
        }
        let repeats = std::mem::take(&mut checked.repeats).into_iter();
        checked
            .problems
            .extend(repeats.map(|(row, first)| Problem { row, message: format!("a duplicate of row {first}") }));
        checked.problems.sort_by_key(|problem| problem.row);
        Ok(checked)
    }

    fn typed_entry(&mut self, row: u32, values: &[(Field, impl AsRef<str>)]) -> Result<Entry, String> {
        let typed = |field| values.iter().find(|(given, _)| *given == field).map(|(_, value)| value.as_ref());
        let named: Vec<Field> = values.iter().map(|(field, _)| *field).collect();
        let filled: Vec<Field> = named.iter().copied().filter(|field| !typed(*field).is_none_or(is_blank)).collect();
        let takes_all = |shape: &&Shape| filled.iter().all(|field| shape.takes(*field));
        // A sitemap's phrase may be left blank.
        let shape = self
            .task
            .shape(if self.task == Task::Sitemap { &filled } else { &named })
            .or_else(|_| self.task.shape(&filled));
        let shape = shape.or_else(|error| self.task.shapes().iter().find(takes_all).ok_or(error.to_string()))?;
        if row == 1 {
            self.shape = shape;
        }
        if !takes_all(&self.shape) {
            return Err(format!("every row must give {}, as the first does", self.shape));
        }
        Entry::parse(self.shape, typed).map_err(|error| error.to_string())
    }

    /// Takes in one row, and says what it is to the list.
    pub(crate) fn add(&mut self, row: u32, parsed: Result<Entry, String>) -> Result<Part, ListError> {
        self.rows += 1;
        if self.rows > self.task.max_entries() {
            return Err(ListError::TooLong(self.task.max_entries()));
        }
        let placed = parsed.and_then(|entry| {
            let slot = self.first_rows.entry(entry.duplicate_key());
            if let Slot::Occupied(first) = &slot {
                self.entries[first.get().1 as usize].expect_too(&entry).map_err(|error| error.to_string())?;
            }
            Ok((slot, entry))
        });
        Ok(match placed {
            Ok((Slot::Occupied(first), _)) => {
                let (first_row, index) = *first.get();
                self.repeats.push((row, first_row));
                Part::Repeat(index)
            }
            Ok((Slot::Vacant(slot), entry)) => {
                let (_, index) = *slot.insert((row, self.entries.len() as u32));
                self.entries.push(entry);
                Part::Entry { index, is_repeated: false }
            }
            Err(message) => {
                self.problems.push(Problem { row, message: message.clone() });
                Part::Problem(message)
            }
        })
    }

    pub(crate) fn with_source(self, source: Source) -> Self {
        Self { source: Some(source), ..self }
    }

    /// The fields that every entry has.
    pub fn shape(&self) -> &'static Shape {
        self.shape
    }

    /// The distinct entries of the valid rows.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The invalid rows, in order.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    /// How many rows of a file repeat an earlier one, and so are bought once.
    pub fn repeats(&self) -> usize {
        self.repeats.len()
    }

    /// Leaves the invalid rows out, so that the rest can run.
    pub fn skip_problems(&mut self) {
        self.problems.clear();
    }

    /// The list, if there are entries and no problems.
    pub fn into_list(self) -> Result<List, ListError> {
        let mut problems = self.problems.into_iter();
        match problems.next() {
            Some(first) => Err(ListError::Invalid { first, others: problems.len() }),
            None if self.entries.is_empty() => Err(ListError::Empty),
            None => Ok(List { task: self.task, shape: self.shape, entries: self.entries.into(), source: self.source }),
        }
    }
}

impl fmt::Debug for Checked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Checked").field("rows", &self.rows).field("problems", &self.problems).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const IMKE: &[(&str, &str)] = &[("full_name", "Imke Tarrowby"), ("domain", "larkspur.example")];

    fn refusal(rows: &[&[(&str, &str)]]) -> String {
        List::parse(Task::FindEmail, rows.iter().map(|row| row.iter().copied())).unwrap_err().to_string()
    }

    #[test]
    fn duplicates_are_found_after_normalizing() {
        let again = &[("domain", "https://www.LARKSPUR.example/"), ("full_name", "TARROWBY, Imke")];
        assert_eq!(refusal(&[IMKE, again]), "row 2: a duplicate of row 1");
    }

    #[test]
    fn a_list_has_one_shape() {
        let profile = &[("linkedin_url", "linkedin.com/in/imke")];
        assert_eq!(refusal(&[IMKE, profile]), "row 2: every row must give full_name,domain, as the first does");
    }

    #[test]
    fn a_refusal_names_the_first_row_and_counts_the_rest() {
        let rows: &[&[_]] = &[IMKE, &[("full_name", "Rafael Okonedo")], &[("nickname", "Rafa")]];
        assert_eq!(refusal(rows), "row 2: domain: a value is needed (and 1 more with problems)");
        assert_eq!(refusal(&rows[2..]), "row 1: people.email.find takes full_name,domain or linkedin_url");
        assert_eq!(refusal(&[]), "there are no entries");
    }

    #[test]
    fn the_fields_that_are_named_choose_the_shape() {
        let shape = |row: &[(&str, &str)]| {
            List::parse(Task::FindPeople, [row.iter().copied()]).map(|it| it.shape().to_string())
        };
        assert_eq!(shape(&[("company_domain", "a.example")]).unwrap(), "company_domain");
        assert_eq!(shape(&[("country", "de"), ("title", "Buyer"), ("q", "")]).unwrap(), "title,country");
        let incomplete = shape(&[("title", " "), ("company_domain", "a.example")]);
        assert_eq!(incomplete.unwrap_err().to_string(), "row 1: title: a value is needed");
    }

    #[test]
    fn an_endless_list_is_refused_at_the_limit() {
        let rows = std::iter::repeat([("phone", "none")]);
        assert_eq!(List::parse(Task::VerifyPhone, rows).unwrap_err(), ListError::TooLong(100_000));
    }
}
