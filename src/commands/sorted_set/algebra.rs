//! `ZUNION`, `ZINTER`, `ZDIFF` and their kin.

use std::collections::HashMap;

use foldhash::fast::FixedState;

use super::sources::{self, Aggregate, Members, Source, Spelling};
use super::{Layout, store};
use crate::collections::sorted_set::{Scored, SortedSet, SortedSetView};
use crate::commands::common::count_from;
use crate::commands::common::portable::{is_plain_number, replay_value};
use crate::commands::prelude::*;
use crate::engine::{Keyword, quoted};
use crate::keyspace::{AnyView, Keyspace};
use crate::text::float;

const SOURCES: &[KeySpec] = &[KeySpec::counted(1, 1, KeyFlags::READ)];
const TARGET_AND_SOURCES: &[KeySpec] =
    &[KeySpec::at(1, KeyFlags::OVERWRITE), KeySpec::counted(2, 1, KeyFlags::READ)];

const LIST_SYNTAX: &str =
    "numkeys:int key... [WEIGHTS=weight:int...] [AGGREGATE=(SUM | MIN | MAX | COUNT)] [WITHSCORES]";
const STORE_SYNTAX: &str = "destination:key numkeys:int key... [WEIGHTS=weight:int...] \
                            [AGGREGATE=(SUM | MIN | MAX | COUNT)]";

pub const COMMANDS: &[Command] = &[
    Command::read("zunion", AtLeast(3), |cx, args| list(cx, args, Operation::Union))
        .acl(Acl::SORTEDSET)
        .keys(SOURCES)
        .docs("6.2.0", LIST_SYNTAX, "List the members that are in any of several sorted sets."),
    Command::read("zinter", AtLeast(3), |cx, args| list(cx, args, Operation::Intersection))
        .acl(Acl::SORTEDSET)
        .keys(SOURCES)
        .docs("6.2.0", LIST_SYNTAX, "List the members that are in all of several sorted sets."),
    Command::read("zdiff", AtLeast(3), |cx, args| list(cx, args, Operation::Difference))
        .acl(Acl::SORTEDSET)
        .keys(SOURCES)
        .docs(
            "6.2.0",
            "numkeys:int key... [WITHSCORES]",
            "List the members that only the first of several sorted sets has.",
        ),
    Command::read("zintercard", AtLeast(3), zintercard).acl(Acl::SORTEDSET).keys(SOURCES).docs(
        "7.0.0",
        "numkeys:int key... [LIMIT=limit:int]",
        "Count the members that are in all of several sorted sets.",
    ),
    Command::replayed("zunionstore", AtLeast(4), |cx, args| save(cx, args, Operation::Union))
        .flags(&[Flags::DENYOOM])
        .acl(Acl::SORTEDSET)
        .keys(TARGET_AND_SOURCES)
        .docs("2.0.0", STORE_SYNTAX, "Store the members that are in any of several sorted sets."),
    Command::replayed("zinterstore", AtLeast(4), |cx, args| {
        save(cx, args, Operation::Intersection)
    })
    .flags(&[Flags::DENYOOM])
    .acl(Acl::SORTEDSET)
    .keys(TARGET_AND_SOURCES)
    .docs("2.0.0", STORE_SYNTAX, "Store the members that are in all of several sorted sets."),
    Command::replayed("zdiffstore", AtLeast(4), |cx, args| save(cx, args, Operation::Difference))
        .flags(&[Flags::DENYOOM])
        .acl(Acl::SORTEDSET)
        .keys(TARGET_AND_SOURCES)
        .docs(
            "6.2.0",
            "destination:key numkeys:int key...",
            "Store the members that only the first of several sorted sets has.",
        ),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operation {
    Union,
    Intersection,
    Difference,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    List,
    Store,
    Count,
}

struct Query<'a> {
    operation: Operation,
    sources: Vec<Source<'a>>,
    aggregate: Aggregate,
    with_scores: bool,
    /// Zero is no limit.
    limit: usize,
    has_odd_weight: bool,
}

