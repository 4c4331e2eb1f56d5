//! The `#!` line of a script or library, and the flags that scripts declare.

use crate::engine::{CmdResult, ScriptError, quoted};
use crate::text::words;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct ScriptFlags: u8 {
        const NO_WRITES = 1 << 0;
        const ALLOW_OOM = 1 << 1;
        const ALLOW_STALE = 1 << 2;
        const NO_CLUSTER = 1 << 3;
        const ALLOW_CROSS_SLOT_KEYS = 1 << 4;
    }
}

impl ScriptFlags {
    /// Every flag, with the name that scripts know it by.
    pub fn named() -> impl Iterator<Item = (String, Self)> + Clone {
        let flags = <Self as bitflags::Flags>::FLAGS.iter();
        flags.map(|flag| (flag.name().to_ascii_lowercase().replace('_', "-"), *flag.value()))
    }
}

type Words = Vec<Vec<u8>>;

/// The words of the first line, if they are well quoted, and the code from its line break on.
fn split(source: &[u8]) -> Option<(Option<Words>, &[u8])> {
    let (line, code) = source.split_at(memchr::memchr(b'\n', source)?);
    Some((words::split(line).ok(), code))
}

/// A script's flags, if it has a header, and its code.
pub fn of_script(source: &[u8]) -> CmdResult<(Option<ScriptFlags>, &[u8])> {
    if !source.starts_with(b"#!") {
        return Ok((None, source));
    }
    let (words, code) = split(source).ok_or(ScriptError::BadShebang("script"))?;
    let words = words.ok_or(ScriptError::BadShebang("engine in script"))?;
    if words[0] != b"#!lua" {
        return Err(ScriptError::ShebangEngine(quoted(&words[0])).into());
    }
    let mut flags = ScriptFlags::empty();
    for word in &words[1..] {
        let names =
            word.strip_prefix(b"flags=").ok_or_else(|| ScriptError::ShebangOption(quoted(word)))?;
        for name in names.split(|&byte| byte == b',').filter(|_| !names.is_empty()) {
            let known = ScriptFlags::named().find(|(known, _)| known.as_bytes() == name);
            flags |= known.ok_or_else(|| ScriptError::ShebangFlag(quoted(name)))?.1;
        }
    }
    Ok((Some(flags), code))
}

/// A library's name and its code.
pub fn of_library(source: &[u8]) -> CmdResult<(Vec<u8>, &[u8])> {
    if !source.starts_with(b"#!") {
        return Err(ScriptError::NoMetadata.into());
    }
    let Some((Some(words), code)) = split(source) else {
        return Err(ScriptError::BadMetadata.into());
    };
    let mut name = None;
    for word in &words[1..] {
        let pair = word.split_at_checked(b"name=".len());
        let Some((_, value)) = pair.filter(|(key, _)| key.eq_ignore_ascii_case(b"name=")) else {
            return Err(ScriptError::BadMetadataValue(quoted(word)).into());
        };
        if name.replace(value).is_some() {
            return Err(ScriptError::LibraryNamedTwice.into());
        }
    }
    let (name, engine) = (name.ok_or(ScriptError::LibraryUnnamed)?, &words[0][2..]);
    if name.is_empty() || !name.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_') {
        Err(ScriptError::BadLibraryName.into())
    } else if !engine.eq_ignore_ascii_case(b"lua") {
        Err(ScriptError::NoSuchEngine(quoted(engine)).into())
    } else {
        Ok((name.to_vec(), code))
    }
}
