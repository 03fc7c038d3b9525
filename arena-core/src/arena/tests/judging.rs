//! Web runs, with a judge that believes a link whose address has `good` in it, and a text that has a fact word for word.

use serde_json::Value;

use super::*;
use crate::export::{Export, Form};
use crate::judge::{Judge, Question, Ruling};

#[derive(Clone, Copy)]
enum Mood {
    Fair,
    Garbled,
    Failing(fn() -> Fault),
}

struct Literal(Mood, Arc<Mutex<Vec<(&'static str, usize)>>>);

#[async_trait]
impl Judge for Literal {
    async fn decide(&self, _: Call<'_>, state: &Value, questions: &[Question]) -> Ruling<Vec<Option<f64>>> {
        self.1.lock().unwrap().push(("decide", questions.len()));
        sleep(Duration::from_secs(1)).await;
        let is_yes = |(at, question): (usize, &Question)| match state["extract"].as_str() {
            Some(text) => text.contains(question.text.split('"').nth(1).unwrap()),
            None => state["links"][at]["url"].as_str().is_none_or(|url| url.contains("good")),
        };
        match self.0 {
            Mood::Fair => {
                Ok((questions.iter().enumerate().map(|it| Some(f64::from(is_yes(it)))).collect(), Usage::default()))
            }
            Mood::Garbled => Ok((vec![Some(7.0)], Usage::default())),
            Mood::Failing(fault) => Err(fault()),
        }
    }

    async fn list_facts(&self, _: Call<'_>, texts: &[String]) -> Ruling<Vec<String>> {
        self.1.lock().unwrap().push(("list", texts.len()));
        Ok((["ant", "bee", "cat", "dog"].map(String::from).into(), Usage::default()))
    }
}

impl Scene {
    /// On the team's own key, at a cent a call.
    fn judge(mut self, mood: Mood) -> Self {
        let price = Price::new(Basis::PerCall, Rate::try_from(0.01).unwrap());
        let judge = Vendor::judging("judge", "Judge", Literal(mood, self.log.clone()), price.clone(), price);
        self.catalog.add(Vendor { needs: Needs::Key, ..judge });
        self.set("vendors.judge.api_key = 'key'")
    }

    fn search(self, id: &'static str, price_cents: u32, hosts: &'static str) -> Self {
        let rows: Value = hosts
            .split_whitespace()
            .map(|host| json!({"url": format!("https://{host}.example/"), "date": "today"}))
            .collect();
        self.serving(Task::WebSearch, id, price_cents, move |_, _| {
            (answer(json!({"rows": rows})), 100 * u64::from(price_cents))
        })
    }

    fn fetch(self, id: &'static str, price_cents: u32, text: &'static str) -> Self {
        self.serving(Task::Fetch, id, price_cents, move |_, _| {
            (answer(json!({"rows": [{"text": text}]})), 100 * u64::from(price_cents))
        })
    }

    fn asked(&self, what: &str) -> usize {
        self.calls().iter().filter(|(id, _)| *id == what).count()
    }
}

fn queries(count: usize) -> List {
    List::parse(Task::WebSearch, (0..count).map(|at| [("q", format!("q{at}")), ("expected", "good2.example".into())]))
        .unwrap()
}

fn page() -> List {
    List::parse(Task::Fetch, [[("url", "c0.example")]]).unwrap()
}

fn judged(options: Options) -> Options {
    Options { quality: true, ..options }
}

impl Arena {
    async fn run_on(&self, list: &List, options: &Options) -> Page {
        self.buy(self.quote(ME, list, options).await).await
    }
}

impl Page {
    fn quality(&self, vendor: &str) -> &Quality {
        self.column(vendor)[0].quality.as_ref().unwrap()
    }

    fn holders(&self, award: &str) -> Vec<&str> {
        let awards = self.run.awards();
        let slots = awards.iter().filter(|(name, _)| *name == award).flat_map(|(_, slots)| slots);
        let mut holders: Vec<_> = slots.map(|slot| self.run.plan.offer(*slot).vendor.as_str()).collect();
        holders.sort();
        holders
    }
}

#[tokio::test(start_paused = true)]
async fn each_hit_is_scored_after_it_is_saved_and_the_best_share_the_badge() {
    let scene = Scene::new()
        .judge(Mood::Fair)
        .search("a", 1, "good1 bad")
        .search("b", 2, "good1")
        .search("c", 3, "good2")
        .search("d", 4, "");
    let arena = scene.funded(100).await;
    let quote = arena.quote(ME, &queries(1), &judged(battle())).await.unwrap();
    assert_eq!((quote.estimate(), quote.required()), (cents(14), cents(10)), "the team's own judge takes no credit");
    arena.start(ME, quote.id).await.unwrap();
    sleep(Duration::from_millis(900)).await;
    let early = arena.page(ME, quote.run, None, 1).await.unwrap();
    assert_eq!((early.states("a"), &early.quality("a").check), (vec!["hit"], &Some(Check::Running)));

    let page = arena.end(quote.run).await;
    assert_eq!(["a", "b", "c", "d"].map(|id| page.quality(id).scores.judged), [Some(50), Some(100), Some(100), None]);
    assert_eq!(
        (page.holders("most_relevant"), page.holders("fastest"), page.holders("cheapest")),
        (vec!["b", "c"], vec!["a"], vec!["a"])
    );
    assert_eq!((page.run.cost(), page.rows[0].cost), (cents(9), Some(cents(9))));
    assert_eq!(page.quality("a").unique, [false, true]);
    assert_eq!(page.quality("a").freshness.map(|it| (it.dated, it.recent)), Some((2, 2)));

    arena.rate(ME, quote.run, page.cell(0, "b"), Some(Thumb::Down)).await.unwrap();
    let page = arena.end(quote.run).await;
    assert_eq!((page.holders("most_relevant"), page.quality("b").scores.judged), (vec!["c"], Some(100)));
}

#[tokio::test(start_paused = true)]
async fn without_the_switch_no_judge_is_called() {
    let scene = Scene::new().judge(Mood::Fair).search("a", 1, "good1").search("b", 2, "good2");
    let page = scene.funded(100).await.run_on(&queries(1), &battle()).await;
    assert_eq!((scene.asked("decide"), &page.quality("a").check, page.quality("a").freshness), (0, &None, None));
    assert_eq!(page.quality("b").scores.recall.unwrap().rank, Some(1));
}

#[tokio::test(start_paused = true)]
async fn a_bad_score_or_a_failed_check_never_steers_a_waterfall() {
    for mood in [Mood::Fair, Mood::Garbled, Mood::Failing(|| Fault::Unreadable("cut off".into()))] {
        let scene = Scene::new().judge(mood).search("a", 1, "bad").search("b", 2, "good1");
        let page = scene.funded(100).await.run_on(&queries(1), &judged(waterfall())).await;
        assert_eq!(
            (page.timeline(0), scene.asked("decide")),
            (vec!["a hit $0.01".into(), "b not_attempted".into()], 1)
        );
        let check = page.quality("a").check.as_ref().unwrap();
        assert_eq!(check.name(), if matches!(mood, Mood::Fair) { "completed" } else { "unknown" });
        assert!(!page.run.can_resume(), "a check that may have been billed is not made again");
    }
}

#[tokio::test(start_paused = true)]
async fn texts_are_graded_against_one_list_once_all_have_landed() {
    let scene = Scene::new()
        .judge(Mood::Fair)
        .fetch("lean", 1, "ant bee")
        .fetch("full", 2, "ant, bee, cat: dog")
        .fetch("wall", 3, "Please enable JavaScript.")
        .fetch("late", 50, "ant and so on");
    let page = scene.funded(100).await.run_on(&page(), &judged(battle())).await;
    assert_eq!(
        (scene.calls().iter().find(|call| call.0 == "list"), scene.asked("list"), scene.asked("decide")),
        (Some(&("list", 3)), 1, 3)
    );
    // 2 facts in 2 tokens, 4 in 7, and 1 in 4.
    let scores = |id| {
        Some(page.quality(id).scores)
            .map(|it| [it.judged.unwrap().into(), it.tokens.unwrap(), it.efficiency.unwrap().into()])
            .unwrap()
    };
    assert_eq!(["lean", "full", "late"].map(scores), [[50, 2, 100], [100, 7, 57], [25, 4, 25]]);
    assert_eq!(page.holders("token_efficient"), ["lean"]);
    assert_eq!(page.quality("lean").facts[1..3], [("bee".into(), true), ("cat".into(), false)]);
    assert_eq!(
        (page.states("wall"), page.column("wall")[0].detail()),
        (vec!["miss"], Some("it got a bot check, and not the page"))
    );
}

#[tokio::test(start_paused = true)]
async fn a_waterfall_moves_past_a_wall_and_a_try_brings_the_second_text() {
    let scene =
        Scene::new().judge(Mood::Fair).fetch("wall", 1, "404 Not Found").fetch("a", 2, "ant").fetch("b", 3, "ant bee");
    let arena = scene.funded(100).await;
    let page = arena.run_on(&page(), &judged(waterfall())).await;
    assert_eq!(page.timeline(0), ["wall miss $0.01", "a hit $0.02", "b not_attempted"]);
    assert!(page.quality("a").check.as_ref().unwrap().detail().unwrap().contains("two vendors"));

    let quote = arena.quote_try(ME, page.run.id, page.cell(0, "b")).await;
    let shown = arena.vendors(Some(ME.team)).await.unwrap().try_estimates(&page.run.plan)[2];
    assert_eq!((quote.as_ref().unwrap().estimate(), shown), (cents(6), Some(cents(6))));
    let page = arena.buy(quote).await;
    assert_eq!(["a", "b"].map(|id| page.quality(id).scores.judged), [Some(25), Some(50)]);
}

#[tokio::test(start_paused = true)]
async fn a_vendor_that_is_closed_holds_no_list_of_facts_up() {
    let scene = Scene::new().judge(Mood::Fair).fetch("a", 1, "ant").fetch("b", 2, "bee").serving(
        Task::Fetch,
        "keyless",
        1,
        |_, _| (Fault::BadKey.into(), 5_000),
    );
    let pages = List::parse(Task::Fetch, (0..9).map(|at| [("url", format!("c{at}.example"))])).unwrap();
    let page = scene.funded(100).await.run_on(&pages, &judged(battle())).await;
    assert_eq!((scene.asked("keyless"), scene.asked("list"), page.run.judge().unwrap().1.hits), (4, 9, 27));
}

#[tokio::test(start_paused = true)]
async fn one_unknown_efficiency_withholds_that_badge() {
    let scene = Scene::new()
        .judge(Mood::Fair)
        .fetch("a", 1, "ant")
        .fetch("b", 2, "bee")
        .fetch("c", 3, "cat")
        .set("quality.calls_per_day = 3");
    let page = scene.funded(100).await.run_on(&page(), &judged(battle())).await;
    assert_eq!(
        (scene.asked("decide"), page.holders("token_efficient"), page.holders("fastest")),
        (2, vec![], vec!["a"])
    );
}

#[tokio::test(start_paused = true)]
async fn the_daily_budgets_are_taken_before_the_call_and_a_resume_makes_the_rest() {
    let scene = Scene::new().judge(Mood::Fair).search("a", 1, "good1").search("b", 2, "good2");
    let scene = scene.set("vendors.judge.platform = true\nquality = { calls_per_user_per_day = 5, calls_per_day = 7 }");
    let arena = scene.funded(100).await;
    let page = arena.run_on(&queries(4), &judged(battle())).await;
    assert_eq!(
        (scene.asked("decide"), page.run.kept(), page.run.cost()),
        (5, 4, cents(12)),
        "the operator bears its own judge"
    );
    assert_eq!(
        page.run.stop_reason().unwrap(),
        "Quality checks by Judge were left out: the day's budget of quality checks is spent."
    );

    let (other, elsewhere) = (Caller { user: UserId(2), ..ME }, scene.open().await);
    let quote = elsewhere.quote(other, &queries(4), &judged(battle())).await.unwrap();
    elsewhere.start(other, quote.id).await.unwrap();
    elsewhere.wait(other, quote.run).await.unwrap();
    assert_eq!(scene.asked("decide"), 7);

    tokio::time::advance(Duration::from_hours(24)).await;
    let page = arena.resume(page.run.id, None).await;
    assert_eq!((scene.asked("decide"), scene.asked("a"), page.run.can_resume()), (10, 8, false));
}

#[tokio::test(start_paused = true)]
async fn a_judge_without_a_good_key_is_asked_no_more() {
    let scene = Scene::new()
        .judge(Mood::Failing(|| Fault::BadKey))
        .search("a", 1, "good1")
        .search("b", 2, "good2")
        .set("vendors.judge.concurrency = 1");
    let page = scene.funded(100).await.run_on(&queries(3), &judged(battle())).await;
    assert_eq!((scene.asked("decide"), page.states("b"), page.run.can_resume()), (1, vec!["hit"; 3], true));
}

#[tokio::test(start_paused = true)]
async fn a_query_set_is_summed_up_by_vendor() {
    let sometimes = |at: usize, _| match at {
        0 => (answer(json!({"rows": [{"url": "https://bad.example"}, {"url": "https://good2.example/x"}]})), 100),
        1 => (answer(json!({"rows": [{"url": "http://www.good1.example"}]})), 300),
        2 => (miss(), 50),
        _ => (refused(), 50),
    };
    let scene =
        Scene::new().judge(Mood::Fair).search("a", 1, "good2 good1").serving(Task::WebSearch, "b", 2, sometimes);
    let arena = scene.funded(100).await;
    let run = arena.run_on(&queries(4), &judged(battle())).await.run;
    let file = arena.export(ME, run.id, Export { form: Form::Vendors, ..Export::default() }, Vec::new()).await.unwrap();
    let file = String::from_utf8(file).unwrap();
    assert!(
        file.starts_with(
            "vendor,calls,hits,kept,misses,failures,hit_rate,p50_ms,p95_ms,cost_usd,unknown_costs,cost_per_1000_usd,\
        intent_match,recall_at_10,reciprocal_rank,judge,links,unique_links,shared_with_"
        ),
        "{file}"
    );
    assert!(file.contains("\na,4,4,4,0,0,1,100,100,0.04,0,10.00,100,1,1,judge,8,7,"), "{file}");
    // Its recall is 1, 0 and 0, and its reciprocal rank a half, 0 and 0: the failure counts in neither.
    assert!(file.contains("\nb,4,2,2,1,1,0.5,200,300,0.04,0,10.00,75,0.3333,0.1667,judge,3,2,"), "{file}");
    assert_eq!([0, 1].map(|slot| run.tallies[slot].web().shared_with(1 - slot)), [1, 1]);
}

#[tokio::test(start_paused = true)]
async fn a_leaderboard_counts_each_checked_input_once_and_wins_only_from_battles() {
    let scene = Scene::new().judge(Mood::Fair).search("a", 1, "good1 bad").search("b", 2, "good1");
    let arena = scene.funded(1_000).await;
    for (count, options) in [(20, battle()), (20, battle()), (30, waterfall())] {
        arena.run_on(&queries(count), &judged(options)).await;
    }
    arena.drain(Duration::MAX).await.unwrap();
    let rows = arena.board(None, &[Task::WebSearch]).await.unwrap().rows;
    let brief = |figure: insights::Figure| (figure.samples, figure.estimate.unwrap().value);
    let figures: Vec<_> = rows.iter().map(|row| [row.quality, row.quality_wins].map(brief)).collect();
    assert_eq!(figures, [[(30, 0.5), (20, 0.0)], [(20, 1.0), (20, 1.0)]]);
}
