//! Model Arena over the API and the command line.

use std::collections::{BTreeSet, HashMap};

use axum::extract::Query;
use axum::routing::get;
use axum::{Json, Router};
use reqwest::Method;
use reqwest::multipart::{Form, Part};
use serde_json::{Value, json};

use crate::support::host::MockHost;
use crate::support::{Install, KEY, Server, eventually, postgres, reply, site};

fn question(models: &[&str]) -> Value {
    let keys: Vec<_> = models
        .iter()
        .map(|model| if model.contains('/') { model.to_string() } else { format!("acme/{model}") })
        .collect();
    json!({"prompt": "What is the capital of France?", "modelKeys": keys})
}

fn with(mut question: Value, member: &str, value: impl Into<Value>) -> Value {
    question[member] = value.into();
    question
}

fn each(session: &Value, member: &str) -> Value {
    session["responses"].as_array().unwrap().iter().map(|response| response[member].clone()).collect()
}

/// The id of the answer that begins so.
fn saying(session: &Value, text: &str) -> Value {
    session["responses"].as_array().unwrap().iter().find(|it| it["text"].as_str().unwrap().starts_with(text)).unwrap()["id"].clone()
}

fn path(session: &Value) -> String {
    format!("/api/arena/{}", session["id"].as_str().unwrap())
}

impl Server {
    async fn ask(&self, question: &Value) -> Value {
        self.post("/api/arena", question).await["session"].take()
    }

    async fn once(&self, session: &Value, holds: impl Fn(&Value) -> bool) -> Value {
        eventually(async || Some(self.get(&path(session)).await["session"].take()).filter(&holds)).await
    }

    async fn compare(&self, question: &Value) -> Value {
        self.once(&self.ask(question).await, |it| it["running"] == false).await
    }

    async fn attach(&self, session: &Value) -> reqwest::Response {
        self.request(Method::POST, "/api/arena/stream").json(&json!({"sessionId": session["id"]})).send().await.unwrap()
    }

    async fn vote(&self, session: &Value, criterion: &str, text: &str) -> Value {
        let vote = json!({"sessionId": session["id"], "responseId": saying(session, text), "criterion": criterion});
        self.post("/api/arena/vote", &vote).await["session"].take()
    }

    async fn text(&self, method: Method, path: &str) -> String {
        self.request(method, path).send().await.unwrap().error_for_status().unwrap().text().await.unwrap()
    }

    async fn balance(&self) -> i64 {
        self.post("/api/arena/quote", &question(&["quick"])).await["balanceMicro"].as_i64().unwrap()
    }
}

async fn served(more_settings: &str) -> (MockHost, Install, Server) {
    let (host, install) = MockHost::install(more_settings).await;
    let install = install.funded().await;
    let server = install.serve("").await;
    (host, install, server)
}

#[tokio::test]
async fn the_most_is_held_and_what_was_used_is_charged() {
    let (host, _install, server) = served("").await;
    let asked = with(question(&["held", "mine/terse"]), "settings", json!({"maxTokens": 1_000}));
    let quote = server.post("/api/arena/quote", &asked).await;
    // 30 bytes and 100 for the template at $1, and 1,000 at $10.
    assert_eq!((&quote["estimateMicro"], &quote["models"][1]["estimateMicro"]), (&json!(10_130), &Value::Null));
    let refusals = [
        (with(asked.clone(), "maxCostMicro", 10_129), "ceiling"),
        (question(&["acme/unlisted"]), "price"),
        (question(&["nowhere/x"]), "no such host"),
        (question(&["quick", "terse", "held", "vain", "broken"]), "at most four"),
        (with(asked.clone(), "prompt", " "), "rompt"),
        (with(asked.clone(), "settings", json!({"temperature": 3})), "temperature"),
    ];
    for (bad, cause) in refusals {
        let (status, body) = server.try_post("/api/arena", &bad).await;
        assert!(status == 422 && body["detail"].as_str().unwrap().contains(cause), "{bad}: {body}");
    }
    assert_eq!(host.calls(), 0);

    let session = server.ask(&asked).await;
    let live = server.once(&session, |it| each(it, "text") == json!(["One.\n\nHalf\n", "Paris."])).await;
    assert_eq!((&live["responses"][0]["estimated"], server.balance().await), (&json!(true), 100_000_000 - 10_130));
    host.release.cancel();
    let ended = server.once(&session, |it| it["running"] == false).await;
    assert_eq!([each(&ended, "costUsd"), each(&ended, "estimated")], [json!([0.0003, null]), json!([false, false])]);
    assert_eq!(server.balance().await, 100_000_000 - 300);
}

