//! Ids as text.

use smallvec::SmallVec;

use crate::collections::stream::Id;
use crate::commands::prelude::*;
use crate::engine::StreamError;
use crate::memory::short;

pub type Ids = SmallVec<[Id; 16]>;

/// Gives `use_text` the id as `ms-seq`.
#[inline]
pub fn spell<R>(id: Id, use_text: impl FnOnce(&[u8]) -> R) -> R {
    let (mut text, mut digits) = ([b'-'; 41], itoa::Buffer::new());
    let ms = digits.format(id.ms).as_bytes();
    let dash = ms.len();
    short::copy(&mut text[..dash], ms);
    let seq = digits.format(id.seq).as_bytes();
    let end = dash + 1 + seq.len();
    short::copy(&mut text[dash + 1..end], seq);
    use_text(&text[..end])
}

#[inline]
pub fn write(reply: &mut Output, id: Id) {
    spell(id, |text| reply.bulk(text));
}

/// Half of an id. As in Redis, it may have leading spaces, a plus and zeros.
#[inline]
pub fn parse_part(text: &[u8]) -> CmdResult<u64> {
    let text = text.trim_ascii_start();
    let digits = text.strip_prefix(b"+").unwrap_or(text);
    let number = digits.iter().try_fold(0_u64, |number, digit| {
        number.checked_mul(10)?.checked_add(char::from(*digit).to_digit(10)?.into())
    });
    number.filter(|_| !digits.is_empty()).ok_or_else(|| StreamError::BadId.into())
}

#[inline]
fn parse_or(word: &[u8], missing_seq: u64) -> CmdResult<Id> {
    const LONGEST: usize = 127;
    if word.len() > LONGEST {
        return Err(StreamError::BadId.into());
    }
    Ok(match word.iter().position(|&byte| byte == b'-') {
        Some(dash) => Id { ms: parse_part(&word[..dash])?, seq: parse_part(&word[dash + 1..])? },
        None => Id { ms: parse_part(word)?, seq: missing_seq },
    })
}

#[inline]
pub fn parse(word: &[u8]) -> CmdResult<Id> {
    parse_or(word, 0)
}

#[inline]
pub fn parse_all<'a>(words: impl Iterator<Item = &'a [u8]>) -> CmdResult<Ids> {
    words.map(parse).collect()
}

/// An id, or `-` or `+` for the least or greatest.
pub fn parse_or_extreme(word: &[u8], missing_seq: u64) -> CmdResult<Id> {
    match word {
        b"-" => Ok(Id::ZERO),
        b"+" => Ok(Id::MAX),
        _ => parse_or(word, missing_seq),
    }
}

/// The first id of an interval. A leading `(` leaves out the one that is named.
pub fn parse_start(word: &[u8]) -> CmdResult<Id> {
    match word {
        [b'(', id @ ..] => Ok(parse(id)?.successor().ok_or(StreamError::BadStart)?),
        _ => parse_or_extreme(word, 0),
    }
}

pub fn parse_end(word: &[u8]) -> CmdResult<Id> {
    match word {
        [b'(', id @ ..] => Ok(parse_or(id, u64::MAX)?.predecessor().ok_or(StreamError::BadEnd)?),
        _ => parse_or_extreme(word, u64::MAX),
    }
}
