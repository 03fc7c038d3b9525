//! The jq expressions of catalog files, run by jaq.
//!
//! A program sees its input and the three variables below, and nothing else: it cannot read the
//! environment, write to a log or end the process.

use std::sync::OnceLock;

use jaq_core::data::JustLut;
use jaq_core::load::{self, File, Loader};
use jaq_core::native::{Fun, bome, v};
use jaq_core::{Compiler, Ctx, Filter, RunPtr, ValT as _, Vars};
use jaq_json::Val;
use jaq_std::ValT as _;
use serde_json::Value;

use super::markup;

const PRELUDE: &str = include_str!("prelude.jq");
const VARIABLES: [&str; 3] = ["$status", "$headers", "$text"];
const WITHHELD: [&str; 7] = ["env", "halt", "halt_error", "debug", "debug_empty", "stderr", "stderr_empty"];

/// The values of [`VARIABLES`].
pub(crate) type Variables = [Val; 3];

/// Compiled on first use, since most programs in a catalog never run.
pub(crate) struct Program {
    source: String,
    filter: OnceLock<Result<Filter<JustLut<Val>>, String>>,
}

impl Program {
    pub fn new(source: String) -> Self {
        Self { source, filter: OnceLock::new() }
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    /// The first value that the program gives. Its error is dropped, because jq's errors quote the data.
    pub fn first(&self, input: Val, variables: Variables) -> Option<Val> {
        let filter = self.compile().ok()?;
        let context = Ctx::<JustLut<Val>>::new(&filter.lut, Vars::new(variables));
        filter.id.run((context, input)).next()?.ok()
    }

    pub fn run(&self, input: Val, variables: Variables) -> Option<Value> {
        self.first(input, variables).as_ref().map(to_json)
    }

    pub fn compile(&self) -> Result<&Filter<JustLut<Val>>, &str> {
        self.filter.get_or_init(|| compile(&self.source)).as_ref().map_err(String::as_str)
    }
}

fn compile(source: &str) -> Result<Filter<JustLut<Val>>, String> {
    let definitions = jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs());
    let natives = jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs()).chain(own_natives());
    let (code, arena) = (format!("{PRELUDE}{source}"), load::Arena::default());
    let modules = Loader::new(definitions.filter(|definition| !WITHHELD.contains(&definition.name)))
        .load(&arena, File { code: code.as_str(), path: () })
        .map_err(|errors| errors.iter().map(|(_, error)| syntax_error(error)).collect::<String>())?;
    Compiler::default()
        .with_funs(natives.filter(|(name, ..)| !WITHHELD.contains(name)))
        .with_global_vars(VARIABLES)
        .compile(modules)
        .map_err(|errors| {
            let undefined = errors.iter().flat_map(|(_, errors)| errors).next();
            undefined.map_or_else(String::new, |(name, kind)| format!("jq has no {} named {name}", kind.as_str()))
        })
}

fn own_natives() -> [Fun<JustLut<Val>>; 2] {
    let plain: RunPtr<JustLut<Val>> = |(_, value)| {
        let text = value.as_bytes().map(|html| markup::plain(&String::from_utf8_lossy(html)));
        bome(Ok(text.map_or(Val::Null, Val::from)))
    };
    let xml_leaves: RunPtr<JustLut<Val>> = |(_, value)| {
        let mut leaves = Vec::new();
        markup::xml_leaves(value.as_bytes().unwrap_or_default(), |leaf| {
            leaves.push(object([("path", leaf.path.to_owned()), ("text", leaf.text.to_owned())]));
            true
        });
        bome(Ok(leaves.into_iter().collect()))
    };
    [("plain", v(0), plain), ("xml_leaves", v(0), xml_leaves)].map(jaq_core::native::run::<JustLut<Val>>)
}

fn syntax_error(error: &load::Error<&str>) -> String {
    let first = match error {
        load::Error::Lex(errors) => errors.first().map(|(expected, at)| (expected.as_str(), *at)),
        load::Error::Parse(errors) => errors.first().map(|(expected, at)| (expected.as_str(), *at)),
        load::Error::Io(_) => None,
    };
    match first {
        Some((expected, "")) => format!("jq expected {expected} at the end"),
        Some((expected, at)) => format!("jq expected {expected} at `{at:.20}`"),
        None => "jq modules cannot be imported".to_owned(),
    }
}

/// An object, as jq takes it.
pub(crate) fn object<K: Into<String>, V: Into<Val>>(fields: impl IntoIterator<Item = (K, V)>) -> Val {
    Val::obj(fields.into_iter().map(|(name, value)| (Val::from(name.into()), value.into())).collect())
}

fn to_json(value: &Val) -> Value {
    let text = |value: &Val| String::from_utf8_lossy(value.as_bytes().unwrap_or_default()).into_owned();
    match value {
        Val::Null => Value::Null,
        Val::Bool(_) => value.as_bool().into(),
        Val::Num(_) => value.as_isize().map_or_else(|| value.as_f64().into(), Value::from),
        Val::TStr(_) | Val::BStr(_) => text(value).into(),
        Val::Arr(items) => items.iter().map(to_json).collect(),
        Val::Obj(fields) => fields.iter().map(|(name, value)| (text(name), to_json(value))).collect(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn refusal(source: &str) -> String {
        Program::new(source.into()).compile().err().unwrap().to_owned()
    }

    #[test]
    fn a_program_maps_its_input() {
        let program = Program::new("{first: first_name, last: last_name, n: [1, 0.5, null, false]}".into());
        let mapped = program.run(object([("full_name", "Ana de la Cruz".to_owned())]), Variables::default());
        assert_eq!(mapped, Some(json!({"first": "Ana", "last": "Cruz", "n": [1, 0.5, null, false]})));
    }

    #[test]
    fn a_program_cannot_reach_outside() {
        for source in ["env", "$ENV", "halt", "halt(1)", "halt_error", "debug", "stderr", "input"] {
            assert!(refusal(source).starts_with("jq has no "), "{source}");
        }
    }

    #[test]
    fn a_syntax_error_says_where() {
        assert_eq!(refusal(".a |"), "jq expected term at the end");
    }
}
