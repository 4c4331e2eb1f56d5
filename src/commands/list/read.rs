//! Reading lists.

use super::{all_if_zero, from_end, resolve_index};
use crate::collections::list::{End, List, ListView};
use crate::collections::packed::{Items, WIDE};
use crate::commands::common::{count_from, range};
use crate::commands::prelude::*;

const READ: &[KeySpec] = &[KeySpec::at(1, KeyFlags::READ)];

pub const COMMANDS: &[Command] = &[
    Command::read("llen", Exactly(2), llen)
        .flags(&[Flags::FAST])
        .acl(Acl::LIST)
        .keys(&[KeySpec::at(1, KeyFlags::RO)])
        .docs("1.0.0", "key", "Count the elements of a list."),
    Command::read("lindex", Exactly(3), lindex).acl(Acl::LIST).keys(READ).brief().docs(
        "1.0.0",
        "key index:int",
        "Read the element of a list at an index.",
    ),
    Command::read("lrange", Exactly(4), lrange).acl(Acl::LIST).keys(READ).docs(
        "1.0.0",
        "key start:int stop:int",
        "Read the elements of a list from one index to another.",
    ),
    Command::read("lpos", AtLeast(3), lpos).acl(Acl::LIST).keys(READ).docs(
        "6.0.6",
        "key element [RANK=rank:int] [COUNT=num-matches:int] [MAXLEN=len:int]",
        "Find where in a list an element occurs.",
    ),
];

fn llen(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    cx.reply.count(cx.db.get::<List>(args.key(1))?.map_or(0, ListView::len));
    Ok(())
}

fn lindex(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    let element = match cx.db.get::<List>(args.key(1))? {
        Some(list) => resolve_index(args.int(2)?, list.len()).and_then(|index| list.get(index)),
        None => None,
    };
    cx.reply.bulk_or_null(element);
    Ok(())
}

fn lrange(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    let (start, stop) = (args.int(2)?, args.int(3)?);
    match cx.db.get::<List>(args.key(1))? {
        Some(list) => {
            let range = range::by_index(start, stop, list.len());
            cx.reply.array(range.len());
            list.loaded_runs(range).for_each(|run| reply_with_run(cx.reply, run));
        }
        None => cx.reply.array(0),
    }
    Ok(())
}

fn reply_with_run(reply: &mut Output, run: Items<'_>) {
    let mut rest = run.clone();
    while let Some(element) = rest.next() {
        reply.bulk(element);
        if element.len() <= WIDE {
            reply.short_bulks(|| rest.next_short_if(|_| true));
        }
    }
}

fn lpos(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    let ((mut from, mut rank), mut count, mut within) = ((End::Front, 1), None, 0);
    let mut options = args.options(3);
    while let Some(keyword) = options.keyword() {
        match &*keyword {
            b"RANK" => match from_end(options.int()?)? {
                (_, 0) => return Err(CmdError::ZeroRank),
                nth => (from, rank) = nth,
            },
            b"COUNT" => count = Some(count_from(0, options.value()?, CmdError::NegativeCount)?),
            b"MAXLEN" => within = count_from(0, options.value()?, CmdError::NegativeMaxLen)?,
            _ => return Err(CmdError::Syntax),
        }
    }
    let (start, wanted, mut found) = (cx.reply.mark(), count.map_or(1, all_if_zero), 0);
    if let Some(list) = cx.db.get::<List>(args.key(1))? {
        list.find(args.word(2), from, all_if_zero(within), |index| {
            if rank > 1 {
                rank -= 1;
            } else {
                cx.reply.count(index);
                found += 1;
            }
            found < wanted
        });
    }
    if count.is_some() {
        cx.reply.insert(start, |reply| reply.array(found));
    } else if found == 0 {
        cx.reply.null();
    }
    Ok(())
}
