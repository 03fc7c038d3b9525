//! What the pages cost, up to the last byte that a browser would get.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tokio::time::Instant;

use crate::server::Server;
use crate::vendors::{self, Vendors};

const PAGE_ENTRIES: usize = 20;

/// The bytes of the page with its style sheets and scripts.
pub async fn first_view(server: &Server) -> Result<usize> {
    let html = server.get("/enrich-arena", "identity").await?.text().await?;
    let mut bytes = server.time("/enrich-arena", 1).await?.1;
    for asset in html.split('"').filter(|text| text.contains(".css?v=") || text.contains(".js?v=")) {
        bytes += server.time(asset, 1).await?.1;
    }
    Ok(bytes)
}

/// The 95th percentile of the time from a vendor's answer to the end of the first event that shows it.
pub async fn latency(server: &Server, vendors: &Vendors) -> Result<Duration> {
    let trickle = || vendors.trickle.lock().expect("no holder panics");
    *trickle() = Some(Vec::new());
    let run = server.quote(&crate::plan(PAGE_ENTRIES)).await?;
    server.post(&format!("/arena/runs/{run}/start"), String::new()).await?;
    let mut events = server.get(&format!("/enrich-arena/runs/{run}/events"), "identity").await?;
    let (mut event, mut shown) = (Vec::new(), Vec::new());
    while let Some(chunk) = events.chunk().await? {
        event.extend(chunk);
        if event.ends_with(b"\n\n") {
            let (now, text) = (Instant::now(), String::from_utf8(std::mem::take(&mut event))?);
            shown.resize(text.matches(r#"title="Found""#).count() + text.matches(r#"title="No match""#).count(), now);
        }
    }
    let answered = trickle().take().unwrap_or_default();
    ensure!(shown.len() == PAGE_ENTRIES * vendors::IDS.len(), "{} answers were shown", shown.len());
    let mut delays: Vec<_> = shown.iter().zip(answered).map(|(shown, answered)| *shown - answered).collect();
    delays.sort();
    Ok(delays[delays.len() * 95 / 100])
}

/// The slowest of the first, middle and last page under each filter, as a whole document.
pub async fn slowest(server: &Server, run: &str) -> Result<Duration> {
    let totals: Value = server.get(&format!("/arena/runs/{run}"), "identity").await?.json().await?;
    let count = |name: &str| totals[name].as_u64().context("no count");
    let (all, found) = (count("entry_count")?, count("kept")?);
    let mut slowest = Duration::ZERO;
    for (filter, count) in
        [("all", all), ("found", found), ("unresolved", all - found), ("differing", count("differing")?)]
    {
        let last = count.saturating_sub(1) / PAGE_ENTRIES as u64;
        for page in [0, last / 2, last] {
            slowest =
                slowest.max(server.time(&format!("/enrich-arena?run={run}&filter={filter}&page={page}"), 5).await?.0);
        }
    }
    Ok(slowest)
}
