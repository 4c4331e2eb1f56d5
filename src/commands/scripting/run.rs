//! Running a script: serving its calls, and setting it aside when it takes long.

use std::rc::Rc;

use crate::commands::prelude::*;
use crate::commands::{Engine, Services};
use crate::engine::acl::Occasion;
use crate::engine::{ClientSlot, Registered, RoleError, ScriptError, Targets};
use crate::scripting::{Event, Exchange, Interpreter, Kind, Script, ScriptFlags};
use crate::text::{integer, slot};

/// Past the threshold, a script runs this long between the other clients' turns.
const SLICE_US: i64 = 1000;

/// A script that has run past the threshold, as other clients see it.
pub struct Busy {
    pub(super) kind: Kind,
    pub(super) script: Rc<Script>,
    pub(super) command: Vec<Vec<u8>>,
    /// By the host's steady clock.
    pub(super) started_us: i64,
    has_written: bool,
    is_killed: bool,
}

struct Run {
    kind: Kind,
    script: Rc<Script>,
    interpreter: Box<Interpreter>,
    is_read_only: bool,
    has_written: bool,
    callers_db: usize,
    /// In a cluster, the hash slot of its keys so far.
    hash_slot: Option<u16>,
    /// The time of the first tick. Most scripts end before it, and never read the clock.
    started_us: Option<i64>,
    slice_end_us: i64,
}

#[inline]
pub fn key_count(args: &Args<'_>, not_integer: CmdError) -> CmdResult<usize> {
    match integer::parse(&args[2]).map(usize::try_from) {
        None => Err(not_integer),
        Some(Err(_)) => Err(ScriptError::NegativeKeyCount.into()),
        Some(Ok(count)) if count > args.len() - 3 => Err(CmdError::MoreKeysThanArguments),
        Some(Ok(count)) => Ok(count),
    }
}

#[inline]
pub fn start(
    cx: &mut ServerCx<'_>,
    args: &Args<'_>,
    kind: Kind,
    script: Rc<Script>,
    keys: usize,
    by_read_only_command: bool,
) -> CmdResult {
    if cx.engine.is_clustered()
        && script.flags.is_some_and(|it| it.contains(ScriptFlags::NO_CLUSTER))
    {
        return Err(RouteError::ScriptForbids.into());
    }
    let declares_writes = script.flags.map(|flags| !flags.contains(ScriptFlags::NO_WRITES));
    if declares_writes == Some(true) {
        if keys > 0 {
            cx.engine.route_declared_write(cx.slot, &args[3])?;
        }
        if script.flags.is_some_and(|flags| !flags.contains(ScriptFlags::ALLOW_OOM)) {
            cx.engine.check_memory()?;
        }
        if by_read_only_command {
            return Err(ScriptError::WritingScript.into());
        }
        cx.engine.check_gate()?;
    }
    let allows_stale = script.flags.is_some_and(|flags| flags.contains(ScriptFlags::ALLOW_STALE));
    if cx.engine.standing().is_stale && !allows_stale {
        return Err(RoleError::Stale.into());
    }
    cx.begin_atomic();
    let mut interpreter = cx.engine.services.scripting.borrow_interpreter(kind);
    let event = interpreter.start(&script, args, keys, cx.reply.protocol);
    let run = Run {
        kind,
        script,
        interpreter,
        is_read_only: by_read_only_command || declares_writes == Some(false),
        has_written: false,
        callers_db: cx.client().db,
        hash_slot: (keys > 0 && cx.engine.is_clustered()).then(|| slot::of(&args[3])),
        started_us: None,
        slice_end_us: 0,
    };
    run.drive(cx, event);
    Ok(())
}

/// A script cannot be redirected, so each reason for that is an error of its own.
fn check_route(
    engine: &Engine,
    client: ClientSlot,
    command: &Registered<Services>,
    args: &Args<'_>,
    script: &Script,
    hash_slot: &mut Option<u16>,
) -> Result<(), RouteError> {
    let found = engine.route(client, command, args).map_err(|error| match error {
        RouteError::DownForWrites => RouteError::ScriptWriteWhileDown,
        RouteError::Down => RouteError::ScriptWhileDown,
        RouteError::CrossSlot => RouteError::ScriptCommandCrossSlot(command.row.name),
        RouteError::TryAgain => RouteError::ScriptAmidMigration(command.row.name),
        RouteError::Unserved => RouteError::ScriptUnserved,
        _ => RouteError::ScriptElsewhere,
    })?;
    let keeps_to_one =
        script.flags.is_some_and(|it| !it.contains(ScriptFlags::ALLOW_CROSS_SLOT_KEYS));
    match found {
        Some(found) if keeps_to_one && *hash_slot.get_or_insert(found) != found => {
            Err(RouteError::ScriptCrossSlot)
        }
        _ => Ok(()),
    }
}

