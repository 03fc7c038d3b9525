//! Several real processes on one database, some of which are killed.

use futures_util::future::join_all;
use serde_json::json;

use crate::support::vendor::MockVendor;
use crate::support::{Install, battle, each, eventually, finished, postgres, signal};

async fn install(mock: &MockVendor, database: Option<String>) -> Install {
    let mut install = Install::with_vendors(mock, "limits.lease_seconds = 2");
    install.variables.extend(database.map(|url| ("ARENA_DATABASE_URL", url)));
    install.funded().await
}

async fn survives_a_kill(database: Option<String>) {
    let mock = MockVendor::start().await;
    let install = install(&mock, database).await;
    let mut server = install.serve("").await;
    let run =
        server.start(&battle(&["hit1", "miss", "hang1", "hang2", "hang3", "hang4", "hit2", "hit3"], &["tomba"])).await;
    mock.until_calls(6).await;
    eventually(async || (server.get(&run).await["progress"] == 2).then_some(())).await;
    server.child.kill().await.unwrap();

    let server = install.serve("").await;
    let lost = server.ended(&run).await;
    let states = |last| json!(["hit", "miss", "interrupted", "interrupted", "interrupted", "interrupted", last, last]);
    assert_eq!(
        (&lost["state"], each(&lost, "state"), &lost["unknown_costs"]),
        (&json!("interrupted"), states("not_attempted"), &json!(4))
    );
    assert_eq!(install.run("credit").await.out, "Balance: $99.9911\n", "a hold was stranded");

    server.buy(&format!("{run}/resume")).await;
    assert_eq!(each(&server.ended(&run).await, "state"), states("hit"));
    mock.assert_calls_each_once(8);
}

async fn starts_once(database: Option<String>) {
    let mock = MockVendor::start().await;
    let install = install(&mock, database).await;
    let servers = [install.serve("").await, install.serve("").await];
    let run = servers[0].plan(&battle(&["hit1", "hit2", "miss"], &["hunter", "tomba"])).await;
    let (start, nothing) = (format!("{run}/start"), json!({}));
    join_all((0..20).map(|index| servers[index % 2].post(&start, &nothing))).await;
    assert_eq!(servers[1].ended(&run).await["charged_micro"], 66_800);
    mock.assert_calls_each_once(6);
}

#[tokio::test]
async fn a_killed_run_loses_nothing_and_resumes_without_buying_twice() {
    survives_a_kill(None).await;
}

#[tokio::test]
async fn twenty_simultaneous_starts_dispatch_once() {
    starts_once(None).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_survives_a_kill_and_starts_once() {
    survives_a_kill(Some(postgres::fresh_database().await)).await;
    starts_once(Some(postgres::fresh_database().await)).await;
}

#[cfg(unix)]
#[tokio::test]
async fn a_server_that_is_told_to_end_lets_its_calls_land() {
    let mock = MockVendor::start().await;
    let install = install(&mock, None).await;
    let server = install.serve("").await;
    let run = server.start(&battle(&["held1", "held2", "held3", "held4", "hit"], &["tomba"])).await;
    mock.until_calls(4).await;
    signal(&server.child, "TERM").await;
    eventually(async || (server.try_post(&format!("{run}/start"), &json!({})).await.0 == 503).then_some(())).await;
    mock.release.cancel();
    finished(server.child).await.ok();
    let run = install.serve("").await.get(&run).await;
    assert_eq!(
        (&run["state"], each(&run, "state")),
        (&json!("interrupted"), json!(["hit", "hit", "hit", "hit", "not_attempted"]))
    );
}
