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

    /// Why the data files cannot move from where `self` has them to where `next` has.
    fn obstacle_to_moving(&self, next: &Config) -> Option<SetError> {
        let name = match (self.dir != next.dir, self.dbfilename != next.dbfilename) {
            (true, _) => "dir",
            (_, true) => "dbfilename",
            _ => return None,
        };
        let reason = if self.appendonly || next.appendonly {
            "the data files can move only while 'appendonly' is off"
        } else if self.cluster_enabled && name == "dir" {
            "the node file cannot move; restart with the new value"
        } else {
            return None;
        };
        Some(SetError::Refused { name: name.into(), reason: reason.into() })
    }

    /// Applies pairs of name and value to a copy, all or nothing, for a client that may be local.
    ///
    /// Also returns the parameters whose value is now different, under their main names.
    pub fn with_changes(
        &self,
        pairs: &[(&[u8], &[u8])],
        is_local: bool,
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
                Access::Protected if !self.enable_protected_configs.admits(is_local) => {
                    "can't set protected config"
                }
                _ if targets.iter().any(|(earlier, _)| *earlier == name) => "duplicate parameter",
                Access::Mutable | Access::Protected => {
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
        if let Some(obstacle) = self.obstacle_to_moving(&config) {
            return Err(obstacle);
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
