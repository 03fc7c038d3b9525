use super::*;
use crate::Thumb::{Down, Up};

fn timed(scene: Scene, id: &'static str, price_cents: u32, millis: u64) -> Scene {
    scene.scripted(id, price_cents, move |_, _| (hit(), millis))
}

/// `quick` is the fastest and `thrifty` the cheapest; `plain` is second in both.
fn three() -> Scene {
    timed(timed(timed(Scene::new(), "quick", 9, 100), "plain", 5, 200), "thrifty", 1, 300)
}

fn awards(run: &Run) -> String {
    let holders = |slots: &[usize]| {
        let mut ids: Vec<_> = slots.iter().map(|slot| run.plan.offer(*slot).vendor.as_str()).collect();
        ids.sort_unstable();
        ids.join("+")
    };
    run.awards().iter().map(|(award, slots)| format!("{award} {}", holders(slots))).collect::<Vec<_>>().join(", ")
}

async fn awards_after(scene: Scene, entries: usize, options: Options, thumbs: &[(&str, Thumb)]) -> String {
    let arena = scene.funded(1_000).await;
    let page = arena.play(entries, &options).await;
    for (vendor, thumb) in thumbs {
        arena.rate(ME, page.run.id, page.cell(0, vendor), Some(*thumb)).await.unwrap();
    }
    awards(&arena.end(page.run.id).await.run)
}

#[tokio::test(start_paused = true)]
async fn without_thumbs_a_battle_has_belts_and_no_winner() {
    assert_eq!(awards_after(three(), 1, battle(), &[]).await, "fastest quick, cheapest thrifty");
}

#[tokio::test(start_paused = true)]
async fn one_thumbs_up_wins_and_the_belts_stay_open_to_all() {
    assert_eq!(
        awards_after(three(), 1, battle(), &[("plain", Up)]).await,
        "winner plain, fastest quick, cheapest thrifty"
    );
    assert_eq!(awards_after(three(), 1, waterfall(), &[("thrifty", Up)]).await, "winner thrifty");
}

#[tokio::test(start_paused = true)]
async fn several_thumbs_up_compete_only_with_each_other() {
    let awards = awards_after(three(), 1, battle(), &[("plain", Up), ("thrifty", Up)]).await;
    assert_eq!(awards, "winner plain+thrifty, fastest plain, cheapest thrifty");
}

#[tokio::test(start_paused = true)]
async fn a_thumbs_down_cannot_win_and_it_takes_two_to_make_a_contest() {
    assert_eq!(awards_after(three(), 1, battle(), &[("quick", Down)]).await, "fastest plain, cheapest thrifty");
    assert_eq!(awards_after(three(), 1, battle(), &[("quick", Down), ("plain", Down)]).await, "");
}

#[tokio::test(start_paused = true)]
async fn an_invalid_address_cannot_win() {
    let scene =
        three().scripted("wrong", 0, |_, _| (found(1), 1)).verifier("check", 1, |at| says(["valid", "invalid"][at]));
    assert_eq!(awards_after(scene, 1, verified(battle()), &[]).await, "fastest quick, cheapest thrifty");
}

#[tokio::test(start_paused = true)]
async fn ties_share_and_zero_is_a_price() {
    let scene = timed(timed(three(), "free", 0, 100), "gratis", 0, 500);
    assert_eq!(awards_after(scene, 1, battle(), &[]).await, "fastest free+quick, cheapest free+gratis");
}

#[tokio::test(start_paused = true)]
async fn a_running_or_stopped_battle_has_no_awards() {
    for entries in [1, 9] {
        let arena = timed(three(), "slow", 1, 3_000).funded(1_000).await;
        let id = arena.begin(entries, &battle()).await;
        sleep(Duration::from_secs(1)).await;
        let run = arena.stop(ME, id).await.unwrap();
        assert_eq!((awards(&run), run.cost_per_result()), (String::new(), None));
        assert_eq!(awards(&arena.end(id).await.run), "");
    }
}

#[tokio::test(start_paused = true)]
async fn a_batch_crowns_coverage_and_counts_only_what_is_kept() {
    assert_eq!(
        awards_after(three(), 3, battle(), &[("plain", Up)]).await,
        "coverage plain+quick+thrifty, fastest quick, cheapest thrifty"
    );
    assert_eq!(
        awards_after(three(), 3, battle(), &[("quick", Down), ("thrifty", Down)]).await,
        "coverage plain, fastest quick, cheapest thrifty"
    );
}

#[tokio::test(start_paused = true)]
async fn a_batch_goes_by_the_median_time_and_by_cost_per_kept_with_misses_included() {
    let billed_miss = || Reply { usage: Usage { reported: Some(0.02), ..Usage::default() }, ..miss() };
    let scene = Scene::new().scripted("steady", 3, |_, _| (hit(), 200));
    let scene = scene.scripted("spiky", 2, move |at, _| {
        [(hit(), 100), (hit(), 150), (hit(), 9_000)].get(at).cloned().unwrap_or((billed_miss(), 1))
    });
    let page = scene.vendor("blind", 0, miss).funded(100).await.play(5, &battle()).await;
    assert_eq!(awards(&page.run), "coverage steady, fastest spiky, cheapest steady");
    let spiky = &page.run.tallies[page.cell(0, "spiky").slot];
    assert_eq!((spiky.median_ms(), spiky.cost_per_kept()), (Some(150.0), Some(Micros(33_333))));
    assert_eq!(page.run.cost_per_result(), Some(cents(5)), "an entry that two vendors found counts once");
}

#[tokio::test(start_paused = true)]
async fn an_unknown_cost_withholds_cheapest_and_the_average() {
    let scene = three().scripted("flaky", 2, |at, _| (hit(), if at == 0 { 100_000 } else { 400 }));
    let page = scene.funded(100).await.play(2, &battle()).await;
    assert_eq!(
        (awards(&page.run), page.run.cost_per_result()),
        ("coverage plain+quick+thrifty, fastest quick".into(), None)
    );
}

#[tokio::test(start_paused = true)]
async fn a_batch_has_no_awards_as_a_waterfall_or_with_uncalled_cells_or_nothing_kept() {
    assert_eq!(awards_after(three(), 3, waterfall(), &[("thrifty", Up)]).await, "");
    assert_eq!(awards_after(three().vendor("locked", 1, || Fault::BadKey.into()), 9, battle(), &[]).await, "");
    let page = Scene::new().vendor("a", 1, miss).vendor("b", 1, miss).funded(100).await.play(3, &battle()).await;
    assert_eq!((awards(&page.run), page.run.cost_per_result()), (String::new(), None));
}

#[tokio::test(start_paused = true)]
async fn a_long_list_keeps_times_to_two_figures() {
    let scene = Scene::new().scripted("a", 0, |at, _| (hit(), 1_234 + at as u64 % 2));
    let arena = scene.open().await;
    assert_eq!(arena.play(200, &battle()).await.run.tallies[0].median_ms(), Some(1_234.5));
    assert_eq!(arena.play(201, &battle()).await.run.tallies[0].median_ms(), Some(1_200.0));
}
