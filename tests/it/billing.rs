use arena_core::{Caller, Micros};
use arena_web::{App, Home};
use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::peers::{Listener, script};
use crate::support::person::Person;
use crate::support::vendor::MockVendor;
use crate::support::{Install, battle, postgres};

#[tokio::test]
#[ignore = "needs the peers"]
async fn stripes_library_sends_the_same_checkout_and_its_webhooks_credit_once() {
    let stripe =
        Listener::start(|_| json!({"id": "cs_1", "object": "checkout.session", "url": "https://checkout.example/c"}))
            .await;
    let install = Install::new();
    install.write(
        "arena.toml",
        format!("stripe = {{ secret_key = 'sk_test', webhook_secret = 'whsec', base_url = '{}' }}", stripe.origin),
    );
    let server = install.serve("").await;
    let ann = Person::sign_in(&install, &server, "--email ann@firm.example").await;
    for usd in ["4.99", "10000.01", "25.505", "-25", "lots"] {
        assert_eq!(ann.post("/billing", &format!("usd={usd}")).await.0, 422, "{usd}");
    }
    let paying = ann.request(Method::POST, "/billing").body("usd=25.50&from=arena").send().await.unwrap();
    assert_eq!(paying.headers()["hx-redirect"], "https://checkout.example/c");
    let form = stripe.heard()[0].form();
    let metadata: Value = form
        .iter()
        .filter_map(|(name, value)| Some((name.strip_prefix("metadata[")?.trim_end_matches(']'), value.as_str())))
        .collect();
    script(
        "stripe_sdk.py",
        &["checkout", &stripe.origin, "sk_test", &format!("{}/billing", server.origin), &metadata.to_string()],
    )
    .await;
    let [ours, theirs] = &stripe.heard()[..] else { panic!() };
    assert_eq!((&ours.path, ours.form()), (&theirs.path, theirs.form()));
    for header in ["authorization", "content-type", "stripe-version"] {
        assert_eq!(ours.headers[header], theirs.headers[header]);
    }

    let event =
        |kind: &str, object: Value| json!({"object": "event", "type": kind, "data": {"object": object}}).to_string();
    let session = |id: &str, status: &str| {
        let object = json!({"payment_intent": id, "payment_status": status, "amount_total": 2550, "currency": "usd", "metadata": metadata});
        event("checkout.session.completed", object)
    };
    let intent = |id: &str| {
        event(
            "payment_intent.succeeded",
            json!({"id": id, "amount_received": 2550, "currency": "usd", "metadata": metadata}),
        )
    };
    let sign = async |secret: &str, age: &str, body: &str| script("stripe_sdk.py", &["sign", secret, age, body]).await;
    let send = async |signature: &str, body: &str| {
        server
            .anonymous(Method::POST, "/stripe/webhook")
            .header("stripe-signature", signature)
            .body(body.to_owned())
            .send()
            .await
            .unwrap()
            .status()
    };
    let deliver = async |body: &str| assert_eq!(send(&sign("whsec", "0", body).await, body).await, 200);
    let has = async |balance: &str| {
        assert!(
            ann.page("/billing?paid=1").await.contains(&format!(r#"has <span class="num" title="{balance}""#)),
            "{balance}"
        )
    };

    let paid = session("pi_1", "paid");
    assert_eq!(send(&sign("whsec", "0", &paid).await, &paid.replace("2550", "9550")).await, 400);
    assert_eq!(
        [
            send(&sign("whsec", "310", &paid).await, &paid).await,
            send(&sign("other", "0", &paid).await, &paid).await,
            send("", &paid).await
        ],
        [400; 3]
    );
    for body in [
        session("pi_1", "unpaid"),
        paid.replace("usd", "jpy"),
        paid.replace(metadata["arena"].as_str().unwrap(), "another"),
    ] {
        deliver(&body).await;
    }
    has("$0.00").await;
    for body in [&paid, &paid, &intent("pi_1")] {
        deliver(body).await;
        has("$25.50").await;
    }
    deliver(&intent("pi_2")).await;
    deliver(&session("pi_2", "paid")).await;
    let (body, signature) = (intent("pi_3"), sign("whsec", "200", &intent("pi_3")).await.replace(",v1=", ",v1=00,v1="));
    assert_eq!(join_all((0..10).map(|_| send(&signature, &body))).await, [200; 10]);
    has("$76.50").await;
    assert_eq!(server.get("/arena/credit").await["balance_micro"], 0);
}

/// Ten calls' worth of credit, and 150 calls that want it, from two processes.
async fn fifty_runs_hold_no_more_than_the_balance(database: Option<String>) {
    let mock = MockVendor::start().await;
    let mut install = Install::with_vendors(&mock, "limits.active_runs = 50");
    install.write(
        "arena.toml",
        install.read("arena.toml").replace("rate_per_second", "concurrency = 200, rate_per_second"),
    );
    install.variables.extend(database.clone().map(|url| ("ARENA_DATABASE_URL", url)));
    install.run("credit add 0.089").await.ok();
    let nodes = [install.serve("").await, install.serve("").await];
    let plan =
        async |at: usize| nodes[at % 2].plan(&battle(&[0, 1, 2].map(|row| format!("held{at}{row}")), &["tomba"])).await;
    let runs = join_all((0..50).map(plan)).await;
    let start = async |(at, run): (usize, &String)| nodes[at % 2].try_post(&format!("{run}/start"), &json!({})).await.0;
    let statuses = join_all(runs.iter().enumerate().map(start)).await;
    assert!(statuses.iter().all(|status| [200, 402].contains(&status.as_u16())), "{statuses:?}");
    mock.until_calls(9).await;
    mock.release.cancel();
    join_all(runs.iter().zip(&statuses).filter(|(_, status)| **status == 200).map(|(run, _)| nodes[0].ended(run)))
        .await;

    let app =
        App::open(&Home { dir: install.dir.path().into(), database_url: database.map(Into::into), ..Home::default() })
            .await
            .unwrap();
    let (mut balance, calls) = (Micros::ZERO, mock.calls().len() as u32);
    for posting in app.arena.ledger(Caller::OWNER.team, 0, u32::MAX).await.unwrap() {
        balance += posting.amount;
        assert!(balance >= Micros::ZERO, "{posting:?}");
    }
    let account = app.arena.account(Caller::OWNER.team).await.unwrap();
    assert_eq!((account.held, account.balance, balance), (Micros::ZERO, balance, Micros(8_900) * (10 - calls)));
}

#[tokio::test]
async fn fifty_runs_hold_no_more_than_the_balance_on_sqlite() {
    fifty_runs_hold_no_more_than_the_balance(None).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn fifty_runs_hold_no_more_than_the_balance_on_postgres() {
    fifty_runs_hold_no_more_than_the_balance(Some(postgres::fresh_database().await)).await;
}
