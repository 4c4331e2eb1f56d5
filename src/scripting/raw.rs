//! LuaJIT's C interface, for the paths that every script takes.
//!
//! mlua's own calls make a handle for each string and table, and a protected call for each
//! allocation, which would cost more than the rest of a short script. Here the whole script is one
//! protected call. An error unwinds through these frames as a foreign exception, which runs their
//! destructors.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::{CStr, c_int};

use mlua::{Function, Lua, RegistryKey, ffi};

use super::link::Link;

thread_local! {
    /// The link of the interpreter that is running. The hook has no other way to find it.
    static CURRENT: Cell<*const Link<'static>> = const { Cell::new(std::ptr::null()) };
}

/// Puts a link back as the current one when it is dropped.
struct Restore(*const Link<'static>);

impl Drop for Restore {
    #[inline]
    fn drop(&mut self) {
        CURRENT.set(self.0);
    }
}

/// Makes `link` the current one while `run` runs. `run` switches stacks only inside [`away`].
pub fn with_link(link: &Link<'_>, run: impl FnOnce()) {
    let _restore = Restore(CURRENT.replace(std::ptr::from_ref(link).cast()));
    run();
}

/// Runs a switch of stacks, during which other interpreters may come and go.
#[inline]
pub fn away<R>(switch: impl FnOnce() -> R) -> R {
    let _restore = Restore(CURRENT.replace(std::ptr::null()));
    switch()
}

/// A place on the stack, counted from 1 at its bottom.
pub type Index = c_int;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    Nil,
    Boolean(bool),
    Number(f64),
    String(&'a [u8]),
    Table,
    Other,
}

/// The value on top of the stack is an error.
pub struct Raised;

/// A function that Lua calls. Its result is what it leaves on top of the stack.
pub trait Native {
    fn run(stack: &mut Stack, link: &Link<'_>) -> Result<(), Raised>;
}

type Body = fn(&mut Stack, &Link<'_>) -> Result<(), Raised>;

/// # Safety
/// Lua must be calling, on `state`.
#[inline(always)]
unsafe fn enter(state: *mut ffi::lua_State, body: Body) {
    // SAFETY: it is null unless `with_link` is running on this stack, and that borrows the link.
    let link = unsafe { CURRENT.get().as_ref() }.expect("Lua runs only on its own stack");
    let mut stack = Stack(state);
    if body(&mut stack, link).is_err() {
        assert!(stack.top() > 0);
        // SAFETY: there is a value to raise, and every call into Lua is a protected one.
        unsafe { ffi::lua_error(state) }
    }
}

pub fn function<N: Native>(lua: &Lua) -> mlua::Result<Function> {
    unsafe extern "C-unwind" fn call<N: Native>(state: *mut ffi::lua_State) -> c_int {
        // SAFETY: only Lua has this function.
        unsafe { enter(state, N::run) };
        Stack(state).top().min(1)
    }
    // SAFETY: it returns no more values than the stack holds.
    unsafe { lua.create_c_function(call::<N>) }
}

/// Replaces the hook, in every coroutine.
pub fn set_hook<H: Native>(stack: &mut Stack, instructions: c_int) {
    unsafe extern "C-unwind" fn call<H: Native>(
        state: *mut ffi::lua_State,
        _: *mut ffi::lua_Debug,
    ) {
        // SAFETY: only Lua has this function.
        unsafe { enter(state, H::run) }
    }
    // SAFETY: the state is live, and a hook may be set at any time.
    unsafe { ffi::lua_sethook(stack.0, Some(call::<H>), ffi::LUA_MASKCOUNT, instructions) };
}

/// Lends the main stack. Nothing protects it, so `run` may allocate only through [`Stack::protect`].
#[inline]
pub fn with_stack<R>(lua: &Lua, run: impl FnOnce(&mut Stack) -> R) -> R {
    let mut stack = Stack(lua.state());
    let top = stack.top();
    let result = run(&mut stack);
    stack.truncate(top);
    result
}

/// The stack of a live state. LuaJIT grows it on each push, and reads an index above its top as
/// nil. What it does not check, these methods do.
pub struct Stack(*mut ffi::lua_State);

impl Stack {
    #[inline]
    pub fn top(&self) -> Index {
        // SAFETY: the state is live.
        unsafe { ffi::lua_gettop(self.0) }
    }

    #[inline]
    fn kind(&self, index: Index) -> c_int {
        assert!(index > 0);
        // SAFETY: any positive index may be read.
        unsafe { ffi::lua_type(self.0, index) }
    }

    /// Checks for a table at `index`, with `operands` values above it.
    #[inline]
    fn expect_table(&self, index: Index, operands: c_int) {
        assert!(self.kind(index) == ffi::LUA_TTABLE && self.top() - index >= operands);
    }

    #[inline]
    pub fn get(&self, index: Index) -> Value<'_> {
        // SAFETY: each value is read as its own type, so none is converted. A string stays where it
        // is while the stack holds it, and changing the stack takes `&mut self`.
        unsafe {
            match self.kind(index) {
                ffi::LUA_TSTRING => {
                    let mut len = 0;
                    let start = ffi::lua_tolstring(self.0, index, &mut len);
                    Value::String(std::slice::from_raw_parts(start.cast(), len))
                }
                ffi::LUA_TNUMBER => Value::Number(ffi::lua_tonumber(self.0, index)),
                ffi::LUA_TTABLE => Value::Table,
                ffi::LUA_TBOOLEAN => Value::Boolean(ffi::lua_toboolean(self.0, index) != 0),
                ffi::LUA_TNIL | ffi::LUA_TNONE => Value::Nil,
                _ => Value::Other,
            }
        }
    }

    /// Leaves `top` values, which must not be more than there are.
    #[inline]
    pub fn truncate(&mut self, top: Index) {
        assert!(top >= 0);
        // SAFETY: LuaJIT takes any size that is not negative.
        unsafe { ffi::lua_settop(self.0, top) }
    }

    #[inline]
    pub fn push_nil(&mut self) {
        // SAFETY: the stack grows as needed.
        unsafe { ffi::lua_pushnil(self.0) }
    }

    #[inline]
    pub fn push_boolean(&mut self, value: bool) {
        // SAFETY: the stack grows as needed.
        unsafe { ffi::lua_pushboolean(self.0, value.into()) }
    }

    #[inline]
    pub fn push_number(&mut self, value: f64) {
        // SAFETY: the stack grows as needed, and LuaJIT makes a NaN canonical.
        unsafe { ffi::lua_pushnumber(self.0, value) }
    }

    #[inline]
    pub fn push_string(&mut self, text: &[u8]) {
        let start = if text.is_empty() { c"".as_ptr() } else { text.as_ptr().cast() };
        // SAFETY: the bytes are readable, and are copied.
        unsafe { ffi::lua_pushlstring_(self.0, start, text.len()) };
    }

    /// Pushes an empty table with room for so many elements and fields, and says where it is.
    #[inline]
    pub fn push_table(&mut self, elements: usize, fields: u8) -> Index {
        const MOST_RESERVED: usize = 1 << 24;
        // SAFETY: neither size is negative.
        unsafe {
            ffi::lua_createtable(self.0, elements.min(MOST_RESERVED) as c_int, fields.into())
        };
        self.top()
    }

    #[inline]
    pub fn push_registered(&mut self, id: c_int) {
        // SAFETY: the registry is a table.
        unsafe { ffi::lua_rawgeti_(self.0, ffi::LUA_REGISTRYINDEX, id) };
    }

    /// Pushes a value's metatable, even one that `__metatable` hides, or else nil.
    pub fn push_metatable(&mut self, index: Index) {
        let exists = self.kind(index) != ffi::LUA_TNONE;
        // SAFETY: the index holds a value.
        if !exists || unsafe { ffi::lua_getmetatable(self.0, index) } == 0 {
            self.push_nil();
        }
    }

    /// Pushes a table's field and says where it is. No metamethod runs, here or below.
    #[inline]
    pub fn push_field(&mut self, table: Index, name: &str) -> Index {
        self.push_string(name.as_bytes());
        self.expect_table(table, 1);
        // SAFETY: there are a table and a key.
        unsafe { ffi::lua_rawget_(self.0, table) };
        self.top()
    }

    #[inline]
    pub fn push_element(&mut self, table: Index, position: c_int) -> Index {
        self.expect_table(table, 0);
        // SAFETY: there is a table.
        unsafe { ffi::lua_rawgeti_(self.0, table, position) };
        self.top()
    }

    /// Replaces the key on top with the next key and its value, or pops it if it is the last.
    #[inline]
    pub fn next(&mut self, table: Index) -> bool {
        self.expect_table(table, 1);
        // SAFETY: there are a table and a key.
        unsafe { ffi::lua_next(self.0, table) != 0 }
    }

    /// Pops a value and its key into a table.
    #[inline]
    pub fn set(&mut self, table: Index) {
        self.expect_table(table, 2);
        // SAFETY: there are a table, a key and a value.
        unsafe { ffi::lua_rawset(self.0, table) }
    }

    /// Pops a value into a table.
    #[inline]
    pub fn set_element(&mut self, table: Index, position: c_int) {
        self.expect_table(table, 1);
        // SAFETY: there are a table and a value.
        unsafe { ffi::lua_rawseti_(self.0, table, position) }
    }

    /// Calls the value at `function` with all that is above it, and leaves its first result there.
    #[inline]
    pub fn call(&mut self, function: Index) {
        let arguments = self.top() - function;
        assert!(function > 0 && arguments >= 0);
        // SAFETY: the function and its arguments are there.
        unsafe { ffi::lua_call(self.0, arguments, 1) }
    }

    /// Calls a function. If that fails, `handler` sees the error, and its result is left on top.
    #[inline]
    pub fn protect(&mut self, function: &RegistryKey, handler: &RegistryKey) -> Result<(), Raised> {
        self.push_registered(handler.id());
        self.push_registered(function.id());
        // SAFETY: both have just been pushed.
        if unsafe { ffi::lua_pcall(self.0, 0, 0, -2) } == 0 { Ok(()) } else { Err(Raised) }
    }

    /// The interpreter's memory, in KiB.
    #[inline]
    pub fn used_kib(&self) -> usize {
        // SAFETY: this only reads a counter.
        unsafe { ffi::lua_gc(self.0, ffi::LUA_GCCOUNT, 0) as usize }
    }

    /// The source's name and the line of the innermost Lua function that is not from `skipped`.
    pub fn location(&self, skipped: &str) -> Option<(Vec<u8>, c_int)> {
        // SAFETY: zeroes are a valid record. Lua fills it for a level that exists, with a name
        // that ends in NUL and lives as long as the function.
        unsafe {
            let mut record: ffi::lua_Debug = std::mem::zeroed();
            (0..)
                .map_while(|level| {
                    (ffi::lua_getstack(self.0, level, &mut record) != 0).then(|| {
                        ffi::lua_getinfo(self.0, c"Sl".as_ptr(), &mut record);
                        (CStr::from_ptr(record.source).to_bytes().to_vec(), record.currentline)
                    })
                })
                .find(|(source, line)| *line > 0 && source != skipped.as_bytes())
        }
    }
}
