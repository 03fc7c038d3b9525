use super::*;

fn until_valid() -> Options {
    Options { until_valid: true, ..waterfall() }
}

/// Only the address numbered 1 is dead.
fn strict(number: usize) -> Reply {
    says(if number == 1 { "invalid" } else { "valid" })
}

fn check<'a>(page: &'a Page, vendor: &str) -> &'a Verification {
    page.column(vendor)[0].verification.as_ref().unwrap()
}

#[tokio::test(start_paused = true)]
async fn each_address_is_checked_once_and_no_vendor_bears_the_cost() {
    let scene = Scene::new().vendor("a", 1, hit).scripted("b", 1, |_, _| (hit(), 900)).verifier("check", 5, strict);
    let page = scene.funded(100).await.play(3, &verified(battle())).await;
    assert_eq!(scene.calls().iter().filter(|(id, _)| *id == "check").count(), 1);
    assert!(page.rows.iter().flat_map(|row| &row.results).all(|result| result.verdict == Some(Verdict::Valid)));
    assert_eq!(page.run.vendors().map(|(_, tally)| (tally.cost, tally.valid)).collect::<Vec<_>>(), [(cents(3), 3); 2]);
    assert_eq!((page.run.cost(), page.rows.iter().map(|row| row.cost).sum()), (cents(11), Some(cents(11))));
}

#[tokio::test(start_paused = true)]
async fn verifiers_are_asked_cheapest_first_until_one_has_a_verdict() {
    let scene = Scene::new().vendor("a", 1, hit).verifier("dear", 9, strict).verifier("sure", 4, |_| says("catch_all"));
    let scene =
        scene
            .verifier("unsure", 3, |_| says("unknown"))
            .verifier("silent", 2, |_| miss())
            .verifier("down", 1, |_| refused());
    let page = scene.funded(100).await.play(1, &verified(waterfall())).await;
    assert_eq!(scene.calls().iter().map(|(id, _)| *id).collect::<Vec<_>>(), ["a", "down", "silent", "unsure", "sure"]);
    assert_eq!(
        (&check(&page, "a").progress, check(&page, "a").cost()),
        (&Progress::Completed(Verdict::Risky), Some(cents(7)))
    );
    assert!(page.column("a")[0].is_kept && page.column("a")[0].report.is_none());
}

#[tokio::test(start_paused = true)]
async fn an_address_that_nobody_can_judge_is_unknown_and_kept() {
    let scene = Scene::new().vendor("a", 1, hit).vendor("b", 2, hit).verifier("check", 1, |_| miss());
    let page = scene.funded(100).await.play(1, &until_valid()).await;
    assert_eq!(page.timeline(0), ["a hit $0.01 unknown", "b not_attempted"]);
    assert_eq!((page.run.kept(), page.run.can_resume()), (1, false));
}

#[tokio::test(start_paused = true)]
async fn an_invalid_email_is_reported_and_not_kept_but_ends_a_waterfall() {
    let scene = Scene::new().vendor("a", 1, || found(1)).vendor("b", 2, hit).verifier("check", 1, strict);
    let page = scene.funded(100).await.play(1, &verified(waterfall())).await;
    assert_eq!(page.timeline(0), ["a hit $0.01 invalid", "b not_attempted"]);
    let report = page.column("a")[0].report.clone().unwrap();
    assert_eq!(
        (report.reason.as_deref(), report.verification),
        (Some("incorrect_data"), Some(check(&page, "a").attempts[0].cell))
    );
    assert_eq!((page.run.found, page.run.kept(), page.rows[0].answer()), (1, 0, None));
}

#[tokio::test(start_paused = true)]
async fn keep_going_moves_past_an_invalid_address_without_checking_it_again() {
    let scene =
        Scene::new().vendor("a", 1, || found(1)).vendor("b", 2, || found(1)).vendor("c", 3, hit).vendor("d", 4, hit);
    let page = scene.verifier("check", 5, strict).funded(100).await.play(2, &until_valid()).await;
    for row in 0..2 {
        assert_eq!(
            page.timeline(row),
            ["a hit $0.01 invalid", "b hit $0.02 invalid", "c hit $0.03 valid", "d not_attempted"]
        );
        assert_eq!(page.rows[row].answer().unwrap().cell, page.cell(row, "c"));
    }
    assert_eq!(page.run.cost(), cents(2 * 6 + 2 * 5));
}

