//! The registers of several HyperLogLogs together.

use multiversion::multiversion;

use super::dense::{self, GROUPS, Planes};
use super::{Corrupt, Histogram, REGISTERS, Sketch, estimate, sparse};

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
        estimate::of(&histogram(&self.planes))
    }

    pub fn registers(&self) -> impl ExactSizeIterator<Item = u8> {
        (0..REGISTERS).map(|index| self.planes[index % 4][index / 4])
    }

    pub(super) fn has_dense(&self) -> bool {
        self.has_dense
    }

    pub(super) fn planes(&self) -> &Planes {
        &self.planes
    }
}

/// Registers crowd into a few values, so a vector pass for each value beats counting one by one.
#[multiversion(targets("x86_64+avx512f+avx512bw", "x86_64+avx2"))]
fn histogram(planes: &Planes) -> Histogram {
    const LANES: usize = 64;
    const { assert!(GROUPS / LANES <= u8::MAX as usize) };
    let mut histogram = [0; 64];
    for plane in planes {
        let (mut value, mut left) = (plane.iter().copied().fold(u8::MAX, u8::min), GROUPS as u32);
        while left > 0 {
            let mut counts = [0_u8; LANES];
            for block in plane.as_chunks::<LANES>().0 {
                for lane in 0..LANES {
                    counts[lane] += u8::from(block[lane] == value);
                }
            }
            let count: u32 = counts.iter().map(|&count| u32::from(count)).sum();
            histogram[usize::from(value)] += count;
            (value, left) = (value + 1, left - count);
        }
    }
    histogram
}
