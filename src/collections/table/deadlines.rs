//! Finding the entries that are due without looking at the others.
//!
//! The table, each page and each chunk know a time before which none of their entries is due.
//! Removing an entry leaves these bounds too early, and the next search corrects them.

use super::Table;
use super::page::{NEVER, Page};

#[derive(Clone, Debug)]
pub struct Deadlines {
    /// By page number. Pages past the end have no deadlines.
    by_page: Vec<i64>,
    earliest: i64,
    /// Where the next search starts, so that every page gets its turn.
    next_page: usize,
    count: usize,
    sum: i128,
}

impl Default for Deadlines {
    fn default() -> Self {
        Self { by_page: Vec::new(), earliest: NEVER, next_page: 0, count: 0, sum: 0 }
    }
}

impl Deadlines {
    #[inline(always)]
    pub fn add<T, const META: usize>(
        &mut self,
        deadline: Option<i64>,
        number: usize,
        page: &mut Page<T, META>,
        offset: u16,
    ) {
        let Some(deadline) = deadline else { return };
        self.count += 1;
        self.sum += i128::from(deadline);
        if page.note_deadline(offset, deadline) {
            let known = self.by_page.get(number).copied().unwrap_or(NEVER);
            self.set_earliest(number, deadline.min(known));
        }
    }

    #[inline(always)]
    pub fn remove(&mut self, deadline: Option<i64>) {
        if let Some(deadline) = deadline {
            self.count -= 1;
            self.sum -= i128::from(deadline);
        }
    }

    pub fn set_earliest(&mut self, number: usize, earliest: i64) {
        if number >= self.by_page.len() {
            if earliest == NEVER {
                return;
            }
            self.by_page.resize(number + 1, NEVER);
        }
        self.by_page[number] = earliest;
        self.earliest = self.earliest.min(earliest);
    }

    pub fn truncate(&mut self, pages: usize) {
        self.by_page.truncate(pages);
    }

    fn next_due_page(&mut self, now: i64) -> Option<usize> {
        if self.earliest >= now {
            return None;
        }
        let start = self.next_page.min(self.by_page.len());
        let due =
            (start..self.by_page.len()).chain(0..start).find(|&page| self.by_page[page] < now);
        match due {
            Some(page) => self.next_page = page + 1,
            None => self.earliest = self.by_page.iter().copied().min().unwrap_or(NEVER),
        }
        due
    }
}

impl<T: Clone, const META: usize> Table<T, META> {
    /// How many entries have a deadline.
    pub fn deadline_count(&self) -> usize {
        self.deadlines.count
    }

    /// A time before which no entry is due, unless none has a deadline.
    #[inline]
    pub fn earliest_deadline(&self) -> Option<i64> {
        (self.deadlines.count > 0).then_some(self.deadlines.earliest)
    }

    /// How many entries have a deadline before `now`. Only pages that may have one are read.
    pub fn count_due(&self, now: i64) -> usize {
        if self.deadlines.earliest >= now {
            return 0;
        }
        let mut due = 0;
        for (number, _) in self.deadlines.by_page.iter().enumerate().filter(|(_, at)| **at < now) {
            self.visit_page(self.pages[number].first_hash, true, |record| {
                due += usize::from(record.deadline().is_some_and(|deadline| deadline < now));
            });
        }
        due
    }

    pub fn mean_deadline(&self) -> Option<i64> {
        self.deadlines.sum.checked_div(self.deadlines.count as i128).map(|mean| mean as i64)
    }

    /// Reports the keys of one page whose deadline is before `now`, which the caller must then
    /// remove. Returns false once no page is left to look at.
    pub fn take_due(&mut self, now: i64, mut report: impl FnMut(&[u8])) -> bool {
        let Some(number) = self.deadlines.next_due_page(now) else { return false };
        let page = self.pages.make_mut(number);
        page.take_due(now, &mut report);
        self.deadlines.set_earliest(number, page.earliest());
        true
    }
}
