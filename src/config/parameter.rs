//! What a row of the tables holds, and how rows are found, read and written.

use std::collections::BTreeMap;

use super::syntax::{self, Arity, Flag, Integer, Size, Syntax};
use super::{Config, live, unsupported, without_effect};

/// What `CONFIG` may do with a parameter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Mutable,
    StartUp,
    /// Only as `enable-protected-configs` allows, because a client could reach the host through it.
    Protected,
    /// A directive of files and arguments that `CONFIG` does not know.
    Hidden,
}

pub struct Parameter {
    /// The name and then its aliases, in lower case and separated by spaces.
    pub names: &'static str,
    pub access: Access,
    pub role: Role,
}

pub enum Role {
    Live(Field),
    WithoutEffect {
        kind: Kind,
        default: &'static str,
    },
    /// `off` lists the values that promise nothing, beginning with the default.
    Unsupported {
        kind: Kind,
        off: &'static [&'static str],
        reason: &'static str,
    },
}

/// The way to a typed field of [`Config`].
pub struct Field {
    pub summary: &'static str,
    pub arity: Arity,
    pub is_secret: bool,
    pub describe: fn() -> String,
    pub get: fn(&Config) -> Vec<u8>,
    pub set: fn(&mut Config, &[u8]) -> Result<(), String>,
}

/// The syntax of a value that is checked, but kept only as text.
#[derive(Clone, Copy)]
pub enum Kind {
    Flag,
    Integer(i64, i64),
    Size(i64, i64),
    /// Words separated by spaces, of which one is chosen.
    Choice(&'static str),
    Text,
    Words,
}

impl Kind {
    /// Checks `text` and spells it as `CONFIG GET` does.
    fn canonical(self, text: &[u8]) -> Result<Vec<u8>, String> {
        fn reprint<T: Default>(syntax: impl Syntax<T>, text: &[u8]) -> Result<Vec<u8>, String> {
            Ok(syntax.print(&syntax.parse(text, &T::default())?))
        }
        match self {
            Self::Flag => reprint(Flag, text),
            Self::Integer(min, max) => reprint::<i64>(Integer(min, max), text),
            Self::Size(min, max) => reprint::<i64>(Size(min, max), text),
            Self::Choice(words) => {
                let words = words.split(' ').map(|word| (word, word));
                syntax::choose(words, text).map(Vec::from)
            }
            Self::Text | Self::Words => Ok(text.to_vec()),
        }
    }
}

/// The values given to parameters that have no field of their own.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Remembered(BTreeMap<&'static str, Vec<u8>>);

impl Parameter {
    pub fn all() -> impl Iterator<Item = &'static Self> {
        live::PARAMETERS.iter().chain(unsupported::PARAMETERS).chain(without_effect::PARAMETERS)
    }

    /// Looks up a name or alias in any letter case, and also returns it in lower case.
    pub fn find(name: &[u8]) -> Option<(&'static str, &'static Self)> {
        Self::by_name().find(|(candidate, _)| name.eq_ignore_ascii_case(candidate.as_bytes()))
    }

    /// Every name and alias.
    pub fn by_name() -> impl Iterator<Item = (&'static str, &'static Self)> {
        Self::all().flat_map(|row| row.names.split(' ').map(move |name| (name, row)))
    }

    pub fn name(&self) -> &'static str {
        self.names.split_once(' ').map_or(self.names, |(name, _)| name)
    }

    pub const fn access(self, access: Access) -> Self {
        Self { access, ..self }
    }

    pub fn is_secret(&self) -> bool {
        match &self.role {
            Role::Live(field) => field.is_secret,
            Role::WithoutEffect { .. } | Role::Unsupported { .. } => false,
        }
    }

    pub fn arity(&self) -> Arity {
        match &self.role {
            Role::Live(field) => field.arity,
            Role::WithoutEffect { kind, .. } | Role::Unsupported { kind, .. } => match kind {
                Kind::Words => Arity::Several,
                _ => Arity::One,
            },
        }
    }

    pub fn get(&self, config: &Config) -> Vec<u8> {
        let default = match &self.role {
            Role::Live(field) => return (field.get)(config),
            Role::WithoutEffect { default, .. } => default,
            Role::Unsupported { off, .. } => off[0],
        };
        config.remembered.0.get(self.name()).cloned().unwrap_or_else(|| default.into())
    }

    /// Stores any well-formed value, as a later setting may still turn it off. The caller asks
    /// for the [`refusal`](Self::refusal) once the value is final.
    pub fn set(&self, config: &mut Config, text: &[u8]) -> Result<(), String> {
        match &self.role {
            Role::Live(field) => (field.set)(config, text),
            Role::WithoutEffect { kind, .. } | Role::Unsupported { kind, .. } => {
                config.remembered.0.insert(self.name(), kind.canonical(text)?);
                Ok(())
            }
        }
    }

    /// Why the server cannot run with the value that this parameter has in `config`, if so.
    pub fn refusal(&self, config: &Config) -> Option<String> {
        let Role::Unsupported { off, reason, .. } = self.role else { return None };
        let value = self.get(config);
        if off.iter().any(|off| value.eq_ignore_ascii_case(off.as_bytes())) {
            return None;
        }
        Some(match (self.access, off[0]) {
            (Access::Hidden, "") => format!("not supported: {reason}"),
            (_, off) => format!("not supported: {reason}; set it to {off:?}"),
        })
    }
}
