//! Prints a web run as tables.

use std::io::Write;

use anyhow::Result;
use arena_core::{CellResult, Mode, Offer, Output, Plan, Row, Run, Tally, Task, rows};

use super::sink::{Sink, plain};

/// A hit's size and scores, in a few words.
pub fn figures(plan: &Plan, result: &CellResult) -> Option<String> {
    let (quality, count) = (result.quality.as_ref()?, rows(result.output()?).count());
    let (scores, mut parts) = (quality.scores, Vec::new());
    parts.push(match (plan.task, scores.tokens) {
        (_, Some(tokens)) => format!("{tokens} words and symbols"),
        (Task::Sitemap, _) => format!("{count} addresses, {} valid", scores.links),
        _ => format!("{count} results"),
    });
    let judged = if plan.task == Task::Fetch { "fact coverage" } else { "intent match" };
    parts.extend(scores.judged.map(|score| format!("{judged} {score}%")));
    parts.extend(scores.efficiency.map(|score| format!("efficiency {score}")));
    parts.extend(quality.freshness.map(|freshness| freshness.to_string().to_lowercase()));
    parts.extend(scores.recall.map(|recall| format!("{} of {} expected", recall.found, recall.of)));
    Some(parts.join(", "))
}

/// The answer to go by, in full.
pub fn answer(plan: &Plan, row: &Row, sink: &mut Sink) -> Result<()> {
    let Some(result) = row.answer() else { return Ok(()) };
    writeln!(sink, "\nFrom {}:", plain(&plan.offer(result.cell.slot).name))?;
    for (rank, item) in (1..).zip(result.output().into_iter().flat_map(rows)) {
        match text(item, &["text"]) {
            Some(page) => page.lines().try_for_each(|line| writeln!(sink, "{}", plain(line)))?,
            None => {
                let parts = [
                    text(item, &["title", "name"]),
                    text(item, &["address"]),
                    text(item, &["url", "maps_url", "website"]),
                ];
                writeln!(
                    sink,
                    "{rank:>2}. {}",
                    parts.into_iter().flatten().map(plain).collect::<Vec<_>>().join("\n    ")
                )?;
            }
        }
    }
    Ok(())
}

fn text<'a>(item: &'a Output, names: &[&str]) -> Option<&'a str> {
    names.iter().find_map(|name| item.get(*name)?.as_str())
}

/// A query set, vendor by vendor.
pub fn summary(run: &Run, sink: &mut Sink) -> Result<()> {
    type Figure = fn(&Tally) -> Option<String>;
    let (plan, is_page, is_map) = (&run.plan, run.plan.task == Task::Fetch, run.plan.task == Task::Sitemap);
    let is_judged = plan.judge().is_some();
    let columns: [(&str, bool, Figure); 10] = [
        (">calls", true, |it| Some(it.calls().to_string())),
        (">hit rate", true, |it| Some(format!("{:.0}%", it.hit_rate()? * 100.0))),
        (">p50", true, |it| Some(format!("{:.0} ms", it.median_ms()?))),
        (">p95", true, |it| Some(format!("{:.0} ms", it.p95_ms()?))),
        (">per 1,000", true, |it| Some(it.cost_per_thousand()?.rounded().to_string())),
        (if is_page { ">facts" } else { ">intent" }, is_judged, |it| Some(format!("{:.0}%", it.web().judged.get()?))),
        (">efficiency", is_judged && is_page, |it| Some(format!("{:.0}", it.web().efficiency.get()?))),
        (if is_map { ">coverage" } else { ">recall@10" }, plan.has_expected, |it| {
            Some(format!("{:.2}", it.web().recall.get()?))
        }),
        (">mrr", plan.has_expected && !is_map, |it| Some(format!("{:.2}", it.web().reciprocal_rank.get()?))),
        (">only here", plan.mode == Mode::Battle && !is_page, |it| {
            Some(format!("{} of {}", it.web().unique, it.web().links))
        }),
    ];
    let columns = columns.iter().filter(|(_, applies, _)| *applies);
    let headings: Vec<_> = std::iter::once("vendor").chain(columns.clone().map(|(heading, ..)| *heading)).collect();
    let row = |(offer, tally): (&Offer, &Tally)| {
        let figures = columns.clone().map(|(.., figure)| figure(tally).unwrap_or("-".into()));
        std::iter::once(offer.vendor.clone()).chain(figures).collect::<Vec<_>>()
    };
    sink.rows(&headings, run.vendors().filter(|(_, tally)| tally.calls() > 0).map(row))
}
