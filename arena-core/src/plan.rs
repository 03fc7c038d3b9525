//! Who is asked, in what order and at what price.

use std::collections::BTreeMap;
use std::fmt;

use rand::Rng;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::attempt::Subject;
use crate::chat::{ChatOptions, Setup};
use crate::entry::{Entry, Field};
use crate::money::Micros;
use crate::origin::Origin;
use crate::price::Basis;
use crate::sheet::Layout;
use crate::task::{Shape, Task};

/// The most vendors in one run, verifiers and checks included.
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
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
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
    /// The chosen settings that a model cannot be sent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub not_applied: Vec<String>,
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

/// What a run does. A vendor's position in `offers`, and on through `verifiers` and the judge, is its *slot*.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Plan {
    /// What is asked.
    pub task: Task,
    /// Battle or Waterfall.
    pub mode: Mode,
    /// The vendors: a Waterfall's in the order they are tried, a Battle's in a random one.
    pub offers: Vec<Offer>,
    /// Who checks a found contact, in the order they are asked.
    pub verifiers: Vec<Offer>,
    /// The judge, once for each vendor's hits and, for pages, once more for the list of facts. Empty without quality checks.
    #[serde(default)]
    pub(crate) judges: Vec<Offer>,
    /// What models are given besides the prompt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chat: Option<Box<Setup>>,
    /// What it is part of, if anything.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    /// Some entries say which links they expect.
    #[serde(default)]
    pub has_expected: bool,
    /// Every found contact is checked, without being asked for.
    pub verify: bool,
    /// A Waterfall goes on after a contact that is invalid.
    pub until_valid: bool,
    /// The length of the list.
    pub entry_count: u32,
    /// The list's first entry, which names the run in a history. A long prompt is cut.
    pub first_entry: Entry,
    /// The form of the file that the list came from.
    pub(crate) layout: Option<Layout>,
    /// Keeps the marks in trails, which are not encrypted, from being matched against a guess.
    pub(crate) salt: [u64; 2],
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
    /// Check each email or phone number that is found, if the task finds any and a verifier is available.
    pub verify: bool,
    /// Verify, and let a Waterfall go on after a contact that is invalid.
    pub until_valid: bool,
    /// The verifiers' ids; all that are available if absent.
    pub verifiers: Option<Vec<String>>,
    /// Have each web answer scored, if the task has scores and a judge is available.
    pub quality: bool,
    /// `jev` or a `host/model`; [the usual one](crate::Vendors::judge) if absent.
    pub judge: Option<String>,
    /// Run a Battle on only so many entries, chosen at random. [`Arena::quote_rest`](crate::Arena::quote_rest) prices the others.
    pub sample: Option<u32>,
    /// For `models.chat`, whose vendors are written as `host/model`.
    pub chat: ChatOptions,
}

/// What the vendor in a slot is there for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Duty {
    Lookup,
    Verify,
    /// It scores the hits of this slot.
    Grade(usize),
    ListFacts,
}

impl Options {
    pub(crate) fn mode(&self) -> Mode {
        if self.sample.is_some() { Mode::Battle } else { self.mode }
    }

    /// Puts the offers in the order that the run will keep.
    pub(crate) fn arrange(&self, task: Task, offers: &mut [Offer], rng: &mut impl Rng) {
        match self.mode() {
            _ if task == Task::Chat && self.chat.blind => offers.shuffle(rng),
            Mode::Battle if task == Task::Chat => {}
            Mode::Battle => offers.shuffle(rng),
            Mode::Waterfall if self.keep_order => {}
            Mode::Waterfall => offers.sort_by_key(|offer| offer.estimate),
        }
    }
}

impl Offer {
    /// The vendor whose key it takes: for `host/model`, the host.
    pub fn seat(&self) -> &str {
        self.vendor.split('/').next().unwrap_or_default()
    }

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
    pub(crate) fn new(offer: &Offer, why: &str) -> Self {
        Self { vendor: offer.vendor.clone(), endpoint: offer.endpoint.clone(), why: why.to_owned() }
    }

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

    /// The same, and the one that only some may have.
    pub fn columns(&self) -> Vec<Field> {
        self.fields().into_iter().chain(self.has_expected.then_some(Field::Expected)).collect()
    }

