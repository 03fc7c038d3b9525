//! Invented links, places and pages, for tests and demonstrations. Every host ends in `.example`.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::Url;

use super::made_up::{capitalized, pick};
use crate::entry::{Entry, Field, squeeze};
use crate::task::Task;

const SITES: [&str; 7] = ["fieldnotes", "plainfacts", "longread", "workbench", "almanac", "ledgerpost", "primer"];
const ANGLES: [&str; 11] = [
    "an overview",
    "what the figures say",
    "five common mistakes",
    "a guide for beginners",
    "questions and answers",
    "what changed this year",
    "costs and trade-offs",
    "a short history",
    "lessons from practice",
    "the open problems",
    "a comparison",
];
const ASIDES: [&str; 3] = ["Ten gifts for gardeners", "Sign up for our newsletter", "This week's crossword"];
const AGES: [&str; 5] = ["2 days ago", "3 weeks ago", "5 months ago", "9 days ago", "2 years ago"];
const SECTIONS: [&str; 13] = [
    "about",
    "pricing",
    "docs",
    "blog",
    "contact",
    "careers",
    "changelog",
    "guides",
    "support",
    "legal",
    "press",
    "events",
    "partners",
];
const FACTS: [&str; 10] = [
    "The workshop opened in 2011 in a former mill.",
    "It employs forty people across two floors.",
    "Courses run on Tuesdays and Saturdays.",
    "A day pass costs twelve euros.",
    "Members may borrow tools for a week.",
    "The kiln is fired twice a month.",
    "Children under ten need an adult with them.",
    "The roof carries ninety solar panels.",
    "Repairs are free on the first Sunday.",
    "The library holds three thousand manuals.",
];

/// Each `take` is another choice from the same pool, so that answers overlap as vendors' do.
pub(super) fn rows(task: Task, entry: &Entry, take: u8) -> Vec<Value> {
    let (topic, take) = (entry.get(Field::Query).unwrap_or_default(), usize::from(take));
    let url = entry.get(Field::Url).unwrap_or_default();
    let mut picks: Vec<usize> = (0..22).collect();
    picks.sort_by_key(|at| at * 12 + usize::from(Sha256::digest(format!("{} {take} {at}", entry.label()))[0]));
    let picks = picks.into_iter().take(10 - take % 3);
    match task {
        Task::Fetch => vec![page(url, take)],
        Task::Sitemap => {
            let origin = Url::parse(url).map(|url| url.origin().ascii_serialization()).unwrap_or_default();
            let row = |at: usize| {
                let section = pick(&SECTIONS, at);
                let host = if at == 20 && take > 0 { "https://cdn.example" } else { &origin };
                json!({"url": format!("{host}/{section}/{}{at}", squeeze(topic)), "title": capitalized(section)})
            };
            picks.map(row).collect()
        }
        Task::Maps => picks.map(|at| place(topic, at)).collect(),
        _ => picks.map(|at| link(task, topic, at)).collect(),
    }
}

fn link(task: Task, topic: &str, at: usize) -> Value {
    let (site, angle, id) = (pick(&SITES, at), pick(&ANGLES, at), format!("{:.24}-{at}", squeeze(topic)));
    let (title, snippet) = match at % 4 {
        3 => (pick(&ASIDES, at).to_owned(), "A made-up page that has little to do with the search.".to_owned()),
        _ => (
            format!("{}: {angle}", capitalized(topic)),
            format!("A made-up page on {topic}, with {angle} and where to read on."),
        ),
    };
    let kind = if task == Task::Youtube { "watch" } else { "read" };
    json!({
        "url": format!("https://{site}.example/{kind}/{id}"), "video_id": id, "title": title, "snippet": snippet,
        "date": pick(&AGES, at), "source": capitalized(site), "channel": capitalized(site),
    })
}

fn place(topic: &str, at: usize) -> Value {
    let (site, kind) = (pick(&SITES, at), topic.split(' ').next().unwrap_or_default());
    json!({
        "name": format!("{} {} {}", capitalized(site), capitalized(kind), at + 1), "address": format!("{} Example Street", 3 + at * 7),
        "rating": f64::from(36 + at as u32 % 14) / 10.0, "place_id": format!("place-{at}"), "phone": format!("+1 202 555 01{at:02}"),
        "maps_url": format!("https://maps.example/place-{at}"), "website": format!("https://{site}.example"),
    })
}

/// Some takes lose facts, some bring the menu along, and the last of six is turned away.
fn page(url: &str, take: usize) -> Value {
    let (title, text) = if take % 6 == 5 {
        ("Just a moment...", "Verify you are human by completing the action below.".to_owned())
    } else {
        let menu: String = SECTIONS.iter().take(take % 4 * 4).map(|name| format!("- [{name}](/{name})\n")).collect();
        let facts = FACTS[..FACTS.len() - take % 5].join(" ");
        ("A made-up page", format!("# A made-up page\n\n{facts}\n\n{menu}").trim().to_owned())
    };
    json!({"url": url, "title": title, "status": 200, "text": text})
}
