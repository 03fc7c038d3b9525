use proptest::prelude::*;
use serde_json::{Value, json};

use crate::chat::reader::{Counts, Transcript};
use crate::chat::*;
use crate::price::Usage;

fn sse(events: &[Value]) -> String {
    events.iter().map(|event| format!("data: {event}\n\n")).collect()
}

fn delta(delta: Value) -> Value {
    json!({"choices": [{"delta": delta}]})
}

fn said(text: &str) -> Value {
    delta(json!({"content": text}))
}

fn finish(reason: &str) -> Value {
    json!({"choices": [{"delta": {}, "finish_reason": reason}]})
}

fn read_in(protocol: Protocol, pieces: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Transcript {
    let mut reader = Reader::new(protocol);
    pieces.into_iter().for_each(|piece| reader.feed(piece.as_ref()));
    reader.finish();
    reader.transcript().clone()
}

/// A byte at a time, which splits every character and every line ending.
fn read(protocol: Protocol, stream: &str) -> Transcript {
    let whole = read_in(protocol, [stream]);
    assert_eq!(read_in(protocol, stream.as_bytes().chunks(1)), whole);
    whole
}

fn openai(events: &[Value]) -> Transcript {
    read(Protocol::Openai, &sse(events))
}

fn failed(message: &str) -> Option<Ending> {
    Some(Ending::Failed(message.into()))
}

#[test]
fn a_character_may_be_split_between_reads() {
    assert_eq!(openai(&[said("naïve 東京 🦀")]).text, "naïve 東京 🦀");
}

#[test]
fn lines_end_in_any_of_three_ways_and_comments_are_nothing() {
    for end in ["\n", "\r\n", "\r"] {
        let stream = format!("\u{feff}:\n\n: PROCESSING\nevent: x\n{}data: ping\n\ndata:[DONE]\n\n", sse(&[said("a")]))
            .replace('\n', end);
        let mut reader = Reader::new(Protocol::Openai);
        reader.feed(stream.as_bytes());
        assert!(reader.is_over(), "nothing may wait for the connection to close");
        assert_eq!(
            read(Protocol::Openai, &stream),
            Transcript { text: "a".into(), ending: Some(Ending::Done), ..Default::default() }
        );
    }
}

#[test]
fn usage_comes_without_choices_and_its_last_value_stands() {
    let usage = |output| json!({"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": output, "prompt_tokens_details": {"cached_tokens": 4}}});
    let counts = openai(&[usage(1), usage(2), finish("stop"), usage(5), json!({"usage": null})]).counts;
    assert_eq!(counts, Counts { input: Some(9), output: Some(5), cached: Some(4), ..Counts::default() });
}

#[test]
fn reasoning_is_counted_once_wherever_the_host_puts_it() {
    let usage = |total| {
        json!({"usage": {"prompt_tokens": 10, "completion_tokens": 30, "total_tokens": total,
        "completion_tokens_details": {"reasoning_tokens": 20}, "cost_in_usd_ticks": 25_000_000}})
    };
    assert_eq!([40, 60].map(|total| openai(&[usage(total)]).counts.output), [Some(30), Some(50)]);
    assert_eq!(openai(&[usage(40)]).counts.usd, Some(0.0025));
    let groq = json!({"x_groq": {"usage": {"prompt_tokens": 3, "completion_tokens": 4}}});
    assert_eq!(openai(&[groq]).counts.output, Some(4));
}

#[test]
fn an_error_under_200_fails_the_answer_and_keeps_its_text() {
    let errors = [
        json!({"error": {"message": "busy", "code": 502}}),
        json!({"x_groq": {"error": "busy"}}),
        json!({"error": "busy"}),
    ];
    for error in errors {
        let transcript = openai(&[said("Half"), error, said(" more"), finish("stop")]);
        assert_eq!((transcript.text.as_str(), transcript.ending), ("Half", failed("busy")));
    }
    assert_eq!(openai(&[json!({"error": null, "choices": [{"finish_reason": "stop"}]})]).ending, Some(Ending::Done));
    assert!(matches!(openai(&[finish("insufficient_system_resource")]).ending, Some(Ending::Failed(_))));
}

#[test]
fn a_stream_that_is_cut_has_no_ending_and_its_usage_is_estimated() {
    let transcript = read(Protocol::Openai, &format!("{}data: {{\"choi", sse(&[said("twelve bytes")])));
    assert_eq!(transcript.ending, None);
    assert_eq!(transcript.usage(7), Usage { input_tokens: 7, output_tokens: 3, ..Usage::default() });
}

