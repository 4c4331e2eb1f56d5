//! The scripts of `EVAL` and `SCRIPT LOAD`, by their SHA-1.

use std::rc::Rc;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use lru::LruCache;
use sha1::{Digest as _, Sha1};

use super::Script;

/// How many scripts are kept that only `EVAL` has asked for.
const MAX_EVALUATED: usize = 500;

/// A SHA-1 in lower-case hexadecimal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Digest(pub [u8; 40]);

impl Digest {
    pub fn of(text: &[u8]) -> Self {
        let mut digits = [0; 40];
        hex::encode_to_slice(Sha1::digest(text), &mut digits).expect("two digits a byte");
        Self(digits)
    }

    /// Any word of the right length is taken, in either case.
    #[inline]
    pub fn from_word(word: &[u8]) -> Option<Self> {
        let mut digest = Self(word.try_into().ok()?);
        digest.0.make_ascii_lowercase();
        Some(digest)
    }
}

pub struct Cache {
    loaded: HashMap<Digest, Rc<Script>>,
    evaluated: LruCache<Digest, Rc<Script>, RandomState>,
}

impl Default for Cache {
    fn default() -> Self {
        let evaluated = LruCache::unbounded_with_hasher(RandomState::default());
        Self { loaded: HashMap::default(), evaluated }
    }
}

impl Cache {
    pub fn count(&self) -> usize {
        self.loaded.len() + self.evaluated.len()
    }

    pub fn contains(&self, digest: &Digest) -> bool {
        self.loaded.contains_key(digest) || self.evaluated.contains(digest)
    }

    /// Counts as a use.
    #[inline]
    pub fn get(&mut self, digest: &Digest) -> Option<Rc<Script>> {
        self.loaded.get(digest).or_else(|| self.evaluated.get(digest)).cloned()
    }

    pub(super) fn add(&mut self, digest: Digest, script: Rc<Script>) {
        if self.evaluated.len() == MAX_EVALUATED {
            self.evaluated.pop_lru();
        }
        self.evaluated.put(digest, script);
    }

    /// Keeps a script until the cache is flushed.
    pub(super) fn pin(&mut self, digest: Digest, script: Rc<Script>) {
        self.evaluated.pop(&digest);
        self.loaded.insert(digest, script);
    }
}
