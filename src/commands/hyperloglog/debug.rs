//! Looking inside a HyperLogLog.

use super::inspect;
use crate::collections::hyperloglog::{Run, SketchMut, Union};
use crate::collections::string::Str;
use crate::commands::prelude::*;
use crate::engine::quoted;

pub const COMMAND: Command = Command::write("pfdebug", Exactly(3), debug)
    .flags(&[Flags::DENYOOM, Flags::ADMIN])
    .acl(Acl::HYPERLOGLOG)
    .keys(&[KeySpec::at(2, KeyFlags::RW.union(KeyFlags::ACCESS))])
    .docs(
        "2.8.9",
        "subcommand key",
        "Show a HyperLogLog's ENCODING, runs (DECODE) or registers (GETREG), or convert it TODENSE.",
    );

fn debug(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    let entry = cx.db.entry::<Str>(args.key(2))?;
    let converts = inspect(entry.get().ok_or(CmdError::NoHyperLogLog)?, |sketch| {
        match &*args.keyword(1) {
            b"ENCODING" => cx.reply.status(if sketch.is_dense() { "dense" } else { "sparse" }),
            b"DECODE" => {
                let runs: Vec<_> = sketch.runs().ok_or(CmdError::NotSparse)?.map(show).collect();
                cx.reply.bulk(runs.join(" ").as_bytes());
            }
            b"GETREG" => {
                let mut union = Union::default();
                union.include(sketch)?;
                cx.reply.array(union.registers().len());
                union.registers().for_each(|value| cx.reply.int(value.into()));
                return Ok(!sketch.is_dense());
            }
            b"TODENSE" => {
                cx.reply.flag(!sketch.is_dense());
                return Ok(!sketch.is_dense());
            }
            _ => return Err(CmdError::UnknownPfDebug(quoted(args.word(1)))),
        }
        Ok(false)
    })?;
    if converts {
        entry.edit_or_create(|text| {
            let outcome = SketchMut::of(text.flatten()).make_dense();
            (outcome, Change::when(outcome.is_ok(), Event::PfDebug))
        })?;
    }
    Ok(())
}

fn show(Run { value, len, is_wide }: Run) -> String {
    match (value, is_wide) {
        (0, true) => format!("Z:{len}"),
        (0, false) => format!("z:{len}"),
        _ => format!("v:{value},{len}"),
    }
}
