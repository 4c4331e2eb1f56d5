//! `ACL`.

mod file;
mod inspect;

pub use self::file::set_up_users;
use super::docs::help;
use super::prelude::*;
use crate::engine::Secrets;
use crate::engine::acl::AclError;

pub const FAMILIES: &[Family] = &[Family { group: "server", commands: &[COMMANDS] }];

const COMMANDS: &[Command] =
    &[Command::container("acl", SUBCOMMANDS).docs("6.0.0", "", "Manage users and their rights.")];

const fn open(row: Command) -> Command {
    row.flags(&[Flags::NOSCRIPT, Flags::LOADING, Flags::STALE])
}

const fn admin(row: Command) -> Command {
    open(row).flags(&[Flags::ADMIN])
}

const SUBCOMMANDS: &[Command] = &[
    open(Command::server("cat", AtLeast(2), inspect::cat)).docs(
        "6.0.0",
        "[category]",
        "List the categories, or the commands in one.",
    ),
    admin(Command::server("deluser", AtLeast(3), deluser))
        .secrets(Secrets::From(2))
        .tips(tips::EVERY_NODE)
        .docs("6.0.0", "username...", "Delete users, and close their connections."),
    admin(Command::server("dryrun", AtLeast(4), inspect::dryrun)).secrets(Secrets::From(4)).docs(
        "7.0.0",
        "username command [arg...]",
        "Say whether a user may run a command, without running it.",
    ),
    open(Command::server("genpass", AtLeast(2), genpass)).docs(
        "6.0.0",
        "[bits:int]",
        "Make a random password, of 256 bits unless told otherwise.",
    ),
    admin(Command::server("getuser", Exactly(3), inspect::getuser)).secrets(Secrets::From(2)).docs(
        "6.0.0",
        "username",
        "Show a user's flags, password hashes and rights.",
    ),
    admin(Command::server("list", Exactly(2), inspect::list)).docs(
        "6.0.0",
        "",
        "Show every user as a line of an ACL file.",
    ),
    admin(Command::server("load", Exactly(2), file::load)).docs(
        "6.0.0",
        "",
        "Replace the users by those of the ACL file, if it has no fault.",
    ),
    admin(Command::server("log", AtLeast(2), inspect::log)).docs(
        "6.0.0",
        "[count:int | RESET]",
        "Show or forget the latest refusals and failed logins.",
    ),
    admin(Command::server("save", Exactly(2), file::save)).tips(tips::EVERY_NODE).docs(
        "6.0.0",
        "",
        "Write the users to the ACL file.",
    ),
    admin(Command::server("setuser", AtLeast(3), setuser))
        .secrets(Secrets::From(2))
        .tips(tips::EVERY_NODE)
        .docs(
            "6.0.0",
            "username [rule...]",
            "Create or change a user: by all of the rules, or by none.",
        ),
    admin(Command::server("users", Exactly(2), inspect::users)).docs(
        "6.0.0",
        "",
        "List the users' names.",
    ),
    open(Command::server("whoami", Exactly(2), inspect::whoami)).docs(
        "6.0.0",
        "",
        "Name this connection's user.",
    ),
    help("6.0.0"),
];

fn setuser(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    cx.engine.set_user(&args[2], &args.words_from(3).collect::<Vec<_>>())?;
    cx.reply.ok();
    Ok(())
}

fn deluser(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let count = cx.engine.delete_users(&args.words_from(2).collect::<Vec<_>>())?;
    cx.reply.count(count);
    Ok(())
}

fn genpass(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let bits = if inspect::optional_argument(args)?.is_some() { args.int(2)? } else { 256 };
    let Ok(bits @ 1..=4096) = usize::try_from(bits) else {
        return Err(AclError::PasswordBits.into());
    };
    let mut bytes = vec![0; bits.div_ceil(8)];
    cx.engine.services.host.fill_secret(&mut bytes).map_err(AclError::NoRandomness)?;
    cx.reply.bulk(&hex::encode(bytes).as_bytes()[..bits.div_ceil(4)]);
    Ok(())
}
