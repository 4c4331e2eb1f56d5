//! A sequence of byte strings in one run: the small form of every collection.
//!
//! ```text
//! count (u16) | item 0 | item 1 | ... | code 1 | code 0
//! ```
//!
//! An item's code is its length, so an item costs one byte, the run can be walked from either
//! end, and a search reads the dense codes instead of hopping from header to header. An item of
//! 240 bytes or more carries a frame at both of its ends. Below 3,840 bytes that is the low byte of
//! its length, and the code is 240 plus the high byte. Otherwise it is the length as a `u32`, and
//! the code is 255. The empty sequence is the empty run.

use std::ops::Range;

use smallvec::SmallVec;

use super::value::SmallLimit;
use crate::memory::{prefetch, release_slack, reserve_snugly, resize_range, short};

/// The most items that one run holds.
pub const MAX_ITEMS: usize = u16::MAX as usize;
/// A collection takes its large form before its run passes this size, whatever is configured.
pub const MAX_BYTES: usize = 1 << 20;

/// A loop over short items may move this many bytes for each, whatever its length.
pub const WIDE: usize = 32;

const HEADER: usize = 2;
/// The least code of a framed item.
const FRAMED: u8 = 240;
const LONG: u8 = u8::MAX;
const LONG_FRAME: usize = 4;

#[derive(Clone, Debug, Default)]
pub struct Packed {
    run: Vec<u8>,
}

/// The place before an item, or after the last one. Valid until the run changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spot {
    index: usize,
    offset: usize,
}

impl Spot {
    pub fn index(self) -> usize {
        self.index
    }
}

/// A borrowed run, or what is left of one, as an iterator over its items.
#[derive(Clone, Debug, Default)]
pub struct Items<'a> {
    data: &'a [u8],
    codes: &'a [u8],
    front: Spot,
}

impl SmallLimit {
    /// Whether one run may have that many entries, of `width` items each and so many `bytes`.
    #[inline]
    pub(super) fn holds(self, entries: usize, width: usize, bytes: impl FnOnce() -> usize) -> bool {
        entries <= self.entries.min(MAX_ITEMS / width) && bytes() <= MAX_BYTES
    }
}

impl Packed {
    /// Takes over bytes that came from [`Packed::run`], or an empty buffer.
    #[inline]
    pub fn from_run(run: Vec<u8>) -> Self {
        Self { run }
    }

    /// A copy of some runs, one after the other. Together they must keep to [`MAX_ITEMS`].
    pub fn of_runs(runs: &[Items<'_>]) -> Self {
        let (count, mut packed) = (runs.iter().map(Items::len).sum(), Self::default());
        if count > 0 {
            reserve_snugly(&mut packed.run, run_len(runs.iter().map(Items::size).sum()));
            packed.run.extend_from_slice(&[0; HEADER]);
            runs.iter().for_each(|run| packed.run.extend_from_slice(run.data));
            runs.iter().rev().for_each(|run| packed.run.extend_from_slice(run.codes));
            packed.set_count(count);
        }
        packed
    }

    /// A copy of `items`, unless they are past the limit. An entry is `width` of them.
    #[inline]
    pub fn within(items: Items<'_>, width: usize, limit: SmallLimit) -> Option<Self> {
        // The code of an item that is not framed is its length.
        let are_short = || match items.codes.iter().fold(0, |longest, &code| code.max(longest)) {
            longest @ ..FRAMED => usize::from(longest) <= limit.item_len,
            _ => items.clone().all(|item| item.len() <= limit.item_len),
        };
        let fits = limit.holds(items.len() / width, width, || items.data.len()) && are_short();
        fits.then(|| Self::of_runs(&[items]))
    }

    /// The buffer, for taking or resizing it. Its contents must stay a run, or become empty.
    #[inline]
    pub fn buffer(&mut self) -> &mut Vec<u8> {
        &mut self.run
    }

    #[inline]
    pub fn run(&self) -> &[u8] {
        &self.run
    }

    #[inline]
    pub fn items(&self) -> Items<'_> {
        Items::of_run(&self.run)
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.items().len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.run.is_empty()
    }

    /// Whether the format's own limits allow `items` more.
    #[inline]
    pub fn has_room_for(&self, items: &[&[u8]]) -> bool {
        let bytes: usize = items.iter().map(|item| item.len()).sum();
        self.len() + items.len() <= MAX_ITEMS && self.run.len() + bytes <= MAX_BYTES
    }

    #[inline]
    pub fn push(&mut self, items: &[&[u8]]) {
        let (count, added) = (self.len(), items.iter().map(|item| stored_len(item)).sum::<usize>());
        if count == 0 {
            return self.splice(Spot::default(), 0, items);
        }
        // The end of the items is also the end of their codes, so one gap takes both.
        let junction = self.run.len() - count;
        let gap = resize_range(&mut self.run, junction..junction, added + items.len());
        let (data, codes) = gap.split_at_mut(added);
        fill_codes(codes, items);
        fill_data(data, items);
        self.set_count(count + items.len());
    }

