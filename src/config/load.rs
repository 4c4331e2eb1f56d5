//! Start-up: settings from a file, standard input and the command line, in that order.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};

use super::parameter::{Access, Parameter, Role};
use super::syntax::{self, Arity};
use super::{Config, arguments};
use crate::text::words;

const COMMAND_LINE: &str = "command line";
pub const INCLUDE: &str = "include";
pub const USER: &str = "user";
pub const RENAME: &str = "rename-command";
const MAX_INCLUDE_DEPTH: usize = 16;
/// Stops a data file or a device, named by mistake, from being read whole.
const MAX_FILE_LEN: usize = 16 << 20;

/// The outcome of [`load`].
pub struct Loaded {
    pub config: Config,
    /// The configuration file, as an absolute path.
    pub file: Option<PathBuf>,
    /// The parameters that were set but have no effect, each once.
    pub without_effect: Vec<&'static str>,
}

/// A line that may come many times, and that the engine interprets.
#[derive(Clone)]
pub struct Directive {
    /// The file and line.
    pub place: String,
    /// The words after the name.
    pub values: Vec<Vec<u8>>,
}

/// Why the server cannot start, as the whole message: a line for each fault, led by its place.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct LoadError(String);

fn fault(place: &str, problem: impl Display) -> LoadError {
    LoadError(format!("{place}: {problem}"))
}

/// Reads the configuration from the arguments that follow the program's name.
///
/// The process's working directory is left alone. `dir` comes back absolute if it was set.
pub fn load(arguments: &[OsString]) -> Result<Loaded, LoadError> {
    let arguments = arguments::parse(arguments).map_err(|problem| fault(COMMAND_LINE, problem))?;
    let file = arguments.file.map(path::absolute).transpose();
    let file = file.map_err(|error| fault(COMMAND_LINE, format!("bad file name: {error}")))?;

    let mut loader = Loader::default();
    if let Some(file) = &file {
        loader.file(file, COMMAND_LINE)?;
    }
    if arguments.standard_input {
        let text = read_text(io::stdin()).map_err(|error| fault("standard input", error))?;
        loader.lines(&text, "standard input")?;
    }
    for words in &arguments.options {
        loader.directive(words, COMMAND_LINE)?;
    }
    loader.settle()?;
    loader.config.started_in = std::env::current_dir().unwrap_or_default();
    loader.finish(file)
}

/// What `text` would give as the `file` of a server started in a directory, faulty lines aside.
pub fn reread(text: &[u8], file: &Path, started_in: &Path) -> Config {
    let mut loader = Loader::default();
    loader.config.dir = started_in.into();
    loader.open_files.push(file.canonicalize().unwrap_or_else(|_| file.into()));
    for line in text.split(|&byte| byte == b'\n') {
        let _ = loader.lines(line, "");
        loader.open_files.truncate(1);
    }
    let _ = loader.settle();
    loader.config
}

#[derive(Default)]
struct Loader {
    config: Config,
    /// The latest setting of each parameter, by its main name.
    settings: BTreeMap<&'static str, Setting>,
    /// The files being read, outermost first.
    open_files: Vec<PathBuf>,
}

struct Setting {
    parameter: &'static Parameter,
    place: String,
    /// The values so far, if the parameter accumulates them.
    accumulated: Vec<Vec<u8>>,
}

impl Loader {
    /// Applies the file at `path`, which was named at `place`.
    fn file(&mut self, path: &Path, place: &str) -> Result<(), LoadError> {
        let text = File::open(path).and_then(read_text);
        let text = text.map_err(|error| fault(place, format!("cannot read {path:?}: {error}")))?;
        // A pipe, such as a shell's `<(...)`, has no canonical path.
        let identity = path.canonicalize().unwrap_or_else(|_| path.into());
        if self.open_files.contains(&identity) {
            return Err(fault(place, format!("{path:?} includes itself")));
        }
        if self.open_files.len() > MAX_INCLUDE_DEPTH {
            return Err(fault(place, format!("includes nest more than {MAX_INCLUDE_DEPTH} deep")));
        }
        self.open_files.push(identity);
        self.lines(&text, &path.to_string_lossy())?;
        self.open_files.pop();
        Ok(())
    }

