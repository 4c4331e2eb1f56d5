//! Finding out which keys there are.

use crate::collections::table::Key;
use crate::commands::common::scan::{self, Scan};
use crate::commands::prelude::*;
use crate::keyspace::Item;
use crate::text::glob::Pattern;

pub const COMMANDS: &[Command] = &[
    Command::read("keys", Exactly(2), keys)
        .acl(Acl::KEYSPACE.union(Acl::DANGEROUS))
        .tips(&["request_policy:all_shards", "nondeterministic_output_order"])
        .docs("1.0.0", "pattern:pattern", "List every key that matches a glob, all at once."),
    Command::read("scan", AtLeast(2), scan)
        .acl(Acl::KEYSPACE)
        .tips(&["nondeterministic_output", "request_policy:special", "response_policy:special"])
        .docs(
            "2.8.0",
            "cursor:int [MATCH=pattern:pattern] [COUNT=count:int] [TYPE=type]",
            "List the keys a few at a time, from cursor 0 until it comes back.",
        ),
    Command::read("randomkey", Exactly(1), randomkey)
        .acl(Acl::KEYSPACE)
        .tips(&["request_policy:all_shards", "response_policy:special", "nondeterministic_output"])
        .docs("1.0.0", "", "Pick a key by chance."),
];

fn keys(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    let pattern = Pattern::new(&args[1])?;
    if let Some(name) = pattern.literal() {
        cx.reply.bulks(cx.db.peek(Key::new(name)).map(Item::key).into_iter());
        return Ok(());
    }
    let (start, mut written) = (cx.reply.mark(), 0);
    for key in cx.db.items().map(Item::key).filter(|key| pattern.matches(key)) {
        cx.reply.bulk(key);
        written += 1;
    }
    cx.reply.insert(start, |reply| reply.array(written));
    Ok(())
}

fn scan(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    let (cursor, mut wanted_type) = (scan::parse_cursor(&args[1])?, None);
    let scan = Scan::parse(args.options(2), |keyword, options| match keyword {
        b"TYPE" => options.value().map(|name| wanted_type = Some(name)),
        _ => Err(scan::refusal(keyword)),
    })?;
    let has_type = |item: Item<'_>| {
        wanted_type
            .is_none_or(|name| name.eq_ignore_ascii_case(item.value().type_name().as_bytes()))
    };
    scan::reply_with(cx.reply, |reply| {
        let mut written = 0;
        let next = cx.db.scan(cursor, scan.count, |item| {
            if scan.matches(item.key()) && has_type(item) {
                reply.bulk(item.key());
                written += 1;
            }
        });
        (next, written)
    });
    Ok(())
}

fn randomkey(cx: &mut ReadCx<'_>, _: &Args<'_>) -> CmdResult {
    cx.reply.bulk_or_null(cx.db.random_item(cx.rng).map(Item::key));
    Ok(())
}
