//! A safe view of Lua's stack, for a function that Lua has called.
//!
//! A value that is read stays on the stack for as long as it is borrowed, and only what the
//! function itself has pushed can be taken off. LuaJIT grows the stack as it is pushed to. When
//! memory runs out, it raises the error by unwinding, which drops what the frames in between own.

#![allow(unsafe_code, reason = "this module wraps Lua's C API")]

mod library;
mod table;

use std::cell::Cell;
use std::ffi::{CStr, c_int};
use std::{ptr, slice};

use mlua::ffi;

pub use self::library::{Failure, Library, Outcome, open};
pub use self::table::Table;

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Nil,
    Boolean(bool),
    Number(f64),
    String(&'a [u8]),
    Table(Table<'a>),
    /// `cjson.null`
    Null,
    /// The name of any other type.
    Other(&'static str),
}

impl Value<'_> {
    pub fn type_name(self) -> &'static str {
        match self {
            Self::Nil => "nil",
            Self::Boolean(_) => "boolean",
            Self::Number(_) => "number",
            Self::String(_) => "string",
            Self::Table(_) => "table",
            Self::Null => "userdata",
            Self::Other(name) => name,
        }
    }
}

pub struct Call {
    state: *mut ffi::lua_State,
    arguments: c_int,
    /// How many values at the top of the stack nothing borrows.
    pushed: Cell<c_int>,
}

impl Call {
    pub fn argument_count(&self) -> c_int {
        self.arguments
    }

