//! What a judge is shown. Text from the web is only ever a value in it, cut to a fixed length.

use serde_json::{Value, json};

use super::measure::{YES, chances};
use crate::entry::{Entry, Field};
use crate::judge::Question;
use crate::output::{Output, rows, text};

const MOST_LINKS: usize = 5;
const MOST_TEXTS: usize = 12;
pub(crate) const MOST_FACTS: usize = 12;
const RECENCY: &str = "needs_recent";

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Case {
    Grade { state: Value, questions: Vec<Question> },
    ListFacts(Vec<String>),
}

impl Case {
    /// Whether each of the first five links serves the query, and whether the query wants recent ones.
    pub fn intent(entry: &Entry, answer: &Output) -> Self {
        let link = |row| {
            let field = |name, most| text(row, name).map(|text| cut(text, most));
            let date = field("date", 40).or_else(|| field("date_text", 40));
            json!({"url": field("url", 500), "title": field("title", 250), "snippet": field("snippet", 500), "source_date": date})
        };
        let links: Vec<_> = rows(answer).take(MOST_LINKS).map(link).collect();
        let about_link = |at| Question {
            id: format!("link_{at}"),
            text: format!("Would links[{at}] give the person who searched for the query what they were looking for?"),
            read: format!("query and links[{at}]"),
        };
        let about_query = Question {
            id: RECENCY.into(),
            text: "Does a good answer to the query have to be from the last few weeks?".into(),
            read: "query".into(),
        };
        let questions = (0..links.len()).map(about_link).chain([about_query]).collect();
        let query = cut(entry.get(Field::Query).unwrap_or_default(), 500);
        Self::Grade { state: json!({"query": query, "links": links}), questions }
    }

    pub fn list_facts<'a>(pages: impl Iterator<Item = &'a Output>) -> Self {
        let mut texts: Vec<String> = Vec::new();
        for text in pages.map(|page| cut(page_text(page), 2_000)) {
            if texts.len() < MOST_TEXTS && !texts.iter().any(|earlier| earlier == text) {
                texts.push(text.to_owned());
            }
        }
        Self::ListFacts(texts)
    }

    /// Whether one text of a page has each fact of the list.
    pub fn coverage(page: &Output, list: &Output) -> Self {
        let question = |(at, fact): (usize, &str)| Question {
            id: format!("fact_{at}"),
            text: format!("Does the extract state this claim, in any words? Claim: {}", Value::from(fact)),
            read: "extract".into(),
        };
        let questions = facts(list).enumerate().map(question).collect();
        Self::Grade { state: json!({"extract": cut(page_text(page), 12_000)}), questions }
    }
}

/// A judge's answers as an output. One that is missing or is no chance spoils the score, which is then unknown.
pub(crate) fn grade(questions: &[Question], answers: &[Option<f64>]) -> Option<Output> {
    let (mut chances, mut needs_recent) = (Vec::new(), None);
    for (at, question) in questions.iter().enumerate() {
        let chance = answers.get(at).copied().flatten().filter(|chance| (0.0..=1.0).contains(chance));
        if question.id == RECENCY {
            needs_recent = chance.map(|chance| chance >= YES);
        } else {
            chances.push(chance?);
        }
    }
    Some(Output::from_iter([("chances".into(), chances.into()), (RECENCY.into(), needs_recent.into())]))
}

/// A judge's list as an output.
pub(crate) fn fact_list(listed: &[String]) -> Option<Output> {
    let mut facts = Vec::new();
    for fact in listed.iter().map(|fact| cut(fact.trim(), 300)) {
        if facts.len() < MOST_FACTS && !fact.is_empty() && !facts.contains(&fact) {
            facts.push(fact);
        }
    }
    (!facts.is_empty()).then(|| Output::from_iter([("facts".into(), facts.into())]))
}

pub(crate) fn needs_recent(grade: &Output) -> Option<bool> {
    grade.get(RECENCY)?.as_bool()
}

/// Each fact of the list, and whether the graded text has it.
pub(crate) fn facts_kept(list: &Output, grade: &Output) -> Vec<(String, bool)> {
    facts(list).zip(chances(grade)).map(|(fact, chance)| (fact.to_owned(), chance >= YES)).collect()
}

fn facts(list: &Output) -> impl Iterator<Item = &str> {
    list.get("facts").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
}

fn page_text(page: &Output) -> &str {
    rows(page).find_map(|row| text(row, "text")).unwrap_or_default()
}

fn cut(text: &str, chars: usize) -> &str {
    text.char_indices().nth(chars).map_or(text, |(end, _)| &text[..end])
}
