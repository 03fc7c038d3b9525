//! Making quotes. None of this reserves credit or calls a vendor.

use std::collections::BTreeMap;

use super::reading::{read_row, read_trails};
use super::{Arena, QuoteError};
use crate::attempt::Cell;
use crate::chat::Setup;
use crate::comparison::MOST_MODELS;
use crate::entry::Field;
use crate::id::{Caller, QuoteId, RunId};
use crate::list::List;
use crate::money::Micros;
use crate::origin::{Origin, Sample};
use crate::output::Finding;
use crate::plan::{Dropped, MOST_VENDORS, Options, Plan, Slots};
use crate::quote::{Calls, Purpose, Quote};
use crate::results::Verification;
use crate::run::{Closure, Run};
use crate::store::{Changes, Lock};
use crate::task::Task;
use crate::vendors::Repriced;

/// Per user. Pages quote as people type, so the oldest make way.
const MOST_UNSTARTED_QUOTES: u32 = 100;

impl Arena {
    /// Prices a list. The quote can be [started](Arena::start) for five minutes.
    pub async fn quote(&self, caller: Caller, list: &List, options: &Options) -> Result<Quote, QuoteError> {
        let quote = self.price(caller, list, options).await?;
        let (run, files) = (quote.run, &options.chat.attachments);
        let changes = Changes {
            lists: vec![(
                run,
                quote.plan.sample().map_or(list.entries().clone(), |sample| sample.arrange(list.entries())),
            )],
            sheets: list.source().map(|source| (run, source.lines.clone())).into_iter().collect(),
            attachments: (quote.plan.chat.is_some() && !files.is_empty())
                .then(|| (run, files.clone()))
                .into_iter()
                .collect(),
            ..Changes::default()
        };
        Ok(self.save(quote, changes).await?.redacted())
    }

    /// The same figures without keeping the list, and so without a quote that can be started or a refusal for the ceiling.
    pub async fn preview(&self, caller: Caller, list: &List, options: &Options) -> Result<Quote, QuoteError> {
        Ok(self.price(caller, list, options).await?.redacted())
    }

    pub(super) async fn price(&self, caller: Caller, list: &List, options: &Options) -> Result<Quote, QuoteError> {
        let (task, entries) = (list.task(), list.entries());
        let vendors = self.vendors(Some(caller.team)).await?;
        let chat = (task == Task::Chat)
            .then(|| Setup::new(&options.chat, entries))
            .transpose()
            .map_err(QuoteError::Invalid)?;
        let (mut offers, dropped) = match &chat {
            Some(setup) => (vendors.line_up_models(setup, options.vendors.as_deref())?, Vec::new()),
            None => vendors.line_up(task, list.shape(), options.vendors.as_deref())?,
        };
        if chat.is_some() && entries.len() == 1 && offers.len() > MOST_MODELS {
            return Err(QuoteError::Invalid("one prompt can be put to at most four models"));
        }
        if offers.is_empty() {
            return Err(QuoteError::NoVendors(Dropped::summarize(&dropped)));
        }
        let sample = options
            .sample
            .map(|size| Sample::draw(list, size, &mut rand::rng()))
            .transpose()
            .map_err(QuoteError::Invalid)?;
        options.arrange(task, &mut offers, &mut rand::rng());
        let is_verified = options.verify || options.until_valid;
        let verifiers = if is_verified { vendors.verifiers(task, options.verifiers.as_deref())? } else { Vec::new() };
        let judges =
            if options.quality { vendors.judges(task, offers.len(), options.judge.as_deref())? } else { Vec::new() };
        let plan = Plan {
            judges,
            chat: chat.map(Box::new),
            has_expected: entries.iter().any(|entry| entry.get(Field::Expected).is_some()),
            task,
            mode: options.mode(),
            offers,
            verify: !verifiers.is_empty(),
            until_valid: options.until_valid && !verifiers.is_empty(),
            verifiers,
            entry_count: options.sample.unwrap_or(entries.len() as u32),
            first_entry: entries[sample.as_ref().map_or(0, |sample| sample.positions[0] as usize)].opening(),
            layout: list.source().map(|source| source.layout).filter(|_| sample.is_none()),
            origin: sample.map(Origin::Sample),
            salt: rand::random(),
        };
        if plan.slots().count() > MOST_VENDORS {
            return Err(QuoteError::TooManyVendors(if plan.judges.is_empty() {
                MOST_VENDORS
            } else {
                (MOST_VENDORS - 1) / 2
            }));
        }
        if options.until_valid && task.verifier().is_some() && !plan.verify {
            return Err(QuoteError::NoVerifiers);
        }
        let (run, calls) = (RunId::random(), Calls::owed(&plan, Slots::ALL, &BTreeMap::new()));
        let ceiling = options.max_cost.unwrap_or(self.engine.limits.run_ceiling);
        Ok(Quote { id: run.into(), dropped, ceiling, ..self.draft(caller, run, Purpose::Start, plan, calls) })
    }