#[test]
fn a_think_tag_counts_only_at_the_start_however_it_is_split() {
    let parts = |pieces: &[&str]| {
        let transcript = openai(&pieces.iter().map(|piece| said(piece)).collect::<Vec<_>>());
        [transcript.reasoning, transcript.text]
    };
    assert_eq!(parts(&["\n<th", "ink>a < b</th", "ink>", "\n\n", "c <think>d"]), ["a < b", "c <think>d"]);
    assert_eq!(parts(&["<thi"]), ["", "<thi"]);
    assert_eq!(parts(&["<think>a</thi"]), ["a</thi", ""]);
    assert_eq!(parts(&["<", "table>"]), ["", "<table>"]);
}

#[test]
fn content_is_a_string_an_array_or_null() {
    let parts =
        json!([{"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}, {"type": "text", "text": "b"}]);
    let twice = json!({"reasoning": "!", "reasoning_content": "!", "reasoning_details": [{"text": "!"}]});
    let transcript =
        openai(&[delta(json!({"content": null})), said("a"), delta(json!({"content": parts})), delta(twice)]);
    assert_eq!([transcript.reasoning, transcript.text], ["hm!", "ab"]);
}

#[test]
fn one_event_may_carry_everything_at_once() {
    let all = [
        (
            Protocol::Openai,
            json!({"choices": [{"delta": {"reasoning": "r", "content": "t"}, "finish_reason": "error"}],
            "usage": {"prompt_tokens": 2, "completion_tokens": 3}, "error": {"message": "m"}}),
        ),
        (
            Protocol::Anthropic,
            json!({"delta": {"thinking": "r", "text": "t"}, "usage": {"input_tokens": 2, "output_tokens": 3}, "error": {"message": "m"}}),
        ),
        (
            Protocol::Gemini,
            json!({"candidates": [{"content": {"parts": [{"text": "r", "thought": true}, {"text": "t"}]}}],
            "usageMetadata": {"promptTokenCount": 2, "candidatesTokenCount": 3}, "error": {"message": "m"}}),
        ),
    ];
    let counts = Counts { input: Some(2), output: Some(3), ..Counts::default() };
    for (protocol, event) in all {
        let expected = Transcript { text: "t".into(), reasoning: "r".into(), counts, ending: failed("m") };
        assert_eq!(read(protocol, &format!(": ping\n{}", sse(&[event]))), expected);
    }
}

#[test]
fn anthropic_leaves_cached_tokens_out_of_its_input() {
    let start = json!({"input_tokens": 5, "cache_read_input_tokens": 100, "cache_creation_input_tokens": 20, "output_tokens": 1});
    let events = [
        json!({"type": "message_start", "message": {"usage": start}}),
        json!({"type": "ping"}),
        json!({"delta": {"type": "thinking_delta", "thinking": "hm"}}),
        json!({"delta": {"type": "signature_delta", "signature": "x"}}),
        json!({"delta": {"type": "text_delta", "text": "Hi"}}),
        json!({"delta": {"stop_reason": "max_tokens"}, "usage": {"input_tokens": null, "output_tokens": 40}}),
        json!({"type": "message_stop"}),
    ];
    let counts =
        Counts { input: Some(125), output: Some(40), cached: Some(100), cache_write: Some(20), ..Counts::default() };
    let expected = Transcript { text: "Hi".into(), reasoning: "hm".into(), counts, ending: Some(Ending::Capped) };
    assert_eq!(read(Protocol::Anthropic, &sse(&events)), expected);
}

#[test]
fn gemini_bills_its_thoughts_and_may_fail_in_bare_json() {
    let events = [
        json!({"usageMetadata": {"promptTokenCount": 8, "thoughtsTokenCount": 30}}),
        json!({"candidates": [{"content": {"parts": [{"text": "Hi"}]}}], "usageMetadata": {"candidatesTokenCount": 2}}),
    ];
    let transcript =
        read(Protocol::Gemini, &format!("{}{:#}", sse(&events), json!({"error": {"code": 503, "message": "busy"}})));
    assert_eq!(
        (transcript.text.as_str(), transcript.counts.output, transcript.ending),
        ("Hi", Some(32), failed("busy"))
    );
    let blocked = read(Protocol::Gemini, &sse(&[json!({"promptFeedback": {"blockReason": "SAFETY"}})]));
    assert_eq!(blocked.ending, failed("the host ended the answer: SAFETY"));
}

#[test]
fn a_host_that_does_not_stream_is_read_too() {
    let whole = json!({"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]});
    assert_eq!(read(Protocol::Openai, &format!("{whole:#}")).text, "Hi");
}

#[test]
fn an_endless_event_or_answer_is_cut_off() {
    assert_eq!(
        read_in(Protocol::Openai, vec![[b'x'; 1 << 16]; 70]).ending,
        failed("the host sent an event of more than 4 MB")
    );
    let event = sse(&[said(&"x".repeat(1 << 16))]);
    assert_eq!(read_in(Protocol::Openai, vec![event; 20]).ending, failed("the answer is longer than 1 MB"));
}

#[test]
fn cached_tokens_and_long_prompts_have_their_own_rates() {
    let rates = PriceList::builtin().models["openai/gpt-6.2-sol"].rates.clone().unwrap();
    let usage = Usage {
        input_tokens: 10_000,
        cached_tokens: 6_000,
        cache_write_tokens: 1_000,
        output_tokens: 500,
        ..Usage::default()
    };
    // 3,000 × $2 + 6,000 × $0.10 + 1,000 × $2.50 + 500 × $10, per million.
    assert_eq!(rates.picos(usage) / 1_000_000, 14_100);
    // 300,000 × $4 + 100 × $15.
    assert_eq!(
        rates.picos(Usage { input_tokens: 300_000, output_tokens: 100, ..Usage::default() }) / 1_000_000,
        1_201_500
    );
}

/// The figures of an answer whose events each come so many milliseconds after the one before.
async fn timed(events: &[(u64, Value)]) -> Figures {
    let feed = Feed::default();
    feed.begin(Protocol::Openai, tokio::time::Instant::now(), 0);
    for (millis, event) in events {
        tokio::time::advance(std::time::Duration::from_millis(*millis)).await;
        feed.push(Some(sse(std::slice::from_ref(event)).as_bytes()));
    }
    feed.read(|spoken| spoken.figures).unwrap()
}

#[tokio::test(start_paused = true)]
async fn the_first_token_may_be_reasoning_but_never_a_role() {
    let events = [
        (100, delta(json!({"role": "assistant", "content": ""}))),
        (100, delta(json!({"reasoning": "hm"}))),
        (700, said("Hi")),
    ];
    let figures = timed(&events).await;
    assert_eq!((figures.ttft_ms, figures.first_answer_ms, figures.estimated), (Some(200), Some(900), true));
}

#[tokio::test(start_paused = true)]
async fn a_rate_is_of_the_tokens_that_were_seen_and_a_burst_has_none() {
    let rate = async |pause, usage: Value| {
        let words = |millis| (millis, said("forty bytes, which are about ten tokens."));
        timed(&[words(30_000), words(pause), words(pause), (0, finish("stop")), (0, json!({"usage": usage}))])
            .await
            .tokens_per_second
    };
    let hidden = json!({"completion_tokens": 9_030, "completion_tokens_details": {"reasoning_tokens": 9_000}});
    assert_eq!(rate(500, hidden.clone()).await, Some(30.0));
    assert_eq!(rate(500, json!({"completion_tokens": 9_030})).await, Some(30.0));
    assert_eq!(rate(500, json!({"completion_tokens": 24})).await, Some(24.0));
    assert_eq!(rate(2, hidden).await, None);
}

proptest! {
    #![proptest_config(crate::testing::seeded(512))]

    #[test]
    fn the_result_does_not_depend_on_where_bytes_or_deltas_are_split(
        pieces in prop::collection::vec(prop::sample::select(vec!["<think>", "</think>", "<", "/", "th", "ink>", " ", "\n", "é", "🦀"]), 0..14),
        end in prop::sample::select(vec!["\n", "\r\n", "\r"]),
        cuts in prop::collection::vec(1..40_usize, 1..9),
    ) {
        let stream = sse(&pieces.iter().map(|piece| said(piece)).collect::<Vec<_>>()).replace('\n', end);
        let (mut rest, mut parts) = (stream.as_bytes(), Vec::new());
        for cut in cuts.iter().cycle().take(stream.len()) {
            parts.extend(rest.split_off(..rest.len().min(*cut)));
        }
        prop_assert_eq!(read_in(Protocol::Openai, parts), openai(&[said(&pieces.concat())]));
    }
}
