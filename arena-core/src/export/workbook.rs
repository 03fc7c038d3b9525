//! Writes rows to an Excel workbook, as they come.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError};

use rust_xlsxwriter::{ExcelDateTime, Format, Worksheet, XlsxError};

use super::table::Datum;
use crate::sheet::MOST_ROW_NUMBER;

const MOST_CELL_CHARS: usize = 32_767;

pub(super) struct Workbook<W> {
    book: Box<rust_xlsxwriter::Workbook>,
    next_row: u32,
    writer: Shared<W>,
}

/// The workbook takes its writer for good, so it gets a share of the caller's.
struct Shared<W>(Arc<Mutex<W>>);

impl<W: Write + Send + 'static> Workbook<W> {
    pub fn new(writer: W) -> io::Result<Self> {
        let (mut book, writer) = (Box::new(rust_xlsxwriter::Workbook::new()), Shared(Arc::new(Mutex::new(writer))));
        book.set_zip_compression_level(1).save_to_writer_start(Shared(writer.0.clone())).map_err(failure)?;
        book.add_worksheet_with_streaming().map_err(failure)?;
        Ok(Self { book, next_row: 0, writer })
    }
}

impl<W> Workbook<W> {
    /// A full worksheet goes on in another, under the same headings.
    pub fn row<'a>(&mut self, headings: &[String], cells: impl Iterator<Item = Datum<'a>>) -> io::Result<()> {
        if self.next_row == MOST_ROW_NUMBER {
            self.book.add_worksheet_with_streaming().and_then(|it| it.write_row(0, 0, headings)).map_err(failure)?;
            self.next_row = 1;
        }
        let sheet = self.book.worksheets_mut().last_mut().ok_or(io::ErrorKind::NotFound)?;
        (0..).zip(cells).try_for_each(|(column, cell)| put(&cell, sheet, self.next_row, column)).map_err(failure)?;
        self.next_row += 1;
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<W> {
        self.book.save_to_writer_finish().map_err(failure)?;
        drop(self.book);
        let writer = Arc::into_inner(self.writer.0).ok_or(io::ErrorKind::ResourceBusy)?;
        Ok(writer.into_inner().unwrap_or_else(PoisonError::into_inner))
    }
}

/// A string cell is never read as a formula, so its text needs no guard.
fn put(cell: &Datum<'_>, sheet: &mut Worksheet, row: u32, column: u16) -> Result<(), XlsxError> {
    let text = cell.plain();
    match cell {
        Datum::Empty => Ok(sheet),
        Datum::Flag(flag) => sheet.write_boolean(row, column, *flag),
        Datum::Number(_) if let Ok(number) = text.parse::<f64>() => sheet.write_number(row, column, number),
        Datum::Date(_) if let Ok(date) = ExcelDateTime::parse_from_str(text) => {
            let pattern = if text.contains(':') { "yyyy-mm-dd hh:mm:ss" } else { "yyyy-mm-dd" };
            sheet.write_datetime_with_format(row, column, date, &Format::new().set_num_format(pattern))
        }
        _ => sheet.write_string(row, column, &text[..text.floor_char_boundary(MOST_CELL_CHARS)]),
    }
    .map(drop)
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
