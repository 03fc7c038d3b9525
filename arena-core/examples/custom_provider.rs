//! A vendor of your own: here an in-house directory, which a Waterfall tries before anything paid.
//!
//! `cargo run -p arena-core --example custom_provider`

use std::collections::HashMap;

use arena_core::catalog::{Catalog, Endpoint, Vendor};
use arena_core::provider::{Call, Outcome, Provider, Reply, async_trait};
use arena_core::store::MemoryStore;
use arena_core::{Arena, Caller, Field, List, Options, Output, Price, Task};

/// Addresses by full name.
struct Directory(HashMap<&'static str, &'static str>);

#[async_trait]
impl Provider for Directory {
    async fn call(&self, call: Call<'_>) -> Reply {
        match call.entry.get(Field::FullName).and_then(|name| self.0.get(name)) {
            Some(&email) => Outcome::Answered(Output::from_iter([("email".into(), email.into())])).into(),
            None => Outcome::Miss.into(),
        }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let directory = Directory([("Imke Tarrowby", "imke@larkspur.example")].into());
    let input = [Field::FullName, Field::Domain];
    let endpoint = Endpoint::new("directory.find", Task::FindEmail, &input, Price::default(), directory);
    let mut catalog = Catalog::builtin();
    catalog.add(Vendor::new("directory", "Staff directory", [endpoint]));
    let arena = Arena::builder(MemoryStore::default()).catalog(catalog).open().await?;

    let people =
        ["Dr. Imke Tarrowby", "Rafael Okonedo"].map(|name| [("full_name", name), ("domain", "larkspur.example")]);
    let quote = arena.quote(Caller::OWNER, &List::parse(Task::FindEmail, people)?, &Options::default()).await?;
    arena.start(Caller::OWNER, quote.id).await?;
    arena.wait(Caller::OWNER, quote.run).await?;

    for row in arena.page(Caller::OWNER, quote.run, None, 100).await?.rows {
        println!("{}: {}", row.entry.label(), row.results[0].state());
    }
    Ok(())
}
