//! Durable attempts per second through `arena serve`, against six vendors on loopback that answer at once.
//!
//! `cargo bench --bench throughput [-- ENTRIES…]`. It uses SQLite, or the empty database in
//! `ARENA_BENCH_DATABASE_URL`. CPU and memory are the server's own, read from Linux's `/proc`.

mod server;
mod vendors;

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;

use self::server::Server;

/// Small runs are repeated until they add up to this, which the clock's 10 ms tick needs.
const LEAST_ENTRIES: usize = 10_000;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let sizes: Vec<usize> = std::env::args().filter_map(|argument| argument.parse().ok()).collect();
    let vendors = vendors::start().await?;
    println!(
        "| Battle | Runs | Quote | Run | Attempts/s | CPU per attempt | Peak memory |\n|---|--:|--:|--:|--:|--:|--:|"
    );
    for entries in if sizes.is_empty() { vec![1_000, 10_000, 100_000] } else { sizes } {
        let server = Server::start(&vendors.settings).await?;
        let runs = LEAST_ENTRIES.div_ceil(entries) as u32;
        let (mut quoting, mut running, mut cpu) = (Duration::ZERO, Duration::ZERO, Duration::ZERO);
        let people = (0..entries)
            .map(|index| json!({"full_name": "Imke Tarrowby", "domain": format!("company{index}.example")}));
        let plan = json!({"capability": "people.email.find", "identities": people.collect::<Vec<_>>(), "max_cost_micro": 100_000_000_000_i64});
        let (plan, attempts, called_before) =
            (plan.to_string(), (entries * vendors::IDS.len()) as u32 * runs, vendors.calls());
        for _ in 0..runs {
            let began = Instant::now();
            let run = format!(
                "/arena/runs/{}",
                server.post("/arena/plans", plan.clone()).await?["id"].as_str().unwrap_or_default()
            );
            quoting += began.elapsed();

            let (began, cpu_before) = (Instant::now(), server.cpu()?);
            server.post(&format!("{run}/start"), String::new()).await?;
            let ended = server.ended(&format!("{run}?after={entries}")).await?;
            (running, cpu) = (running + began.elapsed(), cpu + server.cpu()? - cpu_before);
            ensure!(
                ended["state"] == "completed" && ended["unknown_costs"] == 0 && ended["stop_reason"].is_null(),
                "{ended}"
            );
        }
        ensure!(vendors.calls() - called_before == attempts, "the vendors saw another number of calls");
        let (rate, memory) = (f64::from(attempts) / running.as_secs_f64(), server.peak_mib()?);
        println!(
            "| {entries} × 6 | {runs} | {:.1?} | {:.2?} | {rate:.0} | {:.0?} | {memory} MiB |",
            quoting / runs,
            running / runs,
            cpu / attempts
        );
    }
    Ok(())
}
