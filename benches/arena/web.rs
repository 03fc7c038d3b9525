//! Web Arena: what a large answer costs to read, and how close a query set comes to what its lanes allow.

use std::fmt::Write;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use arena_core::catalog::{Catalog, made_up};
use arena_core::store::MemoryStore;
use arena_core::{Arena, Caller, List, Options, Output, Task};
use axum::body::Bytes;
use serde_json::{Value, json};

use crate::server::Server;
use crate::vendors::serve;

const ANSWER_BYTES: usize = 250_000;
const ANSWERS: u32 = 200;
const SEARCHERS: [&str; 10] =
    ["exa", "firecrawl", "keenable", "linkup", "octen", "parallel", "perplexity", "serper", "tavily", "you"];
const QUERIES: u32 = 1_000;
const DELAY: Duration = Duration::from_millis(200);
/// Arena's default.
const CONCURRENCY: u32 = 4;

pub async fn run() -> Result<()> {
    println!("\nOne 250 KB answer: sent over loopback, mapped, scored and kept in memory");
    let words =
        |bytes: usize| "Barn owls hunt by ear, at night; see [the survey](https://a.example/s). ".repeat(bytes / 72);
    let link = |at| json!({"url": format!("https://a.example/articles/2026/some-long-title-{at}"), "title": "Owls", "snippet": words(ANSWER_BYTES / 10)});
    let address = |at| json!({"url": link(at)["url"]});
    let cases: [(_, _, Value); 3] = [
        (Task::Fetch, "firecrawl", json!([{"text": words(ANSWER_BYTES), "title": "Owls"}])),
        (Task::WebSearch, "scrapegraphai", (0..10).map(link).collect()),
        (Task::Sitemap, "search1api", (0..ANSWER_BYTES / 55).map(address).collect()),
    ];
    for (task, vendor, rows) in cases {
        println!("  {task}: {:.2?}", large_answers(task, vendor, Output::from_iter([("rows".into(), rows)])).await?);
    }
    query_set().await
}

fn reply(task: Task, vendor: &str, output: &Output) -> Result<Bytes> {
    let catalog = Catalog::builtin();
    let endpoint = catalog.vendor(vendor).and_then(|vendor| vendor.endpoint(task, task.shapes()[0].required));
    Ok(endpoint.and_then(|endpoint| endpoint.samples.as_ref()).context("no samples")?.hit(output).text().into())
}

/// Through the library, one call at a time, on the one thread that also serves the answers.
async fn large_answers(task: Task, vendor: &str, output: Output) -> Result<Duration> {
    let body = reply(task, vendor, &output)?;
    ensure!(body.len() >= ANSWER_BYTES * 99 / 100, "the answer has only {} bytes", body.len());
    let url = serve(async move |_: Bytes| body).await?;
    let settings =
        format!("vendors.{vendor} = {{ api_key = 'k', base_url = '{url}', concurrency = 1, rate_per_second = 0 }}");
    let arena = Arena::builder(MemoryStore::default()).settings(toml::from_str(&settings)?).open().await?;
    let field = task.shapes()[0].required[0].name();
    let list = List::parse(task, (0..ANSWERS).map(|at| [(field, format!("a.example/{at}"))]))?;
    let options =
        Options { vendors: Some(vec![vendor.into()]), max_cost: Some(arena_core::Micros::MAX), ..Options::default() };
    let quote = arena.quote(Caller::OWNER, &list, &options).await?;
    let began = Instant::now();
    arena.start(Caller::OWNER, quote.id).await?;
    ensure!(arena.wait(Caller::OWNER, quote.run).await?.kept() == ANSWERS, "some answers were not hits");
    Ok(began.elapsed() / ANSWERS)
}

async fn query_set() -> Result<()> {
    let entry = List::parse(Task::WebSearch, [[("q", "barn owls")]])?.entries()[0].clone();
    let answers: Value = ["link_0", "link_1", "link_2", "link_3", "link_4"]
        .map(|id| (id, json!({"probability": 0.7})))
        .into_iter()
        .collect();
    let verdict = json!({"answers": answers}).to_string();
    let mut settings =
        format!("vendors.jev = {{ api_key = 'k', base_url = '{}' }}\n", serve(async move |_: Bytes| verdict).await?);
    for (take, id) in (0..).zip(SEARCHERS) {
        let body = reply(Task::WebSearch, id, &made_up(Task::WebSearch, &entry, take))?;
        let url = serve(async move |_: Bytes| {
            tokio::time::sleep(DELAY).await;
            body
        });
        writeln!(settings, "vendors.{id} = {{ api_key = 'k', base_url = '{}', rate_per_second = 0 }}", url.await?)?;
    }
    let server = Server::start(&settings).await?;
    let rows: String = (0..QUERIES).map(|at| format!("owls of county {at},almanac.example\n")).collect();
    let plan = json!({"capability": "web.search", "rows": format!("query,expected\n{rows}"), "quality": true, "max_cost_micro": 100_000_000});
    let run = server.quote(&plan.to_string()).await?;
    let began = Instant::now();
    server.post(&format!("/arena/runs/{run}/start"), String::new()).await?;
    let ended = server.ended(&format!("/arena/runs/{run}?after={QUERIES}")).await?;
    let (took, floor) = (began.elapsed(), DELAY * QUERIES / CONCURRENCY);
    ensure!(ended["judge"]["hits"] == QUERIES * SEARCHERS.len() as u32, "{ended}");
    println!("\n{QUERIES} queries × {} vendors that take {DELAY:?}, each answer scored", SEARCHERS.len());
    println!("  Battle: {took:.2?}, {:.1}% over the lanes' {floor:?}", 100.0 * (took.div_duration_f64(floor) - 1.0));
    println!("  Peak memory: {} MiB", server.peak_mib()?);
    for page in [format!("/web-arena?run={run}&page=49&entry=999"), format!("/arena/runs/{run}/export?form=attempts")] {
        println!(
            "  {}: {:.1?}",
            if page.contains("export") { "Export of every link" } else { "Page" },
            server.time(&page, 3).await?.0
        );
    }
    Ok(())
}
