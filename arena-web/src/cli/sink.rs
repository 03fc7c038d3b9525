//! Where a command's result goes, and in what form.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use arena_core::sheet::inert;
use clap::ValueEnum;
use comfy_table::{CellAlignment, Table, presets};
use serde::Serialize;
use tempfile::TempPath;

use super::args::{Destination, Format};
use super::{BadInput, say};

/// Opened before anything is spent, so that a bad path is found in time.
pub struct Sink {
    pub format: Format,
    writer: BufWriter<Box<dyn Write + Send>>,
    /// A file takes its name only when it is whole.
    pending: Option<(TempPath, PathBuf)>,
}

impl Sink {
    pub fn open(destination: &Destination) -> Result<Self> {
        let sink = Self::for_run(destination)?;
        ensure!(sink.format != Format::Xlsx, BadInput("only a run can be written as XLSX".into()));
        Ok(sink)
    }

    pub fn for_run(destination: &Destination) -> Result<Self> {
        let path = destination.output.as_deref().filter(|path| *path != Path::new("-"));
        let by_extension = || Format::from_str(path?.extension()?.to_str()?, true).ok();
        let format = destination.format.or_else(by_extension).unwrap_or(if path.is_some() {
            Format::Csv
        } else {
            Format::Table
        });
        let (writer, pending): (Box<dyn Write + Send>, _) = match path {
            Some(path) => {
                let (file, pending) = create(path)
                    .map_err(|error| BadInput(format!("{} cannot be written: {}", path.display(), error.kind())))?;
                (Box::new(file), pending)
            }
            None if format == Format::Xlsx && io::stdout().is_terminal() => {
                return Err(BadInput("a workbook cannot be shown here; name a file with --output".into()).into());
            }
            None => (Box::new(io::stdout()), None),
        };
        Ok(Self { format, writer: BufWriter::with_capacity(64 << 10, writer), pending })
    }

    pub fn json(mut self, value: &impl Serialize) -> Result<()> {
        serde_json::to_writer_pretty(&mut self, value).map_err(io::Error::from)?;
        writeln!(self)?;
        self.finish()
    }

    /// Writes rows as CSV or as a table. A heading that begins with `>` marks a column of figures.
    pub fn rows<R: IntoIterator<Item = String>>(
        &mut self,
        headings: &[&str],
        rows: impl IntoIterator<Item = R>,
    ) -> Result<()> {
        let names = headings.iter().map(|heading| heading.trim_start_matches('>'));
        if self.format == Format::Csv {
            let mut csv = csv::Writer::from_writer(self);
            csv.write_record(names).map_err(io::Error::from)?;
            for row in rows {
                csv.write_record(row.into_iter().map(|cell| inert(&cell).into_owned())).map_err(io::Error::from)?;
            }
            return Ok(csv.flush()?);
        }
        Ok(writeln!(self, "{}", table(headings, rows))?)
    }

    pub fn finish(mut self) -> Result<()> {
        self.writer.flush()?;
        if let Some((temporary, path)) = self.pending {
            temporary.persist(&path).with_context(|| path.display().to_string())?;
            say!("Wrote {}", path.display());
        }
        Ok(())
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

fn create(path: &Path) -> io::Result<(File, Option<(TempPath, PathBuf)>)> {
    // A device or a pipe is written to, never replaced; a folder fails here.
    if path.exists() && !path.is_file() {
        return Ok((File::create(path)?, None));
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let (file, temporary) = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?.into_parts();
    Ok((file, Some((temporary, path))))
}

pub fn table<R: IntoIterator<Item = String>>(headings: &[&str], rows: impl IntoIterator<Item = R>) -> String {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(headings.iter().map(|heading| heading.trim_start_matches('>').to_uppercase()));
    for row in rows {
        table.add_row(row.into_iter().map(|cell| format!("{:.80}", plain(&cell))));
    }
    for (column, heading) in table.column_iter_mut().zip(headings) {
        column.set_padding((0, 2));
        if heading.starts_with('>') {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

/// Text without the characters that move a terminal's cursor or turn its lines round.
pub fn plain(text: &str) -> Cow<'_, str> {
    let is_active = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if text.contains(is_active) { text.replace(is_active, " ").into() } else { text.into() }
}
