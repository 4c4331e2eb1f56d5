//! A large list: pages under a two-level directory that grows and shrinks at both ends.
//!
//! A clone costs one reference per group. The first write after it copies one group's page
//! headers and, unless it is a pop, one page. No page or group is empty.

use std::collections::VecDeque;
use std::ops::Range;

use triomphe::Arc;

use super::End;
use super::matches::Matches;
use super::page::{Page, cost};
use super::sizing::{self, FULL, holds_huge, is_huge, should_merge};
use crate::collections::packed::Items;
use crate::collections::value::Step;
use crate::memory::prefetch;

/// The most pages in a group. Tests reach many groups with little data.
const GROUP: usize = if cfg!(test) { 8 } else { 128 };

#[derive(Clone, Debug, Default)]
pub struct Paged {
    groups: VecDeque<Group>,
    len: usize,
    /// The sum of the elements' costs.
    used: usize,
}

#[derive(Clone, Debug)]
struct Group {
    pages: Arc<VecDeque<Page>>,
    len: usize,
}

#[derive(Clone, Copy)]
struct Place {
    group: usize,
    page: usize,
    index: usize,
}

impl Group {
    fn of(pages: VecDeque<Page>) -> Self {
        Self { len: pages.iter().map(Page::len).sum(), pages: Arc::new(pages) }
    }

    fn used(&self) -> usize {
        self.pages.iter().map(Page::used).sum()
    }
}

/// Which of `parts`, with `total` elements in all, has element `index`, and where in it.
#[inline]
fn seek<T>(
    parts: &VecDeque<T>,
    len: fn(&T) -> usize,
    total: usize,
    index: usize,
) -> (usize, usize) {
    let mut lens = parts.iter().map(len).enumerate();
    let found = if index < total / 2 {
        let mut end = 0;
        lens.find_map(|(part, len)| {
            end += len;
            (index < end).then(|| (part, index + len - end))
        })
    } else {
        let mut start = total;
        lens.rev().find_map(|(part, len)| {
            start -= len;
            (index >= start).then(|| (part, index - start))
        })
    };
    found.expect("the index is in range")
}

/// Reading.
impl Paged {
    pub fn dismantle(self, step: Step<'_>) {
        self.groups.into_iter().for_each(|_| step());
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn used(&self) -> usize {
        self.used
    }

    #[inline(always)]
    pub fn page_at(&self, end: End) -> Option<&Page> {
        end.of(&end.of(&self.groups)?.pages)
    }

    fn locate(&self, index: usize) -> Place {
        let (group, index) = seek(&self.groups, |group| group.len, self.len, index);
        let Group { pages, len } = &self.groups[group];
        let (page, index) = seek(pages, Page::len, *len, index);
        Place { group, page, index }
    }

    /// The run that has element `index`, and its index there.
    pub fn run_of(&self, index: usize) -> (Items<'_>, usize) {
        let at = self.locate(index);
        (self.groups[at.group].pages[at.page].items(), at.index)
    }

    /// The elements of a range that is not empty, a page at a time.
    pub fn runs(&self, range: Range<usize>) -> impl DoubleEndedIterator<Item = Items<'_>> {
        let (first, last) = (self.locate(range.start), self.locate(range.end - 1));
        (first.group..last.group + 1).flat_map(move |group| {
            let pages = &self.groups[group].pages;
            let start = if group == first.group { first.page } else { 0 };
            let end = if group == last.group { last.page + 1 } else { pages.len() };
            (start..end).map(move |page| {
                let index = |at: Place| ((at.group, at.page) == (group, page)).then_some(at.index);
                let end = index(last).map_or(pages[page].len(), |index| index + 1);
                pages[page].items().slice(index(first).unwrap_or(0)..end)
            })
        })
    }

    /// The sum of `measure` over all pages, estimated from a few in the middle of a few groups.
    pub fn estimate(&self, measure: impl Fn(&Page) -> usize) -> usize {
        let groups = self.groups.iter().step_by(self.groups.len() / 3 + 1);
        let sample = groups.flat_map(|group| {
            let (len, taken) = (group.pages.len(), group.pages.len().min(6));
            group.pages.range((len - taken) / 2..(len + taken) / 2)
        });
        let (sum, len) =
            sample.fold((0, 0), |(sum, len), page| (sum + measure(page), len + page.len()));
        (sum as u128 * self.len as u128 / len.max(1) as u128) as usize
    }

