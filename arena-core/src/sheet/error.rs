//! Why a file gave no list.

use std::fmt;

use super::{Column, Role};
use crate::list::ListError;
use crate::task::{Shape, ShapeError};

/// Why a file could not be read. Where it could be read in two ways, both are named.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SheetError {
    /// It is larger than [`MOST_BYTES`](super::MOST_BYTES).
    #[error("a file can be at most 50 MB")]
    TooLarge,
    /// It is small only because it is compressed.
    #[error("a file can unpack to at most 400 MB, with 250 MB in its cells")]
    UnpacksTooLarge,
    /// It has too many columns.
    #[error("a file can have at most 2,000 columns")]
    TooWide,
    /// It has too many rows.
    #[error(transparent)]
    List(#[from] ListError),
    /// It has no rows.
    #[error("the file has no rows to read")]
    Empty,
    /// It is some other kind of file.
    #[error("this is not a CSV, TSV or XLSX file")]
    NotText,
    /// It is an archive, but no readable workbook.
    #[error("this is not an XLSX workbook, or it is damaged; save it again as XLSX or CSV")]
    NotAWorkbook,
    /// The crate was built without its `xlsx` feature.
    #[error("workbooks cannot be read here; save it as CSV")]
    WorkbooksAreOff,
    /// It is in Excel's older container.
    #[error("this is an old XLS file, or has a password; save it as XLSX or CSV without one")]
    OldOrLocked,
    /// A quoted cell runs to the end of the file.
    #[error("row {0} opens a quote that is never closed")]
    UnclosedQuote(u32),
    /// A pasted row is wider than the others.
    #[error("row {0} has more cells than the others")]
    Ragged(u32),
    /// More than one of these worksheets has the task's input.
    #[error("more than one worksheet has this input; the workbook has {}", join(.0, ", "))]
    SeveralSheets(Vec<String>),
    /// The worksheet that was asked for is not one of these.
    #[error("there is no such worksheet; the workbook has {}", join(.0, ", "))]
    NoSuchSheet(Vec<String>),
    /// The fields asked for are not a shape of the task.
    #[error(transparent)]
    Shape(#[from] ShapeError),
    /// No header names the fields, and the columns are not simply those fields in order.
    #[error("no columns were found for {}", join(.shapes, " or "))]
    NoColumns {
        /// What was looked for.
        shapes: Vec<&'static Shape>,
        /// What there is to choose from.
        all: Vec<Column>,
    },
    /// The file could be read as more than one input shape.
    #[error("the file has columns for {}", join(.0, " and also for "))]
    SeveralShapes(Vec<&'static Shape>),
    /// Several columns fit one field equally well.
    #[error("{role} could be {}", join(.all.iter().filter(|column| column.role == Some(*role)), " or "))]
    SeveralColumns {
        /// The field.
        role: Role,
        /// Every column. More than one has that role.
        all: Vec<Column>,
    },
    /// A column that the user named is not there, or its field is not an input.
    #[error("the column given for {0} is not in the file, or is not an input of this task")]
    NoSuchColumn(Role),
}

fn join(items: impl IntoIterator<Item: ToString>, between: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(between)
}

impl fmt::Display for Column {
    /// As in `column B (Website)`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "column {}", self.letter)?;
        self.heading.iter().try_for_each(|heading| write!(f, " ({heading})"))
    }
}
