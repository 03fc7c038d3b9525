//! A run on the page. Every action on it, and every live update, answers with this one view.

use std::collections::BTreeMap;

use arena_core::{
    Awards, Caller, Cell, CellResult, Family, Filter, Glance, Micros, Mode, Offer, Page, Purpose, Quote, QuoteError,
    Row, Run, RunError, RunId, RunState, Subject, Tally, Task, Thumb, Tier,
};
use askama::Template;
use askama::filters::HtmlSafe;
use askama_web::WebTemplate;
use axum::extract::State;
use axum::response::{Html, IntoResponse, Response};
use jiff::Timestamp;
use serde::Deserialize;

use super::lanes::Lanes;
use super::lineup::{self, Lineup};
use super::parts;
use super::results::Results;
use super::summary::Summary;
use crate::app::App;
use crate::error::WebError;
use crate::extract::{Fields, Ids, Params, SignedIn};
use crate::pages::Refusal;
use crate::pages::parts::{Notice, Pill};

const PAGE_ENTRIES: u32 = 20;
const FILTERS: [(Filter, &str); 4] = [
    (Filter::All, "all"),
    (Filter::Found, "found"),
    (Filter::Unresolved, "unresolved"),
    (Filter::Differing, "differing"),
];

/// Which part of a run is looked at. It is in the address, so a reload or a new connection shows the same.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct View {
    filter: Filter,
    page: u32,
    /// The entry that is open.
    entry: Option<u32>,
    /// The slot whose results are open.
    pub vendor: Option<usize>,
    /// Web answers are rows, and not cards.
    pub table: bool,
}

#[derive(Template, WebTemplate)]
#[template(path = "arena/run.html")]
pub struct RunView {
    page: Page,
    pub view: View,
    pub awards: Awards,
    pub try_prices: Vec<Option<Micros>>,
    pub verify_price: Option<Micros>,
    /// The entries of a query set, whose page has only the one that is open.
    glances: Vec<Glance>,
    /// By slot, what a source's terms ask to have shown.
    pub credits: Vec<Option<String>>,
    /// Absent where the whole page is drawn, which has them already.
    around: Option<Lineup>,
    balance: Micros,
}

#[derive(Template, WebTemplate)]
#[template(path = "arena/resume.html")]
pub struct Resume {
    quote: Quote,
    balance: Micros,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Extra {
    Try,
    Verify,
}

impl HtmlSafe for RunView {}

impl View {
    fn query(self) -> String {
        let filter = FILTERS.iter().find(|(filter, _)| *filter == self.filter).map_or("all", |(_, name)| name);
        let (entry, vendor) =
            (self.entry.map(|at| format!("&entry={at}")), self.vendor.map(|slot| format!("&vendor={slot}")));
        let rest: String = entry.into_iter().chain(vendor).chain(self.table.then(|| "&table=true".into())).collect();
        format!("filter={filter}&page={}{rest}", self.page)
    }

    fn filtered(self, filter: &Filter) -> Self {
        Self { filter: *filter, table: self.table, ..Self::default() }
    }

    fn turned(self, pages: i32) -> Self {
        Self { page: self.page.saturating_add_signed(pages), entry: None, ..self }
    }

    fn toggling_entry(self, index: &u32) -> Self {
        Self { entry: Some(*index).filter(|at| self.entry != Some(*at)), vendor: None, ..self }
    }

    fn toggling_vendor(self, slot: &usize) -> Self {
        Self { vendor: Some(*slot).filter(|at| self.vendor != Some(*at)), entry: None, ..self }
    }

    pub fn toggling_lane(self, slot: &usize) -> Self {
        Self { entry: self.entry, ..self.toggling_vendor(slot) }
    }

    fn as_table(self, table: &bool) -> Self {
        Self { table: *table, ..self }
    }
}

impl RunView {
    pub async fn read(app: &App, caller: Caller, id: RunId, view: View) -> Result<Self, RunError> {
        Ok(Self { around: None, ..Self::update(app, caller, id, view).await? })
    }

    /// Also redraws the fighters and the balance.
    pub(super) async fn update(app: &App, caller: Caller, id: RunId, view: View) -> Result<Self, RunError> {
        let (arena, skip) = (&app.arena, view.page.saturating_mul(PAGE_ENTRIES));
        let (mut page, mut glances) = (arena.filtered(caller, id, Filter::All, 0, 0).await?, Vec::new());
        let entry_count = page.run.plan.entry_count;
        if page.run.plan.task.family() != Family::Web || entry_count == 1 {
            page = arena.filtered(caller, id, view.filter, skip, PAGE_ENTRIES).await?;
        } else {
            if let Some(open) = view.entry.filter(|open| *open < entry_count) {
                page = arena.row(caller, id, Cell { subject: Subject::entry(open), slot: 0 }).await?;
            }
            glances = arena.glances(caller, id, view.filter, skip, PAGE_ENTRIES).await?;
        }
        let (vendors, plan) = (app.arena.vendors(Some(caller.team)).await?, &page.run.plan);
        let lineup = Lineup::of_run(&page.run, &vendors.listings(plan.task, plan.shape().required));
        Ok(Self {
            awards: page.run.awards(),
            try_prices: vendors.try_estimates(plan),
            verify_price: vendors.verify_estimate(plan),
            credits: plan.offers.iter().map(|offer| arena.catalog().vendor(&offer.vendor)?.credit.clone()).collect(),
            glances,
            around: Some(lineup),
            balance: app.arena.account(caller.team).await?.balance,
            page,
            view,
        })
    }

    pub fn lacks_credit(&self, offer: &Offer) -> bool {
        offer.tier == Tier::Platform && offer.estimate > self.balance.max(Micros::ZERO)
    }

