//! The page of a user's own ranking.

use arena_core::comparison::{Category, Criterion, Scoreboard, VoteFilter};
use askama::Template;
use askama_web::WebTemplate;
use axum::extract::State;
use url::form_urlencoded::Serializer;

use super::{PATH, logo, split};
use crate::app::App;
use crate::error::WebError;
use crate::extract::{Params, Visitor};
use crate::pages::{Shell, assets, parts};

#[derive(Template, WebTemplate)]
#[template(path = "models/scoreboard.html")]
pub struct Page {
    shell: Shell,
    filter: VoteFilter,
    board: Scoreboard,
}

/// A filter's label, its address, and whether it is the one in use.
type Chip = (String, String, bool);

impl Page {
    fn filters(&self) -> [(&'static str, Vec<Chip>); 3] {
        let now = || self.filter.clone();
        let categories = Category::ALL.map(|it| (parts::capitalized(&it.to_string()), Some(it)));
        let categories = [("All prompts".into(), None)].into_iter().chain(categories);
        let criteria = Criterion::built_in().chain(self.board.criteria.iter().filter(|it| it.is_custom()).cloned());
        let criteria = [("All criteria".into(), None)].into_iter().chain(criteria.map(|it| (it.label(), Some(it))));
        let votes = [("All votes", false), ("Blind votes", true)];
        [
            (
                "Category",
                categories.map(|(label, category)| self.chip(label, VoteFilter { category, ..now() })).collect(),
            ),
            (
                "Criterion",
                criteria.map(|(label, criterion)| self.chip(label, VoteFilter { criterion, ..now() })).collect(),
            ),
            ("Votes", votes.map(|(label, blind)| self.chip(label.into(), VoteFilter { blind, ..now() })).into()),
        ]
    }

    fn chip(&self, label: String, filter: VoteFilter) -> Chip {
        let pairs = [
            filter.category.map(|it| ("category", it.to_string())),
            filter.criterion.as_ref().map(|it| ("criterion", it.to_string())),
            filter.blind.then(|| ("blind", "true".into())),
        ];
        (
            label,
            format!(
                "{PATH}/scoreboard?{}",
                Serializer::new(String::new()).extend_pairs(pairs.iter().flatten()).finish()
            ),
            filter == self.filter,
        )
    }
}

pub async fn page(
    State(app): State<App>,
    Visitor(caller): Visitor,
    Params(filter): Params<VoteFilter>,
) -> Result<Page, WebError> {
    let board = match caller {
        Some(caller) => app.arena.scoreboard(caller, &filter).await?,
        None => Scoreboard::default(),
    };
    Ok(Page { shell: Shell::new(&app, caller, PATH).await?, filter, board })
}
