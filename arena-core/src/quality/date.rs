//! Dates as search vendors spell them, and how recent a list of links is.

use std::fmt;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use serde::Serialize;

use crate::output::{Output, rows, text};

const RECENT_DAYS: i32 = 30;
const LONGEST_DATE: usize = 80;
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// How many of an answer's links have a date, and how many of those are from the 30 days before the search.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Freshness {
    /// Never zero.
    pub dated: u32,
    /// Of those.
    pub recent: u32,
}

impl Freshness {
    pub(crate) fn of(output: &Output, searched: Timestamp) -> Option<Self> {
        let today = day(searched);
        let ages = rows(output).filter_map(|row| Some((today - text(row, "date")?.parse::<Date>().ok()?).get_days()));
        // Tomorrow has begun somewhere. Anything later is not the day on which the page appeared.
        let ages: Vec<_> = ages.filter(|age| *age >= -1).collect();
        let recent = ages.iter().filter(|age| **age <= RECENT_DAYS).count() as u32;
        (!ages.is_empty()).then_some(Self { dated: ages.len() as u32, recent })
    }
}

impl fmt::Display for Freshness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.recent {
            0 => "Nothing recent",
            all if all == self.dated => "All recent",
            most if most * 2 > self.dated => "Mostly recent",
            _ => "Partly recent",
        })
    }
}

/// The day that the text names, in its own time zone. `None` unless that is one certain day.
pub(crate) fn parse(text: &str, now: Timestamp) -> Option<Date> {
    let text = Some(text).filter(|text| text.len() <= LONGEST_DATE)?.to_ascii_lowercase();
    let words: Vec<_> = text.split([' ', ',', '\u{a0}', '\u{202f}']).filter(|word| !word.is_empty()).collect();
    let date = match words[..] {
        [.., "yesterday"] => before(now, "1", "day"),
        ["today"] | ["just", "now"] => Some(day(now)),
        [.., count, unit, "ago"] => before(now, count, unit),
        [.., joined, "ago"] => {
            let (count, unit) = joined.split_at(joined.find(|c: char| !c.is_ascii_digit())?);
            before(now, count, unit)
        }
        _ => words.first().and_then(|first| in_figures(first)).or_else(|| words.windows(3).find_map(with_month_name)),
    };
    date.filter(|date| date.year() >= 1000)
}

fn day(moment: Timestamp) -> Date {
    TimeZone::UTC.to_datetime(moment).date()
}

fn before(now: Timestamp, count: &str, unit: &str) -> Option<Date> {
    let count = if matches!(count, "a" | "an") { 1 } else { count.parse::<u16>().ok()? };
    let span = match unit.strip_suffix('s').filter(|unit| !unit.is_empty()).unwrap_or(unit) {
        "second" | "sec" | "s" => Span::new().try_seconds(count),
        "minute" | "min" => Span::new().try_minutes(count),
        "hour" | "hr" | "h" => Span::new().try_hours(count),
        "day" | "d" => Span::new().try_days(count),
        "week" | "wk" | "w" => Span::new().try_weeks(count),
        "month" | "mo" => Span::new().try_months(count),
        "year" | "yr" | "y" => Span::new().try_years(count),
        _ => return None,
    };
    Some(TimeZone::UTC.to_datetime(now).checked_sub(span.ok()?).ok()?.date())
}

/// `2026-04-27t09:30`, `20260427t093000z`, or `02/17/2026` where only one reading is a date.
fn in_figures(word: &str) -> Option<Date> {
    match word.split('t').next()?.split(['-', '/', '.']).collect::<Vec<_>>()[..] {
        [all] if all.len() == 8 => date(all.get(..4)?, all.get(4..6)?.parse().ok()?, all.get(6..)?),
        [year, month, day] if year.len() == 4 => date(year, month.parse().ok()?, day),
        [one, other, year] => match (date(year, one.parse().ok()?, other), date(year, other.parse().ok()?, one)) {
            (Some(american), Some(european)) => (american == european).then_some(american),
            (american, european) => american.or(european),
        },
        _ => None,
    }
}

fn with_month_name(words: &[&str]) -> Option<Date> {
    let month = |word: &str| {
        let word = Some(word.trim_end_matches('.')).filter(|word| word.len() >= 3)?;
        (1..).zip(MONTHS).find_map(|(number, name)| name.starts_with(word).then_some(number))
    };
    let (month, day) = month(words[0]).map(|month| (month, words[1])).or_else(|| Some((month(words[1])?, words[0])))?;
    date(words[2], month, day.trim_end_matches(['s', 't', 'n', 'd', 'r', 'h', '.']))
}

fn date(year: &str, month: i8, day: &str) -> Option<Date> {
    Date::new(Some(year).filter(|year| year.len() == 4)?.parse().ok()?, month, day.parse().ok()?).ok()
}
