//! What can be asked: each task's input shapes, output fields and examples.

mod enrich;
mod models;
mod web;

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::entry::{About, Field};
use crate::output::{Kind, OutputField};

/// The longest list of any task.
pub(crate) const MOST_ENTRIES: u32 = 100_000;
/// The longest list of a task whose every answer is itself a list.
const MOST_QUERIES: u32 = 1_000;

/// A question that several vendors can answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "&str", try_from = "String")]
#[non_exhaustive]
pub enum Task {
    /// `people.email.find`
    FindEmail,
    /// `people.phone.find`
    FindPhone,
    /// `people.enrich`
    EnrichPerson,
    /// `companies.enrich`
    EnrichCompany,
    /// `people.email.verify`
    VerifyEmail,
    /// `people.phone.verify`
    VerifyPhone,
    /// `people.identity.resolve`
    FindLinkedin,
    /// `people.search`
    FindPeople,
    /// `companies.similar`
    SimilarCompanies,
    /// `web.search`
    WebSearch,
    /// `web.news`
    News,
    /// `web.papers`
    Papers,
    /// `web.youtube`
    Youtube,
    /// `web.maps`
    Maps,
    /// `web.fetch`
    Fetch,
    /// `web.sitemap`
    Sitemap,
    /// `models.chat`
    Chat,
    /// What a judge is asked about one answer. It is never the task of a run.
    Grade,
    /// What a judge is asked about all the texts of one page. It is never the task of a run.
    ListFacts,
}

/// The arena that a task belongs to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Family {
    /// People and companies.
    Enrich,
    /// Searches, pages and sitemaps.
    Web,
    /// Language models.
    Model,
}

/// One accepted combination of input fields.
#[derive(Debug, PartialEq, Eq)]
pub struct Shape {
    /// The fields that every entry has.
    pub required: &'static [Field],
    /// The fields that an entry may add.
    pub optional: &'static [Field],
    /// Made-up rows, with a value for each required field.
    pub examples: &'static [&'static [&'static str]],
    /// Whom an entry names.
    pub about: About,
}

struct Spec {
    id: &'static str,
    label: &'static str,
    shapes: &'static [Shape],
    outputs: &'static [OutputField],
    max_entries: u32,
}

const fn shape(about: About, required: &'static [Field], examples: &'static [&'static [&'static str]]) -> Shape {
    Shape { required, optional: &[], examples, about }
}

const fn required(name: &'static str, kind: Kind) -> OutputField {
    OutputField { name, required: true, kind }
}

const fn optional(name: &'static str, kind: Kind) -> OutputField {
    OutputField { name, required: false, kind }
}

impl Family {
    /// Its tasks, in display order.
    pub fn tasks(self) -> impl Iterator<Item = Task> {
        Task::ALL.iter().copied().filter(move |task| task.family() == self)
    }

    /// The name used in the API and by stores.
    pub fn name(self) -> &'static str {
        match self {
            Self::Enrich => "enrich",
            Self::Web => "web",
            Self::Model => "model",
        }
    }
}

impl Task {
    /// Every task that can be run, in display order.
    pub const ALL: &[Self] = &[
        Self::FindEmail,
        Self::FindPhone,
        Self::EnrichPerson,
        Self::EnrichCompany,
        Self::VerifyEmail,
        Self::VerifyPhone,
        Self::FindLinkedin,
        Self::FindPeople,
        Self::SimilarCompanies,
        Self::WebSearch,
        Self::News,
        Self::Papers,
        Self::Youtube,
        Self::Maps,
        Self::Fetch,
        Self::Sitemap,
        Self::Chat,
    ];

