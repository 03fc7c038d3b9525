//! Says what is wrong with a JSON or TOML document without repeating its values, which may be secret or personal.

const MOST_CHARS: usize = 300;

/// `message` is serde's, and `path` is where it applies.
pub fn describe(path: &serde_path_to_error::Path, message: &str) -> String {
    let quotes_value =
        ["invalid type", "invalid value", "unknown variant"].iter().any(|kind| message.starts_with(kind));
    let message = match message.rsplit_once(", expected ") {
        Some((_, expected)) if quotes_value => format!("expected {expected}"),
        Some((_, expected)) if message.starts_with("unknown field") => format!("unknown name; expected {expected}"),
        _ => message.to_owned(),
    };
    match path.iter().next() {
        Some(_) => format!("{:.80}: {message:.MOST_CHARS$}", path.to_string()),
        None => format!("{message:.MOST_CHARS$}"),
    }
}
