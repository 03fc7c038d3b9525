use reqwest::StatusCode;
use reqwest::header::HeaderMap;

use super::*;
use crate::catalog::Vendor;
use crate::price::Usage;
use crate::provider::Outcome;
use crate::testing::{FILE, http, request_line};

fn read(more: &str, status: u16, headers: &[(&'static str, &str)], body: &str) -> Reply {
    let headers: HeaderMap =
        headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
    let received = Received::new(StatusCode::from_u16(status).unwrap(), headers, body.into());
    http(&Vendor::from_toml(&format!("{FILE}{more}")).unwrap().endpoints[0]).reading.read(&received)
}

fn fault(status: u16, headers: &[(&'static str, &str)], body: &str) -> Fault {
    match read("ok_when = '.ok != false'", status, headers, body).outcome {
        Outcome::Failed(fault) => fault,
        other => panic!("{other:?}"),
    }
}

#[test]
fn statuses_have_their_usual_meanings() {
    assert_eq!(
        [401, 402, 429].map(|status| fault(status, &[], "")),
        [Fault::BadKey, Fault::OutOfCredit, Fault::RateLimited(None)]
    );
    assert_eq!(fault(500, &[], "<html>"), Fault::Refused("the vendor answered HTTP 500".into()));
    assert_eq!(fault(200, &[], r#"{"ok": false}"#), Fault::Refused("the vendor reported a failure".into()));
}

#[test]
fn a_success_that_is_not_json_has_an_unknown_cost() {
    for body in ["", "<html>", r#"{"email": "#, &"[".repeat(100_000)] {
        assert_eq!(fault(200, &[], body), Fault::Unreadable("the reply is not JSON".into()));
    }
}

#[test]
fn retry_after_is_seconds_or_a_date() {
    let wait = |value| fault(429, &[("retry-after", value)], "");
    assert_eq!(wait("7"), Fault::RateLimited(Some(Duration::from_secs(7))));
    assert_eq!(wait("1e400"), Fault::RateLimited(Some(Duration::MAX)));
    assert_eq!(wait("Wed, 21 Oct 2015 07:28:00 GMT"), Fault::RateLimited(Some(Duration::ZERO)));
    assert_eq!([wait("soon"), wait("-1")], [Fault::RateLimited(None), Fault::RateLimited(None)]);
}

#[test]
fn a_miss_under_an_error_status_is_free_unless_the_vendor_bills_it() {
    let usage = |more: &str| read(&format!("miss = '$status == 404'\n{more}"), 404, &[], "").usage;
    assert_eq!((usage("").waived, usage("miss_status_billed = true").waived), (true, false));
}

#[test]
fn a_cost_is_read_from_the_body_or_a_header() {
    let usage = |rule: &str| read(rule, 200, &[("x-spent", "2.5")], r#"{"used": 3, "free": true}"#).usage;
    assert_eq!(usage("reported = '.used'").reported, Some(3.0));
    assert_eq!(usage(r#"reported = '$headers["x-spent"]'"#).reported, Some(2.5));
    assert_eq!(usage("reported = '.used.deep'\nfree_when = '.free'"), Usage { waived: true, ..Usage::default() });
}

#[test]
fn inputs_and_keys_are_encoded_wherever_they_go() {
    let endpoint = &Vendor::from_toml(FILE).unwrap().endpoints[0];
    let sent = r#"POST https://api.test/v1/people/Zo%C3%AB%20d'Arc?tag=a&tag=true&key=k%26y%3D1 {"site":"a.example"}"#;
    assert_eq!(request_line(endpoint, &["Zoë d'Arc", "a.example"], "k&y=1").unwrap(), sent);
}

#[test]
fn a_key_that_cannot_be_a_header_is_a_bad_key() {
    let endpoint = &Vendor::from_toml(&FILE.replace("query = 'key'", "header = 'X-Key'")).unwrap().endpoints[0];
    assert_eq!(request_line(endpoint, &["Zoë d'Arc", "a.example"], "line\nbreak"), Err(Fault::BadKey));
}
