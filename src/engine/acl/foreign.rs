//! Names that rules written for Redis may hold, whether or not Ruddle has what they name.
//!
//! The command table is asked first, so a command obeys its rules as soon as it has a row.

/// Redis's arrays, and the modules that Redis 8 ships with.
const CATEGORIES: &str = "array bloom cms cuckoo json search tdigest timeseries topk";
const MODULE_PREFIXES: &str = "bf cf cms ft _ft json search tdigest timeseries topk ts";

const COMMANDS: &str = "arcount ardel ardelrange arget argetrange argrep arinfo arinsert \
    arlastitems arlen armget armset arnext arop arring arscan arseek arset asking debug failover \
    lolwut migrate monitor pfselftest psync replconf replicaof restore-asking role slaveof sync \
    trimslots vadd vcard vdim vemb vgetattr vinfo vismember vlinks vrandmember vrange vrem \
    vsetattr vsim wait";

const SUBCOMMANDS: &[(&str, &str)] = &[
    ("client", "no-evict no-touch pause unpause"),
    (
        "cluster",
        "addslots addslotsrange bumpepoch count-failure-reports countkeysinslot delslots \
         delslotsrange failover flushslots forget getkeysinslot help info keyslot links meet \
         migration myid myshardid nodes replicas replicate reset saveconfig set-config-epoch \
         setslot shards slaves slot-stats slots syncslots",
    ),
    ("hotkeys", "get help reset start stop"),
    ("latency", "doctor graph help histogram history latest reset"),
    ("memory", "doctor malloc-stats purge stats"),
    ("module", "help list load loadex unload"),
    ("slowlog", "get help len reset"),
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
