//! Looking up, sampling and scanning members.

use rand::RngExt;

use super::{Layout, READ_FIRST, groups, read, reply_score};
use crate::collections::members::GROUP;
use crate::commands::common::sample::Sample;
use crate::commands::common::scan::{self, Scan};
use crate::commands::prelude::*;
use crate::text::float;

pub const COMMANDS: &[Command] = &[
    Command::read("zcard", Exactly(2), zcard)
        .flags(&[Flags::FAST])
        .acl(Acl::SORTEDSET)
        .keys(&[KeySpec::at(1, KeyFlags::RO)])
        .docs("1.2.0", "key", "Count the members of a sorted set."),
    Command::read("zscore", Exactly(3), zscore)
        .flags(&[Flags::FAST])
        .acl(Acl::SORTEDSET)
        .keys(READ_FIRST)
        .member_at(2)
        .docs("1.2.0", "key member", "Read a member's score."),
    Command::read("zmscore", AtLeast(3), zmscore)
        .flags(&[Flags::FAST])
        .acl(Acl::SORTEDSET)
        .keys(READ_FIRST)
        .members_from(2)
        .docs("6.2.0", "key member...", "Read the scores of several members."),
    Command::read("zrank", AtLeast(3), |cx, args| rank(cx, args, false))
        .flags(&[Flags::FAST])
        .acl(Acl::SORTEDSET)
        .keys(READ_FIRST)
        .member_at(2)
        .docs("2.0.0", "key member [WITHSCORE]", "Find a member's place from the lowest score."),
    Command::read("zrevrank", AtLeast(3), |cx, args| rank(cx, args, true))
        .flags(&[Flags::FAST])
        .acl(Acl::SORTEDSET)
        .keys(READ_FIRST)
        .member_at(2)
        .docs("2.0.0", "key member [WITHSCORE]", "Find a member's place from the highest score."),
    Command::read("zrandmember", AtLeast(2), zrandmember)
        .acl(Acl::SORTEDSET)
        .keys(READ_FIRST)
        .tips(tips::VARIES)
        .docs("6.2.0", "key [count:int [WITHSCORES]]", "Pick members of a sorted set at random."),
    Command::read("zscan", AtLeast(3), zscan)
        .acl(Acl::SORTEDSET)
        .keys(READ_FIRST)
        .tips(tips::VARIES)
        .docs(
            "2.8.0",
            "key cursor:int [MATCH=pattern:pattern] [COUNT=count:int]",
            "Walk through members and their scores, a few at a time.",
        ),
];

fn zcard(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    cx.reply.count(read(cx, args, 1)?.len());
    Ok(())
}

fn zscore(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    let score = read(cx, args, 1)?.score(args.key(2));
    reply_score(cx.reply, score);
    Ok(())
}

fn zmscore(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    let set = read(cx, args, 1)?;
    cx.reply.array(args.len() - 2);
    for group in groups(2..args.len()) {
        let members = group.map(|index| args.key(index));
        set.prefetch_members(members.clone());
        members.for_each(|member| reply_score(cx.reply, set.score(member)));
    }
    Ok(())
}

fn rank(cx: &mut ReadCx<'_>, args: &Args<'_>, reverse: bool) -> CmdResult {
    let with_score = match args.len() {
        3 => false,
        4 if *args.keyword(3) == *b"WITHSCORE" => true,
        4 => return Err(CmdError::Syntax),
        _ => return Err(CmdError::Arity(if reverse { "zrevrank" } else { "zrank" })),
    };
    let set = read(cx, args, 1)?;
    let directed = |rank: usize| if reverse { set.len() - 1 - rank } else { rank };
    match (set.rank(args.key(2)), with_score) {
        (Some((rank, _)), false) => cx.reply.count(directed(rank)),
        (Some((rank, score)), true) => {
            cx.reply.array(2);
            cx.reply.count(directed(rank));
            cx.reply.double(score);
        }
        (None, false) => cx.reply.null(),
        (None, true) => cx.reply.null_array(),
    }
    Ok(())
}

fn zrandmember(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    if args.len() == 2 {
        let set = read(cx, args, 1)?;
        let drawn = (!set.is_empty()).then(|| set.get(cx.rng.random_range(0..set.len())).0);
        cx.reply.bulk_or_null(drawn);
        return Ok(());
    }
    let (sample, with_scores) = Sample::parse_with(args, b"WITHSCORES")?;
    let (set, layout) = (read(cx, args, 1)?, Layout::of(with_scores, cx.reply));
    let count = sample.reply_len(set.len())?;
    layout.header(cx.reply, count);
    // Reading the whole set once is cheaper than finding this many members by rank.
    let many = if set.is_walked() { GROUP } else { GROUP.max(set.len() / 8) };
    let all: Vec<_> = if count > many { set.iter().collect() } else { vec![] };
    sample.of_ranks(set.len(), cx.rng, |rank| {
        layout.entry(cx.reply, all.get(rank).copied().unwrap_or_else(|| set.get(rank)));
        sample.check_size(cx.reply)
    })
}

fn zscan(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    let cursor = scan::parse_cursor(args.word(2))?;
    let set = read(cx, args, 1)?;
    if set.is_empty() {
        scan::reply_with(cx.reply, |_| (0, 0));
        return Ok(());
    }
    let options = Scan::parse(args.options(3), |keyword, _| Err(scan::refusal(keyword)))?;
    scan::reply_with(cx.reply, |reply| {
        let mut written = 0;
        let next = set.scan(cursor, options.count, |(member, score)| {
            if options.matches(member) {
                reply.bulk(member);
                reply.bulk(float::Buffer::new().format(score));
                written += 2;
            }
        });
        (next, written)
    });
    Ok(())
}
