//! LZF compression.
//!
//! A stream is a series of instructions. A control byte below 32 is followed by that many literal
//! bytes and one more. Any other is a copy of earlier output: its top three bits are the length
//! less two, where 7 means that the next byte adds to it, and its low five bits and the last byte
//! are the distance less one. There is no header, so streams can be joined.

use super::error::{Cause, ensure};

const LONGEST_LITERAL: usize = 32;
const SHORTEST_COPY: usize = 3;
const LONGEST_COPY: usize = 2 + 7 + 255;
const FARTHEST: usize = 1 << 13;
const HASH_BITS: u32 = 12;

/// The most input for one call of [`Compressor::compress`].
pub const BLOCK: usize = 1 << 16;
/// Up to this length, the search for repeats thins out sooner.
pub const SHORT: usize = 256;

pub struct Compressor {
    /// Where four bytes with each hash were last seen, counting round and round through all
    /// inputs. It is never cleared, since every guess is checked.
    seen: Box<[u16; 1 << HASH_BITS]>,
    start: u16,
}

impl Default for Compressor {
    fn default() -> Self {
        Self { seen: Box::new([0; _]), start: 0 }
    }
}

impl Compressor {
    /// Appends the stream for `input`. It can be a thirty-second longer than the input.
    pub fn compress(&mut self, input: &[u8], out: &mut Vec<u8>) {
        debug_assert!(input.len() <= BLOCK);
        out.reserve(input.len() + input.len() / LONGEST_LITERAL + 1);
        // A copy of three bytes, with the literal that follows it, would save nothing.
        let four_at =
            |at: usize| u32::from_le_bytes(input[at..at + 4].try_into().expect("four bytes"));
        let slot = |four: u32| (four.wrapping_mul(0x9e37_79b1) >> (32 - HASH_BITS)) as usize;
        // Steps grow with the misses in a row, so that random data is passed over quickly.
        let patience = if input.len() <= SHORT { 3 } else { 5 };
        let (mut at, mut pending, mut misses) = (0, 0, 0);
        while at + 4 <= input.len() {
            let four = four_at(at);
            let here = self.start.wrapping_add(at as u16);
            let distance =
                here.wrapping_sub(std::mem::replace(&mut self.seen[slot(four)], here)) as usize;
            if distance.wrapping_sub(1) >= at.min(FARTHEST) || four_at(at - distance) != four {
                misses += 1;
                at += 1 + (misses >> patience);
                continue;
            }
            let mut from = at - distance;
            while from > 0 && at > pending && input[from - 1] == input[at - 1] {
                (from, at) = (from - 1, at - 1);
            }
            let len = common_prefix(&input[from..], &input[at..]);
            put_literals(&input[pending..at], out);
            at += put_copies(at - from, len, out);
            (pending, misses) = (at, 0);
            if at + 3 <= input.len() {
                self.seen[slot(four_at(at - 1))] = self.start.wrapping_add((at - 1) as u16);
            }
        }
        put_literals(&input[pending..], out);
        self.start = self.start.wrapping_add(input.len() as u16);
    }
}

/// `later` is the shorter of the two.
#[inline]
fn common_prefix(earlier: &[u8], later: &[u8]) -> usize {
    let mut len = 0;
    for (one, other) in earlier.as_chunks().0.iter().zip(later.as_chunks().0) {
        let difference = u64::from_le_bytes(*one) ^ u64::from_le_bytes(*other);
        if difference != 0 {
            return len + difference.trailing_zeros() as usize / 8;
        }
        len += 8;
    }
    len + earlier[len..].iter().zip(&later[len..]).take_while(|(one, other)| one == other).count()
}

#[inline]
fn put_literals(bytes: &[u8], out: &mut Vec<u8>) {
    for run in bytes.chunks(LONGEST_LITERAL) {
        out.push(run.len() as u8 - 1);
        out.extend_from_slice(run);
    }
}

/// Returns how much of `len` the copies cover, which is all but at most two bytes.
#[inline]
fn put_copies(distance: usize, len: usize, out: &mut Vec<u8>) -> usize {
    let [high, low] = ((distance - 1) as u16).to_be_bytes();
    let mut left = len;
    while left >= SHORTEST_COPY {
        let step = left.min(LONGEST_COPY);
        match step - 2 {
            code @ ..7 => out.extend_from_slice(&[(code as u8) << 5 | high, low]),
            code => out.extend_from_slice(&[7 << 5 | high, (code - 7) as u8, low]),
        }
        left -= step;
    }
    len - left
}

/// Appends the `len` bytes that `stream` must stand for.
pub fn decompress(stream: &[u8], len: usize, out: &mut Vec<u8>) -> Result<(), Cause> {
    const DAMAGE: &str = "a compressed string does not decompress to its length";
    // The densest instruction is a longest copy, in three bytes.
    ensure(len <= stream.len().saturating_mul(LONGEST_COPY / 3), DAMAGE)?;
    let start = out.len();
    out.try_reserve(len + SLACK).map_err(|_| Cause::TooLong(len as u64))?;
    out.resize(start + len + SLACK, 0);
    let filled = expand(stream, &mut out[start..]);
    out.truncate(start + len);
    ensure(filled == Some(len), DAMAGE)
}

/// Room past the end of the output, so that short runs are moved at one fixed size.
const SLACK: usize = LONGEST_LITERAL;

#[inline]
fn expand(mut stream: &[u8], out: &mut [u8]) -> Option<usize> {
    let mut at = 0;
    while let Some(&control) = stream.split_off_first() {
        let control = usize::from(control);
        if control < LONGEST_LITERAL {
            let place = out.get_mut(at..at + SLACK)?;
            match stream.get(..SLACK) {
                Some(ample) => place.copy_from_slice(ample),
                None => place[..=control].copy_from_slice(stream.get(..=control)?),
            }
            stream = &stream[control + 1..];
            at += control + 1;
            continue;
        }
        let mut len = 2 + (control >> 5);
        if len == 2 + 7 {
            len += usize::from(*stream.split_off_first()?);
        }
        let distance = ((control & 31) << 8 | usize::from(*stream.split_off_first()?)) + 1;
        let (from, end) = (at.checked_sub(distance)?, at + len);
        let out = out.get_mut(..end + SLACK)?;
        if len <= distance.min(SLACK) {
            out.copy_within(from..from + SLACK, at);
        } else if distance == 1 {
            let byte = out[from];
            out[at..end].fill(byte);
        } else {
            // A copy that overlaps itself repeats a pattern, which doubles with each step.
            while at < end {
                let step = (at - from).min(end - at);
                out.copy_within(from..from + step, at);
                at += step;
            }
        }
        at = end;
    }
    Some(at)
}
