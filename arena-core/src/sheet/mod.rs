//! Lists as people save them: find the table in a file, and the columns that a task needs.
//!
//! ```
//! use arena_core::Task;
//! use arena_core::sheet::{Hints, Sheet};
//!
//! let sheet = Sheet::read(b"Vorname;Nachname;Webseite\nImke;Tarrowby;www.larkspur.example\n")?;
//! let mapping = sheet.mapping(Task::FindEmail, &Hints::default())?;
//! let list = sheet.check(&mapping)?.into_list()?;
//! assert_eq!(list.entries()[0].label(), "Imke Tarrowby · larkspur.example");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod delimited;
mod headings;
mod mapping;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use csv::StringRecord;
pub use headings::{Role, UnknownRole};
pub use mapping::{Hints, Mapping, MappingError};

use crate::entry::is_blank;
use crate::list::{Checked, ListError};
use crate::task::MOST_ENTRIES;

/// The largest file that is read.
pub const MOST_BYTES: usize = 50 << 20;
/// Room for titles, a header and notes around the longest list.
const MOST_LINES: usize = MOST_ENTRIES as usize + 100;

/// The rows of a file that are not blank.
#[derive(Clone)]
pub struct Sheet {
    lines: Vec<Line>,
}

#[derive(Clone)]
struct Line {
    /// As a spreadsheet program would number it.
    number: u32,
    cells: StringRecord,
}

/// Why a file could not be read.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SheetError {
    /// It is larger than [`MOST_BYTES`].
    #[error("a file can be at most 50 MB")]
    TooLarge,
    /// It has too many rows.
    #[error("a list can have at most {MOST_ENTRIES} rows")]
    TooLong,
    /// It has no rows.
    #[error("the file is empty")]
    Empty,
    /// It is some other kind of file.
    #[error("this is not a CSV or TSV file")]
    NotText,
    /// A quoted cell runs to the end of the file.
    #[error("row {0} opens a quote that is never closed")]
    UnclosedQuote(u32),
}

impl Sheet {
    /// Reads a CSV or TSV file in any usual encoding.
    pub fn read(bytes: &[u8]) -> Result<Self, SheetError> {
        if bytes.len() > MOST_BYTES {
            return Err(SheetError::TooLarge);
        }
        let mut sheet = Self { lines: Vec::new() };
        delimited::read(bytes, &mut sheet)?;
        if sheet.lines.is_empty() { Err(SheetError::Empty) } else { Ok(sheet) }
    }

    fn push(&mut self, number: u32, cells: StringRecord) -> Result<(), SheetError> {
        if !cells.iter().all(is_blank) {
            self.lines.push(Line { number, cells });
        }
        if self.lines.len() > MOST_LINES { Err(SheetError::TooLong) } else { Ok(()) }
    }

    /// Validates every row that has something in the mapped columns.
    pub fn check(&self, mapping: &Mapping) -> Result<Checked, ListError> {
        let mut checked = Checked::new(mapping.task, mapping.shape);
        for line in self.body(mapping) {
            if line.width() > mapping.width {
                checked.refuse(
                    line.number,
                    "it has more cells than the table; put quotes around a value that contains the separator".into(),
                )?;
            } else if !mapping.skips(line) {
                checked.add(line.number, mapping.entry(line))?;
            }
        }
        Ok(checked)
    }

    /// The rows between the header and any closing notes.
    fn body(&self, mapping: &Mapping) -> impl Iterator<Item = &Line> {
        let header = mapping.header.map(|at| &self.lines[at].cells);
        let rows = &self.lines[mapping.header.map_or(0, |at| at + 1)..];
        // Reports end with a gap and then lines such as a copyright, all in the first column.
        let is_note = |line: &&Line| mapping.width > 1 && line.width() == 1 && mapping.entry(line).is_err();
        let tail = rows.len() - rows.iter().rev().take_while(is_note).count();
        let end = (tail.max(1)..rows.len()).find(|at| rows[*at].number > rows[at - 1].number + 1).unwrap_or(rows.len());
        rows[..end].iter().filter(move |line| Some(&line.cells) != header)
    }
}

/// A CSV cell that a spreadsheet will show as text, and never run as a formula.
///
/// The leading apostrophe also keeps a phone number's plus sign, and Arena's own reader removes it.
pub fn inert(cell: &str) -> Cow<'_, str> {
    let is_number =
        cell.starts_with('-') && cell[1..].bytes().all(|byte| byte.is_ascii_digit() || b".,".contains(&byte));
    let is_active =
        cell.starts_with(['\t', '\r']) || cell.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if is_active && !is_number { format!("'{cell}").into() } else { cell.into() }
}

impl Line {
    fn cell(&self, column: usize) -> Option<&str> {
        self.cells.get(column).filter(|text| !is_blank(text))
    }

    /// Up to its last cell that is not blank.
    fn width(&self) -> usize {
        (0..self.cells.len()).rfind(|column| self.cell(*column).is_some()).map_or(0, |last| last + 1)
    }
}
