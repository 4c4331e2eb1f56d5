//! The write path for one key.
//!
//! An [`Entry`] lets a command look before it writes, and every method that writes consumes it
//! and cannot fail. So a command that is refused has changed nothing, and none can change a value
//! without the change being recorded.

use std::marker::PhantomData;

use super::{Change, Changes, Event, Item, Keyspace, Object, Stamp, Type, WrongType};
use crate::collections::stream::Stream;
use crate::collections::string::{Str, StrView};
use crate::collections::table::{Key, Position, Spare, Value};
use crate::collections::value::View;
use crate::memory::size_class;

/// What becomes of a key's deadline when its value is replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ttl {
    Clear,
    Keep,
    At(i64),
}

/// A key of the selected database that is about to be written. If it exists, it holds a `T`;
/// `Object` stands for any type.
pub struct Entry<'a, T = Object> {
    pub(super) space: &'a mut Keyspace,
    pub(super) key: Key<'a>,
    pub(super) at: Option<Position>,
    /// What this use makes of the key's stamp.
    pub(super) stamp: Stamp,
    holds: PhantomData<T>,
}

impl Keyspace {
    #[inline(always)]
    pub fn entry<'a, T: Type>(&'a mut self, key: Key<'a>) -> Result<Entry<'a, T>, WrongType> {
        self.any_entry(key).typed()
    }

    #[inline(always)]
    pub fn any_entry<'a>(&'a mut self, key: Key<'a>) -> Entry<'a> {
        self.settle();
        let (at, stamp) = match self.db().find(key) {
            Some((at, record)) if self.has_passed(record.deadline()) => {
                self.expire_at(self.selected, at, key.bytes);
                (None, self.usage.fresh)
            }
            Some((at, record)) => {
                let stamp = self.usage.after_read(record.meta());
                // A write that changes nothing, like `SET NX` on a key that exists, is a use too.
                if self.usage.has_policy() && stamp != record.meta() {
                    self.dbs[self.selected].set_meta(at, stamp);
                }
                self.before_change(self.selected, at);
                (Some(at), stamp)
            }
            None => (None, self.usage.fresh),
        };
        Entry { space: self, key, at, stamp, holds: PhantomData }
    }

    /// Stores a command's result in place of whatever `key` holds. An empty one deletes the key.
    pub fn store<T: Type>(&mut self, key: Key<'_>, mut value: T, event: Event) {
        let mut entry = self.any_entry(key);
        if value.is_void() {
            entry.remove();
        } else {
            entry.remark_replacement(T::NAME);
            entry.write_value(&mut value, None);
            entry.record(Change::one(event));
        }
    }
}

impl<'a> Entry<'a> {
    #[inline(always)]
    pub fn typed<T: Type>(self) -> Result<Entry<'a, T>, WrongType> {
        self.item().map(Item::typed::<T>).transpose()?;
        let Self { space, key, at, stamp, .. } = self;
        Ok(Entry { space, key, at, stamp, holds: PhantomData })
    }
}

