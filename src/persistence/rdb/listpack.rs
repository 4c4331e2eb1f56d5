//! The listpack, in which Redis has stored small collections since RDB version 10.
//!
//! ```text
//! total bytes (u32) | count (u16) | entry... | 0xff
//! ```
//!
//! An entry is a tagged integer or string, then its own size, for walking backwards.

use super::compact::{Cursor, END, UNCOUNTED};
use super::error::{Cause, ensure};
use crate::collections::draft::Draft;
use crate::collections::packed::{self, WIDE};
use crate::collections::set::Member;
use crate::memory::short;
use crate::text::integer;

const HEADER: usize = 6;
const TEXT_6: u8 = 0x80;
const INT_13: u8 = 0xc0;
const TEXT_12: u8 = 0xe0;
const TEXT_32: u8 = 0xf0;
const INT_16: u8 = 0xf1;
const INT_64: u8 = 0xf4;
/// The widths of the integers from [`INT_16`] to [`INT_64`].
const WIDTHS: [usize; 4] = [2, 3, 4, 8];

/// The longest item that is written, except in a stream, which has no other form. From 16,383 bytes
/// on, an entry's size has two spellings.
pub const LONGEST_ITEM: usize = 8000;

#[inline(always)]
pub fn read<'a>(
    bytes: &'a [u8],
    mut visit: impl FnMut(Member<'a>) -> Result<(), Cause>,
) -> Result<(), Cause> {
    let mut items = Items::of(bytes)?;
    while let Some(item) = items.next()? {
        visit(item)?;
    }
    Ok(())
}

/// What is left of a listpack. It has been checked only once its end has been read.
pub struct Items<'a> {
    rest: &'a [u8],
    declared: usize,
    count: usize,
}

impl<'a> Items<'a> {
    #[inline(always)]
    pub fn of(bytes: &'a [u8]) -> Result<Self, Cause> {
        let mut cursor = Cursor(bytes);
        ensure(cursor.unsigned(4)? == bytes.len(), "a listpack has the wrong size")?;
        Ok(Self { declared: cursor.unsigned(2)?, rest: cursor.0, count: 0 })
    }

    /// Moves some of the short strings that come next, if any, in a loop that does nothing else.
    #[inline(never)]
    pub fn move_short_texts(&mut self, out: &mut Draft) {
        let (mut rest, before) = (self.rest, out.len());
        // While lengths repeat, as those of ids do, no entry waits for the one before it to be read.
        if let Some(len @ ..=WIDE) = split_short_text(rest).map(|(text, _)| text.len()) {
            let ends = [TEXT_6 + len as u8, len as u8 + 1];
            out.push_short(|| {
                let window: &[u8; WIDE + 2] = rest.first_chunk()?;
                rest = ([window[0], window[len + 1]] == ends).then(|| &rest[len + 2..])?;
                Some((window[1..].first_chunk()?, len as u8))
            });
        }
        out.push_short(|| {
            let window: &[u8; WIDE + 2] = rest.first_chunk()?;
            let (text, after) = split_short_text(window)?;
            rest = &rest[window.len() - after.len()..];
            Some((window[1..].first_chunk()?, text.len() as u8))
        });
        (self.rest, self.count) = (rest, self.count + out.len() - before);
    }

    #[inline(always)]
    pub fn next(&mut self) -> Result<Option<Member<'a>>, Cause> {
        // Sound entries of the two most common forms take a short way.
        let item;
        (item, self.rest) = match *self.rest {
            [small @ ..TEXT_6, 1, ref rest @ ..] => (Member::Int(small.into()), rest),
            _ if let Some((text, rest)) = split_short_text(self.rest) => (Member::Text(text), rest),
            [END, ref rest @ ..] => {
                let is_counted = self.declared == self.count || self.declared == UNCOUNTED;
                ensure(rest.is_empty() && is_counted, "a listpack has the wrong count")?;
                return Ok(None);
            }
            _ => split_entry(self.rest)?,
        };
        self.count += 1;
        Ok(Some(item))
    }
}

/// The first entry and what follows it, if that is a sound string of under 64 bytes.
#[inline(always)]
fn split_short_text(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (&tag, rest) = bytes.split_first()?;
    let len = usize::from(tag).wrapping_sub(TEXT_6.into());
    let is_sound = len < 64 && usize::from(*rest.get(len)?) == len + 1;
    if is_sound { Some((&rest[..len], &rest[len + 1..])) } else { None }
}

/// The first entry, and what follows it.
#[inline(never)]
fn split_entry(bytes: &[u8]) -> Result<(Member<'_>, &[u8]), Cause> {
    let mut cursor = Cursor(bytes);
    let item = match cursor.byte()? {
        small @ ..TEXT_6 => Member::Int(small.into()),
        tag @ TEXT_6..INT_13 => Member::Text(cursor.take((tag - TEXT_6).into())?),
        tag @ INT_13..TEXT_12 => {
            Member::Int((i16::from_be_bytes([tag, cursor.byte()?]) << 3 >> 3).into())
        }
        tag @ TEXT_12..TEXT_32 => {
            let len = u16::from_be_bytes([tag - TEXT_12, cursor.byte()?]);
            Member::Text(cursor.take(len.into())?)
        }
        TEXT_32 => {
            let len = cursor.unsigned(4)?;
            Member::Text(cursor.take(len)?)
        }
        tag @ INT_16..=INT_64 => Member::Int(cursor.signed(WIDTHS[usize::from(tag - INT_16)])?),
        _ => return Err(Cause::Damaged("a listpack entry has an unknown form")),
    };
    // Seven bits a byte, the highest first. Redis starts a few sizes with a needless zero.
    let size = bytes.len() - cursor.0.len();
    let mut echo = usize::from(cursor.byte()?);
    while echo < size {
        echo = echo << 7 | usize::from(cursor.byte()? & 0x7f);
    }
    ensure(echo == size, "a listpack entry has the wrong size")?;
    Ok((item, cursor.0))
}

