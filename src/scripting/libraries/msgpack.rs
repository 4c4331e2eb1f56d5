//! `cmsgpack`. Like Redis's, it knows neither the binary nor the extension types.

use rmp::Marker;
use rmp::encode::{self, ByteBuf};

use super::call::{Call, Failure, Library, Outcome, Table, Value};
use super::{MAX_DEPTH, USUAL_OUTPUT, check_room};

/// Tables within this many others are packed as nil, which also ends a cycle.
const PACKED_DEPTH: usize = 16;

pub const LIBRARY: Library = Library {
    functions: &[
        ("pack", pack),
        ("unpack", |call| unpack(call, 0, 0)),
        ("unpack_one", |call| unpack(call, 1, call.integer_or(2, 0)?)),
        ("unpack_limit", |call| unpack(call, call.number(2)? as i64, call.integer_or(3, 0)?)),
    ],
    constants: &[
        ("_NAME", Value::String(b"cmsgpack")),
        ("_VERSION", Value::String(b"lua-cmsgpack 0.4.0")),
    ],
};

fn pack(call: &Call) -> Outcome {
    if call.argument_count() == 0 {
        return Err(Failure::argument(0, "MessagePack pack needs input."));
    }
    let mut out = ByteBuf::with_capacity(USUAL_OUTPUT);
    (1..=call.argument_count()).try_for_each(|number| write(&mut out, call.argument(number), 0))?;
    call.push(Value::String(out.as_slice()));
    Ok(())
}

fn write(out: &mut ByteBuf, value: Value<'_>, depth: usize) -> Outcome {
    const INTEGERS: std::ops::Range<f64> = i64::MIN as f64..i64::MAX as f64;
    let Ok(()) = match value {
        Value::Number(number) if INTEGERS.contains(&number) && number as i64 as f64 == number => {
            encode::write_sint(out, number as i64).map(drop)
        }
        Value::Number(number) if f64::from(number as f32) == number => {
            encode::write_f32(out, number as f32)
        }
        Value::Number(number) => encode::write_f64(out, number),
        Value::String(text) => {
            check_room(out.as_slice(), text.len())?;
            encode::write_str_len(out, text.len() as u32)
                .map(|_| out.as_mut_vec().extend_from_slice(text))
        }
        Value::Table(table) if depth < PACKED_DEPTH => return write_table(out, table, depth),
        other => {
            let marker = match other {
                Value::Boolean(true) => Marker::True,
                Value::Boolean(false) => Marker::False,
                _ => Marker::Null,
            };
            out.as_mut_vec().push(marker.to_u8());
            Ok(())
        }
    };
    Ok(())
}

fn write_table(out: &mut ByteBuf, table: Table<'_>, depth: usize) -> Outcome {
    check_room(out.as_slice(), 0)?;
    if let Some((len, _)) = table.positions().filter(|(count, greatest)| count == greatest) {
        let Ok(_) = encode::write_array_len(out, len as u32);
        return (1..=len)
            .try_for_each(|at| table.with_element(at, |element| write(out, element, depth + 1)));
    }
    let mut len = 0;
    table.for_each(|_, _| {
        len += 1;
        Ok(())
    })?;
    let Ok(_) = encode::write_map_len(out, len);
    table.for_each(|key, value| {
        write(out, key, depth + 1).and_then(|()| write(out, value, depth + 1))
    })
}

/// With neither a limit nor an offset it returns every value. Otherwise the values follow the
/// offset of the next one, which is -1 at the end.
fn unpack(call: &Call, limit: i64, offset: i64) -> Outcome {
    let input = call.string(1)?;
    let len = input.len();
    if limit < 0 || offset < 0 {
        // Redis names the input's length as the limit.
        return Err(Failure::plain(format!(
            "Invalid request to unpack with offset of {offset} and limit of {len}."
        )));
    }
    let Some(rest) = input.get(offset as usize..) else {
        return Err(Failure::plain(format!(
            "Start offset {offset} greater than input length {len}."
        )));
    };
    let (mut unpacker, takes_all) = (Unpacker { call, rest }, limit == 0 && offset == 0);
    for _ in 0..if takes_all { i64::MAX } else { limit } {
        if unpacker.rest.is_empty() {
            break;
        } else if !call.has_room() {
            return Err(Failure::plain(
                "stack overflow (too many return values at once; use unpack_one or unpack_limit instead.)",
            ));
        }
        unpacker.value(1)?;
    }
    if !takes_all {
        let left = unpacker.rest.len();
        call.push(Value::Number(if left == 0 { -1.0 } else { (len - left) as f64 }));
        call.make_first();
    }
    Ok(())
}

