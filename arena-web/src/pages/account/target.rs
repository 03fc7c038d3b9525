//! Where a sign-in may lead back to.

use axum::http::{HeaderMap, header};
use url::{Url, form_urlencoded};

const PAGES: [&str; 9] = [
    "/enrich-arena",
    "/enrich-arena/leaderboard",
    "/enrich-arena/people-search-bench",
    "/web-arena",
    "/app/arena",
    "/app/arena/scoreboard",
    "/keys",
    "/team",
    "/billing",
];
const PARAMETERS: [&str; 9] = ["task", "capability", "input", "mode", "run", "session", "recipe", "metric", "category"];
const MOST_VALUE_BYTES: usize = 80;

/// The page that a request came from, as far as it is allowed.
pub fn of(headers: &HeaderMap) -> String {
    let page = headers.get("hx-current-url").or(headers.get(header::REFERER));
    allowed(page.and_then(|page| page.to_str().ok()).unwrap_or_default())
}

/// It is put together again from the parts that are allowed, so it can never name another host.
pub fn allowed(address: &str) -> String {
    let url = Url::parse("http://arena.invalid").and_then(|base| base.join(address)).ok();
    let is_advice =
        |path: &str| path.strip_prefix("/advice/").is_some_and(|id| id.parse::<arena_core::RunId>().is_ok());
    let Some(url) = url.filter(|url| PAGES.contains(&url.path()) || is_advice(url.path())) else { return "/".into() };
    let kept =
        url.query_pairs().filter(|(name, value)| PARAMETERS.contains(&&**name) && value.len() <= MOST_VALUE_BYTES);
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(kept.take(PARAMETERS.len())).finish();
    if query.is_empty() { url.path().into() } else { format!("{}?{query}", url.path()) }
}

#[cfg(test)]
#[test]
fn a_target_is_one_of_our_pages() {
    for (given, target) in [
        ("https://arena.example/web-arena?run=00000000000000ab&link=spent#x", "/web-arena?run=00000000000000ab"),
        ("//elsewhere.example/team", "/team"),
        ("/\\elsewhere.example", "/"),
        ("https://elsewhere.example/", "/"),
        ("javascript:alert(1)", "/"),
        ("/team/../logout", "/"),
        ("/keys?task=%0d%0aSet-Cookie:x", "/keys?task=%0D%0ASet-Cookie%3Ax"),
    ] {
        assert_eq!((allowed(given), allowed(target)), (target.into(), target.into()), "{given}");
    }
}
