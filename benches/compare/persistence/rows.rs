//! The rows that save and load, and their data.

use crate::Listed;
use crate::lineup::Storage;

/// A record of 100 bytes that compresses a little: names, padded numbers and a random token.
const VALUE: &str =
    "id={rand:100M},owner={rand:1M},created={rand:2000M},visits={rand:1k},token={bytes:18}";

pub struct Row {
    pub name: &'static str,
    pub data: Data,
    pub storage: Storage,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Data {
    Strings,
    SortedSet,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Save,
    Start,
    /// The longest wait and the extra memory, the latter with this target.
    BackgroundSave(f64),
    /// Ruddle's longest wait, against its own with ten times the keys.
    TenTimes,
}

const fn row(name: &'static str, data: Data, storage: Storage, kind: Kind) -> Row {
    Row { name, data, storage, kind }
}

/// Neighbours with the same data and storage share their servers. Extra memory is measured first,
/// while no allocator holds pages that an earlier snapshot freed.
#[rustfmt::skip]
pub const ROWS: &[Row] = &[
    row("persistence/bgsave/keys", Data::Strings, Storage::Dump, Kind::BackgroundSave(5.0)),
    row("persistence/save", Data::Strings, Storage::Dump, Kind::Save),
    row("persistence/start/rdb", Data::Strings, Storage::Dump, Kind::Start),
    row("persistence/start/aof", Data::Strings, Storage::Log("everysec"), Kind::Start),
    row("persistence/bgsave/zset", Data::SortedSet, Storage::Dump, Kind::BackgroundSave(1.0)),
];

pub const EXTRAS: &[Row] =
    &[row("extra/persistence/ten-times", Data::Strings, Storage::Dump, Kind::TenTimes)];

impl Data {
    /// How many keys or members it has.
    pub fn items(self, saved_keys: u64) -> u64 {
        match self {
            Data::Strings => saved_keys,
            Data::SortedSet => saved_keys * 5 / 3,
        }
    }

    /// The template that writes the item with this number.
    pub fn write(self, number: &str) -> String {
        match self {
            Data::Strings => format!("SET key:{{{number}}} {VALUE}"),
            Data::SortedSet => format!("ZADD zset {{rand:1000M}} m:{{{number}}}"),
        }
    }

    /// The command that counts the items.
    pub fn count(self) -> &'static [&'static str] {
        match self {
            Data::Strings => &["DBSIZE"],
            Data::SortedSet => &["ZCARD", "zset"],
        }
    }
}

impl Listed for Row {
    fn name(&self) -> &'static str {
        self.name
    }

    fn describe(&self) -> String {
        let what = match (self.kind, self.storage) {
            (Kind::Save, _) => "SAVE",
            (Kind::Start, Storage::Log(_)) => "start from a log of commands",
            (Kind::Start, _) => "start from a dump",
            (Kind::BackgroundSave(_), _) => "longest wait and extra memory in BGSAVE under writes",
            (Kind::TenTimes, _) => "Ruddle's longest wait in BGSAVE at ten times the keys",
        };
        format!("{what} ({})", self.data.write("seq"))
    }
}