    pub fn run(&self) -> &Run {
        &self.page.run
    }

    /// The address of one of its routes, which answers with the same view.
    pub fn url(&self, route: &str) -> String {
        format!("{}/runs/{}{route}?{}", self.path(), self.run().id, self.view.query())
    }

    pub fn result_url(&self, result: &CellResult, action: &str) -> String {
        self.url(&format!("/results/{}{action}", result.cell))
    }

    pub fn link(&self, view: View) -> String {
        format!("{}/runs/{}?{}", self.path(), self.run().id, view.query())
    }

    fn path(&self) -> &'static str {
        parts::path(&self.run().plan.task.family())
    }

    fn is_web(&self) -> bool {
        self.run().plan.task.family() == Family::Web
    }

    fn elapsed_ms(&self) -> i128 {
        self.run().working_since().map_or(0, |since| Timestamp::now().duration_since(since).as_millis().max(0))
    }

    fn headline(&self, row: &Row) -> String {
        row.answer()
            .and_then(|hit| hit.output())
            .map(|output| self.run().plan.task.headline(output))
            .unwrap_or_default()
    }

    /// Each kind of result on this page, for a matrix that has room only for symbols.
    fn legend(&self) -> Vec<Pill> {
        let called = self.page.rows.iter().flat_map(|row| &row.results).filter(|result| result.attempt().is_some());
        called.map(Pill::of_result).map(|pill| (pill.text, pill)).collect::<BTreeMap<_, _>>().into_values().collect()
    }

    fn time_left(&self) -> Option<String> {
        self.run().time_left(Timestamp::now()).map(|left| parts::duration(left.as_millis_f64().max(1e3)))
    }

    /// The first and last position on this page, from 1, and how many the filter shows.
    fn span(&self) -> (u32, u32, u32) {
        let before = self.view.page.saturating_mul(PAGE_ENTRIES);
        (
            before.saturating_add(1),
            before.saturating_add(self.page.rows.len().max(self.glances.len()) as u32),
            self.run().count(self.view.filter),
        )
    }
}

fn percent(tally: &Tally) -> u64 {
    (u64::from(tally.kept) * 100).checked_div(tally.calls().into()).unwrap_or(0)
}

pub async fn show(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids(id): Ids<RunId>,
    Params(view): Params<View>,
) -> Result<impl IntoResponse, Refusal> {
    let shown = RunView::update(&app, caller, id, view).await?;
    Ok(([("hx-replace-url", format!("{}?run={id}&{}", shown.path(), view.query()))], shown))
}

pub async fn stop(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids(id): Ids<RunId>,
    Params(view): Params<View>,
) -> Result<RunView, Refusal> {
    app.arena.stop(caller, id).await?;
    Ok(RunView::update(&app, caller, id, view).await?)
}

pub async fn plan_resume(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids(id): Ids<RunId>,
) -> Result<Resume, Refusal> {
    let quote = match app.arena.quote_resume(caller, id, None).await {
        // The new ceiling is shown before anything starts.
        Err(QuoteError::OverCeiling { estimate, .. }) => app.arena.quote_resume(caller, id, Some(estimate)).await?,
        quote => quote?,
    };
    Ok(Resume { quote, balance: app.arena.account(caller.team).await?.balance })
}

pub async fn start_resume(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids(id): Ids<RunId>,
    fields: Fields,
) -> Result<Response, Refusal> {
    let quote = fields.text("quote").parse().map_err(WebError::invalid)?;
    match app.arena.start_for(caller, id, Purpose::Resume, quote).await {
        Ok(_) => Ok(RunView::update(&app, caller, id, View::default()).await?.into_response()),
        Err(error) if error.is_stale() => {
            let fresh = plan_resume(State(app), SignedIn(caller), Ids(id)).await?;
            Ok(([("hx-retarget", "#resume"), ("hx-reswap", "innerHTML")], fresh).into_response())
        }
        Err(error) => Err(error.into()),
    }
}

pub async fn rate(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids((id, cell)): Ids<(RunId, Cell)>,
    Params(view): Params<View>,
    fields: Fields,
) -> Result<RunView, Refusal> {
    let thumb = [("up", Thumb::Up), ("down", Thumb::Down)].into_iter().find(|(name, _)| *name == fields.text("thumb"));
    app.arena.rate(caller, id, cell, thumb.map(|(_, thumb)| thumb)).await?;
    Ok(RunView::update(&app, caller, id, view).await?)
}

/// Starts a Try or a Verify, unless its price has risen above the one that was clicked.
pub async fn buy(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids((id, cell, extra)): Ids<(RunId, Cell, Extra)>,
    Params(view): Params<View>,
    fields: Fields,
) -> Result<impl IntoResponse, Refusal> {
    let quote = match extra {
        Extra::Try => app.arena.quote_try(caller, id, cell).await,
        Extra::Verify => app.arena.quote_verify(caller, id, cell).await,
    };
    let mut notice = None;
    match quote {
        Ok(quote) if fields.text("shown").parse().is_ok_and(|shown| quote.estimate() <= shown) => {
            drop(app.arena.start(caller, quote.id).await?)
        }
        Ok(quote) => {
            notice = Some(Notice::warn(format!("the price is now {}; click again to pay it", quote.estimate())))
        }
        // A second click, or another tab, has already started it.
        Err(QuoteError::CannotTry | QuoteError::CannotVerify) => {}
        Err(error) => return Err(error.into()),
    }
    let toast = notice.map(|notice| format!(r#"<hx-partial id="toast">{notice}</hx-partial>"#)).unwrap_or_default();
    Ok(Html(format!("{}{toast}", RunView::update(&app, caller, id, view).await?)))
}
