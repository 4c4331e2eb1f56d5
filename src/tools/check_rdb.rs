//! `ruddle check-rdb`. It holds one value at a time.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Seek, Write};
use std::path::Path;

use super::ToolError;
use super::display::{escaped, origin, size, with_progress};
use crate::config::Config;
use crate::engine::limits_of;
use crate::persistence::aof::Fault;
use crate::persistence::disk::{Disk, about};
use crate::persistence::rdb::{self, Head, Reader, Record};

const LARGEST_LISTED: usize = 10;

#[derive(Clone, Copy, Default)]
struct Tally {
    keys: u64,
    expiring: u64,
    bytes: u64,
}

struct LargeKey {
    bytes: u64,
    db: usize,
    kind: &'static str,
    name: String,
}

#[derive(Default)]
struct Census {
    total: Tally,
    by_type: BTreeMap<&'static str, Tally>,
    by_db: BTreeMap<usize, Tally>,
    /// The largest first.
    largest: Vec<LargeKey>,
}

/// Reads an RDB to its end, and verifies every value and the checksum.
pub fn verify(input: impl BufRead, mut visit: impl FnMut(Record)) -> Result<Head, rdb::Error> {
    let mut reader = Reader::new(input, &limits_of(&Config::default()))?;
    reader.try_for_each(|record| record.map(&mut visit))?;
    Ok(reader.into_head())
}

pub fn run(disk: &dyn Disk, file: &Path, out: &mut dyn Write) -> Result<(), ToolError> {
    let (mut census, len) = (Census::default(), disk.len(file)?.unwrap_or(0));
    let (head, end) = with_progress("checking", |progress| {
        progress.restart(len);
        let mut input = progress.open(disk, file)?;
        let head = verify(&mut input, |record| census.add(&record))
            .map_err(|cause| Fault::Rdb { file: file.into(), cause })?;
        Ok::<_, Fault>((head, input.stream_position().map_err(about(file))?))
    })?;
    writeln!(out, "File:     {file:?}, {}", size(len))?;
    writeln!(out, "Format:   {}", origin(&head))?;
    if head.is_verified {
        writeln!(out, "Checksum: correct")?;
    } else {
        writeln!(out, "Checksum: none was written, so an altered value would go unnoticed")?;
    }
    if len > end {
        writeln!(out, "Unread:   {} after the end of the dump", size(len - end))?;
    }
    census.print(out)?;
    if !head.libraries.is_empty() {
        writeln!(out, "\nFunction libraries: {}", head.libraries.len())?;
    }
    Ok(writeln!(out, "\nThe dump is sound.")?)
}

impl Census {
    fn add(&mut self, record: &Record) {
        let (bytes, db, kind) = (record.size, record.db, record.value.view().type_name());
        let (of_type, of_db) = (self.by_type.entry(kind), self.by_db.entry(db));
        for tally in [&mut self.total, of_type.or_default(), of_db.or_default()] {
            tally.keys += 1;
            tally.expiring += u64::from(record.deadline.is_some());
            tally.bytes += bytes;
        }
        let rank = self.largest.partition_point(|key| key.bytes >= bytes);
        if rank < LARGEST_LISTED {
            self.largest.insert(rank, LargeKey { bytes, db, kind, name: escaped(&record.key) });
            self.largest.truncate(LARGEST_LISTED);
        }
    }

    fn print(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "\n{:<8} {:>12} {:>12} {:>14}", "", "keys", "with a TTL", "bytes")?;
        let types = self.by_type.iter().map(|(kind, tally)| (kind.to_string(), tally));
        let dbs = self.by_db.iter().map(|(db, tally)| (format!("db {db}"), tally));
        for (label, tally) in types.chain(dbs).chain([("total".into(), &self.total)]) {
            let Tally { keys, expiring, bytes } = tally;
            writeln!(out, "{label:<8} {keys:>12} {expiring:>12} {bytes:>14}")?;
        }
        if !self.largest.is_empty() {
            writeln!(out, "\nLargest keys:\n{:>14} {:>4}  {:<6}  key", "bytes", "db", "type")?;
        }
        for LargeKey { bytes, db, kind, name } in &self.largest {
            writeln!(out, "{bytes:>14} {db:>4}  {kind:<6}  \"{name}\"")?;
        }
        Ok(())
    }
}
