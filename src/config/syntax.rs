//! The ways in which a parameter's value is spelled.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use crate::text::integer;

/// The largest C `int`, which bounds many of Redis's parameters.
pub const INT_MAX: i64 = i32::MAX as i64;
pub const MB: i64 = 1 << 20;

/// How many words a setting takes at start-up. `CONFIG SET` always passes one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arity {
    One,
    /// One or more, which the syntax sees joined by spaces.
    Several,
    /// Like `Several`, but each setting adds to the earlier ones, and an empty one clears them.
    /// The first replaces the default.
    Accumulated,
}

/// A way to read and print values of type `T`.
pub trait Syntax<T> {
    const ARITY: Arity = Arity::One;
    const IS_SECRET: bool = false;

    /// Reads `text`. Only a syntax that amends a value looks at the `current` one.
    ///
    /// The error is in Redis's words, and never quotes the text, which may be a password.
    fn parse(&self, text: &[u8], current: &T) -> Result<T, String>;

    /// Prints a value as `CONFIG GET` does.
    fn print(&self, value: &T) -> Vec<u8>;

    /// Says what is accepted, in Markdown.
    fn describe(&self) -> String;
}

/// The arity of a syntax that is given as an expression.
pub const fn arity<T, S: Syntax<T>>(_: &S) -> Arity {
    S::ARITY
}

pub const fn is_secret<T, S: Syntax<T>>(_: &S) -> bool {
    S::IS_SECRET
}

/// Another syntax, for a value that the slow log must not show.
pub struct Secret<S>(pub S);

impl<T, S: Syntax<T>> Syntax<T> for Secret<S> {
    const ARITY: Arity = S::ARITY;
    const IS_SECRET: bool = true;

    fn parse(&self, text: &[u8], current: &T) -> Result<T, String> {
        self.0.parse(text, current)
    }

    fn print(&self, value: &T) -> Vec<u8> {
        self.0.print(value)
    }

    fn describe(&self) -> String {
        self.0.describe()
    }
}

/// `yes` or `no`.
pub struct Flag;

impl Syntax<bool> for Flag {
    fn parse(&self, text: &[u8], _: &bool) -> Result<bool, String> {
        Choice(&[("yes", true), ("no", false)])
            .parse(text, &false)
            .map_err(|_| "argument must be 'yes' or 'no'".into())
    }

    fn print(&self, value: &bool) -> Vec<u8> {
        if *value { "yes" } else { "no" }.into()
    }

    fn describe(&self) -> String {
        "`yes`, `no`".into()
    }
}

/// A decimal integer between two inclusive bounds.
pub struct Integer(pub i64, pub i64);

impl Integer {
    fn check<T: TryFrom<i128>>(&self, number: i128) -> Result<T, String> {
        let Self(min, max) = *self;
        T::try_from(number)
            .ok()
            .filter(|_| (min.into()..=max.into()).contains(&number))
            .ok_or_else(|| format!("argument must be between {min} and {max} inclusive"))
    }

    fn bounds(&self) -> String {
        match *self {
            Self(min, i64::MAX) => format!("{min} or more"),
            Self(min, max) => format!("{min} to {max}"),
        }
    }
}

impl<T: TryFrom<i128> + ToString> Syntax<T> for Integer {
    fn parse(&self, text: &[u8], _: &T) -> Result<T, String> {
        let number = integer::parse(text).ok_or("argument couldn't be parsed into an integer")?;
        self.check(number.into())
    }

    fn print(&self, value: &T) -> Vec<u8> {
        value.to_string().into()
    }

    fn describe(&self) -> String {
        self.bounds()
    }
}

/// A number of bytes with an optional unit, between two inclusive bounds.
pub struct Size(pub i64, pub i64);

impl<T: TryFrom<i128> + ToString> Syntax<T> for Size {
    fn parse(&self, text: &[u8], _: &T) -> Result<T, String> {
        const NOT_A_SIZE: &str = "argument must be a memory value";
        let (digits, unit) = text.split_at(text.iter().take_while(|b| b.is_ascii_digit()).count());
        let unit: i128 = match &unit.to_ascii_lowercase()[..] {
            _ if digits.is_empty() => return Err(NOT_A_SIZE.into()),
            b"" | b"b" => 1,
            b"k" => 1_000,
            b"kb" => 1 << 10,
            b"m" => 1_000_000,
            b"mb" => 1 << 20,
            b"g" => 1_000_000_000,
            b"gb" => 1 << 30,
            _ => return Err(NOT_A_SIZE.into()),
        };
        let count = digits.iter().fold(0i128, |count, digit| {
            count.saturating_mul(10).saturating_add((digit - b'0').into())
        });
        Integer(self.0, self.1).check(count.saturating_mul(unit))
    }

    fn print(&self, value: &T) -> Vec<u8> {
        value.to_string().into()
    }

    fn describe(&self) -> String {
        format!("size, {}", Integer(self.0, self.1).bounds())
    }
}

/// File permission bits in octal.
pub struct Permissions;

impl Syntax<u32> for Permissions {
    fn parse(&self, text: &[u8], _: &u32) -> Result<u32, String> {
        match u32::from_str_radix(&String::from_utf8_lossy(text), 8) {
            Ok(bits @ ..=0o777) => Ok(bits),
            Ok(_) => Err("argument must be between 0 and 777 inclusive".into()),
            Err(_) => Err("argument couldn't be parsed as an octal number".into()),
        }
    }

    fn print(&self, value: &u32) -> Vec<u8> {
        format!("{value:o}").into()
    }

    fn describe(&self) -> String {
        "octal, 0 to 777".into()
    }
}

