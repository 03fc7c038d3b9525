//! A vendor's answer in Arena's own fields.
//!
//! Every provider's output passes through here, so a value of the wrong kind (the `true` that
//! some vendors send for a withheld name, a starred-out address) can never make a hit.

mod meaning;
mod notice;
#[cfg(test)]
mod tests;

use jiff::Timestamp;
pub(crate) use meaning::Finding;
pub use meaning::Verdict;
pub use notice::Notice;
use serde_json::Value;

use crate::entry::{About, Field, address, is_placeholder, phone};
use crate::quality::{date, link};
use crate::task::Task;

/// Answer fields by name.
pub type Output = serde_json::Map<String, Value>;

const MOST_SNIPPET_CHARS: usize = 1_000;
const MOST_OUTPUT_BYTES: usize = 256 * 1024;

/// One field of a task's answer.
#[derive(Debug)]
pub struct OutputField {
    /// Its key in an [`Output`].
    pub name: &'static str,
    /// An answer without it is a miss. A row of a list needs only one of its required fields.
    pub required: bool,
    /// What it holds.
    pub kind: Kind,
}

/// What an output field holds.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Kind {
    /// Text.
    Text,
    /// Up to 1,000 characters on one line.
    Snippet,
    /// A day, as in `2026-04-27`. Where no single day can be known, the vendor's words go to `date_text`.
    Date,
    /// A whole `http` or `https` address, as a browser writes it.
    Link,
    /// An array that Arena itself has made.
    List,
    /// A vendor's own term, kept even if it is one like `none`.
    Word,
    /// An email address.
    Email,
    /// A number in E.164 form, or as the vendor wrote it if its country is not known.
    Phone,
    /// A bare host name.
    Domain,
    /// An `http` or `https` address.
    Website,
    /// The canonical address of a LinkedIn page.
    Linkedin(About),
    /// True or false.
    Flag,
    /// A number.
    Number,
    /// A number, or text such as `51-200`.
    Figure,
    /// `valid`, `invalid`, `catch_all`, `risky` or `unknown`.
    Verdict,
    /// Up to ten objects with these fields.
    Rows(&'static [OutputField]),
}

/// The usable output of a hit.
#[derive(Debug, PartialEq)]
pub(crate) struct Hit {
    pub output: Output,
    pub truncated: bool,
}

/// Keeps the task's fields that have usable values. `None` is a miss.
pub(crate) fn normalize(task: Task, given: Output, now: Timestamp) -> Option<Hit> {
    let mut room = Room { bytes: MOST_OUTPUT_BYTES, rows: task.most_rows() as usize, was_short: false, now };
    let output = room.fields(task.outputs(), given);
    let is_whole = task.outputs().iter().all(|field| !field.required || output.contains_key(field.name));
    is_whole.then_some(Hit { output, truncated: room.was_short })
}

/// What is left of the size that one answer may have.
struct Room {
    bytes: usize,
    rows: usize,
    was_short: bool,
    /// What "3 days ago" counts from.
    now: Timestamp,
}

impl Room {
    fn fields(&mut self, fields: &[OutputField], mut given: Output) -> Output {
        let country = text(&given, "country_code").map(str::to_owned);
        if let Some(said) = given.remove("date").filter(|said| said.is_string() || said.is_number()) {
            let said = said.as_str().map_or_else(|| said.to_string(), str::to_owned);
            let (name, value) =
                date::parse(&said, self.now).map_or(("date_text", said), |day| ("date", day.to_string()));
            given.insert(name.into(), value.into());
        }
        let field = |field: &OutputField| {
            Some((field.name.to_owned(), self.value(field.kind, given.remove(field.name)?, country.as_deref())?))
        };
        fields.iter().filter_map(field).collect()
    }

    fn value(&mut self, kind: Kind, value: Value, country: Option<&str>) -> Option<Value> {
        match (kind, value) {
            (Kind::Flag, whole @ Value::Bool(_)) | (Kind::List, whole @ Value::Array(_)) => Some(whole),
            (Kind::Number | Kind::Figure, number @ Value::Number(_)) => Some(number),
            (Kind::Number, Value::String(text)) => text.trim().parse().ok().map(Value::Number),
            (Kind::Phone, Value::Number(digits)) => self.value(kind, digits.to_string().into(), country),
            (Kind::Text, Value::Array(items)) => {
                let items = items.iter().filter_map(Value::as_str).collect::<Vec<_>>();
                self.value(kind, items.join(", ").into(), country)
            }
            (Kind::Rows(fields), Value::Array(rows)) => {
                let most_rows = self.rows;
                let rows = rows.into_iter().filter_map(|row| match row {
                    Value::Object(row) => Some(self.fields(fields, row)),
                    _ => None,
                });
                let names_something = |row: &Output| fields.iter().any(|it| it.required && row.contains_key(it.name));
                let rows: Vec<_> = rows.filter(names_something).take(most_rows).collect();
                (!rows.is_empty()).then(|| rows.into())
            }
            (_, Value::String(text)) => self.fit(canonical(kind, text.trim(), country)?),
            _ => None,
        }
    }

    fn fit(&mut self, mut text: String) -> Option<Value> {
        self.was_short |= text.len() > self.bytes;
        text.truncate(text.floor_char_boundary(self.bytes));
        self.bytes -= text.len();
        (!text.is_empty()).then(|| text.into())
    }
}

fn canonical(kind: Kind, text: &str, country: Option<&str>) -> Option<String> {
    // A long text may use stars for emphasis.
    let is_masked = text.len() < 200 && text.contains("***");
    match kind {
        Kind::Word | Kind::Date => Some(text.to_owned()),
        Kind::Link => link::parse(text).map(String::from),
        Kind::Verdict => Some(Verdict::WORDS.iter().find(|word| **word == text).map_or("unknown", |word| word).into()),
        _ if is_masked || is_placeholder(text) => None,
        Kind::Text | Kind::Figure => Some(text.to_owned()),
        Kind::Snippet => {
            let spaced = text.split_whitespace().flat_map(|word| word.chars().chain([' ']));
            Some(spaced.take(MOST_SNIPPET_CHARS).collect::<String>().trim_end().to_owned())
        }
        Kind::Email | Kind::Phone if text.contains('*') => None,
        Kind::Email => Field::Email.parse(text).ok().filter(|email| !email.starts_with("email_not_unlocked@")),
        Kind::Phone => phone::tidied(text, country),
        Kind::Domain => Field::Domain.parse(text).ok(),
        Kind::Website => address::website(text),
        Kind::Linkedin(about) => address::linkedin_page_or_handle(text, about),
        Kind::Flag | Kind::Number | Kind::List | Kind::Rows(_) => None,
    }
}

pub(crate) fn text<'a>(output: &'a Output, name: &str) -> Option<&'a str> {
    output.get(name)?.as_str()
}

/// The rows of a list task's answer.
pub fn rows(output: &Output) -> impl Iterator<Item = &Output> {
    output.get("rows").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_object)
}

/// Roughly the size of an output as JSON.
pub(crate) fn bytes(output: &Output) -> usize {
    let own: usize = output.iter().map(|(name, value)| name.len() + value.as_str().map_or(8, str::len)).sum();
    own + rows(output).map(bytes).sum::<usize>()
}
