//! A Lua state with nothing in reach but what scripts may use. `prelude.lua` builds that.

use std::cell::Cell;
use std::rc::Rc;

use mlua::chunk::ChunkMode;
use mlua::{BString, Function, Lua, LuaOptions, RegistryKey, StdLib, Table, Value};

use super::calls::{Call, Check, Locate, Metatable, Run, SetLogging, SetProtocol};
use super::link::Link;
use super::{Digest, Kind, Script, ScriptFlags, dialect, libraries, raw};
use crate::engine::{CmdResult, ScriptError, quoted};

/// For the compiled code and all that scripts allocate.
const MAX_MEMORY: usize = 1 << 30;
pub const PRELUDE_NAME: &str = "=sandbox";

pub(super) struct Sandbox {
    pub lua: Lua,
    /// The table behind the read-only globals.
    pub globals: RegistryKey,
    pub run: RegistryKey,
    pub locate: RegistryKey,
    /// What the prelude returns.
    exports: Table,
}

impl Sandbox {
    pub fn new(kind: Kind, version: &str) -> mlua::Result<Self> {
        // The compiler stays off unless its library is opened.
        let standard = StdLib::TABLE | StdLib::STRING | StdLib::MATH | StdLib::BIT | StdLib::OS;
        let lua = Lua::new_with(standard, LuaOptions::new())?;
        let natives = natives(&lua)?;
        natives.set("version", version)?;
        natives.set("is_eval", kind == Kind::Eval)?;
        natives.set("libraries", lua.create_table_from(libraries::all(&lua)?)?)?;
        natives.set(
            "flags",
            lua.create_table_from(ScriptFlags::named().map(|(name, flag)| (name, flag.bits())))?,
        )?;
        let registration = lua.load(include_str!("registration.lua")).set_name(PRELUDE_NAME);
        natives.set("registration", registration.into_function()?)?;
        natives.set(
            "api",
            lua.load(include_str!("api.lua")).set_name(PRELUDE_NAME).into_function()?,
        )?;
        let exports: Table =
            lua.load(include_str!("prelude.lua")).set_name(PRELUDE_NAME).call(natives)?;
        let globals = lua.create_registry_value(exports.get::<Table>("globals")?)?;
        let run = lua.create_registry_value(raw::function::<Run>(&lua)?)?;
        let locate = lua.create_registry_value(raw::function::<Locate>(&lua)?)?;
        lua.set_memory_limit(MAX_MEMORY)?;
        Ok(Self { lua, globals, run, locate, exports })
    }

    fn compile(&self, source: &[u8], name: &str) -> mlua::Result<Function> {
        self.lua.expire_registry_values();
        compile(&self.lua, source, name, self.exports.raw_get("environment")?)
    }

    pub fn compile_script(&self, source: &[u8]) -> CmdResult<RegistryKey> {
        self.compile(source, "@user_script")
            .and_then(|function| self.lua.create_registry_value(function))
            .map_err(|error| ScriptError::BadScript(message(error).into()).into())
    }

    /// Runs a library's code, and returns the functions that it registers.
    pub fn load_library(&self, link: &Link<'_>, source: &[u8]) -> CmdResult<Vec<Script>> {
        let code = self
            .compile(source, "@user_function")
            .map_err(|error| ScriptError::BadLibrary(message(error).into()))?;
        let export = |name| self.exports.raw_get::<Function>(name);
        let outcome = export("load_library").and_then(|load| load.call::<Value>(code));
        let aborted = raw::with_stack(&self.lua, |stack| link.recover(stack));
        let closed = self.stop_loading();
        let failure = match (aborted, closed.and(outcome)) {
            (Some(reason), _) => reason.into(),
            (_, Ok(Value::Table(entries))) => {
                let functions = entries.sequence_values().map(|entry| self.function(&entry?));
                match functions.collect() {
                    Ok(functions) => return Ok(functions),
                    Err(error) => message(error),
                }
            }
            (_, Ok(text)) => text.to_string().unwrap_or_else(message),
            (_, Err(error)) => message(error),
        };
        Err(ScriptError::Registration(failure.into()).into())
    }

    /// This runs no Lua, which the hook could stop.
    fn stop_loading(&self) -> mlua::Result<()> {
        self.exports.raw_set("registered", false)?;
        let lookup: Table = self.exports.raw_get("lookup")?;
        lookup.raw_set("__index", self.lua.registry_value::<Table>(&self.globals)?)
    }

