use std::fmt::Write;

use reqwest::StatusCode;
use reqwest::header::HeaderMap;

use serde_json::{Value, json};

use super::*;
use crate::entry::Entry;
use crate::list::List;
use crate::money::{Margin, Micros};
use crate::output::{self, Output, Verdict};
use crate::price::Tariff;
use crate::provider::http::Received;
use crate::provider::{Appraisal, Fault, Outcome};
use crate::testing::{FILE, NOW, http, request_line};

/// What Arena makes of a sample reply: the hit's output, if any, and the cost.
fn reading(endpoint: &Endpoint, sample: &Sample) -> (Option<Output>, Micros) {
    let received = Received::new(StatusCode::from_u16(sample.status).unwrap(), HeaderMap::new(), sample.text().into());
    let reply = http(endpoint).reading.read(&received);
    let appraisal = reply.outcome.appraise((endpoint.task, &example(endpoint)), &tariff(endpoint), reply.usage, NOW);
    let Appraisal { hit, cost, .. } = appraisal.expect(&endpoint.id);
    (hit.map(|hit| hit.output), cost.unwrap())
}

fn example(endpoint: &Endpoint) -> Entry {
    let shape = endpoint.task.shape(&endpoint.input).unwrap();
    let list = List::parse(endpoint.task, [shape.required.iter().map(|it| it.name()).zip(shape.examples[0])]);
    list.unwrap().entries()[0].clone()
}

fn tariff(endpoint: &Endpoint) -> Tariff {
    Tariff { price: endpoint.price.clone(), own_rate: None, margin: Margin::default(), requested: endpoint.requested }
}

fn endpoint(id: &str) -> Endpoint {
    Catalog::builtin().vendors().flat_map(|vendor| &vendor.endpoints).find(|it| it.id == id).unwrap().clone()
}

/// Every field that was read has to be the one that the sample was made from.
fn fields_read(read: &Output, given: &Output) -> String {
    match output::rows(read).zip(output::rows(given)).next() {
        Some((row, given)) => format!("{} rows of {}", output::rows(read).count(), fields_read(row, given)),
        None => {
            let fields = read.iter().map(|(name, value)| match given.get(name) {
                Some(given) if given == value => name.clone(),
                // A date is worked out, and some sources build a link or name themselves.
                Some(given) if !["date", "url", "source"].contains(&name.as_str()) => {
                    panic!("{name}: {value} is not {given}")
                }
                _ => format!("{name}={value}"),
            });
            fields.collect::<Vec<_>>().join(" ")
        }
    }
}

#[test]
fn every_endpoint_makes_its_request_and_reads_a_hit_and_a_miss_at_their_prices() {
    let mut table = String::new();
    for file in FILES.files() {
        for endpoint in &Vendor::from_toml(file.contents_utf8().unwrap()).unwrap().endpoints {
            let shape = endpoint.task.shape(&endpoint.input).unwrap();
            let (samples, given) = (endpoint.samples.as_ref().unwrap(), made_up(endpoint.task, &example(endpoint), 0));
            let ((hit, hit_cost), (miss, miss_cost)) =
                (reading(endpoint, &samples.hit(&given)), reading(endpoint, &samples.miss()));
            assert_eq!(miss, None, "{}", endpoint.id);
            let (request, fields) = (
                request_line(endpoint, shape.examples[0], "KEY").unwrap(),
                fields_read(&hit.expect(&endpoint.id), &given),
            );
            let prices = format!("estimate {}, hit {hit_cost}, miss {miss_cost}", tariff(endpoint).estimate());
            writeln!(table, "{} ({shape}): {prices}\n  {request}\n  {fields}", endpoint.id).unwrap();
        }
    }
    insta::assert_snapshot!("endpoints", table);
}

#[test]
fn every_verifier_tells_the_verdicts_apart() {
    let catalog = Catalog::builtin();
    let entry = List::parse(Task::VerifyEmail, [[("email", "imke@larkspur.example")]]).unwrap().entries()[0].clone();
    let verifiers = catalog.vendors().filter_map(|vendor| vendor.endpoint(Task::VerifyEmail, &[Field::Email]));
    for (endpoint, samples) in verifiers.filter_map(|endpoint| Some((endpoint, endpoint.samples.as_ref()?))) {
        let verdict = |take| {
            Task::VerifyEmail.verdict(&reading(endpoint, &samples.hit(&made_up(Task::VerifyEmail, &entry, take))).0?)
        };
        assert_eq!(
            [0, 1, 2].map(verdict),
            [Verdict::Valid, Verdict::Risky, Verdict::Invalid].map(Some),
            "{}",
            endpoint.id
        );
        assert!(matches!(verdict(3), None | Some(Verdict::Unknown)), "{}", endpoint.id);
    }
}

