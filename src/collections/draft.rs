//! Gathering items in the layout of a packed run, so that they reach a run or a page as one copy.
//!
//! ```text
//! item 0 | item 1 | ... | gap | ... | code 1 | code 0
//! ```

use super::packed::{Items, WIDE, code_of, store, stored_len};

/// For a small collection, growing step by step would cost more than filling.
const FIRST_CAPACITY: usize = 1024;

/// Any number of items, which can only be added at the end.
#[derive(Debug, Default)]
pub struct Draft {
    buffer: Vec<u8>,
    data_end: usize,
    codes_start: usize,
}

impl Draft {
    #[inline]
    pub fn items(&self) -> Items<'_> {
        Items::of_parts(&self.buffer[..self.data_end], &self.buffer[self.codes_start..])
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.buffer.len() - self.codes_start
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The bytes that the items and their codes take.
    #[inline]
    pub fn size(&self) -> usize {
        self.data_end + self.len()
    }

    /// The item must be shorter than 4 GiB.
    #[inline(always)]
    pub fn push(&mut self, item: &[u8]) {
        let stored = stored_len(item);
        if stored >= self.codes_start - self.data_end {
            *self = std::mem::take(self).grown(stored + 1);
        }
        let gap = &mut self.buffer[self.data_end..self.codes_start];
        (self.data_end, self.codes_start) = (self.data_end + stored, self.codes_start - 1);
        gap[gap.len() - 1] = code_of(item);
        store(item, &mut gap[..stored]);
    }

    /// Pushes what `next` gives, for as long as that needs no more room. Each item is the start
    /// of a longer run of bytes, which is cheaper to copy whole.
    #[inline(always)]
    pub fn push_short<'a>(&mut self, mut next: impl FnMut() -> Option<(&'a [u8; WIDE], u8)>) {
        let (mut gap, mut count) = (&mut self.buffer[self.data_end..self.codes_start], 0);
        while gap.len() > WIDE
            && let Some((bytes, len)) = next()
        {
            let (code, rest) = gap.split_last_mut().expect("it is not empty");
            rest[..WIDE].copy_from_slice(bytes);
            (*code, gap, count) = (len, &mut rest[bytes[..len.into()].len()..], count + 1);
        }
        self.codes_start -= count;
        self.data_end = self.codes_start - gap.len();
    }

    #[cold]
    fn grown(self, extra: usize) -> Self {
        let capacity = (self.size() + extra).max(2 * self.buffer.len()).max(FIRST_CAPACITY);
        let (mut buffer, (data, codes)) = (vec![0; capacity], self.items().parts());
        let codes_start = capacity - codes.len();
        buffer[..data.len()].copy_from_slice(data);
        buffer[codes_start..].copy_from_slice(codes);
        Self { buffer, data_end: data.len(), codes_start }
    }

    /// Keeps the buffer for reuse, unless it is large.
    #[inline]
    pub fn clear(&mut self) {
        const LARGEST_KEPT: usize = 1 << 20;
        if self.buffer.len() > LARGEST_KEPT {
            self.buffer = Vec::new();
        }
        (self.data_end, self.codes_start) = (0, self.buffer.len());
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;
    use crate::collections::packed::Packed;

    #[test]
    fn it_gives_the_run_that_its_items_would() {
        let (mut rng, mut draft) = (SmallRng::seed_from_u64(1), Draft::default());
        for _ in 0..200 {
            let mut item = || {
                let len = [0, 1, 14, 14, 239, 240, 1023, 3840].choose(&mut rng).unwrap();
                vec![rng.random(); *len]
            };
            let model: Vec<Vec<u8>> = (0..item().len() % 37).map(|_| item()).collect();
            draft.clear();
            model.iter().for_each(|item| draft.push(item));
            let (mut rest, room) = (draft.items(), rng.random_range(0..600));
            let front = rest.take_plain(room, 1);
            assert!(front.size() <= room);
            let next = rest.clone().next();
            assert!(next.is_none_or(|it| it.len() >= 240 || front.size() + it.len() >= room));
            let expected: Packed = model.iter().map(Vec::as_slice).collect();
            assert_eq!(Packed::of_runs(&[front, rest]).run(), expected.run());
        }
    }
}
