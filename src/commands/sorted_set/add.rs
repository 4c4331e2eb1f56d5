//! Adding members and changing their scores.

use smallvec::SmallVec;

use super::{groups, reply_score};
use crate::collections::sorted_set::SortedSet;
use crate::collections::value::Collection;
use crate::commands::common::portable::replay_numbers;
use crate::commands::prelude::*;
use crate::text::float;

pub const COMMANDS: &[Command] = &[
    Command::replayed("zadd", AtLeast(4), |cx, args| add(cx, args, false))
        .flags(&[Flags::DENYOOM, Flags::FAST])
        .acl(Acl::SORTEDSET)
        .keys(&[KeySpec::at(1, KeyFlags::EDIT)])
        .member_at(3)
        .docs(
            "1.2.0",
            "key [NX | XX] [GT | LT] [CH] [INCR] (score:float member)...",
            "Put members in a sorted set, or give them new scores.",
        ),
    Command::replayed("zincrby", Exactly(4), |cx, args| add(cx, args, true))
        .flags(&[Flags::DENYOOM, Flags::FAST])
        .acl(Acl::SORTEDSET)
        .keys(&[KeySpec::at(1, KeyFlags::READ_EDIT)])
        .member_at(3)
        .docs(
            "1.2.0",
            "key increment:int member",
            "Add to a member's score, which starts at zero.",
        ),
];

#[derive(Clone, Copy, Default)]
struct Rules {
    only_new: bool,
    only_existing: bool,
    only_higher: bool,
    only_lower: bool,
    counts_changes: bool,
    increments: bool,
}

impl Rules {
    /// Also returns the index of the first score.
    #[inline]
    fn parse(args: &Args<'_>, increments: bool) -> CmdResult<(Self, usize)> {
        let (mut rules, mut first) = (Self { increments, ..Self::default() }, 2);
        while args.get(first).and_then(<[u8]>::first).is_some_and(u8::is_ascii_alphabetic) {
            match &*args.keyword(first) {
                b"NX" => rules.only_new = true,
                b"XX" => rules.only_existing = true,
                b"GT" => rules.only_higher = true,
                b"LT" => rules.only_lower = true,
                b"CH" => rules.counts_changes = true,
                b"INCR" => rules.increments = true,
                _ => break,
            }
            first += 1;
        }
        let words = args.len() - first;
        let exclusive = [rules.only_new, rules.only_higher, rules.only_lower];
        if words == 0 || words % 2 == 1 {
            Err(CmdError::Syntax)
        } else if rules.only_new && rules.only_existing {
            Err(CmdError::ClashingConditions("XX and NX"))
        } else if exclusive.into_iter().filter(|&given| given).count() > 1 {
            Err(CmdError::ClashingConditions("GT, LT, and/or NX"))
        } else if rules.increments && words > 2 {
            Err(CmdError::IncrOfMany)
        } else {
            Ok((rules, first))
        }
    }

    /// The score that a member should have, unless a condition fails. A sum may be NaN.
    #[inline]
    fn apply(self, old: Option<f64>, given: f64) -> Option<f64> {
        let Some(old) = old else { return (!self.only_existing).then_some(given) };
        let new = if self.increments { old + given } else { given };
        let refused =
            self.only_new || (self.only_higher && new <= old) || (self.only_lower && new >= old);
        (!refused).then_some(new)
    }
}

fn add(cx: &mut WriteCx<'_>, args: &Args<'_>, increments: bool) -> CmdResult<Replay> {
    let (rules, first) = Rules::parse(args, increments)?;
    let mut scores = SmallVec::<[f64; 16]>::new();
    for index in (first..args.len()).step_by(2) {
        let Some(score) = float::parse(args.word(index)) else { return Err(CmdError::NotFloat) };
        scores.push(score);
    }
    let member = |pair: usize| args.key(first + 2 * pair + 1);
    let limit = cx.limits.sorted_set;

    let (mut added, mut changed, mut outcome) = (0, 0, None);
    cx.db.entry::<SortedSet>(args.key(1))?.edit_or_create(|set| {
        set.expect(scores.len(), limit);
        for group in groups(0..scores.len()) {
            set.view().prefetch_members(group.clone().map(member));
            for pair in group {
                set.update(member(pair), limit, |old| {
                    outcome = rules.apply(old, scores[pair]);
                    let new = outcome.filter(|&new| !new.is_nan() && Some(new) != old)?;
                    added += usize::from(old.is_none());
                    changed += 1;
                    Some(new)
                });
            }
        }
        ((), Change::counted(changed, if rules.increments { Event::ZIncr } else { Event::ZAdd }))
    });

    match outcome {
        // Only an increment gives NaN, and it comes alone, so nothing has changed.
        Some(sum) if sum.is_nan() => return Err(CmdError::NanScore),
        _ if rules.increments => reply_score(cx.reply, outcome),
        _ => cx.reply.count(if rules.counts_changes { changed } else { added }),
    }
    let name = if increments { "ZINCRBY" } else { "ZADD" };
    Ok(replay_numbers(cx, name, args, |index| index >= first && (index - first) % 2 == 0))
}
