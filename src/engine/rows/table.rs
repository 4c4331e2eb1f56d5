//! Finding a request's command by name.

use super::command::Handler;
use crate::engine::{Acl, Args, Begin, CmdError, Command, Find, Flags, Replayed, quoted};
use crate::memory::short;

const BUCKETS: usize = 2048;
/// The low bits of a command's number say which subcommand it is, if any.
const SUBCOMMAND_BITS: u32 = 6;

/// Commands that the reference lists together.
pub struct Family<S: 'static> {
    /// The group, as `COMMAND DOCS` names it.
    pub group: &'static str,
    /// The rows of each of its files.
    pub commands: &'static [&'static [Command<S>]],
}

/// A command with what follows from its row and its place.
pub struct Registered<S: 'static> {
    pub row: &'static Command<S>,
    /// With the container's, as in `client|id`.
    pub full_name: String,
    /// What it answers to, in lower case.
    name: &'static [u8],
    /// The same in capitals, as most clients send it.
    capitals: Box<[u8]>,
    /// Whether it or its container answers to another name than its row's.
    pub(in crate::engine) is_renamed: bool,
    pub group: &'static str,
    pub flags: Flags,
    pub acl: Acl,
    pub subcommands: Vec<Self>,
    /// The index of the key, if there is always exactly one.
    pub(in crate::engine) only_key: Option<usize>,
    pub(in crate::engine) may_be_slow: bool,
    /// Whether it can do more than read or write the keyspace and answer.
    pub(in crate::engine) needs_care: bool,
    pub(in crate::engine) may_write: bool,
    pub(in crate::engine) is_exec: bool,
    /// Absent if no log or master's stream may hold it.
    pub(in crate::engine) replayed_as: Option<Replayed>,
    /// For [`CommandTable::by_number`].
    pub(in crate::engine) number: u16,
    /// Its place in [`CommandTable::with_subcommands`].
    pub index: usize,
    /// Whether the first word of a request is enough to find it.
    pub(in crate::engine) is_plain: bool,
}

impl<S> Registered<S> {
    fn new(
        row: &'static Command<S>,
        group: &'static str,
        container: Option<&str>,
        number: u16,
        index: usize,
    ) -> Self {
        let mut flags = row.flags;
        let movable = row
            .key_specs
            .iter()
            .any(|spec| !matches!((spec.begin, spec.find), (Begin::Index(_), Find::Range { .. })));
        flags.set(Flags::MOVABLEKEYS, movable);
        let implied = [
            (Flags::WRITE, Acl::WRITE),
            (Flags::READONLY, Acl::READ),
            (Flags::ADMIN, Acl::ADMIN | Acl::DANGEROUS),
            (Flags::FAST, Acl::FAST),
            (Flags::PUBSUB, Acl::PUBSUB),
            (Flags::BLOCKING, Acl::BLOCKING),
        ];
        let mut acl = row.acl;
        acl.extend(implied.iter().filter(|(flag, _)| flags.contains(*flag)).map(|(_, acl)| *acl));
        // What a script reads is judged by the commands that it calls.
        if acl.contains(Acl::SCRIPTING) {
            acl.remove(Acl::READ);
        }
        acl.set(Acl::SLOW, !acl.contains(Acl::FAST));
        let only_key = match row.key_specs {
            [spec] => match (spec.begin, spec.find) {
                (Begin::Index(index), Find::Range { last: 0, .. }) => Some(index),
                _ => None,
            },
            _ => None,
        };
        let replayed_as = match row.replayed_as {
            _ if row.migrates => None,
            _ if flags.contains(Flags::WRITE) || row.is_caching() => Some(Replayed::Write),
            _ if row.publishes => Some(Replayed::Message),
            declared => declared,
        };
        Self {
            row,
            full_name: container.map_or(row.name.into(), |outer| format!("{outer}|{}", row.name)),
            name: row.name.as_bytes(),
            capitals: row.name.as_bytes().to_ascii_uppercase().into(),
            is_renamed: false,
            group,
            flags,
            acl,
            subcommands: row
                .subcommands
                .iter()
                .zip(1..)
                .map(|(sub, place)| {
                    Self::new(
                        sub,
                        group,
                        Some(row.name),
                        number | place,
                        index + usize::from(place),
                    )
                })
                .collect(),
            only_key,
            needs_care: matches!(row.handler, Handler::Server(_))
                || flags.contains(Flags::BLOCKING),
            may_write: row.may_write || flags.contains(Flags::WRITE),
            is_exec: replayed_as == Some(Replayed::Exec),
            replayed_as,
            number,
            index,
            is_plain: container.is_none() && row.subcommands.is_empty(),
            may_be_slow: !row.brief && !flags.contains(Flags::FAST),
        }
    }

    #[inline(always)]
    fn is_called(&self, name: &[u8]) -> bool {
        short::equal(&self.capitals, name) || self.name.eq_ignore_ascii_case(name)
    }

    pub fn subcommand(&self, name: &[u8]) -> Option<&Self> {
        self.subcommands.iter().find(|sub| sub.is_called(name))
    }
}

pub struct CommandTable<S: 'static> {
    commands: Vec<Registered<S>>,
    /// Indexes of `commands` by open addressing. A free bucket holds one that is out of range.
    buckets: Box<[u16; BUCKETS]>,
    /// The table that this one renames.
    original: Option<&'static Self>,
}

