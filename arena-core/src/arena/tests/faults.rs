use super::*;

fn rate_limited(seconds: u64) -> Reply {
    Fault::RateLimited(Some(Duration::from_secs(seconds))).into()
}

#[tokio::test(start_paused = true)]
async fn a_hung_vendor_times_out_at_an_unknown_cost_and_delays_no_other() {
    let scene = Scene::new().scripted("hung", 1, |_, _| (hit(), 1_000_000)).vendor("well", 1, hit);
    let arena = scene.funded(100).await;
    let id = arena.begin(8, &battle()).await;
    sleep(Duration::from_millis(250)).await;
    assert_eq!(arena.run(ME, id).await.unwrap().found, 8);
    let page = arena.end(id).await;
    assert_eq!((page.states("hung"), page.run.unknown_costs(), page.run.charge()), (vec!["timeout"; 8], 8, cents(8)));
    assert_eq!(scene.calls().len(), 16, "a call that may have been billed was sent again");
}

#[tokio::test(start_paused = true)]
async fn a_rate_limit_pauses_the_lane_and_is_not_timed() {
    let scene = Scene::new()
        .scripted("a", 1, |index, seen| (if (index, seen) == (0, 0) { rate_limited(30) } else { hit() }, 100));
    let page = scene.clone().set("vendors.a.concurrency = 1").funded(100).await.play(2, &battle()).await;
    assert_eq!((page.states("a"), page.run.charge()), (vec!["hit"; 2], cents(2)));
    assert_eq!(page.rows[0].answer().unwrap().attempt().unwrap().duration_ms, Some(100));
    assert_eq!(scene.began.elapsed(), Duration::from_millis(30_300));
}

#[tokio::test(start_paused = true)]
async fn a_vendor_that_cannot_serve_is_left_out_and_the_rest_can_be_resumed() {
    let cases: [(fn() -> Reply, _, _); 5] = [
        (|| rate_limited(1), 4, Closure::RateLimited),
        (|| rate_limited(61), 1, Closure::RateLimited),
        (|| Fault::Unreachable("connection refused".into()).into(), 4, Closure::Unreachable),
        (|| Fault::BadKey.into(), 1, Closure::BadKey),
        (|| Fault::OutOfCredit.into(), 1, Closure::VendorCredit),
    ];
    for (fault, sends, closure) in cases {
        let scene = Scene::new().scripted("a", 1, move |index, _| (if index == 0 { fault() } else { hit() }, 100));
        let arena = scene.clone().set("vendors.a.concurrency = 1").funded(100).await;
        let page = arena.play(3, &battle()).await;
        assert_eq!(page.states("a"), ["error", "not_attempted", "not_attempted"]);
        assert_eq!(
            (scene.calls().len(), page.run.tallies[0].closed, page.run.cost()),
            (sends, Some(closure), Micros::ZERO)
        );
        assert_eq!((page.run.cut_short(), page.run.stop_reason()), (None, Some(format!("a was left out: {closure}."))));
        assert_eq!(arena.resume(page.run.id, None).await.states("a"), ["error", "hit", "hit"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_waterfall_goes_round_a_closed_lane() {
    let scene = Scene::new().vendor("cheap", 1, || Fault::BadKey.into()).vendor("dear", 2, hit);
    let page = scene.funded(100).await.play(10, &waterfall()).await;
    assert_eq!((page.run.found, page.run.can_resume(), scene.calls().len()), (10, false, 14));
    assert_eq!(page.column("cheap")[9].detail(), Some("the vendor refused the key"));
}

#[tokio::test(start_paused = true)]
async fn stop_does_not_wait_for_a_pause() {
    let scene = Scene::new().vendor("a", 1, || rate_limited(50));
    let arena = scene.funded(100).await;
    let id = arena.begin(1, &battle()).await;
    sleep(Duration::from_secs(1)).await;
    arena.stop(ME, id).await.unwrap();
    assert_eq!(arena.end(id).await.timeline(0), ["a error $0.00"]);
    assert_eq!((scene.calls().len(), scene.began.elapsed().as_secs()), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn a_provider_that_panics_fails_only_its_own_attempt() {
    let arena = Scene::new().vendor("a", 1, || panic!("on purpose")).vendor("b", 2, hit).funded(100).await;
    assert_eq!(arena.play(1, &waterfall()).await.timeline(0), ["a error unknown", "b hit $0.02"]);
}

#[tokio::test(start_paused = true)]
async fn a_lost_lease_interrupts_the_run_and_a_late_answer_is_kept_uncharged() {
    let scene = Scene::new().scripted("a", 1, |_, _| (hit(), 30_000));
    let frozen = scene.funded(100).await;
    let id = frozen.begin(5, &battle()).await;
    sleep(Duration::from_secs(1)).await;

    // To a process whose clock is 16 s ahead, the first has been silent for longer than its lease.
    let later = Scene { began: scene.began - Duration::from_secs(16), ..scene.clone() }.open().await;
    let page = later.end(id).await;
    assert_eq!(page.states("a"), ["interrupted", "interrupted", "interrupted", "interrupted", "not_attempted"]);
    assert_eq!((page.run.state(), page.run.unknown_costs()), (RunState::Interrupted, 4));

    sleep(Duration::from_secs(60)).await;
    let run = later.run(ME, id).await.unwrap();
    assert_eq!((run.found, run.cost(), run.unknown_costs(), scene.calls().len()), (4, cents(4), 0, 4));
    assert_eq!(later.balance().await, cents(100));
}

#[tokio::test(start_paused = true)]
async fn resume_leaves_out_a_vendor_that_has_lost_its_key() {
    let scene = Scene::new().vendor("a", 1, hit).vendor("b", 1, hit);
    let arena = scene.funded(100).await;
    let id = arena.begin(6, &battle()).await;
    sleep(Duration::from_millis(50)).await;
    arena.close().await;

    let page = scene.unset("vendors.b.api_key = 'key'").open().await.resume(id, None).await;
    assert_eq!((page.states("a")[5], page.states("b")[5]), ("hit", "not_attempted"));
    assert!(page.run.can_resume());
}
