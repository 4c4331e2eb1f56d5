//! `CONFIG REWRITE`: the least edit that makes the file load as the running configuration.
//!
//! The text is loaded as at start-up, includes and all, and only the parameters that come out
//! differently are written. So nothing here needs to know what overrides or implies what.

mod document;
#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

use self::document::Document;
use super::load::{self, INCLUDE, RENAME, USER};
use super::parameter::Parameter;
use super::syntax::Arity;
use super::{Config, Directive, FileAccess, read_text, replace_file};
use crate::text::words;

type Words = Vec<Vec<u8>>;

/// The users that belong in the file.
pub struct Users<'a> {
    /// Each as its name and rules.
    pub wanted: Vec<Words>,
    /// Whether a name and rules, however spelled, describe a user as it is now.
    pub is_current: &'a dyn Fn(&[Vec<u8>]) -> bool,
}

pub fn rewrite(path: &Path, config: &Config, users: &Users<'_>) -> io::Result<()> {
    let old = match fs::metadata(path) {
        Ok(file) if file.is_file() => File::open(path).and_then(read_text)?,
        Ok(_) => return Err(io::Error::other("it is not a regular file")),
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        Err(error) => return Err(error),
    };
    let reload = |document: &Document| load::reread(&document.text(), path, &config.started_in);
    let mut document = Document::parse(&old);
    write_parameters(&mut document, config, reload)?;
    write_users(&mut document, users, reload)?;
    let renames = reload(&document).renames;
    for Directive { values, .. } in &config.renames {
        if !renames.iter().any(|line| line.values == *values) {
            document.append(spell(RENAME, values));
        }
    }
    // This refuses a text that is too long to be loaded.
    replace_file(path, &read_text(&document.text()[..])?, FileAccess::Kept)
}

fn write_parameters(
    document: &mut Document,
    config: &Config,
    reload: impl Fn(&Document) -> Config,
) -> io::Result<()> {
    let stale = |document: &Document| -> Vec<&'static Parameter> {
        let loaded = reload(document);
        let lacks_appendonly = config.appendonly_given && !loaded.appendonly_given;
        let differs = |parameter: &&Parameter| match parameter.name() {
            "appendonly" if lacks_appendonly => true,
            "dir" => loaded.dir != config.started_in.join(&config.dir),
            _ => parameter.get(&loaded) != parameter.get(config),
        };
        let mut stale: Vec<_> = Parameter::all().filter(differs).collect();
        // Its default follows `save`, so it can be judged only once that is right.
        if stale.iter().any(|parameter| parameter.name() == "save") {
            stale.retain(|parameter| parameter.name() != "appendonly");
        }
        stale
    };
    // An include starts from the `dir` before it, which therefore has to stay.
    let has_includes = document.has(|line| is_named(line, INCLUDE));
    let is_pinned = |parameter: &Parameter| has_includes && parameter.name() == "dir";
    let defaults = Config::default();

    // In place, as far as that goes.
    for parameter in stale(document).into_iter().filter(|parameter| !is_pinned(parameter)) {
        let value = parameter.get(config);
        let is_needless = value.is_empty() && parameter.get(&defaults).is_empty();
        let line = (!is_needless).then(|| setting(parameter, &value));
        document.replace(|line| is_named(line, parameter.names), line);
    }
    // At the end, for what an include overrides, and then for what those lines change in turn.
    for _ in 0..2 {
        for parameter in stale(document) {
            let value = parameter.get(config);
            let adds_up = parameter.arity() == Arity::Accumulated && !value.is_empty();
            if !is_pinned(parameter) {
                document.replace(|line| is_named(line, parameter.names), None);
            }
            if adds_up {
                document.append(setting(parameter, b""));
            }
            document.append(setting(parameter, &value));
        }
    }
    match stale(document).first() {
        Some(parameter) => Err(io::Error::other(format!("'{}' would not load", parameter.name()))),
        None => Ok(()),
    }
}

fn write_users(
    document: &mut Document,
    users: &Users<'_>,
    reload: impl Fn(&Document) -> Config,
) -> io::Result<()> {
    let is_outdated = |line: &[Vec<u8>]| is_named(line, USER) && !(users.is_current)(&line[1..]);
    for user in &users.wanted {
        let is_its = |line: &[Vec<u8>]| line.get(1) == user.first() && is_outdated(line);
        if document.has(is_its) {
            document.replace(is_its, Some(spell(USER, user)));
        }
    }
    document.replace(is_outdated, None);
    let declared = reload(document).users;
    // A user can be declared only once, so no line here could override that one.
    if let Some(line) = declared.iter().find(|line| !(users.is_current)(&line.values)) {
        let place = &line.place;
        return Err(io::Error::other(format!(
            "the user that is included from {place} has changed"
        )));
    }
    for user in &users.wanted {
        if !declared.iter().any(|line| line.values.first() == user.first()) {
            document.append(spell(USER, user));
        }
    }
    Ok(())
}

/// `names` are separated by spaces.
fn is_named(line: &[Vec<u8>], names: &str) -> bool {
    names.split(' ').any(|name| line[0].eq_ignore_ascii_case(name.as_bytes()))
}

fn setting(parameter: &Parameter, value: &[u8]) -> Vec<u8> {
    let values = match parameter.arity() {
        Arity::One => vec![value.to_vec()],
        _ if value.is_empty() || value.contains(&b' ') => {
            value.split(|&byte| byte == b' ').map(Vec::from).collect()
        }
        // A lone word in the place of several is split again when it is loaded.
        _ => vec![quoted(value)],
    };
    spell(parameter.name(), &values)
}

fn spell(name: &str, values: &[Vec<u8>]) -> Vec<u8> {
    let words = [name.into()].into_iter().chain(values.iter().map(|value| quoted(value)));
    words.collect::<Words>().join(&b' ')
}

fn quoted(word: &[u8]) -> Vec<u8> {
    let is_plain = |byte: &u8| byte.is_ascii_graphic() && !b"\"'\\".contains(byte);
    if !word.is_empty() && word.iter().all(is_plain) {
        return word.to_vec();
    }
    let mut quoted = Vec::new();
    words::quote(word, &mut quoted);
    quoted
}