/// Four letters and the length tell nearly all names apart, whatever their case.
#[inline(always)]
fn first_bucket(name: &[u8]) -> usize {
    let [first, .., last] = *name else { return 0 };
    let letters = u32::from_le_bytes([first, name[1], name[name.len() / 2], last]) | 0x2020_2020;
    let mixed = letters.wrapping_add(name.len() as u32 * 97).wrapping_mul(0x9e37_79b1);
    (mixed >> (u32::BITS - BUCKETS.ilog2())) as usize
}

impl<S> CommandTable<S> {
    pub fn new<'a>(families: impl IntoIterator<Item = &'a Family<S>>) -> Self {
        let mut table = Self::empty(None);
        for family in families {
            for row in family.commands.iter().copied().flatten() {
                let number = (table.commands.len() as u16) << SUBCOMMAND_BITS;
                let index =
                    table.commands.last().map_or(0, |last| last.index + 1 + last.subcommands.len());
                table.add(Registered::new(row, family.group, None, number, index));
            }
        }
        table
    }

    fn empty(original: Option<&'static Self>) -> Self {
        Self { commands: Vec::new(), buckets: Box::new([u16::MAX; BUCKETS]), original }
    }

    /// A command with an empty name keeps its number, but cannot be found.
    fn add(&mut self, command: Registered<S>) {
        assert!(self.find(command.name).is_none(), "{} is declared twice", command.row.name);
        if !command.name.is_empty() {
            let mut bucket = first_bucket(command.name);
            while self.buckets[bucket] != u16::MAX {
                bucket = (bucket + 1) % BUCKETS;
            }
            self.buckets[bucket] = self.commands.len() as u16;
        }
        self.commands.push(command);
    }

    /// A copy with a name for each of [`Self::all`].
    pub(in crate::engine) fn with_names(&'static self, names: Vec<Vec<u8>>) -> Self {
        let mut table = Self::empty(Some(self));
        for (old, name) in self.commands.iter().zip(names) {
            let mut new = Registered::new(old.row, old.group, None, old.number, old.index);
            new.capitals = name.to_ascii_uppercase().into();
            (new.is_renamed, new.name) = (name != old.name, name.leak());
            new.subcommands.iter_mut().for_each(|sub| sub.is_renamed = new.is_renamed);
            table.add(new);
        }
        table
    }

    /// The table before any renaming. Commands have the same numbers in both.
    pub fn original(&'static self) -> &'static Self {
        self.original.unwrap_or(self)
    }

    /// Every command but subcommands, in the order of declaration.
    pub fn all(&self) -> &[Registered<S>] {
        &self.commands
    }

    /// Every command, each followed by its subcommands.
    pub fn with_subcommands(&self) -> impl Iterator<Item = &Registered<S>> {
        self.commands.iter().flat_map(|outer| std::iter::once(outer).chain(&outer.subcommands))
    }

    #[inline]
    pub(in crate::engine) fn by_number(&self, number: u16) -> &Registered<S> {
        let command = &self.commands[usize::from(number >> SUBCOMMAND_BITS)];
        let place = usize::from(number) % (1 << SUBCOMMAND_BITS);
        place.checked_sub(1).map_or(command, |index| &command.subcommands[index])
    }

    #[inline(always)]
    pub fn find(&self, name: &[u8]) -> Option<&Registered<S>> {
        let mut bucket = first_bucket(name);
        loop {
            let command = self.commands.get(usize::from(self.buckets[bucket % BUCKETS]))?;
            if command.is_called(name) {
                return Some(command);
            }
            bucket += 1;
        }
    }

    /// Finds a command by a name such as `get` or `client|id`.
    pub fn find_by_full_name(&self, name: &[u8]) -> Option<&Registered<S>> {
        match memchr::memchr(b'|', name) {
            Some(bar) => self.find(&name[..bar])?.subcommand(&name[bar + 1..]),
            None => self.find(name),
        }
    }

    /// The command or subcommand that a request names, whatever its arity.
    #[inline(always)]
    pub fn resolve(&self, args: &Args<'_>) -> Option<&Registered<S>> {
        let command = self.find(args.word(0))?;
        if command.subcommands.is_empty() || args.len() == 1 {
            return Some(command);
        }
        command.subcommand(args.word(1))
    }

    /// Why a request names no command, or has the wrong arity for it.
    #[cold]
    pub(in crate::engine) fn refusal(&'static self, args: &Args<'_>) -> CmdError {
        const LONGEST_ECHO: usize = 128;
        if let Some(command) = self.resolve(args) {
            return CmdError::Arity(&command.full_name);
        }
        if let Some(container) = self.find(args.word(0)) {
            return CmdError::UnknownSubcommand(Box::new((
                quoted(args.word(1)),
                container.row.name,
            )));
        }
        let mut echo = Vec::new();
        for word in args.words_from(1) {
            let Some(room @ 1..) = LONGEST_ECHO.checked_sub(echo.len()) else { break };
            echo.extend([b"'", &word[..word.len().min(room)], b"' "].concat());
        }
        let lead = if echo.is_empty() { "" } else { ", with args beginning with: " };
        let echo = String::from_utf8_lossy(&echo);
        CmdError::UnknownCommand(format!("'{}'{lead}{echo}", quoted(args.word(0))).into())
    }
}
