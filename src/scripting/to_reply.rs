//! A script's result as a reply. No metamethod runs, so no table changes on the way.

use super::from_reply;
use super::link::{Event, Link};
use super::raw::{Index, Raised, Stack, Value};
use crate::engine::{ErrorCounts, check_reply_size};
use crate::resp::Output;

const MAX_NESTING: usize = 1000;
/// Tables can share their parts, so a small result can take long to write.
const VALUES_PER_TICK: u32 = 4096;

#[inline]
pub(super) fn write_result(stack: &mut Stack, link: &Link<'_>, index: Index) -> Result<(), Raised> {
    let mut exchange = link.exchange.borrow_mut();
    let mut out = std::mem::take(&mut exchange.result);
    out.protocol = exchange.client_protocol;
    let has_booleans = exchange.reply.is_resp3();
    drop(exchange);
    let mut writer = Writer { stack, link, out, has_booleans, values: 0, new_errors: None };
    writer.value(index, 0)?;
    let mut exchange = link.exchange.borrow_mut();
    (exchange.result, exchange.new_errors) = (writer.out, writer.new_errors);
    Ok(())
}

/// Like [`Output::status`] and [`Output::error`], for text that need not be UTF-8.
pub fn line(out: &mut Output, marker: u8, text: &[u8]) {
    out.copy(&[marker]);
    out.copy(&on_one_line(text));
    out.copy(b"\r\n");
}

fn is_line_break(byte: &u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

fn on_one_line(text: &[u8]) -> std::borrow::Cow<'_, [u8]> {
    if !text.iter().any(is_line_break) {
        return text.into();
    }
    text.iter().map(|byte| if is_line_break(byte) { b' ' } else { *byte }).collect()
}

struct Writer<'a> {
    stack: &'a mut Stack,
    link: &'a Link<'a>,
    out: Output,
    /// Whether the script speaks RESP3, in which `false` is not a null.
    has_booleans: bool,
    values: u32,
    new_errors: Option<ErrorCounts>,
}

impl Writer<'_> {
    #[cold]
    fn fail(&mut self, text: &str) -> Raised {
        from_reply::push_error(self.stack, text.as_bytes(), false);
        Raised
    }

    fn value(&mut self, index: Index, depth: usize) -> Result<(), Raised> {
        self.values = self.values.wrapping_add(1);
        if self.values.is_multiple_of(VALUES_PER_TICK) {
            self.link.ask(self.stack, Event::Tick)?;
        }
        match self.stack.get(index) {
            Value::String(text) => self.out.bulk(text),
            // What does not fit, NaN included, is the least integer in Redis.
            Value::Number(number) if number.abs() < i64::MAX as f64 => self.out.int(number as i64),
            Value::Number(_) => self.out.int(i64::MIN),
            Value::Boolean(value) if self.has_booleans && self.out.is_resp3() => {
                self.out.copy(if value { b"#t\r\n" } else { b"#f\r\n" });
            }
            Value::Boolean(value) if value || self.has_booleans => self.out.flag(value),
            Value::Table if depth == MAX_NESTING => {
                return Err(self.fail("ERR reached lua stack limit"));
            }
            Value::Table => self.table(index, depth + 1)?,
            Value::Boolean(_) | Value::Nil | Value::Other => self.out.null(),
        }
        check_reply_size(&self.out).map_err(|error| self.fail(&error.to_string()))
    }

    /// The table is on top of the stack, or just below its top, which is left as it was.
    fn table(&mut self, table: Index, depth: usize) -> Result<(), Raised> {
        let top = self.stack.top();
        if !self.tagged(table, depth)? {
            let mut len = 0;
            loop {
                self.stack.truncate(top);
                let element = self.stack.push_element(table, len + 1);
                if self.stack.get(element) == Value::Nil {
                    break;
                }
                len += 1;
            }
            self.out.array(len as usize);
            for position in 1..=len {
                self.stack.truncate(top);
                let element = self.stack.push_element(table, position);
                self.value(element, depth)?;
            }
        }
        self.stack.truncate(top);
        Ok(())
    }

    /// Writes a table that has a field which names a type of reply, and says whether it has.
    fn tagged(&mut self, table: Index, depth: usize) -> Result<bool, Raised> {
        for tag in ["err", "ok", "double", "big_number", "verbatim_string", "map", "set"] {
            let field = self.stack.push_field(table, tag);
            match (self.stack.get(field), tag) {
                (Value::Nil, _) => continue,
                (Value::String(text), "err") => {
                    let end = text.iter().rposition(|byte| !is_line_break(byte));
                    line(&mut self.out, b'-', &text[..end.map_or(0, |last| last + 1)]);
                    let start = text[..text.len().min(64)].to_vec();
                    let errors = self.new_errors.get_or_insert_default();
                    if !from_reply::is_counted(self.stack, table) {
                        errors.add_made_up(&start);
                    }
                }
                (Value::String(text), "ok") => line(&mut self.out, b'+', text),
                (Value::Number(number), "double") => self.out.double(number),
                (Value::String(digits), "big_number") if self.out.is_resp3() => {
                    line(&mut self.out, b'(', digits);
                }
                (Value::String(digits), "big_number") => self.out.bulk(&on_one_line(digits)),
                (Value::Table, "verbatim_string") => {
                    if !self.verbatim(field) {
                        continue;
                    }
                }
                (Value::Table, "map" | "set") => self.entries(field, tag == "map", depth)?,
                _ => continue,
            }
            return Ok(true);
        }
        Ok(false)
    }

    fn verbatim(&mut self, table: Index) -> bool {
        let fields = ["format", "string"].map(|name| self.stack.push_field(table, name));
        let [Value::String(format), Value::String(text)] = fields.map(|at| self.stack.get(at))
        else {
            return false;
        };
        if self.out.is_resp3() {
            let mut prefix = *b"   :";
            prefix.iter_mut().zip(format).take(3).for_each(|(place, byte)| *place = *byte);
            line(&mut self.out, b'=', itoa::Buffer::new().format(text.len() + 4).as_bytes());
            [&prefix, text, b"\r\n"].into_iter().for_each(|part| self.out.copy(part));
        } else {
            self.out.bulk(text);
        }
        true
    }

    fn entries(&mut self, table: Index, with_values: bool, depth: usize) -> Result<(), Raised> {
        let (key, mut len) = (self.stack.top() + 1, 0);
        self.stack.push_nil();
        while self.stack.next(table) {
            self.stack.truncate(key);
            len += 1;
        }
        if with_values {
            self.out.map(len)
        } else {
            self.out.set(len)
        }
        self.stack.push_nil();
        while self.stack.next(table) {
            self.value(key, depth)?;
            if with_values {
                self.value(key + 1, depth)?;
            }
            self.stack.truncate(key);
        }
        Ok(())
    }
}
