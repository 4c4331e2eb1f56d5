//! Adding places and reading them by name.

use smallvec::SmallVec;

use super::{READ_FIRST, parse_point, parse_unit, reply_distance, reply_point};
use crate::collections::geo::Point;
use crate::collections::sorted_set::SortedSet;
use crate::collections::value::Collection;
use crate::commands::common::portable::replay_numbers;
use crate::commands::prelude::*;
use crate::commands::sorted_set::{groups, read};

pub const COMMANDS: &[Command] = &[
    Command::replayed("geoadd", AtLeast(5), add)
        .flags(&[Flags::DENYOOM])
        .acl(Acl::GEO)
        .keys(&[KeySpec::at(1, KeyFlags::EDIT)])
        .member_at(4)
        .docs(
            "3.2.0",
            "key [NX | XX] [CH] (longitude:float latitude:float member)...",
            "Put places in a sorted set, or move them.",
        ),
    Command::read("geodist", AtLeast(4), distance)
        .acl(Acl::GEO)
        .keys(&[READ_FIRST])
        .members_from(2)
        .brief()
        .docs("3.2.0", "key member1 member2 [M | KM | FT | MI]", "Measure between two places."),
    Command::read("geohash", AtLeast(2), geohashes)
        .acl(Acl::GEO)
        .keys(&[READ_FIRST])
        .members_from(2)
        .docs("3.2.0", "key [member...]", "Give the standard geohashes of places."),
    Command::read("geopos", AtLeast(2), positions)
        .acl(Acl::GEO)
        .keys(&[READ_FIRST])
        .members_from(2)
        .docs("3.2.0", "key [member...]", "Give the longitudes and latitudes of places."),
];

fn add(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    let (mut may_add, mut may_move, mut counts_moves, mut first) = (true, true, false, 2);
    while first < args.len() {
        match &*args.keyword(first) {
            b"NX" => may_move = false,
            b"XX" => may_add = false,
            b"CH" => counts_moves = true,
            _ => break,
        }
        first += 1;
    }
    let words = args.len() - first;
    if words == 0 || !words.is_multiple_of(3) || !(may_add || may_move) {
        return Err(CmdError::Syntax);
    }
    let mut scores = SmallVec::<[f64; 16]>::new();
    for index in (first..args.len()).step_by(3) {
        scores.push(parse_point(args.word(index), args.word(index + 1))?.score());
    }
    let member = |place: usize| args.key(first + 3 * place + 2);
    let limit = cx.limits.sorted_set;

    let (mut added, mut moved) = (0, 0);
    cx.db.entry::<SortedSet>(args.key(1))?.edit_or_create(|set| {
        set.expect(scores.len(), limit);
        for group in groups(0..scores.len()) {
            set.view().prefetch_members(group.clone().map(member));
            for place in group {
                set.update(member(place), limit, |old| {
                    match old {
                        None if may_add => added += 1,
                        Some(old) if may_move && old != scores[place] => moved += 1,
                        _ => return None,
                    }
                    Some(scores[place])
                });
            }
        }
        ((), Change::counted(added + moved, Event::ZAdd))
    });
    cx.reply.count(if counts_moves { added + moved } else { added });
    Ok(replay_numbers(cx, "GEOADD", args, |index| index >= first && (index - first) % 3 < 2))
}

fn distance(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    let unit = match args.len() {
        4 => 1.0,
        5 => parse_unit(args.word(4))?,
        _ => return Err(CmdError::Syntax),
    };
    let set = read(cx, args, 1)?;
    match [2, 3].map(|index| set.score(args.key(index)).map(Point::of_score)) {
        [Some(from), Some(to)] => reply_distance(cx.reply, from.distance(to) / unit),
        _ => cx.reply.null(),
    }
    Ok(())
}

fn geohashes(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    reply_each(cx, args, Output::null, |reply, point| reply.bulk(&point.geohash()))
}

fn positions(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    reply_each(cx, args, Output::null_array, reply_point)
}

fn reply_each(
    cx: &mut ReadCx<'_>,
    args: &Args<'_>,
    missing: impl Fn(&mut Output),
    found: impl Fn(&mut Output, Point),
) -> CmdResult {
    let set = read(cx, args, 1)?;
    cx.reply.array(args.len() - 2);
    for group in groups(2..args.len()) {
        set.prefetch_members(group.clone().map(|index| args.key(index)));
        for index in group {
            match set.score(args.key(index)) {
                Some(score) => found(cx.reply, Point::of_score(score)),
                None => missing(cx.reply),
            }
        }
    }
    Ok(())
}
