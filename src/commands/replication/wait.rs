//! Waiting until a connection's writes are on replicas, or on disks.

use crate::commands::Engine;
use crate::commands::common::{count_from, timeout};
use crate::commands::prelude::*;
use crate::engine::{RoleError, Suspension};
use crate::replication::Replica;

pub const COMMANDS: &[Command] = &[
    waiting("wait", 3, wait).docs(
        "3.0.0",
        "numreplicas:int timeout:int",
        "Wait until so many replicas have applied this connection's writes.",
    ),
    waiting("waitaof", 4, waitaof).docs(
        "7.2.0",
        "numlocal:int numreplicas:int timeout:int",
        "Wait until this connection's writes are synced to the disk, here and on replicas.",
    ),
];

const fn waiting(
    name: &'static str,
    words: usize,
    run: fn(&mut ServerCx<'_>, &Args<'_>) -> CmdResult,
) -> Command {
    Command::server(name, Exactly(words), run)
        .flags(&[Flags::BLOCKING])
        .acl(Acl::CONNECTION)
        .tips(&["request_policy:all_shards", "response_policy:agg_min"])
}

fn parse_deadline(cx: &ServerCx<'_>, args: &Args<'_>) -> CmdResult<Option<i64>> {
    timeout::parse_millis(&args[args.len() - 1], cx.engine.keyspace.now())
}

fn count_at(engine: &Engine, offset: u64, progress: fn(&Replica) -> Option<u64>) -> usize {
    let replicas = engine.services.replication.replicas().iter();
    replicas.filter(|replica| progress(replica) >= Some(offset)).count()
}

fn wait(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    if cx.engine.standing().is_replica {
        return Err(RoleError::WaitOnReplica.into());
    }
    let (wanted, deadline) = (args.int(1)?.max(0) as usize, parse_deadline(cx, args)?);
    let offset = cx.client().replicated_offset;
    let count = move |engine: &Engine| count_at(engine, offset, |replica| replica.applied);
    if count(cx.engine) >= wanted {
        cx.reply.count(count(cx.engine));
        return Ok(());
    }
    cx.engine.services.replication.ask_for_reports();
    cx.suspend(Suspension::Blocked, deadline, move |engine, reply, timed_out| {
        let count = count(engine);
        (timed_out || count >= wanted).then(|| reply.count(count)).map(Ok)
    });
    Ok(())
}

fn waitaof(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let wants_local = match args.int(1)? {
        count @ 0..=1 => count == 1,
        _ => return Err(CmdError::NotBetween(0, 1)),
    };
    let wanted = count_from(0, &args[2], CmdError::NotPositive)?;
    let deadline = parse_deadline(cx, args)?;
    if cx.engine.standing().is_replica {
        return Err(RoleError::WaitForLogOnReplica.into());
    } else if wants_local && !cx.engine.config().appendonly {
        return Err(CmdError::WaitWithoutLog);
    }
    let (sequence, offset) = (cx.client().write_offset, cx.client().replicated_offset);
    if wants_local {
        cx.engine.services.persistence.hurry_sync(sequence);
    }
    if wanted > 0 {
        cx.engine.services.replication.ask_for_reports();
    }
    cx.suspend(Suspension::Blocked, deadline, move |engine, reply, timed_out| {
        let is_durable = engine.services.persistence.is_durable(sequence);
        let count = count_at(engine, offset, |replica| replica.stored);
        if wants_local && !engine.config().appendonly {
            return Some(Err(CmdError::WaitWithoutLog));
        }
        (timed_out || (count >= wanted && (is_durable || !wants_local))).then(|| {
            reply.array(2);
            reply.flag(is_durable);
            reply.count(count);
            Ok(())
        })
    });
    Ok(())
}
