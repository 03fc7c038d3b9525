//! Every route, as everyone who should get nothing from it.

use std::collections::BTreeSet;

use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::support::person::Person;
use crate::support::{Install, Server, eventually};

/// Who may use each route, and a request that its owner could make. A route's `{id}` is a run, or a `{session}` where it is of models.
///
/// - `open`: anyone, and it shows nothing of the owner's.
/// - `member`: anyone who has signed in, about their own things.
/// - `browser`: the same, but not with a token.
/// - `team`, `admin`, `creator`: only the owner's team, its admins, or the owner.
const TABLE: &str = r#"
open    GET /healthz
open    GET /readyz
admin   GET /metrics
open    GET /
open    GET /static/{*path}
open    GET /openapi.json
open    GET /llms.txt
open    GET /vendor-listing.md
open    GET /arena/tasks
open    GET /arena/insights
open    GET /web-arena/api/leaderboard
open    GET /enrich-arena?run={id}
open    GET /enrich-arena/leaderboard
open    GET /enrich-arena/standings
open    GET /enrich-arena/people-search-bench
open    GET /web-arena?run={id}
open    GET /web-arena/standings
open    GET /app/arena?session={session}
open    GET /app/arena/scoreboard
open    GET /share/arena/{id}
open    GET /keys
open    GET /team
open    GET /billing
open    GET /setup
open    GET /request-vendor
open    GET /login
open    GET /auth/{door}/start
open    GET /auth/{door}/callback
open    GET /advice/{id}
open    POST /auth/email email=x@x.example
open    POST /auth/code challenge=x&code=1
open    POST /events/signup-opened
open    POST /stripe/webhook {}
open    POST /tool-requests {"missing": "Acme"}
open    POST /request-vendor missing=Acme
open    POST /enrich-arena/compose multipart:task=people.email.find&shape=full_name,domain&from_run={id}
open    POST /web-arena/compose multipart:task=web.search&shape=q&from_run={id}
member  GET /history?before={id}&arena=enrich
member  GET /arena/runs
member  GET /arena/credit
member  GET /arena/recipes
member  GET /api/arena
member  GET /api/arena/models
member  GET /api/arena/scoreboard
member  GET /app/arena/models
member  GET /app/arena/history?before={session}
member  POST /mcp {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "read_results", "arguments": {"run_id": "{id}"}}}
member  POST /arena/checks {"capability": "web.search", "identity": {"q": "x"}}
member  POST /arena/plans {"capability": "web.search", "identity": {"q": "x"}}
member  PUT /arena/recipes/{name} {"capability": "web.search", "providers": []}
member  POST /api/arena {"prompt": "x", "modelKeys": [], "attachmentIds": ["{session}.0"]}
member  POST /api/arena/quote {"prompt": "x", "modelKeys": []}
member  POST /api/arena/attachments multipart:name=x
member  POST /app/arena/attachments multipart:name=x
member  POST /app/arena/compose multipart:prompt=x
member  POST /billing usd=25
browser POST /setup agent=Nobody
browser POST /team do=nothing
admin   POST /keys/{vendor} do=remove
team    POST /arena/recipes/{name}/call {"identity": {"phone": "+442079460958"}, "max_cost_micro": 0}
creator GET /arena/runs/{id}
creator GET /arena/runs/{id}/export
creator GET /arena/runs/{id}/advice
creator POST /arena/runs/{id}/start
creator POST /arena/runs/{id}/cancel
creator POST /arena/runs/{id}/evaluations {"kind": "skip"}
creator POST /arena/runs/{id}/rest/plan
creator POST /arena/runs/{id}/resume/plan
creator POST /arena/runs/{id}/resume/start {"quote_id": "{id}"}
creator POST /arena/runs/{id}/attempts/{cell}/plan
creator POST /arena/runs/{id}/attempts/{cell}/start {"quote_id": "{id}"}
creator POST /arena/runs/{id}/attempts/{cell}/verification/plan
creator POST /arena/runs/{id}/attempts/{cell}/verification/start {"quote_id": "{id}"}
creator POST /arena/runs/{id}/attempts/{cell}/rating {"value": "down"}
creator POST /arena/runs/{id}/attempts/{cell}/report {"reason": "x"}
creator GET /advice/{id}/progress
creator GET /advice/{id}/report
creator POST /advice/{id}/rest order=tomba&ceiling=1
creator POST /advice/{id}/recipe order=tomba&name=x
creator GET /ARENA/runs/{id}
creator GET /ARENA/runs/{id}/events
creator GET /ARENA/runs/{id}/results/{cell}
creator POST /ARENA/runs/{id}/stop
creator POST /ARENA/runs/{id}/resume/plan
creator POST /ARENA/runs/{id}/resume/start quote={id}
creator POST /ARENA/runs/{id}/results/{cell} reason=x
creator POST /ARENA/runs/{id}/results/{cell}/rating value=down
creator POST /ARENA/runs/{id}/results/{cell}/{extra} shown=0
creator GET /api/arena/{session}
creator POST /api/arena/stream {"sessionId": "{session}"}
creator POST /api/arena/vote {"sessionId": "{session}", "responseId": "0-0", "criterion": "best"}
creator DELETE /api/arena/vote {"sessionId": "{session}", "criterion": "best"}
creator POST /api/arena/{session}/stop
creator POST /api/arena/{session}/reveal
creator POST /api/arena/{session}/export?format=json
creator GET /api/arena/{session}/share
creator POST /api/arena/{session}/share
creator DELETE /api/arena/{session}/share
creator GET /app/arena/sessions/{session}/events
creator POST /app/arena/sessions/{session}/stop
creator POST /app/arena/sessions/{session}/reveal
creator POST /app/arena/sessions/{session}/vote criterion=best&response=0-0
creator POST /app/arena/sessions/{session}/criteria name=Tone
creator GET /app/arena/sessions/{session}/share
creator POST /app/arena/sessions/{session}/share
creator DELETE /app/arena/sessions/{session}/share
creator POST /app/arena/sessions/{session}/delete
creator DELETE /api/arena/{session}
team    DELETE /arena/recipes/{name}
open    POST /logout
"#;

