//! Names that rules written for Redis may hold, though Ruddle lacks what they name.
//!
//! The command table is asked first, so a command obeys its rules as soon as it has a row.

/// Redis's arrays, and the modules that Redis 8 ships with.
const CATEGORIES: &str = "array bloom cms cuckoo json search tdigest timeseries topk";
const MODULE_PREFIXES: &str = "bf cf cms ft _ft json search tdigest timeseries topk ts";

const COMMANDS: &str = "arcount ardel ardelrange arget argetrange argrep arinfo arinsert \
    arlastitems arlen armget armset arnext arop arring arscan arseek arset pfselftest trimslots \
    vadd vcard vdim vemb vgetattr vinfo vismember vlinks vrandmember vrange vrem vsetattr vsim";

const SUBCOMMANDS: &[(&str, &str)] = &[
    ("cluster", "migration slot-stats syncslots"),
    ("hotkeys", "get help reset start stop"),
    ("memory", "malloc-stats"),
];

fn lists(names: &str, name: &[u8]) -> bool {
    names.split(' ').any(|listed| name.eq_ignore_ascii_case(listed.as_bytes()))
}

pub fn is_category(name: &[u8]) -> bool {
    lists(CATEGORIES, name)
}

pub fn is_command(name: &[u8]) -> bool {
    let in_module = |dot| lists(MODULE_PREFIXES, &name[..dot]) && !name.contains(&b'|');
    lists(COMMANDS, name) || is_container(name) || memchr::memchr(b'.', name).is_some_and(in_module)
}

pub fn is_container(name: &[u8]) -> bool {
    SUBCOMMANDS.iter().any(|(container, _)| lists(container, name))
}

pub fn is_subcommand(container: &[u8], name: &[u8]) -> bool {
    SUBCOMMANDS.iter().any(|(listed, names)| lists(listed, container) && lists(names, name))
}
