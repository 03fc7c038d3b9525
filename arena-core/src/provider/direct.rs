//! Fetches a page itself, and keeps its main content as Markdown. It runs no script.

use std::time::Instant;

use dom_smoothie::{Config, Readability, TextMode};
use reqwest::header::CONTENT_TYPE;
use serde_json::json;

use super::http::Received;
use super::{Call, Fault, Outcome, Provider, Reply, async_trait, markup};
use crate::output::Output;

const MOST_PAGE_BYTES: usize = 4 << 20;

pub(crate) struct Direct;

#[async_trait]
impl Provider for Direct {
    async fn call(&self, call: Call<'_>) -> Reply {
        let Some(url) = call.url() else { return Outcome::Miss.into() };
        let (url, received) = match call.client.fetch(url, MOST_PAGE_BYTES).await {
            Ok(fetched) => fetched,
            Err(fault) => return fault.into(),
        };
        let (status, took, began) = (received.status.as_u16(), received.took, Instant::now());
        let reply = match status {
            200..300 if received.cut.is_some() => Fault::Refused("the page is larger than 4 MB".into()).into(),
            200..300 => tokio::task::spawn_blocking(move || read(&received, url.as_str()))
                .await
                .unwrap_or_else(|_| Fault::Refused("the page could not be read".into()).into()),
            _ => Reply::miss(format!("the site answered HTTP {status}")),
        };
        Reply { status: Some(status), took: Some(took + began.elapsed()), ..reply }
    }
}

fn read(received: &Received, url: &str) -> Reply {
    let kind = received.headers.get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or("text/html");
    let (title, text) = match kind.to_ascii_lowercase() {
        kind if kind.contains("html") => match article(&received.text(), url) {
            Some(article) => article,
            None => return Fault::Refused("the page has too many elements, or nests them too deeply".into()).into(),
        },
        kind if kind.starts_with("text/") || kind.contains("json") => (String::new(), received.text()),
        _ => return Reply::miss("the address is not that of a web page or a text"),
    };
    let page = json!([{"url": url, "title": title, "status": received.status.as_u16(), "text": text}]);
    Outcome::Answered(Output::from_iter([("rows".into(), page)])).into()
}

fn article(html: &str, url: &str) -> Option<(String, String)> {
    let config = Config { text_mode: TextMode::Markdown, ..Config::default() };
    let article =
        Readability::with_document(markup::html(html)?, Some(url), Some(config)).and_then(|mut page| page.parse());
    Some(article.map(|article| (article.title, article.text_content.into())).unwrap_or_default())
}
