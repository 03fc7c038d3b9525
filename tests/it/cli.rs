use serde_json::json;

use crate::support::vendor::MockVendor;
use crate::support::{Install, each, finished, signal};

const PEOPLE: &str = "Name;Website\nImke Tarrowby;hit.example\nRafael Okonedo;miss.example\n";

#[tokio::test]
async fn phone_numbers_get_real_verdicts_with_no_key_or_network() {
    let install = Install::new();
    install.write("numbers.csv", "Phone\n+44 20 7946 0958\n+1 123 555 0143\n");
    let run = install.run("run people.phone.verify numbers.csv --yes --format json").await.ok().json();
    assert_eq!([&run["results"][0]["output"]["valid"], &run["results"][1]["output"]["valid"]], [true, false]);
    assert_eq!(install.run(&format!("show {} --format json", run["id"].as_str().unwrap())).await.json(), run);
}

#[tokio::test]
async fn nothing_is_spent_without_a_yes() {
    let mock = MockVendor::start().await;
    let install = Install::with_vendors(&mock, "");
    install.write("people.csv", PEOPLE);
    install.run("run people.email.find people.csv --yes").await.fails(3, "needs $0.0178 of credit");
    let install = install.funded().await;
    assert_eq!(
        install.run("quote people.email.find people.csv --no-verify --format json").await.json()["estimate_micro"],
        66_800
    );
    for answer in ["", "n\n"] {
        install.answer("run people.email.find people.csv", answer).await.fails(1, "nothing was spent");
    }
    install.run("run people.email.find people.csv --yes --output absent/out.csv").await.fails(2, "cannot be written");
    install.run("run people.email.find people.csv --yes --max-cost 0.01").await.fails(2, "above the ceiling");
    mock.assert_calls_each_once(0);
    assert!(install.answer("run people.email.find people.csv", "y\n").await.ok().out.contains("imke@hit.example"));
}

#[tokio::test]
async fn problem_rows_are_listed_and_can_be_skipped() {
    let install = Install::new();
    let rows = "phone\n+12025550143\n\nnone\n";
    let checked = install.answer("check people.phone.verify - --format json", rows).await.fails(2, "").json();
    assert_eq!(
        checked,
        json!({"entries": [{"phone": "+12025550143"}], "problems": [{"row": 4, "message": "phone: not a phone number"}]})
    );
    assert_eq!(
        install.run("check people.phone.verify --input phone=12 --format json").await.fails(2, "").json()["problems"]
            [0]["row"],
        1
    );
    install.answer("run people.phone.verify -", rows).await.fails(2, "row 4: phone: not a phone number");
    assert_eq!(
        install.answer("run people.phone.verify - --skip-problems --format json", rows).await.ok().json()["total"],
        1
    );
}

#[tokio::test]
async fn a_run_cut_short_by_its_ceiling_exits_with_three_and_resumes() {
    let mock = MockVendor::start().await;
    let install = Install::with_vendors(&mock, "").funded().await;
    install.write("people.csv", PEOPLE);
    let run = install
        .run("run people.email.find people.csv --yes --no-verify --max-cost 0.02 --format json")
        .await
        .fails(3, "ceiling of $0.02")
        .json();
    assert_eq!(each(&run, "state"), json!(["hit", "not_attempted", "miss", "skipped"]));
    install.run(&format!("resume {} --yes", run["id"].as_str().unwrap())).await.ok();
    mock.assert_calls_each_once(3);
}

#[cfg(unix)]
#[tokio::test]
async fn ctrl_c_stops_a_run_and_keeps_what_lands() {
    let mock = MockVendor::start().await;
    let install = Install::with_vendors(&mock, "").funded().await;
    install.write("people.csv", (0..6).map(|index| format!("A B,held{index}.example\n")).collect::<String>());
    let (child, server) = (
        install.spawn("run people.email.find people.csv --yes --vendors tomba --format json"),
        install.serve("").await,
    );
    mock.until_calls(4).await;
    signal(&child, "INT").await;
    let run = format!("/arena/runs/{}", server.get("/arena/runs").await[0]["id"].as_str().unwrap());
    crate::support::eventually(async || {
        (server.get(&run).await["results"][5]["state"] == "not_attempted").then_some(())
    })
    .await;
    mock.release.cancel();
    let run = finished(child).await.fails(3, "The run was stopped").json();
    assert_eq!(each(&run, "state"), json!(["hit", "hit", "hit", "hit", "not_attempted", "not_attempted"]));
}

#[tokio::test]
async fn the_demo_is_labelled_and_apart_from_real_keys_and_data() {
    let mock = MockVendor::start().await;
    let install = Install::with_vendors(&mock, "");
    install.write("people.csv", PEOPLE);
    for mode in ["battle", "waterfall"] {
        let run = install
            .run(&format!("--demo run people.email.find people.csv --mode {mode} --yes --format json"))
            .await
            .fails(0, "simulated")
            .json();
        let states = each(&run, "state").to_string();
        assert!(run["simulated"] == true && states.contains("hit") && !states.contains("error"), "{run}");
    }
    mock.assert_calls_each_once(0);
    assert_eq!(install.run("runs --format json").await.json(), json!([]));
}
