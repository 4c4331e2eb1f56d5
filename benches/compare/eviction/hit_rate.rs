//! A cache-aside client: GET, and SET on a miss.
//!
//! The servers stamp keys in whole seconds, so the pace of a load changes what they evict. One
//! thread therefore sends each batch to all of them before it goes on to the next.

use std::thread;
use std::time::{Duration, Instant};

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use crate::lineup::{Lineup, evicted_keys, key_count};
use crate::load::zipf;
use crate::support::process::Server;
use crate::support::wire::{Connection, Reply};

const POPULATION: u32 = 1_000_000;
const VALUE: &[u8] = &[b'x'; 100];

const BATCH: usize = 200;
/// That makes 100,000 requests a second.
const BATCH_INTERVAL: Duration = Duration::from_millis(2);
const BATCHES_PER_CHECK: usize = 125;
const WARM_UP: usize = 1_000_000;
const MEASURED: usize = 1_000_000;

/// Each period of this many requests ends with a sweep that is larger than the cache.
const SWEEP_PERIOD: usize = 500_000;
const SWEEP: usize = 150_000;

const MAXMEMORY: u64 = 16 << 20;
const KEYS_HELD: u64 = 100_000;

#[derive(Clone, Copy)]
pub struct Case {
    pub load: Load,
    pub policy: &'static str,
    pub limit: Limit,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Load {
    Zipf,
    /// Zipf, interrupted by runs of keys that are used once.
    Sweeps,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Limit {
    SameMemory,
    /// Each limit is steered so that only the choice of victims differs.
    SameKeys,
}

struct Cache {
    server: Server,
    connection: Connection,
    maxmemory: u64,
    evicted: u64,
    /// SETs whose replies are still to be read.
    unconfirmed: usize,
    hits: usize,
    key_counts: Vec<u64>,
}

impl Case {
    /// Each server's hit rate, and the mean number of keys that it held.
    pub fn measure(self, lineup: &Lineup) -> Vec<(f64, u64)> {
        let requests = self.load.requests();
        let mut caches: Vec<Cache> =
            (0..lineup.count()).map(|it| Cache::new(lineup.start_untimed(it), self)).collect();
        let start = Instant::now();
        let mut due = start;
        for (index, batch) in requests.chunks(BATCH).enumerate() {
            if index * BATCH == WARM_UP {
                for cache in &mut caches {
                    assert!(cache.evicted > 0, "the warm-up did not fill the cache");
                    (cache.hits, cache.key_counts) = (0, Vec::new());
                }
            }
            due += BATCH_INTERVAL;
            thread::sleep(due.saturating_duration_since(Instant::now()));
            let keys: Vec<String> = batch.iter().map(|key| format!("key:{key:012}")).collect();
            caches.iter_mut().for_each(|cache| cache.ask(&keys));
            caches.iter_mut().for_each(|cache| cache.store_misses(&keys));
            if index.is_multiple_of(BATCHES_PER_CHECK) {
                caches.iter_mut().for_each(|cache| cache.check(self.limit));
            }
        }
        if start.elapsed() > (due - start).mul_f64(1.05) {
            eprintln!("The load took {:.1?} instead of {:?}.", start.elapsed(), due - start);
        }
        let result = |cache: &Cache| {
            let keys = cache.key_counts.iter().sum::<u64>() / cache.key_counts.len() as u64;
            let is_even = keys.abs_diff(KEYS_HELD) <= KEYS_HELD / 50;
            assert!(self.limit == Limit::SameMemory || is_even, "a server held {keys} keys");
            (cache.hits as f64 / MEASURED as f64, keys)
        };
        caches.iter().map(result).collect()
    }
}

impl Load {
    fn requests(self) -> Vec<usize> {
        let zipf = zipf(POPULATION.into());
        let mut rng = SmallRng::seed_from_u64(1);
        let key = |index: usize| {
            let sweeping = self == Load::Sweeps && index % SWEEP_PERIOD >= SWEEP_PERIOD - SWEEP;
            if sweeping { POPULATION as usize + index } else { rng.sample(&zipf) }
        };
        (0..WARM_UP + MEASURED).map(key).collect()
    }
}

impl Cache {
    fn new(server: Server, case: Case) -> Cache {
        let mut connection = server.connect();
        let request = format!("CONFIG SET maxmemory {MAXMEMORY} maxmemory-policy {}", case.policy);
        assert_eq!(connection.say(&request), Reply::ok());
        let (maxmemory, key_counts) = (MAXMEMORY, Vec::new());
        Cache { server, connection, maxmemory, evicted: 0, unconfirmed: 0, hits: 0, key_counts }
    }

    /// The last batch's SETs go out with this one's GETs, and ahead of them.
    fn ask(&mut self, keys: &[String]) {
        keys.iter().for_each(|key| self.connection.queue(&["GET", key]));
        self.connection.flush().expect("send a batch");
    }

    fn store_misses(&mut self, keys: &[String]) {
        let mut receive = || self.connection.receive().expect("a reply");
        (0..self.unconfirmed).for_each(|_| assert_eq!(receive(), Reply::ok()));
        let is_miss = |_: &&String| match receive() {
            Reply::NullBulk => true,
            Reply::Bulk(value) if value == VALUE => false,
            reply => panic!("GET answered {reply:?}"),
        };
        let misses: Vec<&String> = keys.iter().filter(is_miss).collect();
        misses.iter().for_each(|key| self.connection.queue(&[b"SET", key.as_bytes(), VALUE]));
        self.unconfirmed = misses.len();
        self.hits += keys.len() - misses.len();
    }

    fn check(&mut self, limit: Limit) {
        let (keys, evicted) = (key_count(&self.server), evicted_keys(&self.server));
        self.key_counts.push(keys);
        // A cache that is still filling says nothing about its limit.
        let is_full = std::mem::replace(&mut self.evicted, evicted) < evicted;
        if limit == Limit::SameKeys && (is_full || keys > KEYS_HELD) {
            // A key costs more than its value, so these steps do not overshoot.
            let size = VALUE.len() as u64;
            self.maxmemory = self.maxmemory + KEYS_HELD * size - keys * size;
            let request = format!("CONFIG SET maxmemory {}", self.maxmemory);
            assert_eq!(self.server.connect().say(&request), Reply::ok());
        }
    }
}
