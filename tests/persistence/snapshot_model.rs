//! Whatever happens during a snapshot, it yields the state at its start.

use std::ops::Range;

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use ruddle::keyspace::{ExpiryMode, Frozen};

use crate::harness::Harness;
use crate::seeds;
use crate::support::contents::{Contents, Data, all_data, assert_same_data};
use crate::support::generator::{FAMILIES, Generator, TINY_LIMITS, request};

const DATABASES: usize = 3;
/// These fill a few dozen pages.
const BULK_KEYS: usize = 4000;
const MEMBERS: usize = 1500;

/// `#` stands for a key, member or index, and `@` for a database.
const ON_BULK_KEYS: [&str; 12] = [
    "SET bulk# short",
    "APPEND bulk# more",
    "SETRANGE bulk# 3000 beside",
    "GET bulk#",
    "DEL bulk#",
    "PEXPIRE bulk# 20",
    "PERSIST bulk#",
    "RENAME bulk# bulk#",
    "MOVE bulk# @",
    "COPY bulk# bulk# DB @ REPLACE",
    "GETEX bulk# PX 5",
    "SELECT @",
];

const ON_LARGE_VALUES: [&str; 16] = [
    "HSET large:hash # new",
    "HDEL large:hash # # #",
    "SADD large:set new#",
    "SPOP large:set 300",
    "ZADD large:ranks # #",
    "ZREMRANGEBYRANK large:ranks # #",
    "LSET large:list # new",
    "LTRIM large:list 100 -100",
    "LPUSH large:list #",
    "SETBIT large:bits #00 1",
    "RENAME large:list large:moved",
    "LPOP large:moved 50",
    "COPY large:ranks large:copy REPLACE",
    "ZPOPMIN large:copy 200",
    "MOVE large:hash @",
    "PEXPIRE large:set 10",
];

const ON_DATABASES: [&str; 6] =
    ["SWAPDB @ @", "SWAPDB @ @", "SWAPDB @ @", "FLUSHDB", "FLUSHDB ASYNC", "FLUSHALL"];

struct Model {
    h: Harness,
    rng: SmallRng,
    generator: Generator,
}

impl Model {
    fn run_any(&mut self, templates: &[&str], most: usize) {
        let template = templates.choose(&mut self.rng).unwrap();
        let fill = |letter| match letter {
            '#' => self.rng.random_range(0..most).to_string(),
            '@' => self.rng.random_range(0..DATABASES).to_string(),
            other => other.into(),
        };
        let line: String = template.chars().map(fill).collect();
        self.h.call(&line);
    }

    /// Sends `command` with the words that `words` gives for each number.
    fn for_each(&mut self, command: &str, numbers: Range<usize>, words: impl Fn(usize) -> String) {
        let words = numbers.map(words).collect::<Vec<_>>().join(" ");
        self.h.request(&request(command, words.split(' ').map(Vec::from)));
    }

    fn load(&mut self, keys: Range<usize>) {
        self.for_each("MSET", keys, |key| format!("bulk{key} {key:x<200}"));
    }

    fn load_large_values(&mut self) {
        self.for_each("HSET large:hash", 0..MEMBERS, |field| format!("{field} {field:x<50}"));
        self.for_each("SADD large:set", 0..MEMBERS, |member| format!("{member:x<50}"));
        self.for_each("ZADD large:ranks", 0..MEMBERS, |member| format!("{member} {member}"));
        self.for_each("RPUSH large:list", 0..MEMBERS, |element| format!("{element:x<50}"));
        self.h.call("SETBIT large:bits 2000000 1");
    }

    fn act(&mut self) {
        let split = self.rng.random_range(0..BULK_KEYS / 4);
        match self.rng.random_range(0..200) {
            0..2 => self.load(split..BULK_KEYS),
            2..4 => self.for_each("DEL", split..BULK_KEYS, |key| format!("bulk{key}")),
            4..7 => self.run_any(&ON_DATABASES, 1),
            7..12 => self.h.tick(),
            12..20 => self.h.advance_ms(15),
            20..60 => self.run_any(&ON_LARGE_VALUES, MEMBERS),
            60..150 => self.run_any(&ON_BULK_KEYS, BULK_KEYS),
            _ => self.generator.next_step().iter().for_each(|step| drop(self.h.request(step))),
        }
        // Garbage is freed, so nothing may still depend on it.
        self.h.engine.take_news();
    }

    /// With the keys that have expired but are not removed yet.
    fn stored_data(&mut self) -> Data {
        let keyspace = &mut self.h.engine.keyspace;
        keyspace.set_expiry_mode(ExpiryMode::Ignore);
        let data = all_data(keyspace);
        keyspace.set_expiry_mode(ExpiryMode::Delete);
        data
    }

    /// The slices are read only after all the writes, as a slow disk would have it.
    fn walk(&mut self) -> Vec<Frozen> {
        let (mut slices, most_acts) = (Vec::new(), self.rng.random_range(4..30));
        loop {
            (0..self.rng.random_range(0..most_acts)).for_each(|_| self.act());
            let size = *[0, 1, 2000, 30_000, 200_000].choose(&mut self.rng).unwrap();
            let (frozen, has_ended) = self.h.engine.keyspace.walk_snapshot(size);
            slices.push(frozen);
            if has_ended {
                return slices;
            }
        }
    }
}

#[test]
fn a_snapshot_yields_each_key_once_as_it_was_at_the_start() {
    for seed in seeds(4) {
        let limits = if seed % 2 == 0 { String::new() } else { TINY_LIMITS.concat().join(" ") };
        let mut model = Model {
            h: Harness::configured(&limits),
            rng: SmallRng::seed_from_u64(seed),
            generator: Generator::new(seed, &FAMILIES),
        };
        for round in 0..6 {
            let context = format!("seed {seed}, snapshot {round}");
            model.load(0..BULK_KEYS >> (round % 3));
            model.load_large_values();
            (0..40).for_each(|_| model.act());
            let expected = model.stored_data();
            assert_eq!(model.h.engine.keyspace.start_snapshot(), expected.len(), "{context}");
            if round == 2 {
                // An abort: the rest is walked at once, and dropped.
                (0..40).for_each(|_| model.act());
                while !model.h.engine.keyspace.walk_snapshot(1 << 20).1 {}
                continue;
            }
            let slices = model.walk();
            (0..20).for_each(|_| model.act());
            let mut found = Data::new();
            for entry in slices.iter().flat_map(Frozen::entries) {
                let value = (entry.deadline, Contents::of(entry.value).sorted());
                let earlier = found.insert((entry.db, entry.key.into()), value);
                assert!(earlier.is_none(), "{context}: {} came twice", entry.key.escape_ascii());
            }
            assert_same_data(&found, &expected, &context);
        }
    }
}
