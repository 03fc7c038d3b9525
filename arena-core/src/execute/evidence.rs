//! Reads what a judge is to be shown. It comes from the store, so only a saved answer is ever checked.

use crate::attempt::{Attempt, Cell};
use crate::entry::Entry;
use crate::id::RunId;
use crate::plan::{Duty, Plan};
use crate::quality::case::Case;
use crate::store::{self, Store, StoreError};

/// `None` for a cell that is not a judge's.
pub(super) async fn read(
    store: &dyn Store,
    run: RunId,
    plan: &Plan,
    cell: Cell,
    entry: &Entry,
) -> store::Result<Option<Case>> {
    let slots: Vec<usize> = match plan.duty(cell.slot) {
        Duty::Lookup | Duty::Verify => return Ok(None),
        Duty::Grade(lookup) => std::iter::once(lookup).chain(plan.facts_slot()).collect(),
        Duty::ListFacts => plan.lookup_slots().iter().collect(),
    };
    let cells: Vec<_> = slots.into_iter().map(|slot| Cell { slot, ..cell }).collect();
    let mut attempts = store.read().await?.attempts(run, &cells).await?;
    attempts.sort_by_key(|attempt| attempt.cell);
    let outputs: Vec<_> = attempts.iter().filter_map(|Attempt { answer, .. }| answer.output.as_ref()).collect();
    match (plan.duty(cell.slot), &outputs[..]) {
        (Duty::ListFacts, pages) => Ok(Some(Case::list_facts(pages.iter().copied()))),
        (_, [links]) if cells.len() == 1 => Ok(Some(Case::intent(entry, links))),
        (_, [page, facts]) => Ok(Some(Case::coverage(page, facts))),
        _ => Err(StoreError::Damaged(format!("an answer of run {run} is missing"))),
    }
}
