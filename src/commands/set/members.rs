//! Adding, removing and reading members.

use super::{reply_member, set_at};
use crate::collections::set::Set;
use crate::commands::common::scan::{self, Scan};
use crate::commands::prelude::*;

pub const COMMANDS: &[Command] = &[
    Command::write("sadd", AtLeast(3), sadd)
        .flags(&[Flags::DENYOOM, Flags::FAST])
        .acl(Acl::SET)
        .keys(&[KeySpec::at(1, KeyFlags::ADD)])
        .member_at(2)
        .docs("1.0.0", "key member...", "Put members in a set and count the new ones."),
    Command::write("srem", AtLeast(3), srem)
        .flags(&[Flags::FAST])
        .acl(Acl::SET)
        .keys(&[KeySpec::at(1, KeyFlags::TRIM)])
        .member_at(2)
        .docs("1.0.0", "key member...", "Take members out of a set."),
    Command::write("smove", Exactly(4), smove)
        .flags(&[Flags::FAST])
        .acl(Acl::SET)
        .keys(&[KeySpec::at(1, KeyFlags::TAKE), KeySpec::at(2, KeyFlags::ADD)])
        .member_at(3)
        .docs("1.0.0", "source:key destination:key member", "Transfer a member to another set."),
    Command::read("scard", Exactly(2), scard)
        .flags(&[Flags::FAST])
        .acl(Acl::SET)
        .keys(&[KeySpec::at(1, KeyFlags::RO)])
        .docs("1.0.0", "key", "Count the members of a set."),
    Command::read("sismember", Exactly(3), sismember)
        .flags(&[Flags::FAST])
        .acl(Acl::SET)
        .keys(&[KeySpec::at(1, KeyFlags::RO)])
        .member_at(2)
        .docs("1.0.0", "key member", "Tell whether a set has a member."),
    Command::read("smismember", AtLeast(3), smismember)
        .flags(&[Flags::FAST])
        .acl(Acl::SET)
        .keys(&[KeySpec::at(1, KeyFlags::READ)])
        .member_at(2)
        .docs("6.2.0", "key member...", "Tell which of several members a set has."),
    Command::read("smembers", Exactly(2), smembers)
        .acl(Acl::SET)
        .keys(&[KeySpec::at(1, KeyFlags::READ)])
        .tips(tips::UNORDERED)
        .docs("1.0.0", "key", "List the members of a set."),
    Command::read("sscan", AtLeast(3), sscan)
        .acl(Acl::SET)
        .keys(&[KeySpec::at(1, KeyFlags::READ)])
        .tips(tips::VARIES)
        .docs(
            "2.8.0",
            "key cursor:int [MATCH=pattern:pattern] [COUNT=count:int]",
            "Walk through a set a few members at a time.",
        ),
];

fn sadd(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    let added = cx.db.entry::<Set>(args.key(1))?.edit_or_create(|set| {
        let added = set.insert_all(args.keys_from(2), cx.limits);
        (added, Change::counted(added, Event::SAdd))
    });
    cx.reply.count(added);
    Ok(())
}

fn srem(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    let removed = cx.db.entry::<Set>(args.key(1))?.edit(|set| {
        let removed = set.remove_all(args.keys_from(2));
        (removed, Change::counted(removed, Event::SRem))
    });
    cx.reply.count(removed.unwrap_or(0));
    Ok(())
}

fn smove(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    let (from, to, member) = (args.key(1), args.key(2), args.key(3));
    let target_check = cx.db.entry::<Set>(to).map(drop);
    let source = cx.db.entry::<Set>(from)?;
    if source.exists() {
        target_check?;
    }
    if from.bytes == to.bytes {
        cx.reply.flag(source.get().is_some_and(|set| set.contains(member)));
        return Ok(());
    }
    let moved = source.edit_or_create(|set| {
        let removed = set.remove(member);
        (removed, Change::when(removed, Event::SRem))
    });
    if moved {
        let target = cx.db.entry::<Set>(to).expect("its type was checked");
        target.edit_or_create(|set| ((), Change::when(set.insert(member, cx.limits), Event::SAdd)));
    }
    cx.reply.flag(moved);
    Ok(())
}

fn scard(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    cx.reply.count(set_at(cx, args.key(1))?.len());
    Ok(())
}

fn sismember(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    cx.reply.flag(set_at(cx, args.key(1))?.contains(args.key(2)));
    Ok(())
}

fn smismember(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    let set = set_at(cx, args.key(1))?;
    cx.reply.array(args.len() - 2);
    set.contains_each(args.keys_from(2)).for_each(|is_member| cx.reply.flag(is_member));
    Ok(())
}

fn smembers(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    let set = set_at(cx, args.key(1))?;
    cx.reply.set(set.len());
    set.for_each(|member| reply_member(cx.reply, member));
    Ok(())
}

fn sscan(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    let cursor = scan::parse_cursor(args.word(2))?;
    let set = set_at(cx, args.key(1))?;
    if set.is_empty() {
        scan::reply_with(cx.reply, |_| (0, 0));
        return Ok(());
    }
    let scan = Scan::parse(args.options(3), |keyword, _| Err(scan::refusal(keyword)))?;
    scan::reply_with(cx.reply, |reply| {
        let mut written = 0;
        let cursor = set.scan(cursor, scan.count, |member| {
            member.with_bytes(|text| {
                if scan.matches(text) {
                    reply.bulk(text);
                    written += 1;
                }
            });
        });
        (cursor, written)
    });
    Ok(())
}
