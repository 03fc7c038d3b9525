//! What one model's answers add up to over a run.

use serde::{Deserialize, Serialize};

use super::Mean;
use crate::quality::Speech;

/// Means over one model's ended answers.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ChatTally {
    /// The time to the first token.
    pub ttft_ms: Mean,
    /// The rate, where there was one.
    pub tokens_per_second: Mean,
    /// The tokens sent.
    pub input_tokens: Mean,
    /// The tokens written.
    pub output_tokens: Mean,
}

impl ChatTally {
    pub(super) fn count(&mut self, speech: Speech, sign: i32) {
        self.ttft_ms.add(speech.ttft_ms, sign);
        self.tokens_per_second.add(speech.tokens_per_ten_seconds.map(|tokens| f64::from(tokens) / 10.0), sign);
        self.input_tokens.add(speech.input_tokens, sign);
        self.output_tokens.add(speech.output_tokens, sign);
    }
}
