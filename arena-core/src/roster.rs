//! The catalog under the operator's settings and a team's own keys: how each endpoint is called, and at what price.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};

use crate::arena::OpenError;
use crate::catalog::{Catalog, Endpoint, Needs, Vendor};
use crate::chat::{Host, Listing, Model, Setup};
use crate::entry::Field;
use crate::execute::Lane;
use crate::judge::{ChatJudge, jev};
use crate::keyring::Keyring;
use crate::money::{Margin, Rate};
use crate::plan::{Offer, Tier};
use crate::price::{Basis, Price, Tariff};
use crate::settings::{Pace, Settings, VendorSettings};
use crate::task::Task;

/// What all calls to one vendor share.
pub(crate) struct Seat {
    pub vendor: String,
    pub access: VendorSettings,
    pub tier: Tier,
    /// The key is from the team's keyring, and not from the settings.
    pub has_team_key: bool,
    pub lane: Arc<Lane>,
    /// For a host.
    pub listing: Listing,
}

/// Everything needed to call one endpoint.
pub(crate) struct Route {
    pub seat: Arc<Seat>,
    pub offer: Offer,
    pub endpoint: Endpoint,
    pub tariff: Tariff,
    pub pace: Pace,
    pub timeout: Duration,
}

#[derive(Clone)]
pub(crate) struct Roster {
    pub catalog: Arc<Catalog>,
    pub settings: Arc<Settings>,
    /// By vendor, with a route for each of its endpoints.
    seats: HashMap<String, (Arc<Seat>, Vec<Arc<Route>>)>,
    /// What was laid over the settings.
    pub keyring: Option<Keyring>,
}

impl Roster {
    pub fn new(mut catalog: Catalog, settings: Settings) -> Result<Self, OpenError> {
        for (id, access) in &settings.vendors {
            if let Some(vendor) = own_host(&catalog, id, access)? {
                catalog.add(vendor);
            }
            let vendor = catalog.vendor(id).ok_or_else(|| OpenError::UnknownVendor(id.clone()))?;
            if let Some(task) = access.prices.keys().find(|task| !vendor.serves(**task)) {
                return Err(OpenError::UnservedTask { vendor: id.clone(), task: *task });
            }
        }
        if let Some(model) = settings.quality.fact_model.as_ref().filter(|_| catalog.vendor(jev::ID).is_some()) {
            catalog.add(jev::vendor(Some((model, listed_price(&catalog, model)))));
        }
        let catalog = Arc::new(catalog);
        let mut roster =
            Self { catalog: catalog.clone(), settings: Arc::new(settings), seats: HashMap::new(), keyring: None };
        for vendor in catalog.vendors() {
            roster.seat_with(vendor, roster.settings.vendors.get(&vendor.id).cloned().unwrap_or_default(), false, None);
        }
        match &roster.settings.quality.judge {
            Some(judge) if roster.judging(judge, Task::Grade).is_none() => Err(OpenError::UnknownJudge(judge.clone())),
            _ => Ok(roster),
        }
    }

    /// With a team's keys and prices on top. A key that `earlier` also had keeps its lane.
    pub fn with(&self, keyring: Keyring, earlier: Option<&Self>) -> Self {
        let mut roster = self.clone();
        for (vendor, own) in keyring.vendors.iter().filter_map(|(id, own)| Some((self.catalog.vendor(id)?, own))) {
            let mut access = self.settings.vendors.get(&vendor.id).cloned().unwrap_or_default();
            let has_key = own.api_key.is_some();
            let before = match earlier.and_then(|earlier| earlier.seat(&vendor.id)) {
                // What the platform charges is not the team's to set.
                _ if !has_key && access.platform => continue,
                _ if !has_key => self.seat(&vendor.id),
                before => before.filter(|seat| seat.has_team_key && exposed(&seat.access) == own.api_key.as_deref()),
            };
            if has_key {
                let [api_key, api_secret] =
                    [&own.api_key, &own.api_secret].map(|it| it.clone().map(SecretString::from));
                access = VendorSettings { api_key, api_secret, platform: false, prices: Default::default(), ..access };
            }
            access.prices.extend(&own.prices);
            roster.seat_with(vendor, access, has_key, before.map(|seat| seat.lane.clone()));
        }
        Self { keyring: Some(keyring), ..roster }
    }

    pub fn seats(&self) -> impl Iterator<Item = &Seat> {
        self.seats.values().map(|(seat, _)| &**seat)
    }

    pub fn seat(&self, vendor: &str) -> Option<&Arc<Seat>> {
        Some(&self.seats.get(vendor)?.0)
    }

    pub fn serving(&self, vendor: &Vendor, task: Task, fields: &[Field]) -> Option<&Arc<Route>> {
        let endpoint = vendor.endpoint(task, fields)?;
        let is_its = |route: &&Arc<Route>| route.endpoint.id == endpoint.id && route.endpoint.input == endpoint.input;
        self.seats[&vendor.id].1.iter().find(is_its)
    }

    /// The route to a judge of the catalog, or to a `host/model` that is made one.
    pub fn judging(&self, judge: &str, task: Task) -> Option<Arc<Route>> {
        let Some((seat, model, price)) = self.model(judge) else {
            return self.serving(self.catalog.vendor(judge)?, task, task.shapes()[0].required).cloned();
        };
        let vendor = Vendor::judging(judge, &model.id.clone(), ChatJudge(model), price.clone(), price);
        Some(Arc::new(self.route(seat, &vendor, vendor.endpoint(task, task.shapes()[0].required)?)))
    }

