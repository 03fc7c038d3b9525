use proptest::prelude::*;

use super::*;
use crate::task::Task;

#[track_caller]
fn accepts(field: Field, cases: &[(&str, &str)]) {
    for (typed, canonical) in cases {
        assert_eq!(field.parse(typed).as_deref(), Ok(*canonical), "{typed}");
    }
}

#[track_caller]
fn refuses(field: Field, cases: &[(&str, &str)]) {
    for (typed, cause) in cases {
        let error = field.parse(typed).expect_err(typed);
        assert!(error.cause.contains(cause), "{typed}: {error}");
    }
}

#[test]
fn a_name_loses_what_is_not_the_name() {
    let forms = [
        " Imke\u{a0} Tarrowby\u{200b}",
        "Prof. Dr. Imke Tarrowby",
        "Imke Tarrowby Ph.D.",
        "Imke Tarrowby, MEng, SHRM-CP",
        "Tarrowby, Imke",
        "Tarrowby, Dr. Imke, MBA",
        "Tarrowby, Jr., Imke",
        "👩🏽‍💻 Imke Tarrowby ☀️",
        "Imke \"Immy\" Tarrowby (they/them)",
        "Imke Tarrowby she/her",
        "Imke Tarrowby | We are hiring",
    ];
    accepts(Field::FullName, &forms.map(|form| (form, "Imke Tarrowby")));
}

#[test]
fn a_name_keeps_its_own_spelling() {
    let names = ["Jean-Luc d'Arbois", "Lien Do", "Yo Ma", "Md Rahim", "J. R. Okonedo", "अनुष्का शर्मा", "高橋 蓮"];
    accepts(Field::FullName, &names.map(|name| (name, name)));
    accepts(
        Field::FullName,
        &[
            ("Zoe\u{308} Marr", "Zoë Marr"),
            ("van der Berg, Anne-Marie", "Anne-Marie van der Berg"),
            ("DE LA CRUZ, ANA", "ANA DE LA CRUZ"),
        ],
    );
}

#[test]
fn one_word_is_not_a_full_name() {
    let cases = ["Imke", "Ms Tarrowby", "Tarrowby, PhD", "Imke 🎉", "123 456"].map(|name| (name, "last name"));
    refuses(Field::FullName, &cases);
    refuses(Field::FullName, &[("imke@larkspur.example", "address"), ("J\u{fffd}rg Marr", "UTF-8")]);
}

#[test]
fn a_domain_is_the_bare_host() {
    let forms = ["HTTPS://WWW.Larkspur.example:8443/a?b=c#d", "larkspur.example.", "larkspur.example/go?to=http://x"];
    accepts(Field::Domain, &forms.map(|form| (form, "larkspur.example")));
    accepts(
        Field::Domain,
        &[("bücher.example", "xn--bcher-kva.example"), ("eu.shop.example", "eu.shop.example"), ("www.com", "www.com")],
    );
}

#[test]
fn a_bad_domain_names_its_cause() {
    refuses(
        Field::Domain,
        &[
            ("imke@larkspur.example", "email"),
            ("Larkspur Ltd", "not a domain"),
            ("larkspur", "not a domain"),
            ("a..example", "not a domain"),
            ("a.example;b.example", "not a domain"),
            ("192.0.2.7", "not a domain"),
            ("http://[::1", "not a domain"),
            ("larkspur.example:70000", "port"),
            ("https://me:pw@larkspur.example/", "credentials"),
            ("file:///etc/hosts", "http"),
            ("linkedin.com/company/larkspur", "LinkedIn"),
        ],
    );
}