    /// Puts an empty item after every second one, which moves only codes.
    pub fn pad_pairs(&mut self) {
        let (pairs, start) = (self.len() / 2, self.run.len() - self.len());
        if pairs == 0 {
            return;
        }
        let codes = resize_range(&mut self.run, start..start + 2 * pairs, 3 * pairs);
        for pair in (0..pairs).rev() {
            let padded = [0, codes[2 * pair], codes[2 * pair + 1]];
            codes[3 * pair..][..3].copy_from_slice(&padded);
        }
        self.set_count(3 * pairs);
    }

    #[inline]
    fn set_count(&mut self, count: usize) {
        let count = u16::try_from(count).expect("callers keep to MAX_ITEMS");
        self.run[..HEADER].copy_from_slice(&count.to_le_bytes());
    }

    /// Replaces the `remove` items after `at` with `insert`.
    #[inline]
    pub fn splice(&mut self, at: Spot, remove: usize, insert: &[&[u8]]) {
        let mut rest = self.items().resume(at);
        let count = at.index + rest.len() - remove + insert.len();
        rest.advance(remove);
        let removed = HEADER + at.offset..HEADER + rest.spot().offset;
        if count == 0 {
            return self.run.clear();
        }
        let added: usize = insert.iter().map(|item| stored_len(item)).sum();
        if self.run.is_empty() {
            reserve_snugly(&mut self.run, HEADER + added + insert.len());
            self.run.resize(HEADER, 0);
        }
        self.set_count(count);

        let codes_end = self.run.len() - at.index;
        let codes = resize_range(&mut self.run, codes_end - remove..codes_end, insert.len());
        fill_codes(codes, insert);
        fill_data(resize_range(&mut self.run, removed, added), insert);
        release_slack(&mut self.run);
    }
}

/// The length of a run whose items and codes take `size` bytes.
#[inline]
pub(super) fn run_len(size: usize) -> usize {
    HEADER + size
}

#[inline]
fn fill_codes(codes: &mut [u8], items: &[&[u8]]) {
    codes.iter_mut().rev().zip(items).for_each(|(code, item)| *code = code_of(item));
}

#[inline]
fn fill_data(mut gap: &mut [u8], items: &[&[u8]]) {
    for item in items {
        store(item, gap.split_off_mut(..stored_len(item)).expect("the gap was measured"));
    }
}

impl<'a> FromIterator<&'a [u8]> for Packed {
    fn from_iter<I: IntoIterator<Item = &'a [u8]>>(items: I) -> Self {
        let mut listed = SmallVec::<[&[u8]; 64]>::new();
        items.into_iter().for_each(|item| listed.push(item));
        let mut packed = Self::default();
        packed.splice(Spot::default(), 0, &listed);
        packed
    }
}

#[inline]
pub(super) fn code_of(item: &[u8]) -> u8 {
    match u8::try_from(item.len()) {
        Ok(len @ ..FRAMED) => len,
        _ => u8::try_from(usize::from(FRAMED) + (item.len() >> 8)).unwrap_or(LONG),
    }
}

/// The bytes that an item takes, not counting its code.
#[inline]
pub(super) fn stored_len(item: &[u8]) -> usize {
    match code_of(item) {
        ..FRAMED => item.len(),
        LONG => item.len() + 2 * LONG_FRAME,
        _ => item.len() + 2,
    }
}

/// Fills a `place` of [`stored_len`] bytes.
#[inline(always)]
pub(super) fn store(item: &[u8], place: &mut [u8]) {
    if place.len() == item.len() { short::copy(place, item) } else { store_framed(item, place) }
}

fn store_framed(item: &[u8], place: &mut [u8]) {
    let len = u32::try_from(item.len()).expect("items are below 4 GiB").to_le_bytes();
    let frame = &len[..(place.len() - item.len()) / 2];
    place[..frame.len()].copy_from_slice(frame);
    place[frame.len()..][..item.len()].copy_from_slice(item);
    place[frame.len() + item.len()..].copy_from_slice(frame);
}

/// The lengths of a framed item and of its frame, given its outermost bytes at either end.
#[inline]
fn unframe(code: u8, outermost: u8, edge: Option<&[u8; LONG_FRAME]>) -> (usize, usize) {
    match code {
        LONG => (u32::from_le_bytes(*edge.expect("the item is long")) as usize, LONG_FRAME),
        _ => (usize::from(code - FRAMED) << 8 | usize::from(outermost), 1),
    }
}

