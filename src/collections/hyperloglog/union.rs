//! The registers of several HyperLogLogs together.

use multiversion::multiversion;

use super::dense::{self, GROUPS, Planes};
use super::{Corrupt, REGISTERS, Sketch, estimate, sparse};

#[repr(C, align(64))]
pub struct Union {
    planes: Planes,
    has_dense: bool,
}

impl Default for Union {
    #[inline]
    fn default() -> Self {
        Self { planes: [[0; GROUPS]; 4], has_dense: false }
    }
}

impl Union {
    pub fn include(&mut self, sketch: Sketch<'_>) -> Result<(), Corrupt> {
        if sketch.is_dense() {
            self.has_dense = true;
            dense::fold_into(&mut self.planes, sketch.body());
            return Ok(());
        }
        let mut first = 0;
        for run in sparse::runs(sketch.body()) {
            let end = first + run.len;
            if end > REGISTERS {
                return Err(Corrupt);
            }
            // Raising one register to zero is cheaper than a branch that is hard to predict.
            let raised = if run.value == 0 { 1 } else { run.len };
            for index in first..first + raised {
                let register = &mut self.planes[index % 4][index / 4];
                *register = run.value.max(*register);
            }
            first = end;
        }
        if first == REGISTERS { Ok(()) } else { Err(Corrupt) }
    }

    pub fn estimate(&self) -> i64 {
        let registers = self.planes.as_flattened();
        let (highest, zeros, weights) = tally(registers);
        if highest <= estimate::HIGHEST_EXACT {
            return estimate::of_weights(weights, zeros.into());
        }
        let mut histogram = [0; 64];
        registers.iter().for_each(|&value| histogram[usize::from(value)] += 1);
        estimate::of(&histogram)
    }

    pub fn registers(&self) -> impl ExactSizeIterator<Item = u8> {
        (0..REGISTERS).map(|index| self.planes[index % 4][index / 4])
    }

    /// Each register that is not zero, in order, with its index.
    pub(super) fn used(&self) -> impl Iterator<Item = (usize, u8)> {
        const BLOCK: usize = 8;
        let blocks = self.planes.each_ref().map(|plane| plane.as_chunks::<BLOCK>().0);
        (0..GROUPS / BLOCK).flat_map(move |block| {
            // A byte for each group, so that runs of zeros are passed without a look at each.
            let mut groups = blocks.iter().fold(0, |all, it| all | u64::from_le_bytes(it[block]));
            let firsts = std::iter::from_fn(move || {
                let byte = (groups != 0).then(|| groups.trailing_zeros() as usize / 8)?;
                groups &= !(0xff << (8 * byte));
                Some(4 * (block * BLOCK + byte))
            });
            let indexes = firsts.flat_map(|first| first..first + 4);
            indexes.map(|index| (index, self.planes[index % 4][index / 4])).filter(|it| it.1 > 0)
        })
    }

    pub(super) fn has_dense(&self) -> bool {
        self.has_dense
    }

    pub(super) fn planes(&self) -> &Planes {
        &self.planes
    }
}

/// The highest register, how many are zero, and the sum of their weights.
#[multiversion(targets("x86_64+avx512f+avx512bw", "x86_64+avx2"))]
fn tally(registers: &[u8]) -> (u8, u16, u64) {
    (
        registers.iter().copied().fold(0, u8::max),
        registers.iter().map(|&value| u16::from(value == 0)).sum(),
        registers.iter().map(|&value| estimate::weight(value)).sum(),
    )
}
