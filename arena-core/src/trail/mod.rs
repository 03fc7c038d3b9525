//! What has happened to one subject, and so what is still owed to it.
//!
//! A Battle owes an entry every vendor it has not asked. A Waterfall owes the same, one at a
//! time, until a vendor answers or three have failed. A contact is owed its verifiers in that
//! way too, until one reaches a verdict.
//!
//! A trail holds no personal data, and a run's totals are a sum over its trails.

mod grades;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::attempt::{Cell, Status, Subject};
use crate::books::Landing;
use crate::feedback::Thumb;
use crate::money::Micros;
use crate::output::Verdict;
use crate::plan::{Mode, Plan, Slots};
use crate::quality::Measure;

const MOST_FAILURES: usize = 3;

/// The calls made for one subject. A store keeps it in its serde form.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trail {
    /// In slot order.
    steps: Vec<Step>,
    /// For an entry, the verification of each contact that was found for it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    checks: Vec<Check>,
    /// For an entry, the calls to the judge, in slot order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    grades: Vec<Step>,
    /// For a contact.
    #[serde(skip_serializing_if = "Option::is_none")]
    chain: Option<Chain>,
}

/// One call. Its keys are short because every commit rewrites the trails it touches.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Step {
    #[serde(rename = "n")]
    pub slot: usize,
    #[serde(rename = "s")]
    pub status: Status,
    #[serde(rename = "c", default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<Micros>,
    /// Of a hit.
    #[serde(rename = "t", default, skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u32>,
    #[serde(rename = "m", default, skip_serializing_if = "Option::is_none")]
    pub mark: Option<Subject>,
    /// What a verifier said.
    #[serde(rename = "v", default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    #[serde(rename = "q", default, skip_serializing_if = "Option::is_none")]
    pub measure: Option<Box<Measure>>,
    #[serde(rename = "r", default, skip_serializing_if = "Option::is_none")]
    pub thumb: Option<Thumb>,
    /// It was a Try.
    #[serde(rename = "u", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_manual: bool,
    /// A verifier or judge turned it away unbilled, for a reason that says nothing about the answer, so it is still owed.
    #[serde(rename = "x", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_void: bool,
    /// Names the dispatch until it is settled, so that a repeated commit can be told from a second call.
    #[serde(rename = "k", default, skip_serializing_if = "Option::is_none")]
    pub ticket: Option<u32>,
}

/// An entry's copy of how a contact's verification stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Check {
    pub contact: Subject,
    /// Absent until the verification has ended.
    pub verdict: Option<Verdict>,
    /// It all falls to the entry that found the contact first.
    pub cost: Option<Micros>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Chain {
    verifiers: Slots,
    /// One hit of each entry that waits for the verdict.
    finders: Vec<Cell>,
}

/// Asks for one call: to the first of `slots` that is still open.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Want {
    pub subject: Subject,
    pub slots: Slots,
    /// It follows an earlier step, and so yields to entries that have had none.
    pub later: bool,
}

impl Trail {
    pub(crate) fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// Its steps and its quality checks.
    pub(crate) fn calls(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().chain(&self.grades)
    }

    pub(crate) fn step(&self, slot: usize) -> Option<&Step> {
        self.calls().find(|step| step.slot == slot)
    }

    pub(crate) fn record(&mut self, landing: &Landing, plan: &Plan, is_manual: bool) {
        let Landing { attempt, finding, .. } = landing;
        let slot = attempt.cell.slot;
        let step = Step {
            slot,
            status: attempt.status,
            cost: attempt.cost,
            duration_ms: finding.and(attempt.duration_ms),
            mark: finding.map(|finding| finding.mark),
            verdict: finding.and_then(|finding| finding.verdict),
            measure: landing.measure.clone().map(Box::new),
            thumb: None,
            is_manual: is_manual || self.step(slot).is_some_and(|step| step.is_manual),
            is_void: (self.chain.is_some() || plan.is_judge(slot)) && landing.closes.is_some(),
            ticket: matches!(attempt.status, Status::Running | Status::Interrupted).then_some(landing.ticket),
        };
        let steps = if plan.is_judge(slot) { &mut self.grades } else { &mut self.steps };
        match steps.binary_search_by_key(&slot, |step| step.slot) {
            Ok(at) => steps[at] = step,
            Err(at) => steps.insert(at, step),
        }
    }

    pub(crate) fn rate(&mut self, slot: usize, thumb: Option<Thumb>) {
        self.steps.iter_mut().filter(|step| step.slot == slot).for_each(|step| step.thumb = thumb);
    }

    /// What its ended calls and its share of verifications cost, unless some of that is not known.
    pub(crate) fn cost(&self) -> Option<Micros> {
        let ended = self.calls().filter(|step| step.status != Status::Running);
        ended.map(|step| step.cost).chain(self.checks.iter().map(|check| check.cost)).sum()
    }

    /// The slots that may yet be called without anyone asking for them.
    pub(crate) fn owed(&self, plan: &Plan) -> Slots {
        let is_over = match &self.chain {
            Some(_) => self.decision().is_some(),
            None => self.hits().any(|hit| !plan.until_valid || self.check(hit).is_none_or(Check::has_passed)),
        };
        let made = || self.steps.iter().filter(|step| !step.is_void);
        if self.is_serial(plan) && (is_over || made().filter(|step| step.status.is_failure()).count() >= MOST_FAILURES)
        {
            return Slots::default();
        }
        let slots = self.chain.as_ref().map_or_else(|| plan.lookup_slots(), |chain| chain.verifiers);
        slots.without(made().map(|step| step.slot).collect())
    }

