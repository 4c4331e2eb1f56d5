use std::collections::BTreeMap;

use rand::prelude::*;

use super::*;
use crate::collections::packed::{MAX_BYTES, MAX_ITEMS};
use crate::collections::value::View;

const LIMIT: SmallLimit = SmallLimit { entries: 24, item_len: 300 };

type Pairs = Vec<(Vec<u8>, Vec<u8>)>;

fn pairs_of(hash: &Hash) -> Pairs {
    let mut pairs = Vec::new();
    hash.view().for_each_field(|it| pairs.push((it.name.to_vec(), it.value.bytes().to_vec())));
    pairs
}

fn keyed(pairs: &Pairs) -> impl ExactSizeIterator<Item = (Key<'_>, &[u8])> + Clone {
    pairs.iter().map(|(field, value)| (Key::new(field), &value[..]))
}

fn random_pairs(rng: &mut SmallRng, most: usize, fields: u32, lens: &[usize]) -> Pairs {
    (0..rng.random_range(1..=most))
        .map(|_| {
            let field = format!("f{}", rng.random_range(0..fields)).into_bytes();
            (field, vec![rng.random(); *lens.choose(rng).unwrap()])
        })
        .collect()
}

#[test]
fn edits_match_a_map_and_leave_clones_alone() {
    let mut rng = SmallRng::seed_from_u64(1);
    let shapes: [(u32, &[usize], usize); 4] = [
        (20, &[0, 3, 300], 200),
        (40, &[1, 8], 200),
        (10, &[2, 2, 2, 301], 100),
        (4000, &[5, 100, 511, 512], 1200),
    ];
    for (fields, lens, steps) in shapes {
        let (mut hash, mut model) = (Hash::empty(), BTreeMap::new());
        let mut clones = Vec::new();
        for step in 0..steps {
            let pairs = random_pairs(&mut rng, 20, fields, lens);
            let names = keyed(&pairs).map(|(field, _)| field);
            if rng.random_bool(if step < steps / 3 { 0.9 } else { 0.1 }) {
                let before = model.len();
                model.extend(pairs.iter().cloned());
                assert_eq!(hash.insert_all(keyed(&pairs), LIMIT), model.len() - before);
            } else {
                let expected: Vec<_> = pairs.iter().map(|(field, _)| model.remove(field)).collect();
                let mut seen = Vec::new();
                let removed = hash
                    .remove_all(names.clone(), |old| seen.push(old.map(|v| v.bytes().to_vec())));
                assert_eq!(removed, expected.iter().flatten().count());
                assert_eq!(seen, expected);
            }
            let found = hash.view().get_all(names).map(|value| value.map(|f| f.value.bytes()));
            assert!(found.eq(pairs.iter().map(|(field, _)| model.get(field).map(Vec::as_slice))));
            assert_eq!(hash.view().len(), model.len());
            if step % (steps / 10) == 0 {
                clones.push((hash.clone(), model.clone()));
            }
        }
        for (hash, model) in clones.into_iter().chain([(hash, model)]) {
            let mut pairs = pairs_of(&hash);
            pairs.sort();
            assert_eq!(pairs, Pairs::from_iter(model));
        }
    }
}

#[test]
fn a_long_write_ends_as_single_ones_would() {
    let mut rng = SmallRng::seed_from_u64(2);
    for round in 0..300 {
        let lens: &[usize] = if round % 8 == 0 { &[1, 1, 1, 1, 1, 301] } else { &[0, 4, 300] };
        let (mut together, mut singly) = (Hash::empty(), Hash::empty());
        for _ in 0..2 {
            let pairs = random_pairs(&mut rng, LIMIT.entries, 32, lens);
            together.insert_all(keyed(&pairs), LIMIT);
            keyed(&pairs).for_each(|(field, value)| _ = singly.insert(field, value, LIMIT));
            assert_eq!(together.run(), singly.run());
        }
    }
}

#[test]
fn the_run_has_bounds_whatever_is_configured() {
    let unlimited = SmallLimit { entries: usize::MAX, item_len: usize::MAX };
    for (count, len) in [(MAX_ITEMS / 2 + 1, 0), (3, MAX_BYTES / 2), (FEW + 1, MAX_BYTES / FEW)] {
        let pairs: Pairs = (0..count).map(|n| (n.to_string().into(), vec![0; len])).collect();
        let mut hash = Hash::empty();
        assert_eq!(hash.insert_all(keyed(&pairs), unlimited), count);
        assert_eq!(hash.view().encoding(), "hashtable");
    }
}

#[test]
fn copying_a_page_does_not_copy_long_values() {
    let (mut hash, field) = (Hash::empty(), Key::new(b"long"));
    hash.insert(field, &[7; 2000], LIMIT);
    let frozen = hash.clone();
    hash.insert(Key::new(b"other"), b"", LIMIT);
    let address = |hash: &Hash| hash.view().get(field).unwrap().bytes().as_ptr();
    assert_eq!(address(&hash), address(&frozen));
    assert!(size_of::<Hash>() <= 32);
}

#[test]
fn deadlines_match_a_map_in_every_form() {
    let mut rng = SmallRng::seed_from_u64(3);
    for fields in [20, 30, 3000] {
        let (mut hash, mut model) = (Hash::empty(), BTreeMap::new());
        for now in 1..4000 {
            let (name, value) = random_pairs(&mut rng, 1, fields, &[0, 8, 300]).remove(0);
            let (key, old) = (Key::new(&name), model.get(&name).and_then(|(_, old)| *old));
            let keeps = rng.random();
            if rng.random_ratio(1, 8) {
                hash.remove_all(std::iter::once(key), |_| {});
                model.remove(&name);
            } else if rng.random() {
                let deadline = rng.random_ratio(5, 6).then(|| now + rng.random_range(0..300));
                hash.set_deadline(key, deadline);
                model.entry(name).and_modify(|(_, old)| *old = deadline);
            } else {
                let is_new = hash.set(key, &value, LIMIT, keeps);
                assert_eq!(is_new, model.insert(name, (value, old.filter(|_| keeps))).is_none());
            }
            if now % 100 == 0 {
                let stored = model.len();
                model.retain(|_, (_, deadline)| deadline.is_none_or(|deadline| deadline >= now));
                let (live, mut seen) = (LiveHash { stored: hash.view(), now }, BTreeMap::new());
                live.for_each(|Field { name, value, deadline }| {
                    seen.insert(name.to_vec(), (value.bytes().to_vec(), deadline));
                });
                assert_eq!((live.len(), &seen), (model.len(), &model));
                let mut removed = 0;
                while hash.view().earliest_deadline().is_some_and(|earliest| earliest < now) {
                    hash.remove_due(now, |_| removed += 1);
                }
                assert_eq!((hash.view().len(), removed), (model.len(), stored - model.len()));
            }
        }
    }
}
