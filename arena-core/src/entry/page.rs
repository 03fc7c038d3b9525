//! The address of a page to read, and the addresses that an answer is expected to have.

use url::{Host, Url};

use super::address::{NOT_A_DOMAIN, NOT_HTTP, dotted_name, http_url};

pub(super) fn url(text: &str) -> Result<Url, &'static str> {
    let text = text.strip_prefix('<').and_then(|text| text.strip_suffix('>')).unwrap_or(text);
    if text.contains(' ') {
        return Err("an address cannot have a space in it");
    }
    // What follows a host's colon is a port, as in example.com:8443.
    let (scheme, rest) =
        text.split_once(':').filter(|(scheme, _)| scheme.bytes().all(|it| it.is_ascii_alphabetic())).unzip();
    if scheme.is_some()
        && rest.is_some_and(|rest| rest.starts_with(|c: char| !c.is_ascii_digit()) && !rest.starts_with("//"))
    {
        return Err(if text.to_ascii_lowercase().starts_with("http") { NOT_A_DOMAIN } else { NOT_HTTP });
    }
    let url = http_url(text)?;
    let is_named = match url.host() {
        Some(Host::Domain(name)) if name.trim_end_matches('.').rsplit('.').next() == Some("localhost") => {
            return Err(
                "this is not a public address; a server of your own needs its IP address, and the settings must allow it",
            );
        }
        // Browsers reach such hosts, though DNS has no underscore in a host's name.
        Some(Host::Domain(name)) => dotted_name(&Host::Domain(name.replace('_', "x"))).is_some(),
        // Any number would pass for an address.
        Some(Host::Ipv4(address)) => text.contains(&address.to_string()),
        host => host.is_some(),
    };
    if is_named { Ok(url) } else { Err(NOT_A_DOMAIN) }
}

pub(super) fn expected(text: &str) -> Result<String, &'static str> {
    let mut links: Vec<String> = Vec::new();
    for item in text.split([' ', '|']).flat_map(items).filter(|item| !item.is_empty()) {
        let link = url(item).map_err(|_| "give addresses or domains, with spaces or commas between them")?.into();
        if !links.contains(&link) {
            links.push(link);
        }
    }
    if links.is_empty() { Err("a value is needed") } else { Ok(links.join(" ")) }
}

/// A comma ends an address only where another begins, for `/wiki/Austin,_Texas` has one too.
fn items(word: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(word.trim_matches([',', ';']));
    std::iter::from_fn(move || {
        let text = rest?;
        let begins_another = |at: &usize| {
            let next = text[at + 1..].split([',', ';']).next().unwrap_or_default();
            next.starts_with(char::is_alphanumeric)
                && url(next).is_ok_and(|url| url.domain().is_some() || next.contains("://"))
        };
        let end = text.match_indices([',', ';']).map(|(at, _)| at).find(begins_another);
        rest = end.map(|end| &text[end + 1..]);
        Some(text[..end.unwrap_or(text.len())].trim_end_matches([',', ';']))
    })
}
