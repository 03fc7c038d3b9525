//! Hunter and Tomba on loopback. The first label of the domain that is asked about, less its digits, says how to answer.
//! Every address is valid, except at `dead`.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::body::Body;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Json, Router};
use futures_util::stream;
use serde_json::json;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

#[derive(Clone, Default)]
pub struct MockVendor {
    pub origin: String,
    calls: Arc<Mutex<Vec<String>>>,
    /// Lets `held` calls answer.
    pub release: CancellationToken,
}

impl MockVendor {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mock = Self { origin: format!("http://{}", listener.local_addr().unwrap()), ..Self::default() };
        tokio::spawn(axum::serve(listener, Router::new().fallback(answer).with_state(mock.clone())).into_future());
        mock
    }

    /// Each call as `vendor subject`, sorted.
    pub fn calls(&self) -> Vec<String> {
        let mut calls = self.calls.lock().unwrap().clone();
        calls.sort();
        calls
    }

    pub fn count(&self) -> usize {
        self.calls.lock().unwrap().len()
    }

    pub async fn until_calls(&self, count: usize) {
        super::eventually(async || (self.count() >= count).then_some(())).await;
    }

    #[track_caller]
    pub fn assert_calls_each_once(&self, count: usize) {
        let mut distinct = self.calls();
        distinct.dedup();
        assert_eq!((self.calls().len(), distinct.len()), (count, count));
    }
}

async fn answer(
    State(mock): State<MockVendor>,
    uri: Uri,
    Query(query): Query<HashMap<String, String>>,
    headers: HeaderMap,
) -> Response {
    if let Some(email) = query.get("email") {
        mock.calls.lock().unwrap().push(format!("check {email}"));
        let status = if email.contains("@dead") { "invalid" } else { "valid" };
        return Json(json!({"data": {"status": status, "email": {"status": status}}})).into_response();
    }
    let domain = query.get("domain").cloned().unwrap_or_default();
    let call = format!("{} {domain}", uri.path().split('/').nth(1).unwrap());
    let is_first = domain.starts_with("busy") && !mock.calls().contains(&call);
    mock.calls.lock().unwrap().push(call);
    let hit =
        |more: &str| Json(json!({"data": {"email": format!("imke@{domain}"), "first_name": more}})).into_response();
    match domain.split('.').next().unwrap().trim_end_matches(char::is_numeric) {
        "miss" => Json(json!({"data": {"email": null}})).into_response(),
        "hunters" if !uri.path().starts_with("/hunter") => Json(json!({"data": {"email": null}})).into_response(),
        "held" => {
            mock.release.cancelled().await;
            hit("Imke")
        }
        "hang" => std::future::pending().await,
        "busy" if is_first => (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "0")]).into_response(),
        "spent" => (StatusCode::TOO_MANY_REQUESTS, "You have reached your limit per billing period").into_response(),
        "broken" => (StatusCode::INTERNAL_SERVER_ERROR, "<h1>Oops</h1>").into_response(),
        "moved" => Redirect::temporary("/elsewhere/").into_response(),
        "garbled" => r#"{"data": {"ema"#.into_response(),
        "cut" => Body::from_stream(stream::iter([Ok("{"), Err("gone")])).into_response(),
        "endless" => Body::from_stream(stream::repeat(Ok::<_, &str>(vec![b' '; 1 << 16]))).into_response(),
        "large" => {
            Json(json!({"padding": "x".repeat(1 << 20), "data": {"email": "imke@large.example"}})).into_response()
        }
        "echo" => Json(json!({"data": {"email": null}, "key": headers["x-api-key"].to_str().unwrap()})).into_response(),
        "markup" => {
            let (name, link) = ("<img src=x onerror=alert(1)>", "javascript:alert(1)//linkedin.com/company/x");
            Json(json!({"data": {"name": name, "site": {"url": link}, "website_url": link, "linkedin": {"handle": link}}})).into_response()
        }
        "nasty" => hit("=1+1 \u{1b}[2J<b>"),
        _ => hit("Imke"),
    }
}
