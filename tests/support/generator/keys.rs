//! The keys in play, and what was last put in each.

use super::{Generator, Request, request, text};

const KEYS_PER_KIND: usize = 4;
const REFILL_PERCENT: u32 = 5;
const WRONG_KIND_PERCENT: u32 = 3;
/// Bounds the bytes of one collection, to keep a run quick.
const COLLECTION_BYTES: usize = 150_000;

/// No two are equal up to a NUL, where SORT ALPHA stops comparing.
const ODD_MEMBERS: [&[u8]; 12] = [
    b"",
    b"-0",
    b"01",
    b"+1",
    b"1.0",
    b"9223372036854775807",
    b"-9223372036854775808",
    b"9223372036854775808",
    b"nul\0inside",
    b"line\r\nbreak",
    b"\xff\xfe",
    b"M1",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    String,
    Counter,
    Bitmap,
    Hash,
    List,
    Set,
    SortedSet,
    Stream,
    /// A sorted set whose scores are all equal. Ranges by name are unspecified in any other.
    Lexical,
    /// A string that is short enough for LCS, whose cost is quadratic.
    Short,
}

impl Kind {
    pub const ALL: [Kind; 10] = [
        Kind::String,
        Kind::Counter,
        Kind::Bitmap,
        Kind::Hash,
        Kind::List,
        Kind::Set,
        Kind::SortedSet,
        Kind::Stream,
        Kind::Lexical,
        Kind::Short,
    ];

    /// Starts the names of its keys. Without the colon, it is the placeholder for one.
    pub fn prefix(self) -> &'static str {
        match self {
            Kind::String => "string:",
            Kind::Counter => "counter:",
            Kind::Bitmap => "bitmap:",
            Kind::Hash => "hash:",
            Kind::List => "list:",
            Kind::Set => "set:",
            Kind::SortedSet => "zset:",
            Kind::Stream => "stream:",
            Kind::Lexical => "lexical:",
            Kind::Short => "short:",
        }
    }

    pub fn named(name: &str) -> Option<Kind> {
        Kind::ALL.into_iter().find(|kind| kind.prefix().strip_suffix(':') == Some(name))
    }

    /// Whether commands for other kinds must keep away from it.
    fn is_reserved(self) -> bool {
        matches!(self, Kind::Lexical | Kind::Short)
    }
}

/// How the members of a collection are spelled.
#[derive(Clone, Copy)]
pub enum Style {
    Integers,
    /// Integers of every width and both signs.
    WideIntegers,
    Words,
    Mixed,
    Padded(usize),
}

impl Style {
    pub fn member(self, index: usize) -> Vec<u8> {
        match self {
            Style::Integers => text(index),
            Style::WideIntegers => {
                text((index as i64 * [1, -1][index % 2]).wrapping_shl(index as u32 % 7 * 9))
            }
            Style::Words => text(format_args!("m{index}")),
            Style::Mixed => {
                [Style::Integers, Style::Words, Style::Padded(20)][index % 3].member(index)
            }
            Style::Padded(length) => {
                let mut member = Style::Words.member(index);
                member.resize(length.max(member.len()), b'_');
                member
            }
        }
    }
}

/// A key and a guess at its content.
#[derive(Clone)]
pub struct Slot {
    pub kind: Kind,
    pub name: Vec<u8>,
    /// Elements of a collection, or bytes of a string.
    pub size: usize,
    pub style: Style,
    /// A string's value.
    pub value: Vec<u8>,
    stale: bool,
}

impl Slot {
    pub fn read_all(&self) -> Request {
        let (command, range) = match self.kind {
            Kind::String | Kind::Counter | Kind::Bitmap | Kind::Short => ("GET", ""),
            Kind::Hash => ("HGETALL", ""),
            Kind::List => ("LRANGE", "0 -1"),
            Kind::Set => ("SMEMBERS", ""),
            Kind::Stream => ("XINFO STREAM", "FULL COUNT 0"),
            Kind::SortedSet | Kind::Lexical => ("ZRANGE", "0 -1 WITHSCORES"),
        };
        self.command(command, range.split_whitespace().map(Vec::from))
    }

    pub fn command(&self, name: &str, rest: impl IntoIterator<Item = Vec<u8>>) -> Request {
        request(name, [self.name.clone()].into_iter().chain(rest))
    }
}

pub struct Keys {
    slots: Vec<Slot>,
    /// The kinds that commands on any key choose from.
    shared_kinds: Vec<Kind>,
    /// The key that members, indexes and scores are drawn for.
    subject: usize,
    /// A key that a scenario is working on: preferred, and never refilled.
    held: Option<usize>,
}

