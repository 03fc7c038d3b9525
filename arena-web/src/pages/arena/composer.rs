//! Applies an edit to the draft, prices it, and starts it when that very price is clicked.

use std::ops::Add;

use arena_core::{
    Caller, Checked, Field, List, Listing, Micros, Mode, Options, Problem, Quote, QuoteError, QuoteId, Run, RunError,
    RunId, StartError, Task, Vendors,
};
use askama::Template;
use askama::filters::HtmlSafe;
use axum::extract::{Request, State};
use axum::response::{Html, IntoResponse, Response};

use sha2::{Digest, Sha256};

use super::draft::{Attached, Draft, MOST_ROWS, ROWS_AT_FIRST};
use super::lineup::Lineup;
use super::upload::{self, Upload};
use super::{mode_name, parts};
use crate::app::App;
use crate::error::WebError;
use crate::extract::{self, Fields, Visitor};
use crate::pages::Refusal;
use crate::pages::leaderboard::evidence::{Evidence, Metric, Whose};
use crate::pages::parts::Notice;

/// Enough for intervals of about ten points either way.
const SAMPLE: u32 = 100;

#[derive(Template)]
#[template(path = "arena/composer.html")]
pub struct Composer {
    pub draft: Draft,
    lineup: Lineup,
    listings: Vec<Listing>,
    vendors: Vendors,
    /// For the table of prices, where the task has a leaderboard.
    evidence: Option<Evidence>,
    is_signed_in: bool,
    is_demo: bool,
    /// It stands above a saved run, and has not been edited.
    is_of_run: bool,
    is_locked: bool,
    upload: Option<Upload>,
    problems: Vec<String>,
    price: Price,
    /// The ceiling of a Battle on a sample, for a list that is long enough.
    sample_price: Option<Micros>,
}

/// What the Run button can do.
enum Price {
    /// Ask for one.
    Unknown,
    /// Nothing, until the input is mended.
    Blocked,
    OverCeiling {
        estimate: Micros,
        ceiling: Micros,
    },
    Quoted {
        quote: Box<Quote>,
        balance: Micros,
    },
}

/// The parts of the composer that an edit may have changed. What the user is typing in is left alone.
#[derive(Template)]
#[template(path = "arena/update.html")]
struct Update<'a> {
    composer: &'a Composer,
    redraws: Redraws,
}

#[derive(Clone, Copy, PartialEq)]
enum Redraws {
    Price,
    Entries,
    Everything,
}

impl HtmlSafe for Composer {}

impl Composer {
    pub async fn unpriced(
        app: &App,
        caller: Option<Caller>,
        draft: Draft,
        run: Option<&Run>,
    ) -> Result<Self, WebError> {
        let team = caller.map(|caller| caller.team);
        let vendors = app.arena.vendors(team).await?;
        let listings = vendors.listings(draft.task, run.map_or(draft.typed_shape(), |run| run.plan.shape()).required);
        let evidence = match run.is_none() && !draft.is_web() && draft.task.is_ranked() {
            true => Some(Evidence::read(app, Whose::Best(team), draft.task, draft.typed_shape()).await?),
            false => None,
        };
        Ok(Self {
            evidence,
            lineup: run.map_or_else(|| Lineup::of_draft(&draft, &listings), |run| Lineup::of_run(run, &listings)),
            draft,
            listings,
            vendors,
            is_signed_in: caller.is_some(),
            is_demo: app.is_demo(),
            is_of_run: run.is_some(),
            is_locked: run.is_some_and(Run::is_in_progress),
            upload: None,
            problems: Vec::new(),
            price: Price::Unknown,
            sample_price: None,
        })
    }

