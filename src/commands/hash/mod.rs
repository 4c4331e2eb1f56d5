//! Hash commands.

mod browse;
mod expiry;
mod increment;
mod options;
mod read;
mod write;

use super::prelude::*;
use crate::collections::hash::{FieldValue, LiveHash};

pub const FAMILIES: &[Family] = &[Family {
    group: "hash",
    commands: &[
        read::COMMANDS,
        write::COMMANDS,
        increment::COMMANDS,
        browse::COMMANDS,
        expiry::COMMANDS,
    ],
}];

/// A shorter value is copied into a reply faster than it is sent from where it lies.
const SHARED_LEN: usize = 16 * 1024;

/// The hash that word 1 names. A missing key reads as an empty one.
#[inline(always)]
fn hash_of<'a>(cx: &ReadCx<'a>, args: &Args<'_>) -> CmdResult<LiveHash<'a>> {
    Ok(cx.db.hash(args.key(1))?)
}

#[inline(always)]
fn reply_value(reply: &mut Output, value: Option<FieldValue<'_>>) {
    match value {
        Some(FieldValue::Shared(bytes)) if bytes.len() >= SHARED_LEN => {
            reply.bulk_shared(bytes.clone());
        }
        Some(value) => reply.bulk(value.bytes()),
        None => reply.null(),
    }
}
