//! A user: passwords and selectors, and the rules that change them.

use sha2::{Digest, Sha256};
use subtle::{Choice, ConstantTimeEq};

use super::selector::has_separator;
use super::{AclError, DEFAULT_USER, Denial, RuleError, Selector};
use crate::engine::{Args, CommandTable, Registered};

type Hash = [u8; 32];

#[derive(Clone)]
pub struct User {
    pub name: Vec<u8>,
    pub(super) is_enabled: bool,
    /// Any password will do.
    pub(super) is_passwordless: bool,
    /// Only remembered: Ruddle checks every payload.
    skips_sanitizing: bool,
    passwords: Vec<Hash>,
    pub root: Selector,
    pub selectors: Vec<Selector>,
}

/// Leaves the password hashes out.
impl std::fmt::Debug for User {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "User({})", self.name.escape_ascii())
    }
}

/// What rules are read against.
pub struct Dialect<S: 'static> {
    /// With the commands' original names.
    pub table: &'static CommandTable<S>,
    /// Whether a new selector starts with every channel.
    pub all_channels: bool,
}

/// A rule that cannot be applied.
pub struct BadRule {
    /// Of its first word.
    pub index: usize,
    pub rule: Vec<u8>,
    pub error: RuleError,
}

fn hash(password: &[u8]) -> Hash {
    Sha256::digest(password).into()
}

fn parse_hash(digits: &[u8]) -> Result<Hash, RuleError> {
    let mut hash = Hash::default();
    let is_valid = !digits.iter().any(u8::is_ascii_uppercase)
        && hex::decode_to_slice(digits, &mut hash).is_ok();
    if is_valid { Ok(hash) } else { Err(RuleError::BadHash) }
}

/// Joins the words of each selector into one rule, and gives each rule its first word's index.
fn join_selectors(words: &[&[u8]]) -> Result<Vec<(usize, Vec<u8>)>, BadRule> {
    let (mut rules, mut index) = (Vec::new(), 0);
    while let Some(word) = words.get(index) {
        let mut last = index;
        if word.starts_with(b"(") {
            let unmatched = || BadRule { index, rule: word.to_vec(), error: RuleError::Unmatched };
            last += words[index..]
                .iter()
                .position(|word| word.ends_with(b")"))
                .ok_or_else(unmatched)?;
        }
        rules.push((index, words[index..=last].join(&b' ')));
        index = last + 1;
    }
    Ok(rules)
}

impl User {
    /// One who is off and may do nothing.
    pub(super) fn blank(name: &[u8], all_channels: bool) -> Self {
        Self {
            name: name.to_vec(),
            is_enabled: false,
            is_passwordless: false,
            skips_sanitizing: false,
            passwords: Vec::new(),
            root: Selector::new(all_channels),
            selectors: Vec::new(),
        }
    }

    pub(super) fn check_name(name: &[u8]) -> Result<(), AclError> {
        match name {
            [] => Err(AclError::EmptyName),
            _ if has_separator(name) => Err(AclError::BadName),
            _ => Ok(()),
        }
    }

    /// The default user, before any rule.
    pub(super) fn initial(requirepass: &[u8]) -> Self {
        let blank = Self::blank(DEFAULT_USER, true);
        Self { is_enabled: true, root: Selector::unrestricted(), ..blank }.with_only(requirepass)
    }

    /// With this one password or, if it is empty, with no need for one.
    pub(super) fn with_only(self, password: &[u8]) -> Self {
        let passwords = if password.is_empty() { Vec::new() } else { vec![hash(password)] };
        Self { is_passwordless: password.is_empty(), passwords, ..self }
    }

    pub(super) fn with_rules<S>(
        mut self,
        words: &[&[u8]],
        dialect: &Dialect<S>,
    ) -> Result<Self, BadRule> {
        for (index, rule) in join_selectors(words)? {
            self.apply(&rule, dialect).map_err(|error| BadRule { index, rule, error })?;
        }
        Ok(self)
    }

