//! Choosing and ordering the elements.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::ops::Range;

use super::options::Options;
use super::pattern::{Pattern, follow};
use crate::collections::packed::Packed;
use crate::collections::string::{Digits, StrView};
use crate::commands::prelude::*;
use crate::engine::MAX_AMPLIFIED_REPLY;
use crate::keyspace::{AnyView, Keyspace};
use crate::text::float;

/// A number that orders as an element's weight does, short of ties, and the element's position.
/// Most comparisons need nothing else, so sorting stays within one dense array.
type Row = (u64, usize);

/// The elements of `source` that the request selects, in order. A set of integers goes in `room`.
pub fn select<'a>(
    db: &'a Keyspace,
    source: Option<AnyView<'a>>,
    options: &Options<'_>,
    room: &'a mut Packed,
) -> CmdResult<Vec<&'a [u8]>> {
    let elements: Vec<_> = match source {
        None => Vec::new(),
        Some(AnyView::List(list)) if options.keeps_order => {
            return Ok(in_order(list.len(), options, |range| list.range(range)));
        }
        Some(AnyView::SortedSet(set)) if options.keeps_order => {
            return Ok(in_order(set.len(), options, |ranks| {
                set.range(ranks).map(|(name, _)| name)
            }));
        }
        Some(AnyView::Set(set))
            if options.keeps_order && options.store.is_none() && !db.is_scripted =>
        {
            let window = options.window(set.len());
            return Ok(set.texts(room).take(window.end).skip(window.start).collect());
        }
        Some(AnyView::List(list)) => list.iter().collect(),
        Some(AnyView::SortedSet(set)) => set.iter().map(|(name, _)| name).collect(),
        Some(AnyView::Set(set)) => set.texts(room).collect(),
        Some(_) => return Err(CmdError::WrongType),
    };
    // The order of a set depends on the hash seed, which must not show in what is stored, or to a
    // script that asks for no order.
    let is_ordered = !matches!(source, Some(AnyView::Set(_)));
    let by_name = |one: usize, other: usize| elements[one].cmp(elements[other]);
    let directed = |order: Ordering| if options.descending { order.reverse() } else { order };
    let by_name_directed = |one, other| directed(by_name(one, other));
    let rows = match &options.by {
        Some(pattern) if options.alpha && !options.keeps_order => {
            let weights = text_weights(db, pattern, &elements)?;
            let leads = weights.iter().map(|weight| weight.as_deref().map_or(0, text_lead));
            sorted(leads, options, |one, other| {
                directed(weights[one].cmp(&weights[other]))
                    .then_with(|| if is_ordered { one.cmp(&other) } else { by_name(one, other) })
            })
        }
        _ if options.alpha || options.keeps_order => {
            sorted(elements.iter().map(|element| text_lead(element)), options, by_name_directed)
        }
        pattern => {
            let leads = number_leads(db, pattern.as_ref().unwrap_or(&Pattern::Element), &elements)?;
            sorted(leads.into_iter(), options, by_name_directed)
        }
    };
    Ok(rows.into_iter().map(|(_, position)| elements[position]).collect())
}

/// The window of a source that is not to be sorted, which reads only that part of it.
fn in_order<'a, I: DoubleEndedIterator<Item = &'a [u8]>>(
    len: usize,
    options: &Options<'_>,
    read: impl FnOnce(Range<usize>) -> I,
) -> Vec<&'a [u8]> {
    let window = options.window(len);
    if options.descending {
        read(len - window.end..len - window.start).rev().collect()
    } else {
        read(window).collect()
    }
}

/// The rows of the window. Those outside it are only partitioned off.
fn sorted(
    leads: impl Iterator<Item = u64>,
    options: &Options<'_>,
    break_tie: impl Fn(usize, usize) -> Ordering,
) -> Vec<Row> {
    let mut rows: Vec<Row> =
        leads.map(|lead| if options.descending { !lead } else { lead }).zip(0..).collect();
    let compare =
        |one: &Row, other: &Row| one.0.cmp(&other.0).then_with(|| break_tie(one.1, other.1));
    let window = options.window(rows.len());
    if window.is_empty() {
        return Vec::new();
    }
    if window.end < rows.len() {
        rows.select_nth_unstable_by(window.end, compare);
        rows.truncate(window.end);
    }
    if window.start > 0 {
        rows.select_nth_unstable_by(window.start, compare);
        rows.drain(..window.start);
    }
    rows.sort_unstable_by(compare);
    rows
}

fn text_lead(text: &[u8]) -> u64 {
    let mut first = [0; 8];
    first.iter_mut().zip(text).for_each(|(place, byte)| *place = *byte);
    u64::from_be_bytes(first)
}

/// A missing weight is zero.
fn number_leads(db: &Keyspace, pattern: &Pattern<'_>, elements: &[&[u8]]) -> CmdResult<Vec<u64>> {
    let mut leads = Vec::with_capacity(elements.len());
    follow(db, elements.iter().map(|&element| (pattern, element)), |weight| {
        let number = match weight.unwrap_or(StrView::Int(0)) {
            StrView::Int(number) => Some(number as f64),
            // Older servers are laxer, and propagate the command.
            text if db.is_replaying() => float::parse_lenient(&text.contiguous(&mut Digits::new())),
            text => float::parse(&text.contiguous(&mut Digits::new())),
        };
        // Adding zero makes the two zeros one.
        let bits = (number.ok_or(CmdError::BadSortWeight)? + 0.0).to_bits();
        leads.push(if bits >> 63 == 0 { bits | 1 << 63 } else { !bits });
        Ok(())
    })?;
    Ok(leads)
}

/// A missing weight comes before every text.
fn text_weights<'a>(
    db: &'a Keyspace,
    pattern: &Pattern<'_>,
    elements: &[&'a [u8]],
) -> CmdResult<Vec<Option<Cow<'a, [u8]>>>> {
    let (mut weights, mut copied) = (Vec::with_capacity(elements.len()), 0);
    follow(db, elements.iter().map(|&element| (pattern, element)), |weight| {
        weights.push(weight.map(|text| match text {
            StrView::Whole(bytes) | StrView::Edited(bytes) => Cow::Borrowed(bytes),
            StrView::Shared(bytes) => Cow::Borrowed(&bytes[..]),
            _ => {
                copied += text.len();
                Cow::Owned(text.contiguous(&mut Digits::new()).into_owned())
            }
        }));
        // Repeated elements copy one weight any number of times.
        if copied > MAX_AMPLIFIED_REPLY { Err(CmdError::ReplyTooLarge) } else { Ok(()) }
    })?;
    Ok(weights)
}
