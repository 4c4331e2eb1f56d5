//! Consecutive elements in one buffer, with room to push and pop at both ends.
//!
//! ```text
//! front gap | element 0 | element 1 | ... | back gap | ... | code 1 | code 0 | code gap
//! ```
//!
//! Elements and codes are as in a packed run. A push at the back takes both from the back gap; one
//! at the front takes from the two outer gaps. A pop only widens gaps, so it never writes to the
//! buffer, which clones share.

use std::ops::Range;

use triomphe::Arc;

use super::End;
use super::matches::Matches;
use crate::collections::packed::{Items, code_of, store, stored_len};
use crate::memory::{prefetch, size_class};

/// The reference count, which is part of the buffer's allocation.
const COUNTER: usize = size_of::<usize>();

#[derive(Clone, Debug)]
pub struct Page {
    buffer: Arc<[u8]>,
    front_gap: u32,
    back_gap: u32,
    code_gap: u32,
    len: u16,
    /// The end that last ran out of room.
    growing: End,
}

/// The bytes that an element takes in a page.
#[inline]
pub fn cost(element: &[u8]) -> usize {
    stored_len(element) + 1
}

/// The least capacity of at least `bytes` that leaves nothing of its allocation unused.
#[inline]
pub fn snug(bytes: usize) -> usize {
    size_class(bytes + COUNTER) - COUNTER
}

/// A copy fills whole cache lines without reading them first, which a loop of stores does not.
fn zeros(len: usize) -> Arc<[u8]> {
    static ZEROS: [u8; 16 << 10] = [0; _];
    ZEROS.get(..len).map_or_else(|| std::iter::repeat_n(0, len).collect(), Arc::from)
}

impl Page {
    /// An empty page with all of its room at the back.
    pub fn with_capacity(capacity: usize) -> Self {
        Self {
            buffer: zeros(capacity),
            front_gap: 0,
            back_gap: u32::try_from(capacity).expect("elements are below 4 GiB"),
            code_gap: 0,
            len: 0,
            growing: End::Back,
        }
    }