#[test]
fn a_failure_is_not_taken_for_a_miss() {
    let refused = || Fault::Refused("the vendor reported a failure".into());
    let cases = [
        ("millionverifier.people.email.verify", 200, r#"{"error": "apikey_not_found"}"#, Fault::BadKey),
        ("millionverifier.people.email.verify", 200, r#"{"result": "error", "error": "internal"}"#, refused()),
        ("zerobounce.people.email.verify", 200, r#"{"error": "out of credits"}"#, Fault::OutOfCredit),
        ("icypeas.people.identity.resolve", 200, r#"{"status": "INSUFFICIENT_FUNDS"}"#, Fault::OutOfCredit),
        ("harvestapi.linkedin.user.profile", 200, r#"{"status": 429}"#, Fault::RateLimited(None)),
        ("contactout.people.contact.work", 200, r#"{"status_code": 500}"#, refused()),
        ("hunter.people.email.verify", 202, "{}", refused()),
        ("hunter.people.email.find", 429, r#"{"errors": "limit per billing period"}"#, Fault::OutOfCredit),
        ("trykitt.people.email.find", 402, "Insufficient funds", Fault::OutOfCredit),
        ("trykitt.people.email.find", 402, "slow down", Fault::RateLimited(None)),
        ("serpapi.x.google-news", 429, r#"{"error": "Your account has run out of searches."}"#, Fault::OutOfCredit),
        ("serper.web.search", 400, r#"{"message": "Not enough credits"}"#, Fault::OutOfCredit),
        ("tavily.web.search", 432, "{}", Fault::OutOfCredit),
        ("linkup.web.search", 429, r#"{"error": {"code": "INSUFFICIENT_FUNDS_CREDITS"}}"#, Fault::OutOfCredit),
        ("linkup.web.search", 429, r#"{"error": {"code": "TOO_MANY_REQUESTS"}}"#, Fault::RateLimited(None)),
        ("dataforseo.x.serp-google-news-live-advanced", 200, r#"{"tasks": [{"status_code": 40101}]}"#, refused()),
        ("firecrawl.web.scrape", 200, r#"{"success": false}"#, refused()),
        ("searxng.general", 200, r#"{"results": [], "unresponsive_engines": [["a", "timeout"]]}"#, refused()),
        ("arxiv.query", 200, "<feed><entry><id>http://arxiv.org/api/errors#x</id></entry></feed>", refused()),
        ("gdelt.doc", 200, "Please limit requests to one every 5 seconds", Fault::RateLimited(None)),
        ("gdelt.doc", 200, "The specified phrase is too short.", Fault::Unreadable("the reply is not JSON".into())),
        ("prospeo.people.enrich", 400, r#"{"error_code": "INVALID_API_KEY"}"#, Fault::BadKey),
    ];
    for (id, status, body, fault) in cases {
        let received = Received::new(StatusCode::from_u16(status).unwrap(), HeaderMap::new(), body.into());
        assert_eq!(http(&endpoint(id)).reading.read(&received).outcome, Outcome::Failed(fault), "{id}");
    }
}

#[test]
fn rows_past_the_tenth_are_billed_but_not_shown() {
    let rows: Vec<_> = (0..140).map(|at| json!({"full_name": format!("Person {at}")})).collect();
    let (hit, cost) =
        reading(&endpoint("leadmagic.x.employee-finder"), &Sample { status: 200, body: json!({"data": rows}) });
    assert_eq!((output::rows(&hit.unwrap()).count(), cost), (10, Micros(140 * 1_250)));
}

#[test]
fn a_search_leaves_out_an_endpoint_that_would_ignore_the_limit_or_the_query() {
    let catalog = Catalog::builtin();
    let excluded =
        |vendor, task, field| catalog.vendor(vendor).unwrap().endpoint(task, &[field]).unwrap().excluded.as_deref();
    assert!(excluded("findymail", Task::FindPeople, Field::CompanyDomain).unwrap().contains("cannot be limited"));
    assert_eq!(
        excluded("tomba", Task::SimilarCompanies, Field::Domain),
        None,
        "a fixed page at a fixed price may join"
    );
    let partial = Vendor::from_toml(&FILE.replace("path =", "ignores = ['domain'], path =")).unwrap();
    assert_eq!(partial.endpoints[0].excluded.as_deref(), Some("it would ignore part of the query"));
}

#[test]
fn the_web_line_ups_are_whole_and_two_vendors_are_kept_out() {
    let catalog = Catalog::builtin();
    let joins =
        |task: Task, vendor: &Vendor| vendor.endpoints.iter().any(|it| it.task == task && it.excluded.is_none());
    let paid = |task| catalog.vendors().filter(|vendor| vendor.needs.is_key() && joins(task, vendor)).count();
    assert_eq!(crate::Family::Web.tasks().map(paid).collect::<Vec<_>>(), [18, 10, 3, 3, 3, 15, 6]);
    assert!(["brave", "valyu"].iter().all(|id| !joins(Task::WebSearch, catalog.vendor(id).unwrap())));
}

#[test]
fn open_sources_are_read_in_their_own_formats() {
    let row = |id, body: Value| {
        let hit = reading(&endpoint(id), &Sample { status: 200, body }).0;
        hit.map(|mut hit| hit["rows"].take())
    };
    let feed = "<feed xmlns='x'><id>q</id><entry><title>On\n  A &amp; B</title><id>http://arxiv.org/abs/1</id><author><name>N</name></author>\
        </entry><entry><id>http://arxiv.org/abs/2</id><published>2021-07-15T09:00:00Z</published><title>C</title></entry></feed>";
    let papers = json!([{"url": "http://arxiv.org/abs/1", "title": "On A & B"}, {"url": "http://arxiv.org/abs/2", "title": "C", "date": "2021-07-15"}]);
    assert_eq!(row("arxiv.query", feed.into()), Some(papers));
    let escaped = r#"{"articles": [{"url": "https:\/\/a.example", "title": "It\'s \"so\" \\ \u00e9", "seendate": "20260501T093000Z"}]}"#;
    let article = json!([{"url": "https://a.example/", "title": "It's \"so\" \\ é", "date": "2026-05-01"}]);
    assert_eq!(row("gdelt.doc", escaped.into()), Some(article));
    let work = json!({"DOI": "10.1/x", "title": ["<i>E. coli</i> &amp; us"], "published": {"date-parts": [[2020, 4]]}});
    let paper = json!([{"url": "https://doi.org/10.1/x", "title": "E. coli & us", "date_text": "2020-4"}]);
    assert_eq!(
        row("crossref.works", json!({"message": {"items": [{"type": "component", "DOI": "1"}, work]}})),
        Some(paper)
    );
    let place = json!({"name": "Dom", "city": "Utrecht", "country": "NL", "osm_type": "W", "osm_id": 7});
    let found = json!([{"name": "Dom", "address": "Utrecht, NL", "maps_url": "https://www.openstreetmap.org/way/7"}]);
    assert_eq!(row("photon.search", json!({"features": [{"properties": place}]})), Some(found));
    let gone =
        json!({"data": {"warning": "Target URL returned error 404: Not Found", "content": "Our shop sells lamps."}});
    assert_eq!(row("jinareader.read", gone), None);
}

#[test]
fn a_query_never_becomes_a_sources_own_syntax() {
    let query = request_line(&endpoint("arxiv.query"), &["\"a b\" OR ti:c)"], "").unwrap();
    assert!(query.contains("search_query=all%3Aa+AND+all%3Ab+AND+all%3Ati+AND+all%3Ac&"), "{query}");
    assert!(request_line(&endpoint("gdelt.doc"), &["AI"], "").is_err(), "it would search for everything");
    let page = request_line(&endpoint("jinareader.read"), &["a.example/../x?q=1&r=2#top"], "").unwrap();
    assert!(page.starts_with("GET https://r.jina.ai/https://a.example/x?q=1&r=2 "), "{page}");
}

#[test]
fn a_bot_check_is_a_miss_that_the_vendor_still_bills() {
    let body = json!({"success": true, "data": {"markdown": "Verify you are human.", "metadata": {"title": "Just a moment..."}}});
    assert_eq!(reading(&endpoint("firecrawl.web.scrape"), &Sample { status: 200, body }), (None, Micros(5_000)));
}

#[test]
fn a_mail_providers_domain_is_not_sent_as_the_employer() {
    let endpoint = &Vendor::from_toml(
        &FILE
            .replace("people.email.find", "people.enrich")
            .replace("output.email", "output.full_name")
            .replace("'full_name', 'domain'", "'email'")
            .replace(".full_name}", "\"x\"}")
            .replace(".domain, email", "email_domain"),
    )
    .unwrap()
    .endpoints[0];
    let body = |email| request_line(endpoint, &[email], "k").unwrap().rsplit(' ').next().unwrap().to_owned();
    assert_eq!(
        ["a@gmail.com", "a@yahoo.co.uk", "a@mail.larkspur.example"].map(body),
        ["{}", "{}", r#"{"site":"mail.larkspur.example"}"#]
    );
}

#[test]
fn a_mistake_in_a_file_names_its_key() {
    let cases = [
        ("id = 'test'", "id = 'Test Co'", "id: use lower-case"),
        ("query = 'key'", "query = 'key', basic = true", "auth: give one of"),
        ("'POST /people", "'people", "endpoint test.find: route:"),
        ("usd = 0.01", "usd = -1", "a price in dollars"),
        ("output.email", "output.mail", "output.mail: people.email.find has no such field"),
        ("output.email", "output.verified", "output.email: a hit needs this field"),
        ("'.email'", "'.email | nonsense'", "output.email: jq has no filter named nonsense"),
        ("'full_name', 'domain'", "'domain'", "input: people.email.find takes"),
        ("base_url", "base_uri", "unknown field `base_uri`"),
    ];
    for (right, wrong, message) in cases {
        let error = Vendor::from_toml(&FILE.replace(right, wrong)).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}
