use reqwest::Method;
use serde_json::{Value, json};

use crate::support::browser::{Browser, ENTER, PRICED};
use crate::support::vendor::MockVendor;
use crate::support::{Install, KEY, Server, battle, eventually, reply};

/// Fifteen hits and ten misses.
fn domains() -> Vec<String> {
    (0..25).map(|at| format!("{}{at}", if at < 15 { "quillwort" } else { "miss" })).collect()
}

fn pilot(id: &str, valid: u32) -> Value {
    let row = |task: &str, input, verifiers: &[&str], valid| {
        let endpoint = format!("tomba.{task}");
        json!({"capability": task, "input": input, "endpoint_id": endpoint, "verifiers": verifiers, "checked_n": 40, "valid_n": valid})
    };
    let rows = [
        row("people.email.find", "full_name,domain", &["zerobounce", "bounceban"], valid),
        row("people.phone.find", "email", &["libphonenumber"], 0),
    ];
    json!({"run_id": id, "sampled_from": "2026-11-01", "sampled_to": "2026-11-30", "checked_on": "2026-12-02", "rows": rows})
}

async fn public(server: &Server, path: &str) -> String {
    server.anonymous(Method::GET, path).send().await.unwrap().error_for_status().unwrap().text().await.unwrap()
}

#[tokio::test]
async fn the_server_collects_by_itself_and_the_public_sees_only_platform_totals() {
    let mock = MockVendor::start().await;
    let install = Install::with_vendors(&mock, "");
    install.write("arena.toml", install.read("arena.toml").replacen("platform = true", "platform = false", 1));
    let install = install.funded().await;
    let server = install.serve_with("", "").await;
    let run = server.play(&battle(&domains(), &["hunter", "tomba"])).await;

    let own = eventually(async || {
        Some(server.get("/arena/insights").await).filter(|it| it["rows"][1]["hit_rate"]["samples"] == 25)
    })
    .await;
    assert_eq!((&own["scope"], &own["rows"][0]["provider"]), (&json!("team"), &json!("hunter")));
    assert_eq!(own["rows"][0]["hit_rate"]["estimate"]["value"], 0.6);
    assert_eq!(own["rows"][0]["median_ms"], json!({"samples": 15, "estimate": null}));

    let download = public(&server, "/arena/insights").await;
    let board: Value = serde_json::from_str(&download).unwrap();
    assert_eq!((&board["scope"], board["rows"].as_array().unwrap().len()), (&json!("public"), 1));
    assert_eq!((&board["window"]["days"], &board["filters"]["minimum_samples"]), (&json!(30), &json!(20)));
    assert_eq!(board["rows"][0], own["rows"][1]);
    assert_eq!(server.get("/arena/insights?scope=public").await["rows"], board["rows"]);
    assert_eq!(reply(server.anonymous(Method::GET, "/arena/insights?scope=team")).await.0, 401);

    let pages = [
        "/enrich-arena",
        "/enrich-arena/leaderboard?scope=team",
        "/enrich-arena/standings?scope=team&metric=price-hit-rate",
    ];
    for path in pages.into_iter().chain(["/arena/insights", "/web-arena/api/leaderboard", "/web-arena"]) {
        let text = public(&server, path).await.to_lowercase();
        for private in ["quillwort", "imke@", KEY, run["id"].as_str().unwrap(), "0000000000000001", "hunter: hit rate"]
        {
            assert!(!text.contains(private), "{path} has {private}");
        }
        assert_eq!(text.contains("hit rate 60%"), pages.contains(&path), "{path}");
    }
    let page = server.request(Method::GET, "/enrich-arena/leaderboard").send().await.unwrap().text().await.unwrap();
    assert!(page.contains("Hunter: hit rate 60% (41% to 77%, from 25)"));
}

#[tokio::test]
async fn the_collector_can_be_run_by_hand_or_apart() {
    let mock = MockVendor::start().await;
    let install = Install::with_vendors(&mock, "").funded().await;
    let server = install.serve("").await;
    server.play(&battle(&domains(), &["tomba"])).await;
    let state = async || server.get("/arena/insights").await;
    install.run("insights drain --max-seconds 0").await.fails(3, "goes on from here");
    assert_eq!((&state().await["status"], &state().await["rows"]), (&json!("warming"), &json!([])));
    assert!(public(&server, "/enrich-arena/leaderboard").await.contains("Warming up"));
    install.run("insights drain").await.ok();
    let first = state().await;

    install.run("insights rebuild --max-seconds 0").await.fails(3, "The last leaderboards stand");
    assert_eq!(state().await, first);
    install.run("insights rebuild").await.ok();
    let second = state().await;
    assert!(second["rows"] == first["rows"] && second["updated_at"] != first["updated_at"]);

    let _worker = install.spawn("worker");
    server.play(&battle(&["another"], &["tomba"])).await;
    eventually(async || (state().await["rows"][0]["hit_rate"]["samples"] == 26).then_some(())).await;
    let table = install.run("insights people.email.find --format csv").await.ok().out;
    assert!(table.contains("people.email.find,\"full_name,domain\",tomba,62,43 to 78,26,"), "{table}");
}

