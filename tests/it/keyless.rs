//! The built-in sources, against a name server and sites on loopback.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use axum::extract::Query;
use axum::http::HeaderMap;
use axum::response::{Html, Redirect};
use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::net::UdpSocket;

use crate::support::{Install, each, site};

const MX: u8 = 15;
const A: u8 = 1;

/// The first label of the name says how to answer.
async fn serve_names(socket: UdpSocket) {
    let mut query = [0; 512];
    while let Ok((_, peer)) = socket.recv_from(&mut query).await {
        let end = 12 + query[12..].iter().position(|byte| *byte == 0).unwrap() + 5;
        let (label, kind) = (query[13..13 + usize::from(query[12])].to_ascii_lowercase(), query[end - 3]);
        let (code, data): (u8, &[u8]) = match (&label[..], kind) {
            (b"mail", MX) => (0, b"\0\x0a\x02mx\xc0\x0c"),
            (b"null", MX) => (0, b"\0\0\0"),
            (b"web" | b"null", A) => (0, &[192, 0, 2, 1]),
            (b"gone", _) => (3, b""),
            (b"broken", _) => (2, b""),
            _ => (0, b""),
        };
        let mut reply =
            [&query[..2], &[0x81, 0x80 | code, 0, 1, 0, u8::from(!data.is_empty()), 0, 0, 0, 0], &query[12..end]]
                .concat();
        if !data.is_empty() {
            reply.extend([0xc0, 12, 0, kind, 0, 1, 0, 0, 0, 60, 0, data.len() as u8].iter().chain(data));
        }
        socket.send_to(&reply, peer).await.unwrap();
    }
}

async fn company(vendor: &str, settings: String, domain: &str) -> Value {
    let install = Install::new();
    install.write("arena.toml", settings);
    let run =
        install.run(&format!("run companies.enrich --input domain={domain} --vendors {vendor} --format json")).await;
    run.ok().json()["results"][0].take()
}

#[tokio::test]
async fn dns_says_invalid_or_nothing() {
    let (socket, install) = (UdpSocket::bind("127.0.0.1:0").await.unwrap(), Install::new());
    install.write("arena.toml", format!("network.dns_servers = ['{}']", socket.local_addr().unwrap()));
    tokio::spawn(serve_names(socket));
    let emails =
        ["mail", "web", "null", "gone", "bare", "broken"].map(|label| format!("imke@{label}.example\n")).concat();
    let run = install.answer("run people.email.verify - --format json", &emails).await.ok().json();
    assert_eq!(each(&run, "state"), json!(["miss", "miss", "hit", "hit", "hit", "error"]));
    assert_eq!(each(&run, "verdict"), json!([null, null, "invalid", "invalid", "invalid", null]));
    assert_eq!(
        [2, 3, 4].map(|at| &run["results"][at]["output"]["status"]),
        ["null_mx", "no_such_domain", "no_mail_server"]
    );
}

#[tokio::test]
async fn a_home_page_is_read_only_where_every_hop_is_public_or_allowed() {
    let visits = Arc::new(AtomicU32::new(0));
    let counted = visits.clone();
    let page = async move || {
        counted.fetch_add(1, Ordering::Relaxed);
        Html(r#"<meta property="og:site_name" content="Larkspur">"#)
    };
    let inner = site(Router::new().fallback(page)).await;
    let hop = async |Query(query): Query<HashMap<String, String>>| {
        Redirect::temporary(query.get("to").map_or("/", String::as_str))
    };
    let outer = site(Router::new().fallback(hop)).await;
    let fetch = async |to: &str, allow: &str| {
        let settings = format!("vendors.homepage.base_url = 'http://127.0.0.1:{outer}/?{to}'\nfetch.allow = [{allow}]");
        company("homepage", settings, "larkspur.example").await
    };

    let only_outer = format!("'127.0.0.1:{outer}'");
    assert!(fetch("", "").await["detail"].as_str().unwrap().contains("not public"));
    for host in ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"] {
        let result = fetch(&format!("to=http://{host}:{inner}/"), &only_outer).await;
        assert!(result["detail"].as_str().unwrap().contains("not public"), "{host}: {result}");
    }
    assert!(fetch("", &only_outer).await["detail"].as_str().unwrap().contains("five times"));
    assert_eq!(visits.load(Ordering::Relaxed), 0);
    assert_eq!(fetch(&format!("to=http://127.0.0.1:{inner}/"), "'127.0.0.1'").await["output"]["name"], "Larkspur");
}

#[tokio::test]
async fn wikidata_finds_the_company_behind_a_website() {
    let api = async |Query(query): Query<HashMap<String, String>>, headers: HeaderMap| {
        assert!(headers["user-agent"].to_str().unwrap().ends_with("(ops@larkspur.example)"));
        let claim = |rank, value| json!({"rank": rank, "mainsnak": {"datavalue": {"value": value}}});
        let staff = |amount, year| {
            let mut claim = claim("normal", json!({"amount": amount}));
            claim["qualifiers"] = json!({"P585": [{"datavalue": {"value": {"time": year}}}]});
            claim
        };
        let named = |name| json!({"en": {"value": name}});
        Json(match query.get("srsearch").or(query.get("ids")).unwrap().as_str() {
            "Q1|Q2" => json!({"entities": {
                "Q1": {"labels": named("Larkspur Maps"), "claims": {"P571": [claim("normal", json!({"time": "+2019"}))]}},
                "Q2": {"labels": {"mul": {"value": "Larkspur"}}, "claims": {
                    "P571": [claim("deprecated", json!({"time": "+2009"})), claim("normal", json!({"time": "+2011-00-00T00:00:00Z"}))],
                    "P159": [claim("normal", json!({"id": "Q8"})), claim("preferred", json!({"id": "Q9"}))],
                    "P1128": [staff("+40", "+2020"), staff("+80", "+2025"), staff("+60", "+2022")],
                    "P4264": [claim("normal", json!("larkspur"))],
                }},
            }}),
            "Q9" => json!({"entities": {"Q9": {"labels": named("Leeds")}}}),
            search if search.contains("|P856=http://www.larkspur.example/|") => {
                json!({"query": {"search": [{"title": "Q1"}, {"title": "Q2"}]}})
            }
            search if search.contains("broken") => json!({"error": {"code": "internal"}}),
            _ => json!({"query": {"search": []}}),
        })
    };
    let port = site(Router::new().route("/w/api.php", get(api))).await;
    let settings =
        format!("vendors.wikidata.base_url = 'http://127.0.0.1:{port}'\nnetwork.contact = 'ops@larkspur.example'");
    let expected = json!({"name": "Larkspur", "domain": "larkspur.example", "founded": 2011, "employees": 80, "location": "Leeds",
        "linkedin_url": "https://www.linkedin.com/company/larkspur"});
    assert_eq!(company("wikidata", settings.clone(), "larkspur.example").await["output"], expected);
    assert_eq!(company("wikidata", settings.clone(), "small.example").await["state"], "miss");
    assert_eq!(company("wikidata", settings, "broken.example").await["state"], "error");
}
