use super::super::contents::Contents;
use super::keys::{Kind, Style};
use super::{Family, Generator};

pub const FAMILY: Family = Family {
    name: "dump",
    kinds: &[Kind::String, Kind::Hash, Kind::List, Kind::Set, Kind::SortedSet],
    templates: &[
        (25, "DUMP <key>"),
        (10, "RESTORE <key> 0 <payload> {[REPLACE] [ABSTTL] [IDLETIME <small>] [FREQ <integer>]}"),
        (10, "RESTORE <key> <milliseconds> <payload> REPLACE"),
        (10, "RESTORE <key> <unix-milliseconds> <payload> {[REPLACE] ABSTTL}"),
    ],
    scenarios: &[],
};

/// A serialized value of the subject's kind. Some are empty, or have a wrong footer.
pub fn payload(g: &mut Generator) -> Vec<u8> {
    let size = g.dice.size(&[(1, 0..=0), (12, 1..=8), (3, 126..=130), (1, 510..=514)]);
    let style = g.dice.pick(&[Style::Integers, Style::Words, Style::Mixed, Style::Padded(70)]);
    let members = (0..size).map(|index| style.member(index));
    let contents = match g.keys.subject().kind {
        Kind::List => Contents::List(members.collect()),
        Kind::Set => Contents::Set(members.collect()),
        Kind::Hash => Contents::Hash(members.clone().zip(members.rev()).collect()),
        Kind::SortedSet => Contents::SortedSet(
            members.map(|member| (member, g.dice.range(-3..9).into())).collect(),
        ),
        _ => Contents::String(g.dice.value()),
    };
    let mut payload = contents.plain_payload();
    if g.dice.percent(8) {
        let at = payload.len() - g.dice.range(1..=10);
        payload[at] = 15;
    }
    payload
}
