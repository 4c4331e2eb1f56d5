//! The latest part of the replicas' stream, held once for all of them.

use std::collections::VecDeque;

use bytes::{Bytes, BytesMut};

use crate::resp::Output;

const BLOCK: usize = 64 << 10;

#[derive(Debug)]
pub struct Backlog {
    /// Each with the offset at which it starts.
    blocks: VecDeque<(u64, Bytes)>,
    /// The block that is being filled.
    tail: BytesMut,
    end: u64,
}

impl Backlog {
    pub fn starting_at(offset: u64) -> Self {
        Self { blocks: VecDeque::new(), tail: BytesMut::new(), end: offset }
    }

    pub fn start(&self) -> u64 {
        self.blocks.front().map_or(self.tail_start(), |(start, _)| *start)
    }

    pub fn end(&self) -> u64 {
        self.end
    }

    pub fn size(&self) -> usize {
        (self.end - self.start()) as usize
    }

    /// Whether a reader can go on from `offset`.
    pub fn holds(&self, offset: u64) -> bool {
        (self.start()..=self.end).contains(&offset)
    }

    fn tail_start(&self) -> u64 {
        self.end - self.tail.len() as u64
    }

    pub fn append(&mut self, stream: &Output) {
        for (mut own, shared) in stream.parts() {
            while !own.is_empty() {
                if self.tail.len() == self.tail.capacity() {
                    self.seal();
                    self.tail = BytesMut::with_capacity(BLOCK);
                }
                let count = own.len().min(self.tail.capacity() - self.tail.len());
                self.tail.extend_from_slice(own.split_off(..count).expect("it is that long"));
                self.end += count as u64;
            }
            if let Some(large) = shared {
                self.seal();
                self.blocks.push_back((self.end, large.clone()));
                self.end += large.len() as u64;
            }
        }
    }

    fn seal(&mut self) {
        if !self.tail.is_empty() {
            self.blocks.push_back((self.tail_start(), self.tail.split().freeze()));
        }
    }

    /// Adds up to `most` bytes from `offset`, which it holds, and returns the offset after them.
    pub fn read(&self, mut offset: u64, most: usize, out: &mut Output) -> u64 {
        let stop = self.end.min(offset + most as u64);
        let first = self.blocks.partition_point(|(at, block)| at + block.len() as u64 <= offset);
        for (start, block) in self.blocks.range(first..).take_while(|(start, _)| *start < stop) {
            let end = stop.min(start + block.len() as u64);
            out.share(block.slice((offset - start) as usize..(end - start) as usize));
            offset = end;
        }
        if offset < stop {
            let start = self.tail_start();
            out.copy(&self.tail[(offset - start) as usize..(stop - start) as usize]);
        }
        stop
    }

    /// Removes the blocks that end by `offset`.
    pub fn take_before(&mut self, offset: u64) -> Vec<(u64, Bytes)> {
        let count = self.blocks.partition_point(|(at, block)| at + block.len() as u64 <= offset);
        self.blocks.drain(..count).collect()
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn any_range_that_it_holds_reads_as_it_was_appended() {
        let (mut rng, mut model) = (SmallRng::seed_from_u64(1), vec![0; 7]);
        let mut backlog = Backlog::starting_at(7);
        for round in 0..400 {
            let mut stream = Output::default();
            for part in 0..rng.random_range(0..4) {
                let bytes = vec![(round + part) as u8; rng.random_range(0..BLOCK / 2)];
                model.extend(&bytes);
                if rng.random_ratio(1, 4) {
                    stream.share(bytes.into())
                } else {
                    stream.copy(&bytes)
                }
            }
            backlog.append(&stream);
            let kept = model.len().saturating_sub(3 * BLOCK).max(7) as u64;
            backlog.take_before(kept);
            assert!(backlog.holds(kept) && backlog.size() < 4 * BLOCK);

            let from = rng.random_range(backlog.start()..=backlog.end());
            let (most, mut out) = (rng.random_range(0..2 * BLOCK), Output::default());
            let to = backlog.read(from, most, &mut out) as usize;
            assert_eq!(to, model.len().min(from as usize + most));
            assert!(out.take_bytes() == model[from as usize..to]);
        }
    }
}
