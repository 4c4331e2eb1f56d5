//! The bytes of one entry.
//!
//! ```text
//! flags | key length | value length | META bytes | key | value | deadline (i64), if any
//! ```
//!
//! A key or value that is too long for this lies beside the page, and the record holds its
//! 16-bit index there instead.

use super::page::Page;
use crate::memory::prefetch_all;

pub const MAX_INLINE_KEY: usize = 255;
pub const MAX_INLINE_VALUE: usize = 511;

/// How much of a record is loaded ahead before its size is known.
pub const SMALL_RECORD: usize = 64;

const FORM: u8 = 0x0f;
const LONG_KEY: u8 = 0x10;
const DEADLINE: u8 = 0x20;
const EPOCH: u8 = 0x40;
/// The ninth bit of the value's length.
const WIDE_VALUE: u8 = 0x80;

/// Forms below this one are the caller's to define.
const BESIDE: u8 = 13;
/// Not a record, but room for the one before it to grow into.
const SPARE: u8 = 14;
const DEAD: u8 = 15;

const LENGTHS: usize = 3;

/// A value as it goes into a table (`Value<T>`) or is read from one (`Value<&T>`).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value<'a, T> {
    /// Up to [`MAX_INLINE_VALUE`] bytes, with a number below 13 that says what they are.
    Inline(u8, &'a [u8]),
    Beside(T),
}

impl<T> Value<'_, &T> {
    /// A copy of an inline value, which outlives changes to its table.
    #[inline]
    pub fn copy_into(self, room: &mut [u8; MAX_INLINE_VALUE]) -> Option<Value<'_, T>> {
        let Self::Inline(form, bytes) = self else { return None };
        room[..bytes.len()].copy_from_slice(bytes);
        Some(Value::Inline(form, &room[..bytes.len()]))
    }
}

/// The first bytes of a record, which say where its parts are.
///
/// They are held as one word: the processor stalls on reading a word that was stored in pieces.
#[derive(Clone, Copy, Debug)]
pub struct Header<const META: usize>(u32);

impl<const META: usize> Header<META> {
    #[inline(always)]
    pub fn read(record: &[u8]) -> Self {
        Self::of(*record.first_chunk().expect("a record starts here"))
    }

    #[inline(always)]
    fn of([flags, key_len, value_len]: [u8; LENGTHS]) -> Self {
        Self(u32::from(flags) | u32::from(key_len) << 8 | u32::from(value_len) << 16)
    }

    #[inline(always)]
    fn flags(self) -> u8 {
        self.0 as u8
    }

    #[inline(always)]
    pub fn write(self, record: &mut [u8]) {
        record[..LENGTHS].copy_from_slice(&self.0.to_le_bytes()[..LENGTHS]);
    }

    /// Writes all of a record but its key and value.
    #[inline(always)]
    pub fn write_around(self, record: &mut [u8], meta: [u8; META], deadline: Option<i64>) {
        self.write(record);
        record[self.meta()].copy_from_slice(&meta);
        if let Some(deadline) = deadline {
            record[self.value().end..][..size_of::<i64>()].copy_from_slice(&deadline.to_le_bytes());
        }
    }

    #[inline(always)]
    pub fn new<T>(key: &[u8], value: &Value<'_, T>, has_deadline: bool) -> Self {
        let (form, value_len) = match value {
            Value::Inline(form, bytes) => {
                assert!(*form < BESIDE && bytes.len() <= MAX_INLINE_VALUE);
                (*form, bytes.len())
            }
            Value::Beside(_) => (BESIDE, size_of::<u16>()),
        };
        let long_key = key.len() > MAX_INLINE_KEY;
        let flag = |set: bool, flag: u8| if set { flag } else { 0 };
        let flags = form
            | flag(long_key, LONG_KEY)
            | flag(has_deadline, DEADLINE)
            | flag(value_len > 255, WIDE_VALUE);
        let key_len = if long_key { size_of::<u16>() } else { key.len() };
        Self::of([flags, key_len as u8, value_len as u8])
    }

    #[inline(always)]
    pub fn with_epoch(self, epoch: bool) -> Self {
        Self(self.0 & !u32::from(EPOCH) | if epoch { u32::from(EPOCH) } else { 0 })
    }

    #[inline(always)]
    pub fn epoch(self) -> bool {
        self.flags() & EPOCH != 0
    }

    /// The header of garbage that is `size` bytes long, if there can be such.
    #[inline]
    pub fn filler(size: usize) -> Option<Self> {
        let rest = size.checked_sub(LENGTHS + META)?;
        let value_len = rest.min(MAX_INLINE_VALUE);
        let key_len = u8::try_from(rest - value_len).ok()?;
        let wide = if value_len > 255 { WIDE_VALUE } else { 0 };
        Some(Self::of([DEAD | wide, key_len, value_len as u8]))
    }

    pub fn dead(self) -> Self {
        Self(self.0 | u32::from(DEAD))
    }

    pub fn spare(self) -> Self {
        Self(self.0 & !u32::from(FORM) | u32::from(SPARE))
    }

    /// Whether it is garbage or spare room.
    #[inline(always)]
    pub fn is_unused(self) -> bool {
        self.flags() & FORM >= SPARE
    }

