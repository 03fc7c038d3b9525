//! A started quote, with running totals so that no reader has to add up its attempts.

mod census;
mod chat;
mod mean;
mod tally;
mod web;

use std::fmt;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use self::census::Census;
pub use self::census::Filter;
pub use self::chat::ChatTally;
pub use self::mean::Mean;
pub use self::tally::Tally;
pub use self::web::WebTally;
use crate::attempt::Subject;
use crate::comparison::Ballot;
use crate::feedback::Evaluation;
use crate::id::{Caller, PassId, ProcessId, QuoteId, RunId};
use crate::money::Micros;
use crate::plan::{Duty, Offer, Plan, Slots};
use crate::quote::{Purpose, Quote};
use crate::task::Family;
use crate::trail::Trail;

/// Where a run stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    /// Priced, and not started.
    Quoted,
    /// Calls are being made.
    Running,
    /// Every call that could be made was made.
    Completed,
    /// Its user stopped it.
    Cancelled,
    /// Its process ended first.
    Interrupted,
    /// A fault in Arena or its store ended it.
    Failed,
}

/// Why a vendor gets no more calls in a run, until it is resumed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Closure {
    /// Another call would pass the ceiling.
    Ceiling,
    /// The team's credit does not cover another call.
    Credit,
    /// The vendor refused the key.
    BadKey,
    /// The account with the vendor has run out.
    VendorCredit,
    /// The vendor kept asking for a pause.
    RateLimited,
    /// No connection could be made.
    Unreachable,
    /// The vendor has lost its key or left the catalog.
    Unavailable,
    /// The day's budget of quality checks is spent.
    DailyChecks,
}

/// The execution of one quote by one process.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Job {
    pub quote: QuoteId,
    pub purpose: Purpose,
    pub process: ProcessId,
    /// What it was started with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pass: Option<PassId>,
    /// By slot. They are its own quote's, since another job of the run may have been quoted on another key.
    pub terms: Vec<Terms>,
    /// The slots that it may still call.
    pub open: Slots,
    pub ceiling: Micros,
    /// Settled costs, and the estimates of calls whose cost is unknown.
    pub spent: Micros,
    /// The estimates of calls in flight.
    pub in_flight: Micros,
    pub stopping: bool,
    /// When it began, and the run's progress then.
    pub began: (Timestamp, u32),
}

/// What one call counts for while it is in flight.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Terms {
    pub estimate: Micros,
    pub hold: Micros,
}

/// A run and its totals. A store keeps it encrypted, in its serde form.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Run {
    /// Its id.
    pub id: RunId,
    /// The only one who can read it.
    pub caller: Caller,
    /// What it does.
    pub plan: Plan,
    /// When it started.
    pub created_at: Timestamp,
    /// When it is deleted. See also [`Run::expires_at`].
    pub keep_until: Timestamp,
    /// Totals by slot.
    pub tallies: Vec<Tally>,
    /// Entries with a hit.
    pub found: u32,
    /// Its user's verdict on it.
    pub evaluation: Option<Evaluation>,
    /// The ceiling of its latest start or Resume.
    pub ceiling: Micros,
    /// Of a sample: the run over the rest of its list, once that has started.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rest: Option<RunId>,
    /// Grows with every change.
    pub version: u64,
    /// What the last job to end left of its ceiling.
    pub(crate) unspent: Micros,
    /// Entries that have had no call.
    pub(crate) untouched: u32,
    #[serde(default)]
    pub(crate) ballot: Ballot,
    pub(crate) census: Census,
    pub(crate) jobs: Vec<Job>,
    /// Its state once it has no job.
    pub(crate) ending: RunState,
    pub(crate) raw_bytes: u64,
    pub(crate) largest_answer: usize,
}

impl Run {
    /// The first day of the year 9999.
    pub(crate) const NEVER: Timestamp = Timestamp::constant(253_370_764_800, 0);

