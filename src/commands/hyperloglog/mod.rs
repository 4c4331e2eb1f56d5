//! HyperLogLog commands.

mod debug;

use super::prelude::*;
use crate::collections::hyperloglog::{Corrupt, Sketch, SketchMut, Union};
use crate::collections::string::{Str, StrView};
use crate::keyspace::Keyspace;

pub const FAMILIES: &[Family] = &[Family { group: "hyperloglog", commands: &[COMMANDS] }];

const COMMANDS: &[Command] = &[
    Command::write("pfadd", AtLeast(2), add)
        .flags(&[Flags::DENYOOM, Flags::FAST])
        .acl(Acl::HYPERLOGLOG)
        .keys(&[KeySpec::at(1, KeyFlags::ADD)])
        .docs("2.8.9", "key [element...]", "Count elements in a HyperLogLog."),
    Command::caching("pfcount", AtLeast(2), count, count_and_cache)
        .acl(Acl::HYPERLOGLOG)
        .keys(&[KeySpec::from(1, KeyFlags::RW.union(KeyFlags::ACCESS))])
        .docs("2.8.9", "key...", "Estimate how many distinct elements HyperLogLogs have seen."),
    Command::write("pfmerge", AtLeast(2), merge)
        .flags(&[Flags::DENYOOM])
        .acl(Acl::HYPERLOGLOG)
        .keys(&[KeySpec::at(1, MERGED), KeySpec::from(2, KeyFlags::READ)])
        .key_finder(merge_keys)
        .docs("2.8.9", "destkey:key [sourcekey:key...]", "Fold HyperLogLogs into another."),
    debug::COMMAND,
];

const MERGED: KeyFlags = KeyFlags::ADD.union(KeyFlags::ACCESS);

/// There may be no sources.
fn merge_keys(args: &Args<'_>) -> Vec<(usize, KeyFlags)> {
    (1..args.len()).map(|at| (at, if at == 1 { MERGED } else { KeyFlags::READ })).collect()
}

impl From<Corrupt> for CmdError {
    fn from(_: Corrupt) -> Self {
        Self::CorruptHyperLogLog
    }
}

/// Shows `read` the HyperLogLog that a string holds.
#[inline(always)]
fn inspect<R>(text: StrView<'_>, read: impl FnOnce(Sketch<'_>) -> CmdResult<R>) -> CmdResult<R> {
    let bytes = match text {
        StrView::Whole(bytes) | StrView::Edited(bytes) => bytes,
        StrView::Shared(bytes) => bytes,
        // No sound HyperLogLog is long enough to be paged.
        StrView::Paged(_) | StrView::Int(_) => return Err(CmdError::NotHyperLogLog),
    };
    match Sketch::of(bytes) {
        Some(sketch) => read(sketch),
        None => Err(CmdError::NotHyperLogLog),
    }
}

fn add(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    let entry = cx.db.entry::<Str>(args.key(1))?;
    let is_new = entry.get().map(|text| inspect(text, |_| Ok(()))).transpose()?.is_none();
    let changes = entry.edit_or_create(|text| {
        let mut sketch = SketchMut::of(text.flatten());
        if is_new {
            sketch.mark_stale();
        }
        let elements = (2..args.len()).map(|index| args.word(index));
        let raised = sketch.add(elements, cx.config.hll_sparse_max_bytes);
        let changes = raised.map(|raised| raised + usize::from(is_new));
        (changes, Change::counted(changes.unwrap_or(0), Event::PfAdd))
    })?;
    cx.reply.flag(changes > 0);
    Ok(())
}

/// Includes every key of the request in `union`.
fn gather(union: &mut Union, db: &Keyspace, args: &Args<'_>) -> CmdResult {
    for key in args.keys_from(1) {
        if let Some(text) = db.get::<Str>(key)? {
            inspect(text, |sketch| Ok(union.include(sketch)?))?;
        }
    }
    Ok(())
}

#[inline(never)]
fn estimate_union(db: &Keyspace, args: &Args<'_>) -> CmdResult<i64> {
    let mut union = Union::default();
    gather(&mut union, db, args)?;
    Ok(union.estimate())
}

/// The estimate, and whether the one key's cache lacks it.
#[inline]
fn estimate(db: &Keyspace, args: &Args<'_>) -> CmdResult<(i64, bool)> {
    if args.len() > 2 {
        return Ok((estimate_union(db, args)?, false));
    }
    let Some(text) = db.get::<Str>(args.key(1))? else { return Ok((0, false)) };
    inspect(text, |sketch| match sketch.cached() {
        Some(count) => Ok((count, false)),
        None => Ok((sketch.estimate()?, true)),
    })
}

fn count(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    cx.reply.int(estimate(cx.db, args)?.0);
    Ok(())
}

fn count_and_cache(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    let (count, is_stale) = estimate(cx.db, args)?;
    if is_stale {
        cx.db
            .entry::<Str>(args.key(1))?
            .edit(|text| (SketchMut::of(text.flatten()).cache(count), Change::one(Event::PfCount)));
    }
    cx.reply.int(count);
    Ok(())
}

fn merge(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    let mut union = Union::default();
    gather(&mut union, cx.db, args)?;
    cx.db.entry::<Str>(args.key(1))?.edit_or_create(|text| {
        SketchMut::of(text.flatten()).absorb(&union, cx.config.hll_sparse_max_bytes);
        ((), Change::one(Event::PfAdd))
    });
    cx.reply.ok();
    Ok(())
}
