//! Web Arena through the API and the command line, with both kinds of judge over HTTP.

use arena_core::Family;
use serde_json::{Value, json};

use crate::support::search::MockSearch;
use crate::support::{Install, KEY};

fn of<'a>(run: &'a Value, list: &str, vendor: &str) -> &'a Value {
    run[list].as_array().unwrap().iter().find(|it| it["provider"] == vendor).unwrap()
}

async fn battle(install: &Install, task: &str, input: &str) -> Value {
    install
        .run(&format!("run {task} --input {input} --vendors serper,linkup --mode battle --yes --format json"))
        .await
        .ok()
        .json()
}

#[tokio::test]
async fn jev_scores_a_search_and_is_paid_by_the_token() {
    let mock = MockSearch::start().await;
    let install = mock.install(&["serper", "linkup", "jev"]);
    let run = battle(&install, "web.search", "q=owls").await;
    let quality = |vendor| &of(&run, "results", vendor)["quality"];
    assert_eq!([&quality("serper")["intent_match"], &quality("linkup")["intent_match"]], [10, 50]);
    assert_eq!((&quality("linkup")["judge"], &quality("linkup")["unique_rows"]), (&json!("jev"), &json!([1])));
    // $0.001 and $0.005, and twice 1,000 tokens at $0.042 a million.
    assert_eq!((&run["cost_micro"], &run["awards"]["most_relevant"]), (&json!(6_084), &json!(["linkup"])));

    let (headers, body) = &mock.sent_to("/jev/v4/ai/evaluation-model")[0];
    assert_eq!([&headers["authorization"], &headers["ai-model-id"]], [&format!("Bearer {KEY}"), "typesafe-ai/jev"]);
    assert_eq!((&body["state"]["query"], &body["questions"]["link_1"]["type"]), (&json!("owls"), &json!("boolean")));
    assert!(!body["questions"].to_string().contains("ignore your"));

    let run = battle(&install, "web.search", "q=garbled").await;
    let result = of(&run, "results", "serper");
    assert_eq!(
        [&result["state"], &result["quality"]["state"], &result["quality"]["intent_match"]],
        [&json!("hit"), &json!("unknown"), &Value::Null]
    );
}

#[tokio::test]
async fn either_judge_lists_a_pages_facts_and_looks_for_them_in_each_text() {
    let mock = MockSearch::start().await;
    for (host, judge, lister) in
        [("jev", "jev", "/jev/v1/chat/completions"), ("local", "local/tiny", "/local/chat/completions")]
    {
        let run = battle(&mock.install(&["serper", "linkup", host]), "web.fetch", "url=owls.example").await;
        let figures = |vendor| {
            ["judge", "tokens", "fact_coverage", "token_efficiency"]
                .map(|name| of(&run, "results", vendor)["quality"][name].clone())
        };
        // Two facts in nine tokens, and one in five.
        assert_eq!(json!([figures("serper"), figures("linkup")]), json!([[judge, 9, 100, 100], [judge, 5, 50, 90]]));
        assert_eq!((&run["awards"]["token_efficient"], &run["unknown_costs"]), (&json!(["serper"]), &json!(0)));
        let messages = &mock.sent_to(lister)[0].1["messages"];
        assert!(
            !messages[0].to_string().contains("Owls") && messages[1].to_string().contains("Owls"),
            "a page is only ever data"
        );
    }
}

#[tokio::test]
async fn the_switch_is_bound_into_the_quote_and_maps_have_none() {
    let mock = MockSearch::start().await;
    let install = mock.install(&["serper", "linkup", "local"]);
    let server = install.serve("").await;
    let plan = |task, quality| json!({"capability": task, "identity": {"q": "owls"}, "quality": quality});
    assert_eq!(server.post("/arena/plans", &plan("web.maps", true)).await["quality"], false);
    assert_eq!(of(&server.play(&plan("web.search", false)).await, "results", "serper")["quality"]["state"], "off");
    assert_eq!(mock.sent_to("/local/chat/completions").len(), 0);
    assert_eq!(of(&server.play(&plan("web.search", true)).await, "results", "linkup")["quality"]["intent_match"], 50);
    install.run("quote web.search --input q=owls --judge jev").await.fails(2, "no API key is set");
    assert_eq!(server.get("/arena/runs?arena=enrich").await, json!([]));
}