    /// One step down the directory towards both ends. Returns whether there is another.
    #[inline]
    pub fn prefetch_ends(&self, step: u32) -> bool {
        if step == 0 {
            prefetch(self);
            prefetch(&self.used);
            return true;
        }
        for end in [End::Front, End::Back] {
            let Some(group) = end.of(&self.groups) else { return false };
            match step {
                1 => prefetch(group),
                2 => prefetch(group.pages.as_ptr()),
                3 => end.of(&group.pages).into_iter().for_each(|page| prefetch(page)),
                _ => end.of(&group.pages).into_iter().for_each(Page::prefetch_ends),
            }
        }
        step < 4
    }

    #[cfg(test)]
    pub fn groups(&self) -> impl Iterator<Item = &VecDeque<Page>> {
        self.groups.iter().map(|group| &*group.pages)
    }
}

/// Writing at the ends.
impl Paged {
    #[inline(always)]
    pub fn push(&mut self, end: End, element: &[u8]) {
        if let Some(group) = end.of_mut(&mut self.groups)
            && let Some(page) = end.of_mut(Arc::make_mut(&mut group.pages))
            && !is_huge(element)
            && page.try_push(end, element)
        {
            group.len += 1;
        } else {
            self.push_with_room(end, element);
        }
        self.len += 1;
        self.used += cost(element);
    }

    /// Pushes at the back. An element that needs room makes it as usual, and those after it fill it.
    pub fn append(&mut self, mut elements: Items<'_>) {
        while let Some(element) = elements.next() {
            self.push(End::Back, element);
            let group = self.groups.back_mut().expect("it was just pushed to");
            let page = Arc::make_mut(&mut group.pages).back_mut().expect("no group is empty");
            let run = elements.take_plain(page.back_gap(), 1);
            page.append(&run);
            group.len += run.len();
            self.len += run.len();
            self.used += run.size();
        }
    }

    #[inline(never)]
    fn push_with_room(&mut self, end: End, element: &[u8]) {
        if let Some(group) = end.of_mut(&mut self.groups) {
            let pages = Arc::make_mut(&mut group.pages);
            let page = end.of_mut(pages).expect("no group is empty");
            if let Some(capacity) = sizing::next_capacity(page, element, self.used) {
                group.len += 1;
                return page.push_within(capacity, end, element);
            }
            page.shrink_below(4);
            if pages.len() < GROUP {
                group.len += 1;
                return end.push(pages, first_page(end, element));
            }
        }
        end.push(&mut self.groups, Group::of([first_page(end, element)].into()));
    }

    /// Drops `count` elements, which the list must have.
    #[inline(always)]
    pub fn discard(&mut self, end: End, mut count: usize) {
        self.len -= count;
        while count > 0 {
            let group = end.of_mut(&mut self.groups).expect("the elements exist");
            if group.len <= count {
                count -= group.len;
                self.discard_group(end);
                continue;
            }
            let pages = Arc::make_mut(&mut group.pages);
            let page = end.of_mut(pages).expect("no group is empty");
            let dropped = count.min(page.len());
            self.used -= page.used();
            if dropped == page.len() {
                end.pop(pages);
            } else {
                page.discard(end, dropped);
                self.used += page.used();
            }
            group.len -= dropped;
            count -= dropped;
        }
    }

    #[inline(never)]
    fn discard_group(&mut self, end: End) {
        self.used -= end.pop(&mut self.groups).map_or(0, |group| group.used());
        release_slack(&mut self.groups);
    }
}

