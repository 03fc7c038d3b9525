//! Advice, samples and recipes.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::browser::{Browser, PRICED};
use crate::support::vendor::MockVendor;
use crate::support::{Install, Server, battle, eventually, postgres, reply};

async fn installed(more_settings: &str) -> (MockVendor, Install) {
    let mock = MockVendor::start().await;
    let install = Install::with_vendors(&mock, more_settings).funded().await;
    (mock, install)
}

/// A file with so many people of each kind, and a note that must come back.
fn people(kinds: &[(&str, usize)]) -> String {
    let rows = kinds
        .iter()
        .flat_map(|(kind, count)| (0..*count).map(move |at| format!("Imke Tarrowby,{kind}{at}.example,{kind} {at}\n")));
    rows.fold("name,domain,note\n".to_owned(), |file, row| file + &row)
}

impl Install {
    async fn run_id(&self, arguments: &str) -> String {
        self.run(&format!("{arguments} --yes --format json")).await.ok().json()["id"].as_str().unwrap().to_owned()
    }
}

#[tokio::test]
async fn a_battle_says_whom_to_ask_first_and_a_waterfall_cannot() {
    let (_mock, install) = installed("").await;
    install.write("leads.csv", people(&[("hit", 24), ("hunters", 12), ("miss", 4), ("broken", 5)]));
    let id = install.run_id("run people.email.find leads.csv --mode battle --no-verify").await;
    let advice = install.run(&format!("advise {id} --format json --report report.html --save usual")).await.ok().json();
    // Tomba for 24 at $0.0089 and Hunter for 12 at $0.0245, over the 40 entries that did not fail.
    assert_eq!(
        [&advice["order"], &advice["coverage"], &advice["cost_per_entry_micro"]],
        [&json!(["tomba", "hunter"]), &json!(0.9), &json!(12_690)]
    );
    let record =
        |at: usize| ["provider", "kept", "unique", "undecided"].map(|name| advice["vendors"][at][name].clone());
    assert_eq!(json!([record(0), record(1)]), json!([["hunter", 36, 12, 5], ["tomba", 24, 0, 5]]));
    let table = install.run(&format!("advise {id}")).await.ok().out;
    assert!(
        table.starts_with("Ask Tomba, then Hunter, and expect answers to 90%")
            && table.contains("Hunter is really ahead of Tomba"),
        "{table}"
    );
    let report = install.read("report.html");
    assert!(
        report.contains("Ask Tomba")
            && ["Imke", ".example", "src=", "url(", "href="].iter().all(|text| !report.contains(text))
    );

    let waterfall = install.run("run people.email.find leads.csv --recipe usual --yes --format json").await.ok().json();
    assert_eq!(waterfall["found"], 36);
    install.run(&format!("advise {}", waterfall["id"].as_str().unwrap())).await.fails(2, "run a Battle on a sample");
    install.run("run people.enrich leads.csv --recipe usual").await.fails(2, "that recipe is for people.email.find");
    install.run("recipes save x people.email.find --vendors exa").await.fails(2, "there is no vendor named exa");
    assert_eq!(install.run("recipes delete usual --format json").await.ok().json(), json!({}));
}

#[tokio::test]
async fn where_the_answers_are_known_only_right_ones_count() {
    let (_mock, install) = installed("").await;
    let rows = [
        "hit1,Imke@HIT1.example",
        "hit2,other@hit2.example",
        "hunters3,imke@hunters3.example",
        "miss4,a@b.example",
        "hit5,",
    ];
    let rows = rows.map(|row| format!("Imke Tarrowby,{}\n", row.replacen(',', ".example,", 1)));
    install.write("leads.csv", format!("name,domain,Expected email\n{}", rows.concat()));
    let id = install.run_id("run people.email.find leads.csv --mode battle").await;
    let advice = install.run(&format!("advise {id} --format json")).await.ok().json();
    let accuracy = [0, 1].map(|at| advice["vendors"][at]["accuracy"].clone());
    assert_eq!(
        accuracy,
        [json!({"right": 2, "wrong": 1, "missing": 1}), json!({"right": 1, "wrong": 1, "missing": 2})]
    );
    assert!(advice["coverage"] == 0.5 && advice["caveats"][0].as_str().unwrap().contains("too few"), "{advice}");
}

