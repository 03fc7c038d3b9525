//! Prints a run. JSON and files go a page at a time, so a long run takes no more memory than a short one.

use std::io::{self, Write};
use std::pin::pin;

use anyhow::Result;
use arena_core::export::{self, Export, Form};
use arena_core::{Cell, CellResult, ExportError, Family, Micros, Page, Run, RunId, Subject, Thumb};
use futures_util::TryStreamExt;

use super::args::{Format, Place};
use super::sink::Sink;
use super::{BadInput, ME, models, say, web};
use crate::App;
use crate::api::results::{Totals, results};

const TABLE_ENTRIES: u32 = 50;

/// A table shows only the entry of `focus`, if there is one.
pub async fn write(app: &App, id: RunId, focus: Option<Cell>, mut sink: Sink) -> Result<()> {
    match (sink.format, focus) {
        (Format::Table, Some(cell)) => steps(&app.arena.row(ME, id, cell).await?, sink)?,
        (Format::Table, None) => match app.arena.page(ME, id, None, TABLE_ENTRIES).await? {
            page if page.run.plan.task.family() == Family::Model => {
                if page.run.plan.entry_count == 1 {
                    models::comparison(&app.arena.comparison(ME, id).await?, &mut sink)?;
                } else {
                    models::summary(&page.run, &mut sink)?;
                    writeln!(sink, "`arena export {id}` has the answers, and with --attempts the figures of each.")?;
                }
                sink.finish()?;
            }
            page if page.run.plan.entry_count == 1 => steps(&page, sink)?,
            page if page.run.plan.task.family() == Family::Web => {
                web::summary(&page.run, &mut sink)?;
                writeln!(sink, "`arena export {id}` has the answers, and with --attempts every link.")?;
                sink.finish()?;
            }
            page => overview(&page, sink)?,
        },
        (Format::Json, _) => {
            json(app, id, &mut sink).await?;
            sink.finish()?;
        }
        (Format::Csv | Format::Xlsx, _) => export(app, id, Form::Rows, sink).await?,
    }
    let run = app.arena.run(ME, id).await?;
    let answering = run.vendors().filter(|(_, tally)| tally.hits > 0);
    answering
        .filter_map(|(offer, _)| app.arena.catalog().vendor(&offer.vendor)?.credit.as_ref())
        .for_each(|credit| say!("{credit}"));
    summarize(&run);
    Ok(())
}

pub async fn export(app: &App, id: RunId, form: Form, sink: Sink) -> Result<()> {
    let format = match sink.format {
        Format::Table | Format::Csv => export::Format::Csv,
        Format::Json => export::Format::Json,
        Format::Xlsx => export::Format::Xlsx,
    };
    match app.arena.export(ME, id, Export { form, format, is_simulated: app.is_demo() }, sink).await {
        Ok(sink) => sink.finish(),
        // Unwrapped, since each has its own exit status.
        Err(ExportError::Run(error)) => Err(error.into()),
        Err(ExportError::Io(error)) => Err(error.into()),
    }
}

pub async fn cell(app: &App, place: &Place) -> Result<Cell> {
    let offers = app.arena.run(ME, place.run).await?.plan.offers;
    let ids = || offers.iter().map(|offer| offer.vendor.as_str());
    let slot = ids().position(|id| id == place.vendor);
    let slot =
        slot.ok_or_else(|| BadInput(format!("the run's vendors are {}", ids().collect::<Vec<_>>().join(", "))))?;
    Ok(Cell { subject: Subject::entry(place.entry.get() - 1), slot })
}

async fn json(app: &App, id: RunId, sink: &mut Sink) -> Result<()> {
    let (mut pages, mut identities, mut separator) = (pin!(app.arena.pages(ME, id)), Vec::new(), "\n");
    while let Some(page) = pages.try_next().await? {
        if identities.is_empty() {
            let totals = serde_json::to_string(&Totals::new(&page.run, app.is_demo()))?;
            write!(sink, "{},\"next\":null,\"results\":[", totals.strip_suffix('}').unwrap_or(&totals))?;
        }
        for result in results(&page) {
            sink.write_all(std::mem::replace(&mut separator, ",\n").as_bytes())?;
            serde_json::to_writer(&mut *sink, &result).map_err(io::Error::from)?;
        }
        identities.extend(page.rows.into_iter().map(|row| row.entry));
    }
    Ok(writeln!(sink, "],\n\"identities\":{}}}", serde_json::to_string(&identities)?)?)
}

/// One entry, vendor by vendor.
fn steps(page: &Page, mut sink: Sink) -> Result<()> {
    let step = |result: &CellResult| {
        let attempt = result.attempt();
        [
            page.run.plan.offer(result.cell.slot).vendor.clone(),
            result.state().replace('_', " "),
            answer(&page.run, result),
            attempt.map(|attempt| cost(attempt.cost)).unwrap_or_default(),
            attempt.and_then(|attempt| attempt.duration_ms).map(|millis| format!("{millis} ms")).unwrap_or_default(),
            notes(result),
        ]
    };
    sink.rows(
        &["vendor", "result", "answer", ">cost", ">time", "notes"],
        page.rows.iter().flat_map(|row| &row.results).map(step),
    )?;
    for row in page.rows.iter().filter(|_| page.run.plan.task.family() == Family::Web) {
        web::answer(&page.run.plan, row, &mut sink)?;
    }
    sink.finish()
}

