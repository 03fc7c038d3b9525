//! The advisor: how long its advice takes, and what a call to a recipe adds to its vendors' time.

use std::fmt::Write;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use arena_core::catalog::{Catalog, made_up};
use arena_core::{Field, List, Task};
use axum::body::Bytes;
use axum::http::StatusCode;
use futures_util::future::try_join_all;
use reqwest::Method;
use serde_json::{Value, json};

use crate::server::Server;
use crate::vendors::serve;

const ROWS: usize = 10_000;
const CALLS: usize = 300;

/// The first 16 that serve a task, each finding so many in a hundred at random.
async fn vendors(task: Task, fields: &[Field], percent: u32) -> Result<(Vec<String>, String)> {
    let (catalog, shape) = (Catalog::builtin(), task.shape(fields)?);
    let list = List::parse(task, [fields.iter().map(|field| field.name()).zip(shape.examples[0])])?;
    let endpoints =
        catalog.vendors().filter(|it| it.needs.is_key()).filter_map(|it| Some((&it.id, it.endpoint(task, fields)?)));
    let (mut ids, mut settings) = (Vec::new(), "limits.recipe_calls_per_minute = 1000000\n".to_owned());
    for (id, endpoint) in endpoints.filter(|(_, endpoint)| endpoint.excluded.is_none()).take(16) {
        let samples = endpoint.samples.as_ref().context("no samples")?;
        let replies = [samples.miss(), samples.hit(&made_up(task, &list.entries()[0], 0))];
        let replies = replies.map(|it| (StatusCode::from_u16(it.status).unwrap_or_default(), Bytes::from(it.text())));
        let url = serve(async move |_: Bytes| replies[usize::from(rand::random_ratio(percent, 100))].clone()).await?;
        let access = "api_key = 'k', api_secret = 's', platform = true, concurrency = 64, rate_per_second = 0";
        writeln!(settings, "vendors.{id} = {{ {access}, base_url = '{url}' }}")?;
        ids.push(id.clone());
    }
    Ok((ids, settings))
}

pub async fn run() -> Result<()> {
    let (ids, settings) = vendors(Task::EnrichCompany, &[Field::Domain], 20).await?;
    let server = Server::start(&settings).await?;
    let rows: String = (0..ROWS).map(|at| format!("firm{at}.example\n")).collect();
    let plan = json!({"capability": Task::EnrichCompany, "rows": rows, "providers": ids, "max_cost_micro": 500_000_000_000_i64});
    let run = format!("/arena/runs/{}", server.quote(&plan.to_string()).await?);
    server.post(&format!("{run}/start"), String::new()).await?;
    server.ended(&format!("{run}?after={ROWS}")).await?;
    let advice: Value = server.get(&format!("{run}/advice"), "identity").await?.json().await?;
    ensure!(
        advice["rows"] == ROWS && advice["order"].as_array().is_some_and(|order| order.len() == 16),
        "{}",
        advice["order"]
    );
    println!("\nAdvice from {ROWS} entries × 16 vendors: {:.0?}", server.time(&format!("{run}/advice"), 5).await?.0);

    println!("A call to a recipe whose vendors miss at once, with an idempotency key");
    let (ids, settings) = vendors(Task::EnrichCompany, &[Field::Domain], 0).await?;
    let server = Server::start(&settings).await?;
    for (steps, clients) in [(1, 1), (3, 1), (6, 1), (1, 32)] {
        let recipe = json!({"capability": Task::EnrichCompany, "providers": ids[..steps]});
        server.request(Method::PUT, "/arena/recipes/r").json(&recipe).send().await?.error_for_status()?;
        let began = Instant::now();
        let mut times = try_join_all((0..clients).map(|_| calls(&server, steps))).await?.concat();
        times.sort();
        let ([p50, p99], rate) = (
            [50, 99].map(|percent| times[times.len() * percent / 100]),
            times.len() as f64 / began.elapsed().as_secs_f64(),
        );
        println!("  {steps} steps, {clients} clients: p50 {p50:.1?}, p99 {p99:.1?}, {rate:.0} calls/s");
    }
    Ok(())
}

async fn calls(server: &Server, steps: usize) -> Result<Vec<Duration>> {
    let (body, mut times) =
        (json!({"identity": {"domain": "larkspur.example"}, "max_cost_micro": 10_000_000}), Vec::new());
    for _ in 0..CALLS {
        let request =
            server.request(Method::POST, "/arena/recipes/r/call").header("idempotency-key", rand::random::<u64>());
        let began = Instant::now();
        let reply: Value = request.json(&body).send().await?.error_for_status()?.json().await?;
        times.push(began.elapsed());
        ensure!(
            reply["results"]
                .as_array()
                .is_some_and(|all| all.iter().filter(|it| it["state"] == "miss").count() == steps),
            "{reply}"
        );
    }
    Ok(times)
}
