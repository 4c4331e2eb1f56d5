use super::keys::Kind;
use super::{Family, Generator, text};

pub const FAMILY: Family = Family {
    name: "list",
    kinds: &[Kind::List],
    templates: &[
        (25, "LPUSH <list> <member>..."),
        (25, "RPUSH <list> <member>..."),
        (8, "LPUSHX <list> <member>..."),
        (8, "RPUSHX <list> <member>..."),
        (15, "LPOP <list> [<count>]"),
        (15, "RPOP <list> [<count>]"),
        (15, "LMPOP #<list> (LEFT | RIGHT) {[COUNT <count>]}"),
        (15, "LMOVE <list> <to-list> (LEFT | RIGHT) (LEFT | RIGHT)"),
        (8, "RPOPLPUSH <list> <to-list>"),
        (8, "LLEN <list>"),
        (15, "LINDEX <list> <index>"),
        (20, "LRANGE <list> (<start> <end> | <index> <index>)"),
        (20, "LSET <list> <index> <member>"),
        (25, "LINSERT <list> (BEFORE | AFTER) <member> <member>"),
        (20, "LREM <list> <signed-small> <member>"),
        (10, "LTRIM <list> <start> <end>"),
        (25, "LPOS <list> <member> {[RANK <signed-small>] [COUNT <small>] [MAXLEN <count>]}"),
    ],
    scenarios: &[(1, grow_and_shrink), (1, insert_repeatedly)],
};

fn grow_and_shrink(g: &mut Generator) {
    g.grow_and_shrink(FAMILY.name, Kind::List, |g, slot, elements| {
        let count = elements.len() as i64;
        if g.dice.percent(50) {
            slot.command(g.dice.pick(&["LPOP", "RPOP"]), [text(count)])
        } else {
            slot.command("LTRIM", [text(count / 2), text(-1 - count / 2)])
        }
    });
}

/// Splits pages in the middle of a list, then empties them.
fn insert_repeatedly(g: &mut Generator) {
    g.emit("RPUSH <list> <member> <member>");
    let slot = g.keys.subject().clone();
    let (pivot, filler) = (text("pivot"), vec![b'f'; g.dice.pick(&[3, 60, 700])]);
    g.step.push(slot.command("RPUSH", [pivot.clone(), text("end")]));
    for _ in 0..g.dice.range(10..150) {
        let element = if g.dice.percent(80) { filler.clone() } else { g.member() };
        g.step.push(slot.command("LINSERT", [g.dice.word("BEFORE,AFTER"), pivot.clone(), element]));
    }
    let removal = slot.command("LREM", [g.dice.word("0,0,40,-40"), filler]);
    g.step.extend([slot.read_all(), removal, slot.read_all()]);
}
