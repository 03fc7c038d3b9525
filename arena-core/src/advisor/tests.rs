use proptest::prelude::*;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::evidence::Bill;
use super::stats::{corrected, paired_p};
use super::*;
use crate::task::Task;
use crate::testing::{plan, seeded};

#[test]
fn intervals_and_tests_agree_with_scipy() {
    // SciPy 1.17.1: `binomtest(k, n).proportion_ci(method="wilson")`, and `binomtest(a, a + b).pvalue`.
    let intervals = [
        (0, 10, 0.0, 0.277_532_799_863),
        (7, 10, 0.396_778_147_461, 0.892_208_732_594),
        (63, 100, 0.532_205_295_809, 0.718_176_394_657),
        (100, 100, 0.963_006_501_793, 1.0),
        (4_321, 10_000, 0.422_418_865_726, 0.441_833_281_253),
    ];
    for (kept, asked, low, high) in intervals {
        let ours = Estimate::of_share(f64::from(kept) / f64::from(asked), asked.into());
        assert!((ours.low - low).abs() < 1e-11 && (ours.high - high).abs() < 1e-11, "{ours:?}");
    }
    let tests = [
        (0, 5, 0.0625),
        (3, 12, 0.035_156_25),
        (10, 10, 1.0),
        (1, 0, 1.0),
        (40, 61, 0.046_044_066_929),
        (2_400, 2_600, 0.004_883_649_738),
    ];
    for (one, other, p) in tests {
        assert!((paired_p(one, other) - p).abs() < 1e-11, "{one} and {other}");
    }
    assert_eq!(corrected(&[0.5, 0.125, 0.031_25, 0.140_625]), [0.5, 0.375, 0.125, 0.375]);
}

/// A letter for each vendor: `g`ood, `w`rong, `i`nvalid, `m`iss or `e`rror. Terms are a price, and whether a miss is billed.
fn case(letters: &str, terms: &[(i64, bool)], check: i64) -> Case {
    let slots = |wanted: &str| {
        letters.chars().enumerate().filter(|(_, it)| wanted.contains(*it)).map(|(slot, _)| slot).collect::<Slots>()
    };
    let bill = |(letter, (price, bills_misses)): (char, &(i64, bool))| match letter {
        'm' | 'e' => Bill { call: if *bills_misses { *price } else { 0 }, ..Bill::default() },
        _ => Bill { call: *price, check, twins: slots(&letter.to_string()) },
    };
    let bills = letters.chars().zip(terms).map(bill).collect();
    Case { decided: slots("gwim"), hits: slots("gwi"), stops: slots("gw"), good: slots("g"), is_known: false, bills }
}

fn advise(rows: &[(&str, usize)], terms: &[(i64, bool)]) -> Result<Advice, AdviceError> {
    let cases: Vec<_> = rows.iter().flat_map(|(letters, times)| vec![case(letters, terms, 0); *times]).collect();
    let mut plan = plan(Task::FindEmail, cases.len() as u32, terms.len());
    plan.offers.iter_mut().zip(terms).for_each(|(offer, (price, _))| offer.estimate = Micros(*price));
    Advice::new(&plan, &cases)
}

#[test]
fn a_cheap_vendor_that_bills_its_misses_may_belong_last() {
    let advice =
        advise(&[("mgg", 70), ("gmm", 10), ("mmg", 5), ("mmm", 15)], &[(10, true), (20, false), (90, false)]).unwrap();
    assert_eq!(
        (advice.best.order.join(" "), advice.best.coverage, advice.best.cost_per_entry),
        ("v1 v2 v0".into(), 0.85, Micros(21))
    );
    assert_eq!((advice.cheapest_first.cost_per_entry, &advice.best_single.order[0][..]), (Micros(29), "v2"));
    assert_eq!(
        advice.frontier.iter().map(|it| it.order.join(" ")).collect::<Vec<_>>(),
        ["v1 v2 v0", "v1 v0", "v1", "v0"]
    );
    let dearest = &advice.vendors[0];
    assert_eq!((dearest.kept, dearest.unique, &dearest.shared[..]), (75, 5, &[75, 70, 0][..]));
    assert_eq!(dearest.if_dropped, Some(Dropping { coverage_lost: 0.05, saved_per_thousand: Micros(4_000) }));
    assert_eq!(advice.gaps.iter().map(|gap| gap.is_real).collect::<Vec<_>>(), [false, true, true]);
}

#[test]
fn an_error_is_not_a_miss() {
    let advice = advise(&[("gme", 30), ("mge", 10), ("eme", 10)], &[(1, false); 3]).unwrap();
    let rates: Vec<_> = advice.vendors.iter().map(|it| it.rate.map(|rate| rate.value)).collect();
    assert_eq!((rates, advice.best.coverage, advice.rows), (vec![Some(0.75), Some(0.2), None], 1.0, 40));
    assert_eq!(advice.caveats.len(), 2);
    assert!(matches!(advise(&[("e", 5), ("g", 1)], &[(1, false)]), Err(AdviceError::TooFewRows)));
    assert!(matches!(advise(&[("mi", 5)], &[(1, false); 2]), Err(AdviceError::NothingFound)));
}

#[test]
fn a_few_known_answers_do_not_stand_for_a_long_list() {
    let rows = |known: usize| {
        let cases: Vec<_> = (0..100).map(|at| Case { is_known: at < known, ..case("g", &[(1, false)], 0) }).collect();
        Advice::new(&plan(Task::FindEmail, 100, 1), &cases).unwrap().rows
    };
    assert_eq!([0, 1, 29, 30].map(rows), [100, 100, 100, 30]);
}

