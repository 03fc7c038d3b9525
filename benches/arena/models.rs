//! Model Arena: how late a token is, what many streams cost, and what a long answer costs to draw.

use std::convert::Infallible;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use axum::Json;
use axum::response::sse::{Event, Sse};
use futures_util::future::try_join_all;
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use crate::server::Server;
use crate::vendors::serve;

const HOSTS: [&str; 4] = ["a", "b", "c", "d"];
const PROSE: &str = "## A heading\n\nSome **bold** words, and `code` in a sentence that goes on for a while as prose does.\n\n\
    - one item\n- another item\n\n```python\ndef add(a, b):\n    return a + b # the sum\n```\n\n";
/// Time for a client to attach, so that no token waits for it.
const LEAD: Duration = Duration::from_millis(500);

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

/// A token of `clock` is the time at which it was sent. The cap is the number of tokens, and the prompt their rate.
async fn answer(Json(request): Json<Value>) -> impl axum::response::IntoResponse {
    let (tokens, is_clock) = (request["max_tokens"].as_u64().unwrap_or(0) as u32, request["model"] == "clock");
    let rate = request["messages"][0]["content"].as_str().and_then(|rate| rate.parse().ok()).unwrap_or(1);
    let (began, pause) = (tokio::time::Instant::now() + LEAD, Duration::from_secs(1) / rate);
    Sse::new(stream::iter((0..=tokens).zip(PROSE.split_inclusive(' ').cycle())).then(move |(at, word)| async move {
        tokio::time::sleep_until(began + pause * at).await;
        let text = if is_clock { format!("{} ", EPOCH.elapsed().as_micros()) } else { word.to_owned() };
        let choice = if at < tokens { json!({"delta": {"content": text}}) } else { json!({"finish_reason": "stop"}) };
        Ok::<_, Infallible>(Event::default().data(json!({"choices": [choice]}).to_string()))
    }))
}

pub async fn run() -> Result<()> {
    let url = serve(answer).await?;
    let prices = "{ clock = { input = 1, output = 1 }, prose = { input = 1, output = 1 } }";
    let host = |id| {
        format!(
            "vendors.{id} = {{ protocol = 'openai', base_url = '{url}', api_key = 'k', platform = true, model_prices = {prices} }}\n"
        )
    };
    let server = Server::start(&format!("limits.active_runs = 50\n{}", HOSTS.map(host).concat())).await?;

    println!("\nFrom a host's token to the API's event, at 100 tokens/s a stream");
    for (comparisons, models) in [(1, 1), (1, 4), (50, 4)] {
        let (began, cpu) = (Instant::now(), server.cpu()?);
        let mut delays = try_join_all((0..comparisons).map(|_| delays(&server, models))).await?.concat();
        let cores = (server.cpu()? - cpu).as_secs_f64() / (began.elapsed() - LEAD).as_secs_f64();
        ensure!(delays.len() == comparisons * models * 2_000, "{} tokens arrived", delays.len());
        delays.sort();
        let [p50, p99] = [50, 99].map(|percent| delays[delays.len() * percent / 100]);
        println!(
            "  {} streams: p50 {p50:.2?}, p99 {p99:.2?}; {cores:.2} cores, {} MiB",
            comparisons * models,
            server.peak_mib()?
        );
    }

    println!("One answer of Markdown at 1,000 tokens/s, drawn for a page");
    for tokens in [100, 5_000, 10_000, 20_000] {
        let (cpu, id) = (server.cpu()?, start(&server, 1, "prose", tokens, 1_000).await?);
        let frames = server.get(&format!("/app/arena/sessions/{id}/events"), "identity").await?.text().await?;
        ensure!(frames.contains("Every answer has ended"), "the last frame did not come");
        println!("  {tokens} tokens: {:.2?} of CPU, {} KB of frames", server.cpu()? - cpu, frames.len() / 1_000);
        println!("    Opening it afterwards: {:.1?}", server.time(&format!("/app/arena?session={id}"), 5).await?.0);
    }
    Ok(())
}

async fn start(server: &Server, models: usize, model: &str, tokens: u32, rate: u32) -> Result<String> {
    let keys: Vec<_> = HOSTS[..models].iter().map(|host| format!("{host}/{model}")).collect();
    let question = json!({"prompt": rate.to_string(), "modelKeys": keys, "settings": {"maxTokens": tokens}});
    let started: Value = server.post("/api/arena", question.to_string()).await?.json().await?;
    Ok(started["session"]["id"].as_str().context("no id")?.to_owned())
}

/// They include both trips over loopback, and this program's own turns.
async fn delays(server: &Server, models: usize) -> Result<Vec<Duration>> {
    let id = start(server, models, "clock", 2_000, 100).await?;
    let mut events = server.post("/api/arena/stream", json!({"sessionId": id}).to_string()).await?;
    let (mut delays, mut unread) = (Vec::new(), String::new());
    while let Some(bytes) = events.chunk().await? {
        let now = EPOCH.elapsed();
        unread.push_str(str::from_utf8(&bytes)?);
        let whole: String = unread.drain(..unread.rfind('\n').unwrap_or(0)).collect();
        let deltas = whole.lines().filter_map(|line| line.split_once(r#""delta":""#));
        let stamps = deltas.flat_map(|(_, stamps)| stamps.split(' ')).filter_map(|stamp| stamp.parse().ok());
        delays.extend(stamps.map(|sent| now - Duration::from_micros(sent)));
    }
    Ok(delays)
}
