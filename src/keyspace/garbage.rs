//! What is freed off the executor.

use super::{Changes, Database, Keyspace, Object, Type};
use crate::collections::value::{Step, View};
use crate::memory::CHEAP_TO_FREE;

/// A value with more allocations than this is freed off the executor.
const CHEAP_ALLOCATIONS: usize = 64;
/// One allocation of up to this size is only marked as free. It is then ready for the next value,
/// which saves that one its page faults.
const CHEAP_BLOCK: usize = 4 << 20;

/// Things whose drop would keep clients waiting.
#[derive(Default)]
pub struct Garbage {
    pub items: Vec<Discarded>,
    /// Whether sizes are wanted. They are zero otherwise.
    pub is_weighed: bool,
    size: usize,
}

pub struct Discarded {
    /// An estimate of what dropping it frees.
    pub size: usize,
    pub dismantle: Dismantle,
}

type Dismantle = Box<dyn FnOnce(Step<'_>) + Send>;

impl Garbage {
    pub fn push<T: Send + 'static>(&mut self, contents: T, size: impl FnOnce(&T) -> usize) {
        self.push_in_steps(contents, size, |_, _| {});
    }

    fn push_in_steps<T: Send + 'static>(
        &mut self,
        contents: T,
        size: impl FnOnce(&T) -> usize,
        dismantle: fn(T, Step<'_>),
    ) {
        let size = if self.is_weighed { size(&contents) } else { 0 };
        self.size += size;
        self.items
            .push(Discarded { size, dismantle: Box::new(move |step| dismantle(contents, step)) });
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn take(&mut self) -> Vec<Discarded> {
        self.size = 0;
        std::mem::take(&mut self.items)
    }

    pub(super) fn push_table(&mut self, table: Database) {
        if !table.is_empty() {
            self.push_in_steps(table, size_of_table, dismantle_table);
        }
    }

    /// Drops it here if that is quick. `shared` is how much of it another value keeps.
    #[inline(never)]
    pub(super) fn dispose(&mut self, object: Object, shared: usize) {
        let view = object.view();
        let is_slow = match view.allocations() {
            0..=1 => view.heap_size() > CHEAP_BLOCK,
            2..=CHEAP_ALLOCATIONS => view.heap_size() > CHEAP_TO_FREE,
            _ => true,
        };
        if is_slow {
            let size = |object: &Object| object.view().heap_size().saturating_sub(shared);
            self.push_in_steps(object, size, Object::dismantle);
        }
    }
}

fn dismantle_table(table: Database, step: Step<'_>) {
    table.dismantle(step, |object, step| {
        object.dismantle(step);
        step();
    });
}

pub(super) fn size_of_table(table: &Database) -> usize {
    table.heap_size(|object| object.view().heap_size())
}

impl Keyspace {
    /// Drops a value as it was before an edit. The new one keeps `shared` bytes of it.
    pub fn discard<T: Type>(&mut self, old: T, shared: usize) {
        self.journal.garbage.dispose(old.into_object(), shared);
    }
}

impl Changes<'_> {
    /// Drops what an edit has taken out of a value, which frees `size` bytes.
    pub fn discard<T: Send + 'static>(&mut self, part: T, size: usize, dismantle: fn(T, Step<'_>)) {
        if size > CHEAP_TO_FREE {
            self.journal.garbage.push_in_steps(part, |_| size, dismantle);
        }
    }
}
