//! A map by database and key, for what clients have registered about keys.

use foldhash::HashMap;

#[derive(Debug)]
pub struct KeyMap<V> {
    /// No inner map is empty.
    by_db: HashMap<usize, HashMap<Box<[u8]>, V>>,
}

impl<V> Default for KeyMap<V> {
    fn default() -> Self {
        Self { by_db: HashMap::default() }
    }
}

impl<V: Default> KeyMap<V> {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.by_db.is_empty()
    }

    pub fn len(&self) -> usize {
        self.by_db.values().map(HashMap::len).sum()
    }

    #[inline]
    pub fn get_mut(&mut self, db: usize, key: &[u8]) -> Option<&mut V> {
        self.by_db.get_mut(&db)?.get_mut(key)
    }

    pub fn get_or_default(&mut self, db: usize, key: &[u8]) -> &mut V {
        self.by_db.entry(db).or_default().entry(key.into()).or_default()
    }

    pub fn remove(&mut self, db: usize, key: &[u8]) -> Option<V> {
        let keys = self.by_db.get_mut(&db)?;
        let value = keys.remove(key)?;
        if keys.is_empty() {
            self.by_db.remove(&db);
        }
        Some(value)
    }

    /// Edits the value if there is one, and removes it if `edit` says that it is now empty.
    pub fn shrink(&mut self, db: usize, key: &[u8], edit: impl FnOnce(&mut V) -> bool) {
        if self.get_mut(db, key).is_some_and(edit) {
            self.remove(db, key);
        }
    }

    pub fn in_db(&self, db: usize) -> impl Iterator<Item = (&[u8], &V)> {
        self.by_db.get(&db).into_iter().flatten().map(|(key, value)| (&**key, value))
    }
}
