//! Calls across the border: starting a script, its `redis.call`s, and the error that ends it.

use super::link::{Event, Failure, Link};
use super::raw::{Index, Native, Raised, Stack, Value};
use super::sandbox::PRELUDE_NAME;
use super::{from_reply, to_reply};
use crate::engine::Targets;
use crate::engine::{CmdError, ScriptError};
use crate::resp::{Protocol, Stored};
use crate::text::float;

/// In `EVAL script count key...` and its like.
const FIRST_KEY: usize = 3;

/// Runs the script that the link names, and writes its result.
pub struct Run;

impl Native for Run {
    #[inline]
    fn run(stack: &mut Stack, link: &Link<'_>) -> Result<(), Raised> {
        const FUNCTION: Index = 1;
        const GLOBALS: Index = 2;
        stack.push_registered(link.function.get());
        let mut exchange = link.exchange.borrow_mut();
        exchange.location = None;
        let words = exchange.invocation.batch().request(0);
        let first_argument = FIRST_KEY + exchange.key_count;
        let globals = link.globals.get().inspect(|&id| stack.push_registered(id));
        let lists = [(b"KEYS", FIRST_KEY..first_argument), (b"ARGV", first_argument..words.len())];
        for (name, range) in lists {
            if globals.is_some() {
                stack.push_string(name);
            }
            let table = stack.push_table(range.len(), 0);
            for (index, position) in range.zip(1..) {
                stack.push_string(words.word(index));
                stack.set_element(table, position);
            }
            if globals.is_some() {
                stack.set(GLOBALS);
            }
        }
        drop(exchange);
        if globals.is_some() {
            stack.truncate(FUNCTION);
        }
        stack.call(FUNCTION);
        to_reply::write_result(stack, link, FUNCTION)
    }
}

/// `redis.call` if it `RAISES` errors, and otherwise `redis.pcall`.
pub struct Call<const RAISES: bool>;

impl<const RAISES: bool> Native for Call<RAISES> {
    #[inline]
    fn run(stack: &mut Stack, link: &Link<'_>) -> Result<(), Raised> {
        if exchange_request(stack, link, Event::Call)? || !RAISES { Ok(()) } else { Err(Raised) }
    }
}

/// `redis.acl_check_cmd`.
pub struct Check;

impl Native for Check {
    fn run(stack: &mut Stack, link: &Link<'_>) -> Result<(), Raised> {
        if exchange_request(stack, link, Event::Check)? { Ok(()) } else { Err(Raised) }
    }
}

/// Sends the arguments as a request and pushes the reply. Returns whether that is no error.
#[inline]
fn exchange_request(stack: &mut Stack, link: &Link<'_>, event: Event) -> Result<bool, Raised> {
    let mut exchange = link.exchange.borrow_mut();
    if let Err(error) = build_request(stack, &mut exchange.request) {
        from_reply::push_error(stack, error.to_string().as_bytes(), false);
        return Ok(false);
    }
    // The last reply is still there if there was no memory to convert it.
    if !exchange.reply.is_empty() {
        exchange.reply.clear();
    }
    drop(exchange);
    link.ask(stack, event)?;
    let exchange = &mut *link.exchange.borrow_mut();
    exchange.request.clear();
    let succeeded = match exchange.reply.contiguous() {
        Some(reply) => from_reply::push(stack, reply),
        None => from_reply::push(stack, &exchange.reply.pieces().collect::<Vec<_>>().concat()),
    };
    exchange.reply.clear();
    Ok(succeeded)
}

#[inline]
fn build_request(stack: &Stack, request: &mut Stored) -> Result<(), CmdError> {
    /// A request may name one string many times.
    const MAX_SIZE: usize = 1 << 30;
    let count = stack.top();
    if count == 0 {
        return Err(ScriptError::EmptyScriptCall.into());
    }
    request.clear();
    for index in 1..=count {
        match stack.get(index) {
            Value::String(word) if request.size() + word.len() > MAX_SIZE => {
                request.clear();
                return Err(ScriptError::ScriptCallTooLarge.into());
            }
            Value::String(word) => request.push_word(word),
            Value::Number(number) => push_number(request, number),
            _ => return Err(ScriptError::BadScriptArgument.into()),
        }
    }
    request.end_request();
    Ok(())
}

