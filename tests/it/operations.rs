//! Backups, keys, stored data, metrics and logs.

use std::io::Read;
use std::path::Path;

use reqwest::Method;
use serde_json::{Value, json};
use sqlx::Connection;

use crate::support::person::Person;
use crate::support::postgres::{self, Cluster};
use crate::support::vendor::MockVendor;
use crate::support::{Install, KEY, Server, battle, finished, signal};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

fn on(database: Option<String>, mut install: Install) -> Install {
    install.variables.extend(database.map(|url| ("ARENA_DATABASE_URL", url)));
    install
}

async fn alter(install: &Install, statement: &'static str) {
    let mut database =
        sqlx::SqliteConnection::connect(&format!("sqlite:{}", install.path("arena.db").display())).await.unwrap();
    sqlx::raw_sql(statement).execute(&mut database).await.unwrap();
    database.close().await.unwrap();
}

/// One of everything that users store, with a word of its own in each. It gives the paths that read it back.
async fn fill(install: &Install, server: &Server) -> Vec<String> {
    let owner = Person::sign_in(install, server, "").await;
    owner.change("do=invite&email=quillwort@firm.example&role=admin").await;
    Person::sign_in(install, server, "--email quillwort2@firm.example").await;
    owner.post("/keys/apollo", "key=quillwort-key").await;
    server.post("/tool-requests", &json!({"missing": "quillwort"})).await;
    let recipe = json!({"capability": "people.email.find", "providers": ["tomba"]});
    server.request(Method::PUT, "/arena/recipes/usual").json(&recipe).send().await.unwrap().error_for_status().unwrap();

    let rows = "Name,Website,Notes\nImke Tarrowby,quillwort.example,quillwort note\nImke Tarrowby,miss.example,\nImke Tarrowby,dead.example,";
    let run = server.start(&json!({"capability": "people.email.find", "rows": rows, "auto_verify": true})).await;
    server.ended(&run).await;
    server.post(&format!("{run}/attempts/0-0/rating"), &json!({"value": "up"})).await;
    server.post(&format!("{run}/attempts/0-1/report"), &json!({"comment": "quillwort"})).await;
    server
        .try_post("/arena/plans", &json!({"capability": "people.email.find", "identity": {"domain": "quillwort"}}))
        .await;

    let file = reqwest::multipart::Form::new()
        .part("file", reqwest::multipart::Part::text("quillwort").file_name("quillwort.txt"));
    let upload: Value = server
        .request(Method::POST, "/api/arena/attachments")
        .multipart(file)
        .send()
        .await
        .unwrap()
        .json()
        .await
        .unwrap();
    let question = json!({"prompt": "quillwort?", "modelKeys": ["local/a", "local/b"], "attachmentIds": [upload["attachment"]["id"]]});
    let id = server.post("/api/arena", &question).await["session"]["id"].as_str().unwrap().to_owned();
    server.ended(&format!("/arena/runs/{id}")).await;
    server.post("/api/arena/vote", &json!({"sessionId": id, "responseId": "0-1", "criterion": "best"})).await;
    server.post(&format!("/api/arena/{id}/share"), &json!({})).await;
    install.run("insights drain").await.ok();
    let of_all = ["/arena/runs", "/arena/credit", "/arena/recipes", "/arena/insights", "/api/arena/scoreboard"]
        .map(String::from);
    [format!("{run}/export?format=json"), run, format!("/api/arena/{id}"), format!("/api/arena/{id}/share")]
        .into_iter()
        .chain(of_all)
        .collect()
}

async fn stocked(mock: &MockVendor, database: Option<String>) -> Install {
    let answer = "data: {\"choices\": [{\"delta\": {\"content\": \"quillwort!\"}, \"finish_reason\": \"stop\"}]}\n\ndata: [DONE]\n\n";
    let port =
        crate::support::site(axum::Router::new().fallback(([("content-type", "text/event-stream")], answer))).await;
    let host = format!(
        "vendors.local = {{ protocol = 'openai', base_url = 'http://127.0.0.1:{port}', models = ['a', 'b'], free = true }}"
    );
    on(database, Install::with_vendors(mock, &format!("limits.retention_days = 60000\n{host}"))).funded().await
}

