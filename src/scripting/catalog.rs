//! The compiled function libraries. Their source code is in the keyspace.

use std::collections::BTreeMap;
use std::rc::Rc;

use bytes::Bytes;
use foldhash::HashMap;
use smallvec::SmallVec;

use super::Script;
use crate::engine::{CmdResult, ScriptError, quoted};

pub struct Library {
    pub name: Vec<u8>,
    pub source: Bytes,
    pub functions: Vec<Rc<Script>>,
}

#[derive(Default)]
pub struct Catalog {
    libraries: BTreeMap<Vec<u8>, Rc<Library>>,
    /// By name in lower case.
    functions: HashMap<Vec<u8>, Rc<Script>>,
}

impl Catalog {
    pub fn libraries(&self) -> impl ExactSizeIterator<Item = &Rc<Library>> {
        self.libraries.values()
    }

    pub fn library(&self, name: &[u8]) -> Option<&Rc<Library>> {
        self.libraries.get(name)
    }

    pub fn function_count(&self) -> usize {
        self.functions.len()
    }

    #[inline]
    pub fn function(&self, name: &[u8]) -> Option<Rc<Script>> {
        let mut name = SmallVec::<[u8; 64]>::from_slice(name);
        name.make_ascii_lowercase();
        self.functions.get(&name[..]).cloned()
    }

    /// Replaces any library of the same name. If a function's name is taken, nothing changes.
    pub fn put(&mut self, library: Rc<Library>) -> CmdResult {
        let replaced = self.remove(&library.name);
        let mut added = HashMap::default();
        for function in &library.functions {
            let key = function.name.to_ascii_lowercase();
            if self.functions.contains_key(&key) || added.insert(key, function.clone()).is_some() {
                replaced.into_iter().try_for_each(|replaced| self.put(replaced))?;
                return Err(ScriptError::FunctionExists(quoted(&function.name)).into());
            }
        }
        self.functions.extend(added);
        self.libraries.insert(library.name.clone(), library);
        Ok(())
    }

    /// Like [`Self::put`], for all of the libraries or none.
    pub fn put_all(&mut self, incoming: &Self) -> CmdResult {
        // A function may move between the libraries that are replaced, so those all go first.
        let replaced: Vec<_> =
            incoming.libraries.keys().filter_map(|name| self.remove(name)).collect();
        let outcome = incoming.libraries().try_for_each(|library| self.put(Rc::clone(library)));
        if outcome.is_err() {
            incoming.libraries.keys().for_each(|name| drop(self.remove(name)));
            replaced.into_iter().try_for_each(|library| self.put(library))?;
        }
        outcome
    }

    pub fn remove(&mut self, name: &[u8]) -> Option<Rc<Library>> {
        let library = self.libraries.remove(name)?;
        for function in &library.functions {
            self.functions.remove(&function.name.to_ascii_lowercase());
        }
        Some(library)
    }
}
