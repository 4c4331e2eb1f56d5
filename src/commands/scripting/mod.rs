//! Scripts and functions.

mod eval;
mod function;
mod run;

pub use self::run::Busy;
use super::prelude::*;
use crate::scripting::ScriptFlags;

pub const FAMILIES: &[Family] =
    &[Family { group: "scripting", commands: &[eval::COMMANDS, function::COMMANDS] }];

const fn scripting(row: Command) -> Command {
    row.flags(&[Flags::NOSCRIPT]).acl(Acl::SCRIPTING)
}

const fn runner(row: Command) -> Command {
    scripting(row).flags(&[Flags::STALE, Flags::SKIP_MONITOR, Flags::NO_MANDATORY_KEYS])
}

/// A command that runs a script, which may do anything to its keys.
const fn writing(row: Command) -> Command {
    const FLAGS: KeyFlags = KeyFlags::RW.union(KeyFlags::ACCESS).union(KeyFlags::UPDATE);
    const KEYS: &[KeySpec] = &[KeySpec::counted(2, 1, FLAGS)];
    runner(row).keys(KEYS).may_write()
}

const fn reading(row: Command) -> Command {
    const KEYS: &[KeySpec] = &[KeySpec::counted(2, 1, KeyFlags::READ)];
    runner(row).flags(&[Flags::READONLY]).keys(KEYS)
}

fn forswears_writes(flags: Option<ScriptFlags>) -> bool {
    flags.is_some_and(|flags| flags.contains(ScriptFlags::NO_WRITES))
}

const KILL_TIPS: &[&str] = &["request_policy:all_shards", "response_policy:one_succeeded"];

/// Whether a `FLUSH` subcommand has no option, or one of its two.
fn is_flush_mode(args: &Args<'_>) -> bool {
    args.len() == 2 || (args.len() == 3 && matches!(&*args.keyword(2), b"SYNC" | b"ASYNC"))
}
