//! A team's vendors, and its own keys and prices.

use std::time::Duration;

use reqwest::{Method, Request};
use secrecy::{ExposeSecret, SecretString};
use tokio::time::timeout;
use url::Url;

use super::{Arena, KeyError};
use crate::catalog::Needs;
use crate::chat::{PriceList, PriceListError};
use crate::execute::explain;
use crate::id::TeamId;
use crate::keyring::{KeyChange, Keyring};
use crate::store::{Changes, Lock, StoreError};
use crate::vendors::{KeySource, Vendors};

const PRICE_LIST_TIME: Duration = Duration::from_secs(60);
const MOST_PRICE_LIST_BYTES: usize = 64 << 20;
const MOST_KEY_BYTES: usize = 4_096;

impl Arena {
    /// The vendors as a team finds them now. Without a team, as the public does.
    pub async fn vendors(&self, team: Option<TeamId>) -> Result<Vendors, StoreError> {
        match team {
            Some(team) => self.engine.vendors(&mut *self.engine.store.read().await?, team).await,
            None => Ok(Vendors { roster: self.engine.roster.clone(), team }),
        }
    }

    /// Fetches the prices that models.dev publishes, from that address or a copy's. They apply to an Arena whose catalog is given them.
    pub async fn fetch_model_prices(&self, from: Url) -> Result<PriceList, PriceListError> {
        let sent = timeout(
            PRICE_LIST_TIME,
            self.engine.client.download(Request::new(Method::GET, from), MOST_PRICE_LIST_BYTES),
        )
        .await;
        let received = sent
            .map_err(|_| PriceListError("no answer came".into()))?
            .map_err(|fault| PriceListError(explain(fault).1))?;
        let hosts = self.catalog().vendors().filter(|vendor| vendor.host.as_ref().is_some_and(|host| !host.is_local));
        let (list, today) =
            (serde_json::from_slice(&received.body).unwrap_or_default(), self.engine.now().strftime("%F").to_string());
        let prices = PriceList::from_models_dev(&list, hosts.map(|host| host.id.as_str()), today);
        let empty = || PriceListError(format!("the reply (HTTP {}) has no prices in it", received.status.as_u16()));
        Some(prices).filter(|prices| !prices.models.is_empty()).ok_or_else(empty)
    }

    /// Changes a team's key or prices for a vendor, from its next quote on. A key can never be read back.
    pub async fn change_key(&self, team: TeamId, vendor: &str, change: KeyChange) -> Result<(), KeyError> {
        let vendor = self.catalog().vendor(vendor).filter(|it| it.needs.is_key()).ok_or(KeyError::NoSuchVendor)?;
        let mut transaction = self.engine.store.write().await?;
        transaction.lock(&[Lock::Team(team)]).await?;
        let vendors = self.engine.vendors(&mut *transaction, team).await?;
        let mut keyring = vendors.roster.keyring.clone().unwrap_or(Keyring::empty(team));
        let own = keyring.vendors.entry(vendor.id.clone()).or_default();
        match change {
            KeyChange::Key(key, secret) => {
                own.api_key = Some(checked(Some(key))?);
                own.api_secret = (vendor.needs == Needs::KeyAndSecret).then(|| checked(secret)).transpose()?;
            }
            KeyChange::Remove => drop(keyring.vendors.remove(&vendor.id)),
            KeyChange::Prices(_) if vendors.key_source(&vendor.id).is_none_or(|it| it == KeySource::Platform) => {
                return Err(KeyError::NoOwnKey);
            }
            KeyChange::Prices(prices) => {
                own.prices = prices.into_iter().filter(|(task, _)| vendor.serves(*task)).collect()
            }
        }
        Ok(transaction.commit(Changes { keyrings: vec![keyring], ..Changes::default() }).await?)
    }
}

fn checked(secret: Option<SecretString>) -> Result<String, KeyError> {
    let text = secret.as_ref().map_or("", |secret| secret.expose_secret().trim());
    let is_key = (1..=MOST_KEY_BYTES).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_graphic());
    if is_key { Ok(text.to_owned()) } else { Err(KeyError::Malformed) }
}
