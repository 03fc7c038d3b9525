//! Reads `INPUT`: a file, standard input, or one typed entry.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::Result;
use arena_core::chat::Attachment;
use arena_core::sheet::{self, Hints, Imported, SheetError};
use arena_core::{Checked, Entry, List};

use super::args::{Format, Input};
use super::sink::Sink;
use super::{BadInput, Exit, say};
use crate::api::replies::Validated;

const MOST_PROBLEMS_SHOWN: usize = 20;

pub fn check(input: &Input, mut sink: Sink) -> Result<Exit> {
    let checked = read(input)?;
    let (entries, problems) = (checked.entries(), checked.problems());
    if sink.format == Format::Json {
        sink.json(&Validated::new(&checked, None))?;
    } else {
        let fields = checked.shape().fields().filter(|field| entries.iter().any(|entry| entry.get(*field).is_some()));
        let fields: Vec<_> = fields.collect();
        if !fields.is_empty() {
            let row = |entry: &Entry| {
                fields.iter().map(|field| entry.get(*field).unwrap_or_default().to_owned()).collect::<Vec<_>>()
            };
            sink.rows(&fields.iter().map(|field| field.name()).collect::<Vec<_>>(), entries.iter().map(row))?;
        }
        sink.finish()?;
        problems.iter().for_each(|problem| say!("{problem}"));
        say!("Valid entries: {}. Rows with problems: {}.", entries.len(), problems.len());
    }
    Ok(if problems.is_empty() && !entries.is_empty() { Exit::Done } else { Exit::BadInput })
}

pub fn list(input: &Input, skip_problems: bool) -> Result<List> {
    let mut checked = read(input)?;
    let count = checked.problems().len();
    if input.file.is_some() && count > 0 {
        checked.problems().iter().take(MOST_PROBLEMS_SHOWN).for_each(|problem| say!("{problem}"));
        if count > MOST_PROBLEMS_SHOWN {
            say!("…and {} more; `arena check` lists them all.", count - MOST_PROBLEMS_SHOWN);
        }
        if !skip_problems {
            return Err(BadInput(format!(
                "rows with problems: {count}; mend them, or leave them out with --skip-problems"
            ))
            .into());
        }
        say!("Rows left out: {count}.");
        checked.skip_problems();
    }
    Ok(checked.into_list()?)
}

fn read(input: &Input) -> Result<Checked> {
    let Some(path) = &input.file else {
        let values: Option<Vec<_>> = input.values.iter().map(|value| value.split_once('=')).collect();
        let values = values.ok_or(BadInput("write --input as FIELD=VALUE".into()))?;
        return Ok(Checked::typed(input.task, [values])?);
    };
    let refuse = |cause: &dyn std::fmt::Display| BadInput(format!("{}: {cause}", path.display()));
    let hints = Hints {
        shape: input.shape.clone(),
        columns: input.columns.clone(),
        sheet: input.sheet.clone(),
        has_header: input.header,
    };
    let imported = sheet::import(&bytes(path).map_err(|error| refuse(&error))?, input.task, &hints);
    let Imported { checked, columns, sheet, .. } = imported.map_err(|error| match &error {
        SheetError::SeveralShapes(shapes) => {
            refuse(&format!("{error}; choose with --shape, as in --shape {}", shapes[0]))
        }
        SheetError::SeveralColumns { role, .. } => refuse(&format!("{error}; choose with --column {role}=COLUMN")),
        SheetError::SeveralSheets(_) => refuse(&format!("{error}; choose with --sheet")),
        SheetError::NoColumns { .. } => refuse(&format!("{error}; name them with --column FIELD=COLUMN")),
        _ => refuse(&error),
    })?;
    let used: Vec<_> = columns.iter().filter_map(|column| Some(format!("{} from {column}", column.role?))).collect();
    say!("Reading {}{}.", used.join(", "), sheet.map(|name| format!(" of the worksheet {name}")).unwrap_or_default());
    if checked.repeats() > 0 {
        say!("Rows that repeat an earlier one, and are bought once: {}.", checked.repeats());
    }
    Ok(checked)
}

pub fn attachment(path: &str) -> Result<Attachment> {
    Ok(Attachment::new(path, &bytes(Path::new(path))?)?)
}

/// One byte past the limit is enough to refuse a file.
fn bytes(path: &Path) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> =
        if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    source.take(sheet::MOST_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
