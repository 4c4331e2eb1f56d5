//! Telling and changing the server's role.

use crate::commands::prelude::*;
use crate::config::{Endpoint, parse_host};
use crate::engine::RoleError;
use crate::replication::{self, LinkState};
use crate::text::integer;

pub const COMMANDS: &[Command] = &[
    following("replicaof").docs("5.0.0", MASTER, "Become a replica of a master, or a master."),
    following("slaveof").docs("1.0.0", MASTER, "The older name of REPLICAOF."),
    Command::server("role", Exactly(1), role)
        .flags(&[Flags::NOSCRIPT, Flags::LOADING, Flags::STALE, Flags::FAST])
        .acl(Acl::ADMIN.union(Acl::DANGEROUS))
        .docs("2.8.12", "", "Tell this server's master or replicas, and their offsets."),
    Command::server("failover", AtLeast(1), failover)
        .flags(RESTRICTED)
        .flags(&[Flags::STALE])
        .docs(
            "6.2.0",
            "[TO=(host port:int [FORCE])] [ABORT] [TIMEOUT=milliseconds:int]",
            "Change places with a replica, once it has every write.",
        ),
];

const MASTER: &str = "(host port:int | NO ONE)";

const fn following(name: &'static str) -> Command {
    Command::server(name, Exactly(3), replicaof)
        .flags(RESTRICTED)
        .flags(&[Flags::STALE, Flags::NO_ASYNC_LOADING])
}

fn replicaof(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    if cx.engine.is_clustered() {
        return Err(RouteError::ReplicaOf.into());
    } else if cx.engine.services.replication.is_failing_over() {
        return Err(RoleError::ChangeWhileFailingOver.into());
    }
    let master = if (&*args.keyword(1), &*args.keyword(2)) == (b"NO", b"ONE") {
        None
    } else {
        let port = integer::parse(&args[2]).and_then(|port| port.try_into().ok());
        let port = port.ok_or(RoleError::BadPort)?;
        Some(Endpoint { host: parse_host(&args[1]).ok_or(RoleError::BadHost)?, port })
    };
    match (&master, &cx.engine.config().replicaof) {
        (Some(new), Some(old))
            if new.host.eq_ignore_ascii_case(&old.host) && new.port == old.port =>
        {
            cx.reply.status("OK Already connected to specified master");
        }
        _ => {
            replication::change(cx.engine, |it, engine| it.follow(engine, master));
            cx.reply.ok();
        }
    }
    Ok(())
}

fn role(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    let (replication, reply) = (&cx.engine.services.replication, &mut *cx.reply);
    let offset = cx.engine.propagation.replicas.offset() as i64;
    if let Some(link) = replication.link() {
        reply.array(5);
        reply.bulk(b"slave");
        reply.bulk(link.master.host.as_bytes());
        reply.int(link.master.port.into());
        reply.bulk(match link.state {
            LinkState::Down => b"connect",
            LinkState::Connecting => b"connecting",
            LinkState::Handshake => b"handshake",
            LinkState::Syncing { .. } => b"sync",
            LinkState::Up => b"connected",
        });
        reply.int(if link.state == LinkState::Up { offset } else { -1 });
        return Ok(());
    }
    let online = || replication.replicas().iter().filter(|replica| replica.is_online());
    reply.array(3);
    reply.bulk(b"master");
    reply.int(offset);
    reply.array(online().count());
    for replica in online() {
        reply.array(3);
        reply.bulk(replica.endpoint.host.as_bytes());
        reply.bulk_int(replica.endpoint.port.into());
        reply.bulk_int(replica.applied.unwrap_or(0) as i64);
    }
    Ok(())
}

fn failover(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    if cx.engine.is_clustered() {
        return Err(RouteError::Failover.into());
    } else if args.len() == 2 && *args.keyword(1) == *b"ABORT" {
        if !cx.engine.services.replication.is_failing_over() {
            return Err(RoleError::NoFailover.into());
        }
        replication::change(cx.engine, |it, engine| it.abort_failover(engine, "FAILOVER ABORT"));
        cx.reply.ok();
        return Ok(());
    }
    let (mut target, mut deadline, mut is_forced) = (None, None, false);
    let mut options = args.options(1);
    while let Some(keyword) = options.keyword() {
        match &*keyword {
            b"TIMEOUT" if deadline.is_none() => match options.int()? {
                ..=0 => return Err(RoleError::FailoverTimeout.into()),
                millis => deadline = Some(millis.saturating_add(cx.engine.keyspace.now())),
            },
            b"TO" if target.is_none() => {
                // What is no address is no replica's either.
                let host = parse_host(options.value()?).unwrap_or_default();
                let port = options.int()?.try_into().map_err(|_| RoleError::FailoverToStranger)?;
                target = Some(Endpoint { host, port });
            }
            b"FORCE" if !is_forced => is_forced = true,
            _ => return Err(CmdError::Syntax),
        }
    }
    replication::change(cx.engine, |it, engine| {
        it.begin_failover(engine, target, deadline, is_forced)
    })?;
    cx.reply.ok();
    Ok(())
}
