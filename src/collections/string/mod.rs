//! String values.

mod bits;
mod combine;
mod content;
mod edit;
mod paged;
pub mod subsequence;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use bytes::Bytes;

pub use self::bits::Field;
pub use self::combine::BitOp;
pub use self::content::{Content, Piece};
pub use self::paged::{PAGE, Paged};
use super::narrow_int;
use super::table::Key;
use super::value::{Collection, Step, View};
use crate::memory::{block_size, prefetch, prefetch_all, size_class};
use crate::text::integer;

const EDITED: u8 = 0;
const WHOLE: u8 = 1;
const INT: u8 = 2;

/// The longest string that `OBJECT ENCODING` calls `embstr`.
const EMBSTR_LEN: usize = 44;

/// The longest string that is edited as one run. Beyond it, a part-used page wastes little.
const LONGEST_FLAT: usize = 4 * PAGE;

/// The longest string that its first edit copies into pages. A longer one stays in its buffer.
const LONGEST_COPIED: usize = 1 << 20;

/// No edit makes a string longer, whatever the settings. It bounds the directory of pages.
pub const MAX_LEN: usize = 64 << 30;

/// Room to spell out a string that is stored as a number.
pub type Digits = itoa::Buffer;

#[derive(Clone, Debug)]
pub enum Str {
    /// As it was stored.
    Whole(Vec<u8>),
    /// Changed in place since.
    Edited(Vec<u8>),
    /// In the buffer that it arrived in, which replies share.
    Shared(Box<Bytes>),
    /// Changed in place, and too long for one run.
    Paged(Box<Paged>),
}

