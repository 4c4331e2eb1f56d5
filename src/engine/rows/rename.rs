//! `rename-command`: a table whose commands answer to other names, or to none.
//!
//! ACL rules and the propagated stream keep the original names, so that they outlive a renaming.

use crate::config::Directive;
use crate::engine::acl::is_redis_command;
use crate::engine::plan::Resolved;
use crate::engine::{Args, CommandTable, Engine, Registered};
use crate::resp::Stored;

impl<S> CommandTable<S> {
    /// The table after some `rename-command` lines. It lasts as long as the process.
    ///
    /// No error quotes a new name, which may be a secret.
    pub fn renamed(&'static self, lines: &[Directive]) -> Result<&'static Self, String> {
        if lines.is_empty() {
            return Ok(self);
        }
        let mut names: Vec<Vec<u8>> = self.all().iter().map(|one| one.row.name.into()).collect();
        for Directive { place, values } in lines {
            let fault = |problem| format!("{place}: 'rename-command': {problem}");
            let [old, new] = &values[..] else {
                return Err(fault("expected a command and its new name, or \"\" to disable it"));
            };
            let find = |name: &[u8]| {
                names.iter().position(|own| !own.is_empty() && own.eq_ignore_ascii_case(name))
            };
            match (find(old), find(new)) {
                (None, _) if is_redis_command(old) => {}
                (None, _) => return Err(fault("no such command")),
                (Some(index), Some(other)) if other != index => {
                    return Err(fault("the new name is another command's"));
                }
                (Some(index), _) => names[index] = new.to_ascii_lowercase(),
            }
        }
        Ok(Box::leak(Box::new(self.with_names(names))))
    }
}

impl<S> Registered<S> {
    /// A request for a renamed command, as it would be had it not been.
    #[cold]
    pub(in crate::engine) fn under_original_name(&self, args: &Args<'_>) -> Stored {
        let name = self.full_name.split('|').take(1).map(str::as_bytes);
        Stored::of(name.chain(args.words_from(1)))
    }
}

impl<S> Engine<S> {
    /// Ruddle logs a command under its original name, and Redis under its new one.
    pub(in crate::engine) fn resolve_logged(
        &self,
        args: &Args<'_>,
        by_new_name: Resolved<S>,
    ) -> Resolved<S> {
        if std::ptr::eq(self.commands, self.commands.original()) {
            return by_new_name;
        }
        let original = self.commands.original().resolve(args);
        original.filter(|command| command.row.arity.allows(args.len())).or(by_new_name)
    }
}
