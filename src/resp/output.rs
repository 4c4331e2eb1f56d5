//! A client's unsent replies, and the one writer that knows RESP2 and RESP3.

use std::collections::VecDeque;
use std::io::IoSlice;

use bytes::Bytes;

use super::Request;
use super::buffer::{Buffer, Spares};
use crate::memory::short;
use crate::text::float;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Protocol {
    #[default]
    Resp2,
    Resp3,
}

#[derive(Debug, Default)]
pub struct Output {
    bytes: Buffer,
    /// How many of `bytes` have been sent.
    sent: usize,
    /// Large strings, each with the offset in `bytes` where it belongs.
    shared: VecDeque<(usize, Bytes)>,
    shared_len: usize,
    pub protocol: Protocol,
}

/// A place in the output. Valid until some of it is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    bytes: usize,
    shared: usize,
}

/// For each number below 1,000: room for a marker, its digits and CRLF, and last their size.
static SHORT_NUMBERS: [[u8; 8]; 1000] = {
    let mut table = [[0; 8]; 1000];
    let mut number = 0;
    while number < table.len() {
        let [a, b, c] = [number / 100, number / 10 % 10, number % 10];
        let [a, b, c] = [b'0' + a as u8, b'0' + b as u8, b'0' + c as u8];
        table[number] = match number {
            0..10 => [0, c, b'\r', b'\n', 0, 0, 0, 4],
            10..100 => [0, b, c, b'\r', b'\n', 0, 0, 5],
            _ => [0, a, b, c, b'\r', b'\n', 0, 6],
        };
        number += 1;
    }
    table
};

/// Writes an entry of `SHORT_NUMBERS` whole, which is one store, and returns how much of it counts.
#[inline(always)]
fn write_short_line(room: &mut [u8], marker: u8, line: [u8; 8]) -> usize {
    room[..8].copy_from_slice(&(u64::from_le_bytes(line) | u64::from(marker)).to_le_bytes());
    usize::from(line[7] & 7)
}

#[inline(always)]
fn write_with_crlf(room: &mut [u8], text: &[u8]) {
    let (body, end) = room[..text.len() + 2].split_at_mut(text.len());
    short::copy(body, text);
    end.copy_from_slice(b"\r\n");
}

/// Writing replies.
impl Output {
    #[inline(always)]
    pub fn is_resp3(&self) -> bool {
        self.protocol == Protocol::Resp3
    }

    #[inline(always)]
    fn number_line(&mut self, marker: u8, number: i64) {
        match SHORT_NUMBERS.get(number as usize) {
            Some(&line) => {
                let size = write_short_line(self.bytes.room(line.len()), marker, line);
                self.bytes.keep(size);
            }
            None => self.long_number_line(marker, number),
        }
    }

    #[inline(never)]
    fn long_number_line(&mut self, marker: u8, number: i64) {
        self.line(marker, itoa::Buffer::new().format(number).as_bytes());
    }

    #[inline]
    fn line(&mut self, marker: u8, text: &[u8]) {
        let room = self.bytes.room(1 + text.len() + 2);
        room[0] = marker;
        write_with_crlf(&mut room[1..], text);
        self.bytes.keep(1 + text.len() + 2);
    }

    /// Line breaks become spaces, so that a user's text cannot end the line and forge a reply.
    fn text_line(&mut self, marker: u8, text: &str) {
        self.line(marker, text.as_bytes());
        let end = self.bytes.len() - 2;
        for byte in &mut self.bytes[end - text.len()..end] {
            *byte = if matches!(byte, b'\r' | b'\n') { b' ' } else { *byte };
        }
    }

    #[inline]
    pub fn ok(&mut self) {
        self.bytes.extend(b"+OK\r\n");
    }

    pub fn status(&mut self, text: &str) {
        self.text_line(b'+', text);
    }

    /// `text` starts with the error's code, such as `ERR`.
    pub fn error(&mut self, text: &str) {
        self.text_line(b'-', text);
    }

    #[inline]
    pub fn int(&mut self, number: i64) {
        self.number_line(b':', number);
    }

