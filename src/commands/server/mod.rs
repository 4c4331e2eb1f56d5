//! Commands about the server.

mod command;
mod config;
mod debug;
mod info;
mod latency;
mod lolwut;
mod memory;
mod module;
mod monitor;
mod persistence;
mod slowlog;

use super::prelude::*;

/// What clients are told. They choose features by it, and some accept only a plain `8.x.y`.
pub const REDIS_VERSION: &str = "8.4.0";

pub const FAMILIES: &[Family] = &[Family {
    group: "server",
    commands: &[
        COMMANDS,
        command::COMMANDS,
        config::COMMANDS,
        info::COMMANDS,
        slowlog::COMMANDS,
        latency::COMMANDS,
        monitor::COMMANDS,
        debug::COMMANDS,
        module::COMMANDS,
        lolwut::COMMANDS,
        memory::COMMANDS,
        persistence::COMMANDS,
    ],
}];

const OPERATORS_ONLY: &[Flags] = &[Flags::ADMIN, Flags::NOSCRIPT, Flags::LOADING, Flags::STALE];

const COMMANDS: &[Command] = &[Command::server("time", Exactly(1), time)
    .flags(WITHOUT_DATA)
    .flags(&[Flags::FAST])
    .tips(tips::VARIES)
    .docs("2.6.0", "", "Tell the server's Unix time, as seconds and microseconds.")];

fn time(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    let now = cx.engine.now_us();
    cx.reply.array(2);
    cx.reply.bulk_int(now / 1_000_000);
    cx.reply.bulk_int(now % 1_000_000);
    Ok(())
}
