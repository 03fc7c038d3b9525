//! The facade with scripted vendors, on tokio's paused clock.

mod access;
mod admission;
mod awards;
mod exporting;
mod extras;
mod faults;
mod feedback;
mod judging;
mod keys;
mod ranking;
mod reading;
mod running;
mod verifying;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::catalog::{Catalog, Endpoint, Needs, Vendor};
use crate::provider::{Call, Fault, Outcome, Provider, Reply, async_trait};
use crate::store::MemoryStore;
use crate::*;

const ME: Caller = Caller::OWNER;

/// Given the number in an entry and how often this vendor has seen it, the reply and the milliseconds it takes.
type Script = Arc<dyn Fn(usize, usize) -> (Reply, u64) + Send + Sync>;

struct Scripted {
    id: &'static str,
    script: Script,
    log: Arc<Mutex<Vec<(&'static str, usize)>>>,
}

#[async_trait]
impl Provider for Scripted {
    async fn call(&self, call: Call<'_>) -> Reply {
        let index = call.entry.label().trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap();
        let seen = self.log.lock().unwrap().iter().filter(|call| **call == (self.id, index)).count();
        self.log.lock().unwrap().push((self.id, index));
        let (reply, millis) = (self.script)(index, seen);
        sleep(Duration::from_millis(millis)).await;
        reply
    }
}

fn answer(output: serde_json::Value) -> Reply {
    Outcome::Answered(serde_json::from_value(output).unwrap()).into()
}

/// The address with this number.
fn found(number: usize) -> Reply {
    answer(json!({"email": format!("imke@c{number}.example")}))
}

fn hit() -> Reply {
    found(0)
}

fn says(verdict: &str) -> Reply {
    answer(json!({"valid": verdict == "valid", "verdict": verdict}))
}

fn miss() -> Reply {
    Outcome::Miss.into()
}

fn refused() -> Reply {
    Fault::Refused("the vendor answered HTTP 500".into()).into()
}

fn cents(cents: i64) -> Micros {
    Micros(cents * 10_000)
}

fn people(count: usize) -> List {
    let person = |index| [("full_name", "Imke Tarrowby".to_owned()), ("domain", format!("c{index}.example"))];
    List::parse(Task::FindEmail, (0..count).map(person)).unwrap()
}

fn battle() -> Options {
    Options { mode: Mode::Battle, ..Options::default() }
}

fn waterfall() -> Options {
    Options::default()
}

fn verified(options: Options) -> Options {
    Options { verify: true, ..options }
}

/// A store and some vendors, on which any number of processes can be opened.
#[derive(Clone)]
struct Scene {
    store: MemoryStore,
    catalog: Catalog,
    settings: String,
    began: Instant,
    log: Arc<Mutex<Vec<(&'static str, usize)>>>,
}

impl Scene {
    fn new() -> Self {
        let (store, catalog, settings, log) = Default::default();
        Self { store, catalog, settings, began: Instant::now(), log }
    }

    /// A vendor on the platform's key that bills per hit and always takes 100 ms.
    fn vendor(self, id: &'static str, price_cents: u32, reply: fn() -> Reply) -> Self {
        self.scripted(id, price_cents, move |_, _| (reply(), 100))
    }

    fn scripted(
        self,
        id: &'static str,
        price_cents: u32,
        script: impl Fn(usize, usize) -> (Reply, u64) + Send + Sync + 'static,
    ) -> Self {
        self.serving(Task::FindEmail, id, price_cents, script)
    }

    /// Like a vendor, but given the number in the address.
    fn verifier(self, id: &'static str, price_cents: u32, reply: fn(usize) -> Reply) -> Self {
        self.serving(Task::VerifyEmail, id, price_cents, move |number, _| (reply(number), 100))
    }