    /// A copy of some runs, one after the other, in the least allocation that holds them.
    pub fn of_runs(runs: &[Items<'_>]) -> Self {
        let mut page = Self::with_capacity(snug(runs.iter().map(Items::size).sum()));
        runs.iter().for_each(|run| page.append(run));
        page
    }

    /// How many bytes [`Self::append`] can take.
    pub fn back_gap(&self) -> usize {
        self.back_gap as usize
    }

    pub fn append(&mut self, run: &Items<'_>) {
        let (data, codes) = run.parts();
        let (data_end, codes_start) = (self.data().end, self.codes().start);
        let gap = &mut self.bytes_mut()[data_end..codes_start];
        let (for_data, for_codes) = gap.split_at_mut(gap.len() - codes.len());
        for_data[..data.len()].copy_from_slice(data);
        for_codes.copy_from_slice(codes);
        self.back_gap -= run.size() as u32;
        self.len += codes.len() as u16;
    }

    #[inline]
    pub fn len(&self) -> usize {
        usize::from(self.len)
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub fn capacity(&self) -> usize {
        self.buffer.len()
    }

    /// The sum of the elements' costs.
    #[inline]
    pub fn used(&self) -> usize {
        self.data().len() + self.len()
    }

    #[inline(always)]
    pub fn items(&self) -> Items<'_> {
        Items::of_parts(&self.buffer[self.data()], &self.buffer[self.codes()])
    }

    #[inline(always)]
    fn codes(&self) -> Range<usize> {
        let end = self.capacity() - self.code_gap as usize;
        end - self.len()..end
    }

    #[inline(always)]
    fn data(&self) -> Range<usize> {
        self.front_gap as usize..self.codes().start - self.back_gap as usize
    }

    /// The buffer, copied first if a clone shares it.
    #[inline(always)]
    fn bytes_mut(&mut self) -> &mut [u8] {
        if !self.buffer.is_unique() {
            self.buffer = Arc::from(&self.buffer[..]);
        }
        Arc::get_mut(&mut self.buffer).expect("it is not shared")
    }

    /// Adds an element if the gaps at that end have room for it as they are.
    #[inline(always)]
    pub fn try_push(&mut self, end: End, element: &[u8]) -> bool {
        let (stored, data, codes) = (stored_len(element), self.data(), self.codes());
        let (start, code_at) = match end {
            End::Front if stored <= data.start && self.code_gap > 0 => {
                self.front_gap -= stored as u32;
                self.code_gap -= 1;
                (data.start - stored, codes.end)
            }
            End::Back if stored < self.back_gap as usize => {
                self.back_gap -= stored as u32 + 1;
                (data.end, codes.start - 1)
            }
            _ => return false,
        };
        self.len += 1;
        let bytes = self.bytes_mut();
        bytes[code_at] = code_of(element);
        store(element, &mut bytes[start..start + stored]);
        true
    }

    /// Adds an element after moving the contents to suit that end, in a page of `capacity`.
    pub fn push_within(&mut self, capacity: usize, end: End, element: &[u8]) {
        let needed = self.used() + cost(element);
        let spare = capacity - needed;
        // Pushes that alternate between the ends would otherwise move everything each time.
        let own = if self.growing == end || self.is_empty() { spare } else { spare / 2 };
        let (for_front, pending) = match end {
            End::Front => (own, (stored_len(element), 1)),
            End::Back => (spare - own, (0, 0)),
        };
        // Later elements are expected to be as long as those so far.
        let codes = for_front * (self.len() + 1) / needed;
        self.arrange(capacity, for_front - codes + pending.0, codes + pending.1);
        self.growing = end;
        assert!(self.try_push(end, element));
    }

    /// The capacity for `needed` bytes with enough to spare that moves are rare.
    pub fn roomy_capacity(&self, needed: usize) -> usize {
        self.capacity().max(snug(needed + needed / 16))
    }

    fn arrange(&mut self, capacity: usize, front_gap: usize, code_gap: usize) {
        let (data, codes) = (self.data(), self.codes());
        let codes_start = capacity - code_gap - codes.len();
        if capacity != self.capacity() {
            let old = std::mem::replace(&mut self.buffer, Self::with_capacity(capacity).buffer);
            let bytes = self.bytes_mut();
            bytes[front_gap..][..data.len()].copy_from_slice(&old[data.clone()]);
            bytes[codes_start..][..codes.len()].copy_from_slice(&old[codes]);
        } else if front_gap <= data.start {
            self.bytes_mut().copy_within(data.clone(), front_gap);
            self.bytes_mut().copy_within(codes, codes_start);
        } else {
            self.bytes_mut().copy_within(codes, codes_start);
            self.bytes_mut().copy_within(data.clone(), front_gap);
        }
        self.front_gap = front_gap as u32;
        self.back_gap = (codes_start - front_gap - data.len()) as u32;
        self.code_gap = code_gap as u32;
    }

    /// Moves to the least allocation that holds the contents, if they take under `quarters` of four.
    #[inline]
    pub fn shrink_below(&mut self, quarters: usize) {
        let used = self.used();
        if used * 4 < self.capacity() * quarters && used > 0 && snug(used) < self.capacity() {
            self.arrange(snug(used), 0, 0);
        }
    }

    /// Drops `count` elements, which the page must have.
    #[inline(always)]
    pub fn discard(&mut self, end: End, count: usize) {
        let mut items = self.items();
        match (end, count) {
            (End::Front, 1) => _ = items.next(),
            (End::Back, 1) => _ = items.next_back(),
            (End::Front, _) => items.advance(count),
            (End::Back, _) => items.advance_back(count),
        }
        let freed = self.data().len() - items.parts().0.len();
        self.len -= count as u16;
        match end {
            End::Front => {
                self.front_gap += freed as u32;
                self.code_gap += count as u32;
            }
            End::Back => self.back_gap += (freed + count) as u32,
        }
    }

    /// Replaces the elements in `range` with `element`, if any, and grows if it must.
    pub fn splice(&mut self, range: Range<usize>, element: Option<&[u8]>) {
        let old = self.items().slice(range.clone());
        let (after, removed) = (self.len() - range.end, old.parts().0.len());
        let offset = self.data().len() - self.items().resume(old.spot()).parts().0.len();
        let (stored, added) = element.map_or((0, 0), |element| (stored_len(element), 1));
        let (gained, lost) = (stored + added, removed + range.len());
        if gained > lost + self.back_gap as usize {
            self.arrange(self.capacity().max(snug(self.used() + gained - lost)), 0, 0);
        }
        let (data, codes) = (self.data(), self.codes());
        let (start, codes_start) = (data.start + offset, codes.start + range.len() - added);
        let bytes = self.bytes_mut();
        // What moves away from the back gap goes first, since the other may need its place.
        let later_codes = codes.start..codes.start + after;
        if added < range.len() {
            bytes.copy_within(later_codes.clone(), codes_start);
        }
        if stored != removed {
            bytes.copy_within(start + removed..data.end, start + stored);
        }
        if added > range.len() {
            bytes.copy_within(later_codes, codes_start);
        }
        if let Some(element) = element {
            bytes[codes_start + after] = code_of(element);
            store(element, &mut bytes[start..start + stored]);
        }
        self.back_gap = (self.back_gap as usize + lost - gained) as u32;
        self.len = (self.len() + added - range.len()) as u16;
    }

    pub fn remove(&mut self, matches: &Matches<'_>) {
        if matches.count == self.len() {
            self.discard(End::Back, matches.count);
        } else if matches.count == matches.span.len() {
            self.splice(matches.span.clone(), None);
        } else {
            let capacity = snug(self.used() - matches.count * cost(matches.needle));
            let mut kept = Self::with_capacity(capacity);
            matches.others(self.items()).for_each(|other| assert!(kept.try_push(End::Back, other)));
            *self = kept;
        }
    }

    /// Starts loading what a push or pop at either end touches.
    #[inline]
    pub fn prefetch_ends(&self) {
        const NEAR: isize = 40;
        let (base, data, codes) = (self.buffer.as_ptr().cast::<u8>(), self.data(), self.codes());
        for edge in [data.start, data.end] {
            for distance in [-NEAR, 0, NEAR] {
                prefetch(base.wrapping_add(edge).wrapping_offset(distance));
            }
        }
        prefetch(base.wrapping_sub(COUNTER));
        prefetch(base.wrapping_add(codes.start));
        prefetch(base.wrapping_add(codes.end - 1));
    }
}
