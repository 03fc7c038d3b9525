//! Invented people and companies, for tests and demonstrations.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::entry::{Entry, Field, squeeze};
use crate::output::Output;
use crate::task::Task;

const FIRST_NAMES: [&str; 8] = ["Anouk", "Bram", "Chidi", "Dalia", "Emeka", "Freya", "Goran", "Hana"];
const LAST_NAMES: [&str; 7] = ["Velderhout", "Marchetta", "Oyelaran", "Sundgaard", "Pereirinha", "Kowalin", "Ashdowne"];
const TITLES: [&str; 5] = ["Head of Sales", "Data Engineer", "Product Manager", "Finance Director", "Recruiter"];
const COMPANIES: [&str; 7] =
    ["Alderwick", "Brindlemoor", "Copperfen", "Dunmarrow", "Elmstraw", "Foxhollin", "Glenharrow"];
const INDUSTRIES: [&str; 4] = ["Software", "Logistics", "Manufacturing", "Media"];
const PLACES: [&str; 5] = ["Leeds", "Utrecht", "Porto", "Austin", "Toronto"];

/// A made-up answer to an entry, for [`Samples::hit`](super::Samples::hit).
///
/// `take` 0 is the usual answer; others differ from it, as vendors do.
pub fn made_up(task: Task, entry: &Entry, take: u8) -> Output {
    let seed = usize::from(Sha256::digest(entry.label())[0]);
    let handle = entry.get(Field::LinkedinUrl).and_then(|url| url.rsplit('/').next());
    let handle = handle.map(|handle| handle.trim_end_matches("-example"));
    let (mailbox, host) = entry.get(Field::Email).and_then(|email| email.split_once('@')).unzip();
    let site = |name: &str| format!("{}.example", squeeze(name));
    let domain = entry.get(Field::Domain).or(entry.get(Field::CompanyDomain)).or(host).map(String::from);
    let named = entry.get(Field::Name).or(handle.filter(|_| task == Task::EnrichCompany));
    let domain = domain.unwrap_or_else(|| site(named.unwrap_or(pick(&COMPANIES, seed))));
    let name = entry.get(Field::FullName).or(handle).or(mailbox).unwrap_or_default();
    let mut words = name.split([' ', '-', '.']).filter(|word| !word.is_empty()).map(capitalized);
    let (first, last) = (words.next().unwrap_or_default(), words.next_back().unwrap_or(pick(&LAST_NAMES, seed).into()));
    let varied = seed + usize::from(take);
    let listed = varied..varied + 3 + seed % 6;
    let answer = match task {
        Task::FindEmail => person(&first, &last, &domain, seed, take),
        Task::EnrichPerson | Task::FindLinkedin if take == 0 => person(&first, &last, &domain, seed, 0),
        Task::EnrichPerson | Task::FindLinkedin => person(pick(&FIRST_NAMES, varied), &last, &domain, varied, 0),
        Task::FindPhone => {
            json!({"phone": format!("+120255501{:02}", varied % 100), "line_type": "mobile", "country_code": "US"})
        }
        Task::EnrichCompany => company(&domain, varied),
        Task::VerifyEmail => {
            let verdict = pick(&["valid", "catch_all", "invalid", "unknown"], take.into());
            json!({"valid": verdict == "valid", "verdict": verdict, "score": 96 / (1 + u32::from(take))})
        }
        Task::VerifyPhone => {
            json!({"valid": true, "phone": entry.get(Field::Phone), "line_type": "mobile", "carrier": "Example Mobile"})
        }
        Task::FindPeople => {
            let row = |at| {
                let mut row = person(pick(&FIRST_NAMES, at), pick(&LAST_NAMES, at), &domain, at, 0);
                row["title"] = entry.get(Field::Title).unwrap_or(pick(&TITLES, at)).into();
                row
            };
            json!({"rows": listed.map(row).collect::<Value>()})
        }
        Task::SimilarCompanies => {
            json!({"rows": listed.take(COMPANIES.len()).map(|at| company(&site(pick(&COMPANIES, at)), at)).collect::<Value>()})
        }
        _ => json!({"rows": super::made_up_web::rows(task, entry, take)}),
    };
    serde_json::from_value(answer).unwrap_or_default()
}

fn person(first: &str, last: &str, domain: &str, seed: usize, take: u8) -> Value {
    let [given, family] = [first, last].map(|name| squeeze(name).replace(|c: char| !c.is_ascii(), "x"));
    let mailbox = if take == 0 { format!("{given}.{family}") } else { format!("{given:.1}{family}") };
    json!({
        "name": format!("{first} {last}"), "full_name": format!("{first} {last}"), "first_name": first, "last_name": last,
        "email": format!("{mailbox}@{domain}"), "confidence": 0.92, "verified": true,
        "title": pick(&TITLES, seed), "location": pick(&PLACES, seed),
        "company": company_name(domain), "company_domain": domain, "domain": domain,
        "linkedin_url": format!("https://www.linkedin.com/in/{given}-{family}-example"),
    })
}

fn company(domain: &str, seed: usize) -> Value {
    let (name, industry) = (company_name(domain), pick(&INDUSTRIES, seed));
    json!({
        "name": name, "domain": domain, "website": format!("https://{domain}"), "industry": industry,
        "description": format!("A made-up {} company.", industry.to_lowercase()),
        "employees": 20 + seed * 3, "founded": 1995 + seed % 25, "location": pick(&PLACES, seed),
        "linkedin_url": format!("https://www.linkedin.com/company/{}-example", squeeze(&name)),
    })
}

fn company_name(domain: &str) -> String {
    capitalized(domain.split('.').next().unwrap_or(domain))
}

pub(super) fn capitalized(word: &str) -> String {
    word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect()
}

pub(super) fn pick(choices: &[&'static str], seed: usize) -> &'static str {
    choices[seed % choices.len()]
}
