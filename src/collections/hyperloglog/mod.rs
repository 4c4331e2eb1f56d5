//! HyperLogLogs, which are strings in Redis's format: a header of 16 bytes, then 16,384 registers,
//! either run-length coded (sparse) or six bits each (dense).

mod dense;
mod estimate;
mod sparse;
mod union;

use self::sparse::Mark;
pub use self::sparse::Run;
pub use self::union::Union;

const INDEX_BITS: u32 = 14;
pub const REGISTERS: usize = 1 << INDEX_BITS;
/// The highest value that an element can give a register.
const HIGHEST: usize = 65 - INDEX_BITS as usize;

const MAGIC: &[u8] = b"HYLL";
const LAYOUT_AT: usize = 4;
const DENSE: u8 = 0;
const SPARSE: u8 = 1;
/// The header ends with the last estimate, least significant byte first.
const CACHE_AT: usize = 8;
/// Set in the header's last byte when that estimate is out of date.
const STALE: u8 = 0x80;
const HEADER: usize = 16;

/// The runs of a sparse HyperLogLog do not add up to its registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Corrupt;

/// How many registers hold each value.
type Histogram = [u32; 64];

/// A string with the header of a HyperLogLog.
#[derive(Clone, Copy, Debug)]
pub struct Sketch<'a>(&'a [u8]);

impl<'a> Sketch<'a> {
    #[inline]
    pub fn of(bytes: &'a [u8]) -> Option<Self> {
        let header = bytes.first_chunk::<HEADER>()?;
        let fits = match header[LAYOUT_AT] {
            DENSE => bytes.len() == HEADER + dense::LEN,
            layout => layout == SPARSE,
        };
        (fits && header.starts_with(MAGIC)).then_some(Self(bytes))
    }

    #[inline]
    pub fn is_dense(self) -> bool {
        self.0[LAYOUT_AT] == DENSE
    }

    /// The estimate in the header, unless it is out of date.
    #[inline]
    pub fn cached(self) -> Option<i64> {
        let cache = self.0[CACHE_AT..].first_chunk()?;
        Some(i64::from_le_bytes(*cache)).filter(|&count| count >= 0)
    }

    /// Estimates the number of distinct elements from the registers.
    pub fn estimate(self) -> Result<i64, Corrupt> {
        if self.is_dense() {
            let mut union = Union::default();
            union.include(self)?;
            return Ok(union.estimate());
        }
        sparse::estimate(self.body())
    }

    /// The runs, if it is sparse.
    pub fn runs(self) -> Option<impl Iterator<Item = Run>> {
        (!self.is_dense()).then(|| sparse::runs(self.body()))
    }

    #[inline]
    fn body(self) -> &'a [u8] {
        &self.0[HEADER..]
    }
}

/// A HyperLogLog that is being changed.
pub struct SketchMut<'a>(&'a mut Vec<u8>);

impl<'a> SketchMut<'a> {
    /// `bytes` must be what [`Sketch::of`] accepts, or empty to start a new one.
    #[inline]
    pub fn of(bytes: &'a mut Vec<u8>) -> Self {
        if bytes.is_empty() {
            bytes.extend_from_slice(MAGIC);
            bytes.resize(HEADER, 0);
            bytes[LAYOUT_AT] = SPARSE;
            bytes.extend_from_slice(&sparse::EMPTY);
        }
        Self(bytes)
    }

    /// Returns how many times a register rose. On failure nothing has changed.
    #[inline]
    pub fn add<'e>(
        &mut self,
        mut elements: impl ExactSizeIterator<Item = &'e [u8]>,
        sparse_limit: usize,
    ) -> Result<usize, Corrupt> {
        let may_fail_midway = elements.len() > 1 && !self.is_dense();
        let original = may_fail_midway.then(|| self.0.clone());
        let raised = elements.try_fold(0, |raised, element| {
            let (index, value) = register_of(element);
            Ok(raised + usize::from(self.raise(index, value, sparse_limit)?))
        });
        match (raised, original) {
            (Ok(1..), _) => self.mark_stale(),
            (Err(Corrupt), Some(original)) => *self.0 = original,
            _ => {}
        }
        raised
    }

    /// Takes the registers of a union that includes this one.
    pub fn absorb(&mut self, union: &Union, sparse_limit: usize) {
        if !union.has_dense() {
            let (mut used, mut mark) = (union.used(), Mark::FIRST);
            // Raising them in turn gives the same runs as in Redis.
            while !self.is_dense()
                && let Some((index, value)) = used.next()
            {
                // A last run that lacks its second byte can be read, but not split.
                if self.raise_from(&mut mark, index, value, sparse_limit).is_err() {
                    self.write_dense(union);
                }
            }
        }
        if union.has_dense() || self.is_dense() {
            self.write_dense(union);
        }
        self.mark_stale();
    }

    pub fn make_dense(&mut self) -> Result<(), Corrupt> {
        let mut union = Union::default();
        union.include(Sketch(self.0))?;
        self.write_dense(&union);
        Ok(())
    }

    pub fn cache(&mut self, estimate: i64) {
        self.0[CACHE_AT..HEADER].copy_from_slice(&estimate.to_le_bytes());
    }

    #[inline]
    pub fn mark_stale(&mut self) {
        self.0[HEADER - 1] |= STALE;
    }

    #[inline]
    fn is_dense(&self) -> bool {
        Sketch(self.0).is_dense()
    }

    #[inline]
    fn raise(&mut self, index: usize, value: u8, sparse_limit: usize) -> Result<bool, Corrupt> {
        self.raise_from(&mut { Mark::FIRST }, index, value, sparse_limit)
    }

    #[inline]
    fn raise_from(
        &mut self,
        mark: &mut Mark,
        index: usize,
        value: u8,
        sparse_limit: usize,
    ) -> Result<bool, Corrupt> {
        if !self.is_dense() {
            match sparse::raise(self.0, mark, index, value, sparse_limit)? {
                Some(rose) => return Ok(rose),
                None => self.make_dense()?,
            }
        }
        Ok(dense::raise(&mut self.0[HEADER..], index, value))
    }

    fn write_dense(&mut self, union: &Union) {
        self.0.reserve_exact((HEADER + dense::LEN).saturating_sub(self.0.len()));
        self.0.resize(HEADER + dense::LEN, 0);
        self.0[LAYOUT_AT] = DENSE;
        dense::pack(union.planes(), &mut self.0[HEADER..]);
    }
}

/// The register that an element falls in, and the value that it gives it.
#[inline]
fn register_of(element: &[u8]) -> (usize, u8) {
    let hash = murmur64a(element);
    let rest = hash >> INDEX_BITS | 1 << (HIGHEST - 1);
    (hash as usize % REGISTERS, rest.trailing_zeros() as u8 + 1)
}

/// MurmurHash64A, with the seed that the format fixes.
#[inline]
fn murmur64a(bytes: &[u8]) -> u64 {
    const SEED: u64 = 0xadc8_3b19;
    const FACTOR: u64 = 0xc6a4_a793_5bd1_e995;
    let scale = |bits: u64| bits.wrapping_mul(FACTOR);
    let fold = |bits: u64| bits ^ bits >> 47;

    let (words, tail) = bytes.as_chunks();
    let mut hash = words.iter().fold(SEED ^ scale(bytes.len() as u64), |hash, &word| {
        scale(hash ^ scale(fold(scale(u64::from_le_bytes(word)))))
    });
    if !tail.is_empty() {
        hash = scale(hash ^ tail.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)));
    }
    fold(scale(fold(hash)))
}

#[cfg(test)]
mod tests;
