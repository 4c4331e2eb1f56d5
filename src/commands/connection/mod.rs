//! Commands about the connection.

mod client;
mod client_list;
mod handshake;
mod pause;
mod tracking;
mod unblock;

pub(super) use self::client_list::describe as describe_client;
use super::key::parse_db;
use super::prelude::*;
use crate::engine::Fate;

pub const FAMILIES: &[Family] =
    &[Family { group: "connection", commands: &[COMMANDS, handshake::COMMANDS, client::COMMANDS] }];

const QUICK: &[Flags] = &[Flags::LOADING, Flags::STALE, Flags::FAST];

const COMMANDS: &[Command] = &[
    Command::server("ping", AtLeast(1), ping)
        .suits_subscribers()
        .replayed_as(Replayed::Ping)
        .flags(&[Flags::FAST])
        .acl(Acl::CONNECTION)
        .tips(tips::EVERY_SHARD)
        .docs("1.0.0", "[message]", "Check that the server answers."),
    Command::server("echo", Exactly(2), echo).flags(QUICK).acl(Acl::CONNECTION).docs(
        "1.0.0",
        "message",
        "Send a message back.",
    ),
    Command::server("select", Exactly(2), select)
        .replayed_as(Replayed::Select)
        .flags(QUICK)
        .acl(Acl::CONNECTION)
        .docs("1.0.0", "index:int", "Choose the database that this connection works on."),
    handshake::in_any_state(
        Command::server("quit", AtLeast(1), quit).never_queued().suits_subscribers(),
    )
    .docs("1.0.0", "", "Close the connection once its replies are sent."),
];

fn ping(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    match args.len() {
        1 | 2 if cx.engine.only_listens(cx.slot) => {
            cx.reply.bulks([b"pong", args.get(1).unwrap_or_default()].into_iter());
        }
        1 => cx.reply.copy(b"+PONG\r\n"),
        2 => echo(cx, args)?,
        _ => return Err(CmdError::Arity("ping")),
    }
    Ok(())
}

fn echo(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    match args.shared(1) {
        Some(large) => cx.reply.bulk_shared(large.clone()),
        None => cx.reply.bulk(&args[1]),
    }
    Ok(())
}

fn select(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    cx.client().db = match parse_db(&args[1], &cx.engine.keyspace) {
        Err(CmdError::BadDb) if cx.engine.is_clustered() => {
            Err(RouteError::OneDatabase("SELECT").into())
        }
        db => db,
    }?;
    cx.reply.ok();
    Ok(())
}

fn quit(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    cx.client().fate = Fate::Closing;
    cx.reply.ok();
    Ok(())
}
