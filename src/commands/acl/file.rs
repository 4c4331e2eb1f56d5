//! Where users are kept: the `aclfile`, or `user` lines of the configuration.

use std::fs::File;
use std::path::{Path, PathBuf};

use crate::commands::Engine;
use crate::commands::connection::describe_client;
use crate::commands::prelude::*;
use crate::config::{self, Directive};
use crate::engine::acl::AclError;

/// Puts the configured users in force, before any client connects.
pub fn set_up_users(engine: &mut Engine) -> Result<(), String> {
    engine.access.describe_client = describe_client;
    let lines = match (path_of(engine), &engine.config().users[..]) {
        (Ok(_), [line, ..]) => {
            return Err(format!("{}: 'user' lines cannot be combined with 'aclfile'", line.place));
        }
        (Ok(path), []) => read(&path)?,
        (Err(_), lines) => lines.to_vec(),
    };
    engine.load_users(&lines)
}

fn path_of(engine: &Engine) -> Result<PathBuf, AclError> {
    let config = engine.config();
    Ok(config.dir.join(config.aclfile.as_ref().ok_or(AclError::NoFile)?))
}

/// Unlike in a config file, quotes and backslashes stand for themselves.
fn read(path: &Path) -> Result<Vec<Directive>, String> {
    let text = File::open(path).and_then(config::read_text);
    let text = text.map_err(|error| format!("cannot read {path:?}: {error}"))?;
    let mut lines = Vec::new();
    for line in config::significant_lines(&text, &path.to_string_lossy()) {
        let (place, line) = line.map_err(|error| error.to_string())?;
        let mut words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        if !words.next().is_some_and(|word| word.eq_ignore_ascii_case(b"user")) {
            return Err(format!("{place}: a line should start with the word 'user'"));
        }
        lines.push(Directive { place, values: words.map(<[u8]>::to_vec).collect() });
    }
    Ok(lines)
}

pub fn load(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    let lines = read(&path_of(cx.engine)?);
    lines.and_then(|lines| cx.engine.load_users(&lines)).map_err(AclError::Load)?;
    cx.reply.ok();
    Ok(())
}

pub fn save(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    let (path, mut text) = (path_of(cx.engine)?, Vec::new());
    for words in cx.engine.access.describe_users() {
        text.extend(words.join(&b' '));
        text.push(b'\n');
    }
    config::replace_file(&path, &text, config::FileAccess::Private).map_err(|error| {
        tracing::warn!("cannot save the users to {path:?}: {error}");
        AclError::Save
    })?;
    cx.reply.ok();
    Ok(())
}
