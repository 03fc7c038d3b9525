//! Passes, payments and the end of a team.

use super::*;

#[tokio::test(start_paused = true)]
async fn a_revoked_pass_buys_nothing_more_in_any_process() {
    let scene = Scene::new().vendor("v", 1, hit).set("vendors.v.concurrency = 1");
    let (here, elsewhere) = (scene.funded(100).await, scene.open().await);
    let [revoked, other] = [1, 2].map(|pass| Caller { pass: Some(PassId(pass)), ..ME });
    let start = async |caller| here.start(caller, here.quote(caller, &people(10), &battle()).await.unwrap().id).await;
    let run = start(revoked).await.unwrap().id;
    sleep(Duration::from_millis(150)).await;
    elsewhere.revoke(ME.team, &[PassId(1)]).await.unwrap();
    assert_eq!((here.end(run).await.run.state(), scene.calls().len()), (RunState::Cancelled, 2));
    assert!(matches!(start(revoked).await, Err(StartError::Revoked)));

    let run = start(other).await.unwrap().id;
    elsewhere.revoke(ME.team, &[PassId(1)]).await.unwrap();
    assert_eq!(here.end(run).await.run.found, 10);
}

#[tokio::test(start_paused = true)]
async fn a_payment_is_credited_once_and_a_statement_has_a_line_for_each_run() {
    let arena = Scene::new().vendor("v", 1, hit).funded(5).await;
    let pay = || arena.top_up(ME.team, cents(100), "pi_1", &serde_json::Value::Null);
    let (one, other) = tokio::join!(pay(), pay());
    assert_ne!(one.unwrap(), other.unwrap());
    let run = arena.play(3, &battle()).await.run.id;
    let statement = arena.statement(ME.team, None).await.unwrap();
    let lines: Vec<_> = statement.lines.iter().map(|line| (line.run, line.amount)).collect();
    assert_eq!((lines, statement.earlier), (vec![(Some(run), cents(-3)), (None, cents(100)), (None, cents(5))], None));
}

#[tokio::test(start_paused = true)]
async fn an_erased_team_is_stopped_and_forgotten() {
    let scene = Scene::new().vendor("v", 1, hit);
    let arena = scene.funded(1_000).await;
    arena.play(20, &battle()).await;
    arena.drain(Duration::MAX).await.unwrap();
    let (run, quote) = (arena.begin(500, &battle()).await, arena.quote(ME, &people(1), &battle()).await.unwrap());
    sleep(Duration::from_millis(50)).await;
    arena.erase(ME.team, &[ME.user]).await.unwrap();
    assert_eq!((scene.calls().len(), arena.balance().await), (24, Micros::ZERO));
    assert!(arena.run(ME, run).await.is_err() && arena.run(ME, quote.run).await.is_err());
    arena.drain(Duration::MAX).await.unwrap();
    assert_eq!(arena.board(Some(ME.team), Task::ALL).await.unwrap().rows, []);
}
