//! What vendors do wrong, over real HTTP.

use serde_json::json;

use crate::support::vendor::MockVendor;
use crate::support::{Install, KEY, battle, each};

#[tokio::test]
async fn a_fault_is_that_attempts_outcome_and_harms_no_other() {
    let mock = MockVendor::start().await;
    let install = Install::with_vendors(&mock, "limits.call_timeout_seconds = 3").funded().await;
    let cases = [
        ("hit", "hit", json!(24_500)),
        ("miss", "miss", json!(0)),
        ("busy", "hit", json!(24_500)),
        ("broken", "error", json!(0)),
        ("moved", "error", json!(0)),
        ("large", "hit", json!(24_500)),
        ("hang", "timeout", json!(null)),
        ("garbled", "error", json!(null)),
        ("cut", "error", json!(null)),
        ("endless", "error", json!(null)),
    ];
    let run = install.serve("").await.play(&battle(&cases.each_ref().map(|case| case.0), &["hunter"])).await;
    assert_eq!(each(&run, "state"), json!(cases.each_ref().map(|case| case.1)));
    assert_eq!(each(&run, "cost_micro"), json!(cases.each_ref().map(|case| &case.2)));
    assert_eq!((&run["charged_micro"], &run["unknown_costs"]), (&json!(73_500), &json!(4)));
    assert_eq!(
        (&run["results"][3]["raw"], &run["results"][3]["upstream_status"]),
        (&json!("<h1>Oops</h1>"), &json!(500))
    );
    assert_eq!(
        (&run["results"][5]["raw_omitted"], &run["results"][9]["detail"]),
        (&json!(true), &json!("the reply is larger than 8 MB"))
    );
    assert_eq!(
        mock.calls().len(),
        cases.len() + 1,
        "only the rate-limited call is sent again, and no redirect is followed"
    );
}

#[tokio::test]
async fn a_spent_allowance_is_not_retried_though_it_comes_as_429() {
    let mock = MockVendor::start().await;
    let install = Install::with_vendors(&mock, "").funded().await;
    let run = install.serve("").await.play(&battle(&["spent"], &["hunter"])).await;
    assert!(run["stop_reason"].as_str().unwrap().contains("out of credit"), "{run}");
    mock.assert_calls_each_once(1);
}

#[tokio::test]
async fn an_unreachable_vendor_costs_nothing_and_its_error_holds_no_input() {
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let install = Install::new();
    install.write(
        "arena.toml",
        format!("vendors.hunter = {{ api_key = 'k', base_url = 'http://{}' }}", closed.local_addr().unwrap()),
    );
    let run = install.serve("").await.play(&battle(&["larkspur"], &["hunter"])).await;
    let detail = run["results"][0]["detail"].as_str().unwrap();
    assert!(detail.starts_with("the vendor could not be reached") && !detail.contains("larkspur"), "{detail}");
    assert_eq!(each(&run, "cost_micro"), json!([0]));
}

#[tokio::test]
async fn keys_inputs_and_answers_are_not_in_the_clear() {
    let mock = MockVendor::start().await;
    let install = Install::with_vendors(&mock, "").funded().await;
    let server = install.serve("").await;
    let run = server.play(&battle(&["echo", "larkspur"], &["hunter"])).await;
    assert_eq!(run["results"][0]["raw"]["key"], "[secret]");

    let stored = ["arena.db", "arena.db-wal"].map(|name| std::fs::read(install.path(name)).unwrap()).concat();
    let stored = String::from_utf8_lossy(&stored);
    assert!(stored.contains("settle"), "the search would find nothing at all");
    for secret in [KEY, "Tarrowby", "larkspur", &server.token] {
        assert!(!stored.contains(secret), "{secret}");
    }
}