#[test]
fn a_profile_has_one_address() {
    let forms = [
        "linkedin.com/in/imke-t",
        "http://nl.linkedin.com/in/Imke-T/?trk=x",
        "https://www.linkedin.com/mwlite/in/imke-t/recent-activity/",
    ];
    accepts(Field::LinkedinUrl, &forms.map(|form| (form, "https://www.linkedin.com/in/imke-t")));
    accepts(
        Field::LinkedinUrl,
        &[
            ("linkedin.com/in/zoë", "https://www.linkedin.com/in/zo%C3%AB"),
            ("linkedin.com/in/zo%c3%ab", "https://www.linkedin.com/in/zo%C3%AB"),
            ("linkedin.com/in/ACoAABxYz", "https://www.linkedin.com/in/ACoAABxYz"),
        ],
    );
    refuses(
        Field::LinkedinUrl,
        &[
            ("linkedin.com/company/larkspur", "profile"),
            ("linkedin.com/sales/lead/ACw", "Sales Navigator"),
            ("notlinkedin.com/in/imke", "LinkedIn"),
        ],
    );
}

#[test]
fn a_company_page_is_not_a_profile() {
    let page = |text| Field::LinkedinUrl.parse_in(text, About::Company, None);
    for form in ["linkedin.com/company/Larkspur.io/jobs/", "https://fr.linkedin.com/company/larkspur.io?trk=x"] {
        assert_eq!(page(form).unwrap(), "https://www.linkedin.com/company/larkspur.io");
    }
    assert!(page("linkedin.com/in/imke").unwrap_err().cause.contains("company"));
}

#[test]
fn a_country_is_a_code_or_a_name() {
    let cases = [("de", "DE"), ("USA", "US"), ("U.K.", "GB"), ("côte d'ivoire", "CI"), ("Bolivia", "BO"), ("NA", "NA")];
    accepts(Field::Country, &cases);
    refuses(Field::Country, &[("ZZ", "country"), ("Korea", "country"), ("Europe", "country")]);
    assert_eq!(["US", "TW", "FR"].map(country::name), ["United States", "Taiwan", "France"].map(Some));
}

#[test]
fn free_text_is_only_tidied() {
    accepts(Field::Name, &[(" Marr,\u{a0}Sons & Co. ", "Marr, Sons & Co."), ("Larkspur.example", "Larkspur.example")]);
    refuses(Field::Name, &[("#N/A", "missing"), ("--", "missing"), ("https://larkspur.example", "address")]);
}

#[test]
fn an_email_is_the_bare_address() {
    let forms = ["Imke T <Imke@LARKSPUR.example>", "MAILTO:Imke@larkspur.example?subject=Hi", "Imke@larkspur.example;"];
    accepts(Field::Email, &forms.map(|form| (form, "Imke@larkspur.example")));
    refuses(
        Field::Email,
        &[("a@x.example, b@x.example", "one"), ("A <a@x.example>, B <b@x.example>", "one"), ("a@x", "domain")],
    );
}

#[test]
fn a_phone_becomes_e164() {
    let forms = ["+44 (0)20 7946 0958", "0044 20 7946 0958", "'+44 20-7946-0958 x12", "=\"+442079460958\""];
    accepts(Field::Phone, &forms.map(|form| (form, "+442079460958")));
    refuses(Field::Phone, &[("020 7946 0958", "country"), ("4,42079E+11", "scientific"), ("n/a", "not a phone")]);
}

#[test]
fn the_country_only_reads_national_numbers() {
    let phone = |number, country| Field::Phone.parse_in(number, About::Person, Some(country));
    assert_eq!(phone("020 7946 0958", "uk").unwrap(), "+442079460958");
    assert_eq!(phone("2025550143.0", "USA").unwrap(), "+12025550143");
    assert_eq!(phone("0044 20 7946 0958", "US").unwrap(), "+442079460958");
    assert_eq!(phone("+44 20 7946 0958", "nowhere").unwrap(), "+442079460958");
    for country in ["United Kingdom", "england", "+44", "44", "0044"] {
        assert_eq!(phone("020 7946 0958", country).unwrap(), "+442079460958", "{country}");
    }
    assert!(phone("020 7946 0958", "XQ").unwrap_err().cause.contains("country"));
}