#[test]
fn past_sixteen_vendors_the_order_still_reaches_every_answer() {
    let rows: Vec<String> =
        (0..18).map(|own| (0..18).map(|slot| if slot == own { 'g' } else { 'm' }).collect()).collect();
    let terms: Vec<_> = (1..=18).map(|price| (price, true)).collect();
    let cases: Vec<_> = rows.iter().map(|letters| case(letters, &terms, 0)).collect();
    let search = Search::new(&cases.iter().collect::<Vec<_>>(), (0..18).collect());
    assert_eq!(search.best().order, Vec::from_iter(0..18));
    assert!(search.without.values().all(|lineup| lineup.found == 17));
}

/// Every order in which each vendor adds an answer.
fn every_order(cases: &[&Case], vendors: usize, start: Lineup, all: &mut Vec<Lineup>) {
    for slot in (0..vendors).filter(|slot| !start.order.contains(slot)) {
        let longer = Lineup::over(cases, [&start.order[..], &[slot]].concat());
        if longer.found > start.found {
            every_order(cases, vendors, longer, all);
        }
    }
    all.push(start);
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn the_order_costs_what_brute_force_finds(
        terms in prop::collection::vec((0..60_i64, any::<bool>()), 1..=7),
        rows in prop::collection::vec("[ggmmmmmiw]{7}", 1..24),
        has_wrong in any::<bool>(),
        check in 0..30_i64,
    ) {
        let letters = |row: &String| row[..terms.len()].replace('w', if has_wrong { "w" } else { "m" });
        let cases: Vec<_> = rows.iter().map(|row| case(&letters(row), &terms, check)).collect();
        let (cases, mut all) = (cases.iter().collect::<Vec<_>>(), Vec::new());
        every_order(&cases, terms.len(), Lineup::default(), &mut all);
        let search = Search::new(&cases, (0..terms.len()).collect());
        let merit = |it: &Lineup| (it.found, -it.cost);
        prop_assert_eq!(Some(merit(search.best())), all.iter().map(merit).max());
        for (slot, without) in &search.without {
            prop_assert_eq!(Some(merit(without)), all.iter().filter(|it| !it.order.contains(slot)).map(merit).max());
        }
        for lineup in &search.frontier {
            prop_assert_eq!(lineup, &Lineup::over(&cases, lineup.order.clone()));
            prop_assert!(has_wrong || all.iter().all(|other| other.found < lineup.found || other.cost >= lineup.cost));
        }
    }
}

/// `cargo test -p arena-core forecasts -- --nocapture` prints the table in docs/advisor.md.
#[test]
fn forecasts_hold_for_correlated_vendors() {
    const TRIALS: u32 = 200;
    let mut random = StdRng::seed_from_u64(7);
    for (world, billed_misses, spread) in [
        ("Only hits are billed", 0.0, 5.0),
        ("Half bill misses", 0.5, 5.0),
        ("All bill misses", 1.0, 5.0),
        ("All bill misses, at like prices", 1.0, 0.3),
    ] {
        let (mut held, mut savings, mut lost) = ([0; 2], Vec::new(), 0.0);
        for _ in 0..TRIALS {
            let terms: Vec<_> = (0..6)
                .map(|_| ((1e4 * (1.0 + spread * random.random::<f64>())) as i64, random.random_bool(billed_misses)))
                .collect();
            let reach: Vec<f64> = (0..6).map(|_| random.random_range(0.3..0.65)).collect();
            let mut draw = |_| {
                // Some people are hard for every vendor to find.
                let hardness: f64 = random.random();
                let letter = |reach: &f64| match 0.5 * hardness + 0.5 * random.random::<f64>() < *reach {
                    true if random.random_bool(0.08) => 'i',
                    true => 'g',
                    false => 'm',
                };
                case(&reach.iter().map(letter).collect::<String>(), &terms, 2_000)
            };
            let [sample, rest]: [Vec<_>; 2] = [100, USUAL_HORIZON].map(|rows| (0..rows).map(&mut draw).collect());
            let mut plan = plan(Task::FindEmail, 100, 6);
            plan.offers.iter_mut().zip(&terms).for_each(|(offer, (price, _))| offer.estimate = Micros(*price));
            let Advice { best, cheapest_first, .. } = Advice::new(&plan, &sample).unwrap();
            let run = |it: &Choice| {
                Lineup::over(
                    &rest.iter().collect::<Vec<_>>(),
                    it.order.iter().map(|id| id[1..].parse().unwrap()).collect(),
                )
            };
            let (advised, usual) = (run(&best), run(&cheapest_first));
            held[0] += u32::from(best.forecast.coverage.holds(advised.found as f64 / 1e3));
            held[1] += u32::from(best.forecast.cost.holds(advised.cost as f64));
            savings.push(100.0 - 100.0 * advised.cost as f64 / usual.cost as f64);
            lost += (usual.found - advised.found) as f64 / 10.0 / f64::from(TRIALS);
        }
        savings.sort_by(f64::total_cmp);
        let [coverage, cost, none] = [held[0], held[1], savings.iter().filter(|it| **it < 1.0).count() as u32]
            .map(|count| f64::from(count * 100) / f64::from(TRIALS));
        println!("| {world} | {coverage}% | {cost}% | {:.0}% | {none}% | {lost:.1} |", savings[savings.len() / 2]);
        assert!(coverage >= 90.0 && cost >= 90.0, "{world}: {held:?} of {TRIALS}");
    }
}
