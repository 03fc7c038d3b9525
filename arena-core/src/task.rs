//! What can be asked: each task's input shapes, output fields and examples.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::entry::Field;
use crate::output::{Kind, Output, OutputField};
use serde_json::Value;

/// The longest list of any task.
pub(crate) const MOST_ENTRIES: u32 = 100_000;

/// A question that several vendors can answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "&str", try_from = "String")]
#[non_exhaustive]
pub enum Task {
    /// `people.email.find`
    FindEmail,
    /// `people.phone.verify`
    VerifyPhone,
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
}

struct Spec {
    id: &'static str,
    label: &'static str,
    shapes: &'static [Shape],
    outputs: &'static [OutputField],
    max_entries: u32,
}

const NAME_AND_DOMAIN: Shape = Shape {
    required: &[Field::FullName, Field::Domain],
    optional: &[],
    examples: &[&["Imke Tarrowby", "larkspur.example"], &["Rafael Okonedo", "quarrylane.example"]],
};

const PROFILE: Shape = Shape {
    required: &[Field::LinkedinUrl],
    optional: &[],
    examples: &[
        &["https://www.linkedin.com/in/imke-tarrowby-example"],
        &["https://www.linkedin.com/in/rafael-okonedo-example"],
    ],
};

const PHONE: Shape = Shape {
    required: &[Field::Phone],
    optional: &[Field::CountryCode],
    examples: &[&["+1 202 555 0143"], &["+44 20 7946 0958"]],
};

const FIND_EMAIL: Spec = Spec {
    id: "people.email.find",
    label: "Find work email",
    shapes: &[NAME_AND_DOMAIN, PROFILE],
    outputs: &[
        OutputField::required("email", Kind::Email),
        OutputField::optional("confidence", Kind::Number),
        OutputField::optional("first_name", Kind::Text),
        OutputField::optional("last_name", Kind::Text),
        OutputField::optional("verified", Kind::Flag),
    ],
    max_entries: MOST_ENTRIES,
};

const VERIFY_PHONE: Spec = Spec {
    id: "people.phone.verify",
    label: "Verify phone number",
    shapes: &[PHONE],
    outputs: &[
        OutputField::required("valid", Kind::Flag),
        OutputField::optional("phone", Kind::Text),
        OutputField::optional("country_code", Kind::Text),
        OutputField::optional("line_type", Kind::Text),
        OutputField::optional("carrier", Kind::Text),
    ],
    max_entries: MOST_ENTRIES,
};

impl Task {
    /// Every task, in display order.
    pub const ALL: &[Self] = &[Self::FindEmail, Self::VerifyPhone];

    fn spec(self) -> &'static Spec {
        match self {
            Self::FindEmail => &FIND_EMAIL,
            Self::VerifyPhone => &VERIFY_PHONE,
        }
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

    /// The few words that stand for an answer in a table.
    pub fn headline(self, output: &Output) -> String {
        let text = |name: &str| output.get(name).and_then(Value::as_str);
        match self {
            Self::FindEmail => text("email").unwrap_or_default().to_owned(),
            Self::VerifyPhone => {
                let verdict = if output.get("valid") == Some(&Value::Bool(true)) { "valid" } else { "invalid" };
                [Some(verdict), text("country_code"), text("line_type")]
                    .into_iter()
                    .flatten()
                    .collect::<Vec<_>>()
                    .join(" · ")
            }
        }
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
