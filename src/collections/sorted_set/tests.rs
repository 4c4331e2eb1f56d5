use std::collections::{HashMap, HashSet};

use rand::prelude::*;

use super::*;
use crate::collections::value::View;

const LIMIT: SmallLimit = SmallLimit { entries: 128, item_len: 64 };

/// A set beside a sorted vector that should equal it.
#[derive(Clone)]
struct Pair<'a> {
    set: SortedSet,
    sorted: Vec<Scored<'a>>,
    scores: HashMap<&'a [u8], f64>,
}

impl<'a> Pair<'a> {
    fn of(mut sorted: Vec<Scored<'a>>) -> Self {
        sorted.sort_by(compare);
        let set = SortedSet::from_sorted(sorted.iter().copied(), LIMIT);
        Self { set, scores: sorted.iter().copied().collect(), sorted }
    }

    fn rank(&self, entry: Scored<'_>) -> usize {
        self.sorted.partition_point(|other| compare(other, &entry).is_lt())
    }

    fn forget(&mut self, member: &[u8]) -> Option<f64> {
        let score = self.scores.remove(member)?;
        self.sorted.remove(self.rank((member, score)));
        Some(score)
    }

    fn put(&mut self, member: &'a [u8], score: f64) {
        let old = self.forget(member);
        self.set.update(Key::new(member), LIMIT, |seen| {
            assert_eq!(seen, old);
            Some(score)
        });
        self.scores.insert(member, score);
        self.sorted.insert(self.rank((member, score)), (member, score));
    }

    fn remove(&mut self, member: &[u8]) {
        assert_eq!(self.set.remove(Key::new(member)), self.forget(member).is_some());
    }

    fn remove_ranks(&mut self, ranks: Range<usize>) {
        self.set.remove_ranks(ranks.clone());
        for (member, _) in self.sorted.drain(ranks) {
            self.scores.remove(member);
        }
    }

    fn random_ranks(&self, longest: usize, rng: &mut SmallRng) -> Range<usize> {
        let start = rng.random_range(0..=self.sorted.len());
        start..rng.random_range(start..=self.sorted.len().min(start + longest))
    }

    fn check(&self, rng: &mut SmallRng) {
        let view = self.set.view();
        assert!(view.iter().eq(self.sorted.iter().copied()));
        for (rank, &(member, score)) in self.sorted.iter().enumerate() {
            assert_eq!(view.rank(Key::new(member)), Some((rank, score)));
        }
        let (mut scanned, mut cursor) = (Vec::new(), Some(0));
        while let Some(at) = cursor {
            cursor = Some(view.scan(at, 50, |entry| scanned.push(entry))).filter(|&next| next != 0);
        }
        scanned.sort_by(compare);
        assert_eq!(scanned, self.sorted);
        for &(member, score) in self.sorted.sample(rng, 20) {
            let ranks = self.random_ranks(150, rng);
            assert!(view.range(ranks.clone()).rev().eq(self.sorted[ranks].iter().copied().rev()));
            let rank = self.rank((member, score));
            for (ties, expected) in [
                (NameCut::Start, self.sorted.partition_point(|entry| entry.1 < score)),
                (NameCut::Before(member), rank),
                (NameCut::After(member), rank + 1),
                (NameCut::End, self.sorted.partition_point(|entry| entry.1 <= score)),
            ] {
                assert_eq!(view.rank_at(Cut { score, ties }), expected);
            }
        }
    }

    fn shape(&self) -> (u32, usize) {
        let SortedSet::Large(tree) = &self.set else { panic!("the set is small") };
        tree.shape()
    }
}

/// Names in ascending order.
fn names(count: usize) -> Vec<Vec<u8>> {
    (0..count).map(|number| format!("m{number:06}").into_bytes()).collect()
}

fn random_score(rng: &mut SmallRng) -> f64 {
    match rng.random_range(0..10) {
        0 => *[f64::INFINITY, f64::NEG_INFINITY, 1e300, 4e9].choose(rng).unwrap(),
        1..4 => rng.random_range(-3..3).into(),
        4..6 => rng.random(),
        _ => f64::from(rng.random_range(-4000..4000)) / 4.0,
    }
}

