//! The small pieces that every page is built from.

use arena_core::{CellResult, Family, Micros, Offer, Progress, Shape, Status, Verdict};
use askama::Template;
use askama::filters::HtmlSafe;

use super::assets;

const HUES: u32 = 8;

/// An amount to three figures, with the exact one in its tooltip.
#[derive(Template)]
#[template(
    ext = "html",
    source = r#"{% match amount %}{% when Some(amount) %}<span class="num" title="{{ amount }}">{{ amount.rounded() }}</span>
        {%- when None %}<span class="muted">unknown</span>{% endmatch %}"#
)]
pub struct Money {
    amount: Option<Micros>,
}

/// A vendor's logo, or its monogram.
#[derive(Template)]
#[template(
    ext = "html",
    source = r#"{% if let Some(image) = image %}<img class="logo" src="{{ image }}" alt="">
        {%- else %}<span class="logo hue{{ hue }}" aria-hidden="true">{{ letters }}</span>{% endif %}"#
)]
pub struct Logo {
    image: Option<String>,
    letters: String,
    hue: u32,
}

/// A state, told by colour, symbol and word together.
#[derive(Template, Clone, Copy)]
#[template(
    ext = "html",
    source = r#"<span class="pill {{ tone }}"><i aria-hidden="true">{{ symbol }}</i> {{ text }}</span>"#
)]
pub struct Pill {
    pub tone: &'static str,
    pub symbol: &'static str,
    pub text: &'static str,
}

/// One of the library's messages, as a sentence.
#[derive(Template)]
#[template(
    ext = "html",
    source = r#"<p class="notice {{ tone }}">{{ self::sentence(text) }}
        {%- if offers_top_up %} <a href="/billing?from=arena">Top up</a>{% endif %}</p>"#
)]
pub struct Notice {
    tone: &'static str,
    text: String,
    offers_top_up: bool,
}

impl HtmlSafe for Money {}
impl HtmlSafe for Logo {}
impl HtmlSafe for Pill {}
impl HtmlSafe for Notice {}

/// The address of an arena's page.
pub const fn path(family: &Family) -> &'static str {
    match family {
        Family::Enrich => "/enrich-arena",
        Family::Web => "/web-arena",
        Family::Model => "/app/arena",
    }
}

pub fn title(family: &Family) -> &'static str {
    match family {
        Family::Enrich => "Enrich Arena",
        Family::Web => "Web Arena",
        Family::Model => "Model Arena",
    }
}

pub fn money(amount: &Micros) -> Money {
    Money { amount: Some(*amount) }
}

pub fn cost(amount: &Option<Micros>) -> Money {
    Money { amount: *amount }
}

pub fn logo(offer: &Offer) -> Logo {
    Logo::new(offer.seat(), &offer.name)
}

pub fn team(name: &str) -> &str {
    if name.is_empty() { "Your team" } else { name }
}

pub fn shape(shape: &Shape) -> String {
    shape.required.iter().map(|field| field.label()).collect::<Vec<_>>().join(" + ")
}

pub fn sentence(message: impl ToString) -> String {
    capitalized(message.to_string().trim_end_matches('.')) + "."
}

pub fn capitalized(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// With separators, as in `2,000`.
pub fn count(number: impl ToString) -> String {
    let digits = number.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

pub fn entries(number: impl ToString) -> String {
    let number = count(number);
    if number == "1" { "1 entry".into() } else { format!("{number} entries") }
}

pub fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

pub fn duration(millis: f64) -> String {
    match millis {
        ..999.5 => format!("{millis:.0} ms"),
        ..60_000.0 => format!("{:.1} s", millis / 1e3),
        ..5_400_000.0 => format!("{:.0} min", millis / 6e4),
        _ => format!("{:.1} h", millis / 3.6e6),
    }
}

impl Logo {
    pub fn new(id: &str, name: &str) -> Self {
        let capitals: String = name.chars().filter(|letter| letter.is_uppercase()).take(2).collect();
        let letters = if capitals.chars().count() == 2 { capitals } else { name.chars().take(2).collect() };
        let hue = id.bytes().fold(0, |sum, byte| (sum * 3 + u32::from(byte)) % 251) % HUES;
        Self { image: assets::find(&format!("logos/{id}.svg")), letters, hue }
    }
}

impl Notice {
    pub fn bad(text: impl ToString) -> Self {
        Self { tone: "bad", text: text.to_string(), offers_top_up: false }
    }

    pub fn warn(text: impl ToString) -> Self {
        Self { tone: "warn", ..Self::bad(text) }
    }

    pub fn with_top_up(self, offers_top_up: bool) -> Self {
        Self { offers_top_up, ..self }
    }
}

impl Pill {
    const fn new(tone: &'static str, symbol: &'static str, text: &'static str) -> Self {
        Self { tone, symbol, text }
    }

    /// How a call ended, whatever a check or a thumb made of it afterwards.
    pub fn of_call(result: &CellResult) -> Self {
        match (result.attempt().map(|attempt| attempt.status), result.state()) {
            (Some(status), _) => Self::of_status(status),
            (None, "queued") => Self::new("plain", "…", "Queued"),
            (None, "skipped") => Self::new("warn", "–", "Skipped"),
            (None, _) => Self::new("plain", "–", "Not called"),
        }
    }

    pub fn of_status(status: Status) -> Self {
        match status {
            Status::Running => Self::new("live", "…", "Running"),
            Status::Hit => Self::new("good", "✓", "Found"),
            Status::Miss => Self::new("bad", "✕", "No match"),
            Status::Error => Self::new("warn", "!", "Error"),
            Status::Timeout => Self::new("warn", "!", "Timed out"),
            Status::Cancelled => Self::new("plain", "■", "Stopped"),
            Status::Interrupted => Self::new("warn", "!", "Interrupted"),
        }
    }

    pub fn of_verdict(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Valid => Self::new("good", "✓", "Valid"),
            Verdict::Risky => Self::new("warn", "▲", "Risky"),
            Verdict::Unknown => Self::new("plain", "?", "Unknown"),
            Verdict::Invalid => Self::new("bad", "⊘", "Invalid"),
        }
    }

    /// The one word for a result, so that an invalid address is never a green Found.
    pub fn of_result(result: &CellResult) -> Self {
        match (result.verdict, result.verification.as_ref().map(|check| &check.progress)) {
            (Some(Verdict::Invalid), _) => Self::of_verdict(Verdict::Invalid),
            _ if result.output().is_some() && !result.is_kept => Self::new("bad", "↓", "Thumbs down"),
            (Some(verdict), _) => Self::of_verdict(verdict),
            (None, Some(Progress::Queued | Progress::Running)) => Self::new("live", "…", "Verifying"),
            _ => Self::of_call(result),
        }
    }
}
