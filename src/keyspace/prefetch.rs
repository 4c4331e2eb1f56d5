//! Loading the entries of many keys at once, so that their cache misses overlap.

use smallvec::SmallVec;

use super::{AnyView, Keyspace};
use crate::collections::table::{Key, Position};
use crate::collections::value::View;

/// If this many records in a row are small, the others are taken to be small too.
const SAMPLE: usize = 6;
/// How many values are loaded step by step together.
const GROUP: usize = 32;

/// A key that is about to be used, and the member of it that the command names.
#[derive(Clone, Copy, Debug)]
pub struct Probe<'a> {
    key: Key<'a>,
    member: Option<Key<'a>>,
    at: Option<Position>,
}

impl<'a> Probe<'a> {
    #[inline]
    pub fn for_member(self, member: Key<'a>) -> Self {
        Self { member: Some(member), ..self }
    }
}

impl Keyspace {
    /// Starts on a key. [`Self::prefetch`] does the rest once several have been started.
    #[inline(always)]
    pub fn probe<'a>(&self, key: Key<'a>, member: Option<Key<'a>>) -> Probe<'a> {
        self.db().prefetch_slot(key);
        Probe { key, member, at: None }
    }

    /// Each pass reads only what the one before asked for. The passes are tight loops because the
    /// processor overlaps only the address translations that it sees close together.
    pub fn prefetch(&self, probes: &mut [Probe<'_>]) {
        let db = self.db();
        for probe in probes.iter_mut() {
            probe.at = db.prefetch_record(probe.key);
        }
        // Looking at a record waits for it, and commands could be running meanwhile.
        let mut sample = probes.iter().filter_map(|probe| probe.at).take(SAMPLE);
        if sample.any(|at| db.record(at).prefetch_value()) {
            probes.chunks(GROUP).for_each(|group| self.prefetch_values(group));
        }
    }

    fn prefetch_values(&self, probes: &[Probe<'_>]) {
        let records =
            || probes.iter().filter_map(|probe| Some((self.db().record(probe.at?), &probe.member)));
        records().for_each(|(record, _)| _ = record.prefetch_value());
        let mut values = SmallVec::<[_; GROUP]>::new();
        for (record, member) in records().filter(|(record, _)| record.is_beside()) {
            let value = AnyView::of_stored(record.value());
            if value.prefetch(*member, 0) {
                values.push((value, member));
            }
        }
        let mut step = 0;
        while !values.is_empty() {
            step += 1;
            values.retain(|(value, member)| value.prefetch(**member, step));
        }
    }

    /// For a command with more keys than its batch loads ahead.
    pub fn prefetch_keys<'a>(&self, keys: impl Iterator<Item = Key<'a>>) {
        self.prefetch(&mut keys.map(|key| self.probe(key, None)).collect::<Vec<_>>());
    }
}
