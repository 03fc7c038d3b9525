//! Reads a run a batch at a time, while another thread writes the batch before.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use futures_util::{Stream, StreamExt, stream};
use tokio::sync::mpsc;

use super::reading::read_entries;
use super::{Arena, ExportError, RunError};
use crate::attempt::{Cell, Subject};
use crate::export::{self, Batch, Brief, Export, Form};
use crate::id::{Caller, RunId};
use crate::run::Run;
use crate::sheet::Line;
use crate::store::{self, Snapshot};

const BATCH_BYTES: usize = 4 << 20;
const MOST_BATCH_ROWS: usize = 1024;
const BATCHES_AT_ONCE: usize = 2;

impl Arena {
    /// Writes a run as a file, and gives the writer back flushed. The writer is used on a thread that may block.
    ///
    /// A long run takes no more memory than a short one. A blind comparison is revealed. The rows of a sample, or of
    /// the rest of its list, are those of both.
    pub async fn export<W: Write + Send + 'static>(
        &self,
        caller: Caller,
        id: RunId,
        export: Export,
        writer: W,
    ) -> Result<W, ExportError> {
        if !self.run(caller, id).await?.hidden().is_empty() {
            self.reveal(caller, id, None).await?;
        }
        let (run, rest) = match export.form {
            Form::Rows => self.whole_list(caller, id).await?,
            _ => (self.run(caller, id).await?, None),
        };
        let (run, id) = (Arc::new(run.clone()), run.id);
        let mut batches = match export.form {
            Form::Rows => self.answers(run.clone(), rest.map(Arc::new)).boxed(),
            Form::Attempts => self.pages(caller, id).map(|page| page.map(|page| Batch::Attempts(page.rows))).boxed(),
            Form::Vendors => stream::empty().boxed(),
        };
        let headings = match run.plan.layout.filter(|_| export.form == Form::Rows) {
            Some(layout) => self.engine.store.read().await?.lines(id, layout.header..layout.header + 1).await?.pop(),
            None => None,
        };
        let (sender, mut receiver) = mpsc::channel(1);
        let writing = tokio::task::spawn_blocking(move || {
            export::write(&run, export, headings, std::iter::from_fn(|| receiver.blocking_recv()), writer)
        });
        while let Some(batch) = batches.next().await {
            // A writer that has gone reports why below.
            if sender.send(batch).await.is_err() {
                break;
            }
        }
        drop(sender);
        writing.await.map_err(io::Error::other)?
    }

    /// The run, or else the sample that it belongs with as if that had the whole list, and the run over the rest.
    async fn whole_list(&self, caller: Caller, id: RunId) -> Result<(Run, Option<Run>), RunError> {
        let mut run = self.run(caller, id).await?;
        if let Some((sample, _)) = run.plan.rest_of() {
            run = self.run(caller, sample).await?;
        }
        let rest = match run.rest {
            Some(rest) => Some(self.run(caller, rest).await?),
            None => None,
        };
        if let Some(sample) = run.plan.sample() {
            (run.plan.entry_count, run.plan.layout) = (sample.whole, sample.layout);
            run.largest_answer = rest.iter().map(|rest| rest.largest_answer).fold(run.largest_answer, usize::max);
        }
        Ok((run, rest))
    }

    fn answers(&self, run: Arc<Run>, rest: Option<Arc<Run>>) -> impl Stream<Item = Result<Batch, RunError>> + '_ {
        let count = run.plan.layout.map_or(run.plan.entry_count, |layout| layout.lines);
        let answers_per_row = if export::is_side_by_side(&run.plan) { run.plan.offers.len() } else { 1 };
        let stride = (BATCH_BYTES / (run.largest_answer * answers_per_row).max(1)).clamp(1, MOST_BATCH_ROWS);
        let read = move |start: u32| {
            let (arena, run, rest) = (self.clone(), run.clone(), rest.clone());
            tokio::spawn(async move { arena.read_answers(&run, rest, start..count.min(start + stride as u32)).await })
        };
        let batches = stream::iter((0..count).step_by(stride)).map(read).buffered(BATCHES_AT_ONCE);
        batches.map(|read| Ok(read.map_err(|error| store::StoreError::Unavailable(Arc::new(error)))??))
    }

    async fn read_answers(
        &self,
        run: &Arc<Run>,
        rest: Option<Arc<Run>>,
        mut positions: Range<u32>,
    ) -> store::Result<Batch> {
        let (mut snapshot, mut lines) = (self.engine.store.read().await?, None);
        if run.plan.layout.is_some() {
            let read = snapshot.lines(run.id, positions.clone()).await?;
            if read.len() != positions.len() {
                return Err(store::StoreError::Damaged(format!("the file of run {} is incomplete", run.id)));
            }
            let mut entries = read.iter().filter_map(Line::new_entry);
            positions = entries.next().map_or(0..0, |first| first..entries.next_back().unwrap_or(first) + 1);
            lines = Some(read);
        }
        let Some(sample) = run.plan.sample() else {
            return Ok(Batch::Rows { lines, briefs: read_briefs(&mut *snapshot, run, positions).await? });
        };
        let [own, others] = sample.divide(&positions);
        // Until the rest is run, its entries are only those that follow the sample's own.
        let (rest, skip) = rest.map_or((run.clone(), sample.positions.len() as u32), |rest| (rest, 0));
        let mut own = read_briefs(&mut *snapshot, run, own).await?.into_iter();
        let mut others = read_briefs(&mut *snapshot, &rest, others.start + skip..others.end + skip).await?.into_iter();
        let mut briefs: Vec<_> =
            positions.clone().filter_map(|at| if sample.has(at) { own.next() } else { others.next() }).collect();
        briefs.iter_mut().zip(positions).for_each(|(brief, index)| brief.index = index);
        Ok(Batch::Rows { lines, briefs })
    }
}

async fn read_briefs(snapshot: &mut dyn Snapshot, run: &Arc<Run>, positions: Range<u32>) -> store::Result<Vec<Brief>> {
    let entries = read_entries(snapshot, run, positions.clone()).await?;
    let mut briefs: Vec<_> =
        positions.clone().zip(entries).map(|(index, entry)| Brief::new(run.clone(), index, entry)).collect();
    let at = |subject: Subject| (subject.0 - i64::from(positions.start)) as usize;
    let mut answers = Vec::new();
    for (subject, trail) in snapshot.trails_in(run.id, Subject::entries(positions.clone())).await? {
        match export::is_side_by_side(&run.plan) {
            true => answers.extend(trail.steps().iter().map(|step| Cell { subject, slot: step.slot })),
            false => answers.extend(trail.answer(&run.plan).map(|step| Cell { subject, slot: step.slot })),
        }
        briefs[at(subject)].trail = trail;
    }
    for attempt in snapshot.attempts(run.id, &answers).await? {
        briefs[at(attempt.cell.subject)]
            .outputs
            .extend(attempt.answer.output.map(|output| (attempt.cell.slot, output)));
    }
    Ok(briefs)
}