/// Grows a set over `pool` and empties it again, while clones made on the way must not change.
fn churn(pool: &[Vec<u8>], steps: usize, seed: u64) -> u32 {
    let mut rng = SmallRng::seed_from_u64(seed);
    let (mut pair, mut clones, mut height) = (Pair::of(Vec::new()), Vec::new(), 0);
    for put_percent in [95, 60, 10] {
        for _ in 0..steps {
            let member = pool.choose(&mut rng).unwrap();
            if rng.random_range(0..100) < put_percent {
                pair.put(member, random_score(&mut rng));
            } else if put_percent == 10 && rng.random_range(0..200) == 0 {
                pair.remove_ranks(pair.random_ranks(pool.len() / 40, &mut rng));
            } else {
                pair.remove(member);
            }
        }
        if let SortedSet::Large(tree) = &pair.set {
            height = height.max(tree.shape().0);
        }
        clones.push(pair.clone());
    }
    while let Some(&(member, _)) = pair.sorted.choose(&mut rng) {
        pair.remove(member);
    }
    assert!(pair.set.is_void());
    clones.iter().for_each(|clone| clone.check(&mut rng));
    height
}

#[test]
fn small_and_barely_large_sets_match_a_vector() {
    assert_eq!(churn(&names(100), 500, 1), 0);
    assert_eq!(churn(&names(300), 1000, 2), 1);
}

#[test]
fn a_tall_tree_matches_a_vector() {
    assert_eq!(churn(&names(9000), 12_000, 3), 2);
}

#[test]
fn long_members_with_common_prefixes_match_a_vector() {
    let padded = |(number, name): (usize, Vec<u8>)| {
        [vec![b'x'; [0, 15, 16, 113, 114, 900][number % 6]], name].concat()
    };
    let pool: Vec<_> = names(800).into_iter().enumerate().map(padded).chain([Vec::new()]).collect();
    assert_eq!(churn(&pool, 2500, 4), 1);
}

#[test]
fn members_that_share_a_fingerprint_stay_apart() {
    let (mut seen, mut pool) = (HashMap::new(), names(150));
    for name in (0u32..).map(u32::to_be_bytes) {
        if let Some(twin) = seen.insert(Key::new(&name).hash() as u32, name) {
            pool.extend([name.to_vec(), twin.to_vec()]);
            if pool.len() == 156 {
                break;
            }
        }
    }
    (0..5).for_each(|seed| assert_eq!(churn(&pool, 1000, seed), 1));
}

#[test]
fn growth_at_either_end_fills_leaves() {
    let pool = names(3000);
    for direction in [1.0, -1.0] {
        let mut pair = Pair::of(Vec::new());
        pool.iter().zip(1..).for_each(|(name, step)| pair.put(name, f64::from(step) * direction));
        assert!(pair.shape().1 >= 60);
        pair.check(&mut SmallRng::seed_from_u64(5));
    }
}

#[test]
fn mass_removal_returns_memory() {
    let (pool, mut rng) = (names(20_000), SmallRng::seed_from_u64(6));
    let mut pair = Pair::of(pool.iter().map(|name| (&name[..], random_score(&mut rng))).collect());
    let full = pair.set.view().heap_size();
    assert!(full < pool.len() * (7 + 8 + 25));
    pair.remove_ranks(3000..12_000);
    pool.sample(&mut rng, 18_500).for_each(|name| pair.remove(name));
    pair.check(&mut rng);
    assert!(matches!(pair.shape(), (1, 24..)));
    assert!(pair.set.view().heap_size() < full / 12);
}

#[test]
fn names_are_found_once_scores_have_become_equal() {
    let (pool, mut rng) = (names(1000), SmallRng::seed_from_u64(7));
    let mut pair = Pair::of(pool.iter().zip(0..).map(|(name, n)| (&name[..], n.into())).collect());
    for _ in 0..2 {
        for (rank, name) in pool.iter().enumerate() {
            assert_eq!(pair.set.view().rank_at_name(NameCut::Before(name)), rank);
            assert_eq!(pair.set.view().rank_at_name(NameCut::After(name)), rank + 1);
        }
        pool.sample(&mut rng, pool.len()).for_each(|name| pair.put(name, 500.0));
    }
}

#[test]
fn a_scan_sees_members_whose_scores_keep_changing() {
    let (pool, mut rng) = (names(2000), SmallRng::seed_from_u64(8));
    let mut pair = Pair::of(pool.iter().map(|name| (&name[..], 0.0)).collect());
    let (mut seen, mut cursor) = (HashSet::new(), None);
    while cursor != Some(0) {
        let note = |(member, _): Scored<'_>| seen.extend([member.to_vec()]);
        cursor = Some(pair.set.view().scan(cursor.unwrap_or(0), 20, note));
        for _ in 0..30 {
            pair.put(pool.choose(&mut rng).unwrap(), random_score(&mut rng));
        }
    }
    assert_eq!(seen.len(), pool.len());
}
