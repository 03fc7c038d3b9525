//! Files in and out, verification, Try and feedback.

use reqwest::Method;
use reqwest::multipart::{Form, Part};
use serde_json::{Value, json};

use crate::support::vendor::MockVendor;
use crate::support::{Install, Server, battle, each, reply};

async fn server() -> (MockVendor, Install, Server) {
    let mock = MockVendor::start().await;
    let install = Install::with_vendors(&mock, "").funded().await;
    let server = install.serve("").await;
    (mock, install, server)
}

fn result(run: &str, result: &Value) -> String {
    format!("{run}/attempts/{}", result["id"].as_str().unwrap())
}

#[tokio::test]
async fn a_battle_checks_each_address_once_and_reports_the_dead_one() {
    let (mock, _install, server) = server().await;
    let mut plan = battle(&["hit", "dead"], &["hunter", "tomba"]);
    plan["auto_verify"] = true.into();
    let run = server.play(&plan).await;
    mock.assert_calls_each_once(4 + 2);
    assert_eq!(each(&run, "verdict"), json!(["valid", "valid", "invalid", "invalid"]));
    assert_eq!(
        (&run["results"][2]["verification"]["provider"], &run["results"][2]["report"]["source"]),
        (&json!("tomba"), &json!("automated_verification"))
    );
    assert_eq!(
        (&run["kept"], &run["charged_micro"], &run["awards"]["cheapest"]),
        (&json!(1), &json!(2 * (24_500 + 8_900 + 8_900)), &json!(["tomba"]))
    );
}

#[tokio::test]
async fn a_result_is_tried_verified_rated_and_reported() {
    let (mock, _install, server) = server().await;
    let mut plan = battle(&["hit"], &["hunter", "tomba"]);
    plan["mode"] = "waterfall".into();
    let path = server.start(&plan).await;
    let run = server.ended(&path).await;
    let (tomba, hunter) = (result(&path, &run["results"][0]), result(&path, &run["results"][1]));
    assert_eq!(server.try_post(&format!("{tomba}/plan"), &json!({})).await.0, 409);
    assert_eq!(server.try_post(&format!("{hunter}/rating"), &json!({"value": "up"})).await.0, 409);
    assert_eq!(server.try_post(&format!("{path}/attempts/7-0/plan"), &json!({})).await.0, 404);

    let quote = server.buy(&hunter).await;
    assert_eq!(quote["estimate_micro"], 24_500);
    let other_purpose =
        server.try_post(&format!("{tomba}/verification/start"), &json!({"quote_id": quote["id"]})).await;
    assert_eq!(other_purpose.0, 404);
    server.ended(&path).await;
    server.buy(&format!("{tomba}/verification")).await;
    let run = server.ended(&path).await;
    assert_eq!((each(&run, "manual"), each(&run, "verdict")), (json!([false, true]), json!(["valid", "valid"])));
    mock.assert_calls_each_once(3);

    assert_eq!(server.try_post(&format!("{hunter}/rating"), &json!({})).await.0, 422);
    assert_eq!(server.post(&format!("{hunter}/rating"), &json!({"value": "up"})).await["rating"]["value"], "up");
    assert_eq!(
        server.post(&format!("{tomba}/report"), &json!({"comment": "Left in May"})).await["report"]["source"],
        "user"
    );
    let verdict = json!({"kind": "winner", "selected": [run["results"][0]["id"]], "reasons": [], "comment": null});
    assert_eq!(server.post(&format!("{path}/evaluations"), &verdict).await, verdict);
    let run = server.get(&path).await;
    assert_eq!((&run["awards"]["winner"], &run["evaluation"]), (&json!(["hunter"]), &verdict));
}

