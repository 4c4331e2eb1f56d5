//! `MONITOR`.

use super::OPERATORS_ONLY;
use crate::commands::prelude::*;

pub const COMMANDS: &[Command] = &[Command::server("monitor", Exactly(1), monitor)
    .flags(OPERATORS_ONLY)
    .docs("1.0.0", "", "Receive a line for each command that the server runs, until RESET.")];

fn monitor(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    if cx.engine.is_atomic() {
        return Err(CmdError::MonitorInTransaction);
    }
    // As in Redis, a repeat gets no reply.
    if !cx.client().is_monitor {
        cx.engine.set_monitor(cx.slot, true);
        cx.reply.ok();
    }
    Ok(())
}
