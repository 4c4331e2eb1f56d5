use super::keys::Kind;
use super::{Family, Generator};

pub const FAMILY: Family = Family {
    name: "string",
    kinds: &[Kind::String, Kind::Counter],
    templates: &[
        (30, "SET <string> <new-value>"),
        (5, "SET <key> <new-value> [GET]"),
        (
            60,
            "SET <string> <value> {[GET] \
             [NX | XX | IFEQ <old-value> | IFNE <old-value> | IFDEQ <digest> | IFDNE <digest>] \
             [EX <seconds> | PX <milliseconds> | EXAT <unix-seconds> | PXAT <unix-milliseconds> \
             | KEEPTTL]}",
        ),
        (10, "SET <counter> (<integer> | <integer> | <float>)"),
        (10, "SETNX <string> <value>"),
        (10, "SETEX <string> <seconds> <new-value>"),
        (10, "PSETEX <string> <milliseconds> <new-value>"),
        (20, "GET (<string> | <counter>)"),
        (10, "GETSET <string> <new-value>"),
        (8, "GETDEL (<string> | <counter>)"),
        (
            20,
            "GETEX <string> {[EX <seconds> | PX <milliseconds> | EXAT <unix-seconds> \
             | PXAT <unix-milliseconds> | PERSIST]}",
        ),
        (10, "MGET (<string> | <key>)..."),
        (10, "MSET (<string> <new-value>)..."),
        (10, "MSETNX (<string> <value>)..."),
        (
            20,
            "MSETEX #(<string> <new-value>) {[NX | XX] [EX <seconds> | PX <milliseconds> \
             | EXAT <unix-seconds> | PXAT <unix-milliseconds> | KEEPTTL]}",
        ),
        (
            15,
            "DELEX <string> \
             {[IFEQ <old-value> | IFNE <old-value> | IFDEQ <digest> | IFDNE <digest>]}",
        ),
        (10, "DIGEST (<string> | <counter>)"),
        (20, "APPEND <string> <value>"),
        (3, "APPEND <counter> <small>"),
        (10, "STRLEN (<string> | <counter>)"),
        (20, "GETRANGE (<string> | <counter>) (<start> <end> | <index> <index>)"),
        (8, "SUBSTR <string> <start> <end>"),
        (20, "SETRANGE <string> <offset> <value>"),
        (3, "SETRANGE <counter> <small> <small>"),
        (10, "INCR <counter>"),
        (10, "DECR <counter>"),
        (10, "INCRBY <counter> <integer>"),
        (10, "DECRBY <counter> <integer>"),
        (12, "INCRBYFLOAT <counter> <float>"),
        (
            40,
            "INCREX <counter> {[BYINT <integer>] [SATURATE] [LBOUND <lower-bound>] \
             [UBOUND <upper-bound>] [(EX <seconds> | PX <milliseconds> | EXAT <unix-seconds> \
             | PXAT <unix-milliseconds>) [ENX] | PERSIST]}",
        ),
        (
            12,
            "INCREX <counter> {(BYFLOAT <float>) [SATURATE] [LBOUND (<lower-bound> | <float>)] \
             [UBOUND (<upper-bound> | <float>)] [EX <seconds> [ENX] | PERSIST]}",
        ),
        (20, "LCS <short> <short> {[LEN | IDX | IDX] [MINMATCHLEN <small>] [WITHMATCHLEN]}"),
    ],
    scenarios: &[(2, append_repeatedly), (10, compare_with_fresh_value)],
};

/// Takes one string through several changes of representation.
fn append_repeatedly(g: &mut Generator) {
    g.emit("SET <string> <new-value>");
    let slot = g.keys.subject().clone();
    let longest = g.dice.pick(&[10, 100, 9000]);
    for _ in 0..20 {
        let length = g.dice.range(0..longest);
        g.step.push(slot.command("APPEND", [g.dice.bytes(length)]));
    }
    g.step.push(slot.read_all());
}

/// Conditions hold more often here than where the old value is a guess.
fn compare_with_fresh_value(g: &mut Generator) {
    g.emit("SET <string> <new-value>");
    g.emit(
        "(SET <subject> <value> | DELEX <subject>) \
         (IFEQ <old-value> | IFNE <old-value> | IFDEQ <digest> | IFDNE <digest>)",
    );
    g.emit("GET <subject>");
}
