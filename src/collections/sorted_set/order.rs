//! The order of a sorted set: by score, then by the bytes of the member.

use std::cmp::Ordering;
use std::hint::select_unpredictable;

/// A member and its score, which is never NaN.
pub type Scored<'a> = (&'a [u8], f64);

/// The two zeros are one score.
#[inline]
pub fn compare(one: &Scored<'_>, other: &Scored<'_>) -> Ordering {
    if one.1 == other.1 { one.0.cmp(other.0) } else { one.1.total_cmp(&other.1) }
}

/// A place among members in the order of their bytes.
#[derive(Clone, Copy, Debug)]
pub enum NameCut<'a> {
    Start,
    Before(&'a [u8]),
    After(&'a [u8]),
    End,
}

impl NameCut<'_> {
    #[inline]
    pub(super) fn is_after(self, member: &[u8]) -> bool {
        match self {
            Self::Start => false,
            Self::Before(name) => member < name,
            Self::After(name) => member <= name,
            Self::End => true,
        }
    }
}

/// A place in the order, between two neighbours or at either end.
#[derive(Clone, Copy, Debug)]
pub struct Cut<'a> {
    pub score: f64,
    /// Where it is among the members with that score.
    pub ties: NameCut<'a>,
}

impl<'a> Cut<'a> {
    #[inline]
    pub(super) fn after((member, score): Scored<'a>) -> Self {
        Self { score, ties: NameCut::After(member) }
    }

    #[inline]
    pub(super) fn is_after(self, (member, score): Scored<'_>) -> bool {
        score < self.score || (score == self.score && self.ties.is_after(member))
    }

    /// How many of `len` sorted entries come before the cut. Members are read only to break ties.
    #[inline(always)]
    pub(super) fn search<'m>(
        self,
        len: usize,
        score: impl Fn(usize) -> f64,
        member: impl Fn(usize) -> &'m [u8],
    ) -> usize {
        partition_point(len, |at| {
            let score = score(at);
            if score == self.score { self.ties.is_after(member(at)) } else { score < self.score }
        })
    }
}

/// The first index in `0..len` for which `is_before` fails.
#[inline(always)]
pub(super) fn partition_point(mut len: usize, is_before: impl Fn(usize) -> bool) -> usize {
    let mut first = 0;
    while len > 0 {
        let half = len / 2;
        first = select_unpredictable(is_before(first + half), first + len - half, first);
        len = half;
    }
    first
}