impl<T> Entry<'_, T> {
    #[inline(always)]
    pub fn exists(&self) -> bool {
        self.at.is_some()
    }

    #[inline(always)]
    pub fn item(&self) -> Option<Item<'_>> {
        Some(Item(self.space.db().record(self.at?)))
    }

    #[inline(always)]
    pub fn deadline(&self) -> Option<i64> {
        self.item()?.deadline()
    }

    /// Counts a hit or miss and a use, for a command that gives the value to the client.
    #[inline]
    pub fn note_read(&mut self) {
        match self.space.counted(self.key, self.at) {
            Some(at) => self.space.dbs[self.space.selected].set_meta(at, self.stamp),
            None => self.space.settle(),
        }
    }

    /// Makes the key hold a string. A deadline that has passed deletes it instead.
    #[inline(always)]
    pub fn put_string(mut self, text: StrView<'_>, ttl: Ttl, event: Event) {
        let deadline = match ttl {
            Ttl::Clear => None,
            Ttl::Keep => self.deadline(),
            Ttl::At(deadline) if self.space.is_due_on_arrival(deadline) => {
                self.remove();
                return;
            }
            Ttl::At(deadline) => Some(deadline),
        };
        self.space.journal.changes += 1;
        if self.space.journal.lists_all {
            self.list_string(event, matches!(ttl, Ttl::At(_)));
        }
        let mut room = [0; 8];
        match text.as_run(&mut room).and_then(Str::inline) {
            Some(inline) => self.write(inline, deadline),
            None => self.write_beside(text.to_owned().into_object(), deadline),
        }
    }

    /// Lists the events of a string that is about to be put.
    #[inline(never)]
    fn list_string(&mut self, event: Event, sets_deadline: bool) {
        if matches!(event, Event::Set | Event::MSet) || !self.exists() {
            self.remark_replacement(Str::NAME);
        }
        let mut events = [Some(event), sets_deadline.then_some(Event::Expire)];
        if event == Event::MSet {
            events.reverse();
        }
        events.into_iter().flatten().for_each(|event| self.record(Change::counted(0, event)));
    }

    /// Remarks on what the key holds, before a value of the type `new` takes its place.
    fn remark_replacement(&mut self, new: &str) {
        if self.space.journal.lists_arrivals {
            let old = self.type_name();
            let Keyspace { journal, selected, .. } = &mut *self.space;
            if old.is_none() {
                journal.remark(*selected, self.key.bytes, Event::New);
            }
            journal.remark_overwrite(*selected, self.key.bytes, old, new);
        }
    }

    pub(super) fn type_name(&self) -> Option<&'static str> {
        self.item().map(|item| item.value().type_name())
    }

    /// Gives an existing key a deadline. One that has passed deletes it instead.
    #[inline]
    pub fn expire(mut self, deadline: i64) {
        if self.space.is_due_on_arrival(deadline) {
            self.remove();
        } else {
            self.change_deadline(Some(deadline), Event::Expire);
        }
    }

    /// Removes the deadline, and says whether there was one.
    pub fn persist(mut self) -> bool {
        let had_one = self.deadline().is_some();
        if had_one {
            self.change_deadline(None, Event::Persist);
        }
        had_one
    }

    /// Deletes the key, and says whether it existed.
    #[inline]
    pub fn remove(mut self) -> bool {
        let Some(at) = self.at else { return false };
        self.erase(at);
        self.record(Change::one(Event::Del));
        true
    }

    fn change_deadline(&mut self, deadline: Option<i64>, event: Event) {
        let Some(at) = self.at else { return };
        let db = &mut self.space.dbs[self.space.selected];
        db.set_meta(at, self.space.usage.after_change(self.stamp));
        db.set_deadline(at, self.key, deadline);
        self.record(Change::one(event));
    }

    #[inline(always)]
    pub(super) fn record(&mut self, change: Change) {
        self.space.journal.record(self.space.selected, self.key.bytes, change);
    }

    #[inline]
    pub(super) fn erase(&mut self, at: Position) {
        self.space.forget_fields(self.space.selected, at);
        let object = self.space.unlink(self.space.selected, at, self.key);
        self.space.journal.dispose(object);
    }

    #[inline(always)]
    pub(super) fn write(&mut self, value: Value<'_, Object>, deadline: Option<i64>) {
        self.write_with(value, deadline, Spare::Unwanted);
    }

    #[inline(always)]
    fn write_with(&mut self, value: Value<'_, Object>, deadline: Option<i64>, spare: Spare) {
        if let Some(at) = self.at {
            self.space.forget_fields(self.space.selected, at);
        }
        let Keyspace { dbs, selected, usage, journal, slot_index, .. } = &mut *self.space;
        match self.at {
            Some(at) => {
                let stamp = usage.after_change(self.stamp);
                journal.dispose(dbs[*selected].rewrite(at, self.key, stamp, value, deadline, spare))
            }
            None => {
                dbs[*selected].insert_new(self.key, self.stamp, value, deadline);
                if let Some(index) = slot_index {
                    index.insert(self.key.bytes, dbs[*selected].hash_prefix(self.key));
                }
            }
        }
    }

    #[inline(never)]
    pub(super) fn write_beside(&mut self, object: Object, deadline: Option<i64>) {
        self.write(Value::Beside(object), deadline);
    }

    /// Copies `value` into the entry if it fits, and moves it beside the entry otherwise.
    #[inline]
    pub(super) fn write_value<V: Type>(&mut self, value: &mut V, deadline: Option<i64>) {
        if let Some(inline) = value.run().and_then(V::inline) {
            return self.write_with(inline, deadline, Spare::Wanted);
        }
        let mut value = std::mem::replace(value, V::empty());
        if let Some(run) = value.run_buffer() {
            run.shrink_to(size_class(run.len()));
        }
        self.write_beside(value.into_object(), deadline);
    }
}

