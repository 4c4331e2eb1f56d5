//! `CONFIG GET` and `CONFIG SET`.

use super::Config;
use super::parameter::{Access, Parameter};

/// Why `CONFIG SET` changed nothing. It displays as Redis's error, without the leading `ERR `.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SetError {
    #[error("Unknown option or number of arguments for CONFIG SET - '{0}'")]
    Unknown(String),
    #[error("CONFIG SET failed (possibly related to argument '{name}') - {reason}")]
    Refused { name: String, reason: String },
}

/// An unknown name is echoed up to this many bytes.
const MAX_ECHO: usize = 128;

impl Config {
    /// Every name and alias, with its value as `CONFIG GET` prints it.
    pub fn parameters(&self) -> impl Iterator<Item = (&'static str, Vec<u8>)> {
        Parameter::by_name()
            .filter(|(_, parameter)| parameter.access != Access::Hidden)
            .map(|(name, parameter)| (name, parameter.get(self)))
    }

    /// Whether `name` is that of a parameter that holds a password or the like.
    pub fn is_secret(name: &[u8]) -> bool {
        Parameter::find(name).is_some_and(|(_, parameter)| parameter.is_secret())
    }

    /// The main name of the parameter that has this name or alias.
    pub fn main_name(name: &[u8]) -> Option<&'static str> {
        Parameter::find(name).map(|(_, parameter)| parameter.name())
    }

    fn asks_for_protected_changes(&self) -> bool {
        Parameter::find(b"enable-protected-configs").is_some_and(|(_, row)| row.get(self) != b"no")
    }

    /// Applies pairs of name and value to a copy, all or nothing.
    ///
    /// Also returns the parameters whose value is now different, under their main names.
    pub fn with_changes(
        &self,
        pairs: &[(&[u8], &[u8])],
    ) -> Result<(Config, Vec<&'static str>), SetError> {
        // Redis judges every name before any value.
        let mut targets: Vec<(&str, &Parameter)> = Vec::new();
        for (given, _) in pairs {
            let echo = || String::from_utf8_lossy(&given[..given.len().min(MAX_ECHO)]).into_owned();
            let Some((name, parameter)) = Parameter::find(given) else {
                return Err(SetError::Unknown(echo()));
            };
            let reason = match parameter.access {
                Access::Hidden => return Err(SetError::Unknown(echo())),
                Access::StartUp => "can't set immutable config",
                Access::Protected if self.asks_for_protected_changes() => {
                    "Ruddle cannot move its data files while it runs; restart it with the new value"
                }
                Access::Protected => "can't set protected config",
                _ if targets.iter().any(|(earlier, _)| *earlier == name) => "duplicate parameter",
                Access::Mutable => {
                    targets.push((name, parameter));
                    continue;
                }
            };
            return Err(SetError::Refused { name: echo(), reason: reason.into() });
        }

        let mut config = self.clone();
        for (&(name, parameter), (_, value)) in targets.iter().zip(pairs) {
            let refused = |reason| SetError::Refused { name: name.into(), reason };
            parameter.set(&mut config, value).map_err(refused)?;
            if let Some(reason) = parameter.refusal(&config) {
                return Err(refused(reason));
            }
        }

        let mut changed = Vec::new();
        for (_, parameter) in targets {
            if parameter.get(self) != parameter.get(&config) && !changed.contains(&parameter.name())
            {
                changed.push(parameter.name());
            }
        }
        Ok((config, changed))
    }
}
