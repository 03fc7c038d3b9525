//! Lists as people save them: find the table in a file, and the columns that a task needs.
//!
//! ```
//! use arena_core::Task;
//! use arena_core::sheet::{self, Hints};
//!
//! let file = b"Vorname;Nachname;Webseite\nImke;Tarrowby;www.larkspur.example\n";
//! let list = sheet::import(file, Task::FindEmail, &Hints::default())?.checked.into_list()?;
//! assert_eq!(list.entries()[0].label(), "Imke Tarrowby · larkspur.example");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod delimited;
mod error;
mod headings;
mod line;
mod mapping;
#[cfg(test)]
mod tests;
#[cfg(feature = "xlsx")]
mod workbook;

use std::borrow::Cow;
use std::ops::Range;

pub use error::SheetError;
pub use headings::{Role, UnknownRole};
pub use line::Line;
pub(crate) use line::{Layout, Native, Part, Source};
pub use mapping::Hints;

use self::mapping::Mapping;
use crate::entry::Field;
use crate::list::{Checked, ListError};
use crate::task::{Family, MOST_ENTRIES, Shape, Task};

/// The largest file that is read.
pub const MOST_BYTES: usize = 50 << 20;
/// Excel's last row.
pub(crate) const MOST_ROW_NUMBER: u32 = 1 << 20;
const MOST_COLUMNS: usize = 2_000;
/// Room for titles, a header and notes around the longest list.
const MOST_LINES: usize = MOST_ENTRIES as usize + 100;
/// A workbook can use one long text in any number of cells.
const MOST_CELL_BYTES: usize = 250 << 20;

/// A file's rows, validated, and where they were found.
#[derive(Debug)]
#[non_exhaustive]
pub struct Imported {
    /// The entries and the problems.
    pub checked: Checked,
    /// Every column, in order.
    pub columns: Vec<Column>,
    /// The worksheet, if the file is a workbook.
    pub sheet: Option<String>,
}

/// One column of a file.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Column {
    /// As in `AB`.
    pub letter: String,
    /// Absent if the file has no header.
    pub heading: Option<String>,
    /// What it is read as, if it is part of the input.
    pub role: Option<Role>,
}

/// The rows of a file that are not blank.
#[derive(Default)]
struct Sheet {
    lines: Vec<Line>,
    layout: Layout,
    bytes: usize,
    has_tabs: bool,
}

/// Reads a CSV, TSV or XLSX file, or pasted rows, as input for a task.
pub fn import(bytes: &[u8], task: Task, hints: &Hints) -> Result<Imported, SheetError> {
    match bytes {
        _ if bytes.len() > MOST_BYTES => Err(SheetError::TooLarge),
        #[cfg(feature = "xlsx")]
        [b'P', b'K', 3, 4, ..] => workbook::import(bytes, task, hints),
        #[cfg(not(feature = "xlsx"))]
        [b'P', b'K', 3, 4, ..] => Err(SheetError::WorkbooksAreOff),
        [0xd0, 0xcf, 0x11, 0xe0, ..] => Err(SheetError::OldOrLocked),
        _ if task.family() != Family::Enrich && matches!(task.shapes()[0].required, [Field::Query | Field::Prompt]) => {
            let table = delimited::read(bytes).ok().filter(|sheet| sheet.is_table(task, hints));
            table.map_or_else(|| delimited::read_lines(bytes), Ok)?.import(task, hints)
        }
        _ => delimited::read(bytes)?.import(task, hints),
    }
}

/// A file as text in whichever encoding it was saved, unless it is no text.
pub(crate) fn text(bytes: &[u8]) -> Option<String> {
    Some(delimited::decode(bytes).ok()?.0.into_owned())
}