/// Writing in the middle.
impl Paged {
    /// Puts `element` before the one at `index`, or in its place.
    pub fn put(&mut self, index: usize, replace: bool, element: &[u8]) {
        let at = self.locate(index);
        let range = at.index..at.index + usize::from(replace);
        let group = &mut self.groups[at.group];
        let pages = Arc::make_mut(&mut group.pages);
        let page = &mut pages[at.page];
        let freed = page.items().slice(range.clone()).next().map_or(0, cost);
        self.used = self.used + cost(element) - freed;
        self.len += usize::from(!replace);
        group.len += usize::from(!replace);

        let fits = page.used() + cost(element) - freed <= page.capacity().max(FULL);
        if fits && !is_huge(element) && !holds_huge(page) {
            page.splice(range, Some(element));
            if cost(element) >= freed {
                return;
            }
            page.shrink_below(3);
        } else {
            let whole = std::mem::replace(page, first_page(End::Back, element));
            page.shrink_below(4);
            let part = |range: Range<usize>| match range.len() {
                0 => None,
                len if len == whole.len() => Some(whole.clone()),
                _ => Some(Page::of_runs(&[whole.items().slice(range)])),
            };
            if let Some(after) = part(range.end..whole.len()) {
                pages.insert(at.page + 1, after);
            }
            if let Some(before) = part(0..range.start) {
                pages.insert(at.page, before);
            }
        }
        merge_pages(pages, at.page..at.page + 3);
        self.regroup(at.group..at.group + 1);
    }

    /// Removes the `most` elements that equal `needle` nearest to an end, and counts them.
    pub fn remove(&mut self, needle: &[u8], from: End, most: usize) -> usize {
        let (mut removed, mut touched) = (0, None::<Range<usize>>);
        for number in from.indexes(self.groups.len()) {
            let (group, mut edited) = (&mut self.groups[number], None);
            for page in from.indexes(group.pages.len()) {
                if removed == most {
                    break;
                }
                let run = group.pages[page].items();
                if let Some(matches) = Matches::find(run, needle, from, most - removed) {
                    let pages = Arc::make_mut(&mut group.pages);
                    pages[page].remove(&matches);
                    pages[page].shrink_below(3);
                    group.len -= matches.count;
                    removed += matches.count;
                    cover(&mut edited, page);
                }
            }
            if let Some(edited) = edited {
                merge_pages(Arc::make_mut(&mut group.pages), edited);
                cover(&mut touched, number);
            }
            if removed == most {
                break;
            }
        }
        self.len -= removed;
        self.used -= removed * cost(needle);
        touched.into_iter().for_each(|touched| self.regroup(touched));
        removed
    }

    /// Splits, merges and drops groups after those in `range` have gained or lost pages.
    fn regroup(&mut self, range: Range<usize>) {
        for number in (range.start..self.groups.len().min(range.end + 1)).rev() {
            let pages = self.groups[number].pages.len();
            if pages > GROUP {
                let group = &mut self.groups[number];
                let earlier = Arc::make_mut(&mut group.pages);
                let later = Group::of(earlier.split_off(pages / 2));
                earlier.shrink_to(GROUP);
                group.len -= later.len;
                self.groups.insert(number + 1, later);
            } else if pages == 0 {
                self.groups.remove(number);
            } else if number > 0 && self.groups[number - 1].pages.len() + pages <= GROUP / 2 {
                let later = self.groups.remove(number).expect("it exists");
                let group = &mut self.groups[number - 1];
                let pages = Arc::make_mut(&mut group.pages);
                let seam = pages.len();
                pages.extend(later.pages.iter().cloned());
                merge_pages(pages, seam..seam);
                group.len += later.len;
            }
        }
        release_slack(&mut self.groups);
    }
}

fn first_page(end: End, element: &[u8]) -> Page {
    let capacity = sizing::first_capacity(element);
    let mut page = Page::with_capacity(capacity);
    page.push_within(capacity, end, element);
    page
}

/// Drops the empty pages in `range`, and merges the small ones with their neighbours.
fn merge_pages(pages: &mut VecDeque<Page>, range: Range<usize>) {
    for number in (range.start..pages.len().min(range.end + 1)).rev() {
        if pages[number].is_empty() {
            pages.remove(number);
        }
    }
    for number in (range.start.max(1)..pages.len().min(range.end + 1)).rev() {
        let (earlier, later) = (&pages[number - 1], &pages[number]);
        if should_merge(earlier, later) {
            pages[number - 1] = Page::of_runs(&[earlier.items(), later.items()]);
            pages.remove(number);
        }
    }
    release_slack(pages);
}

fn cover(range: &mut Option<Range<usize>>, index: usize) {
    let range = range.get_or_insert(index..index);
    *range = range.start.min(index)..range.end.max(index + 1);
}

fn release_slack<T>(parts: &mut VecDeque<T>) {
    if parts.len() < parts.capacity() / 4 {
        parts.shrink_to(parts.len() * 2);
    }
}
