//! The collector over a million real calls, a run beside it, and the pages that it feeds.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::server::{Server, peak_mib};
use crate::vendors;

const ENTRIES: usize = 170_000;
const PAGES: [&str; 3] =
    ["/enrich-arena/leaderboard", "/enrich-arena/leaderboard?metric=price-hit-rate", "/arena/insights"];

pub async fn run() -> Result<()> {
    let vendors = vendors::start(Duration::ZERO).await?;
    let server = Server::start_with(&vendors.settings, &["--no-collector"]).await?;
    battle(&server, 0..100).await?;
    collect(&server, "drain").await?;
    pages(&server, vendors.calls()).await?;
    for part in [0..ENTRIES / 2, ENTRIES / 2..ENTRIES] {
        battle(&server, part).await?;
    }
    let alone = battle(&server, 0..5_000).await?;
    let (first, beside) = tokio::try_join!(collect(&server, "drain"), battle(&server, 0..5_000))?;
    println!("  The first pass, beside a run: {:.1?}, {} MiB", first.0, first.1);
    println!("  That run, of 5,000 × 6: {beside:.2?}, and {alone:.2?} alone");
    let (again, mib) = collect(&server, "rebuild").await?;
    println!("  A later pass: {again:.1?}, {mib} MiB");
    let board: Value = server.get("/arena/insights?scope=public", "identity").await?.json().await?;
    ensure!(board["rows"][0]["hit_rate"]["samples"] == ENTRIES, "{board}");
    pages(&server, vendors.calls()).await
}

async fn pages(server: &Server, calls: u32) -> Result<()> {
    println!("\nLeaderboards of {calls} calls");
    for path in PAGES {
        println!("  {path}: {:.1?}", server.time(path, 101).await?.0);
    }
    Ok(())
}

async fn battle(server: &Server, firms: std::ops::Range<usize>) -> Result<Duration> {
    let (count, rows) = (firms.len(), firms.map(|at| format!("Imke Tarrowby,firm{at}.example\n")).collect::<String>());
    let plan = json!({"capability": "people.email.find", "rows": format!("name,domain\n{rows}"), "max_cost_micro": 100_000_000_000_i64});
    let (run, began) = (format!("/arena/runs/{}", server.quote(&plan.to_string()).await?), Instant::now());
    server.post(&format!("{run}/start"), String::new()).await?;
    ensure!(server.ended(&format!("{run}?after={count}")).await?["state"] == "completed");
    Ok(began.elapsed())
}

/// The command's time and peak memory.
async fn collect(server: &Server, how: &str) -> Result<(Duration, u64)> {
    let mut child = server.command(&["insights", how]).stderr(std::process::Stdio::null()).spawn()?;
    let (began, mut mib) = (Instant::now(), 0);
    loop {
        mib = peak_mib(&child).unwrap_or(mib);
        if let Some(status) = child.try_wait()? {
            ensure!(status.success());
            return Ok((began.elapsed(), mib));
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}
