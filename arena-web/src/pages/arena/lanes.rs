//! One query's web answers: a card or a row for each vendor, in the order of the quote.

use std::collections::BTreeMap;

use arena_core::{CellResult, Check, Fate, Mode, Offer, Output, Plan, Quality, Row, Status, Task, Thumb, rows};
use askama::Template;
use askama::filters::HtmlSafe;
use jiff::Timestamp;
use jiff::civil::Date;

use super::lineup::belts;
use super::parts;
use super::run::RunView;

const PREVIEW_CHARS: usize = 420;

#[derive(Template)]
#[template(path = "web/lanes.html")]
pub struct Lanes<'a> {
    shown: &'a RunView,
    plan: &'a Plan,
    judge: &'a str,
    lanes: Vec<Lane<'a>>,
    /// In a Waterfall, those who wait behind the one that is about to start.
    next_up: Vec<&'a str>,
    /// By the reason why they were never called.
    uncalled: BTreeMap<&'a str, Vec<(&'a Offer, &'a CellResult)>>,
}

struct Lane<'a> {
    offer: &'a Offer,
    result: &'a CellResult,
    /// Of a hit.
    quality: Option<&'a Quality>,
    badges: Vec<&'static str>,
    is_open: bool,
    /// Only the first few, unless it is open.
    items: Vec<Item<'a>>,
    count: usize,
}

/// A link or a place.
struct Item<'a> {
    title: &'a str,
    href: Option<&'a str>,
    /// Its site, date and the like.
    notes: Vec<String>,
    snippet: Option<&'a str>,
    is_unique: bool,
    is_invalid: bool,
}

impl HtmlSafe for Lanes<'_> {}

impl<'a> Lanes<'a> {
    pub fn new(shown: &'a RunView, row: &'a Row) -> Self {
        let plan = &shown.run().plan;
        let judge = plan.judge().map_or("", |judge| &judge.name);
        let mut all = Self { shown, plan, judge, lanes: Vec::new(), next_up: Vec::new(), uncalled: BTreeMap::new() };
        let mut has_current = row.attempts().any(|attempt| attempt.status == Status::Running);
        for (offer, result) in plan.offers.iter().zip(&row.results) {
            match &result.fate {
                Fate::Skipped(why) | Fate::NotAttempted(why) => {
                    all.uncalled.entry(why).or_default().push((offer, result))
                }
                Fate::Queued
                    if plan.mode == Mode::Waterfall
                        && !result.is_manual
                        && std::mem::replace(&mut has_current, true) =>
                {
                    all.next_up.push(&offer.name);
                }
                _ => all.lanes.push(all.lane(offer, result)),
            }
        }
        all
    }

    fn lane(&self, offer: &'a Offer, result: &'a CellResult) -> Lane<'a> {
        let (slot, view) = (result.cell.slot, self.shown.view);
        let (quality, is_open) =
            (result.quality.as_ref().filter(|_| result.output().is_some()), view.vendor == Some(slot));
        let first_few = match self.plan.mode {
            _ if is_open => usize::MAX,
            _ if view.table => 0,
            Mode::Battle => 3,
            Mode::Waterfall => 4,
        };
        let rows = || result.output().into_iter().flat_map(rows);
        let items = quality.into_iter().flat_map(|quality| rows().enumerate().map(move |(at, row)| (quality, at, row)));
        Lane {
            offer,
            result,
            quality,
            badges: if self.plan.entry_count == 1 { belts(&self.shown.awards, slot) } else { Vec::new() },
            is_open,
            items: items.take(first_few).map(|(quality, at, row)| self.item(row, quality, at)).collect(),
            count: rows().count(),
        }
    }

    fn item(&self, row: &'a Output, quality: &Quality, at: usize) -> Item<'a> {
        let text = |name: &str| row.get(name)?.as_str();
        // A sitemap's address is as the vendor wrote it, and only a valid one is known to be http.
        let is_invalid = self.plan.task == Task::Sitemap && !quality.valid[at];
        let address = ["url", "maps_url", "website"].into_iter().find_map(text);
        let site = address.filter(|_| self.plan.task != Task::Maps).and_then(|url| url.split('/').nth(2));
        let day =
            text("date").and_then(|date| date.parse::<Date>().ok()).map(|day| day.strftime("%-d %b %Y").to_string());
        let rating = row.get("rating").and_then(|rating| rating.as_f64()).map(|stars| format!("★ {stars:.1}"));
        let (title, source) = match self.plan.task {
            Task::Sitemap => (address, text("title")),
            _ => (text("title").or(text("name")).or(address), text("source").or(text("channel")).or(site)),
        };
        let notes = [source, text("address"), text("phone"), text("date_text")].map(|note| note.map(String::from));
        Item {
            title: title.unwrap_or_default(),
            href: address.filter(|_| !is_invalid),
            notes: rating.into_iter().chain(notes.into_iter().flatten()).chain(day).collect(),
            snippet: text("text").or(text("snippet")),
            is_unique: quality.unique[at] && !self.shown.run().is_running(),
            is_invalid,
        }
    }

    fn pose(&self, lane: &Lane<'_>) -> &'static str {
        match lane.result.attempt().map(|attempt| attempt.status) {
            None => "waiting",
            Some(Status::Running) => "running",
            _ if !lane.result.is_kept => "slumped",
            _ if self.is_checking(lane) => "checking",
            _ if !lane.badges.is_empty() => "winner",
            _ => "happy",
        }
    }

    /// A page's texts are checked together, which the strip says once.
    fn is_checking(&self, lane: &Lane<'_>) -> bool {
        let check = lane.quality.and_then(|quality| quality.check.as_ref());
        self.plan.task != Task::Fetch && matches!(check, Some(Check::Queued | Check::Running))
    }

    /// In a row there is room for it only when the row is open, or has no answer.
    fn has_raw(&self, lane: &Lane<'_>) -> bool {
        let is_kept = lane.result.attempt().is_some_and(|it| it.answer.raw.is_some() || it.answer.raw_omitted);
        is_kept && (!self.shown.view.table || lane.is_open || lane.quality.is_none())
    }

    fn doing(&self) -> &'static str {
        match self.plan.task {
            Task::News => "Searching the news…",
            Task::Papers => "Searching papers…",
            Task::Youtube => "Searching videos…",
            Task::Maps => "Searching places…",
            Task::Fetch => "Fetching the page…",
            Task::Sitemap => "Mapping the site…",
            _ => "Searching the web…",
        }
    }

    fn amount(&self, lane: &Lane<'_>, quality: &Quality) -> String {
        let some = |count: usize, thing: &str| format!("{count} {thing}{}", if count == 1 { "" } else { "s" });
        match (self.plan.task, quality.scores.tokens) {
            (_, Some(tokens)) => format!("{} words and symbols", parts::count(tokens)),
            (Task::Sitemap, _) if quality.scores.links as usize == lane.count => some(lane.count, "valid site URL"),
            (Task::Sitemap, _) => format!("{} · {} valid", some(lane.count, "site URL"), quality.scores.links),
            (Task::Maps, _) => some(lane.count, "place"),
            _ => some(lane.count, "result"),
        }
    }
}

impl Lane<'_> {
    fn running_ms(&self) -> Option<i128> {
        let running = self.result.attempt().filter(|attempt| attempt.status == Status::Running)?;
        Some(Timestamp::now().duration_since(running.started_at).as_millis().max(0))
    }

    fn reason(&self) -> String {
        parts::sentence(self.result.detail().unwrap_or("no results"))
    }
}
