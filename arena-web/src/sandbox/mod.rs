//! The demo's vendors: a loopback server that answers in each vendor's wire format, from its catalog samples.
//!
//! Every figure is made up, and says nothing about the real vendor. Answers depend only on the
//! vendor and the entry, so a demo can be repeated.

pub mod history;
mod judge;
mod models;

use std::num::NonZeroU16;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use arena_core::catalog::{self, Catalog, Endpoint, Vendor};
use arena_core::provider::{Call, Fault, Provider, Reply, async_trait};
use arena_core::settings::{Pace, Settings};
use arena_core::{Entry, Family, Micros, Task};
use axum::Router;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::any;
use axum::serve::ListenerExt;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;
use url::Url;

pub const CREDIT: Micros = Micros::dollars(1_000);
/// Wider than a real lane, so that a long list makes a short demonstration.
const CONCURRENCY: u16 = 48;

/// Serves until it is dropped.
pub struct Sandbox {
    _server: AbortOnDropHandle<std::io::Result<()>>,
}

/// Whether a simulated vendor's time is waited out, or only reported.
#[derive(Clone, Copy, PartialEq)]
pub enum Tempo {
    Lifelike,
    Instant,
}

/// Sends an endpoint's real request to the sandbox, under a base URL that says whom it is about.
struct Redirected {
    real: Arc<dyn Provider>,
    base: String,
    vendor: String,
    tempo: Tempo,
}

#[async_trait]
impl Provider for Redirected {
    async fn call(&self, mut call: Call<'_>) -> Reply {
        let entry = hex::encode(serde_json::to_vec(&call.entry.question()).unwrap_or_default());
        let Ok(base) = Url::parse(&format!("{}/{entry}", self.base)) else {
            return Fault::Refused("the sandbox has no address".into()).into();
        };
        call.base_url = Some(&base);
        let usual_ms = 120.0 + 400.0 * chance(&["speed", &self.vendor]);
        let took = Duration::from_secs_f64(
            usual_ms * (0.6 + 0.8 * chance(&["delay", &self.vendor, &call.entry.label()])) / 1000.0,
        );
        self.tempo.wait(took).await;
        let mut reply = self.real.call(call).await;
        reply.took = Some(took);
        reply
    }
}

impl Tempo {
    async fn wait(self, time: Duration) {
        if self == Self::Lifelike {
            tokio::time::sleep(time).await;
        }
    }
}

impl Sandbox {
    /// Also gives the catalog and settings under which nothing outside the machine is called.
    pub async fn start(real: &Catalog, tempo: Tempo) -> Result<(Self, Catalog, Settings)> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let origin = format!("http://{}", listener.local_addr()?);
        let mut catalog: Catalog =
            real.vendors().filter_map(|vendor| simulated(real, vendor, &origin, tempo)).collect();
        catalog.model_prices = real.model_prices.clone();
        let mut settings = Settings::default();
        for vendor in catalog.vendors().filter(|vendor| !vendor.endpoints.iter().any(|endpoint| endpoint.is_offline)) {
            let access = settings.vendors.entry(vendor.id.clone()).or_default();
            if vendor.needs.is_key() {
                (access.api_key, access.api_secret, access.platform) = (Some("demo".into()), Some("demo".into()), true);
            }
            let folder = if vendor.host.is_some() { "/hosts" } else { "" };
            access.base_url = Some(format!("{origin}{folder}/{}", vendor.id).parse()?);
            access.models = vendor.host.as_ref().map(|_| priced_models(&catalog, &vendor.id).collect());
            (access.concurrency, access.rate_per_second) = (NonZeroU16::new(CONCURRENCY), Some(Pace::default()));
        }
        let router = Router::new()
            .route("/{vendor}/{endpoint}/{entry}/{*rest}", any(answer))
            .route("/{vendor}/{endpoint}/{entry}/", any(answer))
            .merge(judge::routes(tempo))
            .merge(models::routes())
            .with_state(Arc::new(catalog.clone()));
        let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
        let server = tokio::spawn(async move { axum::serve(listener, router).await });
        Ok((Self { _server: AbortOnDropHandle::new(server) }, catalog, settings))
    }
}

