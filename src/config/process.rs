//! The values that say how the process relates to the system.

use super::syntax::{Arity, Choice, Integer, Syntax, words};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Supervision {
    No,
    Systemd,
    Auto,
}

pub const SUPERVISIONS: Choice<Supervision> = Choice(&[
    ("systemd", Supervision::Systemd),
    ("auto", Supervision::Auto),
    ("no", Supervision::No),
]);

/// Each with its number in RFC 5424.
pub const SYSLOG_FACILITIES: Choice<u8> = Choice(&[
    ("user", 1),
    ("local0", 16),
    ("local1", 17),
    ("local2", 18),
    ("local3", 19),
    ("local4", 20),
    ("local5", 21),
    ("local6", 22),
    ("local7", 23),
]);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OomAdjustment {
    No,
    Relative,
    Absolute,
}

pub const OOM_ADJUSTMENTS: Choice<OomAdjustment> = Choice(&[
    ("no", OomAdjustment::No),
    ("yes", OomAdjustment::Relative),
    ("relative", OomAdjustment::Relative),
    ("absolute", OomAdjustment::Absolute),
]);

/// The scores of a master, a replica and a child process.
pub struct OomScores;

impl Syntax<[i32; 3]> for OomScores {
    const ARITY: Arity = Arity::Several;

    fn parse(&self, text: &[u8], _: &[i32; 3]) -> Result<[i32; 3], String> {
        let score = |word| {
            Integer(-2000, 2000).parse(word, &0).map_err(|_| {
                "Invalid oom-score-adj-values, elements must be between -2000 and 2000.".to_owned()
            })
        };
        match words(text)[..] {
            [master, replica, child] => Ok([score(master)?, score(replica)?, score(child)?]),
            _ => Err("wrong number of arguments".into()),
        }
    }

    fn print(&self, value: &[i32; 3]) -> Vec<u8> {
        value.map(|score| score.to_string()).join(" ").into()
    }

    fn describe(&self) -> String {
        "three numbers, -2000 to 2000".into()
    }
}

/// The least important kind of message that is logged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LogLevel {
    Debug,
    Verbose,
    Notice,
    Warning,
    Nothing,
}

pub const LOG_LEVELS: Choice<LogLevel> = Choice(&[
    ("debug", LogLevel::Debug),
    ("verbose", LogLevel::Verbose),
    ("notice", LogLevel::Notice),
    ("warning", LogLevel::Warning),
    ("nothing", LogLevel::Nothing),
]);
