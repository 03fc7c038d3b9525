//! Reads a model's reply in any of the three protocols.
//!
//! An event may carry text, reasoning, usage, an ending and an error in any combination, so each
//! is looked for in every event. Usage is a running total, of which the last value stands.

use serde_json::Value;

use super::events::Events;
use super::host::Protocol;
use super::think::Think;
use crate::price::Usage;

const MOST_TEXT_BYTES: usize = 1 << 20;
const MOST_MESSAGE_CHARS: usize = 300;

/// What a model has said so far.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Transcript {
    pub text: String,
    pub reasoning: String,
    pub counts: Counts,
    /// Absent until the host has said how the answer ends.
    pub ending: Option<Ending>,
}

/// What the host has reported, in one set of terms.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Counts {
    /// Cached tokens included.
    pub input: Option<u32>,
    /// Reasoning included.
    pub output: Option<u32>,
    pub reasoning: Option<u32>,
    pub cached: Option<u32>,
    pub cache_write: Option<u32>,
    pub usd: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Ending {
    Done,
    /// It reached the output cap.
    Capped,
    Failed(String),
}

pub(crate) struct Reader {
    events: Events,
    state: State,
}

struct State {
    protocol: Protocol,
    think: Think,
    transcript: Transcript,
    /// The protocol's end marker or an error has come, so nothing more will.
    is_over: bool,
}

impl Reader {
    pub fn new(protocol: Protocol) -> Self {
        let (events, think, transcript) = Default::default();
        Self { events, state: State { protocol, think, transcript, is_over: false } }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        if let Err(error) = self.events.feed(bytes, |data| self.state.read(data)) {
            self.state.abort(error.to_string());
        }
    }

    pub fn is_over(&self) -> bool {
        self.state.is_over
    }

    pub fn transcript(&self) -> &Transcript {
        &self.state.transcript
    }

    pub fn finish(&mut self) {
        // An event that was cut off is no failure of the host's.
        self.events.finish(|data| {
            if data == "[DONE]" || serde_json::from_str::<Value>(data).is_ok() {
                self.state.read(data);
            }
        });
        let State { think, transcript, is_over, .. } = &mut self.state;
        think.finish(&mut transcript.reasoning, &mut transcript.text);
        *is_over = true;
    }
}

impl State {
    fn read(&mut self, data: &str) {
        let (data, is_last) = data.strip_suffix("[DONE]").map_or((data, false), |data| (data, true));
        // Anything else is a keep-alive.
        let events = serde_json::Deserializer::from_str(if data.starts_with('{') { data } else { "" });
        for event in events.into_iter::<Value>() {
            match event {
                _ if self.is_over => return,
                Ok(event) => self.event(&event),
                Err(_) => self.abort("the host sent an event that is not JSON".into()),
            }
        }
        if is_last {
            self.end(Ending::Done);
            self.is_over = true;
        }
    }

    fn event(&mut self, event: &Value) {
        match self.protocol {
            Protocol::Openai => self.openai(event),
            Protocol::Anthropic => self.anthropic(event),
            Protocol::Gemini => self.gemini(event),
        }
        if let Some(message) = error_message(event) {
            self.abort(message);
        }
        if self.transcript.text.len() + self.transcript.reasoning.len() > MOST_TEXT_BYTES {
            self.abort("the answer is longer than 1 MB".into());
        }
    }

    fn openai(&mut self, event: &Value) {
        let choice = &event["choices"][0];
        let delta = choice.get("delta").unwrap_or(&choice["message"]);
        // Some hosts send the same reasoning under both names.
        let reasoning = [&delta["reasoning_content"], &delta["reasoning"]].into_iter().find(|it| !words(it).is_empty());
        self.reason(reasoning.unwrap_or(&Value::Null));
        self.say(&delta["content"]);
        self.say(&delta["refusal"]);
        for part in items(&delta["content"]) {
            items(&part["thinking"]).for_each(|thought| self.reason(&thought["text"]));
            self.say(&part["text"]);
        }
        match words(&choice["finish_reason"]) {
            "" => {}
            "length" | "model_length" => self.end(Ending::Capped),
            reason @ ("error" | "content_filter" | "insufficient_system_resource") => self.end(stopped_by(reason)),
            _ => self.end(Ending::Done),
        }
        for usage in [&event["x_groq"]["usage"], &event["usage"]] {
            let (input, reasoning) =
                (count(&usage["prompt_tokens"]), count(&usage["completion_tokens_details"]["reasoning_tokens"]));
            // xAI leaves reasoning out of the completion, which only the total shows.
            let with_reasoning = |output: u32| {
                let whole = output.checked_add(reasoning?)?;
                (whole.checked_add(input?) == count(&usage["total_tokens"])).then_some(whole)
            };
            let details = &usage["prompt_tokens_details"];
            self.count(Counts {
                input,
                output: count(&usage["completion_tokens"]).map(|output| with_reasoning(output).unwrap_or(output)),
                reasoning,
                cached: count(&details["cached_tokens"]).or(count(&usage["prompt_cache_hit_tokens"])),
                cache_write: count(&details["cache_write_tokens"]),
                usd: usage["cost"].as_f64().or(usage["cost_in_usd_ticks"].as_f64().map(|ticks| ticks / 1e10)),
            });
        }
    }

