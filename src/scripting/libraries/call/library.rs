//! Making Rust functions into a Lua library: how Lua enters them, and how they fail.

use std::cell::Cell;
use std::ffi::c_int;
use std::ptr;

use mlua::{Lua, ffi};

use super::{Call, Table, Value};

/// The upvalues of every function.
const OWN_ROW: c_int = ffi::lua_upvalueindex(1);
const SETTINGS: c_int = ffi::lua_upvalueindex(2);

pub type Outcome<T = ()> = Result<T, Failure>;

pub struct Failure(Box<(Option<c_int>, Vec<u8>)>);

impl Failure {
    #[cold]
    pub fn plain(message: impl Into<Vec<u8>>) -> Self {
        Self(Box::new((None, message.into())))
    }

    #[cold]
    pub fn argument(number: c_int, message: impl Into<Vec<u8>>) -> Self {
        Self(Box::new((Some(number), message.into())))
    }
}

/// A function's name and body. What the body leaves pushed is what the function returns.
pub type Function = (&'static str, fn(&Call) -> Outcome);

pub struct Library {
    pub functions: &'static [Function],
    pub constants: &'static [(&'static str, Value<'static>)],
}

/// Makes a library's table, and gives the table of its settings too.
pub fn open(lua: &Lua, library: &'static Library) -> mlua::Result<(mlua::Table, mlua::Table)> {
    // SAFETY: the closure runs protected, on an empty frame, and uses no upvalue.
    unsafe {
        lua.exec_raw((), |state| {
            Call { state, arguments: 0, pushed: Cell::new(0) }.push_library(library);
        })
    }
}

unsafe extern "C-unwind" fn enter(state: *mut ffi::lua_State) -> c_int {
    // SAFETY: only `push_library` makes closures of this function, with a static row as the first
    // upvalue. Nothing is left to drop when the error is raised.
    unsafe {
        let (name, body) = *ffi::lua_touserdata(state, OWN_ROW).cast::<Function>();
        let call = Call { state, arguments: ffi::lua_gettop(state), pushed: Cell::new(0) };
        let Err(Failure(failure)) = body(&call) else { return call.pushed.get() };
        let message = match *failure {
            (Some(number), message) => {
                [format!("bad argument #{number} to '{name}' (").as_bytes(), &message, b")"]
                    .concat()
            }
            (None, message) => message,
        };
        ffi::lua_settop(state, 0);
        ffi::luaL_where(state, 1);
        call.push(Value::String(&message));
        drop(message);
        ffi::lua_concat(state, 2);
        ffi::lua_error(state)
    }
}

impl Call {
    /// A number that the library's functions share, if it has been set.
    #[inline]
    pub fn setting(&self, slot: usize) -> Option<usize> {
        Table { call: self, index: SETTINGS }.with_element(slot, |value| match value {
            Value::Number(number) => Some(number as usize),
            _ => None,
        })
    }

    pub fn set_setting(&self, slot: usize, value: usize) {
        // SAFETY: the upvalue is a table, and the stack ends as it was.
        unsafe {
            ffi::lua_pushnumber(self.state, value as f64);
            ffi::lua_rawseti(self.state, SETTINGS, slot as _);
        }
    }

    /// Pushes a new instance of a library, and then the table of its settings.
    pub fn push_library(&self, library: &'static Library) {
        self.push_table(0, library.functions.len() + library.constants.len());
        for &(name, value) in library.constants {
            self.push(Value::String(name.as_bytes()));
            self.push(value);
            self.set_field();
        }
        self.push_table(0, 0);
        for function in library.functions {
            self.push(Value::String(function.0.as_bytes()));
            // SAFETY: the name lies above the two tables, and is taken off with the closure.
            unsafe {
                ffi::lua_pushlightuserdata(self.state, ptr::from_ref(function).cast_mut().cast());
                ffi::lua_pushvalue(self.state, -3);
                ffi::lua_pushcclosure(self.state, enter, 2);
                ffi::lua_rawset(self.state, -4);
            }
            self.count(1, 0);
        }
    }
}
