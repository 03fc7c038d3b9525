//! What an operator decides: keys, prices and limits. It deserializes from the settings file.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::num::NonZeroU16;
use std::time::Duration;

use secrecy::SecretString;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use url::Url;

use crate::chat::{Protocol, TokenRates};
use crate::money::{Margin, Micros, Rate};
use crate::task::Task;

/// Every setting. The default has no keys.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// By vendor id.
    pub vendors: BTreeMap<String, VendorSettings>,
    /// How platform keys are charged for.
    pub billing: Billing,
    /// Bounds on spending, time and storage.
    pub limits: Limits,
    /// How vendors are reached.
    pub network: Network,
    /// What built-in fetchers may read.
    pub fetch: Fetch,
    /// Who checks web answers, and how often.
    pub quality: Quality,
}

/// One vendor's key, and departures from its catalog entry.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct VendorSettings {
    /// The key.
    #[serde(deserialize_with = "secret")]
    pub api_key: Option<SecretString>,
    /// The second secret, for vendors that have two.
    #[serde(deserialize_with = "secret")]
    pub api_secret: Option<SecretString>,
    /// Replaces every base URL of the vendor.
    #[serde(deserialize_with = "web_url")]
    pub base_url: Option<Url>,
    /// Calls at once.
    pub concurrency: Option<NonZeroU16>,
    /// Calls per second.
    pub rate_per_second: Option<Pace>,
    /// Offer the key to every team against credit. Otherwise it is the own key of
    /// [`Caller::OWNER`](crate::Caller::OWNER)'s team.
    pub platform: bool,
    /// Unit prices that replace the catalog's.
    pub prices: BTreeMap<Task, Rate>,
    /// With a `base_url`, it makes a model host of an id that the catalog lacks.
    pub protocol: Option<Protocol>,
    /// A host's models, in place of those that it lists itself.
    pub models: Option<Vec<String>>,
    /// A host's models cost nothing.
    pub free: Option<bool>,
    /// By model, the rates that replace the price list's.
    pub model_prices: BTreeMap<String, TokenRates>,
}

/// Who checks web answers, and how often.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Quality {
    /// `jev` or a `host/model`. Without it, a judge that has a key, or else a free model that the settings name.
    pub judge: Option<String>,
    /// The model on Jev's gateway that lists facts.
    pub fact_model: Option<String>,
    /// Calls to judges for one user in a day, by UTC.
    pub calls_per_user_per_day: u32,
    /// And for all users together.
    pub calls_per_day: u32,
}

impl Default for Quality {
    fn default() -> Self {
        Self { judge: None, fact_model: None, calls_per_user_per_day: 25_000, calls_per_day: 100_000 }
    }
}

/// How platform keys are charged for.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Billing {
    /// Added to the vendor's price.
    pub margin_percent: Margin,
}

/// Bounds on spending, time and storage.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Limits {
    /// New runs per user.
    pub starts_per_hour: u32,
    /// Runs at once per user.
    pub active_runs: u32,
    /// Calls to recipes per team.
    pub recipe_calls_per_minute: u32,
    /// The ceiling of a run whose user sets none.
    #[serde(rename = "run_ceiling_usd", deserialize_with = "usd")]
    pub run_ceiling: Micros,
    /// The deadline of a call, unless its catalog entry asks for longer. For a model, the longest silence.
    #[serde(rename = "call_timeout_seconds", deserialize_with = "seconds")]
    pub call_timeout: Duration,
    /// How long a run is kept.
    pub retention_days: NonZeroU16,
    /// How long a run of models is kept; until it is deleted, if absent.
    pub model_retention_days: Option<NonZeroU16>,
    /// Raw replies kept per run, in MiB.
    pub raw_mb_per_run: u32,
    /// A run is interrupted when its process has been silent for this long.
    #[serde(rename = "lease_seconds", deserialize_with = "seconds")]
    pub lease: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            starts_per_hour: 100,
            active_runs: 3,
            recipe_calls_per_minute: 6_000,
            run_ceiling: Micros::dollars(10),
            call_timeout: Duration::from_secs(90),
            retention_days: const { NonZeroU16::new(30).unwrap() },
            model_retention_days: None,
            raw_mb_per_run: 256,
            lease: Duration::from_secs(15),
        }
    }
}

/// How vendors are reached.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Network {
    /// An HTTP proxy for vendor calls. Proxy variables in the environment are not read.
    #[serde(deserialize_with = "web_url")]
    pub proxy: Option<Url>,
    /// The operator's email or web address, sent in the `User-Agent`. Public sources allow more calls with one.
    pub contact: Option<String>,
    /// The servers that the `dns` check asks, in place of the system's.
    pub dns_servers: Vec<SocketAddr>,
}

/// What built-in fetchers may read.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Fetch {
    /// Non-public places, each as the `host` or `host:port` of a URL. All others are refused.
    pub allow: Vec<String>,
}

/// The time between calls, written as calls per second. Zero is no pacing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "f64")]
pub struct Pace(pub Duration);

impl TryFrom<f64> for Pace {
    type Error = &'static str;

    fn try_from(per_second: f64) -> Result<Self, Self::Error> {
        match per_second {
            0.0 => Ok(Self::default()),
            0.0001.. => Ok(Self(Duration::from_secs_f64(per_second.recip()))),
            _ => Err("expected calls per second, from 0.0001 up, or 0 for no pacing"),
        }
    }
}

/// Serde's own error would repeat a value of the wrong type.
fn secret<'de, D: Deserializer<'de>>(value: D) -> Result<Option<SecretString>, D::Error> {
    String::deserialize(value).map(|text| Some(text.into())).map_err(|_| D::Error::custom("expected text in quotes"))
}

fn web_url<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Url>, D::Error> {
    let url = Url::deserialize(value).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.map(Some).ok_or_else(|| D::Error::custom("expected an address that begins with http:// or https://"))
}

fn usd<'de, D: Deserializer<'de>>(value: D) -> Result<Micros, D::Error> {
    Micros::from_usd(f64::deserialize(value)?).map_err(D::Error::custom)
}

fn seconds<'de, D: Deserializer<'de>>(value: D) -> Result<Duration, D::Error> {
    let seconds = Some(f64::deserialize(value)?).filter(|seconds| (0.001..=86_400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or_else(|| D::Error::custom("expected seconds, from 0.001 to 86400"))
}
