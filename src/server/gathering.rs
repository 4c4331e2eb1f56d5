//! Overlapping the cache misses of clients that do not pipeline.
//!
//! A lone request would wait for memory three times in a row. So while many clients are ready, each
//! reads, shows its bytes here, and lets the others read. The first to go on loads all their keys.

use crate::commands::Engine;
use crate::resp::{BATCH, Input};

/// A longer read is likely to be a pipeline, which overlaps its own misses.
const LONGEST_READ: usize = 256;
/// Fewer keys than this stay in the processor's caches.
const MANY_KEYS: usize = 20_000;
/// Fewer clients than this save less than their second turn costs.
const FEWEST_CLIENTS: usize = 4;
/// After so few have come, this many reads go straight ahead.
const PAUSE: usize = 64;

#[derive(Default)]
pub struct Gathering {
    /// Copies, end to end, which are never executed. One that is cut short garbles the rest.
    requests: Input,
    /// How many have joined. Each full batch of them has been loaded already.
    clients: usize,
    pause: usize,
}

impl Gathering {
    /// Whether a client that has read this much should let the others read first.
    #[inline]
    pub fn admits(&mut self, read: usize, engine: &Engine) -> bool {
        self.pause = self.pause.saturating_sub(1);
        (1..=LONGEST_READ).contains(&read)
            && self.pause == 0
            && engine.keyspace.key_count() >= MANY_KEYS
    }

    #[inline]
    pub fn join(&mut self, bytes: &[u8], engine: &Engine) {
        self.requests.feed(bytes);
        self.clients += 1;
        if self.clients.is_multiple_of(BATCH) {
            self.load(engine);
        }
    }

    /// Comes before each of the clients goes on.
    #[inline]
    pub fn break_up(&mut self, engine: &Engine) {
        if let clients @ 1.. = std::mem::take(&mut self.clients) {
            self.pause = if clients < FEWEST_CLIENTS { PAUSE } else { 0 };
            self.load(engine);
        }
    }

    fn load(&mut self, engine: &Engine) {
        self.requests.parse_ahead();
        while let batch = self.requests.parsed()
            && !batch.is_empty()
        {
            engine.load_keys_of(batch);
            self.requests.consume(batch.len());
        }
        match self.requests.is_idle() {
            true => self.requests.reset(),
            false => self.requests = Input::default(),
        }
    }
}