impl Keys {
    pub fn new(kinds: impl Iterator<Item = Kind>) -> Keys {
        let slot = |kind: Kind, number| Slot {
            kind,
            name: text(format_args!("{}{number}", kind.prefix())),
            size: 0,
            style: Style::Words,
            value: Vec::new(),
            stale: true,
        };
        let slots = Kind::ALL.map(|kind| (0..KEYS_PER_KIND).map(move |number| slot(kind, number)));
        let slots = slots.into_iter().flatten().collect();
        Keys { slots, shared_kinds: kinds.collect(), subject: 0, held: None }
    }

    pub fn subject(&self) -> &Slot {
        &self.slots[self.subject]
    }

    pub fn subject_mut(&mut self) -> &mut Slot {
        &mut self.slots[self.subject]
    }

    pub fn is_in_play(&self, kind: Kind) -> bool {
        self.shared_kinds.contains(&kind)
    }

    pub fn mark_all_stale(&mut self) {
        self.slots.iter_mut().for_each(|slot| slot.stale = true);
    }
}

impl Generator {
    pub(super) fn any_kind(&mut self) -> Kind {
        self.dice.pick(&self.keys.shared_kinds)
    }

    /// Picks a key, now and then of another kind, and makes it the subject.
    pub(super) fn source_key(&mut self, kind: Kind) -> Vec<u8> {
        let index = self.pick_slot(kind);
        self.keys.subject = index;
        // A stale key is sometimes used as it is, to see what FLUSHDB or SWAPDB left there.
        let chance = if self.keys.subject().stale { 70 } else { REFILL_PERCENT };
        if self.keys.held != Some(index) && self.dice.percent(chance) {
            self.refill();
        }
        self.keys.subject().name.clone()
    }

    /// Picks a key to be overwritten.
    pub(super) fn destination_key(&mut self, kind: Kind) -> Vec<u8> {
        let index = self.pick_slot(kind);
        self.keys.slots[index].name.clone()
    }

    fn pick_slot(&mut self, wanted: Kind) -> usize {
        let stray = !wanted.is_reserved() && self.dice.percent(WRONG_KIND_PERCENT);
        let kind = if stray { self.any_kind() } else { wanted };
        match self.keys.held {
            Some(held) if self.keys.slots[held].kind == kind && self.dice.percent(80) => held,
            _ => kind as usize * KEYS_PER_KIND + self.dice.range(0..KEYS_PER_KIND),
        }
    }

    /// Reads the subject one last time, deletes it and, mostly, fills it anew.
    fn refill(&mut self) {
        self.clear_subject();
        if self.keys.subject % KEYS_PER_KIND >= KEYS_PER_KIND / 2 {
            self.rename_subject();
        }
        let kind = self.keys.subject().kind;
        match self.dice.range(0..100) {
            0..8 => {}
            // Nothing else gives a reserved key the wrong type.
            8..14 if kind == Kind::Lexical => self.fill_string(b"text".to_vec()),
            8..14 if kind == Kind::Short && self.keys.is_in_play(Kind::List) => {
                self.step.push(self.keys.subject().command("RPUSH", [text("element")]));
            }
            _ => return self.fill(kind),
        }
        self.keys.subject_mut().stale = self.dice.percent(50);
    }

    fn clear_subject(&mut self) {
        let slot = self.keys.subject_mut();
        (slot.size, slot.stale) = (0, false);
        self.step.extend([slot.read_all(), slot.command("DEL", [])]);
    }

    fn rename_subject(&mut self) {
        let length = self.dice.size(&[(2, 0..=0), (20, 10..=70), (12, 248..=258), (3, 259..=1000)]);
        let kind = self.keys.subject().kind;
        let mut name = text(format_args!("{}{}", kind.prefix(), self.keys.subject % KEYS_PER_KIND));
        if length > 0 || !kind.is_reserved() {
            name.push(self.dice.pick(b"kkkk \0\n\xff"));
            name.resize(length, b'k');
        }
        self.keys.subject_mut().name = name;
        // The name may have been used before.
        self.step.push(self.keys.subject().command("DEL", []));
    }

    fn fill(&mut self, kind: Kind) {
        let value = match kind {
            Kind::String => self.dice.value(),
            Kind::Counter if self.dice.percent(75) => self.dice.integer(),
            Kind::Counter => self.dice.float(),
            Kind::Bitmap => super::bitmap::content(&mut self.dice),
            Kind::Short => {
                let length = self.dice.size(&[(9, 0..=25), (1, 26..=150)]);
                (0..length).map(|_| self.dice.pick(b"abc\0")).collect()
            }
            _ => {
                let size = self.dice.size(&[
                    (50, 1..=8),
                    (30, 9..=70),
                    (10, 125..=130),
                    (3, 131..=500),
                    (5, 509..=514),
                    (1, 1000..=2000),
                ]);
                return self.fill_collection(size);
            }
        };
        self.fill_string(value);
    }