    /// The size of the spare room that `rest` starts with, if any.
    #[inline(always)]
    pub fn spare_at(rest: &[u8]) -> usize {
        let header = rest.first_chunk().copied().map(Self::of);
        header.filter(|header| header.flags() & FORM == SPARE).map_or(0, Self::size)
    }

    /// The room to leave after a record that has outgrown its place: for three more such steps,
    /// if they take no more than half of its size.
    #[inline]
    pub fn spare_after(self, old: Self) -> usize {
        const LEAST: usize = 24;
        let (len, old_len) = (self.value().len(), old.value().len());
        if len <= old_len || self.is_beside() || old.is_beside() {
            return 0;
        }
        let (step, most) = (len - old_len, (self.size() / 2).min(MAX_INLINE_VALUE - len));
        (3 * step).max(LEAST).min(most) / step * step
    }

    #[inline(always)]
    pub fn is_beside(self) -> bool {
        self.flags() & FORM == BESIDE
    }

    #[inline(always)]
    pub fn has_long_key(self) -> bool {
        self.flags() & LONG_KEY != 0
    }

    #[inline(always)]
    pub fn has_deadline(self) -> bool {
        self.flags() & DEADLINE != 0
    }

    #[inline(always)]
    pub fn meta(self) -> std::ops::Range<usize> {
        LENGTHS..LENGTHS + META
    }

    #[inline(always)]
    pub fn key(self) -> std::ops::Range<usize> {
        self.meta().end..self.meta().end + usize::from((self.0 >> 8) as u8)
    }

    #[inline(always)]
    pub fn value(self) -> std::ops::Range<usize> {
        let len = usize::from((self.0 >> 16) as u8) | usize::from(self.flags() & WIDE_VALUE) << 1;
        self.key().end..self.key().end + len
    }

    #[inline(always)]
    pub fn size(self) -> usize {
        self.value().end + if self.has_deadline() { size_of::<i64>() } else { 0 }
    }

    #[inline(always)]
    pub fn deadline_in(self, record: &[u8]) -> Option<i64> {
        let stored = || record[self.value().end..].first_chunk().expect("the flag says so");
        self.has_deadline().then(|| i64::from_le_bytes(*stored()))
    }
}

/// The index of something that lies beside the page.
#[inline]
pub fn index_in(field: &[u8]) -> usize {
    usize::from(u16::from_le_bytes([field[0], field[1]]))
}

/// An entry of a table.
#[derive(Debug)]
pub struct Record<'a, T, const META: usize = 0> {
    page: &'a Page<T, META>,
    /// From the record's first byte to its last, or further.
    bytes: &'a [u8],
    header: Header<META>,
}

impl<T, const META: usize> Clone for Record<'_, T, META> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const META: usize> Copy for Record<'_, T, META> {}

impl<'a, T, const META: usize> Record<'a, T, META> {
    #[inline(always)]
    pub(super) fn new(page: &'a Page<T, META>, bytes: &'a [u8]) -> Self {
        Self { page, bytes, header: Header::read(bytes) }
    }

    #[inline(always)]
    pub(super) fn header(self) -> Header<META> {
        self.header
    }

    #[inline(always)]
    pub fn key(self) -> &'a [u8] {
        let field = &self.bytes[self.header.key()];
        if self.header.has_long_key() { &self.page.long_keys[index_in(field)] } else { field }
    }

    #[inline(always)]
    pub fn value(self) -> Value<'a, &'a T> {
        let field = &self.bytes[self.header.value()];
        match self.header.flags() & FORM {
            BESIDE => {
                let object = self.page.objects[index_in(field)].as_ref();
                Value::Beside(object.expect("a live record's object is there"))
            }
            form => Value::Inline(form, field),
        }
    }

    #[inline(always)]
    pub fn deadline(self) -> Option<i64> {
        self.header.deadline_in(self.bytes)
    }

    #[inline(always)]
    pub fn meta(self) -> [u8; META] {
        self.bytes[self.header.meta()].try_into().expect("the range is META long")
    }

    #[inline(always)]
    pub fn is_beside(self) -> bool {
        self.header.is_beside()
    }

    /// Starts loading the rest of a long record, or the place of a value beside it, and says
    /// whether there was either.
    #[inline]
    pub fn prefetch_value(self) -> bool {
        if self.header.is_beside() {
            let place = &self.page.objects[index_in(&self.bytes[self.header.value()])];
            prefetch_all(std::slice::from_ref(place));
        } else if self.header.size() > SMALL_RECORD {
            prefetch_all(&self.bytes[SMALL_RECORD..self.header.size()]);
            // A record that grows is copied there.
            if self.page.is_churning() {
                self.page.chunks.prefetch_end(self.header.size() + SMALL_RECORD);
            }
        }
        self.header.is_beside() | (self.header.size() > SMALL_RECORD)
    }

    /// The bytes that the entry takes in its page, with its share of the index.
    pub fn footprint(self) -> usize {
        let long_key = if self.header.has_long_key() { self.key().len() } else { 0 };
        let place = if self.header.is_beside() { size_of::<Option<T>>() } else { 0 };
        self.header.size() + long_key + place + self.page.index_bytes_per_record()
    }
}
