//! A selector: commands, with the keys and channels that they may touch.

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::RuleError;
use super::command_set::CommandSet;
use super::subjects::{self, Rights};
use crate::engine::{Args, CommandTable, Flags, Registered, channel_matches};
use crate::text::glob::Pattern;

/// What a request lacks permission for, with the index of the word. Of several selectors'
/// denials, the greatest is reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Denial {
    Command,
    Key(usize),
    Channel(usize),
}

/// By the pattern's text, in the order given.
type Patterns<T> = IndexMap<Vec<u8>, T, RandomState>;

#[derive(Clone, Default)]
pub struct Selector {
    commands: CommandSet,
    all_keys: bool,
    keys: Patterns<(Rights, Pattern)>,
    all_channels: bool,
    channels: Patterns<Pattern>,
}

/// Whether a word would not survive being written to a file and split again.
pub(super) fn has_separator(word: &[u8]) -> bool {
    word.iter().any(|byte| matches!(byte, 0 | b' ' | b'\t'..=b'\r'))
}

fn compile(pattern: &[u8]) -> Result<Pattern, RuleError> {
    if has_separator(pattern) { Err(RuleError::Syntax) } else { Ok(Pattern::new(pattern)?) }
}

impl Selector {
    pub(super) fn new(all_channels: bool) -> Self {
        Self { all_channels, ..Self::default() }
    }

    pub(super) fn unrestricted() -> Self {
        Self { commands: CommandSet::everything(), all_keys: true, ..Self::new(true) }
    }

    pub(super) fn is_unrestricted(&self) -> bool {
        self.all_keys && self.all_channels && self.commands.is_everything()
    }

    pub(super) fn apply<S>(
        &mut self,
        rule: &[u8],
        table: &CommandTable<S>,
    ) -> Result<(), RuleError> {
        match &rule.to_ascii_lowercase()[..] {
            b"allkeys" | b"~*" => (self.all_keys, self.keys) = (true, Patterns::default()),
            b"resetkeys" => (self.all_keys, self.keys) = Default::default(),
            b"allchannels" | b"&*" => {
                (self.all_channels, self.channels) = (true, Patterns::default());
            }
            b"resetchannels" => (self.all_channels, self.channels) = Default::default(),
            b"allcommands" => self.commands = CommandSet::everything(),
            b"nocommands" => self.commands = CommandSet::default(),
            [b'~' | b'%', ..] if self.all_keys => return Err(RuleError::AfterAllKeys),
            [b'~', ..] => self.add_keys(Rights::all(), &rule[1..])?,
            [b'%', rest @ ..] => {
                let letters = memchr::memchr(b'~', rest).unwrap_or(rest.len());
                let rights = match &rest[..letters] {
                    b"r" => Rights::READ,
                    b"w" => Rights::WRITE,
                    b"rw" | b"wr" => Rights::all(),
                    _ => return Err(RuleError::Syntax),
                };
                self.add_keys(rights, rule.get(letters + 2..).unwrap_or_default())?;
            }
            [b'&', ..] if self.all_channels => return Err(RuleError::AfterAllChannels),
            [b'&', ..] => drop(self.channels.insert(rule[1..].to_vec(), compile(&rule[1..])?)),
            [b'+' | b'-', ..] if has_separator(rule) => return Err(RuleError::UnknownName),
            [sign @ (b'+' | b'-'), name @ ..] => self.commands.apply(*sign == b'+', name, table)?,
            _ => return Err(RuleError::Syntax),
        }
        Ok(())
    }

    fn add_keys(&mut self, rights: Rights, pattern: &[u8]) -> Result<(), RuleError> {
        self.keys.entry(pattern.to_vec()).or_insert((rights, compile(pattern)?)).0 |= rights;
        Ok(())
    }

    #[inline]
    pub(super) fn check<S>(&self, command: &Registered<S>, args: &Args<'_>) -> Result<(), Denial> {
        if !self.commands.allows(command, args) && !command.flags.contains(Flags::NO_AUTH) {
            return Err(Denial::Command);
        }
        let allows = |index, needed| self.allows_key(args.word(index), needed);
        if !self.all_keys
            && let Some(index) = subjects::refused_key(command, args, allows)
        {
            return Err(Denial::Key(index));
        }
        if !self.all_channels && command.flags.contains(Flags::PUBSUB) {
            let (mut channels, is_pattern) = subjects::channels(command, args);
            if let Some(index) =
                channels.find(|&at| !self.allows_channel(args.word(at), is_pattern))
            {
                return Err(Denial::Channel(index));
            }
        }
        Ok(())
    }

    #[inline]
    fn allows_key(&self, key: &[u8], needed: Rights) -> bool {
        self.keys.values().any(|(rights, pattern)| rights.contains(needed) && pattern.matches(key))
    }

    /// A subscription's pattern must be one of the selector's, letter for letter.
    pub(super) fn allows_channel(&self, name: &[u8], is_pattern: bool) -> bool {
        self.all_channels
            || match is_pattern {
                true => self.channels.contains_key(name),
                false => self.channels.values().any(|pattern| channel_matches(pattern, name)),
            }
    }

    pub(super) fn reads_every_key(&self) -> bool {
        self.all_keys || self.keys.get(&b"*"[..]).is_some_and(|any| any.0.contains(Rights::READ))
    }

    pub fn command_rules(&self) -> Vec<Vec<u8>> {
        self.commands.describe()
    }

    pub fn key_rules(&self) -> Vec<Vec<u8>> {
        let patterns = self.keys.iter().map(|(text, (rights, _))| {
            let prefix = match *rights {
                Rights::READ => "%R~",
                Rights::WRITE => "%W~",
                _ => "~",
            };
            [prefix.as_bytes(), text].concat()
        });
        if self.all_keys { vec![b"~*".to_vec()] } else { patterns.collect() }
    }

    pub fn channel_rules(&self) -> Vec<Vec<u8>> {
        let patterns = self.channels.keys().map(|text| [b"&", &text[..]].concat());
        if self.all_channels { vec![b"&*".to_vec()] } else { patterns.collect() }
    }

    /// Rules that give this selector, whatever `acl-pubsub-default` is.
    pub(super) fn describe(&self) -> Vec<Vec<u8>> {
        let mut rules = self.key_rules();
        // Nothing may follow `~*`, so `%R~* %W~* ~a` has to be spelled another way.
        if !self.all_keys && rules.len() > 1 {
            rules.iter_mut().filter(|rule| *rule == b"~*").for_each(|rule| *rule = b"%RW~*".into());
        }
        rules.extend((!self.all_channels).then(|| b"resetchannels".to_vec()));
        [rules, self.channel_rules(), self.command_rules()].concat()
    }
}
