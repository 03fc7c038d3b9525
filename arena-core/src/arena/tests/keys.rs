use super::*;

const GUEST: Caller = Caller::new(UserId(2), TeamId(2));

fn key(text: &str) -> KeyChange {
    KeyChange::Key(text.into(), None)
}

fn price(usd: f64) -> KeyChange {
    KeyChange::Prices([(Task::FindEmail, Rate::try_from(usd).unwrap())].into())
}

async fn terms(arena: &Arena, caller: Caller) -> Option<(Tier, Micros)> {
    let offer = arena.quote(caller, &people(1), &waterfall()).await.ok()?.plan.offers.remove(0);
    Some((offer.tier, offer.estimate))
}

#[tokio::test(start_paused = true)]
async fn a_teams_key_and_price_are_its_alone_and_reach_other_processes() {
    let scene = Scene::new().vendor("a", 5, hit).set("billing.margin_percent = 20");
    let (arena, other) = (scene.open().await, scene.open().await);
    assert!(matches!(arena.change_key(GUEST.team, "a", price(0.0)).await, Err(KeyError::NoOwnKey)));
    arena.change_key(GUEST.team, "a", key(" theirs\n")).await.unwrap();
    assert_eq!(terms(&other, GUEST).await, Some((Tier::OwnKey, cents(5))));
    arena.change_key(GUEST.team, "a", price(0.01)).await.unwrap();
    assert_eq!(
        [terms(&other, GUEST).await, terms(&other, ME).await],
        [Some((Tier::OwnKey, cents(1))), Some((Tier::Platform, cents(6)))]
    );

    let quote = other.quote(GUEST, &people(1), &waterfall()).await.unwrap();
    arena.change_key(GUEST.team, "a", KeyChange::Remove).await.unwrap();
    assert!(matches!(other.start(GUEST, quote.id).await, Err(StartError::CatalogChanged(_))));
    assert_eq!(terms(&other, GUEST).await, Some((Tier::Platform, cents(6))));
}

#[tokio::test(start_paused = true)]
async fn a_price_stops_applying_when_the_key_becomes_the_platforms() {
    let scene = Scene::new().vendor("a", 5, hit);
    let own = scene.clone().unset("vendors.a.platform = true").open().await;
    own.change_key(ME.team, "a", price(0.0)).await.unwrap();
    assert_eq!([terms(&own, ME).await, terms(&own, GUEST).await], [Some((Tier::OwnKey, Micros::ZERO)), None]);
    assert_eq!(terms(&scene.open().await, ME).await, Some((Tier::Platform, cents(5))));
}

#[tokio::test(start_paused = true)]
async fn a_key_that_could_not_be_sent_is_refused() {
    let arena = Scene::new().vendor("a", 5, hit).open().await;
    for text in ["", "two words", "cl\u{e9}"] {
        assert!(matches!(arena.change_key(ME.team, "a", key(text)).await, Err(KeyError::Malformed)));
    }
    assert!(matches!(arena.change_key(ME.team, "b", key("k")).await, Err(KeyError::NoSuchVendor)));
}

#[tokio::test(start_paused = true)]
async fn a_try_on_another_key_does_not_reprice_the_run_beside_it() {
    let arena = Scene::new()
        .scripted("a", 1, |at, _| (if at < 4 { hit() } else { miss() }, 1_000))
        .vendor("b", 10, hit)
        .funded(40)
        .await;
    let id = arena.begin(20, &waterfall()).await;
    sleep(Duration::from_millis(1_500)).await;
    arena.change_key(ME.team, "b", key("mine")).await.unwrap();
    arena.change_key(ME.team, "b", price(0.0)).await.unwrap();
    let page = arena.buy(arena.quote_try(ME, id, Cell { subject: Subject::entry(0), slot: 1 }).await).await;
    assert_eq!((page.run.cut_short(), arena.balance().await), (Some(Closure::Credit), cents(6)));
}
