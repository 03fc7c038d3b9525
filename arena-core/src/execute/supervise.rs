//! What a process owes the others that share its store: a heartbeat, and an eye on their runs.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use super::batch::{Action, Step};
use super::{Engine, hints};
use crate::id::{ProcessId, TeamId};
use crate::roster::Seat;
use crate::run::{Run, RunState};
use crate::store;

const POLL: Duration = Duration::from_millis(250);
const SWEEP: Duration = Duration::from_secs(60);
/// Leaves the store to runs between the rounds of a long sweep.
const SWEEP_BREAK: Duration = Duration::from_millis(50);
const HEARTBEATS_PER_LEASE: u32 = 5;

/// Each duty has its own loop, so that a slow one cannot cost the lease.
pub(super) async fn serve(engine: Arc<Engine>) {
    let heartbeat = engine.limits.lease / HEARTBEATS_PER_LEASE;
    tokio::join!(
        repeat(POLL, || async { poll(&engine).await.map(|()| POLL) }),
        repeat(POLL, || hints::send(&engine)),
        repeat(POLL, || hints::receive(&engine)),
        repeat(heartbeat, || async { renew_lease(&engine).await.map(|()| heartbeat) }),
        repeat(SWEEP, || async { Ok(if engine.store.sweep(engine.now()).await? { SWEEP_BREAK } else { SWEEP }) }),
    );
}

/// Does a duty after each pause; the duty names the next one.
async fn repeat<F: Future<Output = store::Result<Duration>>>(usual: Duration, duty: impl Fn() -> F) {
    let (mut pause, mut is_failing) = (usual, false);
    loop {
        sleep(pause).await;
        let result = duty().await;
        if let (Err(error), false) = (&result, is_failing) {
            tracing::warn!(%error, "background work failed, and will be tried again");
        }
        is_failing = result.is_err();
        pause = result.unwrap_or(usual);
    }
}

async fn renew_lease(engine: &Engine) -> store::Result<()> {
    if engine.local_jobs().is_empty() && !engine.contact.cannot_save() { Ok(()) } else { engine.renew_lease().await }
}

/// Notices what other processes did: their Stops, their progress, their use of a key, and their deaths.
pub(super) async fn poll(engine: &Engine) -> store::Result<()> {
    let now = engine.now();
    let mut snapshot = engine.store.read().await?;
    let running = snapshot.running(None).await?;
    let leases = if running.is_empty() { Vec::new() } else { snapshot.leases().await? };
    let mut ended = engine.watchers.watched();
    ended.retain(|id| running.iter().all(|run| run.id != *id));
    let ended = snapshot.runs(&ended).await?;
    drop(snapshot);

    let alive: HashSet<_> = leases.iter().filter(|lease| lease.expires_at > now).map(|lease| lease.process).collect();
    let can_judge = engine.contact.can_judge_leases(engine.now(), engine.limits.lease);
    let mut lost = Vec::new();
    for (run, job) in running.iter().flat_map(|run| run.jobs.iter().map(move |job| (run, job))) {
        let ending = match engine.local_jobs().get(&job.quote) {
            Some(_) => continue,
            // If it has just ended by itself, this step finds nothing to do.
            None if job.process == engine.process => RunState::Failed,
            None if alive.contains(&job.process) || !can_judge => continue,
            None => RunState::Interrupted,
        };
        lost.push(Step { run: run.id, team: run.caller.team, action: Action::Finish(job.quote, ending) });
    }
    share_lanes(engine, &running, &alive);
    running.into_iter().chain(ended).for_each(|run| engine.notice(run));
    if !lost.is_empty() {
        lost.iter().for_each(|step| tracing::info!(run_id = %step.run, "ending a job that has no process"));
        engine.apply_now(&lost).await?;
    }
    Ok(())
}

fn share_lanes(engine: &Engine, running: &[Run], alive: &HashSet<ProcessId>) {
    let mut users = HashSet::new();
    for run in running {
        for job in run.jobs.iter().filter(|job| job.process != engine.process && alive.contains(&job.process)) {
            let busy = run.slots().filter(|(_, tally)| tally.closed.is_none() && tally.waiting + tally.running > 0);
            users.extend(busy.map(|(offer, _)| (offer.seat(), run.caller.team, job.process)));
        }
    }
    let share = |seat: &Seat, team: Option<TeamId>| {
        let sharing = users.iter().filter(|(vendor, of, _)| *vendor == seat.vendor && team.is_none_or(|it| it == *of));
        seat.lane.share(1 + sharing.map(|(.., process)| process).collect::<HashSet<_>>().len() as u32);
    };
    engine.roster.seats().for_each(|seat| share(seat, None));
    for (team, roster) in engine.team_rosters().iter() {
        roster.seats().filter(|seat| seat.has_team_key).for_each(|seat| share(seat, Some(*team)));
    }
}
