//! String values.

use bytes::Bytes;

use super::memory::{prefetch_all, size_class};
use super::table::Key;
use super::value::{Collection, View};
use crate::text::integer;

const EDITED: u8 = 0;
const WHOLE: u8 = 1;
const INT: u8 = 2;

/// The longest string that `OBJECT ENCODING` calls `embstr`.
const EMBSTR_LEN: usize = 44;

#[derive(Clone, Debug)]
pub enum Str {
    /// As it was stored.
    Whole(Vec<u8>),
    /// Changed in place since.
    Edited(Vec<u8>),
    /// In the buffer that it arrived in, which replies share.
    Shared(Box<Bytes>),
}

#[derive(Clone, Copy, Debug)]
pub enum StrView<'a> {
    Int(i64),
    Whole(&'a [u8]),
    Edited(&'a [u8]),
    Shared(&'a Bytes),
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
                let sign_bits = (number ^ (number >> 63)).leading_zeros() as usize - 1;
                Some((INT, &room[..8 - sign_bits / 8]))
            }
            Self::Whole(bytes) => Some((WHOLE, bytes)),
            Self::Edited(bytes) => Some((EDITED, bytes)),
            Self::Shared(_) => None,
        }
    }
}

/// Reads one to eight bytes, least significant first, as a signed number.
#[inline(always)]
fn decode_int(run: &[u8]) -> i64 {
    let (&top, rest) = run.split_last().expect("a number has a byte");
    rest.iter().rfold(i64::from(top as i8), |number, &byte| number << 8 | i64::from(byte))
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
        }
    }

    #[inline(always)]
    fn view_run(layout: u8, run: &[u8]) -> StrView<'_> {
        match layout {
            WHOLE => StrView::Whole(run),
            INT => StrView::Int(decode_int(run)),
            _ => StrView::Edited(run),
        }
    }

    #[inline]
    fn from_run(layout: u8, mut run: Vec<u8>) -> Self {
        if layout == INT {
            let number = decode_int(&run);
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
            Self::Shared(_) => None,
        }
    }

    #[inline]
    fn run_buffer(&mut self) -> Option<&mut Vec<u8>> {
        match self {
            Self::Whole(bytes) | Self::Edited(bytes) => Some(bytes),
            Self::Shared(_) => None,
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
            Self::Shared(bytes) => size_of::<Bytes>() + size_class(bytes.len()),
        }
    }

    fn allocations(self) -> usize {
        1
    }

    fn prefetch(self, _: Option<Key<'_>>, _: u32) -> bool {
        // The hardware takes over on a longer string.
        if let Self::Whole(bytes) | Self::Edited(bytes) = self {
            prefetch_all(&bytes[..bytes.len().min(1024)]);
        }
        false
    }
}