#[derive(Clone, Copy, Debug)]
pub enum StrView<'a> {
    Int(i64),
    Whole(&'a [u8]),
    Edited(&'a [u8]),
    Shared(&'a Bytes),
    Paged(&'a Paged),
}

impl<'a> StrView<'a> {
    /// `bytes`, as a number if they spell one.
    #[inline(always)]
    pub fn of(bytes: &'a [u8]) -> Self {
        integer::parse(bytes).map_or(Self::Whole(bytes), Self::Int)
    }

    /// The layout and bytes of the run that holds this, if there is one. A number goes in `room`.
    #[inline(always)]
    pub fn as_run(self, room: &'a mut [u8; 8]) -> Option<(u8, &'a [u8])> {
        match self {
            Self::Int(number) => {
                *room = number.to_le_bytes();
                Some((INT, &room[..narrow_int::width(number)]))
            }
            Self::Whole(bytes) => Some((WHOLE, bytes)),
            Self::Edited(bytes) => Some((EDITED, bytes)),
            Self::Shared(_) | Self::Paged(_) => None,
        }
    }

    /// The bytes, where they lie.
    #[inline(always)]
    pub fn content(self, digits: &'a mut Digits) -> Content<'a> {
        match self {
            Self::Int(number) => Content::Flat(digits.format(number).as_bytes()),
            Self::Whole(bytes) | Self::Edited(bytes) => Content::Flat(bytes),
            Self::Shared(bytes) => Content::Flat(bytes),
            Self::Paged(paged) => Content::Paged(paged),
        }
    }

    /// The bytes in one piece. Only a paged string is copied.
    #[inline]
    pub fn contiguous(self, digits: &'a mut Digits) -> Cow<'a, [u8]> {
        self.content(digits).contiguous()
    }

    #[inline]
    pub fn len(self) -> usize {
        self.content(&mut Digits::new()).len()
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The integer that the string spells, if it spells one.
    #[inline(always)]
    pub fn to_int(self) -> Option<i64> {
        match self {
            Self::Int(number) => Some(number),
            _ => integer::parse(self.content(&mut Digits::new()).flat()?),
        }
    }
}

impl Default for StrView<'_> {
    fn default() -> Self {
        Self::Whole(&[])
    }
}

impl Collection for Str {
    type View<'a> = StrView<'a>;

    const LAYOUTS: u8 = 3;

    #[inline]
    fn view(&self) -> StrView<'_> {
        match self {
            Self::Whole(bytes) => StrView::Whole(bytes),
            Self::Edited(bytes) => StrView::Edited(bytes),
            Self::Shared(bytes) => StrView::Shared(bytes),
            Self::Paged(paged) => StrView::Paged(paged),
        }
    }

    #[inline(always)]
    fn view_run(layout: u8, run: &[u8]) -> StrView<'_> {
        match layout {
            WHOLE => StrView::Whole(run),
            INT => StrView::Int(narrow_int::read(run)),
            _ => StrView::Edited(run),
        }
    }

    #[inline]
    fn from_run(layout: u8, mut run: Vec<u8>) -> Self {
        if layout == INT {
            let number = narrow_int::read(&run);
            run.clear();
            run.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
        }
        if layout == EDITED { Self::Edited(run) } else { Self::Whole(run) }
    }

    #[inline]
    fn run(&self) -> Option<(u8, &[u8])> {
        match self {
            Self::Whole(bytes) => Some((WHOLE, bytes)),
            Self::Edited(bytes) => Some((EDITED, bytes)),
            Self::Shared(_) | Self::Paged(_) => None,
        }
    }

    #[inline]
    fn run_buffer(&mut self) -> Option<&mut Vec<u8>> {
        match self {
            Self::Whole(bytes) | Self::Edited(bytes) => Some(bytes),
            Self::Shared(_) | Self::Paged(_) => None,
        }
    }

    fn dismantle(self, step: Step<'_>) {
        if let Self::Paged(paged) = self {
            paged.dismantle(step);
        }
    }

    fn is_void(&self) -> bool {
        false
    }
}

impl View for StrView<'_> {
    type Owned = Str;

    fn to_owned(self) -> Str {
        match self {
            Self::Int(number) => Str::Whole(number.to_string().into()),
            Self::Whole(bytes) => Str::Whole(bytes.into()),
            Self::Edited(bytes) => Str::Edited(bytes.into()),
            Self::Shared(bytes) => Str::Shared(Box::new(bytes.clone())),
            Self::Paged(paged) => Str::Paged(Box::new(paged.clone())),
        }
    }

    fn encoding(self) -> &'static str {
        match self {
            Self::Int(_) => "int",
            Self::Whole(bytes) if bytes.len() <= EMBSTR_LEN => "embstr",
            _ => "raw",
        }
    }

    fn heap_size(self) -> usize {
        match self {
            Self::Int(_) => 0,
            Self::Whole(bytes) | Self::Edited(bytes) => size_class(bytes.len()),
            Self::Shared(bytes) => size_of::<Bytes>() + block_size(bytes.len()),
            Self::Paged(paged) => paged.heap_size(),
        }
    }

    fn allocations(self) -> usize {
        match self {
            Self::Paged(paged) => paged.stored_pages(),
            _ => 1,
        }
    }

    /// A string's member is the offset of a bit.
    #[inline]
    fn prefetch(self, member: Option<Key<'_>>, step: u32) -> bool {
        let index =
            member.and_then(|offset| integer::parse(offset.bytes)).map(|bit| bit as usize / 8);
        match (self, index) {
            (Self::Whole(bytes) | Self::Edited(bytes), Some(index)) => {
                prefetch(bytes.as_ptr().wrapping_add(index));
            }
            // The hardware takes over on a longer string.
            (Self::Whole(bytes) | Self::Edited(bytes), None) => {
                prefetch_all(&bytes[..bytes.len().min(1024)]);
            }
            (Self::Shared(bytes), Some(_)) if step == 0 => {
                prefetch(bytes);
                return true;
            }
            (Self::Shared(bytes), Some(index)) => prefetch(bytes.as_ptr().wrapping_add(index)),
            (Self::Paged(paged), Some(index)) => return paged.prefetch(index, step),
            _ => {}
        }
        false
    }
}
