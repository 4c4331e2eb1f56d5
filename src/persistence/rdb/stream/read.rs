//! Reading a stream of any kind.

use std::io::BufRead;
use std::ops::RangeInclusive;

use super::super::error::{Cause, ensure};
use super::super::format::kind;
use super::super::source::Source;
use super::node::Unpacker;
use crate::collections::stream::{Group, History, Id, Name, Producers, Stream};

/// Counts are replied as signed integers.
const LARGEST_COUNT: u64 = i64::MAX as u64;
/// What `XCFGSET` allows.
const DURATIONS: RangeInclusive<u64> = 1..=86_400;
const MAX_SIZES: RangeInclusive<u64> = 1..=10_000;

pub fn read(source: &mut Source<impl BufRead>, kind: u8) -> Result<Stream, Cause> {
    let (mut unpacker, mut packed) = (Unpacker::default(), Vec::new());
    for _ in 0..source.length()? {
        let key = source.borrowed_string(&mut packed)?.try_into();
        let key = key.map_err(|_| Cause::Damaged("a stream's node has a malformed key"))?;
        unpacker.unpack(from_raw(key), source.borrowed_string(&mut packed)?)?;
    }
    let mut stream = Stream::default();
    stream.entries = unpacker.entries;
    let (declared, len) = (source.length()?, stream.entries.len() as u64);
    stream.last_id = read_id(source)?;
    ensure(stream.last_id >= unpacker.top, "a stream has entries past its last id")?;
    if kind == kind::STREAM_1 {
        // Old versions of Redis could miscount after trimming, so the entries have the last word.
        stream.entries_added = declared.clamp(len, LARGEST_COUNT);
    } else {
        ensure(declared == len, "a stream has the wrong length")?;
        let _first_id = read_id(source)?;
        stream.max_deleted_id = read_id(source)?;
        stream.entries_added = read_count(source)?;
    }
    let history = stream.history();
    for _ in 0..source.length()? {
        let name = source.owned_string()?.into();
        let earlier = stream.groups.insert(name, read_group(source, kind, &history)?);
        ensure(earlier.is_none(), "a stream's group appears twice")?;
    }
    if kind >= kind::STREAM_4 {
        read_producers(source, &mut stream.producers)?;
    }
    Ok(stream)
}

fn from_raw(raw: [u8; 16]) -> Id {
    Id::from_bits(u128::from_be_bytes(raw))
}

fn read_id(source: &mut Source<impl BufRead>) -> Result<Id, Cause> {
    Ok(Id { ms: source.length()?, seq: source.length()? })
}

fn read_count(source: &mut Source<impl BufRead>) -> Result<u64, Cause> {
    Ok(source.length()?.min(LARGEST_COUNT))
}

/// Minus one stands for never.
fn read_time(source: &mut Source<impl BufRead>) -> Result<i64, Cause> {
    Ok(i64::from_le_bytes(source.array()?).max(-1))
}

/// A pending entry, before the file has said whose it is.
struct Delivery {
    id: Id,
    at: i64,
    count: u64,
    owner: Option<Name>,
    is_released: bool,
}

const NOT_ONE_OWNER: &str = "a stream's pending entry does not have exactly one owner";

/// The entry that the next id names, which nothing may have claimed yet.
fn unclaimed<'a>(
    source: &mut Source<impl BufRead>,
    pending: &'a mut [Delivery],
) -> Result<&'a mut Delivery, Cause> {
    let id = from_raw(source.array()?);
    let found = pending.binary_search_by_key(&id, |delivery| delivery.id).ok();
    let found = found.map(|index| &mut pending[index]);
    found.filter(|it| it.owner.is_none() && !it.is_released).ok_or(Cause::Damaged(NOT_ONE_OWNER))
}

fn read_group(
    source: &mut Source<impl BufRead>,
    kind: u8,
    history: &History,
) -> Result<Group, Cause> {
    let last_id = read_id(source)?;
    let entries_read = match kind {
        kind::STREAM_1 => history.added_through(last_id),
        _ => Some(source.length()?).filter(|&count| count <= LARGEST_COUNT),
    };
    let (mut group, mut pending) = (Group::new(last_id, entries_read), Vec::new());
    for _ in 0..source.length()? {
        let id = from_raw(source.array()?);
        let (at, count) = (read_time(source)?, source.length()?);
        pending.push(Delivery { id, at, count, owner: None, is_released: false });
    }
    pending.sort_unstable_by_key(|delivery| delivery.id);
    let are_distinct = pending.is_sorted_by(|one, next| one.id < next.id);
    ensure(are_distinct, "a stream's pending entry appears twice")?;
    for _ in 0..source.length()? {
        let (name, seen_at) = (Name::from(source.owned_string()?), read_time(source)?);
        let active_at = if kind >= kind::STREAM_3 { read_time(source)? } else { seen_at };
        ensure(group.add_consumer(&name, seen_at, active_at), "a stream's consumer appears twice")?;
        for _ in 0..source.length()? {
            unclaimed(source, &mut pending)?.owner = Some(name.clone());
        }
    }
    for _ in 0..if kind >= kind::STREAM_5 { source.length()? } else { 0 } {
        let delivery = unclaimed(source, &mut pending)?;
        delivery.is_released = true;
        group.release(delivery.id, delivery.count);
    }
    for Delivery { id, at, count, owner, .. } in pending.into_iter().filter(|it| !it.is_released) {
        group.deliver(id, &owner.ok_or(Cause::Damaged(NOT_ONE_OWNER))?, at, count);
    }
    Ok(group)
}

fn read_producers(
    source: &mut Source<impl BufRead>,
    producers: &mut Producers,
) -> Result<(), Cause> {
    (producers.duration, producers.max_size) = (source.length()?, source.length()?);
    let is_in_range =
        DURATIONS.contains(&producers.duration) && MAX_SIZES.contains(&producers.max_size);
    ensure(is_in_range, "a stream's settings for producers are out of range")?;
    for _ in 0..source.length()? {
        let name = source.owned_string()?;
        for _ in 0..source.length()? {
            producers.record(&name, &source.owned_string()?, read_id(source)?);
        }
    }
    (producers.added, producers.duplicates) = (read_count(source)?, read_count(source)?);
    Ok(())
}
