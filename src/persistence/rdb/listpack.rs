//! The listpack, in which Redis has stored small collections since RDB version 10.
//!
//! ```text
//! total bytes (u32) | count (u16) | entry... | 0xff
//! ```
//!
//! An entry is a tagged integer or string, then its own size, for walking backwards.

use super::compact::{Cursor, END, UNCOUNTED};
use super::error::{Cause, ensure};
use crate::collections::set::Member;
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

pub fn read<'a>(
    bytes: &'a [u8],
    mut visit: impl FnMut(Member<'a>) -> Result<(), Cause>,
) -> Result<(), Cause> {
    let mut cursor = Cursor(bytes);
    ensure(cursor.unsigned(4)? == bytes.len(), "a listpack has the wrong size")?;
    let (declared, mut count) = (cursor.unsigned(2)?, 0);
    loop {
        let before = cursor.0.len();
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
            END => break,
            _ => return Err(Cause::Damaged("a listpack entry has an unknown form")),
        };
        // Seven bits a byte, the highest first. Redis starts a few sizes with a needless zero.
        let size = before - cursor.0.len();
        let mut echo = usize::from(cursor.byte()?);
        while echo < size {
            echo = echo << 7 | usize::from(cursor.byte()? & 0x7f);
        }
        ensure(echo == size, "a listpack entry has the wrong size")?;
        count += 1;
        visit(item)?;
    }
    let is_counted = declared == count || declared == UNCOUNTED;
    ensure(cursor.0.is_empty() && is_counted, "a listpack has the wrong count")
}

/// Makes one listpack after another in the same buffer.
#[derive(Default)]
pub struct Packer {
    bytes: Vec<u8>,
    count: usize,
}

impl Packer {
    /// The most that an item adds to a listpack.
    #[inline]
    pub fn cost(item: &[u8]) -> usize {
        item.len() + if item.len() < 64 { 2 } else { 7 }
    }

    pub fn start(&mut self) {
        self.bytes.clear();
        self.bytes.reserve(1024);
        self.bytes.extend_from_slice(&[0; HEADER]);
        self.count = 0;
    }

    #[inline]
    pub fn push(&mut self, item: &[u8]) {
        if let Some(number) = integer::parse(item) {
            self.push_int(number);
        } else {
            let start = self.bytes.len();
            match item.len() {
                len @ ..64 => self.bytes.push(TEXT_6 | len as u8),
                len @ ..4096 => self.bytes.extend([TEXT_12 | (len >> 8) as u8, len as u8]),
                len => {
                    self.bytes.push(TEXT_32);
                    self.bytes.extend((len as u32).to_le_bytes());
                }
            }
            self.bytes.extend_from_slice(item);
            self.end_entry(start);
        }
    }

    #[inline]
    pub fn push_int(&mut self, number: i64) {
        let start = self.bytes.len();
        self.put_int(number);
        self.end_entry(start);
    }

    #[inline]
    fn end_entry(&mut self, start: usize) {
        match self.bytes.len() - start {
            size @ ..128 => self.bytes.push(size as u8),
            size => {
                let more = size.ilog2() / 7;
                self.bytes.push((size >> (7 * more)) as u8);
                self.bytes.extend((0..more).rev().map(|place| (size >> (7 * place)) as u8 | 0x80));
            }
        }
        self.count += 1;
    }

    #[inline]
    fn put_int(&mut self, number: i64) {
        match number {
            0..128 => self.bytes.push(number as u8),
            -4096..4096 => self.bytes.extend([INT_13 | (number >> 8) as u8 & 0x1f, number as u8]),
            _ => {
                let fits = |width: &usize| matches!(number >> (8 * width - 1), 0 | -1);
                let form = WIDTHS.iter().position(fits).expect("eight bytes hold any");
                self.bytes.push(INT_16 + form as u8);
                self.bytes.extend_from_slice(&number.to_le_bytes()[..WIDTHS[form]]);
            }
        }
    }

    pub fn finish(&mut self) -> &[u8] {
        self.bytes.push(END);
        let total =
            u32::try_from(self.bytes.len()).expect("a small collection or a stream's page fits");
        self.bytes[..4].copy_from_slice(&total.to_le_bytes());
        self.bytes[4..HEADER].copy_from_slice(&(self.count.min(UNCOUNTED) as u16).to_le_bytes());
        &self.bytes
    }
}
