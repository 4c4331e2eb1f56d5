//! Reading a table that lies on the stack.

use std::ffi::{CStr, c_int};

use mlua::ffi;

use super::{Call, Value};

/// Reads bypass metamethods, so no script runs meanwhile.
#[derive(Clone, Copy)]
pub struct Table<'a> {
    pub(super) call: &'a Call,
    pub(super) index: c_int,
}

impl Table<'_> {
    /// What `#` gives.
    pub fn border(self) -> usize {
        // SAFETY: the index is a table's.
        unsafe { ffi::lua_rawlen(self.call.state, self.index) }
    }

    /// Whether `flag` is true in its metatable.
    #[inline]
    pub fn has_flag(self, flag: &CStr) -> bool {
        let state = self.call.state;
        // SAFETY: the field is pushed only if it is there, and then taken off.
        unsafe {
            ffi::luaL_getmetafield(state, self.index, flag.as_ptr()) != ffi::LUA_TNIL && {
                let is_set = ffi::lua_toboolean(state, -1) != 0;
                ffi::lua_pop(state, 1);
                is_set
            }
        }
    }

    /// `position` must fit 31 bits.
    #[inline]
    pub fn with_element<T>(self, position: usize, visit: impl FnOnce(Value<'_>) -> T) -> T {
        let Self { call, index } = self;
        // SAFETY: the element is taken off only after the visit, whose result cannot borrow it.
        unsafe {
            ffi::lua_rawgeti(call.state, index, position as _);
            let element = call.read(ffi::lua_gettop(call.state));
            let result = call.sealed(|| visit(element));
            ffi::lua_pop(call.state, 1);
            result
        }
    }

    /// Visits each key and value, up to the first error.
    #[inline]
    pub fn for_each<E>(
        self,
        mut visit: impl FnMut(Value<'_>, Value<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let Self { call, index } = self;
        // SAFETY: each pair stays during its visit, and the key is left as it is for the next step.
        unsafe {
            let top = ffi::lua_gettop(call.state);
            let mut result = Ok(());
            ffi::lua_pushnil(call.state);
            while result.is_ok() && ffi::lua_next(call.state, index) != 0 {
                let (key, value) = (call.read(top + 1), call.read(top + 2));
                result = call.sealed(|| visit(key, value));
                ffi::lua_settop(call.state, top + 1);
            }
            ffi::lua_settop(call.state, top);
            result
        }
    }

    /// The number of keys and the greatest of them, if all are positions in an array.
    #[inline]
    pub fn positions(self) -> Option<(usize, usize)> {
        let (mut count, mut greatest) = (0, 0);
        let walked = self.for_each(|key, _| match key {
            Value::Number(key) if key >= 1.0 && f64::from(key as i32) == key => {
                (count, greatest) = (count + 1, greatest.max(key as usize));
                Ok(())
            }
            _ => Err(()),
        });
        walked.ok().map(|()| (count, greatest))
    }
}
