use serde_json::json;

use super::*;
use crate::list::List;
use crate::testing::NOW;
use crate::testing::plan;

fn object(value: Value) -> Output {
    serde_json::from_value(value).unwrap()
}

fn output(task: Task, given: Value) -> Option<Value> {
    normalize(task, object(given), NOW).map(|hit| hit.output.into())
}

fn company(field: &str, value: Value) -> Value {
    output(Task::EnrichCompany, json!({"name": "Larkspur", field: value})).unwrap()[field].take()
}

#[test]
fn values_of_the_wrong_kind_are_dropped() {
    let given = json!({"email": " Imke@Larkspur.example", "first_name": true, "last_name": "N/A", "other": 1});
    assert_eq!(output(Task::FindEmail, given), Some(json!({"email": "Imke@larkspur.example"})));
}

#[test]
fn a_masked_or_missing_required_field_is_a_miss() {
    for email in [json!(true), json!("i*@larkspur.example"), json!("not found"), json!(""), json!(null)] {
        assert_eq!(output(Task::FindEmail, json!({"email": email, "first_name": "Imke"})), None);
    }
    for name in [json!(true), json!("Imke T***"), json!(7), json!({"first": "Imke"})] {
        assert_eq!(output(Task::EnrichPerson, json!({"full_name": name, "title": "Buyer"})), None);
    }
    assert_eq!(output(Task::FindPhone, json!({"phone": "+1 202 555 01**"})), None);
}

#[test]
fn addresses_become_canonical_and_only_web_addresses_stay() {
    assert_eq!(company("domain", json!("https://www.Larkspur.example/about")), "larkspur.example");
    assert_eq!(company("website", json!("www.larkspur.example/en")), "https://www.larkspur.example/en");
    for page in ["larkspur", "company/larkspur", "/company/larkspur/", "nl.linkedin.com/company/Larkspur?x"] {
        assert_eq!(company("linkedin_url", json!(page)), "https://www.linkedin.com/company/larkspur", "{page}");
    }
    for field in ["domain", "website", "linkedin_url"] {
        for bad in ["javascript:alert(1)", "javascript://a.example/%0aalert(1)", "ftp://a.example", "no such thing"] {
            assert_eq!(company(field, json!(bad)), Value::Null, "{field}: {bad}");
        }
    }
}

#[test]
fn a_figure_keeps_its_type() {
    assert_eq!(
        [company("employees", json!(120)), company("employees", json!("51-200"))],
        [json!(120), json!("51-200")]
    );
    assert_eq!(company("founded", json!(true)), Value::Null);
}

#[test]
fn a_national_number_is_read_in_the_country_that_came_with_it() {
    let phone = |given| output(Task::FindPhone, given).unwrap()["phone"].take();
    assert_eq!(phone(json!({"phone": 2_025_550_143, "country_code": "US"})), "+12025550143");
    assert_eq!(phone(json!({"phone": "+44 20 7946 0958", "country_code": "US"})), "+442079460958");
    assert_eq!(phone(json!({"phone": "020 7946 0958"})), "020 7946 0958");
}

#[test]
fn a_list_keeps_its_first_ten_usable_rows() {
    let rows = (0..30).map(|at| if at % 2 == 0 { json!({"title": "Buyer"}) } else { json!({"name": at.to_string()}) });
    let found = normalize(Task::FindPeople, object(json!({"rows": rows.collect::<Vec<_>>()})), NOW).unwrap();
    assert_eq!(Task::FindPeople.headline(&found.output), "1; 3; 5; 7; 9; 11; 13; 15; 17; 19");
    assert_eq!(output(Task::FindPeople, json!({"rows": [{"name": true}, 3, null]})), None);
}

#[test]
fn only_an_explicit_word_makes_an_email_invalid() {
    let verdict = |valid, word: Option<&str>| {
        let hit = normalize(Task::VerifyEmail, object(json!({"valid": valid, "verdict": word})), NOW).unwrap();
        Task::VerifyEmail.verdict(&hit.output).unwrap()
    };
    assert_eq!(verdict(false, Some("invalid")), Verdict::Invalid);
    assert_eq!(verdict(true, Some("catch_all")), Verdict::Risky);
    assert_eq!(verdict(true, None), Verdict::Valid);
    assert_eq!([verdict(false, Some("greylisted")), verdict(false, None)], [Verdict::Unknown; 2]);
}

#[test]
fn long_text_is_cut_between_characters() {
    let hit =
        normalize(Task::VerifyPhone, object(json!({"valid": true, "phone": "1", "carrier": "é".repeat(200_000)})), NOW);
    let hit = hit.unwrap();
    assert!(hit.truncated);
    assert_eq!(hit.output["carrier"].as_str().unwrap().len(), MOST_OUTPUT_BYTES - 2);
}

#[test]
fn spelling_is_not_disagreement() {
    let agree = |task, one, other| {
        let plan = plan(task, 1, 1);
        Finding::of(&plan, 0, &object(one)).0.mark == Finding::of(&plan, 0, &object(other)).0.mark
    };
    assert!(agree(Task::FindEmail, json!({"email": "Imke@a.example"}), json!({"email": "imke@a.example"})));
    assert!(!agree(Task::FindEmail, json!({"email": "i.mke@a.example"}), json!({"email": "imke@a.example"})));
    assert!(agree(Task::EnrichPerson, json!({"full_name": "Dr. Zoë A. Marr"}), json!({"full_name": "Zoe Marr"})));
    assert!(agree(Task::EnrichCompany, json!({"name": "Larkspur, Inc."}), json!({"name": "LARKSPUR"})));
    let list = |names: [&str; 2]| json!({"rows": names.map(|name| json!({"name": name}))});
    assert!(agree(Task::FindPeople, list(["Ana", "Bo"]), list(["Bo", "Ana"])));
    assert!(!agree(Task::FindPeople, list(["Ana", "Bo"]), list(["Ana", "Cy"])));
}

#[test]
fn a_notice_marks_another_domain_or_person() {
    let notices = |task, found| {
        let list = List::parse(task, [[("full_name", "Imke Tarrowby"), ("domain", "larkspur.example")]]).unwrap();
        Notice::all(task, &list.entries()[0], &object(found), false)
    };
    assert_eq!(notices(Task::FindEmail, json!({"email": "imke@eu.larkspur.example"})), []);
    assert_eq!(notices(Task::FindEmail, json!({"email": "imke@notlarkspur.example"})), [Notice::DifferentDomain]);
    assert_eq!(notices(Task::EnrichPerson, json!({"full_name": "Imke J. TARROWBY"})), []);
    assert_eq!(notices(Task::EnrichPerson, json!({"full_name": "Ian Tarrowby"})), [Notice::DifferentIdentity]);
}
