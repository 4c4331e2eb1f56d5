//! The entries of a stream, in pages.

use smallvec::SmallVec;
use triomphe::Arc;

use super::page::Page;
use super::{Entry, Id, OrderedMap};
use crate::collections::value::Step;
use crate::memory::CHEAP_TO_FREE;

/// Where a page ends.
#[derive(Clone, Copy, Debug)]
pub struct PageLimit {
    pub(super) entries: usize,
    pub(super) bytes: usize,
}

impl PageLimit {
    /// Zero asks for the most. A page is searched from its start and copied whole, so that is modest.
    #[inline]
    pub fn new(entries: usize, bytes: usize) -> Self {
        let within = |wanted: usize, most: usize| if wanted == 0 { most } else { wanted.min(most) };
        Self { entries: within(entries, 4096), bytes: within(bytes, 64 << 10) }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Threshold {
    MaxLen(usize),
    MinId(Id),
}

#[derive(Clone, Copy, Debug)]
pub struct Trim {
    pub threshold: Threshold,
    /// If set, no more entries than this go, and only whole pages unless each entry is looked at.
    pub approximate: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Entries {
    /// The page that is being filled. It may be empty.
    tail: Page,
    len: usize,
    /// The earlier pages, none empty, by their top ids.
    sealed: OrderedMap<Id, Arc<Page>>,
}

impl Entries {
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn page_count(&self) -> usize {
        self.sealed.len() + usize::from(self.tail.len > 0)
    }

    /// Adds an entry, whose id must be above those of all that are here.
    #[inline]
    pub fn push<'a>(
        &mut self,
        id: Id,
        pairs: impl Iterator<Item = (&'a [u8], &'a [u8])> + Clone,
        limit: PageLimit,
    ) {
        let size = pairs.clone().map(|(name, value)| name.len() + value.len()).sum();
        if self.tail.len > 0 && (self.tail.is_full(size, limit) || id <= self.tail.top) {
            self.seal();
        }
        if self.tail.len == 0 {
            self.lower_last_top(id);
        }
        self.tail.push(id, pairs);
        self.len += 1;
        // A clone copies the tail, so a large entry does not stay there.
        if size >= limit.bytes {
            self.seal();
        }
    }

    /// Like [`Self::push`] for an entry with the names of the last page's first one, and `size`
    /// bytes of names and values. Adds nothing and returns false if that page would end.
    #[inline(always)]
    pub fn push_values<'a>(
        &mut self,
        id: Id,
        values: impl Iterator<Item = &'a [u8]> + Clone,
        size: usize,
        limit: PageLimit,
    ) -> bool {
        let fits = self.tail.len > 0 && !self.tail.is_full(size, limit) && id > self.tail.top;
        if fits {
            self.tail.push_values(id, values);
            self.len += 1;
        }
        fits
    }

    /// Makes the next entry start a page.
    pub fn end_page(&mut self) {
        if self.tail.len > 0 {
            self.seal();
        }
    }

    fn seal(&mut self) {
        self.sealed.insert(self.tail.top, Arc::new(self.tail.seal()));
    }

    /// A stream's last id can be set back past deleted entries, into the span of the last page.
    fn lower_last_top(&mut self, below: Id) {
        if let Some(&(top, _)) = self.sealed.last().filter(|(top, _)| *top >= below) {
            let mut page = self.sealed.remove(&top).expect("it was just found");
            let top = page.cursor().last().expect("no sealed page is empty").id;
            Arc::make_mut(&mut page).top = top;
            self.sealed.insert(top, page);
        }
    }

    #[inline]
    fn pages_from(&self, start: Id) -> impl Iterator<Item = &Page> + Clone {
        let sealed = self.sealed.iter_after(|top| *top < start).map(|(_, page)| &**page);
        sealed.chain((self.tail.len > 0 && self.tail.top >= start).then_some(&self.tail))
    }

    /// The entries page by page, each with their number.
    pub fn pages(&self) -> impl Iterator<Item = (u16, impl Iterator<Item = Entry<'_>> + Clone)> {
        self.pages_from(Id::ZERO).map(|page| (page.len, page.cursor()))
    }

    pub fn iter(&self) -> impl Iterator<Item = Entry<'_>> + Clone {
        self.range(Id::ZERO, Id::MAX)
    }