/// Lua's own conversion would keep only 14 digits.
#[inline]
fn push_number(request: &mut Stored, number: f64) {
    let whole = number as i64;
    if whole as f64 == number && whole.unsigned_abs() <= 1 << 62 {
        request.push_word(itoa::Buffer::new().format(whole).as_bytes());
    } else {
        request.push_word(float::Buffer::new().format(number));
    }
}

/// The error handler: it notes where the error was raised, and leaves the error as text.
pub struct Locate;

impl Native for Locate {
    fn run(stack: &mut Stack, link: &Link<'_>) -> Result<(), Raised> {
        const ERROR: Index = 1;
        let mut is_counted = false;
        let text = match stack.get(ERROR) {
            Value::Table => {
                is_counted = from_reply::is_counted(stack, ERROR);
                let field = stack.push_field(ERROR, "err");
                match stack.get(field) {
                    value @ (Value::String(_) | Value::Number(_)) => describe(value),
                    _ => b"ERR unknown error".to_vec(),
                }
            }
            value => [b"ERR ", &describe(value)[..]].concat(),
        };
        // An error can be raised while the exchange is borrowed, but never by a script's own code.
        if let Ok(mut exchange) = link.exchange.try_borrow_mut() {
            exchange.location = stack.location(PRELUDE_NAME);
            exchange.failure = Some(Failure { text, is_counted });
        }
        stack.truncate(ERROR);
        Ok(())
    }
}

fn describe(value: Value<'_>) -> Vec<u8> {
    match value {
        Value::String(text) => text.to_vec(),
        Value::Number(number) => float::Buffer::new().format(number).to_vec(),
        Value::Boolean(value) => value.to_string().into(),
        Value::Nil => b"nil".to_vec(),
        Value::Table | Value::Other => b"unknown error".to_vec(),
    }
}

/// Records the error on top of the stack, unless the handler has. Lua does not call the handler
/// when memory runs out, so the result says whether that may be the cause.
#[cold]
pub fn note_failure(stack: &Stack, link: &Link<'_>, aborted: Option<&str>) -> bool {
    let mut exchange = link.exchange.borrow_mut();
    let unhandled = exchange.failure.is_none();
    if unhandled || aborted.is_some() {
        let error = aborted.map_or(stack.get(stack.top()), |text| Value::String(text.as_bytes()));
        let text = [b"ERR ", &describe(error)[..]].concat();
        exchange.failure = Some(Failure { text, is_counted: false });
    }
    exchange.request.clear();
    exchange.reply.clear();
    exchange.result.clear();
    unhandled
}

/// Takes the protocol's number.
pub struct SetProtocol;

impl Native for SetProtocol {
    fn run(stack: &mut Stack, link: &Link<'_>) -> Result<(), Raised> {
        let is_resp3 = stack.get(1) == Value::Number(3.0);
        link.exchange.borrow_mut().reply.protocol =
            if is_resp3 { Protocol::Resp3 } else { Protocol::Resp2 };
        Ok(())
    }
}

/// Takes whether writes are to reach the log, and whether they are to reach the replicas.
pub struct SetLogging;

impl Native for SetLogging {
    fn run(stack: &mut Stack, link: &Link<'_>) -> Result<(), Raised> {
        let skipped = &mut link.exchange.borrow_mut().skipped;
        skipped.set(Targets::LOG, stack.get(1) == Value::Boolean(false));
        skipped.set(Targets::REPLICAS, stack.get(2) == Value::Boolean(false));
        Ok(())
    }
}

pub struct Metatable;

impl Native for Metatable {
    fn run(stack: &mut Stack, _: &Link<'_>) -> Result<(), Raised> {
        stack.push_metatable(1);
        Ok(())
    }
}
