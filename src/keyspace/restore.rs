//! Storing whole values that come from a file or from `RESTORE`.

use super::{Change, Entry, Event, Keyspace, Object, Type, Use};
use crate::collections::string::{Str, StrView};
use crate::collections::table::{Foresight, Key};
use crate::collections::value::{Collection, View};

#[derive(Debug)]
pub enum RestoredValue<'a> {
    /// A short string goes from here into its entry without an allocation.
    Borrowed(StrView<'a>),
    /// Never an empty collection.
    Owned(Object),
}

/// All that a key holds.
#[derive(Debug)]
pub struct Restored<'a> {
    pub value: RestoredValue<'a>,
    pub deadline: Option<i64>,
    pub used: Option<Use>,
}

/// How the keys of one database are coming in from a file.
#[derive(Clone, Copy, Debug, Default)]
pub struct Arrivals {
    /// How many the file says there are.
    pub declared: usize,
    /// How many were left out, since they had expired.
    pub dropped: usize,
    foresight: Foresight,
}

impl Keyspace {
    /// Gets the selected database ready for the keys that are still to come.
    #[inline]
    pub fn expect(&mut self, Arrivals { declared, dropped, foresight }: &mut Arrivals) {
        let db = &mut self.dbs[self.selected];
        if foresight.is_due(db.len()) {
            let kept = declared.saturating_mul(db.len()) / (db.len() + *dropped);
            db.split_ahead(foresight, kept);
        }
    }

    /// Adds a key from a file, which does not count as a change. Returns false if it exists.
    #[inline]
    pub fn load(&mut self, key: Key<'_>, restored: Restored<'_>) -> bool {
        // Known to have no hint, the key stays in registers, where copying it does not stall.
        let mut entry = self.any_entry(Key::with_hash(key.bytes, key.hash()));
        let is_new = !entry.exists();
        if is_new {
            entry.write_restored(restored);
        }
        is_new
    }

    /// Replaces whatever the key holds. A deadline that has passed deletes it instead.
    pub fn restore(&mut self, key: Key<'_>, restored: Restored<'_>) {
        if restored.deadline.is_some_and(|deadline| self.is_due_on_arrival(deadline)) {
            self.any_entry(key).remove();
            return;
        }
        let mut entry = self.any_entry(key);
        let old = entry.type_name();
        let new = match &restored.value {
            RestoredValue::Borrowed(_) => Str::NAME,
            RestoredValue::Owned(object) => object.view().type_name(),
        };
        // Overwriting it would count as a use.
        if let Some(at) = entry.at.take() {
            entry.erase(at);
        }
        entry.write_restored(restored);
        let Self { journal, selected, .. } = self;
        journal.remark(*selected, key.bytes, Event::New);
        journal.record(*selected, key.bytes, Change::one(Event::Restore));
        journal.remark_overwrite(*selected, key.bytes, old, new);
    }
}

impl Entry<'_> {
    #[inline(always)]
    fn write_restored(&mut self, Restored { value, deadline, used }: Restored<'_>) {
        self.stamp = self.space.usage.restored(used);
        match value {
            RestoredValue::Borrowed(text) => match text.as_run(&mut [0; 8]).and_then(Str::inline) {
                Some(inline) => self.write(inline, deadline),
                None => self.write_beside(text.to_owned().into_object(), deadline),
            },
            RestoredValue::Owned(object) => self.write_object(object, deadline),
        }
    }

    fn write_object(&mut self, object: Object, deadline: Option<i64>) {
        match object {
            Object::Str(mut value) => self.write_value(&mut value, deadline),
            Object::Hash(mut value) => {
                let is_timed = value.may_have_deadlines();
                self.write_value(&mut value, deadline);
                if is_timed {
                    self.space.note_fields(self.space.selected, self.key);
                }
            }
            Object::List(mut value) => self.write_value(&mut value, deadline),
            Object::Set(mut value) => self.write_value(&mut value, deadline),
            Object::SortedSet(mut value) => self.write_value(&mut value, deadline),
            Object::Stream(mut value) => self.write_value(&mut value, deadline),
        }
    }
}
