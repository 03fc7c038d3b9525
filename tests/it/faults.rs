//! Real processes under load, and what is done to them. Each test ends by setting Arena's records against the vendors' own log.
#![cfg(unix)]

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::support::peers::command;
use crate::support::postgres::{self, Cluster};
use crate::support::vendor::MockVendor;
use crate::support::{Install, Server, battle, eventually, finished, signal};

const LIMITS: &str = "limits = { lease_seconds = 2, active_runs = 1000, starts_per_hour = 100000 }";

async fn install(mock: &MockVendor, database: Option<String>) -> Install {
    let mut install = Install::with_vendors(mock, LIMITS);
    install.write(
        "arena.toml",
        install.read("arena.toml").replace("rate_per_second", "concurrency = 16, rate_per_second"),
    );
    install.variables.extend(database.map(|url| ("ARENA_DATABASE_URL", url)));
    install.run("credit add 100000").await.ok();
    install
}

/// Hits and misses at domains that no other run of the test has.
fn load(number: usize, entries: usize) -> Value {
    let domains = (0..entries).map(|at| format!("{}{number}{at:05}", if at % 3 == 0 { "miss" } else { "hit" }));
    let mut plan = battle(&domains.collect::<Vec<_>>(), &["hunter", "tomba"]);
    (plan["mode"], plan["max_cost_micro"]) = (["compare", "waterfall"][number % 2].into(), 1_000_000_000.into());
    plan
}

/// Each result's state, by its call as the vendor would log it.
async fn states(server: &Server, run: &str) -> BTreeMap<String, String> {
    let (mut states, mut path) = (BTreeMap::new(), Some(run.to_owned()));
    while let Some(page) = path {
        let page = server.get(&page).await;
        let results = page["results"].as_array().unwrap();
        for (identity, results) in page["identities"]
            .as_array()
            .unwrap()
            .iter()
            .zip(results.chunks(page["providers"].as_array().unwrap().len()))
        {
            let text = |value: &Value| value.as_str().unwrap().to_owned();
            states.extend(
                results
                    .iter()
                    .map(|it| (format!("{} {}", text(&it["provider"]), text(&identity["domain"])), text(&it["state"]))),
            );
        }
        path = page["next"].as_u64().map(|next| format!("{run}?after={next}"));
    }
    states
}

/// Gives the number of calls that were lost in flight.
async fn reconcile(server: &Server, mock: &MockVendor, runs: &[String]) -> usize {
    let (mut recorded, mut charged) = (BTreeMap::new(), 0);
    for run in runs {
        charged += server.ended(run).await["charged_micro"].as_i64().unwrap();
        recorded.extend(states(server, run).await);
    }
    let (calls, logged) = (mock.calls(), BTreeSet::from_iter(mock.calls()));
    assert_eq!(calls.len(), logged.len(), "a call was sent twice");
    for (call, state) in &recorded {
        match state.as_str() {
            "hit" | "miss" => assert!(logged.contains(call), "{call} was settled and never made"),
            "not_attempted" => assert!(!logged.contains(call), "{call} was made and never recorded"),
            state => assert_eq!(state, "interrupted", "{call}"),
        }
    }
    assert!(logged.iter().all(|call| recorded.contains_key(call)));
    let credit = server.get("/arena/credit").await;
    assert_eq!((&credit["held_micro"], &credit["balance_micro"]), (&json!(0), &json!(100_000_000_000 - charged)));
    recorded.values().filter(|state| *state == "interrupted").count()
}

async fn is_ready(server: &Server) -> bool {
    server.anonymous(Method::GET, "/readyz").send().await.unwrap().status() == 200
}

async fn survives_kills(database: Option<String>) {
    let rounds = std::env::var("ARENA_TEST_KILLS").map_or(3, |rounds| rounds.parse().unwrap());
    let mock = MockVendor::start().await;
    let (install, mut runs) = (install(&mock, database).await, Vec::<String>::new());
    for round in 0..rounds {
        let (mut server, before) = (install.serve("").await, mock.count());
        // One that was killed long enough ago is resumed, and killed again.
        if let Some(run) = runs.get(round / 2)
            && server.get(run).await["can_resume"] == true
        {
            server.buy(&format!("{run}/resume")).await;
        }
        runs.push(server.start(&load(round, 200)).await);
        mock.until_calls(before + rand::random_range(1..200)).await;
        server.child.kill().await.unwrap();
    }
    let server = install.serve("").await;
    if server.ended(&runs[0]).await["can_resume"] == true {
        server.buy(&format!("{}/resume", runs[0])).await;
    }
    let lost = reconcile(&server, &mock, &runs).await;
    println!("{rounds} kills, {} calls, {lost} lost in flight", mock.count());
    install.run("doctor").await.ok();
}

