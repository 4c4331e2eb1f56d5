//! The small form: members and scores alternate in one packed run, in rank order.

use std::ops::Range;

use super::SortedSet;
use super::order::{Cut, Scored, compare};
use crate::collections::draft::Draft;
use crate::collections::narrow_int;
use crate::collections::packed::{Items, Packed, Spot};
use crate::collections::value::SmallLimit;

/// A score in as few bytes as it needs. Eight bytes are a double. Fewer are a signed integer
/// whose lowest bit says whether the rest counts thousandths or ones. Negative zero becomes zero.
struct ScoreBytes {
    bytes: [u8; 8],
    len: usize,
}

impl ScoreBytes {
    #[inline]
    fn new(score: f64) -> Self {
        let thousandths = || (score * 1000.0 + 0.5f64.copysign(score)) as i64;
        let code = if score.abs() >= (1u64 << 53) as f64 {
            None
        } else if score as i64 as f64 == score {
            Some((score as i64) << 1)
        } else {
            (score.abs() < 1e12 && thousandths() as f64 / 1000.0 == score)
                .then(|| thousandths() << 1 | 1)
        };
        match code {
            None => Self { bytes: score.to_le_bytes(), len: 8 },
            Some(0) => Self { bytes: [0; 8], len: 0 },
            Some(code) => Self { bytes: code.to_le_bytes(), len: narrow_int::width(code) },
        }
    }

    #[inline]
    fn get(&self) -> &[u8] {
        &self.bytes[..self.len]
    }
}

#[inline]
fn read_score(bytes: &[u8]) -> f64 {
    if let Some(double) = bytes.first_chunk() {
        return f64::from_le_bytes(*double);
    }
    let code = if bytes.is_empty() { 0 } else { narrow_int::read(bytes) };
    let number = (code >> 1) as f64;
    if code & 1 == 0 { number } else { number / 1000.0 }
}

/// What is left of a run, as members with their scores.
#[derive(Clone, Debug)]
pub struct Pairs<'a>(Items<'a>);

impl<'a> Pairs<'a> {
    #[inline]
    pub fn of_run(run: &'a [u8]) -> Self {
        Self(Items::of_run(run))
    }

    #[inline]
    pub fn ranks(mut self, ranks: Range<usize>) -> Self {
        self.0.advance_back(self.0.len() - 2 * ranks.end);
        self.0.advance(2 * ranks.start);
        self
    }

    /// Where a member is, and its score.
    #[inline]
    pub fn find(self, member: &[u8]) -> Option<(Spot, f64)> {
        let mut rest = Self(self.0.seek::<2>(member)?);
        Some((rest.0.spot(), rest.next()?.1))
    }

    /// The place of the first member for which `is_before` fails.
    #[inline]
    pub fn skip_to(mut self, is_before: impl Fn(Scored<'_>) -> bool) -> Spot {
        loop {
            let here = self.0.spot();
            if !self.next().is_some_and(&is_before) {
                return here;
            }
        }
    }
}

#[inline]
pub fn rank_at(spot: Spot) -> usize {
    spot.index() / 2
}

impl<'a> Iterator for Pairs<'a> {
    type Item = Scored<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Scored<'a>> {
        Some((self.0.next()?, read_score(self.0.next()?)))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.0.len() / 2, Some(self.0.len() / 2))
    }
}

impl<'a> DoubleEndedIterator for Pairs<'a> {
    #[inline(always)]
    fn next_back(&mut self) -> Option<Scored<'a>> {
        let score = read_score(self.0.next_back()?);
        Some((self.0.next_back()?, score))
    }
}

impl ExactSizeIterator for Pairs<'_> {}

pub fn build<'a>(sorted: impl Iterator<Item = Scored<'a>>) -> Packed {
    let mut draft = Draft::default();
    for (member, score) in sorted {
        draft.push(member);
        draft.push(ScoreBytes::new(score).get());
    }
    Packed::of_runs(&[draft.items()])
}

/// Follows the members of a set as they are gathered in a draft, each before its score.
#[derive(Debug, Default)]
pub struct DraftScores {
    last_score: Option<f64>,
    /// Whether the draft differs from the small form's run, by its order or by a negative zero.
    needs_sorting: bool,
}

impl DraftScores {
    /// Adds the score of the draft's last item. It must not be NaN.
    #[inline(always)]
    pub fn push_score(&mut self, draft: &mut Draft, score: f64) {
        if self.last_score.replace(score).is_some_and(|last| last >= score) && !self.needs_sorting {
            let mut items = draft.items();
            let member = items.next_back().expect("it comes before its score");
            let last = Pairs(items).next_back().expect("there was a score before");
            self.needs_sorting = compare(&last, &(member, score)).is_gt();
        }
        if score.to_bits() == (-0.0f64).to_bits() {
            // The large form keeps the sign.
            self.needs_sorting = true;
            draft.push(&score.to_le_bytes());
        } else {
            draft.push(ScoreBytes::new(score).get());
        }
    }

    /// The members must be distinct.
    pub fn finish(&self, items: Items<'_>, limit: SmallLimit) -> SortedSet {
        if !self.needs_sorting
            && let Some(packed) = Packed::within(items.clone(), 2, limit)
        {
            return SortedSet::Small(packed);
        }
        let mut entries = Vec::from_iter(Pairs(items));
        // Files have them ascending or descending, and either takes linear time.
        entries.sort_unstable_by(compare);
        SortedSet::from_sorted(entries.iter().copied(), limit)
    }
}

/// Adds a member that is not there.
#[inline]
pub fn insert(packed: &mut Packed, entry: Scored<'_>) {
    let (cut, pairs) = (Cut::after(entry), Pairs(packed.items()));
    // Scores are often times, so a new member is often the last.
    let at = if pairs.clone().next_back().is_none_or(|last| cut.is_after(last)) {
        pairs.0.end()
    } else {
        pairs.skip_to(|other| cut.is_after(other))
    };
    packed.splice(at, 0, &[entry.0, ScoreBytes::new(entry.1).get()]);
}

pub fn remove_ranks(packed: &mut Packed, ranks: Range<usize>) {
    let mut items = packed.items();
    items.advance(2 * ranks.start);
    packed.splice(items.spot(), 2 * ranks.len(), &[]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scores_take_few_bytes_and_read_back() {
        let largest_whole = ((1u64 << 53) - 1) as f64;
        for (score, len) in [
            (0.0, 0),
            (63.0, 1),
            (-64.0, 1),
            (64.0, 2),
            (12.99, 2),
            (-0.001, 1),
            (1e6, 3),
            (1.8e12, 6),
            (largest_whole, 7),
            (-largest_whole, 7),
            (largest_whole + 1.0, 8),
            (0.1 + 0.2, 8),
            (5e-324, 8),
            (f64::NEG_INFINITY, 8),
        ] {
            let stored = ScoreBytes::new(score);
            assert_eq!((read_score(stored.get()), stored.len), (score, len));
        }
    }
}
