//! The shape of the command line: `[file] [-] [--name value ...]`.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::parameter::Parameter;
use super::syntax::Arity;
use crate::text::words;

#[derive(Default)]
pub struct Arguments<'a> {
    pub file: Option<&'a Path>,
    pub standard_input: bool,
    /// Each option as the words of a line of a file: a name, then its values.
    pub options: Vec<Vec<Vec<u8>>>,
}

pub fn parse(arguments: &[OsString]) -> Result<Arguments<'_>, String> {
    let mut parsed = Arguments::default();
    for (index, argument) in arguments.iter().enumerate() {
        let bytes = argument.as_bytes();
        let option = bytes.strip_prefix(b"--");
        match (option, parsed.options.last_mut()) {
            // Whatever follows a bare name is its value, so a password may begin with dashes.
            (_, Some(words)) if awaits_value(words) => words.push(bytes.to_vec()),
            _ if bytes == b"-" && (index == 0 || index == arguments.len() - 1) => {
                parsed.standard_input = true;
            }
            // One argument may hold the whole setting, as in "--port 6380".
            (Some(option), _) => match words::split(option) {
                Ok(words) if words.is_empty() => return Err("expected a name after '--'".into()),
                Ok(words) => parsed.options.push(words),
                Err(error) => return Err(format!("{error} in argument {}", index + 1)),
            },
            (None, Some(words)) => words.push(bytes.to_vec()),
            (None, None) if index == 0 && !bytes.starts_with(b"-") => {
                parsed.file = Some(Path::new(argument));
            }
            (None, None) => {
                let position = index + 1;
                return Err(format!(
                    "argument {position} is unexpected; the form is [file] [--name value ...]"
                ));
            }
        }
    }
    Ok(parsed)
}

/// A bare `--save` is complete: it means `--save ""`.
fn awaits_value(words: &[Vec<u8>]) -> bool {
    let [name] = words else { return false };
    Parameter::find(name).is_none_or(|(_, parameter)| parameter.arity() != Arity::Accumulated)
}
