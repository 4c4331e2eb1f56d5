//! A long string in shared pages, of which those that were never written take no memory.

use std::fmt;
use std::ops::Range;

use bytes::Bytes;
use triomphe::{Arc, UniqueArc};

use crate::collections::value::Step;
use crate::memory::prefetch;

/// With a cache line for its reference count, a page fills 14 KiB: the largest size that the
/// allocator serves from slabs.
pub const PAGE: usize = 14 * 1024 - 64;

/// With its reference count, a group fills 1 KiB.
const GROUP: usize = 127;

pub(super) static ZEROS: [u8; PAGE] = [0; PAGE];

#[repr(C, align(64))]
pub(super) struct Page(pub [u8; PAGE]);

type Group = [Option<Arc<Page>>; GROUP];

impl Page {
    /// `start`, then zeros. Each byte is written once, in its final place.
    #[allow(unsafe_code)]
    pub fn starting_with(start: &[u8]) -> UniqueArc<Self> {
        assert!(start.len() <= PAGE);
        let mut page = UniqueArc::<Self>::new_uninit();
        let bytes = page.as_mut_ptr().cast::<u8>();
        // SAFETY: the new allocation is `PAGE` plain bytes, and the two writes cover exactly those.
        unsafe {
            bytes.copy_from_nonoverlapping(start.as_ptr(), start.len());
            bytes.add(start.len()).write_bytes(0, PAGE - start.len());
            UniqueArc::assume_init(page)
        }
    }
}

/// Keeps a page alive, and unchanged, for a reply.
struct Loan(Arc<Page>);

impl AsRef<[u8]> for Loan {
    fn as_ref(&self) -> &[u8] {
        &self.0.0
    }
}

/// A missing page or group reads as the base, or else as zeros, like whatever lies past `len` in
/// the last page.
#[derive(Clone, Default)]
pub struct Paged {
    groups: Vec<Option<Arc<Group>>>,
    /// The buffer of a string that was too long to copy. Only whole pages of it are used. It is
    /// written in place, except while a reply, a clone or the log shares it.
    base: Bytes,
    len: usize,
    stored_pages: usize,
}

/// Cuts `range` at page edges, into each page's number and the range within it.
#[inline]
pub(super) fn by_page(range: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
    let mut next = range.start;
    std::iter::from_fn(move || {
        (next < range.end).then(|| {
            let (number, start) = (next / PAGE, next % PAGE);
            let len = (PAGE - start).min(range.end - next);
            next += len;
            (number, start..start + len)
        })
    })
}

impl Paged {
    pub fn dismantle(self, step: Step<'_>) {
        self.groups.into_iter().for_each(|_| step());
    }