/// What the API and the command line say, without what a new server's own token changes.
async fn read_back(install: &Install, paths: impl IntoIterator<Item = &String>) -> Value {
    let (server, mut all) = (install.serve("").await, json!({}));
    for path in paths {
        all[path] = match path.strip_prefix("arena ") {
            Some(command) => install.run(&format!("{command} --format json")).await.ok().json(),
            None => server.get(path).await,
        };
    }
    all
}

async fn filled(mock: &MockVendor, database: Option<String>) -> (Install, Value) {
    let install = stocked(mock, database).await;
    let mut paths = fill(&install, &install.serve("").await).await;
    paths.extend(["arena teams", "arena requests"].map(String::from));
    let contents = read_back(&install, &paths).await;
    (install, contents)
}

/// A later version may say more, and never less or otherwise.
#[track_caller]
fn assert_within(stored: &Value, read: &Value, place: &str) {
    match (stored, read) {
        (Value::Object(stored), Value::Object(_)) => {
            stored.iter().for_each(|(name, it)| assert_within(it, &read[name], &format!("{place} {name}")))
        }
        (Value::Array(stored), Value::Array(read)) if stored.len() == read.len() => {
            stored.iter().zip(read).for_each(|(it, read)| assert_within(it, read, place))
        }
        _ => assert_eq!(stored, read, "{place}"),
    }
}

async fn assert_has(install: &Install, contents: &Value) {
    assert_within(contents, &read_back(install, contents.as_object().unwrap().keys()).await, "");
    install.run("doctor").await.ok();
}

/// With `ARENA_WRITE_FIXTURE=NAME` it first adds a fixture. One that exists is never written again.
async fn every_fixture_opens_whole(database: impl AsyncFn() -> Option<String>) {
    if let Ok(name) = std::env::var("ARENA_WRITE_FIXTURE") {
        let ((install, contents), folder) =
            (filled(&MockVendor::start().await, None).await, Path::new(FIXTURES).join(name));
        std::fs::create_dir(&folder).unwrap();
        install.run(&format!("backup {}", folder.join("backup.gz").display())).await.ok();
        alter(&install, "VACUUM; PRAGMA wal_checkpoint(TRUNCATE)").await;
        let mut packed = flate2::write::GzEncoder::new(
            std::fs::File::create(folder.join("arena.db.gz")).unwrap(),
            Default::default(),
        );
        std::io::copy(&mut std::fs::File::open(install.path("arena.db")).unwrap(), &mut packed).unwrap();
        std::fs::write(
            folder.join("contents.json"),
            json!({"key": install.read("secret.key"), "reads": contents}).to_string(),
        )
        .unwrap();
    }
    let folders: Vec<_> = std::fs::read_dir(FIXTURES).unwrap().map(|folder| folder.unwrap().path()).collect();
    assert!(!folders.is_empty());
    for folder in folders {
        let contents: Value = serde_json::from_slice(&std::fs::read(folder.join("contents.json")).unwrap()).unwrap();
        let (as_it_was, restored, mut file) = (Install::new(), on(database().await, Install::new()), Vec::new());
        flate2::read::GzDecoder::new(std::fs::File::open(folder.join("arena.db.gz")).unwrap())
            .read_to_end(&mut file)
            .unwrap();
        as_it_was.write("arena.db", file);
        as_it_was.write("secret.key", contents["key"].as_str().unwrap());
        restored.write("backup.gz", std::fs::read(folder.join("backup.gz")).unwrap());
        restored.run("restore backup.gz").await.ok();
        for install in [as_it_was, restored] {
            assert_has(&install, &contents["reads"]).await;
        }
    }
}