struct Unpacker<'a> {
    call: &'a Call,
    rest: &'a [u8],
}

impl<'a> Unpacker<'a> {
    #[inline]
    fn take(&mut self, len: usize) -> Outcome<&'a [u8]> {
        self.rest.split_off(..len).ok_or_else(|| Failure::plain("Missing bytes in input."))
    }

    #[inline]
    fn unsigned(&mut self, size: usize) -> Outcome<u64> {
        Ok(self.take(size)?.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// Pushes the next value.
    fn value(&mut self, depth: usize) -> Outcome {
        let marker = Marker::from_u8(self.take(1)?[0]);
        // A number's bits, or a length.
        let operand = match marker {
            Marker::FixPos(small)
            | Marker::FixStr(small)
            | Marker::FixArray(small)
            | Marker::FixMap(small) => small.into(),
            Marker::FixNeg(small) => small as u64,
            Marker::Null | Marker::True | Marker::False => 0,
            _ => self.unsigned(operand_size(marker)?)?,
        };
        let value = match marker {
            Marker::Null => Value::Nil,
            Marker::True | Marker::False => Value::Boolean(marker == Marker::True),
            Marker::FixStr(_) | Marker::Str8 | Marker::Str16 | Marker::Str32 => {
                Value::String(self.take(operand as usize)?)
            }
            Marker::FixArray(_) | Marker::Array16 | Marker::Array32 => {
                return self.array(operand as usize, depth);
            }
            Marker::FixMap(_) | Marker::Map16 | Marker::Map32 => {
                return self.map(operand as usize, depth);
            }
            Marker::F32 => Value::Number(f32::from_bits(operand as u32).into()),
            Marker::F64 => Value::Number(f64::from_bits(operand)),
            Marker::I8 => Value::Number((operand as i8).into()),
            Marker::I16 => Value::Number((operand as i16).into()),
            Marker::I32 => Value::Number((operand as i32).into()),
            // In Redis too, the upper half of the unsigned numbers comes out negative.
            _ => Value::Number(operand as i64 as f64),
        };
        self.call.push(value);
        Ok(())
    }

    fn array(&mut self, len: usize, depth: usize) -> Outcome {
        check_depth(depth, "array")?;
        self.call.push_table(len.min(self.rest.len()), 0);
        for position in 1..=len {
            self.value(depth + 1)?;
            self.call.set_element(position);
        }
        Ok(())
    }

    fn map(&mut self, len: usize, depth: usize) -> Outcome {
        check_depth(depth, "hash")?;
        self.call.push_table(0, len.min(self.rest.len()));
        for _ in 0..len {
            self.value(depth + 1)?;
            self.value(depth + 1)?;
            self.call.set_field();
        }
        Ok(())
    }
}

#[inline]
fn operand_size(marker: Marker) -> Outcome<usize> {
    Ok(match marker {
        Marker::U8 | Marker::I8 | Marker::Str8 => 1,
        Marker::U16 | Marker::I16 | Marker::Str16 | Marker::Array16 | Marker::Map16 => 2,
        Marker::U32
        | Marker::I32
        | Marker::F32
        | Marker::Str32
        | Marker::Array32
        | Marker::Map32 => 4,
        Marker::U64 | Marker::I64 | Marker::F64 => 8,
        _ => return Err(Failure::plain("Bad data format in input.")),
    })
}

#[inline]
fn check_depth(depth: usize, kind: &str) -> Outcome {
    if depth > MAX_DEPTH {
        return Err(Failure::plain(format!(
            "stack overflow (in function mp_decode_to_lua_{kind})"
        )));
    }
    Ok(())
}
