//! People Search Bench: the scores that its authors published, as they gave them.

use std::collections::HashMap;

use arena_core::Family;
use askama::Template;
use askama_web::WebTemplate;
use axum::extract::State;
use serde::Deserialize;

use crate::app::App;
use crate::error::WebError;
use crate::extract::{Params, Visitor};
use crate::pages::chart::{Bars, Mark, Unit, Value};
use crate::pages::parts::Logo;
use crate::pages::{Shell, assets, parts};

pub const PATH: &str = "/enrich-arena/people-search-bench";

#[derive(Deserialize)]
struct Bench {
    publisher: String,
    license: String,
    source: String,
    published: String,
    systems: HashMap<String, String>,
    /// The first is of all queries.
    categories: Vec<Category>,
}

#[derive(Deserialize)]
struct Category {
    id: String,
    label: String,
    queries: u32,
    scores: Vec<Scores>,
}

#[derive(Deserialize)]
struct Scores {
    system: String,
    score: f64,
    relevance: f64,
    coverage: f64,
    utility: f64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Address {
    category: String,
}

#[derive(Template, WebTemplate)]
#[template(path = "leaderboard/bench.html")]
pub struct Page {
    shell: Shell,
    bench: Bench,
    chosen: usize,
}

pub async fn page(
    State(app): State<App>,
    Visitor(caller): Visitor,
    Params(address): Params<Address>,
) -> Result<Page, WebError> {
    let bench: Bench = serde_json::from_str(include_str!("../../../../static/people-search-bench.json"))
        .map_err(WebError::internal)?;
    let chosen = bench.categories.iter().position(|category| category.id == address.category).unwrap_or(0);
    Ok(Page { shell: Shell::new(&app, caller, parts::path(&Family::Enrich)).await?, bench, chosen })
}

impl Scores {
    fn all(&self) -> [f64; 4] {
        [self.score, self.relevance, self.coverage, self.utility]
    }
}

impl Bench {
    fn name<'a>(&'a self, scores: &'a Scores) -> &'a str {
        self.systems.get(&scores.system).unwrap_or(&scores.system)
    }

    fn bars(&self, id: &str, category: &Category) -> Bars {
        let bar = |it: &Scores| {
            let (name, Scores { score, relevance, coverage, utility, .. }) = (self.name(it), it);
            let detail = format!(
                "{name}: {score:.1}, from relevance {relevance:.1}, coverage {coverage:.1} and utility {utility:.1}."
            );
            let logo = Logo::new(if it.system == "claude_code" { "anthropic" } else { &it.system }, name);
            (Mark { id: it.system.clone(), name: name.into(), logo, detail }, Value::exact(Unit::Score, *score))
        };
        Bars::new(id, category.scores.iter().map(bar).collect(), false)
    }
}
