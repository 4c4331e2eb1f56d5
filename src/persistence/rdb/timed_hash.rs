//! Hashes whose fields have deadlines.

use std::io::{self, BufRead, Write};

use super::error::{Cause, ensure};
use super::format::{VALKEY_VERSION, kind};
use super::listpack;
use super::sink::Sink;
use super::source::Source;
use crate::collections::hash::{Hash, HashView};
use crate::collections::set::Member;
use crate::collections::table::Key;
use crate::collections::value::{Collection, SmallLimit};
use crate::keyspace::Object;

const BAD_DEADLINE: Cause = Cause::Damaged("a field's deadline is not a time");

/// Writes [`kind::HASH_TTLS`]: the earliest deadline, a count, and each field and value after its
/// deadline. That is zero for none, and otherwise counts from one at the earliest.
///
/// Valkey's kind is a count, and each field and value before its deadline or -1.
pub fn write(sink: &mut Sink<impl Write>, hash: HashView<'_>, kind: u8) -> io::Result<()> {
    let (mut earliest, is_valkeys) = (i64::MAX, kind == kind::HASH_TTLS_FIRST);
    if !is_valkeys {
        hash.for_each_field(|field| earliest = earliest.min(field.deadline.unwrap_or(i64::MAX)));
        sink.put(&earliest.to_le_bytes());
    }
    sink.length(hash.len() as u64);
    let mut written = Ok(());
    hash.for_each_field(|field| {
        if written.is_ok() {
            if !is_valkeys {
                sink.length(field.deadline.map_or(0, |deadline| deadline.abs_diff(earliest) + 1));
            }
            written = sink.string(field.name).and_then(|()| sink.string(field.value.bytes()));
            if is_valkeys {
                sink.put(&field.deadline.unwrap_or(-1).to_le_bytes());
            }
        }
    });
    written
}

/// Fields that have expired are kept, since a log that follows may still name them.
pub fn read(
    source: &mut Source<impl BufRead>,
    kind: u8,
    version: u16,
    limit: SmallLimit,
) -> Result<Option<Object>, Cause> {
    let mut hash = Hash::empty();
    let mut add = |[name, value]: &[Vec<u8>; 2], deadline: Option<i64>| -> Result<(), Cause> {
        ensure(deadline.is_none_or(|time| time >= 0), "a field's deadline is negative")?;
        let name = Key::new(name);
        ensure(hash.insert(name, value, limit), "a hash has the same field twice")?;
        if deadline.is_some() {
            hash.set_deadline(name, deadline);
        }
        Ok(())
    };
    let earliest = match kind {
        kind::HASH_TTLS | kind::HASH_TTLS_LISTPACK => u64::from_le_bytes(source.array()?),
        _ => 1,
    };
    let mut pair = [Vec::new(), Vec::new()];
    if matches!(kind, kind::HASH_TTLS_LISTPACK | kind::HASH_TTLS_LISTPACK_FIRST) {
        let mut place = 0;
        listpack::read(&source.owned_string()?, |item| {
            match (pair.get_mut(place), item) {
                (Some(text), item) => item.with_bytes(|bytes| bytes.clone_into(text)),
                (None, Member::Int(time)) => add(&pair, (time != 0).then_some(time))?,
                (None, Member::Text(_)) => return Err(BAD_DEADLINE),
            }
            place = (place + 1) % 3;
            Ok(())
        })?;
        ensure(place == 0, "a field lacks its value or deadline")?;
    } else {
        for _ in 0..source.length()? {
            let offset = if version == VALKEY_VERSION { 0 } else { source.length()? };
            for text in &mut pair {
                text.clear();
                source.string(text)?;
            }
            let deadline = match offset.checked_sub(1) {
                Some(offset) => {
                    Some(earliest.saturating_add(offset).try_into().or(Err(BAD_DEADLINE))?)
                }
                None if version == VALKEY_VERSION => {
                    Some(i64::from_le_bytes(source.array()?)).filter(|&time| time != -1)
                }
                None => None,
            };
            add(&pair, deadline)?;
        }
    }
    Ok((!hash.is_void()).then_some(Object::Hash(hash)))
}
