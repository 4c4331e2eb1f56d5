//! A run of consecutive entries.
//!
//! ```text
//! page:  field names of the first entry | entry | entry | ...
//! entry: body length * 2 + has own names | ms - base | sequence | body
//! ```
//!
//! Numbers are varints, and a string is its length and its bytes. A body has only values if its
//! names are the page's. The sequence is a difference within the base's millisecond.

use super::{Id, PageLimit};
use crate::memory::short;
use crate::text::integer;

#[derive(Clone, Debug, Default)]
pub(super) struct Page {
    bytes: Vec<u8>,
    base: Id,
    /// The last id that was added, whether or not it is still here.
    pub top: Id,
    names_end: usize,
    /// Where the entries start. Removing the first only moves this.
    start: usize,
    /// What Redis's node would measure, so that pages end where its nodes do.
    weight: usize,
    pairs: u32,
    pub len: u16,
    added: u16,
}

#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    pub id: Id,
    /// Empty if the body has its own.
    names: &'a [u8],
    body: &'a [u8],
    shared_pairs: u32,
}

#[inline(always)]
fn put_number(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

#[inline(always)]
fn take_number(bytes: &mut &[u8]) -> u64 {
    let (mut number, mut shift) = (0, 0);
    loop {
        let byte = *bytes.split_off_first().expect("a page holds whole numbers");
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return number;
        }
        shift += 7;
    }
}

#[inline(always)]
fn put_string(bytes: &mut Vec<u8>, text: &[u8]) {
    put_number(bytes, text.len() as u64);
    bytes.extend_from_slice(text);
}

#[inline(always)]
fn take_string<'a>(bytes: &mut &'a [u8]) -> &'a [u8] {
    let len = take_number(bytes) as usize;
    bytes.split_off(..len).expect("a page holds whole strings")
}

#[inline(always)]
fn stored_len(text: &[u8]) -> usize {
    text.len() + 1 + (text.len() | 1).ilog2() as usize / 7
}

/// The size of a number in a listpack.
#[inline]
fn number_weight(number: i64) -> usize {
    match number {
        0..128 => 2,
        -4096..4096 => 3,
        -0x8000..0x8000 => 4,
        -0x80_0000..0x80_0000 => 5,
        -0x8000_0000..0x8000_0000 => 6,
        _ => 10,
    }
}

/// The size of a string in a listpack.
#[inline]
fn weight(text: &[u8]) -> usize {
    match text.len() {
        len @ ..=20 => integer::parse(text).map_or(len + 2, number_weight),
        len @ ..64 => len + 2,
        len @ ..126 => len + 3,
        len @ ..4096 => len + 4,
        len => len + 7,
    }
}

impl Page {
    /// Whether the page should end before an entry with this many bytes of names and values.
    #[inline]
    pub fn is_full(&self, incoming: usize, limit: PageLimit) -> bool {
        usize::from(self.added) >= limit.entries || self.weight + incoming >= limit.bytes
    }

