//! Seeded choices, and random values that do not depend on any key.

use std::ops::RangeInclusive;

use rand::distr::uniform::{SampleRange, SampleUniform};
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{Rng, RngExt, SeedableRng};

use super::text;

const EDGE_PERCENT: u32 = 4;

const INTEGER_LIMITS: [i64; 18] = [
    i64::MAX,
    i64::MAX - 1,
    i64::MIN,
    i64::MIN + 1,
    i64::MAX / 2,
    i64::MAX / 2 + 1,
    i64::MIN / 2,
    i64::MAX / 1000,
    i64::MAX / 1000 + 1,
    (1 << 53) + 1,
    1 << 32,
    (1 << 32) - 1,
    1 << 31,
    (1 << 31) - 1,
    -(1 << 31) - 1,
    1 << 15,
    -(1 << 15) - 1,
    10_000,
];

/// Separated by commas. Some are integers, some only floats, some neither.
const ODD_NUMBERS: &str = "0,-1,1,,-0,+1,01,-01, 1,1 ,-,+,.,1.0,1.5,-2.5,.5,5.,1e3,1E-3,1e,0x10,\
    inf,-inf,+inf,Infinity,nan,-nan,1e308,1e309,-1e309,1e-400,1e5000,abc,1x,\
    9223372036854775808,-9223372036854775809,18446744073709551615,18446744073709551616";

const ODD_FLOATS: &str = "0,-0,0.1,0.2,0.30000000000000004,1e15,1e17,1e21,1e22,1e-5,1.5e-7,3.0e3,\
    9007199254740993,123456789.123456789,1.7976931348623157e308,2.2250738585072014e-308,5e-324,\
    inf,-inf,+inf";

pub struct Dice(Xoshiro256PlusPlus);

impl Dice {
    pub fn new(seed: u64) -> Dice {
        Dice(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    pub fn percent(&mut self, chance: u32) -> bool {
        self.0.random_ratio(chance, 100)
    }

    pub fn range<T: SampleUniform>(&mut self, range: impl SampleRange<T>) -> T {
        self.0.random_range(range)
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.range(0..choices.len())]
    }

    /// One of the comma-separated words.
    pub fn word(&mut self, words: &str) -> Vec<u8> {
        self.pick(&words.split(',').collect::<Vec<_>>()).into()
    }

    pub fn weighted<'a, T>(&mut self, choices: &'a [(u32, T)]) -> &'a T {
        let mut roll = self.range(0..choices.iter().map(|(weight, _)| weight).sum::<u32>());
        for (weight, choice) in choices {
            match roll.checked_sub(*weight) {
                Some(rest) => roll = rest,
                None => return choice,
            }
        }
        unreachable!("the roll is below the total weight")
    }

    pub fn size(&mut self, ranges: &[(u32, RangeInclusive<usize>)]) -> usize {
        let range = self.weighted(ranges).clone();
        self.range(range)
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        items.shuffle(&mut self.0);
    }

    pub fn scramble_case(&mut self, word: &mut [u8]) {
        let chance = self.pick(&[50, 100]);
        for byte in word {
            if self.percent(chance) {
                byte.make_ascii_lowercase();
            }
        }
    }

    pub fn bytes(&mut self, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        self.0.fill_bytes(&mut bytes);
        bytes
    }

    /// Something that tests a number parser.
    pub fn junk(&mut self) -> Vec<u8> {
        if self.percent(40) { text(self.pick(&INTEGER_LIMITS)) } else { self.word(ODD_NUMBERS) }
    }

    /// Mostly the usual value.
    pub fn or_edge(&mut self, usual: Vec<u8>) -> Vec<u8> {
        if self.percent(EDGE_PERCENT) { self.junk() } else { usual }
    }

    /// Mostly an integer in the range.
    pub fn number(&mut self, range: RangeInclusive<i64>) -> Vec<u8> {
        let usual = text(self.range(range));
        self.or_edge(usual)
    }

    /// A valid integer of any magnitude.
    pub fn integer(&mut self) -> Vec<u8> {
        text(match self.range(0..10) {
            0 => self.pick(&INTEGER_LIMITS),
            1 | 2 => self.0.random::<i64>() >> self.range(0..64),
            _ => self.range(-20..=100),
        })
    }

    /// A valid float of any magnitude.
    pub fn float(&mut self) -> Vec<u8> {
        match self.range(0..10) {
            0 => self.word(ODD_FLOATS),
            1 => text(format_args!("{}e{}", self.range(-9.0..9.0), self.range(-25..25))),
            2 | 3 => text(self.range(-100..100)),
            _ => text(f64::from(self.range(-10_000..10_000)) / 100.0),
        }
    }

    /// A string value whose length is often near a change of representation.
    pub fn value(&mut self) -> Vec<u8> {
        match self.range(0..20) {
            0..3 => return self.integer(),
            3 => return self.junk(),
            _ => {}
        }
        let length = self.size(&[
            (100, 0..=12),
            (30, 13..=42),
            (30, 43..=46),
            (10, 62..=66),
            (10, 67..=400),
            (15, 480..=530),
            (2, 1000..=9000),
            (1, 16_380..=16_388),
            (1, 32_764..=32_772),
            (1, 65_532..=65_540),
        ]);
        let mut bytes = self.bytes(length);
        if length <= 530 && self.percent(70) {
            bytes.iter_mut().for_each(|byte| *byte = b'a' + *byte % 26);
        }
        bytes
    }

    /// A deadline in milliseconds, after the year 2200.
    pub fn far_deadline(&mut self) -> i64 {
        // Few distinct values, so that GT and LT meet equal deadlines.
        8_000_000_000_000 + self.range(0..4) * 1000 + self.pick(&[0, 0, 0, 1, 499, 500, 999])
    }
}