/// The vendor with the endpoints that can be simulated, or that never leave the machine.
fn simulated(real: &Catalog, vendor: &Vendor, origin: &str, tempo: Tempo) -> Option<Vendor> {
    let mut vendor = vendor.clone();
    if vendor.host.is_some() {
        return priced_models(real, &vendor.id).next().map(|_| vendor.clone());
    }
    if vendor.id == "jev" && vendor.serves(Task::Grade) {
        return Some(vendor);
    }
    vendor.endpoints.retain(|endpoint| endpoint.samples.is_some() || endpoint.is_offline);
    for (index, endpoint) in vendor.endpoints.iter_mut().enumerate().filter(|(_, endpoint)| !endpoint.is_offline) {
        let (real, base) = (endpoint.provider.clone(), format!("{origin}/{}/{index}", vendor.id));
        endpoint.provider = Arc::new(Redirected { real, base, vendor: vendor.id.clone(), tempo });
    }
    (!vendor.endpoints.is_empty()).then_some(vendor)
}

fn priced_models(catalog: &Catalog, host: &str) -> impl Iterator<Item = String> {
    catalog
        .model_prices
        .models
        .keys()
        .filter_map(move |key| Some(key.strip_prefix(host)?.strip_prefix('/')?.to_owned()))
}

#[derive(Deserialize)]
struct Asked {
    vendor: String,
    endpoint: usize,
    entry: String,
}

async fn answer(
    State(catalog): State<Arc<Catalog>>,
    Path(asked): Path<Asked>,
) -> Result<(StatusCode, String), StatusCode> {
    let endpoint = catalog.vendor(&asked.vendor).and_then(|vendor| vendor.endpoints.get(asked.endpoint));
    let entry = hex::decode(&asked.entry).ok().and_then(|json| serde_json::from_slice::<Entry>(&json).ok());
    let (Some(endpoint @ Endpoint { samples: Some(samples), .. }), Some(entry)) = (endpoint, entry) else {
        return Err(StatusCode::NOT_FOUND);
    };
    let sample = match take(endpoint.task, &asked.vendor, &entry.label()) {
        Some(take) => samples.hit(&catalog::made_up(endpoint.task, &entry, take)),
        None => samples.miss(),
    };
    Ok((StatusCode::from_u16(sample.status).unwrap_or(StatusCode::OK), sample.text()))
}

/// Which made-up answer a vendor gives, if any.
fn take(task: Task, vendor: &str, label: &str) -> Option<u8> {
    if task.family() == Family::Web {
        let is_hit = chance(&["pair", vendor, label]) < 0.8 + 0.2 * chance(&["reach", vendor]);
        // A vendor's take is mostly its own, so that it has a character over a set of queries.
        let own = chance(&["slip", vendor, label]) < 0.7;
        return is_hit.then(|| (240.0 * chance(&["take", vendor, if own { "" } else { label }])) as u8);
    }
    // An example is what a new user runs first, so some vendors find it and some do not.
    let is_example = task.shapes().iter().flat_map(|shape| shape.examples).any(|row| row.join(" · ") == label);
    let of_entry = match task {
        _ if !is_example => chance(&["subject", label]),
        Task::FindEmail => 0.52,
        // Fewer vendors serve the other tasks.
        _ => 0.3,
    };
    let of_pair = chance(&["pair", vendor, label]);
    if task == Task::VerifyEmail {
        // Verifiers agree on an address, though any may fail to tell. One with only an initial is more often dead.
        let dead = if label.split('@').next().is_some_and(|mailbox| mailbox.contains('.')) { 0.04 } else { 0.6 };
        return Some(if of_pair < 0.08 {
            3
        } else if of_entry > 1.0 - dead {
            2
        } else {
            (of_entry < 0.12).into()
        });
    }
    // Some people are hard for everyone to find, which is what makes vendors overlap.
    let is_hit = 0.6 * of_entry + 0.4 * of_pair < 0.42 + 0.22 * chance(&["reach", vendor]);
    is_hit.then(|| (chance(&["slip", vendor, label]) < 0.25 * chance(&["care", vendor])).into())
}

/// A number from 0 to 1 that depends only on the words.
fn chance(words: &[&str]) -> f64 {
    let digest = Sha256::digest(words.join("\n"));
    f64::from(u16::from_be_bytes([digest[0], digest[1]])) / 65_536.0
}
