//! Reading a string's bytes without copying them, whatever its form.

use std::borrow::Cow;
use std::ops::Range;

use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use super::paged::{PAGE, Paged, ZEROS, by_page};

#[derive(Clone, Copy, Debug)]
pub enum Content<'a> {
    Flat(&'a [u8]),
    Paged(&'a Paged),
}

/// Bytes that lie together.
#[derive(Clone, Copy, Debug)]
pub struct Piece<'a> {
    pub bytes: &'a [u8],
    /// They were never written, so they are known to be zeros.
    pub is_hole: bool,
}

impl<'a> Content<'a> {
    #[inline]
    pub fn len(self) -> usize {
        match self {
            Self::Flat(bytes) => bytes.len(),
            Self::Paged(paged) => paged.len(),
        }
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The bytes, unless they are paged, which only those of a long string are.
    #[inline]
    pub fn flat(self) -> Option<&'a [u8]> {
        if let Self::Flat(bytes) = self { Some(bytes) } else { None }
    }

    /// The bytes in one piece. Only paged ones are copied.
    #[inline]
    pub fn contiguous(self) -> Cow<'a, [u8]> {
        self.flat().map_or_else(|| self.chunks().collect::<Vec<_>>().concat().into(), Cow::from)
    }

    /// All the bytes, in order.
    pub fn chunks(self) -> impl Iterator<Item = &'a [u8]> {
        self.pieces(0..self.len()).map(|piece| piece.bytes)
    }

    /// The bytes of `range`, which must lie within the string.
    #[inline]
    pub fn pieces(self, range: Range<usize>) -> impl Iterator<Item = Piece<'a>> {
        let (mut flat, mut paged) = match self {
            Self::Flat(bytes) => (Some(Piece { bytes: &bytes[range], is_hole: false }), None),
            Self::Paged(paged) => (None, Some((paged, by_page(range)))),
        };
        std::iter::from_fn(move || {
            let Some((paged, ranges)) = &mut paged else { return flat.take() };
            let (number, within) = ranges.next()?;
            let page = paged.stored(number);
            let bytes = &page.unwrap_or(&ZEROS)[within];
            Some(Piece { bytes, is_hole: page.is_none() })
        })
    }

    /// Zero past the end.
    #[inline]
    pub fn byte(self, index: usize) -> u8 {
        match self {
            Self::Flat(bytes) => bytes.get(index).copied().unwrap_or(0),
            Self::Paged(paged) => paged.stored(index / PAGE).map_or(0, |page| page[index % PAGE]),
        }
    }

    pub fn equals(self, mut other: &[u8]) -> bool {
        self.len() == other.len()
            && self.chunks().all(|chunk| other.split_off(..chunk.len()) == Some(chunk))
    }

    /// The 64-bit XXH3 hash.
    pub fn digest(self) -> u64 {
        if let Self::Flat(bytes) = self {
            return xxh3_64(bytes);
        }
        let mut hasher = Xxh3Default::new();
        self.chunks().for_each(|chunk| hasher.update(chunk));
        hasher.digest()
    }
}
