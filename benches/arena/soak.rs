//! 200 runs at once with five event streams on each, for some minutes, while pages are timed.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use serde_json::json;
use tokio::time::sleep;

use crate::server::Server;
use crate::vendors;

const RUNS: usize = 200;
const STREAMS_EACH: usize = 5;
const REPORT: Duration = Duration::from_secs(60);

struct Soak {
    server: Server,
    until: Instant,
    /// A user keeps only 100 quotes that have not started.
    starting: tokio::sync::Mutex<()>,
    live: RefCell<Vec<String>>,
    ended: Cell<u32>,
    events: Cell<usize>,
}

pub async fn run(minutes: u64) -> Result<()> {
    let vendors = vendors::start(Duration::from_millis(500)).await?;
    let server = Server::start(&format!("limits.active_runs = {RUNS}\n{}", vendors.settings)).await?;
    let (starting, live, ended, events) = Default::default();
    let soak = Soak { server, until: Instant::now() + REPORT * minutes as u32, starting, live, ended, events };
    let (_, mut times) = tokio::try_join!(try_join_all((0..RUNS).map(|at| soak.keep_running(at))), soak.time_pages())?;
    times.sort();
    println!("{} runs, {} calls and {} pages, none of which failed", soak.ended.get(), vendors.calls(), times.len());
    println!(
        "Pages: p50 {:.1?}, p99 {:.1?}, slowest {:.1?}",
        times[times.len() / 2],
        times[times.len() * 99 / 100],
        times[times.len() - 1]
    );
    Ok(())
}

impl Soak {
    async fn keep_running(&self, number: usize) -> Result<()> {
        while Instant::now() < self.until {
            let firms = (0..30 + number % 41).map(|_| format!("Imke Tarrowby,firm{}.example\n", rand::random::<u32>()));
            let plan = json!({"capability": "people.email.find", "rows": format!("name,domain\n{}", firms.collect::<String>())});
            let turn = self.starting.lock().await;
            let id = self.server.quote(&plan.to_string()).await?;
            self.server.post(&format!("/arena/runs/{id}/start"), String::new()).await?;
            drop(turn);
            self.live.borrow_mut().push(id.clone());
            try_join_all((0..STREAMS_EACH).map(|_| self.watch(&id))).await?;
            self.live.borrow_mut().retain(|other| *other != id);
            ensure!(self.server.ended(&format!("/arena/runs/{id}?after=999")).await?["state"] == "completed");
            self.ended.set(self.ended.get() + 1);
        }
        Ok(())
    }

    async fn watch(&self, id: &str) -> Result<()> {
        let mut stream = self.server.get(&format!("/enrich-arena/runs/{id}/events"), "identity").await?;
        while let Some(chunk) = stream.chunk().await? {
            self.events.set(self.events.get() + usize::from(chunk.ends_with(b"\n\n") && chunk.len() > 4));
        }
        Ok(())
    }

    async fn time_pages(&self) -> Result<Vec<Duration>> {
        let (mut times, mut reported, mut cpu) = (Vec::new(), Instant::now(), Duration::ZERO);
        while Instant::now() < self.until {
            sleep(Duration::from_millis(100)).await;
            let live = self.live.borrow().get(times.len() % RUNS).map(|id| format!("/enrich-arena?run={id}"));
            let path = live
                .filter(|_| times.len() % 3 > 0)
                .unwrap_or(["/enrich-arena", "/enrich-arena/leaderboard"][times.len() % 2].into());
            times.push(self.server.time(&path, 1).await?.0);
            if reported.elapsed() >= REPORT {
                let metrics = self.server.get("/metrics", "identity").await?.text().await?;
                ensure!(!metrics.contains("status=\"5"), "{metrics}");
                let streams =
                    metrics.lines().find_map(|line| line.strip_prefix("arena_event_streams ")).unwrap_or_default();
                let cores = (self.server.cpu()? - std::mem::replace(&mut cpu, self.server.cpu()?))
                    .div_duration_f64(reported.elapsed());
                let (runs, mib, events) = (self.live.borrow().len(), self.server.resident_mib()?, self.events.take());
                println!("  {runs} runs, {streams} streams, {events} events, {mib} MiB, {cores:.2} cores");
                reported = Instant::now();
            }
        }
        Ok(times)
    }
}
