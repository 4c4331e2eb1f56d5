//! Pipelines encoded ahead of time, so that sending one is a single write.

use std::ops::Range;

use super::template::Template;

/// Four draws for each key reach 98% of the keys.
const SWEEPS: u64 = 4;
const MAX_STEPS: u64 = 4_000_000;
const MAX_BYTES: usize = 512 << 20;

pub struct Pool {
    bytes: Vec<u8>,
    /// Where each pipeline starts, and then where the last one ends.
    offsets: Vec<usize>,
    tail: Vec<u8>,
    depth: usize,
    commands: usize,
}

pub struct Pipeline<'a> {
    /// To be sent one after the other.
    pub parts: [&'a [u8]; 2],
    pub commands: usize,
}

impl Pool {
    /// Exactly `steps` steps of the template, to be sent once.
    pub fn exact(template: &str, depth: usize, steps: u64) -> Pool {
        Pool::span(template, depth, 0..steps)
    }

    /// Like `exact`, for the steps with these numbers.
    pub fn span(template: &str, depth: usize, steps: Range<u64>) -> Pool {
        let template = Template::parse(template).starting_at(steps.start);
        Pool::encode(template, depth, steps.end - steps.start, usize::MAX)
    }

    /// Enough steps to spread over the template's keys, to be sent round and round.
    pub fn cyclic(template: &str, depth: usize) -> Pool {
        let template = Template::parse(template);
        let steps = template.steps_per_sweep().saturating_mul(SWEEPS).min(MAX_STEPS);
        Pool::encode(template, depth, steps.next_multiple_of(depth as u64), MAX_BYTES)
    }

    fn encode(mut template: Template, depth: usize, steps: u64, max_bytes: usize) -> Pool {
        let per_step = template.commands_per_step();
        let tail = template.tail().to_vec();
        assert!(depth.is_multiple_of(per_step), "a pipeline must hold whole steps");
        assert!(tail.is_empty() || depth == per_step, "a pipeline can have only one tail");
        let mut pool = Pool { bytes: Vec::new(), offsets: vec![0], tail, depth, commands: 0 };
        let commands = steps as usize * per_step;
        while pool.commands < commands && pool.bytes.len() < max_bytes {
            let end = commands.min(pool.commands + depth);
            while pool.commands < end {
                template.encode_step(&mut pool.bytes);
                pool.commands += per_step;
            }
            pool.offsets.push(pool.bytes.len());
        }
        pool
    }

    pub fn pipelines(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn pipeline(&self, index: usize) -> Pipeline<'_> {
        Pipeline {
            parts: [&self.bytes[self.offsets[index]..self.offsets[index + 1]], &self.tail],
            commands: self.depth.min(self.commands - index * self.depth),
        }
    }
}