    fn apply<S>(&mut self, rule: &[u8], dialect: &Dialect<S>) -> Result<(), RuleError> {
        match (&rule.to_ascii_lowercase()[..], rule) {
            (b"", _) => {}
            (b"on", _) => self.is_enabled = true,
            (b"off", _) => self.is_enabled = false,
            (b"sanitize-payload", _) => self.skips_sanitizing = false,
            (b"skip-sanitize-payload", _) => self.skips_sanitizing = true,
            (b"nopass", _) => (self.is_passwordless, self.passwords) = (true, Vec::new()),
            (b"resetpass", _) => (self.is_passwordless, self.passwords) = (false, Vec::new()),
            (b"clearselectors", _) => self.selectors.clear(),
            (b"reset", _) => *self = Self::blank(&self.name, dialect.all_channels),
            (_, [b'>', password @ ..]) => self.add_password(hash(password)),
            (_, [b'#', digits @ ..]) => self.add_password(parse_hash(digits)?),
            (_, [b'<', password @ ..]) => self.remove_password(hash(password))?,
            (_, [b'!', digits @ ..]) => self.remove_password(parse_hash(digits)?)?,
            (_, [b'(', rules @ .., b')']) => {
                let mut selector = Selector::new(dialect.all_channels);
                for rule in rules.split(u8::is_ascii_whitespace).filter(|rule| !rule.is_empty()) {
                    // Once saved, it would be read as the end of the selector.
                    if rule.ends_with(b")") {
                        return Err(RuleError::Syntax);
                    }
                    selector.apply(rule, dialect.table)?;
                }
                self.selectors.push(selector);
            }
            _ => self.root.apply(rule, dialect.table)?,
        }
        Ok(())
    }

    fn add_password(&mut self, hash: Hash) {
        self.is_passwordless = false;
        if !self.passwords.contains(&hash) {
            self.passwords.push(hash);
        }
    }

    fn remove_password(&mut self, hash: Hash) -> Result<(), RuleError> {
        let index = self.passwords.iter().position(|own| *own == hash);
        self.passwords.remove(index.ok_or(RuleError::NoSuchPassword)?);
        Ok(())
    }

    /// The password is hashed even if there is no such user, and compared with every hash in full.
    pub(super) fn accepts(user: Option<&Self>, password: &[u8]) -> bool {
        let given = std::hint::black_box(hash(password));
        user.is_some_and(|user| {
            let fits = |any: Choice, own: &Hash| any | own[..].ct_eq(&given[..]);
            let fits = bool::from(user.passwords.iter().fold(Choice::from(0), fits));
            user.is_enabled & (user.is_passwordless | fits)
        })
    }

    pub(super) fn every_selector(&self) -> impl Iterator<Item = &Selector> {
        std::iter::once(&self.root).chain(&self.selectors)
    }

    /// A request needs one selector that allows all of it.
    #[inline]
    pub fn check<S>(&self, command: &Registered<S>, args: &Args<'_>) -> Result<(), Denial> {
        let Err(mut denial) = self.root.check(command, args) else { return Ok(()) };
        for selector in &self.selectors {
            let Err(another) = selector.check(command, args) else { return Ok(()) };
            denial = denial.max(another);
        }
        Err(denial)
    }

    pub fn flags(&self) -> Vec<&'static str> {
        let mut flags = vec![if self.is_enabled { "on" } else { "off" }];
        flags.extend(self.is_passwordless.then_some("nopass"));
        flags.push(if self.skips_sanitizing {
            "skip-sanitize-payload"
        } else {
            "sanitize-payload"
        });
        flags
    }

    pub fn password_hashes(&self) -> impl ExactSizeIterator<Item = String> {
        self.passwords.iter().map(hex::encode)
    }

    /// The words of a `user` line that gives this user, beginning with `user`.
    pub fn describe(&self) -> Vec<Vec<u8>> {
        let mut words = vec![b"user".to_vec(), self.name.clone()];
        words.extend(self.flags().into_iter().map(Vec::from));
        words.extend(self.password_hashes().map(|hash| format!("#{hash}").into_bytes()));
        words.extend(self.root.describe());
        for selector in &self.selectors {
            let rules = [b"(", &selector.describe().join(&b' ')[..], b")"].concat();
            words.extend(rules.split(|&byte| byte == b' ').map(<[u8]>::to_vec));
        }
        words
    }
}
