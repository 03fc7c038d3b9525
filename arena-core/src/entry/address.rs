//! Domains, LinkedIn profiles and email addresses, read with a browser's URL rules.

use email_address::EmailAddress;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use url::{Host, ParseError, Url};

use super::About;

pub(super) const NOT_A_DOMAIN: &str = "not a domain; it should look like example.com";
pub(super) const NOT_HTTP: &str = "only http and https addresses are accepted";
const SLUG_ESCAPES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

pub(super) fn domain(text: &str) -> Result<String, &'static str> {
    if text.contains('@') && !text.contains('/') {
        return Err("this is an email address; give the company's domain");
    }
    let (url, host) = web_address(text)?;
    if is_linkedin(&host) && url.path() != "/" {
        return Err("this is a LinkedIn page; give the company's own domain");
    }
    let mut bare = host.as_str();
    while let Some(rest) = bare.strip_prefix("www.").filter(|rest| rest.contains('.')) {
        bare = rest;
    }
    Ok(bare.to_owned())
}

pub(crate) fn website(text: &str) -> Option<String> {
    let url = web_address(text).ok()?.0;
    // Parsing gives a bare host a slash that the vendor did not write.
    Some(if text.ends_with('/') { url.as_str() } else { url.as_str().trim_end_matches('/') }.to_owned())
}

pub(super) fn linkedin_page(text: &str, about: About) -> Result<String, &'static str> {
    let not_linkedin = match about {
        About::Person => "not a LinkedIn address; it should look like linkedin.com/in/name",
        _ => "not a LinkedIn address; it should look like linkedin.com/company/name",
    };
    let (url, host) = web_address(text).map_err(|cause| if cause == NOT_A_DOMAIN { not_linkedin } else { cause })?;
    if !is_linkedin(&host) {
        return Err(not_linkedin);
    }
    let mut path = url.path().split('/').skip_while(|segment| matches!(*segment, "" | "mwlite" | "m" | "comm"));
    let kind = path.next().unwrap_or_default().to_ascii_lowercase();
    match (about, kind.as_str(), path.next().filter(|slug| !slug.is_empty())) {
        (About::Person, "in", Some(slug)) | (About::Company, "company" | "school" | "showcase", Some(slug)) => {
            Ok(format!("https://www.linkedin.com/{kind}/{}", canonical_slug(slug)?))
        }
        (_, "sales" | "talent" | "recruiter", _) => {
            Err("a Sales Navigator or Recruiter link does not name the public page; use the page's own address")
        }
        (About::Person, ..) => Err("not a person's profile; it should look like linkedin.com/in/name"),
        _ => Err("not a company's page; it should look like linkedin.com/company/name"),
    }
}

/// Vendors also send `in/name`, or the name alone.
pub(crate) fn linkedin_page_or_handle(text: &str, about: About) -> Option<String> {
    let path = match (text.trim_matches('/'), about) {
        (text, _) if text.contains([' ', ':']) || text.contains("linkedin.") => return linkedin_page(text, about).ok(),
        (path, _) if path.contains('/') => path.to_owned(),
        (handle, About::Person) => format!("in/{handle}"),
        (handle, _) => format!("company/{handle}"),
    };
    linkedin_page(&format!("linkedin.com/{path}"), about).ok()
}

/// Chosen slugs ignore case. LinkedIn's own member ids, such as `ACoAA…`, do not.
fn canonical_slug(slug: &str) -> Result<String, &'static str> {
    let slug = percent_decode_str(slug).decode_utf8().map_err(|_| "the profile address is garbled")?;
    let is_member_id = slug.starts_with("AC") && slug.get(3..5) == Some("AA");
    let slug = if is_member_id { slug.into_owned() } else { slug.to_ascii_lowercase() };
    Ok(utf8_percent_encode(&slug, SLUG_ESCAPES).to_string())
}

pub(super) fn email(text: &str) -> Result<String, &'static str> {
    let text = match text.rsplit_once('<') {
        Some((before, bracketed)) if !before.contains('>') => bracketed.strip_suffix('>').unwrap_or(text),
        _ => text,
    };
    let text = match text.split_at_checked("mailto:".len()) {
        Some((scheme, link)) if scheme.eq_ignore_ascii_case("mailto:") => link.split('?').next().unwrap_or(link),
        _ => text,
    };
    let (mailbox, host) = match text.trim().trim_end_matches([',', ';']).split('@').collect::<Vec<_>>()[..] {
        [mailbox, host] if !mailbox.contains('"') && EmailAddress::is_valid_local_part(mailbox) => (mailbox, host),
        [_, _, _, ..] => return Err("give one email address, not several"),
        _ => return Err("not an email address; it should look like name@example.com"),
    };
    let host = Host::parse(host).ok().and_then(|host| dotted_name(&host));
    Ok(format!("{mailbox}@{}", host.ok_or("the email's domain should look like example.com")?))
}

/// Parses an address whose scheme may be missing, and gives its host name too.
fn web_address(text: &str) -> Result<(Url, String), &'static str> {
    let url = http_url(text)?;
    let host = url.host().and_then(|host| dotted_name(&host)).ok_or(NOT_A_DOMAIN)?;
    Ok((url, host))
}

/// Without a scheme it is `https`.
pub(super) fn http_url(text: &str) -> Result<Url, &'static str> {
    let has_scheme = text.split_once("://").is_some_and(|(scheme, _)| !scheme.contains(['/', '?', '#', '.']));
    let url = if has_scheme { Url::parse(text) } else { Url::parse(&format!("https://{text}")) };
    let url = url.map_err(|error| match error {
        ParseError::InvalidPort => "the port is not valid",
        _ => NOT_A_DOMAIN,
    })?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(NOT_HTTP);
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err("remove the credentials (user name and password) from the address");
    }
    Ok(url)
}

/// The host, if it is a DNS name of two labels or more. URLs allow far more than DNS does.
pub(super) fn dotted_name(host: &Host<impl AsRef<str>>) -> Option<String> {
    let Host::Domain(name) = host else { return None };
    let name = name.as_ref();
    let name = name.strip_suffix('.').unwrap_or(name);
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && !label.starts_with('-')
            && !label.ends_with('-')
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    (name.len() <= 253 && name.contains('.') && name.split('.').all(is_label)).then(|| name.to_owned())
}

fn is_linkedin(host: &str) -> bool {
    host == "linkedin.com" || host.ends_with(".linkedin.com")
}
