//! A run of a stream's entries in one listpack, whose key is the id that theirs count from.
//!
//! ```text
//! node:  live count | deleted count | name count | names | 0 | entry...
//! entry: flags | ms - key's | sequence - key's | values, or a count and pairs | items so far
//! ```

use std::ops::Range;

use super::super::error::{Cause, ensure};
use super::super::listpack::{self, Packer};
use crate::collections::set::Member;
use crate::collections::stream::{Entries, Entry, Id, PageLimit};

const DELETED: i64 = 1;
/// The entry has the node's names, and so only values.
const SHARES_NAMES: i64 = 2;
/// The flags and the two parts of the id.
const HEAD_ITEMS: usize = 3;
/// Bounds the work and memory that a small input can ask for by sharing long names widely.
const MOST_EXPANSION: usize = 4096;
const MALFORMED: &str = "a stream's node is malformed";

/// Packs entries, of which there is at least one, and returns the node's key.
pub fn pack<'a>(packer: &mut Packer, entries: impl Iterator<Item = Entry<'a>> + Clone) -> Id {
    let names = |entry: Entry<'a>| entry.pairs().map(|(name, _)| name);
    let first = entries.clone().next().expect("no page is empty");
    packer.start();
    for count in [entries.clone().count(), 0, first.pair_count()] {
        packer.push_int(count as i64);
    }
    names(first).for_each(|name| packer.push(name));
    packer.push_int(0);
    for entry in entries {
        let (shares_names, count) = (names(entry).eq(names(first)), entry.pair_count());
        packer.push_int(if shares_names { SHARES_NAMES } else { 0 });
        packer.push_int(entry.id.ms.wrapping_sub(first.id.ms) as i64);
        packer.push_int(entry.id.seq.wrapping_sub(first.id.seq) as i64);
        if !shares_names {
            packer.push_int(count as i64);
        }
        for (name, value) in entry.pairs() {
            if !shares_names {
                packer.push(name);
            }
            packer.push(value);
        }
        packer.push_int((HEAD_ITEMS + if shares_names { count } else { 1 + 2 * count }) as i64);
    }
    first.id
}

/// Adds one node after another to a stream's entries.
#[derive(Default)]
pub struct Unpacker {
    pub entries: Entries,
    /// The id of the last of them.
    pub top: Id,
    /// The node's names and then one entry's strings, with numbers spelled out.
    text: Vec<u8>,
    spans: Vec<Range<usize>>,
}

struct Items<'a>(&'a [Member<'a>]);

impl<'a> Items<'a> {
    fn number(&mut self) -> Result<i64, Cause> {
        match self.0.split_off_first() {
            Some(&Member::Int(number)) => Ok(number),
            _ => Err(Cause::Damaged(MALFORMED)),
        }
    }

    fn take(&mut self, count: usize) -> Result<&'a [Member<'a>], Cause> {
        self.0.split_off(..count).ok_or(Cause::Damaged(MALFORMED))
    }

    /// A count, and `width` items for each.
    fn counted(&mut self, width: usize) -> Result<&'a [Member<'a>], Cause> {
        let count = self.number()? as usize;
        self.take(count.saturating_mul(width))
    }
}

impl Unpacker {
    pub fn unpack(&mut self, key: Id, packed: &[u8]) -> Result<(), Cause> {
        let mut items = Vec::with_capacity((packed.len() / 2).min(1024));
        listpack::read(packed, |item| {
            items.push(item);
            Ok(())
        })?;
        let mut items = Items(&items);
        let (declared, mut found) = ([items.number()?, items.number()?], [0, 0]);
        let names = items.counted(1)?;
        ensure(items.number()? == 0, MALFORMED)?;
        self.spell(0, names);
        let mut allowance = packed.len().saturating_mul(MOST_EXPANSION);
        self.entries.end_page();
        while !items.0.is_empty() {
            let before = items.0.len();
            let flags = items.number()?;
            let ms = key.ms.wrapping_add_signed(items.number()?);
            let id = Id { ms, seq: key.seq.wrapping_add_signed(items.number()?) };
            let shares_names = flags & SHARES_NAMES != 0;
            let strings = if shares_names { items.take(names.len()) } else { items.counted(2) }?;
            let len = (before - items.0.len()) as i64;
            ensure(items.number()? == len && !strings.is_empty(), MALFORMED)?;
            found[usize::from(flags & DELETED != 0)] += 1;
            if flags & DELETED == 0 {
                ensure(id > self.top, "a stream's ids are out of order")?;
                self.spell(names.len(), strings);
                if shares_names {
                    allowance = allowance.saturating_sub(self.text.len());
                    ensure(allowance > 0, "a stream's node repeats long names too often")?;
                }
                self.push(id, names.len(), shares_names);
            }
        }
        ensure(found == declared, "a stream's node has the wrong count")
    }

    /// Puts strings after the first `kept`.
    fn spell(&mut self, kept: usize, strings: &[Member<'_>]) {
        self.spans.truncate(kept);
        self.text.truncate(self.spans.last().map_or(0, |span| span.end));
        for string in strings {
            let start = self.text.len();
            string.with_bytes(|bytes| self.text.extend_from_slice(bytes));
            self.spans.push(start..self.text.len());
        }
    }

    fn push(&mut self, id: Id, name_count: usize, shares_names: bool) {
        let (names, own) = self.spans.split_at(name_count);
        let (names, values, step) =
            if shares_names { (names, own, 1) } else { (own, &own[1..], 2) };
        let text = |span: &Range<usize>| &self.text[span.clone()];
        let pairs = names.iter().zip(values).step_by(step);
        // The roomiest limit, so that a page is a node and approximate trimming stays as it was.
        let limit = PageLimit::new(0, 0);
        self.entries.push(id, pairs.map(|(name, value)| (text(name), text(value))), limit);
        self.top = id;
    }
}
