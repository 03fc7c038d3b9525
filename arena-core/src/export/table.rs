//! Writes rows in each format, as they come.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError};

use rust_xlsxwriter::{ExcelDateTime, Workbook, Worksheet, XlsxError};
use serde_json::Value;

use super::{Export, Format};
use crate::money::Micros;
use crate::sheet::{Layout, Line, MOST_ROW_NUMBER, Native, inert};

const MOST_XLSX_CELL_CHARS: usize = 32_767;

pub(super) enum Datum<'a> {
    Empty,
    Text(Cow<'a, str>),
    /// In decimal.
    Number(Cow<'a, str>),
    /// As ISO 8601 writes it.
    Date(&'a str),
    Flag(bool),
}

pub(super) struct Table<W: Write> {
    headings: Vec<String>,
    /// The headings made distinct, as JSON strings.
    keys: Vec<String>,
    is_simulated: bool,
    file: File<W>,
}

enum File<W: Write> {
    Csv(Box<csv::Writer<W>>),
    Json { writer: io::BufWriter<W>, is_empty: bool },
    Xlsx { book: Box<Workbook>, next_row: u32, writer: Shared<W> },
}

/// The workbook takes its writer for good, so it gets a share of the caller's.
struct Shared<W>(Arc<Mutex<W>>);

impl<W: Write + Send + 'static> Table<W> {
    pub fn new(export: Export, layout: Layout, mut headings: Vec<String>, mut writer: W) -> io::Result<Self> {
        headings.extend(export.is_simulated.then(|| "arena_simulated".into()));
        let distinct = distinct(&headings);
        // The user's own headings stay as they are; Arena's give way, as when an export is run again.
        headings.iter_mut().zip(&distinct).skip(layout.width).for_each(|(heading, name)| heading.clone_from(name));
        let file = match export.format {
            Format::Csv => {
                // Excel reads UTF-8 only after a byte-order mark, which other programs trip over.
                if layout.is_from_excel {
                    writer.write_all("\u{feff}".as_bytes())?;
                }
                let mut builder = csv::WriterBuilder::new();
                builder.delimiter(if layout.has_semicolons { b';' } else { b',' }).buffer_capacity(64 << 10);
                File::Csv(Box::new(builder.from_writer(writer)))
            }
            Format::Json => File::Json { writer: io::BufWriter::with_capacity(64 << 10, writer), is_empty: true },
            Format::Xlsx => {
                let (mut book, writer) = (Box::new(Workbook::new()), Shared(Arc::new(Mutex::new(writer))));
                book.set_zip_compression_level(1).save_to_writer_start(Shared(writer.0.clone())).map_err(failure)?;
                book.add_worksheet_with_streaming().map_err(failure)?;
                File::Xlsx { book, next_row: 0, writer }
            }
        };
        let keys = distinct.into_iter().map(|name| Value::from(name).to_string()).collect();
        Ok(Self { headings, keys, is_simulated: export.is_simulated, file })
    }
}

impl<W: Write> Table<W> {
    pub fn header(&mut self) -> io::Result<()> {
        self.aside(self.headings.clone().into_iter().map(Datum::from))
    }

    /// A title or a note, which JSON has no place for.
    pub fn aside<'a>(&mut self, cells: impl IntoIterator<Item = Datum<'a>>) -> io::Result<()> {
        if matches!(self.file, File::Json { .. }) { Ok(()) } else { self.put(cells, None) }
    }

    pub fn gap(&mut self, rows: u32) -> io::Result<()> {
        (0..rows).try_for_each(|_| self.aside([]))
    }

    pub fn row<'a>(&mut self, cells: impl IntoIterator<Item = Datum<'a>>) -> io::Result<()> {
        self.put(cells, self.is_simulated.then_some(Datum::Flag(true)))
    }

    fn put<'a>(&mut self, cells: impl IntoIterator<Item = Datum<'a>>, last: Option<Datum<'a>>) -> io::Result<()> {
        let padded = cells.into_iter().chain(std::iter::repeat_with(|| Datum::Empty));
        let cells = padded.take(self.headings.len() - usize::from(last.is_some())).chain(last);
        match &mut self.file {
            File::Csv(writer) => {
                for cell in cells {
                    match &cell {
                        Datum::Text(text) => writer.write_field(&*inert(text))?,
                        other => writer.write_field(other.plain())?,
                    }
                }
                Ok(writer.write_record(None::<&[u8]>)?)
            }
            File::Json { writer, is_empty } => {
                let mut opening = if std::mem::take(is_empty) { "[\n{" } else { ",\n{" };
                for (key, cell) in self.keys.iter().zip(cells) {
                    write!(writer, "{}{key}:", std::mem::replace(&mut opening, ","))?;
                    match &cell {
                        Datum::Empty => writer.write_all(b"null")?,
                        Datum::Number(_) | Datum::Flag(_) => writer.write_all(cell.plain().as_bytes())?,
                        Datum::Text(_) | Datum::Date(_) => serde_json::to_writer(&mut *writer, cell.plain())?,
                    }
                }
                writer.write_all(b"}")
            }
            File::Xlsx { book, next_row, .. } => {
                if *next_row == MOST_ROW_NUMBER {
                    book.add_worksheet_with_streaming()
                        .and_then(|it| it.write_row(0, 0, &self.headings))
                        .map_err(failure)?;
                    *next_row = 1;
                }
                let sheet = book.worksheets_mut().last_mut().ok_or(io::ErrorKind::NotFound)?;
                (0..).zip(cells).try_for_each(|(column, cell)| cell.put(sheet, *next_row, column)).map_err(failure)?;
                *next_row += 1;
                Ok(())
            }
        }
    }

    pub fn finish(self) -> io::Result<W> {
        match self.file {
            File::Csv(writer) => writer.into_inner().map_err(|error| error.into_error()),
            File::Json { mut writer, is_empty } => {
                writer.write_all(if is_empty { b"[]\n" } else { b"\n]\n" })?;
                Ok(writer.into_inner()?)
            }
            File::Xlsx { mut book, writer, .. } => {
                book.save_to_writer_finish().map_err(failure)?;
                drop(book);
                let writer = Arc::into_inner(writer.0).ok_or(io::ErrorKind::ResourceBusy)?;
                Ok(writer.into_inner().unwrap_or_else(PoisonError::into_inner))
            }
        }
    }
}

