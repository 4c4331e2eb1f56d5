//! What a replica sends to get the data.

use crate::commands::prelude::*;
use crate::config::parse_host;
use crate::engine::{Fate, RoleError, Suspension, quoted};
use crate::keyspace::Libraries;
use crate::persistence::rdb;
use crate::replication;
use crate::text::words;

const SYNC: &[Flags] = &[Flags::NO_ASYNC_LOADING, Flags::NO_MULTI];

pub const COMMANDS: &[Command] = &[
    Command::server("psync", AtLeast(3), psync).flags(RESTRICTED).flags(SYNC).docs(
        "2.8.0",
        "replicationid offset:int",
        "Get the stream of writes from an offset on, or else a snapshot first.",
    ),
    Command::server("sync", Exactly(1), sync).flags(RESTRICTED).flags(SYNC).docs(
        "1.0.0",
        "",
        "Get a snapshot, and then the stream of writes.",
    ),
    Command::server("replconf", AtLeast(1), replconf)
        .replayed_as(Replayed::Question)
        .flags(RESTRICTED)
        .flags(&[Flags::LOADING, Flags::STALE, Flags::ALLOW_BUSY])
        .docs("3.0.0", "", "Tell a master about the replica on this connection."),
];

fn psync(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    if args.len() > 3 && *args.keyword(3) == *b"FAILOVER" {
        // A node's role is the cluster's to decide.
        if cx.engine.is_clustered() {
            return Err(RouteError::Failover.into());
        }
        replication::change(cx.engine, |it, engine| it.take_over(engine, &args[1]))?;
    }
    cx.engine.services.replication.check_may_serve()?;
    admit(cx, Some((&args[1], args.int(2)?)))
}

fn sync(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    cx.engine.services.replication.check_may_serve()?;
    admit(cx, None)
}

fn admit(cx: &mut ServerCx<'_>, wanted: Option<(&[u8], i64)>) -> CmdResult {
    if let Some(filter) = cx.client().introduction.clone().filter(|it| it.wants_no_keys) {
        let none = Libraries::default();
        let libraries =
            if filter.wants_no_functions { &none } else { cx.engine.keyspace.libraries() };
        let file = rdb::Writer::new(Vec::new(), &[], false)
            .and_then(|mut writer| writer.libraries(libraries).and_then(|()| writer.finish()))
            .expect("a vector takes any bytes");
        cx.reply.copy(format!("${}\r\n", file.len()).as_bytes());
        cx.reply.copy(&file);
        if filter.wants_no_stream || wanted.is_some() {
            cx.client().fate = Fate::Closing;
            return Ok(());
        }
    } else if cx.client().introduction.as_ref().is_some_and(|it| it.is_valkey()) {
        cx.engine.services.replication.check_may_serve_valkey(cx.engine.keyspace.now())?;
    }
    // Nothing but the stream may reach it from now on.
    cx.engine.unsubscribe_from_all(cx.slot);
    cx.engine.stop_tracking(cx.slot);
    cx.engine.set_monitor(cx.slot, false);
    cx.client().suspension = Some(Suspension::Working);
    replication::change(cx.engine, |it, engine| it.admit(engine, cx.slot, wanted, cx.reply));
    Ok(())
}

fn replconf(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    if args.len().is_multiple_of(2) {
        return Err(CmdError::Syntax);
    }
    let said = cx.client().introduction.get_or_insert_default();
    for at in (1..args.len()).step_by(2) {
        let value = &args[at + 1];
        match &*args.keyword(at) {
            b"LISTENING-PORT" => {
                said.port =
                    args.int(at + 1)?.try_into().map_err(|_| CmdError::NotBetween(0, 65535))?;
            }
            b"IP-ADDRESS" => {
                said.host = Some(parse_host(value).ok_or(RoleError::BadAnnouncedHost)?)
            }
            b"CAPA" => {
                said.follows_id |= value.eq_ignore_ascii_case(b"psync2");
                said.is_ruddle |= value == b"ruddle";
            }
            b"VERSION" => said.tells_version = true,
            // These go between a replica and its master, and have no answer.
            b"ACK" | b"GETACK" => return Ok(()),
            b"RDB-ONLY" => match args.int(at + 1)? {
                flag @ 0..=1 => said.wants_no_stream = flag == 1,
                _ => return Err(CmdError::NotBetween(0, 1)),
            },
            b"RDB-FILTER-ONLY" => {
                let parts = words::split(value).map_err(|_| CmdError::Syntax)?;
                if let Some(part) = parts.iter().find(|it| !it.eq_ignore_ascii_case(b"functions")) {
                    return Err(RoleError::UnknownFilter(quoted(part)).into());
                }
                (said.wants_no_keys, said.wants_no_functions) = (true, parts.is_empty());
            }
            _ => return Err(RoleError::UnknownOption(quoted(&args[at])).into()),
        }
    }
    cx.reply.ok();
    Ok(())
}
