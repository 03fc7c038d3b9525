//! The demo's model hosts. Each streams a made-up answer in its own protocol, at a pace of its own.

use std::convert::Infallible;
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, Path};
use axum::response::IntoResponse;
use axum::response::sse::{Event, Sse};
use axum::routing::post;
use axum::{Json, Router};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use super::chance;

const REASONING: &str =
    "The question has a short answer and a long one. I will give the short one first, and then the steps.";
const OPENINGS: [&str; 3] = [
    "This is a **simulated** answer, so it says nothing about the real model.",
    "No model wrote this: it is the demo's **simulated** text, streamed word by word.",
    "Here is a **simulated** reply. With a key, a real one would take its place.",
];
const PARTS: [&str; 5] = [
    "## The steps\n\n1. State what is known.\n2. Try the smallest case by hand.\n3. Generalize, and *check the edges*.",
    "```python\ndef median(values):\n    # Sorting a copy leaves the caller's list alone.\n    ordered = sorted(values)\n    \
     if not ordered:\n        raise ValueError(\"no values\")\n    return ordered[len(ordered) // 2]\n```",
    "| Approach | Effort | Risk |\n|---|---|---|\n| By hand | High | Low |\n| By script | Low | Some |",
    "A longer answer is not always a better one. Read for what you would act on, and vote for the one that you \
     would rather have been given. Speed and cost are measured for you, and the rest is your own judgement.",
    "> A rule of thumb: measure first, and decide after.\n\n- Keep the `inputs` the same.\n- Change one thing at a time.",
];

enum Piece {
    Reasoning(String),
    Text(String),
    End { input: usize, output: usize, is_capped: bool },
}

pub fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    Router::new().route("/hosts/{*route}", post(answer)).layer(DefaultBodyLimit::disable())
}

async fn answer(Path(route): Path<String>, Json(request): Json<Value>) -> impl IntoResponse {
    let (model, asked) =
        (format!("{route}{}", request["model"]), format!("{}{}", request["messages"], request["contents"]));
    let caps =
        [&request["max_tokens"], &request["max_completion_tokens"], &request["generationConfig"]["maxOutputTokens"]];
    let cap = caps.into_iter().find_map(Value::as_u64).unwrap_or(u64::MAX) as usize;
    let opening = OPENINGS[(3.0 * chance(&["opening", &model])) as usize];
    let parts = PARTS.into_iter().filter(|part| chance(&[part, &model, &asked]) < 0.65);
    let text = [opening].into_iter().chain(parts).collect::<Vec<_>>().join("\n\n");
    let reasoning = if chance(&["thinks", &model]) < 0.5 { REASONING } else { "" };
    let words = |text: &str| text.split_inclusive(' ').map(String::from).collect::<Vec<_>>();
    let mut pieces: Vec<_> =
        words(reasoning).into_iter().map(Piece::Reasoning).chain(words(&text).into_iter().map(Piece::Text)).collect();
    let end =
        Piece::End { input: asked.len().min(4_000) / 8, output: pieces.len().min(cap), is_capped: pieces.len() > cap };
    pieces.truncate(cap);

    tokio::time::sleep(Duration::from_secs_f64(0.2 + 0.8 * chance(&["wait", &model]))).await;
    let pause = Duration::from_secs_f64(0.012 + 0.025 * chance(&["pace", &model]));
    let write = match route.rsplit(['/', ':']).next() {
        Some("messages") => anthropic,
        Some("streamGenerateContent") => gemini,
        _ => openai,
    };
    Sse::new(stream::iter(pieces.into_iter().chain([end])).then(move |piece| async move {
        tokio::time::sleep(pause).await;
        Ok::<_, Infallible>(Event::default().data(write(piece).to_string()))
    }))
}

fn openai(piece: Piece) -> Value {
    match piece {
        Piece::Reasoning(text) => json!({"choices": [{"delta": {"reasoning": text}}]}),
        Piece::Text(text) => json!({"choices": [{"delta": {"content": text}}]}),
        Piece::End { input, output, is_capped } => json!({
            "choices": [{"delta": {}, "finish_reason": if is_capped { "length" } else { "stop" }}],
            "usage": {"prompt_tokens": input, "completion_tokens": output},
        }),
    }
}

fn anthropic(piece: Piece) -> Value {
    match piece {
        Piece::Reasoning(text) => {
            json!({"type": "content_block_delta", "delta": {"type": "thinking_delta", "thinking": text}})
        }
        Piece::Text(text) => json!({"type": "content_block_delta", "delta": {"type": "text_delta", "text": text}}),
        Piece::End { input, output, is_capped } => json!({
            "type": "message_delta",
            "delta": {"stop_reason": if is_capped { "max_tokens" } else { "end_turn" }},
            "usage": {"input_tokens": input, "output_tokens": output},
        }),
    }
}

fn gemini(piece: Piece) -> Value {
    match piece {
        Piece::Reasoning(text) => json!({"candidates": [{"content": {"parts": [{"text": text, "thought": true}]}}]}),
        Piece::Text(text) => json!({"candidates": [{"content": {"parts": [{"text": text}]}}]}),
        Piece::End { input, output, is_capped } => json!({
            "candidates": [{"finishReason": if is_capped { "MAX_TOKENS" } else { "STOP" }}],
            "usageMetadata": {"promptTokenCount": input, "candidatesTokenCount": output},
        }),
    }
}
