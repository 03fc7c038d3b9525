//! The rules, on observations that are made up for each.

use jiff::{SignedDuration, Timestamp};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::collector::{self, INBOX, STEP_BYTES};
use super::histogram::Histogram;
use super::observation::{Ending, Event, Line, Observation, Observations, Source};
use super::{Board, Stage, Standing, WINDOW};
use crate::id::TeamId;
use crate::store::{Changes, Memo, MemoryStore, Parcel, Store};
use crate::task::Task;

const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);
const TEAM: TeamId = TeamId(7);

/// Each range of requests has the event once, in this order of time.
fn parcel(task: Task, events: &[(std::ops::Range<u64>, Event)]) -> Parcel {
    let line = Line { task, input: "q".into(), vendor: "v".into(), endpoint: "v".into() };
    let mut observations = Observations::default();
    for (at, (requests, event)) in (NOW.as_millisecond() - 100..).zip(events.iter().cloned()) {
        let each = requests.map(|request| Observation { request: request.reverse_bits(), at, event });
        observations.add(Source { line: line.clone(), team: TEAM, is_platform: true }, each);
    }
    observations.pack(INBOX).unwrap()
}

async fn commit(store: &MemoryStore, changes: Changes) {
    store.write().await.unwrap().commit(changes).await.unwrap();
}

async fn stocked(task: Task, events: &[(std::ops::Range<u64>, Event)]) -> MemoryStore {
    let store = MemoryStore::default();
    commit(&store, Changes { parcels: vec![parcel(task, events)], ..Changes::default() }).await;
    store
}

async fn board(store: &MemoryStore, team: Option<TeamId>) -> Board {
    collector::read(&mut *store.read().await.unwrap(), team, Task::ALL).await.unwrap()
}

async fn collected(store: &MemoryStore, now: Timestamp) -> Board {
    while collector::step(store, now, STEP_BYTES).await.unwrap() != Stage::Idle {}
    board(store, Some(TEAM)).await
}

async fn standing(task: Task, events: &[(std::ops::Range<u64>, Event)]) -> Standing {
    collected(&stocked(task, events).await, NOW).await.rows.remove(0)
}

fn first(ending: Ending) -> Event {
    Event::First(ending, Some(250))
}

fn rate(standing: &Standing) -> (u32, Option<f64>) {
    (standing.hit_rate.samples, standing.hit_rate.estimate.map(|it| it.value))
}

#[tokio::test]
async fn a_figure_is_withheld_below_twenty_samples_and_a_true_zero_is_shown() {
    assert_eq!(rate(&standing(Task::FindEmail, &[(0..19, first(Ending::Miss))]).await), (19, None));
    let zero = standing(Task::FindEmail, &[(0..20, first(Ending::Miss))]).await;
    assert_eq!((rate(&zero), zero.median_ms.estimate), ((20, Some(0.0)), None));
}

#[tokio::test]
async fn a_request_counts_once_by_its_latest_decided_call_and_every_hit_is_timed() {
    let events = [(0..20, first(Ending::Hit)), (0..5, first(Ending::Miss)), (0..20, first(Ending::Excluded))];
    let it = standing(Task::FindEmail, &events).await;
    assert_eq!((rate(&it), it.median_ms.samples), ((20, Some(0.75)), 20));
}

#[tokio::test]
async fn a_vendors_fault_is_a_miss_on_the_web_and_nothing_in_enrichment() {
    let events = [(0..20, first(Ending::Hit)), (20..40, first(Ending::Fault))];
    assert_eq!(rate(&standing(Task::FindEmail, &events).await), (20, Some(1.0)));
    assert_eq!(rate(&standing(Task::WebSearch, &events).await), (40, Some(0.5)));
}

#[tokio::test]
async fn a_web_rate_is_unknown_when_most_successes_have_no_verdict() {
    let with =
        async |unclear| standing(Task::Fetch, &[(0..20, first(Ending::Hit)), (unclear, first(Ending::Unclear))]).await;
    assert_eq!(rate(&with(20..40).await), (20, Some(1.0)));
    assert_eq!(rate(&with(20..41).await), (20, None));
}

