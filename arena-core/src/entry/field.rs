//! The input fields, and the tidying that all of them share.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::{EntryError, address, country, is_placeholder, name, page, phone};

/// A kind of input value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "&str", try_from = "String")]
#[non_exhaustive]
pub enum Field {
    /// A first and a last name, without titles or credentials.
    FullName,
    /// A lower-case ASCII host name without `www.`.
    Domain,
    /// `https://www.linkedin.com/in/<slug>`, or `/company/<slug>` for a company.
    LinkedinUrl,
    /// A bare address with its domain in lower-case ASCII.
    Email,
    /// A number in E.164 form.
    Phone,
    /// The upper-case ISO 3166 code of the country that a national number belongs to.
    CountryCode,
    /// A company's name.
    Name,
    /// A job title.
    Title,
    /// The domain of the company that people work at.
    CompanyDomain,
    /// An upper-case ISO 3166 code.
    Country,
    /// A search in free text.
    Query,
    /// An `http` or `https` address, as a browser writes it.
    Url,
    /// The addresses and domains that a good answer has, with spaces between. No vendor is sent it.
    Expected,
    /// What a language model is asked, as it was written.
    Prompt,
}

/// Whom an input or a page is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum About {
    /// A person.
    Person,
    /// A company.
    Company,
    /// Anything else.
    Other,
}

impl Field {
    pub(crate) const ALL: [Self; 14] = [
        Self::FullName,
        Self::Domain,
        Self::LinkedinUrl,
        Self::Email,
        Self::Phone,
        Self::CountryCode,
        Self::Name,
        Self::Title,
        Self::CompanyDomain,
        Self::Country,
        Self::Query,
        Self::Url,
        Self::Expected,
        Self::Prompt,
    ];

    /// The name used in the API, the CLI and catalog files.
    pub fn name(self) -> &'static str {
        match self {
            Self::FullName => "full_name",
            Self::Domain => "domain",
            Self::LinkedinUrl => "linkedin_url",
            Self::Email => "email",
            Self::Phone => "phone",
            Self::CountryCode => "country_code",
            Self::Name => "name",
            Self::Title => "title",
            Self::CompanyDomain => "company_domain",
            Self::Country => "country",
            Self::Query => "q",
            Self::Url => "url",
            Self::Expected => "expected",
            Self::Prompt => "prompt",
        }
    }

    /// The name shown to people.
    pub fn label(self) -> &'static str {
        match self {
            Self::FullName => "Full name",
            Self::Domain | Self::CompanyDomain => "Company domain",
            Self::LinkedinUrl => "LinkedIn URL",
            Self::Email => "Email",
            Self::Phone => "Phone",
            Self::CountryCode => "Country code",
            Self::Name => "Company name",
            Self::Title => "Job title",
            Self::Country => "Country",
            Self::Query => "Query",
            Self::Url => "Address",
            Self::Expected => "Expected links",
            Self::Prompt => "Prompt",
        }
    }

    /// Whether nearly any text is a value, so that a value says nothing about which field it is.
    pub(crate) fn is_free_text(self) -> bool {
        matches!(self, Self::Name | Self::Title | Self::Query | Self::Prompt)
    }

    /// The canonical form of one value. A LinkedIn address is taken to be a person's.
    pub fn parse(self, text: &str) -> Result<String, EntryError> {
        self.parse_in(text, About::Person, None)
    }

    /// Whether the text could be a value, given what the rest of its row may add.
    pub(crate) fn could_be(self, text: &str, about: About) -> bool {
        match self {
            Self::Phone => text.bytes().filter(u8::is_ascii_digit).count() >= 6,
            _ => self.parse_in(text, about, None).is_ok(),
        }
    }

    pub(super) fn check_length(self, bytes: usize) -> Result<(), EntryError> {
        let (most_bytes, cause) = match self {
            Self::Expected => (32_000, "longer than 32,000 bytes"),
            Self::Prompt => (400_000, "longer than 400,000 bytes"),
            _ => (2_000, "longer than 2,000 bytes"),
        };
        if bytes > most_bytes { Err(EntryError { field: self, cause }) } else { Ok(()) }
    }

    pub(super) fn parse_in(self, text: &str, about: About, country: Option<&str>) -> Result<String, EntryError> {
        let refuse = |cause| EntryError { field: self, cause };
        self.check_length(text.len())?;
        // Spaces and line breaks mean something to a model.
        let text = if self == Self::Prompt { text.trim().replace("\r\n", "\n").into() } else { tidy(text) };
        if self != Self::Prompt && text.contains(char::REPLACEMENT_CHARACTER) {
            return Err(refuse("a character was lost when the text was saved; save it again as UTF-8"));
        }
        let value = match self {
            Self::FullName => name::person(&text),
            Self::Domain | Self::CompanyDomain => address::domain(&text),
            Self::LinkedinUrl => address::linkedin_page(&text, about),
            Self::Email => address::email(&text),
            Self::Phone => phone::e164(&text, country.map(tidy).as_deref()),
            Self::CountryCode | Self::Country => country::code(&text).map(str::to_owned),
            Self::Url => page::url(&text).map(String::from),
            Self::Expected => page::expected(&text),
            Self::Query if about == About::Other => Ok(text.into_owned()),
            Self::Prompt => Ok(text.into_owned()),
            Self::Name | Self::Title if text.contains("://") => Err("this is a web address"),
            Self::Name | Self::Title | Self::Query if is_placeholder(&text) => Err("this only marks a missing value"),
            Self::Name | Self::Title | Self::Query => Ok(text.into_owned()),
        }
        .map_err(refuse)?;
        self.check_length(value.len()).map(|()| value)
    }
}

/// Zero-width and direction marks that ride along when text is copied.
///
/// The two joiners are not among them: Persian and Indic names are spelled with those.
pub(super) fn is_invisible(c: char) -> bool {
    let marks = matches!(
        c,
        '\u{ad}' | '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}'
    );
    marks || (c.is_control() && !c.is_whitespace())
}

/// Single spaces, composed accents and nothing invisible.
pub(super) fn tidy(text: &str) -> Cow<'_, str> {
    let text = text.trim();
    if text.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic()) && !text.contains("  ") {
        return text.into();
    }
    let visible: String = text.chars().filter(|c| !is_invisible(*c)).nfc().collect();
    visible.split_whitespace().collect::<Vec<_>>().join(" ").into()
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Field {
    type Err = UnknownField;

    fn from_str(name: &str) -> Result<Self, UnknownField> {
        Self::ALL.into_iter().find(|field| field.name() == name).ok_or(UnknownField)
    }
}

impl TryFrom<String> for Field {
    type Error = UnknownField;

    fn try_from(name: String) -> Result<Self, UnknownField> {
        name.parse()
    }
}

impl From<Field> for &str {
    fn from(field: Field) -> Self {
        field.name()
    }
}

/// No field has the given name.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("unknown field; choose from {}", Field::ALL.map(Field::name).join(", "))]
pub struct UnknownField;
