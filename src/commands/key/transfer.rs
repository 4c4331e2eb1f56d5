//! Renaming, moving and copying keys.

use super::parse_db;
use crate::commands::prelude::*;
use crate::keyspace::{Address, Transfer};

pub const COMMANDS: &[Command] = &[
    Command::write("rename", Exactly(3), rename)
        .acl(Acl::KEYSPACE)
        .keys(&[KeySpec::at(1, KeyFlags::TAKE), KeySpec::at(2, KeyFlags::OVERWRITE)])
        .brief()
        .docs("1.0.0", "key newkey:key", "Give a key a new name, replacing what that name held."),
    Command::write("renamenx", Exactly(3), renamenx)
        .flags(&[Flags::FAST])
        .acl(Acl::KEYSPACE)
        .keys(&[KeySpec::at(1, KeyFlags::TAKE), KeySpec::at(2, KeyFlags::CREATE)])
        .docs("1.0.0", "key newkey:key", "Give a key a new name, if that name is free."),
    Command::write("move", Exactly(3), move_key)
        .flags(&[Flags::FAST])
        .acl(Acl::KEYSPACE)
        .keys(&[KeySpec::at(1, KeyFlags::READ_EDIT)])
        .docs("1.0.0", "key db:int", "Take a key to another database, if its name is free there."),
    Command::write("copy", AtLeast(3), copy)
        .flags(&[Flags::DENYOOM])
        .acl(Acl::KEYSPACE)
        .keys(&[KeySpec::at(1, KeyFlags::READ), KeySpec::at(2, KeyFlags::OVERWRITE)])
        .docs(
            "6.2.0",
            "source:key destination:key [DB=destination-db:int] [REPLACE]",
            "Duplicate a key with its deadline, in the same or another database.",
        ),
];

fn rename(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    give_name(cx, args, true)?;
    cx.reply.ok();
    Ok(())
}

fn renamenx(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    let renamed = give_name(cx, args, false)?;
    cx.reply.flag(renamed);
    Ok(())
}

fn give_name(cx: &mut WriteCx<'_>, args: &Args<'_>, replace: bool) -> CmdResult<bool> {
    let to = Address { db: cx.db.selected(), key: args.key(2) };
    match cx.db.move_key(args.key(1), to, replace) {
        Transfer::NoSource => Err(CmdError::NoSuchKey),
        outcome => Ok(outcome == Transfer::Done),
    }
}

fn move_key(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    if cx.config.cluster_enabled {
        return Err(RouteError::OneDatabase("MOVE").into());
    }
    let (key, db) = (args.key(1), parse_db(&args[2], cx.db)?);
    if db == cx.db.selected() {
        return Err(CmdError::SameObject);
    }
    cx.reply.flag(cx.db.move_key(key, Address { db, key }, false) == Transfer::Done);
    Ok(())
}

fn copy(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    let (mut db, mut replace, mut options) = (cx.db.selected(), false, args.options(3));
    while let Some(keyword) = options.keyword() {
        match &*keyword {
            b"DB" => db = parse_db(options.value()?, cx.db)?,
            b"REPLACE" => replace = true,
            _ => return Err(CmdError::Syntax),
        }
    }
    if db == cx.db.selected() && args[1] == args[2] {
        return Err(CmdError::SameObject);
    }
    let outcome = cx.db.copy_key(args.key(1), Address { db, key: args.key(2) }, replace);
    cx.reply.flag(outcome == Transfer::Done);
    Ok(())
}
