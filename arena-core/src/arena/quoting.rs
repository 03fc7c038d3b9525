//! Making quotes. None of this reserves credit or calls a vendor.

use std::collections::BTreeMap;

use super::{Arena, QuoteError};
use crate::attempt::Subject;
use crate::id::{Caller, QuoteId, RunId};
use crate::list::List;
use crate::money::Micros;
use crate::plan::{Dropped, MOST_VENDORS, Offer, Options, Plan, Slots};
use crate::quote::{Calls, Purpose, Quote};
use crate::roster::Listing;
use crate::run::{Closure, Run};
use crate::store::{self, Changes, Lock, Snapshot};
use crate::trail::{Trail, wants};

/// Per user. Pages quote as people type, so the oldest make way.
const MOST_UNSTARTED_QUOTES: u32 = 100;

impl Arena {
    /// Prices a list. The quote can be [started](Arena::start) for five minutes.
    pub async fn quote(&self, caller: Caller, list: &List, options: &Options) -> Result<Quote, QuoteError> {
        let (mut offers, dropped) = self.line_up(caller, list, options.vendors.as_deref())?;
        options.arrange(&mut offers, &mut rand::rng());
        let entries = list.entries();
        let (entry_count, first_entry) = (entries.len() as u32, entries[0].clone());
        let plan = Plan { task: list.task(), mode: options.mode, offers, entry_count, first_entry };
        let run = RunId::random();
        let quote = Quote {
            id: run.into(),
            run,
            caller,
            purpose: Purpose::Start,
            calls: Calls::count(plan.offers.len(), Slots::default(), wants(&plan, &BTreeMap::new())),
            plan,
            dropped,
            ceiling: options.max_cost.unwrap_or(self.engine.limits.run_ceiling),
            created_at: self.engine.now(),
            started: false,
        };
        self.save(quote, Changes { lists: vec![(run, entries.clone())], ..Changes::default() }).await
    }

    /// Prices the cells of an ended run that were never dispatched, at today's prices.
    ///
    /// Without `max_cost` the ceiling is what the run left of its own, so that a run and its Resume
    /// together keep to it. If that ceiling is what ended the run, the Resume gets a new one as large.
    pub async fn quote_resume(&self, caller: Caller, id: RunId, max_cost: Option<Micros>) -> Result<Quote, QuoteError> {
        let mut snapshot = self.engine.store.read().await?;
        let run = self.started_run(&mut *snapshot, caller, id).await?;
        if !run.can_resume() {
            return Err(if run.is_running() { QuoteError::StillRunning } else { QuoteError::NothingToResume });
        }
        let trails = trails(&mut *snapshot, &run).await?;
        drop(snapshot);

        let (mut plan, mut dropped, mut unavailable) = (run.plan.clone(), Vec::new(), Slots::default());
        let fields = plan.fields();
        for (slot, offer) in plan.offers.iter_mut().enumerate() {
            let route = self.engine.roster.route(caller.team, &offer.vendor, plan.task, &fields);
            match route.filter(|route| route.offer.endpoint == offer.endpoint) {
                Some(route) => offer.clone_from(&route.offer),
                None => {
                    unavailable = unavailable.with(slot);
                    dropped.push(drop_offer(offer, &Closure::Unavailable.to_string()));
                }
            }
        }
        let usual = match run.cut_short() {
            Some(Closure::Ceiling) => run.ceiling.max(self.engine.limits.run_ceiling),
            _ => run.unspent,
        };
        let quote = Quote {
            id: QuoteId::random(),
            run: id,
            caller,
            purpose: Purpose::Resume { version: run.version },
            calls: Calls::count(plan.offers.len(), unavailable, wants(&plan, &trails)),
            plan,
            dropped,
            ceiling: max_cost.unwrap_or(usual),
            created_at: self.engine.now(),
            started: false,
        };
        if quote.lines().next().is_none() {
            return Err(QuoteError::NoVendors(Dropped::summarize(&quote.dropped)));
        }
        self.save(quote, Changes::default()).await
    }

    /// The vendors that can join, in the order they were named, and those that cannot.
    fn line_up(
        &self,
        caller: Caller,
        list: &List,
        chosen: Option<&[String]>,
    ) -> Result<(Vec<Offer>, Vec<Dropped>), QuoteError> {
        let listings = self.engine.roster.listings(Some(caller.team), list.task(), list.shape().required);
        let serving: Vec<_> = listings.iter().map(|listing| listing.offer.vendor.clone()).collect();
        let (mut offers, mut dropped) = (Vec::<Offer>::new(), Vec::<Dropped>::new());
        for name in chosen.unwrap_or(&serving) {
            let is_repeat =
                offers.iter().any(|offer| offer.vendor == *name) || dropped.iter().any(|left| left.vendor == *name);
            match (listings.iter().find(|listing| listing.offer.vendor == *name), self.catalog().vendor(name)) {
                _ if is_repeat => {}
                (Some(Listing { offer, unavailable: None }), _) => offers.push(offer.clone()),
                (Some(Listing { offer, unavailable: Some(why) }), _) => dropped.push(drop_offer(offer, why)),
                (None, Some(vendor)) => {
                    let endpoint = vendor.endpoints.iter().find(|endpoint| endpoint.task == list.task());
                    let endpoint = endpoint.map_or(name, |endpoint| &endpoint.id).clone();
                    let why = format!("it does not serve {} from {}", list.task(), list.shape());
                    dropped.push(Dropped { vendor: name.clone(), endpoint, why });
                }
                (None, None) => return Err(QuoteError::UnknownVendor { name: name.clone(), serving }),
            }
        }
        match offers.len() {
            0 => Err(QuoteError::NoVendors(Dropped::summarize(&dropped))),
            1..=MOST_VENDORS => Ok((offers, dropped)),
            _ => Err(QuoteError::TooManyVendors(MOST_VENDORS)),
        }
    }

    async fn save(&self, quote: Quote, mut changes: Changes) -> Result<Quote, QuoteError> {
        if quote.opening_estimate() > quote.ceiling {
            return Err(QuoteError::OverCeiling { estimate: quote.opening_estimate(), ceiling: quote.ceiling });
        }
        let mut transaction = self.engine.store.write().await?;
        transaction.lock(&[Lock::User(quote.caller.user)]).await?;
        changes.retired_quotes = transaction.unstarted_quotes(quote.caller.user, MOST_UNSTARTED_QUOTES - 1).await?;
        changes.quotes.push(quote.clone());
        transaction.commit(changes).await?;
        Ok(quote)
    }
}

pub(super) async fn trails(snapshot: &mut dyn Snapshot, run: &Run) -> store::Result<BTreeMap<Subject, Trail>> {
    Ok(snapshot.trails_in(run.id, Subject::entry(0)..Subject::entry(run.plan.entry_count)).await?.into_iter().collect())
}

fn drop_offer(offer: &Offer, why: &str) -> Dropped {
    Dropped { vendor: offer.vendor.clone(), endpoint: offer.endpoint.clone(), why: why.to_owned() }
}
