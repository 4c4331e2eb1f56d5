//! Fair sampling for `SRANDMEMBER` and its kin, at a cost in proportion to the count.

use std::collections::HashSet;

use foldhash::fast::FixedState;
use rand::{Rng, RngExt};
use smallvec::{SmallVec, smallvec};

use crate::collections::members::GROUP;
use crate::collections::packed::Items;
use crate::collections::table::{Record, Table};
use crate::commands::prelude::*;
use crate::engine::{check_reply_size, parse_int};

/// The most elements that a negative count may ask for. The size of such a reply has nothing to
/// do with the size of the data.
const MAX_REPEATS: u64 = 1 << 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sample {
    /// Up to this many different elements.
    Distinct(usize),
    /// Exactly this many, drawn independently.
    Repeating(u64),
}

impl Sample {
    /// What a command without a count draws.
    pub const ONE: Self = Self::Repeating(1);

    /// Reads `key count [keyword]`, and says whether the keyword, such as `WITHVALUES`, is there.
    pub fn parse_with(args: &Args<'_>, keyword: &[u8]) -> CmdResult<(Self, bool)> {
        let sample = Self::parse(args.word(2))?;
        match args.len() {
            3 => Ok((sample, false)),
            4 if args.word(3).eq_ignore_ascii_case(keyword) => {
                let count = args.int(2)?.unsigned_abs();
                if count > i64::MAX as u64 / 2 {
                    Err(CmdError::OutOfRange)
                } else {
                    Ok((sample, true))
                }
            }
            _ => Err(CmdError::Syntax),
        }
    }

    pub fn parse(word: &[u8]) -> CmdResult<Self> {
        match parse_int(word)? {
            i64::MIN => Err(CmdError::NotBetween(-i64::MAX, i64::MAX)),
            count @ 0.. => Ok(Self::Distinct(count as usize)),
            count => Ok(Self::Repeating(count.unsigned_abs())),
        }
    }

    /// How many elements the reply has for a collection of `len`.
    pub fn reply_len(self, len: usize) -> CmdResult<usize> {
        match self {
            Self::Distinct(count) => Ok(count.min(len)),
            Self::Repeating(_) if len == 0 => Ok(0),
            Self::Repeating(count @ ..=MAX_REPEATS) => Ok(count as usize),
            Self::Repeating(_) => Err(CmdError::ReplyTooLarge),
        }
    }

    /// To be called after each element is written. Only repeats can make a reply outgrow the data.
    #[inline]
    pub fn check_size(self, reply: &Output) -> CmdResult {
        if let Self::Repeating(2..) = self { check_reply_size(reply) } else { Ok(()) }
    }

    /// Draws ranks below `len`, for a collection that finds an element by its rank.
    /// Distinct ones ascend.
    #[inline]
    pub fn of_ranks(
        self,
        len: usize,
        rng: &mut impl Rng,
        mut emit: impl FnMut(usize) -> CmdResult,
    ) -> CmdResult {
        let count = self.reply_len(len)?;
        match self {
            Self::Repeating(_) => (0..count).try_for_each(|_| emit(rng.random_range(0..len))),
            Self::Distinct(_) if count == len => (0..len).try_for_each(emit),
            Self::Distinct(_) => distinct_ranks(len, count, rng, emit),
        }
    }

    /// Draws from a run whose elements are `WIDTH` items each.
    #[inline]
    pub fn of_run<'a, const WIDTH: usize>(
        self,
        run: &'a [u8],
        rng: &mut impl Rng,
        mut emit: impl FnMut([&'a [u8]; WIDTH]) -> CmdResult,
    ) -> CmdResult {
        let take = |items: &mut Items<'a>| {
            std::array::from_fn(|_| items.next().expect("the rank is below the length"))
        };
        let mut items = Items::of_run(run);
        let len = items.len() / WIDTH;
        if matches!(self, Self::Repeating(count) if count > GROUP as u64) {
            let all: Vec<_> = (0..len).map(|_| take(&mut items)).collect();
            return self.of_ranks(len, rng, |rank| emit(all[rank]));
        }
        self.of_ranks(len, rng, |rank| {
            if rank * WIDTH < items.spot().index() {
                items = Items::of_run(run);
            }
            items.advance(rank * WIDTH - items.spot().index());
            emit(take(&mut items))
        })
    }

