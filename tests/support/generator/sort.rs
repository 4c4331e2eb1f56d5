use super::keys::Kind;
use super::{Family, Generator, Request, command_name, request, text};

pub const SORTED: &str = "list:sorted";

pub const FAMILY: Family = Family {
    name: "sort",
    kinds: &[Kind::List, Kind::Set, Kind::SortedSet],
    templates: &[
        (
            30,
            "SORT (<list> | <set> | <zset>) {[ALPHA | ALPHA | BY <sort-weight>] [ASC | DESC] \
             [LIMIT <index> <signed-count>] [(GET <sort-get>)...] [STORE <to-list>]}",
        ),
        (
            15,
            "SORT_RO (<list> | <set> | <zset>) {[ALPHA | ALPHA | BY <sort-weight>] [ASC | DESC] \
             [LIMIT <index> <signed-count>] [(GET <sort-get>)...]}",
        ),
        (1, "SORT_RO <list> STORE <to-list>"),
    ],
    scenarios: &[(10, sort_by_other_keys)],
};

/// Redis leaves a sorted set in its large form after sorting it. These put Ruddle's in that too.
pub fn settle_encoding(sent: &Request) -> Vec<Request> {
    let Some(key) = sent.get(1).filter(|_| command_name(sent).starts_with("sort")) else {
        return Vec::new();
    };
    let long = vec![b'~'; 77];
    vec![
        request("ZADD", [key.clone(), text(0), long.clone()]),
        request("ZREM", [key.clone(), long]),
    ]
}

/// Builds a collection and the keys that patterns look up. Labels are distinct and the type is
/// known, so it can use the forms of BY whose order is otherwise unspecified.
fn sort_by_other_keys(g: &mut Generator) {
    let mut members: Vec<usize> = (0..g.dice.range(1..12)).collect();
    g.dice.shuffle(&mut members);
    let add = g.dice.pick(&["RPUSH", "SADD", "ZADD"]);
    g.emit("DEL <sorted>");
    for member in members {
        let score = if add == "ZADD" { format!(" {}", g.dice.range(0..4)) } else { String::new() };
        let label = format!("{}{member}", g.dice.pick(&["a", "B", "c"]));
        let weight = if g.dice.percent(3) { g.dice.junk() } else { text(g.dice.range(-3..4)) };
        g.step.extend([
            request(&format!("{add} {SORTED}{score} {member}"), []),
            request(&format!("MSET label:{member} {label} weight:{member}"), [weight]),
            request(&format!("HSET record:{member} label {label} weight"), [g.dice.float()]),
        ]);
    }
    g.emit(
        "SORT <sorted> {(BY <sort-weight>) [DESC] [LIMIT <small> <small>] [(GET <sort-get>)...]}",
    );
    g.emit("SORT <sorted> {(BY <sort-label>) ALPHA [DESC] [GET <sort-get>] [STORE <to-list>]}");
    g.emit("SORT <sorted> {(BY NOSORT) [DESC] [LIMIT <small> <signed-small>] (STORE <to-list>)}");
    if add != "SADD" {
        g.emit(
            "SORT <sorted> {(BY NOSORT) [DESC] [LIMIT <signed-small> <small>] [GET <sort-get>]}",
        );
    }
}
