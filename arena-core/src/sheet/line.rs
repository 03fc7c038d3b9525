//! One row of a user's file, kept so that an export can give it back.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::entry::{is_blank, squeeze};

/// A row that is not blank. A store keeps it encrypted, in its serde form.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Line {
    /// As a spreadsheet program would number it.
    #[serde(rename = "n")]
    pub(crate) number: u32,
    #[serde(rename = "p")]
    pub(crate) part: Part,
    /// Every cell, end to end.
    #[serde(rename = "t")]
    text: String,
    /// Where each cell ends in `text`.
    #[serde(rename = "e")]
    ends: Vec<u32>,
    /// By column, the cells that a workbook did not hold as text.
    #[serde(rename = "k", default, skip_serializing_if = "Vec::is_empty")]
    natives: Vec<(usize, Native)>,
}

/// What a line is to the list.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Part {
    /// A title, a closing note, or the header once more.
    Aside,
    Header,
    /// A row with nothing in the input's columns.
    Blank,
    Problem(String),
    /// The first row to give the entry at this position.
    Entry {
        #[serde(rename = "i")]
        index: u32,
        #[serde(rename = "r", default, skip_serializing_if = "std::ops::Not::not")]
        is_repeated: bool,
    },
    /// A later one.
    Repeat(u32),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Native {
    Number,
    Date,
}

/// The form of a file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub lines: u32,
    /// The header's position among the lines.
    pub header: u32,
    pub width: usize,
    pub has_semicolons: bool,
    /// It had a byte-order mark or a legacy encoding, as Excel's files do.
    pub is_from_excel: bool,
}

/// The file that a list came from.
#[derive(Debug, Clone)]
pub(crate) struct Source {
    pub layout: Layout,
    pub lines: Arc<[Line]>,
}

impl Line {
    pub(super) fn new<'a>(number: u32, cells: impl IntoIterator<Item = &'a str>) -> Self {
        let mut line = Self { number, part: Part::Aside, text: String::new(), ends: Vec::new(), natives: Vec::new() };
        cells.into_iter().for_each(|cell| line.push(cell, None));
        line
    }

    pub(super) fn push(&mut self, cell: &str, native: Option<Native>) {
        self.natives.extend(native.map(|native| (self.ends.len(), native)));
        self.text.push_str(cell);
        self.ends.push(self.text.len() as u32);
    }

    /// A cell as it was written, which is empty past the end of the line.
    pub(crate) fn text(&self, column: usize) -> &str {
        let end = |column: usize| self.ends.get(column).map(|end| *end as usize);
        let start = column.checked_sub(1).map_or(Some(0), end);
        start.zip(end(column)).and_then(|(start, end)| self.text.get(start..end)).unwrap_or_default()
    }

    pub(crate) fn native(&self, column: usize) -> Option<Native> {
        self.natives.binary_search_by_key(&column, |(column, _)| *column).ok().map(|at| self.natives[at].1)
    }

    /// The position of the entry that it is first to give.
    pub(crate) fn new_entry(&self) -> Option<u32> {
        if let Part::Entry { index, .. } = self.part { Some(index) } else { None }
    }

    /// In a header, the column of known answers: `expected`, or such as `Expected email`.
    pub(crate) fn expected_column(&self) -> Option<usize> {
        let is_expected = |heading: String| {
            let kind = heading.strip_prefix("expected");
            kind.is_some_and(|kind| {
                ["", "answer", "result", "email", "phone", "name", "linkedin", "linkedinurl", "verdict"].contains(&kind)
            })
        };
        (0..self.len()).find(|column| is_expected(squeeze(self.text(*column))))
    }

    /// A cell that shows something.
    pub(crate) fn cell(&self, column: usize) -> Option<&str> {
        Some(self.text(column)).filter(|text| !is_blank(text))
    }

    pub(super) fn len(&self) -> usize {
        self.ends.len()
    }

    /// Up to its last cell that is not blank.
    pub(super) fn width(&self) -> usize {
        (0..self.len()).rfind(|column| self.cell(*column).is_some()).map_or(0, |last| last + 1)
    }

    /// Roughly the memory that it takes.
    pub(super) fn bytes(&self) -> usize {
        self.text.len() + size_of_val(&self.ends[..]) + size_of_val(&self.natives[..])
    }

    pub(super) fn says_the_same(&self, other: &Self) -> bool {
        self.text == other.text && self.ends.iter().zip(&other.ends).all(|(own, others)| own == others)
    }
}

impl fmt::Debug for Line {
    /// Leaves the cells out, so that personal data cannot reach a log.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Line").field("number", &self.number).field("part", &self.part).finish_non_exhaustive()
    }
}
