//! A distribution of durations, in which adding one is an increment.

/// Each power of two is split into 2^5 buckets, so a value is known to about 3%.
const PRECISION_BITS: u32 = 5;
/// About 18 minutes. Anything longer counts as this.
const LONGEST_NS: u64 = (1 << 40) - 1;
const BUCKETS: usize = bucket_of(LONGEST_NS) + 1;

#[derive(Debug)]
pub struct Histogram(Box<[u64; BUCKETS]>);

#[inline(always)]
const fn bucket_of(ns: u64) -> usize {
    let shift = (ns | 1 << PRECISION_BITS).ilog2() - PRECISION_BITS;
    ((shift as usize) << PRECISION_BITS) + (ns >> shift) as usize
}

fn highest_in(bucket: usize) -> u64 {
    let shift = (bucket >> PRECISION_BITS).saturating_sub(1);
    ((bucket - (shift << PRECISION_BITS) + 1) << shift) as u64 - 1
}

impl Histogram {
    #[cold]
    pub(super) fn new() -> Self {
        Self(Box::new([0; BUCKETS]))
    }

    #[inline(always)]
    pub(super) fn add(&mut self, ns: u64, count: u64) {
        self.0[bucket_of(ns.min(LONGEST_NS))] += count;
    }

    pub fn count(&self) -> u64 {
        self.0.iter().sum()
    }

    /// For each bucket in use: its highest value, and how many values are no higher.
    pub fn cumulative(&self) -> impl Iterator<Item = (u64, u64)> {
        let used = self.0.iter().enumerate().filter(|(_, count)| **count > 0);
        used.scan(0, |total, (bucket, count)| {
            *total += count;
            Some((highest_in(bucket), *total))
        })
    }

    /// The nanoseconds that `percent` of the values do not pass.
    pub fn percentile(&self, percent: f64) -> u64 {
        let count = self.count();
        let rank = ((count as f64 * percent / 100.0).round() as u64).min(count);
        self.cumulative().find(|(_, total)| *total >= rank).map_or(0, |(ns, _)| ns)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buckets_tile_the_range_and_are_narrow() {
        let mut lowest = 0;
        for bucket in 0..BUCKETS {
            let highest = highest_in(bucket);
            assert_eq!([bucket_of(lowest), bucket_of(highest)], [bucket; 2]);
            assert!(highest - lowest <= lowest / 32);
            lowest = highest + 1;
        }
        assert_eq!(lowest, LONGEST_NS + 1);
    }

    #[test]
    fn percentiles_go_by_rank() {
        let mut histogram = Histogram::new();
        [(10, 50), (20, 49), (u64::MAX, 1)]
            .iter()
            .for_each(|&(ns, count)| histogram.add(ns, count));
        let found = [0.0, 50.0, 51.0, 99.0, 99.9, 100.0].map(|it| histogram.percentile(it));
        assert_eq!(found, [10, 10, 20, 20, LONGEST_NS, LONGEST_NS]);
    }
}
