//! Withholds whatever would tell which model gave which answer: names, prices, errors and reasoning.
//!
//! The facade applies this to every run, quote and attempt that it hands out, so no reader has to.

use crate::attempt::{Attempt, Status};
use crate::chat::Figures;
use crate::money::Micros;
use crate::plan::{Offer, Slots, Tier};
use crate::price::Basis;
use crate::quote::Quote;
use crate::run::{Closure, Run, Terms};

/// The fields of an output that say nothing about the model but how much it wrote and how fast.
const NEUTRAL_FIELDS: [&str; 7] =
    ["text", "input_tokens", "output_tokens", "ttft_ms", "tokens_per_second", "estimated", "capped"];

/// Who makes the models whose ids begin so.
const MAKERS: [(&str, &str); 10] = [
    ("gpt", "openai"),
    ("claude", "anthropic"),
    ("gemini", "google"),
    ("gemma", "google"),
    ("llama", "meta"),
    ("grok", "xai"),
    ("qwen", "alibaba"),
    ("kimi", "moonshot"),
    ("glm", "zhipu"),
    ("phi", "microsoft"),
];

pub(super) fn label(slot: usize) -> String {
    format!("Model {}", char::from(b'A' + (slot % 26) as u8))
}

impl Run {
    pub(crate) fn hidden(&self) -> Slots {
        let is_blind = self.plan.chat.as_ref().is_some_and(|setup| setup.is_blind);
        if is_blind { self.plan.lookup_slots().without(self.ballot.revealed) } else { Slots::default() }
    }

    pub(crate) fn redacted(mut self) -> Self {
        for slot in self.hidden().iter() {
            let name = label(slot);
            self.plan.offers[slot] = Offer {
                vendor: name.to_lowercase().replace(' ', "-"),
                name,
                endpoint: String::new(),
                tier: Tier::OwnKey,
                basis: Basis::Unknown,
                estimate: Micros::ZERO,
                not_applied: Vec::new(),
                fingerprint: String::new(),
            };
            let tally = &mut self.tallies[slot];
            (tally.cost, tally.charge, tally.unknown_costs) =
                (Micros::ZERO, Micros::ZERO, tally.calls() - tally.running);
            tally.closed = tally.closed.map(|why| if why.is_budget() { why } else { Closure::Unavailable });
            self.jobs.iter_mut().for_each(|job| job.terms[slot] = Terms { estimate: Micros::ZERO, hold: Micros::ZERO });
        }
        self
    }
}

impl Quote {
    /// Its user knows who takes part and at what price, but must not learn the order.
    pub(crate) fn redacted(mut self) -> Self {
        if self.plan.chat.as_ref().is_some_and(|setup| setup.is_blind) && self.purpose == crate::Purpose::Start {
            self.plan.offers.sort_by(|one, other| one.vendor.cmp(&other.vendor));
        }
        self
    }
}

impl Attempt {
    pub(crate) fn redact(&mut self) {
        (self.estimate, self.hold, self.charge, self.cost) = Default::default();
        (self.upstream_status, self.answer.raw) = (None, None);
        let has_failed = !matches!(self.status, Status::Running | Status::Hit | Status::Cancelled);
        self.answer.detail =
            has_failed.then(|| "this model did not finish its answer; the reason is shown once it is revealed".into());
        self.answer
            .output
            .iter_mut()
            .for_each(|output| output.retain(|name, _| NEUTRAL_FIELDS.contains(&name.as_str())));
    }
}

impl Figures {
    pub(super) fn without_tells(self) -> Self {
        Self { reasoning_tokens: None, cached_tokens: None, first_answer_ms: None, ..self }
    }
}

/// Whether an answer gives away the model `host/id`: by its family's name, or by saying who made it.
///
/// A name that the prompt brought up counts only where the answer claims it.
pub(crate) fn names_itself(key: &str, prompt: &str, answer: &str) -> bool {
    let id = key.rsplit('/').next().unwrap_or(key).to_lowercase();
    let family = id.split(|c: char| !c.is_alphabetic()).find(|word| word.len() >= 3 && *word != "meta").unwrap_or(&id);
    let maker = MAKERS.iter().find(|(known, _)| *known == family).map_or(family, |(_, maker)| maker);
    // ChatGPT is a GPT and SmolLM a Smol, but philosophy is no Phi.
    let is_family = |word: &str| {
        let rest = word.trim_start_matches("chat").strip_prefix(family);
        rest.is_some_and(|rest| matches!(rest.trim_matches(char::is_numeric), "" | "lm" | "ai"))
    };
    let (prompt, answer) = (prompt.to_lowercase(), answer.to_lowercase());
    let [prompt, answer] = [&prompt, &answer]
        .map(|text| text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>());
    let is_brought_up = prompt.iter().any(|word| is_family(word));
    answer.iter().enumerate().any(|(at, word)| {
        let speaks_of_itself = || {
            answer[at.saturating_sub(10)..at]
                .windows(2)
                .any(|pair| matches!(pair, ["i", "am" | "m" | "was"] | ["my", "name"]))
        };
        (is_family(word) && (!is_brought_up || speaks_of_itself())) || (*word == maker && speaks_of_itself())
    })
}
