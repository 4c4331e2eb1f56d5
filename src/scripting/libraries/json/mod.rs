//! `cjson`. It passes bytes that are not UTF-8, reads numbers as C does and words its own errors,
//! none of which a general JSON crate offers.

mod decode;
mod encode;
mod tokens;

use std::ffi::{CStr, c_int};

use super::call::{Call, Failure, Library, Outcome, Value};

/// In a metatable, it makes a table an array even while it is empty.
const ARRAY_FLAG: &CStr = c"__is_cjson_array";
const LARGEST: usize = i32::MAX as usize;
const SWITCH: &[&str] = &["off", "on"];

pub const LIBRARY: Library = Library {
    functions: &[
        ("encode", encode::encode),
        ("decode", decode::decode),
        ("new", new),
        ("encode_sparse_array", |call| {
            configure(call, &[SPARSE_AS_OBJECT, SPARSE_RATIO, SPARSE_SAFE])
        }),
        ("encode_max_depth", |call| configure(call, &[ENCODE_DEPTH])),
        ("decode_max_depth", |call| configure(call, &[DECODE_DEPTH])),
        ("encode_number_precision", |call| configure(call, &[PRECISION])),
        ("encode_keep_buffer", |call| configure(call, &[KEEP_BUFFER])),
        ("encode_invalid_numbers", |call| configure(call, &[ENCODE_INVALID])),
        ("decode_invalid_numbers", |call| configure(call, &[DECODE_INVALID])),
        ("decode_array_with_array_mt", |call| configure(call, &[FLAG_ARRAYS])),
    ],
    constants: &[
        ("null", Value::Null),
        ("_NAME", Value::String(b"cjson")),
        ("_VERSION", Value::String(b"2.1.0")),
    ],
};

struct Setting {
    slot: usize,
    default: usize,
    values: Values,
}

enum Values {
    Between(usize, usize),
    /// The first two are also `false` and `true`.
    Named(&'static [&'static str]),
}

const SPARSE_AS_OBJECT: Setting = Setting { slot: 1, default: 0, values: Values::Named(SWITCH) };
const SPARSE_RATIO: Setting = Setting { slot: 2, default: 2, values: Values::Between(0, LARGEST) };
const SPARSE_SAFE: Setting = Setting { slot: 3, default: 10, values: Values::Between(0, LARGEST) };
const ENCODE_DEPTH: Setting =
    Setting { slot: 4, default: 1000, values: Values::Between(1, LARGEST) };
const DECODE_DEPTH: Setting =
    Setting { slot: 5, default: 1000, values: Values::Between(1, LARGEST) };
const PRECISION: Setting = Setting { slot: 6, default: 14, values: Values::Between(1, 14) };
/// Scripts may set it, but it has never had a bearing on results.
const KEEP_BUFFER: Setting = Setting { slot: 7, default: 1, values: Values::Named(SWITCH) };
const ENCODE_INVALID: Setting =
    Setting { slot: 8, default: 0, values: Values::Named(&["off", "on", "null"]) };
const DECODE_INVALID: Setting = Setting { slot: 9, default: 1, values: Values::Named(SWITCH) };
const FLAG_ARRAYS: Setting = Setting { slot: 10, default: 0, values: Values::Named(SWITCH) };

impl Setting {
    #[inline]
    fn get(&self, call: &Call) -> usize {
        call.setting(self.slot).unwrap_or(self.default)
    }

    fn parse(&self, call: &Call, number: c_int) -> Outcome<usize> {
        match (&self.values, call.argument(number)) {
            (_, Value::Nil) => Ok(self.get(call)),
            (&Values::Between(least, most), _) => {
                let value = usize::try_from(call.number(number)? as i64).ok();
                value.filter(|value| (least..=most).contains(value)).ok_or_else(|| {
                    Failure::argument(1, format!("expected integer between {least} and {most}"))
                })
            }
            (Values::Named(_), Value::Boolean(truth)) => Ok(truth.into()),
            (Values::Named(names), _) => {
                let given = call.string(number)?;
                names.iter().position(|name| name.as_bytes() == given).ok_or_else(|| {
                    Failure::argument(number, [b"invalid option '", given, b"'"].concat())
                })
            }
        }
    }
}

/// Sets those that have an argument, and returns them all.
fn configure(call: &Call, settings: &[Setting]) -> Outcome {
    let most = settings.len() as c_int;
    if call.argument_count() > most {
        return Err(Failure::argument(most + 1, "found too many arguments"));
    }
    for (setting, number) in settings.iter().zip(1..) {
        let value = setting.parse(call, number)?;
        call.set_setting(setting.slot, value);
        call.push(match setting.values {
            Values::Between(..) => Value::Number(value as f64),
            Values::Named(_) if value < 2 => Value::Boolean(value == 1),
            Values::Named(names) => Value::String(names[value].as_bytes()),
        });
    }
    Ok(())
}

/// Another `cjson`, with settings of its own.
fn new(call: &Call) -> Outcome {
    call.push_library(&LIBRARY);
    call.pop();
    Ok(())
}

fn check_one_argument(call: &Call) -> Outcome {
    if call.argument_count() == 1 {
        Ok(())
    } else {
        Err(Failure::argument(1, "expected 1 argument"))
    }
}