    fn lines(&mut self, text: &[u8], source: &str) -> Result<(), LoadError> {
        for line in significant_lines(text, source) {
            let (place, line) = line?;
            let words = words::split(line).map_err(|error| fault(&place, error))?;
            self.directive(&words, &place)?;
        }
        Ok(())
    }

    fn directive(&mut self, words: &[Vec<u8>], place: &str) -> Result<(), LoadError> {
        let [name, values @ ..] = words else { return Ok(()) };
        if name.eq_ignore_ascii_case(INCLUDE.as_bytes()) {
            let files = join(values, Arity::One).and_then(|pattern| self.expand(&pattern));
            let files = files.map_err(|problem| fault(place, format!("'{INCLUDE}': {problem}")))?;
            return files.iter().try_for_each(|file| self.file(file, place));
        }
        let Config { users, renames, .. } = &mut self.config;
        for (repeatable, lines) in [(USER, users), (RENAME, renames)] {
            if name.eq_ignore_ascii_case(repeatable.as_bytes()) {
                lines.push(Directive { place: place.into(), values: values.to_vec() });
                return Ok(());
            }
        }
        let (name, parameter) = Parameter::find(name).ok_or_else(|| fault(place, unknown(name)))?;
        self.set(parameter, values, place).map_err(|problem| {
            let commented = values.iter().any(|value| value.starts_with(b"#"));
            let hint = if commented { " (a comment needs a line of its own)" } else { "" };
            fault(place, format!("'{name}': {problem}{hint}"))
        })
    }

    fn set(
        &mut self,
        parameter: &'static Parameter,
        values: &[Vec<u8>],
        place: &str,
    ) -> Result<(), String> {
        // Redis's `--sentinel` takes no value, and asking for one would suggest that one works.
        if let (Role::Unsupported { off: [""], reason, .. }, Access::Hidden, []) =
            (&parameter.role, parameter.access, values)
        {
            return Err(format!("not supported: {reason}"));
        }
        let value = join(values, parameter.arity())?;
        parameter.set(&mut self.config, &value)?;
        let earlier = self.settings.remove(parameter.name());
        let mut accumulated = Vec::new();
        if parameter.arity() == Arity::Accumulated && !value.is_empty() {
            accumulated = earlier.map(|setting| setting.accumulated).unwrap_or_default();
            accumulated.push(value);
        }
        let setting = Setting { parameter, place: place.into(), accumulated };
        self.settings.insert(parameter.name(), setting);
        Ok(())
    }

    /// The files that an `include` names. Redis enters `dir` as soon as it reads that line, so a
    /// relative path starts from the latest `dir`, not from the including file.
    fn expand(&self, pattern: &[u8]) -> Result<Vec<PathBuf>, String> {
        let path = syntax::path(pattern)?;
        if !pattern.iter().any(|byte| b"*?[".contains(byte)) {
            return Ok(vec![self.config.dir.join(path)]);
        }
        let base = self.config.dir.to_str().map(glob::Pattern::escape);
        let pattern = base.map(|base| Path::new(&base).join(&path));
        let pattern = pattern.as_deref().and_then(Path::to_str).ok_or("a pattern must be UTF-8")?;
        let files: Result<Vec<_>, _> = glob::glob(pattern).map_err(|error| error.msg)?.collect();
        let mut files = files.map_err(|error| error.to_string())?;
        // As in a shell, a wildcard skips hidden files. The crate's own option for this panics
        // in a directory that holds a name which is not UTF-8.
        let hidden =
            |path: &Path| path.file_name().is_some_and(|name| name.as_bytes().starts_with(b"."));
        files.retain(|file| hidden(&path) || !hidden(file));
        Ok(files)
    }

    /// Gives each accumulating parameter the sum of its settings, and `appendonly` its default.
    fn settle(&mut self) -> Result<(), LoadError> {
        for (name, Setting { parameter, place, accumulated }) in &self.settings {
            if !accumulated.is_empty() {
                let whole = parameter.set(&mut self.config, &accumulated.join(&b' '));
                whole.map_err(|problem| fault(place, format!("'{name}': {problem}")))?;
            }
        }
        if self.config.cluster_enabled {
            self.config.databases = 1;
        }
        // `save ""` is how people who know Redis ask for a pure cache.
        self.config.appendonly_given = self.settings.contains_key("appendonly");
        if !self.config.appendonly_given {
            self.config.appendonly = !self.config.save.is_empty();
        }
        Ok(())
    }

