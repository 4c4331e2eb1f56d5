//! Redis's glob patterns, matched in time linear in the text whatever the pattern.
//!
//! `*` matches any bytes, `?` one byte, and `[a-z]` or `[^a-z]` one byte of a class. `\` takes
//! the next byte literally.

mod anchored;
mod floating;
mod syntax;
#[cfg(test)]
mod tests;

use smallvec::SmallVec;

use anchored::Anchored;
use floating::Floating;
use syntax::Atoms;

/// The most bytes that a run between two stars may match if it has a class, or mixes `?` with
/// other bytes. The state of its search is then one integer.
pub const MAX_WILD_RUN: usize = u128::BITS as usize;
/// The most bytes that all such runs may match together, which keeps their tables near 1 MiB.
pub const MAX_WILD_TOTAL: usize = 16384;

/// The pattern exceeds [`MAX_WILD_RUN`] or [`MAX_WILD_TOTAL`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "pattern is too complex: parts between two '*' that use '?' or '[' may match at most \
     {MAX_WILD_RUN} bytes each and {MAX_WILD_TOTAL} in all"
)]
pub struct TooComplex;

/// A compiled glob.
#[derive(Clone, Debug)]
pub struct Pattern {
    head: Anchored,
    middle: Floating,
    /// `None` if there is no star.
    tail: Option<Anchored>,
    /// The length of the shortest text that can match.
    min_len: usize,
    ignore_case: bool,
}

impl Pattern {
    pub fn new(pattern: &[u8]) -> Result<Self, TooComplex> {
        Self::compile(pattern, false)
    }

    /// Compiles a pattern that is matched against the text in ASCII lower case.
    pub fn ignoring_case(pattern: &[u8]) -> Result<Self, TooComplex> {
        Self::compile(pattern, true)
    }

    fn compile(pattern: &[u8], ignore_case: bool) -> Result<Self, TooComplex> {
        let mut atoms = Atoms::new(pattern, ignore_case);
        let head = Anchored::new(atoms.take_run());
        let mut min_len = head.len();
        let mut middle = Floating::default();
        let mut tail = None;
        while atoms.skip_stars() {
            let run = atoms.take_run();
            min_len += run.len;
            if atoms.at_end() {
                tail = Some(Anchored::new(run));
            } else {
                middle.push(run)?;
            }
        }
        // In Redis `*` matches the empty key, but `**` does not.
        if pattern.len() > 1 {
            min_len = min_len.max(1);
        }
        Ok(Self { head, middle, tail, min_len, ignore_case })
    }

    #[inline]
    pub fn matches(&self, text: &[u8]) -> bool {
        if text.len() < self.min_len {
            false
        } else if self.ignore_case {
            self.matches_lowered(text)
        } else {
            self.matches_runs(text)
        }
    }

    /// The only text that matches, if the pattern has no wildcard. Escapes are resolved, and a
    /// pattern that ignores case gives lower case.
    pub fn literal(&self) -> Option<&[u8]> {
        match (&self.head, &self.tail) {
            (Anchored::Literal(bytes), None) => Some(bytes),
            _ => None,
        }
    }

    fn matches_lowered(&self, text: &[u8]) -> bool {
        let mut lowered = SmallVec::<[u8; 64]>::from_slice(text);
        lowered.make_ascii_lowercase();
        self.matches_runs(&lowered)
    }

    /// Tests a text of at least `min_len` bytes.
    fn matches_runs(&self, text: &[u8]) -> bool {
        let (start, rest) = text.split_at(self.head.len());
        let Some(tail) = &self.tail else {
            return rest.is_empty() && self.head.matches(start);
        };
        let (between, end) = rest.split_at(rest.len() - tail.len());
        self.head.matches(start) && tail.matches(end) && self.middle.occur_in(between)
    }
}