#[tokio::test]
async fn an_uploaded_file_is_checked_run_and_downloaded() {
    let (_mock, _install, server) = server().await;
    let upload = async |path, plan: Value| {
        let file =
            Part::bytes(&b"Id,Who,Website\n7,Imke Tarrowby,hit.example\n8,Imke,hit.example\n"[..]).file_name("a.csv");
        reply(
            server.request(Method::POST, path).multipart(Form::new().text("plan", plan.to_string()).part("file", file)),
        )
        .await
    };
    let mut plan = json!({"capability": "people.email.find", "mode": "waterfall"});
    assert!(
        upload("/arena/checks", plan.clone()).await.1["detail"].as_str().unwrap().starts_with("no columns were found")
    );
    plan["columns"] = json!({"full_name": "Who"});
    let checked = upload("/arena/checks", plan.clone()).await.1;
    assert_eq!((&checked["problems"][0]["row"], &checked["columns"][2]["role"]), (&json!(3), &json!("domain")));
    assert_eq!(upload("/arena/plans", plan.clone()).await.0, 422);

    plan["skip_problems"] = true.into();
    let run = format!("/arena/runs/{}", upload("/arena/plans", plan).await.1["id"].as_str().unwrap());
    server.post(&format!("{run}/start"), &json!({})).await;
    server.ended(&run).await;
    let rows = server.get(&format!("{run}/export?format=json")).await;
    assert_eq!(
        [&rows[0]["Id"], &rows[0]["arena_email"], &rows[1]["arena_result"]],
        ["7", "imke@hit.example", "skipped"]
    );
    let workbook =
        server.request(Method::GET, &format!("{run}/export?format=xlsx&form=attempts")).send().await.unwrap();
    assert!(workbook.headers()["content-disposition"].to_str().unwrap().ends_with("-attempts.xlsx\""));
    assert!(workbook.bytes().await.unwrap().starts_with(b"PK"));
    assert_eq!(reply(server.anonymous(Method::GET, &format!("{run}/export"))).await.0, 401);
}

#[tokio::test]
async fn the_command_line_verifies_by_default_and_can_try_rate_and_export() {
    let mock = MockVendor::start().await;
    let install = Install::with_vendors(&mock, "").funded().await;
    let run = install
        .run("run people.email.find --input full_name=Imke~Tarrowby --input domain=hit.example --yes --format json");
    let run = run.await.ok().json();
    let id = run["id"].as_str().unwrap();
    assert_eq!(each(&run, "verdict"), json!(["valid", null]));
    install.run(&format!("try {id} hunter --yes")).await.ok();
    install.run(&format!("try {id} hunter --yes")).await.fails(2, "left uncalled");
    install.run(&format!("verify {id} hunter --yes")).await.fails(2, "without a check");
    install.run(&format!("rate {id} tomba down --reason outdated")).await.ok();
    install.run(&format!("export {id} --output out.xlsx")).await.ok();
    let again = install.run("check people.email.verify out.xlsx --format json").await.ok().json();
    assert_eq!(again["entries"], json!([{"email": "imke@hit.example"}]));
    assert_eq!(install.run(&format!("export {id} --format json")).await.json()[0]["arena_vendor"], "hunter");
    assert_eq!(install.run(&format!("export {id} --attempts")).await.ok().out.lines().count(), 1 + 3);
}

#[tokio::test]
async fn every_task_and_shape_finds_its_examples_in_the_demo() {
    let install = Install::new();
    install.write("arena.toml", "limits.active_runs = 30");
    let server = install.serve("--demo").await;
    let mut runs = Vec::new();
    for task in server.get("/arena/tasks").await.as_array().unwrap() {
        for examples in task["examples"].as_array().unwrap() {
            runs.push(
                server
                    .start(&json!({"capability": task["id"], "identities": examples, "max_cost_micro": 50_000_000}))
                    .await,
            );
        }
    }
    assert_eq!(runs.len(), 27);
    for run in runs {
        let run = server.ended(&run).await;
        assert!(each(&run, "state").as_array().unwrap().iter().all(|state| state == "hit" || state == "miss"), "{run}");
        assert_eq!(
            (&run["found"], &run["simulated"]),
            (&json!(run["identities"].as_array().unwrap().len()), &json!(true)),
            "{}",
            run["identity"]
        );
    }
}
