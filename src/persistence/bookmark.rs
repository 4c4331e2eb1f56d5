//! Storing where the data stands in a master's history, so that a restart needs no full sync.
//!
//! A snapshot has that in Redis's fields. A log has it in a file beside it, from a clean shutdown
//! to the next start.

use super::history::Point;
use super::rdb;
use crate::engine::{Bookmark, HistoryId};
use crate::text::integer;

const AUX_NAMES: [&str; 3] = ["repl-id", "repl-offset", "repl-stream-db"];

pub fn to_aux(
    Bookmark { id, offset, db }: Bookmark,
) -> impl Iterator<Item = (&'static str, String)> {
    AUX_NAMES.into_iter().zip([id.to_string(), offset.to_string(), db.to_string()])
}

pub fn of(head: &rdb::Head) -> Option<Bookmark> {
    let [id, offset, db] = AUX_NAMES.map(|name| head.aux(name));
    parse(id?, offset?, db?)
}

fn parse(id: &[u8], offset: &[u8], db: &[u8]) -> Option<Bookmark> {
    let offset = Bookmark::parse_offset(offset)?;
    Some(Bookmark { id: HistoryId::parse(id)?, offset, db: integer::parse(db)?.try_into().ok()? })
}

/// Says that the log at `end` is the data at `bookmark`.
pub fn line(Bookmark { id, offset, db }: Bookmark, end: Point) -> String {
    format!("{id} {offset} {db} {}\n", end.to_aux().1)
}

/// What `text` says, if it is whole and about a log that ends at `end`.
pub fn in_line(text: &[u8], end: Point) -> Option<Bookmark> {
    let mut words = text.split(|byte| *byte == b' ');
    let bookmark = parse(words.next()?, words.next()?, words.next()?)?;
    (line(bookmark, end).as_bytes() == text).then_some(bookmark)
}
