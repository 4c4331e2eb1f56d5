//! Changing lists by index or by value.

use super::{all_if_zero, from_end, resolve_index, storable};
use crate::collections::list::{End, List};
use crate::collections::value::{Collection, View};
use crate::commands::common::range;
use crate::commands::prelude::*;

const TRIM: &[KeySpec] = &[KeySpec::at(1, KeyFlags::TRIM)];

pub const COMMANDS: &[Command] = &[
    Command::write("linsert", Exactly(5), linsert)
        .flags(&[Flags::DENYOOM])
        .acl(Acl::LIST)
        .keys(&[KeySpec::at(1, KeyFlags::ADD)])
        .docs(
            "2.2.0",
            "key (BEFORE | AFTER) pivot element",
            "Put an element next to the first occurrence of another.",
        ),
    Command::write("lset", Exactly(4), lset)
        .flags(&[Flags::DENYOOM])
        .acl(Acl::LIST)
        .keys(&[KeySpec::at(1, KeyFlags::EDIT)])
        .docs("1.0.0", "key index:int element", "Replace the element of a list at an index."),
    Command::write("lrem", Exactly(4), lrem).acl(Acl::LIST).keys(TRIM).docs(
        "1.0.0",
        "key count:int element",
        "Remove the first, the last or all occurrences of an element.",
    ),
    Command::write("ltrim", Exactly(4), ltrim).acl(Acl::LIST).keys(TRIM).docs(
        "1.0.0",
        "key start:int stop:int",
        "Keep only the elements of a list from one index to another.",
    ),
];

fn linsert(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    let after = match &*args.keyword(2) {
        b"BEFORE" => false,
        b"AFTER" => true,
        _ => return Err(CmdError::Syntax),
    };
    let element = storable(args.word(4))?;
    let len = cx.db.entry::<List>(args.key(1))?.edit(|list| {
        let mut pivot = None;
        list.view().find(args.word(3), End::Front, usize::MAX, |index| {
            pivot = Some(index);
            false
        });
        let Some(pivot) = pivot else { return (-1, Change::counted(0, Event::LInsert)) };
        list.insert(pivot + usize::from(after), element, cx.limits);
        (list.len() as i64, Change::one(Event::LInsert))
    });
    cx.reply.int(len.unwrap_or(0));
    Ok(())
}

fn lset(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    let entry = cx.db.entry::<List>(args.key(1))?;
    let len = entry.get().ok_or(CmdError::NoSuchKey)?.len();
    let index = resolve_index(args.int(2)?, len).ok_or(CmdError::BadIndex)?;
    let element = storable(args.word(3))?;
    entry.edit(|list| {
        list.set(index, element, cx.limits);
        ((), Change::one(Event::LSet))
    });
    cx.reply.ok();
    Ok(())
}

fn lrem(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    // Older servers take the lowest count too, and propagate it.
    let lowest = if cx.db.is_replaying() { -i64::MAX } else { i64::MIN };
    let (from, most) = from_end(args.int(2)?.max(lowest))?;
    let removed = cx.db.entry::<List>(args.key(1))?.edit(|list| {
        let removed = list.remove(args.word(3), from, all_if_zero(most), cx.limits);
        (removed, Change::counted(removed, Event::LRem))
    });
    cx.reply.count(removed.unwrap_or(0));
    Ok(())
}

fn ltrim(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    let (start, stop) = (args.int(2)?, args.int(3)?);
    let remains = cx.db.entry::<List>(args.key(1))?.edit(|list| {
        let len = list.len();
        let kept = range::by_index(start, stop, len);
        // A clone keeps the pages alive, so that they are freed with it.
        let old = list.is_slow_to_discard(len - kept.len()).then(|| list.clone());
        for (end, count) in [(End::Back, len - kept.end), (End::Front, kept.start)] {
            if count > 0 {
                list.discard(end, count, cx.limits);
            }
        }
        // As in Redis, even a trim that removes nothing trips watches and is announced.
        let change = Change::counted((len - kept.len()).max(1), Event::LTrim);
        (old.map(|old| (old, list.view().heap_size())), change)
    });
    if let Some((old, shared)) = remains.flatten() {
        cx.db.discard(old, shared);
    }
    cx.reply.ok();
    Ok(())
}
