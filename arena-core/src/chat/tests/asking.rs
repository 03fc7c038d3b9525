use std::io::Write;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::chat::*;
use crate::entry::Entry;
use crate::provider::{Call, http::Client};
use crate::settings::VendorSettings;
use crate::testing::NOW;

const CHOSEN: Sampling =
    Sampling { max_tokens: 8_000, temperature: Some(0.5), top_p: Some(0.9), reasoning_effort: None, seed: Some(7) };
const THINKING: Sampling = Sampling { reasoning_effort: Some(Effort::Medium), ..CHOSEN };

fn model(key: &str) -> Model {
    let (host, id) = key.split_once('/').unwrap();
    let facts = PriceList::builtin().models.remove(key).unwrap_or_default();
    Model { host: Arc::new(Host::builtin().remove(host).unwrap()), id: id.into(), facts }
}

/// The address and the body.
fn asked(key: &str, system: &str, sampling: Sampling, attachments: &[Attachment]) -> (String, Value) {
    let (entry, access, client) =
        (Entry::empty(), VendorSettings::default(), Client::new(Default::default(), Default::default()));
    let request = model(key)
        .request(&Call::new(&entry, &access, &client, NOW), &Prompt { system, text: "Hi", attachments, sampling })
        .unwrap();
    (request.url().to_string(), serde_json::from_slice(request.body().unwrap().as_bytes().unwrap()).unwrap())
}

#[test]
fn only_the_cap_is_sent_unasked() {
    let (user, usage) = (json!([{"role": "user", "content": "Hi"}]), json!({"include_usage": true}));
    let expected = [
        (
            "openai/m",
            "https://api.openai.com/v1/chat/completions",
            json!({"model": "m", "messages": user, "stream": true, "stream_options": usage, "store": false, "max_completion_tokens": 4096}),
        ),
        (
            "mistral/m",
            "https://api.mistral.ai/v1/chat/completions",
            json!({"model": "m", "messages": user, "stream": true, "max_tokens": 4096}),
        ),
        (
            "ollama/a/m:7b",
            "http://localhost:11434/v1/chat/completions",
            json!({"model": "a/m:7b", "messages": user, "stream": true, "stream_options": usage, "max_tokens": 4096}),
        ),
        (
            "anthropic/m",
            "https://api.anthropic.com/v1/messages",
            json!({"model": "m", "messages": user, "stream": true, "max_tokens": 4096}),
        ),
        (
            "gemini/../m?x",
            "https://generativelanguage.googleapis.com/v1beta/models/..%2Fm%3Fx:streamGenerateContent?alt=sse",
            json!({"contents": [{"role": "user", "parts": [{"text": "Hi"}]}], "generationConfig": {"maxOutputTokens": 4096}}),
        ),
    ];
    for (key, url, body) in expected {
        assert_eq!(asked(key, "", Sampling::default(), &[]), (url.to_owned(), body));
    }
}

#[test]
fn each_host_is_told_a_setting_in_its_own_words() {
    let cases = [
        ("openai/m", "/messages/0/role", json!("developer")),
        ("groq/m", "/messages/0/role", json!("system")),
        ("openai/m", "/reasoning_effort", json!("medium")),
        ("mistral/m", "/random_seed", json!(7)),
        ("anthropic/claude-sonnet-5", "/system", json!("Be brief")),
        ("anthropic/claude-sonnet-5", "/output_config/effort", json!("medium")),
        ("anthropic/claude-haiku-4-5", "/thinking", json!({"type": "enabled", "budget_tokens": 4_000})),
        ("gemini/m", "/systemInstruction/parts/0/text", json!("Be brief")),
        ("gemini/m", "/generationConfig/thinkingConfig/thinkingLevel", json!("MEDIUM")),
    ];
    for (key, pointer, expected) in cases {
        assert_eq!(asked(key, "Be brief", THINKING, &[]).1.pointer(pointer), Some(&expected), "{key}{pointer}");
    }
}

#[test]
fn a_setting_that_a_model_refuses_is_named_and_not_sent() {
    let cases = [
        ("openai/gpt-6.2-sol", CHOSEN, "temperature, top p"),
        ("anthropic/m", CHOSEN, "top p, seed"),
        ("anthropic/m", THINKING, "temperature, top p, seed"),
        ("deepseek/m", THINKING, "reasoning effort"),
        ("vllm/m", THINKING, ""),
    ];
    for (key, sampling, names) in cases {
        assert_eq!(model(key).applicable(sampling).1.join(", "), names);
        assert_eq!(asked(key, "", sampling, &[]).1.get("temperature").is_none(), names.contains("temperature"));
    }
}

#[test]
fn files_go_in_each_protocols_parts() {
    let files = [("a.png", &b"\x89PNG"[..]), ("b.pdf", b"%PDF-"), ("C:\\x\\\"c\".txt", b"\xff\xfeh\0i\0")];
    let files = files.map(|(name, bytes)| Attachment::new(name, bytes).unwrap());
    let cases = [
        ("openai/m", "/messages/0/content/0/image_url/url", "data:image/png;base64,iVBORw=="),
        ("openai/m", "/messages/0/content/1/file/file_data", "data:application/pdf;base64,JVBERi0="),
        ("openai/m", "/messages/0/content/2/text", "<file name=\"\\\"c\\\".txt\">\nhi\n</file>\n\nHi"),
        ("mistral/m", "/messages/0/content/1/document_url", "data:application/pdf;base64,JVBERi0="),
        ("anthropic/m", "/messages/0/content/1/type", "document"),
        ("anthropic/m", "/messages/0/content/0/source/data", "iVBORw=="),
        ("gemini/m", "/contents/0/parts/1/inlineData/mimeType", "application/pdf"),
    ];
    for (key, pointer, expected) in cases {
        assert_eq!(asked(key, "", CHOSEN, &files).1.pointer(pointer), Some(&json!(expected)), "{key}{pointer}");
    }
    assert_eq!(model("ollama/m").refusal(&files.map(|file| file.label)), Some("it takes no PDF"));
    assert_eq!(Attachment::new("a.txt", b"PK\x03\x04\0\0\x08\0\xa1\x01"), Err(AttachmentError::Unsupported));
}

#[test]
fn a_pdf_is_priced_by_its_pages_even_where_they_are_compressed() {
    let mut packed = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(b"<</Type/Page>><</Type /Page /Parent 1 0 R>>").unwrap();
    let pdf =
        [b"%PDF-1.7 <</Type/Pages>> <</Type/Page>> <</Type/ObjStm>>stream\r\n", &packed.finish().unwrap()[..]].concat();
    assert_eq!(Attachment::new("a", &pdf).unwrap().most_tokens, 15_000);
}

#[test]
fn a_newer_price_list_is_laid_over_an_older_one() {
    let cost = json!({"input": 1, "output": 2, "tiers": [{"tier": {"size": 100}, "input": 3, "output": 4}]});
    let published =
        json!({"google": {"models": {"gemini-4-neon": {"cost": cost, "temperature": false}, "unpriced": {}}}});
    let read = |date: &str| {
        let mut list = PriceList::builtin();
        list.update(PriceList::from_models_dev(&published, ["gemini", "xai"].into_iter(), date.into()));
        list
    };
    assert_eq!(read("2020-01-01"), PriceList::builtin());
    let newer = read("2099-01-01");
    let rates = json!({"input": 1.0, "output": 2.0, "long_prompt": {"above": 100, "input": 3.0, "output": 4.0}});
    assert_eq!(json!(newer.models["gemini/gemini-4-neon"].rates), rates);
    assert_eq!(newer.models.len(), PriceList::builtin().models.len());
}