    /// Arguments count from 1. A missing one is nil.
    pub fn argument(&self, number: c_int) -> Value<'_> {
        // SAFETY: arguments are never taken off the stack.
        if self.has(number) { unsafe { self.read(number) } } else { Value::Nil }
    }

    /// A number is turned into a string.
    pub fn string(&self, number: c_int) -> Outcome<&[u8]> {
        match self.argument(number) {
            Value::String(text) => Ok(text),
            // SAFETY: the string takes the argument's place.
            Value::Number(_) => Ok(unsafe { self.read_string(number) }),
            _ => Err(self.mismatch(number, "string")),
        }
    }

    /// A string is read as a number.
    pub fn number(&self, number: c_int) -> Outcome<f64> {
        // SAFETY: the index is an argument's.
        let value = self.has(number).then(|| unsafe { self.to_number(number) });
        value.flatten().ok_or_else(|| self.mismatch(number, "number"))
    }

    pub fn integer_or(&self, number: c_int, default: i64) -> Outcome<i64> {
        match self.argument(number) {
            Value::Nil => Ok(default),
            _ => Ok(self.number(number)? as i64),
        }
    }

    fn has(&self, number: c_int) -> bool {
        (1..=self.arguments).contains(&number)
    }

    #[cold]
    fn mismatch(&self, number: c_int, expected: &str) -> Failure {
        let found = if self.has(number) { self.argument(number).type_name() } else { "no value" };
        Failure::argument(number, format!("{expected} expected, got {found}"))
    }

    /// Whether a few more values fit within Lua's limit for one call.
    #[inline]
    pub fn has_room(&self) -> bool {
        // SAFETY: it only grows the stack.
        unsafe { ffi::lua_checkstack(self.state, 3) != 0 }
    }

    /// What is of another type becomes nil.
    #[inline(always)]
    pub fn push(&self, value: Value<'_>) {
        let state = self.state;
        // SAFETY: each pushes one value. A string is copied, and a table's index is valid.
        unsafe {
            match value {
                Value::Nil | Value::Other(_) => ffi::lua_pushnil(state),
                Value::Boolean(truth) => ffi::lua_pushboolean(state, truth.into()),
                // LuaJIT makes any NaN canonical here, so that its bits cannot pose as a pointer.
                Value::Number(number) => ffi::lua_pushnumber(state, number),
                Value::String(text) => {
                    _ = ffi::lua_pushlstring(state, text.as_ptr().cast(), text.len())
                }
                Value::Table(table) => ffi::lua_pushvalue(state, table.index),
                Value::Null => ffi::lua_pushlightuserdata(state, ptr::null_mut()),
            }
        }
        self.count(0, 1);
    }

    /// The sizes are hints, and are not believed beyond a point.
    #[inline]
    pub fn push_table(&self, elements: usize, fields: usize) {
        let [elements, fields] = [elements, fields].map(|size| size.min(1024) as c_int);
        // SAFETY: it pushes one value.
        unsafe { ffi::lua_createtable(self.state, elements, fields) };
        self.count(0, 1);
    }

    pub fn pop(&self) {
        self.count(1, 0);
        // SAFETY: nothing borrows the value.
        unsafe { ffi::lua_pop(self.state, 1) }
    }

    /// Takes off the value that was pushed last, if there is one and it reads as a number.
    pub fn pop_number(&self) -> Option<f64> {
        // SAFETY: there is a value at the top.
        let number = (self.pushed.get() > 0).then(|| unsafe { self.to_number(-1) });
        number.flatten().inspect(|_| self.pop())
    }

    /// Moves the value that was pushed last below all the others.
    pub fn make_first(&self) {
        self.count(1, 1);
        // SAFETY: only pushed values move.
        unsafe { ffi::lua_insert(self.state, -self.pushed.get()) }
    }

    /// Takes off a value, and stores it in the table below.
    #[inline]
    pub fn set_element(&self, position: usize) {
        self.take_above_table(1);
        // SAFETY: the operands have been checked.
        unsafe { ffi::lua_rawseti(self.state, -2, position as _) }
    }

    /// Takes off a key and a value, and stores them in the table below. Lua raises an error for a
    /// key that is nil or NaN.
    #[inline]
    pub fn set_field(&self) {
        self.take_above_table(2);
        // SAFETY: the operands have been checked.
        unsafe { ffi::lua_rawset(self.state, -3) }
    }

    /// Gives the table that was pushed last a metatable of its own, in which `flag` is true.
    pub fn set_flag(&self, flag: &CStr) {
        self.push_table(0, 1);
        self.push(Value::String(flag.to_bytes()));
        self.push(Value::Boolean(true));
        self.set_field();
        self.take_above_table(1);
        // SAFETY: both operands are tables.
        unsafe { ffi::lua_setmetatable(self.state, -2) };
    }

    #[inline(always)]
    fn take_above_table(&self, values: c_int) {
        self.count(values + 1, 1);
        // SAFETY: that many values have been pushed.
        assert!(unsafe { ffi::lua_type(self.state, -values - 1) } == ffi::LUA_TTABLE);
    }

    #[inline(always)]
    fn count(&self, taken: c_int, given: c_int) {
        assert!(self.pushed.get() >= taken);
        self.pushed.set(self.pushed.get() - taken + given);
    }

    /// Runs `visit` so that it cannot take off what is on the stack, and must leave nothing there.
    #[inline(always)]
    fn sealed<T>(&self, visit: impl FnOnce() -> T) -> T {
        let outer = self.pushed.replace(0);
        let result = visit();
        assert!(self.pushed.replace(outer) == 0);
        result
    }

    /// # Safety
    /// `index` counts from the bottom, and its value stays there while the result is in use.
    #[inline(always)]
    unsafe fn read(&self, index: c_int) -> Value<'_> {
        let state = self.state;
        // SAFETY: the caller vouches for the index.
        unsafe {
            match ffi::lua_type(state, index) {
                ffi::LUA_TNIL => Value::Nil,
                ffi::LUA_TBOOLEAN => Value::Boolean(ffi::lua_toboolean(state, index) != 0),
                ffi::LUA_TNUMBER => Value::Number(ffi::lua_tonumber(state, index)),
                ffi::LUA_TSTRING => Value::String(self.read_string(index)),
                ffi::LUA_TTABLE => Value::Table(Table { call: self, index }),
                ffi::LUA_TLIGHTUSERDATA if ffi::lua_touserdata(state, index).is_null() => {
                    Value::Null
                }
                ffi::LUA_TFUNCTION => Value::Other("function"),
                ffi::LUA_TTHREAD => Value::Other("thread"),
                _ => Value::Other("userdata"),
            }
        }
    }

    /// # Safety
    /// As for [`Self::read`], and the value is a string or a number.
    #[inline(always)]
    unsafe fn read_string(&self, index: c_int) -> &[u8] {
        let mut len = 0;
        // SAFETY: Lua neither moves nor frees a string that is on the stack.
        unsafe {
            let start = ffi::lua_tolstring(self.state, index, &mut len);
            slice::from_raw_parts(start.cast(), len)
        }
    }

    /// # Safety
    /// There is a value at `index`.
    unsafe fn to_number(&self, index: c_int) -> Option<f64> {
        // SAFETY: neither changes the stack.
        unsafe {
            (ffi::lua_isnumber(self.state, index) != 0)
                .then(|| ffi::lua_tonumber(self.state, index))
        }
    }
}
