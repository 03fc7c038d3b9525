//! How good a web answer is. Nothing here calls a judge; it says what to ask one and what its answers add up to.
//!
//! A score is an estimate or a comparison, and never decides whether an answer is a hit.

pub(crate) mod case;
pub(crate) mod date;
pub(crate) mod link;
mod measure;
#[cfg(test)]
mod tests;
mod wall;

pub use date::Freshness;
pub use link::Recall;
pub use measure::Scores;
pub(crate) use measure::{Measure, Speech};

use crate::entry::{Entry, Field};
use crate::output::{Output, rows, text};
use crate::task::Task;

/// Why an answer that has the required fields is a miss all the same.
pub(crate) fn objection(task: Task, entry: &Entry, output: &Output) -> Option<String> {
    match task {
        Task::Fetch => {
            let page = rows(output).next()?;
            match page.get("status").and_then(|status| status.as_u64()) {
                Some(status @ 400..) => Some(format!("the site answered HTTP {status}")),
                _ => wall::kind(text(page, "title").unwrap_or_default(), text(page, "text")?)
                    .map(|wall| format!("it got {wall}, and not the page")),
            }
        }
        Task::Sitemap if link::keys(task, entry, output).iter().all(Option::is_none) => {
            let asked = link::parse(entry.get(Field::Url)?)?;
            let found = rows(output).find_map(|row| link::parse(text(row, "url")?));
            let is_twin = found.is_some_and(|found| link::site(&found) == link::site(&asked));
            Some(match asked.host_str()?.starts_with("www.") {
                _ if !is_twin => "none of its addresses is a valid one on this host".into(),
                true => "its addresses have no www, which makes them another host's; ask without it".into(),
                false => "its addresses begin with www, which makes them another host's; ask with it".into(),
            })
        }
        _ => None,
    }
}
