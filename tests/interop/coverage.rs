//! Whether the differential test exercised every data command that Ruddle has.

use std::collections::BTreeMap;

use crate::support::generator::{Request, command_name, full_name};
use crate::support::wire::{Connection, Reply};

/// Groups that the scripted tests cover. Any other group holds data commands.
const SCRIPTED_GROUPS: [&str; 5] = ["pubsub", "connection", "server", "cluster", "scripting"];
/// In a group of data commands, but not one of them.
const SCRIPTED_COMMANDS: [&str; 3] = ["wait", "waitaof", "migrate"];
/// Fails unless the eviction policy counts accesses.
const ALWAYS_FAILING: [&str; 1] = ["object|freq"];

/// For each command that was sent, whether it ever gave something other than an error or a null.
#[derive(Default)]
pub struct Coverage(BTreeMap<String, bool>);

impl Coverage {
    pub fn record(&mut self, request: &Request, reply: &Reply) {
        let succeeded = !reply.is_error() && !reply.is_null();
        for name in [command_name(request), full_name(request)] {
            *self.0.entry(name).or_default() |= succeeded;
        }
    }

    /// The data commands in the server's table that were missed. The connection speaks RESP3.
    pub fn gaps(&self, ruddle: &mut Connection) -> Vec<String> {
        let Reply::Map(commands) = ruddle.call(&["COMMAND", "DOCS"]) else {
            panic!("COMMAND DOCS gave no map");
        };
        let subcommands = commands.iter().flat_map(|(_, docs)| match docs.field("subcommands") {
            Some(Reply::Map(subcommands)) => &subcommands[..],
            _ => &[],
        });
        let data_commands: Vec<&str> = (commands.iter().chain(subcommands))
            .filter(|(_, docs)| {
                let group = docs.field("group").and_then(Reply::text).expect("a command's group");
                !SCRIPTED_GROUPS.contains(&group)
            })
            .map(|(name, _)| name.text().expect("a command's name"))
            .filter(|name| !SCRIPTED_COMMANDS.contains(name))
            .collect();
        assert!(data_commands.contains(&"get"), "COMMAND DOCS lists no data commands");

        let gap = |name: &str| match self.0.get(name) {
            None => Some(format!("{name} was never generated")),
            Some(false) if !ALWAYS_FAILING.contains(&name) => {
                Some(format!("{name} never succeeded"))
            }
            Some(_) => None,
        };
        data_commands.into_iter().filter_map(gap).collect()
    }
}
