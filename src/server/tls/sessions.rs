//! The sessions that clients may resume.

use std::fmt;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use lru::LruCache;
use rustls::server::StoresServerSessions;

type Entries = LruCache<Vec<u8>, (Instant, Vec<u8>)>;

pub struct Sessions {
    /// Reading does not reorder them, so the oldest is always the next to go.
    entries: Mutex<Entries>,
    /// Zero means no limit.
    capacity: usize,
    lifetime: Duration,
}

impl Sessions {
    pub fn new(capacity: usize, lifetime: Duration) -> Self {
        Self { entries: Mutex::new(LruCache::unbounded()), capacity, lifetime }
    }

    fn unexpired(&self) -> MutexGuard<'_, Entries> {
        let mut entries = self.entries.lock().expect("a panic stops the process");
        while entries.peek_lru().is_some_and(|(_, (made, _))| made.elapsed() >= self.lifetime) {
            entries.pop_lru();
        }
        entries
    }
}

impl StoresServerSessions for Sessions {
    fn put(&self, id: Vec<u8>, session: Vec<u8>) -> bool {
        let mut entries = self.unexpired();
        entries.put(id, (Instant::now(), session));
        if self.capacity != 0 && entries.len() > self.capacity {
            entries.pop_lru();
        }
        true
    }

    fn get(&self, id: &[u8]) -> Option<Vec<u8>> {
        self.unexpired().peek(id).map(|(_, session)| session.clone())
    }

    fn take(&self, id: &[u8]) -> Option<Vec<u8>> {
        self.unexpired().pop(id).map(|(_, session)| session)
    }

    fn can_cache(&self) -> bool {
        true
    }
}

/// The entries are secrets.
impl fmt::Debug for Sessions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sessions").finish_non_exhaustive()
    }
}