#[tokio::test]
async fn a_failure_keeps_its_text_and_is_billed_for_what_was_written() {
    let (_host, _install, server) = served("").await;
    let session = server.compare(&question(&["broken", "severed", "brooder", "absent"])).await;
    assert_eq!(each(&session, "status"), json!(["error", "error", "error", "error"]));
    assert_eq!(each(&session, "text"), json!(["Partly", "twelve bytes", "", ""]));
    assert_eq!(each(&session, "costUsd"), json!([0.000_028, 0.000_038, 0.0003, 0.0]));
    for (error, cause) in each(&session, "error").as_array().unwrap().iter().zip([
        "overloaded",
        "ended before",
        "raise the cap",
        "no such model",
    ]) {
        assert!(error.as_str().unwrap().contains(cause) && !error.to_string().contains(KEY), "{error}");
    }
}

#[tokio::test]
async fn a_stream_outlives_its_reader_and_stop_or_silence_keeps_its_text() {
    let (host, _install, server) = served("limits.call_timeout_seconds = 3").await;
    let is_half = |it: &Value| it["responses"][0]["text"] == "One.\n\nHalf\n";
    let stopped = server.once(&server.ask(&question(&["held"])).await, is_half).await;
    let stopped = server.post(&format!("{}/stop", path(&stopped)), &json!({})).await["session"].take();
    assert!(
        is_half(&stopped)
            && each(&stopped, "status") == json!(["stopped"])
            && stopped["responses"][0]["costUsd"].as_f64() > Some(0.0)
    );
    let silent = server.compare(&question(&["held"])).await;
    assert!(is_half(&silent) && each(&silent, "status") == json!(["error"]));

    let session = server.once(&server.ask(&question(&["held"])).await, is_half).await;
    assert!(server.attach(&session).await.chunk().await.unwrap().is_some());
    let again = server.attach(&session).await;
    host.release.cancel();
    let stream = again.text().await.unwrap();
    let events: Vec<Value> =
        stream.lines().filter_map(|line| serde_json::from_str(line.strip_prefix("data: ")?).ok()).collect();
    let text: String =
        events.iter().filter(|event| event["type"] == "text").map(|event| event["delta"].as_str().unwrap()).collect();
    assert_eq!(text, "One.\n\nHalf\nand half.");
    assert_eq!(events.iter().rev().take(2).map(|event| &event["type"]).collect::<Vec<_>>(), ["end", "done"]);
    assert_eq!(host.calls(), 3);
}

#[tokio::test]
async fn text_survives_a_killed_server_and_is_not_bought_again() {
    let (host, install, mut server) = served("").await;
    let (session, other) = (server.ask(&question(&["held"])).await, install.serve("").await);
    // Another process sees only what has been saved.
    other.once(&session, |it| it["responses"][0]["text"] == "One.\n\nHalf\n").await;
    server.child.kill().await.unwrap();
    let ended = other.once(&session, |it| it["running"] == false).await;
    assert_eq!(
        (each(&ended, "text"), each(&ended, "status"), host.calls()),
        (json!(["One.\n\nHalf\n"]), json!(["error"]), 1)
    );
}