    fn fill_string(&mut self, value: Vec<u8>) {
        let slot = self.keys.subject_mut();
        self.step.push(slot.command("SET", [value.clone()]));
        (slot.size, slot.value) = (value.len(), value);
    }

    fn fill_collection(&mut self, size: usize) {
        let length = self.dice.size(&[
            (6, 7..=9),
            (6, 10..=62),
            (6, 63..=65),
            (3, 66..=260),
            (2, 480..=530),
            (1, 4000..=9000),
        ]);
        let style = *self.dice.weighted(&[
            (5, Style::Integers),
            (1, Style::WideIntegers),
            (5, Style::Words),
            (4, Style::Mixed),
            (5, Style::Padded(length.min(COLLECTION_BYTES / size))),
        ]);
        let slot = self.keys.subject_mut();
        (slot.size, slot.style) = (size, style);
        let slot = slot.clone();
        if slot.kind == Kind::Stream {
            return super::stream::fill(self, size);
        }

        // Servers choose a representation from the number of arguments, too.
        let per_command = size.div_ceil(self.dice.pick(&[1, 1, 2, 7]));
        for indexes in self.ordered_indexes(size).chunks(per_command) {
            let mut arguments = Vec::new();
            for &index in indexes {
                let member = style.member(index);
                match slot.kind {
                    Kind::Hash => arguments.extend([member, style.member(size - index)]),
                    Kind::SortedSet => arguments.extend([self.typical_score(), member]),
                    Kind::Lexical => arguments.extend([text(0), member]),
                    // Lists need repeats for LREM and LPOS.
                    Kind::List if self.dice.percent(30) => arguments.push(style.member(index % 3)),
                    _ => arguments.push(member),
                }
            }
            let command = match slot.kind {
                Kind::Hash => "HSET",
                Kind::List => self.dice.pick(&["LPUSH", "RPUSH"]),
                Kind::Set => "SADD",
                _ => "ZADD",
            };
            self.step.push(slot.command(command, arguments));
        }
    }

    /// Ascending, descending or shuffled.
    fn ordered_indexes(&mut self, size: usize) -> Vec<usize> {
        let mut indexes: Vec<usize> = (0..size).collect();
        match self.dice.range(0..4) {
            0 => {}
            1 => indexes.reverse(),
            _ => self.dice.shuffle(&mut indexes),
        }
        indexes
    }

    /// A member that the subject probably has, or sometimes a new or odd one.
    pub(super) fn member(&mut self) -> Vec<u8> {
        let Slot { size, style, .. } = *self.keys.subject();
        let index = self.dice.range(0..size + size / 4 + 2);
        match self.dice.range(0..100) {
            0..4 => self.dice.pick(&ODD_MEMBERS).to_vec(),
            4..6 => Style::Mixed.member(index),
            6..8 => {
                let lengths = [(8, 8..=9), (8, 64..=65), (3, 100..=600), (1, 8000..=70_000)];
                Style::Padded(self.dice.size(&lengths)).member(index)
            }
            8..20 => style.member(index % 3),
            _ => style.member(index),
        }
    }

    /// Grows a collection to thousands of elements and shrinks it again, with random commands of
    /// the family on the way. `remove` gives a command that takes out about these members.
    pub(super) fn grow_and_shrink(
        &mut self,
        family: &str,
        kind: Kind,
        remove: fn(&mut Generator, &Slot, Vec<Vec<u8>>) -> Request,
    ) {
        let held = kind as usize * KEYS_PER_KIND;
        (self.keys.subject, self.keys.held) = (held, Some(held));
        self.clear_subject();
        let size = self.dice.range(2000..6000);
        self.fill_collection(size);
        let slot = self.keys.subject().clone();

        let mut remaining = self.ordered_indexes(size);
        while remaining.len() > 2 {
            for _ in 0..4 {
                self.run_any_template(family);
            }
            let removed = remaining.split_off(remaining.len() * 2 / 5);
            let members = removed.into_iter().map(|index| slot.style.member(index)).collect();
            let removal = remove(self, &slot, members);
            self.step.extend([removal, slot.read_all()]);
        }
        self.keys.held = None;
        self.keys.slots[held].stale = true;
    }
}
