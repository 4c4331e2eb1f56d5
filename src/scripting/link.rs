//! What passes between the executor and an interpreter, which runs on a stack of its own.

use std::cell::{Cell, RefCell};
use std::ffi::c_int;

use corosensei::Yielder;

use super::raw::{self, Native, Raised, Stack};
use super::sandbox::Sandbox;
use crate::engine::{ErrorCounts, Targets};
use crate::resp::{Output, Protocol, Stored};

/// The hook runs once in this many instructions.
const TICK_INSTRUCTIONS: c_int = 1000;
/// LuaJIT does not limit recursion through C, as by `string.gsub` or coroutines, so the hook does.
const MAX_STACK_USE: usize = 8 << 20;
/// Room for the worst that can be added between two runs of the hook. Only what is used is resident.
pub const STACK_SIZE: usize = 64 << 20;

/// Why the interpreter hands control back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// The script wants [`Exchange::request`] run, and its reply put in [`Exchange::reply`].
    Call,
    /// The script wants to know if [`Exchange::request`] is allowed. An error reply is raised.
    Check,
    /// It has been running for a while.
    Tick,
    Done,
}

type Task = Box<dyn FnOnce(&Sandbox, &Link<'_>)>;

pub(super) enum Order {
    /// Calls the registered function with [`Exchange::invocation`].
    Run(c_int),
    Task(Task),
    Continue,
    /// Ends the script with this error.
    Abort(&'static str),
    Close,
}

#[derive(Default)]
pub struct Exchange {
    /// The command that started the script. Its keys begin at word 3.
    pub invocation: Stored,
    pub(super) key_count: usize,
    pub request: Stored,
    /// Its protocol is the one that the script has chosen.
    pub reply: Output,
    /// What the script has asked for its writes to be kept from.
    pub skipped: Targets,
    pub(super) client_protocol: Protocol,
    pub(super) result: Output,
    /// Present if the result has any error, with those that no command has counted.
    pub(super) new_errors: Option<ErrorCounts>,
    pub(super) failure: Option<Failure>,
    /// The source and line where the last error was raised.
    pub(super) location: Option<(Vec<u8>, c_int)>,
}

/// The error that ended a script.
pub(super) struct Failure {
    pub text: Vec<u8>,
    pub is_counted: bool,
}

/// The interpreter's end.
pub(super) struct Link<'a> {
    yielder: &'a Yielder<Order, Event>,
    pub exchange: &'a RefCell<Exchange>,
    /// The registry's ids for the function to run and, if it takes its keys there, for the globals.
    pub function: Cell<c_int>,
    pub globals: Cell<Option<c_int>>,
    aborted: Cell<Option<&'static str>>,
}

impl<'a> Link<'a> {
    pub fn new(yielder: &'a Yielder<Order, Event>, exchange: &'a RefCell<Exchange>) -> Self {
        let (function, globals, aborted) = Default::default();
        Self { yielder, exchange, function, globals, aborted }
    }

    #[inline]
    pub fn suspend(&self, event: Event) -> Order {
        raw::away(|| self.yielder.suspend(event))
    }

    /// Hands control over in the middle of a script, which may be told to end.
    #[inline]
    pub fn ask(&self, stack: &mut Stack, event: Event) -> Result<(), Raised> {
        match self.aborted.get().map_or_else(|| self.suspend(event), Order::Abort) {
            Order::Abort(reason) => Err(self.abort(stack, reason)),
            _ => Ok(()),
        }
    }

    /// From here on every instruction fails, so that `pcall` cannot keep the script going.
    #[cold]
    fn abort(&self, stack: &mut Stack, reason: &'static str) -> Raised {
        self.aborted.set(Some(reason));
        raw::set_hook::<Tick>(stack, 1);
        stack.push_string(reason.as_bytes());
        Raised
    }

    pub fn arm(&self, stack: &mut Stack) {
        raw::set_hook::<Tick>(stack, TICK_INSTRUCTIONS);
    }

    /// Lets Lua run again, and says why it was stopped, if it was.
    #[inline]
    pub fn recover(&self, stack: &mut Stack) -> Option<&'static str> {
        self.aborted.take().inspect(|_| self.arm(stack))
    }
}

struct Tick;

impl Native for Tick {
    fn run(stack: &mut Stack, link: &Link<'_>) -> Result<(), Raised> {
        // The link lies at the base of the machine stack, and `stack` at its tip.
        let used = std::ptr::from_ref(link).addr().abs_diff(std::ptr::from_ref(stack).addr());
        if used > MAX_STACK_USE {
            return Err(link.abort(stack, "C stack overflow"));
        }
        link.ask(stack, Event::Tick)
    }
}
