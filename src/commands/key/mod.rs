//! Commands for keys of any type, and for whole databases.

mod database;
mod dump;
mod expiry;
mod object;
mod transfer;
mod walk;

pub use self::database::parse_db;
use super::common::key_words::KeyWords;
use super::prelude::*;

pub const FAMILIES: &[Family] = &[
    Family {
        group: "generic",
        commands: &[
            COMMANDS,
            expiry::COMMANDS,
            transfer::COMMANDS,
            dump::COMMANDS,
            walk::COMMANDS,
            object::COMMANDS,
        ],
    },
    Family { group: "server", commands: &[dump::SERVER_COMMANDS, database::COMMANDS] },
];

const SUMMED: &[&str] = &["request_policy:multi_shard", "response_policy:agg_sum"];
const REMOVED: &[KeySpec] = &[KeySpec::from(1, KeyFlags::RM.union(KeyFlags::DELETE))];

const COMMANDS: &[Command] = &[
    Command::write("del", AtLeast(2), del)
        .acl(Acl::KEYSPACE)
        .keys(REMOVED)
        .tips(SUMMED)
        .brief()
        .docs("1.0.0", "key...", "Remove keys, freeing large values in the background."),
    Command::write("unlink", AtLeast(2), del)
        .flags(&[Flags::FAST])
        .acl(Acl::KEYSPACE)
        .keys(REMOVED)
        .tips(SUMMED)
        .docs("4.0.0", "key...", "Remove keys, as DEL does."),
    Command::read("exists", AtLeast(2), exists)
        .flags(&[Flags::FAST])
        .acl(Acl::KEYSPACE)
        .keys(&[KeySpec::from(1, KeyFlags::RO)])
        .tips(SUMMED)
        .docs("1.0.0", "key...", "Count how many of the named keys exist."),
    Command::read("touch", AtLeast(2), touch)
        .flags(&[Flags::FAST])
        .acl(Acl::KEYSPACE)
        .keys(&[KeySpec::from(1, KeyFlags::RO)])
        .tips(SUMMED)
        .docs("3.2.1", "key...", "Mark keys as just used, and count those that exist."),
    Command::read("type", Exactly(2), type_of)
        .flags(&[Flags::FAST])
        .acl(Acl::KEYSPACE)
        .keys(&[KeySpec::at(1, KeyFlags::RO)])
        .docs("1.0.0", "key", "Name the type of a key's value."),
];

fn del(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    let keys = KeyWords::of(args);
    let removed = keys.indexes().filter(|&index| {
        let key = keys.load(cx.db, args, index);
        cx.db.any_entry(key).remove()
    });
    cx.reply.count(removed.count());
    Ok(())
}

fn exists(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    let keys = KeyWords::of(args);
    let found = keys.indexes().filter_map(|index| cx.db.inspect(keys.load(cx.db, args, index)));
    cx.reply.count(found.count());
    Ok(())
}

fn touch(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    let keys = KeyWords::of(args);
    let found = keys.indexes().filter_map(|index| cx.db.touch(keys.load(cx.db, args, index)));
    cx.reply.count(found.count());
    Ok(())
}

fn type_of(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    cx.reply.status(cx.db.inspect(args.key(1)).map_or("none", |item| item.value().type_name()));
    Ok(())
}