    /// When it is deleted, unless it is kept until its user deletes it.
    pub fn expires_at(&self) -> Option<Timestamp> {
        Some(self.keep_until).filter(|until| *until < Self::NEVER)
    }

    /// Whether it is the kind of run that [advice](crate::Arena::advise) comes from.
    pub fn can_advise(&self) -> bool {
        self.plan.mode == crate::Mode::Battle
            && self.plan.entry_count > 1
            && self.plan.chat.is_none()
            && !self.is_running()
    }

    /// The run that a quote would start.
    pub(crate) fn quoted(quote: &Quote, created_at: Timestamp, keep_until: Timestamp) -> Self {
        let plan = quote.plan.clone();
        let mut tallies = vec![Tally::default(); plan.slots().count()];
        tallies[..plan.offers.len()].iter_mut().for_each(|tally| tally.waiting = plan.entry_count);
        Self {
            id: quote.run,
            caller: quote.caller,
            created_at,
            keep_until,
            tallies,
            found: 0,
            census: Census::new(plan.entry_count),
            evaluation: None,
            ballot: Ballot::default(),
            ceiling: quote.ceiling,
            rest: None,
            version: 0,
            unspent: quote.ceiling,
            untouched: plan.entry_count,
            jobs: Vec::new(),
            ending: RunState::Quoted,
            raw_bytes: 0,
            largest_answer: 0,
            plan,
        }
    }

    /// Whether the quote's verifiers stand where the run's do. Another quote may have added some since.
    pub(crate) fn fits(&self, quote: &Quote) -> bool {
        self.plan.slots().zip(quote.plan.slots()).all(|(own, quoted)| own.endpoint == quoted.endpoint)
    }

    /// Adds a job. A start or a Resume also sets the run's prices and ceiling, and reopens the vendors it pays for.
    pub(crate) fn begin(&mut self, quote: &Quote, process: ProcessId, now: Timestamp) {
        let added = quote.plan.verifiers.iter().skip(self.plan.verifiers.len());
        self.plan.verifiers.extend(added.cloned());
        self.tallies.resize_with(self.plan.slots().count(), Tally::default);
        if quote.purpose.is_main() {
            self.plan.slots_mut().zip(quote.plan.slots()).for_each(|(own, quoted)| own.clone_from(quoted));
            let priced = quote.priced();
            for (slot, tally) in self.tallies.iter_mut().enumerate() {
                tally.closed = (!priced.contains(slot)).then_some(Closure::Unavailable);
            }
            self.ceiling = quote.ceiling;
        }
        self.version += 1;
        self.jobs.push(Job {
            quote: quote.id,
            purpose: quote.purpose,
            process,
            pass: quote.caller.pass,
            terms: quote.plan.slots().map(|offer| Terms { estimate: offer.estimate, hold: offer.hold() }).collect(),
            open: quote.priced(),
            ceiling: quote.ceiling,
            spent: Micros::ZERO,
            in_flight: Micros::ZERO,
            stopping: false,
            began: (now, 0),
        });
        let (job, progress) = (self.jobs.len() - 1, self.progress());
        self.jobs[job].began.1 = progress;
    }

    /// Changes a trail, and the totals with it.
    pub(crate) fn refold(&mut self, subject: Subject, trail: &mut Trail, change: impl FnOnce(&mut Trail, &Plan)) {
        self.fold(subject, trail, -1);
        change(trail, &self.plan);
        self.fold(subject, trail, 1);
    }

