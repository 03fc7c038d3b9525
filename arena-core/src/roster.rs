//! The catalog under the operator's settings: which vendors a team can call, with whose key and at what price.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};

use crate::arena::{OpenError, QuoteError};
use crate::catalog::{Catalog, Endpoint, Needs, Vendor};
use crate::entry::Field;
use crate::execute::Lane;
use crate::id::{Caller, TeamId};
use crate::money::Margin;
use crate::plan::{Dropped, Offer, Plan, Tier};
use crate::price::Tariff;
use crate::settings::{Pace, Settings, VendorSettings};
use crate::task::{Shape, Task};

/// A vendor's terms for a team, whether or not the team can call it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Listing {
    /// The terms. For a vendor without a key, those that a key of the team's own would get.
    pub offer: Offer,
    /// What is missing, if it cannot be called.
    pub unavailable: Option<&'static str>,
    /// It is free, and answers only a small part of the task.
    pub is_narrow: bool,
    /// It joins a run for which no vendors are chosen. A narrow one does so only if no vendor with a key can.
    pub is_default: bool,
}

/// Everything needed to call one endpoint.
pub(crate) struct Route {
    pub offer: Offer,
    pub endpoint: Endpoint,
    pub tariff: Tariff,
    pub access: VendorSettings,
    pub pace: Pace,
    pub timeout: Duration,
    pub lane: Arc<Lane>,
}

pub(crate) struct Roster {
    catalog: Catalog,
    /// By vendor, then in the order of its endpoints. Prices depend on no team, so they are worked out once.
    routes: HashMap<String, Vec<Arc<Route>>>,
}

impl Roster {
    pub fn new(catalog: Catalog, settings: &Settings) -> Result<Self, OpenError> {
        for (id, access) in &settings.vendors {
            let vendor = catalog.vendor(id).ok_or_else(|| OpenError::UnknownVendor(id.clone()))?;
            if let Some(task) =
                access.prices.keys().find(|task| vendor.endpoints.iter().all(|route| route.task != **task))
            {
                return Err(OpenError::UnservedTask { vendor: id.clone(), task: *task });
            }
        }
        let routes = catalog.vendors().map(|vendor| (vendor.id.clone(), routes(vendor, settings))).collect();
        Ok(Self { catalog, routes })
    }

    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// Every vendor that serves the task for these fields. Without a team, as the public sees them.
    pub fn listings(&self, team: Option<TeamId>, task: Task, fields: &[Field]) -> Vec<Listing> {
        let serving = self.catalog.vendors().filter_map(|vendor| {
            let route = self.serving(vendor, task, fields)?;
            Some((vendor, route, missing(vendor, route, team)))
        });
        let serving: Vec<_> = serving.collect();
        let has_keyed = serving.iter().any(|(vendor, _, missing)| vendor.needs != Needs::Nothing && missing.is_none());
        let listings = serving.into_iter().map(|(_, route, unavailable)| Listing {
            offer: route.offer.clone(),
            unavailable,
            is_narrow: route.endpoint.is_narrow,
            is_default: unavailable.is_none() && !(route.endpoint.is_narrow && has_keyed),
        });
        listings.collect()
    }

    /// The vendors that can join a run, in the order they were named, and those that cannot.
    pub fn line_up(
        &self,
        team: TeamId,
        task: Task,
        shape: &Shape,
        chosen: Option<&[String]>,
    ) -> Result<(Vec<Offer>, Vec<Dropped>), QuoteError> {
        let listings = self.listings(Some(team), task, shape.required);
        let serving: Vec<_> = listings.iter().map(|listing| listing.offer.vendor.clone()).collect();
        let (mut offers, mut dropped, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for name in chosen.unwrap_or(&serving).iter().filter(|name| seen.insert(*name)) {
            match (listings.iter().find(|listing| listing.offer.vendor == *name), self.catalog.vendor(name)) {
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

    /// The route that a team's calls for one slot of a plan take now.
    pub fn route(&self, team: TeamId, plan: &Plan, slot: usize) -> Option<&Arc<Route>> {
        let vendor = self.catalog.vendor(&plan.offer(slot).vendor)?;
        let route = self.serving(vendor, plan.task_of(slot), &plan.fields_of(slot))?;
        missing(vendor, route, Some(team)).is_none().then_some(route)
    }

    pub fn lanes(&self) -> impl Iterator<Item = (&str, &Lane)> {
        self.routes.iter().filter_map(|(vendor, routes)| Some((vendor.as_str(), &*routes.first()?.lane)))
    }

    fn serving(&self, vendor: &Vendor, task: Task, fields: &[Field]) -> Option<&Arc<Route>> {
        let endpoint = vendor.endpoint(task, fields)?;
        self.routes[&vendor.id]
            .iter()
            .find(|route| route.endpoint.id == endpoint.id && route.endpoint.input == endpoint.input)
    }
}

fn missing(vendor: &Vendor, Route { endpoint, access, .. }: &Route, team: Option<TeamId>) -> Option<&'static str> {
    let is_theirs = access.platform || team == Some(Caller::OWNER.team);
    match vendor.needs {
        _ if endpoint.excluded.is_some() => endpoint.excluded,
        Needs::Nothing => None,
        _ if access.api_key.is_none() || !is_theirs => Some("no API key is set"),
        Needs::KeyAndSecret if access.api_secret.is_none() => Some("its key is set, but not its API secret"),
        _ => None,
    }
}

fn routes(vendor: &Vendor, settings: &Settings) -> Vec<Arc<Route>> {
    let mut access = settings.vendors.get(&vendor.id).cloned().unwrap_or_default();
    for secret in [&mut access.api_key, &mut access.api_secret] {
        // A pasted key often brings a line break along, and an empty one is no key.
        *secret = secret
            .as_ref()
            .map(|secret| secret.expose_secret().trim())
            .filter(|text| !text.is_empty())
            .map(SecretString::from);
    }
    let tier = match vendor.needs {
        _ if access.platform => Tier::Platform,
        Needs::Nothing => Tier::Keyless,
        _ => Tier::OwnKey,
    };
    let margin = if tier == Tier::Platform { settings.billing.margin_percent } else { Margin::default() };
    let lane = Arc::new(Lane::new(access.concurrency.map_or(vendor.concurrency, u16::from)));
    let route = |endpoint: &Endpoint| {
        let own_rate = access.prices.get(&endpoint.task).copied();
        let tariff = Tariff { price: endpoint.price.clone(), own_rate, margin, requested: endpoint.requested };
        let offer = Offer {
            vendor: vendor.id.clone(),
            name: vendor.name.clone(),
            endpoint: endpoint.id.clone(),
            tier,
            basis: endpoint.price.basis,
            estimate: tariff.estimate(),
            fingerprint: hex::encode(&Sha256::digest(format!("{} {tariff:?}", endpoint.revision))[..8]),
        };
        Arc::new(Route {
            offer,
            endpoint: endpoint.clone(),
            tariff,
            access: access.clone(),
            pace: access
                .rate_per_second
                .or(endpoint.pace_with_contact.filter(|_| settings.network.contact.is_some()))
                .unwrap_or(endpoint.pace),
            timeout: settings.limits.call_timeout.max(endpoint.timeout.unwrap_or_default()),
            lane: lane.clone(),
        })
    };
    vendor.endpoints.iter().map(route).collect()
}
