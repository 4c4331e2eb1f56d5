//! A Lua state on a stack of its own. It yields each command that a script calls, so it never
//! holds a reference to the engine, and a script can be set aside while others are answered.

use std::cell::{Cell, RefCell, RefMut};
use std::rc::Rc;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, Yielder};

use super::link::{Event, Exchange, Link, Order, STACK_SIZE};
use super::sandbox::Sandbox;
use super::{Kind, Script, calls, libraries, raw, to_reply};
use crate::engine::CmdResult;
use crate::engine::{ErrorCounts, ScriptError};
use crate::resp::{Output, Protocol, Request};

/// Lua collects only as it allocates, so garbage past this is not left for the next script.
const MAX_IDLE_GARBAGE_KIB: usize = 16 << 10;

pub struct Interpreter {
    fiber: Coroutine<Order, Event, ()>,
    exchange: Rc<RefCell<Exchange>>,
    is_idle: bool,
}

impl Interpreter {
    pub(super) fn new(kind: Kind, version: &'static str) -> CmdResult<Box<Self>> {
        let stack = DefaultStack::new(STACK_SIZE)
            .map_err(|error| ScriptError::NoInterpreter(error.to_string().into()))?;
        let exchange = Rc::<RefCell<Exchange>>::default();
        let shared = Rc::clone(&exchange);
        let fiber = Coroutine::with_stack(stack, move |yielder: &Yielder<Order, Event>, first| {
            let link = Link::new(yielder, &shared);
            raw::with_link(&link, || serve(&link, first, kind, version));
        });
        Ok(Box::new(Self { fiber, exchange, is_idle: true }))
    }

    #[inline]
    fn send(&mut self, order: Order) -> Event {
        let event = self.fiber.resume(order).as_yield().unwrap_or(Event::Done);
        self.is_idle = event == Event::Done;
        event
    }

    /// `invocation` is an `EVAL` or the like, and `protocol` is its client's.
    #[inline]
    pub fn start(
        &mut self,
        script: &Script,
        invocation: &Request<'_>,
        key_count: usize,
        protocol: Protocol,
    ) -> Event {
        let mut exchange = self.exchange();
        exchange.invocation.push(invocation);
        (exchange.key_count, exchange.client_protocol) = (key_count, protocol);
        (exchange.reply.protocol, exchange.skipped) = (Protocol::Resp2, Default::default());
        drop(exchange);
        self.send(Order::Run(script.code.id()))
    }

    #[inline]
    pub fn resume(&mut self) -> Event {
        self.send(Order::Continue)
    }

    /// Ends the running script with an error that it cannot catch.
    pub fn abort(&mut self, reason: &'static str) {
        while !self.is_idle {
            self.send(Order::Abort(reason));
        }
    }

    #[inline]
    pub fn exchange(&self) -> RefMut<'_, Exchange> {
        self.exchange.borrow_mut()
    }

    /// Writes the reply of a script that is done, and if that has errors, returns those to count.
    #[inline]
    pub fn finish(&mut self, script: &Script, reply: &mut Output) -> Option<ErrorCounts> {
        let exchange = &mut *self.exchange();
        exchange.invocation.clear();
        let new_errors = std::mem::take(&mut exchange.new_errors);
        if let Some(failure) = exchange.failure.take() {
            let mut text = [&failure.text, &b" script: "[..], &script.name].concat();
            if let Some((source, line)) = exchange.location.take() {
                text.extend([b", on ", &source[..], format!(":{line}").as_bytes()].concat());
            }
            text.push(b'.');
            to_reply::line(reply, b'-', &text);
            let mut errors = ErrorCounts::default();
            if !failure.is_counted {
                errors.add_made_up(&text);
            }
            return Some(errors);
        }
        exchange.result.pieces().for_each(|piece| reply.copy(piece));
        exchange.result.clear();
        new_errors
    }

    /// Runs `task` on the interpreter's stack. At each tick, `objection` may give a reason to stop.
    pub(super) fn perform<T: 'static>(
        &mut self,
        task: impl FnOnce(&Sandbox, &Link<'_>) -> T + 'static,
        mut objection: impl FnMut() -> Option<&'static str>,
    ) -> T {
        let result = Rc::new(Cell::new(None));
        let slot = Rc::clone(&result);
        self.send(Order::Task(Box::new(move |sandbox, link| slot.set(Some(task(sandbox, link))))));
        while !self.is_idle {
            self.send(objection().map_or(Order::Continue, Order::Abort));
        }
        result.take().expect("the task has ended")
    }
}

impl Drop for Interpreter {
    /// Unwinding the stack from outside would not get past Lua's frames.
    fn drop(&mut self) {
        if self.fiber.started() && !self.fiber.done() {
            self.abort("the interpreter is closing");
            self.send(Order::Close);
        }
    }
}

fn serve(link: &Link<'_>, mut order: Order, kind: Kind, version: &str) {
    let sandbox = Sandbox::new(kind, version).expect("the prelude is valid and within the limits");
    link.globals.set((kind == Kind::Eval).then(|| sandbox.globals.id()));
    raw::with_stack(&sandbox.lua, |stack| link.arm(stack));
    let mut live_kib = 0;
    loop {
        let mut ran_out = false;
        match order {
            Order::Run(function) => {
                link.function.set(function);
                libraries::reset_settings(&sandbox.lua).expect("clearing a table takes no memory");
                raw::with_stack(&sandbox.lua, |stack| {
                    let outcome = stack.protect(&sandbox.run, &sandbox.locate);
                    let aborted = link.recover(stack);
                    if outcome.is_err() || aborted.is_some() {
                        ran_out = calls::note_failure(stack, link, aborted);
                    }
                });
            }
            Order::Task(task) => task(&sandbox, link),
            Order::Close => return,
            Order::Continue | Order::Abort(_) => unreachable!("no script is running"),
        }
        let used_kib = || raw::with_stack(&sandbox.lua, |stack| stack.used_kib());
        if ran_out || used_kib() > 2 * live_kib + MAX_IDLE_GARBAGE_KIB {
            sandbox.collect();
            live_kib = used_kib();
        }
        order = link.suspend(Event::Done);
    }
}
