//! Propagating writes in forms that both Redis and Valkey apply, and to the same effect.

use crate::collections::string::{Digits, StrView};
use crate::collections::table::Key;
use crate::collections::value::View;
use crate::commands::prelude::*;
use crate::keyspace::AnyView;
use crate::persistence::rdb;
use crate::text::float;

#[inline]
pub fn replay_del(cx: &mut WriteCx<'_>, key: &[u8]) -> Replay {
    cx.replay.instead(|replay| replay.words([b"DEL", key]))
}

/// Replays a command that has replaced or deleted `key` as its outcome, which has no deadline.
pub fn replay_value(cx: &mut WriteCx<'_>, key: Key<'_>) -> Replay {
    let Some(item) = cx.db.peek(key) else { return replay_del(cx, key.bytes) };
    let value = item.value();
    // Compressing would take the executor several times as long as the command did. It pays only
    // for a string that is nearly all holes, which would otherwise be written out.
    let is_sparse =
        |text: StrView<'_>| matches!(text, StrView::Paged(_)) && text.heap_size() < text.len() / 16;
    cx.replay.instead(|replay| match value {
        AnyView::Str(text) if !is_sparse(text) => {
            replay.words([b"SET", key.bytes, &text.contiguous(&mut Digits::new())])
        }
        _ => {
            let payload = rdb::dump(value, matches!(value, AnyView::Str(_)));
            replay.words([b"RESTORE", key.bytes, b"0", &payload, b"REPLACE"])
        }
    })
}

/// Whether a score or a bound is spelled so that every server reads it alike. Valkey refuses
/// hexadecimal, padding, an empty bound and whatever is out of range.
#[inline]
pub fn is_plain_number(word: &[u8]) -> bool {
    let number = word.strip_prefix(b"(").unwrap_or(word);
    let is_short_decimal = (1..=40).contains(&number.len())
        && number.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'-' | b'+'));
    is_short_decimal || matches!(number, b"inf" | b"+inf" | b"-inf")
}

/// Replays the command `name` as it came, but for any odd spelling of the words that `is_number`
/// picks by their index.
#[inline]
pub fn replay_numbers(
    cx: &mut WriteCx<'_>,
    name: &str,
    args: &Args<'_>,
    is_number: impl Fn(usize) -> bool,
) -> Replay {
    let is_odd = |index| is_number(index) && !is_plain_number(args.word(index));
    if !cx.replay.is_wanted() || !(2..args.len()).any(is_odd) {
        return Replay::VERBATIM;
    }
    cx.replay.instead(|replay| {
        (1..args.len()).fold(replay.word(name.as_bytes()), |replay, index| match args.word(index) {
            word if is_odd(index) => {
                let (bracket, number) = word.split_at(usize::from(word.starts_with(b"(")));
                let number = float::parse_lenient(number).expect("the command has read it");
                replay.word(&[bracket, float::Buffer::new().format(number)].concat())
            }
            word => replay.word(word),
        })
    })
}
