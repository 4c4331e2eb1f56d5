//! What is freed off the executor.

use super::{Database, Object};
use crate::collections::value::View;

/// A value with more allocations than this is freed off the executor.
const CHEAP_ALLOCATIONS: usize = 64;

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
    _contents: Box<dyn Send>,
}

impl Garbage {
    pub fn push<T: Send + 'static>(&mut self, contents: T, size: impl FnOnce(&T) -> usize) {
        let size = if self.is_weighed { size(&contents) } else { 0 };
        self.size += size;
        self.items.push(Discarded { size, _contents: Box::new(contents) });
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
            self.push(table, |table| table.heap_size(|object| object.view().heap_size()));
        }
    }

    /// Drops it here if that is quick.
    #[inline(never)]
    pub(super) fn dispose(&mut self, object: Object) {
        if object.view().allocations() > CHEAP_ALLOCATIONS {
            self.push(object, |object| object.view().heap_size());
        }
    }
}
