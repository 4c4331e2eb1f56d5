//! `CLIENT UNBLOCK`.

use super::client::row;
use crate::commands::prelude::*;

pub const UNBLOCK: Command = row("unblock", AtLeast(3), unblock).flags(&[Flags::ADMIN]).docs(
    "5.0.0",
    "client-id:int [TIMEOUT | ERROR]",
    "End another connection's blocking command, as if it had timed out or with an error.",
);

fn unblock(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let error = match args.len() {
        3 => None,
        4 => match &*args.keyword(3) {
            b"TIMEOUT" => None,
            b"ERROR" => Some(CmdError::Unblocked),
            _ => return Err(CmdError::BadUnblockReason),
        },
        _ => return Err(CmdError::misuse("CLIENT", args)),
    };
    let slot = cx.engine.clients.find(args.int(2)? as u64);
    cx.reply.int(slot.is_some_and(|slot| cx.engine.unblock(slot, error)).into());
    Ok(())
}
