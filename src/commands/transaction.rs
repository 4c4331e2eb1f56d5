//! Transactions.

use super::prelude::*;

pub const FAMILIES: &[Family] = &[Family { group: "transactions", commands: &[COMMANDS] }];

const ALWAYS: &[Flags] = &[Flags::NOSCRIPT, Flags::LOADING, Flags::STALE];

const fn control(row: Command) -> Command {
    row.flags(ALWAYS).flags(&[Flags::FAST, Flags::ALLOW_BUSY]).acl(Acl::TRANSACTION)
}

const COMMANDS: &[Command] = &[
    control(Command::server("multi", Exactly(1), multi))
        .never_queued()
        .replayed_as(Replayed::Multi)
        .docs("1.2.0", "", "Start queueing commands for a transaction."),
    Command::server("exec", Exactly(1), |cx, _| cx.execute_transaction())
        .flags(ALWAYS)
        .flags(&[Flags::SKIP_SLOWLOG])
        .acl(Acl::TRANSACTION)
        .never_queued()
        .replayed_as(Replayed::Exec)
        .brief()
        .docs(
            "1.2.0",
            "",
            "Run the queued commands with nothing in between, unless a watched key has changed.",
        ),
    control(Command::server("discard", Exactly(1), discard)).never_queued().docs(
        "2.0.0",
        "",
        "Drop the queued commands and the watches.",
    ),
    control(Command::server("watch", AtLeast(2), watch))
        .keys(&[KeySpec::from(1, KeyFlags::RO)])
        .never_queued()
        .docs(
            "2.2.0",
            "key...",
            "Make the next transaction fail if any of these keys changes first.",
        ),
    control(Command::server("unwatch", Exactly(1), unwatch)).docs("2.2.0", "", "Drop the watches."),
];

fn multi(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    cx.open_transaction()?;
    cx.reply.ok();
    Ok(())
}

fn discard(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    if !cx.client().transaction.is_open() {
        return Err(CmdError::DiscardWithoutMulti);
    }
    cx.engine.discard(cx.slot);
    cx.reply.ok();
    Ok(())
}

fn watch(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    if cx.client().transaction.is_open() {
        return Err(CmdError::WatchInsideMulti);
    }
    args.keys_from(1).for_each(|key| cx.engine.watch(cx.slot, key));
    cx.reply.ok();
    Ok(())
}

fn unwatch(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    cx.engine.unwatch(cx.slot);
    cx.reply.ok();
    Ok(())
}