#[tokio::test(start_paused = true)]
async fn a_quote_prices_the_whole_chain_for_each_address_that_may_be_found() {
    let scene =
        Scene::new().vendor("a", 1, hit).vendor("b", 2, hit).verifier("x", 10, strict).verifier("y", 20, strict);
    let arena = scene.open().await;
    let price = async |options: Options| {
        let quote = arena.quote(ME, &people(2), &options).await.unwrap();
        (quote.estimate(), quote.required())
    };
    assert_eq!(price(verified(battle())).await, (cents(6 + 4 * 30), cents(6 + 4 * 30)));
    assert_eq!(price(verified(waterfall())).await, (cents(6 + 2 * 30), cents(2)));
    assert_eq!(price(until_valid()).await, (cents(6 + 4 * 30), cents(2)));
    assert_eq!(
        price(Options { verifiers: Some(vec!["x".into()]), ..verified(waterfall()) }).await.0,
        cents(6 + 2 * 10)
    );
}

#[tokio::test(start_paused = true)]
async fn a_verifier_added_after_the_quote_is_not_asked() {
    let scene = Scene::new().vendor("a", 1, hit).verifier("old", 2, |_| miss());
    let quote = scene.funded(100).await.quote(ME, &people(1), &verified(waterfall())).await;
    scene.clone().verifier("new", 1, strict).open().await.buy(quote).await;
    assert_eq!(scene.calls(), [("a", 0), ("old", 0)]);
}

#[tokio::test(start_paused = true)]
async fn a_check_that_the_ceiling_rules_out_is_made_by_resume() {
    let scene =
        Scene::new().scripted("a", 1, |at, _| (found(at), 100)).vendor("b", 2, hit).verifier("check", 5, strict);
    let arena = scene.funded(100).await;
    let page = arena.play(2, &Options { max_cost: Some(cents(3)), ..until_valid() }).await;
    assert_eq!(check(&page, "a").progress, Progress::NotRun(Closure::Ceiling.to_string()));
    assert_eq!(page.run.cut_short(), Some(Closure::Ceiling));
    let page = arena.resume(page.run.id, None).await;
    assert_eq!(page.timeline(0), ["a hit $0.01 valid", "b not_attempted"]);
    assert_eq!(page.timeline(1), ["a hit $0.01 invalid", "b hit $0.02 valid"]);
}

#[tokio::test(start_paused = true)]
async fn verify_checks_an_address_once_for_everyone_who_found_it() {
    let scene = Scene::new()
        .vendor("a", 1, || found(1))
        .vendor("b", 1, || found(1))
        .vendor("c", 1, miss)
        .verifier("check", 5, strict);
    let arena = scene.funded(100).await;
    let page = arena.play(2, &battle()).await;
    let quote = async |row, vendor| arena.quote_verify(ME, page.run.id, page.cell(row, vendor)).await;
    assert!(matches!(quote(0, "c").await, Err(QuoteError::CannotVerify)));

    let rival = quote(0, "b").await.unwrap();
    assert_eq!(rival.estimate(), cents(5));
    let after = arena.buy(quote(0, "a").await).await;
    assert_eq!(
        after.column("b").iter().map(|it| (it.verdict, it.can_verify)).collect::<Vec<_>>(),
        [(Some(Verdict::Invalid), false), (None, true)]
    );
    assert!(matches!(arena.start(ME, rival.id).await, Err(StartError::RunChanged)));

    assert_eq!(quote(1, "a").await.unwrap().estimate(), Micros::ZERO);
    let after = arena.buy(quote(1, "a").await).await;
    assert_eq!((after.run.kept(), after.run.cost(), after.run.state()), (0, cents(9), RunState::Completed));
}