/// Makes one listpack after another in the same buffer.
#[derive(Default)]
pub struct Packer {
    /// Only the first `len` are the listpack's.
    bytes: Vec<u8>,
    len: usize,
    count: usize,
}

impl Packer {
    /// What a short string adds to a listpack beyond its bytes. A number adds no more.
    pub const SHORT_EXTRA: usize = 2;

    /// The most that an item adds to a listpack.
    #[inline]
    pub fn cost(item: &[u8]) -> usize {
        item.len() + if item.len() < 64 { Self::SHORT_EXTRA } else { 7 }
    }

    #[inline]
    pub fn start(&mut self) {
        (self.len, self.count) = (0, 0);
        self.extend(HEADER);
    }

    /// Adds `size` bytes, for the caller to fill.
    #[inline(always)]
    fn extend(&mut self, size: usize) -> &mut [u8] {
        let start = self.len;
        self.len += size;
        if self.len > self.bytes.len() {
            self.grow();
        }
        &mut self.bytes[start..][..size]
    }

    #[cold]
    fn grow(&mut self) {
        self.bytes.resize(self.len.next_power_of_two().clamp(1024, self.len + 8192), 0);
    }

    #[inline(always)]
    pub fn push(&mut self, item: &[u8]) {
        match (integer::parse(item), item.len()) {
            (Some(number), _) => self.push_int(number),
            (_, len @ ..64) => self.entry([TEXT_6 | len as u8], item),
            _ => self.push_long(item),
        }
    }

    pub fn push_all(&mut self, mut items: packed::Items<'_>) {
        loop {
            self.push_short_texts(&mut items);
            let Some(item) = items.next() else { return };
            self.push(item);
        }
    }

    /// Takes some of the short strings that come next, if any, in a loop that does nothing else.
    #[inline(never)]
    fn push_short_texts(&mut self, items: &mut packed::Items<'_>) {
        let (mut room, mut rest) = (&mut self.bytes[self.len..], items.clone());
        while room.len() >= WIDE + 2
            && let Some((bytes, len)) = rest.next_short_if(|it| !matches!(it[0], b'-'..=b'9'))
        {
            room[0] = TEXT_6 | len;
            room[1..=WIDE].copy_from_slice(bytes);
            room[usize::from(len) + 1] = len + 1;
            room = &mut room[usize::from(len) + 2..];
        }
        let unused = room.len();
        (self.len, self.count) = (self.bytes.len() - unused, self.count + items.len() - rest.len());
        *items = rest;
    }

    fn push_long(&mut self, item: &[u8]) {
        let [a, b, c, d] = (item.len() as u32).to_le_bytes();
        match item.len() {
            ..4096 => self.entry([TEXT_12 | b, a], item),
            _ => self.entry([TEXT_32, a, b, c, d], item),
        }
    }

    #[inline(always)]
    pub fn push_int(&mut self, number: i64) {
        match number {
            0..128 => self.entry([number as u8], &[]),
            _ => self.push_wide_int(number),
        }
    }

    fn push_wide_int(&mut self, number: i64) {
        if let -4096..4096 = number {
            return self.entry([INT_13 | (number >> 8) as u8 & 0x1f, number as u8], &[]);
        }
        let fits = |width: &usize| matches!(number >> (8 * width - 1), 0 | -1);
        let form = WIDTHS.iter().position(fits).expect("eight bytes hold any");
        self.entry([INT_16 + form as u8], &number.to_le_bytes()[..WIDTHS[form]]);
    }

    #[inline(always)]
    fn entry<const N: usize>(&mut self, head: [u8; N], body: &[u8]) {
        let size = N + body.len();
        let more = if size < 128 { 0 } else { size.ilog2() as usize / 7 };
        self.count += 1;
        let (place, echo) = self.extend(size + 1 + more).split_at_mut(size);
        place[..N].copy_from_slice(&head);
        short::copy(&mut place[N..], body);
        for (at, byte) in echo.iter_mut().enumerate() {
            *byte = (size >> (7 * (more - at))) as u8 | if at > 0 { 0x80 } else { 0 };
        }
    }

    pub fn finish(&mut self) -> &[u8] {
        self.extend(1)[0] = END;
        let total = u32::try_from(self.len).expect("a small collection or a stream's page fits");
        self.bytes[..4].copy_from_slice(&total.to_le_bytes());
        self.bytes[4..HEADER].copy_from_slice(&(self.count.min(UNCOUNTED) as u16).to_le_bytes());
        &self.bytes[..self.len]
    }
}
