//! Saving, rewriting the log, and shutting down.

use crate::commands::prelude::*;
use crate::config::ShutdownOptions;
use crate::engine::Suspension;
use crate::persistence::{self, Admission};
use crate::replication;

const SNAPSHOT: &[Flags] = &[Flags::ADMIN, Flags::NOSCRIPT, Flags::NO_ASYNC_LOADING];

pub const COMMANDS: &[Command] = &[
    Command::server("save", Exactly(1), save).flags(SNAPSHOT).flags(&[Flags::NO_MULTI]).docs(
        "1.0.0",
        "",
        "Write the dump and answer when it is on the disk. Other clients go on.",
    ),
    Command::server("bgsave", AtLeast(1), bgsave).flags(SNAPSHOT).docs(
        "1.0.0",
        "[SCHEDULE]",
        "Start writing the dump, after the log's rewrite if one is running.",
    ),
    Command::server("bgrewriteaof", Exactly(1), bgrewriteaof).flags(SNAPSHOT).docs(
        "1.0.0",
        "",
        "Start replacing the log with a new base, after the dump if one is being written.",
    ),
    Command::server("lastsave", Exactly(1), lastsave)
        .flags(WITHOUT_DATA)
        .flags(&[Flags::FAST])
        .acl(Acl::ADMIN.union(Acl::DANGEROUS))
        .tips(tips::VARIES)
        .docs("1.0.0", "", "Tell the Unix time of the last dump."),
    Command::server("shutdown", AtLeast(1), shutdown)
        .flags(WITHOUT_DATA)
        .flags(&[Flags::ADMIN, Flags::NOSCRIPT, Flags::NO_MULTI, Flags::ALLOW_BUSY])
        .docs(
            "1.0.0",
            "[NOSAVE | SAVE] [NOW] [FORCE] [ABORT]",
            "Sync the log, write the dump if there are save points, and stop.",
        ),
];

fn demand_dump(cx: &mut ServerCx<'_>) -> (Admission, persistence::SaveTicket) {
    cx.engine.request_service();
    let (mut core, services) = cx.engine.split();
    services.persistence.demand_dump(&mut core)
}

fn save(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    let (_, ticket) = demand_dump(cx);
    cx.suspend(Suspension::Working, None, move |engine, reply, _| {
        let outcome = engine.services.persistence.outcome_of(ticket)?;
        Some(outcome.map(|()| reply.ok()).map_err(CmdError::SaveFailed))
    });
    Ok(())
}

fn bgsave(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    if args.len() > 2 || (args.len() == 2 && *args.keyword(1) != *b"SCHEDULE") {
        return Err(CmdError::Syntax);
    } else if cx.engine.services.persistence.is_saving() {
        return Err(CmdError::SaveInProgress);
    }
    // The log is on by default, so a script that never met a rewrite must not fail on one now.
    let status = match demand_dump(cx).0 {
        Admission::Started => "Background saving started",
        Admission::Queued => "Background saving scheduled",
    };
    cx.reply.status(status);
    Ok(())
}

fn bgrewriteaof(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    cx.engine.request_service();
    let (mut core, services) = cx.engine.split();
    if services.persistence.is_rewriting() {
        return Err(CmdError::RewriteInProgress);
    }
    cx.reply.status(match services.persistence.demand_base(&mut core) {
        Admission::Started => "Background append only file rewriting started",
        Admission::Queued => "Background append only file rewriting scheduled",
    });
    Ok(())
}

fn lastsave(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    cx.reply.int(cx.engine.services.persistence.last_save());
    Ok(())
}

/// Success has no reply: the connection closes.
fn shutdown(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let (mut options, mut abort) = (ShutdownOptions::default(), false);
    for word in args.words_from(1) {
        if word.eq_ignore_ascii_case(b"ABORT") {
            abort = true;
        } else if !options.add(word) {
            return Err(CmdError::Syntax);
        }
    }
    if (options.save && options.nosave) || (abort && options != ShutdownOptions::default()) {
        return Err(CmdError::Syntax);
    }
    // What a script has half done must not be saved.
    if cx.engine.is_busy() && !options.nosave && !abort {
        return Err(cx.engine.busy_error.clone());
    }
    if !abort {
        tracing::info!("shutting down on SHUTDOWN");
        replication::change(cx.engine, |it, engine| it.begin_shutdown(engine, options));
        cx.suspend(Suspension::Working, None, |engine, _, _| {
            (!engine.services.persistence.is_shutting_down())
                .then_some(Err(CmdError::ShutdownFailed))
        });
    } else if cx.engine.services.persistence.abort_shutdown() {
        cx.engine.request_service();
        cx.reply.ok();
    } else {
        return Err(CmdError::NoShutdown);
    }
    persistence::publish(cx.engine);
    Ok(())
}