#[tokio::test(start_paused = true)]
async fn a_phone_is_checked_in_its_own_country_and_none_is_guessed() {
    let numbers = [
        json!({"phone": "020 7946 0958", "country_code": "GB"}),
        json!({"phone": "020 7946 0958"}),
        json!({"phone": "+11235550143"}),
    ];
    let scene = Scene { catalog: Catalog::builtin(), ..Scene::new() }
        .set("vendors.tomba = { api_key = 'k', api_secret = 's' }");
    let arena = scene.serving(Task::FindPhone, "a", 0, move |at, _| (answer(numbers[at].clone()), 1)).open().await;
    let list = List::parse(
        Task::FindPhone,
        people(3).entries().iter().map(|entry| entry.iter().map(|(field, value)| (field.name(), value))),
    )
    .unwrap();
    let page = arena
        .buy(arena.quote(ME, &list, &Options { vendors: Some(vec!["a".into()]), ..verified(waterfall()) }).await)
        .await;
    assert_eq!(page.run.plan.verifiers.iter().map(|offer| &offer.vendor).collect::<Vec<_>>(), ["libphonenumber"]);
    let results = page.column("a");
    assert_eq!(
        results.iter().map(|it| it.verdict).collect::<Vec<_>>(),
        [Some(Verdict::Valid), None, Some(Verdict::Invalid)]
    );
    assert!(results[1].verification.as_ref().unwrap().progress.detail().unwrap().contains("country"));
    assert!(matches!(arena.quote_verify(ME, page.run.id, results[1].cell).await, Err(QuoteError::Uncheckable(_))));
    assert_eq!(results[2].report, None, "only an email raises a report");
}

#[tokio::test(start_paused = true)]
async fn a_narrow_source_is_used_only_without_a_keyed_one_or_when_chosen() {
    let verifiers = async |settings, chosen: Option<&[String]>| {
        let arena = Scene { catalog: Catalog::builtin(), ..Scene::new() }.set(settings).open().await;
        arena
            .vendors(Some(ME.team))
            .await
            .unwrap()
            .verifiers(Task::FindEmail, chosen)
            .unwrap()
            .into_iter()
            .map(|offer| offer.vendor)
            .collect::<Vec<_>>()
    };
    assert_eq!(verifiers("", None).await, ["dns"]);
    assert_eq!(verifiers("vendors.hunter.api_key = 'k'", None).await, ["hunter"]);
    assert_eq!(
        verifiers("vendors.hunter.api_key = 'k'", Some(&["hunter".into(), "dns".into()])).await,
        ["dns", "hunter"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_check_that_the_verifier_turned_away_is_still_owed() {
    let scene = Scene::new().vendor("a", 1, || found(1)).vendor("b", 2, hit);
    let broke_at_first =
        |number, seen| (if number == 1 && seen < 2 { Fault::OutOfCredit.into() } else { strict(number) }, 100);
    let arena = scene.serving(Task::VerifyEmail, "check", 5, broke_at_first).funded(100).await;
    let page = arena.play(1, &until_valid()).await;
    assert_eq!(check(&page, "a").progress, Progress::NotRun(Closure::VendorCredit.to_string()));
    let page = arena.buy(arena.quote_verify(ME, page.run.id, page.cell(0, "a")).await).await;
    assert!(page.column("a")[0].can_verify);
    assert_eq!(arena.resume(page.run.id, None).await.timeline(0), ["a hit $0.01 invalid", "b hit $0.02 valid"]);
}

#[tokio::test(start_paused = true)]
async fn keep_going_goes_on_after_a_verdict_that_a_verify_got() {
    let scene = Scene::new()
        .scripted("a", 1, |at, _| if at == 0 { (found(1), 1) } else { (miss(), 9_000) })
        .vendor("b", 2, miss);
    let broke_at_first = |number, seen| (if seen == 0 { Fault::OutOfCredit.into() } else { strict(number) }, 100);
    let arena = scene.serving(Task::VerifyEmail, "check", 5, broke_at_first).funded(100).await;
    let id = arena.begin(2, &until_valid()).await;
    sleep(Duration::from_secs(1)).await;
    let page = arena.buy(arena.quote_verify(ME, id, Cell { subject: Subject::entry(0), slot: 0 }).await).await;
    assert_eq!((page.states("b"), page.run.can_resume()), (vec!["miss"; 2], false));
}

#[tokio::test(start_paused = true)]
async fn a_resume_that_could_send_nothing_is_refused() {
    let scene = Scene::new().vendor("a", 1, hit).vendor("b", 2, hit).verifier("check", 5, strict);
    let id = scene.funded(100).await.play(1, &Options { max_cost: Some(cents(1)), ..until_valid() }).await.run.id;
    let without = scene.unset("vendors.check.api_key = 'key'").open().await;
    assert!(matches!(without.quote_resume(ME, id, None).await, Err(QuoteError::NoVendors(_))));
}
