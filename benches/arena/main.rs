//! Times `arena serve` from outside, against vendors on loopback.
//!
//! `cargo bench [-- enrich|web|models|advice|insights] [ENTRIES…]`, or `cargo bench -- soak [MINUTES]`.
//! It uses SQLite, or the empty database in `ARENA_BENCH_DATABASE_URL`.
//! CPU and memory are the server's own, read from Linux's `/proc`.

mod advice;
mod insights;
mod models;
mod pages;
mod server;
mod soak;
mod vendors;
mod web;

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;

use self::server::Server;
use self::vendors::Vendors;

/// Small runs are repeated until they add up to this, which the clock's 10 ms tick needs.
const LEAST_ENTRIES: usize = 10_000;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    if std::env::args().any(|argument| argument == "soak") {
        rlimit::increase_nofile_limit(65_536)?;
        return soak::run(std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(20)).await;
    }
    let chosen: Vec<_> = std::env::args()
        .filter(|argument| ["enrich", "web", "models", "advice", "insights"].contains(&argument.as_str()))
        .collect();
    let wants = |arena: &str| chosen.is_empty() || chosen.iter().any(|name| name == arena);
    if wants("enrich") {
        enrich().await?;
    }
    if wants("web") {
        web::run().await?;
    }
    if wants("models") {
        models::run().await?;
    }
    if wants("advice") {
        advice::run().await?;
    }
    if wants("insights") {
        insights::run().await?;
    }
    Ok(())
}

async fn enrich() -> Result<()> {
    let sizes: Vec<usize> = std::env::args().filter_map(|argument| argument.parse().ok()).collect();
    let vendors = vendors::start(Duration::ZERO).await?;
    let server = Server::start(&vendors.settings).await?;
    println!("First view, gzipped: {:.1} KB", pages::first_view(&server).await? as f64 / 1e3);
    println!("Answer to live update, p95: {:.0?}", pages::latency(&server, &vendors).await?);

    for entries in if sizes.is_empty() { vec![1_000, 10_000, 100_000] } else { sizes } {
        println!("\n{entries} entries × 6 vendors");
        let (server, plan) = (Server::start(&vendors.settings).await?, plan(entries));
        let run = battle(&server, &vendors, &plan, entries).await?;

        let began = Instant::now();
        server.post("/arena/checks", plan).await?.bytes().await?;
        println!("  Check: {:.0?}", began.elapsed());
        for query in ["format=csv", "format=xlsx", "format=json", "form=attempts"] {
            println!("  Export {query}: {:.2?}", server.time(&format!("/arena/runs/{run}/export?{query}"), 3).await?.0);
        }
        println!("  Slowest page: {:.1?}", pages::slowest(&server, &run).await?);
        let (time, bytes) = server.time(&format!("/enrich-arena/runs/{run}"), 21).await?;
        println!("  Live update: {time:.1?}, {:.1} KB gzipped", bytes as f64 / 1e3);
    }
    Ok(())
}

/// A Battle over a ten-column export of a CRM.
fn plan(entries: usize) -> String {
    let row = |at| {
        format!(
            "{at},Imke,Tarrowby,\"VP, Sales\",Firm {at},https://www.firm{at}.example/,+44 20 7946 0958,Sam,2026-03-09,called\n"
        )
    };
    let rows: String = (0..entries).map(row).collect();
    let rows = format!("Id,First Name,Last Name,Job Title,Company,Website,Phone,Owner,Created,Notes\n{rows}");
    json!({"capability": "people.email.find", "rows": rows, "max_cost_micro": 100_000_000_000_i64}).to_string()
}

/// Gives the id of its last run.
async fn battle(server: &Server, vendors: &Vendors, plan: &str, entries: usize) -> Result<String> {
    let runs = LEAST_ENTRIES.div_ceil(entries) as u32;
    let (attempts, called_before) = ((entries * vendors::IDS.len()) as u32 * runs, vendors.calls());
    let (mut quoting, mut running, mut cpu, mut run) = (Duration::ZERO, Duration::ZERO, Duration::ZERO, String::new());
    for _ in 0..runs {
        let began = Instant::now();
        run = server.quote(plan).await?;
        quoting += began.elapsed();

        let (began, cpu_before) = (Instant::now(), server.cpu()?);
        server.post(&format!("/arena/runs/{run}/start"), String::new()).await?;
        let ended = server.ended(&format!("/arena/runs/{run}?after={entries}")).await?;
        (running, cpu) = (running + began.elapsed(), cpu + server.cpu()? - cpu_before);
        ensure!(
            ended["state"] == "completed" && ended["unknown_costs"] == 0 && ended["stop_reason"].is_null(),
            "{ended}"
        );
    }
    ensure!(vendors.calls() - called_before == attempts, "the vendors saw another number of calls");
    println!("  Quote: {:.1?}", quoting / runs);
    println!("  Battle: {:.2?}, {:.0} attempts/s", running / runs, f64::from(attempts) / running.as_secs_f64());
    println!("  CPU per attempt: {:.0?}; peak memory: {} MiB", cpu / attempts, server.peak_mib()?);
    Ok(run)
}
