//! The values that describe syncing and stopping.

use super::syntax::{Arity, Choice, Syntax, words};

/// When the log is forced to the disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fsync {
    Always,
    EverySecond,
    Never,
}

pub const FSYNC_POLICIES: Choice<Fsync> =
    Choice(&[("everysec", Fsync::EverySecond), ("always", Fsync::Always), ("no", Fsync::Never)]);

/// The options of `SHUTDOWN`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ShutdownOptions {
    pub save: bool,
    pub nosave: bool,
    /// Do not wait for replicas.
    pub now: bool,
    /// Stop even if the data cannot be saved.
    pub force: bool,
}

impl ShutdownOptions {
    fn by_name(&mut self) -> [(&'static str, &mut bool); 4] {
        let Self { save, nosave, now, force } = self;
        [("save", save), ("nosave", nosave), ("now", now), ("force", force)]
    }

    /// Turns on the option that `word` names, and says whether it names one.
    pub fn add(&mut self, word: &[u8]) -> bool {
        let named =
            self.by_name().into_iter().find(|(name, _)| word.eq_ignore_ascii_case(name.as_bytes()));
        named.map(|(_, option)| *option = true).is_some()
    }
}

pub struct ShutdownWords;

impl Syntax<ShutdownOptions> for ShutdownWords {
    const ARITY: Arity = Arity::Several;

    fn parse(&self, text: &[u8], _: &ShutdownOptions) -> Result<ShutdownOptions, String> {
        let mut options = ShutdownOptions::default();
        if !words(text)
            .iter()
            .all(|word| options.add(word) || word.eq_ignore_ascii_case(b"default"))
        {
            Err("argument(s) must be one of the following: default, save, nosave, now, force"
                .into())
        } else if options.save && options.nosave {
            Err("shutdown options SAVE and NOSAVE can't be used simultaneously".into())
        } else {
            Ok(options)
        }
    }

    fn print(&self, value: &ShutdownOptions) -> Vec<u8> {
        let mut value = *value;
        let set: Vec<_> =
            value.by_name().into_iter().filter(|(_, on)| **on).map(|(name, _)| name).collect();
        if set.is_empty() { "default".into() } else { set.join(" ").into() }
    }

    fn describe(&self) -> String {
        "`default`, or any of `save`, `nosave`, `now`, `force`".into()
    }
}