    fn anthropic(&mut self, event: &Value) {
        for block in items(&event["content"]).chain([&event["content_block"], &event["delta"]]) {
            self.reason(&block["thinking"]);
            self.say(&block["text"]);
        }
        match words(event["delta"].get("stop_reason").unwrap_or(&event["stop_reason"])) {
            "" => {}
            "max_tokens" | "model_context_window_exceeded" => self.end(Ending::Capped),
            "refusal" => self.end(stopped_by("refusal")),
            _ => self.end(Ending::Done),
        }
        for usage in [&event["message"]["usage"], &event["usage"]] {
            let before = self.transcript.counts;
            let cached = count(&usage["cache_read_input_tokens"]).or(before.cached);
            let cache_write = count(&usage["cache_creation_input_tokens"]).or(before.cache_write);
            // Its `input_tokens` leaves out both kinds of cached token.
            let both = |one: Option<u32>, other: Option<u32>| one.unwrap_or(0).saturating_add(other.unwrap_or(0));
            let uncached = before.input.map(|input| input.saturating_sub(both(before.cached, before.cache_write)));
            self.count(Counts {
                input: count(&usage["input_tokens"])
                    .or(uncached)
                    .map(|own| own.saturating_add(both(cached, cache_write))),
                output: count(&usage["output_tokens"]),
                reasoning: count(&usage["output_tokens_details"]["thinking_tokens"]),
                cached,
                cache_write,
                usd: None,
            });
        }
        if event["type"] == "message_stop" {
            self.end(Ending::Done);
            self.is_over = true;
        }
    }

    fn gemini(&mut self, event: &Value) {
        let (candidate, usage) = (&event["candidates"][0], &event["usageMetadata"]);
        for part in items(&candidate["content"]["parts"]) {
            if part["thought"] == true { self.reason(&part["text"]) } else { self.say(&part["text"]) }
        }
        match words(event["promptFeedback"].get("blockReason").unwrap_or(&candidate["finishReason"])) {
            "" | "FINISH_REASON_UNSPECIFIED" => {}
            "STOP" => self.end(Ending::Done),
            "MAX_TOKENS" | "CONTINUATION" => self.end(Ending::Capped),
            reason => self.end(stopped_by(reason)),
        }
        // Its count of candidate tokens leaves out the thoughts.
        let before = self.transcript.counts;
        let reasoning = count(&usage["thoughtsTokenCount"]).or(before.reasoning);
        let answer = before.output.map(|output| output.saturating_sub(before.reasoning.unwrap_or(0)));
        let output =
            count(&usage["candidatesTokenCount"]).or(answer).into_iter().chain(reasoning).reduce(u32::saturating_add);
        let (input, cached) = (count(&usage["promptTokenCount"]), count(&usage["cachedContentTokenCount"]));
        self.count(Counts { input, output, reasoning, cached, ..Counts::default() });
    }

    fn say(&mut self, content: &Value) {
        self.think.feed(words(content), &mut self.transcript.reasoning, &mut self.transcript.text);
    }

    fn reason(&mut self, thought: &Value) {
        self.transcript.reasoning.push_str(words(thought));
    }

    fn count(&mut self, new: Counts) {
        let old = self.transcript.counts;
        self.transcript.counts = Counts {
            input: new.input.or(old.input),
            output: new.output.or(old.output),
            reasoning: new.reasoning.or(old.reasoning),
            cached: new.cached.or(old.cached),
            cache_write: new.cache_write.or(old.cache_write),
            usd: new.usd.or(old.usd),
        };
    }

    /// The first ending stands, and usage may still follow it.
    fn end(&mut self, ending: Ending) {
        self.transcript.ending.get_or_insert(ending);
    }

    fn abort(&mut self, why: String) {
        if !std::mem::replace(&mut self.is_over, true) {
            self.transcript.ending = Some(Ending::Failed(why));
        }
    }
}

impl Transcript {
    /// What the host counted, and an estimate of what it did not.
    pub fn usage(&self, estimated_input: u32) -> Usage {
        let said = super::estimated_tokens(&self.text).saturating_add(super::estimated_tokens(&self.reasoning));
        // A count that came before the end is one from part of the way.
        let is_final = matches!(self.ending, Some(Ending::Done | Ending::Capped));
        Usage {
            input_tokens: self.counts.input.unwrap_or(estimated_input),
            output_tokens: self.counts.output.map_or(said, |output| if is_final { output } else { output.max(said) }),
            cached_tokens: self.counts.cached.unwrap_or(0),
            cache_write_tokens: self.counts.cache_write.unwrap_or(0),
            reported: self.counts.usd,
            ..Usage::default()
        }
    }
}

/// The host's own words for a failure, in an event or in the body of a refusal.
pub(super) fn error_message(reply: &Value) -> Option<String> {
    let places = [&reply["error"], &reply["x_groq"]["error"], &reply["choices"][0]["error"]];
    let error = places
        .into_iter()
        .find(|error| !words(error).is_empty() || error.as_object().is_some_and(|it| !it.is_empty()))?;
    let message =
        [error, &error["message"], &error["type"], &error["status"]].into_iter().map(words).find(|it| !it.is_empty());
    Some(format!("{:.MOST_MESSAGE_CHARS$}", message.unwrap_or("the host reported a failure")))
}

fn stopped_by(reason: &str) -> Ending {
    Ending::Failed(format!("the host ended the answer: {reason:.40}"))
}

fn words(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn count(value: &Value) -> Option<u32> {
    value.as_u64()?.try_into().ok()
}
