use arena_core::{Caller, TeamId, UserId};
use arena_web::{App, Credential, Home};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::vendor::MockVendor;
use crate::support::{Install, battle, each, reply};

#[tokio::test]
async fn a_waterfall_is_quoted_started_read_and_listed() {
    let mock = MockVendor::start().await;
    let install = Install::with_vendors(&mock, "").funded().await;
    let server = install.serve("").await;
    let mut plan = battle(&["hit", "miss"], &["hunter", "tomba", "prospeo"]);
    plan["mode"] = "waterfall".into();
    let quote = server.post("/arena/plans", &plan).await;
    assert_eq!(
        [&quote["estimate_micro"], &quote["required_micro"], &quote["balance_micro"]],
        [66_800, 17_800, 100_000_000]
    );
    assert_eq!(
        quote["providers"][0],
        json!({"provider": "tomba", "endpoint_id": "tomba.people.email.find", "tier": "platform", "price_type": "per_success", "estimate_micro": 17_800})
    );
    assert_eq!((&quote["dropped"][0]["why"], mock.calls().len()), (&json!("no API key is set"), 0));

    let run = server.play(&plan).await;
    assert_eq!(each(&run, "state"), json!(["hit", "not_attempted", "miss", "miss"]));
    assert_eq!(each(&run, "id"), json!(["0-0", "0-1", "1-0", "1-1"]));
    assert_eq!(run["results"][0]["output"], json!({"email": "imke@hit.example", "first_name": "Imke"}));
    assert_eq!([&run["progress"], &run["total"], &run["charged_micro"]], [4, 4, 8_900]);
    let history = server.get("/arena/runs").await;
    assert_eq!(
        (history.as_array().unwrap().len(), &history[0]["id"], &history[0]["identity"]),
        (1, &run["id"], &run["identities"][0])
    );
}

#[tokio::test]
async fn a_long_run_is_read_a_hundred_entries_at_a_time() {
    let install = Install::new();
    let server = install.serve("").await;
    let numbers: Vec<_> = (0..150).map(|index| json!({"phone": format!("+1202555{index:04}")})).collect();
    let first = server.play(&json!({"capability": "people.phone.verify", "identities": numbers})).await;
    let second = server.get(&format!("/arena/runs/{}?after={}", first["id"].as_str().unwrap(), first["next"])).await;
    assert_eq!((&second["next"], &second["results"][0]["entry_index"]), (&Value::Null, &json!(100)));
    assert_eq!(second["identities"], json!(numbers[100..]));
}

#[tokio::test]
async fn a_stopped_run_is_resumed_at_its_own_price() {
    let mock = MockVendor::start().await;
    let install = Install::with_vendors(&mock, "").funded().await;
    let server = install.serve("").await;
    let run = server.start(&battle(&["held1", "held2", "held3", "held4", "held5"], &["tomba"])).await;
    mock.until_calls(4).await;
    assert_eq!(server.try_post(&format!("{run}/resume/plan"), &json!({})).await.0, 409);
    server.post(&format!("{run}/cancel"), &json!({})).await;
    mock.release.cancel();
    assert_eq!(server.ended(&run).await["state"], "cancelled");

    let unrelated = server.post("/arena/plans", &battle(&["hit"], &["tomba"])).await;
    assert_eq!(server.try_post(&format!("{run}/resume/start"), &json!({"quote_id": unrelated["id"]})).await.0, 404);
    assert_eq!(server.buy(&format!("{run}/resume")).await["estimate_micro"], 8_900);
    assert_eq!(server.ended(&run).await["state"], "completed");
    mock.assert_calls_each_once(5);
}

