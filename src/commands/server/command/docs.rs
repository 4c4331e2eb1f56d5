//! A command's entry in `COMMAND DOCS`.

use super::Registered;
use super::entry::write_names;
use crate::commands::docs::syntax::{self, Argument};
use crate::commands::prelude::*;

/// A map that counts its fields as they are written.
struct Fields<'a> {
    reply: &'a mut Output,
    count: usize,
}

impl Fields<'_> {
    fn write(reply: &mut Output, fill: impl FnOnce(&mut Fields<'_>)) {
        let start = reply.mark();
        let mut fields = Fields { reply, count: 0 };
        fill(&mut fields);
        let count = fields.count;
        reply.insert(start, |reply| reply.map(count));
    }

    /// Starts a field, whose value must follow.
    fn add(&mut self, name: &str) -> &mut Output {
        self.count += 1;
        self.reply.bulk(name.as_bytes());
        self.reply
    }
}

/// Writes the name and the documentation, as a pair of a map.
pub fn write(reply: &mut Output, command: &Registered) {
    let (row, subcommands) = (command.row, &command.subcommands);
    reply.bulk(command.full_name.as_bytes());
    Fields::write(reply, |fields| {
        fields.add("summary").bulk(row.docs.summary.as_bytes());
        fields.add("since").bulk(row.docs.since.as_bytes());
        fields.add("group").bulk(command.group.as_bytes());
        let arguments = syntax::arguments_of(row);
        // Any specs beyond the keys that the syntax names come after the first, as in SORT.
        let spare = row.key_specs.len().saturating_sub(count_keys(&arguments));
        let last = row.key_specs.len().saturating_sub(1);
        let mut specs = std::iter::once(0).chain(1 + spare..).map(|spec| spec.min(last));
        add_arguments(fields, &arguments, &mut specs);
        if !subcommands.is_empty() {
            fields.add("subcommands").map(subcommands.len());
            subcommands.iter().for_each(|subcommand| write(fields.reply, subcommand));
        }
    });
}

fn count_keys(arguments: &[Argument]) -> usize {
    let keys_in = |one: &Argument| usize::from(one.kind() == "key") + count_keys(one.parts());
    arguments.iter().map(keys_in).sum()
}

/// `specs` gives the number of the key spec of each key in turn.
fn add_arguments(
    fields: &mut Fields<'_>,
    arguments: &[Argument],
    specs: &mut dyn Iterator<Item = usize>,
) {
    if arguments.is_empty() {
        return;
    }
    fields.add("arguments").array(arguments.len());
    for argument in arguments {
        Fields::write(fields.reply, |fields| {
            describe(fields, argument);
            if argument.kind() == "key" {
                fields.add("key_spec_index").count(specs.next().expect("it is endless"));
            }
            add_arguments(fields, argument.parts(), specs);
        });
    }
}

fn describe(fields: &mut Fields<'_>, argument: &Argument) {
    let name = argument.name();
    fields.add("name").bulk(name.as_bytes());
    fields.add("type").bulk(argument.kind().as_bytes());
    if argument.parts().is_empty() {
        fields.add("display_text").bulk(name.as_bytes());
    }
    if let Some(token) = argument.token {
        fields.add("token").bulk(token.as_bytes());
    }
    if argument.optional || argument.repeats {
        let flags = [
            argument.optional.then_some("optional"),
            argument.repeats.then_some("multiple"),
            argument.token_repeats.then_some("multiple_token"),
        ];
        write_names(fields.add("flags"), flags.into_iter().flatten());
    }
}
