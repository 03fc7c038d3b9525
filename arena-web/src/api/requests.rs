//! What the API reads. An unknown member is refused, since a mistyped ceiling would otherwise be ignored.

use std::collections::BTreeMap;
use std::fmt;

use arena_core::export::{Form, Format};
use arena_core::sheet::{self, Column, Hints, Role};
use arena_core::{Checked, Family, Field, List, Micros, Options, QuoteId, RunId, Task, Thumb};
use axum::body::Bytes;
use axum::extract::Request;
use schemars::JsonSchema;
use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::replies::WireMode;
use crate::error::WebError;
use crate::extract::{self, Fields, LIST_BODY};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PlanRequest {
    capability: Task,
    /// One entry, such as `{"full_name": "Imke Tarrowby", "domain": "larkspur.example"}`. Give this, `identities` or `rows`.
    identity: Option<Identity>,
    #[schemars(with = "Option<Vec<Identity>>")]
    identities: Option<Identities>,
    /// `compare` asks every vendor, and `waterfall` one after another until one answers.
    #[serde(default)]
    mode: WireMode,
    /// Vendor ids; by default, all that are available.
    providers: Option<Vec<String>>,
    /// The ceiling, in millionths of a dollar.
    max_cost_micro: Option<Amount>,
    /// Ask a waterfall's vendors in the order given, and not cheapest first.
    #[serde(default)]
    keep_order: bool,
    /// Check each email or phone number that is found.
    #[serde(default)]
    auto_verify: bool,
    /// Go on after one that is invalid.
    #[serde(default)]
    until_valid: bool,
    verifiers: Option<Vec<String>>,
    /// Have a judge score each web answer.
    #[serde(default)]
    quality: bool,
    judge: Option<String>,
    /// Compare on only so many random entries.
    sample: Option<u32>,
    /// CSV, or text from a spreadsheet. The members after it say how to read that.
    rows: Option<String>,
    shape: Option<Vec<Field>>,
    #[serde(default)]
    columns: BTreeMap<Role, String>,
    sheet: Option<String>,
    #[serde(default)]
    has_header: bool,
    #[serde(default)]
    skip_problems: bool,
}

/// A plan whose input has been validated.
pub struct Submission {
    pub checked: Checked,
    pub columns: Vec<Column>,
    options: Options,
    skips_problems: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RatingRequest {
    /// It has to be given, so that an empty body clears nothing.
    #[serde(deserialize_with = "Option::deserialize")]
    #[schemars(with = "Option<Thumb>")]
    pub value: Option<Thumb>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReportRequest {
    pub reason: Option<String>,
    pub comment: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExportParams {
    #[serde(default)]
    pub form: Form,
    #[serde(default)]
    pub format: Format,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ResumeRequest {
    pub max_cost_micro: Option<Amount>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StartRequest {
    pub quote_id: QuoteId,
}

#[derive(Deserialize, JsonSchema)]
pub struct PageParams {
    pub after: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
pub struct HistoryParams {
    #[schemars(range(min = 1, max = 100))]
    limit: Option<u32>,
    pub arena: Option<Family>,
    pub before: Option<RunId>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "i64")]
#[schemars(extend("minimum" = 0))]
pub struct Amount(pub Micros);

type Identity = BTreeMap<Field, Option<String>>;

/// Stops reading once no task could take so many.
struct Identities(Vec<Identity>);

impl PlanRequest {
    /// Reads a JSON body, or a form with that JSON as `plan` beside a `file`.
    pub async fn read(request: Request) -> Result<Submission, WebError> {
        let (mut json, mut file) = (Bytes::new(), None);
        if extract::is_multipart(&request) {
            for part in Fields::of_upload(request, true).await?.0 {
                match part.name.as_str() {
                    "plan" => json = part.bytes,
                    "file" if file.is_none() => file = Some(part.bytes),
                    _ => return Err(WebError::invalid("a form has two parts: plan, which is JSON, and file")),
                }
            }
        } else {
            json = extract::body(request, LIST_BODY).await?;
        }
        Self::of_json(json, file).await
    }

    pub async fn of_json(json: Bytes, file: Option<Bytes>) -> Result<Submission, WebError> {
        extract::blocking(move || extract::json::<Self>(&json)?.check(file)).await
    }

    fn check(self, file: Option<Bytes>) -> Result<Submission, WebError> {
        let typed = |rows: Vec<Identity>| {
            let fields = |row: Identity| row.into_iter().filter_map(|(field, value)| Some((field.name(), value?)));
            Checked::typed(self.capability, rows.into_iter().map(fields)).map(|checked| (checked, Vec::new()))
        };
        let hints = Hints {
            shape: self.shape,
            columns: self.columns.into_iter().collect(),
            sheet: self.sheet,
            has_header: self.has_header,
        };
        let (checked, columns) = match (self.identity, self.identities, file.or(self.rows.map(Bytes::from))) {
            (Some(one), None, None) => typed(vec![one])?,
            (None, Some(Identities(many)), None) => typed(many)?,
            (None, None, Some(file)) => {
                sheet::import(&file, self.capability, &hints).map(|it| (it.checked, it.columns))?
            }
            _ => return Err(WebError::invalid("give one of identity, identities, rows and a file")),
        };
        let options = Options {
            mode: self.mode.into(),
            vendors: self.providers,
            max_cost: self.max_cost_micro.map(Into::into),
            keep_order: self.keep_order,
            verify: self.auto_verify,
            until_valid: self.until_valid,
            verifiers: self.verifiers,
            quality: self.quality,
            judge: self.judge,
            sample: self.sample,
            ..Options::default()
        };
        Ok(Submission { checked, columns, options, skips_problems: self.skip_problems })
    }
}

impl Submission {
    pub fn into_parts(mut self) -> Result<(List, Options), WebError> {
        if self.skips_problems {
            self.checked.skip_problems();
        }
        Ok((self.checked.into_list()?, self.options))
    }
}

impl HistoryParams {
    pub fn limit(&self) -> Result<u32, WebError> {
        Some(self.limit.unwrap_or(30))
            .filter(|limit| (1..=100).contains(limit))
            .ok_or_else(|| WebError::invalid("limit: expected 1 to 100"))
    }
}

impl TryFrom<i64> for Amount {
    type Error = String;

    fn try_from(micros: i64) -> Result<Self, String> {
        (0..=Micros::MAX.0)
            .contains(&micros)
            .then_some(Self(Micros(micros)))
            .ok_or_else(|| format!("expected 0 to {}", Micros::MAX.0))
    }
}

impl From<Amount> for Micros {
    fn from(amount: Amount) -> Self {
        amount.0
    }
}

impl<'de> Deserialize<'de> for Identities {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Identities {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of objects")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut rows: A) -> Result<Self, A::Error> {
        let most = Task::ALL.iter().map(|task| task.max_entries()).max().unwrap_or(0);
        while let Some(row) = rows.next_element()? {
            if self.0.len() == most as usize {
                return Err(de::Error::custom(arena_core::ListError::TooLong(most)));
            }
            self.0.push(row);
        }
        Ok(self)
    }
}