    fn spec(self) -> &'static Spec {
        match self {
            Self::FindEmail => &enrich::FIND_EMAIL,
            Self::FindPhone => &enrich::FIND_PHONE,
            Self::EnrichPerson => &enrich::ENRICH_PERSON,
            Self::EnrichCompany => &enrich::ENRICH_COMPANY,
            Self::VerifyEmail => &enrich::VERIFY_EMAIL,
            Self::VerifyPhone => &enrich::VERIFY_PHONE,
            Self::FindLinkedin => &enrich::FIND_LINKEDIN,
            Self::FindPeople => &enrich::FIND_PEOPLE,
            Self::SimilarCompanies => &enrich::SIMILAR_COMPANIES,
            Self::WebSearch => &web::SEARCH,
            Self::News => &web::NEWS,
            Self::Papers => &web::PAPERS,
            Self::Youtube => &web::YOUTUBE,
            Self::Maps => &web::MAPS,
            Self::Fetch => &web::FETCH,
            Self::Sitemap => &web::SITEMAP,
            Self::Chat => &models::CHAT,
            Self::Grade => &models::GRADE,
            Self::ListFacts => &models::LIST_FACTS,
        }
    }

    /// The arena that it belongs to.
    pub fn family(self) -> Family {
        match self.id().split('.').next() {
            Some("web") => Family::Web,
            Some("models") => Family::Model,
            _ => Family::Enrich,
        }
    }

    /// Whether a judge can check its answers.
    pub fn is_judged(self) -> bool {
        matches!(self, Self::WebSearch | Self::News | Self::Papers | Self::Youtube | Self::Fetch)
    }

    /// The name used in the API, the CLI and catalog files.
    pub fn id(self) -> &'static str {
        self.spec().id
    }

    /// The name shown to people.
    pub fn label(self) -> &'static str {
        self.spec().label
    }

    /// The accepted inputs, most usual first.
    pub fn shapes(self) -> &'static [Shape] {
        self.spec().shapes
    }

    /// The fields of an answer. One that has all the required fields is a hit.
    pub fn outputs(self) -> &'static [OutputField] {
        self.spec().outputs
    }

    /// The fields of each row, if an answer is a list.
    pub fn row_fields(self) -> Option<&'static [OutputField]> {
        self.outputs().iter().find_map(|field| if let Kind::Rows(fields) = field.kind { Some(fields) } else { None })
    }

    /// Whether it answers with `rows`.
    pub fn is_list(self) -> bool {
        self.row_fields().is_some()
    }

    /// The rows that it asks for, and the most that it shows.
    pub(crate) fn most_rows(self) -> u32 {
        if self == Self::Fetch { 1 } else { 10 }
    }

    /// The longest list accepted.
    pub fn max_entries(self) -> u32 {
        self.spec().max_entries
    }

    /// The shape that takes exactly these fields, in any order.
    pub fn shape(self, fields: &[Field]) -> Result<&'static Shape, ShapeError> {
        let fits = |shape: &&Shape| {
            shape.required.iter().all(|field| fields.contains(field)) && fields.iter().all(|field| shape.takes(*field))
        };
        self.shapes().iter().find(fits).ok_or(ShapeError(self))
    }
}

impl Shape {
    /// The required fields, then the optional ones.
    pub fn fields(&self) -> impl Iterator<Item = Field> + use<'_> {
        self.required.iter().chain(self.optional).copied()
    }

    pub(crate) fn takes(&self, field: Field) -> bool {
        self.fields().any(|taken| taken == field)
    }
}

impl fmt::Display for Shape {
    /// The required fields, as in `full_name,domain`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.required.iter().map(|field| field.name()).collect::<Vec<_>>().join(","))
    }
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.id())
    }
}

impl FromStr for Task {
    type Err = UnknownTask;

    fn from_str(id: &str) -> Result<Self, UnknownTask> {
        Self::ALL.iter().copied().find(|task| task.id() == id).ok_or(UnknownTask)
    }
}

impl TryFrom<String> for Task {
    type Error = UnknownTask;

    fn try_from(id: String) -> Result<Self, UnknownTask> {
        id.parse()
    }
}

impl From<Task> for &str {
    fn from(task: Task) -> Self {
        task.id()
    }
}

/// No task has the given id.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("unknown task; choose one of {}", Task::ALL.iter().map(|task| task.id()).collect::<Vec<_>>().join(", "))]
pub struct UnknownTask;

/// The task takes no such combination of fields.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0} takes {shapes}", shapes = .0.shapes().iter().map(Shape::to_string).collect::<Vec<_>>().join(" or "))]
pub struct ShapeError(pub(crate) Task);
