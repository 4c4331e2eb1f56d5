//! The keys and channels that a request touches.

use std::ops::Range;

use crate::engine::{Args, Channels, KeyFlags, Registered};

bitflags::bitflags! {
    /// A command that only asks whether a key exists, or how large it is, needs neither.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Rights: u8 {
        const READ = 1 << 0;
        const WRITE = 1 << 1;
    }
}

#[inline]
fn needed_for(flags: KeyFlags) -> Rights {
    let mut rights = Rights::empty();
    rights.set(Rights::READ, flags.contains(KeyFlags::ACCESS));
    let writes = KeyFlags::INSERT | KeyFlags::UPDATE | KeyFlags::DELETE;
    rights.set(Rights::WRITE, flags.intersects(writes));
    rights
}

/// The index of the first key for which `allows` says no.
#[inline]
pub fn refused_key<S>(
    command: &Registered<S>,
    args: &Args<'_>,
    allows: impl Fn(usize, Rights) -> bool,
) -> Option<usize> {
    let refuses = |index, flags: KeyFlags| {
        !flags.contains(KeyFlags::NOT_KEY) && !allows(index, needed_for(flags))
    };
    match (command.only_key.filter(|&index| index < args.len()), command.row.key_finder) {
        (_, None) => command.find_key(args, refuses),
        // With both rights there is no need to work out which the options call for.
        (Some(index), Some(_)) if allows(index, Rights::all()) => None,
        (_, Some(_)) => command.find_key_exactly(args, refuses),
    }
}

/// The indexes of the channels that need permission, and whether they are patterns.
pub fn channels<S>(command: &Registered<S>, args: &Args<'_>) -> (Range<usize>, bool) {
    match command.row.channels {
        Channels::None => (0..0, false),
        Channels::First => (1..2, false),
        Channels::All => (1..args.len(), false),
        Channels::Patterns => (1..args.len(), true),
    }
}

/// The first option of a `SORT` that reads keys which depend on the data.
#[inline]
pub fn sort_lookup<S>(command: &Registered<S>, args: &Args<'_>) -> Option<&'static str> {
    if !command.row.takes_sort_options {
        return None;
    }
    let mut index = 2;
    while index + 1 < args.len() {
        index += match &*args.keyword(index) {
            b"GET" => return Some("GET"),
            b"BY" if args.word(index + 1).contains(&b'*') => return Some("BY"),
            b"BY" | b"STORE" => 2,
            b"LIMIT" => 3,
            _ => 1,
        };
    }
    None
}
