//! Loading the entries of many keys at once, so that their cache misses overlap.

use super::{AnyView, Keyspace};
use crate::collections::table::{Key, Position};
use crate::collections::value::View;

/// A key that is about to be used, and the member of it that the command names.
#[derive(Clone, Copy, Debug)]
pub struct Probe<'a> {
    key: Key<'a>,
    member: Option<Key<'a>>,
    at: Option<Position>,
}

impl Keyspace {
    /// Starts on a key. [`Self::prefetch`] does the rest once several have been started.
    #[inline(always)]
    pub fn probe<'a>(&self, key: Key<'a>, member: Option<Key<'a>>) -> Probe<'a> {
        self.db().prefetch_slot(key);
        Probe { key, member, at: None }
    }

    /// Each pass reads only what the one before asked for.
    #[inline]
    pub fn prefetch(&self, probes: &mut [Probe<'_>]) {
        let db = self.db();
        for probe in probes.iter_mut() {
            probe.at = db.prefetch_record(probe.key);
        }
        let mut deeper = false;
        for probe in probes.iter_mut() {
            probe.at = probe.at.filter(|&at| db.record(at).prefetch_value());
            deeper |= probe.at.is_some();
        }
        let mut step = 0;
        while std::mem::take(&mut deeper) {
            for probe in probes.iter_mut() {
                let value = |at| AnyView::of_stored(db.record(at).value());
                probe.at = probe.at.filter(|&at| value(at).prefetch(probe.member, step));
                deeper |= probe.at.is_some();
            }
            step += 1;
        }
    }

    /// For a command with more keys than its batch loads ahead.
    pub fn prefetch_keys<'a>(&self, keys: impl Iterator<Item = Key<'a>>) {
        self.prefetch(&mut keys.map(|key| self.probe(key, None)).collect::<Vec<_>>());
    }
}
