//! One answer as it arrives: the call writes to it, and whoever follows the run reads from it.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::Instant;

use super::estimated_tokens;
use super::host::Protocol;
use super::reader::{Ending, Reader, Transcript};
use crate::output::Output;
use crate::price::Usage;

/// Over less time or fewer pieces than these, a rate would be that of the network's buffers.
const SHORTEST_WINDOW: Duration = Duration::from_millis(400);
const FEWEST_PIECES: u32 = 3;

/// What is measured of an answer.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Figures {
    /// Cached ones included.
    pub input_tokens: Option<u32>,
    /// Reasoning included.
    pub output_tokens: Option<u32>,
    /// Where the host counts them apart.
    pub reasoning_tokens: Option<u32>,
    /// The input tokens that were read from the host's cache.
    pub cached_tokens: Option<u32>,
    /// Until the first token, of reasoning or of the answer.
    pub ttft_ms: Option<u32>,
    /// Until the first token of the answer.
    pub first_answer_ms: Option<u32>,
    /// The tokens that were seen to arrive, over the time in which they did. Absent for a burst.
    pub tokens_per_second: Option<f64>,
    /// The counts, and so the cost, are Arena's guess and not the host's.
    pub estimated: bool,
    /// The answer reached the output cap.
    pub capped: bool,
}

#[derive(Default)]
pub(crate) struct Feed {
    /// Absent until a host has begun to answer.
    state: Mutex<Option<State>>,
    changed: watch::Sender<()>,
}

struct State {
    reader: Reader,
    estimated_input: u32,
    began: Instant,
    last_heard: Instant,
    first_token: Option<Instant>,
    first_answer: Option<Instant>,
    last_token: Instant,
    /// The reads that brought tokens.
    pieces: u32,
}

/// An answer so far.
pub(crate) struct Spoken<'a> {
    pub transcript: &'a Transcript,
    pub usage: Usage,
    pub figures: Figures,
    pub elapsed: Duration,
}

impl Feed {
    /// Tells `changed` of every token.
    pub fn new(changed: watch::Sender<()>) -> Self {
        Self { state: Mutex::default(), changed }
    }

    pub(super) fn begin(&self, protocol: Protocol, began: Instant, estimated_input: u32) {
        let (reader, last_heard) = (Reader::new(protocol), Instant::now());
        *self.state() = Some(State {
            reader,
            estimated_input,
            began,
            last_heard,
            first_token: None,
            first_answer: None,
            last_token: began,
            pieces: 0,
        });
    }

    /// Takes the next bytes, or with none the end of them. Says whether more may come.
    pub(super) fn push(&self, bytes: Option<&[u8]>) -> bool {
        let mut guard = self.state();
        let Some(state) = guard.as_mut() else { return false };
        let length = |reader: &Reader| reader.transcript().text.len() + reader.transcript().reasoning.len();
        let (before, now) = (length(&state.reader), Instant::now());
        match bytes {
            Some(bytes) => state.reader.feed(bytes),
            None => state.reader.finish(),
        }
        let (has_grown, is_over) = (length(&state.reader) > before, state.reader.is_over());
        state.last_heard = now;
        if has_grown {
            state.first_token.get_or_insert(now);
            state.first_answer = state.first_answer.or((!state.reader.transcript().text.is_empty()).then_some(now));
            (state.last_token, state.pieces) = (now, state.pieces + 1);
            drop(guard);
            self.changed.send_replace(());
        }
        !is_over
    }

    /// Lets go of any text that was held back, for an answer that will get no more.
    pub fn close(&self) {
        self.push(None);
    }

    /// When bytes last came, once there has been a token.
    pub fn last_heard(&self) -> Option<Instant> {
        self.state().as_ref().filter(|state| state.first_token.is_some()).map(|state| state.last_heard)
    }