    fn function(&self, entry: &Table) -> mlua::Result<Script> {
        Ok(Script {
            name: entry.raw_get::<BString>("function_name")?.into(),
            description: entry.raw_get::<Option<BString>>("description")?.map(Into::into),
            flags: Some(ScriptFlags::from_bits_truncate(entry.raw_get("flags")?)),
            code: self.lua.create_registry_value(entry.raw_get::<Function>("callback")?)?,
        })
    }

    /// Frees all that no script can reach any more.
    pub fn collect(&self) {
        let collected = self.lua.set_memory_limit(0).and_then(|_| {
            let globals: Table = self.lua.registry_value(&self.globals)?;
            ["KEYS", "ARGV"].into_iter().try_for_each(|name| globals.raw_set(name, Value::Nil))?;
            self.lua.expire_registry_values();
            // Each cycle only halves the buffer that strings are built in.
            while let before = self.lua.used_memory()
                && self.lua.gc_collect().is_ok()
                && self.lua.used_memory() + (1 << 20) < before
            {}
            self.lua.set_memory_limit(MAX_MEMORY)
        });
        collected.expect("without a limit, nothing here can fail");
    }
}

/// Only text is accepted: bytecode can break out of the interpreter.
fn compile(lua: &Lua, source: &[u8], name: &str, environment: Table) -> mlua::Result<Function> {
    let source = dialect::translate(source).map_err(|dialect::Malformed { line, numeral }| {
        let (name, numeral) = (name.trim_start_matches(['@', '=']), quoted(numeral));
        mlua::Error::runtime(format!("{name}:{line}: malformed number near '{numeral}'"))
    })?;
    let chunk = lua.load(source).set_name(name).set_mode(ChunkMode::Text);
    chunk.set_environment(environment).into_function()
}

fn message(error: mlua::Error) -> String {
    match error {
        mlua::Error::SyntaxError { message, .. }
        | mlua::Error::RuntimeError(message)
        | mlua::Error::MemoryError(message) => message,
        other => other.to_string(),
    }
}

/// What the prelude needs from Rust. It checks the arguments.
fn natives(lua: &Lua) -> mlua::Result<Table> {
    let load = |lua: &Lua, (source, name, environment): (BString, BString, Table)| {
        // By default the name is the source itself, and for Lua it ends at a NUL.
        let name = name.split(|&byte| byte == 0).next().unwrap_or_default();
        Ok(match compile(lua, &source, &String::from_utf8_lossy(name), environment) {
            Ok(function) => (Some(function), None),
            Err(error) => (None, Some(message(error))),
        })
    };
    let sha1hex =
        |lua: &Lua, text: mlua::LuaString| lua.create_string(Digest::of(&text.as_bytes()).0);
    let generator = Rc::new(Rand48::default());
    let seeded = Rc::clone(&generator);
    lua.create_table_from([
        ("call", raw::function::<Call<true>>(lua)?),
        ("pcall", raw::function::<Call<false>>(lua)?),
        ("check", raw::function::<Check>(lua)?),
        ("set_protocol", raw::function::<SetProtocol>(lua)?),
        ("set_logging", raw::function::<SetLogging>(lua)?),
        ("metatable", raw::function::<Metatable>(lua)?),
        ("load", lua.create_function(load)?),
        ("sha1hex", lua.create_function(sha1hex)?),
        ("log", lua.create_function(log)?),
        ("random", lua.create_function(move |_, ()| Ok(generator.next()))?),
        (
            "seed",
            lua.create_function(move |_, seed: f64| {
                seeded.seed(seed);
                Ok(())
            })?,
        ),
    ])
}

fn log(_: &Lua, (level, text): (u8, BString)) -> mlua::Result<()> {
    // Quoted, so that it cannot forge a line of the log.
    match level {
        0 => tracing::trace!("a script says {text:?}"),
        1 => tracing::debug!("a script says {text:?}"),
        2 => tracing::info!("a script says {text:?}"),
        _ => tracing::warn!("a script says {text:?}"),
    }
    Ok(())
}

/// The generator of POSIX's `lrand48`, so that a seed gives the numbers that it gives in Redis.
struct Rand48(Cell<u64>);

impl Default for Rand48 {
    fn default() -> Self {
        Self(Cell::new(0x1234_abcd_330e))
    }
}

impl Rand48 {
    fn seed(&self, seed: f64) {
        self.0.set(u64::from(seed as i64 as u32) << 16 | 0x330e);
    }

    /// From 0 up to, but not including, 1.
    fn next(&self) -> f64 {
        const RANGE: u64 = i32::MAX as u64;
        self.0.set(self.0.get().wrapping_mul(0x5_deec_e66d).wrapping_add(11) % (1 << 48));
        ((self.0.get() >> 17) % RANGE) as f64 / RANGE as f64
    }
}
