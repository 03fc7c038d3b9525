use futures_util::future::join_all;

use super::*;

async fn battle_of_three() -> (Arena, Page) {
    let arena = Scene::new().vendor("a", 1, hit).vendor("b", 2, || found(7)).vendor("c", 3, miss).funded(100).await;
    let page = arena.play(1, &battle()).await;
    (arena, page)
}

#[tokio::test(start_paused = true)]
async fn a_rating_can_be_repeated_changed_and_cleared() {
    let (arena, page) = battle_of_three().await;
    let rate = async |thumb| {
        sleep(Duration::from_secs(1)).await;
        arena.rate(ME, page.run.id, page.cell(0, "a"), thumb).await.unwrap();
        let after = arena.end(page.run.id).await;
        assert_eq!((after.run.cost(), after.states("a")), (cents(3), vec!["hit"]));
        (after.column("a")[0].attempt().unwrap().answer.rating, after.column("a")[0].is_kept)
    };
    let first = rate(Some(Thumb::Up)).await;
    assert_eq!(rate(Some(Thumb::Up)).await, first);
    let ((Some(first), true), (Some(changed), false)) = (first, rate(Some(Thumb::Down)).await) else { panic!() };
    assert!(changed.created_at == first.created_at && changed.updated_at > first.updated_at);
    assert_eq!(rate(None).await, (None, true));
}

#[tokio::test(start_paused = true)]
async fn simultaneous_feedback_erases_nothing_and_the_first_report_stands() {
    let (arena, page) = battle_of_three().await;
    let (id, a, b) = (page.run.id, page.cell(0, "a"), page.cell(0, "b"));
    let reports = join_all(["wrong_person", "outdated"].map(|reason| arena.report(ME, id, a, reason, "")));
    let (up, down, reports) =
        tokio::join!(arena.rate(ME, id, a, Some(Thumb::Up)), arena.rate(ME, id, b, Some(Thumb::Down)), reports);
    assert!(up.is_ok() && down.is_ok() && reports.iter().all(Result::is_ok));
    let page = arena.end(id).await;
    assert_eq!([page.column("a")[0].thumb(), page.column("b")[0].thumb()], [Some(Thumb::Up), Some(Thumb::Down)]);
    assert_eq!(page.column("a")[0].report.as_ref().unwrap().reason.as_deref(), Some("wrong_person"));
}

#[tokio::test(start_paused = true)]
async fn feedback_needs_a_hit_of_ones_own_and_something_to_say() {
    let (arena, page) = battle_of_three().await;
    let (id, up) = (page.run.id, Some(Thumb::Up));
    assert!(matches!(arena.rate(ME, id, page.cell(0, "c"), up).await, Err(FeedbackError::NoAnswer)));
    let (stranger, beyond) = (Caller { user: UserId(9), ..ME }, Cell { subject: Subject::entry(0), slot: 3 });
    assert!(matches!(
        arena.rate(stranger, id, page.cell(0, "a"), up).await,
        Err(FeedbackError::Run(RunError::NotFound))
    ));
    assert!(matches!(arena.rate(ME, id, beyond, up).await, Err(FeedbackError::Run(RunError::NoSuchResult))));
    for comment in [" ", &"x".repeat(2_001)] {
        assert!(matches!(arena.report(ME, id, page.cell(0, "a"), "", comment).await, Err(FeedbackError::Invalid(_))));
    }
}

#[tokio::test(start_paused = true)]
async fn a_run_has_one_verdict_and_it_crowns_nobody() {
    let (arena, page) = battle_of_three().await;
    let evaluate = async |kind, vendors: &[&str]| {
        let selected = vendors.iter().map(|vendor| page.cell(0, vendor)).collect();
        arena.evaluate(ME, page.run.id, Evaluation { kind, selected, reasons: Vec::new(), comment: None }).await
    };
    assert!(matches!(evaluate(EvaluationKind::Tie, &["a", "a"]).await, Err(FeedbackError::Invalid(_))));
    assert!(matches!(evaluate(EvaluationKind::Winner, &["c"]).await, Err(FeedbackError::NoAnswer)));
    let first = evaluate(EvaluationKind::Winner, &["b"]).await.unwrap();
    assert_eq!(evaluate(EvaluationKind::Skip, &[]).await.unwrap(), first);
    assert_eq!(arena.end(page.run.id).await.run.awards(), page.run.awards());
}

#[tokio::test(start_paused = true)]
async fn the_answer_is_the_liked_hit_or_else_the_one_most_vendors_gave() {
    let arena = Scene::new().vendor("a", 1, || found(7)).vendor("b", 1, hit).vendor("c", 1, hit).funded(100).await;
    let page = arena.play(1, &battle()).await;
    assert_eq!(
        (page.rows[0].answer().unwrap().output(), page.run.count(Filter::Differing)),
        (page.column("b")[0].output(), 1)
    );
    arena.rate(ME, page.run.id, page.cell(0, "a"), Some(Thumb::Up)).await.unwrap();
    assert_eq!(arena.end(page.run.id).await.rows[0].answer().unwrap().cell, page.cell(0, "a"));
}
