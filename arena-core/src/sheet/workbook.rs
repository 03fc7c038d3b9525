//! Excel workbooks.

use std::io::{self, Cursor, Read};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};
use zip::ZipArchive;

use super::{Hints, Imported, Line, MOST_COLUMNS, Native, Sheet, SheetError};
use crate::entry::squeeze;
use crate::task::Task;

const MOST_UNPACKED_BYTES: u64 = 400 << 20;

/// Takes the one worksheet that has the task's input. If several do, the user has to choose.
pub(super) fn import(bytes: &[u8], task: Task, hints: &Hints) -> Result<Imported, SheetError> {
    let mut workbook = Workbook::open(bytes)?;
    let names = workbook.names();
    let chosen: Vec<_> =
        names.iter().filter(|name| hints.sheet.as_ref().is_none_or(|it| squeeze(it) == squeeze(name))).collect();
    let (mut found, mut refusal) =
        (None, if chosen.is_empty() { SheetError::NoSuchSheet(names.clone()) } else { SheetError::Empty });
    for name in chosen {
        let imported = workbook.read(name).and_then(|sheet| sheet.import(task, hints));
        let is_beside_the_point = match &imported {
            Ok(imported) => imported.checked.entries().is_empty() && names.len() > 1,
            Err(error) => {
                matches!(error, SheetError::Empty | SheetError::NoColumns { .. } | SheetError::NoSuchColumn(_))
            }
        };
        match imported {
            Err(error) if is_beside_the_point && refusal == SheetError::Empty => refusal = error,
            _ if is_beside_the_point && hints.sheet.is_none() => {}
            _ if found.is_some() => return Err(SheetError::SeveralSheets(names)),
            _ => found = Some(imported.map(|imported| Imported { sheet: Some(name.clone()), ..imported })),
        }
    }
    found.unwrap_or(Err(refusal))
}

struct Workbook<'a>(Xlsx<Cursor<&'a [u8]>>);

impl<'a> Workbook<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self, SheetError> {
        // The sizes that an archive declares may be false, so it is unpacked once to count.
        let (mut archive, mut room) = (ZipArchive::new(Cursor::new(bytes)).map_err(unreadable)?, MOST_UNPACKED_BYTES);
        for index in 0..archive.len() {
            let mut part = archive.by_index(index).map_err(unreadable)?.take(room + 1);
            let size = io::copy(&mut part, &mut io::sink()).map_err(unreadable)?;
            room = room.checked_sub(size).ok_or(SheetError::UnpacksTooLarge)?;
        }
        Xlsx::new(Cursor::new(bytes)).map(Self).map_err(unreadable)
    }

    /// The worksheets that Excel shows.
    pub fn names(&self) -> Vec<String> {
        let is_shown =
            |sheet: &&calamine::Sheet| sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible;
        self.0.sheets_metadata().iter().filter(is_shown).map(|sheet| sheet.name.clone()).collect()
    }

    /// Cell by cell, because a range would take memory for every empty cell between two far corners.
    pub fn read(&mut self, name: &str) -> Result<Sheet, SheetError> {
        let (mut sheet, mut line) = (Sheet::default(), Line::new(0, []));
        let mut cells = self.0.worksheet_cells_reader(name).map_err(unreadable)?;
        while let Some(cell) = cells.next_cell().map_err(unreadable)? {
            let ((row, column), value) = (cell.get_position(), cell.get_value());
            if *value == DataRef::Empty {
                continue;
            }
            if row.saturating_add(1) != line.number {
                sheet.push(std::mem::replace(&mut line, Line::new(row.saturating_add(1), [])))?;
            }
            match column as usize {
                MOST_COLUMNS.. => return Err(SheetError::TooWide),
                column if column < line.len() => return Err(SheetError::NotAWorkbook),
                column => (line.len()..column).for_each(|_| line.push("", None)),
            }
            push(&mut line, value);
            sheet.has_room_for(&line)?;
        }
        sheet.push(line)?;
        Ok(sheet)
    }
}

fn push(line: &mut Line, value: &DataRef<'_>) {
    match value {
        DataRef::SharedString(text) => line.push(text, None),
        DataRef::String(text) | DataRef::DurationIso(text) => line.push(text, None),
        DataRef::DateTimeIso(text) => line.push(text, Some(Native::Date)),
        DataRef::Int(number) => line.push(&number.to_string(), Some(Native::Number)),
        DataRef::Float(number) => line.push(&number.to_string(), number.is_finite().then_some(Native::Number)),
        DataRef::Bool(flag) => line.push(if *flag { "TRUE" } else { "FALSE" }, None),
        // From 1 up to the last day that Excel has.
        DataRef::DateTime(time) if time.is_datetime() && (1.0..2_958_466.0).contains(&time.as_f64()) => {
            let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
            let clock = if time.as_f64().fract() == 0.0 {
                String::new()
            } else {
                format!(" {hour:02}:{minute:02}:{second:02}")
            };
            line.push(&format!("{year:04}-{month:02}-{day:02}{clock}"), Some(Native::Date));
        }
        DataRef::DateTime(span) => {
            let seconds = (span.as_f64() * 86_400.0).round() as i64;
            line.push(
                &format!("{}:{:02}:{:02}", seconds / 3600, (seconds / 60 % 60).abs(), (seconds % 60).abs()),
                None,
            );
        }
        DataRef::Error(error) => line.push(&error.to_string(), None),
        DataRef::Empty => line.push("", None),
    }
}

fn unreadable<E>(_: E) -> SheetError {
    SheetError::NotAWorkbook
}
