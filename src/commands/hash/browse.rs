//! Reading fields without naming them: all, by cursor, or at random.

use rand::Rng;

use super::{hash_of, reply_value};
use crate::collections::hash::{Field, FieldValue, HashView, LiveHash};
use crate::collections::members::{Hashed, index_for};
use crate::collections::table::Key;
use crate::commands::common::sample::Sample;
use crate::commands::common::scan::{self, Scan};
use crate::commands::prelude::*;

const KEYS: &[KeySpec] = &[KeySpec::at(1, KeyFlags::READ)];

pub const COMMANDS: &[Command] = &[
    Command::read("hgetall", Exactly(2), hgetall)
        .acl(Acl::HASH)
        .keys(KEYS)
        .tips(tips::UNORDERED)
        .docs("2.0.0", "key", "List the fields of a hash with their values."),
    Command::read("hkeys", Exactly(2), hkeys).acl(Acl::HASH).keys(KEYS).tips(tips::UNORDERED).docs(
        "2.0.0",
        "key",
        "List the fields of a hash.",
    ),
    Command::read("hvals", Exactly(2), hvals).acl(Acl::HASH).keys(KEYS).tips(tips::UNORDERED).docs(
        "2.0.0",
        "key",
        "List the values in a hash.",
    ),
    Command::read("hscan", AtLeast(3), hscan).acl(Acl::HASH).keys(KEYS).tips(tips::VARIES).docs(
        "2.8.0",
        "key cursor:int [MATCH=pattern:pattern] [COUNT=count:int] [NOVALUES]",
        "Walk through a hash a few fields at a time.",
    ),
    Command::read("hrandfield", AtLeast(2), hrandfield)
        .acl(Acl::HASH)
        .keys(KEYS)
        .tips(tips::VARIES)
        .docs("6.2.0", "key [count:int [WITHVALUES]]", "Pick fields of a hash at random."),
];

fn hgetall(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    let hash = hash_of(cx, args)?;
    cx.reply.map(hash.len());
    hash.for_each(|field| {
        cx.reply.bulk(field.name);
        reply_value(cx.reply, Some(field.value));
    });
    Ok(())
}

fn hkeys(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    let hash = hash_of(cx, args)?;
    cx.reply.array(hash.len());
    hash.for_each(|field| cx.reply.bulk(field.name));
    Ok(())
}

fn hvals(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    let hash = hash_of(cx, args)?;
    cx.reply.array(hash.len());
    hash.for_each(|field| reply_value(cx.reply, Some(field.value)));
    Ok(())
}

fn hscan(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    let cursor = scan::parse_cursor(args.word(2))?;
    let hash = hash_of(cx, args)?;
    if hash.stored.is_empty() {
        scan::reply_with(cx.reply, |_| (0, 0));
        return Ok(());
    }
    let mut with_values = true;
    let scan = Scan::parse(args.options(3), |keyword, _| {
        with_values = false;
        if keyword == b"NOVALUES" { Ok(()) } else { Err(CmdError::Syntax) }
    })?;
    scan::reply_with(cx.reply, |reply| {
        let mut written = 0;
        let cursor = hash.scan(cursor, scan.count, |Field { name: field, value, .. }| {
            if scan.matches(field) {
                reply.bulk(field);
                if with_values {
                    reply_value(reply, Some(value));
                }
                written += 1 + usize::from(with_values);
            }
        });
        (cursor, written)
    });
    Ok(())
}

fn hrandfield(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    let has_count = args.len() > 2;
    let (sample, with_values) =
        if has_count { Sample::parse_with(args, b"WITHVALUES")? } else { (Sample::ONE, false) };
    let hash = hash_of(cx, args)?;
    let drawn =
        if hash.stored.may_have_due(hash.now) { draw_live(sample, hash, cx.rng) } else { None };
    let len = drawn.as_ref().map_or_else(|| hash.len(), Vec::len);
    let nested = with_values && cx.reply.is_resp3();
    if has_count {
        let width = if with_values && !nested { 2 } else { 1 };
        cx.reply.array(width * sample.reply_len(len)?);
    } else if len == 0 {
        cx.reply.null();
    }
    let mut emit = |field, value| {
        if nested {
            cx.reply.array(2);
        }
        cx.reply.bulk(field);
        if with_values {
            reply_value(cx.reply, Some(value));
        }
        sample.check_size(cx.reply)
    };
    if let Some(drawn) = drawn {
        return drawn.into_iter().try_for_each(|field| emit(field.name, field.value));
    }
    match hash.stored {
        _ if len < hash.stored.len() => sample_live(sample, hash, len, cx.rng, emit),
        HashView::Timed(run) => {
            sample.of_run(run, cx.rng, |[field, value, _]| emit(field, FieldValue::Inline(value)))
        }
        HashView::Small(run) => {
            sample.of_run(run, cx.rng, |[field, value]| emit(field, FieldValue::Inline(value)))
        }
        HashView::Large(table) => {
            sample.of_table(table, cx.rng, |record| emit(record.key(), FieldValue::of(record)))
        }
    }
}

/// A small sample of a large hash, without the walk that counting its expired fields takes. A draw
/// that meets one is repeated. Gives up if too many do.
#[inline(never)]
fn draw_live<'a>(sample: Sample, hash: LiveHash<'a>, rng: &mut impl Rng) -> Option<Vec<Field<'a>>> {
    const SPARE_DRAWS: usize = 100;
    const DRAWS_PER_FIELD: usize = 8;
    let HashView::Large(table) = hash.stored else { return None };
    let wanted = sample.reply_len(table.len()).ok();
    let wanted = wanted.filter(|wanted| (1..=table.len() / 16).contains(wanted))?;
    let (may_repeat, mut seen) = (matches!(sample, Sample::Repeating(_)), index_for(0));
    let drawn: Vec<_> = std::iter::from_fn(|| table.random(rng))
        .take(SPARE_DRAWS + wanted * DRAWS_PER_FIELD)
        .map(|at| Field::of(table.record(at)))
        .filter(|field| !field.is_due(hash.now))
        .filter(|field| may_repeat || seen.insert(Hashed(Key::new(field.name)), ()).is_none())
        .take(wanted)
        .collect();
    (drawn.len() == wanted).then_some(drawn)
}

/// Samples a hash that has `len` fields besides those that have expired.
#[cold]
fn sample_live<'a>(
    sample: Sample,
    hash: LiveHash<'a>,
    len: usize,
    rng: &mut impl Rng,
    mut emit: impl FnMut(&'a [u8], FieldValue<'a>) -> CmdResult,
) -> CmdResult {
    let mut live = Vec::with_capacity(len);
    hash.for_each(|field| live.push(field));
    sample.of_ranks(len, rng, |rank| emit(live[rank].name, live[rank].value))
}
