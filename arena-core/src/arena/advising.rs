//! Advice from a Battle, and the rest of a list whose sample that Battle was.

use std::collections::HashMap;

use super::reading::read_entries;
use super::{AdviceError, Arena, QuoteError};
use crate::advisor::{Advice, Case, Choice};
use crate::attempt::Subject;
use crate::id::{Caller, RunId};
use crate::list::List;
use crate::money::Micros;
use crate::origin::Origin;
use crate::plan::{Mode, Options, Plan};
use crate::quote::Quote;
use crate::recipe::Recipe;
use crate::run::Run;
use crate::sheet::Part;
use crate::store::{self, Changes, Snapshot, StoreError};
use crate::task::Family;

const BATCH: usize = 2_048;
/// The ceiling is this much above the top of the forecast, so that calls in flight have room.
const HEADROOM: f64 = 1.1;

impl Arena {
    /// Says which vendors to buy and in what order, from a Battle over a list that has ended. It spends nothing.
    pub async fn advise(&self, caller: Caller, id: RunId) -> Result<Advice, AdviceError> {
        let mut snapshot = self.engine.store.read().await?;
        let run = self.started_run(&mut *snapshot, caller, id).await?;
        match run.plan.mode {
            _ if run.plan.task.family() == Family::Model => return Err(AdviceError::Models),
            Mode::Waterfall => return Err(AdviceError::Waterfall),
            Mode::Battle if run.is_running() => return Err(AdviceError::StillRunning),
            Mode::Battle => {}
        }
        let (known, mut cases) = (known_answers(&mut *snapshot, &run).await?, Vec::new());
        for start in (0..run.plan.entry_count).step_by(BATCH) {
            let trails = snapshot.trails_in(id, Subject::entries(start..start + BATCH as u32)).await?;
            let expected = |subject: &Subject| Some(known.get(&subject.index()?)?.as_str());
            cases.extend(trails.iter().map(|(subject, trail)| Case::new(&run.plan, trail, expected(subject))));
        }
        drop(snapshot);
        let advice = tokio::task::spawn_blocking(move || Advice::new(&run.plan, &cases)).await;
        advice.map_err(|error| StoreError::Unavailable(std::sync::Arc::new(error)))?
    }

    /// Prices the entries that a sample left, as a Waterfall in an order of its advice. Only one such quote can ever be started.
    ///
    /// Without `max_cost`, the ceiling is a little above the forecast.
    pub async fn quote_rest(
        &self,
        caller: Caller,
        sample: RunId,
        choice: &Choice,
        max_cost: Option<Micros>,
    ) -> Result<Quote, QuoteError> {
        let (quote, list) = self.price_rest(caller, sample, choice).await?;
        let changes = Changes { lists: vec![(quote.run, list.entries().clone())], ..Changes::default() };
        self.save(Quote { ceiling: max_cost.unwrap_or(quote.ceiling), ..quote }, changes).await
    }

    /// The same figures, without a quote that can be started.
    pub async fn preview_rest(&self, caller: Caller, sample: RunId, choice: &Choice) -> Result<Quote, QuoteError> {
        Ok(self.price_rest(caller, sample, choice).await?.0)
    }

    async fn price_rest(&self, caller: Caller, sample: RunId, choice: &Choice) -> Result<(Quote, List), QuoteError> {
        let mut snapshot = self.engine.store.read().await?;
        let run = self.started_run(&mut *snapshot, caller, sample).await?;
        let left = run.plan.unsampled().ok_or(QuoteError::Invalid("this run is not the sample of a longer list"))?;
        if run.rest.is_some() {
            return Err(QuoteError::Invalid("the rest of this list has been run already"));
        }
        let entries = read_entries(&mut *snapshot, &run, run.plan.entry_count..run.plan.entry_count + left).await?;
        drop(snapshot);
        let list = List::stored(&run.plan, entries, None);
        let mut quote =
            self.price(caller, &list, &Options { max_cost: None, ..choice.recipe(&run.plan).options() }).await?;
        if let Some(left_out) = quote
            .dropped
            .iter()
            .find(|it| choice.order.contains(&it.vendor) && quote.plan.offers.len() < choice.order.len())
        {
            return Err(QuoteError::NoVendors(crate::Dropped::summarize(std::slice::from_ref(left_out))));
        }
        let roomy = Micros((choice.forecast.cost.high * HEADROOM) as i64).rounded();
        quote.ceiling = roomy.min(quote.estimate()).max(quote.opening_estimate());
        quote.plan.origin = Some(Origin::Rest { sample, forecast: choice.forecast });
        Ok((quote, list))
    }
}

impl Choice {
    /// The Waterfall that it stands for, given the plan of the Battle that it came from.
    pub fn recipe(&self, battle: &Plan) -> Recipe {
        let verifiers = battle.verify.then(|| battle.verifiers.iter().map(|offer| offer.vendor.clone()).collect());
        Recipe {
            task: battle.task,
            vendors: self.order.clone(),
            verify: battle.verify,
            until_valid: battle.verify,
            verifiers,
        }
    }
}

/// The `expected` column of a run's file, by entry.
async fn known_answers(snapshot: &mut dyn Snapshot, run: &Run) -> store::Result<HashMap<u32, String>> {
    let mut known = HashMap::new();
    let sample = run.plan.sample();
    let Some(layout) = sample.map_or(run.plan.layout, |sample| sample.layout) else { return Ok(known) };
    let header = snapshot.lines(run.id, layout.header..layout.header + 1).await?.pop();
    let Some(column) = header.and_then(|header| header.expected_column()) else { return Ok(known) };
    for start in (0..layout.lines).step_by(BATCH) {
        for line in snapshot.lines(run.id, start..start + BATCH as u32).await? {
            let (Part::Entry { index, .. } | Part::Repeat(index)) = line.part else { continue };
            let index = sample.map_or(Some(index), |sample| Some(sample.positions.binary_search(&index).ok()? as u32));
            if let Some((index, text)) = index.zip(line.cell(column)) {
                known.entry(index).or_insert_with(|| text.to_owned());
            }
        }
    }
    Ok(known)
}
