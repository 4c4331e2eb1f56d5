use std::collections::BTreeSet;

use rand::prelude::*;

use super::*;
use crate::collections::value::SmallLimit;

const SMALL: SmallLimit = SmallLimit { entries: 24, item_len: 12 };
const LIMITS: Limits =
    Limits { hash: SMALL, set: SMALL, intset_entries: 100, sorted_set: SMALL, list: -2 };

type Model = BTreeSet<Vec<u8>>;

fn keys(texts: &[Vec<u8>]) -> impl ExactSizeIterator<Item = Key<'_>> + Clone {
    texts.iter().map(|text| Key::new(text))
}

fn set_of(texts: &[Vec<u8>]) -> Set {
    let mut set = Set::empty();
    set.insert_all(keys(texts), &LIMITS);
    set
}

fn text_of(member: Member<'_>) -> Vec<u8> {
    member.with_bytes(<[u8]>::to_vec)
}

#[track_caller]
fn assert_holds(set: &Set, model: &Model) {
    let mut texts: Vec<_> = set.view().texts(&mut Packed::default()).map(Vec::from).collect();
    texts.sort();
    assert_eq!(texts, Vec::from_iter(model.iter().cloned()));
    assert!(model.iter().all(|text| set.view().contains(Key::new(text))));
}

/// Up to `most` of `range` members. They are integers of every width, or by `words` chance not.
fn random_texts(rng: &mut SmallRng, most: usize, range: i64, words: f64) -> Vec<Vec<u8>> {
    (0..rng.random_range(0..=most))
        .map(|_| match rng.random_range(-range / 2..range / 2) {
            n if rng.random_bool(words) => format!("0{n}"),
            n if n % 7 == 0 => (n << (n.unsigned_abs() % 60)).to_string(),
            n => n.to_string(),
        })
        .map(String::into_bytes)
        .collect()
}

#[test]
fn edits_match_a_model_and_leave_clones_alone() {
    let mut rng = SmallRng::seed_from_u64(1);
    let shapes =
        [(90, 0.0, 300), (300, 0.0, 200), (10, 0.5, 300), (60, 0.01, 200), (20_000, 0.5, 2400)];
    for (range, words, steps) in shapes {
        let (mut set, mut model, mut clones) = (Set::empty(), Model::new(), Vec::new());
        for step in 0..steps {
            let texts = random_texts(&mut rng, 20, range, words);
            let before = model.len();
            if rng.random_bool(if step < steps / 3 { 0.95 } else { 0.1 }) {
                model.extend(texts.iter().cloned());
                assert_eq!(set.insert_all(keys(&texts), &LIMITS), model.len() - before);
            } else if rng.random() {
                texts.iter().for_each(|text| _ = model.remove(text));
                assert_eq!(set.remove_all(keys(&texts)), before - model.len());
            } else {
                let count = texts.len().min(before);
                set.pop(count, &LIMITS, &mut rng, |gone| assert!(model.remove(&text_of(gone))));
                assert_eq!(model.len(), before - count);
            }
            let found = set.view().contains_each(keys(&texts));
            assert!(found.eq(texts.iter().map(|text| model.contains(text))));
            assert_eq!(set.view().len(), model.len());
            if step % (steps / 10) == 0 {
                clones.push((set.clone(), model.clone()));
            }
        }
        assert_holds(&set, &model);
        clones.iter().for_each(|(set, model)| assert_holds(set, model));
    }
}

#[test]
fn a_long_add_ends_as_single_ones_would() {
    let mut rng = SmallRng::seed_from_u64(2);
    for round in 0..600 {
        let (range, words) = [(14, 0.3), (30, 0.05), (400, 0.0)][round % 3];
        let (mut together, mut singly) = (Set::empty(), Set::empty());
        for _ in 0..if words == 0.0 { 10 } else { 3 } {
            let texts = random_texts(&mut rng, SMALL.entries, range, words);
            together.insert_all(keys(&texts), &LIMITS);
            keys(&texts).for_each(|member| _ = singly.insert(member, &LIMITS));
            assert_eq!(together.run(), singly.run());
        }
    }
}