    #[inline]
    pub fn count(&mut self, count: usize) {
        self.int(count as i64);
    }

    /// The integer 1 or 0.
    #[inline]
    pub fn flag(&mut self, set: bool) {
        self.int(i64::from(set));
    }

    #[inline(always)]
    pub fn bulk(&mut self, text: &[u8]) {
        let Some(&line) = SHORT_NUMBERS.get(text.len()) else { return self.long_bulk(text) };
        let room = self.bytes.room(line.len() + text.len() + 2);
        let start = write_short_line(room, b'$', line);
        write_with_crlf(&mut room[start..], text);
        self.bytes.keep(start + text.len() + 2);
    }

    /// Writes some of the strings that `next` gives, in a loop that does nothing else. Each is the
    /// start of `N` bytes, which are cheaper to copy whole.
    #[inline(always)]
    pub fn short_bulks<'a, const N: usize>(
        &mut self,
        mut next: impl FnMut() -> Option<(&'a [u8; N], u8)>,
    ) {
        const ROOM: usize = 2048;
        let mut room = self.bytes.room(ROOM);
        while room.len() >= 8 + N + 2
            && let Some((bytes, len)) = next()
        {
            let start = write_short_line(room, b'$', SHORT_NUMBERS[usize::from(len)]);
            let end = start + bytes[..len.into()].len();
            room[start..start + N].copy_from_slice(bytes);
            room[end..end + 2].copy_from_slice(b"\r\n");
            room = &mut room[end + 2..];
        }
        let size = ROOM - room.len();
        self.bytes.keep(size);
    }

    #[inline(never)]
    fn long_bulk(&mut self, text: &[u8]) {
        self.bulk_from(text.len(), |out| out.copy(text));
    }

    #[inline]
    pub fn bulk_or_null(&mut self, text: Option<&[u8]>) {
        match text {
            Some(text) => self.bulk(text),
            None => self.null(),
        }
    }

    #[inline]
    pub fn bulk_int(&mut self, number: i64) {
        self.bulk(itoa::Buffer::new().format(number).as_bytes());
    }

    /// A string that is sent from where it lies.
    pub fn bulk_shared(&mut self, text: Bytes) {
        self.bulk_from(text.len(), |out| out.share(text));
    }

    /// A word of a request as a string. A large one is shared.
    #[inline(always)]
    pub fn word_of(&mut self, request: &Request<'_>, index: usize) {
        match request.shared(index) {
            Some(large) => self.bulk_shared(large.clone()),
            None => self.bulk(request.word(index)),
        }
    }

    /// A string of `len` bytes, which `write` supplies with [`Self::copy`] and [`Self::share`].
    pub fn bulk_from(&mut self, len: usize, write: impl FnOnce(&mut Self)) {
        self.number_line(b'$', len as i64);
        let start = self.len();
        write(self);
        assert_eq!(self.len() - start, len);
        self.bytes.extend(b"\r\n");
    }

    /// Adds bytes as they are.
    #[inline]
    pub fn copy(&mut self, bytes: &[u8]) {
        self.bytes.extend(bytes);
    }

    /// Adds bytes as they are, by reference.
    pub fn share(&mut self, bytes: Bytes) {
        if !bytes.is_empty() {
            self.shared_len += bytes.len();
            self.shared.push_back((self.bytes.len(), bytes));
        }
    }

    /// Plain text for people, which RESP3 marks as such.
    pub fn verbatim(&mut self, text: &[u8]) {
        if !self.is_resp3() {
            return self.bulk(text);
        }
        self.number_line(b'=', text.len() as i64 + 4);
        [b"txt:", text, b"\r\n"].into_iter().for_each(|part| self.copy(part));
    }

    #[inline]
    pub fn double(&mut self, number: f64) {
        self.double_text(float::Buffer::new().format(number));
    }

    /// A double that has been printed already.
    #[inline]
    pub fn double_text(&mut self, text: &[u8]) {
        if self.is_resp3() { self.line(b',', text) } else { self.bulk(text) }
    }

