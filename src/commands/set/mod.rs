//! Set commands.

mod algebra;
mod members;
mod random;

use super::prelude::*;
use crate::collections::set::{Member, Set, SetView};
use crate::collections::table::Key;

pub const FAMILIES: &[Family] =
    &[Family { group: "set", commands: &[members::COMMANDS, random::COMMANDS, algebra::COMMANDS] }];

/// A missing key reads as an empty set.
#[inline(always)]
fn set_at<'a>(cx: &ReadCx<'a>, key: Key<'_>) -> CmdResult<SetView<'a>> {
    Ok(cx.db.get::<Set>(key)?.unwrap_or(SetView::EMPTY))
}

#[inline(always)]
fn reply_member(reply: &mut Output, member: Member<'_>) {
    match member {
        Member::Text(text) => reply.bulk(text),
        Member::Int(number) => reply.bulk_int(number),
    }
}