/// Splits pasted rows into the text of each of a shape's fields, valid or not, so that they can be edited.
pub fn paste(text: &str, task: Task, shape: &Shape) -> Result<Vec<Vec<String>>, SheetError> {
    // A comma in a lone column of names or searches is part of the text.
    let is_prose = matches!(shape.required, [only] if only.is_free_text());
    let mut sheet = delimited::read(format!("{}{text}", if is_prose { "sep=\t\n" } else { "" }).as_bytes())?;
    sheet.lines.first().ok_or(SheetError::Empty)?;
    let mapping = sheet.mapping(task, &Hints { shape: Some(shape.required.to_vec()), ..Hints::default() })?;
    let body = sheet.body(&mapping);
    let row = |line: Line| match line.width() {
        width if width > mapping.width => Err(SheetError::Ragged(line.number)),
        _ => Ok(shape.fields().map(|field| mapping.text(&line, field)).collect()),
    };
    sheet.lines.drain(body).filter(|line| !mapping.skips(line)).map(row).collect()
}

impl Sheet {
    fn push(&mut self, line: Line) -> Result<(), SheetError> {
        let width = line.width();
        if width > 0 {
            self.has_room_for(&line)?;
            (self.bytes, self.layout.width) = (self.bytes + line.bytes(), self.layout.width.max(width));
            self.lines.push(line);
        }
        if self.layout.width > MOST_COLUMNS { Err(SheetError::TooWide) } else { Ok(()) }
    }

    fn has_room_for(&self, line: &Line) -> Result<(), SheetError> {
        if self.lines.len() == MOST_LINES || line.number > MOST_ROW_NUMBER {
            return Err(ListError::TooLong(MOST_ENTRIES).into());
        }
        if self.bytes + line.bytes() > MOST_CELL_BYTES { Err(SheetError::UnpacksTooLarge) } else { Ok(()) }
    }

    /// Validates every row that has something in the input's columns, and notes on each line what it gave.
    fn import(mut self, task: Task, hints: &Hints) -> Result<Imported, SheetError> {
        if self.lines.is_empty() {
            return Err(SheetError::Empty);
        }
        let mapping = self.mapping(task, hints)?;
        let (columns, body) = (self.columns(mapping.header, &mapping.roles), self.body(&mapping));
        let header = mapping.header.map(|at| self.lines[at].clone());
        let (mut checked, mut first_lines) = (Checked::new(task, mapping.shape), Vec::new());
        for at in body {
            let line = &self.lines[at];
            let part = match line {
                _ if header.as_ref().is_some_and(|header| line.says_the_same(header)) => Part::Aside,
                // A table that was copied from a chat ends with its code fence.
                _ if line.width() == 1 && line.text(0).trim() == "```" => Part::Aside,
                _ if line.width() > mapping.width => checked.add(line.number, Err(RAGGED.into()))?,
                _ if mapping.skips(line) => Part::Blank,
                _ => checked.add(line.number, mapping.entry(line).map_err(|error| error.to_string()))?,
            };
            match part {
                Part::Entry { .. } => first_lines.push(at),
                Part::Repeat(index) => {
                    self.lines[first_lines[index as usize]].part = Part::Entry { index, is_repeated: true }
                }
                _ => {}
            }
            self.lines[at].part = part;
        }
        if header.is_none() {
            let names: Vec<_> =
                columns.iter().map(|it| it.role.map_or(it.letter.clone(), |role| role.to_string())).collect();
            self.lines.insert(0, Line::new(0, names.iter().map(String::as_str)));
        }
        let header = mapping.header.unwrap_or(0);
        self.lines[header].part = Part::Header;
        let layout = Layout { lines: self.lines.len() as u32, header: header as u32, ..self.layout };
        Ok(Imported { checked: checked.with_source(Source { layout, lines: self.lines.into() }), columns, sheet: None })
    }

    /// The rows between the header and any closing notes.
    fn body(&self, mapping: &Mapping) -> Range<usize> {
        let (lines, start) = (&self.lines, mapping.header.map_or(0, |at| at + 1));
        // Reports end with a gap and then lines such as a copyright, all in the first column.
        let is_note = |line: &&Line| mapping.width > 1 && line.width() == 1 && mapping.entry(line).is_err();
        let tail = lines.len() - lines[start..].iter().rev().take_while(is_note).count();
        let follows_gap = |at: &usize| lines[*at].number > lines[at - 1].number + 1;
        start..(tail.max(start + 1)..lines.len()).find(follows_gap).unwrap_or(lines.len())
    }
}

const RAGGED: &str = "it has more cells than the table; put quotes around a value that contains the separator";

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