impl<T: Type> Entry<'_, T> {
    #[inline(always)]
    pub fn get(&self) -> Option<T::View<'_>> {
        self.item()?.typed::<T>().ok()
    }

    /// Edits the value if the key exists. The key goes away with a collection's last element.
    #[inline(always)]
    pub fn edit<R>(self, edit: impl FnOnce(&mut T) -> (R, Change)) -> Option<R> {
        if self.exists() { Some(self.edit_or_create(edit)) } else { None }
    }

    /// Edits the value, or an empty one, which becomes the key's if the edit changes it.
    #[inline(always)]
    pub fn edit_or_create<R>(mut self, edit: impl FnOnce(&mut T) -> (R, Change)) -> R {
        self.apply(edit)
    }

    /// For an edit that may put a new value in place of the old one, and then returns the old one.
    #[inline(always)]
    pub fn edit_discarding(mut self, edit: impl FnOnce(&mut T) -> (Option<T>, Change)) {
        if let Some(old) = self.apply(edit) {
            self.space.discard(old, 0);
        }
    }

    #[inline(always)]
    fn apply<R>(&mut self, edit: impl FnOnce(&mut T) -> (R, Change)) -> R {
        let mut unpacked = self.unpack();
        let value = match &mut unpacked {
            Some(value) => value,
            None => self.object_mut(),
        };
        let was_timed = value.may_have_deadlines();
        let (result, change) = edit(value);
        let is_timed = was_timed || value.may_have_deadlines();
        let is_void = value.is_void();
        self.finish_edit(unpacked, change, is_void);
        if is_timed {
            self.space.note_fields(self.space.selected, self.key);
        }
        result
    }

    /// A copy to edit, unless the value lies beside its entry and can be edited there.
    #[inline]
    fn unpack(&mut self) -> Option<T> {
        let Keyspace { dbs, selected, scratch, .. } = &mut *self.space;
        let (layout, run) = match self.at.map(|at| dbs[*selected].record(at).value()) {
            Some(Value::Beside(_)) => return None,
            Some(Value::Inline(form, run)) => (form - T::FIRST_FORM, run),
            None => (0, &[][..]),
        };
        let mut copy = std::mem::take(scratch);
        copy.clear();
        copy.extend_from_slice(run);
        Some(T::from_run(layout, copy))
    }

    #[inline]
    fn object_mut(&mut self) -> &mut T {
        let (db, at) = (&mut self.space.dbs[self.space.selected], self.at.expect("it has a value"));
        db.object_mut(at).and_then(T::of_mut).expect("the entry's type was checked")
    }

    #[inline(never)]
    fn list_edit(&mut self, event: Event) {
        if !self.exists() {
            self.remark_replacement(T::NAME);
        }
        self.record(Change::counted(0, event));
    }

    #[inline]
    fn finish_edit(&mut self, mut unpacked: Option<T>, change: Change, is_void: bool) {
        if change.count > 0 {
            self.space.journal.changes += change.count as u64;
            if self.space.journal.lists_all {
                self.list_edit(change.event);
            }
            match (&mut unpacked, self.at) {
                (_, Some(at)) if is_void => {
                    self.erase(at);
                    self.record(Change::counted(0, Event::Del));
                }
                (Some(value), _) if !is_void => self.write_value(value, self.deadline()),
                (None, Some(at)) => {
                    let stamp = self.space.usage.after_change(self.stamp);
                    self.space.dbs[self.space.selected].set_meta(at, stamp);
                }
                _ => {}
            }
        } else if let Some(at) = self.at {
            self.space.dbs[self.space.selected].set_meta(at, self.stamp);
        }
        if let Some(buffer) = unpacked.as_mut().and_then(T::run_buffer) {
            self.space.scratch = std::mem::take(buffer);
        }
    }
}

/// A value to edit where it lies, and where to record each change to it.
pub type Opened<'a, T> = (&'a mut T, Changes<'a>);

/// A stream always lies beside its entry and outlives its contents, and one command can do several
/// things to it, so its commands record their changes as they go.
impl<'a> Entry<'a, Stream> {
    #[inline]
    pub fn open(self) -> Option<Opened<'a, Stream>> {
        let (at, Keyspace { dbs, selected, usage, journal, .. }) = (self.at?, self.space);
        let db = &mut dbs[*selected];
        db.set_meta(at, usage.after_change(self.stamp));
        let stream = db.object_mut(at).and_then(Stream::of_mut).expect("the type was checked");
        Some((stream, Changes { journal, db: *selected, key: self.key.bytes }))
    }

    /// If the key is new, the caller must go on to record a change.
    #[inline]
    pub fn open_or(mut self, create: impl FnOnce() -> Stream) -> Opened<'a, Stream> {
        if !self.exists() {
            self.remark_replacement(Stream::NAME);
            self.write_beside(create().into_object(), None);
            self.at = self.space.db().find(self.key).map(|(at, _)| at);
        }
        self.open().expect("the key exists")
    }
}
