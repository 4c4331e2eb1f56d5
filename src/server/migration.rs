//! Carrying out `MIGRATE`, one at a time.
//!
//! Writes wait from when the keys are read until they are deleted, so that none is lost on the way.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::rc::Rc;
use std::time::Duration;

use tokio::io::BufReader;
use tokio::time::timeout;

use super::host::SystemClock;
use super::offload::offload;
use super::shell::Shell;
use super::wire::{self, Duplex};
use crate::collections::table::Key;
use crate::collections::value::View;
use crate::commands::{Engine, Migration};
use crate::config::Endpoint;
use crate::engine::{CmdResult, Gate, PausePurpose, PauseScope, RoleError, RouteError, quoted};
use crate::keyspace::Object;
use crate::persistence::rdb;
use crate::resp::Output;

/// How long a connection is kept for the next command.
const KEPT: Duration = Duration::from_secs(10);
/// More than this is serialized off the engine's thread.
const QUICKLY_DUMPED: usize = 256 << 10;

type Stream = BufReader<Box<dyn Duplex>>;

/// A connection, with the database that it has selected.
struct Connection {
    target: Endpoint,
    stream: Stream,
    db: i64,
}

/// A key with its value and the milliseconds that it has left, or 0.
type Leaving = (Box<[u8]>, Object, i64);

pub async fn run(shell: Rc<Shell>) {
    let mut kept = None;
    loop {
        let next = shell.until(|engine| engine.services.migrations.pop_front());
        let migration = match kept {
            None => next.await,
            Some(_) => match timeout(KEPT, next).await {
                Ok(migration) => migration,
                Err(_) => {
                    kept = None;
                    continue;
                }
            },
        };
        // Behind a silent target, clients that give up and retry would fill the queue.
        if shell.engine().clients.find(migration.client).is_none() {
            continue;
        }
        let outcome = migrate(&shell, &migration, &mut kept).await;
        let engine = &mut *shell.engine();
        migration.outcome.get_or_init(|| (outcome, engine.awaited_offset()));
        // `WAIT` and `WAITAOF` count the deletion as the client's write.
        if let Some(slot) = engine.clients.find(migration.client) {
            let offsets = (engine.awaited_offset(), engine.propagation.replicas.offset());
            let client = &mut engine.clients[slot];
            (client.write_offset, client.replicated_offset) = offsets;
        }
        engine.unpause_clients(PausePurpose::Migration);
        engine.check_waits();
        shell.act_on_news(engine);
    }
}

async fn migrate(
    shell: &Shell,
    migration: &Migration,
    kept: &mut Option<Connection>,
) -> CmdResult<&'static str> {
    let reused = kept.take_if(|it| it.target == migration.target && wire::is_quiet(&mut it.stream));
    let mut connection = match reused {
        Some(connection) => connection,
        None => connect(shell, migration).await?,
    };
    let leaving = shell.until(|engine| take_values(engine, migration)).await?;
    let was_replica = shell.engine().standing().is_replica;
    if leaving.is_empty() {
        *kept = Some(connection);
        return Ok("NOKEY");
    }
    let mut request = Output::default();
    let mut preamble = 0;
    if !migration.login.is_empty() {
        request.array(1 + migration.login.len());
        [&b"AUTH"[..]]
            .into_iter()
            .chain(migration.login.iter().map(|it| &**it))
            .for_each(|it| request.bulk(it));
        preamble += 1;
    }
    if connection.db != migration.target_db {
        request.bulks(["SELECT", &migration.target_db.to_string()].into_iter());
        preamble += 1;
    }
    // A refused login or database must not let the keys land elsewhere.
    for answer in
        exchange(&mut connection.stream, &mut request, preamble, migration.timeout).await.0
    {
        answer?;
    }
    connection.db = migration.target_db;

    let keys: Vec<_> = leaving.iter().map(|(key, ..)| key.clone()).collect();
    let (is_clustered, compresses) = {
        let engine = shell.engine();
        (engine.is_clustered(), engine.config().rdbcompression)
    };
    let is_large = leaving.iter().map(|(_, value, _)| value.view().heap_size()).sum::<usize>()
        > QUICKLY_DUMPED;
    let replaces = migration.replaces;
    let encode = move || restores(leaving, is_clustered, replaces, compresses);
    let mut request = if is_large { offload(encode).await } else { encode() };
    let (answers, is_sound) =
        exchange(&mut connection.stream, &mut request, keys.len(), migration.timeout).await;
    if !migration.keeps {
        let moved =
            keys.iter().zip(&answers).filter(|(_, answer)| answer.is_ok()).map(|(key, _)| &**key);
        shell.until(|engine| may_delete(engine).then_some(())).await;
        if shell.engine().standing().is_replica && !was_replica {
            return Err(RoleError::Demoted.into());
        }
        shell.engine().delete_moved(migration.db, moved);
    }
    *kept = is_sound.then_some(connection);
    answers.into_iter().collect::<CmdResult>().map(|()| "OK")
}

