//! `struct`: values laid out as C lays them out on a little-endian machine with 64-bit words.

use super::call::{Call, Failure, Library, Outcome, Value};
use super::{USUAL_OUTPUT, check_room};

const WIDEST_INTEGER: usize = 32;
const WORD: usize = 8;

pub const LIBRARY: Library =
    Library { functions: &[("pack", pack), ("unpack", unpack), ("size", size)], constants: &[] };

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Signed,
    Unsigned,
    Float,
    Double,
    Padding,
    /// With a size of zero, as many as there are.
    Chars,
    Terminated,
    /// A space, or a letter that changes the order or alignment.
    Control,
    Unknown(u8),
}

struct Format<'a> {
    rest: &'a [u8],
    is_big_endian: bool,
    alignment: usize,
}

impl<'a> Format<'a> {
    fn of(call: &'a Call) -> Outcome<Self> {
        Ok(Self { rest: call.string(1)?, is_big_endian: false, alignment: 1 })
    }

    /// The next option and its size. It moves `position` up to the option's alignment.
    fn next(&mut self, position: &mut usize) -> Outcome<Option<(Kind, usize)>> {
        let Some(&letter @ 1..) = self.rest.split_off_first() else { return Ok(None) };
        let integer = if letter.is_ascii_lowercase() { Kind::Signed } else { Kind::Unsigned };
        let (kind, size) = match letter {
            b'b' | b'B' => (integer, 1),
            b'h' | b'H' => (integer, 2),
            b'l' | b'L' | b'T' => (integer, WORD),
            b'i' | b'I' => match self.count(4)? {
                size @ ..=WIDEST_INTEGER => (integer, size),
                size => {
                    return Err(Failure::plain(format!(
                        "integral size {size} is larger than limit of {WIDEST_INTEGER}"
                    )));
                }
            },
            b'f' => (Kind::Float, 4),
            b'd' => (Kind::Double, 8),
            b'x' => (Kind::Padding, 1),
            b'c' => (Kind::Chars, self.count(1)?),
            b's' => (Kind::Terminated, 0),
            b' ' => (Kind::Control, 0),
            b'<' | b'>' => {
                self.is_big_endian = letter == b'>';
                (Kind::Control, 0)
            }
            b'!' => {
                self.alignment = self.count(WORD)?;
                if !self.alignment.is_power_of_two() {
                    return Err(Failure::plain(format!(
                        "alignment {} is not a power of 2",
                        self.alignment
                    )));
                }
                (Kind::Control, 0)
            }
            _ => (Kind::Unknown(letter), 0),
        };
        if size > 0 && kind != Kind::Chars {
            // For a size that is no power of two, this aligns to nothing, but is Redis's layout.
            let mask = size.min(self.alignment) - 1;
            *position = position.saturating_add((mask + 1 - (*position & mask)) & mask);
        }
        Ok(Some((kind, size)))
    }

    fn count(&mut self, default: usize) -> Outcome<usize> {
        let mut count = None;
        while let [digit @ b'0'..=b'9', rest @ ..] = self.rest {
            let longer = count
                .unwrap_or(0i32)
                .checked_mul(10)
                .and_then(|tens| tens.checked_add((digit - b'0').into()));
            count = Some(longer.ok_or_else(|| Failure::plain("integral size overflow"))?);
            self.rest = rest;
        }
        Ok(count.map_or(default, |count| count as usize))
    }

    /// Bytes beyond a word are zero.
    fn write(&self, out: &mut Vec<u8>, bits: u64, size: usize) {
        let start = out.len();
        out.extend_from_slice(&bits.to_le_bytes());
        out.resize(start + size, 0);
        if self.is_big_endian {
            out[start..].reverse();
        }
    }

    /// Bytes beyond a word are dropped.
    fn read(&self, bytes: &[u8]) -> u64 {
        let shift_in = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        if self.is_big_endian {
            bytes.iter().fold(0, shift_in)
        } else {
            bytes.iter().rfold(0, shift_in)
        }
    }
}

fn invalid_option(letter: u8) -> Failure {
    Failure::argument(1, [b"invalid format option '", &[letter][..], b"'"].concat())
}

/// Out of range, it gives what Redis gives on x86-64.
fn integer_bits(number: f64) -> u64 {
    match number {
        _ if number.is_nan() => 1 << 63,
        ..0.0 => number as i64 as u64,
        _ if number >= u64::MAX as f64 => 0,
        _ => number as u64,
    }
}