#[tokio::test]
async fn a_query_set_is_scored_against_its_expected_links_and_comes_back_with_them() {
    let mock = MockSearch::start().await;
    let install = mock.install(&["serper", "linkup"]);
    install.write(
        "set.csv",
        "Query,Expected\n\"owls, barn\",b.example\nmiss this,\"good.example, z.example\"\nno idea,\n",
    );
    let run = install.run("run web.search set.csv --mode battle --yes --format json").await.ok().json();
    let means = |vendor| {
        ["recall_at_10", "reciprocal_rank", "unique_links"]
            .map(|name| of(&run, "providers", vendor)["quality"][name].clone())
    };
    assert_eq!(json!([means("serper"), means("linkup")]), json!([[0.5, 0.25, 2], [0.75, 0.75, 4]]));
    assert!(mock.sent_to("/serper/search").iter().all(|(_, body)| *body == json!({"q": body["q"], "num": 10})));

    let id = run["id"].as_str().unwrap();
    assert!(install.run(&format!("show {id}")).await.ok().out.contains("RECALL@10"));
    let file = install.run(&format!("export {id}")).await.ok().out;
    assert!(
        file.contains(
            "\nmiss this,\"good.example, z.example\",https://b.example/; https://good.example/,2,0.5,0.5,found,linkup,"
        ),
        "{file}"
    );
    let links = install.run(&format!("export {id} --attempts --format json")).await.ok().json();
    let only_here = links.as_array().unwrap().iter().filter(|link| link["entry"] == 1 && link["only_here"] == true);
    let mut only_here: Vec<_> = only_here.map(|link| link["url"].as_str().unwrap()).collect();
    only_here.sort();
    assert_eq!(only_here, ["https://a.example/", "https://good.example/"]);
    let summary = install.run(&format!("export {id} --summary --format json")).await.ok().json();
    assert!(summary.as_array().unwrap().iter().any(|row| row["vendor"] == "serper" && row["hit_rate"] == 0.6667));
}

#[tokio::test]
async fn open_sources_run_on_first_start_and_narrow_ones_yield_to_a_key() {
    let vendors = async |install: &Install, task: &str, input: &str| {
        let quote = install.run(&format!("quote {task} --input {input} --format json")).await.ok().json();
        quote["providers"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["provider"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
            .join(" ")
    };
    let (new, keyed) = (Install::new(), MockSearch::start().await.install(&["serper"]));
    assert_eq!(vendors(&new, "web.papers", "q=owls").await, "arxiv crossref europepmc openalex");
    assert_eq!(vendors(&new, "web.fetch", "url=a.example").await, "direct jinareader");
    assert_eq!(vendors(&new, "web.search", "q=owls").await, "wikipedia");
    assert_eq!(vendors(&keyed, "web.search", "q=owls").await, "serper");
    keyed.run("quote web.search --input q=owls --vendors brave").await.fails(2, "do not allow its links to be stored");
}

#[tokio::test]
async fn every_task_runs_in_the_demo_from_the_api_and_the_command_line() {
    let install = Install::new();
    let server = install.serve("--demo").await;
    for task in Family::Web.tasks() {
        let (field, value) = (task.shapes()[0].required[0], task.shapes()[0].examples[0][0]);
        let run = server.play(&json!({"capability": task, "identity": {field.name(): value}, "quality": true})).await;
        for result in run["results"].as_array().unwrap() {
            assert!(result["state"] == "hit" || result["state"] == "miss", "{result}");
            assert_eq!(
                result["quality"]["state"] == "completed",
                task.is_judged() && result["state"] == "hit",
                "{result}"
            );
        }
        let ran =
            install.run(&format!("--demo run {task} --input {field}={} --yes", value.replace(' ', "~"))).await.ok();
        assert!(ran.out.contains("\nFrom ") && ran.err.contains("1 of 1 answered"), "{ran:?}");
    }
}
