//! What is kept of a call for the leaderboards. It says what happened, and leaves the rules to the fold.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::WINDOW;
use crate::attempt::Status;
use crate::books::Landing;
use crate::entry::Entry;
use crate::id::TeamId;
use crate::output::Verdict;
use crate::plan::{Duty, Plan};
use crate::store::{self, Parcel, StoreError};
use crate::task::Task;

/// One line of a leaderboard.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Line {
    pub task: Task,
    pub input: String,
    pub vendor: String,
    pub endpoint: String,
}

/// What many observations have in common.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Source {
    pub line: Line,
    pub team: TeamId,
    pub is_platform: bool,
}

/// They sort by request and then by time. The keys are short because there is one for every call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Observation {
    #[serde(rename = "r")]
    pub request: u64,
    /// In milliseconds since 1970.
    #[serde(rename = "t")]
    pub at: i64,
    #[serde(rename = "e")]
    pub event: Event,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Event {
    /// A call that no other vendor's answer had a say in, with its milliseconds.
    #[serde(rename = "f")]
    First(Ending, Option<u32>),
    /// A call that was made because others had not answered.
    #[serde(rename = "l")]
    Leftover(Ending, Option<u32>),
    /// A hit's score, its token efficiency, and whether it had the best score in a Battle.
    #[serde(rename = "s")]
    Score(u8, Option<u8>, Option<bool>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Ending {
    Hit,
    /// For a verifier, also an answer without a verdict.
    Miss,
    /// A server error, or no answer in time.
    Fault,
    /// A success by its status, which was neither a hit nor a miss.
    Unclear,
    /// A wrong request, a rate limit, a lack of credit, or a fault that may be ours.
    Excluded,
}

/// Keeps a request's hash from being matched against a guess.
#[derive(Serialize, Deserialize)]
pub(crate) struct RequestKey([u8; 32]);

/// Observations in the form that a parcel holds.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Observations(pub BTreeMap<Source, Vec<Observation>>);

impl Source {
    pub fn of(plan: &Plan, slot: usize, team: TeamId, is_platform: bool) -> Self {
        let (task, offer) = (plan.task_of(slot), plan.offer(slot));
        let shape = if plan.duty(slot) == Duty::Lookup { plan.shape() } else { &task.shapes()[0] };
        let line =
            Line { task, input: shape.to_string(), vendor: offer.vendor.clone(), endpoint: offer.endpoint.clone() };
        Self { line, team, is_platform }
    }
}

impl Ending {
    pub fn of(Landing { attempt, finding, closes, .. }: &Landing) -> Self {
        match (attempt.status, attempt.upstream_status) {
            (Status::Hit, _) if finding.is_some_and(|it| it.verdict == Some(Verdict::Unknown)) => Self::Miss,
            (Status::Hit, _) => Self::Hit,
            (Status::Miss, _) => Self::Miss,
            _ if closes.is_some() => Self::Excluded,
            (Status::Timeout, _) | (Status::Error, Some(500..)) => Self::Fault,
            (Status::Error, Some(200..300)) => Self::Unclear,
            _ => Self::Excluded,
        }
    }
}

impl RequestKey {
    pub fn random() -> Self {
        Self(rand::random())
    }

    pub fn hash(&self, entry: &Entry) -> u64 {
        let digest = Sha256::new_with_prefix(self.0).chain_update(entry.duplicate_key()).finalize();
        u64::from_le_bytes(std::array::from_fn(|at| digest[at]))
    }
}

impl Observations {
    pub fn add(&mut self, source: Source, observations: impl IntoIterator<Item = Observation>) {
        self.0.entry(source).or_default().extend(observations);
    }

    pub fn retain(&mut self, keeps: impl Fn(&Source, &Observation) -> bool) {
        self.0.retain(|source, observations| {
            observations.retain(|observation| keeps(source, observation));
            !observations.is_empty()
        });
    }

    pub fn times(&self) -> impl Iterator<Item = i64> {
        self.0.values().flatten().map(|observation| observation.at)
    }

    pub fn unpack(parcels: &[Parcel]) -> store::Result<Self> {
        let mut all = Self::default();
        for parcel in parcels {
            let groups: Vec<(Source, Vec<Observation>)> = serde_json::from_str(&parcel.text)
                .map_err(|error| StoreError::Damaged(format!("a parcel of observations: {error}")))?;
            groups.into_iter().for_each(|(source, observations)| all.add(source, observations));
        }
        Ok(all)
    }

    /// `None` if there are none.
    pub fn pack(&self, shelf: u16) -> Option<Parcel> {
        let keep_until = Timestamp::from_millisecond(self.times().max()?).ok()? + WINDOW;
        let text = serde_json::to_string(&Vec::from_iter(&self.0)).ok()?;
        Some(Parcel { place: store::Place { shelf, keep_until, id: rand::random() }, text })
    }
}
