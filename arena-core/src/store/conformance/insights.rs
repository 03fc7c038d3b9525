//! However the collector is batched, interrupted or raced, it publishes what one plain computation gives.

use std::collections::BTreeMap;

use futures_util::FutureExt;
use futures_util::future::join;
use jiff::{SignedDuration, Timestamp};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::id::TeamId;
use crate::insights::collector::{self, INBOX};
use crate::insights::observation::{Ending, Event, Line, Observation, Observations, Source};
use crate::insights::{Figure, Stage, Standing, WINDOW};
use crate::store::{Changes, Store};
use crate::task::Task;

const TASKS: [Task; 2] = [Task::FindEmail, Task::Fetch];
const TEAMS: [TeamId; 2] = [TeamId(-3), TeamId(4)];
const ROUNDS: u64 = 8;

pub async fn any_collection_gives_the_plain_result(store: &dyn Store) {
    let (mut now, mut all) = (Timestamp::now() + WINDOW * 3, Vec::new());
    for seed in 0..ROUNDS {
        let mut rng = StdRng::seed_from_u64(seed);
        now += SignedDuration::from_hours(rng.random_range(2..300));
        for _ in 0..40 {
            let [bytes, more_bytes] = [(); 2].map(|()| 1 << rng.random_range(0..18));
            match rng.random_range(0..5) {
                0 | 1 => all.extend(arrive(store, now, &mut rng).await),
                2 => drop(collector::step(store, now, bytes).await.unwrap()),
                3 => drop(join(collector::step(store, now, bytes), collector::step(store, now, more_bytes)).await),
                _ => {
                    let mut step = Box::pin(collector::step(store, now, bytes));
                    for _ in 0..rng.random_range(0..60) {
                        if step.as_mut().now_or_never().is_some() {
                            break;
                        }
                        tokio::task::yield_now().await;
                    }
                }
            }
        }
        let drain = async || while collector::step(store, now, 1 << 15).await.unwrap() != Stage::Idle {};
        join(drain(), drain()).await;
        for scope in TEAMS.map(Some).into_iter().chain([None]) {
            let board = collector::read(&mut *store.read().await.unwrap(), scope, &TASKS).await.unwrap();
            assert_eq!(board.updated_at, Some(now));
            let published: Vec<_> = board.rows.iter().map(gist).collect();
            assert_eq!(published, plain(&all, scope, now), "seed {seed}, scope {scope:?}");
            assert!(board.has_figure());
        }
    }
}

/// Some are late, some out of the window, and most repeat a request.
async fn arrive(store: &dyn Store, now: Timestamp, rng: &mut StdRng) -> Vec<(Source, Observation)> {
    let endings =
        [Ending::Hit, Ending::Hit, Ending::Hit, Ending::Miss, Ending::Fault, Ending::Unclear, Ending::Excluded];
    let arrival = |_| {
        let (task, vendor) = (*TASKS.choose(rng).unwrap(), ["a", "b"].choose(rng).unwrap().to_string());
        let line = Line { task, input: "url".into(), endpoint: vendor.clone(), vendor };
        let (ending, millis) = (*endings.choose(rng).unwrap(), Some(rng.random_range(0..100)));
        let event = match rng.random_range(0..4) {
            0 => Event::Score(rng.random_range(0..=100), None, rng.random::<bool>().then(|| rng.random())),
            1 => Event::Leftover(ending, millis),
            _ => Event::First(ending, millis),
        };
        let request = rng.random_range(0..90_u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let at = (now - SignedDuration::from_hours(rng.random_range(0..800))).as_millisecond();
        (
            Source { line, team: *TEAMS.choose(rng).unwrap(), is_platform: rng.random() },
            Observation { request, at, event },
        )
    };
    let (arrivals, mut observations): (Vec<_>, _) = ((0..150).map(arrival).collect(), Observations::default());
    arrivals.iter().for_each(|(source, observation)| observations.add(source.clone(), [*observation]));
    let changes = Changes { parcels: observations.pack(INBOX).into_iter().collect(), ..Changes::default() };
    store.write().await.unwrap().commit(changes).await.unwrap();
    arrivals
}

/// A line's hit rate, median time, quality and wins, each as its samples and its value in millionths.
type Gist = (Task, String, [(u32, Option<i64>); 4]);

fn gist(row: &Standing) -> Gist {
    let brief = |figure: Figure| (figure.samples, figure.estimate.map(|it| (it.value * 1e6).round() as i64));
    (row.task, row.vendor.clone(), [row.hit_rate, row.median_ms, row.quality, row.quality_wins].map(brief))
}

fn plain(all: &[(Source, Observation)], scope: Option<TeamId>, now: Timestamp) -> Vec<Gist> {
    let mut lines: BTreeMap<&Line, Vec<Observation>> = BTreeMap::new();
    for (source, observation) in all {
        if scope.map_or(source.is_platform, |team| team == source.team)
            && observation.at >= (now - WINDOW).as_millisecond()
        {
            lines.entry(&source.line).or_default().push(*observation);
        }
    }
    let figure =
        |values: &[f64], value: f64| (values.len() as u32, (values.len() >= 20).then(|| (value * 1e6).round() as i64));
    let mean = |values: Vec<f64>| figure(&values, values.iter().sum::<f64>() / values.len() as f64);
    let line = |(line, mut observations): (&Line, Vec<Observation>)| {
        observations.sort_by_key(|it| (it.at, it.event));
        let latest = |value: &dyn Fn(Event) -> Option<f64>| -> Vec<f64> {
            let values = observations.iter().filter_map(|it| Some((it.request, value(it.event)?)));
            values.collect::<BTreeMap<_, _>>().into_values().collect()
        };
        let decided = |ending| match ending {
            Ending::Hit => Some(1.0),
            Ending::Miss => Some(0.0),
            _ => (ending == Ending::Fault && line.task == Task::Fetch).then_some(0.0),
        };
        let first = latest(&|event| if let Event::First(ending, _) = event { decided(ending) } else { None });
        let any =
            latest(&|event| if let Event::First(it, _) | Event::Leftover(it, _) = event { decided(it) } else { None });
        let time = |it: &Observation| match it.event {
            Event::First(Ending::Hit, millis) | Event::Leftover(Ending::Hit, millis) => millis.map(f64::from),
            _ => None,
        };
        let mut times: Vec<_> = observations.iter().filter_map(time).collect();
        times.sort_by(f64::total_cmp);
        let figures = [
            mean(if first.len() >= 20 { first } else { any }),
            figure(&times, times.get(times.len().saturating_sub(1) / 2).copied().unwrap_or_default()),
            mean(latest(&|event| {
                if let Event::Score(score, ..) = event { Some(f64::from(score) / 100.0) } else { None }
            })),
            mean(latest(&|event| if let Event::Score(.., won) = event { won.map(f64::from) } else { None })),
        ];
        (line.task, line.vendor.clone(), figures)
    };
    lines.into_iter().map(line).collect()
}
