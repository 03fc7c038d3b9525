//! Leaderboards from real runs.

use super::*;
use crate::insights::Board;

async fn board(arena: &Arena, team: Option<TeamId>) -> Board {
    assert!(arena.drain(Duration::MAX).await.unwrap());
    arena.board(team, Task::ALL).await.unwrap()
}

fn rates(board: &Board) -> Vec<(&str, u32, Option<f64>)> {
    board
        .rows
        .iter()
        .map(|row| (&*row.vendor, row.hit_rate.samples, row.hit_rate.estimate.map(|it| it.value)))
        .collect()
}

#[tokio::test(start_paused = true)]
async fn a_waterfalls_leftovers_do_not_reverse_a_ranking() {
    let finds = |tenths| move |index: usize, _| (if index % 10 < tenths { hit() } else { miss() }, 100);
    let arena = Scene::new().scripted("cheap", 1, finds(6)).scripted("good", 2, finds(7)).funded(10_000).await;
    arena.play(30, &battle()).await;
    arena.play(300, &waterfall()).await;
    // Pooled, the better vendor would have 48 hits in 138 requests.
    assert_eq!(rates(&board(&arena, None).await), [("cheap", 300, Some(0.6)), ("good", 30, Some(0.7))]);
}

#[tokio::test(start_paused = true)]
async fn calls_on_an_own_key_are_only_on_that_teams_board() {
    let scene = Scene::new().vendor("own", 1, hit).vendor("paid", 1, miss).unset("vendors.own.platform = true");
    let arena = scene.funded(100).await;
    arena.play(20, &battle()).await;
    assert_eq!(rates(&board(&arena, Some(ME.team)).await), [("own", 20, Some(1.0)), ("paid", 20, Some(0.0))]);
    assert_eq!(rates(&board(&arena, None).await), [("paid", 20, Some(0.0))]);
    assert_eq!(rates(&board(&arena, Some(TeamId(2))).await), []);

    let shape = people(1).shape();
    assert_eq!(arena.best_board(Some(ME.team), Task::FindEmail, shape).await.unwrap().team, Some(ME.team));
    assert_eq!(arena.best_board(Some(TeamId(2)), Task::FindEmail, shape).await.unwrap().team, None);
}

#[tokio::test(start_paused = true)]
async fn another_process_knows_a_repeat_and_refusals_count_for_nothing() {
    let reply = |index, _| match index {
        0..20 => (hit(), 1_234),
        20 => (refused(), 1),
        21 => (hit(), 1_000_000),
        _ => (Fault::OutOfCredit.into(), 1),
    };
    let scene = Scene::new().scripted("v", 1, reply);
    scene.funded(100).await.play(23, &battle()).await;
    let arena = scene.open().await;
    arena.play(20, &battle()).await;
    let board = board(&arena, None).await;
    assert_eq!(rates(&board), [("v", 20, Some(1.0))]);
    assert_eq!((board.rows[0].median_ms.samples, board.rows[0].median_ms.estimate.unwrap().value), (40, 1_200.0));
}

#[tokio::test(start_paused = true)]
async fn a_verifier_has_a_rate_of_verdicts_and_its_fallback_only_leftovers() {
    let scene = Scene::new().scripted("finder", 1, |index, _| (found(index), 1));
    let scene =
        scene.verifier("a", 1, |number| says(["invalid", "unknown"][number % 2])).verifier("b", 2, |_| says("valid"));
    let arena = scene.funded(1_000).await;
    arena.play(40, &verified(battle())).await;
    let board = board(&arena, None).await;
    assert_eq!(rates(&board), [("finder", 40, Some(1.0)), ("a", 40, Some(0.5)), ("b", 20, Some(1.0))]);
    assert_eq!(board.rows.iter().map(|row| row.has_leftovers).collect::<Vec<_>>(), [false, false, true]);
}