    /// Takes over a buffer, and copies less than a page of it.
    pub(super) fn over(base: Bytes) -> Self {
        let (mut paged, rest) = (Self::default(), base.as_chunks::<PAGE>().1);
        paged.write(base.len() - rest.len(), rest);
        Self { base, ..paged }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn stored_pages(&self) -> usize {
        self.stored_pages + self.base.len() / PAGE
    }

    pub(super) fn heap_size(&self) -> usize {
        let groups = self.groups.len().min(self.stored_pages);
        size_of::<Self>()
            + self.base.len()
            + size_of_val(&self.groups[..])
            + groups * (size_of::<usize>() + size_of::<Group>())
            + self.stored_pages * (align_of::<Page>() + PAGE)
    }

    /// The bytes of `range`, in pieces that later edits leave alone.
    pub fn share(&self, range: Range<usize>) -> impl Iterator<Item = Bytes> {
        by_page(range).map(|(number, within)| match self.page(number) {
            Some(page) => {
                let mut bytes = Bytes::from_owner(Loan(page.clone()));
                bytes.truncate(within.end);
                bytes::Buf::advance(&mut bytes, within.start);
                bytes
            }
            None if let Some(page) = self.base_page(number) => self.base.slice_ref(&page[within]),
            None => Bytes::from_static(&ZEROS[within]),
        })
    }

    /// A page's bytes, unless they were never written.
    #[inline]
    pub(super) fn stored(&self, number: usize) -> Option<&[u8; PAGE]> {
        self.page(number).map(|page| &page.0).or_else(|| self.base_page(number))
    }

    #[inline]
    fn base_page(&self, number: usize) -> Option<&[u8; PAGE]> {
        self.base.get(number * PAGE..)?.first_chunk()
    }

    #[inline]
    fn page(&self, number: usize) -> Option<&Arc<Page>> {
        self.groups.get(number / GROUP)?.as_ref()?[number % GROUP].as_ref()
    }

    /// Adds zeros until the string is at least `len` long.
    #[inline]
    pub(super) fn grow_to(&mut self, len: usize) {
        self.len = self.len.max(len);
    }

    pub(super) fn write(&mut self, offset: usize, mut bytes: &[u8]) {
        let end = offset + bytes.len();
        self.grow_to(end);
        for (number, within) in by_page(offset..end) {
            let part = bytes.split_off(..within.len()).expect("the ranges add up to the bytes");
            if self.base_page(number).is_some() && self.base.is_unique() {
                self.write_base(number, within, part);
                continue;
            }
            let is_hole = self.stored(number).is_none();
            if is_hole && part == &ZEROS[..part.len()] {
                continue;
            }
            if part.len() == PAGE || (is_hole && within.start == 0) {
                self.put(number, Page::starting_with(part));
            } else {
                self.page_mut(number)[within].copy_from_slice(part);
            }
        }
    }

    /// A page that was copied while the base was shared goes back into it.
    fn write_base(&mut self, number: usize, within: Range<usize>, part: &[u8]) {
        let mut base = std::mem::take(&mut self.base).try_into_mut().expect("it is unique");
        let page = &mut base[number * PAGE..][..PAGE];
        if self.page(number).is_some() {
            page.copy_from_slice(&self.slot(number).take().expect("it was just seen").0);
            self.stored_pages -= 1;
        }
        page[within].copy_from_slice(part);
        self.base = base.freeze();
    }

    pub(super) fn put(&mut self, number: usize, page: UniqueArc<Page>) {
        let old = self.slot(number).replace(page.shareable());
        self.stored_pages += usize::from(old.is_none());
    }

    /// The page, made if it is missing and copied if it is shared.
    #[inline]
    pub(super) fn page_mut(&mut self, number: usize) -> &mut [u8; PAGE] {
        if self.page(number).is_none() {
            self.put(number, Page::starting_with(self.base_page(number).map_or(&[], |page| page)));
        }
        let page = self.slot(number).as_mut().expect("it was just made");
        // `Arc::make_mut` would copy by way of the stack.
        if !page.is_unique() {
            *page = Page::starting_with(&page.0).shareable();
        }
        &mut Arc::get_mut(page).expect("it was just made unique").0
    }

    #[inline]
    fn slot(&mut self, number: usize) -> &mut Option<Arc<Page>> {
        if number / GROUP >= self.groups.len() {
            self.groups.resize(number / GROUP + 1, None);
        }
        let group =
            self.groups[number / GROUP].get_or_insert_with(|| Arc::new([const { None }; _]));
        &mut Arc::make_mut(group)[number % GROUP]
    }

    /// Takes one step towards byte `index`, and says whether there is another.
    pub(super) fn prefetch(&self, index: usize, step: u32) -> bool {
        let number = index / PAGE;
        match step {
            0 => prefetch(self),
            1 if index < self.base.len() => {
                prefetch(&self.base[index]);
                return false;
            }
            1 => prefetch(self.groups.as_ptr().wrapping_add(number / GROUP)),
            2 => match self.groups.get(number / GROUP) {
                Some(Some(group)) => prefetch(&group[number % GROUP]),
                _ => return false,
            },
            _ => {
                if let Some(page) = self.page(number) {
                    // A write reads the reference count first.
                    prefetch(page.heap_ptr());
                    prefetch(&page.0[index % PAGE]);
                }
                return false;
            }
        }
        true
    }
}

impl fmt::Debug for Paged {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes, {} pages stored", self.len, self.stored_pages)
    }
}