/// The bytes that the items with these codes take, unless one of them is framed.
#[inline]
fn plain_len(codes: &[u8]) -> Option<usize> {
    // Sums that fit 16 bits take half the vector instructions.
    codes.chunks(256).try_fold(0, |total, codes| {
        let sum: u16 = codes.iter().map(|&code| u16::from(code)).sum();
        let longest = codes.iter().fold(0, |longest, &code| code.max(longest));
        (longest < FRAMED).then_some(total + usize::from(sum))
    })
}

impl<'a> Items<'a> {
    /// Reads bytes that came from [`Packed::run`].
    #[inline]
    pub fn of_run(run: &'a [u8]) -> Self {
        let Some((count, body)) = run.split_first_chunk() else { return Self::default() };
        let (data, codes) = body.split_at(body.len() - usize::from(u16::from_le_bytes(*count)));
        Self::of_parts(data, codes)
    }

    /// Reads stored items and their codes, last item's first, that need not be adjacent.
    #[inline]
    pub(super) fn of_parts(data: &'a [u8], codes: &'a [u8]) -> Self {
        Self { data, codes, front: Spot::default() }
    }

    /// The stored items that are left, and their codes.
    #[inline]
    pub(super) fn parts(&self) -> (&'a [u8], &'a [u8]) {
        (self.data, self.codes)
    }

    /// The bytes that they take, with their codes.
    #[inline]
    pub fn size(&self) -> usize {
        self.data.len() + self.codes.len()
    }

    /// Takes the next item if `wanted` says so of the [`WIDE`] bytes that it is the start of.
    /// Returns those and its length. Gives nothing for a longer item, or near the end.
    #[inline(always)]
    pub fn next_short_if(
        &mut self,
        wanted: impl Fn(&[u8; WIDE]) -> bool,
    ) -> Option<(&'a [u8; WIDE], u8)> {
        let (bytes, &len) = (self.data.first_chunk()?, self.codes.last()?);
        (usize::from(len) <= WIDE && wanted(bytes)).then(|| {
            // A large collection is not in the cache, and the hardware stops at each page's end.
            prefetch(bytes.as_ptr().wrapping_add(1024));
            self.next();
            (bytes, len)
        })
    }

    /// Takes as many items off the front as fit `room` with `extra` bytes each, up to one that is
    /// framed.
    pub fn take_plain(&mut self, room: usize, extra: usize) -> Self {
        let (mut count, mut len) = (0, 0);
        for step in [128, 16, 1] {
            for codes in self.codes[..self.codes.len() - count].rchunks_exact(step) {
                match plain_len(codes) {
                    Some(more) if len + more + (count + step) * extra <= room => len += more,
                    _ => break,
                }
                count += step;
            }
        }
        let taken =
            Self { data: &self.data[..len], codes: &self.codes[self.len() - count..], ..*self };
        *self = self.clone().resume(taken.end());
        taken
    }

    /// The place before the next item.
    #[inline]
    pub fn spot(&self) -> Spot {
        self.front
    }

    /// The place after the last item that is left.
    #[inline]
    pub fn end(&self) -> Spot {
        Spot {
            index: self.front.index + self.codes.len(),
            offset: self.front.offset + self.data.len(),
        }
    }

    /// Jumps ahead to a place in the same run.
    #[inline]
    pub fn resume(self, at: Spot) -> Self {
        Self {
            data: &self.data[at.offset - self.front.offset..],
            codes: &self.codes[..self.codes.len() - (at.index - self.front.index)],
            front: at,
        }
    }

    /// Skips `count` items, or all that are left.
    #[inline]
    pub fn advance(&mut self, count: usize) {
        let count = count.min(self.codes.len());
        let (kept, skipped) = self.codes.split_at(self.codes.len() - count);
        let Some(len) = plain_len(skipped) else { return self.by_ref().take(count).for_each(drop) };
        self.data = &self.data[len..];
        self.codes = kept;
        self.front.index += count;
        self.front.offset += len;
    }

    /// Skips the last `count` items, or all that are left.
    #[inline]
    pub fn advance_back(&mut self, count: usize) {
        let (skipped, kept) = self.codes.split_at(count.min(self.codes.len()));
        let Some(len) = plain_len(skipped) else {
            return (0..skipped.len()).for_each(|_| _ = self.next_back());
        };
        self.data = &self.data[..self.data.len() - len];
        self.codes = kept;
    }

    /// Those of the items left whose indexes are in `range`, which must lie within them.
    #[inline]
    pub fn slice(mut self, range: Range<usize>) -> Self {
        let after = self.len() - range.end;
        // Skipping costs by the item, so find each edge from the side that is nearer to it.
        if range.start <= self.len() / 2 {
            self.advance(range.start);
        } else {
            let mut before = self.clone();
            before.advance_back(self.len() - range.start);
            self = self.resume(before.end());
        }
        if after <= range.len() {
            self.advance_back(after);
        } else {
            let mut rest = self.clone();
            rest.advance(range.len());
            self.data = &self.data[..self.data.len() - rest.data.len()];
            self.codes = &self.codes[after..];
        }
        self
    }