#[tokio::test]
async fn a_sample_and_its_rest_buy_each_row_once_and_export_as_one_file() {
    let (mock, install) = installed("").await;
    // Longer than one batch of an export, with a repeat and a row that is skipped.
    let file =
        people(&[("hit", 700), ("hunters", 300), ("miss", 100)]) + "Imke Tarrowby,hit3.example,again\nImke,,bad\n";
    install.write("leads.csv", &file);
    let sample = install.run_id("run people.email.find leads.csv --sample 100 --no-verify --skip-problems").await;
    let export = async |id: &str| {
        install.run(&format!("export {id} --format json")).await.ok().json().as_array().unwrap().clone()
    };
    assert_eq!(
        export(&sample)
            .await
            .iter()
            .filter(|row| row["arena_result"] == "unfinished" && row["note"] != "again")
            .count(),
        1_000
    );

    let server = install.serve("").await;
    let plan = async || {
        server.post(&format!("/arena/runs/{sample}/rest/plan"), &json!({"max_cost_micro": 50_000_000})).await["id"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let (rest, second) = (plan().await, plan().await);
    server.post(&format!("/arena/runs/{rest}/start"), &json!({})).await;
    assert_eq!(server.try_post(&format!("/arena/runs/{second}/start"), &json!({})).await.0, 409);
    server.ended(&format!("/arena/runs/{rest}")).await;
    install.run(&format!("rest {sample} --yes")).await.fails(2, "has been run already");
    assert!(install.run(&format!("show {rest}")).await.ok().err.contains("The forecast was"));
    let calls = mock.calls();
    assert_eq!(
        (calls.iter().collect::<BTreeSet<_>>().len(), calls.iter().filter(|call| call.starts_with("tomba")).count()),
        (calls.len(), 1_100)
    );

    let rows = export(&rest).await;
    assert!(
        rows == export(&sample).await
            && rows.iter().map(|row| row["note"].as_str()).eq(file.lines().skip(1).map(|line| line.rsplit(',').next()))
    );
    for row in &rows[..1_101] {
        let domain = row["domain"].as_str().unwrap();
        assert_eq!(row["arena_email"], json!((!domain.starts_with("miss")).then(|| format!("imke@{domain}"))));
        assert!(!domain.starts_with("hunters") || row["arena_vendor"] == "hunter", "{row}");
    }
}

async fn call(server: &Server, domain: &str, ceiling: i64, key: &str) -> (u16, Value) {
    let body = json!({"identity": {"full_name": "Imke Tarrowby", "domain": format!("{domain}.example")}, "max_cost_micro": ceiling});
    let (status, body) =
        reply(server.request(Method::POST, "/arena/recipes/usual/call").header("idempotency-key", key).json(&body))
            .await;
    (status.as_u16(), body)
}

async fn a_key_buys_once(database: Option<String>) {
    let mock = MockVendor::start().await;
    let mut install =
        Install::with_vendors(&mock, "limits = { starts_per_hour = 1, active_runs = 1, recipe_calls_per_minute = 4 }");
    install.variables.extend(database.map(|url| ("ARENA_DATABASE_URL", url)));
    let install = install.funded().await;
    let servers = [install.serve("").await, install.serve("").await];
    let server = &servers[0];
    assert_eq!(call(server, "hit", 50_000, "a").await.0, 404);
    let recipe = json!({"capability": "people.email.find", "providers": ["tomba", "hunter"]});
    assert_eq!(reply(server.request(Method::PUT, "/arena/recipes/usual").json(&recipe)).await.0, 200);

    let replies = join_all((0..8).map(|at| call(&servers[at % 2], "hunters", 50_000, "a"))).await;
    for (status, body) in &replies {
        assert_eq!(
            (*status, &body["answer"]["output"]["email"], &body["id"]),
            (200, &json!("imke@hunters.example"), &replies[0].1["id"]),
            "{body}"
        );
    }
    mock.assert_calls_each_once(2);
    assert_eq!([call(server, "other", 50_000, "a").await.0, call(server, "other", 100, "b").await.0], [422, 422]);
    let (_, capped) = call(server, "hunters2", 10_000, "b").await;
    assert!(capped["answer"].is_null() && capped["stop_reason"].as_str().unwrap().contains("ceiling"), "{capped}");

    assert_eq!(call(server, "hunters", 1, "a").await.1["id"], replies[0].1["id"]);

    // They use up none of the limits on runs, and are in no history.
    server.play(&battle(&["hit"], &["tomba"])).await;
    assert_eq!(server.get("/arena/runs").await.as_array().unwrap().len(), 1);
    mock.assert_calls_each_once(4);

    // The limit is of both processes together. The minute may turn once.
    let statuses =
        join_all((0..12).map(async |at| call(&servers[at % 2], "hit", 50_000, &format!("k{at}")).await.0)).await;
    assert!((2..=6).contains(&statuses.iter().filter(|status| **status == 200).count()) && statuses.contains(&429));
}

#[tokio::test]
async fn a_recipe_call_is_bought_once_however_it_is_retried() {
    a_key_buys_once(None).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_buys_a_recipe_call_once() {
    a_key_buys_once(Some(postgres::fresh_database().await)).await;
}

#[tokio::test]
#[ignore = "needs Chromium, chromedriver and `npm ci`"]
async fn a_browser_goes_from_an_upload_to_the_export_in_five_clicks() {
    let install = Install::new();
    install.write("leads.csv", people(&[("firm", 2_000)]));
    let server = install.serve("--demo").await;
    let browser = Browser::open(&server.sign_in_link).await;
    browser
        .devtools("Browser.setDownloadBehavior", json!({"behavior": "allow", "downloadPath": install.path("")}))
        .await;
    browser.has(PRICED).await;

    browser.upload("#file", &install.path("leads.csv")).await;
    browser.click("#sample").await;
    browser.click(".choices #choice-1").await;
    browser.has("#choice-1[aria-current]").await;
    browser.audit().await;
    browser.click("#run-rest").await;
    let id = browser.eval("location.pathname.split('/').pop()").await;
    let path = install.path(&format!("arena-{}.csv", id.as_str().unwrap()));
    browser.has("#outcome").await;
    server.ended(&format!("/arena/runs/{}", server.get("/arena/runs").await[0]["id"].as_str().unwrap())).await;
    browser.click("#export-csv").await;

    let export =
        eventually(async || std::fs::read_to_string(&path).ok().filter(|text| text.lines().count() == 2_001)).await;
    assert!(export.lines().skip(1).zip(0..).all(|(line, at)| line.contains(&format!(",firm {at},"))));
    browser.sees("#outcome", "Predicted").await;
    browser.has("#choice-1[aria-current]").await;
    browser.audit().await;
    let order = browser.eval("document.querySelector('#recipe [name=order]').value").await;
    browser.fill("#recipe [name=name]", "my order\u{e007}").await;
    browser.click("#saved a").await;
    browser.click(PRICED).await;
    browser.has("#run").await;
    let run = server.get(&format!("/arena/runs/{}", server.get("/arena/runs").await[0]["id"].as_str().unwrap())).await;
    let asked = run["results"].as_array().unwrap().iter().map(|it| it["provider"].as_str().unwrap());
    assert_eq!(asked.take(run["results"].as_array().unwrap().len() / 2).collect::<Vec<_>>().join(" "), order);
    browser.close().await;
}
