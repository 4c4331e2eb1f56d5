//! A command's reply as a Lua value.

use super::raw::{Index, Stack, Value};
use crate::text::{float, integer};

/// Marks an error that the statistics have already.
const COUNTED: &str = "ignore_error_stats_update";
const WELL_FORMED: &str = "commands write well-formed replies";

/// Pushes a whole reply, and returns whether it is no error.
#[inline]
pub fn push(stack: &mut Stack, mut reply: &[u8]) -> bool {
    let succeeded = reply.first() != Some(&b'-');
    if reply.is_empty() {
        stack.push_boolean(false)
    } else {
        push_next(stack, &mut reply)
    }
    succeeded
}

pub fn push_error(stack: &mut Stack, text: &[u8], is_counted: bool) {
    let table = stack.push_table(0, 2);
    set_field(stack, table, "err", |stack| stack.push_string(text));
    if is_counted {
        set_field(stack, table, COUNTED, |stack| stack.push_boolean(true));
    }
}

pub fn is_counted(stack: &mut Stack, error: Index) -> bool {
    let field = stack.push_field(error, COUNTED);
    stack.get(field) == Value::Boolean(true)
}

fn set_field(stack: &mut Stack, table: Index, name: &str, push: impl FnOnce(&mut Stack)) {
    stack.push_string(name.as_bytes());
    push(stack);
    stack.set(table);
}

/// Pushes a table of one field.
fn push_tagged(stack: &mut Stack, tag: &str, push: impl FnOnce(&mut Stack)) {
    let table = stack.push_table(0, 1);
    set_field(stack, table, tag, push);
}

/// Takes `len` bytes and the line break after them.
#[inline]
fn take<'a>(rest: &mut &'a [u8], len: usize) -> &'a [u8] {
    let text = &rest[..len];
    *rest = &rest[len + 2..];
    text
}

fn push_next(stack: &mut Stack, rest: &mut &[u8]) {
    let end = rest.iter().position(|&byte| byte == b'\r').expect(WELL_FORMED);
    let (&marker, line) = take(rest, end).split_first().expect(WELL_FORMED);
    let number = || integer::parse(line).expect(WELL_FORMED);
    match marker {
        b':' => stack.push_number(number() as f64),
        b'$' | b'*' if line == b"-1" => stack.push_boolean(false),
        b'$' => stack.push_string(take(rest, number() as usize)),
        b'*' => {
            let len = number() as usize;
            let table = stack.push_table(len, 0);
            for position in (1..).take(len) {
                push_next(stack, rest);
                stack.set_element(table, position);
            }
        }
        b'+' => push_tagged(stack, "ok", |stack| stack.push_string(line)),
        b'-' => push_error(stack, line, true),
        b'_' => stack.push_nil(),
        b'#' => stack.push_boolean(line == b"t"),
        b',' => push_tagged(stack, "double", |stack| {
            stack.push_number(float::parse(line).unwrap_or(f64::NAN));
        }),
        b'(' => push_tagged(stack, "big_number", |stack| stack.push_string(line)),
        b'%' | b'~' => push_tagged(stack, if marker == b'%' { "map" } else { "set" }, |stack| {
            let table = stack.push_table(0, 0);
            for _ in 0..number() {
                push_next(stack, rest);
                if marker == b'%' {
                    push_next(stack, rest)
                } else {
                    stack.push_boolean(true)
                }
                stack.set(table);
            }
        }),
        b'=' => push_tagged(stack, "verbatim_string", |stack| {
            let (text, table) = (take(rest, number() as usize), stack.push_table(0, 2));
            set_field(stack, table, "format", |stack| stack.push_string(&text[..3]));
            set_field(stack, table, "string", |stack| stack.push_string(&text[4..]));
        }),
        _ => unreachable!("{WELL_FORMED}"),
    }
}
