//! LZF compression.
//!
//! A stream is a series of instructions. A control byte below 32 is followed by that many literal
//! bytes and one more. Any other is a copy of earlier output: its top three bits are the length
//! less two, where 7 means that the next byte adds to it, and its low five bits and the last byte
//! are the distance less one. There is no header, so streams can be joined.

use super::error::{Cause, ensure};
use crate::memory::short;

const LONGEST_LITERAL: usize = 32;
const SHORTEST_COPY: usize = 3;
const LONGEST_COPY: usize = 2 + 7 + 255;
const FARTHEST: usize = 1 << 13;
/// A copy of three bytes, with the literal that follows it, would save nothing.
const SHORTEST_SOUGHT: usize = 4;
const HASH_BITS: u32 = 12;
/// Room past the end of an output, so that short runs are moved at one fixed size.
const SLACK: usize = LONGEST_LITERAL;

/// The most input for one call of [`Compressor::compress`].
pub const BLOCK: usize = 1 << 16;
/// Up to this length, the search for repeats thins out sooner.
pub const SHORT: usize = 256;

#[derive(Default)]
pub struct Compressor {
    /// Where four bytes with each hash were last seen, counting round and round through all
    /// inputs. It is never cleared, since every guess is checked, and grows with the longest input.
    seen: Vec<u16>,
    start: u16,
}

impl Compressor {
    /// Appends the stream for `input`. It can be a thirty-second longer than the input.
    pub fn compress(&mut self, input: &[u8], out: &mut Vec<u8>) {
        debug_assert!(input.len() <= BLOCK);
        let slots = (2 * input.len()).next_power_of_two().min(1 << HASH_BITS);
        if self.seen.len() < slots {
            self.seen.resize(slots, 0);
        }
        let before = out.len();
        out.resize(before + input.len() + input.len() / LONGEST_LITERAL + 2 + SLACK, 0);
        let len = shrink(input, &mut self.seen[..slots], self.start, &mut out[before..]);
        out.truncate(before + len);
        self.start = self.start.wrapping_add(input.len() as u16);
    }
}

/// Returns the length of the stream.
#[inline(never)]
fn shrink(input: &[u8], seen: &mut [u16], start: u16, out: &mut [u8]) -> usize {
    let four_at = |at: usize| u32::from_le_bytes(input[at..at + 4].try_into().expect("four bytes"));
    // Notes a place, and returns how far it is from the last with the same hash.
    let mut note = |at: usize| {
        let hash = (four_at(at).wrapping_mul(0x9e37_79b1) >> (32 - HASH_BITS)) as usize;
        let here = start.wrapping_add(at as u16);
        usize::from(here.wrapping_sub(std::mem::replace(&mut seen[hash & (seen.len() - 1)], here)))
    };
    // Steps grow with the misses in a row, so that random data is passed over quickly.
    let patience = if input.len() <= SHORT { 3 } else { 5 };
    let (mut out, mut at, mut pending, mut misses) = (Stream { bytes: out, len: 0 }, 0, 0, 0);
    while at + SHORTEST_SOUGHT <= input.len() {
        let distance = note(at);
        // The bytes are compared first: whether a guess is within reach is hard to predict.
        if four_at(at.saturating_sub(distance)) != four_at(at)
            || distance.wrapping_sub(1) >= at.min(FARTHEST)
        {
            misses += 1;
            at += 1 + (misses >> patience);
            continue;
        }
        while at > distance.max(pending) && input[at - distance - 1] == input[at - 1] {
            at -= 1;
        }
        out.put_literals(&input[pending..], at - pending);
        let mut len = repeated_len(input, at, distance);
        at += out.put_copies(distance, len);
        // Records of one size often differ in one byte, after which the same distance serves.
        while at < input.len()
            && let next @ SHORTEST_SOUGHT.. = repeated_len(input, at + 1, distance)
        {
            at += out.put_record(input[at], distance, next);
            if std::mem::replace(&mut len, next) == next && len <= LONGEST_COPY {
                let (records, written) = (&input[at - distance..], &mut out.bytes[out.len..]);
                let (taken, size) = shrink_records(records, distance, len, written);
                (at, out.len) = (at + taken, out.len + size);
            }
        }
        (pending, misses) = (at, 0);
        if at + 3 <= input.len() {
            note(at - 1);
        }
    }
    out.put_literals(&input[pending..], input.len() - pending);
    out.len
}

