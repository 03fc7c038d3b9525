//! The built-in fetcher and sitemap reader, against sites on loopback.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use axum::Router;
use axum::body::Body;
use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{Html, Redirect};
use axum::routing::get;
use flate2::write::GzEncoder;
use futures_util::stream;
use serde_json::{Value, json};

use crate::support::{Install, site};

const PROSE: &str =
    "The barn owl hunts by ear, and can take a vole in full darkness. Its face gathers sound like a dish.";

fn gzip(text: impl AsRef<[u8]>) -> Vec<u8> {
    let mut packer = GzEncoder::new(Vec::new(), Default::default());
    packer.write_all(text.as_ref()).unwrap();
    packer.finish().unwrap()
}

/// A gigabyte of spaces, as many gzip members.
fn bomb() -> Vec<u8> {
    gzip(vec![b' '; 1 << 20]).repeat(1 << 10)
}

async fn endless() -> Body {
    Body::from_stream(stream::repeat(Ok::<_, &str>(vec![b' '; 1 << 16])))
}

async fn direct(task: &str, port: u16, rest: &str) -> Value {
    let install = Install::new();
    install.write("arena.toml", format!("fetch.allow = ['127.0.0.1:{port}']"));
    let ran = install
        .run(&format!("run {task} --vendors direct --format json --input url=http://127.0.0.1:{port}{rest}"))
        .await;
    ran.ok().json()["results"][0].take()
}

fn paths(result: &Value) -> Vec<&str> {
    let rows = result["output"]["rows"].as_array().unwrap_or_else(|| panic!("{result}"));
    rows.iter().map(|row| row["url"].as_str().unwrap().splitn(4, '/').last().unwrap()).collect()
}

#[tokio::test]
async fn a_page_becomes_markdown_through_redirects_and_legacy_character_sets() {
    let article = format!(
        "<title>Owls</title><nav><a href=/>Home</a></nav><article><h2>Hunting</h2>{}<p>See <a href=voles>voles</a>.</p></article><script>x()</script>",
        format!("<p>{PROSE}</p>").repeat(8)
    );
    let router = Router::new()
        .route("/old", get(async || Redirect::permanent("/birds/owl")))
        .route("/birds/owl", get(async move || Html(article)))
        .route(
            "/header",
            get(async || ([("content-type", "text/html; Charset=ISO-8859-1")], &b"<p>Caf\xe9 \x80 5</p>"[..])),
        )
        .route(
            "/meta",
            get(async || ([("content-type", "text/html")], &b"<meta charset=shift_jis><p>\x93\x8c\x8b\x9e</p>"[..])),
        )
        .route("/packed", get(async || ([("content-type", "text/plain"), ("content-encoding", "gzip")], gzip(PROSE))))
        .route(
            "/wall",
            get(async || Html("<title>Just a moment...</title><p>Enable JavaScript and cookies to continue</p>")),
        )
        .route("/file", get(async || ([("content-type", "application/pdf")], "%PDF-1.7")));
    let port = site(router).await;
    let page = &direct("web.fetch", port, "/old").await["output"]["rows"][0];
    let text = page["text"].as_str().unwrap();
    assert_eq!([&page["title"], &page["url"]], ["Owls", &format!("http://127.0.0.1:{port}/birds/owl")]);
    assert!(
        text.starts_with(&format!("## Hunting\n\n{PROSE}")) && text.contains("/birds/voles)") && !text.contains("Home"),
        "{text}"
    );
    for (path, text) in [("/header", "Café € 5"), ("/meta", "東京"), ("/packed", PROSE)] {
        assert_eq!(direct("web.fetch", port, path).await["output"]["rows"][0]["text"], text);
    }
    for (path, why) in [("/wall", "a bot check"), ("/gone", "HTTP 404"), ("/file", "not that of a web page")] {
        let result = direct("web.fetch", port, path).await;
        assert!(result["state"] == "miss" && result["detail"].as_str().unwrap().contains(why), "{result}");
    }
}

#[tokio::test]
async fn by_default_a_private_address_is_read_by_nobody() {
    let visits = Arc::new(AtomicU32::new(0));
    let counted = visits.clone();
    let port = site(Router::new().fallback(async move || counted.fetch_add(1, Ordering::Relaxed).to_string())).await;
    let install = Install::new();
    install
        .write("arena.toml", format!("vendors.firecrawl = {{ api_key = 'k', base_url = 'http://127.0.0.1:{port}' }}"));
    for task in ["web.fetch", "web.sitemap"] {
        let arguments =
            format!("run {task} --vendors direct,firecrawl --yes --format json --input url=http://127.0.0.1:{port}/");
        for result in install.run(&arguments).await.ok().json()["results"].as_array().unwrap() {
            assert!(result["detail"].as_str().unwrap().contains("not public") && result["cost_micro"] == 0, "{result}");
        }
    }
    assert_eq!(visits.load(Ordering::Relaxed), 0);
}

