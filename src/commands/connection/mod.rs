//! Commands about the connection.

use super::prelude::*;

pub const FAMILIES: &[Family] = &[Family { group: "connection", commands: COMMANDS }];

const COMMANDS: &[Command] = &[Command::server("ping", AtLeast(1), ping)
    .flags(&[Flags::FAST])
    .acl(Acl::CONNECTION)
    .tips(&["request_policy:all_shards", "response_policy:all_succeeded"])
    .docs("1.0.0", "[message]", "Check that the server answers.")];

fn ping(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    match args.len() {
        1 => cx.reply.copy(b"+PONG\r\n"),
        2 => cx.reply.bulk(&args[1]),
        _ => return Err(CmdError::Arity("ping")),
    }
    Ok(())
}
