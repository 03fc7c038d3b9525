//! Hints that an answer may be about someone else. None of them changes the answer.

use std::fmt;

use serde::Serialize;

use super::meaning::person_gist;
use super::{Output, text};
use crate::entry::{Entry, Field};
use crate::task::Task;

/// A reason to look at an answer twice.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Notice {
    /// The email is not at the domain that was asked about, or under it.
    DifferentDomain,
    /// The name or profile is not the one that was given.
    DifferentIdentity,
    /// Another vendor says something else about the same entry.
    Disagreement,
}

impl Notice {
    pub(crate) fn all(task: Task, entry: &Entry, output: &Output, vendors_differ: bool) -> Vec<Self> {
        let pair = |field: Field| entry.get(field).zip(text(output, field.name()));
        let is_elsewhere = |(domain, email): (&str, &str)| {
            !email.strip_suffix(domain).is_some_and(|before| before.ends_with(['@', '.']))
        };
        let is_someone_else = task == Task::EnrichPerson
            && (pair(Field::FullName).is_some_and(|(given, found)| person_gist(given) != person_gist(found))
                || pair(Field::LinkedinUrl).is_some_and(|(given, found)| given != found));
        let notices = [
            (Self::DifferentDomain, entry.get(Field::Domain).zip(text(output, "email")).is_some_and(is_elsewhere)),
            (Self::DifferentIdentity, is_someone_else),
            // Two searches are expected to list different people.
            (Self::Disagreement, vendors_differ && !task.is_list()),
        ];
        notices.into_iter().filter_map(|(notice, applies)| applies.then_some(notice)).collect()
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::DifferentDomain => "the address is at another domain",
            Self::DifferentIdentity => "the name or profile differs from the one given",
            Self::Disagreement => "vendors disagree",
        })
    }
}