    /// Whether its next call depends on one that has not ended. A Try holds nothing up.
    pub(crate) fn is_busy(&self, plan: &Plan) -> bool {
        let is_open = |step: &Step| {
            step.status == Status::Running
                || (plan.until_valid && self.check(step).is_some_and(|it| it.verdict.is_none()))
        };
        self.is_serial(plan) && self.steps.iter().any(|step| !step.is_manual && is_open(step))
    }

    /// The calls to ask for now. Asking twice does no harm, since only one is granted.
    pub(crate) fn wants(&self, subject: Subject, plan: &Plan) -> impl Iterator<Item = Want> + use<> {
        let owed = if self.is_busy(plan) { Slots::default() } else { self.owed(plan) };
        let is_serial = self.is_serial(plan);
        let later = is_serial && (self.chain.is_some() || !self.steps.is_empty());
        let want = move |slot| Want { subject, slots: if is_serial { owed } else { Slots::only(slot) }, later };
        owed.iter().take(if is_serial { 1 } else { usize::MAX }).map(want)
    }

    fn is_serial(&self, plan: &Plan) -> bool {
        self.chain.is_some() || plan.mode == Mode::Waterfall
    }
}

/// An entry's hits.
impl Trail {
    pub(crate) fn hits(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| step.status == Status::Hit)
    }

    pub(crate) fn check(&self, hit: &Step) -> Option<Check> {
        self.checks.iter().find(|check| Some(check.contact) == hit.mark).copied()
    }

    pub(crate) fn note(&mut self, check: Check) {
        self.checks.retain(|other| other.contact != check.contact);
        self.checks.push(check);
    }

    /// What the verification of a hit's contact came to.
    pub(crate) fn verdict(&self, hit: &Step) -> Option<Verdict> {
        self.check(hit)?.verdict
    }

    pub(crate) fn is_kept(&self, step: &Step) -> bool {
        step.status == Status::Hit && step.thumb != Some(Thumb::Down) && self.verdict(step) != Some(Verdict::Invalid)
    }

    /// The kept hit to go by: one with a thumbs-up, else the best verified or scored, else the one most vendors agree with.
    pub(crate) fn answer(&self, plan: &Plan) -> Option<&Step> {
        self.hits().filter(|hit| self.is_kept(hit)).min_by_key(|hit| {
            let agreeing = self.hits().filter(|other| other.mark == hit.mark).count();
            let score = plan.grade_slot(hit.slot).and_then(|slot| self.measure(slot)?.percent);
            let is_undecided = hit.verdict == Some(Verdict::Unknown);
            (
                hit.thumb.is_none(),
                self.verdict(hit).unwrap_or(Verdict::Unknown),
                is_undecided,
                Reverse((score, agreeing)),
            )
        })
    }

    /// Whether the entry has a kept hit.
    pub(crate) fn has_answer(&self) -> bool {
        self.hits().any(|hit| self.is_kept(hit))
    }

    /// Whether the entry has hits that say different things.
    pub(crate) fn has_disagreement(&self) -> bool {
        self.hits().zip(self.hits().skip(1)).any(|(one, next)| one.mark != next.mark)
    }
}

/// A contact's verification.
impl Trail {
    /// Begins the verification, or lets one more entry wait for it.
    pub(crate) fn enlist(&mut self, finder: Cell, verifiers: Slots, plan: &Plan) {
        if self.chain.is_none() || self.conclusion(plan).is_none() {
            let chain = self.chain.get_or_insert_default();
            chain.verifiers = verifiers;
            if chain.finders.iter().all(|other| other.subject != finder.subject) {
                chain.finders.push(finder);
            }
        }
    }

    pub(crate) fn finders(&self) -> &[Cell] {
        self.chain.as_ref().map_or(&[], |chain| &chain.finders)
    }

    /// The step that reached a verdict.
    pub(crate) fn decision(&self) -> Option<&Step> {
        self.steps.iter().find(|step| step.verdict.is_some_and(|verdict| verdict != Verdict::Unknown))
    }

    /// The verdict, which is unknown if every verifier was asked in vain.
    fn conclusion(&self, plan: &Plan) -> Option<Verdict> {
        let is_exhausted = || !self.is_busy(plan) && self.owed(plan).is_empty();
        self.decision().and_then(|step| step.verdict).or_else(|| is_exhausted().then_some(Verdict::Unknown))
    }

    pub(crate) fn check_for(&self, contact: Subject, entry: Subject, plan: &Plan) -> Check {
        let was_first = self.finders().first().is_some_and(|finder| finder.subject == entry);
        Check {
            contact,
            verdict: self.conclusion(plan),
            cost: if was_first { self.cost() } else { Some(Micros::ZERO) },
        }
    }
}

impl Check {
    fn has_passed(self) -> bool {
        self.verdict.is_some_and(|verdict| verdict != Verdict::Invalid)
    }
}

/// Every call that is owed, for a job that may call the `open` slots of a run with none in flight.
pub(crate) fn wants<'a>(
    plan: &'a Plan,
    open: Slots,
    trails: &'a BTreeMap<Subject, Trail>,
) -> impl Iterator<Item = Want> + 'a {
    let contacts = trails.range(Subject::CONTACTS).map(|(subject, _)| *subject);
    let untouched = Trail::default();
    contacts.chain((0..plan.entry_count).map(Subject::entry)).flat_map(move |subject| {
        let trail = trails.get(&subject).unwrap_or(&untouched);
        trail.wants(subject, plan).chain(trail.grade_wants(subject, plan, open, None))
    })
}
