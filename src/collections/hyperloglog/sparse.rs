//! The sparse layout: runs of equal registers. Lengths and values are stored less one.
//!
//! | Bits | Run |
//! |---|---|
//! | `00llllll` | up to 64 zeros |
//! | `01llllll llllllll` | up to 16,384 zeros |
//! | `1vvvvvll` | up to 4 registers with a value of up to 32 |

use multiversion::multiversion;
use smallvec::SmallVec;

use super::{Corrupt, HEADER, REGISTERS, estimate};
use crate::memory::reserve_snugly;

pub const EMPTY: [u8; 2] = [0x7f, 0xff];
const WIDE: u8 = 0x40;
const VALUED: u8 = 0x80;
const LONGEST_NARROW: usize = 64;
const LONGEST_VALUED: usize = 4;
const HIGHEST_VALUE: u8 = 32;
/// How many bytes are looked at together.
const BLOCK: usize = 16;

#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub value: u8,
    pub len: usize,
    /// Whether it takes two bytes.
    pub is_wide: bool,
}

impl Run {
    #[inline(always)]
    fn read(bytes: &[u8], at: usize) -> Option<Self> {
        let head = *bytes.get(at)?;
        if is_wide(head) {
            // Redis reads the NUL that ends its strings if the second byte is missing.
            let low = bytes.get(at + 1).copied().unwrap_or(0);
            let len = usize::from(u16::from_be_bytes([head - WIDE, low])) + 1;
            return Some(Self { value: 0, len, is_wide: true });
        }
        Some(Self { value: value_of(head), len: narrow_len(head).into(), is_wide: false })
    }

    #[inline(always)]
    fn size(self) -> usize {
        1 + usize::from(self.is_wide)
    }
}

#[inline(always)]
fn is_wide(head: u8) -> bool {
    head & (VALUED | WIDE) == WIDE
}

#[inline(always)]
fn value_of(head: u8) -> u8 {
    (head >> 7) * ((head >> 2 & 31) + 1)
}

#[inline(always)]
fn narrow_len(head: u8) -> u8 {
    (head & if head < VALUED { 63 } else { 3 }) + 1
}

#[inline]
fn valued(value: u8, len: usize) -> u8 {
    VALUED | (value - 1) << 2 | (len - 1) as u8
}

#[inline]
pub fn runs(body: &[u8]) -> impl Iterator<Item = Run> {
    let mut at = 0;
    std::iter::from_fn(move || Run::read(body, at).inspect(|run| at += run.size()))
}

pub fn estimate(body: &[u8]) -> Result<i64, Corrupt> {
    let (mut total, mut zeros, mut weights) = tally_as_narrow(body);
    // Wide runs are few, so their bytes are taken back afterwards.
    let mut at = 0;
    while let Some(skipped) = find_wide(body, at) {
        at += skipped;
        let run = Run::read(body, at).expect("it was just found");
        for &byte in body[at..].iter().take(2) {
            let (len, its_zeros, weight) = tally_narrow(byte);
            (total, zeros) = (total - len, zeros - its_zeros);
            weights = weights.wrapping_sub(weight);
        }
        (at, total, zeros) = (at + 2, total + run.len as u64, zeros + run.len as u64);
        weights = weights.wrapping_add(run.len as u64 * estimate::weight(0));
    }
    if total != REGISTERS as u64 {
        return Err(Corrupt);
    }
    Ok(estimate::of_weights(weights, zeros as u32))
}

/// The registers of a one-byte run, how many are zero, and their weight.
#[inline(always)]
fn tally_narrow(head: u8) -> (u64, u64, u64) {
    let (value, len) = (value_of(head), u64::from(narrow_len(head)));
    (len, if value == 0 { len } else { 0 }, len << (estimate::HIGHEST_EXACT - value))
}

/// Reads every byte as a run of its own.
#[multiversion(targets("x86_64+avx512f+avx512bw", "x86_64+avx2"))]
fn tally_as_narrow(body: &[u8]) -> (u64, u64, u64) {
    body.iter()
        .map(|&head| tally_narrow(head))
        .fold((0, 0, 0), |sums, run| (sums.0 + run.0, sums.1 + run.1, sums.2.wrapping_add(run.2)))
}

