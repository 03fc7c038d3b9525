use super::*;

async fn start(arena: &Arena, entries: usize, options: &Options) -> Result<Run, StartError> {
    arena.start(ME, arena.quote(ME, &people(entries), options).await.unwrap().id).await
}

#[tokio::test(start_paused = true)]
async fn a_quote_spends_nothing_and_lasts_five_minutes() {
    let scene = Scene::new().vendor("a", 1, hit);
    let arena = scene.funded(5).await;
    let quote = arena.quote(ME, &people(2), &battle()).await.unwrap();
    assert_eq!(arena.page(ME, quote.run, None, 10).await.unwrap().states("a"), ["queued"; 2]);
    assert_eq!(arena.run(ME, quote.run).await.unwrap().state(), RunState::Quoted);
    sleep(Duration::from_secs(301)).await;
    assert!(matches!(arena.start(ME, quote.id).await, Err(StartError::Expired)));
    assert_eq!((scene.calls().len(), arena.balance().await), (0, cents(5)));
    assert_eq!(arena.history(ME, None, None, 10).await.unwrap(), []);
}

#[tokio::test(start_paused = true)]
async fn a_battle_needs_credit_for_everything_and_a_waterfall_for_its_first_steps() {
    let arena = Scene::new().vendor("a", 1, miss).vendor("b", 4, miss).funded(2).await;
    assert_eq!(
        start(&arena, 2, &battle()).await.unwrap_err().to_string(),
        "the run needs $0.10 of credit and the team has $0.02; add credit first"
    );
    assert!(matches!(start(&arena, 3, &waterfall()).await, Err(StartError::InsufficientCredit { .. })));
    assert!(start(&arena, 2, &waterfall()).await.is_ok(), "the exact balance did not pass");
}

#[tokio::test(start_paused = true)]
async fn free_calls_need_no_credit_even_in_debt() {
    let dear = || Reply { usage: Usage { reported: Some(1.0), ..Usage::default() }, ..hit() };
    let scene = Scene::new().vendor("dear", 1, dear).vendor("own", 5, hit).unset("vendors.own.platform = true");
    let arena = scene.funded(1).await;
    arena.play(1, &waterfall()).await;
    assert_eq!(arena.play(1, &Options { vendors: Some(vec!["own".into()]), ..battle() }).await.run.found, 1);
}

#[tokio::test(start_paused = true)]
async fn the_ceiling_refuses_what_is_sure_to_pass_it_and_warns_of_the_rest() {
    let arena = Scene::new().vendor("a", 100, miss).vendor("b", 400, miss).open().await;
    assert!(matches!(arena.quote(ME, &people(3), &battle()).await, Err(QuoteError::OverCeiling { .. })));
    assert!(matches!(arena.quote(ME, &people(11), &waterfall()).await, Err(QuoteError::OverCeiling { .. })));
    assert!(arena.quote(ME, &people(10), &waterfall()).await.unwrap().may_be_cut_short());
    assert!(
        !arena
            .quote(ME, &people(3), &Options { max_cost: Some(Micros::dollars(15)), ..battle() })
            .await
            .unwrap()
            .may_be_cut_short()
    );
}

#[tokio::test(start_paused = true)]
async fn a_changed_price_stops_a_quote_but_a_changed_key_or_address_does_not() {
    let scene = Scene::new().vendor("a", 1, hit);
    let quote = scene.funded(5).await.quote(ME, &people(1), &battle()).await.unwrap();
    for changed in [
        scene.clone().set("vendors.a.prices.'people.email.find' = 0.02"),
        scene.clone().unset("vendors.a.api_key = 'key'"),
    ] {
        assert!(matches!(changed.open().await.start(ME, quote.id).await, Err(StartError::CatalogChanged(_))));
    }
    let moved = scene
        .unset("vendors.a.api_key = 'key'")
        .set("vendors.a.api_key = 'new'\nvendors.a.base_url = 'http://127.0.0.1:1'");
    assert!(moved.open().await.start(ME, quote.id).await.is_ok());
}

#[tokio::test(start_paused = true)]
async fn starts_and_active_runs_are_limited_but_quotes_are_not() {
    let arena = Scene::new().vendor("a", 0, hit).set("limits.starts_per_hour = 2\nlimits.active_runs = 1").open().await;
    let first = start(&arena, 1, &battle()).await.unwrap();
    assert!(matches!(start(&arena, 1, &battle()).await, Err(StartError::TooManyActive(1))));
    arena.end(first.id).await;
    arena.play(1, &battle()).await;
    assert!(matches!(start(&arena, 1, &battle()).await, Err(StartError::TooManyStarts(2))));
    assert!(arena.start(ME, first.id.into()).await.is_ok(), "repeating a start was not harmless");
    sleep(Duration::from_secs(3600)).await;
    assert!(start(&arena, 1, &battle()).await.is_ok());
}

#[tokio::test(start_paused = true)]
async fn only_the_newest_hundred_unstarted_quotes_are_kept() {
    let arena = Scene::new().vendor("a", 0, hit).open().await;
    let started = arena.play(1, &battle()).await.run.id;
    let mut runs = Vec::new();
    for _ in 0..101 {
        sleep(Duration::from_millis(1)).await;
        runs.push(arena.quote(ME, &people(1), &battle()).await.unwrap().run);
    }
    assert!(matches!(arena.run(ME, runs[0]).await, Err(RunError::NotFound)));
    assert!(arena.run(ME, runs[1]).await.is_ok() && arena.run(ME, started).await.is_ok());
}

#[tokio::test(start_paused = true)]
async fn vendors_that_cannot_join_are_dropped_with_a_reason() {
    let scene = Scene::new()
        .vendor("a", 1, hit)
        .unset("vendors.a.platform = true")
        .vendor("b", 1, hit)
        .unset("vendors.b.api_key = 'key'");
    let arena = scene.open().await;
    let quote = arena.quote(ME, &people(1), &battle()).await.unwrap();
    assert_eq!((quote.plan.offers.len(), quote.dropped[0].why.as_str()), (1, "no API key is set"));

    let stranger = Caller::new(UserId(2), TeamId(2));
    let refusal = arena.quote(stranger, &people(1), &battle()).await.unwrap_err();
    assert_eq!(refusal.to_string(), "no vendor is available: no API key is set (a, b)");
    let typo = arena.quote(ME, &people(1), &Options { vendors: Some(vec!["c".into()]), ..battle() }).await.unwrap_err();
    assert_eq!(typo.to_string(), "there is no vendor named c; this input is served by a, b");
}

#[tokio::test(start_paused = true)]
async fn a_grant_must_be_positive_and_within_range() {
    let arena = Scene::new().funded(1).await;
    for amount in [Micros::ZERO, cents(-1), Micros::MAX, Micros(i64::MAX)] {
        assert!(matches!(arena.grant(ME.team, amount).await, Err(GrantError::OutOfRange)));
    }
}
