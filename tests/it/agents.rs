use reqwest::Method;
use serde_json::{Value, json};

use crate::support::peers::{command, script};
use crate::support::{Install, battle, finished};

#[tokio::test]
#[ignore = "needs the peers"]
async fn the_official_mcp_client_completes_a_demo_run_over_http_and_standard_input() {
    let install = Install::new();
    install.run("--demo recipes save r people.email.find --vendors tomba,hunter --no-verify").await.ok();
    let server = install.serve("--demo").await;
    let over_http = script("mcp_client.py", &[&format!("{}/mcp", server.origin), &server.token]).await;
    let piped = script(
        "mcp_client.py",
        &[env!("CARGO_BIN_EXE_arena"), "--demo", "--data-dir", install.dir.path().to_str().unwrap(), "mcp"],
    )
    .await;
    let plays: Vec<Value> =
        [over_http, piped].iter().flat_map(|text| serde_json::from_str::<Vec<_>>(text).unwrap()).collect();
    assert_eq!((plays.len(), server.get("/arena/runs").await.as_array().unwrap().len()), (3, 3));
    for seen in plays {
        assert_eq!(
            (seen["tools"].as_array().unwrap().len(), &seen["tasks"]["tasks"][0]["capability"]),
            (9, &json!("people.email.find"))
        );
        assert_eq!(seen["quote"]["estimate_micro"], 25 * (24_500 + 8_900));
        assert!(
            seen["unbounded"].as_str().unwrap().contains("max_cost_micro")
                && seen["too_low"].as_str().unwrap().contains("ceiling")
        );
        assert_eq!(
            (&seen["run"]["state"], &seen["run"]["simulated"], seen["run"]["results"][0].get("raw")),
            (&json!("completed"), &json!(true), None)
        );
        assert_eq!((&seen["rated"]["ok"], seen["rest"]["results"].as_array().unwrap().len()), (&json!(true), 10));
        assert!(
            seen["advice"]["order"].is_array()
                && seen["calls"][0]["id"].is_string()
                && seen["calls"][0]["id"] == seen["calls"][1]["id"]
        );
    }
}

#[tokio::test]
#[ignore = "needs the peers"]
async fn schemathesis_finds_no_failure_and_no_mismatch() {
    let install = Install::new();
    install.write("arena.toml", "limits = { starts_per_hour = 100000, active_runs = 1000 }");
    install.run("--demo recipes save r people.phone.verify --vendors libphonenumber").await.ok();
    let server = install.serve("--demo").await;
    let mut verified = battle(&Vec::from_iter((0..25).map(|at| format!("firm{at}"))), &["hunter", "tomba"]);
    verified["auto_verify"] = true.into();
    let (enrich, web) = tokio::join!(server.play(&verified), async {
        server.play(&json!({"capability": "web.fetch", "identity": {"url": "firm.example"}, "quality": true})).await
    });
    let hit = &enrich["results"].as_array().unwrap().iter().find(|result| result["state"] == "hit").unwrap()["id"];
    let model = server.get("/api/arena/models").await["hosts"][0]["models"][0]["modelKey"].take();
    let session =
        server.post("/api/arena", &json!({"prompt": "Hi", "modelKeys": [model]})).await["session"]["id"].take();
    install.run("--demo insights drain").await.ok();
    server
        .request(Method::POST, "/api/arena/stream")
        .json(&json!({"sessionId": session}))
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap();
    server.post("/api/arena/vote", &json!({"sessionId": session, "responseId": "0-0", "criterion": "best"})).await;

    // A made-up id reaches only the 404, so the routes are tried again on real ones.
    let real = |id: &Value| format!("[parameters]\n'path.id' = {id}\n'path.cell' = {hit}\n'path.name' = 'r'");
    let checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_headers_conformance,response_schema_conformance";
    for (config, paths) in [
        (String::new(), "."),
        (real(&enrich["id"]), "^/arena/.*[{]"),
        (real(&web["id"]), "^/arena/runs/[{]id[}]$"),
        (real(&session), "^/api/arena/[{]"),
    ] {
        install.write("schemathesis.toml", &config);
        let (document, token) =
            (format!("{}/openapi.json", server.origin), format!("Authorization: Bearer {}", server.token));
        let mut run = command(
            "schemathesis",
            &["run", &document, "-H", &token, "-c", checks, "-n", "20", "--seed", "1", "--include-path-regex", paths],
        );
        run.args(["--phases", "coverage,fuzzing", "--suppress-health-check", "all", "--generation-database", "none"]);
        run.args(["--exclude-method", "DELETE"].iter().filter(|_| !config.is_empty()));
        let ran = finished(run.current_dir(install.dir.path()).spawn().unwrap()).await;
        assert!(ran.code == 0 && ran.out.contains(" passed"), "{}{}", ran.out, ran.err);
    }
}