    /// A missing string.
    #[inline]
    pub fn null(&mut self) {
        if self.is_resp3() { self.copy(b"_\r\n") } else { self.copy(b"$-1\r\n") }
    }

    /// A missing array.
    pub fn null_array(&mut self) {
        if self.is_resp3() { self.copy(b"_\r\n") } else { self.copy(b"*-1\r\n") }
    }

    #[inline]
    pub fn array(&mut self, len: usize) {
        self.number_line(b'*', len as i64);
    }

    #[inline]
    pub fn set(&mut self, len: usize) {
        self.number_line(if self.is_resp3() { b'~' } else { b'*' }, len as i64);
    }

    #[inline]
    pub fn map(&mut self, pairs: usize) {
        if self.is_resp3() { self.number_line(b'%', pairs as i64) } else { self.array(pairs * 2) }
    }

    /// Something that answers no request: in RESP2 an array.
    #[inline]
    pub fn push(&mut self, len: usize) {
        self.number_line(if self.is_resp3() { b'>' } else { b'*' }, len as i64);
    }

    /// Adds an encoded array, or the start of one, as a push.
    #[inline]
    pub fn copy_as_push(&mut self, array: &[u8]) {
        let marker = if self.is_resp3() { b'>' } else { b'*' };
        let room = self.bytes.room(array.len());
        short::copy(room, array);
        room[0] = marker;
        self.bytes.keep(array.len());
    }

    /// Adds all of `other`, of which nothing has been sent.
    pub fn append(&mut self, other: Self) {
        let start = self.bytes.len();
        self.bytes.extend(&other.bytes);
        self.shared.extend(other.shared.into_iter().map(|(offset, text)| (start + offset, text)));
        self.shared_len += other.shared_len;
    }

    /// Adds what `other` has left to send, and shares the strings that it shares.
    #[inline]
    pub fn extend_from(&mut self, other: &Self) {
        for (own, shared) in other.parts() {
            self.copy(own);
            shared.into_iter().for_each(|large| self.share(large.clone()));
        }
    }

    /// An array of strings.
    #[inline]
    pub fn bulks<T: AsRef<[u8]>>(&mut self, items: impl ExactSizeIterator<Item = T>) {
        self.array(items.len());
        items.for_each(|item| self.bulk(item.as_ref()));
    }

    #[inline(always)]
    pub fn mark(&self) -> Mark {
        Mark { bytes: self.bytes.len(), shared: self.shared.len() }
    }

    /// Puts what `write` writes at `mark`: for a header that is known only after its elements.
    pub fn insert(&mut self, mark: Mark, write: impl FnOnce(&mut Self)) {
        let end = self.mark();
        write(self);
        debug_assert_eq!(self.shared.len(), end.shared);
        let added = self.bytes.len() - end.bytes;
        self.bytes[mark.bytes..].rotate_right(added);
        self.shared.range_mut(mark.shared..).for_each(|(offset, _)| *offset += added);
    }

    /// Puts what `write` writes in place of what lies between two marks.
    pub fn replace(&mut self, start: Mark, end: Mark, write: impl FnOnce(&mut Self)) {
        self.bytes.remove(start.bytes..end.bytes);
        let dropped = self.shared.drain(start.shared..end.shared).map(|(_, text)| text.len());
        self.shared_len -= dropped.sum::<usize>();
        self.shared
            .range_mut(start.shared..)
            .for_each(|(offset, _)| *offset -= end.bytes - start.bytes);
        self.insert(start, write);
    }

    /// Takes back everything written since `mark`.
    pub fn rewind(&mut self, mark: Mark) {
        self.bytes.truncate(mark.bytes);
        let dropped: usize = self.shared.drain(mark.shared..).map(|(_, text)| text.len()).sum();
        self.shared_len -= dropped;
    }
}

/// Sending them.
impl Output {
    /// The number of bytes left to send.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.bytes.len() - self.sent + self.shared_len
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The memory that the unsent replies hold, not counting the strings that they share.
    #[inline]
    pub fn owned_size(&self) -> usize {
        self.bytes.len() - self.sent + self.shared.len() * size_of::<(usize, Bytes)>()
    }

