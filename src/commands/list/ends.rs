//! Pushing, popping and moving elements at the ends of lists.

use smallvec::SmallVec;

use super::storable;
use crate::collections::list::{End, List};
use crate::collections::table::Key;
use crate::collections::value::Collection;
use crate::commands::common::count_from;
use crate::commands::common::multi_pop::MultiPop;
use crate::commands::prelude::*;
use crate::engine::Keyword;

pub const MOVE_KEYS: &[KeySpec] = &[KeySpec::at(1, KeyFlags::TAKE), KeySpec::at(2, KeyFlags::ADD)];

pub const COMMANDS: &[Command] =
    &[
        pushing(Command::write("lpush", AtLeast(3), |cx, args| push(cx, args, End::Front, true)))
            .docs("1.0.0", "key element...", "Add elements to the front of a list, one by one."),
        pushing(Command::write("rpush", AtLeast(3), |cx, args| push(cx, args, End::Back, true)))
            .docs("1.0.0", "key element...", "Add elements to the back of a list."),
        pushing(Command::write("lpushx", AtLeast(3), |cx, args| push(cx, args, End::Front, false)))
            .docs("2.2.0", "key element...", "Add elements to the front of a list that exists."),
        pushing(Command::write("rpushx", AtLeast(3), |cx, args| push(cx, args, End::Back, false)))
            .docs("2.2.0", "key element...", "Add elements to the back of a list that exists."),
        popping(Command::write("lpop", AtLeast(2), |cx, args| pop(cx, args, End::Front, "lpop")))
            .docs("1.0.0", "key [count:int]", "Take elements from the front of a list."),
        popping(Command::write("rpop", AtLeast(2), |cx, args| pop(cx, args, End::Back, "rpop")))
            .docs("1.0.0", "key [count:int]", "Take elements from the back of a list."),
        Command::replayed("lmpop", AtLeast(4), lmpop)
            .acl(Acl::LIST)
            .keys(&[KeySpec::counted(1, 1, KeyFlags::TAKE)])
            .docs(
                "7.0.0",
                "numkeys:int key... (LEFT | RIGHT) [COUNT=count:int]",
                "Take elements from an end of the first of some lists that exists.",
            ),
        Command::write("lmove", Exactly(5), lmove)
            .flags(&[Flags::DENYOOM])
            .acl(Acl::LIST)
            .keys(MOVE_KEYS)
            .brief()
            .docs(
                "6.2.0",
                "source:key destination:key (LEFT | RIGHT) (LEFT | RIGHT)",
                "Move an element from an end of one list to an end of another, or of the same.",
            ),
        Command::write("rpoplpush", Exactly(3), rpoplpush)
            .flags(&[Flags::DENYOOM])
            .acl(Acl::LIST)
            .keys(MOVE_KEYS)
            .brief()
            .docs(
                "1.2.0",
                "source:key destination:key",
                "Move the last element of one list to the front of another, or of the same.",
            ),
    ];

const fn pushing(row: Command) -> Command {
    const KEYS: &[KeySpec] = &[KeySpec::at(1, KeyFlags::ADD)];
    row.flags(&[Flags::DENYOOM, Flags::FAST]).acl(Acl::LIST).keys(KEYS)
}

const fn popping(row: Command) -> Command {
    const KEYS: &[KeySpec] = &[KeySpec::at(1, KeyFlags::TAKE)];
    row.flags(&[Flags::FAST]).acl(Acl::LIST).keys(KEYS)
}

#[inline]
fn pushed(end: End, count: usize) -> Change {
    Change::counted(count, if end == End::Front { Event::LPush } else { Event::RPush })
}

#[inline]
fn popped(end: End, count: usize) -> Change {
    Change::counted(count, if end == End::Front { Event::LPop } else { Event::RPop })
}

pub fn parse_end(word: &[u8]) -> CmdResult<End> {
    match &*Keyword::of(word) {
        b"LEFT" => Ok(End::Front),
        b"RIGHT" => Ok(End::Back),
        _ => Err(CmdError::Syntax),
    }
}

/// The command that replays a pop from this end.
pub fn pop_command(end: End) -> &'static [u8] {
    if end == End::Front { b"LPOP" } else { b"RPOP" }
}

#[inline(always)]
fn push(cx: &mut WriteCx<'_>, args: &Args<'_>, end: End, create: bool) -> CmdResult {
    args.words_from(2).try_for_each(|element| storable(element).map(drop))?;
    let entry = cx.db.entry::<List>(args.key(1))?;
    let mut len = 0;
    if create || entry.exists() {
        len = entry.edit_or_create(|list| {
            args.words_from(2).for_each(|element| list.push(end, element, cx.limits));
            (list.len(), pushed(end, args.len() - 2))
        });
    }
    cx.reply.count(len);
    Ok(())
}

