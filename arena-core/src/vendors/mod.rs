//! Who a team can call, and on what terms.

mod models;

use std::collections::HashSet;
use std::sync::Arc;

use crate::arena::QuoteError;
use crate::catalog::Needs;
use crate::entry::Field;
use crate::id::{Caller, TeamId};
use crate::money::{Micros, Rate};
use crate::plan::{Dropped, MOST_VENDORS, Offer, Plan, Slots, Tier};
use crate::roster::{Roster, Route, Seat};
use crate::task::{Shape, Task};
use crate::trail::Trail;

/// The vendors as one team, or the public, finds them at one moment.
#[derive(Clone)]
pub struct Vendors {
    pub(crate) roster: Arc<Roster>,
    pub(crate) team: Option<TeamId>,
}

/// A vendor's terms for a team, whether or not the team can call it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Listing {
    /// The terms. For a vendor without a key, those that a key of the team's own would get.
    pub offer: Offer,
    /// What is missing, if it cannot be called.
    pub unavailable: Option<String>,
    /// A key would make it available.
    pub lacks_key: bool,
    /// The small part of the task that it answers, if it is a narrow source.
    pub narrow: Option<String>,
    /// It joins a run for which no vendors are chosen. A narrow one does so only if no vendor with a key can.
    pub is_default: bool,
}

/// Where the key that a team's calls carry comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum KeySource {
    /// The team added it.
    Team,
    /// It is the team's own, in the operator's settings.
    Settings,
    /// It is the operator's, paid for with credit.
    Platform,
}

/// A run's plan at today's prices.
pub(crate) struct Repriced {
    pub plan: Plan,
    /// The slots that can still be called.
    pub open: Slots,
}

impl Vendors {
    /// The vendors that serve a task for these input fields, cheapest first.
    pub fn listings(&self, task: Task, fields: &[Field]) -> Vec<Listing> {
        let serving = self.roster.catalog.vendors().filter_map(|vendor| {
            let route = self.roster.serving(vendor, task, fields)?;
            Some((vendor, route, self.obstacle(route)))
        });
        let serving: Vec<_> = serving.collect();
        let has_keyed =
            serving.iter().any(|(vendor, _, obstacle)| vendor.needs != Needs::Nothing && obstacle.is_none());
        let listings = serving.into_iter().map(|(vendor, route, unavailable)| Listing {
            offer: route.offer.clone(),
            unavailable: unavailable.map(String::from),
            lacks_key: unavailable.is_some() && route.endpoint.excluded.is_none() && vendor.needs.is_key(),
            narrow: route.endpoint.narrow.clone(),
            is_default: unavailable.is_none() && !(route.endpoint.narrow.is_some() && has_keyed),
        });
        let mut listings: Vec<_> = listings.collect();
        listings.sort_by_key(|listing| listing.offer.estimate);
        listings
    }

    /// Those who would check the contacts that a task finds, in the order they would be asked.
    pub fn verifiers(&self, task: Task, chosen: Option<&[String]>) -> Result<Vec<Offer>, QuoteError> {
        let Some(task) = task.verifier() else { return Ok(Vec::new()) };
        let (mut offers, _) = self.line_up(task, &task.shapes()[0], chosen)?;
        // Vendors judge a number by the same numbering plans as the built-in check, and charge for it.
        if task == Task::VerifyPhone && chosen.is_none() && offers.iter().any(|offer| offer.estimate == Micros::ZERO) {
            offers.retain(|offer| offer.estimate == Micros::ZERO);
        }
        offers.sort_by_key(|offer| offer.estimate);
        Ok(offers)
    }

    /// The most that a Try of each slot would cost now, with its checks; absent where the vendor has lost its key.
    pub fn try_estimates(&self, plan: &Plan) -> Vec<Option<Micros>> {
        let repriced = self.reprice(plan);
        // A page's second text brings on the list of facts and the grade of the first.
        let first_text = plan.facts_slot().into_iter().flat_map(|facts| [facts, plan.offers.len()]);
        let first_text = repriced.total(first_text.collect::<Slots>().within(repriced.open));
        let estimate = |slot| {
            let own_grade = plan.grade_slot(slot).into_iter().collect::<Slots>().within(repriced.open);
            Some(repriced.total(repriced.tried(slot, &Trail::default())?.and(own_grade)) + first_text)
        };
        (0..plan.offers.len()).map(estimate).collect()
    }

    /// The most that a Verify would cost now; absent if nobody can check.
    pub fn verify_estimate(&self, plan: &Plan) -> Option<Micros> {
        self.reprice_for_verify(plan).map(|repriced| repriced.total(repriced.verifiers()))
    }

    /// Where the team's key for a vendor comes from, if it has one.
    pub fn key_source(&self, vendor: &str) -> Option<KeySource> {
        let seat = self.roster.seat(vendor).filter(|seat| self.has_key(seat))?;
        Some(match seat.tier {
            _ if seat.has_team_key => KeySource::Team,
            Tier::Platform => KeySource::Platform,
            _ => KeySource::Settings,
        })
    }

