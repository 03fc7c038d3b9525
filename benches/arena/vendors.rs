//! Six vendors that answer with their catalog samples: two hits, then three misses.

use std::fmt::Write;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use arena_core::catalog::{Catalog, made_up};
use arena_core::{Field, List, Task};
use axum::Router;
use axum::body::Bytes;
use axum::handler::Handler;
use axum::http::StatusCode;
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio::time::Instant;

pub const IDS: [&str; 6] = ["hunter", "tomba", "findymail", "leadmagic", "leadsforge", "prospeo"];
const CONCURRENCY: u32 = 64;
const GAP: Duration = Duration::from_millis(23);

pub struct Vendors {
    /// Points Arena at them, on platform keys and unpaced.
    pub settings: String,
    calls: Arc<AtomicU32>,
    /// While it is set, calls are answered one at a time, at the moments that it collects.
    pub trickle: Arc<Mutex<Option<Vec<Instant>>>>,
}

impl Vendors {
    pub fn calls(&self) -> u32 {
        self.calls.load(Ordering::Relaxed)
    }
}

/// Each answer takes from half to one and a half times `delay`.
pub async fn start(delay: Duration) -> Result<Vendors> {
    let mut vendors = Vendors {
        settings: "limits.starts_per_hour = 1000000\n".into(),
        calls: Arc::default(),
        trickle: Arc::default(),
    };
    let list = List::parse(Task::FindEmail, [[("full_name", "Imke Tarrowby"), ("domain", "larkspur.example")]])?;
    let catalog = Catalog::builtin();
    for id in IDS {
        let endpoint =
            catalog.vendor(id).and_then(|vendor| vendor.endpoint(Task::FindEmail, &[Field::FullName, Field::Domain]));
        let samples = endpoint.and_then(|endpoint| endpoint.samples.as_ref()).context(id)?;
        let [hit, miss] =
            [samples.hit(&made_up(Task::FindEmail, &list.entries()[0], 0)), samples.miss()].map(|sample| {
                (StatusCode::from_u16(sample.status).unwrap_or_default(), Bytes::from(sample.body.to_string()))
            });
        let (calls, trickle) = (vendors.calls.clone(), vendors.trickle.clone());
        let answer = async move |_: Bytes| {
            let due = trickle.lock().expect("no holder panics").as_mut().map(|answers| {
                answers.push(answers.last().map_or(Instant::now() + GAP * 10, |last| *last + GAP));
                answers[answers.len() - 1]
            });
            if let Some(due) = due {
                tokio::time::sleep_until(due).await;
            }
            if !delay.is_zero() {
                tokio::time::sleep(delay.mul_f64(rand::random_range(0.5..1.5))).await;
            }
            if calls.fetch_add(1, Ordering::Relaxed) % 5 < 2 { hit } else { miss }
        };

        let access = format!(
            "api_key = 'k', api_secret = 's', platform = true, concurrency = {CONCURRENCY}, rate_per_second = 0"
        );
        writeln!(vendors.settings, "vendors.{id} = {{ {access}, base_url = '{}' }}", serve(answer).await?)?;
    }
    Ok(vendors)
}

/// Answers every request with one handler, and gives the address.
pub async fn serve<T: 'static>(handler: impl Handler<T, ()>) -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    tokio::spawn(axum::serve(listener, Router::new().fallback(handler)).into_future());
    Ok(url)
}