#[tokio::test]
async fn every_fixture_opens_whole_on_sqlite() {
    every_fixture_opens_whole(async || None).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn every_fixture_opens_whole_on_postgres() {
    every_fixture_opens_whole(async || Some(postgres::fresh_database().await)).await;
}

#[tokio::test]
async fn a_database_from_a_newer_version_is_refused_untouched() {
    let install = Install::new().funded().await;
    alter(&install, "INSERT INTO _sqlx_migrations SELECT 9999, description, installed_on, success, checksum, 0 FROM _sqlx_migrations LIMIT 1").await;
    let before = std::fs::read(install.path("arena.db")).unwrap();
    for command in ["serve", "credit add 1", "rotate-key", "doctor"] {
        install.run(command).await.fails(1, "newer version");
    }
    assert!(std::fs::read(install.path("arena.db")).unwrap() == before);
}

async fn a_live_backup_restores_elsewhere(database: Option<String>) {
    let mock = MockVendor::start().await;
    let install = stocked(&mock, database).await;
    install.write("arena.toml", install.read("arena.toml") + "\nlimits.lease_seconds = 2");
    let server = install.serve("").await;
    let (done, live) =
        (server.play(&battle(&["hit"], &["tomba"])).await, server.start(&battle(&["held"], &["tomba"])).await);
    mock.until_calls(2).await;
    install.run("backup all.gz").await.ok();
    install.run("backup all.gz").await.fails(2, "exists already");
    install.run("backup bare.gz --no-key").await.ok();
    install.run("restore all.gz").await.fails(1, "Arena is running");

    let (elsewhere, whole) = (Install::new(), std::fs::read(install.path("all.gz")).unwrap());
    elsewhere.run(&format!("restore {}", install.path("bare.gz").display())).await.fails(1, "has no key");
    for (bytes, code, why) in [
        (&b"name,domain"[..], 2, "not a backup"),
        (&whole[..whole.len() - 4], 1, "cut short"),
        (&whole, 0, "Restored"),
        (&whole, 1, "in use"),
    ] {
        elsewhere.write("backup.gz", bytes);
        elsewhere.run("restore backup.gz").await.fails(code, why);
    }
    let restored = elsewhere.serve("").await;
    assert_eq!(restored.get(&format!("/arena/runs/{}", done["id"].as_str().unwrap())).await, done);
    assert_eq!(restored.ended(&live).await["unknown_costs"], 1);
    elsewhere.run("doctor").await.ok();
}

#[tokio::test]
async fn a_live_backup_of_sqlite_restores_elsewhere() {
    a_live_backup_restores_elsewhere(None).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_live_backup_of_postgres_restores_elsewhere() {
    a_live_backup_restores_elsewhere(Some(postgres::fresh_database().await)).await;
}

async fn keys_rotate(database: Option<String>) {
    let is_shared = database.is_some();
    let (mut install, contents) = filled(&MockVendor::start().await, database).await;
    let (first, mut server) = (install.read("secret.key"), install.serve("").await);
    if is_shared {
        install.run("rotate-key").await.fails(2, "NEW,OLD");
    } else {
        install.run("rotate-key").await.fails(1, "stop it first");
        server.child.kill().await.unwrap();
        install.run("rotate-key").await.ok();
        assert!(install.read("secret.key") != first && install.read("secret.key").lines().count() == 1);
        assert_has(&install, &contents).await;
    }
    drop(server);
    let (second, third) = (install.read("secret.key"), install.run("new-key").await.ok().out);

    let mut with_keys = |keys: &[&String]| {
        install.variables.retain(|(name, _)| *name != "ARENA_SECRET_KEY");
        install.variables.push(("ARENA_SECRET_KEY", keys.iter().map(|key| key.trim()).collect::<Vec<_>>().join(",")));
        Install {
            variables: install
                .variables
                .iter()
                .cloned()
                .chain([("ARENA_DATA_DIR", install.dir.path().display().to_string())])
                .collect(),
            ..Install::new()
        }
    };
    with_keys(&[&second]).run("rotate-key").await.fails(2, "NEW,OLD");
    let both = with_keys(&[&third, &second]);
    let _running = both.serve("").await;
    assert!(!both.run("doctor").await.ok().out.contains("and 0 under an older"));
    both.run("rotate-key").await.ok();
    with_keys(&[&second]).run("runs").await.fails(1, "not the key");
    let last = with_keys(&[&third]);
    assert_has(&last, &contents).await;
    last.run("login --email quillwort2@firm.example").await.ok();
    assert_eq!(last.run("teams --format json").await.json(), contents["arena teams"]);
}

#[tokio::test]
async fn keys_rotate_on_sqlite() {
    keys_rotate(None).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn keys_rotate_on_postgres() {
    keys_rotate(Some(postgres::fresh_database().await)).await;
}

#[tokio::test]
async fn the_doctor_finds_books_that_do_not_add_up() {
    let mock = MockVendor::start().await;
    let install = Install::with_vendors(&mock, "").funded().await;
    install.run("run people.email.find --input full_name=A~B --input domain=hit.example --no-verify --yes").await.ok();
    alter(&install, "UPDATE accounts SET balance = balance + 1; UPDATE attempts SET status = 'running', sealed = 'x'")
        .await;
    let report = install.run("doctor").await.fails(1, "").out;
    assert_eq!(report.matches("PROBLEM  1 ").count(), 4, "{report}");
}

fn files(folder: &Path) -> Vec<u8> {
    let read =
        |path: std::path::PathBuf| if path.is_dir() { files(&path) } else { std::fs::read(path).unwrap_or_default() };
    std::fs::read_dir(folder)
        .unwrap()
        .map(|it| it.unwrap().path())
        .filter(|path| !path.ends_with("arena.toml"))
        .map(read)
        .collect::<Vec<_>>()
        .concat()
}

async fn nothing_is_in_plain_text(cluster: Option<&Cluster>) {
    let mock = MockVendor::start().await;
    let install = stocked(&mock, cluster.map(Cluster::url)).await;
    let server = install.serve("--log json").await;
    let run = fill(&install, &server).await[1].rsplit('/').next().unwrap().to_owned();
    install.write("stored", files(cluster.map_or(install.dir.path(), |cluster| cluster.dir.path())));
    signal(&server.child, "TERM").await;
    let log = finished(server.child).await.ok().err;
    install.write("log", &log);
    let grep = async |words: &[&str]| {
        let mut grep = crate::support::peers::command("grep", &["-aiFl", "stored", "log"]);
        finished(grep.args(words.iter().flat_map(|word| ["-e", word])).current_dir(install.dir.path()).spawn().unwrap())
            .await
            .out
    };
    assert_eq!(
        grep(&["quillwort", "tarrowby", "imke@", KEY, &server.token, "arena_signin_", "arena_session_"]).await,
        ""
    );
    assert_eq!(grep(&["people.email.find"]).await, "stored\nlog\n");

    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let started = lines.iter().find(|line| line["message"] == "run started" && line["run_id"] == run).unwrap();
    let request = lines
        .iter()
        .find(|line| line["message"] == "answered" && line["span"]["request_id"] == started["span"]["request_id"])
        .unwrap();
    assert_eq!((&request["route"], &request["span"]["run_id"]), (&json!("/arena/runs/{id}/start"), &json!(run)));
}

#[cfg(unix)]
#[tokio::test]
async fn nothing_is_in_plain_text_in_sqlite_or_the_log() {
    nothing_is_in_plain_text(None).await;
}

#[cfg(unix)]
#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn nothing_is_in_plain_text_in_postgres_or_the_log() {
    nothing_is_in_plain_text(Some(&Cluster::start().await)).await;
}

#[tokio::test]
async fn a_scraper_reads_the_metrics_and_a_user_has_so_many_streams() {
    let mock = MockVendor::start().await;
    let install =
        Install::with_vendors(&mock, "site = { metrics_token = 'scraper', event_streams_per_user = 2 }").funded().await;
    let server = install.serve("").await;
    server.play(&battle(&["hit", "miss"], &["tomba"])).await;
    let events =
        format!("{}/events", server.start(&battle(&["held"], &["tomba"])).await.replace("/arena", "/enrich-arena"));
    let open = async || server.request(Method::GET, &events).send().await.unwrap();
    let (first, _second) = (open().await, open().await);
    assert_eq!(open().await.status(), 429);
    let scrape = async |token| server.anonymous(Method::GET, "/metrics").bearer_auth(token).send().await.unwrap();
    let text = scrape("scraper").await.text().await.unwrap();
    for line in [
        "arena_vendor_calls_total{vendor=\"tomba\",status=\"miss\"} 1",
        "arena_vendor_cost_micro_total{vendor=\"tomba\"} 8900",
        "arena_event_streams 2",
        "arena_ready 1",
    ] {
        assert!(text.lines().any(|it| it == line), "{line} is not in {text}");
    }
    assert_eq!(scrape("other").await.status(), 401);
    drop(first);
    crate::support::eventually(async || (open().await.status() == 200).then_some(())).await;
}
