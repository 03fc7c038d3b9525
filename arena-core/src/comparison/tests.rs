use jiff::Timestamp;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::ratings::{Bout, fit};
use super::*;
use crate::attempt::Subject;

fn bouts(record: &[(usize, &[usize], usize)]) -> Vec<Bout> {
    let repeated = record.iter().flat_map(|(winner, losers, times)| std::iter::repeat_n((*winner, *losers), *times));
    repeated.map(|(winner, losers)| Bout { winner, losers: losers.to_vec() }).collect()
}

#[test]
fn ratings_agree_with_choix() {
    let record = bouts(&[
        (0, &[1, 2, 3], 5),
        (1, &[0, 2], 3),
        (2, &[3], 4),
        (3, &[0, 1, 2], 1),
        (1, &[3], 2),
        (4, &[0], 2),
        (2, &[1], 1),
    ]);
    // choix 0.4.1: `opt_pairwise(5, pairs, alpha=0.01)`, times 400 / ln 10, plus 1,000.
    let theirs = [1_042.645, 922.158, 754.069, 664.758, 1_616.370];
    for (ours, theirs) in fit(5, &record).iter().zip(theirs) {
        assert!((ours.rating - theirs).abs() < 0.002, "{ours:?} against {theirs}");
    }
}

#[test]
fn intervals_hold_the_truth_nineteen_times_in_twenty() {
    let (truth, mut random) = ([-0.6_f64, -0.1, 0.2, 0.5], StdRng::seed_from_u64(6));
    for size in [2, 4] {
        let mut held = 0;
        for _ in 0..250 {
            let bout = |_| {
                let mut losers = rand::seq::index::sample(&mut random, 4, size).into_vec();
                // The least of exponential times wins with the odds that the model assumes.
                let times: Vec<f64> =
                    losers.iter().map(|model| -random.random::<f64>().ln() / truth[*model].exp()).collect();
                let first = (0..size).min_by(|one, other| times[*one].total_cmp(&times[*other])).unwrap();
                Bout { winner: losers.remove(first), losers }
            };
            let ratings = truth.map(|strength| 1_000.0 + strength * 400.0 / std::f64::consts::LN_10);
            held += fit(4, &(0..120).map(bout).collect::<Vec<_>>())
                .iter()
                .zip(ratings)
                .filter(|(it, truth)| (it.low..it.high).contains(truth))
                .count();
        }
        assert!((925..=975).contains(&held), "{held} of 1,000 among {size}");
    }
}

#[test]
fn a_criterion_has_one_vote_and_only_the_first_reveal_ends_blindness() {
    let mut ballot = Ballot::default();
    let mut cast = |criterion: &str, slot| {
        let response_id = Cell { subject: Subject(0), slot };
        ballot.cast(Vote {
            criterion: criterion.parse().unwrap(),
            response_id,
            blind: true,
            created_at: Timestamp::UNIX_EPOCH,
        });
        ballot
            .votes
            .iter()
            .map(|vote| format!("{}={}{}", vote.criterion, vote.response_id.slot, if vote.blind { "?" } else { "" }))
            .collect::<Vec<_>>()
    };
    cast("coding", 0);
    assert_eq!(cast("coding", 1), ["coding=1?"]);
    assert_eq!(cast("best", 0), ["coding=1?", "best=0?"]);
    assert_eq!(cast("best", 0), ["coding=1?", "best=0?"]);
    assert_eq!(cast("best", 1), ["coding=1?", "best=1"]);
    assert_eq!((0..20).map(|at| cast(&format!("custom:c{at}"), 0).len()).max(), Some(14));
}

#[test]
fn a_criterion_of_ones_own_is_a_slug() {
    let own = Criterion::custom("  Tone of <Voice>, né ").unwrap();
    assert_eq!([own.to_string(), own.label()], ["custom:tone-of-voice-né", "Tone of voice né"]);
    for bad in ["", "worst", "custom:", "custom:-a", "custom:A", "custom:a\"b", &format!("custom:{}", "a".repeat(41))] {
        assert!(bad.parse::<Criterion>().is_err(), "{bad}");
    }
}

#[test]
fn an_answer_that_names_its_model_is_noticed() {
    let cases = [
        ("local/smol", "Who are you?", "I am SmolLM, trained by Hugging Face.", true),
        ("openai/gpt-5.5", "Hello", "As ChatGPT, I cannot.", true),
        ("anthropic/claude-sonnet-5", "Hello", "I'm an assistant made by Anthropic.", true),
        ("together/meta-llama/Meta-Llama-4", "Hello", "Llama4 here.", true),
        ("anthropic/claude-sonnet-5", "Who was Claude Monet?", "Claude Monet was a painter.", false),
        ("anthropic/claude-sonnet-5", "Are you Claude?", "Yes, I am Claude.", true),
        ("gemini/gemini-4-neon", "Name a search engine.", "Google is one.", false),
        ("ollama/phi4", "Hello", "Philosophy is the love of wisdom.", false),
    ];
    for (key, prompt, answer, expected) in cases {
        assert_eq!(names_itself(key, prompt, answer), expected, "{answer}");
    }
}

#[test]
fn a_prompt_suggests_a_category() {
    let prompts = [
        "Write a Python function",
        "Summarize the evidence on sleep",
        "Draft an email to Sam",
        "Solve this riddle",
        "Hello",
    ];
    assert_eq!(prompts.map(Category::of), Category::ALL);
}
