//! A map by database and key, for what clients have registered about keys.

use foldhash::HashMap;

/// What a map should shrink to, if it is mostly empty.
#[inline]
pub(super) fn smaller_capacity(len: usize, capacity: usize) -> Option<usize> {
    (len < capacity / 8).then(|| 64.max(len * 2))
}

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
        } else if let Some(capacity) = smaller_capacity(keys.len(), keys.capacity()) {
            // A flush or a swap walks all the room that the map has.
            keys.shrink_to(capacity);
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

#[cfg(test)]
mod tests {
    use super::KeyMap;

    #[test]
    fn room_follows_the_number_of_keys_down() {
        let mut map = KeyMap::<()>::default();
        (0..10_000_u32).for_each(|key| *map.get_or_default(0, &key.to_le_bytes()) = ());
        (1..10_000_u32).for_each(|key| map.remove(0, &key.to_le_bytes()).unwrap());
        assert_eq!(map.in_db(0).count(), 1);
        assert!(map.by_db[&0].capacity() < 128);
    }
}