    /// The unit price that the team has set for a vendor's task.
    pub fn own_price(&self, vendor: &str, task: Task) -> Option<Rate> {
        self.roster.keyring.as_ref()?.vendors.get(vendor)?.prices.get(&task).copied()
    }

    /// The vendors that can join a run, in the order they were named, and those that cannot.
    pub(crate) fn line_up(
        &self,
        task: Task,
        shape: &Shape,
        chosen: Option<&[String]>,
    ) -> Result<(Vec<Offer>, Vec<Dropped>), QuoteError> {
        let listings = self.listings(task, shape.required);
        let serving: Vec<_> = listings.iter().map(|listing| listing.offer.vendor.clone()).collect();
        let (mut offers, mut dropped, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for name in chosen.unwrap_or(&serving).iter().filter(|name| seen.insert(*name)) {
            match (listings.iter().find(|listing| listing.offer.vendor == *name), self.roster.catalog.vendor(name)) {
                (Some(Listing { offer, unavailable: Some(why), .. }), _) => dropped.push(Dropped::new(offer, why)),
                (Some(Listing { offer, is_default: false, .. }), _) if chosen.is_none() => {
                    dropped.push(Dropped::new(offer, "a narrow source joins only when it is chosen"));
                }
                (Some(Listing { offer, .. }), _) => offers.push(offer.clone()),
                (None, Some(vendor)) => {
                    let endpoint = vendor.endpoints.iter().find(|endpoint| endpoint.task == task);
                    let endpoint = endpoint.map_or(name, |endpoint| &endpoint.id).clone();
                    dropped.push(Dropped {
                        vendor: name.clone(),
                        endpoint,
                        why: format!("it does not serve {task} from {shape}"),
                    });
                }
                (None, None) => return Err(QuoteError::UnknownVendor { name: name.clone(), serving: serving.clone() }),
            }
        }
        Ok((offers, dropped))
    }

    /// The route that calls for one slot of a plan take now.
    pub(crate) fn route(&self, plan: &Plan, slot: usize) -> Option<Arc<Route>> {
        let (id, task) = (&plan.offer(slot).vendor, plan.task_of(slot));
        let route = match &plan.chat {
            Some(setup) => self.roster.chatting(id, setup),
            None if plan.is_judge(slot) => self.roster.judging(id, task),
            None => self.roster.serving(self.roster.catalog.vendor(id)?, task, &plan.fields_of(slot)).cloned(),
        };
        route.filter(|route| self.obstacle(route).is_none())
    }

    pub(crate) fn reprice(&self, before: &Plan) -> Repriced {
        let (mut plan, mut open) = (before.clone(), Slots::default());
        for (slot, offer) in plan.slots_mut().enumerate() {
            if let Some(route) = self.route(before, slot).filter(|route| route.offer.endpoint == offer.endpoint) {
                offer.clone_from(&route.offer);
                open = open.with(slot);
            }
        }
        Repriced { plan, open }
    }

    /// A plan that has no verifier left takes on today's.
    pub(crate) fn reprice_for_verify(&self, before: &Plan) -> Option<Repriced> {
        let mut repriced = self.reprice(before);
        if repriced.verifiers().is_empty() {
            let room = MOST_VENDORS - before.slots().count();
            repriced.plan.verifiers.extend(self.verifiers(before.task, None).ok()?.into_iter().take(room));
            repriced.open = repriced.plan.verifier_slots().without(before.verifier_slots());
        }
        Some(repriced).filter(|repriced| !repriced.verifiers().is_empty())
    }

    fn has_key(&self, seat: &Seat) -> bool {
        let is_theirs = seat.has_team_key || seat.access.platform || self.team == Some(Caller::OWNER.team);
        is_theirs && seat.access.api_key.is_some()
    }

    fn obstacle<'a>(&self, Route { seat, endpoint, .. }: &'a Route) -> Option<&'a str> {
        endpoint.excluded.as_deref().or(self.lack(seat))
    }

    fn lack(&self, seat: &Seat) -> Option<&'static str> {
        match self.roster.catalog.vendor(&seat.vendor)?.needs {
            Needs::Server if !self.roster.settings.vendors.contains_key(&seat.vendor) => {
                Some("the settings name no such server")
            }
            Needs::Nothing | Needs::Server => None,
            _ if !self.has_key(seat) => Some("no API key is set"),
            Needs::KeyAndSecret if seat.access.api_secret.is_none() => Some("its key is set, but not its API secret"),
            _ => None,
        }
    }
}

impl Repriced {
    pub fn verifiers(&self) -> Slots {
        self.plan.verifier_slots().within(self.open)
    }

    /// The slots that a Try of this one may call.
    pub fn tried(&self, slot: usize, trail: &Trail) -> Option<Slots> {
        let checks = if self.plan.verify { self.verifiers() } else { Slots::default() };
        let grades = trail.possible_grades(&self.plan, Slots::only(slot)).within(self.open);
        self.open.contains(slot).then(|| checks.and(grades).with(slot))
    }

    fn total(&self, slots: Slots) -> Micros {
        slots.iter().map(|slot| self.plan.offer(slot).estimate).sum()
    }
}