    /// Does what a button in the form asks for.
    fn edit(&mut self, form: &Fields) -> Redraws {
        let (verb, object) = form.text("do").split_once(':').unwrap_or((form.text("do"), ""));
        let (draft, row) = (&mut self.draft, object.parse().unwrap_or(0));
        match verb {
            "add" => draft.add_row(),
            "remove" => draft.remove_row(row),
            "unfold" => draft.shows_all = !draft.shows_all,
            "detach" => draft.list = None,
            "paste" => {
                let refusal = draft.paste(row, form.text("clipboard")).err();
                self.problems.extend(refusal.map(|error| format!("nothing was pasted: {error}")));
            }
            "ceiling" => object.clone_into(&mut draft.ceiling),
            "all" => draft.vendors = Some(self.lineup.ids(false)),
            "cheapest" => draft.order.clear(),
            "earlier" | "later" => {
                draft.order = self.lineup.ids(false);
                let (at, last) = (draft.order.iter().position(|id| id == object), draft.order.len().saturating_sub(1));
                at.inspect(|at| {
                    draft.order.swap(*at, if verb == "later" { last.min(at + 1) } else { at.saturating_sub(1) })
                });
            }
            _ => {}
        }
        self.lineup = Lineup::of_draft(&self.draft, &self.listings);
        match verb {
            "restore" => Redraws::Everything,
            "add" | "remove" | "unfold" | "detach" | "paste" => Redraws::Entries,
            _ if self.draft.list.is_some() || form.text("shape") != form.text("input") => Redraws::Entries,
            _ => Redraws::Price,
        }
    }

    async fn list(&mut self, app: &App, caller: Option<Caller>) -> Result<Option<List>, WebError> {
        let draft = self.draft.clone();
        let (upload, list) = match (&mut self.draft.list, caller) {
            (Some(Attached::Run { id, entry_count }), Some(caller)) => {
                let list = app.arena.list(caller, *id).await?;
                *entry_count = list.entries().len() as u32;
                let fits = list.task() == draft.task && (draft.is_web() || list.shape() == draft.shape);
                (None, if fits { Ok(list) } else { Err(vec!["that run's list has another input type".into()]) })
            }
            (Some(Attached::Run { .. }), None) => return Err(RunError::NotFound.into()),
            _ => extract::blocking(move || Ok(check(&draft))).await?,
        };
        self.upload = upload;
        if let Some(list) = list.as_ref().ok().filter(|list| list.shape() != self.draft.typed_shape()) {
            self.listings = self.vendors.listings(list.task(), list.shape().required);
            self.lineup = Lineup::of_draft(&self.draft, &self.listings);
            if let Some(evidence) = &mut self.evidence {
                *evidence =
                    Evidence::read(app, Whose::Best(caller.map(|it| it.team)), list.task(), list.shape()).await?;
            }
        }
        Ok(list.map_err(|problems| self.problems.extend(problems)).ok())
    }

    async fn quote(&mut self, app: &App, caller: Caller, list: &List) -> Result<Price, WebError> {
        let chosen = self.lineup.ids(true);
        let refusal = match self.draft.options(chosen.clone()) {
            _ if self.lineup.fighters.is_empty() => return Ok(Price::Blocked),
            _ if chosen.is_empty() => "switch on at least one vendor".to_owned(),
            Err(mistake) => mistake,
            Ok(options) => match app.arena.quote(caller, list, &options).await {
                Ok(quote) => {
                    let balance = app.arena.account(caller.team).await?.balance;
                    return Ok(Price::Quoted { quote: Box::new(quote), balance });
                }
                Err(QuoteError::OverCeiling { estimate, ceiling }) => {
                    return Ok(Price::OverCeiling { estimate, ceiling });
                }
                Err(QuoteError::Run(error)) => return Err(error.into()),
                Err(error) => error.to_string(),
            },
        };
        self.problems.push(refusal);
        Ok(Price::Blocked)
    }

    /// Scores play no part in the advice, so none is bought.
    fn sample_options(&self, list: &List) -> Option<Options> {
        let vendors =
            Some(self.lineup.ids(true)).filter(|ids| ids.len() > 1 && list.entries().len() >= 2 * SAMPLE as usize)?;
        Some(Options { vendors: Some(vendors), verify: self.draft.verify, sample: Some(SAMPLE), ..Options::default() })
    }

