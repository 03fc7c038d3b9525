//! Drives one started quote: lanes say when a vendor has room, the schedule says with what to fill it.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::sync::OwnedSemaphorePermit;
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::batch::{Action, Receipt, Step};
use super::{Engine, Feeds, Inputs, Signals, call, evidence, stream};
use crate::attempt::{Answer, Attempt, Cell, Status, Subject};
use crate::books::{Clearance, Dispatch, Landing, Sighting};
use crate::chat::{Feed, Prompt, Turn};
use crate::entry::Field;
use crate::happening::Happening;
use crate::id::{Caller, QuoteId, RunId};
use crate::output::Finding;
use crate::plan::{Plan, Slots, Tier};
use crate::provider::Call;
use crate::quality::Measure;
use crate::roster::Route;
use crate::run::{Closure, RunState};
use crate::schedule::{Event, Schedule};
use crate::store::{self, StoreError};
use crate::trail::{Want, wants};

/// How often a deferred call asks again when none of the job's own calls has ended.
const DEFERRAL: Duration = Duration::from_millis(100);

pub(crate) struct Job {
    pub engine: Arc<Engine>,
    pub run: RunId,
    pub caller: Caller,
    /// It began its run.
    pub is_new: bool,
    pub quote: QuoteId,
    pub plan: Plan,
    pub inputs: Inputs,
    /// By slot. A slot without a route is closed.
    pub routes: Vec<Option<Arc<Route>>>,
    /// For a comparison, where its followers find the answers as they come.
    pub feeds: Option<Arc<Feeds>>,
    pub signals: Signals,
}

impl Job {
    /// `opening` is a step whose follow-ups join the schedule before anything is dispatched.
    pub async fn run(self, mut schedule: Schedule, opening: Option<Action>) {
        let job = Arc::new(self);
        if let Some(action) = opening
            && let Some(Receipt::Next(wants)) = job.submit(action).await
        {
            schedule.extend(wants);
        }
        let mut finish = job.drive(schedule).await;
        while finish == Some(Finish::Whole)
            && let Ok(Some(rest)) = job.overlooked().await
        {
            finish = job.drive(rest).await;
        }
        let ending = match finish {
            None => RunState::Failed,
            Some(_) if job.signals.stop.is_cancelled() => RunState::Cancelled,
            Some(Finish::Halted) => RunState::Interrupted,
            Some(Finish::Whole) => RunState::Completed,
        };
        if let (Some(Receipt::Finished(run)), true) = (job.submit(Action::Finish(job.quote, ending)).await, job.is_new)
        {
            job.engine.tell(Happening::Ended(&run));
        }
    }

    /// What came due without the job being told: a step after an invalid verdict that a Try or a Verify got,
    /// or a list of facts that was waiting for a vendor which has since been closed.
    async fn overlooked(&self) -> store::Result<Option<Schedule>> {
        if !self.plan.until_valid && self.plan.facts_slot().is_none() {
            return Ok(None);
        }
        let mut snapshot = self.engine.store.read().await?;
        let Some(run) = snapshot.run(self.run).await? else { return Ok(None) };
        let job = run.jobs.iter().find(|job| job.quote == self.quote && job.purpose.is_main() && !job.stopping);
        let Some(open) = job.map(|job| job.open) else { return Ok(None) };
        if open.without(run.plan.verifier_slots()).iter().all(|slot| run.tallies[slot].waiting == 0) {
            return Ok(None);
        }
        let trails = snapshot.trails_in(run.id, Subject::entries(0..run.plan.entry_count)).await?.into_iter().collect();
        Ok(Some(Schedule::new(open, wants(&run.plan, open, &trails))).filter(|schedule| !schedule.is_done()))
    }

    /// `None` if a step could not be saved.
    async fn drive(self: &Arc<Self>, mut schedule: Schedule) -> Option<Finish> {
        let (mut entering, mut waiting_for) = (FuturesUnordered::new(), Slots::default());
        let mut calls = JoinSet::new();
        let mut finish = Some(Finish::Whole);
        while !schedule.is_done() {
            // One place is asked for at a time, so that runs take turns in a shared lane.
            for slot in schedule.ready().without(waiting_for).iter() {
                let route = self.routes[slot].clone()?;
                entering.push(async move { (slot, route.seat.lane.enter(route.pace).await, route) });
                waiting_for = waiting_for.with(slot);
            }
            tokio::select! {
                biased;
                () = self.signals.halt.cancelled(), if finish == Some(Finish::Whole) => {
                    schedule.halt();
                    finish = Some(Finish::Halted);
                }
                Some((slot, place, route)) = entering.next() => {
                    waiting_for = waiting_for.without(Slots::only(slot));
                    if let Some(want) = schedule.take(slot) {
                        let job = self.clone();
                        calls.spawn(async move { (slot, want, job.attempt(slot, want, &route, place).await) });
                    }
                }
                Some(ended) = calls.join_next() => {
                    let (slot, want, event) = ended.ok()?;
                    finish = finish.filter(|_| event.is_some());
                    schedule.handle(slot, want, event.unwrap_or(Event::Halted));
                }
                () = sleep(DEFERRAL), if schedule.is_parked() => schedule.wake(),
            }
        }
        finish
    }

