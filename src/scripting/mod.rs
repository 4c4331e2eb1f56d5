//! Lua scripts and functions: the interpreters, and what has been compiled in them.

mod cache;
mod calls;
mod catalog;
mod dialect;
mod from_reply;
mod header;
mod interpreter;
pub mod libraries;
mod link;
mod raw;
mod sandbox;
mod to_reply;

use std::rc::Rc;

use bytes::Bytes;

pub use self::cache::{Cache, Digest};
pub use self::catalog::{Catalog, Library};
pub use self::header::{ScriptFlags, of_library as library_header, of_script as script_header};
pub use self::interpreter::Interpreter;
pub use self::link::{Event, Exchange};
use crate::engine::{CmdResult, ScriptError};
use crate::keyspace::Libraries;

/// How long a library's own code may run when it is loaded.
#[derive(Clone, Copy)]
pub struct Allowance {
    total_us: i64,
    /// The most that is charged for the time between two ticks.
    per_tick_us: i64,
}

impl Allowance {
    /// For a client's library.
    pub const NEW: Self = Self { total_us: 500_000, per_tick_us: i64::MAX };
    /// For one from a file or a master. It has passed once, so neither a slow machine nor a stopped
    /// process may fail it, but one that never ends must not hang the server.
    pub const ACCEPTED: Self = Self { total_us: 30_000_000, per_tick_us: 10_000 };
}

/// Each kind has its own interpreter, so that flushing one leaves the other alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Eval,
    Function,
}

/// A script or a function, compiled.
pub struct Script {
    /// A script's is its digest.
    pub name: Vec<u8>,
    pub description: Option<Vec<u8>>,
    /// None for a script with no header, which is not known to write until it does.
    pub flags: Option<ScriptFlags>,
    code: mlua::RegistryKey,
}

pub struct Scripting {
    pub cache: Cache,
    /// Valid after [`Self::follow`].
    pub catalog: Catalog,
    /// The version of the keyspace's libraries that the catalog reflects.
    pub followed: u64,
    /// By kind. Each is made on first use, and is away while it runs a script.
    interpreters: [Option<Box<Interpreter>>; 2],
    /// The version of Redis that scripts are told.
    version: &'static str,
}

impl Scripting {
    pub fn new(version: &'static str) -> Self {
        let (cache, catalog, followed, interpreters) = Default::default();
        Self { cache, catalog, followed, interpreters, version }
    }

    /// Takes out the interpreter that a script of this kind was compiled in.
    #[inline]
    pub fn borrow_interpreter(&mut self, kind: Kind) -> Box<Interpreter> {
        self.interpreters[kind as usize].take().expect("scripts do not nest")
    }

    #[inline]
    pub fn return_interpreter(&mut self, kind: Kind, interpreter: Box<Interpreter>) {
        self.interpreters[kind as usize] = Some(interpreter);
    }

    fn interpreter(&mut self, kind: Kind) -> CmdResult<&mut Interpreter> {
        Ok(match &mut self.interpreters[kind as usize] {
            Some(interpreter) => interpreter,
            absent => absent.insert(Interpreter::new(kind, self.version)?),
        })
    }

    /// Finds or compiles a script. One that is `pinned` is never evicted.
    pub fn script(&mut self, source: &[u8], pinned: bool) -> CmdResult<Rc<Script>> {
        let digest = Digest::of(source);
        let script = match self.cache.get(&digest) {
            Some(script) if !pinned => return Ok(script),
            Some(script) => script,
            None => {
                let (flags, code) = header::of_script(source)?;
                let code = code.to_vec();
                let code = self
                    .interpreter(Kind::Eval)?
                    .perform(move |sandbox, _| sandbox.compile_script(&code), || None)?;
                Rc::new(Script { name: digest.0.to_vec(), description: None, flags, code })
            }
        };
        let keep = if pinned { Cache::pin } else { Cache::add };
        keep(&mut self.cache, digest, Rc::clone(&script));
        Ok(script)
    }

    /// Drops all scripts of a kind, with their interpreter.
    pub fn flush(&mut self, kind: Kind) {
        match kind {
            Kind::Eval => self.cache = Cache::default(),
            Kind::Function => self.catalog = Catalog::default(),
        }
        self.interpreters[kind as usize] = None;
    }

    /// Compiles and runs a library, without adding it to the catalog.
    pub fn library(
        &mut self,
        source: Bytes,
        allowance: Allowance,
        now_us: &dyn Fn() -> i64,
    ) -> CmdResult<Rc<Library>> {
        let (name, code) = header::of_library(&source)?;
        let (code, mut last_tick, mut spent_us) = (source.slice_ref(code), None, 0);
        let functions = self.interpreter(Kind::Function)?.perform(
            move |sandbox, link| sandbox.load_library(link, &code),
            || {
                let now = now_us();
                spent_us +=
                    (now - last_tick.replace(now).unwrap_or(now)).min(allowance.per_tick_us);
                (spent_us > allowance.total_us).then_some("FUNCTION LOAD timeout")
            },
        )?;
        if functions.is_empty() {
            return Err(ScriptError::NoFunctions.into());
        }
        Ok(Rc::new(Library {
            name,
            source,
            functions: functions.into_iter().map(Rc::new).collect(),
        }))
    }

    /// Brings the catalog up to date with libraries that were loaded from a file.
    #[inline]
    pub fn follow(&mut self, libraries: &Libraries, now_us: &dyn Fn() -> i64) {
        if self.followed != libraries.version() {
            self.recompile(libraries, now_us);
        }
    }

    #[cold]
    fn recompile(&mut self, libraries: &Libraries, now_us: &dyn Fn() -> i64) {
        self.flush(Kind::Function);
        self.followed = libraries.version();
        for (name, source) in libraries.iter() {
            let library = self.library(source.clone(), Allowance::ACCEPTED, now_us);
            if let Err(error) = library.and_then(|library| self.catalog.put(library)) {
                // It stays listed, so that its code can be read, replaced or deleted.
                tracing::warn!(?name, error = ?error.to_string(), "a stored library has no functions");
                let empty =
                    Library { name: name.to_vec(), source: source.clone(), functions: Vec::new() };
                self.catalog.put(Rc::new(empty)).expect("it has no function to clash");
            }
        }
    }
}
