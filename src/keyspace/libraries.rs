//! Function libraries as data: the source code of each, by name. They belong to no database.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::Keyspace;

/// A clone shares the code.
#[derive(Clone, Debug, Default)]
pub struct Libraries {
    code: BTreeMap<Bytes, Bytes>,
    version: u64,
}

impl Libraries {
    /// Grows with every change, so that what was compiled from the code can tell that it is stale.
    #[inline]
    pub fn version(&self) -> u64 {
        self.version
    }

    pub fn len(&self) -> usize {
        self.code.len()
    }

    pub fn is_empty(&self) -> bool {
        self.code.is_empty()
    }

    /// Each name with its code, in the order of the names.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Bytes, &Bytes)> {
        self.code.iter()
    }

    pub(super) fn adopt(&mut self, loaded: Self) {
        self.version = self.version.max(loaded.version) + 1;
        self.code = loaded.code;
    }
}

impl Keyspace {
    #[inline]
    pub fn libraries(&self) -> &Libraries {
        &self.libraries
    }

    /// Adds a library, or replaces the one of that name.
    pub fn put_library(&mut self, name: &[u8], code: Bytes) {
        self.load_library(name, code);
        self.journal.changes += 1;
    }

    /// Like [`Self::put_library`], but not counted as a change.
    pub fn load_library(&mut self, name: &[u8], code: Bytes) {
        self.libraries.code.insert(Bytes::copy_from_slice(name), code);
        self.libraries.version += 1;
    }

    /// Returns whether there was one.
    pub fn remove_library(&mut self, name: &[u8]) -> bool {
        let found = self.libraries.code.remove(name).is_some();
        if found {
            self.count_library_change();
        }
        found
    }

    /// Like a flush of keys, it counts as a change even if there were none.
    pub fn clear_libraries(&mut self) {
        self.libraries.code.clear();
        self.count_library_change();
    }

    fn count_library_change(&mut self) {
        self.libraries.version += 1;
        self.journal.changes += 1;
    }
}
