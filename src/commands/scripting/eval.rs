//! `EVAL` and `SCRIPT`.

use super::run::{self, key_count};
use super::{KILL_TIPS, forswears_writes, is_flush_mode, reading, scripting, writing};
use crate::commands::Engine;
use crate::commands::docs::help;
use crate::commands::prelude::*;
use crate::engine::ScriptError;
use crate::scripting::{Digest, Kind, script_header};

const BY_SOURCE: &str = "script numkeys:int [key...] [arg...]";
const BY_DIGEST: &str = "sha1 numkeys:int [key...] [arg...]";

pub const COMMANDS: &[Command] = &[
    writing(Command::server("eval", AtLeast(3), eval::<false>))
        .replayed_as(Replayed::Script)
        .only_reads_if(source_only_reads)
        .docs("2.6.0", BY_SOURCE, "Run a Lua script with nothing in between its commands."),
    writing(Command::server("evalsha", AtLeast(3), evalsha::<false>))
        .replayed_as(Replayed::Script)
        .only_reads_if(cached_only_reads)
        .docs("2.6.0", BY_DIGEST, "Run a cached script, named by its SHA-1."),
    reading(Command::server("eval_ro", AtLeast(3), eval::<true>)).docs(
        "7.0.0",
        BY_SOURCE,
        "Run a Lua script that may not write.",
    ),
    reading(Command::server("evalsha_ro", AtLeast(3), evalsha::<true>)).docs(
        "7.0.0",
        BY_DIGEST,
        "Run a cached script that may not write.",
    ),
    Command::container("script", SUBCOMMANDS).docs(
        "2.6.0",
        "",
        "Manage cached and running scripts.",
    ),
];

const SUBCOMMANDS: &[Command] = &[
    scripting(Command::server("load", Exactly(3), load))
        .replayed_as(Replayed::Script)
        .flags(&[Flags::STALE])
        .tips(tips::EVERY_NODE)
        .docs("2.6.0", "script", "Compile a script, keep it until a flush, and give its SHA-1."),
    scripting(Command::server("exists", AtLeast(3), exists))
        .tips(&["request_policy:all_shards", "response_policy:agg_logical_and"])
        .docs("2.6.0", "sha1...", "Tell which of these scripts are cached."),
    scripting(Command::server("flush", AtLeast(2), flush))
        .replayed_as(Replayed::Script)
        .tips(tips::EVERY_NODE)
        .docs("2.6.0", "[ASYNC | SYNC]", "Drop every cached script."),
    scripting(Command::server("kill", Exactly(2), |cx, _| run::kill(cx, Kind::Eval)))
        .flags(&[Flags::ALLOW_BUSY])
        .tips(KILL_TIPS)
        .docs("2.6.0", "", "Stop the running script, unless it has written."),
    scripting(Command::server("debug", Exactly(3), debug)).docs(
        "3.2.0",
        "(YES | SYNC | NO)",
        "Only NO is accepted: there is no debugger.",
    ),
    help("5.0.0").acl(Acl::SCRIPTING),
];

fn eval<const READ_ONLY: bool>(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let keys = key_count(args, CmdError::NotInteger)?;
    let script = cx.engine.services.scripting.script(&args[1], false)?;
    run::start(cx, args, Kind::Eval, script, keys, READ_ONLY)
}

fn evalsha<const READ_ONLY: bool>(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let Some(digest) = Digest::from_word(&args[1]) else {
        return Err(ScriptError::NoScript.into());
    };
    let keys = key_count(args, CmdError::NotInteger)?;
    match cx.engine.services.scripting.cache.get(&digest) {
        Some(script) => run::start(cx, args, Kind::Eval, script, keys, READ_ONLY),
        None => Err(ScriptError::NoScript.into()),
    }
}

fn source_only_reads(_: &mut Engine, args: &Args<'_>) -> bool {
    script_header(&args[1]).is_ok_and(|(flags, _)| forswears_writes(flags))
}

fn cached_only_reads(engine: &mut Engine, args: &Args<'_>) -> bool {
    let cache = &mut engine.services.scripting.cache;
    let script = Digest::from_word(&args[1]).and_then(|digest| cache.get(&digest));
    script.is_some_and(|script| forswears_writes(script.flags))
}

fn load(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    cx.reply.bulk(&cx.engine.services.scripting.script(&args[2], true)?.name);
    Ok(())
}

fn exists(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let cache = &cx.engine.services.scripting.cache;
    cx.reply.array(args.len() - 2);
    for word in args.words_from(2) {
        cx.reply.flag(Digest::from_word(word).is_some_and(|digest| cache.contains(&digest)));
    }
    Ok(())
}

fn flush(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    if !is_flush_mode(args) {
        return Err(ScriptError::BadScriptFlush.into());
    }
    cx.engine.services.scripting.flush(Kind::Eval);
    cx.reply.ok();
    Ok(())
}

fn debug(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    match &*args.keyword(2) {
        b"NO" => cx.reply.ok(),
        b"YES" | b"SYNC" => return Err(ScriptError::NoDebugger.into()),
        _ => return Err(ScriptError::BadDebugMode.into()),
    }
    Ok(())
}
