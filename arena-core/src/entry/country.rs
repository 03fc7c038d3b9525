//! Countries, by code or by English name.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::squeeze;

/// Where people do not use the ISO name. The first of each is what vendors are sent.
const EVERYDAY_NAMES: &[(&str, &[&str])] = &[
    ("AE", &["United Arab Emirates", "UAE"]),
    ("BN", &["Brunei"]),
    ("CD", &["Democratic Republic of the Congo", "DR Congo"]),
    ("CG", &["Republic of the Congo"]),
    ("CI", &["Ivory Coast"]),
    ("CV", &["Cape Verde"]),
    ("CZ", &["Czechia", "Czech Republic"]),
    ("GB", &["United Kingdom", "UK", "Great Britain", "England", "Scotland", "Wales", "Northern Ireland"]),
    ("KP", &["North Korea"]),
    ("KR", &["South Korea", "Korea, Republic of"]),
    ("LA", &["Laos"]),
    ("NL", &["Netherlands", "The Netherlands", "Holland"]),
    ("RU", &["Russia"]),
    ("SY", &["Syria"]),
    ("TR", &["Turkey"]),
    ("US", &["United States"]),
    ("VA", &["Vatican City"]),
    ("VG", &["British Virgin Islands"]),
    ("VI", &["U.S. Virgin Islands"]),
    ("VN", &["Vietnam"]),
];

static CODES: LazyLock<HashMap<String, &'static str>> = LazyLock::new(|| {
    let iso = rust_iso3166::ALL.iter().flat_map(|country| {
        let everyday = name(country.alpha2).unwrap_or(country.name);
        [country.alpha2, country.alpha3, country.name, everyday].map(|name| (squeeze(name), country.alpha2))
    });
    let everyday = EVERYDAY_NAMES.iter().flat_map(|(code, names)| names.iter().map(|name| (squeeze(name), *code)));
    iso.chain(everyday).collect()
});

/// The two-letter code.
pub(super) fn code(text: &str) -> Result<&'static str, &'static str> {
    CODES.get(&squeeze(text)).copied().ok_or("unknown country; use a two-letter code such as US, or its English name")
}

/// The everyday English name for a two-letter code.
pub(crate) fn name(code: &str) -> Option<&'static str> {
    match EVERYDAY_NAMES.iter().find(|(listed, _)| *listed == code) {
        Some((_, names)) => names.first().copied(),
        None => rust_iso3166::from_alpha2(code)?.name.split(" (").next(),
    }
}
