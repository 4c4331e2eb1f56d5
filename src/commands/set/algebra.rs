//! Intersections, unions and differences of sets.

use std::ops::Range;

use smallvec::SmallVec;

use super::{reply_member, set_at};
use crate::collections::set::Operation::{Difference, Intersection, Union};
use crate::collections::set::{Operands, Operation};
use crate::collections::value::Collection;
use crate::commands::common::count_from;
use crate::commands::prelude::*;

const WHOLE_INTERSECTION: Operation = Intersection { limit: usize::MAX };

const SOURCES: &[KeySpec] = &[KeySpec::from(1, KeyFlags::READ)];
const TARGET_AND_SOURCES: &[KeySpec] =
    &[KeySpec::at(1, KeyFlags::OVERWRITE), KeySpec::from(2, KeyFlags::READ)];

pub const COMMANDS: &[Command] = &[
    Command::read("sinter", AtLeast(2), |cx, args| list(cx, args, WHOLE_INTERSECTION))
        .acl(Acl::SET)
        .keys(SOURCES)
        .tips(tips::UNORDERED)
        .docs("1.0.0", "key...", "List the members that all the sets have."),
    Command::read("sunion", AtLeast(2), |cx, args| list(cx, args, Union))
        .acl(Acl::SET)
        .keys(SOURCES)
        .tips(tips::UNORDERED)
        .docs("1.0.0", "key...", "List the members that any of the sets has."),
    Command::read("sdiff", AtLeast(2), |cx, args| list(cx, args, Difference))
        .acl(Acl::SET)
        .keys(SOURCES)
        .tips(tips::UNORDERED)
        .docs("1.0.0", "key...", "List the members that only the first set has."),
    Command::write("sinterstore", AtLeast(3), |cx, args| {
        store(cx, args, WHOLE_INTERSECTION, Event::SInterStore)
    })
    .flags(&[Flags::DENYOOM])
    .acl(Acl::SET)
    .keys(TARGET_AND_SOURCES)
    .docs("1.0.0", "destination:key key...", "Store the members that all the sets have."),
    Command::write("sunionstore", AtLeast(3), |cx, args| {
        store(cx, args, Union, Event::SUnionStore)
    })
    .flags(&[Flags::DENYOOM])
    .acl(Acl::SET)
    .keys(TARGET_AND_SOURCES)
    .docs("1.0.0", "destination:key key...", "Store the members that any of the sets has."),
    Command::write("sdiffstore", AtLeast(3), |cx, args| {
        store(cx, args, Difference, Event::SDiffStore)
    })
    .flags(&[Flags::DENYOOM])
    .acl(Acl::SET)
    .keys(TARGET_AND_SOURCES)
    .docs("1.0.0", "destination:key key...", "Store the members that only the first set has."),
    Command::read("sintercard", AtLeast(3), sintercard)
        .acl(Acl::SET)
        .keys(&[KeySpec::counted(1, 1, KeyFlags::READ)])
        .docs(
            "7.0.0",
            "numkeys:int key... [LIMIT=limit:int]",
            "Count the members that all the sets have.",
        ),
];

fn operands<'a>(
    cx: &ReadCx<'a>,
    args: &Args<'_>,
    keys: Range<usize>,
    operation: Operation,
) -> CmdResult<Operands<'a>> {
    let sets = keys.map(|index| set_at(cx, args.key(index)));
    Ok(Operands::new(operation, &sets.collect::<CmdResult<SmallVec<[_; 8]>>>()?))
}

fn list(cx: &mut ReadCx<'_>, args: &Args<'_>, operation: Operation) -> CmdResult {
    let (start, mut count) = (cx.reply.mark(), 0);
    operands(cx, args, 1..args.len(), operation)?.for_each(|member| {
        reply_member(cx.reply, member);
        count += 1;
    });
    cx.reply.insert(start, |reply| reply.set(count));
    Ok(())
}

fn store(cx: &mut WriteCx<'_>, args: &Args<'_>, operation: Operation, event: Event) -> CmdResult {
    let limits = cx.limits;
    let result = operands(&cx.reading(), args, 2..args.len(), operation)?.to_set(limits);
    cx.reply.count(result.view().len());
    cx.db.store(args.key(1), result, event);
    Ok(())
}

fn sintercard(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    let keys = count_from(1, args.word(1), CmdError::NumKeysNotPositive)?;
    if keys > args.len() - 2 {
        return Err(CmdError::MoreKeysThanArguments);
    }
    let (mut options, mut limit) = (args.options(2 + keys), 0);
    while let Some(keyword) = options.keyword() {
        match &*keyword {
            b"LIMIT" => limit = count_from(0, options.value()?, CmdError::NegativeLimit)?,
            _ => return Err(CmdError::Syntax),
        }
    }
    let operation = if limit == 0 { WHOLE_INTERSECTION } else { Intersection { limit } };
    let mut count = 0;
    operands(cx, args, 2..2 + keys, operation)?.for_each(|_| count += 1);
    cx.reply.count(count);
    Ok(())
}
