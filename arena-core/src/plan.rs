//! Who is asked, in what order and at what price.

use std::collections::BTreeMap;
use std::fmt;

use rand::Rng;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use crate::entry::{Entry, Field};
use crate::money::Micros;
use crate::price::Basis;
use crate::task::Task;

/// The most vendors in one run.
pub(crate) const MOST_VENDORS: usize = 64;

/// How a list is put to its vendors.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Every vendor gets every entry.
    Battle,
    /// Each entry goes to one vendor after another until one answers.
    #[default]
    Waterfall,
}

/// Whose key pays for a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    /// The operator's key, charged to the team's credit.
    Platform,
    /// The team's key. The vendor bills them directly.
    OwnKey,
    /// No key is needed.
    Keyless,
}

/// One vendor's terms for one task and input shape.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Offer {
    /// The vendor's id.
    pub vendor: String,
    /// The vendor's name, for people to read.
    pub name: String,
    /// The endpoint's id.
    pub endpoint: String,
    /// Whose key pays.
    pub tier: Tier,
    /// What the vendor bills for.
    pub basis: Basis,
    /// The cost of one hit.
    pub estimate: Micros,
    /// Changes with the endpoint's request, mapping or price, but not with its key or address.
    pub(crate) fingerprint: String,
}

/// An endpoint that was left out.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Dropped {
    /// The vendor's id.
    pub vendor: String,
    /// The endpoint's id.
    pub endpoint: String,
    /// The reason, for people to read.
    pub why: String,
}

/// What a run does. A vendor's position in `offers` is its *slot*.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Plan {
    /// What is asked.
    pub task: Task,
    /// Battle or Waterfall.
    pub mode: Mode,
    /// The vendors: a Waterfall's in the order they are tried, a Battle's in a random one.
    pub offers: Vec<Offer>,
    /// The length of the list.
    pub entry_count: u32,
    /// The list's first entry, which names the run in a history.
    pub first_entry: Entry,
}

/// The choices that a quote is made under. The default is a Waterfall over every available vendor.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// Battle or Waterfall.
    pub mode: Mode,
    /// Vendor ids; all that are available if absent.
    pub vendors: Option<Vec<String>>,
    /// The ceiling; [`Limits::run_ceiling`](crate::settings::Limits::run_ceiling) if absent.
    pub max_cost: Option<Micros>,
    /// Try a Waterfall's vendors in the order given, and not cheapest first.
    pub keep_order: bool,
}

impl Options {
    /// Puts the offers in the order that the run will keep.
    pub(crate) fn arrange(&self, offers: &mut [Offer], rng: &mut impl Rng) {
        match self.mode {
            Mode::Battle => offers.shuffle(rng),
            Mode::Waterfall if self.keep_order => {}
            Mode::Waterfall => offers.sort_by_key(|offer| offer.estimate),
        }
    }
}

impl Offer {
    /// The part of `cost` that is taken from the team's credit.
    pub(crate) fn charge(&self, cost: Micros) -> Micros {
        if self.tier == Tier::Platform { cost } else { Micros::ZERO }
    }

    /// The credit set aside for one call.
    pub(crate) fn hold(&self) -> Micros {
        self.charge(self.estimate)
    }
}

impl Dropped {
    /// Each reason once, with its vendors.
    pub fn summarize(dropped: &[Self]) -> String {
        let mut by_reason: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        dropped.iter().for_each(|left| by_reason.entry(&left.why).or_default().push(&left.vendor));
        let reasons = by_reason.iter().map(|(why, vendors)| format!("{why} ({})", vendors.join(", ")));
        reasons.reduce(|all, next| format!("{all}; {next}")).unwrap_or_else(|| "none was chosen".into())
    }
}

impl Plan {
    /// The input fields that every entry has.
    pub fn fields(&self) -> Vec<Field> {
        self.first_entry.iter().map(|(field, _)| field).collect()
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Battle => "Battle",
            Self::Waterfall => "Waterfall",
        })
    }
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Platform => "team credit",
            Self::OwnKey => "own key",
            Self::Keyless => "no key needed",
        })
    }
}

/// A set of slots.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Slots(u64);

impl Slots {
    pub fn contains(self, slot: usize) -> bool {
        self.0 >> slot & 1 == 1
    }

    pub fn with(self, slot: usize) -> Self {
        Self(self.0 | 1 << slot)
    }

    pub fn without(self, others: Self) -> Self {
        Self(self.0 & !others.0)
    }

    pub fn first(self) -> Option<usize> {
        (self.0 != 0).then(|| self.0.trailing_zeros() as usize)
    }

    pub fn iter(mut self) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || self.first().inspect(|_| self.0 &= self.0 - 1))
    }
}

impl FromIterator<usize> for Slots {
    fn from_iter<I: IntoIterator<Item = usize>>(slots: I) -> Self {
        slots.into_iter().fold(Self::default(), Self::with)
    }
}
