use std::fmt::Write;

use reqwest::StatusCode;
use reqwest::header::HeaderMap;

use super::*;
use crate::list::List;
use crate::money::Margin;
use crate::output;
use crate::price::Tariff;
use crate::provider::Outcome;
use crate::provider::http::Received;
use crate::testing::{FILE, http, request_line};

/// What Arena makes of a sample reply: the hit's output, if any, and the cost.
fn reading(endpoint: &Endpoint, sample: &Sample) -> (Option<String>, String) {
    let received =
        Received::new(StatusCode::from_u16(sample.status).unwrap(), HeaderMap::new(), sample.body.to_string().into());
    let reply = http(endpoint).reading.read(&received);
    let hit = match reply.outcome {
        Outcome::Answered(given) => output::normalize(endpoint.task, given),
        Outcome::Miss => None,
        Outcome::Failed(fault) => panic!("{}: {fault:?}", endpoint.id),
    };
    let tariff = Tariff { price: endpoint.price.clone(), own_rate: None, margin: Margin::default(), requested: 1 };
    let cost = tariff.cost(hit.is_some(), reply.usage).to_string();
    (hit.map(|hit| serde_json::Value::from(hit.output).to_string()), cost)
}

#[test]
fn every_endpoint_makes_its_request_and_reads_a_hit_and_a_miss_at_their_prices() {
    let mut table = String::new();
    for file in FILES.files() {
        for endpoint in &Vendor::from_toml(file.contents_utf8().unwrap()).unwrap().endpoints {
            let shape = endpoint.task.shape(&endpoint.input).unwrap();
            let list =
                List::parse(endpoint.task, [shape.required.iter().map(|field| field.name()).zip(shape.examples[0])])
                    .unwrap();
            let samples = endpoint.samples.as_ref().unwrap();
            let (hit, hit_cost) = reading(endpoint, &samples.hit(&made_up(endpoint.task, &list.entries()[0])));
            let (miss, miss_cost) = reading(endpoint, &samples.miss());
            assert!(hit.is_some() && miss.is_none(), "{}", endpoint.id);
            let request = request_line(endpoint, shape.examples[0], "KEY").unwrap();
            writeln!(
                table,
                "{} ({shape})\n  {request}\n  hit {hit_cost} {}\n  miss {miss_cost}",
                endpoint.id,
                hit.unwrap()
            )
            .unwrap();
        }
    }
    insta::assert_snapshot!("endpoints", table);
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