#[tokio::test]
async fn a_pilot_takes_only_aggregates_and_its_id_is_for_good() {
    let install = Install::new();
    let import = async |pilot: Value, flag: &str| {
        install.write("pilot.json", pilot.to_string());
        install.run(&format!("insights import-verification pilot.json {flag}")).await
    };
    let published = async || install.run("insights --format json").await.ok().json()["verification"].take();
    for (member, value, why) in [
        ("email", json!("imke@quillwort.example"), "unknown name"),
        ("verifiers", json!(["zerobounce", "imke@quillwort.example"]), "id of a vendor"),
        ("verifiers", json!(["zerobounce", "zerobounce"]), "two verifiers"),
        ("endpoint_id", json!("imke@quillwort.example"), "no endpoint of this id"),
        ("input", json!("imke@quillwort.example"), "not one that this capability takes"),
        ("capability", json!("people.enrich"), "must be people.email.find"),
        ("valid_n", json!(41), "more than checked_n"),
    ] {
        let mut bad = pilot("one", 30);
        bad["rows"][0][member] = value;
        assert!(!import(bad, "").await.fails(2, why).err.contains("quillwort"));
    }
    assert!(import(pilot("one", 30), "--check").await.ok().err.contains("Nothing was written"));
    assert_eq!(published().await, Value::Null);

    import(pilot("one", 30), "").await.ok();
    import(pilot("one", 31), "--check").await.fails(2, "other contents");
    import(pilot("two", 20), "").await.ok();
    assert!(import(pilot("one", 30), "").await.ok().err.contains("published already"));
    let rows = published().await["rows"].take();
    assert_eq!(
        (&rows[0]["validity_rate"]["estimate"]["value"], rows[0].get("format_validity_rate")),
        (&json!(0.5), None)
    );
    assert_eq!(
        (&rows[1]["format_validity_rate"]["estimate"]["value"], rows[1].get("validity_rate")),
        (&json!(0.0), None)
    );
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_demo_opens_with_leaderboards_that_pointer_and_keyboard_can_read() {
    let install = Install::new();
    install.write("pilot.json", pilot("one", 30).to_string());
    install.run("--demo insights import-verification pilot.json").await.ok();
    let mut server = install.serve_with("", "--demo").await;
    assert_eq!(server.get("/arena/runs").await, json!([]));
    // A debug build can take minutes over the demo's history.
    eventually(async || {
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        (server.get("/arena/insights").await["status"] == "ready").then_some(())
    })
    .await;
    let browser = Browser::open(&server.sign_in_link).await;
    browser.has(PRICED).await;
    browser.has(".prices .track rect").await;
    browser.sees(".prices", "Email validity rate").await;
    browser.click("[popovertarget=about-3]").await;
    browser.sees("#about-3", "every verifier").await;
    browser.audit().await;

    browser.visit(&format!("{}/enrich-arena?task=companies.enrich", server.origin)).await;
    browser.click("#sections a:nth-child(2)").await;
    browser.sees("h1", "Enrich company").await;
    let values = browser.eval("[...document.querySelectorAll('.columns b')].map((it) => parseInt(it.innerText))").await;
    let values: Vec<_> = values.as_array().unwrap().iter().map(|it| it.as_u64().unwrap()).collect();
    assert!(values.len() >= 20 && values.is_sorted_by(|one, next| one >= next), "{values:?}");
    browser.audit().await;
    browser.tab_to("#bar-hunter").await;
    browser.sees("figcaption", "Hunter: hit rate").await;
    browser.press(ENTER).await;
    browser.has("#bar-hunter[aria-pressed=true]").await;
    browser.click("#metric-price-hit-rate").await;
    browser.click("#point-apollo").await;
    browser.has("[data-of=point-apollo].lit").await;
    browser.click("#as-table summary").await;
    browser.sees("#as-table", "n = 60").await;
    browser.audit().await;
    browser.click("#scope-team").await;
    browser.sees(".empty", "No vendor has 20 samples").await;

    browser.click("#sections a:nth-child(3)").await;
    browser.sees("#system-lessie", "65.2").await;
    browser.click("[href='?category=influencer']").await;
    browser.sees("#system-juicebox", "31.1").await;
    browser.audit().await;

    browser.visit(&format!("{}/web-arena?task=web.fetch", server.origin)).await;
    browser.sees("#standings", "different units").await;
    browser.sees(".beams li", "Free").await;
    browser.click("#metric-efficiency-quality").await;
    browser.has(".plot g").await;
    browser.audit().await;
    browser.click("#metric-quality").await;
    browser.click("#bars-horizontal").await;
    browser.has(".beams line").await;
    assert_eq!(browser.console().await, json!([]));

    let two_minutes_pass =
        "(Date.now = ((now) => () => now() + 121000)(Date.now), document.dispatchEvent(new Event('visibilitychange')))";
    browser.eval("document.querySelector('.beams b').textContent = 'old'").await;
    browser.eval(two_minutes_pass).await;
    browser.until("document.querySelector('.beams b').textContent.endsWith('%')").await;
    server.child.kill().await.unwrap();
    browser.eval(two_minutes_pass).await;
    browser.sees("#provenance", "could not be fetched").await;
    browser.has(".beams line").await;
}
