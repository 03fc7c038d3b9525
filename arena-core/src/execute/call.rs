//! Makes one dispatched call, and works out what it cost.
//!
//! A call that may have been billed is never sent again. Only a failure to connect and a rate
//! limit are retried.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::{Instant, sleep};

use super::{Signals, stream};
use crate::attempt::{Answer, Attempt, Status};
use crate::entry::Entry;
use crate::money::Micros;
use crate::provider::{Appraisal, Call, Fault, Outcome, Reply};
use crate::roster::Route;
use crate::run::Closure;

const MOST_RETRIES: u32 = 3;
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// Doubled for each further retry.
const RATE_LIMIT_PAUSE: Duration = Duration::from_secs(1);
const RECONNECT_PAUSE: Duration = Duration::from_millis(200);
/// How long a call in flight at Stop may take to land. It is paid for either way.
const GRACE: Duration = Duration::from_secs(5);
const MOST_RAW_BYTES: usize = 256 * 1024;

enum End {
    Replied(Reply),
    TimedOut,
    Abandoned,
}

/// Fills in how the attempt ended, and says whether the run should stop calling this vendor.
pub(super) async fn make(attempt: &mut Attempt, route: &Route, call: Call<'_>, signals: &Signals) -> Option<Closure> {
    let mut retries = 0;
    let (end, took) = loop {
        let began = Instant::now();
        let (end, took) = (send(route, call, signals).await, began.elapsed());
        let Some(pause) = pause_before_retry(&end, retries) else { break (end, took) };
        route.seat.lane.pause(pause);
        if signals.halt.run_until_cancelled(route.seat.lane.wait_turn(route.pace)).await.is_none() {
            break (end, took);
        }
        retries += 1;
    };
    let closure = conclude(attempt, route, call, end, took);
    let Answer { raw, detail, .. } = &mut attempt.answer;
    raw.iter_mut().chain(detail).for_each(|text| call.redact(text));
    closure
}

async fn send(route: &Route, call: Call<'_>, signals: &Signals) -> End {
    let reply = AssertUnwindSafe(route.endpoint.provider.call(call)).catch_unwind();
    // A model bills for as long as it writes, so it has no deadline and gets no grace.
    let (timeout, grace) = match call.turn {
        Some(turn) => (stream::silence(turn.feed, route.timeout).left_future(), Duration::ZERO),
        None => (sleep(route.timeout).right_future(), GRACE),
    };
    tokio::select! {
        biased;
        () = signals.stop.cancelled().then(|()| sleep(grace)) => End::Abandoned,
        reply = reply => End::Replied(reply.unwrap_or_else(|_| Fault::Unreadable("the provider panicked".into()).into())),
        () = timeout => End::TimedOut,
    }
}

fn pause_before_retry(end: &End, retries: u32) -> Option<Duration> {
    let End::Replied(Reply { outcome: Outcome::Failed(fault), .. }) = end else { return None };
    let pause = match fault {
        Fault::RateLimited(Some(asked)) => *asked,
        Fault::RateLimited(None) => RATE_LIMIT_PAUSE * (1 << retries),
        Fault::Unreachable(_) => RECONNECT_PAUSE * (1 << retries),
        _ => return None,
    };
    (retries < MOST_RETRIES && pause <= LONGEST_PAUSE).then_some(pause)
}

pub(super) fn millis(time: Duration) -> Option<u32> {
    u32::try_from((time.as_micros() + 500) / 1000).ok()
}

fn conclude(attempt: &mut Attempt, route: &Route, call: Call<'_>, end: End, took: Duration) -> Option<Closure> {
    let cut = match &end {
        End::Replied(_) => None,
        End::TimedOut if call.turn.is_some() => Some((Status::Timeout, "the host was silent for too long".to_owned())),
        End::TimedOut => Some((Status::Timeout, format!("no answer came within {:?}", route.timeout))),
        End::Abandoned => Some((Status::Cancelled, "the run was stopped before the answer came".to_owned())),
    };
    let feed = call.turn.map(|turn| turn.feed).inspect(|feed| feed.close());
    if feed.and_then(|feed| feed.read(|spoken| stream::conclude(attempt, route, &spoken, cut.clone()))).is_some() {
        return None;
    }
    attempt.duration_ms = millis(took);
    if let End::Replied(reply) = end {
        attempt.duration_ms = millis(reply.took.unwrap_or(took));
        return conclude_reply(attempt, route, call.entry, reply);
    }
    (attempt.status, attempt.answer) = cut.map(|(status, why)| (status, Answer::because(why)))?;
    attempt.cost = route.tariff.is_free().then_some(Micros::ZERO);
    None
}

fn conclude_reply(attempt: &mut Attempt, route: &Route, entry: &Entry, reply: Reply) -> Option<Closure> {
    attempt.upstream_status = reply.status;
    attempt.answer.raw = reply.raw;
    if attempt.answer.raw.as_ref().is_some_and(|raw| raw.len() > MOST_RAW_BYTES) {
        attempt.answer.omit_raw();
    }
    let appraisal =
        reply.outcome.appraise((route.endpoint.task, entry), &route.tariff, reply.usage, attempt.started_at);
    let Appraisal { hit, objection, cost } = match appraisal {
        Ok(appraised) => appraised,
        Err(fault) => {
            attempt.status = Status::Error;
            attempt.cost = (route.tariff.is_free() || !matches!(fault, Fault::Unreadable(_))).then_some(Micros::ZERO);
            let (closure, detail) = explain(fault);
            attempt.answer.detail = Some(detail);
            return closure;
        }
    };
    (attempt.cost, attempt.charge) = (cost, route.offer.charge(cost.unwrap_or_default()));
    attempt.answer.detail = objection.or(reply.detail);
    attempt.status = if hit.is_some() { Status::Hit } else { Status::Miss };
    if let Some(hit) = hit {
        (attempt.answer.output, attempt.answer.truncated) = (Some(hit.output), hit.truncated);
    }
    None
}

pub(crate) fn explain(fault: Fault) -> (Option<Closure>, String) {
    let closing = |closure: Closure, more: String| (Some(closure), format!("{closure}{more}"));
    match fault {
        Fault::Unreachable(cause) => closing(Closure::Unreachable, format!(": {cause}")),
        Fault::RateLimited(Some(wait)) => closing(Closure::RateLimited, format!("; try again in {} s", wait.as_secs())),
        Fault::RateLimited(None) => closing(Closure::RateLimited, String::new()),
        Fault::BadKey => closing(Closure::BadKey, String::new()),
        Fault::OutOfCredit => closing(Closure::VendorCredit, String::new()),
        Fault::Refused(why) | Fault::Unreadable(why) => (None, why),
    }
}
