//! Where a command's keys are among its words, and what it does to them.

use std::iter::StepBy;
use std::ops::Range;

use crate::engine::{Args, Registered};
use crate::text::integer;

bitflags::bitflags! {
    /// In the order in which `COMMAND` lists them.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct KeyFlags: u16 {
        /// The value is only read.
        const RO = 1 << 0;
        /// It is read and changed.
        const RW = 1 << 1;
        /// It is overwritten.
        const OW = 1 << 2;
        /// It is removed.
        const RM = 1 << 3;
        /// Its data reaches the client.
        const ACCESS = 1 << 4;
        const UPDATE = 1 << 5;
        const INSERT = 1 << 6;
        const DELETE = 1 << 7;
        /// It is a shard channel, which is routed like a key.
        const NOT_KEY = 1 << 8;
        /// The spec may miss keys.
        const INCOMPLETE = 1 << 10;
        /// The flags depend on the options.
        const VARIABLE_FLAGS = 1 << 9;
    }
}

/// The usual combinations.
impl KeyFlags {
    pub const READ: Self = Self::RO.union(Self::ACCESS);
    pub const ADD: Self = Self::RW.union(Self::INSERT);
    pub const EDIT: Self = Self::RW.union(Self::UPDATE);
    pub const READ_EDIT: Self = Self::EDIT.union(Self::ACCESS);
    pub const TRIM: Self = Self::RW.union(Self::DELETE);
    pub const TAKE: Self = Self::TRIM.union(Self::ACCESS);
    pub const OVERWRITE: Self = Self::OW.union(Self::UPDATE);
    pub const CREATE: Self = Self::OW.union(Self::INSERT);
}

#[derive(Clone, Copy, Debug)]
pub enum Begin {
    Index(usize),
    /// After the first `word` at or beyond the index `from`.
    Keyword {
        word: &'static str,
        from: usize,
    },
    /// After the last `word` that is at least so many words from the end. Only the command's own
    /// finder follows this.
    LastKeyword {
        word: &'static str,
        from_end: usize,
    },
    Unknown,
}

#[derive(Clone, Copy, Debug)]
pub enum Find {
    /// Up to `last` words after the beginning, or counted from the end if it is negative.
    Range {
        last: isize,
        step: usize,
    },
    /// The first half of the words that are left.
    Half,
    /// The word at the beginning says how many keys follow it.
    Counted {
        step: usize,
    },
    Unknown,
}

#[derive(Clone, Copy, Debug)]
pub struct KeySpec {
    pub flags: KeyFlags,
    pub begin: Begin,
    pub find: Find,
}

impl KeySpec {
    /// One key.
    pub const fn at(index: usize, flags: KeyFlags) -> Self {
        Self::range(index, 0, 1, flags)
    }

    /// Every word from `index` on.
    pub const fn from(index: usize, flags: KeyFlags) -> Self {
        Self::range(index, -1, 1, flags)
    }

    pub const fn range(index: usize, last: isize, step: usize, flags: KeyFlags) -> Self {
        Self { flags, begin: Begin::Index(index), find: Find::Range { last, step } }
    }

    /// A count at `index`, then that many keys, `step` words apart.
    pub const fn counted(index: usize, step: usize, flags: KeyFlags) -> Self {
        Self { flags, begin: Begin::Index(index), find: Find::Counted { step } }
    }

    /// A keyword at or past word `from`, then keys, then as many other words.
    pub const fn half_after(keyword: &'static str, from: usize, flags: KeyFlags) -> Self {
        Self { flags, begin: Begin::Keyword { word: keyword, from }, find: Find::Half }
    }

    /// Keys that only the command's own finder can place.
    pub const fn unknown(flags: KeyFlags) -> Self {
        Self { flags, begin: Begin::Unknown, find: Find::Unknown }
    }

    /// The indexes of the keys, unless the spec cannot tell or the words do not fit it.
    #[inline]
    pub fn positions(&self, args: &Args<'_>) -> Option<StepBy<Range<usize>>> {
        let begin = match self.begin {
            Begin::Index(begin) => begin,
            Begin::Keyword { word, from } => {
                let is_keyword = |&at: &usize| args.word(at).eq_ignore_ascii_case(word.as_bytes());
                (from..args.len()).find(is_keyword)? + 1
            }
            Begin::LastKeyword { .. } | Begin::Unknown => return None,
        };
        let (first, last, step) = match self.find {
            Find::Range { last: last @ 0.., step } => (begin, begin + last as usize, step),
            Find::Range { last, step } => (begin, args.len().checked_add_signed(last)?, step),
            Find::Half => (begin, begin + (args.len() - begin) / 2 - 1, 1),
            Find::Counted { step } => {
                let count = usize::try_from(integer::parse(args.get(begin)?)?).ok()?;
                let after_first = count.checked_sub(1)?.checked_mul(step)?;
                (begin + 1, after_first.checked_add(begin + 1)?, step)
            }
            Find::Unknown => return None,
        };
        (first <= last && last < args.len()).then(|| (first..last + 1).step_by(step))
    }
}

impl<S> Registered<S> {
    /// The index of the first key that passes `test`. The flags of a lone key are the row's,
    /// whatever the options.
    #[inline(always)]
    pub(in crate::engine) fn find_key(
        &self,
        args: &Args<'_>,
        mut test: impl FnMut(usize, KeyFlags) -> bool,
    ) -> Option<usize> {
        match self.only_key.filter(|&index| index < args.len()) {
            Some(index) => test(index, self.row.key_specs[0].flags).then_some(index),
            None => self.find_key_exactly(args, test),
        }
    }

    pub(in crate::engine) fn find_key_exactly(
        &self,
        args: &Args<'_>,
        mut test: impl FnMut(usize, KeyFlags) -> bool,
    ) -> Option<usize> {
        match self.row.key_finder {
            Some(finder) => {
                finder(args).into_iter().find(|key| test(key.0, key.1)).map(|key| key.0)
            }
            None => self.row.key_specs.iter().find_map(|spec| {
                past_group(*spec, args).positions(args)?.find(|&index| test(index, spec.flags))
            }),
        }
    }
}

/// A group or consumer called `STREAMS` must not pass for the keyword, and so hide the real keys.
#[inline]
fn past_group(mut spec: KeySpec, args: &Args<'_>) -> KeySpec {
    if let Begin::Keyword { word: "STREAMS", from } = &mut spec.begin {
        *from = 1;
        while *from < args.len() {
            *from += match &*args.keyword(*from) {
                b"STREAMS" => break,
                b"GROUP" => 3,
                _ => 1,
            };
        }
    }
    spec
}