    /// Looks for `needle` among every `STRIDE`th item, and returns the items from there on.
    #[inline]
    pub fn seek<const STRIDE: usize>(mut self, needle: &[u8]) -> Option<Self> {
        // Short items are passed by their codes alone, and only those of the right length are read.
        let (mut offset, mut passed) = (0, 0);
        for codes in self.codes.as_rchunks::<STRIDE>().1.iter().rev() {
            let len = usize::from(codes[STRIDE - 1]);
            if codes.iter().any(|&code| code >= FRAMED)
                || (len == needle.len() && short::equal(&self.data[offset..offset + len], needle))
            {
                break;
            }
            offset += codes.iter().map(|&code| usize::from(code)).sum::<usize>();
            passed += STRIDE;
        }
        let at = Spot { index: self.front.index + passed, offset: self.front.offset + offset };
        self = self.resume(at);
        loop {
            let here = self.clone();
            if short::equal(self.next()?, needle) {
                return Some(here);
            }
            for _ in 1..STRIDE {
                self.next();
            }
        }
    }

    /// Consecutive items two at a time.
    #[inline]
    pub fn pairs(mut self) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
        std::iter::from_fn(move || Some((self.next()?, self.next()?)))
    }
}

impl<'a> Iterator for Items<'a> {
    type Item = &'a [u8];

    #[inline(always)]
    fn next(&mut self) -> Option<&'a [u8]> {
        let (&code, codes) = self.codes.split_last()?;
        let (item, stored) = if code >= FRAMED {
            let (len, frame) = unframe(code, self.data[0], self.data.first_chunk());
            (&self.data[frame..frame + len], len + 2 * frame)
        } else {
            (&self.data[..usize::from(code)], usize::from(code))
        };
        self.data = &self.data[stored..];
        self.codes = codes;
        self.front.index += 1;
        self.front.offset += stored;
        Some(item)
    }

    #[inline]
    fn nth(&mut self, skip: usize) -> Option<&'a [u8]> {
        self.advance(skip);
        self.next()
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.codes.len(), Some(self.codes.len()))
    }
}

impl<'a> DoubleEndedIterator for Items<'a> {
    #[inline]
    fn next_back(&mut self) -> Option<&'a [u8]> {
        let (&code, codes) = self.codes.split_first()?;
        let (len, frame) = match code {
            FRAMED.. => unframe(code, self.data[self.data.len() - 1], self.data.last_chunk()),
            short => (usize::from(short), 0),
        };
        let (data, stored) = self.data.split_at(self.data.len() - len - 2 * frame);
        self.data = data;
        self.codes = codes;
        Some(&stored[frame..frame + len])
    }
}

impl ExactSizeIterator for Items<'_> {}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    const LENGTHS: [usize; 10] = [0, 1, 9, 9, 239, 240, 255, 256, 3839, 3840];

    #[test]
    fn splices_match_a_vector() {
        let mut rng = SmallRng::seed_from_u64(1);
        let (mut packed, mut model) = (Packed::default(), Vec::<Vec<u8>>::new());
        for _ in 0..3000 {
            let index = rng.random_range(0..=model.len());
            let remove = rng.random_range(0..=(model.len() - index).min(3));
            let insert: Vec<Vec<u8>> = (0..rng.random_range(0..=3))
                .map(|_| vec![rng.random(); *LENGTHS.choose(&mut rng).unwrap()])
                .collect();
            let mut items = packed.items();
            items.advance(index);
            let at = items.spot();
            if at == packed.items().end() {
                let mut pushed = packed.clone();
                pushed.push(&insert.iter().map(Vec::as_slice).collect::<Vec<_>>());
                assert!(pushed.items().eq(model.iter().chain(&insert)));
            }
            packed.splice(at, remove, &insert.iter().map(Vec::as_slice).collect::<Vec<_>>());
            model.splice(index..index + remove, insert);

            assert!(packed.items().eq(&model));
            assert!(packed.items().rev().eq(model.iter().rev()));
            assert_eq!(packed.is_empty(), model.is_empty());
            assert_eq!(Packed::from_iter(packed.items()).run(), packed.run());
            let start = rng.random_range(0..=model.len());
            let range = start..rng.random_range(start..=model.len());
            assert!(packed.items().slice(range.clone()).eq(&model[range]));
            if let Some(needle) = model.choose(&mut rng) {
                let found = packed.items().seek::<2>(needle).map(|rest| rest.spot().index());
                assert_eq!(found, (0..model.len()).step_by(2).find(|&at| model[at] == *needle));
            }
        }
    }
}
