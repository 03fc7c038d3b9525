//! People's names, as directories and profiles write them.
//!
//! Vendors guess addresses from the first and last word, so whatever is not the name has to go.

use unicode_normalization::char::is_combining_mark;

/// Taken as titles with or without a full stop.
const TITLES: &[&str] = &[
    "capt",
    "dipl",
    "dipl-ing",
    "dott",
    "dr",
    "dra",
    "drs",
    "frau",
    "herr",
    "ing",
    "miss",
    "mlle",
    "mme",
    "mr",
    "mrs",
    "ms",
    "mx",
    "prof",
    "professor",
    "rev",
    "sir",
    "sra",
];

/// Dropped from the end of a name however they are written; none is also a surname.
const SUFFIXES: &[&str] = &[
    "acca", "bsc", "cfa", "cfp", "cissp", "cpa", "dds", "dphil", "dvm", "esq", "ii", "iii", "iv", "jr", "llb", "llm",
    "mba", "md", "mph", "msc", "pharmd", "phd", "pmp", "rn", "sr",
];

const ASIDES: [(char, char); 5] = [('(', ')'), ('[', ']'), ('（', '）'), ('"', '"'), ('“', '”')];

pub(super) fn person(text: &str) -> Result<String, &'static str> {
    if text.contains('@') || text.contains("://") {
        return Err("this is an address; give a first and last name");
    }
    let text = without_asides(text);
    let mut parts = text.split([',', '，']).map(words).filter(|words| !words.is_empty());
    let first = parts.next().unwrap_or_default();
    let name = bare(match parts.find(|part| !are_credentials(part, &first)) {
        Some(given) => [bare(given), bare(first)].concat(),
        None => first,
    });
    if name.len() < 2 {
        return Err("give both a first and a last name");
    }
    Ok(super::field::tidy(&name.join(" ")).into_owned())
}

/// Removes what is in brackets or quotes (pronouns, nicknames) and a headline after a bar or dash.
fn without_asides(text: &str) -> String {
    let headline = ["|", " - ", " – ", " — ", "•"].iter().filter_map(|mark| text.find(mark)).min();
    let mut closer = None;
    let mut kept = String::new();
    for c in text[..headline.unwrap_or(text.len())].chars() {
        if closer.is_some() {
            closer = closer.filter(|end| *end != c);
        } else if let Some((_, end)) = ASIDES.iter().find(|(start, _)| *start == c) {
            closer = Some(*end);
            kept.push(' ');
        } else {
            kept.push(c);
        }
    }
    kept
}

/// Splits at spaces, emoji and other symbols. `she/her` is no word of a name.
fn words(part: &str) -> Vec<&str> {
    let in_name = |c: char| c.is_alphanumeric() || is_combining_mark(c) || "'’-.·\u{200c}\u{200d}".contains(c);
    let is_emoji_part =
        |c: char| matches!(c, '\u{fe00}'..='\u{fe0f}' | '\u{20e3}' | '\u{2139}' | '\u{1f000}'..='\u{1faff}');
    part.split(' ')
        .filter(|word| !word.contains('/'))
        .flat_map(|word| word.split(|c| !in_name(c) || is_emoji_part(c)))
        .map(|word| word.trim_matches(['\u{200c}', '\u{200d}']))
        .filter(|word| word.chars().any(char::is_alphabetic))
        .collect()
}

fn is_one_of(list: &[&str], word: &str) -> bool {
    let letters = || word.bytes().filter(|byte| *byte != b'.').map(|byte| byte.to_ascii_lowercase());
    list.iter().any(|listed| listed.bytes().eq(letters()))
}

/// The words without leading titles and trailing credentials.
fn bare(mut words: Vec<&str>) -> Vec<&str> {
    words.drain(..words.iter().take_while(|word| is_one_of(TITLES, word)).count());
    // A word alone is kept: "Md" is also a first name.
    while matches!(words[..], [_, .., last] if is_one_of(SUFFIXES, last)) {
        words.pop();
    }
    words
}

/// Whether what follows a comma is like `MBA` in "Imke Tarrowby, MBA", and so not a first name.
fn are_credentials(after: &[&str], before: &[&str]) -> bool {
    let count = |word: &str, case: fn(char) -> bool| word.chars().filter(|c| case(*c)).count();
    // "Anne-Sophie" has two capitals too, but more small letters than "MEng".
    let abbreviated = |word: &str| count(word, char::is_uppercase) >= 2 && count(word, char::is_lowercase) <= 3;
    let whole_name = bare(before.to_vec()).len() >= 2 && !before.iter().all(|word| abbreviated(word));
    after.iter().all(|word| is_one_of(SUFFIXES, word)) || (whole_name && abbreviated(after[0]))
}
