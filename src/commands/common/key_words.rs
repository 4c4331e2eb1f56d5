//! Going through the keys of a command that has more than its batch loads ahead.

use std::ops::Range;

use crate::collections::table::Key;
use crate::commands::prelude::*;
use crate::keyspace::Keyspace;

/// How many keys are loaded ahead together. The batch has seen to the first of them.
const GROUP: usize = 64;

/// The words of a request that hold keys, `STEP` apart.
pub struct KeyWords<const STEP: usize>(pub Range<usize>);

impl KeyWords<1> {
    /// All of a command's arguments.
    #[inline(always)]
    pub fn of(args: &Args<'_>) -> Self {
        Self(1..args.len())
    }
}

impl<const STEP: usize> KeyWords<STEP> {
    #[inline(always)]
    pub fn indexes(&self) -> impl Iterator<Item = usize> + use<STEP> {
        self.0.clone().step_by(STEP)
    }

    /// The key at word `index`. If a group starts there, this loads it.
    #[inline(always)]
    pub fn load<'a>(&self, db: &Keyspace, args: &Args<'a>, index: usize) -> Key<'a> {
        if index > self.0.start && (index - self.0.start).is_multiple_of(GROUP * STEP) {
            let group = Self(index..self.0.end).indexes().take(GROUP);
            db.prefetch_keys(group.map(|index| args.key(index)));
        }
        args.key(index)
    }
}
