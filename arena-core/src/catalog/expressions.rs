//! Joins an endpoint's jq expressions into two programs: one for the request and one for the reply.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::file::Jq;
use crate::provider::jq::Program;

/// Enough to find ten usable ones. A vendor that takes no limit may send thousands, which are only counted.
const MOST_MAPPED_ROWS: usize = 100;

#[derive(Deserialize)]
pub(super) struct Expression(String);

/// Tests that mark a reply as a failure.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Errors {
    bad_key: Expression,
    out_of_credit: Expression,
    rate_limited: Expression,
    other: Expression,
}

impl Default for Errors {
    fn default() -> Self {
        let [bad_key, out_of_credit, rate_limited, other] =
            ["$status == 401", "$status == 402", "$status == 429", "false"].map(|test| Expression(test.into()));
        Self { bad_key, out_of_credit, rate_limited, other }
    }
}

impl Expression {
    /// The source, on its own line so that a comment in it ends there.
    pub fn checked(&self, key: &str, jq: Jq) -> Result<String, String> {
        if jq == Jq::Now {
            Program::new(self.0.clone()).compile().map_err(|cause| format!("{key}: {cause}"))?;
        }
        Ok(format!("({}\n)", self.0))
    }
}

/// The expression's first value. A reply may have any shape, so an error counts as no value.
fn value(expression: Option<&Expression>, key: &str, jq: Jq) -> Result<String, String> {
    expression.map_or(Ok("null".into()), |expression| Ok(format!("[{}?][0]", expression.checked(key, jq)?)))
}

pub(super) struct Parts<'a> {
    pub path: Option<&'a Expression>,
    pub query: Option<&'a Expression>,
    pub body: Option<&'a Expression>,
}

impl Parts<'_> {
    pub fn program(&self, jq: Jq) -> Result<Program, String> {
        let parts = [("path", self.path), ("query", self.query), ("body", self.body)];
        let members = parts
            .iter()
            .filter_map(|(key, part)| Some(part.as_ref()?.checked(key, jq).map(|part| format!("{key}: {part}"))));
        Ok(Program::new(format!("{{{}}}", members.collect::<Result<Vec<_>, _>>()?.join(", "))))
    }
}

pub(super) struct Rules<'a> {
    pub errors: &'a Errors,
    pub miss: Option<&'a Expression>,
    pub ok_when: Option<&'a Expression>,
    pub rows: Option<&'a Expression>,
    pub output: &'a BTreeMap<String, Expression>,
    pub reported: Option<&'a Expression>,
    pub free_when: Option<&'a Expression>,
}

impl Rules<'_> {
    pub fn program(&self, jq: Jq) -> Result<Program, String> {
        let bad_key = value(Some(&self.errors.bad_key), "errors.bad_key", jq)?;
        let out_of_credit = value(Some(&self.errors.out_of_credit), "errors.out_of_credit", jq)?;
        let rate_limited = value(Some(&self.errors.rate_limited), "errors.rate_limited", jq)?;
        let other = value(Some(&self.errors.other), "errors.other", jq)?;
        let miss = value(self.miss, "miss", jq)?;
        let ok = if self.ok_when.is_some() { value(self.ok_when, "ok_when", jq)? } else { "true".into() };
        let reported = value(self.reported, "reported", jq)?;
        let free = value(self.free_when, "free_when", jq)?;
        let fields = self
            .output
            .iter()
            .map(|(name, field)| Ok(format!("{name}: {}", value(Some(field), &format!("output.{name}"), jq)?)));
        let fields = fields.collect::<Result<Vec<_>, String>>()?.join(", ");
        let mut answer = format!("{{class: \"answer\", output: {{{fields}}}}}");
        if let Some(rows) = self.rows {
            let (rows, mapped) = (rows.checked("rows", jq)?, format!("$rows[:{MOST_MAPPED_ROWS}] | map({{{fields}}})"));
            answer = format!(
                "([{rows}?] as $rows | {{class: \"answer\", results: ($rows | length), output: {{rows: ({mapped})}}}})"
            );
        }
        Ok(Program::new(format!(
            r#"if {bad_key} then {{class: "bad_key"}}
            elif {out_of_credit} then {{class: "out_of_credit"}}
            elif {rate_limited} then {{class: "rate_limited"}}
            elif {other} then {{class: "error"}}
            else
              if {miss} then {{class: "miss"}}
              elif is_ok and {ok} then {answer}
              else {{class: "error"}} end
              + {{reported: ([{reported} | tonumber? | numbers][0]), free: ({free} == true)}}
            end"#
        )))
    }
}