impl Run {
    fn drive(mut self, cx: &mut ServerCx<'_>, mut event: Event) {
        loop {
            match event {
                Event::Call => self.call(cx.engine, cx.slot),
                Event::Check => check(cx.engine, cx.slot, &mut self.interpreter.exchange()),
                Event::Tick if self.must_pause(cx.engine) => return self.pause(cx),
                Event::Tick => {}
                Event::Done => break,
            }
            event = self.interpreter.resume();
        }
        cx.client().db = self.callers_db;
        if let Some(errors) = self.interpreter.finish(&self.script, cx.reply) {
            cx.engine.note_written_errors(errors);
        }
        cx.engine.services.scripting.return_interpreter(self.kind, self.interpreter);
        cx.engine.services.busy_script = None;
    }

    #[inline]
    fn call(&mut self, engine: &mut Engine, slot: ClientSlot) {
        let Exchange { request, reply, skipped, .. } = &mut *self.interpreter.exchange();
        let args = Args(request.batch().request(0));
        let resolved = engine.commands.resolve(&args);
        let error = match resolved {
            None => ScriptError::UnknownInScript.into(),
            Some(command) if !command.row.arity.allows(args.len()) => {
                ScriptError::ArityInScript.into()
            }
            Some(command) if command.flags.contains(Flags::NOSCRIPT) => {
                ScriptError::NotInScript.into()
            }
            Some(command)
                if let Err(error) = engine.authorize(slot, command, &args, Occasion::Script) =>
            {
                error
            }
            Some(command)
                if engine.standing().is_stale && !command.flags.contains(Flags::STALE) =>
            {
                RoleError::StaleInScript.into()
            }
            Some(command) => {
                let writes = command.flags.contains(Flags::WRITE);
                if self.is_read_only && (writes || command.row.publishes) {
                    ScriptError::ReadOnlyScript.into()
                // A script that has written must be able to finish.
                } else if writes
                    && !self.has_written
                    && let Err(error) = engine.check_gate()
                {
                    error
                } else if command.flags.contains(Flags::DENYOOM)
                    && !self.has_written
                    && self.script.flags.is_none()
                    && let Err(error) = engine.check_memory()
                {
                    error
                } else if engine.is_clustered()
                    && let Err(error) =
                        check_route(engine, slot, command, &args, &self.script, &mut self.hash_slot)
                {
                    error.into()
                } else {
                    self.has_written |= writes;
                    engine.propagation.skipped = *skipped;
                    engine.call_from_script(slot, command, &args, reply);
                    engine.propagation.skipped = Targets::empty();
                    return;
                }
            }
        };
        engine.reject(resolved, &error, reply);
    }

    fn must_pause(&mut self, engine: &Engine) -> bool {
        let (now, threshold) =
            (engine.services.host.steady_us(), engine.config().busy_reply_threshold);
        let elapsed_ms = (now - *self.started_us.get_or_insert(now)) / 1000;
        threshold > 0 && elapsed_ms >= threshold && now >= self.slice_end_us
    }

    #[cold]
    fn pause(mut self, cx: &mut ServerCx<'_>) {
        cx.engine.busy_error = busy_error(self.kind);
        let busy = cx.engine.services.busy_script.get_or_insert_with(|| {
            let name = String::from_utf8_lossy(&self.script.name);
            tracing::warn!(%name, "a script has run past busy-reply-threshold; clients get BUSY");
            let exchange = self.interpreter.exchange();
            let words = exchange.invocation.batch().request(0);
            Box::new(Busy {
                kind: self.kind,
                script: Rc::clone(&self.script),
                command: words.words_from(0).map(<[u8]>::to_vec).collect(),
                started_us: self.started_us.expect("it has had a tick"),
                has_written: false,
                is_killed: false,
            })
        });
        busy.has_written = self.has_written;
        cx.pause(move |cx| {
            let services = &cx.engine.services;
            self.slice_end_us = services.host.steady_us() + SLICE_US;
            let event = if services.busy_script.as_ref().is_some_and(|busy| busy.is_killed) {
                self.interpreter.abort("Script killed by user with SCRIPT KILL...");
                Event::Done
            } else {
                self.interpreter.resume()
            };
            self.drive(cx, event);
            Ok(())
        });
    }
}

/// `redis.acl_check_cmd`.
fn check(engine: &Engine, slot: ClientSlot, exchange: &mut Exchange) {
    let args = Args(exchange.request.batch().request(0));
    match engine.commands.resolve(&args) {
        Some(command) if command.row.arity.allows(args.len()) => {
            let is_allowed = engine.clients[slot].login.user().check(command, &args).is_ok();
            exchange.reply.copy(if is_allowed { b"#t\r\n" } else { b"#f\r\n" });
        }
        Some(_) => exchange.reply.error(&ScriptError::ArityInCheck.to_string()),
        None => exchange.reply.error(&ScriptError::UnknownInCheck.to_string()),
    }
}

pub fn busy_error(kind: Kind) -> CmdError {
    match kind {
        Kind::Eval => CmdError::BusyScript,
        Kind::Function => CmdError::BusyFunction,
    }
}

pub fn kill(cx: &mut ServerCx<'_>, kind: Kind) -> CmdResult {
    let busy = cx.engine.services.busy_script.as_mut().ok_or(ScriptError::NotBusy)?;
    if busy.has_written {
        return Err(ScriptError::Unkillable.into());
    } else if busy.kind != kind {
        return Err(busy_error(busy.kind));
    }
    busy.is_killed = true;
    cx.reply.ok();
    Ok(())
}