    async fn attempt(&self, slot: usize, want: Want, route: &Route, place: OwnedSemaphorePermit) -> Option<Event> {
        let cell = Cell { subject: want.subject, slot };
        let entry = self.inputs.get(want.subject)?;
        let case = match evidence::read(&*self.engine.store, self.run, &self.plan, cell, &entry).await {
            Err(StoreError::Unavailable(_)) => return Some(Event::Deferred),
            case => case.ok()?,
        };
        let (ticket, is_to_judge) = (rand::random(), case.is_some());
        let dispatch =
            Action::Dispatch(Dispatch { quote: self.quote, cell, is_later: want.later, is_to_judge, ticket });
        let Receipt::Clearance(clearance) = self.submit(dispatch).await? else { return None };
        let mut attempt = match clearance {
            Clearance::Granted(attempt) => *attempt,
            Clearance::Wait => return Some(Event::Deferred),
            Clearance::Closed => return Some(Event::Closed),
            Clearance::Taken(wants) => return Some(Event::Ended(wants)),
            Clearance::Halt => return Some(Event::Halted),
        };
        let call = Call::new(&entry, &route.seat.access, &self.engine.client, attempt.started_at);
        let closes = self.make(&mut attempt, route, Call { case: case.as_ref(), ..call }).await;
        let hit = attempt.answer.output.as_ref().filter(|_| attempt.status == Status::Hit);
        let (finding, contact) = hit.map(|output| Finding::of(&self.plan, slot, output)).unzip();
        if let (Some(finding), Some(Some(contact)), true) = (finding, contact, self.plan.verify) {
            self.inputs.add_contact(finding.mark, contact);
        }
        let measure = Measure::of(&self.plan, &attempt, &entry);
        let is_platform = route.offer.tier == Tier::Platform;
        let sighting = Some(Sighting { request: self.engine.request_key.hash(&entry), is_platform });
        let outline = Attempt { answer: Answer::default(), ..attempt };
        let landing = Landing { attempt, ticket, finding, measure, closes, sighting };
        let receipt = self.submit(Action::Settle(Box::new(landing)));
        // The settlement is already in line, so the dispatch that takes this place can share its commit.
        drop(place);
        let (receipt, caller, task) = (receipt.await?, self.caller, self.plan.task_of(slot));
        self.engine.tell(Happening::Called { caller, task, offer: &route.offer, attempt: &outline });
        match receipt {
            Receipt::Next(wants) => Some(Event::Ended(wants)),
            _ => Some(Event::Halted),
        }
    }

    async fn make(&self, attempt: &mut Attempt, route: &Route, call: Call<'_>) -> Option<Closure> {
        let Some(setup) = &self.plan.chat else { return call::make(attempt, route, call, &self.signals).await };
        let (shared, own) =
            (self.feeds.as_ref().and_then(|feeds| feeds.answers[attempt.cell.slot].as_ref()), Feed::default());
        let (feed, text) = (shared.map_or(&own, |(feed, _)| feed), call.entry.get(Field::Prompt).unwrap_or_default());
        let prompt =
            Prompt { system: &setup.system, text, attachments: &self.inputs.attachments, sampling: setup.sampling };
        let turn = Turn { prompt, feed };
        let checkpoints =
            stream::checkpoints(attempt.clone(), feed, |grown| self.submit(Action::Checkpoint(Box::new(grown))));
        tokio::select! {
            biased;
            closes = call::make(attempt, route, Call { turn: Some(&turn), ..call }, &self.signals) => closes,
            never = checkpoints => never,
        }
    }

    fn submit(&self, action: Action) -> impl Future<Output = Option<Receipt>> + use<> {
        self.engine.submit(Step { run: self.run, team: self.caller.team, action })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Finish {
    Whole,
    Halted,
}
