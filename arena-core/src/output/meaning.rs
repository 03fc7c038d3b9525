//! What an answer says: its headline, its verdict, the contact in it, and whether two are the same.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Output, rows, text};
use crate::attempt::Subject;
use crate::entry::{Entry, EntryError, Field, squeeze};
use crate::plan::Plan;
use crate::task::Task;

const LEGAL_FORMS: [&str; 16] = [
    "ab",
    "ag",
    "bv",
    "co",
    "corp",
    "corporation",
    "gmbh",
    "inc",
    "incorporated",
    "limited",
    "llc",
    "ltd",
    "nv",
    "plc",
    "sa",
    "sas",
];

/// What a check made of an address or a number. They are ordered from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// It takes mail, or fits its country's numbering plan.
    Valid,
    /// Mail may not reach a person: a catch-all domain, a disposable address.
    Risky,
    /// The check could not tell.
    Unknown,
    /// It does not exist.
    Invalid,
}

impl Verdict {
    /// What the `verdict` field of an output may say.
    pub(super) const WORDS: [&str; 5] = ["valid", "invalid", "catch_all", "risky", "unknown"];

    /// The name used in the API and in exports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Valid => "valid",
            Self::Risky => "risky",
            Self::Unknown => "unknown",
            Self::Invalid => "invalid",
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// What the books need to know about a hit, without its content.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Finding {
    /// Equal for answers that say the same. For a contact, it is the subject of its verification.
    pub mark: Subject,
    pub can_be_checked: bool,
    pub verdict: Option<Verdict>,
}

impl Finding {
    /// Also gives the contact that a verifier would be asked about.
    pub fn of(plan: &Plan, slot: usize, output: &Output) -> (Self, Option<Entry>) {
        let task = plan.task_of(slot);
        let contact = task.contact(output).and_then(Result::ok);
        let gist = contact.as_ref().map_or_else(|| task.gist(output), Entry::duplicate_key);
        (Self { mark: plan.mark(&gist), can_be_checked: contact.is_some(), verdict: task.verdict(output) }, contact)
    }
}

impl Task {
    /// The few words that stand for an answer in a table.
    pub fn headline(self, output: &Output) -> String {
        let names: &[&str] = match self {
            Self::FindEmail => &["email"],
            Self::FindPhone => &["phone"],
            Self::EnrichPerson => &["full_name", "title", "company"],
            Self::EnrichCompany => &["name", "industry", "location"],
            Self::VerifyEmail => &[],
            Self::VerifyPhone => &["country_code", "line_type"],
            Self::FindLinkedin => &["linkedin_url"],
            Self::Chat => return format!("{:.160}", text(output, "text").unwrap_or_default()),
            Self::Fetch => {
                let page = rows(output).find_map(|row| text(row, "title").or(text(row, "text"))).unwrap_or_default();
                return format!("{:.160}", page.lines().next().unwrap_or_default());
            }
            _ => {
                let keys = ["name", "url", "domain", "email", "linkedin_url"];
                let name = |row| keys.into_iter().find_map(|key| text(row, key));
                return rows(output).filter_map(name).collect::<Vec<_>>().join("; ");
            }
        };
        let verdict = self.verdict(output).map(Verdict::name);
        verdict.into_iter().chain(names.iter().filter_map(|name| text(output, name))).collect::<Vec<_>>().join(" · ")
    }

    /// The verdict in the answer to a verification task. Only a vendor's explicit word makes an email invalid.
    pub fn verdict(self, output: &Output) -> Option<Verdict> {
        let is_valid = output.get("valid") == Some(&Value::Bool(true));
        Some(match (self, text(output, "verdict")) {
            (Self::VerifyEmail, Some("catch_all" | "risky")) => Verdict::Risky,
            (Self::VerifyEmail, Some("invalid")) => Verdict::Invalid,
            (Self::VerifyEmail, Some("valid")) => Verdict::Valid,
            (Self::VerifyEmail | Self::VerifyPhone, None) if is_valid => Verdict::Valid,
            (Self::VerifyEmail, _) => Verdict::Unknown,
            (Self::VerifyPhone, _) => Verdict::Invalid,
            _ => return None,
        })
    }

    /// The task that checks this one's answers.
    pub fn verifier(self) -> Option<Self> {
        match self {
            Self::FindEmail => Some(Self::VerifyEmail),
            Self::FindPhone => Some(Self::VerifyPhone),
            _ => None,
        }
    }

    /// The answer as an input of [the verifier](Task::verifier). A national number needs the country that came with it.
    pub(crate) fn contact(self, output: &Output) -> Option<Result<Entry, EntryError>> {
        Some(Entry::parse(&self.verifier()?.shapes()[0], |field: Field| text(output, field.name())))
    }

    /// An answer that the user knows to be right, as a vendor would give it. `None` if the text cannot be one.
    pub(crate) fn known_answer(self, text: &str) -> Option<Output> {
        let (name, field) = match self {
            Self::FindEmail => ("email", Field::Email),
            Self::FindPhone => ("phone", Field::Phone),
            Self::FindLinkedin => ("linkedin_url", Field::LinkedinUrl),
            Self::EnrichPerson => ("full_name", Field::FullName),
            Self::EnrichCompany => ("name", Field::Name),
            Self::VerifyEmail | Self::VerifyPhone => {
                let word = Some(squeeze(text)).filter(|word| ["valid", "invalid"].contains(&word.as_str()))?;
                return Some(Output::from_iter([if word == "valid" {
                    ("valid".into(), true.into())
                } else {
                    ("verdict".into(), word.into())
                }]));
            }
            _ => return None,
        };
        Some(Output::from_iter([(name.into(), field.parse(text).ok()?.into())]))
    }

    /// The part of an answer on which vendors can be expected to agree.
    fn gist(self, output: &Output) -> String {
        let field = |name| text(output, name).unwrap_or_default();
        match self {
            Self::EnrichPerson => person_gist(field("full_name")),
            Self::EnrichCompany => field("name")
                .split([' ', ','])
                .map(squeeze)
                .filter(|word| !LEGAL_FORMS.contains(&word.as_str()))
                .collect(),
            Self::VerifyEmail | Self::VerifyPhone => self.verdict(output).map_or("", Verdict::name).to_owned(),
            Self::FindPeople | Self::SimilarCompanies => {
                let keys =
                    if self == Self::FindPeople { ["linkedin_url", "email", "name"] } else { ["domain", "name", ""] };
                let mut keys: Vec<_> =
                    rows(output).filter_map(|row| keys.iter().find_map(|key| text(row, key))).map(squeeze).collect();
                keys.sort();
                keys.join(" ")
            }
            Self::FindEmail | Self::FindPhone | Self::FindLinkedin => squeeze(&self.headline(output)),
            // Links are compared one by one, and no two texts of a page are expected to be equal.
            _ => String::new(),
        }
    }
}

/// The first and last name, so that titles, middle names and accents make no difference.
pub(super) fn person_gist(name: &str) -> String {
    let name = Field::FullName.parse(name).unwrap_or_else(|_| name.to_owned());
    let mut words = name.split(' ');
    words.next().into_iter().chain(words.next_back()).map(squeeze).collect()
}
