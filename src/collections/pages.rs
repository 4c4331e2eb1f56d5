//! Numbered pages that clones share until one of them writes.

use std::ops::Index;

use triomphe::Arc;

use super::value::Step;

const GROUP: usize = 256;

/// The contents, if this was the only reference to them.
pub fn unshared<T>(reference: Arc<T>) -> Option<T> {
    Arc::try_unwrap(reference).ok()
}

/// A vector of reference-counted pages under a two-level directory.
///
/// A clone costs one reference per 256 pages. The first write to a shared page copies that page
/// and its group of references.
#[derive(Debug)]
pub struct Pages<T> {
    groups: Vec<Arc<Vec<Arc<T>>>>,
}

impl<T> Default for Pages<T> {
    fn default() -> Self {
        Self { groups: Vec::new() }
    }
}

impl<T> Clone for Pages<T> {
    fn clone(&self) -> Self {
        Self { groups: self.groups.clone() }
    }
}

impl<T> Pages<T> {
    #[inline]
    pub fn len(&self) -> usize {
        self.groups.last().map_or(0, |last| (self.groups.len() - 1) * GROUP + last.len())
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    #[inline]
    pub fn get(&self, number: usize) -> Option<&T> {
        self.groups.get(number / GROUP)?.get(number % GROUP).map(|page| &**page)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> {
        self.groups.iter().flat_map(|group| group.iter().map(|page| &**page))
    }

    /// Adds a page and returns its number.
    pub fn push(&mut self, page: T) -> usize {
        let number = self.len();
        if number.is_multiple_of(GROUP) {
            if number == 0 {
                self.groups.reserve_exact(1);
            }
            self.groups.push(Arc::new(Vec::new()));
        }
        Arc::make_mut(&mut self.groups[number / GROUP]).push(Arc::new(page));
        number
    }

    /// Drops a page. The last page takes over its number.
    pub fn swap_remove(&mut self, number: usize) {
        let group = Arc::make_mut(self.groups.last_mut().expect("the page exists"));
        let last = group.pop().expect("no group is empty");
        if group.is_empty() {
            self.groups.pop();
        }
        if number != self.len() {
            *self.reference_mut(number) = last;
        }
    }

    /// Gives `dismantle` each page that no clone shares, with a step after it.
    pub fn dismantle(self, step: Step<'_>, dismantle: impl Fn(T, Step<'_>)) {
        for page in self.groups.into_iter().filter_map(unshared).flatten().filter_map(unshared) {
            dismantle(page, step);
            step();
        }
    }

    /// Estimates the sum of `measure` over all pages from a few evenly spread ones.
    pub fn estimate(&self, measure: impl Fn(&T) -> usize) -> usize {
        const SAMPLES: usize = 12;
        let (len, samples) = (self.len(), self.len().min(SAMPLES));
        let sum: usize = (0..samples).map(|sample| measure(&self[sample * len / samples])).sum();
        (sum * len).checked_div(samples).unwrap_or(0)
    }

    #[inline]
    fn reference_mut(&mut self, number: usize) -> &mut Arc<T> {
        &mut Arc::make_mut(&mut self.groups[number / GROUP])[number % GROUP]
    }
}

impl<T: Clone> Pages<T> {
    /// The page, copied first if a clone shares it.
    #[inline]
    pub fn make_mut(&mut self, number: usize) -> &mut T {
        Arc::make_mut(self.reference_mut(number))
    }
}

impl<T> Index<usize> for Pages<T> {
    type Output = T;

    #[inline]
    fn index(&self, number: usize) -> &T {
        &self.groups[number / GROUP][number % GROUP]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbered(count: usize) -> Pages<usize> {
        let mut pages = Pages::default();
        for number in 0..count {
            assert_eq!(pages.push(number), number);
        }
        pages
    }

    #[test]
    fn a_write_copies_only_its_own_page() {
        let mut pages = numbered(1000);
        let frozen = pages.clone();
        *pages.make_mut(300) = 0;
        assert!(frozen.iter().copied().eq(0..1000));
        let copied: Vec<_> = (0..1000).filter(|&n| !std::ptr::eq(&pages[n], &frozen[n])).collect();
        assert_eq!(copied, [300]);
    }

    #[test]
    fn dismantling_leaves_the_pages_of_a_clone() {
        let (mut pages, taken) = (numbered(600), std::cell::RefCell::new(Vec::new()));
        let frozen = pages.clone();
        *pages.make_mut(300) = 7;
        pages.dismantle(&|| {}, |page, _| taken.borrow_mut().push(page));
        assert_eq!(taken.into_inner(), [7]);
        assert!(frozen.iter().copied().eq(0..600));
    }

    #[test]
    fn removal_matches_a_vector() {
        let (mut pages, mut model) = (numbered(600), Vec::from_iter(0..600));
        while !model.is_empty() {
            let number = 7919 % model.len();
            pages.swap_remove(number);
            model.swap_remove(number);
            assert!(pages.iter().eq(&model));
            assert_eq!(pages.len(), model.len());
        }
        assert!(pages.is_empty());
    }
}
