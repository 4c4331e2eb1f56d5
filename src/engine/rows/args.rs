//! Reading a command's arguments.

use std::ops::Deref;

use crate::collections::string::StrView;
use crate::collections::table::Key;
use crate::engine::{CmdError, CmdResult};
use crate::resp::Request;
use crate::text::integer;

/// A request whose arity has been checked. Word 0 is the command's name.
#[derive(Clone, Copy, Debug)]
pub struct Args<'a>(pub Request<'a>);

impl<'a> Deref for Args<'a> {
    type Target = Request<'a>;

    #[inline(always)]
    fn deref(&self) -> &Request<'a> {
        &self.0
    }
}

#[inline]
pub fn parse_int(word: &[u8]) -> CmdResult<i64> {
    match integer::parse(word) {
        Some(number) => Ok(number),
        None => Err(CmdError::NotInteger),
    }
}

#[inline(never)]
fn hash_of(word: &[u8]) -> u64 {
    Key::new(word).hash()
}

impl<'a> Args<'a> {
    /// A word as a key or member, hashed at most once.
    #[inline(always)]
    pub fn key(&self, index: usize) -> Key<'a> {
        let (bytes, memo) = (self.word(index), self.memo(index));
        if memo.hash.get() == 0 {
            memo.hash.set(hash_of(bytes));
        }
        Key::with_hash(bytes, memo.hash.get()).with_hint(&memo.hint)
    }

    /// Like [`Self::key`], for a word that is known not to have been hashed yet.
    #[inline(always)]
    pub(in crate::engine) fn hashed_key(&self, index: usize) -> Key<'a> {
        self.memo(index).hash.set(Key::new(self.word(index)).hash());
        self.key(index)
    }

    /// The words from `first` on, as keys or members.
    #[inline]
    pub fn keys_from(&self, first: usize) -> impl ExactSizeIterator<Item = Key<'a>> + Clone {
        (first..self.len()).map(|index| self.key(index))
    }

    #[inline]
    pub fn int(&self, index: usize) -> CmdResult<i64> {
        parse_int(self.word(index))
    }

    /// A word as a string value, in the form that it is best stored in.
    #[inline(always)]
    pub fn string(&self, index: usize) -> StrView<'a> {
        self.shared(index).map_or_else(|| StrView::of(self.word(index)), StrView::Shared)
    }

    #[inline]
    pub fn keyword(&self, index: usize) -> Keyword {
        Keyword::of(self.word(index))
    }

    /// A reader of the words from `first` on.
    #[inline]
    pub fn options(&self, first: usize) -> Options<'a> {
        Options { args: *self, next: first }
    }
}

/// A word in capitals, to match against byte strings. A word too long to be one matches nothing.
#[derive(Clone, Copy, Debug)]
pub struct Keyword {
    letters: [u8; 23],
    len: u8,
}

impl Keyword {
    #[inline]
    pub fn of(word: &[u8]) -> Self {
        let mut letters = [0; 23];
        let word = if word.len() > letters.len() { b"\0" } else { word };
        letters.iter_mut().zip(word).for_each(|(letter, byte)| *letter = byte.to_ascii_uppercase());
        Self { letters, len: word.len() as u8 }
    }
}

impl Deref for Keyword {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.letters[..usize::from(self.len)]
    }
}

/// The options that end a command, read from left to right.
#[derive(Clone, Copy, Debug)]
pub struct Options<'a> {
    args: Args<'a>,
    next: usize,
}

impl<'a> Options<'a> {
    #[inline]
    pub fn keyword(&mut self) -> Option<Keyword> {
        self.take().map(Keyword::of)
    }

    /// The word that an option needs after it. Its absence is a syntax error.
    #[inline]
    pub fn value(&mut self) -> CmdResult<&'a [u8]> {
        match self.take() {
            Some(word) => Ok(word),
            None => Err(CmdError::Syntax),
        }
    }

    #[inline]
    pub fn int(&mut self) -> CmdResult<i64> {
        parse_int(self.value()?)
    }

    /// The word that was read last, as the client spelled it.
    pub fn last(&self) -> &'a [u8] {
        self.args.word(self.next - 1)
    }

    /// The index of the next word.
    #[inline]
    pub fn position(&self) -> usize {
        self.next
    }

    #[inline]
    pub fn remaining(&self) -> usize {
        self.args.len().saturating_sub(self.next)
    }

    #[inline]
    fn take(&mut self) -> Option<&'a [u8]> {
        let word = self.args.get(self.next)?;
        self.next += 1;
        Some(word)
    }
}
