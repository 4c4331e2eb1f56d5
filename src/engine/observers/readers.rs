//! The table of client-side caching: which tracking sessions have read which keys.

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use rand::{Rng, RngExt};
use smallvec::SmallVec;

use super::key_map::smaller_capacity;

/// One stretch of tracking by one client. The number is never used again.
pub type Session = u64;
/// In ascending order.
pub type Sessions = SmallVec<[Session; 2]>;

/// The database plays no part, since an invalidation does not name one.
///
/// A session that ends is not looked for at once, as it may have read a million keys. It is
/// dropped from a key before that key's list would grow, and from all keys by [`Self::sweep`].
#[derive(Debug, Default)]
pub struct Readers {
    keys: IndexMap<Box<[u8]>, Sessions, RandomState>,
    entries: usize,
    /// The sweep goes downwards, so a removal can only move a key into the part that is to come.
    unswept: usize,
    needs_sweep: bool,
}

impl Readers {
    pub fn len(&self) -> usize {
        self.keys.len()
    }

    /// The number of pairs of key and session.
    pub fn entries(&self) -> usize {
        self.entries
    }

    pub fn add(&mut self, key: &[u8], session: Session, is_live: impl Fn(Session) -> bool) {
        let index = self.keys.get_index_of(key);
        let index = index.unwrap_or_else(|| self.keys.insert_full(key.into(), Sessions::new()).0);
        let sessions = &mut self.keys[index];
        if sessions.binary_search(&session).is_ok() {
            return;
        }
        self.entries -= sessions.len();
        if sessions.len() == sessions.capacity() {
            sessions.retain(|session| is_live(*session));
        }
        sessions.insert(sessions.partition_point(|&other| other < session), session);
        self.entries += sessions.len();
    }

    #[inline]
    pub fn take(&mut self, key: &[u8]) -> Option<Sessions> {
        self.remove_at(self.keys.get_index_of(key)?).map(|(_, sessions)| sessions)
    }

    fn remove_at(&mut self, index: usize) -> Option<(Box<[u8]>, Sessions)> {
        let (key, sessions) = self.keys.swap_remove_index(index)?;
        self.entries -= sessions.len();
        if let Some(capacity) = smaller_capacity(self.keys.len(), self.keys.capacity()) {
            self.keys.shrink_to(capacity);
        }
        Some((key, sessions))
    }

    /// Removes a key at random, if there are more than `limit`.
    pub fn evict(&mut self, limit: usize, rng: &mut impl Rng) -> Option<(Box<[u8]>, Sessions)> {
        let index = (self.len() > limit).then(|| rng.random_range(0..self.len()))?;
        self.remove_at(index)
    }

    pub fn note_session_end(&mut self) {
        self.needs_sweep = true;
    }

    /// Drops ended sessions from some more keys, and says whether any keys are left to look at.
    pub fn sweep(&mut self, is_live: impl Fn(Session) -> bool) -> bool {
        const STEP: usize = 256;
        if self.unswept == 0 && std::mem::take(&mut self.needs_sweep) {
            self.unswept = self.len();
        }
        let end = self.unswept.min(self.len());
        self.unswept = end.saturating_sub(STEP);
        for index in (self.unswept..end).rev() {
            let sessions = &mut self.keys[index];
            self.entries -= sessions.len();
            sessions.retain(|session| is_live(*session));
            self.entries += sessions.len();
            if sessions.is_empty() {
                self.remove_at(index);
            }
        }
        self.unswept > 0
    }
}