#[test]
fn every_example_is_valid_and_stays_out_of_debug_output() {
    for shape in Task::ALL.iter().flat_map(|task| task.shapes()) {
        for example in shape.examples {
            let entry =
                Entry::parse(shape, |field| shape.required.iter().position(|f| *f == field).map(|at| example[at]));
            assert!(!format!("{:?}", entry.unwrap()).contains("example"));
        }
    }
}

fn typed() -> impl Strategy<Value = (Field, String)> {
    let word = "(Dr\\.|MBA|Jr|Md|II|[A-Z][a-zé]{1,5}|[A-Z]{2,3}|\\PC{1,3}|[-,()|/\"\u{200d}\u{301}🚀])";
    let host = "(www\\.){0,2}[a-zA-Zöß0-9-]{1,6}(\\.[a-zA-Z。]{1,4}){1,2}\\.?";
    let pattern = |field, pattern: String| prop::string::string_regex(&pattern).unwrap().prop_map(move |t| (field, t));
    prop_oneof![
        pattern(Field::FullName, format!("({word}[, ]{{0,2}}){{2,6}}")),
        pattern(Field::Domain, format!("(https?://)?{host}(:80)?(/\\PC{{0,4}})?")),
        pattern(Field::LinkedinUrl, "(de\\.)?linkedin\\.com/in/(ACoAA|%[0-9a-fA-F]{2}|%2e|\\PC){1,6}/?".into()),
        pattern(Field::Email, format!("(mailto:|A <)?[a-zA-Z.+'?é]{{1,6}}@{host}>?")),
        pattern(Field::Title, "(\\PC|\u{a0}|\u{200b}|\u{301}){1,8}".into()),
        pattern(Field::Country, "[a-zA-Z.]{2,4}".into()),
        pattern(Field::Phone, "(\\+|00)[1-9][0-9]{0,2}[ -]?(\\(0\\)|0{1,3})?[0-9 ]{4,13}".into()),
    ]
}

proptest! {
    #![proptest_config(crate::testing::seeded(4096))]

    #[test]
    fn normalizing_twice_changes_nothing((field, text) in typed()) {
        if let Ok(once) = field.parse(&text) {
            prop_assert_eq!(field.parse(&once), Ok(once));
        }
    }
}

#[test]
fn a_page_address_is_read_as_a_browser_would() {
    let read = [
        ("larkspur.example", "https://larkspur.example/"),
        ("HTTP://www.Larkspur.example:8080/A%20b?c=D#e", "http://www.larkspur.example:8080/A%20b?c=D#e"),
        ("larkspur.example:444/go?to=http://x.example", "https://larkspur.example:444/go?to=http://x.example"),
        ("<bücher.example/x>", "https://xn--bcher-kva.example/x"),
        ("my_shop.larkspur.example", "https://my_shop.larkspur.example/"),
        ("http://127.0.0.1:8000/", "http://127.0.0.1:8000/"),
    ];
    for (typed, url) in read {
        assert_eq!(Field::Url.parse(typed).as_deref(), Ok(url));
    }
    let refused = [
        ("red shoes", "space"),
        ("larkspur", "domain"),
        ("12345", "domain"),
        ("https:/larkspur.example", "domain"),
        ("javascript:alert(1)", "only http"),
        ("mailto:a@larkspur.example", "only http"),
        ("file:///etc/hosts", "only http"),
        ("a:b@larkspur.example", "only http"),
        ("https://a@larkspur.example", "password"),
        ("larkspur.example:70000", "port"),
        ("localhost:3000", "public"),
        ("http://app.localhost./", "public"),
    ];
    for (typed, cause) in refused {
        assert!(Field::Url.parse(typed).unwrap_err().cause.contains(cause), "{typed}");
    }
}

#[test]
fn expected_links_are_split_only_where_another_begins() {
    let typed = "a.example,b.example/x; https://w.example/Austin,_Texas|a.example, w.example/1,5";
    let links = "https://a.example/ https://b.example/x https://w.example/Austin,_Texas https://w.example/1,5";
    assert_eq!(Field::Expected.parse(typed).as_deref(), Ok(links));
    assert!(Field::Expected.parse("the second one").is_err());
}
