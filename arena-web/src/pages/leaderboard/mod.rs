//! The leaderboard: a page of its own in Enrich Arena, and the foot of the page in Web Arena.

mod bench;
pub mod evidence;

use arena_core::{Basis, Caller, Family, Offer, Task};
use askama::Template;
use askama::filters::HtmlSafe;
use askama_web::WebTemplate;
use axum::Extension;
use axum::extract::State;
use axum::handler::Handler;
use serde::Deserialize;

use self::evidence::{Evidence, Metric, Whose};
use super::chart::{Bars, Plot};
use super::{Shell, assets, parts};
use crate::app::App;
use crate::error::WebError;
use crate::extract::{Params, Visitor};
use crate::routes::Routes;

const PATH: &str = "/enrich-arena/leaderboard";

/// Each view's name in an address, and its metric or the two that it plots.
const VIEWS: [View; 10] = [
    ("hit-rate", Metric::HitRate, None),
    ("time", Metric::Time, None),
    ("price", Metric::Price, None),
    ("validity", Metric::Validity, None),
    ("quality", Metric::Quality, None),
    ("efficiency", Metric::Efficiency, None),
    ("wins", Metric::Wins, None),
    ("price-hit-rate", Metric::Price, Some(Metric::HitRate)),
    ("price-quality", Metric::Price, Some(Metric::Quality)),
    ("efficiency-quality", Metric::Efficiency, Some(Metric::Quality)),
];

type View = (&'static str, Metric, Option<Metric>);

pub fn routes(family: Family) -> Routes {
    let section =
        Routes::default().get(&format!("{}/standings", parts::path(&family)), section.layer(Extension(family)));
    if family == Family::Enrich { section.get(PATH, page).get(bench::PATH, bench::page) } else { section }
}

/// As text, because a stale or mistyped link should still open the page.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Address {
    #[serde(alias = "capability")]
    pub task: String,
    input: String,
    metric: String,
    scope: String,
    bars: String,
}

#[derive(Template, WebTemplate)]
#[template(path = "leaderboard/section.html")]
pub struct Leaderboard {
    evidence: Evidence,
    offers: Vec<Offer>,
    view: View,
    is_signed_in: bool,
    address: Address,
}

impl HtmlSafe for Leaderboard {}

#[derive(Template, WebTemplate)]
#[template(path = "leaderboard/page.html")]
struct Page {
    shell: Shell,
    board: Leaderboard,
}

async fn page(
    State(app): State<App>,
    Visitor(caller): Visitor,
    Params(address): Params<Address>,
) -> Result<Page, WebError> {
    let board = Leaderboard::read(&app, caller, Family::Enrich, address).await?;
    Ok(Page { shell: Shell::new(&app, caller, parts::path(&Family::Enrich)).await?, board })
}

async fn section(
    State(app): State<App>,
    Extension(family): Extension<Family>,
    Visitor(caller): Visitor,
    Params(address): Params<Address>,
) -> Result<Leaderboard, WebError> {
    Leaderboard::read(&app, caller, family, address).await
}

fn tasks(family: Family) -> impl Iterator<Item = Task> {
    family.tasks().filter(|task| task.is_ranked())
}

impl Leaderboard {
    pub async fn read(app: &App, caller: Option<Caller>, family: Family, address: Address) -> Result<Self, WebError> {
        let task =
            tasks(family).find(|task| task.id() == address.task).or(tasks(family).next()).unwrap_or(Task::FindEmail);
        let shape = task.shapes().iter().find(|shape| shape.to_string() == address.input).unwrap_or(&task.shapes()[0]);
        let team = caller.map(|caller| caller.team);
        let whose = match address.scope.as_str() {
            "team" => Whose::Only(team),
            "public" => Whose::Only(None),
            _ => Whose::Best(team),
        };
        let evidence = Evidence::read(app, whose, task, shape).await?;
        let listings = app.arena.vendors(evidence.board.team).await?.listings(task, shape.required).into_iter();
        let offers = listings.filter(|it| it.unavailable.is_none() || it.lacks_key).map(|it| it.offer).collect();
        let mut board = Self { evidence, offers, view: VIEWS[0], is_signed_in: caller.is_some(), address };
        let views = board.views();
        board.view = *views.iter().find(|view| view.0 == board.address.metric).unwrap_or(&views[0]);
        Ok(board)
    }

    fn is_web(&self) -> bool {
        self.evidence.task.family() == Family::Web
    }

    /// Web Arena opens on the price, which is known before any call.
    fn views(&self) -> Vec<View> {
        let metrics = self.evidence.metrics();
        let has = |(_, x, y): &View| metrics.contains(x) && y.is_none_or(|y| metrics.contains(&y));
        let mut views: Vec<_> = VIEWS.into_iter().filter(has).collect();
        views.sort_by_key(|view| !(self.is_web() && view.0 == "price"));
        views
    }

    fn title(&self, (_, x, y): &View) -> String {
        match y {
            Some(y) => format!("{} against {}", self.evidence.label(y), self.evidence.label(x).to_lowercase()),
            None => self.evidence.label(x).into(),
        }
    }

    fn meaning(&self, (_, x, y): &View) -> &'static str {
        self.evidence.meaning(y.as_ref().unwrap_or(x))
    }

    fn is_upright(&self) -> bool {
        match self.address.bars.as_str() {
            "vertical" => true,
            "horizontal" => false,
            _ => self.view.1 != Metric::Price,
        }
    }

    /// The query string of this very view, with one part changed.
    fn query(&self, name: &str, value: &str) -> String {
        let Self { evidence, address, .. } = self;
        let (task, input) = (evidence.task.id(), evidence.shape.to_string());
        let parts = [
            ("task", task),
            ("input", &input),
            ("metric", self.view.0),
            ("scope", &address.scope),
            ("bars", &address.bars),
        ];
        let parts = parts.map(|part| if part.0 == name { (name, value) } else { part });
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(parts.iter().filter(|(_, value)| !value.is_empty())).finish()
    }

    /// `None` if no vendor has the figures for it.
    fn chart(&self) -> Option<String> {
        let (evidence, (_, x, y)) = (&self.evidence, &self.view);
        let offers = self.offers.iter().filter_map(|offer| Some((offer, evidence.value(x, offer)?)));
        let Some(y) = y else {
            let bars: Vec<_> = offers.map(|(offer, value)| (evidence.mark(offer), value)).collect();
            return (!bars.is_empty()).then(|| Bars::new("bar", bars, self.is_upright()).to_string());
        };
        let points: Vec<_> =
            offers.filter_map(|(offer, x)| Some((evidence.mark(offer), x, evidence.value(y, offer)?))).collect();
        (!points.is_empty()).then(|| Plot::new([x, y].map(|metric| evidence.label(metric)), points).to_string())
    }

    /// The ways in which the vendors bill, if a view has prices and they differ.
    fn price_units(&self) -> Option<String> {
        let bases =
            self.offers.iter().map(|offer| offer.basis).filter(|it| !matches!(it, Basis::Free | Basis::Unknown));
        let units = Vec::from_iter(bases.map(Basis::terms).collect::<std::collections::BTreeSet<_>>());
        (self.view.1 == Metric::Price && units.len() > 1).then(|| units.join(", "))
    }
}