async fn connect(shell: &Shell, migration: &Migration) -> CmdResult<Connection> {
    let uses_tls = shell.engine().config().tls_cluster;
    match timeout(migration.timeout, wire::connect(shell, &migration.target, uses_tls)).await {
        Ok(Ok((stream, _))) => Ok(Connection {
            target: migration.target.clone(),
            stream: BufReader::new(stream),
            db: 0,
        }),
        // Redis learns of a refusal at its first write.
        Ok(Err(error)) if error.kind() == ErrorKind::ConnectionRefused => {
            Err(RouteError::MigrateTransfer("writing").into())
        }
        _ => Err(RouteError::MigrateConnect.into()),
    }
}

/// Holds writes back and copies the values, once writes could run. Large values share their pages.
fn take_values(engine: &mut Engine, migration: &Migration) -> Option<CmdResult<Vec<Leaving>>> {
    match engine.gate() {
        Gate::WritesRefused(error) => return Some(Err(error.clone())),
        Gate::Open if !engine.is_atomic() && !engine.are_writes_paused() => {}
        _ => return None,
    }
    engine.read_clock(&SystemClock);
    engine.pause_clients(PausePurpose::Migration, PauseScope::Writes, i64::MAX);
    let mut seen = HashSet::new();
    Some(Ok(engine.keyspace.in_db(migration.db, |space| {
        let items = migration
            .keys
            .iter()
            .filter(|key| seen.insert(*key))
            .filter_map(|key| space.peek(Key::new(key)));
        let left = |deadline: i64| (deadline - space.now()).max(1);
        items
            .map(|it| (it.key().into(), View::to_owned(it.value()), it.deadline().map_or(0, left)))
            .collect()
    })))
}

/// Whoever paused writes, as for a replica to take over, relies on where the stream ends. And what
/// a shutdown saves is final, so keys that were deleted during one would come back.
fn may_delete(engine: &Engine) -> bool {
    !engine.is_atomic()
        && !engine.is_paused_beyond_migration()
        && !engine.services.persistence.is_shutting_down()
}

fn restores(leaving: Vec<Leaving>, is_clustered: bool, replaces: bool, compresses: bool) -> Output {
    let mut request = Output::default();
    for (key, value, millis) in leaving {
        request.array(4 + usize::from(replaces));
        request.bulk(if is_clustered { b"RESTORE-ASKING" } else { b"RESTORE" });
        request.bulk(&key);
        request.bulk_int(millis);
        request.bulk(&rdb::dump(value.view(), compresses));
        replaces.then(|| request.bulk(b"REPLACE"));
    }
    request
}

/// Gives up to `count` answers. If the connection fails, that is the last, and the flag is false.
async fn exchange(
    stream: &mut Stream,
    request: &mut Output,
    count: usize,
    limit: Duration,
) -> (Vec<CmdResult>, bool) {
    let failure = |doing| Err(RouteError::MigrateTransfer(doing).into());
    // The limit is on silence, so that a large value can take its time.
    while !request.is_empty() {
        let unsent = request.len();
        match timeout(limit, wire::send(stream, request)).await {
            Ok(Ok(())) => {}
            Err(_) if request.len() < unsent && !request.is_empty() => {}
            _ => return (vec![failure("writing")], false),
        }
    }
    let mut answers = Vec::new();
    for _ in 0..count {
        match timeout(limit, wire::read_line(stream)).await {
            Ok(Ok(line)) if line.starts_with(b"+") => answers.push(Ok(())),
            Ok(Ok(line)) if line.starts_with(b"-") => {
                answers.push(Err(RouteError::MigrateRefused(quoted(&line[1..])).into()));
            }
            _ => {
                answers.push(failure("reading"));
                return (answers, false);
            }
        }
    }
    (answers, true)
}