    /// The entries from `start` to `end`, both included.
    #[inline]
    pub fn range(&self, start: Id, end: Id) -> impl Iterator<Item = Entry<'_>> + Clone {
        (self.pages_from(start).flat_map(Page::cursor))
            .skip_while(move |entry| entry.id < start)
            .take_while(move |entry| entry.id <= end)
    }

    /// Like [`Self::range`], last entry first.
    pub fn range_back(&self, start: Id, end: Id) -> impl Iterator<Item = Entry<'_>> {
        let before = |id: Id| self.sealed.last_that(|top| *top < id).map(|(_, page)| &**page);
        let last = self.pages_from(end).next().or((self.tail.len > 0).then_some(&self.tail));
        std::iter::successors(last.or_else(|| before(end)), move |page| before(page.top))
            .flat_map(move |page| {
                let (mut cursor, mut offsets) = (page.cursor(), SmallVec::<[u32; 128]>::new());
                while let (offset, Some(entry)) = (cursor.offset(), cursor.next())
                    && entry.id <= end
                {
                    offsets.push(offset as u32);
                }
                offsets.into_iter().rev().filter_map(|at| page.cursor_at(at as usize).next())
            })
            .take_while(move |entry| entry.id >= start)
    }

    pub fn get(&self, id: Id) -> Option<Entry<'_>> {
        self.range(id, id).next()
    }

    pub fn first(&self) -> Option<Entry<'_>> {
        self.iter().next()
    }

    pub fn last(&self) -> Option<Entry<'_>> {
        let page = if self.tail.len > 0 { &self.tail } else { &*self.sealed.last()?.1 };
        page.cursor().last()
    }

    pub fn remove(&mut self, id: Id) -> bool {
        let Some(top) = self.pages_from(id).next().map(|page| page.top) else { return false };
        self.remove_in(top, |held| (held <= id).then_some(held == id)) > 0
    }

    fn remove_in(&mut self, top: Id, judge: impl FnMut(Id) -> Option<bool>) -> usize {
        let page = self.sealed.get_mut(&top).map_or(&mut self.tail, Arc::make_mut);
        let removed = page.remove_where(judge);
        self.len -= removed;
        if page.len == 0 {
            self.drop_page(top);
        }
        removed
    }

    fn drop_page(&mut self, top: Id) {
        if self.sealed.remove(&top).is_none() {
            self.tail = Page::default();
        }
    }

    /// Removes old entries and says how many. If there is a `may_go`, it is asked about each
    /// until it says `None`.
    ///
    /// A long trim leaves a clone in `remains`, with which the rest of its pages are freed.
    pub(super) fn trim(
        &mut self,
        trim: Trim,
        mut may_go: Option<&mut dyn FnMut(Id) -> Option<bool>>,
        remains: &mut Option<Self>,
    ) -> usize {
        let (before, mut from, mut freed) = (self.len, Some(Id::ZERO), 0);
        while let Some((top, held, size)) = from
            .and_then(|from| self.pages_from(from).next())
            .map(|page| (page.top, usize::from(page.len), page.heap_size()))
        {
            let (mut excess, least, is_whole) = match trim.threshold {
                Threshold::MaxLen(len) if self.len <= len => break,
                Threshold::MaxLen(len) => (self.len - len, None, self.len - held >= len),
                Threshold::MinId(id) => (usize::MAX, Some(id), top < id),
            };
            let stays = !is_whole && may_go.is_none();
            if trim.approximate.is_some_and(|most| stays || before - self.len + held > most) {
                break;
            }
            if is_whole && may_go.is_none() {
                freed += size;
                if freed > CHEAP_TO_FREE {
                    remains.get_or_insert_with(|| self.clone());
                }
                self.len -= held;
                self.drop_page(top);
            } else {
                self.remove_in(top, |id| {
                    if excess == 0 || least.is_some_and(|least| id >= least) {
                        return None;
                    }
                    let goes = may_go.as_mut().map_or(Some(true), |may_go| may_go(id));
                    excess = goes.map_or(0, |goes| excess - usize::from(goes));
                    goes
                });
            }
            from = top.successor().filter(|_| excess > 0 && (is_whole || least.is_none()));
        }
        before - self.len
    }

    pub fn heap_size(&self) -> usize {
        let pages = self.sealed.estimate(|page| size_of::<Page>() + page.heap_size());
        pages + self.sealed.shallow_size() + self.tail.heap_size()
    }

    pub fn dismantle(self, step: Step<'_>) {
        self.sealed.dismantle(step, |_, _| {});
    }

    pub(super) fn end(&self) -> *const u8 {
        self.tail.end()
    }
}
