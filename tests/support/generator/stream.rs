//! Streams. Ids are explicit, or follow one so far ahead that the clock plays no part.

use super::keys::Kind;
use super::{Family, Generator, Request, command_name, is_keyword, text};

pub const FAMILY: Family = Family {
    name: "stream",
    kinds: &[Kind::Stream],
    templates: &[
        (30, "XADD <stream> <next-id> (<field> <member>)..."),
        (6, "XADD <stream> <next-id> <member> <value>"),
        (
            25,
            "XADD <stream> {[NOMKSTREAM] [KEEPREF | DELREF | ACKED] \
             [MAXLEN [= | ~] <length> | MINID [= | ~] <id>]} <next-id> <field> <member>",
        ),
        (3, "XADD <stream> {[LIMIT <small>] [IDMP p i | IDMPAUTO p]} <id> <field> <member>"),
        (20, "XTRIM <stream> {(MAXLEN [=] <length> | MINID [=] <id>) [KEEPREF | DELREF | ACKED]}"),
        (
            12,
            "XTRIM <stream> {(MAXLEN (~ | ~ | =) <count> | MINID ~ <id>) \
             [LIMIT (<small> | 100 | 250)] [KEEPREF | DELREF | ACKED]}",
        ),
        (15, "XDEL <stream> <id>..."),
        (15, "XDELEX <stream> {[KEEPREF | DELREF | ACKED] (IDS #<id>)}"),
        (6, "XLEN <stream>"),
        (20, "XRANGE <stream> <start-id> <end-id> {[COUNT <count>]}"),
        (15, "XREVRANGE <stream> <end-id> <start-id> {[COUNT <count>]}"),
        (12, "XREAD [COUNT <count>] STREAMS <stream> (<id> | <id> | 0 | $ | +)"),
        (6, "XREAD [COUNT <count>] STREAMS <stream> <stream> (<id> | $ | >) (<id> | +)"),
        (8, "XSETID <stream> (<next-id> | <id>) {[ENTRIESADDED <length>] [MAXDELETEDID <id>]}"),
        (15, "XGROUP CREATE <stream> <group> (<id> | 0 | $) {[MKSTREAM] [ENTRIESREAD <index>]}"),
        (10, "XGROUP SETID <stream> <group> (<id> | 0 | $) [ENTRIESREAD <index>]"),
        (4, "XGROUP DESTROY <stream> <group>"),
        (10, "XGROUP (CREATECONSUMER | DELCONSUMER) <stream> <group> <consumer>"),
        (2, "(XGROUP | XINFO) HELP"),
        (
            35,
            "XREADGROUP {(GROUP <group> <consumer>) [COUNT <count>] [NOACK | CLAIM <min-idle>]} \
             STREAMS <stream> (> | > | > | 0 | <id>)",
        ),
        (
            8,
            "XREADGROUP GROUP <group> <consumer> {[COUNT <count>] [NOACK] [CLAIM <min-idle>]} \
             STREAMS <stream> <stream> (> | <id>) (> | > | 0 | $ | +)",
        ),
        (15, "XACK <stream> <group> <id>..."),
        (15, "XACKDEL <stream> <group> {[KEEPREF | DELREF | ACKED] (IDS #<id>)}"),
        (
            15,
            "XNACK <stream> <group> (SILENT | FAIL | FATAL) \
             {(IDS #<id>) [RETRYCOUNT <small>] [FORCE]}",
        ),
        (
            25,
            "XCLAIM <stream> <group> <consumer> <min-idle> <id>... \
             {[IDLE <idle> | TIME <delivered>] [RETRYCOUNT <signed-small>] [FORCE] [JUSTID] \
             [LASTID <id>]}",
        ),
        (
            20,
            "XAUTOCLAIM <stream> <group> <consumer> <min-idle> <start-id> \
             {[COUNT <count>] [JUSTID]}",
        ),
        (10, "XPENDING <stream> <group>"),
        (
            20,
            "XPENDING <stream> <group> [IDLE <min-idle>] <start-id> <end-id> <count> [<consumer>]",
        ),
        (20, "XINFO STREAM <stream> [FULL [COUNT <signed-count>]]"),
        (12, "XINFO GROUPS <stream>"),
        (10, "XINFO CONSUMERS <stream> <group>"),
        (5, "XCFGSET <stream> {[IDMP-DURATION <duration>] [IDMP-MAXSIZE <small>]}"),
    ],
    scenarios: &[(6, produce_idempotently), (2, take_ids_from_the_clock), (4, read_what_is_there)],
};

const HOUR: i64 = 3_600_000;
/// Filling takes a command for each entry.
const LONGEST: usize = 520;

fn id(index: usize) -> Vec<u8> {
    text(format_args!("{}-{}", index / 3 + 1, index % 3))
}

