//! Seeded values of every type, with sizes on both sides of each limit of the RDB encodings.

use std::collections::BTreeSet;

use rand::prelude::*;

use super::contents::Contents;

const SCORES: [f64; 9] =
    [0.0, -7.0, 0.1, 1e15, 4.6e18, -1.5e300, 5e-324, f64::INFINITY, f64::NEG_INFINITY];

/// Random, repetitive or something between.
fn text(rng: &mut SmallRng, len: usize) -> Vec<u8> {
    let (mut text, repeats) = (Vec::new(), rng.random_range(0..=2));
    while text.len() < len {
        if text.is_empty() || !rng.random_ratio(repeats, 2) {
            text.extend((0..rng.random_range(1..40)).map(|_| rng.random::<u8>()));
            continue;
        }
        let distance = [1, 2, 7, 33, 300, 8192, 8193].choose(rng).unwrap();
        for _ in 0..*[3, 8, 9, 32, 33, 264, 266, 600].choose(rng).unwrap() {
            text.push(text[text.len().saturating_sub(*distance)]);
        }
    }
    text.truncate(len);
    text
}

/// Next to a power of two, where encodings change width.
fn integer(rng: &mut SmallRng, bits: u32) -> Vec<u8> {
    let edge = (1i64 << rng.random_range(0..bits)).wrapping_add(rng.random_range(-1..=1));
    edge.wrapping_mul(*[1, -1].choose(rng).unwrap()).to_string().into()
}

fn element(rng: &mut SmallRng, style: u32, index: usize) -> Vec<u8> {
    let lengths: &[usize] = match style {
        0 => return integer(rng, [15, 31, 64][index.min(2)]),
        1 => return index.to_string().into(),
        _ if rng.random_ratio(1, 4) => return integer(rng, 64),
        3 if index < 12 => &[65, 125, 126, 4095, 4096, 8000, 8001, 16_378, 20_000],
        _ => &[0, 3, 8, 21, 63, 64],
    };
    let len = *lengths.choose(rng).unwrap();
    text(rng, len)
}

/// Values of up to `most` elements, or of thirty times as many bytes.
pub fn samples(seed: u64, most: usize) -> Vec<Contents> {
    let rng = &mut SmallRng::seed_from_u64(seed);
    let mut samples: Vec<_> = (0..30).map(|_| Contents::String(integer(rng, 64))).collect();
    for len in [0, 20, 21, 63, 64, 100, 511, 512, 16_383, 16_384, 32_768, 65_537, 270_000] {
        let count = if len <= 30 * most { 4 } else { 0 };
        samples.extend((0..count).map(|_| Contents::String(text(rng, len))));
    }
    for count in [1, 2, 9, 128, 129, 512, 513, 9000].into_iter().filter(|&count| count <= most) {
        for style in if count > 1000 { 1..3 } else { 0..4 } {
            let list: Vec<_> = (0..count).map(|index| element(rng, style, index)).collect();
            let mut seen = BTreeSet::new();
            let set: Vec<_> = list.iter().filter(|&member| seen.insert(member)).cloned().collect();
            let pairs = set.iter().cloned().zip(list.iter().rev().cloned()).collect();
            let mut scored: Vec<_> =
                set.iter().map(|member| (member.clone(), *SCORES.choose(rng).unwrap())).collect();
            scored.sort_by(|one, other| one.1.total_cmp(&other.1).then(one.0.cmp(&other.0)));
            samples.extend([Contents::Hash(pairs), Contents::SortedSet(scored)]);
            samples.extend([Contents::Set(set), Contents::List(list)]);
        }
    }
    samples
}
