//! A vendor's answer in Arena's own fields.
//!
//! Every provider's output passes through here, so a value of the wrong kind (the `true` that
//! some vendors send for a withheld name, a starred-out address) can never make a hit.

use serde_json::Value;

use crate::entry::Field;
use crate::task::Task;

/// Answer fields by name.
pub type Output = serde_json::Map<String, Value>;

const MOST_OUTPUT_BYTES: usize = 256 * 1024;

/// One field of a task's answer.
#[derive(Debug)]
pub struct OutputField {
    /// Its key in an [`Output`].
    pub name: &'static str,
    /// An answer without it is a miss.
    pub required: bool,
    kind: Kind,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Kind {
    Text,
    Email,
    Flag,
    Number,
}

impl OutputField {
    pub(crate) const fn required(name: &'static str, kind: Kind) -> Self {
        Self { name, required: true, kind }
    }

    pub(crate) const fn optional(name: &'static str, kind: Kind) -> Self {
        Self { name, required: false, kind }
    }
}

impl Kind {
    fn normalize(self, value: Value) -> Option<Value> {
        match (self, value) {
            (Self::Text, Value::String(text)) => Some(text.trim()).filter(|text| !text.is_empty()).map(Value::from),
            (Self::Email, Value::String(text)) if !text.contains('*') => {
                Field::Email.parse(&text).ok().map(Value::from)
            }
            (Self::Flag, flag @ Value::Bool(_)) => Some(flag),
            (Self::Number, number @ Value::Number(_)) => Some(number),
            _ => None,
        }
    }
}

/// The usable output of a hit.
#[derive(Debug, PartialEq)]
pub(crate) struct Hit {
    pub output: Output,
    pub truncated: bool,
}

/// Keeps the task's fields that have usable values. `None` is a miss.
pub(crate) fn normalize(task: Task, mut given: Output) -> Option<Hit> {
    let mut hit = Hit { output: Output::new(), truncated: false };
    let mut room = MOST_OUTPUT_BYTES;
    for field in task.outputs() {
        let Some(mut value) = given.remove(field.name).and_then(|value| field.kind.normalize(value)) else {
            if field.required {
                return None;
            }
            continue;
        };
        if let Value::String(text) = &mut value {
            hit.truncated |= text.len() > room;
            text.truncate(text.floor_char_boundary(room));
            room -= text.len();
        }
        hit.output.insert(field.name.into(), value);
    }
    Some(hit)
}

/// Roughly the size of an output as JSON.
pub(crate) fn bytes(output: &Output) -> usize {
    output.iter().map(|(name, value)| name.len() + value.as_str().map_or(8, str::len)).sum()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn output(task: Task, given: Value) -> Option<Value> {
        normalize(task, serde_json::from_value(given).unwrap()).map(|hit| hit.output.into())
    }

    #[test]
    fn values_of_the_wrong_kind_are_dropped() {
        let given = json!({"email": " Imke@Larkspur.example", "first_name": true, "last_name": " ", "other": 1});
        assert_eq!(output(Task::FindEmail, given), Some(json!({"email": "Imke@larkspur.example"})));
    }

    #[test]
    fn a_masked_or_missing_address_is_a_miss() {
        for email in [json!(true), json!("i***@larkspur.example"), json!("not found"), json!(""), json!(null)] {
            assert_eq!(output(Task::FindEmail, json!({"email": email, "first_name": "Imke"})), None);
        }
    }

    #[test]
    fn a_negative_verdict_is_an_answer() {
        assert_eq!(output(Task::VerifyPhone, json!({"valid": false})), Some(json!({"valid": false})));
    }

    #[test]
    fn long_text_is_cut_between_characters() {
        let given = json!({"valid": true, "phone": "1", "carrier": "é".repeat(200_000)});
        let hit = normalize(Task::VerifyPhone, serde_json::from_value(given).unwrap()).unwrap();
        assert!(hit.truncated);
        assert_eq!(hit.output["carrier"].as_str().unwrap().len(), MOST_OUTPUT_BYTES - 2);
    }
}