    /// The memory that it holds, used or not, beside the strings that it shares.
    #[inline]
    pub fn capacity(&self) -> usize {
        self.bytes.capacity()
    }

    /// How many strings wait to be sent by reference.
    pub fn shared_count(&self) -> usize {
        self.shared.len()
    }

    /// The part of [`Self::len`] that those strings make up.
    pub fn shared_len(&self) -> usize {
        self.shared_len
    }

    /// All that is left to send, if it is in one piece.
    #[inline]
    pub fn contiguous(&self) -> Option<&[u8]> {
        self.shared.is_empty().then(|| &self.bytes[self.sent..])
    }

    /// What is left to send, in order.
    pub fn pieces(&self) -> impl Iterator<Item = &[u8]> {
        let pairs = self.parts().map(|(own, shared)| [own, shared.map_or(&[][..], |text| text)]);
        pairs.flatten().filter(|piece| !piece.is_empty())
    }

    /// The same as runs of its own bytes, each with the shared string that follows it.
    pub fn parts(&self) -> impl Iterator<Item = (&[u8], Option<&Bytes>)> {
        let mut start = self.sent;
        let shared = self.shared.iter().map(|(offset, text)| (*offset, Some(text)));
        shared
            .chain([(self.bytes.len(), None)])
            .map(move |(end, text)| (&self.bytes[std::mem::replace(&mut start, end)..end], text))
    }

    /// Fills `slices` with the first pieces, and returns that part of it.
    pub fn gather<'a, 's>(&'a self, slices: &'s mut [IoSlice<'a>]) -> &'s [IoSlice<'a>] {
        // macOS refuses a vectored write of 2 GiB or more, where Linux makes a short one.
        let mut room = 1 << 30;
        let pieces = self.pieces().map_while(|piece| {
            let part = (room > 0).then(|| &piece[..piece.len().min(room)])?;
            room -= part.len();
            Some(part)
        });
        let filled = slices.iter_mut().zip(pieces);
        let count = filled.map(|(slice, piece)| *slice = IoSlice::new(piece)).count();
        &slices[..count]
    }

    /// Drops `count` bytes that have been sent.
    #[inline]
    pub fn advance(&mut self, mut count: usize) {
        while let Some((offset, text)) = self.shared.front_mut()
            && self.sent + count > *offset
        {
            count -= *offset - self.sent;
            self.sent = *offset;
            let taken = count.min(text.len());
            bytes::Buf::advance(text, taken);
            self.shared_len -= taken;
            count -= taken;
            if text.is_empty() {
                self.shared.pop_front();
            }
        }
        self.sent += count;
        // Moving the rest to the front costs no more than sending the first part did.
        if self.sent >= self.bytes.len() - self.sent {
            self.bytes.remove(0..self.sent);
            self.shared.iter_mut().for_each(|(offset, _)| *offset -= self.sent);
            self.sent = 0;
        }
    }

    /// Drops all that is left to send, and the buffers too if they have grown large.
    #[inline]
    pub fn clear(&mut self) {
        const LARGEST_KEPT: usize = 64 << 10;
        if self.capacity() > LARGEST_KEPT || self.shared.capacity() > 0 {
            *self = Self { protocol: self.protocol, ..Self::default() };
        }
        self.bytes.truncate(0);
        self.sent = 0;
    }

    /// Takes a spare buffer, unless this has one.
    #[inline]
    pub fn borrow_buffer(&mut self, spares: &mut Spares) {
        if self.bytes.capacity() == 0 {
            self.bytes = spares.take();
        }
    }

    /// Gives up the buffer if all is sent.
    #[inline]
    pub fn return_buffer(&mut self, spares: &mut Spares) {
        if self.is_empty() {
            spares.put(std::mem::take(&mut self.bytes));
            if self.shared.capacity() > 8 {
                self.shared = VecDeque::new();
            }
        }
    }

    /// Removes and returns all that is left to send.
    pub fn take_bytes(&mut self) -> Vec<u8> {
        let bytes = self.pieces().collect::<Vec<_>>().concat();
        self.advance(bytes.len());
        bytes
    }
}