    /// The route to a `host/model`, priced for the most that these prompts can consume.
    pub fn chatting(&self, key: &str, setup: &Setup) -> Option<Arc<Route>> {
        let (seat, model, price) = self.model(key)?;
        let is_unpriced = price.basis == Basis::Unknown && seat.tier == Tier::Platform;
        let refusal = model
            .refusal(&setup.attachments)
            .or(is_unpriced.then_some("its price is not known, so it needs a key of your own"));
        let (vendor, (_, not_applied)) = (Vendor::new(key, &model.id, []), model.applicable(setup.sampling));
        let endpoint = Endpoint {
            requested: setup.most_usage(),
            excluded: refusal.map(String::from),
            ..Endpoint::new(key, Task::Chat, &[Field::Prompt], price, model)
        };
        let route = self.route(seat, &vendor, &endpoint);
        Some(Arc::new(Route { offer: Offer { not_applied, ..route.offer }, ..route }))
    }

    pub fn model(&self, key: &str) -> Option<(&Arc<Seat>, Model, Price)> {
        let (host, id) =
            key.split_once('/').filter(|(_, id)| (1..=200).contains(&id.len()) && !id.contains(char::is_control))?;
        let (seat, host) = (self.seat(host)?, self.catalog.vendor(host)?.host.clone()?);
        let price = match seat.access.model_prices.get(id) {
            Some(own) => Price::per_token(own.clone()),
            None if seat.access.free.unwrap_or(host.is_local) => Price::default(),
            None => listed_price(&self.catalog, key),
        };
        let facts = self.catalog.model_prices.models.get(key).cloned().unwrap_or_default();
        Some((seat, Model { host, id: id.to_owned(), facts }, price))
    }

    fn seat_with(&mut self, vendor: &Vendor, mut access: VendorSettings, has_team_key: bool, lane: Option<Arc<Lane>>) {
        for secret in [&mut access.api_key, &mut access.api_secret] {
            // A pasted key often brings a line break along, and an empty one is no key.
            *secret =
                secret.as_ref().map(|it| it.expose_secret().trim()).filter(|it| !it.is_empty()).map(SecretString::from);
        }
        let tier = match vendor.needs.is_key() {
            _ if access.platform => Tier::Platform,
            true => Tier::OwnKey,
            false => Tier::Keyless,
        };
        let lane =
            lane.unwrap_or_else(|| Arc::new(Lane::new(access.concurrency.map_or(vendor.concurrency, u16::from))));
        let seat =
            Arc::new(Seat { vendor: vendor.id.clone(), access, tier, has_team_key, lane, listing: Listing::default() });
        let routes = vendor.endpoints.iter().map(|endpoint| Arc::new(self.route(&seat, vendor, endpoint))).collect();
        self.seats.insert(vendor.id.clone(), (seat, routes));
    }

    fn route(&self, seat: &Arc<Seat>, vendor: &Vendor, endpoint: &Endpoint) -> Route {
        let (settings, is_platform) = (&self.settings, seat.tier == Tier::Platform);
        let own_rate = match endpoint.task {
            // The operator bears the checks on its own key, within the daily budgets.
            Task::Grade | Task::ListFacts if is_platform => Some(Rate::ZERO),
            task => seat.access.prices.get(&task).copied(),
        };
        let margin = if is_platform { settings.billing.margin_percent } else { Margin::default() };
        let tariff = Tariff { price: endpoint.price.clone(), own_rate, margin, requested: endpoint.requested };
        let offer = Offer {
            vendor: vendor.id.clone(),
            name: vendor.name.clone(),
            endpoint: endpoint.id.clone(),
            tier: seat.tier,
            basis: if own_rate.is_some() && endpoint.price.basis == Basis::Unknown {
                Basis::Free
            } else {
                endpoint.price.basis
            },
            estimate: tariff.estimate(),
            not_applied: Vec::new(),
            fingerprint: hex::encode(&Sha256::digest(format!("{} {tariff:?}", endpoint.revision))[..8]),
        };
        let usual_pace =
            endpoint.pace_with_contact.filter(|_| settings.network.contact.is_some()).unwrap_or(endpoint.pace);
        Route {
            seat: seat.clone(),
            offer,
            endpoint: endpoint.clone(),
            tariff,
            pace: seat.access.rate_per_second.unwrap_or(usual_pace),
            timeout: settings.limits.call_timeout.max(endpoint.timeout.unwrap_or_default()),
        }
    }
}

fn exposed(access: &VendorSettings) -> Option<&str> {
    access.api_key.as_ref().map(ExposeSecret::expose_secret)
}

fn listed_price(catalog: &Catalog, model: &str) -> Price {
    let rates = catalog.model_prices.models.get(model).and_then(|facts| facts.rates.clone());
    rates.map_or(Price::new(Basis::Unknown, Rate::ZERO), Price::per_token)
}

/// The host that a table with a `protocol` describes.
fn own_host(catalog: &Catalog, id: &str, access: &VendorSettings) -> Result<Option<Vendor>, OpenError> {
    let Some(protocol) = access.protocol else { return Ok(None) };
    match (catalog.vendor(id).map(|vendor| vendor.host.as_deref()), &access.base_url) {
        (Some(Some(known)), _) if known.protocol == protocol => Ok(None),
        (Some(Some(known)), _) => {
            Ok(Some(Vendor::hosting(id, Host { protocol, dialect: Default::default(), ..known.clone() })))
        }
        (None, Some(base_url)) if !id.contains(['/', ',']) => {
            let needs = if access.api_key.is_some() { Needs::Key } else { Needs::Server };
            Ok(Some(Vendor { needs, ..Vendor::hosting(id, Host::new(id, protocol, base_url.clone())) }))
        }
        _ => Err(OpenError::BadHost(id.to_owned())),
    }
}
