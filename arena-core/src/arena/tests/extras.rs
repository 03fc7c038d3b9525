//! Try.

use super::*;

#[tokio::test(start_paused = true)]
async fn a_try_calls_one_uncalled_vendor_with_its_check_outside_the_ceiling() {
    let scene = Scene::new().vendor("a", 1, hit).vendor("b", 50, || found(2)).verifier("check", 3, |_| says("valid"));
    let arena = scene.funded(100).await;
    let page = arena.play(1, &Options { max_cost: Some(cents(4)), ..verified(waterfall()) }).await;
    assert_eq!(page.rows[0].results.iter().map(|result| result.can_try).collect::<Vec<_>>(), [false, true]);
    let quote = arena.quote_try(ME, page.run.id, page.cell(0, "b")).await;
    assert_eq!(quote.as_ref().map(|quote| (quote.estimate(), quote.required())).unwrap(), (cents(53), cents(53)));

    let page = arena.buy(quote).await;
    assert_eq!(page.timeline(0), ["a hit $0.01 valid", "b hit $0.50 valid"]);
    assert_eq!(page.rows[0].results.iter().map(|result| result.is_manual).collect::<Vec<_>>(), [false, true]);
    assert_eq!(page.column("b")[0].notices, [Notice::DifferentDomain, Notice::Disagreement]);
    assert_eq!((page.run.state(), arena.balance().await), (RunState::Completed, cents(43)));
}

#[tokio::test(start_paused = true)]
async fn an_attempted_cell_is_never_run_again() {
    let scene = Scene::new().vendor("a", 1, hit).vendor("b", 2, refused);
    let arena = scene.funded(100).await;
    let page = arena.play(1, &waterfall()).await;
    let quote = async || arena.quote_try(ME, page.run.id, page.cell(0, "b")).await;
    let (first, second) = (quote().await.unwrap(), quote().await.unwrap());
    let starts = futures_util::future::join_all([first.id, first.id, second.id].map(|id| arena.start(ME, id))).await;
    assert!(matches!(starts[..], [Ok(_), Ok(_), Err(StartError::RunChanged)]));
    arena.end(page.run.id).await;
    assert!(matches!(quote().await, Err(QuoteError::CannotTry)));
    assert_eq!(scene.calls(), [("a", 0), ("b", 0)]);
}

#[tokio::test(start_paused = true)]
async fn four_tries_can_run_beside_a_live_run() {
    let scene =
        Scene::new()
            .scripted("a", 1, |at, _| (hit(), if at == 5 { 9_000 } else { 100 }))
            .scripted("b", 2, |_, _| (hit(), 1_000));
    let arena = scene.set("limits.active_runs = 1").funded(100).await;
    let id = arena.begin(6, &waterfall()).await;
    sleep(Duration::from_secs(1)).await;
    let page = arena.page(ME, id, None, 10).await.unwrap();
    assert!(matches!(arena.quote_try(ME, id, page.cell(5, "b")).await, Err(QuoteError::CannotTry)), "it is queued");
    let start = async |row| arena.start(ME, arena.quote_try(ME, id, page.cell(row, "b")).await.unwrap().id).await;
    for row in 0..4 {
        start(row).await.unwrap();
    }
    assert!(matches!(start(4).await, Err(StartError::TooManyExtraCalls(4))));
    assert_eq!(arena.end(id).await.states("b"), ["hit", "hit", "hit", "hit", "not_attempted", "not_attempted"]);
}

#[tokio::test(start_paused = true)]
async fn a_try_needs_credit_unless_it_is_free() {
    let scene =
        Scene::new().vendor("a", 1, hit).vendor("b", 2, hit).vendor("own", 3, hit).unset("vendors.own.platform = true");
    let arena = scene.funded(1).await;
    let page = arena.play(1, &waterfall()).await;
    let paid = arena.quote_try(ME, page.run.id, page.cell(0, "b")).await.unwrap();
    assert!(matches!(arena.start(ME, paid.id).await, Err(StartError::InsufficientCredit { .. })));
    assert_eq!(arena.buy(arena.quote_try(ME, page.run.id, page.cell(0, "own")).await).await.states("own"), ["hit"]);
}

#[tokio::test(start_paused = true)]
async fn a_stopping_run_takes_no_try_and_a_later_one_leaves_it_stopped() {
    let scene = Scene::new().scripted("a", 1, |_, _| (miss(), 2_000)).vendor("b", 2, miss).vendor("c", 3, hit);
    let arena = scene.funded(100).await;
    let id = arena.begin(1, &waterfall()).await;
    sleep(Duration::from_secs(1)).await;
    arena.stop(ME, id).await.unwrap();
    let cell = Cell { subject: Subject::entry(0), slot: 1 };
    assert!(matches!(arena.quote_try(ME, id, cell).await, Err(QuoteError::CannotTry)));
    arena.end(id).await;
    let page = arena.buy(arena.quote_try(ME, id, cell).await).await;
    assert_eq!((page.run.state(), page.states("c")), (RunState::Cancelled, vec!["not_attempted"]));
    assert_eq!(arena.resume(id, None).await.timeline(0), ["a miss $0.00", "b miss $0.00", "c hit $0.03"]);
}
