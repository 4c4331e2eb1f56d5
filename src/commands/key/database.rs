//! Commands for whole databases.

use crate::commands::prelude::*;
use crate::engine::parse_int;
use crate::keyspace::Keyspace;

pub const COMMANDS: &[Command] = &[
    Command::read("dbsize", Exactly(1), dbsize)
        .flags(&[Flags::FAST])
        .acl(Acl::KEYSPACE)
        .tips(&["request_policy:all_shards", "response_policy:agg_sum"])
        .docs("1.0.0", "", "Count the keys of the selected database."),
    Command::write("flushdb", AtLeast(1), flushdb)
        .acl(Acl::KEYSPACE.union(Acl::DANGEROUS))
        .tips(tips::EVERY_SHARD)
        .docs("1.0.0", "[ASYNC | SYNC]", "Empty the selected database."),
    Command::write("flushall", AtLeast(1), flushall)
        .acl(Acl::KEYSPACE.union(Acl::DANGEROUS))
        .tips(tips::EVERY_SHARD)
        .docs("1.0.0", "[ASYNC | SYNC]", "Empty every database."),
    Command::write("swapdb", Exactly(3), swapdb)
        .flags(&[Flags::FAST])
        .acl(Acl::KEYSPACE.union(Acl::DANGEROUS))
        .docs("4.0.0", "index1:int index2:int", "Exchange the contents of two databases."),
];

/// The number of a database that exists.
pub fn parse_db(word: &[u8], space: &Keyspace) -> CmdResult<usize> {
    existing(parse_index(word)?, space)
}

fn parse_index(word: &[u8]) -> CmdResult<i32> {
    i32::try_from(parse_int(word)?).or(Err(CmdError::NotBetween(i32::MIN.into(), i32::MAX.into())))
}

fn existing(index: i32, space: &Keyspace) -> CmdResult<usize> {
    usize::try_from(index).ok().filter(|&db| db < space.databases()).ok_or(CmdError::BadDb)
}

fn dbsize(cx: &mut ReadCx<'_>, _: &Args<'_>) -> CmdResult {
    cx.reply.count(cx.db.size(cx.db.selected()).keys);
    Ok(())
}

fn flushdb(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    flush(cx, args, [cx.db.selected()])
}

fn flushall(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    flush(cx, args, 0..cx.db.databases())
}

/// In either mode the keys vanish at once, and their memory is freed in the background.
fn flush(cx: &mut WriteCx<'_>, args: &Args<'_>, dbs: impl IntoIterator<Item = usize>) -> CmdResult {
    match args.len() {
        1 => {}
        2 if matches!(&*args.keyword(1), b"SYNC" | b"ASYNC") => {}
        _ => return Err(CmdError::Syntax),
    }
    dbs.into_iter().for_each(|db| cx.db.flush(db));
    cx.reply.ok();
    Ok(())
}

fn swapdb(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    if cx.config.cluster_enabled {
        return Err(RouteError::OneDatabase("SWAPDB").into());
    }
    let one = parse_index(&args[1]).or(Err(CmdError::BadSwapIndex("first")))?;
    let other = parse_index(&args[2]).or(Err(CmdError::BadSwapIndex("second")))?;
    cx.db.swap(existing(one, cx.db)?, existing(other, cx.db)?);
    cx.reply.ok();
    Ok(())
}
