use std::sync::{Arc, Mutex};

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::browser::{Browser, PRICED};
use crate::support::peers::{Listener, Mailbox, free_port, listening};
use crate::support::person::{Person, between, cookie};
use crate::support::vendor::MockVendor;
use crate::support::{Install, Server, battle, eventually, site};

/// Leaves for GitHub from a page, and gives the flow's cookie and state.
async fn leave(server: &Server, page: &str) -> (String, String) {
    let reply = server.anonymous(Method::GET, "/auth/github/start").header("referer", page).send().await.unwrap();
    (cookie(&reply), between(reply.headers()["location"].to_str().unwrap(), "state=", "&").into())
}

#[tokio::test]
async fn only_a_verified_and_invited_address_gets_in_and_only_in_the_browser_that_left() {
    let emails = Arc::new(Mutex::new(Value::Null));
    let given = emails.clone();
    let github = Listener::start(move |it| {
        if it.path.ends_with("/emails") { given.lock().unwrap().clone() } else { json!({"access_token": "t"}) }
    })
    .await;
    let mut install = Install::new();
    install.variables.push(("ARENA_GITHUB_CLIENT_SECRET", "hush".into()));
    install.write(
        "arena.toml",
        format!(
            "auth.owner_email = 'boss@firm.example'\nauth.github = {{ client_id = 'id', issuer = '{}' }}",
            github.origin
        ),
    );
    let server = install.serve("").await;
    let (flow, state) =
        leave(&server, "https://elsewhere.example/web-arena?task=web.news&next=//elsewhere.example").await;
    assert!(flow.starts_with("arena_flow=gAAAA"));
    let come_back = async |flow: &str, state: &str, email: &str, verified: bool| {
        *emails.lock().unwrap() = json!([{"email": "boss@firm.example", "primary": false, "verified": false}, {"email": email, "primary": true, "verified": verified}]);
        server
            .anonymous(Method::GET, &format!("/auth/github/callback?code=c&state={state}"))
            .header("cookie", flow)
            .send()
            .await
            .unwrap()
    };
    for (flow, state, email, verified, why) in [
        ("", &*state, "boss@firm.example", true, "another browser"),
        (&flow.replace("gAAAA", "gAAAB"), &state, "boss@firm.example", true, "another browser"),
        (&flow, "other", "boss@firm.example", true, "another browser"),
        (&flow, &state, "boss@firm.example", false, "has not verified"),
        (&flow, &state, "stranger@firm.example", true, "by invitation"),
        (&flow, &state, "bos\u{17f}@firm.example", true, "no email address"),
    ] {
        let reply = come_back(flow, state, email, verified).await;
        assert!(cookie(&reply).is_empty() && reply.text().await.unwrap().contains(why), "{why}");
    }
    let reply = come_back(&flow, &state, "Boss@Firm.example", true).await;
    assert_eq!(reply.headers()["location"], "/web-arena?task=web.news");
    assert_eq!(Person { server: &server, cookie: cookie(&reply) }.team().await, "0000000000000001");
    assert_eq!(github.heard()[0].form()["client_secret"], "hush");
}