    pub fn read<T>(&self, read: impl FnOnce(Spoken<'_>) -> T) -> Option<T> {
        self.state().as_ref().map(|state| read(state.spoken()))
    }

    fn state(&self) -> MutexGuard<'_, Option<State>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn spoken(&self) -> Spoken<'_> {
        let transcript = self.reader.transcript();
        let (usage, counts) = (transcript.usage(self.estimated_input), transcript.counts);
        let is_whole = matches!(transcript.ending, Some(Ending::Done | Ending::Capped));
        let millis = |moment: Option<Instant>| Some(((moment? - self.began).as_secs_f64() * 1e3).round() as u32);
        let figures = Figures {
            input_tokens: Some(usage.input_tokens),
            output_tokens: Some(usage.output_tokens),
            reasoning_tokens: counts.reasoning,
            cached_tokens: counts.cached,
            ttft_ms: millis(self.first_token),
            first_answer_ms: millis(self.first_answer),
            tokens_per_second: self.rate(usage.output_tokens),
            estimated: !is_whole || counts.input.is_none() || counts.output.is_none(),
            capped: transcript.ending == Some(Ending::Capped),
        };
        Spoken { transcript, usage, figures, elapsed: self.began.elapsed() }
    }

    fn rate(&self, output: u32) -> Option<f64> {
        let Transcript { text, reasoning, counts, .. } = self.reader.transcript();
        // Reasoning that the host counts apart may have been hidden or summed up, so its tokens and its time are both left out.
        let (counted, seen, since) = match counts.reasoning.filter(|tokens| *tokens > 0) {
            Some(hidden) => (output.saturating_sub(hidden), text.len(), self.first_answer?),
            None => (output, text.len() + reasoning.len(), self.first_token?),
        };
        // More tokens than half the bytes cannot all have been seen, unless the script is not Latin.
        let is_plausible = counted as usize <= seen / 2 || (!text.is_ascii() && counted as usize <= seen);
        let tokens = if is_plausible { counted } else { estimated_tokens(text) + estimated_tokens(reasoning) };
        let window = Some(self.last_token - since)
            .filter(|window| *window >= SHORTEST_WINDOW && self.pieces >= FEWEST_PIECES)?;
        Some((f64::from(tokens) / window.as_secs_f64() * 10.0).round() / 10.0)
    }
}

impl Spoken<'_> {
    /// As the output of an attempt.
    pub fn output(&self) -> Output {
        let Figures { input_tokens, output_tokens, reasoning_tokens, cached_tokens, ttft_ms, first_answer_ms, .. } =
            self.figures;
        let fields = [
            ("text", json!(self.transcript.text)),
            ("reasoning", json!(Some(&self.transcript.reasoning).filter(|text| !text.is_empty()))),
            ("input_tokens", json!(input_tokens)),
            ("output_tokens", json!(output_tokens)),
            ("reasoning_tokens", json!(reasoning_tokens)),
            ("cached_tokens", json!(cached_tokens)),
            ("ttft_ms", json!(ttft_ms)),
            ("first_answer_ms", json!(first_answer_ms)),
            ("tokens_per_second", json!(self.figures.tokens_per_second)),
            ("estimated", json!(self.figures.estimated)),
            ("capped", json!(self.figures.capped)),
        ];
        fields.into_iter().filter(|(_, value)| !value.is_null()).map(|(name, value)| (name.to_owned(), value)).collect()
    }
}

impl Figures {
    pub(crate) fn of(output: &Output) -> Self {
        let count = |name| output.get(name)?.as_u64()?.try_into().ok();
        Self {
            input_tokens: count("input_tokens"),
            output_tokens: count("output_tokens"),
            reasoning_tokens: count("reasoning_tokens"),
            cached_tokens: count("cached_tokens"),
            ttft_ms: count("ttft_ms"),
            first_answer_ms: count("first_answer_ms"),
            tokens_per_second: output.get("tokens_per_second").and_then(Value::as_f64),
            estimated: output.get("estimated") == Some(&Value::Bool(true)),
            capped: output.get("capped") == Some(&Value::Bool(true)),
        }
    }
}
