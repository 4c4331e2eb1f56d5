//! Listing or storing the places in an area.

use super::query::{Form, Query};
use super::{READ_FIRST, reply_distance, reply_point};
use crate::collections::geo::{Area, Hit, Point};
use crate::collections::sorted_set::{SortedSet, SortedSetView, compare};
use crate::commands::common::portable::replay_value;
use crate::commands::prelude::*;
use crate::engine::Begin;
use crate::keyspace::Keyspace;

macro_rules! radius_syntax {
    ($centre:literal, $store:literal) => {
        concat!(
            "key ",
            $centre,
            " radius:float (M | KM | FT | MI) [WITHCOORD] [WITHDIST] [WITHHASH] \
             [COUNT=count:int [ANY]] [ASC | DESC]",
            $store
        )
    };
}

macro_rules! search_syntax {
    ($keys:literal, $last:literal) => {
        concat!(
            $keys,
            " (FROMMEMBER=member | FROMLONLAT=(longitude:float latitude:float)) \
             (BYRADIUS=radius:float (M | KM | FT | MI) \
             | BYBOX=width:float height:float (M | KM | FT | MI)) \
             [ASC | DESC] [COUNT=count:int [ANY]] ",
            $last
        )
    };
}

pub const COMMANDS: &[Command] = &[
    Command::read("geosearch", AtLeast(7), |cx, args| list(cx, args, Form::Search))
        .acl(Acl::GEO)
        .keys(&[READ_FIRST])
        .docs(
            "6.2.0",
            search_syntax!("key", "[WITHCOORD] [WITHDIST] [WITHHASH]"),
            "List the places in a circle or box.",
        ),
    Command::replayed("geosearchstore", AtLeast(8), |cx, args| store(cx, args, Form::SearchStore))
        .flags(&[Flags::DENYOOM])
        .acl(Acl::GEO)
        .keys(&[KeySpec::at(1, KeyFlags::OVERWRITE), KeySpec::at(2, KeyFlags::READ)])
        .docs(
            "6.2.0",
            search_syntax!("destination:key source:key", "[STOREDIST]"),
            "Store the places in a circle or box.",
        ),
    Command::replayed("georadius", AtLeast(6), |cx, args| store(cx, args, radius(false, true)))
        .flags(&[Flags::DENYOOM])
        .acl(Acl::GEO)
        .keys(&radius_specs(6))
        .key_finder(|args| radius_keys(args, 6))
        .docs(
            "3.2.0",
            radius_syntax!(
                "longitude:float latitude:float",
                " [STORE=storekey:key | STOREDIST=storedistkey:key]"
            ),
            "List or store the places around a point.",
        ),
    Command::read("georadius_ro", AtLeast(6), |cx, args| list(cx, args, radius(false, false)))
        .acl(Acl::GEO)
        .keys(&[READ_FIRST])
        .docs(
            "3.2.10",
            radius_syntax!("longitude:float latitude:float", ""),
            "List the places around a point.",
        ),
    Command::replayed("georadiusbymember", AtLeast(5), |cx, args| {
        store(cx, args, radius(true, true))
    })
    .flags(&[Flags::DENYOOM])
    .acl(Acl::GEO)
    .keys(&radius_specs(5))
    .key_finder(|args| radius_keys(args, 5))
    .docs(
        "3.2.0",
        radius_syntax!("member", " [STORE=storekey:key | STOREDIST=storedistkey:key]"),
        "List or store the places around another.",
    ),
    Command::read("georadiusbymember_ro", AtLeast(5), |cx, args| {
        list(cx, args, radius(true, false))
    })
    .acl(Acl::GEO)
    .keys(&[READ_FIRST])
    .docs("3.2.10", radius_syntax!("member", ""), "List the places around another."),
];

const fn radius(by_member: bool, may_store: bool) -> Form {
    Form::Radius { by_member, may_store }
}

/// The options begin at word `first`.
const fn radius_specs(first: usize) -> [KeySpec; 3] {
    [READ_FIRST, destination_spec("STORE", first), destination_spec("STOREDIST", first)]
}

const fn destination_spec(word: &'static str, from: usize) -> KeySpec {
    KeySpec { begin: Begin::Keyword { word, from }, ..KeySpec::at(0, KeyFlags::OVERWRITE) }
}

