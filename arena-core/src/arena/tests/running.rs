use super::*;

#[tokio::test(start_paused = true)]
async fn a_waterfall_tries_the_cheapest_first_and_stops_at_a_hit() {
    let arena = Scene::new().vendor("dear", 9, hit).vendor("cheap", 1, miss).vendor("fair", 3, hit).funded(100).await;
    let page = arena.play(1, &waterfall()).await;
    assert_eq!(page.timeline(0), ["cheap miss $0.00", "fair hit $0.03", "dear not_attempted"]);
    assert_eq!((page.run.state(), page.run.stop_reason()), (RunState::Completed, None));
    assert_eq!(arena.balance().await, cents(97));
}

#[tokio::test(start_paused = true)]
async fn a_waterfall_can_keep_the_users_order() {
    let arena = Scene::new().vendor("dear", 9, hit).vendor("cheap", 1, hit).funded(100).await;
    let options =
        Options { vendors: Some(["dear", "cheap", "dear"].map(String::from).into()), keep_order: true, ..waterfall() };
    assert_eq!(arena.play(1, &options).await.timeline(0), ["dear hit $0.09", "cheap not_attempted"]);
}

#[tokio::test(start_paused = true)]
async fn an_entry_stops_after_three_errors() {
    let scene =
        Scene::new().vendor("a", 1, refused).vendor("b", 2, miss).vendor("c", 3, refused).vendor("d", 4, refused);
    let page = scene.vendor("e", 5, hit).funded(100).await.play(1, &waterfall()).await;
    assert_eq!(page.column("e")[0].detail(), Some("three vendors had failed on this entry"));
    assert!(!page.run.can_resume());
}

#[tokio::test(start_paused = true)]
async fn a_battle_asks_every_vendor_once_four_at_a_time() {
    let scene = Scene::new().vendor("a", 1, hit).vendor("b", 2, miss);
    let page = scene.funded(100).await.play(10, &battle()).await;
    assert_eq!((scene.calls().len(), scene.began.elapsed()), (20, Duration::from_millis(300)));
    assert_eq!((page.run.found, page.run.cost(), page.run.charge()), (10, cents(10), cents(10)));
    assert!(
        page.rows.iter().flat_map(Row::attempts).all(|attempt| attempt.duration_ms == Some(100)),
        "queueing was timed"
    );
}

#[tokio::test(start_paused = true)]
async fn a_battles_order_is_random_and_then_frozen() {
    let arena = Scene::new().vendor("a", 0, hit).vendor("b", 0, hit).open().await;
    let mut firsts = std::collections::BTreeSet::new();
    for _ in 0..64 {
        let quote = arena.quote(ME, &people(1), &battle()).await.unwrap();
        arena.start(ME, quote.id).await.unwrap();
        assert_eq!(arena.end(quote.run).await.run.plan.offers, quote.plan.offers);
        firsts.insert(quote.plan.offers[0].vendor.clone());
    }
    assert_eq!(firsts.len(), 2);
}

#[tokio::test(start_paused = true)]
async fn runs_take_turns_in_a_lane() {
    let scene = Scene::new().vendor("a", 0, hit).set("vendors.a.concurrency = 1");
    let arena = scene.open().await;
    let _long = arena.begin(100, &battle()).await;
    let short = arena.begin(2, &battle()).await;
    arena.wait(ME, short).await.unwrap();
    assert!(scene.calls().len() <= 7, "the short run waited for {} calls", scene.calls().len());
}

#[tokio::test(start_paused = true)]
async fn an_own_key_has_a_cost_and_no_charge_and_only_the_platforms_has_a_margin() {
    let scene = Scene::new().vendor("own", 10, hit).unset("vendors.own.platform = true").vendor("lent", 10, hit);
    let arena = scene.set("billing.margin_percent = 20").funded(12).await;
    let page = arena.play(1, &battle()).await;
    assert_eq!((page.run.cost(), page.run.charge(), arena.balance().await), (cents(22), cents(12), Micros::ZERO));
    let movements: Vec<_> =
        arena.ledger(ME.team, 0, 10).await.unwrap().iter().map(|line| (line.movement, line.amount)).collect();
    assert_eq!(
        movements,
        [(Movement::Grant, cents(12)), (Movement::Hold, cents(-12)), (Movement::Settle, Micros::ZERO)]
    );
}

#[tokio::test(start_paused = true)]
async fn a_reported_cost_is_charged_even_above_the_estimate() {
    let dear = || Reply { usage: Usage { reported: Some(0.05), ..Usage::default() }, ..hit() };
    let arena = Scene::new().vendor("a", 1, dear).funded(1).await;
    assert_eq!(arena.play(1, &battle()).await.timeline(0), ["a hit $0.05"]);
    assert_eq!(arena.balance().await, cents(-4));
}