    fn serving(
        mut self,
        task: Task,
        id: &'static str,
        price_cents: u32,
        script: impl Fn(usize, usize) -> (Reply, u64) + Send + Sync + 'static,
    ) -> Self {
        let price = Price::new(Basis::PerSuccess, Rate::try_from(f64::from(price_cents) / 100.0).unwrap());
        let provider = Scripted { id, script: Arc::new(script), log: self.log.clone() };
        let endpoint = Endpoint::new(
            id,
            task,
            task.shapes().iter().find(|shape| shape.takes(Field::Domain)).unwrap_or(&task.shapes()[0]).required,
            price,
            provider,
        );
        self.catalog.add(Vendor { needs: Needs::Key, ..Vendor::new(id, id, [endpoint]) });
        self.set(&format!("vendors.{id}.api_key = 'key'\nvendors.{id}.platform = true"))
    }

    fn set(mut self, lines: &str) -> Self {
        self.settings = format!("{}{lines}\n", self.settings);
        self
    }

    fn unset(mut self, line: &str) -> Self {
        assert!(self.settings.contains(line));
        self.settings = self.settings.replace(line, "");
        self
    }

    async fn open(&self) -> Arena {
        let began = self.began;
        let builder = Arena::builder(self.store.clone()).catalog(self.catalog.clone());
        builder
            .settings(toml::from_str(&self.settings).unwrap())
            .clock(move || Timestamp::UNIX_EPOCH + began.elapsed())
            .open()
            .await
            .unwrap()
    }

    async fn funded(&self, credit_cents: i64) -> Arena {
        let arena = self.open().await;
        arena.grant(ME.team, cents(credit_cents)).await.unwrap();
        arena
    }

    fn calls(&self) -> Vec<(&'static str, usize)> {
        self.log.lock().unwrap().clone()
    }
}

impl Arena {
    async fn begin(&self, entries: usize, options: &Options) -> RunId {
        let quote = self.quote(ME, &people(entries), options).await.unwrap();
        self.start(ME, quote.id).await.unwrap().id
    }

    /// Waits for the run, and fails on a hold that was left open.
    async fn end(&self, id: RunId) -> Page {
        self.wait(ME, id).await.unwrap();
        let (account, ledger) =
            (self.account(ME.team).await.unwrap(), self.ledger(ME.team, 0, u32::MAX).await.unwrap());
        assert_eq!((account.held, account.balance), (Micros::ZERO, ledger.iter().map(|posting| posting.amount).sum()));
        self.page(ME, id, None, 100).await.unwrap()
    }

    async fn play(&self, entries: usize, options: &Options) -> Page {
        self.end(self.begin(entries, options).await).await
    }

    async fn resume(&self, id: RunId, max_cost: Option<Micros>) -> Page {
        self.buy(self.quote_resume(ME, id, max_cost).await).await
    }

    async fn buy(&self, quote: Result<Quote, QuoteError>) -> Page {
        self.end(self.start(ME, quote.unwrap().id).await.unwrap().id).await
    }

    async fn balance(&self) -> Micros {
        self.account(ME.team).await.unwrap().balance
    }
}

impl Page {
    /// One entry's results, as `vendor state cost`.
    fn timeline(&self, row: usize) -> Vec<String> {
        let line = |(offer, result): (&Offer, &CellResult)| {
            let cost =
                result.attempt().map(|attempt| attempt.cost.map_or(" unknown".into(), |cost| format!(" {cost}")));
            let verdict = result.verdict.map(|verdict| format!(" {verdict}"));
            format!("{} {}{}{}", offer.vendor, result.state(), cost.unwrap_or_default(), verdict.unwrap_or_default())
        };
        self.run.plan.offers.iter().zip(&self.rows[row].results).map(line).collect()
    }

    /// One vendor's results, by entry.
    fn column(&self, vendor: &str) -> Vec<&CellResult> {
        let slot = self.run.plan.offers.iter().position(|offer| offer.vendor == vendor).unwrap();
        self.rows.iter().map(|row| &row.results[slot]).collect()
    }

    fn cell(&self, row: usize, vendor: &str) -> Cell {
        self.column(vendor)[row].cell
    }

    fn states(&self, vendor: &str) -> Vec<&'static str> {
        self.column(vendor).iter().map(|result| result.state()).collect()
    }
}
