//! A model host that speaks OpenAI's protocol. A model's name says what it does.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{Install, KEY, site};

pub const MODELS: [&str; 8] = ["quick", "terse", "held", "broken", "severed", "brooder", "vain", "absent"];

#[derive(Clone, Default)]
pub struct MockHost {
    pub asked: Arc<Mutex<Vec<Value>>>,
    /// Lets `held` finish.
    pub release: CancellationToken,
}

impl MockHost {
    /// As `acme`, on a platform key: $1 for a million tokens in and $10 out. As `mine`, on an own key with no prices.
    pub async fn install(more_settings: &str) -> (Self, Install) {
        let (host, install) = (Self::default(), Install::new());
        let list = json!({"data": MODELS.iter().chain(&["embed-1"]).map(|id| json!({"id": id})).collect::<Value>()});
        let router = Router::new().route("/models", get(Json(list))).route("/chat/completions", post(answer));
        let common = format!(
            "protocol = 'openai', base_url = 'http://127.0.0.1:{}', api_key = '{KEY}'",
            site(router.with_state(host.clone())).await
        );
        let prices = MODELS.map(|id| format!("{id} = {{ input = 1, output = 10 }}")).join(", ");
        install.write(
            "arena.toml",
            format!("vendors.acme = {{ {common}, platform = true, model_prices = {{ {prices} }} }}\nvendors.mine = {{ {common} }}\n{more_settings}"),
        );
        (host, install)
    }

    pub fn calls(&self) -> usize {
        self.asked.lock().unwrap().len()
    }
}

/// A complete answer is billed for 100 tokens in and 20 out, which is $0.0003; `terse` for 10 out.
async fn answer(State(host): State<MockHost>, Json(request): Json<Value>) -> Response {
    host.asked.lock().unwrap().push(request.clone());
    let model = request["model"].as_str().unwrap();
    let say = |kind: &str, text: &str| Some(json!({"choices": [{"delta": {kind: text}}]}));
    let end = |reason: &str, output: u32| {
        Some(
            json!({"choices": [{"finish_reason": reason}], "usage": {"prompt_tokens": 100, "completion_tokens": output}}),
        )
    };
    // Nothing is a pause until the release.
    let events = match model {
        "quick" => vec![
            say("reasoning", "Pondering."),
            say("content", "**Paris** <b>is</b> "),
            say("content", "it."),
            end("stop", 20),
        ],
        "terse" => vec![say("content", "Paris."), end("stop", 10)],
        "held" => vec![
            say("reasoning", "Pondering."),
            say("content", "One.\n\nHalf\n"),
            None,
            say("content", "and half."),
            end("stop", 20),
        ],
        "broken" => {
            vec![say("content", "Partly"), Some(json!({"error": {"message": format!("acme is overloaded, {KEY}")}}))]
        }
        "severed" => vec![say("content", "twelve bytes")],
        "brooder" => vec![say("reasoning", "Pondering."), end("length", 20)],
        "vain" => vec![say("content", "I am Vain."), end("stop", 20)],
        _ => {
            return (StatusCode::NOT_FOUND, Json(json!({"error": {"message": "no such model at acme"}})))
                .into_response();
        }
    };
    Sse::new(stream::iter(events).then(move |event| {
        let release = host.release.clone();
        async move {
            let Some(event) = event else {
                release.cancelled().await;
                return Ok::<_, Infallible>(Event::default().comment(""));
            };
            Ok(Event::default().data(event.to_string()))
        }
    }))
    .into_response()
}
