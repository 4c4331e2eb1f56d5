//! Bitwise operations on whole strings.
//!
//! The result is made a page at a time. A page starts as a copy of one source and stays in the
//! first-level cache while the others are folded into it, so memory sees each byte once.

use multiversion::multiversion;
use smallvec::SmallVec;

use super::paged::{Page, by_page};
use super::{Content, LONGEST_FLAT, PAGE, Paged, Str};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BitOp {
    And,
    Or,
    Xor,
    /// Of one source.
    Not,
    /// Set in the first source and in no other.
    Diff,
    /// Set in any other source but not in the first.
    Diff1,
    /// Set in the first source and in any other.
    AndOr,
    /// Set in exactly one source.
    One,
}

/// The same stretch of each source. Where one is short, zeros are implied.
type Parts<'a> = SmallVec<[&'a [u8]; 8]>;

impl BitOp {
    /// The result is as long as the longest source; the others are padded with zeros.
    pub fn apply(self, sources: &[Content<'_>]) -> Str {
        let len = sources.iter().map(|source| source.len()).max().unwrap_or(0);
        let mut repeated = Vec::new();
        if len <= LONGEST_FLAT {
            let parts =
                sources.iter().map(|source| source.flat().expect("it is too short for pages"));
            let parts = self.ordered(parts);
            let mut run = Vec::with_capacity(len);
            run.extend_from_slice(parts[0]);
            run.resize(len, 0);
            self.fold(&mut run, &parts[1..], &mut repeated);
            return Str::Edited(run);
        }
        let mut paged = Paged::default();
        paged.grow_to(len);
        for (number, within) in by_page(0..len) {
            let parts = self.ordered(sources.iter().map(|source| stored_page(*source, number)));
            if !self.gives_zeros(&parts) {
                let mut page = Page::starting_with(parts[0]);
                self.fold(&mut page.0[within], &parts[1..], &mut repeated);
                paged.put(number, page);
            }
        }
        Str::Paged(Box::new(paged))
    }

    /// Moves the first source to the end if it applies to the union of the others.
    fn ordered<'a>(self, parts: impl Iterator<Item = &'a [u8]>) -> Parts<'a> {
        let mut parts = Parts::from_iter(parts);
        if matches!(self, Self::Diff1 | Self::AndOr) {
            parts.rotate_left(1);
        }
        parts
    }

    /// Whether the empty parts alone decide that the result is zeros.
    fn gives_zeros(self, parts: &[&[u8]]) -> bool {
        let all_empty = |parts: &[&[u8]]| parts.iter().all(|part| part.is_empty());
        let (others, last) = parts.split_at(parts.len() - 1);
        match self {
            Self::And => parts.iter().any(|part| part.is_empty()),
            Self::Or | Self::Xor | Self::One => all_empty(parts),
            Self::Not => false,
            Self::Diff => parts[0].is_empty(),
            Self::Diff1 => all_empty(others),
            Self::AndOr => all_empty(others) || all_empty(last),
        }
    }

    /// `result` starts as the first part. `repeated` is room to work in.
    fn fold(self, result: &mut [u8], rest: &[&[u8]], repeated: &mut Vec<u8>) {
        if self == Self::One {
            repeated.clear();
            repeated.resize(result.len(), 0);
        }
        fold(self, result, rest, repeated);
    }
}

/// What is stored of a page's stretch of `source`.
fn stored_page(source: Content<'_>, number: usize) -> &[u8] {
    let [start, end] = [number, number + 1].map(|edge| source.len().min(edge * PAGE));
    source.pieces(start..end).find(|piece| !piece.is_hole).map_or(&[], |piece| piece.bytes)
}

#[inline(always)]
fn merge(result: &mut [u8], part: &[u8], operation: impl Fn(u8, u8) -> u8) {
    result.iter_mut().zip(part).for_each(|(byte, &other)| *byte = operation(*byte, other));
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl", "x86_64+avx2"))]
fn fold(op: BitOp, mut result: &mut [u8], rest: &[&[u8]], repeated: &mut [u8]) {
    for (index, part) in rest.iter().enumerate() {
        match (op, index + 1 == rest.len()) {
            (BitOp::And, _) | (BitOp::AndOr, true) => {
                // Zeros stay zeros, so later parts need not look at them.
                let zeros;
                (result, zeros) = result.split_at_mut(part.len().min(result.len()));
                zeros.fill(0);
                merge(result, part, |a, b| a & b);
            }
            (BitOp::Diff, _) | (BitOp::Diff1, true) => merge(result, part, |a, b| a & !b),
            (BitOp::Or | BitOp::Diff1 | BitOp::AndOr, _) => merge(result, part, |a, b| a | b),
            (BitOp::Xor | BitOp::Not, _) => merge(result, part, |a, b| a ^ b),
            (BitOp::One, _) => {
                for ((once, repeated), &byte) in result.iter_mut().zip(&mut *repeated).zip(*part) {
                    *repeated |= *once & byte;
                    *once = (*once | byte) & !*repeated;
                }
            }
        }
    }
    if op == BitOp::Not {
        result.iter_mut().for_each(|byte| *byte = !*byte);
    }
}
