use super::*;

#[tokio::test(start_paused = true)]
async fn a_run_belongs_to_its_creator_in_its_team() {
    let arena = Scene::new().vendor("a", 0, hit).open().await;
    let quote = arena.quote(ME, &people(1), &battle()).await.unwrap();
    let id = arena.play(1, &battle()).await.run.id;
    for other in [Caller { user: UserId(2), ..ME }, Caller { team: TeamId(2), ..ME }] {
        assert!(matches!(arena.page(other, id, None, 1).await, Err(RunError::NotFound)));
        assert!(matches!(arena.run(other, quote.run).await, Err(RunError::NotFound)));
        assert!(matches!(arena.stop(other, id).await, Err(RunError::NotFound)));
        assert!(matches!(arena.start(other, quote.id).await, Err(StartError::Run(RunError::NotFound))));
        assert_eq!(arena.history(other, None, None, 10).await.unwrap(), []);
    }
}

#[tokio::test(start_paused = true)]
async fn a_run_expires_and_its_ledger_stays() {
    let scene = Scene::new().vendor("a", 1, hit);
    let id = scene.funded(5).await.play(1, &battle()).await.run.id;
    tokio::time::advance(Duration::from_secs(30 * 86_400 - 1)).await;
    let arena = scene.open().await;
    assert!(arena.run(ME, id).await.is_ok());
    sleep(Duration::from_secs(2)).await;
    assert!(matches!(arena.run(ME, id).await, Err(RunError::NotFound)));
    assert_eq!(
        (arena.history(ME, None, None, 10).await.unwrap().len(), arena.ledger(ME.team, 0, 10).await.unwrap().len()),
        (0, 3)
    );
}

#[tokio::test(start_paused = true)]
async fn history_is_paged_newest_first() {
    let arena = Scene::new().vendor("a", 0, hit).open().await;
    let mut ids = Vec::new();
    for _ in 0..3 {
        ids.push(arena.play(1, &battle()).await.run.id);
    }
    let page =
        async |before| arena.history(ME, None, before, 2).await.unwrap().iter().map(|run| run.id).collect::<Vec<_>>();
    assert_eq!((page(None).await, page(Some(ids[1])).await), (vec![ids[2], ids[1]], vec![ids[0]]));
}

#[tokio::test(start_paused = true)]
async fn a_page_ends_at_four_megabytes_and_raw_replies_at_their_limits() {
    let sized =
        |index, _| (Reply { raw: Some("x".repeat(if index == 0 { 300 << 10 } else { 256 << 10 })), ..hit() }, 1);
    let arena =
        Scene::new().scripted("a", 0, sized).set("vendors.a.concurrency = 1\nlimits.raw_mb_per_run = 5").open().await;
    let first = arena.play(30, &battle()).await;
    let second = arena.page(ME, first.run.id, first.next(), 100).await.unwrap();
    assert_eq!((first.next(), second.rows[0].index, second.next()), (Some(16), 17, None));
    let omitted = first.rows.iter().chain(&second.rows).filter(|row| row.attempts().next().unwrap().answer.raw_omitted);
    assert_eq!(omitted.map(|row| row.index).collect::<Vec<_>>(), [0, 21, 22, 23, 24, 25, 26, 27, 28, 29]);
    assert_eq!(arena.page(ME, first.run.id, Some(u32::MAX), 100).await.unwrap().rows.len(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_filter_pages_through_exactly_the_entries_it_counts() {
    let scene = Scene::new().scripted("a", 0, |at, _| (if at % 3 == 0 || at < 40 { hit() } else { miss() }, 1));
    let arena = scene.scripted("b", 0, |at, _| (if at % 50 == 0 { found(7) } else { miss() }, 1)).open().await;
    let run = arena.play(200, &battle()).await.run;
    let (by_a, by_b) = (|at: &u32| at.is_multiple_of(3) || *at < 40, |at: &u32| at.is_multiple_of(50));
    let cases: [(_, Vec<u32>); 4] = [
        (Filter::All, (0..200).collect()),
        (Filter::Found, (0..200).filter(|at| by_a(at) || by_b(at)).collect()),
        (Filter::Unresolved, (0..200).filter(|at| !by_a(at) && !by_b(at)).collect()),
        (Filter::Differing, vec![0, 150]),
    ];
    for (filter, expected) in cases {
        let mut shown = Vec::new();
        for skip in (0..210).step_by(21) {
            shown.extend(arena.filtered(ME, run.id, filter, skip, 21).await.unwrap().rows.iter().map(|row| row.index));
        }
        assert_eq!((run.count(filter) as usize, shown), (expected.len(), expected), "{filter:?}");
    }
}