fn pack(call: &Call) -> Outcome {
    let (mut format, mut out) = (Format::of(call)?, Vec::with_capacity(USUAL_OUTPUT));
    let (mut position, mut last) = (0, 1);
    while let Some((kind, size)) = format.next(&mut position)? {
        out.resize(position, 0);
        let mut next = |expected: &str| {
            last += 1;
            if last > call.argument_count() {
                return Err(Failure::argument(last, format!("{expected} expected, got nil")));
            }
            Ok(last)
        };
        match kind {
            Kind::Signed | Kind::Unsigned | Kind::Float | Kind::Double => {
                let number = call.number(next("number")?)?;
                let bits = match kind {
                    Kind::Float => (number as f32).to_bits().into(),
                    Kind::Double => number.to_bits(),
                    _ => integer_bits(number),
                };
                format.write(&mut out, bits, size);
            }
            Kind::Chars | Kind::Terminated => {
                let text = call.string(next("string")?)?;
                let text = if size == 0 { Some(text) } else { text.get(..size) };
                // Redis blames the argument after it.
                let text = text.ok_or_else(|| Failure::argument(last + 1, "string too short"))?;
                check_room(&out, text.len())?;
                out.extend_from_slice(text);
                out.extend((kind == Kind::Terminated).then_some(0));
            }
            Kind::Padding => out.push(0),
            Kind::Control => {}
            Kind::Unknown(letter) => return Err(invalid_option(letter)),
        }
        position = out.len();
    }
    call.push(Value::String(&out));
    Ok(())
}

/// Returns the values, and then the position that follows them.
fn unpack(call: &Call) -> Outcome {
    let (mut format, data) = (Format::of(call)?, call.string(2)?);
    let Some(mut position) = (call.integer_or(3, 1)? as usize).checked_sub(1) else {
        return Err(Failure::argument(3, "offset must be 1 or greater"));
    };
    while let Some((kind, mut size)) = format.next(&mut position)? {
        let too_short = || Failure::argument(2, "data string too short");
        let rest = data.get(position..).ok_or_else(too_short)?;
        if kind == Kind::Chars && size == 0 {
            let given = call
                .pop_number()
                .ok_or_else(|| Failure::plain("format 'c0' needs a previous size"))?;
            size = if given > -1.0 { given as usize } else { usize::MAX };
        }
        let bytes = rest.get(..size).ok_or_else(too_short)?;
        if !call.has_room() {
            return Err(Failure::plain("stack overflow (too many results)"));
        }
        match kind {
            Kind::Signed => {
                let spare = 8 * (WORD - size.clamp(1, WORD));
                call.push(Value::Number(((format.read(bytes) << spare) as i64 >> spare) as f64));
            }
            Kind::Unsigned => call.push(Value::Number(format.read(bytes) as f64)),
            Kind::Float => {
                call.push(Value::Number(f32::from_bits(format.read(bytes) as u32).into()))
            }
            Kind::Double => call.push(Value::Number(f64::from_bits(format.read(bytes)))),
            Kind::Chars => call.push(Value::String(bytes)),
            Kind::Terminated => {
                let len = memchr::memchr(0, rest)
                    .ok_or_else(|| Failure::plain("unfinished string in data"))?;
                call.push(Value::String(&rest[..len]));
                size = len + 1;
            }
            Kind::Padding | Kind::Control => {}
            Kind::Unknown(letter) => return Err(invalid_option(letter)),
        }
        position += size;
    }
    call.push(Value::Number((position + 1) as i64 as f64));
    Ok(())
}

fn size(call: &Call) -> Outcome {
    let (mut format, mut position) = (Format::of(call)?, 0);
    while let Some((kind, size)) = format.next(&mut position)? {
        match (kind, size) {
            (Kind::Terminated, _) => {
                return Err(Failure::argument(1, "option 's' has no fixed size"));
            }
            (Kind::Chars, 0) => return Err(Failure::argument(1, "option 'c0' has no fixed size")),
            (Kind::Unknown(letter), _) if !letter.is_ascii_alphanumeric() => {
                return Err(invalid_option(letter));
            }
            _ => position += size,
        }
    }
    call.push(Value::Number(position as f64));
    Ok(())
}
