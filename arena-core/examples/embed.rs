//! Arena inside another program, with no database, web server or key.
//!
//! `cargo run -p arena-core --example embed`

use arena_core::store::MemoryStore;
use arena_core::{Arena, Caller, List, Options, Task};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arena = Arena::builder(MemoryStore::default()).open().await?;
    let caller = Caller::OWNER;

    let numbers = ["+44 (0)20 7946 0958", "+1 202 555 0143", "+1 123 555 0143"];
    let list = List::parse(Task::VerifyPhone, numbers.map(|number| [("phone", number)]))?;

    // A quote reserves nothing. Only `start` spends.
    let quote = arena.quote(caller, &list, &Options::default()).await?;
    println!("at most {}", quote.estimate());
    arena.start(caller, quote.id).await?;
    let run = arena.wait(caller, quote.run).await?;

    for row in arena.page(caller, run.id, None, 100).await?.rows {
        match row.answer().and_then(|hit| hit.output()) {
            Some(output) => println!("{}: valid = {}", row.entry.label(), output["valid"]),
            None => println!("{}: no answer", row.entry.label()),
        }
    }
    println!("{} for {}", run.state(), run.cost());
    Ok(())
}