/// In the owner's entries and prompt, and in the names of their team, token and recipe.
const PERSONAL: &str = "quillwort";
const SHARED: &str = "saxifrage";

struct Row {
    access: &'static str,
    method: Method,
    path: String,
    body: &'static str,
}

fn rows() -> Vec<Row> {
    let row = |line: &'static str| {
        let (access, rest) = line.split_at(8);
        let mut words = rest.splitn(3, ' ');
        let (method, path, body) = (words.next().unwrap(), words.next().unwrap(), words.next().unwrap_or_default());
        let mut paths = ["enrich-arena", "web-arena"].map(|arena| path.replace("ARENA", arena)).to_vec();
        paths.dedup();
        paths.into_iter().map(move |path| Row { access: access.trim(), method: method.parse().unwrap(), path, body })
    };
    TABLE.trim().lines().flat_map(row).collect()
}

#[test]
fn the_table_has_every_route() {
    let listed = rows()
        .into_iter()
        .map(|row| format!("{} {}", row.method, row.path.split('?').next().unwrap().replace("{session}", "{id}")));
    let (listed, served): (BTreeSet<_>, BTreeSet<_>) =
        (listed.collect(), arena_web::routes().iter().map(|(method, path)| format!("{method} {path}")).collect());
    assert_eq!(listed.symmetric_difference(&served).collect::<Vec<_>>(), Vec::<&String>::new());
}

struct Things {
    run: String,
    cell: String,
    session: String,
}

impl Things {
    async fn make(server: &Server, owner: &Person<'_>) -> Self {
        owner.change(&format!("do=rename&name={SHARED}")).await;
        owner.token(PERSONAL).await;
        owner.post("/keys/apollo", "key=a-key-of-the-team").await;
        let recipe = json!({"capability": "people.phone.verify", "providers": ["libphonenumber"]});
        server
            .request(Method::PUT, &format!("/arena/recipes/{SHARED}"))
            .json(&recipe)
            .send()
            .await
            .unwrap()
            .error_for_status()
            .unwrap();
        let domains: Vec<_> = (0..12).map(|at| format!("{PERSONAL}{at}")).collect();
        let run = server.play(&crate::support::battle(&domains, &["hunter", "tomba"])).await;
        let hit = run["results"].as_array().unwrap().iter().find(|result| result["state"] == "hit").unwrap();
        let model = server.get("/api/arena/models").await["hosts"][0]["models"][0]["modelKey"].take();
        let session = server
            .post("/api/arena", &json!({"prompt": PERSONAL, "modelKeys": [model], "settings": {"maxTokens": 20}}))
            .await;
        let [run, cell, session] =
            [&run["id"], &hit["id"], &session["session"]["id"]].map(|id| id.as_str().unwrap().to_owned());
        eventually(async || {
            (server.get(&format!("/api/arena/{session}")).await["session"]["running"] == false).then_some(())
        })
        .await;
        Self { run, cell, session }
    }

