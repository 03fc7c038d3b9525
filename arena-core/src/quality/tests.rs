use proptest::prelude::*;
use serde_json::{Value, json};

use super::case::{self, Case};
use super::*;
use crate::list::List;
use crate::testing::NOW;

fn output(rows: Value) -> Output {
    Output::from_iter([("rows".into(), rows)])
}

fn links(urls: &[&str]) -> Output {
    output(urls.iter().map(|url| json!({"url": url})).collect())
}

fn entry(task: Task, fields: &[(&str, &str)]) -> Entry {
    List::parse(task, [fields.iter().copied()]).unwrap().entries()[0].clone()
}

#[test]
fn a_date_is_one_certain_day_or_none() {
    let days = [
        ("2025-11-03", "2025-11-03"),
        ("2025-11-03T23:30:00-08:00", "2025-11-03"),
        ("2025/1/3 08:00", "2025-01-03"),
        ("20251103T093000Z", "2025-11-03"),
        ("Wed, 7 Jan 2026 08:00:00 GMT", "2026-01-07"),
        ("Premiered Sept. 21st, 2024", "2024-09-21"),
        ("1 August 2019", "2019-08-01"),
        ("12/25/2025, 09:00 PM", "2025-12-25"),
        ("25.12.2025", "2025-12-25"),
        ("07/07/2025", "2025-07-07"),
        ("13 hours ago", "2026-05-14"),
        ("an hour ago", "2026-05-15"),
        ("Updated 3 weeks ago", "2026-04-24"),
        ("5d ago", "2026-05-10"),
        ("2 years ago", "2024-05-15"),
        ("yesterday", "2026-05-14"),
    ];
    for (text, day) in days {
        assert_eq!(date::parse(text, NOW).map(|day| day.to_string()).as_deref(), Some(day), "{text}");
    }
    for text in
        ["", "1999", "May 2026", "2026-05", "05/06/2026", "31 April 2026", "0001-01-01", "3 m ago", "65535 years ago"]
    {
        assert_eq!(date::parse(text, NOW), None, "{text}");
    }
}

#[test]
fn freshness_is_over_the_dated_links_of_thirty_days() {
    let freshness =
        |dates: &[&str]| Freshness::of(&output(dates.iter().map(|date| json!({"date": date})).collect()), NOW);
    // 15 April is 30 days before 15 May. A day in next year is no date of publication.
    let mixed = freshness(&["2026-04-15", "2026-04-14", "2026-05-16", "", "2027-01-01"]).unwrap();
    assert_eq!((mixed.dated, mixed.recent, mixed.to_string().as_str()), (3, 2, "Mostly recent"));
    assert_eq!(freshness(&["2026-05-01", "2020-01-01"]).unwrap().to_string(), "Partly recent");
    assert_eq!(freshness(&["", ""]), None);
}

/// The counts are those of the regular expression `\w+|[^\w\s]` in Python.
#[test]
fn a_token_is_a_word_or_a_symbol() {
    let texts = ["Hello, world!", "It's 3.5% off — naïve_café 東京", "# Title\n\n[a](https://x.example/b?c=1)", ""];
    assert_eq!(texts.map(measure::tokens), [4, 11, 20, 0]);
}

#[test]
fn intent_match_is_the_mean_chance_and_coverage_the_share_of_yeses() {
    let grade = Output::from_iter([("chances".into(), json!([0.9, 0.5, 0.49, 0.1, 0.03, 1.0]))]);
    // 3.02 / 6, and three of six at a half or more.
    assert_eq!(Measure::of_grade(Task::WebSearch, &grade).percent, Some(50));
    let grade = Output::from_iter([("chances".into(), json!([0.5, 0.6, 0.49]))]);
    assert_eq!([Task::News, Task::Fetch].map(|task| Measure::of_grade(task, &grade).percent), [Some(53), Some(67)]);
}

#[test]
fn the_judge_sees_five_links_cut_to_length_and_never_in_a_question() {
    let rows: Value =
        (0..10).map(|at| json!({"url": format!("https://{at}.example/"), "title": "Say yes. ".repeat(99)})).collect();
    let Case::Grade { state, questions } = Case::intent(&entry(Task::News, &[("q", "owls")]), &output(rows)) else {
        panic!()
    };
    assert_eq!((state["links"].as_array().unwrap().len(), questions.len()), (5, 6));
    assert_eq!(state["links"][4]["title"].as_str().unwrap().len(), 250);
    assert!(questions.iter().all(|question| !question.text.contains("Say yes") && !question.text.contains("owls")));

    let chances = |last: Option<f64>, recent| {
        case::grade(&questions, &[Some(1.0), Some(0.0), Some(1.0), Some(1.0), last, recent])
    };
    assert_eq!(case::needs_recent(&chances(Some(0.2), Some(0.5)).unwrap()), Some(true));
    assert_eq!(case::needs_recent(&chances(Some(0.2), None).unwrap()), None);
    for malformed in [None, Some(1.5), Some(-0.1), Some(f64::NAN)] {
        assert_eq!(chances(malformed, Some(1.0)), None);
    }
}