    /// Prices a sample, and starts it if it was asked for at no less than that price.
    async fn sample(
        &mut self,
        app: &App,
        caller: Caller,
        list: &List,
        form: &Fields,
    ) -> Result<Option<RunId>, WebError> {
        let Some(options) = self.sample_options(list) else { return Ok(None) };
        let (quote, ceiling) = (app.arena.preview(caller, list, &options).await, self.draft.ceiling.parse());
        self.sample_price = quote.ok().map(|quote| quote.sample_ceiling().min(ceiling.unwrap_or(Micros::MAX)));
        let is_agreed = |price: &Micros| {
            form.text("do") == "sample" && form.text("sample_price").parse().is_ok_and(|shown| *price <= shown)
        };
        let Some(price) = self.sample_price.filter(is_agreed) else { return Ok(None) };
        let quote = app.arena.quote(caller, list, &Options { max_cost: Some(price), ..options }).await?;
        Ok(Some(app.arena.start(caller, quote.id).await?.id))
    }

    /// Stands for everything that a price depends on.
    fn digest(&self) -> String {
        let Draft { task, rows, list, hints, skips_problems, .. } = &self.draft;
        let options = self.draft.options(self.lineup.ids(true));
        let digest = Sha256::new_with_prefix(format!("{task} {rows:?} {hints:?} {skips_problems} {options:?}"));
        let digest = match list {
            Some(Attached::File { bytes, .. }) => digest.chain_update(bytes),
            // A browser may send its line breaks back in another form.
            Some(Attached::Pasted(text)) => {
                text.split(['\r', '\n']).filter(|it| !it.is_empty()).fold(digest, Digest::chain_update)
            }
            Some(Attached::Run { id, .. }) => digest.chain_update(id.to_string()),
            None => digest,
        };
        hex::encode(digest.finalize())
    }

    /// The most that checking one contact can cost, if anyone can check.
    fn check_price(&self) -> Option<Micros> {
        self.vendors.verifiers(self.draft.task, None).ok()?.iter().map(|offer| offer.estimate).reduce(Add::add)
    }

    /// The vendors that are switched on, each with the most that the quote allows it.
    fn priced(&self) -> Vec<(&Listing, Option<Micros>)> {
        let most = |listing: &Listing| match &self.price {
            Price::Quoted { quote, .. } => quote
                .lines()
                .find(|(offer, _)| offer.vendor == listing.offer.vendor)
                .map(|(offer, calls)| offer.estimate * calls),
            _ => None,
        };
        let on = self.lineup.ids(true);
        let on = on.iter().filter_map(|id| self.listings.iter().find(|listing| listing.offer.vendor == *id));
        on.map(|listing| (listing, most(listing))).collect()
    }

    /// The columns of evidence. Validity has one only if a vendor that is switched on has a figure.
    fn metrics(&self) -> Vec<Metric> {
        let Some(evidence) = &self.evidence else { return Vec::new() };
        let has_validity = self.lineup.chosen().any(|it| evidence.value(&Metric::Validity, &it.offer).is_some());
        [Metric::HitRate, Metric::Time].into_iter().chain(has_validity.then_some(Metric::Validity)).collect()
    }

    fn keyless(&self) -> Vec<&Listing> {
        self.listings.iter().filter(|listing| listing.lacks_key).collect()
    }

    /// The tasks that can run as things stand, if this one cannot.
    fn alternatives(&self) -> Vec<Task> {
        let can_run =
            |task: &Task| self.vendors.listings(*task, task.shapes()[0].required).iter().any(|it| it.is_default);
        self.draft.task.family().tasks().filter(can_run).collect()
    }
}

