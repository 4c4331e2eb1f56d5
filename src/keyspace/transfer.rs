//! Writes that move whole keys or databases.

use super::{Change, Effect, Event, Keyspace, SlotIndex};
use crate::collections::table::{Key, MAX_INLINE_VALUE, Value};

/// A key in any database.
#[derive(Clone, Copy, Debug)]
pub struct Address<'a> {
    pub db: usize,
    pub key: Key<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    Done,
    NoSource,
    TargetExists,
}

impl Keyspace {
    /// Moves a key of the selected database, with its deadline, to another name or database.
    pub fn move_key(&mut self, from: Key<'_>, to: Address<'_>, replace: bool) -> Transfer {
        let events = if to.db == self.selected {
            (Event::RenameFrom, Event::RenameTo)
        } else {
            (Event::MoveFrom, Event::MoveTo)
        };
        self.transfer(from, to, replace, Some(events.0), events.1)
    }

    /// Copies a key with its deadline. The two share any pages until either is written.
    pub fn copy_key(&mut self, from: Key<'_>, to: Address<'_>, replace: bool) -> Transfer {
        self.transfer(from, to, replace, None, Event::CopyTo)
    }

    fn transfer(
        &mut self,
        from: Key<'_>,
        to: Address<'_>,
        replace: bool,
        departure: Option<Event>,
        arrival: Event,
    ) -> Transfer {
        let home = self.selected;
        let mut source = self.any_entry(from);
        if departure.is_none() {
            source.note_read();
        }
        let Some(new) = source.type_name() else { return Transfer::NoSource };
        let moved_stamp = departure.map(|_| source.stamp);
        let old = self.in_db(to.db, |space| space.any_entry(to.key).type_name());
        if old.is_some() && !replace {
            return Transfer::TargetExists;
        }
        if to.db == home && to.key.bytes == from.bytes {
            return Transfer::Done;
        }
        let (at, record) = self.dbs[home].find(from).expect("it exists");
        let deadline = record.deadline();
        let mut room = [0; MAX_INLINE_VALUE];
        let mut value = record.value().copy_into(&mut room);
        if let (None, Value::Beside(object)) = (&value, record.value())
            && departure.is_none()
        {
            value = Some(Value::Beside(object.clone()));
        }
        self.journal.remark(to.db, to.key.bytes, Event::New);
        if let Some(event) = departure {
            self.forget_fields(home, at);
            value = value.or(self.unlink(home, at, from).map(Value::Beside));
            self.journal.record(home, from.bytes, Change::counted(0, event));
        }
        self.in_db(to.db, |space| {
            let mut target = space.any_entry(to.key);
            target.stamp = moved_stamp.unwrap_or(target.stamp);
            target.write(value.expect("it was inline or beside"), deadline);
            target.record(Change::one(arrival));
        });
        if self.has_timed_hashes {
            self.note_fields(to.db, to.key);
        }
        self.journal.remark_overwrite(to.db, to.key.bytes, old, new);
        Transfer::Done
    }

    /// Does `work` with another database selected.
    pub fn in_db<R>(&mut self, db: usize, work: impl FnOnce(&mut Self) -> R) -> R {
        let home = self.selected;
        self.select(db);
        let result = work(self);
        self.select(home);
        result
    }

    /// Empties a database. Its memory is freed off the executor.
    pub fn flush(&mut self, db: usize) {
        self.settle();
        let old = std::mem::take(&mut self.dbs[db]);
        let timed = std::mem::take(&mut self.timed_hashes[db]);
        if timed.len() > 0 {
            self.journal.garbage.push(timed, |_| 0);
        }
        if let Some(index) = self.slot_index.as_mut().filter(|_| !old.is_empty()) {
            self.journal
                .garbage
                .push(std::mem::replace(index, SlotIndex::new()), |_| old.len() * 5);
        }
        self.journal.record_sweeping(old.len(), Effect::Flushed { db });
        let unneeded = match &mut self.snapshot {
            Some(snapshot) => snapshot.inherit(db, old),
            None => Some(old),
        };
        if let Some(old) = unneeded {
            self.journal.garbage.push_table(old);
        }
    }

    pub fn swap(&mut self, one: usize, other: usize) {
        self.settle();
        self.dbs.swap(one, other);
        self.timed_hashes.swap(one, other);
        if let Some(snapshot) = &mut self.snapshot {
            snapshot.swap(one, other);
        }
        self.journal.record_sweeping(0, Effect::Swapped { dbs: [one, other] });
    }
}
