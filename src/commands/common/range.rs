//! Ranges of indexes that may count from the end.

use std::ops::Range;

/// The part of `0..len` from `start` to `stop` inclusive, where -1 is the last index.
#[inline]
pub fn by_index(start: i64, stop: i64, len: usize) -> Range<usize> {
    let len = len as i64;
    let from_front = |index: i64| if index < 0 { index + len } else { index };
    let (start, end) = (from_front(start).max(0), from_front(stop).min(len - 1) + 1);
    if start < end { start as usize..end as usize } else { 0..0 }
}
