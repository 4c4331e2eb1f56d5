//! `cjson.encode`.

use std::io::Write;

use super::{
    ARRAY_FLAG, ENCODE_DEPTH, ENCODE_INVALID, PRECISION, SPARSE_AS_OBJECT, SPARSE_RATIO,
    SPARSE_SAFE, check_one_argument,
};
use crate::scripting::libraries::call::{Call, Failure, Outcome, Table, Value};
use crate::scripting::libraries::{MAX_DEPTH, USUAL_OUTPUT, check_room};
use crate::text::integer;

/// For each byte, the letter that follows its backslash, or zero if it stands for itself.
const ESCAPES: [u8; 256] = {
    let (mut escapes, mut byte) = ([0; 256], 0);
    while byte < 128 {
        escapes[byte as usize] = match byte {
            b'"' | b'\\' | b'/' => byte,
            8..=10 | 12 | 13 => b"btn fr"[byte as usize - 8],
            0..32 | 127 => b'u',
            _ => 0,
        };
        byte += 1;
    }
    escapes
};

struct Encoder<'a> {
    call: &'a Call,
    out: Vec<u8>,
    max_depth: usize,
    precision: usize,
    /// Whole numbers below this keep every digit.
    exact_below: u64,
}

pub fn encode(call: &Call) -> Outcome {
    check_one_argument(call)?;
    let precision = PRECISION.get(call);
    let mut encoder = Encoder {
        call,
        out: Vec::with_capacity(USUAL_OUTPUT),
        max_depth: ENCODE_DEPTH.get(call).min(MAX_DEPTH),
        precision,
        exact_below: 10u64.pow(precision as u32),
    };
    encoder.value(call.argument(1), 1)?;
    call.push(Value::String(&encoder.out));
    Ok(())
}

#[cold]
fn refusal(kind: &str, reason: &str) -> Failure {
    Failure::plain(format!("Cannot serialise {kind}: {reason}"))
}

impl Encoder<'_> {
    fn value(&mut self, value: Value<'_>, depth: usize) -> Outcome {
        match value {
            Value::Nil | Value::Null => self.out.extend_from_slice(b"null"),
            Value::Boolean(true) => self.out.extend_from_slice(b"true"),
            Value::Boolean(false) => self.out.extend_from_slice(b"false"),
            Value::Number(number) => self.number(number)?,
            Value::String(text) => self.string(text)?,
            Value::Table(_) if depth > self.max_depth => {
                return Err(Failure::plain(format!(
                    "Cannot serialise, excessive nesting ({depth})"
                )));
            }
            Value::Table(table) => match self.array_len(table)? {
                Some(len) => self.array(table, len, depth)?,
                None => self.object(table, depth)?,
            },
            Value::Other(kind) => return Err(refusal(kind, "type not supported")),
        }
        check_room(&self.out, 0)
    }

    fn array_len(&self, table: Table<'_>) -> Outcome<Option<usize>> {
        if table.has_flag(ARRAY_FLAG) {
            return Ok(Some(table.border()));
        }
        let Some((count @ 1.., len)) = table.positions() else { return Ok(None) };
        if count < len {
            let ratio = SPARSE_RATIO.get(self.call);
            if ratio > 0 && len > count.saturating_mul(ratio) && len > SPARSE_SAFE.get(self.call) {
                return match SPARSE_AS_OBJECT.get(self.call) {
                    0 => Err(refusal("table", "excessively sparse array")),
                    _ => Ok(None),
                };
            }
            check_room(&self.out, (len - count).saturating_mul("null,".len()))?;
        }
        Ok(Some(len))
    }

    fn array(&mut self, table: Table<'_>, len: usize, depth: usize) -> Outcome {
        self.out.push(b'[');
        for position in 1..=len {
            if position > 1 {
                self.out.push(b',');
            }
            table.with_element(position, |element| self.value(element, depth + 1))?;
        }
        self.out.push(b']');
        Ok(())
    }

    fn object(&mut self, table: Table<'_>, depth: usize) -> Outcome {
        self.out.push(b'{');
        let start = self.out.len();
        table.for_each(|key, value| {
            if self.out.len() > start {
                self.out.push(b',');
            }
            match key {
                Value::String(name) => self.string(name)?,
                Value::Number(number) => {
                    self.out.push(b'"');
                    self.number(number)?;
                    self.out.push(b'"');
                }
                _ => return Err(refusal(key.type_name(), "table key must be a number or string")),
            }
            self.out.push(b':');
            self.value(value, depth + 1)
        })?;
        self.out.push(b'}');
        Ok(())
    }

    fn string(&mut self, mut text: &[u8]) -> Outcome {
        check_room(&self.out, text.len())?;
        self.out.push(b'"');
        while let Some(at) = text.iter().position(|&byte| ESCAPES[usize::from(byte)] != 0) {
            let byte = usize::from(text[at]);
            self.out.extend_from_slice(&text[..at]);
            self.out.extend_from_slice(&[b'\\', ESCAPES[byte]]);
            if ESCAPES[byte] == b'u' {
                let digits = [0, 0, byte >> 4, byte & 15].map(|digit| b"0123456789abcdef"[digit]);
                self.out.extend_from_slice(&digits);
            }
            text = &text[at + 1..];
            check_room(&self.out, text.len())?;
        }
        self.out.extend_from_slice(text);
        self.out.push(b'"');
        Ok(())
    }

    fn number(&mut self, number: f64) -> Outcome {
        if !number.is_finite() {
            self.out.extend_from_slice(match ENCODE_INVALID.get(self.call) {
                0 => return Err(refusal("number", "must not be NaN or Inf")),
                1 if number.is_nan() => b"nan",
                1 if number < 0.0 => b"-inf",
                1 => b"inf",
                _ => b"null",
            });
            return Ok(());
        }
        if number.is_sign_negative() {
            self.out.push(b'-');
        }
        let (size, whole) = (number.abs(), number.abs() as u64);
        if whole as f64 == size && whole < self.exact_below {
            self.out.extend_from_slice(itoa::Buffer::new().format(whole).as_bytes());
        } else {
            write_rounded(&mut self.out, size, self.precision);
        }
        Ok(())
    }
}

/// Writes a positive number as C's `%g` does.
#[inline(never)]
fn write_rounded(out: &mut Vec<u8>, number: f64, precision: usize) {
    const MEMORY: &str = "writing to memory cannot fail";
    let start = out.len();
    write!(out, "{number:.*e}", precision - 1).expect(MEMORY);
    let mark = memchr::memrchr(b'e', out).expect("the notation has an exponent");
    let exponent = integer::parse(&out[mark + 1..]).expect("and that is a number");
    out.truncate(mark);
    if precision > 1 {
        out.remove(start + 1);
    }
    while out.ends_with(b"0") {
        out.pop();
    }
    let is_plain = (-4..precision as i64).contains(&exponent);
    if is_plain && exponent < 0 {
        out.splice(start..start, b"0.000"[..(1 - exponent) as usize].iter().copied());
        return;
    }
    let point = start + 1 + if is_plain { exponent as usize } else { 0 };
    if point < out.len() {
        out.insert(point, b'.');
    } else {
        out.resize(point, b'0');
    }
    if !is_plain {
        write!(out, "e{exponent:+03}").expect(MEMORY);
    }
}
