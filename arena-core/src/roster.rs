//! The catalog under the operator's settings and a team's own keys: how each endpoint is called, and at what price.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};

use crate::arena::OpenError;
use crate::catalog::{Catalog, Endpoint, Needs, Vendor};
use crate::entry::Field;
use crate::execute::Lane;
use crate::keyring::Keyring;
use crate::money::Margin;
use crate::plan::{Offer, Tier};
use crate::price::Tariff;
use crate::settings::{Pace, Settings, VendorSettings};
use crate::task::Task;

/// Everything needed to call one endpoint.
pub(crate) struct Route {
    pub offer: Offer,
    pub endpoint: Endpoint,
    pub tariff: Tariff,
    pub access: VendorSettings,
    /// The key is from the team's keyring, and not from the settings.
    pub has_team_key: bool,
    pub pace: Pace,
    pub timeout: Duration,
    pub lane: Arc<Lane>,
}

#[derive(Clone)]
pub(crate) struct Roster {
    pub catalog: Arc<Catalog>,
    settings: Arc<Settings>,
    /// By vendor, then in the order of its endpoints.
    routes: HashMap<String, Vec<Arc<Route>>>,
    /// What was laid over the settings.
    pub keyring: Option<Keyring>,
}

impl Roster {
    pub fn new(catalog: Catalog, settings: Settings) -> Result<Self, OpenError> {
        for (id, access) in &settings.vendors {
            let vendor = catalog.vendor(id).ok_or_else(|| OpenError::UnknownVendor(id.clone()))?;
            if let Some(task) = access.prices.keys().find(|task| !vendor.serves(**task)) {
                return Err(OpenError::UnservedTask { vendor: id.clone(), task: *task });
            }
        }
        let routes = catalog.vendors().map(|vendor| {
            let access = settings.vendors.get(&vendor.id).cloned().unwrap_or_default();
            (vendor.id.clone(), routes(vendor, &settings, access, false, None))
        });
        Ok(Self { routes: routes.collect(), catalog: Arc::new(catalog), settings: Arc::new(settings), keyring: None })
    }

    /// With a team's keys and prices on top. A key that `earlier` also had keeps its lane.
    pub fn with(&self, keyring: Keyring, earlier: Option<&Self>) -> Self {
        let mut roster = self.clone();
        for (vendor, own) in keyring.vendors.iter().filter_map(|(id, own)| Some((self.catalog.vendor(id)?, own))) {
            let mut access = self.settings.vendors.get(&vendor.id).cloned().unwrap_or_default();
            let has_key = own.api_key.is_some();
            let lane = match earlier.and_then(|earlier| earlier.any_route(&vendor.id)) {
                // What the platform charges is not the team's to set.
                _ if !has_key && access.platform => continue,
                _ if !has_key => self.any_route(&vendor.id),
                before => before.filter(|route| route.has_team_key && exposed(&route.access) == own.api_key.as_deref()),
            };
            if has_key {
                let [api_key, api_secret] =
                    [&own.api_key, &own.api_secret].map(|it| it.clone().map(SecretString::from));
                access = VendorSettings { api_key, api_secret, platform: false, prices: Default::default(), ..access };
            }
            access.prices.extend(&own.prices);
            let lane = lane.map(|route| route.lane.clone());
            roster.routes.insert(vendor.id.clone(), routes(vendor, &self.settings, access, has_key, lane));
        }
        Self { keyring: Some(keyring), ..roster }
    }

    /// One route of each vendor. A vendor's routes share a key and a lane.
    pub fn by_vendor(&self) -> impl Iterator<Item = &Route> {
        self.routes.values().filter_map(|routes| Some(&**routes.first()?))
    }

    pub fn any_route(&self, vendor: &str) -> Option<&Arc<Route>> {
        self.routes.get(vendor)?.first()
    }

    pub fn serving(&self, vendor: &Vendor, task: Task, fields: &[Field]) -> Option<&Arc<Route>> {
        let endpoint = vendor.endpoint(task, fields)?;
        self.routes[&vendor.id]
            .iter()
            .find(|route| route.endpoint.id == endpoint.id && route.endpoint.input == endpoint.input)
    }
}

fn exposed(access: &VendorSettings) -> Option<&str> {
    access.api_key.as_ref().map(ExposeSecret::expose_secret)
}

fn routes(
    vendor: &Vendor,
    settings: &Settings,
    mut access: VendorSettings,
    has_team_key: bool,
    lane: Option<Arc<Lane>>,
) -> Vec<Arc<Route>> {
    for secret in [&mut access.api_key, &mut access.api_secret] {
        // A pasted key often brings a line break along, and an empty one is no key.
        *secret =
            secret.as_ref().map(|it| it.expose_secret().trim()).filter(|it| !it.is_empty()).map(SecretString::from);
    }
    let tier = match vendor.needs {
        _ if access.platform => Tier::Platform,
        Needs::Nothing => Tier::Keyless,
        _ => Tier::OwnKey,
    };
    let margin = if tier == Tier::Platform { settings.billing.margin_percent } else { Margin::default() };
    let lane = lane.unwrap_or_else(|| Arc::new(Lane::new(access.concurrency.map_or(vendor.concurrency, u16::from))));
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
        let usual_pace =
            endpoint.pace_with_contact.filter(|_| settings.network.contact.is_some()).unwrap_or(endpoint.pace);
        Arc::new(Route {
            offer,
            endpoint: endpoint.clone(),
            tariff,
            access: access.clone(),
            has_team_key,
            pace: access.rate_per_second.unwrap_or(usual_pace),
            timeout: settings.limits.call_timeout.max(endpoint.timeout.unwrap_or_default()),
            lane: lane.clone(),
        })
    };
    vendor.endpoints.iter().map(route).collect()
}
