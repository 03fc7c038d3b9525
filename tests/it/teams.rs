use reqwest::Method;
use serde_json::json;
use sqlx::Row;

use crate::support::person::{Person, between};
use crate::support::vendor::MockVendor;
use crate::support::{Install, Server, battle, eventually, postgres, reply};

async fn status_of(server: &Server, token: &str) -> u16 {
    reply(server.anonymous(Method::GET, "/arena/runs").bearer_auth(token)).await.0.as_u16()
}

async fn roles_decide_who_may_change_what(install: Install) {
    let server = install.serve("").await;
    let ann = Person::sign_in(&install, &server, "--email Ann@Firm.example").await;
    assert!(!ann.page("/team").await.contains("switcher"));
    for (email, role) in [("bo", "admin"), ("cy", "member")] {
        assert!(
            ann.change(&format!("do=invite&email={email}@firm.example&role={role}"))
                .await
                .contains("arena login --email")
        );
    }
    let [bo, cy] = [
        Person::sign_in(&install, &server, "--email bo@firm.example").await,
        Person::sign_in(&install, &server, "--email cy@firm.example").await,
    ];
    assert_eq!([bo.team().await, cy.team().await], [ann.team().await, ann.team().await]);
    let [anns, bos, cys] = [ann.id("ann@", "user").await, ann.id("bo@", "user").await, ann.id("cy@", "user").await];
    let (cys_token, _) = (cy.token("cy's").await, ann.token("anns").await);
    let anns_token = ann.id("anns", "token").await;
    for (person, form, status) in [
        (&cy, "do=invite&email=x@firm.example&role=member".to_owned(), 403),
        (&cy, "do=rename&name=Mine".into(), 403),
        (&cy, format!("do=remove&user={bos}"), 403),
        (&cy, format!("do=revoke&token={anns_token}"), 403),
        (&cy, "do=switch&team=0000000000000001".into(), 404),
        (&bo, "do=invite&email=x@firm.example&role=owner".into(), 403),
        (&bo, format!("do=role&user={bos}&role=owner"), 403),
        (&bo, format!("do=remove&user={anns}"), 403),
        (&bo, "do=delete&name=".into(), 403),
        (&ann, format!("do=remove&user={anns}"), 409),
        (&ann, format!("do=role&user={anns}&role=admin"), 409),
        (&ann, "do=invite&email=BO@firm.example&role=member".into(), 409),
        (&ann, "do=create&name=%00".into(), 422),
    ] {
        assert_eq!(person.post("/team", &form).await.0, status, "{form}");
    }

    // Someone who has a team joins another only by choice, and with their own invitation.
    cy.change("do=create&name=Side").await;
    cy.change("do=invite&email=ann@firm.example&role=member").await;
    let (side, invitation) = (cy.team().await, cy.id("ann@", "invitation").await);
    assert_eq!(bo.post("/team", &format!("do=join&invitation={invitation}")).await.0, 404);
    assert!(ann.team().await != side && cy.page("/team").await.contains("switcher"));
    let stale = ann.request(Method::POST, "/keys/hunter").header("arena-team", ann.team().await).body("key=k");
    ann.change(&format!("do=join&invitation={invitation}")).await;
    assert_eq!((ann.team().await, stale.send().await.unwrap().status().as_u16()), (side.clone(), 409));

    bo.change(&format!("do=remove&user={cys}")).await;
    assert_eq!((status_of(&server, &cys_token).await, cy.team().await), (401, side));
    cy.change("do=delete&name=Side").await;
    assert_eq!((ann.team().await, cy.post("/team", "do=create&name=Again").await.0), (bo.team().await, 401));
}

