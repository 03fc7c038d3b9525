//! Jev, a model that answers yes-or-no questions with a probability, through Vercel's AI Gateway.
//!
//! It writes no text, so an ordinary chat model on the same gateway and key lists the facts.

use std::sync::Arc;

use reqwest::Method;
use reqwest::header::HeaderValue;
use serde_json::{Value, json};
use url::Url;

use super::{ChatJudge, Judge, Question, Ruling};
use crate::catalog::{Needs, Vendor};
use crate::chat::{Host, Model, Protocol, TokenRates, estimated_tokens};
use crate::money::Rate;
use crate::price::{Basis, Price, Usage};
use crate::provider::{Call, Fault, async_trait};

pub(crate) const ID: &str = "jev";
const GATEWAY: &str = "https://ai-gateway.vercel.sh";
const LISTER: &str = "openai/gpt-4o-mini";
const HEADERS: [(&str, &str); 3] = [
    ("ai-model-id", "typesafe-ai/jev"),
    ("ai-evaluation-model-specification-version", "4"),
    ("ai-gateway-protocol-version", "0.0.1"),
];

struct Jev(ChatJudge);

/// With the fact lister that the operator has named, at its price in the list.
pub(crate) fn vendor(lister: Option<(&str, Price)>) -> Vendor {
    let usd = |usd: f64| Rate::try_from(usd).unwrap_or_default();
    let (id, listing) = lister.unwrap_or_else(|| (LISTER, Price::per_token(TokenRates::new(usd(0.15), usd(0.6)))));
    let mut host = Host::new("Jev", Protocol::Openai, Url::parse(GATEWAY).expect("the address is valid"));
    host.dialect.extra.insert("response_format".into(), json!({"type": "json_object"}));
    let jev = Jev(ChatJudge(Model { host: Arc::new(host), id: id.into(), facts: Default::default() }));
    Vendor {
        needs: Needs::Key,
        concurrency: 16,
        docs_url: Some("https://vercel.com/docs/ai-gateway".into()),
        ..Vendor::judging(ID, "Jev", jev, Price::new(Basis::PerMillionInputTokens, usd(0.042)), listing)
    }
}

#[async_trait]
impl Judge for Jev {
    async fn decide(&self, call: Call<'_>, state: &Value, questions: &[Question]) -> Ruling<Vec<Option<f64>>> {
        let asked = |it: &Question| {
            (it.id.clone(), json!({"type": "boolean", "instructions": {"question": it.text, "read": it.read}}))
        };
        let body = json!({"state": state, "questions": questions.iter().map(asked).collect::<Value>()}).to_string();
        let estimate = estimated_tokens(&body);
        let mut request = self.0.0.host.request(&call, Method::POST, &["v4", "ai", "evaluation-model"])?;
        for (name, value) in HEADERS.into_iter().chain([("content-type", "application/json")]) {
            request.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        *request.body_mut() = Some(body.into());
        let received = call.client.send(request).await?;
        if !received.status.is_success() {
            return Err(crate::chat::fault(&call, &received));
        }
        let reply: Value =
            serde_json::from_slice(&received.body).map_err(|_| Fault::Unreadable("the reply is not JSON".into()))?;
        let counted = reply["usage"]["inputTokens"].as_u64().and_then(|tokens| tokens.try_into().ok());
        let chances = questions.iter().map(|question| reply["answers"][&question.id]["probability"].as_f64());
        Ok((chances.collect(), Usage { input_tokens: counted.unwrap_or(estimate), ..Usage::default() }))
    }

    async fn list_facts(&self, call: Call<'_>, texts: &[String]) -> Ruling<Vec<String>> {
        let mut base = call.base_url.unwrap_or(&self.0.0.host.base_url).clone();
        base.set_path(&format!("{}/v1", base.path().trim_end_matches('/')));
        self.0.list_facts(Call { base_url: Some(&base), ..call }, texts).await
    }
}
