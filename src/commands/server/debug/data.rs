//! The subcommands of `DEBUG` that describe, make or rebuild values.

use super::require_data;
use crate::collections::table::Key;
use crate::collections::value::{Limits, View};
use crate::commands::common::count_from;
use crate::commands::prelude::*;
use crate::keyspace::{ExpiryMode, Keyspace, Restored, Use};
use crate::persistence::rdb;
use crate::resp::Stored;

/// The type's byte, the version and the checksum.
const PAYLOAD_FRAME: usize = 1 + 2 + 8;

pub fn object(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    require_data(cx)?;
    let (space, compresses) = (&cx.engine.keyspace, cx.engine.config().rdbcompression);
    let item = space.peek(args.key(2)).ok_or(CmdError::NoSuchKey)?;
    let used = match space.use_of(item) {
        Use::IdleSeconds(idle) => {
            let stamp = (space.now() / 1000 - idle as i64) % (1 << 24);
            format!("lru:{stamp} lru_seconds_idle:{idle}")
        }
        Use::Frequency(count) => format!("lfu_freq:{count}"),
    };
    cx.reply.status(&format!(
        "Value refcount:1 encoding:{} serializedlength:{} {used}",
        item.value().encoding(),
        rdb::dump(item.value(), compresses).len() - PAYLOAD_FRAME,
    ));
    Ok(())
}

/// The keys are written by `SETNX`, so that the log and replicas get them too.
pub fn populate(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    require_data(cx)?;
    let number = |word| count_from(0, word, CmdError::NotPositive);
    let (count, size) = (number(args.word(2))?, args.get(4).map_or(Ok(0), number)?);
    if size > cx.engine.config().proto_max_bulk_len {
        return Err(CmdError::StringTooLong);
    }
    cx.engine.check_gate()?;
    let setnx = cx.engine.commands.original().find(b"setnx").expect("it is in the table");
    let (mut request, start) = (Stored::default(), cx.reply.mark());
    cx.begin_atomic();
    for index in 0..count {
        let key = [args.get(3).unwrap_or(b"key"), format!(":{index}").as_bytes()].concat();
        let mut value = format!("value:{index}").into_bytes();
        if size > 0 {
            value.resize(size, 0);
        }
        request.clear();
        [&b"SETNX"[..], &key, &value].into_iter().for_each(|word| request.push_word(word));
        request.end_request();
        cx.engine.call_nested(cx.slot, setnx, &Args(request.batch().request(0)), cx.reply);
        cx.reply.rewind(start);
    }
    cx.reply.ok();
    Ok(())
}

pub fn reload(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    require_data(cx)?;
    let (limits, compresses) = (*cx.engine.limits(), cx.engine.config().rdbcompression);
    let space = &mut cx.engine.keyspace;
    // Nothing is propagated, so no key may be lost, not even one that has expired.
    let mode = space.expiry_mode();
    space.set_expiry_mode(ExpiryMode::Ignore);
    for db in 0..space.databases() {
        space.in_db(db, |space| reload_selected(space, &limits, compresses));
    }
    space.set_expiry_mode(mode);
    cx.reply.ok();
    Ok(())
}

fn reload_selected(space: &mut Keyspace, limits: &Limits, compresses: bool) {
    let saved: Vec<_> = (space.items())
        .map(|item| (item.key().to_vec(), item.deadline(), rdb::dump(item.value(), compresses)))
        .collect();
    if !saved.is_empty() {
        space.flush(space.selected());
    }
    for (key, deadline, payload) in saved {
        let mut buffer = Vec::new();
        let value = rdb::undump(&payload, limits, usize::MAX, &mut buffer);
        let value = value.expect("what was just encoded decodes");
        space.load(Key::new(&key), Restored { value, deadline, used: None });
    }
}
