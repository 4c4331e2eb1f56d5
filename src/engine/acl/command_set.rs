//! Which commands a selector allows: a bit for each, and the rules that set the bits.

use super::{RuleError, foreign};
use crate::engine::{Acl, Args, CommandTable, Registered};

/// The category of this name, which is empty if only Redis has commands in it.
pub fn category(name: &[u8]) -> Option<Acl> {
    let own = Acl::all().iter_names().find(|(own, _)| name.eq_ignore_ascii_case(own.as_bytes()));
    own.map(|(_, category)| category).or_else(|| foreign::is_category(name).then(Acl::empty))
}

#[derive(Clone, Default)]
pub struct CommandSet {
    /// Whether the rules start from `+@all`.
    starts_full: bool,
    /// By command number, set where a command differs from that start.
    exceptions: Vec<u64>,
    /// Commands that are also allowed with this first argument.
    first_arguments: Vec<(u16, Vec<u8>)>,
    /// In lower case, each with its sign.
    rules: Vec<Vec<u8>>,
}

fn place(number: u16) -> (usize, u64) {
    (usize::from(number / 64), 1 << (number % 64))
}

impl CommandSet {
    pub fn everything() -> Self {
        Self { starts_full: true, ..Self::default() }
    }

    pub fn is_everything(&self) -> bool {
        self.starts_full && self.exceptions.iter().all(|&bits| bits == 0)
    }

    #[inline]
    pub fn allows<S>(&self, command: &Registered<S>, args: &Args<'_>) -> bool {
        let (word, bit) = place(command.number);
        self.starts_full != self.exceptions.get(word).is_some_and(|bits| bits & bit != 0)
            || self.first_arguments.iter().any(|(number, allowed)| {
                *number == command.number
                    && args.get(1).is_some_and(|first| first.eq_ignore_ascii_case(allowed))
            })
    }

    /// Applies `+name` or `-name`.
    pub fn apply<S>(
        &mut self,
        allow: bool,
        name: &[u8],
        table: &CommandTable<S>,
    ) -> Result<(), RuleError> {
        let name = name.to_ascii_lowercase();
        if name == b"@all" {
            *self = Self { starts_full: allow, ..Self::default() };
            return Ok(());
        } else if let Some(name) = name.strip_prefix(b"@") {
            let category = category(name).ok_or(RuleError::UnknownName)?;
            for command in table.with_subcommands().filter(|found| found.acl.intersects(category)) {
                self.set(command, allow);
            }
        } else if let Some(bar) = memchr::memrchr(b'|', &name) {
            self.apply_pair(allow, &name[..bar], &name[bar + 1..], table)?;
        } else if let Some(command) = table.find(&name) {
            self.set(command, allow);
        } else if !foreign::is_command(&name) {
            return Err(RuleError::UnknownName);
        }
        // The new rule leaves nothing of an earlier one for the same name, or for a part of it.
        self.rules
            .retain(|rule| !matches!(rule[1..].strip_prefix(&name[..]), Some([] | [b'|', ..])));
        self.rules.push([if allow { b"+" } else { b"-" }, &name[..]].concat());
        Ok(())
    }

    /// `second` is a subcommand or, for a command that has none, a first argument.
    fn apply_pair<S>(
        &mut self,
        allow: bool,
        first: &[u8],
        second: &[u8],
        table: &CommandTable<S>,
    ) -> Result<(), RuleError> {
        let command = table.find(first);
        if command.is_none() && !foreign::is_command(first) {
            let nests = table.find_by_full_name(first).is_some()
                || memchr::memchr(b'|', first)
                    .is_some_and(|bar| foreign::is_subcommand(&first[..bar], &first[bar + 1..]));
            return Err(match allow && nests {
                true => RuleError::SubcommandArgument,
                false => RuleError::UnknownName,
            });
        }
        let is_container = foreign::is_container(first)
            || command.is_some_and(|command| !command.subcommands.is_empty());
        if allow && second.is_empty() {
            return Err(RuleError::Syntax);
        } else if let Some(subcommand) = command.and_then(|command| command.subcommand(second)) {
            self.set(subcommand, allow);
        } else if allow && !is_container {
            let pair = command.map(|command| (command.number, second.to_vec()));
            self.first_arguments.extend(pair.filter(|pair| !self.first_arguments.contains(pair)));
        } else if !foreign::is_subcommand(first, second) {
            return Err(RuleError::UnknownName);
        }
        Ok(())
    }

    fn set<S>(&mut self, command: &Registered<S>, allow: bool) {
        let (word, bit) = place(command.number);
        self.exceptions.resize(self.exceptions.len().max(word + 1), 0);
        self.exceptions[word] &= !bit;
        self.exceptions[word] |= if allow == self.starts_full { 0 } else { bit };
        self.first_arguments.retain(|(number, _)| *number != command.number);
        for subcommand in &command.subcommands {
            self.set(subcommand, allow);
        }
    }

    pub fn describe(&self) -> Vec<Vec<u8>> {
        let start = if self.starts_full { b"+@all" } else { b"-@all" };
        [start.to_vec()].into_iter().chain(self.rules.iter().cloned()).collect()
    }
}
