//! One row for each vendor.

use std::io::{self, Write};

use super::table::{Datum, Table};
use super::web;
use crate::plan::{Mode, Plan};
use crate::run::Run;
use crate::task::{Family, Task};

const FIGURES: [&str; 12] = [
    "vendor",
    "calls",
    "hits",
    "kept",
    "misses",
    "failures",
    "hit_rate",
    "p50_ms",
    "p95_ms",
    "cost_usd",
    "unknown_costs",
    "cost_per_1000_usd",
];

fn compares_links(plan: &Plan) -> bool {
    plan.task.family() == Family::Web && plan.task != Task::Fetch && plan.mode == Mode::Battle
}

pub(super) fn headings(plan: &Plan) -> Vec<String> {
    let mut headings: Vec<String> = FIGURES.into_iter().chain(web::headings(plan)).map(String::from).collect();
    if plan.task == Task::Chat {
        headings.extend(["mean_ttft_ms", "mean_tokens_per_second", "input_tokens", "output_tokens"].map(String::from));
    }
    if compares_links(plan) {
        headings.extend(["links".into(), "unique_links".into()]);
        headings.extend(plan.offers.iter().map(|offer| format!("shared_with_{}", offer.vendor)));
    }
    headings
}

pub(super) fn write<W: Write>(table: &mut Table<W>, run: &Run) -> io::Result<()> {
    for (slot, (offer, tally)) in run.vendors().enumerate() {
        let mut cells = vec![Datum::from(offer.vendor.as_str())];
        cells.extend([tally.calls(), tally.hits, tally.kept, tally.misses, tally.failures].map(Datum::number));
        cells.extend([tally.hit_rate(), tally.median_ms(), tally.p95_ms()].map(Datum::figure));
        cells.extend([tally.cost.into(), Datum::number(tally.unknown_costs), tally.cost_per_thousand().into()]);
        let totals = tally.web();
        cells.extend(web::means(&run.plan, totals));
        if run.plan.task == Task::Chat {
            let it = tally.chat();
            cells.extend(
                [
                    it.ttft_ms.get(),
                    it.tokens_per_second.get(),
                    Some(it.input_tokens.sum()),
                    Some(it.output_tokens.sum()),
                ]
                .map(Datum::figure),
            );
        }
        if compares_links(&run.plan) {
            cells.extend([totals.links, totals.unique].map(Datum::number));
            let shared = |other| (other != slot).then(|| Datum::number(totals.shared_with(other))).into();
            cells.extend((0..run.plan.offers.len()).map(shared));
        }
        table.row(cells)?;
    }
    Ok(())
}