    /// Draws from a table.
    pub fn of_table<'a, T, const META: usize>(
        self,
        table: &'a Table<T, META>,
        rng: &mut impl Rng,
        mut emit: impl FnMut(Record<'a, T, META>) -> CmdResult,
    ) -> CmdResult {
        /// Walking past this many entries costs about as much as drawing one.
        const STEPS_PER_DRAW: usize = 16;
        let mut left = self.reply_len(table.len())?;
        let may_repeat = matches!(self, Self::Repeating(_)) || left == 1;
        if !may_repeat && left * STEPS_PER_DRAW >= table.len() {
            let (mut records, mut next) = (table.iter(), 0);
            return self.of_ranks(table.len(), rng, |rank| {
                let skip = rank - std::mem::replace(&mut next, rank + 1);
                emit(records.nth(skip).expect("the rank is below the length"))
            });
        }
        // The address of its key tells an entry from all others.
        let room = if may_repeat { 0 } else { left };
        let mut seen = HashSet::with_capacity_and_hasher(room, FixedState::default());
        while left > 0 {
            let draws = std::iter::from_fn(|| table.random(rng)).take(left.min(GROUP));
            for at in draws.collect::<SmallVec<[_; GROUP]>>() {
                let record = table.record(at);
                if may_repeat || seen.insert(record.key().as_ptr()) {
                    emit(record)?;
                    left -= 1;
                }
            }
        }
        Ok(())
    }
}

/// `count` of the ranks below `len`, in ascending order, with every such choice equally likely.
fn distinct_ranks(
    len: usize,
    count: usize,
    rng: &mut impl Rng,
    mut emit: impl FnMut(usize) -> CmdResult,
) -> CmdResult {
    let words = len.div_ceil(64);
    if words > 8 * count {
        let mut ranks = rand::seq::index::sample(rng, len, count).into_vec();
        ranks.sort_unstable();
        return ranks.into_iter().try_for_each(emit);
    }
    // Floyd's algorithm, over a bitmap.
    let mut chosen: SmallVec<[u64; 8]> = smallvec![0; words];
    for top in len - count..len {
        let drawn = rng.random_range(0..=top);
        let rank = if chosen[drawn / 64] >> (drawn % 64) & 1 == 0 { drawn } else { top };
        chosen[rank / 64] |= 1 << (rank % 64);
    }
    for (word, mut bits) in chosen.into_iter().enumerate() {
        while bits != 0 {
            emit(word * 64 + bits.trailing_zeros() as usize)?;
            bits &= bits - 1;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;
    use crate::collections::packed::Packed;
    use crate::collections::table::{Key, Value};

    /// `draw` gives a sample of the numbers below `len`.
    fn assert_fair(len: usize, mut draw: impl FnMut(Sample, &mut dyn FnMut(usize) -> CmdResult)) {
        let distinct = [1, 2, len / 2, len + 1].map(Sample::Distinct);
        for sample in distinct.into_iter().chain([3, 40].map(Sample::Repeating)) {
            let (size, mut hits) = (sample.reply_len(len).unwrap(), vec![0.0f64; len]);
            let rounds = 10_000 / size;
            for _ in 0..rounds {
                let mut drawn = Vec::new();
                draw(sample, &mut |number| {
                    drawn.push(number);
                    Ok(())
                });
                assert_eq!(drawn.len(), size);
                drawn.iter().for_each(|&number| hits[number] += 1.0);
                if let Sample::Distinct(_) = sample {
                    assert_eq!(HashSet::<usize>::from_iter(drawn).len(), size);
                }
            }
            let mean = (rounds * size) as f64 / len as f64;
            let is_likely = |hits: &f64| *hits > 0.0 && (hits - mean).abs() < 5.0 * mean.sqrt();
            assert!(hits.iter().all(is_likely), "{sample:?}: {hits:?}");
        }
    }

    #[test]
    fn only_repeats_are_held_to_the_limit_on_replies() {
        let mut reply = Output::default();
        assert!(Sample::Repeating(2).check_size(&reply).is_ok());
        reply.copy(&vec![0; crate::engine::MAX_AMPLIFIED_REPLY + 1]);
        let samples = [Sample::ONE, Sample::Distinct(2), Sample::Repeating(2)];
        assert_eq!(samples.map(|sample| sample.check_size(&reply).is_ok()), [true, true, false]);
    }

    #[test]
    fn every_source_is_sampled_fairly() {
        let mut rng = SmallRng::seed_from_u64(1);
        assert_fair(600, |sample, emit| sample.of_ranks(600, &mut rng, emit).unwrap());

        let names: Vec<[u8; 1]> = (0..50).map(|number| [number]).collect();
        let packed: Packed = names.iter().flat_map(|name| [&name[..], b"value"]).collect();
        assert_fair(names.len(), |sample, emit| {
            sample.of_run(packed.run(), &mut rng, |[name, _]| emit(name[0].into())).unwrap();
        });

        let mut table = Table::<()>::default();
        for name in &names {
            table.insert_new(Key::new(name), [], Value::Inline(0, &[]), None);
        }
        assert_fair(names.len(), |sample, emit| {
            sample.of_table(&table, &mut rng, |record| emit(record.key()[0].into())).unwrap();
        });
    }
}
