//! Finding the elements that equal a given one.

use std::ops::Range;

use super::End;
use crate::collections::packed::Items;

/// Equality, for when it is rare. Elements tend to share a prefix, so the last byte rejects most.
#[inline(always)]
pub fn is_match(element: &[u8], needle: &[u8]) -> bool {
    (element.len() == needle.len()) & (element.last() == needle.last()) && element == needle
}

/// All `count` elements that equal `needle` within a `span` of one run.
pub struct Matches<'a> {
    pub needle: &'a [u8],
    pub span: Range<usize>,
    pub count: usize,
}

impl<'a> Matches<'a> {
    /// The `most` matches that are nearest to an end, unless there are none.
    pub fn find(run: Items<'_>, needle: &'a [u8], from: End, most: usize) -> Option<Self> {
        let found = run.enumerate().filter(|(_, element)| is_match(element, needle));
        let add = |matches: Option<Self>, (index, _)| {
            let (span, count) = matches.map_or((index..index, 0), |m| (m.span, m.count));
            let span = span.start.min(index)..span.end.max(index + 1);
            Some(Self { needle, span, count: count + 1 })
        };
        match from {
            End::Front => found.take(most).fold(None, add),
            End::Back => found.rev().take(most).fold(None, add),
        }
    }

    /// The rest of the run that these were found in.
    pub fn others<'r>(&self, run: Items<'r>) -> impl Iterator<Item = &'r [u8]> {
        run.enumerate()
            .filter(|(index, other)| !(self.span.contains(index) && is_match(other, self.needle)))
            .map(|(_, other)| other)
    }
}
