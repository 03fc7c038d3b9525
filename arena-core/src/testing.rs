//! Helpers for this crate's tests.

use std::any::Any;

use proptest::test_runner::{Config, RngSeed};
use secrecy::SecretString;

use crate::catalog::Endpoint;
use crate::provider::http::Http;
use crate::provider::{Call, Client, Fault};
use crate::{Basis, List, Micros, Mode, Offer, Plan, Task, Tier};

/// Noon on 15 May 2026.
pub const NOW: jiff::Timestamp = jiff::Timestamp::constant(1_778_846_400, 0);

/// A catalog file that ends inside its one endpoint, so that a test can append keys to it.
pub const FILE: &str = r#"
id = 'test'
name = 'Test'
base_url = 'https://api.test/v1/'
auth = { query = 'key' }

[[endpoints]]
id = 'test.find'
task = 'people.email.find'
route = 'POST /people/{name}'
price = { basis = 'per_call', usd = 0.01 }
output.email = '.email'
requests = [{ input = ['full_name', 'domain'], path = '{name: .full_name}', query = '{tag: ["a", true], email}', body = '{site: .domain, email}' }]
"#;

/// The provider behind an endpoint from a catalog file.
pub fn http(endpoint: &Endpoint) -> &Http {
    (&*endpoint.provider as &dyn Any).downcast_ref().unwrap()
}

/// The request for these input values on one line: method, URL, headers and body.
pub fn request_line(endpoint: &Endpoint, values: &[&str], key: &str) -> Result<String, Fault> {
    let fields = endpoint.task.shape(&endpoint.input).unwrap().required;
    let list = List::parse(endpoint.task, [fields.iter().map(|field| field.name()).zip(values)]).unwrap();
    let (key, secret) = (SecretString::from(key), SecretString::from("SECRET"));
    let call = Call {
        entry: &list.entries()[0],
        key: Some(&key),
        secret: Some(&secret),
        base_url: None,
        client: &Client::new(Default::default(), Default::default()),
        started_at: NOW,
        case: None,
        turn: None,
    };
    let request = http(endpoint).template.fill(&call)?;
    let headers = request.headers().iter().filter(|(name, _)| *name != "content-type");
    let headers: String = headers.map(|(name, value)| format!(" [{name}: {}]", value.to_str().unwrap())).collect();
    let body = request.body().map(|body| format!(" {}", String::from_utf8_lossy(body.as_bytes().unwrap())));
    Ok(format!("{} {}{headers}{}", request.method(), request.url(), body.unwrap_or_default()))
}

/// A Battle among vendors on the platform's key, with no verifier.
pub fn plan(task: Task, entry_count: u32, vendors: usize) -> Plan {
    let shape = &task.shapes()[0];
    let list = List::parse(task, [shape.required.iter().map(|field| field.name()).zip(shape.examples[0])]).unwrap();
    let offer = |slot| Offer {
        vendor: format!("v{slot}"),
        name: String::new(),
        endpoint: String::new(),
        tier: Tier::Platform,
        basis: Basis::PerSuccess,
        estimate: Micros::ZERO,
        not_applied: Vec::new(),
        fingerprint: String::new(),
    };
    let (chat, verifiers, judges, has_expected, verify, until_valid, layout, salt) = Default::default();
    let (offers, first_entry) = ((0..vendors).map(offer).collect(), list.entries()[0].clone());
    Plan {
        task,
        mode: Mode::Battle,
        offers,
        chat,
        verifiers,
        judges,
        has_expected,
        origin: None,
        verify,
        until_valid,
        entry_count,
        first_entry,
        layout,
        salt,
    }
}

/// The same cases on every run, so that a failure can be replayed. `PROPTEST_CASES` asks for more.
pub fn seeded(cases: u32) -> Config {
    let cases = std::env::var("PROPTEST_CASES").ok().and_then(|cases| cases.parse().ok()).unwrap_or(cases);
    Config { cases, rng_seed: RngSeed::Fixed(0x00a2_e4a0), failure_persistence: None, ..Config::default() }
}