    /// Prices the cells and checks of an ended run that were never dispatched, at today's prices.
    ///
    /// Without `max_cost` the ceiling is what the run left of its own, so that a run and its Resume
    /// together keep to it. If that ceiling is what ended the run, the Resume gets a new one as large.
    pub async fn quote_resume(&self, caller: Caller, id: RunId, max_cost: Option<Micros>) -> Result<Quote, QuoteError> {
        let mut snapshot = self.engine.store.read().await?;
        let run = self.started_run(&mut *snapshot, caller, id).await?;
        in_the_open(&run)?;
        if !run.can_resume() {
            return Err(if run.is_running() { QuoteError::StillRunning } else { QuoteError::NothingToResume });
        }
        let trails = read_trails(&mut *snapshot, &run).await?;
        drop(snapshot);

        let Repriced { plan, open } = self.vendors(Some(caller.team)).await?.reprice(&run.plan);
        let gone = plan.slots().enumerate().filter(|(slot, _)| !open.contains(*slot));
        let dropped: Vec<_> = gone.map(|(_, offer)| Dropped::new(offer, &Closure::Unavailable.to_string())).collect();
        let usual = match run.cut_short() {
            Some(Closure::Ceiling) => run.ceiling.max(self.engine.limits.run_ceiling),
            _ => run.unspent,
        };
        let calls = Calls::owed(&plan, open, &trails);
        let quote = Quote {
            dropped,
            ceiling: max_cost.unwrap_or(usual),
            ..self.draft(caller, id, Purpose::Resume, plan, calls)
        };
        if !quote.has_first_call() {
            return Err(QuoteError::NoVendors(Dropped::summarize(&quote.dropped)));
        }
        self.save(quote, Changes::default()).await
    }

    /// Prices one cell that the run left uncalled, with its check if the run verifies. It is apart from the run's ceiling.
    pub async fn quote_try(&self, caller: Caller, id: RunId, cell: Cell) -> Result<Quote, QuoteError> {
        let mut snapshot = self.engine.store.read().await?;
        let run = self.started_run(&mut *snapshot, caller, id).await?;
        in_the_open(&run)?;
        if !read_row(&mut *snapshot, &run, cell).await?.results[cell.slot].can_try {
            return Err(QuoteError::CannotTry);
        }
        let trail = snapshot.trails(&[(id, cell.subject)]).await?.pop().map(|(.., trail)| trail).unwrap_or_default();
        drop(snapshot);

        let repriced = self.vendors(Some(caller.team)).await?.reprice(&run.plan);
        let keyless = || QuoteError::NoVendors(format!("{} has no key any more", run.plan.offer(cell.slot).name));
        let calls = Calls::once(&repriced.plan, repriced.tried(cell.slot, &trail).ok_or_else(keyless)?);
        self.save(self.draft(caller, id, Purpose::Try(cell), repriced.plan, calls), Changes::default()).await
    }

    /// Prices the check of the email or phone number in a hit. One that the run has already checked is free.
    pub async fn quote_verify(&self, caller: Caller, id: RunId, cell: Cell) -> Result<Quote, QuoteError> {
        let mut snapshot = self.engine.store.read().await?;
        let run = self.started_run(&mut *snapshot, caller, id).await?;
        let result = read_row(&mut *snapshot, &run, cell).await?.results.swap_remove(cell.slot);
        let output = match result.output() {
            Some(output) if result.can_verify => output,
            Some(output) if run.plan.task.contact(output).is_some_and(|contact| contact.is_err()) => {
                return Err(QuoteError::Uncheckable(Verification::NO_COUNTRY));
            }
            _ => return Err(QuoteError::CannotVerify),
        };
        let contact = Finding::of(&run.plan, cell.slot, output).0.mark;
        let mut trail = snapshot.trails(&[(id, contact)]).await?.pop().map(|(.., trail)| trail).unwrap_or_default();
        drop(snapshot);

        let repriced = self.vendors(Some(caller.team)).await?.reprice_for_verify(&run.plan);
        let Repriced { plan, open } = repriced.ok_or(QuoteError::NoVerifiers)?;
        trail.enlist(cell, plan.verifier_slots().within(open), &plan);
        let calls = Calls::once(&plan, trail.owed(&plan));
        self.save(self.draft(caller, id, Purpose::Verify(cell), plan, calls), Changes::default()).await
    }

    /// A quote whose ceiling is its own estimate.
    fn draft(&self, caller: Caller, run: RunId, purpose: Purpose, plan: Plan, calls: Calls) -> Quote {
        let (id, created_at, (dropped, ceiling, started)) = (QuoteId::random(), self.engine.now(), Default::default());
        let quote = Quote { id, run, caller, purpose, plan, dropped, ceiling, created_at, started, calls };
        Quote { ceiling: quote.estimate(), ..quote }
    }

    pub(super) async fn save(&self, quote: Quote, mut changes: Changes) -> Result<Quote, QuoteError> {
        quote.check_ceiling()?;
        let mut transaction = self.engine.store.write().await?;
        transaction.lock(&[Lock::User(quote.caller.user)]).await?;
        changes.retired_quotes = transaction.unstarted_quotes(quote.caller.user, MOST_UNSTARTED_QUOTES - 1).await?;
        changes.quotes.push(quote.clone());
        transaction.commit(changes).await?;
        Ok(quote)
    }
}

impl Quote {
    pub(super) fn check_ceiling(&self) -> Result<(), QuoteError> {
        let (estimate, ceiling) = (self.opening_estimate(), self.ceiling);
        if estimate > ceiling { Err(QuoteError::OverCeiling { estimate, ceiling }) } else { Ok(()) }
    }
}

/// The price of one model's call would say which model it is.
fn in_the_open(run: &Run) -> Result<(), QuoteError> {
    if run.hidden().is_empty() { Ok(()) } else { Err(QuoteError::Invalid("reveal the comparison's models first")) }
}
