//! Prints a run. JSON and CSV go a page at a time, so a long run takes no more memory than a short one.

use std::io::{self, Write};

use anyhow::Result;
use arena_core::{CellResult, Micros, Page, Row, Run, RunId};

use super::args::Format;
use super::sink::Sink;
use super::{ME, say};
use crate::App;
use crate::api::replies::{self, Totals};

const PAGE_ENTRIES: u32 = 1024;
const TABLE_ENTRIES: u32 = 50;

pub async fn write(app: &App, id: RunId, mut sink: Sink) -> Result<()> {
    let limit = if sink.format == Format::Table { TABLE_ENTRIES } else { PAGE_ENTRIES };
    let first = app.arena.page(ME, id, None, limit).await?;
    let run = first.run.clone();
    match sink.format {
        Format::Table => tables(&first, &mut sink)?,
        Format::Json => json(app, first, &mut sink).await?,
        Format::Csv => csv(app, first, &mut sink).await?,
    }
    sink.finish()?;
    summarize(&run);
    Ok(())
}

async fn next_page(app: &App, page: &Page) -> Result<Option<Page>> {
    match page.next() {
        Some(after) => Ok(Some(app.arena.page(ME, page.run.id, Some(after), PAGE_ENTRIES).await?)),
        None => Ok(None),
    }
}

async fn json(app: &App, first: Page, sink: &mut Sink) -> Result<()> {
    let totals = serde_json::to_string(&Totals::new(&first.run, app.is_demo()))?;
    write!(sink, "{},\"next\":null,\"results\":[", totals.strip_suffix('}').unwrap_or(&totals))?;
    let (mut page, mut identities, mut separator) = (Some(first), Vec::new(), "\n");
    while let Some(current) = page {
        for result in replies::results(&current) {
            sink.write_all(std::mem::replace(&mut separator, ",\n").as_bytes())?;
            serde_json::to_writer(&mut *sink, &result).map_err(io::Error::from)?;
        }
        page = next_page(app, &current).await?;
        identities.extend(current.rows.into_iter().map(|row| row.entry));
    }
    Ok(writeln!(sink, "],\n\"identities\":{}}}", serde_json::to_string(&identities)?)?)
}

async fn csv(app: &App, first: Page, sink: &mut Sink) -> Result<()> {
    let (mut writer, run) = (csv::Writer::from_writer(sink), first.run.clone());
    let headings = run.plan.fields().into_iter().map(|field| field.name()).chain(["answer", "vendor", "cost"]);
    writer.write_record(headings.chain(app.is_demo().then_some("simulated"))).map_err(io::Error::from)?;
    let mut page = Some(first);
    while let Some(current) = page {
        for row in &current.rows {
            let cells = row
                .entry
                .iter()
                .map(|(_, value)| value.to_owned())
                .chain(answer(&run, row))
                .chain(app.is_demo().then(|| "yes".into()));
            writer
                .write_record(cells.map(|cell| arena_core::sheet::inert(&cell).into_owned()))
                .map_err(io::Error::from)?;
        }
        page = next_page(app, &current).await?;
    }
    Ok(writer.flush()?)
}

fn tables(page: &Page, sink: &mut Sink) -> Result<()> {
    let run = &page.run;
    if let ([row], 1) = (&page.rows[..], run.plan.entry_count) {
        let steps = run.plan.offers.iter().zip(&row.results).map(|(offer, result)| step(run, &offer.vendor, result));
        return sink.rows(&["vendor", "result", "answer", ">cost", ">time"], steps);
    }
    let entries = page.rows.iter().map(|row| std::iter::once(row.entry.label()).chain(answer(run, row)));
    sink.rows(&["entry", "answer", "vendor", ">cost"], entries)?;
    if page.next().is_some() {
        writeln!(
            sink,
            "…and {} more; --format csv or json has them all.",
            run.plan.entry_count as usize - page.rows.len()
        )?;
    }
    writeln!(sink)?;
    let vendors = run.vendors().map(|(offer, tally)| {
        let counts =
            [tally.calls(), tally.hits, tally.misses, tally.failures + tally.lost].map(|count| count.to_string());
        std::iter::once(offer.vendor.clone()).chain(counts).chain([total(tally.cost, tally.unknown_costs)])
    });
    sink.rows(&["vendor", ">calls", ">found", ">no match", ">failed", ">cost"], vendors)
}

fn step(run: &Run, vendor: &str, result: &CellResult) -> [String; 5] {
    let attempt = result.attempt();
    let output = attempt.and_then(|attempt| attempt.answer.output.as_ref());
    [
        vendor.to_owned(),
        result.state().replace('_', " "),
        output.map_or_else(|| result.detail().unwrap_or_default().to_owned(), |output| run.plan.task.headline(output)),
        attempt.map(|attempt| cost(attempt.cost)).unwrap_or_default(),
        attempt.and_then(|attempt| attempt.duration_ms).map(|millis| format!("{millis} ms")).unwrap_or_default(),
    ]
}

fn answer(run: &Run, row: &Row) -> [String; 3] {
    let hit = row.answer().and_then(|hit| {
        Some((run.plan.task.headline(hit.answer.output.as_ref()?), run.plan.offers[hit.cell.slot].vendor.clone()))
    });
    let (answer, vendor) = hit.unwrap_or_default();
    [answer, vendor, cost(row.cost())]
}

fn cost(cost: Option<Micros>) -> String {
    cost.map_or("unknown".into(), |cost| cost.to_string())
}

fn total(known: Micros, unknown: u32) -> String {
    if unknown == 0 { known.to_string() } else { format!("{known} + {unknown} unknown") }
}

fn summarize(run: &Run) {
    let charged =
        if run.charge() > Micros::ZERO { format!(", {} of it from team credit", run.charge()) } else { String::new() };
    let cost = total(run.cost(), run.unknown_costs());
    say!("Run {} {}: {} of {} found for {cost}{charged}.", run.id, run.state(), run.found, run.plan.entry_count);
    if let Some(reason) = run.stop_reason() {
        say!("{reason}");
    }
    if run.can_resume() {
        say!("`arena resume {}` prices the calls that were not made.", run.id);
    }
}
