//! What reads of the selected database put off, since they cannot change it.
//!
//! One command can read a key any number of times, so the notes grow with the data that it meets
//! rather than with its reads.

use std::cell::RefMut;
use std::collections::HashSet;

use foldhash::fast::FixedState;
use indexmap::IndexMap;

use super::{Event, Keyspace, Stamp};
use crate::collections::table::{Key, Position};

/// Room for this many uses is kept from one command to the next.
const USES_KEPT: usize = 4096;

#[derive(Default)]
pub(super) struct Unsettled {
    uses: Vec<(Position, Stamp)>,
    absences: Option<Absences>,
}

#[derive(Default)]
struct Absences {
    /// In the order in which they are announced.
    keys: Vec<(Box<[u8]>, Event)>,
    /// By hash: its key, and the names of its expired fields.
    fields: IndexMap<Position, (Box<[u8]>, Names), FixedState>,
    /// The expired keys among those, and the fields with the address of their stored name.
    seen: HashSet<(Position, Option<usize>), FixedState>,
}

type Names = Vec<Box<[u8]>>;

impl Keyspace {
    #[inline(always)]
    fn notes(&self) -> RefMut<'_, Unsettled> {
        self.has_unsettled.set(true);
        self.unsettled.borrow_mut()
    }

    fn absences(&self) -> RefMut<'_, Absences> {
        RefMut::map(self.notes(), |notes| notes.absences.get_or_insert_default())
    }

    #[inline(always)]
    pub(super) fn note_use(&self, at: Position, stamp: Stamp) {
        if let Some((earlier, stamp)) = self.last_use.replace(Some((at, stamp)))
            && earlier != at
        {
            self.note_earlier_use(earlier, stamp);
        }
    }

    #[inline(never)]
    fn note_earlier_use(&self, at: Position, stamp: Stamp) {
        let uses = &mut self.notes().uses;
        if uses.len() == uses.capacity() && uses.len() >= USES_KEPT.max(2 * self.db().len()) {
            // At least half of them are repeats.
            let mut seen = HashSet::with_hasher(FixedState::default());
            uses.retain(|&(at, _)| seen.insert(at));
        }
        uses.push((at, stamp));
    }

    /// Each miss is announced, repeated or not.
    #[cold]
    pub(super) fn note_miss(&self, key: &[u8]) {
        self.absences().keys.push((key.into(), Event::KeyMiss));
    }

    #[cold]
    pub(super) fn note_expired(&self, at: Position) {
        if self.removes_expired() {
            let mut absences = self.absences();
            if absences.seen.insert((at, None)) {
                absences.keys.push((self.db().record(at).key().into(), Event::Expired));
            }
        }
    }

    /// `name` is borrowed from the hash.
    #[cold]
    pub(super) fn note_expired_field(&self, key: Key<'_>, name: &[u8]) {
        if self.removes_expired() {
            let (at, _) = self.db().find(key).expect("it has the field");
            let mut absences = self.absences();
            if absences.seen.insert((at, Some(name.as_ptr().addr()))) {
                let hash = absences.fields.entry(at).or_insert_with(|| (key.bytes.into(), vec![]));
                hash.1.push(name.into());
            }
        }
    }

    /// Carries out what reads have put off.
    #[inline(always)]
    pub fn settle(&mut self) {
        if self.last_use.get().is_some() {
            self.settle_last_use();
        }
        if self.has_unsettled.get() {
            self.settle_reads();
        }
    }

    #[inline(never)]
    fn settle_last_use(&mut self) {
        if let Some((at, stamp)) = self.last_use.take() {
            self.dbs[self.selected].set_meta(at, stamp);
        }
    }

    #[inline(never)]
    fn settle_reads(&mut self) {
        self.has_unsettled.set(false);
        let Unsettled { uses, absences } = self.unsettled.get_mut();
        // A removal moves entries, so all positions are used before the first one.
        while let Some((at, stamp)) = uses.pop() {
            self.dbs[self.selected].set_meta(at, stamp);
        }
        uses.shrink_to(USES_KEPT);
        let Some(Absences { keys, fields, .. }) = absences.take() else { return };
        for (key, event) in keys {
            match event {
                Event::Expired => self.expire_key(self.selected, &key),
                _ => self.journal.list(self.selected, &key, event),
            }
        }
        for (key, names) in fields.values() {
            self.expire_named(Key::new(key), names.iter().map(|name| Key::new(name)));
        }
    }
}
