//! A past for the demo's leaderboards: Battles that another team runs against the sandbox, without its waits.

use anyhow::Result;
use arena_core::insights::WINDOW;
use arena_core::{Arena, Caller, Field, List, Micros, Mode, Options, Shape, Task, TeamId, UserId};
use futures_util::future::try_join_all;
use jiff::Timestamp;

const NEIGHBOUR: Caller = Caller::new(UserId(-1), TeamId(-1));
const BUDGET: Micros = Micros::dollars(10_000);

/// Calls nobody if the public board has figures that are not about to expire.
pub async fn make(arena: &Arena) -> Result<()> {
    if arena.board(None, Task::ALL).await?.days().is_some_and(|(_, last)| last + WINDOW / 2 > Timestamp::now()) {
        return Ok(());
    }
    arena.grant(NEIGHBOUR.team, BUDGET).await?;
    let tasks = Task::ALL.iter().filter(|task| task.is_ranked());
    try_join_all(tasks.flat_map(|task| task.shapes().iter().map(|shape| battle(arena, *task, shape)))).await?;
    arena.drain(std::time::Duration::MAX).await?;
    Ok(())
}

async fn battle(arena: &Arena, task: Task, shape: &Shape) -> Result<()> {
    // Enough for 20 hits at the sandbox's rates.
    let count = if task.is_list() { 30 } else { 60 };
    let entry =
        |at| shape.required.iter().zip(shape.examples[0]).map(move |(field, it)| (field.name(), vary(*field, it, at)));
    let list = List::parse(task, (0..count).map(entry))?;
    let options = Options { mode: Mode::Battle, quality: true, max_cost: Some(BUDGET), ..Options::default() };
    let quote = arena.quote(NEIGHBOUR, &list, &options).await?;
    arena.wait(NEIGHBOUR, arena.start(NEIGHBOUR, quote.id).await?.id).await?;
    Ok(())
}

fn vary(field: Field, example: &str, at: usize) -> String {
    match field {
        Field::Domain | Field::Url => format!("firm{at}.example"),
        Field::Email => format!("sam.lee@firm{at}.example"),
        Field::Phone => format!("+120255501{at:02}"),
        Field::LinkedinUrl => format!("{}-{at}", example.trim_end_matches('/')),
        Field::Name | Field::Query => format!("{example} {at}"),
        _ => example.into(),
    }
}
