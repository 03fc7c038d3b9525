//! Writes rows in each format, as they come.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{self, Write};

use serde_json::Value;

use super::{Export, Format};
use crate::money::Micros;
use crate::sheet::{Layout, Line, Native, inert};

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
    Json {
        writer: io::BufWriter<W>,
        is_empty: bool,
    },
    #[cfg(feature = "xlsx")]
    Xlsx(super::workbook::Workbook<W>),
}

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
            #[cfg(feature = "xlsx")]
            Format::Xlsx => File::Xlsx(super::workbook::Workbook::new(writer)?),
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
            #[cfg(feature = "xlsx")]
            File::Xlsx(book) => book.row(&self.headings, cells),
        }
    }

    pub fn finish(self) -> io::Result<W> {
        match self.file {
            File::Csv(writer) => writer.into_inner().map_err(|error| error.into_error()),
            File::Json { mut writer, is_empty } => {
                writer.write_all(if is_empty { b"[]\n" } else { b"\n]\n" })?;
                Ok(writer.into_inner()?)
            }
            #[cfg(feature = "xlsx")]
            File::Xlsx(book) => book.finish(),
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

    pub fn plain(&self) -> &str {
        match self {
            Self::Empty => "",
            Self::Text(text) | Self::Number(text) => text,
            Self::Date(text) => text,
            Self::Flag(true) => "true",
            Self::Flag(false) => "false",
        }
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