#[tokio::test]
async fn nothing_says_which_model_is_which_before_a_reveal() {
    let (host, install, server) = served("").await;
    let started = server.ask(&with(question(&["quick", "held", "broken", "absent"]), "blind", true)).await;
    let id = started["id"].as_str().unwrap();
    let page_events = server.request(Method::GET, &format!("/app/arena/sessions/{id}/events")).send().await.unwrap();
    let (events, mut seen) = (server.attach(&started).await, vec![started.to_string()]);
    server.once(&started, |it| each(it, "text").to_string().contains("Half")).await;
    for is_over in [false, true] {
        let addresses = [
            "/api/arena/ID",
            "/api/arena",
            "/api/arena/scoreboard",
            "/arena/runs/ID",
            "/arena/runs",
            "/app/arena?session=ID",
            "/app/arena?again=ID",
        ];
        for address in addresses.into_iter().chain([
            "/app/arena/scoreboard",
            "/enrich-arena/runs/ID",
            "/web-arena/runs/ID/results/0-1",
        ]) {
            seen.push(server.text(Method::GET, &address.replace("ID", id)).await);
        }
        seen.push(install.run(&format!("show {id}")).await.ok().out);
        host.release.cancel();
        server.once(&started, |it| is_over || it["running"] == false).await;
    }
    seen.extend([events.text().await.unwrap(), page_events.text().await.unwrap()]);
    for (text, tell) in
        seen.iter().flat_map(|text| ["acme", "Pondering", "overloaded", "0.0003"].map(|tell| (text, tell)))
    {
        assert!(!text.contains(tell), "{tell} in {text}");
    }
    let elsewhere = server.request(Method::GET, &format!("/enrich-arena?run={id}")).send().await.unwrap();
    assert_eq!(elsewhere.headers()["location"], format!("/app/arena?run={id}"));
    let by_name = server.try_post("/api/arena/stream", &json!({"sessionId": id, "modelKey": "acme/quick"})).await;
    assert_eq!(by_name.0, 404);

    let session = server.once(&started, |_| true).await;
    assert_eq!(each(&session, "label"), json!(["Model A", "Model B", "Model C", "Model D"]));
    server.vote(&session, "coding", "One").await;
    let one = server.post(&format!("{}/reveal", path(&session)), &json!({"responseId": saying(&session, "**")})).await
        ["session"]
        .take();
    assert_eq!(
        each(&one, "modelKey").as_array().unwrap().iter().filter_map(Value::as_str).collect::<Vec<_>>(),
        ["acme/quick"]
    );
    let all = server.vote(&session, "best", "One").await;
    assert_eq!([&all["revealed"], &all["votes"][0]["blind"], &all["votes"][1]["blind"]], [true, true, false]);
    assert!(all.to_string().contains("overloaded"));
}

#[tokio::test]
async fn blind_models_are_shuffled_and_one_that_names_itself_is_not_blind() {
    let (_host, _install, server) = served("").await;
    let mut places = BTreeSet::new();
    while places.len() < 2 {
        let session = server.compare(&with(question(&["vain", "terse"]), "blind", true)).await;
        places.insert(saying(&session, "I am").to_string());
        server.vote(&session, "coding", "Paris").await;
        let voted = server.vote(&session, "best", "I am").await;
        assert_eq!([&voted["votes"][0]["blind"], &voted["votes"][1]["blind"]], [true, false]);
    }
}

#[tokio::test]
async fn votes_make_a_winner_and_a_scoreboard() {
    let (host, _install, server) = served("").await;
    let running = server.ask(&question(&["held", "terse"])).await;
    let early = json!({"sessionId": running["id"], "responseId": "0-0", "criterion": "best"});
    assert_eq!(server.try_post("/api/arena/vote", &early).await.0, 409);
    host.release.cancel();
    server.once(&running, |it| it["running"] == false).await;

    let session = server.compare(&with(question(&["quick", "terse", "broken"]), "prompt", "Debug this function")).await;
    assert!(session["winner"].is_null());
    server.vote(&session, "best", "**").await;
    let tied = server.vote(&session, "custom:tone", "Paris").await;
    let pace = |slot: usize| ["ttftMs", "latencyMs"].map(|name| tied["responses"][slot][name].as_u64());
    assert_eq!(tied["winner"]["responseId"], if pace(1) < pace(0) { "0-1" } else { "0-0" });
    assert_eq!(tied["winner"]["tieBroken"], true);
    let winner = server.vote(&session, "best", "Paris").await["winner"].take();
    assert_eq!(
        [&winner["responseId"], &winner["deltaCostUsd"], &winner["deltaOutputTokens"]],
        [&json!("0-1"), &json!(-0.0001), &json!(-10.0)]
    );
    let retraction = json!({"sessionId": session["id"], "criterion": "best"});
    assert_eq!(
        reply(server.request(Method::DELETE, "/api/arena/vote").json(&retraction)).await.1["votes"]
            .as_array()
            .unwrap()
            .len(),
        1
    );

    let board = async |query: &str| {
        let board = server.get(&format!("/api/arena/scoreboard?{query}")).await;
        let row = |it: &Value| {
            format!(
                "{} {}/{}/{} {}",
                it["modelKey"].as_str().unwrap(),
                it["wins"],
                it["decided"],
                it["sessions"],
                it["winRate"]
            )
        };
        board["rows"].as_array().unwrap().iter().map(row).collect::<Vec<_>>()
    };
    assert_eq!(
        board("").await,
        ["acme/terse 1/1/2 1.0", "acme/broken 0/1/1 0.0", "acme/quick 0/1/1 0.0", "acme/held 0/0/1 null"]
    );
    assert_eq!(board("category=general").await, ["acme/held 0/0/1 null", "acme/terse 0/0/1 null"]);
    assert_eq!(board("category=coding&criterion=custom:tone").await[0], "acme/terse 1/1/1 1.0");
    assert!(board("criterion=value").await.iter().chain(&board("blind=true").await).all(|row| row.ends_with("null")));
}