    fn fold(&mut self, subject: Subject, trail: &Trail, sign: i32) {
        if subject.is_contact() && trail.finders().is_empty() {
            return;
        }
        let add = |count: &mut u32, applies: bool| *count = count.strict_add_signed(sign * i32::from(applies));
        let owed = trail.owed(&self.plan).and(trail.owed_grades(&self.plan));
        owed.iter().for_each(|slot| add(&mut self.tallies[slot].waiting, true));
        trail.calls().for_each(|step| self.tallies[step.slot].count(trail, step, self.plan.entry_count, sign));
        if let Some(index) = subject.index() {
            add(&mut self.untouched, trail.steps().is_empty());
            add(&mut self.found, trail.hits().next().is_some());
            self.census.count(index, trail, sign);
        }
        if self.plan.task.family() == Family::Web {
            web::count(&mut self.tallies, &self.plan, trail, sign);
        }
    }

    /// Whether a job for this purpose is under way and has not been stopped.
    pub(crate) fn has_job(&self, purpose: Purpose) -> bool {
        self.jobs.iter().any(|job| job.purpose == purpose && !job.stopping)
    }

    pub(crate) fn closed(&self) -> Slots {
        (0..self.tallies.len()).filter(|slot| self.tallies[*slot].closed.is_some()).collect()
    }

    /// Where it stands.
    pub fn state(&self) -> RunState {
        if self.jobs.is_empty() { self.ending } else { RunState::Running }
    }

    /// Whether calls are being made.
    pub fn is_running(&self) -> bool {
        self.state() == RunState::Running
    }

    /// Whether it is working through its list, and not only making a Try or a Verify.
    pub fn is_in_progress(&self) -> bool {
        self.jobs.iter().any(|job| job.purpose.is_main())
    }

    /// How long the rest of the list will take at the pace so far.
    pub fn time_left(&self, now: Timestamp) -> Option<SignedDuration> {
        let (began, before) = self.jobs.iter().find(|job| job.purpose.is_main() && !job.stopping)?.began;
        let done = self.progress().checked_sub(before).filter(|done| *done > 0)?;
        Some(now.duration_since(began).mul_f64(f64::from(self.total() - self.progress()) / f64::from(done)))
    }

    /// When the work that is under way began.
    pub fn working_since(&self) -> Option<Timestamp> {
        self.jobs.iter().map(|job| job.began.0).min()
    }

    /// Whether it was told to stop and is waiting for calls in flight.
    pub fn is_stopping(&self) -> bool {
        self.jobs.iter().any(|job| job.stopping)
    }

    /// Each vendor with its totals.
    pub fn vendors(&self) -> impl Iterator<Item = (&Offer, &Tally)> {
        self.plan.offers.iter().zip(&self.tallies)
    }

    /// Each verifier with its totals.
    pub fn verifiers(&self) -> impl Iterator<Item = (&Offer, &Tally)> {
        self.plan.verifiers.iter().zip(&self.tallies[self.plan.offers.len()..])
    }

    /// The judge with its totals.
    pub fn judge(&self) -> Option<(&Offer, Tally)> {
        Some((self.plan.judge()?, self.tallies[self.plan.offers.len()..].iter().fold(Tally::default(), Tally::plus)))
    }

    pub(crate) fn slots(&self) -> impl Iterator<Item = (&Offer, &Tally)> {
        self.plan.slots().zip(&self.tallies)
    }

    /// The number of cells: entries times vendors.
    pub fn total(&self) -> u32 {
        self.plan.entry_count * self.plan.offers.len() as u32
    }

    /// The cells that are no longer queued or running.
    pub fn progress(&self) -> u32 {
        let queued = |tally: &Tally| if self.is_queueing() && tally.closed.is_none() { tally.waiting } else { 0 };
        self.total() - self.vendors().map(|(_, tally)| queued(tally) + tally.running).sum::<u32>()
    }

    /// Whether cells that are owed a call can expect one.
    pub(crate) fn is_queueing(&self) -> bool {
        self.state() == RunState::Quoted || self.has_job(Purpose::Start) || self.has_job(Purpose::Resume)
    }

    /// The known part of the cost, checks and misses included. See [`Run::unknown_costs`] for the rest.
    pub fn cost(&self) -> Micros {
        self.tallies.iter().map(|tally| tally.cost).sum()
    }

