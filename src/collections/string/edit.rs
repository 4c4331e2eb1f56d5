//! Changing a string in place.

use bytes::BytesMut;

use super::{Content, LONGEST_COPIED, LONGEST_FLAT, Paged, Str};
use crate::memory::reserve_snugly;

enum Editable<'a> {
    Flat(&'a mut Vec<u8>),
    Paged(&'a mut Paged),
}

impl Str {
    #[inline]
    pub fn content(&self) -> Content<'_> {
        match self {
            Self::Whole(bytes) | Self::Edited(bytes) => Content::Flat(bytes),
            Self::Shared(bytes) => Content::Flat(bytes),
            Self::Paged(paged) => Content::Paged(paged),
        }
    }

    /// Adds zeros until the string is at least `len` long, and says whether it added any.
    #[inline]
    pub fn grow_to(&mut self, len: usize) -> bool {
        let grows = len > self.content().len();
        if grows {
            self.write(len, &[]);
        }
        grows
    }

    #[inline]
    pub fn append(&mut self, bytes: &[u8]) {
        // A string that was read whole stays in one piece while its allocation has room.
        if let Self::Shared(own) = self
            && own.is_unique()
        {
            let mut buffer = BytesMut::from(std::mem::take(&mut **own));
            let fits = bytes.len() <= buffer.spare_capacity_mut().len();
            buffer.extend_from_slice(if fits { bytes } else { &[] });
            **own = buffer.freeze();
            if fits {
                return;
            }
        }
        self.write(self.content().len(), bytes);
    }

    /// Puts `bytes` at `offset`, after zeros if that is past the end.
    #[inline]
    pub fn write(&mut self, offset: usize, bytes: &[u8]) {
        let end = offset + bytes.len();
        match self.editable(end) {
            Editable::Flat(run) if end <= run.len() => run[offset..end].copy_from_slice(bytes),
            Editable::Flat(run) => {
                // Size classes grow geometrically, so appending stays amortised O(1).
                reserve_snugly(run, end - run.len());
                run.resize(offset, 0);
                run.extend_from_slice(bytes);
            }
            Editable::Paged(paged) => paged.write(offset, bytes),
        }
    }

    /// The bytes as one run, to be edited freely. The caller bounds the length.
    #[inline]
    pub fn flatten(&mut self) -> &mut Vec<u8> {
        match self {
            Self::Edited(_) => {}
            Self::Whole(run) => *self = Self::Edited(std::mem::take(run)),
            _ => *self = Self::Edited(self.content().contiguous().into_owned()),
        }
        let Self::Edited(run) = self else { unreachable!("the form was just changed") };
        run
    }

    /// Takes the form in which a string of at least `len` bytes is edited.
    #[inline]
    fn editable(&mut self, len: usize) -> Editable<'_> {
        match self {
            Self::Paged(_) => {}
            Self::Edited(run) if len.max(run.len()) <= LONGEST_FLAT => {}
            _ => self.change_form(len),
        }
        match self {
            Self::Paged(paged) => Editable::Paged(paged),
            Self::Edited(run) => Editable::Flat(run),
            Self::Whole(_) | Self::Shared(_) => unreachable!("the form was just changed"),
        }
    }

    fn change_form(&mut self, len: usize) {
        let bytes = self.content().flat().expect("a paged string stays paged");
        *self = if bytes.len() > LONGEST_COPIED {
            Self::Paged(Box::new(Paged::over(match self {
                Self::Shared(bytes) => std::mem::take(bytes),
                _ => std::mem::take(self.flatten()).into(),
            })))
        } else if len.max(bytes.len()) > LONGEST_FLAT {
            let mut paged = Paged::default();
            paged.write(0, bytes);
            Self::Paged(Box::new(paged))
        } else {
            Self::Edited(std::mem::take(self.flatten()))
        };
    }
}