#[tokio::test]
async fn a_sitemap_is_found_through_robots_and_a_gzipped_index() {
    let origin = |headers: &HeaderMap| format!("http://{}", headers["host"].to_str().unwrap());
    let index = async move |headers: HeaderMap| {
        let file = |name| format!("<sitemap><loc>{}/{name}</loc></sitemap>", origin(&headers));
        gzip(format!(
            "\u{feff}<?xml version='1.0'?><sitemapindex>{}</sitemapindex>",
            ["gone.xml", "first.xml", "more.txt"].map(file).concat()
        ))
    };
    let first = async move |headers: HeaderMap| {
        let at = origin(&headers);
        format!(
            "<s:urlset xmlns:s='x'><s:url><s:loc> {at}/a?x=1&amp;y=2 </s:loc><image:image><image:loc>{at}/a.png</image:loc></image:image></s:url>\
             <s:url><s:loc><![CDATA[{at}/Pricing]]></s:loc></s:url></s:urlset>"
        )
    };
    let more =
        async move |headers: HeaderMap| (0..30).map(|at| format!("{}/p{at}\r\n", origin(&headers))).collect::<String>();
    let router = Router::new()
        .route("/robots.txt", get(async || "User-agent: *\r\nSITEMAP: /moved # the index\r\n"))
        .route("/moved", get(async || Redirect::temporary("/index.xml.gz")))
        .route("/index.xml.gz", get(index))
        .route("/first.xml", get(first))
        .route("/more.txt", get(more));
    let port = site(router).await;
    let result = direct("web.sitemap", port, "").await;
    assert_eq!(paths(&result), ["a?x=1&y=2", "Pricing", "p0", "p1", "p2", "p3", "p4", "p5", "p6", "p7"]);
    assert_eq!((&result["quality"]["valid_rows"], &result["quality"]["coverage"]), (&json!(10), &Value::Null));
    assert_eq!(paths(&direct("web.sitemap", port, " --input q=pricing").await), ["Pricing"]);

    let only_pages = site(Router::new().fallback(async || Html("<!doctype html><html><p>Hello</p></html>"))).await;
    assert_eq!(direct("web.sitemap", only_pages, "").await["state"], "miss");
}

#[tokio::test]
async fn what_has_no_end_is_ended_at_a_stated_limit() {
    let files = Arc::new(AtomicU32::new(0));
    let counted = files.clone();
    let index = |next: String| format!("<sitemapindex><sitemap><loc>{next}</loc></sitemap></sitemapindex>");
    let chain = async move |Path(name): Path<String>| {
        counted.fetch_add(1, Ordering::Relaxed);
        index(format!("/chain/x{name}"))
    };
    let router = Router::new()
        .route("/endless.xml", get(endless))
        .route("/bomb.xml", get(async || ([("content-type", "text/html"), ("content-encoding", "gzip")], bomb())))
        .route("/deep", get(async || Html("<div>".repeat(1_000))))
        .route("/one.xml", get(async move || index("/other.xml".into())))
        .route("/other.xml", get(async move || index("/one.xml".into())))
        .route("/closed.xml", get(async || StatusCode::FORBIDDEN))
        .route("/chain/{name}", get(chain));
    let port = site(router).await;
    let cases = [
        ("web.fetch", "/endless.xml", "larger than 4 MB"),
        ("web.fetch", "/bomb.xml", "larger than 4 MB"),
        ("web.fetch", "/deep", "too deeply"),
        ("web.sitemap", "/endless.xml", "larger than 50 MB"),
        ("web.sitemap", "/bomb.xml", "larger than 50 MB"),
        ("web.sitemap", "/one.xml", "no sitemap"),
        ("web.sitemap", "/chain/a.xml", "first 20 sitemaps"),
        ("web.sitemap", "/closed.xml", "HTTP 403"),
    ];
    for (task, path, why) in cases {
        let result = direct(task, port, path).await;
        assert!(result["detail"].as_str().unwrap().contains(why), "{task} {path}: {result}");
    }
    assert_eq!(files.load(Ordering::Relaxed), 20);
}
