//! Validated inputs.
//!
//! Parsing turns what people type into one canonical form, so that equal inputs compare equal
//! and parsing a parsed entry changes nothing. An error names the cause and never repeats the value.

pub(crate) mod address;
pub(crate) mod country;
mod field;
mod name;
mod page;
pub(crate) mod phone;
#[cfg(test)]
mod tests;

use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub use field::{About, Field, UnknownField};
use unicode_normalization::UnicodeNormalization;

use crate::task::Shape;

/// One validated input. It serializes as a map of field to value.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Entry(Box<[(Field, Box<str>)]>);

/// Why a value was refused.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {cause}")]
pub struct EntryError {
    /// The field at fault.
    pub field: Field,
    /// What is wrong, and how to mend it.
    pub cause: &'static str,
}

impl Entry {
    /// Validates the text that `typed` gives for each field of `shape`.
    pub fn parse<'a>(shape: &Shape, typed: impl Fn(Field) -> Option<&'a str>) -> Result<Self, EntryError> {
        let typed = |field| typed(field).filter(|text| !is_blank(text));
        let expected = shape.optional.iter().filter(|field| **field == Field::Expected);
        let expected = expected.filter(|field| typed(**field).is_some_and(|text| !is_placeholder(text.trim())));
        let values = shape.required.iter().chain(expected).map(|&field| {
            let text = typed(field).ok_or(EntryError { field, cause: "a value is needed" })?;
            // The country only serves to read a national number; afterwards the number carries it.
            Ok((field, field.parse_in(text, shape.about, typed(Field::CountryCode))?.into()))
        });
        values.collect::<Result<_, _>>().map(Self)
    }

    /// The canonical value of one field.
    pub fn get(&self, field: Field) -> Option<&str> {
        self.iter().find(|(has, _)| *has == field).map(|(_, value)| value)
    }

    /// The fields and their values, in the order of the shape.
    pub fn iter(&self) -> impl Iterator<Item = (Field, &str)> {
        self.0.iter().map(|(field, value)| (*field, &**value))
    }

    /// The same without what is expected of the answer.
    pub fn question(&self) -> Self {
        Self(self.0.iter().filter(|(field, _)| *field != Field::Expected).cloned().collect())
    }

    /// Enough of the question to name a run by.
    pub(crate) fn opening(&self) -> Self {
        let cut = |(field, value): (Field, Box<str>)| {
            (field, if field == Field::Prompt { format!("{value:.200}").into() } else { value })
        };
        Self(self.question().0.into_iter().map(cut).collect())
    }

    pub(crate) fn empty() -> Self {
        Self(Box::default())
    }

    /// What is asked, on one line, for people to read.
    pub fn label(&self) -> String {
        self.iter()
            .filter(|(field, _)| *field != Field::Expected)
            .map(|(_, value)| value)
            .collect::<Vec<_>>()
            .join(" · ")
    }

    /// Equal for entries that differ only in letter case, which only a web server or a model tells apart.
    pub(crate) fn duplicate_key(&self) -> String {
        if self.get(Field::Url).or(self.get(Field::Prompt)).is_some() {
            self.label()
        } else {
            self.label().to_lowercase()
        }
    }

    /// Also expects what a repeat of it does, since a file may give each expected link a row.
    pub(crate) fn expect_too(&mut self, repeat: &Self) -> Result<(), EntryError> {
        if let Some(more) = repeat.get(Field::Expected) {
            let own = self.get(Field::Expected).unwrap_or_default();
            let new = more.split(' ').filter(|link| !own.split(' ').any(|known| known == *link));
            let all = own.split_whitespace().chain(new).collect::<Vec<_>>().join(" ");
            Field::Expected.check_length(all.len())?;
            self.0 = self.question().0.into_iter().chain([(Field::Expected, all.into())]).collect();
        }
        Ok(())
    }
}

/// Whether a cell shows nothing.
pub(crate) fn is_blank(text: &str) -> bool {
    text.chars().all(|c| c.is_whitespace() || field::is_invisible(c))
}

/// Whether text is what exports and vendors write where they have no value.
pub(crate) fn is_placeholder(text: &str) -> bool {
    let is_marker = |marker: &&str| text.eq_ignore_ascii_case(marker);
    !text.contains(char::is_alphanumeric) || ["n/a", "#n/a", "null", "none", "undefined"].iter().any(is_marker)
}

/// Lower-case letters and digits without accents, so that `E-Mail` and `email` compare equal.
pub(crate) fn squeeze(text: &str) -> String {
    text.nfkd().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

impl fmt::Debug for Entry {
    /// Names the fields only, so that personal data cannot reach a log.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter().map(|(field, _)| field)).finish()
    }
}

impl Serialize for Entry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

/// For stores reading back what they wrote. It does not validate, and a [`List`](crate::List)
/// cannot be made from the result.
impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct InOrder;

        impl<'de> Visitor<'de> for InOrder {
            type Value = Entry;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a map of fields")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Entry, A::Error> {
                std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Entry)
            }
        }

        deserializer.deserialize_map(InOrder)
    }
}
