use super::keys::Kind;
use super::{Family, Generator, request, text};

pub const FAMILY: Family = Family {
    name: "key",
    kinds: &[Kind::String],
    templates: &[
        (6, "DEL <key>..."),
        (6, "UNLINK <key>..."),
        (10, "EXISTS <key>..."),
        (8, "TOUCH <key>..."),
        (10, "TYPE <key>"),
        (15, "EXPIRE <key> <seconds> {[NX | XX] [GT | LT]}"),
        (15, "PEXPIRE <key> <milliseconds> {[NX | XX] [GT | LT]}"),
        (20, "EXPIREAT <key> <unix-seconds> {[NX | XX] [GT | LT]}"),
        (20, "PEXPIREAT <key> <unix-milliseconds> {[NX | XX] [GT | LT]}"),
        (10, "PERSIST <key>"),
        (10, "TTL <key>"),
        (10, "PTTL <key>"),
        (10, "EXPIRETIME <key>"),
        (15, "PEXPIRETIME <key>"),
        (10, "RENAME <key> <to-same-kind>"),
        (10, "RENAMENX <key> <to-same-kind>"),
        (25, "COPY <key> <to-same-kind> {[DB <database>] [REPLACE]}"),
        (10, "MOVE <key> <database>"),
        (10, "KEYS <pattern>"),
        (12, "SCAN <cursor> {[MATCH <pattern>] [COUNT <scan-count>] [TYPE <type>]}"),
        (6, "RANDOMKEY"),
        (6, "DBSIZE"),
        (12, "OBJECT (REFCOUNT | IDLETIME | FREQ) <key>"),
        (4, "OBJECT HELP"),
        (6, "MEMORY USAGE <key> {[SAMPLES <small>]}"),
    ],
    scenarios: &[(4, change_databases), (1, grow_and_shrink_keyspace)],
};

/// Apart from the rest, so that a run can leave representations out of the comparison.
pub const ENCODING: Family = Family {
    name: "encoding",
    kinds: &[Kind::String],
    templates: &[(60, "OBJECT ENCODING <key>"), (120, "OBJECT ENCODING <subject>")],
    scenarios: &[],
};

/// Rare, because most keys must be refilled afterwards.
fn change_databases(g: &mut Generator) {
    // These fail, so they can come often.
    g.emit("(SELECT | SWAPDB <database>) (-1 | 16 | 4294967296 | x | <database> 0 0)");
    g.emit("(FLUSHDB | FLUSHALL) (NOW | SYNC ASYNC)");
    g.emit(
        "(SELECT <database> | SWAPDB <database> <database> | (FLUSHDB | FLUSHALL) [SYNC | ASYNC])",
    );
    g.emit("DBSIZE");
    g.forget_data();
}

/// Splits and merges the pages of the keyspace's own table.
fn grow_and_shrink_keyspace(g: &mut Generator) {
    let mut names: Vec<_> =
        (0..g.dice.range(500..3000)).map(|number| text(format_args!("many:{number}"))).collect();
    let pairs = names.iter().flat_map(|name| [name.clone(), g.member()]).collect::<Vec<_>>();
    g.step.push(request("MSET", pairs));
    g.dice.shuffle(&mut names);
    while !names.is_empty() {
        g.emit("SCAN 0 COUNT (40 | 300) [MATCH <pattern>]");
        g.emit("DBSIZE");
        g.step.push(request("MGET", names.iter().step_by(7).cloned()));
        g.step.push(request("DEL", names.split_off(names.len() / 8)));
    }
}