#[tokio::test]
async fn a_rate_that_needs_leftovers_is_marked() {
    let it =
        standing(Task::FindEmail, &[(0..19, first(Ending::Hit)), (19..38, Event::Leftover(Ending::Miss, None))]).await;
    assert_eq!((rate(&it), it.has_leftovers), ((38, Some(0.5)), true));
}

#[tokio::test]
async fn a_checked_input_counts_once_and_a_later_waterfall_keeps_its_win() {
    let events = [(0..20, Event::Score(10, Some(50), Some(true))), (0..20, Event::Score(80, Some(100), None))];
    let it = standing(Task::Fetch, &events).await;
    let figures = [it.quality, it.token_efficiency, it.quality_wins].map(|it| (it.samples, it.estimate.unwrap().value));
    assert_eq!(figures, [(20, 0.8), (20, 1.0), (20, 1.0)]);
}

#[tokio::test]
async fn a_board_warms_then_stands_through_a_failure_and_empties_with_its_window() {
    let store = stocked(Task::FindEmail, &[(0..20, first(Ending::Hit))]).await;
    assert_eq!(board(&store, None).await.updated_at, None);
    let published = collected(&store, NOW).await;

    let damaged = Parcel { text: "[".into(), ..parcel(Task::FindEmail, &[(0..1, first(Ending::Miss))]) };
    commit(&store, Changes { parcels: vec![damaged.clone()], ..Changes::default() }).await;
    assert!(collector::step(&store, NOW + SignedDuration::from_hours(2), STEP_BYTES).await.is_err());
    assert_eq!(board(&store, Some(TEAM)).await, published);

    commit(&store, Changes { retired_parcels: vec![damaged.place], ..Changes::default() }).await;
    assert_eq!(collected(&store, NOW + WINDOW - SignedDuration::from_hours(2)).await.rows, published.rows);
    let later = collected(&store, NOW + WINDOW).await;
    assert_eq!((later.rows, later.updated_at), (vec![], Some(NOW + WINDOW)));
}

#[tokio::test]
async fn new_rules_refold_while_the_last_board_stands_and_old_rules_give_way() {
    let store = stocked(Task::FindEmail, &[(0..20, first(Ending::Hit))]).await;
    let published = collected(&store, NOW).await;
    let under = async |rules: u32| {
        let cursor = serde_json::json!({"rules": rules, "phase": {"Folding": {"shelf": 200, "until": NOW}}});
        let memos = vec![Memo::new("insights/cursor", &cursor).unwrap(), Memo::new("insights/fold", &"other").unwrap()];
        commit(&store, Changes { memos, ..Changes::default() }).await;
        collector::step(&store, NOW, 1).await.unwrap()
    };
    assert_eq!(under(super::RULES + 1).await, Stage::Idle);
    assert_eq!(under(super::RULES - 1).await, Stage::Sorting);
    assert_eq!(collector::step(&store, NOW, 1).await.unwrap(), Stage::Folding);
    assert_eq!(board(&store, Some(TEAM)).await, published);
    assert_eq!(collected(&store, NOW).await, published);
}

#[test]
fn times_keep_two_figures_and_the_medians_interval_covers() {
    let median = |values: &[u32]| {
        let mut histogram = Histogram::default();
        values.iter().for_each(|value| histogram.add(*value));
        histogram.median()
    };
    assert_eq!([0, 99, 104, 995, 12_499].map(|value| median(&[value]).value), [0.0, 99.0, 100.0, 1_000.0, 12_000.0]);
    // Of 20 values the 6th to the 15th hold the median with a chance of 95.9%.
    let it = median(&Vec::from_iter(1..=20));
    assert_eq!((it.low, it.value, it.high), (6.0, 10.0, 15.0));
    let mut rng = StdRng::seed_from_u64(0);
    let holds = (0..1_000).filter(|_| median(&[(); 60].map(|()| rng.random_range(0..100))).holds(49.5)).count();
    assert!((950..=985).contains(&holds), "{holds}");
}