async fn shares_exports_and_deletes(database: Option<String>) {
    let (host, mut install) = MockHost::install("").await;
    install.variables.extend(database.map(|url| ("ARENA_DATABASE_URL", url)));
    let install = install.funded().await;
    let server = install.serve("").await;
    let file = Form::new().part("file", Part::text("the secret recipe").file_name("merger.txt"));
    let upload = reply(server.request(Method::POST, "/api/arena/attachments").multipart(file)).await.1;
    let asked =
        with(with(question(&["quick", "broken"]), "blind", true), "attachmentIds", json!([upload["attachment"]["id"]]));
    let session = server.compare(&asked).await;
    assert!(host.asked.lock().unwrap().iter().all(|request| request.to_string().contains("the secret recipe")));

    let (own, share) = (path(&session), format!("{}/share", path(&session)));
    assert!(server.get(&share).await["share"].is_null());
    let link = format!("/share/arena/{}", server.post(&share, &json!({})).await["share"]["id"].as_str().unwrap());
    let public = async || {
        let response = server.anonymous(Method::GET, &link).send().await.unwrap();
        assert_eq!(response.headers()["x-robots-tag"], "noindex");
        (response.status(), response.text().await.unwrap())
    };
    server.vote(&session, "best", "**").await;
    let frozen = public().await.1;
    assert!(frozen.contains("<strong>Paris</strong> &lt;b&gt;") && frozen.contains("acme/quick"));
    assert!(
        ["wins", "merger", "recipe", "overloaded", "hx-post"].iter().all(|text| !frozen.contains(text)),
        "{frozen}"
    );
    assert_eq!(server.post(&share, &json!({})).await["share"]["viewCount"], 1);
    assert!(public().await.1.contains("quick wins"));
    server.text(Method::DELETE, &share).await;
    assert_eq!(public().await.0, 404);

    let markdown = server.text(Method::POST, &format!("{own}/export?format=markdown")).await;
    assert!(
        markdown.contains("## Winner\n\nacme/quick")
            && markdown.contains("> **Paris**")
            && !markdown.contains("recipe"),
        "{markdown}"
    );
    assert_eq!(server.post(&format!("{own}/export?format=json"), &json!({})).await, server.get(&own).await);
    let again = with(question(&["terse"]), "attachmentIds", json!([format!("{}.0", session["id"].as_str().unwrap())]));
    assert_eq!(server.compare(&again).await["attachments"][0]["name"], "merger.txt");

    let link = format!("/share/arena/{}", server.post(&share, &json!({})).await["share"]["id"].as_str().unwrap());
    let balance = server.balance().await;
    server.text(Method::DELETE, &own).await;
    for gone in [&link, &own, &share] {
        assert_eq!(server.request(Method::GET, gone).send().await.unwrap().status(), 404);
    }
    assert_eq!(
        (server.balance().await, server.get("/api/arena").await["sessions"].as_array().unwrap().len()),
        (balance, 1)
    );
}