    /// Judges the final values, since a later setting may turn off what an earlier one turned on.
    fn finish(self, file: Option<PathBuf>) -> Result<Loaded, LoadError> {
        let mut without_effect = Vec::new();
        let mut refusals = Vec::new();
        for (name, Setting { parameter, place, .. }) in self.settings {
            if let Some(reason) = parameter.refusal(&self.config) {
                refusals.push(format!("{place}: '{name}': {reason}"));
            }
            if matches!(parameter.role, Role::WithoutEffect { .. }) {
                without_effect.push(name);
            }
        }
        refusals.extend(self.config.cluster_conflict().map(String::from));
        if refusals.is_empty() {
            Ok(Loaded { config: self.config, file, without_effect })
        } else {
            Err(LoadError(refusals.join("\n")))
        }
    }
}

/// The lines that are neither blank nor comments, each with its place.
pub fn significant_lines<'a>(
    text: &'a [u8],
    source: &str,
) -> impl Iterator<Item = Result<(String, &'a [u8]), LoadError>> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    text.split(|&byte| byte == b'\n').zip(1..).filter_map(move |(line, number)| {
        let (line, place) = (line.trim_ascii(), format!("{source}:{number}"));
        // Either would let a leading comment hide the settings that follow it.
        if line.contains(&0) {
            Some(Err(fault(&place, "found a NUL byte; save the file as UTF-8, not UTF-16")))
        } else if line.contains(&b'\r') {
            Some(Err(fault(&place, "found a lone carriage return; end lines in LF or CRLF")))
        } else {
            (!line.is_empty() && !line.starts_with(b"#")).then_some(Ok((place, line)))
        }
    })
}

/// Reads a file of settings whole, unless it is too long to be one.
pub fn read_text(source: impl Read) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    if source.take(MAX_FILE_LEN as u64 + 1).read_to_end(&mut text)? > MAX_FILE_LEN {
        return Err(io::Error::other(format!("longer than {} MiB", MAX_FILE_LEN >> 20)));
    }
    Ok(text)
}

/// Makes the one value that `CONFIG SET` would be given from the words after a name.
fn join(values: &[Vec<u8>], arity: Arity) -> Result<Vec<u8>, String> {
    match (values, arity) {
        ([], Arity::One | Arity::Several) => Err("expected a value".into()),
        ([value], Arity::One) => Ok(value.clone()),
        (_, Arity::One) => Err(format!("expected one value, found {}", values.len())),
        // Several values may come quoted as one, as in `--save "900 1"`.
        ([value], _) => Ok(words::split(value).map_err(|error| error.to_string())?.join(&b' ')),
        _ => Ok(values.join(&b' ')),
    }
}

/// Explains a name that is not a parameter's.
fn unknown(word: &[u8]) -> String {
    // What follows a stray separator, as in `requirepass=secret`, must stay out of the message.
    let word = String::from_utf8_lossy(word);
    let in_name = |c: &char| c.is_ascii_alphanumeric() || "-_.".contains(*c);
    let name: String = word.chars().take_while(in_name).take(64).collect();
    if let Some(stray) = word[name.len()..].chars().next().filter(|c| !in_name(c)) {
        let stray = stray.escape_default();
        return format!("unexpected '{stray}' after '{name}'; write a name, a space and a value");
    }
    let lower = name.to_ascii_lowercase();
    let nearest = Parameter::by_name()
        .map(|(known, _)| known)
        .chain([INCLUDE, USER, RENAME])
        .min_by_key(|known| strsim::damerau_levenshtein(known, &lower))
        .unwrap_or(INCLUDE);
    format!("unknown parameter '{name}'; the nearest name is '{nearest}'")
}

#[cfg(test)]
mod tests {
    use super::{Loader, Parameter};

    #[test]
    fn save_points_add_up_until_cleared() {
        let mut loader = Loader::default();
        loader.lines(b"save 1 1\nsave \"\"\nsave 2 2\nsave \"3 3 4 4\"", "file").unwrap();
        loader.settle().unwrap();
        let (_, save) = Parameter::find(b"save").unwrap();
        assert_eq!(save.get(&loader.config), b"2 2 3 3 4 4");
    }
}