/// How far past `from`, where a run starts, the next wide one is.
#[inline]
fn find_wide(body: &[u8], from: usize) -> Option<usize> {
    let rest = body.get(from..)?;
    let skipped = BLOCK * rest.as_chunks().0.iter().take_while(|block| !has_wide(block)).count();
    Some(skipped + rest[skipped..].iter().position(|&head| is_wide(head))?)
}

#[inline(always)]
fn has_wide(block: &[u8; BLOCK]) -> bool {
    block.iter().fold(false, |found, &head| found | is_wide(head))
}

/// The run that holds a register.
struct Place {
    run: Run,
    at: usize,
    /// Where the run before it starts, if there is one, and otherwise `at`.
    previous: usize,
    /// How many of the run's registers come before that one.
    offset: usize,
}

/// Where a run starts, and its first register.
#[derive(Clone, Copy)]
pub struct Mark {
    at: usize,
    index: usize,
}

impl Mark {
    pub const FIRST: Self = Self { at: HEADER, index: 0 };
}

/// Looks on from `mark`, which is not past the register.
#[inline]
fn locate(bytes: &[u8], mark: Mark, index: usize) -> Option<Place> {
    let (mut at, mut previous, mut offset) = (mark.at, mark.at, index - mark.index);
    loop {
        // A block without wide runs is summed at once.
        while let Some(block) = bytes.get(at..)?.first_chunk::<BLOCK>() {
            let len: u16 = block.iter().map(|&head| u16::from(narrow_len(head))).sum();
            if has_wide(block) || usize::from(len) > offset {
                break;
            }
            (previous, at, offset) = (at + BLOCK - 1, at + BLOCK, offset - usize::from(len));
        }
        let end = at + BLOCK;
        while at < end {
            let run = Run::read(bytes, at)?;
            if offset < run.len {
                return (at + run.size() <= bytes.len()).then_some(Place {
                    run,
                    at,
                    previous,
                    offset,
                });
            }
            (previous, at, offset) = (at, at + run.size(), offset - run.len);
        }
    }
}

/// Says whether the register was below `value`, unless only the dense layout can take it.
/// `bytes` include the header, and do not grow beyond `limit`. The search starts at `mark`, which
/// is left where one for a higher register can start.
pub fn raise(
    bytes: &mut Vec<u8>,
    mark: &mut Mark,
    index: usize,
    value: u8,
    limit: usize,
) -> Result<Option<bool>, Corrupt> {
    if value > HIGHEST_VALUE {
        return Ok(None);
    }
    let mut place = locate(bytes, *mark, index).ok_or(Corrupt)?;
    if place.at == mark.at && mark.at > HEADER {
        // The run before it is needed too.
        place = locate(bytes, Mark::FIRST, index).ok_or(Corrupt)?;
    }
    let Place { run, at, previous, offset } = place;
    // No edit below moves the start of the run before.
    let passed = Run::read(&bytes[..at], previous).map_or(0, |run| run.len);
    *mark = Mark { at: previous, index: index - offset - passed };
    if run.value >= value {
        return Ok(Some(false));
    }
    let mut split = SmallVec::<[u8; 8]>::new();
    for (value, len) in [(run.value, offset), (value, 1), (run.value, run.len - offset - 1)] {
        match (value, len) {
            (_, 0) => {}
            (0, ..=LONGEST_NARROW) => split.push((len - 1) as u8),
            (0, _) => split.extend([WIDE | ((len - 1) >> 8) as u8, (len - 1) as u8]),
            _ => split.push(valued(value, len)),
        }
    }
    let growth = split.len().saturating_sub(run.size());
    if growth > 0 && bytes.len() + growth > limit {
        return Ok(None);
    }
    reserve_snugly(bytes, growth);
    bytes.splice(at..at + run.size(), split);
    join_runs(bytes, previous);
    Ok(Some(true))
}

/// Joins neighbours of equal value. Looking as far as Redis does keeps the bytes the same.
fn join_runs(bytes: &mut Vec<u8>, mut at: usize) {
    const STEPS: usize = 5;
    for _ in 0..STEPS {
        let Some(run) = Run::read(bytes, at) else { return };
        let fits = |next: &Run| {
            run.value > 0 && next.value == run.value && run.len + next.len <= LONGEST_VALUED
        };
        match Run::read(bytes, at + run.size()).filter(fits) {
            Some(next) => {
                bytes[at] = valued(run.value, run.len + next.len);
                bytes.remove(at + 1);
            }
            None => at += run.size(),
        }
    }
}