fn distinct(headings: &[String]) -> Vec<String> {
    let mut taken = HashSet::new();
    let name = |heading: &String| {
        let heading = if heading.is_empty() { "column" } else { heading };
        let mut names = std::iter::once(heading.to_owned()).chain((2..).map(|count| format!("{heading}_{count}")));
        names.find(|name| taken.insert(name.clone())).unwrap_or_default()
    };
    headings.iter().map(name).collect()
}

fn failure(error: XlsxError) -> io::Error {
    if let XlsxError::IoError(error) = error { error } else { io::Error::other(error) }
}

impl<W: Write> Write for Shared<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).flush()
    }
}

impl<'a> Datum<'a> {
    pub fn number(number: impl ToString) -> Self {
        Self::Number(number.to_string().into())
    }

    /// To four decimals at most.
    pub fn figure(figure: Option<f64>) -> Self {
        figure.map(|figure| Self::number((figure * 1e4).round() / 1e4)).into()
    }

    pub fn of_cell(line: &'a Line, column: usize) -> Self {
        match (line.text(column), line.native(column)) {
            (text, Some(Native::Number)) => Self::Number(text.into()),
            (text, Some(Native::Date)) => Self::Date(text),
            (text, None) => text.into(),
        }
    }

    fn plain(&self) -> &str {
        match self {
            Self::Empty => "",
            Self::Text(text) | Self::Number(text) => text,
            Self::Date(text) => text,
            Self::Flag(true) => "true",
            Self::Flag(false) => "false",
        }
    }

    /// A string cell is never read as a formula, so its text needs no guard.
    fn put(&self, sheet: &mut Worksheet, row: u32, column: u16) -> Result<(), XlsxError> {
        let text = self.plain();
        match self {
            Self::Empty => Ok(sheet),
            Self::Flag(flag) => sheet.write_boolean(row, column, *flag),
            Self::Number(_) if let Ok(number) = text.parse::<f64>() => sheet.write_number(row, column, number),
            Self::Date(_) if let Ok(date) = ExcelDateTime::parse_from_str(text) => {
                let pattern = if text.contains(':') { "yyyy-mm-dd hh:mm:ss" } else { "yyyy-mm-dd" };
                sheet.write_datetime_with_format(
                    row,
                    column,
                    date,
                    &rust_xlsxwriter::Format::new().set_num_format(pattern),
                )
            }
            _ => sheet.write_string(row, column, &text[..text.floor_char_boundary(MOST_XLSX_CELL_CHARS)]),
        }
        .map(drop)
    }
}

impl<'a> From<&'a str> for Datum<'a> {
    fn from(text: &'a str) -> Self {
        if text.is_empty() { Self::Empty } else { Self::Text(text.into()) }
    }
}

impl From<String> for Datum<'_> {
    fn from(text: String) -> Self {
        if text.is_empty() { Self::Empty } else { Self::Text(text.into()) }
    }
}

impl From<Micros> for Datum<'_> {
    fn from(amount: Micros) -> Self {
        Self::Number(amount.decimal().into())
    }
}

impl<'a> From<&'a Value> for Datum<'a> {
    fn from(value: &'a Value) -> Self {
        match value {
            Value::String(text) => text.as_str().into(),
            Value::Number(number) => Self::number(number),
            Value::Bool(flag) => Self::Flag(*flag),
            _ => Self::Empty,
        }
    }
}

impl<'a, T: Into<Datum<'a>>> From<Option<T>> for Datum<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Empty, Into::into)
    }
}
