//! Reads a site's own sitemaps, found through its `robots.txt`, until it has ten addresses.

use std::collections::{HashSet, VecDeque};
use std::time::{Duration, Instant};

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use url::Url;

use super::{Call, Fault, Outcome, Provider, Reply, async_trait, markup};
use crate::entry::Field;
use crate::output::Output;
use crate::task::Task;

const MOST_FILES: usize = 20;
/// For all files together, after unpacking. It is the protocol's limit for one.
const MOST_BYTES: usize = 50 << 20;
/// What RFC 9309 asks a crawler to read.
const MOST_ROBOTS_BYTES: usize = 500 << 10;
const MOST_TIME: Duration = Duration::from_secs(30);
const MOST_ADDRESS_BYTES: usize = 2_048;

pub(crate) struct Sitemaps;

/// A search through one site's sitemaps.
#[derive(Clone, Default)]
pub(crate) struct Search {
    /// An address has to have all of them in it.
    words: Vec<String>,
    pub pages: Vec<String>,
    unread: VecDeque<Url>,
    known: HashSet<Url>,
    /// Why a file was not read, or not to its end.
    trouble: Option<String>,
}

#[async_trait]
impl Provider for Sitemaps {
    async fn call(&self, call: Call<'_>) -> Reply {
        let Some(site) = call.url() else { return Outcome::Miss.into() };
        let words = call.entry.get(Field::Query).unwrap_or_default().split(' ').map(str::to_lowercase).collect();
        let mut search = Search { words, ..Search::default() };
        if let Err(fault) = call.client.client_for(&site) {
            return fault.into();
        }
        let began = Instant::now();
        match tokio::time::timeout(MOST_TIME, search.run(call, &site)).await {
            Ok(Err(fault)) => return fault.into(),
            Ok(Ok(())) => {}
            Err(_) => search.trouble = Some("the site's sitemaps took more than 30 s".into()),
        }
        let rows: Value = search.pages.iter().map(|url| json!({"url": url})).collect();
        let reply = match search.trouble {
            _ if !search.pages.is_empty() => Outcome::Answered(Output::from_iter([("rows".into(), rows)])).into(),
            Some(trouble) => Fault::Refused(trouble).into(),
            None => Reply::miss("the site has no sitemap, or none with such an address"),
        };
        Reply { took: Some(began.elapsed()), ..reply }
    }
}

impl Search {
    async fn run(&mut self, call: Call<'_>, site: &Url) -> Result<(), Fault> {
        if [".xml", ".gz"].iter().any(|ending| site.path().ends_with(ending)) {
            self.note_file(site, site.as_str());
        } else if let Ok(robots) = site.join("/robots.txt") {
            let (robots, received) = call.client.fetch(robots, MOST_ROBOTS_BYTES).await?;
            let lines = if received.status.is_success() { received.text() } else { String::new() };
            let fields = lines.split(['\n', '\r']).filter_map(|line| line.split('#').next()?.split_once(':'));
            for (_, address) in fields.filter(|(name, _)| name.trim().eq_ignore_ascii_case("sitemap")) {
                self.note_file(&robots, address.trim());
            }
            self.note_file(site, "/sitemap.xml");
        }
        let mut room = MOST_BYTES;
        for _ in 0..MOST_FILES {
            let Some(file) = self.unread.pop_front().filter(|_| self.wants_more()) else { return Ok(()) };
            let (file, received) = match call.client.fetch(file, room).await {
                Ok((_, received)) if matches!(received.status.as_u16(), 404 | 410) => continue,
                Ok(fetched) if fetched.1.status.is_success() => fetched,
                Ok((_, received)) => {
                    self.trouble = Some(format!("the site answered HTTP {}", received.status.as_u16()));
                    continue;
                }
                Err(fault) => {
                    self.trouble = Some(if let Fault::Refused(why) = fault { why } else { return Err(fault) });
                    continue;
                }
            };
            room -= received.body.len();
            let (mut reading, is_cut) = (self.clone(), received.cut.is_some());
            let read = tokio::task::spawn_blocking(move || {
                reading.read(&file, &received.body, is_cut);
                reading
            });
            *self = read.await.map_err(|_| Fault::Refused("a sitemap could not be read".into()))?;
            if is_cut {
                self.trouble = Some("the site's sitemaps are larger than 50 MB".into());
                return Ok(());
            }
        }
        if !self.unread.is_empty() {
            self.trouble = Some(format!("no address was found in the site's first {MOST_FILES} sitemaps"));
        }
        Ok(())
    }

    /// A list of pages, an index of such lists, a feed, or one address to a line. Anything else has no addresses.
    pub fn read(&mut self, file: &Url, body: &[u8], is_cut: bool) {
        let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii_start();
        if !body.starts_with(b"<") {
            let lines = body.split_inclusive(|byte| *byte == b'\n').filter(|line| !is_cut || line.ends_with(b"\n"));
            let addresses =
                lines.filter_map(|line| str::from_utf8(line.trim_ascii()).ok()).filter(|it| it.starts_with("http"));
            return addresses.take_while(|address| self.note_page(address)).for_each(drop);
        }
        markup::xml_leaves(body, |leaf| {
            // Whatever prefix the root has is the protocol's, and `image:loc` has another.
            let prefix = leaf.path[1..]
                .split('/')
                .next()
                .and_then(|root| root.split_once(':'))
                .map(|(prefix, _)| format!("/{prefix}:"));
            match prefix.map_or_else(|| leaf.path.to_owned(), |prefix| leaf.path.replace(&prefix, "/")).as_str() {
                "/urlset/url/loc" | "/rss/channel/item/link" => self.note_page(leaf.text),
                "/feed/entry/link" => leaf.href.is_none_or(|address| self.note_page(address)),
                "/sitemapindex/sitemap/loc" => {
                    self.note_file(file, leaf.text);
                    true
                }
                path => !path.starts_with("/html"),
            }
        });
    }

    /// Says whether to go on.
    fn note_page(&mut self, address: &str) -> bool {
        if (1..MOST_ADDRESS_BYTES).contains(&address.len()) && !self.pages.iter().any(|page| page == address) {
            let path = address.splitn(4, '/').nth(3).unwrap_or_default();
            let path = percent_decode_str(path).decode_utf8_lossy().to_lowercase();
            if self.words.iter().all(|word| path.contains(word)) {
                self.pages.push(address.to_owned());
            }
        }
        self.wants_more()
    }

    /// A file is read once, however many name it, and so a loop ends.
    fn note_file(&mut self, base: &Url, address: &str) {
        if self.unread.len() <= MOST_FILES
            && (1..MOST_ADDRESS_BYTES).contains(&address.len())
            && let Some(file) = base.join(address).ok().filter(|file| self.known.insert(file.clone()))
        {
            self.unread.push_back(file);
        }
    }

    fn wants_more(&self) -> bool {
        self.pages.len() < Task::Sitemap.most_rows() as usize
    }
}
