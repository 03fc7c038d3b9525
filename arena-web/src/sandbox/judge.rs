//! The demo's Jev. It goes by the words that a question shares with what it is about.

use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};

use super::{Tempo, chance};

pub fn routes<S: Clone + Send + Sync + 'static>(tempo: Tempo) -> Router<S> {
    let decide = async move |Json(request)| decide(request, tempo).await;
    Router::new().route("/jev/v4/ai/evaluation-model", post(decide)).route("/jev/v1/chat/completions", post(list_facts))
}

async fn decide(request: Value, tempo: Tempo) -> Json<Value> {
    let state = &request["state"];
    tempo.wait(std::time::Duration::from_secs_f64(0.3 + 0.4 * chance(&["delay", &state.to_string()]))).await;
    let query = state["query"].as_str().unwrap_or_default().to_lowercase();
    let answer = |(id, question): (&String, &Value)| {
        let link = id.strip_prefix("link_").and_then(|at| state["links"].get(at.parse::<usize>().ok()?));
        let claim = question["instructions"]["question"].as_str().and_then(|text| text.split('"').nth(1));
        let is_yes = match (link, claim.zip(state["extract"].as_str())) {
            (Some(link), _) => link["title"].as_str().is_some_and(|title| title.to_lowercase().contains(&query)),
            (_, Some((claim, extract))) => extract.contains(claim),
            _ => ["latest", "today", "news", "this week", "new "].iter().any(|word| query.contains(word)),
        };
        let doubt = 0.2 * chance(&[id, &link.unwrap_or(question)["url"].to_string()]);
        (id.clone(), json!({"type": "boolean", "probability": if is_yes { 1.0 - doubt } else { doubt }}))
    };
    let answers: Value = request["questions"].as_object().into_iter().flatten().map(answer).collect();
    Json(json!({"answers": answers}))
}

async fn list_facts(Json(request): Json<Value>) -> Json<Value> {
    let evidence: Value =
        serde_json::from_str(request["messages"][1]["content"].as_str().unwrap_or_default()).unwrap_or_default();
    let texts = evidence["texts"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let facts: Vec<_> =
        texts.flat_map(|text| text.split_inclusive(['.', '\n'])).filter(|it| it.ends_with('.')).collect();
    let content = json!({"facts": facts}).to_string();
    Json(json!({"choices": [{"message": {"content": content}, "finish_reason": "stop"}]}))
}