#[inline(always)]
fn pop(cx: &mut WriteCx<'_>, args: &Args<'_>, end: End, name: &'static str) -> CmdResult {
    match args.len() {
        2 if pop_one(cx, args.key(1), end, None)? => {}
        2 => cx.reply.null(),
        3 => {
            let count = count_from(0, args.word(2), CmdError::NotPositive)?;
            if pop_many(cx, args.key(1), end, count, None)?.is_none() {
                cx.reply.null_array();
            }
        }
        _ => return Err(CmdError::Arity(name)),
    }
    Ok(())
}

/// Starts a reply that pairs a key's name, if it is wanted, with what was taken from it.
#[inline(always)]
fn label(reply: &mut Output, name: Option<&[u8]>) {
    if let Some(name) = name {
        reply.array(2);
        reply.bulk(name);
    }
}

/// Replies with an element taken from a list. Says whether the list existed, and replies nothing
/// if it did not.
#[inline(always)]
pub fn pop_one(
    cx: &mut WriteCx<'_>,
    key: Key<'_>,
    end: End,
    name: Option<&[u8]>,
) -> CmdResult<bool> {
    let done = cx.db.entry::<List>(key)?.edit(|list| {
        label(cx.reply, name);
        cx.reply.bulk_or_null(list.view().peek(end));
        list.discard(end, 1, cx.limits);
        ((), popped(end, 1))
    });
    Ok(done.is_some())
}

/// Like [`pop_one`], with an array of up to `count` elements. Returns how many it took.
fn pop_many(
    cx: &mut WriteCx<'_>,
    key: Key<'_>,
    end: End,
    count: usize,
    name: Option<&[u8]>,
) -> CmdResult<Option<usize>> {
    Ok(cx.db.entry::<List>(key)?.edit(|list| {
        let (view, len) = (list.view(), list.len());
        let count = count.min(len);
        label(cx.reply, name);
        cx.reply.array(count);
        let send = |element| cx.reply.bulk(element);
        match end {
            End::Front => view.range(0..count).for_each(send),
            End::Back => view.range(len - count..len).rev().for_each(send),
        }
        if count > 0 {
            list.discard(end, count, cx.limits);
        }
        (count, popped(end, count))
    }))
}

/// Pops from the first of the keys that exists, if one does, and replies as `LMPOP` does.
pub fn pop_first(
    cx: &mut WriteCx<'_>,
    args: &Args<'_>,
    request: &MultiPop<End>,
) -> CmdResult<Option<Replay>> {
    for key in request.keys.clone().map(|index| args.key(index)) {
        if let Some(taken) = pop_many(cx, key, request.end, request.count, Some(key.bytes))? {
            let words = [pop_command(request.end), key.bytes];
            return Ok(Some(cx.replay.instead(|replay| replay.words(words).int(taken as i64))));
        }
    }
    cx.reply.null_array();
    Ok(None)
}

fn lmpop(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    Ok(pop_first(cx, args, &MultiPop::parse(args, 1, parse_end)?)?.unwrap_or(Replay::VERBATIM))
}

fn lmove(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    let (from, to) = (parse_end(args.word(3))?, parse_end(args.word(4))?);
    if !move_one(cx, (args.key(1), from), (args.key(2), to))? {
        cx.reply.null();
    }
    Ok(())
}

fn rpoplpush(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    if !move_one(cx, (args.key(1), End::Back), (args.key(2), End::Front))? {
        cx.reply.null();
    }
    Ok(())
}

/// Moves an element and replies with it. Says whether the source existed, and replies nothing if
/// it did not.
pub fn move_one(
    cx: &mut WriteCx<'_>,
    (source, from): (Key<'_>, End),
    (target, to): (Key<'_>, End),
) -> CmdResult<bool> {
    let entry = cx.db.entry::<List>(source)?;
    let Some(element) = entry.get().and_then(|list| list.peek(from)) else { return Ok(false) };
    let element = SmallVec::<[u8; 512]>::from_slice(element);
    // The push comes first, so that a list which is rotated never empties and loses its deadline.
    cx.db.entry::<List>(target)?.edit_or_create(|list| {
        list.push(to, &element, cx.limits);
        ((), pushed(to, 1))
    });
    pop_one(cx, source, from, None)
}
