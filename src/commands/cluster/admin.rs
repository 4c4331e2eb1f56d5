//! The subcommands of `CLUSTER` that change the node. Each answers once its change is on the disk.

use super::{member_of, parse_slot};
use crate::cluster::{Cluster, ClusterError, FailoverMode, SetSlot, Slot, member};
use crate::commands::prelude::*;
use crate::engine::{Suspension, quoted};

fn at_most(words: usize, args: &Args<'_>) -> CmdResult {
    if args.len() > words { Err(CmdError::misuse("CLUSTER", args)) } else { Ok(()) }
}

/// How far a change must have come before it is answered.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kept {
    /// It outlives the process. See [`crate::cluster::draft`].
    Drafted,
    Synced,
}

/// `work` is told whether the node has keys.
fn change(cx: &mut ServerCx<'_>, work: impl FnOnce(&mut Cluster, bool) -> CmdResult) -> CmdResult {
    change_and_say(cx, Kept::Synced, |cluster, has_keys| {
        work(cluster, has_keys).map(|()| "OK".into())
    })
}

fn change_and_say(
    cx: &mut ServerCx<'_>,
    kept: Kept,
    work: impl FnOnce(&mut Cluster, bool) -> CmdResult<String>,
) -> CmdResult {
    let done = member::with(cx.engine, |member, engine| {
        work(&mut member.cluster, engine.keyspace.size(0).keys > 0)
    });
    let status = done.ok_or(CmdError::ClusterDisabled)??;
    let member = cx.engine.services.member.as_mut().expect("it has just made the change");
    member.drafts_wanted += u64::from(kept == Kept::Drafted);
    let (serial, draft) = (member.cluster.change_serial(), member.drafts_wanted);
    cx.suspend(Suspension::Working, None, move |engine, reply, cannot_wait| {
        let member = member_of(engine).ok()?;
        let is_resetting = member.is_dropping_keys() && member.cluster.view().nodes().len() == 1;
        let is_drafted = kept == Kept::Drafted && member.drafts_written >= draft;
        match &member.save_failure {
            _ if cannot_wait
                || is_drafted
                || (member.cluster.is_saved(serial) && !is_resetting) =>
            {
                reply.status(&status);
                Some(Ok(()))
            }
            Some(cause) => Some(Err(ClusterError::NotSaved(cause.clone()).into())),
            None => None,
        }
    });
    Ok(())
}

pub fn meet(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    change(cx, |cluster, _| {
        at_most(5, args)?;
        let port = |at: usize, kind| {
            args.int(at).map_err(|_| ClusterError::BadPort(kind, quoted(&args[at])))
        };
        let (base, bus) =
            (port(3, "base")?, (args.len() == 5).then(|| port(4, "bus")).transpose()?);
        Ok(cluster.meet(&args[2], base, bus)?)
    })
}

fn listed(args: &Args<'_>) -> CmdResult<Vec<Slot>> {
    args.words_from(2).map(parse_slot).collect()
}

fn ranges(args: &Args<'_>, name: &'static str) -> CmdResult<impl Iterator<Item = Slot> + use<>> {
    if !args.len().is_multiple_of(2) {
        return Err(CmdError::Arity(name));
    }
    let bounds = listed(args)?;
    let ranges = bounds.as_chunks().0.iter().map(|&[start, end]| match start <= end {
        true => Ok(start..=end),
        false => Err(ClusterError::BackwardRange(start, end).into()),
    });
    Ok(ranges.collect::<CmdResult<Vec<_>>>()?.into_iter().flatten())
}

pub fn addslots(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    change(cx, |cluster, _| Ok(cluster.add_slots(listed(args)?)?))
}

pub fn delslots(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    change(cx, |cluster, _| Ok(cluster.del_slots(listed(args)?)?))
}

pub fn addslotsrange(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    change(cx, |cluster, _| Ok(cluster.add_slots(ranges(args, "cluster|addslotsrange")?)?))
}

pub fn delslotsrange(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    change(cx, |cluster, _| Ok(cluster.del_slots(ranges(args, "cluster|delslotsrange")?)?))
}

pub fn flushslots(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    change(cx, |cluster, has_keys| Ok(cluster.flush_slots(has_keys)?))
}

pub fn setslot(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    if !member_of(cx.engine)?.cluster.view().myself().is_master() {
        return Err(ClusterError::SetSlotOnReplica.into());
    }
    let slot = parse_slot(&args[2])?;
    let action = match (&*args.keyword(3), args.len()) {
        (b"MIGRATING", 5) => SetSlot::Migrating(&args[4]),
        (b"IMPORTING", 5) => SetSlot::Importing(&args[4]),
        (b"NODE", 5) => SetSlot::Node(&args[4]),
        (b"STABLE", 4) => SetSlot::Stable,
        _ => return Err(ClusterError::BadSetSlot.into()),
    };
    let has_keys = cx.engine.keyspace.count_in_slot(slot) > 0;
    change_and_say(cx, Kept::Drafted, |cluster, _| {
        Ok(cluster.set_slot(slot, action, has_keys).map(|()| "OK".into())?)
    })
}

pub fn replicate(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    change(cx, |cluster, has_keys| Ok(cluster.replicate(&args[2], has_keys)?))
}

pub fn forget(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    change(cx, |cluster, _| Ok(cluster.forget(&args[2])?))
}

pub fn failover(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    change(cx, |cluster, _| {
        at_most(3, args)?;
        Ok(cluster.failover(match args.options(2).keyword().as_deref() {
            None => FailoverMode::Default,
            Some(b"FORCE") => FailoverMode::Force,
            Some(b"TAKEOVER") => FailoverMode::Takeover,
            Some(_) => return Err(CmdError::Syntax),
        })?)
    })
}

pub fn reset(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    change(cx, |cluster, has_keys| {
        at_most(3, args)?;
        let is_hard = match args.options(2).keyword().as_deref() {
            None | Some(b"SOFT") => false,
            Some(b"HARD") => true,
            Some(_) => return Err(CmdError::Syntax),
        };
        Ok(cluster.reset(is_hard, has_keys)?)
    })
}

pub fn set_config_epoch(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    change(cx, |cluster, _| Ok(cluster.set_config_epoch(args.int(2)?)?))
}

pub fn bumpepoch(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    change_and_say(cx, Kept::Synced, |cluster, _| {
        let (is_new, epoch) = cluster.bump_epoch();
        Ok(format!("{} {epoch}", if is_new { "BUMPED" } else { "STILL" }))
    })
}

pub fn saveconfig(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    if let Some(member) = &mut cx.engine.services.member {
        member.save_failure = None;
    }
    change(cx, |cluster, _| {
        cluster.save_config();
        Ok(())
    })
}
