//! The patterns of `BY` and `GET`, which lead from an element to another value.

use memchr::{memchr, memmem};
use smallvec::SmallVec;

use crate::collections::string::{Str, StrView};
use crate::collections::table::Key;
use crate::commands::prelude::*;
use crate::keyspace::Keyspace;
use crate::text::slot;

/// How many keys are loaded together, unless their names pass the size.
const BATCH: usize = 16;
const BATCH_BYTES: usize = 16 * 1024;

#[derive(Clone, Copy)]
pub enum Pattern<'a> {
    /// `#`: the element itself.
    Element,
    /// `before*after`, a string, or `before*after->field` in a hash.
    Lookup { before: &'a [u8], after: &'a [u8], field: Option<Key<'a>> },
    /// Anything without a star.
    Nothing,
}

impl<'a> Pattern<'a> {
    pub fn parse(word: &'a [u8]) -> Self {
        let Some(star) = memchr(b'*', word) else {
            return if word == b"#" { Self::Element } else { Self::Nothing };
        };
        let (before, rest) = (&word[..star], &word[star + 1..]);
        match memmem::find(rest, b"->").filter(|arrow| arrow + 2 < rest.len()) {
            Some(arrow) => {
                let field = Some(Key::new(&rest[arrow + 2..]));
                Self::Lookup { before, after: &rest[..arrow], field }
            }
            None => Self::Lookup { before, after: rest, field: None },
        }
    }

    /// Whether every key that it leads to is in the hash slot of `key`.
    pub fn stays_with(self, key: &[u8]) -> bool {
        match self {
            Self::Lookup { before, .. } => {
                slot::tag(before).is_some() && slot::of(before) == slot::of(key)
            }
            Self::Element | Self::Nothing => true,
        }
    }
}

/// Gives `visit` the value that each pattern leads to from its element. A key of the wrong type
/// counts as missing.
pub fn follow<'a, 'p>(
    db: &'a Keyspace,
    mut requests: impl Iterator<Item = (&'p Pattern<'p>, &'a [u8])>,
    mut visit: impl FnMut(Option<StrView<'a>>) -> CmdResult,
) -> CmdResult {
    let mut names = Vec::new();
    loop {
        let mut batch = SmallVec::<[_; BATCH]>::new();
        names.clear();
        while batch.len() < BATCH
            && names.len() < BATCH_BYTES
            && let Some((pattern, element)) = requests.next()
        {
            let start = names.len();
            if let Pattern::Lookup { before, after, .. } = *pattern {
                [before, element, after].into_iter().for_each(|part| names.extend_from_slice(part));
            }
            batch.push((pattern, element, start..names.len()));
        }
        if batch.is_empty() {
            return Ok(());
        }
        let (mut keys, mut probes) = (SmallVec::<[_; BATCH]>::new(), db.probes());
        for (pattern, _, name) in &batch {
            if let Pattern::Lookup { field, .. } = **pattern {
                let key = Key::new(&names[name.clone()]);
                keys.push(key);
                probes.add(key, field);
            }
        }
        probes.load();
        let mut keys = keys.into_iter();
        for (pattern, element, _) in batch {
            visit(match *pattern {
                Pattern::Element => Some(StrView::Whole(element)),
                Pattern::Lookup { field, .. } => keys.next().and_then(|key| read(db, key, field)),
                Pattern::Nothing => None,
            })?;
        }
    }
}

fn read<'a>(db: &'a Keyspace, key: Key<'_>, field: Option<Key<'_>>) -> Option<StrView<'a>> {
    match field {
        Some(field) => Some(StrView::Whole(db.hash_field(key, field)?.value.bytes())),
        None => db.get::<Str>(key).ok()?,
    }
}