pub fn placeholder(g: &mut Generator, name: &str) -> Option<Vec<u8>> {
    let (size, dice) = (g.keys.subject().size, &mut g.dice);
    Some(match name {
        "id" if dice.percent(4) => dice.word(
            "0,0-0,0-1,-,+,1-,-1,1-2-3,1-*,*-1,(1,01-01,x,,18446744073709551615,\
             18446744073709551615-18446744073709551615,18446744073709551616-0,\
             2-18446744073709551615",
        ),
        "id" if dice.percent(10) => text(dice.range(0..size / 3 + 3)),
        // Groups have mostly read the first few.
        "id" if dice.percent(40) => id(dice.range(0..6)),
        "id" => id(dice.range(0..size + 2)),
        "next-id" if dice.percent(6) => return placeholder(g, "id"),
        "next-id" => {
            g.keys.subject_mut().size += 1;
            if dice.percent(25) { text(format_args!("{}-*", size / 3 + 1)) } else { id(size) }
        }
        "start-id" if dice.percent(40) => text('-'),
        "end-id" if dice.percent(50) => text('+'),
        "start-id" | "end-id" => [dice.word(",,("), placeholder(g, "id")?].concat(),
        "length" if dice.percent(70) => dice.number(size as i64 * 3 / 4..=size as i64 + 2),
        "length" => dice.number(0..=size as i64),
        "field" => dice.word("f,f,f,f,g,7,"),
        "group" => dice.word("g0,g0,g0,g0,g0,g0,g1,g1,g1,g2,"),
        "consumer" => dice.word("c0,c0,c0,c1,c1,c2,7"),
        "min-idle" => {
            let usual = text(dice.pick(&[0, 0, HOUR]));
            dice.or_edge(usual)
        }
        "idle" => text(dice.pick(&[0, 24 * HOUR, 48 * HOUR, -1])),
        "delivered" => dice.number(-1..=9),
        "duration" => dice.word("100,5000,86400,86401,0,x"),
        "producer" => dice.word("p0,p0,p0,p1,p1,7,"),
        "message" => dice.word("i0,i0,i1,i1,i2,i3,i4,7,"),
        _ => return None,
    })
}

/// Adds entries to the subject and, mostly, groups that have read some of them.
pub fn fill(g: &mut Generator, size: usize) {
    let size = size.min(LONGEST);
    g.keys.subject_mut().size = size;
    let (slot, varies) = (g.keys.subject().clone(), g.dice.percent(30));
    for index in 0..size {
        let field = if varies { g.dice.word("f,f,g,7") } else { text('f') };
        g.step.push(slot.command("XADD", [id(index), field, slot.style.member(index)]));
    }
    if g.dice.percent(90) {
        g.emit("XGROUP CREATE <subject> g0 0");
        g.emit("XREADGROUP GROUP g0 c0 COUNT (2 | 4 | 150) STREAMS <subject> >");
        g.emit("XREADGROUP GROUP g0 c1 COUNT (1 | 3) STREAMS <subject> >");
    }
    if g.dice.percent(60) {
        g.emit("XGROUP CREATE <subject> g1 (0 | 0 | 1-1 | $)");
    }
}

/// Whether the outcome is the same whenever the request runs.
pub fn is_timeless(sent: &Request) -> bool {
    let number = |word: &[u8]| str::from_utf8(word).ok()?.parse::<i64>().ok();
    let is_clear_cut = |span: &Vec<u8>| number(span).is_none_or(|span| span <= 0 || span == HOUR);
    let after = |keyword| {
        sent.windows(2).filter(move |pair| is_keyword(&pair[0], keyword)).map(|pair| &pair[1])
    };
    match command_name(sent).as_str() {
        "xadd" => sent.iter().all(|word| word != b"*"),
        "xclaim" => {
            let is_recent = |span: &Vec<u8>| number(span).is_some_and(|n| (1..=HOUR).contains(&n));
            sent.get(4).is_none_or(is_clear_cut) && !after("IDLE").any(is_recent)
        }
        "xautoclaim" => sent.get(4).is_none_or(is_clear_cut),
        "xpending" => after("IDLE").all(is_clear_cut),
        "xreadgroup" => after("CLAIM").all(is_clear_cut),
        _ => true,
    }
}

/// A message is remembered for a time that counts from its id, so these never lapse.
fn produce_idempotently(g: &mut Generator) {
    g.emit("DEL produced");
    g.emit("XADD produced 9000000000000-0 f first");
    for _ in 0..g.dice.range(2..14) {
        let command = *g.dice.weighted(&[
            (8, "XADD produced {(IDMP <producer> <message>) [NOMKSTREAM]} * f (1 | 2)"),
            (5, "XADD produced IDMPAUTO <producer> * (f 1 | f 2 | f 1 g 2 | g 2 f 1)"),
            (1, "XADD produced [MAXLEN 2] * f plain"),
            (
                2,
                "XIDMPRECORD produced <producer> <message> (9000000000000-0 | 9000000000000-1 | x)",
            ),
            (1, "XDEL produced (9000000000000-1 | 9000000000000-2)"),
            (2, "XCFGSET produced {[IDMP-DURATION <duration>] [IDMP-MAXSIZE (1 | 2 | 100)]}"),
        ]);
        g.emit(command);
    }
    g.emit("XINFO STREAM produced");
}

fn take_ids_from_the_clock(g: &mut Generator) {
    g.emit("XADD clocked [MAXLEN (0 | 5)] * f v");
    g.emit("DEL clocked");
}

fn read_what_is_there(g: &mut Generator) {
    g.emit("DEL awaited");
    g.emit("XGROUP CREATE awaited g $ MKSTREAM");
    g.emit("XADD awaited 1-1 f v");
    g.emit("XREAD {[COUNT <small>] (BLOCK (0 | 50 | -1 | x))} STREAMS awaited (0 | +)");
    g.emit("XREADGROUP GROUP g c {[NOACK] (BLOCK (0 | 50))} STREAMS awaited (> | 0)");
}