#[tokio::test(start_paused = true)]
async fn a_later_step_never_takes_the_ceiling_that_a_first_step_needs() {
    let first = |index, _| (if index == 0 { miss() } else { hit() }, 100);
    let arena = Scene::new()
        .scripted("cheap", 1, first)
        .set("vendors.cheap.concurrency = 1")
        .vendor("dear", 5, hit)
        .funded(100)
        .await;
    let page = arena.play(8, &Options { max_cost: Some(cents(8)), ..waterfall() }).await;
    assert_eq!((page.run.found, page.run.cost()), (7, cents(7)));
    assert_eq!(page.timeline(0), ["cheap miss $0.00", "dear skipped"]);
    assert_eq!(page.run.stop_reason().unwrap(), "The ceiling of $0.08 cut the run short.");

    let page = arena.resume(page.run.id, None).await;
    assert_eq!((page.run.found, page.run.cut_short()), (8, None));
}

#[tokio::test(start_paused = true)]
async fn a_step_blocked_only_by_calls_in_flight_waits_for_them() {
    let arena = Scene::new().vendor("cheap", 1, miss).vendor("dear", 4, miss).funded(4).await;
    let page = arena.play(4, &Options { max_cost: Some(cents(4)), ..waterfall() }).await;
    assert_eq!((page.states("dear"), page.run.cut_short()), (vec!["miss"; 4], None));
}

#[tokio::test(start_paused = true)]
async fn a_run_that_runs_out_of_credit_says_so_and_resumes_after_a_grant() {
    let scene = Scene::new().vendor("cheap", 1, miss).vendor("dear", 2, hit);
    let arena = scene.funded(4).await;
    let page = arena.play(3, &waterfall()).await;
    assert_eq!((page.run.found, page.run.cut_short()), (2, Some(Closure::Credit)));

    let quote = arena.quote_resume(ME, page.run.id, None).await.unwrap();
    assert_eq!((quote.estimate(), quote.required(), quote.ceiling), (cents(2), cents(2), cents(996)));
    arena.grant(ME.team, cents(2)).await.unwrap();
    assert_eq!(arena.resume(page.run.id, None).await.run.found, 3);
    assert_eq!(scene.calls().len(), 6);
    assert!(matches!(arena.start(ME, quote.id).await, Err(StartError::RunChanged)));
    assert!(matches!(arena.quote_resume(ME, page.run.id, None).await, Err(QuoteError::NothingToResume)));
}

#[tokio::test(start_paused = true)]
async fn stop_ends_dispatch_and_gives_calls_five_seconds_to_land() {
    let scene = Scene::new().scripted("quick", 1, |_, _| (hit(), 3_000)).scripted("slow", 1, |_, _| (hit(), 60_000));
    let arena = scene.funded(100).await;
    let id = arena.begin(5, &battle()).await;
    sleep(Duration::from_secs(1)).await;
    assert!(arena.stop(ME, id).await.unwrap().is_stopping());
    let page = arena.end(id).await;
    assert_eq!(page.states("quick"), ["hit", "hit", "hit", "hit", "not_attempted"]);
    assert_eq!(page.states("slow"), ["cancelled", "cancelled", "cancelled", "cancelled", "not_attempted"]);
    assert_eq!((page.run.state(), page.run.charge(), page.run.unknown_costs()), (RunState::Cancelled, cents(4), 4));
    assert_eq!(scene.began.elapsed(), Duration::from_secs(6));
}

#[tokio::test(start_paused = true)]
async fn another_process_can_watch_and_stop_a_run() {
    let scene = Scene::new().scripted("a", 0, |_, _| (hit(), 60_000));
    let (owner, other) = (scene.open().await, scene.open().await);
    let id = owner.begin(5, &battle()).await;
    sleep(Duration::from_secs(40)).await;
    assert_eq!(other.run(ME, id).await.unwrap().state(), RunState::Running, "a live process lost its lease");
    other.stop(ME, id).await.unwrap();
    assert_eq!(other.end(id).await.run.state(), RunState::Cancelled);
    assert_eq!((scene.calls().len(), scene.began.elapsed().as_secs()), (4, 45));
}

#[tokio::test(start_paused = true)]
async fn closing_lets_calls_land_and_leaves_the_rest_resumable() {
    let scene = Scene::new().scripted("a", 1, |_, _| (hit(), 20_000));
    let arena = scene.funded(100).await;
    let id = arena.begin(6, &battle()).await;
    sleep(Duration::from_secs(1)).await;
    arena.close().await;

    let arena = scene.open().await;
    let run = arena.run(ME, id).await.unwrap();
    assert_eq!((run.state(), run.found, run.unknown_costs(), scene.calls().len()), (RunState::Interrupted, 4, 0, 4));
    assert_eq!((arena.resume(id, None).await.run.found, scene.calls().len()), (6, 6));
}