/// How many bytes from `at` on are the same as those `distance` before them.
#[inline(always)]
fn repeated_len(input: &[u8], at: usize, distance: usize) -> usize {
    let (later, mut len) = (&input[at..], 0);
    let earlier = &input[at - distance..][..later.len()];
    for (one, other) in earlier.as_chunks().0.iter().zip(later.as_chunks().0) {
        let difference = u128::from_le_bytes(*one) ^ u128::from_le_bytes(*other);
        if difference != 0 {
            return len + difference.trailing_zeros() as usize / 8;
        }
        len += size_of::<u128>();
    }
    len + earlier[len..].iter().zip(&later[len..]).take_while(|(one, other)| one == other).count()
}

/// Goes through `input` from `distance` on, while each new byte is followed by `len` that repeat.
/// Knowing the length lets the processor run ahead. Returns the bytes taken and written.
#[inline(never)]
fn shrink_records(input: &[u8], distance: usize, len: usize, out: &mut [u8]) -> (usize, usize) {
    assert!((SHORTEST_SOUGHT..=LONGEST_COPY).contains(&len));
    let (mut out, mut taken) = (Stream { bytes: out, len: 0 }, 0);
    for (earlier, later) in input.chunks_exact(1 + len).zip(input[distance..].chunks_exact(1 + len))
    {
        if earlier[0] == later[0] || !short::equal(&earlier[1..], &later[1..]) {
            break;
        }
        taken += out.put_record(later[0], distance, len);
    }
    (taken, out.len)
}

/// A stream that is being written where there is room for all of it, and [`SLACK`].
struct Stream<'a> {
    bytes: &'a mut [u8],
    len: usize,
}

impl Stream<'_> {
    #[inline(always)]
    fn put<const N: usize>(&mut self, bytes: [u8; N]) {
        self.bytes[self.len..self.len + N].copy_from_slice(&bytes);
        self.len += N;
    }

    /// The first `count` of `bytes`.
    #[inline(always)]
    fn put_literals(&mut self, mut bytes: &[u8], mut count: usize) {
        while count > 0 {
            let run = count.min(LONGEST_LITERAL);
            self.put([run as u8 - 1]);
            move_literals(bytes, run, &mut self.bytes[self.len..]).expect("there is room");
            (bytes, count, self.len) = (&bytes[run..], count - run, self.len + run);
        }
    }

    /// One literal and then copies. Returns how many bytes they cover.
    #[inline(always)]
    fn put_record(&mut self, literal: u8, distance: usize, len: usize) -> usize {
        self.put([0, literal]);
        1 + self.put_copies(distance, len)
    }

    /// Returns how much of `len` the copies cover, which is all but at most two bytes.
    #[inline(always)]
    fn put_copies(&mut self, distance: usize, len: usize) -> usize {
        let [high, low] = ((distance - 1) as u16).to_be_bytes();
        let mut left = len;
        while left > LONGEST_COPY {
            self.put([7 << 5 | high, u8::MAX, low]);
            left -= LONGEST_COPY;
        }
        match left {
            ..SHORTEST_COPY => return len - left,
            SHORTEST_COPY..9 => self.put([(left as u8 - 2) << 5 | high, low]),
            _ => self.put([7 << 5 | high, (left - 9) as u8, low]),
        }
        len
    }
}

