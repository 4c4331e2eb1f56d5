//! Authentication, the choice of protocol, and starting over.

use super::QUICK;
use super::client::parse_name;
use crate::commands::prelude::*;
use crate::commands::server::REDIS_VERSION;
use crate::engine::acl::DEFAULT_USER;
use crate::engine::{ReplyMode, Secrets, quoted};
use crate::resp::Protocol;
use crate::text::integer;

pub const COMMANDS: &[Command] = &[
    in_any_state(Command::server("auth", AtLeast(2), auth)).secrets(Secrets::From(1)).docs(
        "1.0.0",
        "[username] password",
        "Log in, as the default user unless another is named.",
    ),
    in_any_state(Command::server("hello", AtLeast(1), hello))
        .secrets(Secrets::After(&[("auth", 2)]))
        .docs(
            "6.0.0",
            "[protover:int [AUTH=(username password)] [SETNAME=clientname]]",
            "Choose RESP2 or RESP3, and learn what the server is.",
        ),
    in_any_state(Command::server("reset", Exactly(1), reset).never_queued().suits_subscribers())
        .docs("6.2.0", "", "Put the connection back as it was when it opened."),
];

pub const fn in_any_state(row: Command) -> Command {
    row.flags(QUICK)
        .flags(&[Flags::NOSCRIPT, Flags::NO_AUTH, Flags::ALLOW_BUSY])
        .acl(Acl::CONNECTION)
}

fn auth(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    match args.len() {
        2 if !cx.engine.access.default_has_password() => return Err(CmdError::NoPasswordSet),
        2 => cx.engine.authenticate(cx.slot, &args[0], DEFAULT_USER, &args[1])?,
        3 => cx.engine.authenticate(cx.slot, &args[0], &args[1], &args[2])?,
        _ => return Err(CmdError::Syntax),
    }
    cx.reply.ok();
    Ok(())
}

fn hello(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let protocol = match args.get(1).map(integer::parse) {
        None => cx.reply.protocol,
        Some(Some(2)) => Protocol::Resp2,
        Some(Some(3)) => Protocol::Resp3,
        Some(Some(_)) => return Err(CmdError::NoProto),
        Some(None) => return Err(CmdError::ProtocolNotInteger),
    };
    let (mut credentials, mut name, mut options) = (None, None, args.options(2));
    while let Some(keyword) = options.keyword() {
        match (&*keyword, options.remaining()) {
            (b"AUTH", 2..) => credentials = Some((options.value()?, options.value()?)),
            (b"SETNAME", 1..) => name = Some(parse_name(options.value()?)?),
            _ => return Err(CmdError::HelloOption(quoted(options.last()))),
        }
    }
    if let Some((user, password)) = credentials {
        cx.engine.authenticate(cx.slot, &args[0], user, password)?;
    }
    if cx.engine.needs_auth(cx.slot) {
        return Err(CmdError::HelloBeforeAuth);
    }
    if let Some(name) = name {
        cx.client().name = name;
    }
    cx.set_protocol(protocol);
    introduce_server(cx);
    Ok(())
}

fn introduce_server(cx: &mut ServerCx<'_>) {
    let (client_id, reply) = (cx.client().id, &mut *cx.reply);
    reply.map(7);
    // Client libraries refuse features, or the connection, to a server of any other name.
    for word in ["server", "redis", "version", REDIS_VERSION, "proto"] {
        reply.bulk(word.as_bytes());
    }
    reply.int(if reply.is_resp3() { 3 } else { 2 });
    reply.bulk(b"id");
    reply.int(client_id as i64);
    let mode = if cx.engine.is_clustered() { "cluster" } else { "standalone" };
    let role = if cx.engine.standing().is_replica { "replica" } else { "master" };
    for word in ["mode", mode, "role", role, "modules"] {
        reply.bulk(word.as_bytes());
    }
    reply.array(0);
}

fn reset(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    cx.engine.log_out(cx.slot);
    cx.engine.discard(cx.slot);
    cx.engine.stop_tracking(cx.slot);
    cx.engine.set_monitor(cx.slot, false);
    cx.engine.unsubscribe_from_all(cx.slot);
    cx.set_touching(true);
    let client = cx.client();
    (client.is_unevictable, client.reads_replicas) = (false, false);
    client.db = 0;
    client.name = String::new();
    client.reply_mode = ReplyMode::On;
    cx.set_protocol(Protocol::Resp2);
    cx.reply.status("RESET");
    Ok(())
}
