//! When two links are the same page, and how an answer compares with the links that were expected.

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::entry::{Entry, Field, squeeze};
use crate::output::{Output, rows, text};
use crate::task::Task;

const TRACKERS: [&str; 6] = ["gclid", "fbclid", "msclkid", "srsltid", "mc_cid", "mc_eid"];

/// An answer beside the links that were expected of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Recall {
    /// The expected links that are among its ten.
    pub found: u32,
    /// The expected links.
    pub of: u32,
    /// The place of its first expected link, from 1.
    pub rank: Option<u32>,
}

impl Recall {
    /// A miss has no output, and has found nothing.
    pub(crate) fn of(task: Task, entry: &Entry, output: Option<&Output>) -> Option<Self> {
        let mut expected: Vec<_> = entry.get(Field::Expected)?.split(' ').filter_map(parse).collect();
        expected.sort_by_cached_key(key);
        expected.dedup_by_key(|link| key(link));
        let field = if task == Task::Maps { "website" } else { "url" };
        let given =
            output.into_iter().flat_map(rows).map(|row| parse(text(row, field)?).map(|link| (key(&link), link)));
        let given: Vec<_> = given.collect();
        let place = |wanted: &Url| {
            // A search is not expected to give a site's home page, but something on the site.
            let is_site = task != Task::Sitemap && wanted.path() == "/" && wanted.query().is_none();
            let (page, suffix) = (key(wanted), format!(".{}", site(wanted)));
            let fits = |(key, link): &(String, Url)| {
                *key == page || (is_site && format!(".{}", site(link)).ends_with(&suffix))
            };
            given.iter().position(|given| given.as_ref().is_some_and(fits))
        };
        let places: Vec<_> = expected.iter().filter_map(place).collect();
        let rank = places.iter().min().map(|place| *place as u32 + 1);
        Some(Self { found: places.len() as u32, of: expected.len() as u32, rank }).filter(|recall| recall.of > 0)
    }

    /// Recall at 10, from 0 to 1. For a sitemap it is the coverage of the known list.
    pub fn share(self) -> f64 {
        f64::from(self.found) / f64::from(self.of)
    }

    /// One over the rank, or 0 without one.
    pub fn reciprocal_rank(self) -> f64 {
        self.rank.map_or(0.0, |rank| f64::from(rank).recip())
    }
}

/// A whole `http` or `https` address.
pub(crate) fn parse(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// Its host, without `www.`.
pub(super) fn site(link: &Url) -> &str {
    let host = link.host_str().unwrap_or_default();
    host.strip_prefix("www.").unwrap_or(host)
}

/// Equal for links that differ only in scheme, `www.`, escaping, a final slash, a fragment or tracking parameters.
pub(super) fn key(link: &Url) -> String {
    let (site, path) = (site(link), percent_decode_str(link.path()).decode_utf8_lossy());
    let video = match (site, &*path) {
        ("youtube.com" | "m.youtube.com", "/watch") => {
            link.query_pairs().find(|(name, _)| name == "v").map(|(_, id)| id)
        }
        ("youtube.com" | "m.youtube.com", path) => path.strip_prefix("/shorts/").map(Into::into),
        ("youtu.be", path) => path.get(1..).map(Into::into),
        _ => None,
    };
    if let Some(id) = video {
        return format!("youtu.be/{id}");
    }
    let kept = link.query_pairs().filter(|(name, _)| !name.starts_with("utm_") && !TRACKERS.contains(&&**name));
    let query: String = kept.map(|(name, value)| format!("&{name}={value}")).collect();
    format!("{site}:{}{}?{query}", link.port().unwrap_or(0), path.trim_end_matches('/'))
}

/// What each row is compared by; nothing for a repeat, or for a sitemap's address that is not a valid one on the exact host.
pub(crate) fn keys(task: Task, entry: &Entry, output: &Output) -> Vec<Option<String>> {
    let asked = entry.get(Field::Url).and_then(parse);
    let of_row = |row: &Output| match task {
        Task::Fetch => None,
        Task::Maps => text(row, "place_id")
            .map(String::from)
            .or_else(|| Some(squeeze(&format!("{} {}", text(row, "name")?, text(row, "address").unwrap_or_default())))),
        Task::Sitemap => {
            let link = text(row, "url").filter(|url| !url.contains(char::is_whitespace)).and_then(parse)?;
            (link.host() == asked.as_ref()?.host()).then(|| key(&link))
        }
        _ => Some(key(&parse(text(row, "url")?)?)),
    };
    let mut keys = Vec::new();
    for key in rows(output).map(of_row) {
        keys.push(key.filter(|key| !keys.iter().flatten().any(|earlier| earlier == key)));
    }
    keys
}