    /// The cost for each entry with a kept hit. Absent without one, and while any cost is pending or unknown.
    pub fn cost_per_result(&self) -> Option<Micros> {
        self.cost().per(self.kept()).filter(|_| !self.is_charge_pending() && self.unknown_costs() == 0)
    }

    /// The number of calls that may have been billed, for an unknown amount.
    pub fn unknown_costs(&self) -> u32 {
        self.tallies.iter().map(|tally| tally.unknown_costs).sum()
    }

    /// What was taken from the team's credit.
    pub fn charge(&self) -> Micros {
        self.tallies.iter().map(|tally| tally.charge).sum()
    }

    /// Whether calls in flight may still add to the cost.
    pub fn is_charge_pending(&self) -> bool {
        self.tallies.iter().any(|tally| tally.running > 0)
    }

    /// Whether it has ended with cells that are owed a call.
    pub fn can_resume(&self) -> bool {
        !matches!(self.state(), RunState::Quoted | RunState::Running)
            && self.tallies.iter().any(|tally| tally.waiting > 0)
    }

    /// The limit, ceiling or credit, that ruled out calls it would have made.
    pub fn cut_short(&self) -> Option<Closure> {
        self.closures().map(|(_, closure)| closure).find(|closure| closure.is_budget())
    }

    /// Why it ended, or will end, with calls unmade.
    pub fn stop_reason(&self) -> Option<String> {
        let whole_run = match self.state() {
            RunState::Cancelled => Some("The run was stopped.".to_owned()),
            RunState::Interrupted => Some("The run was interrupted when its process ended.".to_owned()),
            RunState::Failed => Some("The run failed; the cause is in Arena's log.".to_owned()),
            _ => self.cut_short().map(|limit| match limit {
                Closure::Ceiling => format!("The ceiling of {} cut the run short.", self.ceiling),
                _ => "The team's credit ran out and cut the run short.".to_owned(),
            }),
        };
        let vendors = self.closures().filter(|(_, closure)| !closure.is_budget());
        let vendors = vendors.map(|(slot, closure)| match (self.plan.duty(slot), &self.plan.offer(slot).name) {
            (Duty::Lookup, name) => format!("{name} was left out: {closure}."),
            (Duty::Verify, name) => format!("{name} was left out of verification: {closure}."),
            (_, name) => format!("Quality checks by {name} were left out: {closure}."),
        });
        let mut vendors: Vec<_> = vendors.collect();
        vendors.dedup();
        whole_run.into_iter().chain(vendors).reduce(|all, next| format!("{all} {next}"))
    }

    /// A Waterfall may get its answers elsewhere, so a vendor's own closure is told even when nothing waits.
    fn closures(&self) -> impl Iterator<Item = (usize, Closure)> {
        self.tallies.iter().enumerate().filter_map(|(slot, tally)| {
            let only_if_waiting = tally.closed?.is_budget() || tally.closed? == Closure::Unavailable;
            (tally.waiting > 0 || !only_if_waiting).then_some((slot, tally.closed?))
        })
    }
}

impl Closure {
    /// Whether the cause is the user's ceiling or credit, and not the vendor.
    pub fn is_budget(self) -> bool {
        matches!(self, Self::Ceiling | Self::Credit)
    }
}

impl fmt::Display for Closure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ceiling => "the call would have passed the ceiling",
            Self::Credit => "the team's credit did not cover the call",
            Self::BadKey => "the vendor refused the key",
            Self::VendorCredit => "the account with this vendor is out of credit or lookups; try another vendor",
            Self::RateLimited => "the vendor's rate limit was reached",
            Self::Unreachable => "the vendor could not be reached",
            Self::Unavailable => "the vendor is no longer available",
            Self::DailyChecks => "the day's budget of quality checks is spent",
        })
    }
}

impl fmt::Display for RunState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