#[tokio::test]
async fn roles_decide_on_sqlite() {
    roles_decide_who_may_change_what(Install::new()).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn roles_decide_on_postgres() {
    let variables = vec![("ARENA_DATABASE_URL", postgres::fresh_database().await)];
    roles_decide_who_may_change_what(Install { variables, ..Install::new() }).await;
}

#[tokio::test]
async fn a_new_team_has_nothing_and_a_deleted_one_leaves_nothing() {
    let mock = MockVendor::start().await;
    let install = Install::with_vendors(&mock, "");
    install.write("arena.toml", install.read("arena.toml").replacen("platform = true", "platform = false", 1));
    let mut server = install.serve("").await;
    let ann = Person::sign_in(&install, &server, "--email ann@firm.example").await;
    let (team, cookie) = (ann.team().await, ann.cookie.clone());
    server.token = ann.token("script").await;
    let (status, refusal) = server.try_post("/arena/plans", &battle(&["a"], &["hunter"])).await;
    assert!(status == 422 && refusal["detail"].as_str().unwrap().contains("no API key"), "{refusal}");
    let run = server.plan(&battle(&["a"], &["tomba"])).await;
    assert_eq!((server.try_post(&format!("{run}/start"), &json!({})).await.0.as_u16(), mock.calls()), (402, vec![]));

    install.run("credit add 1 --team 00000000000000ff").await.fails(2, "no such team");
    install.run(&format!("credit add 1 --team {team}")).await.ok();
    let id = server.play(&battle(&["a"], &["tomba"])).await["id"].take();
    let ann = Person { server: &server, cookie };
    ann.post("/keys/apollo", "key=a-key-of-the-team").await;
    ann.change("do=create&name=Other").await;
    let link = ann.request(Method::GET, &format!("/enrich-arena?run={}", id.as_str().unwrap())).send().await.unwrap();
    assert_eq!((link.status().as_u16(), ann.team().await), (303, team));

    ann.change("do=delete&name=").await;
    assert_eq!(status_of(&server, &server.token).await, 401);
    let mut database = <sqlx::SqliteConnection as sqlx::Connection>::connect(&format!(
        "sqlite:{}",
        install.path("arena.db").display()
    ))
    .await
    .unwrap();
    for table in ["runs", "attempts", "trails", "quotes", "list_chunks", "postings", "accounts", "keyrings"] {
        let count =
            sqlx::query(sqlx::AssertSqlSafe(format!("SELECT COUNT(*) FROM {table}"))).fetch_one(&mut database).await;
        assert_eq!(count.unwrap().get::<i64, _>(0), 0, "{table}");
    }
}

#[tokio::test]
async fn a_revoked_token_or_an_ended_membership_buys_no_further_step() {
    for is_removal in [false, true] {
        let mock = MockVendor::start().await;
        let install = Install::with_vendors(&mock, "").funded().await;
        let (mut server, other_node) = (install.serve("").await, install.serve("").await);
        let owner = Person::sign_in(&install, &other_node, "").await;
        owner.change("do=invite&email=bo@firm.example&role=member").await;
        server.token = Person::sign_in(&install, &other_node, "--email bo@firm.example").await.token("bos").await;
        server.start(&battle(&Vec::from_iter((0..30).map(|at| format!("held{at}"))), &["tomba"])).await;
        mock.until_calls(4).await;
        let (verb, field, line) = if is_removal { ("remove", "user", "bo@") } else { ("revoke", "token", "bos") };
        owner.change(&format!("do={verb}&{field}={}", owner.id(line, field).await)).await;
        mock.release.cancel();
        eventually(async || (other_node.get("/arena/credit").await["held_micro"] == 0).then_some(())).await;
        assert_eq!((mock.calls().len(), status_of(&server, &server.token).await), (4, 401));
    }
}

#[tokio::test]
async fn a_token_can_be_revoked_from_the_command_line() {
    let install = Install::new();
    let server = install.serve("").await;
    let id = install.run("tokens --format json").await.ok().json()[0]["id"].take();
    install.run(&format!("tokens revoke {}", id.as_str().unwrap())).await.ok();
    install.run("tokens revoke 0000000000000001").await.fails(2, "no such token");
    assert_eq!(status_of(&server, &server.token).await, 401);
}

#[tokio::test]
async fn anyone_can_ask_for_a_vendor_ten_times_an_hour() {
    let install = Install::new();
    install.write("arena.toml", "site.behind_proxy = true");
    let server = install.serve("").await;
    let ask = async |from: &str, missing: &str| {
        let request = server.anonymous(Method::POST, "/tool-requests").header("x-forwarded-for", from);
        reply(request.json(&json!({"missing": missing, "capability": "web.search"}))).await.0.as_u16()
    };
    assert_eq!(ask("192.0.2.1", " ").await, 422);
    for at in 0..10 {
        assert_eq!(ask(&format!("198.51.100.{at}, 192.0.2.1"), "=Acme").await, 200);
    }
    assert_eq!([ask("192.0.2.1", "Acme").await, ask("192.0.2.2", "Other").await], [429, 200]);
    let list = install.run("requests --format csv").await.ok().out;
    assert_eq!(
        (list.lines().count(), between(&list, "Z,", ","), list.contains("'=Acme,web.search")),
        (12, "Other", true)
    );
}