#[test]
fn integers_take_the_least_width() {
    let run_len = |set: &Set| set.run().unwrap().1.len();
    for width in 1..=8 {
        for edge in [i64::MAX >> (64 - 8 * width), i64::MIN >> (64 - 8 * width)] {
            let texts = [b"0".to_vec(), edge.to_string().into()];
            let mut set = set_of(&texts);
            assert_eq!(run_len(&set), 1 + 2 * width);
            if let Some(beyond) = edge.checked_add(edge.signum()).map(|n| n.to_string()) {
                set.insert(Key::new(beyond.as_bytes()), &LIMITS);
                assert_eq!(run_len(&set), 1 + 3 * (width + 1));
                set.remove(Key::new(beyond.as_bytes()));
                assert_eq!(run_len(&set), 1 + 2 * width);
            }
            assert_holds(&set, &texts.into());
        }
    }
    assert!(size_of::<Set>() <= 32);
}

#[test]
fn algebra_matches_a_model_in_every_mix_of_forms() {
    let mut rng = SmallRng::seed_from_u64(3);
    let shapes = [(4, 60, 0.0), (100, 120, 0.0), (100, 120, 0.0), (24, 12, 0.3), (300, 200, 0.2)];
    for round in 0..400 {
        let shapes = if round % 3 == 0 { &shapes[..3] } else { &shapes };
        let lists: Vec<_> = (0..*[1, 2, 2, 3, 8].choose(&mut rng).unwrap())
            .map(|_| {
                let &(most, range, words) = shapes.choose(&mut rng).unwrap();
                random_texts(&mut rng, most, range, words)
            })
            .collect();
        let sets: Vec<_> = lists.iter().map(|texts| set_of(texts)).collect();
        let views: Vec<_> = sets.iter().map(Set::view).collect();
        let fold = |combine: fn(&Model, &Model) -> Model| {
            lists.iter().cloned().map(Model::from_iter).reduce(|a, b| combine(&a, &b)).unwrap()
        };
        for (operation, whole, limit) in [
            (Operation::Union, fold(|a, b| a | b), usize::MAX),
            (Operation::Difference, fold(|a, b| a - b), usize::MAX),
            (Operation::Intersection { limit: usize::MAX }, fold(|a, b| a & b), usize::MAX),
            (Operation::Intersection { limit: 17 }, fold(|a, b| a & b), 17),
        ] {
            let (operands, mut result) = (Operands::new(operation, &views), Model::new());
            operands.for_each(|member| assert!(result.insert(text_of(member))));
            assert!(result.is_subset(&whole) && result.len() == whole.len().min(limit));
            assert_holds(&operands.to_set(&LIMITS), &result);
        }
    }
}

#[test]
fn pops_are_fair_by_every_method() {
    const ROUNDS: usize = 1000;
    let mut rng = SmallRng::seed_from_u64(4);
    for (prefix, len) in [("", 24), ("m", 24), ("m", 30)] {
        let texts: Vec<_> = (0..len).map(|n| format!("{prefix}{n}").into_bytes()).collect();
        let full = set_of(&texts);
        for count in [1, 10, 18] {
            let mut hits = vec![0.0; len];
            for _ in 0..ROUNDS {
                full.clone().pop(count, &LIMITS, &mut rng, |member| {
                    let rank = member.with_bytes(|text| integer::parse(&text[prefix.len()..]));
                    hits[rank.unwrap() as usize] += 1.0;
                });
            }
            let chance = count as f64 / len as f64;
            let mean = ROUNDS as f64 * chance;
            let bound = 4.5 * (mean * (1.0 - chance)).sqrt();
            assert!(hits.iter().all(|hits: &f64| (hits - mean).abs() < bound), "{count}: {hits:?}");
        }
    }
}
