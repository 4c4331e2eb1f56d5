//! `SORT` and `SORT_RO`.

mod options;
mod order;
mod pattern;

use self::options::Options;
use self::pattern::Pattern;
use super::common::portable::replay_value;
use super::list::storable;
use super::prelude::*;
use super::string::reply_string;
use crate::collections::list::{End, List};
use crate::collections::packed::Packed;
use crate::collections::string::{Digits, StrView};
use crate::collections::value::Collection;
use crate::engine::{MAX_AMPLIFIED_REPLY, check_reply_size};
use crate::keyspace::{Item, Keyspace};

pub const FAMILIES: &[Family] = &[Family { group: "generic", commands: &[COMMANDS] }];

const SOURCE: KeySpec = KeySpec::at(1, KeyFlags::READ);
const PATTERNS: KeySpec = KeySpec::unknown(KeyFlags::READ);
const CATEGORIES: Acl = Acl::SET.union(Acl::SORTEDSET).union(Acl::LIST).union(Acl::DANGEROUS);

/// What the shortest string takes in a reply.
const FRAMING: usize = b"$0\r\n\r\n".len();

const COMMANDS: &[Command] = &[
    Command::replayed("sort", AtLeast(2), sort)
        .flags(&[Flags::DENYOOM])
        .acl(CATEGORIES)
        .takes_sort_options()
        .keys(&[SOURCE, PATTERNS, KeySpec::unknown(KeyFlags::OVERWRITE)])
        .key_finder(options::find_keys)
        .docs(
            "1.0.0",
            "key [BY=pattern:pattern] [LIMIT=(offset:int count:int)] [GET=pattern:pattern]... \
             [ASC | DESC] [ALPHA] [STORE=destination:key]",
            "Order the elements of a list, set or sorted set, and return or store the result.",
        ),
    Command::read("sort_ro", AtLeast(2), sort_ro)
        .acl(CATEGORIES)
        .takes_sort_options()
        .keys(&[SOURCE, PATTERNS])
        .key_finder(|_| vec![(1, KeyFlags::READ)])
        .docs(
            "7.0.0",
            "key [BY=pattern:pattern] [LIMIT=(offset:int count:int)] [GET=pattern:pattern]... \
             [ASC | DESC] [ALPHA]",
            "Return the elements of a list, set or sorted set in a chosen order.",
        ),
];

fn sort_ro(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    reply_sorted(cx, args, &Options::parse(args, false, cx.config)?)
}

fn sort(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    let options = Options::parse(args, true, cx.config)?;
    let Some(target) = options.store else {
        return reply_sorted(&mut cx.reading(), args, &options).map(|()| Replay::VERBATIM);
    };
    let (mut list, mut size, mut room) = (List::empty(), 0, Packed::default());
    let elements = select(cx.db, args, &options, &mut room)?;
    for_each_value(cx.db, &elements, &options, |value| {
        let value = value.unwrap_or_default();
        size += value.len() + FRAMING;
        if size > MAX_AMPLIFIED_REPLY && !options.gets.is_empty() {
            return Err(CmdError::ReplyTooLarge);
        }
        list.push(End::Back, storable(&value.contiguous(&mut Digits::new()))?, cx.limits);
        Ok(())
    })?;
    cx.reply.count(list.len());
    cx.db.store(target, list, Event::SortStore);
    // Servers differ in what they take for a number, and in how they order ties.
    Ok(replay_value(cx, target))
}

fn reply_sorted(cx: &mut ReadCx<'_>, args: &Args<'_>, options: &Options<'_>) -> CmdResult {
    let mut room = Packed::default();
    let elements = select(cx.db, args, options, &mut room)?;
    if options.gets.is_empty() {
        cx.reply.bulks(elements.iter());
        return Ok(());
    }
    cx.reply.array(elements.len() * options.gets.len());
    for_each_value(cx.db, &elements, options, |value| {
        reply_string(cx.reply, value);
        check_reply_size(cx.reply)
    })
}

/// The elements in order, unless there are too many values to get for them whatever those are.
fn select<'a>(
    db: &'a Keyspace,
    args: &Args<'_>,
    options: &Options<'_>,
    room: &'a mut Packed,
) -> CmdResult<Vec<&'a [u8]>> {
    let elements = order::select(db, db.lookup(args.key(1)).map(Item::value), options, room)?;
    if elements.len().saturating_mul(options.gets.len()) > MAX_AMPLIFIED_REPLY / FRAMING {
        return Err(CmdError::ReplyTooLarge);
    }
    Ok(elements)
}

fn for_each_value<'a>(
    db: &'a Keyspace,
    elements: &[&'a [u8]],
    options: &Options<'_>,
    visit: impl FnMut(Option<StrView<'a>>) -> CmdResult,
) -> CmdResult {
    let gets = if options.gets.is_empty() { &[Pattern::Element] } else { &options.gets[..] };
    let requests = elements.iter().flat_map(|&element| gets.iter().map(move |get| (get, element)));
    pattern::follow(db, requests, visit)
}