    async fn state(&self, server: &Server, owner: &Person<'_>) -> Vec<Value> {
        let mut state = vec![owner.page("/keys").await.into(), owner.page("/team").await.into()];
        let (run, session) = (format!("/arena/runs/{}", self.run), format!("/api/arena/{}", self.session));
        for path in [&run, &session, &format!("{session}/share"), "/arena/credit", "/arena/recipes"] {
            state.push(server.get(path).await);
        }
        state
    }

    async fn send(
        &self,
        server: &Server,
        row: &Row,
        as_whom: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> (u16, String) {
        let fill = |text: &str| {
            let things =
                [("{id}", &*self.run), ("{session}", &self.session), ("{cell}", &self.cell), ("{name}", SHARED)];
            let fixed = [("{vendor}", "apollo"), ("{door}", "sso"), ("{extra}", "verify"), ("{*path}", "icon.svg")];
            things.iter().chain(&fixed).fold(text.to_owned(), |text, (name, value)| text.replace(name, value))
        };
        let request = as_whom(server.anonymous(row.method.clone(), &fill(&row.path)))
            .header("accept", "application/json, text/event-stream");
        let request = match fill(row.body).strip_prefix("multipart:") {
            Some(form) => {
                let fields = url::form_urlencoded::parse(form.as_bytes()).into_owned();
                request.multipart(
                    fields.fold(reqwest::multipart::Form::new(), |form, (name, value)| form.text(name, value)),
                )
            }
            None => request.header("content-type", "application/json").body(fill(row.body)),
        };
        let response = request.send().await.unwrap();
        (response.status().as_u16(), response.text().await.unwrap().to_lowercase())
    }
}

#[tokio::test]
async fn no_route_gives_a_stranger_anything() {
    let install = Install::new();
    let server = install.serve("--demo").await;
    let owner = Person::sign_in(&install, &server, "--demo").await;
    let things = Things::make(&server, &owner).await;
    owner.change("do=invite&email=colleague@firm.example&role=member").await;
    let colleague = Person::sign_in(&install, &server, "--demo --email colleague@firm.example").await;
    let outsider = Person::sign_in(&install, &server, "--demo --email outsider@other.example").await;
    let (revoked, outsiders_token) = (owner.token("old").await, outsider.token("theirs").await);
    owner.change(&format!("do=revoke&token={}", owner.id("old", "token").await)).await;
    let before = things.state(&server, &owner).await;

    for row in &rows() {
        let name = format!("{} {}", row.method, row.path);
        let with_cookie =
            async |person: &Person<'_>| things.send(&server, row, |it| it.header("cookie", &person.cookie)).await;
        let strangers =
            [things.send(&server, row, |it| it).await, things.send(&server, row, |it| it.bearer_auth(&revoked)).await];
        assert!(row.access == "open" || strangers.iter().all(|(status, _)| *status == 401), "{name}: {strangers:?}");
        if row.method != Method::GET {
            let forged = things.send(&server, row, |it| {
                it.header("cookie", &owner.cookie).header("origin", "http://elsewhere.example")
            });
            assert_eq!(forged.await.0, 403, "{name}");
        }
        let outsiders =
            [things.send(&server, row, |it| it.bearer_auth(&outsiders_token)).await, with_cookie(&outsider).await];
        let expected = match row.access {
            "creator" | "team" => [404, 404],
            "browser" => [401, 422],
            _ => outsiders.clone().map(|(status, _)| status),
        };
        assert_eq!(outsiders.clone().map(|(status, _)| status), expected, "{name}: {outsiders:?}");
        for (status, text) in strangers.iter().chain(&outsiders) {
            assert!(*status < 500 && !text.contains(PERSONAL) && !text.contains(SHARED), "{name}: {status} {text}");
        }
        if row.access != "team" {
            let (status, text) = with_cookie(&colleague).await;
            let expected = [("creator", 404), ("admin", 403)].into_iter().find(|(access, _)| *access == row.access);
            assert!(
                expected.is_none_or(|(_, code)| code == status) && !text.contains(PERSONAL),
                "{name}: {status} {text}"
            );
        }
    }
    assert!(things.state(&server, &owner).await == before);

    // So those refusals were of who asked, and not of how.
    for row in rows().iter().filter(|row| ["creator", "team", "admin"].contains(&row.access)) {
        let (status, text) = things.send(&server, row, |it| it.header("cookie", &owner.cookie)).await;
        let needs_more =
            row.path.ends_with("/start") || (row.method == Method::DELETE && row.path == "/api/arena/{session}");
        assert!(![401, 403, 404].contains(&status) || needs_more, "{} {}: {text}", row.method, row.path);
    }
}