#[tokio::test]
#[ignore = "needs the peers"]
async fn a_code_goes_only_to_the_mailbox_and_works_once_within_five_tries() {
    let (mailbox, install) = (Mailbox::start().await, Install::new());
    let email = format!(
        "auth.email = {{ smtp_url = 'smtp://127.0.0.1:{}', from = 'Arena <arena@firm.example>' }}",
        mailbox.port
    );
    install.write("arena.toml", format!("auth.owner_email = 'boss@firm.example'\n{email}"));
    let server = install.serve("").await;
    let guest = Person { server: &server, cookie: String::new() };
    let ask = async |email: &str| guest.post("/auth/email", &format!("email={email}")).await;
    let id = |form: &str| between(form, r#"name="challenge" value=""#, "\"").to_owned();
    let enters = async |form: &str, code: &str| {
        !cookie(
            &guest
                .request(Method::POST, "/auth/code")
                .body(format!("challenge={}&code={code}", id(form)))
                .send()
                .await
                .unwrap(),
        )
        .is_empty()
    };

    let (unknown, known) = (ask("stranger@firm.example").await.1, ask("boss@firm.example").await.1);
    let mail = mailbox.take().await;
    let code = between(&mail, "Your code is ", "\n");
    assert!(
        unknown.replace(&id(&unknown), "") == known.replace(&id(&known), "")
            && !known.contains(code)
            && !mail.contains("stranger")
    );
    assert!(!enters(&unknown, code).await);
    assert_eq!(
        futures_util::future::join_all((0..4).map(|_| enters(&known, code))).await.iter().filter(|it| **it).count(),
        1
    );

    let (form, code) = (ask("boss@firm.example").await.1, mailbox.code().await);
    for _ in 0..5 {
        assert!(!enters(&form, "0").await);
    }
    assert!(!enters(&form, &code).await);

    let (form, code) = (ask("boss@firm.example").await.1, mailbox.code().await);
    let mut database = <sqlx::SqliteConnection as sqlx::Connection>::connect(&format!(
        "sqlite:{}",
        install.path("arena.db").display()
    ))
    .await
    .unwrap();
    sqlx::query("UPDATE challenges SET expires_at = expires_at - 600000000").execute(&mut database).await.unwrap();
    assert!(!enters(&form, &code).await);
    assert_eq!(
        [ask("boss@firm.example").await.0, ask("BOSS@firm.example").await.0, ask("boss@firm.example").await.0],
        [200, 200, 429]
    );
}

#[tokio::test]
#[ignore = "needs Chromium and the peers"]
async fn a_browser_signs_in_by_mail_and_by_openid_and_keeps_its_place() {
    let port = free_port().await;
    let (mailbox, mock) = (Mailbox::start().await, MockVendor::start().await);
    let email =
        format!("auth.email = {{ smtp_url = 'smtp://127.0.0.1:{}', from = 'arena@firm.example' }}", mailbox.port);
    let sso =
        format!("auth.sso = {{ issuer = 'http://127.0.0.1:{port}', client_id = 'arena', client_secret = 'a&b c' }}");
    let install = Install::with_vendors(&mock, &format!("auth.open_sign_up = true\n{email}\n{sso}"));
    let mut server = install.serve("").await;
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/peers/openid.js");
    let _provider =
        listening(port, "node", &[script, &port.to_string(), &format!("{}/auth/sso/callback", server.origin)]).await;

    let browser = Browser::open(&format!("{}/enrich-arena?task=people.email.find", server.origin)).await;
    browser.fill("[data-row='0']", "Quill Wort").await;
    browser.click("#start").await;
    browser.audit().await;
    browser.fill("#email", "ann@firm.example").await;
    browser.click("#sign-in button").await;
    browser.fill("#code", "1").await;
    browser.click("#sign-in button").await;
    browser.sees("#sign-in", "not the code").await;
    browser.fill("#code", &mailbox.code().await).await;
    browser.click("#sign-in button").await;

    browser.fill("dialog #team-name", "Larkspur").await;
    browser.audit().await;
    browser.click("#continue").await;
    browser.sees("#instructions", "Bearer ••••").await;
    browser.audit().await;
    server.token =
        browser.eval("document.querySelector('[data-secret]').dataset.secret").await.as_str().unwrap().into();
    browser.click("#unmask").await;
    browser.sees("#instructions", &server.token).await;
    browser.click("#done").await;
    browser.until("!document.documentElement.outerHTML.includes('arena_api_')").await;
    assert_eq!(server.get("/arena/runs").await, json!([]));

    browser.click("a#start").await;
    browser.sees("main", "Larkspur has $0.00").await;
    browser.audit().await;
    let command = browser.eval("document.querySelector('main pre').innerText").await;
    install.run(command.as_str().unwrap().trim_start_matches("arena")).await.ok();
    browser.click("#back").await;
    browser.has(PRICED).await;
    browser.until("document.querySelector('[data-row]').value === 'Quill Wort'").await;
    browser.click("#request").await;
    browser.fill("#missing", "Acme").await;
    browser.audit().await;
    browser.click("#send").await;
    browser.sees("dialog", "Request sent").await;
    assert!(install.run("requests").await.ok().out.contains("ann@firm.example") && mock.calls().is_empty());

    browser.visit(&format!("{}/team", server.origin)).await;
    browser.fill("#invite [name=email]", "bo@firm.example").await;
    browser.click("#invite button").await;
    assert!(mailbox.take().await.contains("ann@firm.example has invited you"));
    browser.sees("#team", "invited as member").await;
    browser.audit().await;
    browser.click(".account [popovertarget]").await;
    browser.click("#sign-out button").await;
    browser.sees(".account", "Sign in").await;
    assert_eq!(browser.console().await, json!([]));

    let run = server.play(&battle(&["saved"], &["tomba"])).await;
    for user in ["eve", "ann"] {
        browser.visit(&format!("{}/enrich-arena?run={}", server.origin, run["id"].as_str().unwrap())).await;
        browser.click("#saved-run button").await;
        browser.click("#door-sso").await;
        browser.fill("[name=login]", user).await;
        browser.fill("[name=password]", "any").await;
        browser.click("[name=password] ~ button").await;
        browser.click("[value=consent] ~ button").await;
        browser.sees("main", if user == "eve" { "has not verified" } else { "imke@saved.example" }).await;
        browser.devtools("Network.clearBrowserCookies", json!({})).await;
    }
    assert_eq!((browser.eval("document.querySelector('dialog')").await, mock.calls().len()), (Value::Null, 1));
}

#[tokio::test]
async fn posthog_hears_of_visits_and_runs_and_nothing_of_their_content() {
    let (posthog, mock) = (Listener::start(|_| json!({"status": 1})).await, MockVendor::start().await);
    let quiet = Install::new();
    assert_eq!(cookie(&quiet.serve("").await.anonymous(Method::GET, "/enrich-arena").send().await.unwrap()), "");
    let github = Listener::start(|it| {
        if it.path.ends_with("/emails") {
            json!([{"email": "ann@firm.example", "primary": true, "verified": true}])
        } else {
            json!({"access_token": "t"})
        }
    })
    .await;
    let auth = format!(
        "auth = {{ open_sign_up = true, github = {{ client_id = 'id', client_secret = 's', issuer = '{}' }} }}",
        github.origin
    );
    let install =
        Install::with_vendors(&mock, &format!("{auth}\nposthog = {{ api_key = 'phc', host = '{}' }}", posthog.origin))
            .funded()
            .await;
    let server = install.serve("").await;

    let visit = cookie(&server.anonymous(Method::GET, "/enrich-arena/leaderboard").send().await.unwrap());
    Person { server: &server, cookie: visit.clone() }.post("/events/signup-opened", "").await;
    for _ in 0..2 {
        let (flow, state) = leave(&server, "").await;
        Person { server: &server, cookie: format!("{visit}; {flow}") }
            .page(&format!("/auth/github/callback?code=c&state={state}"))
            .await;
    }
    let run = server.start(&battle(&["quillwort", "miss"], &["tomba"])).await;
    server.post(&format!("{run}/start"), &json!({})).await;
    let events = eventually(async || {
        let batches = posthog.heard().into_iter().map(|it| serde_json::from_str::<Value>(&it.body).unwrap());
        Some(batches.flat_map(|it| it["batch"].as_array().unwrap().clone()).collect::<Vec<_>>())
            .filter(|all| all.len() >= 9)
    });
    let events = events.await;
    let names: Vec<_> = events.iter().map(|event| event["event"].as_str().unwrap()).collect();
    let expected = "arena_page_viewed arena_signup_opened $identify signup_completed $identify arena_run_started tool_called tool_called arena_run_completed";
    assert_eq!(names.join(" "), expected);
    assert_eq!(
        (&events[2]["properties"]["$anon_distinct_id"], &events[3]["distinct_id"]),
        (&events[0]["distinct_id"], &json!("ann@firm.example"))
    );
    assert_eq!(
        (&events[3]["properties"]["entry_surface"], &events[8]["properties"]["returned_data"]),
        (&json!("leaderboard"), &json!(true))
    );
    assert!(
        posthog
            .heard()
            .iter()
            .all(|it| it.path == "/batch/" && !it.body.contains("quillwort") && !it.body.contains("Tarrowby"))
    );
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn intercom_is_booted_for_a_member_and_forgotten_for_a_guest() {
    let widget = (
        [("content-type", "text/javascript")],
        "window.booted = Intercom.q[0][1]; document.cookie = 'intercom-session-app=x; path=/'",
    );
    let port = site(axum::Router::new().route("/widget/app", axum::routing::get(widget))).await;
    let install = Install::new();
    install.write("arena.toml", format!("auth.owner_email = 'boss@firm.example'\nintercom = {{ app_id = 'app', secret = 'key', base_url = 'http://127.0.0.1:{port}' }}"));
    let server = install.serve("").await;
    let browser = Browser::open(&server.sign_in_link).await;
    browser.until("window.booted").await;
    let company = json!({"company_id": "0000000000000001", "name": "Default"});
    assert_eq!(
        browser.eval("booted").await,
        json!({"app_id": "app", "email": "boss@firm.example", "user_hash": "138ee863c06e960f7e16f96657a4d183eee74d15f432bf86a740604699094f1f", "company": company})
    );
    browser.click(".account [popovertarget]").await;
    browser.click("#sign-out button").await;
    browser.sees(".account", "Sign in").await;
    browser.until("!window.Intercom && document.cookie === ''").await;
    browser.close().await;
}