/// The specs find the first destination of each kind, but the last of all is the one that is written.
fn radius_keys(args: &Args<'_>, first: usize) -> Vec<(usize, KeyFlags)> {
    let (mut options, mut firsts, mut last) = (args.options(first), [None; 2], None);
    while let Some(keyword) = options.keyword() {
        if matches!(&*keyword, b"STORE" | b"STOREDIST") && options.value().is_ok() {
            last = Some(options.position() - 1);
            let kind = usize::from(&*keyword == b"STOREDIST");
            firsts[kind] = firsts[kind].or(last);
        }
    }
    let is_new = |&last: &usize| firsts.iter().flatten().all(|&at| args[at] != args[last]);
    let destinations = firsts.into_iter().flatten().chain(last.filter(is_new));
    [(1, READ_FIRST.flags)]
        .into_iter()
        .chain(destinations.map(|at| (at, KeyFlags::OVERWRITE)))
        .collect()
}

/// The query and its results in their final order, with distances in its unit.
fn find<'a>(db: &'a Keyspace, args: &Args<'_>, form: Form) -> CmdResult<(Query, Vec<Hit<'a>>)> {
    let source = if form == Form::SearchStore { 2 } else { 1 };
    let set: Option<SortedSetView<'a>> = db.get::<SortedSet>(args.key(source))?;
    let query = Query::parse(args, form, set, db.is_replaying())?;
    let Some((set, (shape, unit))) = set.zip(query.shape) else { return Ok((query, Vec::new())) };

    let count = query.count.unwrap_or(usize::MAX);
    let limit = if query.takes_any { count } else { usize::MAX };
    let mut hits = Area { centre: query.centre, shape }.search(set, limit);
    if let Some(polygon) = &query.polygon {
        hits.retain(|hit| polygon.contains(Point::of_score(hit.score)));
    }
    let wants_nearest = query.count.is_some() && !query.takes_any;
    if let Some(descending) = query.descending.or(wants_nearest.then_some(false)) {
        // No distance is negative, so their bits are in the same order.
        let rank = |hit: &Hit<'_>| hit.distance.to_bits() ^ if descending { u64::MAX } else { 0 };
        if count < hits.len() {
            let mut ranks: Vec<u64> = hits.iter().map(rank).collect();
            let last = *ranks.select_nth_unstable(count - 1).1;
            hits.retain(|hit| rank(hit) <= last);
        }
        hits.sort_by_key(rank);
        hits.truncate(count);
    }
    hits.iter_mut().for_each(|hit| hit.distance /= unit);
    Ok((query, hits))
}

fn reply_hits(reply: &mut Output, query: &Query, hits: &[Hit<'_>]) {
    let extras = query.extras();
    reply.array(hits.len());
    for hit in hits {
        if extras > 0 {
            reply.array(1 + extras);
        }
        reply.bulk(hit.member);
        if query.with_distance {
            reply_distance(reply, hit.distance);
        }
        if query.with_score {
            reply.int(hit.score as i64);
        }
        if query.with_point {
            reply_point(reply, Point::of_score(hit.score));
        }
    }
}

fn list(cx: &mut ReadCx<'_>, args: &Args<'_>, form: Form) -> CmdResult {
    let (query, hits) = find(cx.db, args, form)?;
    reply_hits(cx.reply, &query, &hits);
    Ok(())
}

/// Lists the results instead if the request names no destination.
fn store(cx: &mut WriteCx<'_>, args: &Args<'_>, form: Form) -> CmdResult<Replay> {
    let (query, hits) = find(cx.db, args, form)?;
    let Some(destination) = query.destination else {
        reply_hits(cx.reply, &query, &hits);
        return Ok(Replay::VERBATIM);
    };
    let score = |hit: &Hit<'_>| if query.stores_distance { hit.distance } else { hit.score };
    let mut entries: Vec<_> = hits.iter().map(|hit| (hit.member, score(hit))).collect();
    entries.sort_unstable_by(compare);
    cx.reply.count(entries.len());
    let result = SortedSet::from_sorted(entries.iter().copied(), cx.limits.sorted_set);
    let event =
        if form == Form::SearchStore { Event::GeoSearchStore } else { Event::GeoRadiusStore };
    cx.db.store(args.key(destination), result, event);
    // Servers differ in how they order ties, and in the last digit of a distance.
    Ok(replay_value(cx, args.key(destination)))
}