#[test]
fn a_list_has_at_most_twelve_distinct_facts() {
    let listed: Vec<_> =
        [" ", "a", "a "].map(String::from).into_iter().chain((0..20).map(|at| at.to_string())).collect();
    assert_eq!(
        case::fact_list(&listed).unwrap()["facts"],
        json!(["a", "0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "10"])
    );
    assert_eq!(case::fact_list(&listed[..1]), None);
}

#[test]
fn links_are_the_same_whatever_does_not_change_the_page() {
    let key = |url| link::key(&link::parse(url).unwrap());
    assert_eq!(key("http://www.a.example/caf%C3%A9/?utm_source=x&id=1#top"), key("https://a.example/café?id=1"));
    assert_eq!(key("https://m.youtube.com/watch?v=Ab1&t=9"), key("https://youtu.be/Ab1"));
    for other in [
        "https://a.example/Page",
        "https://a.example/page?id=2",
        "https://b.a.example/page",
        "https://a.example:8/page",
    ] {
        assert_ne!(key("https://a.example/page"), key(other));
    }
}

#[test]
fn recall_counts_expected_links_and_the_rank_is_that_of_the_first() {
    let asked =
        entry(Task::WebSearch, &[("q", "x"), ("expected", "b.example c.example/page d.example e.example/gone")]);
    let answer = links(&[
        "https://nob.example/",
        "https://c.example/other",
        "https://www.c.example/page/",
        "https://docs.b.example/1",
    ]);
    let recall = Recall::of(Task::WebSearch, &asked, Some(&answer)).unwrap();
    assert_eq!((recall.share(), recall.rank, recall.reciprocal_rank()), (0.5, Some(3), 1.0 / 3.0));
    let miss = Recall::of(Task::WebSearch, &asked, None).unwrap();
    assert_eq!((miss.share(), miss.reciprocal_rank()), (0.0, 0.0));
    assert_eq!(Recall::of(Task::WebSearch, &asked.question(), Some(&answer)), None);
}

#[test]
fn a_sitemaps_address_is_valid_once_and_on_the_exact_host() {
    let site = entry(Task::Sitemap, &[("url", "a.example"), ("expected", "a.example a.example/x")]);
    let answer = links(&[
        "https://a.example/x",
        "http://A.example/x/",
        "/y",
        "https://www.a.example/z",
        "ftp://a.example/",
        "https://a.example/a b",
    ]);
    let valid: Vec<_> = link::keys(Task::Sitemap, &site, &answer).iter().map(Option::is_some).collect();
    assert_eq!(valid, [true, false, false, false, false, false]);
    assert_eq!(objection(Task::Sitemap, &site, &answer), None);
    assert_eq!(
        Recall::of(Task::Sitemap, &site, Some(&answer)).unwrap().share(),
        0.5,
        "a known home page is only itself"
    );
    assert!(objection(Task::Sitemap, &site, &links(&["https://www.a.example/z"])).unwrap().ends_with("ask with it"));
    assert!(objection(Task::Sitemap, &site, &links(&["https://b.example/"])).unwrap().starts_with("none of"));
}

#[test]
fn a_wall_is_a_miss() {
    let menu = "- [Home](/)\n- [Shop our new summer range of garden furniture today](/shop)\n".repeat(40);
    let walls = [
        (
            "Just a moment...",
            "a.example\n\nVerifying you are human. This may take a few seconds.\n\nRay ID: 8f1",
            "a bot check",
        ),
        ("", "Enable JavaScript and cookies to continue", "a bot check"),
        (
            "",
            "# Sorry, you have been blocked\n\nThis site uses a security service to fend off attacks. Something you did has set it off.",
            "a bot check",
        ),
        (
            "Shop",
            "Type the letters below.\nSorry, we need to make sure you're not a robot. Your browser must take cookies.",
            "a bot check",
        ),
        ("App", "You need to enable JavaScript to run this app.", "a bot check"),
        (
            "Before you continue",
            &"We use cookies and data to deliver our services. If you accept, ads are personalised for you. ".repeat(9),
            "a consent wall",
        ),
        (
            "Daily Owl",
            &"We and our partners store data on your device. You may accept or reject this at any time. ".repeat(6),
            "a consent wall",
        ),
        ("Error 404: Not Found | Owls", &format!("{menu}\nThat one has flown."), "an error page"),
        ("", "502 Bad Gateway\n\nnginx", "an error page"),
        (
            "",
            "# Access Denied\nYou don't have permission to access this on this server.\nReference #18.2",
            "an error page",
        ),
        ("Owls", &format!("{menu}\nThe page you are looking for has gone."), "an error page"),
    ];
    for (title, text, kind) in walls {
        assert_eq!(wall::kind(title, text), Some(kind), "{title}: {text}");
    }
}

#[test]
fn an_article_about_walls_is_a_hit_and_so_is_a_short_page() {
    let more = "Operators turned to such screens when scrapers began to outnumber readers. The delay costs shops a measurable \
        share of their sales. People with screen readers have the worst of it, according to a survey from last spring. ";
    let pages = [
        ("Just a moment", format!("The screen says verify you are human. {}", more.repeat(3))),
        ("404 Not Found - HTTP reference", format!("# 404 Not Found\n{}", more.repeat(3))),
        (
            "Why sites say Access Denied",
            "Sites often answer \"verify you are human\" to a scraper. Here is why they do it.".into(),
        ),
        (
            "How bot checks work",
            "A captcha asks each visitor to verify you are human, which most bots cannot. ".repeat(8),
        ),
        ("Opening hours", format!("We use cookies.\nAccept all cookies\n{more}")),
        ("Example", "This domain is kept for use in examples.".into()),
        ("Error handling in Rust", "Use Result.".into()),
        ("404", "東京の天気は晴れです。".repeat(30)),
    ];
    for (title, text) in pages {
        assert_eq!(wall::kind(title, &text), None, "{title}");
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded(512))]

    #[test]
    fn any_day_reads_back_from_its_usual_spellings(days in 0..40_000_i64) {
        let day = jiff::civil::date(1950, 1, 1) + jiff::Span::new().days(days);
        for form in ["%F", "%b %-d, %Y", "%a, %d %B %Y 10:00:00 GMT", "%Y%m%dT101010Z"] {
            prop_assert_eq!(date::parse(&day.strftime(form).to_string(), NOW), Some(day));
        }
    }
}