impl<'a> Query<'a> {
    /// The types of the keys are checked before the options.
    fn parse(
        db: &'a Keyspace,
        args: &Args<'_>,
        operation: Operation,
        purpose: Purpose,
    ) -> CmdResult<Self> {
        let first = if purpose == Purpose::Store { 3 } else { 2 };
        let keys = match args.int(first - 1)? {
            ..=0 => return Err(CmdError::NoSources(quoted(&args.word(0).to_ascii_lowercase()))),
            keys if keys as u64 > (args.len() - first) as u64 => return Err(CmdError::Syntax),
            keys => keys as usize,
        };
        // The address of its key tells an entry from all others.
        let mut spellings = HashMap::<_, Spelling, FixedState>::default();
        let open = |key| match db.lookup(key).map(|item| (item.key().as_ptr(), item.value())) {
            None => Ok(Source::new(Members::Sorted(SortedSetView::default()))),
            Some((_, AnyView::SortedSet(set))) => Ok(Source::new(Members::Sorted(set))),
            Some((address, AnyView::Set(set))) => {
                Ok(Source::new(Members::Plain(set, spellings.entry(address).or_default().clone())))
            }
            Some(_) => Err(CmdError::WrongType),
        };
        let sources = args.keys_from(first).take(keys).map(open).collect::<CmdResult<_>>()?;
        let mut query = Self {
            operation,
            sources,
            aggregate: Aggregate::Sum,
            with_scores: false,
            limit: 0,
            has_odd_weight: false,
        };

        let combines = operation != Operation::Difference && purpose != Purpose::Count;
        let mut options = args.options(first + keys);
        while let Some(keyword) = options.keyword() {
            match &*keyword {
                b"WEIGHTS" if combines && options.remaining() >= keys => {
                    for source in &mut query.sources {
                        source.weight =
                            float::parse(options.value()?).ok_or(CmdError::BadWeight)?;
                        query.has_odd_weight |= !is_plain_number(options.last());
                    }
                }
                b"AGGREGATE" if combines => query.aggregate = parse_aggregate(options.value()?)?,
                b"WITHSCORES" if purpose == Purpose::List => query.with_scores = true,
                b"LIMIT" if purpose == Purpose::Count => {
                    query.limit = count_from(0, options.value()?, CmdError::NegativeLimit)?;
                }
                _ => return Err(CmdError::Syntax),
            }
        }
        Ok(query)
    }

    fn run(&mut self) -> Vec<Scored<'_>> {
        match self.operation {
            Operation::Union => sources::union(&mut self.sources, self.aggregate),
            Operation::Intersection => sources::intersection(&mut self.sources, self.aggregate),
            Operation::Difference => sources::difference(&self.sources),
        }
    }
}

fn parse_aggregate(word: &[u8]) -> CmdResult<Aggregate> {
    match &*Keyword::of(word) {
        b"SUM" => Ok(Aggregate::Sum),
        b"MIN" => Ok(Aggregate::Min),
        b"MAX" => Ok(Aggregate::Max),
        b"COUNT" => Ok(Aggregate::Count),
        _ => Err(CmdError::Syntax),
    }
}

fn list(cx: &mut ReadCx<'_>, args: &Args<'_>, operation: Operation) -> CmdResult {
    let mut query = Query::parse(cx.db, args, operation, Purpose::List)?;
    Layout::of(query.with_scores, cx.reply).list(cx.reply, query.run().into_iter());
    Ok(())
}

fn save(cx: &mut WriteCx<'_>, args: &Args<'_>, operation: Operation) -> CmdResult<Replay> {
    let mut query = Query::parse(cx.db, args, operation, Purpose::Store)?;
    let is_portable = !query.has_odd_weight && !matches!(query.aggregate, Aggregate::Count);
    let result = SortedSet::from_sorted(query.run().iter().copied(), cx.limits.sorted_set);
    let event = match operation {
        Operation::Union => Event::ZUnionStore,
        Operation::Intersection => Event::ZInterStore,
        Operation::Difference => Event::ZDiffStore,
    };
    store(cx, args, result, event);
    Ok(if is_portable { Replay::VERBATIM } else { replay_value(cx, args.key(1)) })
}

fn zintercard(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    let mut query = Query::parse(cx.db, args, Operation::Intersection, Purpose::Count)?;
    let limit = if query.limit == 0 { usize::MAX } else { query.limit };
    cx.reply.count(sources::intersection_len(&mut query.sources, limit));
    Ok(())
}