/// Copies a run of literals, and perhaps bytes beyond it.
#[inline(always)]
fn move_literals(from: &[u8], count: usize, to: &mut [u8]) -> Option<()> {
    let to: &mut [u8; SLACK] = to.first_chunk_mut()?;
    match from.first_chunk::<SLACK>() {
        Some(ample) if count <= SLACK / 2 => to[..SLACK / 2].copy_from_slice(&ample[..SLACK / 2]),
        Some(ample) => *to = *ample,
        None => short::copy(&mut to[..count], from.get(..count)?),
    }
    Some(())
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

#[inline(never)]
fn expand(mut stream: &[u8], out: &mut [u8]) -> Option<usize> {
    let mut at = 0;
    // Most of the checks fall away where an instruction is known to lie whole in the stream.
    while let Some(ample) = stream.first_chunk::<{ 1 + LONGEST_LITERAL }>() {
        stream = &stream[follow(ample, out, &mut at)?..];
    }
    while !stream.is_empty() {
        stream = &stream[follow(stream, out, &mut at)?..];
    }
    Some(at)
}

/// Carries out the first instruction, and returns its size.
#[inline(always)]
fn follow(stream: &[u8], out: &mut [u8], at: &mut usize) -> Option<usize> {
    let (done, rest) = out.split_at_mut_checked(*at)?;
    let (place, control) = (rest.first_chunk_mut::<SLACK>()?, usize::from(*stream.first()?));
    if control < LONGEST_LITERAL {
        move_literals(&stream[1..], control + 1, place)?;
        *at += control + 1;
        return Some(control + 2);
    }
    let (len, low, size) = match (control >> 5, stream) {
        (7, &[_, more, low, ..]) => (2 + 7 + usize::from(more), low, 3),
        (code @ ..7, &[_, low, ..]) => (2 + code, low, 2),
        _ => return None,
    };
    let from = at.checked_sub(((control & 31) << 8 | usize::from(low)) + 1)?;
    match done[from..].first_chunk::<{ SLACK / 2 }>() {
        Some(ample) if len <= ample.len() => place[..ample.len()].copy_from_slice(ample),
        _ => repeat(out.get_mut(from..*at + len + SLACK)?, *at - from, len),
    }
    *at += len;
    Some(size)
}

/// Fills the `len` bytes after the first `distance` with repeats of those. [`SLACK`] follows them.
#[inline(always)]
fn repeat(bytes: &mut [u8], distance: usize, len: usize) {
    if len <= distance.min(SLACK) {
        bytes.copy_within(..SLACK, distance);
    } else if distance == 1 {
        let byte = bytes[0];
        bytes[1..=len].fill(byte);
    } else {
        // The pattern doubles with each step.
        let (mut at, end) = (distance, distance + len);
        while at < end {
            let step = at.min(end - at);
            bytes.copy_within(..step, at);
            at += step;
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    fn compressed(compressor: &mut Compressor, input: &[u8]) -> Vec<u8> {
        let (mut stream, mut back) = (Vec::new(), Vec::new());
        compressor.compress(input, &mut stream);
        decompress(&stream, input.len(), &mut back).unwrap();
        assert_eq!(back, input);
        stream
    }

    #[test]
    fn repeats_of_every_length_and_distance_come_back() {
        let (mut rng, mut compressor) = (SmallRng::seed_from_u64(1), Compressor::default());
        for _ in 0..1500 {
            let mut input = Vec::new();
            for _ in 0..rng.random_range(0..8) {
                let noise = *[1, 1, 2, 31, 32, 33, 70].choose(&mut rng).unwrap();
                input.extend((0..noise).map(|_| rng.random::<u8>()));
                let distance = rng.random_range(1..=input.len().min(40));
                let len = [0, 0, 255, 520].choose(&mut rng).unwrap() + rng.random_range(0..40);
                (0..len).for_each(|_| input.push(input[input.len() - distance]));
            }
            compressed(&mut compressor, &input);
            let (size, count) =
                (*[5, 9, 10, 40, 265, 266].choose(&mut rng).unwrap(), input.len() % 9);
            let mut records = vec![7; size * count + rng.random_range(0..size)];
            records.iter_mut().step_by(size).for_each(|byte| *byte = rng.random_range(0..20));
            compressed(&mut compressor, &records);
        }
        let mut noise = vec![0; BLOCK];
        rng.fill_bytes(&mut noise);
        noise.copy_within(..FARTHEST + 1, FARTHEST + 1);
        compressed(&mut compressor, &noise);
    }

    #[test]
    fn numbered_records_take_about_five_bytes_each() {
        let input: String = (7000..7500).map(|number| format!("<e:{number:012}>")).collect();
        assert!(compressed(&mut Compressor::default(), input.as_bytes()).len() < 500 * 21 / 4);
    }
}
