//! One call for one entry.

use std::fmt;
use std::ops::Range;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::feedback::{Rating, Report};
use crate::id::{ProcessId, QuoteId, RunId};
use crate::money::Micros;
use crate::output::Output;

/// What a call is about: an entry, by its position in the list, or a found contact, by a negative number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Subject(pub i64);

impl Subject {
    pub(crate) const CONTACTS: Range<Self> = Self(i64::MIN)..Self(0);

    /// The entry at this position, from 0.
    pub fn entry(index: u32) -> Self {
        Self(index.into())
    }

    pub(crate) fn entries(positions: Range<u32>) -> Range<Self> {
        Self::entry(positions.start)..Self::entry(positions.end)
    }

    /// Its position in the list, if it is an entry.
    pub fn index(self) -> Option<u32> {
        self.0.try_into().ok()
    }

    pub(crate) fn is_contact(self) -> bool {
        self.0 < 0
    }
}

/// One subject and one vendor, called or not. It is written as in `12-3`, with a contact in hexadecimal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Cell {
    /// What is asked about.
    pub subject: Subject,
    /// The vendor, as [`Plan::offer`](crate::Plan::offer) numbers them.
    pub slot: usize,
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.subject.0 {
            contact @ ..0 => write!(f, "{:016x}-{}", contact.cast_unsigned(), self.slot),
            index => write!(f, "{index}-{}", self.slot),
        }
    }
}

impl From<Cell> for String {
    fn from(cell: Cell) -> Self {
        cell.to_string()
    }
}

impl TryFrom<String> for Cell {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl std::str::FromStr for Cell {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let cell = text.split_once('-').and_then(|(subject, slot)| {
            let subject = u64::from_str_radix(subject, if subject.len() == 16 { 16 } else { 10 }).ok()?;
            Some(Self { subject: Subject(subject.cast_signed()), slot: slot.parse::<u8>().ok()?.into() })
        });
        cell.ok_or("expected the id of a result, such as 0-2")
    }
}

/// How far a dispatched call got.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It has not ended.
    Running,
    /// The vendor gave every required field.
    Hit,
    /// The vendor has no answer.
    Miss,
    /// The vendor refused, failed or could not be understood.
    Error,
    /// The deadline passed.
    Timeout,
    /// The run was stopped, and the call did not land in time.
    Cancelled,
    /// Its process was lost.
    Interrupted,
}

impl Status {
    /// The name used in the API.
    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Hit => "hit",
            Self::Miss => "miss",
            Self::Error => "error",
            Self::Timeout => "timeout",
            Self::Cancelled => "cancelled",
            Self::Interrupted => "interrupted",
        }
    }

    pub(crate) fn is_failure(self) -> bool {
        matches!(self, Self::Error | Self::Timeout)
    }
}

/// A dispatched call. It is stored before the call is sent, and again when the call ends.
#[derive(Debug, Clone, PartialEq)]
pub struct Attempt {
    /// Its run.
    pub run: RunId,
    /// Its place in the run.
    pub cell: Cell,
    /// The quote that funds it.
    pub quote: QuoteId,
    /// The process that sent it.
    pub process: ProcessId,
    /// When it was dispatched.
    pub started_at: Timestamp,
    /// Its quoted cost.
    pub estimate: Micros,
    /// The credit set aside while it runs.
    pub hold: Micros,
    /// How far it got.
    pub status: Status,
    /// What it cost the user; absent while it runs, and when that cannot be known.
    pub cost: Option<Micros>,
    /// What was taken from the team's credit.
    pub charge: Micros,
    /// The vendor's own time, without queueing, pacing or storage.
    pub duration_ms: Option<u32>,
    /// The vendor's HTTP status.
    pub upstream_status: Option<u16>,
    /// What came back.
    pub answer: Answer,
}

/// The personal part of an attempt, which a store must encrypt.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Answer {
    /// A hit's fields.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<Output>,
    /// The output was too long to keep whole.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
    /// The vendor's reply as it was sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raw: Option<String>,
    /// There was a reply, but no room to keep it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub raw_omitted: bool,
    /// Why the call failed, for people to read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// Its user's thumb.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rating: Option<Rating>,
    /// What its user says is wrong with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report: Option<Report>,
}

impl Answer {
    pub(crate) fn because(detail: impl Into<String>) -> Self {
        Self { detail: Some(detail.into()), ..Self::default() }
    }

    pub(crate) fn omit_raw(&mut self) {
        self.raw_omitted |= self.raw.take().is_some();
    }

    /// Roughly its size as JSON.
    pub(crate) fn bytes(&self) -> usize {
        let output = self.output.as_ref().map_or(0, crate::output::bytes);
        output + self.raw.as_ref().map_or(0, String::len)
    }
}

impl fmt::Debug for Answer {
    /// Leaves the content out, so that personal data cannot reach a log.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Answer").field("detail", &self.detail).finish_non_exhaustive()
    }
}