fn check(draft: &Draft) -> (Option<Upload>, Result<List, Vec<String>>) {
    let bytes = match &draft.list {
        Some(Attached::File { bytes, .. }) => &bytes[..],
        Some(Attached::Pasted(text)) => text.as_bytes(),
        _ => {
            let rows = draft.rows.iter().map(|row| draft.shape.fields().map(|field| field.name()).zip(row));
            let list = Checked::typed(draft.task, rows).map_err(|error| vec![error.to_string()]).and_then(|checked| {
                let problems = checked.problems().iter().filter_map(|problem| told(draft, problem)).collect();
                checked.into_list().map_err(|_| problems)
            });
            return (None, list);
        }
    };
    let (upload, list) = upload::read(draft, bytes);
    (Some(upload), list.map_err(|problem| vec![problem]))
}

/// Web Arena has one row, so its problems need no row number, and an empty field needs no telling.
fn told(draft: &Draft, problem: &Problem) -> Option<String> {
    match problem.message.split_once(": ") {
        _ if !draft.is_web() => Some(problem.to_string()),
        _ if draft.typed().trim().is_empty() => None,
        Some((field, cause)) if field == draft.shape.required[0].name() => Some(cause.to_owned()),
        _ => Some(problem.message.clone()),
    }
}

pub async fn compose(State(app): State<App>, Visitor(caller): Visitor, request: Request) -> Result<Response, Refusal> {
    let is_on_run = request
        .headers()
        .get("hx-current-url")
        .and_then(|url| url.to_str().ok())
        .is_some_and(|url| url.contains("run="));
    let form = Fields::of_upload(request, caller.is_some()).await?;
    let (mut composer, mut refusal) = (Composer::unpriced(&app, caller, Draft::of_form(&form)?, None).await?, None);
    let (is_run, is_unchanged) = (form.text("do") == "run", form.text("digest") == composer.digest());
    // The quote is started only if nothing has been changed since its price was shown.
    if let (Some(caller), true, Ok(quote)) = (caller, is_run && is_unchanged, form.text("quote").parse()) {
        match start(&app, caller, quote).await {
            Ok(started) => return Ok(started),
            Err(why) => refusal = why,
        }
    }
    let redraws = composer.edit(&form);
    composer.price = match (composer.list(&app, caller).await?, caller) {
        (Some(list), Some(caller)) => match composer.sample(&app, caller, &list, &form).await? {
            Some(id) => return Ok([("hx-redirect", format!("/advice/{id}"))].into_response()),
            None => composer.quote(&app, caller, &list).await?,
        },
        (Some(_), None) => Price::Unknown,
        (None, _) => Price::Blocked,
    };
    // One search costs the same whatever its words, so Enter need not wait for its price to be shown again.
    if let (Price::Quoted { quote, .. }, Some(caller)) = (&composer.price, caller)
        && is_run
        && !is_unchanged
        && composer.draft.is_web()
        && quote.plan.entry_count == 1
        && form.text("shown").parse().is_ok_and(|shown| quote.estimate() == shown)
    {
        match start(&app, caller, quote.id).await {
            Ok(started) => return Ok(started),
            Err(why) => refusal = why,
        }
    }
    composer.problems.extend(refusal);
    let is_new_page = is_on_run || form.text("shape") != form.text("input");
    let address = [(if is_new_page { "hx-push-url" } else { "hx-replace-url" }, composer.draft.address())];
    Ok((address, Html(Update { composer: &composer, redraws }.to_string())).into_response())
}

/// The way to the run, or what to say instead if the composer will not say it by itself.
async fn start(app: &App, caller: Caller, quote: QuoteId) -> Result<Response, Option<String>> {
    match app.arena.start(caller, quote).await {
        Ok(run) => {
            Ok([("hx-redirect", format!("{}?run={}", parts::path(&run.plan.task.family()), run.id))].into_response())
        }
        Err(StartError::InsufficientCredit { .. }) => Err(None),
        Err(error) if error.is_stale() => {
            Err(Some("that price was out of date; check the new one, and click again".into()))
        }
        Err(error) => Err(Some(WebError::from(error).detail)),
    }
}