fn overview(page: &Page, mut sink: Sink) -> Result<()> {
    let run = &page.run;
    let entries = page.rows.iter().map(|row| {
        let hit = row.answer().map(|hit| [answer(run, hit), run.plan.offer(hit.cell.slot).vendor.clone(), notes(hit)]);
        let [answer, vendor, notes] = hit.unwrap_or_default();
        [(row.index + 1).to_string(), row.entry.label(), answer, vendor, cost(row.cost), notes]
    });
    sink.rows(&[">#", "entry", "answer", "vendor", ">cost", "notes"], entries)?;
    if page.next().is_some() {
        writeln!(
            sink,
            "…and {} more; `arena export {}` has them all.",
            run.plan.entry_count as usize - page.rows.len(),
            run.id
        )?;
    }
    writeln!(sink)?;
    let vendors = run.vendors().map(|vendor| (vendor, "")).chain(run.verifiers().map(|vendor| (vendor, " (check)")));
    let vendors = vendors.filter(|((_, tally), _)| tally.calls() > 0).map(|((offer, tally), role)| {
        let counts =
            [tally.calls(), tally.hits, tally.kept, tally.failures + tally.lost].map(|count| count.to_string());
        let figures = [
            total(tally.cost, tally.unknown_costs),
            tally.cost_per_kept().map_or("-".into(), |cost| cost.rounded().to_string()),
            tally.median_ms().map_or("-".into(), |millis| format!("{millis:.0} ms")),
        ];
        std::iter::once(format!("{}{role}", offer.vendor)).chain(counts).chain(figures)
    });
    sink.rows(&["vendor", ">calls", ">found", ">kept", ">failed", ">cost", ">per kept", ">median"], vendors)?;
    sink.finish()
}

fn answer(run: &Run, result: &CellResult) -> String {
    let headline = || Some(run.plan.task.headline(result.output()?));
    web::figures(&run.plan, result).or_else(headline).unwrap_or_else(|| result.detail().unwrap_or_default().to_owned())
}

fn notes(result: &CellResult) -> String {
    let check = result.verification.as_ref().map(|check| match (result.verdict, check.progress.detail()) {
        (Some(verdict), _) => verdict.to_string(),
        (None, Some(why)) => format!("not verified: {why}"),
        (None, None) => "being verified".into(),
    });
    let check = check.or_else(|| Some(format!("no score: {}", result.quality.as_ref()?.check.as_ref()?.detail()?)));
    let thumb = result.thumb().map(|thumb| if thumb == Thumb::Up { "thumbs up" } else { "thumbs down" }.to_owned());
    check.into_iter().chain(thumb).chain(result.notices.iter().map(ToString::to_string)).collect::<Vec<_>>().join("; ")
}

fn cost(cost: Option<Micros>) -> String {
    cost.map_or("unknown".into(), |cost| cost.to_string())
}

pub fn total(known: Micros, unknown: u32) -> String {
    if unknown == 0 { known.to_string() } else { format!("{known} + {unknown} unknown") }
}

pub fn summarize(run: &Run) {
    let each = run.cost_per_result().filter(|each| run.kept() > 1 && *each > Micros::ZERO);
    let each = each.map(|each| format!(" ({} each)", each.rounded())).unwrap_or_default();
    let charged =
        if run.charge() > Micros::ZERO { format!(", {} of it from team credit", run.charge()) } else { String::new() };
    let cost = total(run.cost(), run.unknown_costs());
    say!(
        "Run {} {}: {} of {} answered for {cost}{each}{charged}.",
        run.id,
        run.state(),
        run.kept(),
        run.plan.entry_count
    );
    if run.found > run.kept() {
        say!("Entries whose only answers were invalid or thumbed down: {}.", run.found - run.kept());
    }
    for (award, slots) in run.awards().iter() {
        say!(
            "{}: {}",
            award.to_uppercase().replace('_', " "),
            slots.iter().map(|slot| run.plan.offer(*slot).name.as_str()).collect::<Vec<_>>().join(", ")
        );
    }
    if let Some((judge, tally)) = run.judge().filter(|(_, tally)| tally.calls() > 0) {
        say!("Scores are estimates by {}, which cost {}.", judge.name, total(tally.cost, tally.unknown_costs));
    }
    if let Some((_, forecast)) = run.plan.rest_of() {
        let (coverage, [low, high]) = (forecast.coverage, forecast.prices());
        say!(
            "The forecast was {:.0} to {:.0} answered, for {low} to {high}.",
            coverage.low * f64::from(forecast.rows),
            coverage.high * f64::from(forecast.rows)
        );
    }
    if run.can_advise() {
        say!("`arena advise {}` says which vendors to buy, and in what order.", run.id);
    }
    if let Some(reason) = run.stop_reason() {
        say!("{reason}");
    }
    if run.can_resume() {
        say!("`arena resume {}` prices the calls that were not made.", run.id);
    }
}
