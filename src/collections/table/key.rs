//! Keys and their hash.

use std::cell::Cell;
use std::hash::{BuildHasher, Hasher};
use std::sync::LazyLock;

use foldhash::SharedSeed;
use foldhash::quality::SeedableRandomState;

/// One secret for the process, so that a key is hashed once, on any thread, for every table.
static HASHER: LazyLock<SeedableRandomState> = LazyLock::new(|| {
    #[allow(clippy::disallowed_methods, reason = "the secret must not be an input")]
    let [shared, own] = if cfg!(test) { [1, 2] } else { rand::random() };
    SeedableRandomState::with_seed(own, Box::leak(Box::new(SharedSeed::from_u64(shared))))
});

/// A key or member with its hash.
#[derive(Clone, Copy, Debug)]
pub struct Key<'a> {
    pub bytes: &'a [u8],
    pub(super) hash: u64,
    /// Where a prefetch saw the key, or zero. A lookup looks there first, and trusts nothing.
    pub(super) hint: Option<&'a Cell<u64>>,
}

impl<'a> Key<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        let mut hasher = HASHER.build_hasher();
        hasher.write(bytes);
        Self { bytes, hash: hasher.finish(), hint: None }
    }

    /// Rejoins `bytes` with what [`Key::hash`] gave for them.
    #[inline]
    pub fn with_hash(bytes: &'a [u8], hash: u64) -> Self {
        debug_assert_eq!(hash, Self::new(bytes).hash);
        Self { bytes, hash, hint: None }
    }

    /// Gives a prefetch somewhere to leave word for the lookup that follows.
    #[inline]
    pub fn with_hint(self, hint: &'a Cell<u64>) -> Self {
        Self { hint: Some(hint), ..self }
    }

    #[inline]
    pub fn hash(self) -> u64 {
        self.hash
    }
}

/// A new odd multiplier, which gives a table an order of its own.
///
/// Were all tables in one order, copying one into another would feed the new table keys from one
/// narrow range of hashes at a time, and probes would grow long.
pub(super) fn new_salt() -> u64 {
    thread_local!(static TABLES: Cell<u64> = const { Cell::new(0) });
    HASHER.hash_one(TABLES.replace(TABLES.get() + 1)) | 1
}
