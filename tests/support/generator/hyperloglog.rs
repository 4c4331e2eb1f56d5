use super::keys::Kind;
use super::{Family, Generator, request, text};

pub const FAMILY: Family = Family {
    name: "hyperloglog",
    kinds: &[Kind::String],
    templates: &[
        (30, "PFADD <sketch> [<value>...]"),
        (15, "PFCOUNT <sketch>"),
        (8, "PFCOUNT <sketch>..."),
        (6, "PFMERGE <sketch> [<sketch>...]"),
        (3, "PFDEBUG (ENCODING | DECODE | DECODE | TODENSE) <sketch>"),
    ],
    scenarios: &[(10, add_many), (8, read_bytes), (10, delete), (1, read_registers), (2, damage)],
};

/// Now and then it is a key that holds no HyperLogLog.
pub fn key(g: &mut Generator) -> Vec<u8> {
    if g.dice.percent(3) { g.placeholder("key") } else { own_key(g) }
}

fn own_key(g: &mut Generator) -> Vec<u8> {
    text(format_args!("string:sketch{}", g.dice.range(0..6)))
}

fn add_many(g: &mut Generator) {
    let (key, first) = (own_key(g), g.dice.range(0..100_000));
    let count = g.dice.size(&[(6, 5..=60), (4, 200..=900), (1, 1500..=2500)]);
    g.step.push(request("PFADD", [key].into_iter().chain((first..first + count).map(text))));
}

fn read_bytes(g: &mut Generator) {
    let key = own_key(g);
    g.step.push(request("GET", [key]));
}

fn delete(g: &mut Generator) {
    let key = own_key(g);
    g.step.push(request("DEL", [key]));
}

fn read_registers(g: &mut Generator) {
    let key = own_key(g);
    g.step.push(request("PFDEBUG GETREG", [key]));
}

/// Adds one element at a time, since Redis keeps part of an addition that fails.
fn damage(g: &mut Generator) {
    let key = "string:damaged";
    let say = |words: String| request(&words, []);
    let (offset, len) = (g.dice.range(0..30), g.dice.range(1..4));
    g.step.extend([
        say(format!("PFADD {key} a b c d")),
        request(&format!("SETRANGE {key} {offset}"), [g.dice.bytes(len)]),
        say(format!("PFCOUNT {key}")),
        say(format!("PFCOUNT {key} {key}")),
        say(format!("PFADD {key} {offset}")),
        say(format!("PFMERGE {key}")),
        say(format!("GET {key}")),
        say(format!("DEL {key}")),
    ]);
}
