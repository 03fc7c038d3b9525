//! What language models are asked.

use super::{MOST_QUERIES, Spec, optional, required, shape};
use crate::entry::{About, Field};
use crate::output::Kind;

pub const CHAT: Spec = Spec {
    id: "models.chat",
    label: "Chat",
    shapes: &[shape(About::Other, &[Field::Query], &[])],
    outputs: &[required("text", Kind::Word)],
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