/// One of a list of words, in any letter case, each with the value that it stands for.
pub struct Choice<T: 'static>(pub &'static [(&'static str, T)]);

impl<T: Copy + PartialEq> Syntax<T> for Choice<T> {
    fn parse(&self, text: &[u8], _: &T) -> Result<T, String> {
        choose(self.0.iter().copied(), text)
    }

    fn print(&self, value: &T) -> Vec<u8> {
        let chosen = self.0.iter().find(|(_, candidate)| candidate == value);
        chosen.expect("a choice lists every value of its type").0.into()
    }

    fn describe(&self) -> String {
        self.0.iter().map(|(word, _)| format!("`{word}`")).collect::<Vec<_>>().join(", ")
    }
}

/// The value that goes with the word `text`, in any letter case.
pub fn choose<'a, T>(
    choices: impl Iterator<Item = (&'a str, T)> + Clone,
    text: &[u8],
) -> Result<T, String> {
    let chosen = choices.clone().find(|(word, _)| text.eq_ignore_ascii_case(word.as_bytes()));
    chosen.map(|(_, value)| value).ok_or_else(|| {
        let words = choices.map(|(word, _)| word).collect::<Vec<_>>().join(", ");
        format!("argument(s) must be one of the following: {words}")
    })
}

/// Any bytes.
pub struct Text;

impl Syntax<Vec<u8>> for Text {
    fn parse(&self, text: &[u8], _: &Vec<u8>) -> Result<Vec<u8>, String> {
        Ok(text.to_vec())
    }

    fn print(&self, value: &Vec<u8>) -> Vec<u8> {
        value.clone()
    }

    fn describe(&self) -> String {
        "text".into()
    }
}

/// A path, or the empty string for none.
pub struct OptionalPath;

impl Syntax<Option<PathBuf>> for OptionalPath {
    fn parse(&self, text: &[u8], _: &Option<PathBuf>) -> Result<Option<PathBuf>, String> {
        if text.is_empty() { Ok(None) } else { path(text).map(Some) }
    }

    fn print(&self, value: &Option<PathBuf>) -> Vec<u8> {
        value.as_ref().map_or(Vec::new(), |path| path.as_os_str().as_bytes().to_vec())
    }

    fn describe(&self) -> String {
        "path, or `\"\"`".into()
    }
}

pub struct FilePath;

impl Syntax<PathBuf> for FilePath {
    fn parse(&self, text: &[u8], _: &PathBuf) -> Result<PathBuf, String> {
        path(text)
    }

    fn print(&self, value: &PathBuf) -> Vec<u8> {
        FileName.print(value)
    }

    fn describe(&self) -> String {
        "path".into()
    }
}

/// The name of an entry of the working directory.
pub struct FileName;

impl Syntax<PathBuf> for FileName {
    fn parse(&self, text: &[u8], _: &PathBuf) -> Result<PathBuf, String> {
        if matches!(text, b"." | b"..") || text.iter().any(|byte| b"/\\".contains(byte)) {
            return Err("argument must be a name, not a path; 'dir' sets the directory".into());
        }
        path(text)
    }

    fn print(&self, value: &PathBuf) -> Vec<u8> {
        value.as_os_str().as_bytes().to_vec()
    }

    fn describe(&self) -> String {
        "name without a directory".into()
    }
}

/// A directory that exists. As with `cd`, a relative one starts from the current value.
pub struct Directory;

impl Syntax<PathBuf> for Directory {
    fn parse(&self, text: &[u8], current: &PathBuf) -> Result<PathBuf, String> {
        let directory = current.join(path(text)?);
        // The trailing dot makes the system refuse anything but a directory.
        let resolved = directory.join(".").canonicalize();
        resolved.map_err(|error| format!("cannot use {directory:?}: {error}"))
    }

    fn print(&self, value: &PathBuf) -> Vec<u8> {
        FileName.print(value)
    }

    fn describe(&self) -> String {
        "existing directory".into()
    }
}

pub fn path(text: &[u8]) -> Result<PathBuf, String> {
    if text.is_empty() {
        Err("argument can't be empty".into())
    } else if text.contains(&0) {
        Err("a path can't hold a NUL byte".into())
    } else {
        Ok(OsStr::from_bytes(text).into())
    }
}

/// Pairs of seconds and changes: a snapshot is due when both halves of a pair have passed.
pub struct SavePoints;

impl Syntax<Vec<(u64, u64)>> for SavePoints {
    const ARITY: Arity = Arity::Accumulated;

    fn parse(&self, text: &[u8], _: &Vec<(u64, u64)>) -> Result<Vec<(u64, u64)>, String> {
        let number = |word, min| Integer(min, i64::MAX).parse(word, &0).ok();
        let point = |pair: &[_]| match *pair {
            [seconds, changes] => number(seconds, 1).zip(number(changes, 0)),
            _ => None,
        };
        let points: Option<_> = words(text).chunks(2).map(point).collect();
        points.ok_or_else(|| "Invalid save parameters".into())
    }

    fn print(&self, value: &Vec<(u64, u64)>) -> Vec<u8> {
        let points = value.iter().map(|(seconds, changes)| format!("{seconds} {changes}"));
        points.collect::<Vec<_>>().join(" ").into()
    }

    fn describe(&self) -> String {
        "`seconds changes` ..., or `\"\"`".into()
    }
}

/// The words of a value that has several, of which the empty string has none.
pub fn words(text: &[u8]) -> Vec<&[u8]> {
    if text.is_empty() { Vec::new() } else { text.split(|&byte| byte == b' ').collect() }
}