#[tokio::test]
async fn a_refusal_has_its_status_and_names_the_cause_without_the_input() {
    let mock = MockVendor::start().await;
    let install = Install::with_vendors(&mock, "");
    let server = install.serve("").await;
    let cases = [
        (
            "identities",
            json!([{"full_name": "Imke Tarrowby", "domain": "a.example"}, {"full_name": "Tarrowby", "domain": "a.example"}]),
            "row 2: full_name: give both",
        ),
        ("identities", json!("Tarrowby"), "identities: expected a list of objects"),
        ("identities", json!([{"full_name": ["Tarrowby"]}]), "identities[0].full_name: expected a string"),
        ("identities", json!(vec![json!({}); 100_001]), "at most 100000 rows"),
        ("identity", json!({}), "one of identity, identities"),
        ("capability", json!("Tarrowby"), "unknown task; choose one of people.email.find"),
        ("max_cost_micro", json!(100), "above the ceiling of $0.0001"),
        ("max_cost_micro", json!(-1), "max_cost_micro: expected 0 to"),
        ("max_cost", json!(1), "max_cost: unknown name"),
        ("providers", json!([]), "none was chosen"),
    ];
    for (member, value, message) in cases {
        let mut plan = battle(&["hit"], &["tomba"]);
        plan[member] = value;
        let (status, body) = server.try_post("/arena/plans", &plan).await;
        let detail = body["detail"].as_str().unwrap();
        assert!(status == 422 && detail.contains(message) && !detail.contains("Tarrowby"), "{status} {detail}");
    }
    let run = server.plan(&battle(&["hit"], &["tomba"])).await;
    assert_eq!(server.try_post(&format!("{run}/start"), &json!({})).await.0, 402);
    for (path, status) in [("/arena/runs/nonsense", 404), ("/arena/runs?limit=0", 422), ("/nowhere", 404)] {
        assert_eq!(reply(server.request(Method::GET, path)).await.0, status);
    }
}

#[tokio::test]
async fn an_oversized_request_is_refused_before_its_body_is_sent() {
    let install = Install::new();
    let server = install.serve("").await;
    let mut socket = tokio::net::TcpStream::connect(server.origin.trim_start_matches("http://")).await.unwrap();
    let head = format!(
        "POST /arena/plans HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {}\r\nContent-Length: 60000000\r\n\r\n",
        server.token
    );
    socket.write_all(head.as_bytes()).await.unwrap();
    let mut answer = String::new();
    socket.read_to_string(&mut answer).await.unwrap();
    assert!(answer.starts_with("HTTP/1.1 413") && answer.contains("at most 50 MB"), "{answer}");
}

#[tokio::test]
async fn what_is_private_needs_its_owners_sign_in() {
    let install = Install::new();
    let mut server = install.serve("").await;
    let run = server.start(&json!({"capability": "people.phone.verify", "identity": {"phone": "+12025550143"}})).await;
    let private = [
        (Method::GET, "/arena/runs"),
        (Method::GET, &run),
        (Method::POST, "/arena/plans"),
        (Method::POST, "/arena/checks"),
    ];
    for (method, path) in private {
        assert_eq!(reply(server.anonymous(method.clone(), path)).await.0, 401);
        assert_eq!(reply(server.anonymous(method, path).bearer_auth("wrong")).await.0, 401);
    }
    assert_eq!(
        reply(server.anonymous(Method::GET, "/arena/tasks")).await.1[0]["variants"][0],
        json!(["full_name", "domain"])
    );

    let app = App::open(&Home { dir: install.dir.path().into(), ..Home::default() }).await.unwrap();
    let colleague = Caller::new(UserId(2), TeamId(1));
    app.accounts.add_owner(colleague, "Colleague", "").await.unwrap();
    server.token = app.accounts.issue(Credential::ApiToken, colleague).await.unwrap();
    assert_eq!(
        (reply(server.request(Method::GET, &run)).await.0.as_u16(), server.get("/arena/runs").await),
        (404, json!([]))
    );
}

#[tokio::test]
async fn a_sign_in_link_works_once_and_its_cookie_only_from_this_origin() {
    let install = Install::new();
    let server = install.serve("").await;
    let link = install.run("login").await.ok().out;
    let sign_in = async || server.client.get(link.trim()).send().await.unwrap().headers().get("set-cookie").cloned();
    let (cookie, again) = (sign_in().await.unwrap(), sign_in().await);
    assert!(again.is_none() && cookie.to_str().unwrap().contains("HttpOnly"));

    let cookie = cookie.to_str().unwrap().split(';').next().unwrap();
    let plan = json!({"capability": "people.phone.verify", "identity": {"phone": "+12025550143"}});
    let post = async |path, origin| {
        server
            .anonymous(Method::POST, path)
            .header("cookie", cookie)
            .header("origin", origin)
            .json(&plan)
            .send()
            .await
            .unwrap()
            .status()
    };
    assert_eq!(post("/arena/plans", "http://elsewhere.example").await, 403);
    assert_eq!(post("/arena/plans", &server.origin).await, 200);
    assert_eq!(post("/logout", &server.origin).await, 303);
    assert_eq!(post("/arena/plans", &server.origin).await, 401);
}