    /// Who scores its answers, and what one score is quoted at.
    pub fn judge(&self) -> Option<&Offer> {
        self.judges.first()
    }

    /// The shape of its entries.
    pub fn shape(&self) -> &'static Shape {
        self.task.shape(&self.fields()).unwrap_or(&self.task.shapes()[0])
    }

    /// Whether its list came from a file, which an export then gives back.
    pub fn has_file(&self) -> bool {
        self.layout.is_some()
    }

    /// The vendor in a slot.
    ///
    /// # Panics
    ///
    /// If the plan has no such slot.
    pub fn offer(&self, slot: usize) -> &Offer {
        self.slots().nth(slot).expect("the plan has the slot")
    }

    /// A task has verifiers or a judge, and never both.
    pub(crate) fn duty(&self, slot: usize) -> Duty {
        match slot.checked_sub(self.offers.len()) {
            None => Duty::Lookup,
            Some(_) if self.judges.is_empty() => Duty::Verify,
            Some(lookup) if lookup < self.offers.len() => Duty::Grade(lookup),
            Some(_) => Duty::ListFacts,
        }
    }

    pub(crate) fn grade_slot(&self, lookup: usize) -> Option<usize> {
        (!self.judges.is_empty()).then_some(self.offers.len() + lookup)
    }

    pub(crate) fn facts_slot(&self) -> Option<usize> {
        (self.judges.len() > self.offers.len()).then_some(2 * self.offers.len())
    }

    pub(crate) fn is_judge(&self, slot: usize) -> bool {
        matches!(self.duty(slot), Duty::Grade(_) | Duty::ListFacts)
    }

    /// What the vendor in a slot is asked.
    pub fn task_of(&self, slot: usize) -> Task {
        match self.duty(slot) {
            Duty::Lookup => self.task,
            Duty::Verify => self.task.verifier().unwrap_or(self.task),
            Duty::Grade(_) => Task::Grade,
            Duty::ListFacts => Task::ListFacts,
        }
    }

    /// The fields that the vendor in a slot is given.
    pub(crate) fn fields_of(&self, slot: usize) -> Vec<Field> {
        if slot < self.offers.len() { self.fields() } else { self.task_of(slot).shapes()[0].required.to_vec() }
    }

    pub(crate) fn slots(&self) -> impl Iterator<Item = &Offer> {
        self.offers.iter().chain(&self.verifiers).chain(&self.judges)
    }

    pub(crate) fn slots_mut(&mut self) -> impl Iterator<Item = &mut Offer> {
        self.offers.iter_mut().chain(&mut self.verifiers).chain(&mut self.judges)
    }

    pub(crate) fn lookup_slots(&self) -> Slots {
        Slots::first_few(self.offers.len())
    }

    pub(crate) fn verifier_slots(&self) -> Slots {
        Slots::first_few(self.offers.len() + self.verifiers.len()).without(self.lookup_slots())
    }

    /// A number that stands for the gist of an answer within this run.
    pub(crate) fn mark(&self, gist: &str) -> Subject {
        let digest =
            Sha256::new().chain_update(self.salt.map(u64::to_le_bytes).as_flattened()).chain_update(gist).finalize();
        Subject(i64::from_le_bytes(std::array::from_fn(|at| digest[at])) | i64::MIN)
    }

    /// A shorter one, which is enough to tell the links of one entry apart.
    pub(crate) fn link_mark(&self, key: &str) -> u32 {
        self.mark(key).0 as u32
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
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Slots(u64);

impl Slots {
    pub const ALL: Self = Self(u64::MAX);

    pub fn only(slot: usize) -> Self {
        Self(1 << slot)
    }

    fn first_few(count: usize) -> Self {
        Self(!u64::MAX.unbounded_shl(count as u32))
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn contains(self, slot: usize) -> bool {
        self.0 >> slot & 1 == 1
    }

    pub fn with(self, slot: usize) -> Self {
        Self(self.0 | 1 << slot)
    }

    pub fn insert(&mut self, slot: usize) {
        *self = self.with(slot);
    }

    pub fn count(self) -> u32 {
        self.0.count_ones()
    }

    pub fn and(self, others: Self) -> Self {
        Self(self.0 | others.0)
    }

    pub fn within(self, others: Self) -> Self {
        Self(self.0 & others.0)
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
