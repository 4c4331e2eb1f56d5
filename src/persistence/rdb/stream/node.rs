//! A run of a stream's entries in one listpack, whose key is the id that theirs count from.
//!
//! ```text
//! node:  live count | deleted count | name count | names | 0 | entry...
//! entry: flags | ms - key's | sequence - key's | values, or a count and pairs | items so far
//! ```

use super::super::error::{Cause, ensure};
use super::super::listpack::{self, Packer};
use crate::collections::set::Member;
use crate::collections::stream::{Entries, Entry, Id, PageLimit};
use crate::text::integer;

const DELETED: i64 = 1;
/// The entry has the node's names, and so only values.
const SHARES_NAMES: i64 = 2;
/// The flags and the two parts of the id.
const HEAD_ITEMS: usize = 3;
/// Bounds the work and memory that a small input can ask for by sharing long names widely.
const MOST_EXPANSION: usize = 4096;
const MALFORMED: &str = "a stream's node is malformed";

/// Packs `count` entries, of which there is at least one, and returns the node's key.
pub fn pack<'a>(
    packer: &mut Packer,
    count: u16,
    entries: impl Iterator<Item = Entry<'a>> + Clone,
) -> Id {
    let first = entries.clone().next().expect("no page is empty");
    packer.start();
    for count in [count.into(), 0, first.pair_count()] {
        packer.push_int(count as i64);
    }
    first.pairs().for_each(|(name, _)| packer.push(name));
    packer.push_int(0);
    for entry in entries {
        let (shares_names, count) = (entry.has_names_of(first), entry.pair_count());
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
}

/// A name or a value, with a number spelled out.
enum Spelled<'a> {
    Text(&'a [u8]),
    Digits([u8; integer::MAX_LEN], u8),
}

impl Spelled<'_> {
    #[inline(always)]
    fn bytes(&self) -> &[u8] {
        match self {
            Self::Text(text) => text,
            Self::Digits(digits, len) => &digits[..usize::from(*len)],
        }
    }
}

#[inline(always)]
fn size_of_all(strings: &[Spelled<'_>]) -> usize {
    strings.iter().map(|string| string.bytes().len()).sum()
}

#[inline(always)]
fn number(items: &mut listpack::Items<'_>) -> Result<i64, Cause> {
    match items.next()? {
        Some(Member::Int(number)) => Ok(number),
        _ => Err(Cause::Damaged(MALFORMED)),
    }
}

/// Puts the next `count` items in place of those in `out`.
#[inline(always)]
fn spell<'a>(
    items: &mut listpack::Items<'a>,
    count: usize,
    out: &mut Vec<Spelled<'a>>,
) -> Result<(), Cause> {
    out.clear();
    for _ in 0..count {
        match items.next()? {
            Some(Member::Text(text)) => out.push(Spelled::Text(text)),
            Some(number) => number.with_bytes(|text| {
                let mut digits = [0; _];
                digits[..text.len()].copy_from_slice(text);
                out.push(Spelled::Digits(digits, text.len() as u8));
            }),
            None => return Err(Cause::Damaged(MALFORMED)),
        }
    }
    Ok(())
}

impl Unpacker {
    pub fn unpack(&mut self, key: Id, packed: &[u8]) -> Result<(), Cause> {
        let (Self { entries, top }, names, strings) = (self, &mut Vec::new(), &mut Vec::new());
        let items = &mut listpack::Items::of(packed)?;
        let (declared, mut found) = ([number(items)?, number(items)?], [0, 0]);
        let name_count = number(items)? as usize;
        spell(items, name_count, names)?;
        ensure(number(items)? == 0, MALFORMED)?;
        let mut allowance = packed.len().saturating_mul(MOST_EXPANSION);
        // The roomiest limit, so that a page is a node and approximate trimming stays as it was.
        let limit = PageLimit::new(0, 0);
        entries.end_page();
        let (names_size, earlier_pages) = (size_of_all(names), entries.page_count());
        // Whether the page that is being filled is known to have the node's names, once there is one.
        let mut has_names = None;
        while let Some(flags) = items.next()? {
            let Member::Int(flags) = flags else { return Err(Cause::Damaged(MALFORMED)) };
            let ms = key.ms.wrapping_add_signed(number(items)?);
            let id = Id { ms, seq: key.seq.wrapping_add_signed(number(items)?) };
            let shares_names = flags & SHARES_NAMES != 0;
            let count =
                if shares_names { name_count } else { (number(items)? as usize).saturating_mul(2) };
            spell(items, count, strings)?;
            let len = HEAD_ITEMS + usize::from(!shares_names) + count;
            ensure(number(items)? == len as i64 && count > 0, MALFORMED)?;
            found[usize::from(flags & DELETED != 0)] += 1;
            if flags & DELETED != 0 {
                continue;
            }
            ensure(id > *top, "a stream's ids are out of order")?;
            *top = id;
            if shares_names {
                let size = names_size + size_of_all(strings);
                allowance = allowance.saturating_sub(size);
                ensure(allowance > 0, "a stream's node repeats long names too often")?;
                let values = strings.iter().map(Spelled::bytes);
                if has_names == Some(true) && entries.push_values(id, values.clone(), size, limit) {
                    continue;
                }
                entries.push(id, names.iter().map(Spelled::bytes).zip(values), limit);
            } else {
                let pairs = strings.as_chunks().0.iter();
                entries.push(id, pairs.map(|[name, value]| (name.bytes(), value.bytes())), limit);
            }
            let is_first_page = entries.page_count() == earlier_pages + 1;
            has_names = Some(has_names.unwrap_or(shares_names) && is_first_page);
        }
        ensure(found == declared, "a stream's node has the wrong count")
    }
}