#[tokio::test]
async fn a_comparison_is_shared_exported_and_deleted() {
    shares_exports_and_deletes(None).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_shares_exports_and_deletes() {
    shares_exports_and_deletes(Some(postgres::fresh_database().await)).await;
}

#[tokio::test]
async fn a_prompt_set_is_summed_up_by_model() {
    let (host, install) = MockHost::install("").await;
    let install = install.funded().await;
    install.write("prompts.csv", "topic,prompt\nmaps,\"Name a city,\n  in France\"\nart,Name a painter\n");
    let ran = install
        .run("run models.chat prompts.csv --models acme/quick,acme/terse --system Be~brief --max-tokens 50 --yes")
        .await
        .ok();
    let line = ran
        .out
        .lines()
        .find(|line| line.contains("acme/terse"))
        .unwrap()
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    assert!(line.starts_with("acme/terse 2 of 2") && line.ends_with("200 20 $0.0004"), "{line}");
    let messages =
        json!([{"role": "system", "content": "Be brief"}, {"role": "user", "content": "Name a city,\n  in France"}]);
    assert_eq!(
        host.asked.lock().unwrap().iter().filter(|it| it["messages"] == messages && it["max_tokens"] == 50).count(),
        2
    );
    let id = install.run("runs --format json").await.json()[0]["id"].as_str().unwrap().to_owned();
    let export = install.run(&format!("export {id} --format json")).await.json();
    assert_eq!([&export[1]["topic"], &export[1]["arena_acme/terse"]], ["art", "Paris."], "{export}");
    assert!(
        install
            .run("run models.chat --input prompt=Hi --models acme/terse --yes")
            .await
            .ok()
            .out
            .contains("From acme/terse:\nParis.")
    );
    install.run("run models.chat --input prompt=Hi --yes").await.fails(2, "name at least one model");
}

#[tokio::test]
async fn models_are_listed_by_their_hosts_and_priced_by_the_newest_list() {
    let anthropic = async |Query(query): Query<HashMap<String, String>>| match query.get("after_id") {
        None => Json(json!({"data": [{"id": "claude-haiku-4-5"}], "has_more": true, "last_id": "x"})),
        Some(_) => Json(json!({"data": [{"id": "claude-new"}], "has_more": false, "last_id": "y"})),
    };
    let gemini = async |Query(query): Query<HashMap<String, String>>| match query.get("pageToken") {
        None => Json(
            json!({"models": [{"name": "models/aqa", "supportedGenerationMethods": ["generateAnswer"]}], "nextPageToken": "x"}),
        ),
        Some(_) => Json(json!({"models": [{"name": "models/gemini-new"}]})),
    };
    let openai = json!({"data": [{"id": "gpt-old", "shutdown_date": "2020-01-01"}, {"id": "text-embedding-3"}, {"id": "gpt-new"}]});
    let prices = json!({"anthropic": {"models": {"claude-new": {"cost": {"input": 3, "output": 15}}}}});
    let router = Router::new().route("/anthropic/models", get(anthropic)).route("/gemini/models", get(gemini));
    let port = site(router.route("/openai/models", get(Json(openai))).route("/api.json", get(Json(prices)))).await;
    let install = Install::new();
    let host = |id| format!("vendors.{id} = {{ api_key = 'k', base_url = 'http://127.0.0.1:{port}/{id}' }}\n");
    install.write("arena.toml", ["anthropic", "gemini", "openai", "xai"].map(host).concat());

    install
        .run(&format!("models refresh --from http://127.0.0.1:{port}/nothing"))
        .await
        .fails(1, "the prices are as they were");
    install.run(&format!("models refresh --from http://127.0.0.1:{port}/api.json")).await.ok();
    let listed = install.run("models --format csv").await.ok();
    let expected = [
        "anthropic/claude-haiku-4-5,$1.00,$5.00",
        "anthropic/claude-new,$3.00,$15.00",
        "gemini/gemini-new,unknown,unknown",
        "openai/gpt-new,unknown,unknown",
    ];
    assert_eq!(listed.out.lines().skip(1).take(4).collect::<Vec<_>>(), expected);
    assert!(listed.err.contains("xAI did not list its models") && listed.out.contains("xai/grok"), "{listed:?}");
}
