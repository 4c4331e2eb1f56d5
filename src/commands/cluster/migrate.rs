//! `MIGRATE`. The server carries it out, while writes wait and reads go on.

use std::cell::OnceCell;
use std::rc::Rc;
use std::time::Duration;

use crate::commands::prelude::*;
use crate::config::{Endpoint, parse_host};
use crate::engine::{Begin, Find, Gate, Secrets, Suspension};

const TAKEN: KeyFlags = KeyFlags::TAKE;

pub const COMMANDS: &[Command] = &[Command::server("migrate", AtLeast(6), migrate)
    .migrates()
    .flags(&[Flags::WRITE])
    .acl(Acl::KEYSPACE.union(Acl::DANGEROUS))
    .keys(&[
        KeySpec::at(3, TAKEN),
        KeySpec {
            flags: TAKEN.union(KeyFlags::INCOMPLETE),
            begin: Begin::LastKeyword { word: "KEYS", from_end: 2 },
            find: Find::Range { last: -1, step: 1 },
        },
    ])
    .key_finder(|args| keys_of(args).map(|index| (index, TAKEN)).collect())
    .secrets(Secrets::After(&[("auth", 1), ("auth2", 2)]))
    .tips(tips::VARIES)
    .docs(
        "2.6.0",
        "host port:int (key | '') destination-db:int timeout:int [COPY] [REPLACE] \
         [AUTH=password | AUTH2=(username password)] [KEYS=key...]",
        "Move keys to another server.",
    )];

/// What the server is asked to do.
pub struct Migration {
    /// The id of the client that asked.
    pub client: u64,
    pub target: Endpoint,
    pub target_db: i64,
    pub timeout: Duration,
    pub keeps: bool,
    pub replaces: bool,
    /// The arguments of `AUTH`.
    pub login: Vec<Box<[u8]>>,
    pub db: usize,
    pub keys: Vec<Box<[u8]>>,
    /// The status to answer with, and the offset that the log must reach first.
    pub outcome: Rc<OnceCell<(CmdResult<&'static str>, u64)>>,
}

fn keys_of(args: &Args<'_>) -> std::ops::Range<usize> {
    let mut at = 6;
    while at < args.len() && args[3].is_empty() {
        at += match &*args.keyword(at) {
            b"KEYS" => return at + 1..args.len(),
            b"AUTH" => 2,
            b"AUTH2" => 3,
            _ => 1,
        };
    }
    3..4
}

fn migrate(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let (mut keeps, mut replaces, mut login) = (false, false, Vec::new());
    let mut options = args.options(6);
    while let Some(keyword) = options.keyword() {
        match &*keyword {
            b"COPY" => keeps = true,
            b"REPLACE" => replaces = true,
            b"AUTH" => login = vec![options.value()?.into()],
            b"AUTH2" => login = vec![options.value()?.into(), options.value()?.into()],
            b"KEYS" if args[3].is_empty() => break,
            b"KEYS" => return Err(RouteError::MigrateKeyAndKeys.into()),
            _ => return Err(CmdError::Syntax),
        }
    }
    let (millis, target_db) = (args.int(5)?, args.int(4)?);
    if !keys_of(args).any(|index| cx.engine.keyspace.holds(args.key(index))) {
        cx.reply.status("NOKEY");
        return Ok(());
    } else if cx.engine.is_atomic() {
        return Err(RouteError::MigrateInUnit.into());
    }
    let port = args.int(2).ok().and_then(|port| port.try_into().ok());
    let (host, port) = parse_host(&args[1]).zip(port).ok_or(RouteError::MigrateConnect)?;
    let outcome = Rc::<OnceCell<_>>::default();
    let migration = Migration {
        client: cx.client().id,
        target: Endpoint { host, port },
        target_db,
        timeout: Duration::from_millis(if millis > 0 { millis as u64 } else { 1000 }),
        keeps,
        replaces,
        login,
        db: cx.client().db,
        keys: keys_of(args).map(|index| args.word(index).into()).collect(),
        outcome: Rc::clone(&outcome),
    };
    cx.engine.services.migrations.push_back(migration);
    cx.suspend(Suspension::Working, None, move |engine, reply, _| {
        let (outcome, offset) = outcome.get()?;
        let is_settled =
            engine.is_logged(*offset) || matches!(engine.gate(), Gate::WritesRefused(_));
        is_settled.then(|| outcome.clone().map(|status| reply.status(status)))
    });
    Ok(())
}