#[tokio::test]
async fn kills_under_load_on_sqlite() {
    survives_kills(None).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn kills_under_load_on_postgres() {
    survives_kills(Some(postgres::fresh_database().await)).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn two_nodes_ride_out_a_crash_of_postgres_that_outlasts_their_leases() {
    let (mock, cluster) = (MockVendor::start().await, Cluster::start().await);
    let install = install(&mock, Some(cluster.url())).await;
    install.write("arena.toml", install.read("arena.toml").replace("lease_seconds = 2", "lease_seconds = 5"));
    let nodes = [install.serve("").await, install.serve("").await];
    let held = nodes[1].start(&battle(&["held1", "held2"], &["tomba"])).await;
    mock.until_calls(2).await;
    let runs = [nodes[0].start(&load(0, 600)).await, nodes[1].start(&load(1, 600)).await, held];
    mock.until_calls(200).await;
    assert!(cluster.halt());
    mock.release.cancel();
    assert!(!is_ready(&nodes[0]).await);
    let during = mock.count();
    sleep(Duration::from_secs(4)).await;
    assert!(mock.count() <= during + 64 && mock.count() < 2_000, "calls were dispatched without the database");
    cluster.resume();
    for node in &nodes {
        eventually(async || is_ready(node).await.then_some(())).await;
    }
    assert_eq!((reconcile(&nodes[0], &mock, &runs).await, mock.count()), (0, 2 + 1_200 + 800));
    install.run("doctor").await.ok();
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_frozen_node_loses_its_runs_and_its_late_answers_are_kept_free() {
    let mock = MockVendor::start().await;
    let install = install(&mock, Some(postgres::fresh_database().await)).await;
    let [frozen, other] = [install.serve("").await, install.serve("").await];
    let held = frozen.start(&battle(&["held1", "held2"], &["tomba"])).await;
    mock.until_calls(2).await;
    let busy = frozen.start(&load(0, 600)).await;
    mock.until_calls(100).await;
    // Under load it is nearly always in a transaction, with the team's lock.
    signal(&frozen.child, "STOP").await;
    mock.release.cancel();
    assert_eq!([&other.ended(&held).await["state"], &other.ended(&busy).await["state"]], ["interrupted"; 2]);
    other.buy(&format!("{busy}/resume")).await;
    signal(&frozen.child, "CONT").await;
    let late = eventually(async || Some(other.get(&held).await).filter(|run| run["found"] == 2)).await;
    assert_eq!((&late["charged_micro"], &late["cost_micro"]), (&json!(0), &json!(17_800)));
    signal(&frozen.child, "TERM").await;
    finished(frozen.child).await.ok();
    reconcile(&other, &mock, &[held, busy]).await;
    install.run("doctor").await.ok();
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn nodes_that_start_together_migrate_once_and_share_a_run() {
    let (mock, key) = (MockVendor::start().await, format!("{}=", "A".repeat(43)));
    let variables = vec![("ARENA_DATABASE_URL", postgres::fresh_database().await), ("ARENA_SECRET_KEY", key)];
    let installs = [(); 3].map(|()| Install { variables: variables.clone(), ..Install::with_vendors(&mock, "") });
    let nodes = futures_util::future::join_all(installs.iter().map(|install| install.serve(""))).await;
    installs[0].run("credit add 1").await.ok();
    let mut plan = battle(&["hit", "held1", "held2", "held3", "held4", "miss"], &["tomba", "hunter"]);
    plan["mode"] = "waterfall".into();
    let run = nodes[0].start(&plan).await;
    mock.until_calls(5).await;
    let watching = nodes[1].request(Method::GET, &run.replace("/arena", "/enrich-arena")).send().await.unwrap();
    let events = nodes[1].request(Method::GET, &format!("{}/events", watching.url().path())).send().await.unwrap();
    nodes[2].post(&format!("{run}/attempts/0-0/rating"), &json!({"value": "up"})).await;
    nodes[2].post(&format!("{run}/cancel"), &json!({})).await;
    mock.release.cancel();
    assert!(events.text().await.unwrap().contains("Waterfall cancelled"));
    assert_eq!((&nodes[0].get(&run).await["results"][0]["rating"]["value"], mock.count()), (&json!("up"), 5));
    nodes[1].buy(&format!("{run}/attempts/0-1")).await;
    nodes[2].ended(&run).await;
    nodes[2].buy(&format!("{run}/resume")).await;
    nodes[0].ended(&run).await;
    mock.assert_calls_each_once(8);
}

#[tokio::test]
#[ignore = "needs leave to mount a tmpfs in a namespace of its own"]
async fn a_full_disk_halts_dispatch_and_loses_nothing() {
    let mock = MockVendor::start().await;
    let install = install(&mock, None).await;
    let token = install.run("token").await.ok().out.trim().to_owned();
    let script = r#"mkdir disk && mount -t tmpfs -o size=40m none disk && cp arena.* secret.key disk && exec "$0" --data-dir disk serve --listen 127.0.0.1:0"#;
    let mut command =
        command("unshare", &["--map-root-user", "--mount", "sh", "-c", script, env!("CARGO_BIN_EXE_arena")]);
    let server = Server::of(command.current_dir(install.dir.path()).spawn().unwrap(), async || token).await;
    let ballast = format!("/proc/{}/root{}", server.child.id().unwrap(), install.path("disk/ballast").display());
    let runs = [server.start(&load(0, 2_000)).await];
    mock.until_calls(100).await;
    assert_eq!(std::fs::write(&ballast, vec![1; 41 << 20]).unwrap_err().kind(), std::io::ErrorKind::StorageFull);
    eventually(async || (!is_ready(&server).await).then_some(())).await;
    assert_eq!(server.try_post("/arena/plans", &load(1, 2_000)).await.0, 503);
    sleep(Duration::from_secs(3)).await;
    let during = mock.count();
    assert!(
        during < 4_000 && server.get(&runs[0]).await["progress"].as_u64().unwrap() + 64 >= during as u64,
        "calls went on without being saved"
    );
    std::fs::remove_file(ballast).unwrap();
    assert_eq!((reconcile(&server, &mock, &runs).await, mock.count()), (0, 4_000));
}
