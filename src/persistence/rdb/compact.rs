//! The intset, and the ziplist and zipmap that came before the listpack.

use super::error::{Cause, ensure};
use crate::collections::set::{IntsView, Member, SetView};

pub const END: u8 = 0xff;
/// In place of a count that does not fit 16 bits.
pub const UNCOUNTED: usize = 0xffff;
/// In a ziplist or zipmap, a length of four bytes follows.
const LONG: u8 = 254;

/// What is left of a structure that lies in a string. Its numbers are little-endian.
pub struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub fn take(&mut self, len: usize) -> Result<&'a [u8], Cause> {
        match self.0.split_off(..len) {
            Some(bytes) => Ok(bytes),
            None => Err(Cause::Damaged("an element runs past the end of its collection")),
        }
    }

    #[inline(always)]
    pub fn byte(&mut self) -> Result<u8, Cause> {
        Ok(self.take(1)?[0])
    }

    #[inline]
    pub fn unsigned(&mut self, width: usize) -> Result<usize, Cause> {
        Ok(self.take(width)?.iter().rfold(0, |number, &byte| number << 8 | usize::from(byte)))
    }

    #[inline]
    pub fn signed(&mut self, width: usize) -> Result<i64, Cause> {
        let bits = self.take(width)?.iter().rfold(0, |bits, &byte| bits << 8 | i64::from(byte));
        let unused = 64 - 8 * width;
        Ok(bits << unused >> unused)
    }

    /// A length of one byte or five, or nothing at the end mark.
    fn length_or_end(&mut self) -> Result<Option<usize>, Cause> {
        Ok(match self.byte()? {
            END => None,
            LONG => Some(self.unsigned(4)?),
            short => Some(short.into()),
        })
    }
}

/// `width (u32) | count (u32) | integers, ascending`
pub fn read_intset(bytes: &[u8]) -> Result<Vec<Member<'static>>, Cause> {
    let mut cursor = Cursor(bytes);
    let (width, count) = (cursor.unsigned(4)?, cursor.unsigned(4)?);
    let is_whole = matches!(width, 2 | 4 | 8) && count.checked_mul(width) == Some(cursor.0.len());
    ensure(is_whole, "an intset has the wrong size")?;
    let (mut members, mut last) = (Vec::with_capacity(count), None);
    for _ in 0..count {
        let number = cursor.signed(width)?;
        ensure(last.replace(number) < Some(number), "an intset is out of order")?;
        members.push(Member::Int(number));
    }
    Ok(members)
}

pub fn write_intset(ints: IntsView<'_>, out: &mut Vec<u8>) {
    let bits = |number: i64| number ^ (number >> 63);
    let len = SetView::Ints(ints).len();
    let widest = len.checked_sub(1).map_or(0, |last| bits(ints.at(0)) | bits(ints.at(last)));
    let width: u32 = match widest {
        ..0x8000 => 2,
        0x8000..0x8000_0000 => 4,
        _ => 8,
    };
    out.extend(width.to_le_bytes());
    out.extend((len as u32).to_le_bytes());
    ints.for_each(|number| out.extend_from_slice(&number.to_le_bytes()[..width as usize]));
}

/// `total bytes (u32) | offset of the last entry (u32) | count (u16) | entry... | 0xff`
///
/// An entry is the size of the one before, then a tagged string or integer. The lengths of strings
/// are big-endian.
pub fn read_ziplist(
    bytes: &[u8],
    mut visit: impl FnMut(Member<'_>) -> Result<(), Cause>,
) -> Result<(), Cause> {
    let mut cursor = Cursor(bytes);
    ensure(cursor.unsigned(4)? == bytes.len(), "a ziplist has the wrong size")?;
    let (tail, declared) = (cursor.unsigned(4)?, cursor.unsigned(2)?);
    let offset = |cursor: &Cursor<'_>| bytes.len() - cursor.0.len();
    let (mut last, mut count) = (offset(&cursor), 0);
    loop {
        let start = offset(&cursor);
        let Some(size_before) = cursor.length_or_end()? else { break };
        ensure(size_before == start - last, "a ziplist entry has the wrong size")?;
        let item = match cursor.byte()? {
            tag @ ..0xc0 => {
                let (high, more) = match tag >> 6 {
                    2 => (0, 4),
                    form => (usize::from(tag & 0x3f), form.into()),
                };
                let len = cursor.take(more)?.iter().fold(high, |len, &b| len << 8 | usize::from(b));
                Member::Text(cursor.take(len)?)
            }
            0xfe => Member::Int(cursor.signed(1)?),
            0xc0 => Member::Int(cursor.signed(2)?),
            0xf0 => Member::Int(cursor.signed(3)?),
            0xd0 => Member::Int(cursor.signed(4)?),
            0xe0 => Member::Int(cursor.signed(8)?),
            tag @ 0xf1..=0xfd => Member::Int((tag - 0xf1).into()),
            _ => return Err(Cause::Damaged("a ziplist entry has an unknown form")),
        };
        (last, count) = (start, count + 1);
        visit(item)?;
    }
    ensure(cursor.0.is_empty() && tail == last, "a ziplist ends in the wrong place")?;
    ensure(declared == count || declared == UNCOUNTED, "a ziplist has the wrong count")
}

/// `count (u8) | (length, field, length, unused (u8), value, unused bytes)... | 0xff`
pub fn read_zipmap(
    bytes: &[u8],
    mut visit: impl FnMut(Member<'_>) -> Result<(), Cause>,
) -> Result<(), Cause> {
    let mut cursor = Cursor(bytes);
    let (declared, mut count) = (cursor.byte()?, 0);
    while let Some(len) = cursor.length_or_end()? {
        visit(Member::Text(cursor.take(len)?))?;
        let len = cursor.length_or_end()?.ok_or(Cause::Damaged("a field has no value"))?;
        let unused = cursor.byte()?;
        visit(Member::Text(cursor.take(len)?))?;
        cursor.take(unused.into())?;
        count += 1;
    }
    let is_counted = usize::from(declared) == count || declared >= LONG;
    ensure(cursor.0.is_empty() && is_counted, "a zipmap has the wrong count")
}
