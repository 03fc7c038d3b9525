//! What language models are asked.

use super::{MOST_QUERIES, Spec, optional, required, shape};
use crate::entry::{About, Field};
use crate::output::Kind;

pub const CHAT: Spec = Spec {
    id: "models.chat",
    label: "Chat",
    shapes: &[shape(
        About::Other,
        &[Field::Prompt],
        &[&["Write a Rust function that checks whether a word is a palindrome."]],
    )],
    outputs: &[
        required("text", Kind::Word),
        optional("reasoning", Kind::Word),
        optional("input_tokens", Kind::Number),
        optional("output_tokens", Kind::Number),
        optional("reasoning_tokens", Kind::Number),
        optional("cached_tokens", Kind::Number),
        optional("ttft_ms", Kind::Number),
        optional("first_answer_ms", Kind::Number),
        optional("tokens_per_second", Kind::Number),
        optional("estimated", Kind::Flag),
        optional("capped", Kind::Flag),
    ],
    max_entries: MOST_QUERIES,
};

pub const GRADE: Spec = Spec {
    id: "models.grade",
    label: "Quality checks",
    outputs: &[required("chances", Kind::List), optional("needs_recent", Kind::Flag)],
    ..CHAT
};

pub const LIST_FACTS: Spec =
    Spec { id: "models.facts", label: "Fact lists", outputs: &[required("facts", Kind::List)], ..CHAT };