    #[inline]
    pub fn push<'a>(&mut self, id: Id, pairs: impl Iterator<Item = (&'a [u8], &'a [u8])> + Clone) {
        if self.len == 0 {
            self.begin(id, pairs.clone().map(|(name, _)| name));
        }
        let mut names = &self.bytes[..self.names_end];
        let (mut shares_names, mut count, mut len) = (true, 0, 0);
        for (name, value) in pairs.clone() {
            shares_names &= !names.is_empty() && short::equal(take_string(&mut names), name);
            (count, len) = (count + 1, len + stored_len(value));
            self.weight += weight(value);
        }
        let has_names = !shares_names || !names.is_empty();
        if has_names {
            len += pairs.clone().map(|(name, _)| stored_len(name)).sum::<usize>();
            self.weight += pairs.clone().map(|(name, _)| weight(name)).sum::<usize>();
            self.weight += number_weight(count);
        }
        self.start_entry(id, len, has_names);
        for (name, value) in pairs {
            if has_names {
                put_string(&mut self.bytes, name);
            }
            put_string(&mut self.bytes, value);
        }
    }

    /// Adds an entry with the page's names, which it must have.
    #[inline(always)]
    pub fn push_values<'a>(&mut self, id: Id, values: impl Iterator<Item = &'a [u8]> + Clone) {
        let mut len = 0;
        for value in values.clone() {
            (len, self.weight) = (len + stored_len(value), self.weight + weight(value));
        }
        self.start_entry(id, len, false);
        for value in values {
            put_string(&mut self.bytes, value);
        }
    }

    /// Writes all but the body, of `len` bytes.
    #[inline(always)]
    fn start_entry(&mut self, id: Id, len: usize, has_names: bool) {
        let (ms, seq) = (id.ms - self.base.ms, id.seq.wrapping_sub(self.base.seq));
        self.weight += 4 + number_weight(ms as i64) + number_weight(seq as i64);

        self.bytes.reserve(len + 8);
        let head =
            [(len as u64) << 1 | u64::from(has_names), ms, if ms == 0 { seq } else { id.seq }];
        if head.iter().all(|&number| number < 0x80) {
            self.bytes.extend_from_slice(&head.map(|number| number as u8));
        } else {
            head.into_iter().for_each(|number| put_number(&mut self.bytes, number));
        }
        (self.top, self.len, self.added) = (id, self.len + 1, self.added + 1);
    }

    fn begin<'a>(&mut self, base: Id, names: impl Iterator<Item = &'a [u8]>) {
        const EMPTY_NODE: usize = 15;
        self.bytes.clear();
        (self.base, self.weight, self.pairs, self.added) = (base, EMPTY_NODE, 0, 0);
        for name in names {
            put_string(&mut self.bytes, name);
            self.weight += weight(name);
            self.pairs += 1;
        }
        (self.names_end, self.start) = (self.bytes.len(), self.bytes.len());
    }

    /// Moves the entries to a page with no spare room. A buffer of modest size stays for reuse.
    pub fn seal(&mut self) -> Self {
        const LARGEST_KEPT: usize = 8192;
        let mut sealed = std::mem::take(self);
        if sealed.bytes.capacity() <= LARGEST_KEPT {
            let exact = sealed.bytes.clone();
            self.bytes = std::mem::replace(&mut sealed.bytes, exact);
            self.bytes.clear();
        }
        sealed.bytes.shrink_to_fit();
        sealed
    }

    /// Removes the entries that `judge` says `Some(true)` of, until it says `None`.
    pub fn remove_where(&mut self, mut judge: impl FnMut(Id) -> Option<bool>) -> usize {
        let (mut read, mut write, before) = (self.start, self.start, self.len);
        loop {
            let mut cursor = self.cursor_at(read);
            let Some(goes) = cursor.next().and_then(|entry| judge(entry.id)) else { break };
            let end = cursor.offset();
            if goes {
                self.len -= 1;
                if write == self.start {
                    (self.start, write) = (end, end);
                }
            } else {
                if write != read {
                    self.bytes.copy_within(read..end, write);
                }
                write += end - read;
            }
            read = end;
        }
        if write != read {
            self.bytes.drain(write..read);
        }
        usize::from(before - self.len)
    }

    #[inline]
    pub fn cursor(&self) -> Cursor<'_> {
        self.cursor_at(self.start)
    }

    #[inline]
    pub fn cursor_at(&self, offset: usize) -> Cursor<'_> {
        Cursor { page: self, rest: &self.bytes[offset..] }
    }

    pub fn heap_size(&self) -> usize {
        self.bytes.capacity()
    }

    /// Where the next entry will be written.
    pub fn end(&self) -> *const u8 {
        self.bytes.as_ptr_range().end
    }
}

#[derive(Clone, Debug)]
pub(super) struct Cursor<'a> {
    page: &'a Page,
    rest: &'a [u8],
}

impl Cursor<'_> {
    #[inline]
    pub fn offset(&self) -> usize {
        self.page.bytes.len() - self.rest.len()
    }
}

impl<'a> Iterator for Cursor<'a> {
    type Item = Entry<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Entry<'a>> {
        if self.rest.is_empty() {
            return None;
        }
        let (page, rest) = (self.page, &mut self.rest);
        let (header, ms, seq) = (take_number(rest), take_number(rest), take_number(rest));
        let id = Id { ms: page.base.ms + ms, seq: if ms == 0 { page.base.seq + seq } else { seq } };
        let body = rest.split_off(..(header >> 1) as usize).expect("a page holds whole entries");
        let names = if header & 1 == 0 { &page.bytes[..page.names_end] } else { &[] };
        Some(Entry { id, names, body, shared_pairs: page.pairs })
    }
}

impl<'a> Entry<'a> {
    #[inline]
    pub fn pair_count(self) -> usize {
        if self.names.is_empty() { self.pairs().count() } else { self.shared_pairs as usize }
    }

    /// Whether the two have the same names in the same order. Within a page that is quick.
    #[inline]
    pub fn has_names_of(self, other: Self) -> bool {
        let names = |entry: Self| entry.pairs().map(|(name, _)| name);
        (!self.names.is_empty() && std::ptr::eq(self.names, other.names))
            || names(self).eq(names(other))
    }

    /// Each field's name and value.
    #[inline]
    pub fn pairs(self) -> impl Iterator<Item = (&'a [u8], &'a [u8])> + Clone {
        let Self { mut names, mut body, .. } = self;
        std::iter::from_fn(move || {
            (!body.is_empty()).then(|| {
                let name = take_string(if names.is_empty() { &mut body } else { &mut names });
                (name, take_string(&mut body))
            })
        })
    }
}
