//! What each `<name>` in a template stands for. Numbers are sometimes edge cases or no numbers.

use super::keys::Kind;
use super::{Generator, bitmap, dump, sort, text};

const PATTERNS: &str = "*,*,m*,m1*,*1,?,m?,??*,*[0-4],[^m]*,[a-m]*,[m-a]*,*:[01],l*:*,s*t:?,\\m*,\
    *_,**1**,m1,1,,[,[],[^],m[1,m[\\1-3],*\\,[a-]*,*\n*,nothing*";
const DAY: i64 = 86_400;

impl Generator {
    pub(super) fn placeholder(&mut self, name: &str) -> Vec<u8> {
        if let Some(kind) = Kind::named(name) {
            return self.source_key(kind);
        }
        if let Some(kind) = name.strip_prefix("to-").and_then(Kind::named) {
            return self.destination_key(kind);
        }
        if let Some(word) = super::stream::placeholder(self, name) {
            return word;
        }
        let size = self.keys.subject().size as i64;
        let dice = &mut self.dice;
        match name {
            "key" => {
                let kind = self.any_kind();
                self.source_key(kind)
            }
            "scored" if dice.percent(20) && self.keys.is_in_play(Kind::Set) => {
                self.source_key(Kind::Set)
            }
            "scored" => self.source_key(Kind::SortedSet),
            "subject" => self.keys.subject().name.clone(),
            "to-same-kind" => self.destination_key(self.keys.subject().kind),
            "database" => {
                let usual = dice.word("0,0,0,0,1,1,1,2,15,16");
                dice.or_edge(usual)
            }
            "pattern" => dice.word(PATTERNS),
            "type" => dice.word("string,hash,list,set,zset,ZSet,stream,unknown"),
            "cursor" => dice.number(0..=0),
            "scan-count" => {
                let usual = dice.word("1,3,10,50,100,1000,100000");
                dice.or_edge(usual)
            }

            "value" => dice.value(),
            "new-value" => {
                let slot = self.keys.subject_mut();
                slot.value = dice.value();
                slot.size = slot.value.len();
                slot.value.clone()
            }
            "old-value" if dice.percent(25) => dice.value(),
            "old-value" => self.keys.subject().value.clone(),
            "payload" => dump::payload(self),
            "digest" => self.digest(),
            "integer" => {
                let usual = dice.integer();
                dice.or_edge(usual)
            }
            "float" => {
                let usual = dice.float();
                dice.or_edge(usual)
            }
            "lower-bound" => dice.number(-60..=10),
            "upper-bound" => dice.number(0..=120),

            "seconds" if dice.percent(8) => dice.number(-2..=0),
            "seconds" => dice.number(DAY..=1000 * DAY),
            "milliseconds" if dice.percent(8) => dice.number(-2..=0),
            "milliseconds" => dice.number(1000 * DAY..=1_000_000 * DAY),
            "unix-seconds" | "unix-milliseconds" if dice.percent(10) => dice.number(-1..=3),
            "unix-seconds" | "unix-milliseconds" => {
                let unit = if name == "unix-seconds" { 1000 } else { 1 };
                let usual = text(dice.far_deadline() / unit);
                dice.or_edge(usual)
            }

            "timeout" if dice.percent(8) => dice.word("-1,soon,,nan,inf,-inf,1e16,1e400, 1"),
            "timeout" => dice.word("0,0,1,0.5,0.0001,1e3,-0,0x10,1e-400"),

            "member" => self.member(),
            "numeric-field" => dice.word("n0,n1,n2"),
            "small" => dice.number(0..=4),
            "signed-small" => dice.number(-3..=3),
            "count" if dice.percent(75) => dice.number(0..=4),
            "count" => dice.number(0..=size + 2),
            "signed-count" | "index" if dice.percent(40) => dice.number(-3..=3),
            "signed-count" | "index" => dice.number(-size - 2..=size + 2),
            // A start and an end that are mostly in order.
            "start" if dice.percent(70) => dice.number(0..=size / 2),
            "end" if dice.percent(70) => dice.number(-size / 2 - 1..=-1),
            "start" | "end" => self.placeholder("index"),
            "offset" if dice.percent(4) => text(bitmap::near_page_edge(dice, 1)),
            "offset" => dice.number(0..=size + 10),

            "sketch" => super::hyperloglog::key(self),
            _ if name.starts_with("geo-") => super::geo::placeholder(self, name),

            "bit" => dice.number(0..=1),
            "bit-offset" if dice.percent(6) => text(bitmap::near_page_edge(dice, 8)),
            "bit-offset" => dice.number(0..=size * 8 + 70),
            "bit-index" => dice.number(-size * 8 - 9..=size * 8 + 9),
            "field-type" => bitmap::field_type(dice),
            "field-offset" if dice.percent(30) => [text('#'), dice.number(0..=9)].concat(),
            "field-offset" => self.placeholder("bit-offset"),

            "score" if dice.percent(15) => self.placeholder("float"),
            "score" => self.typical_score(),
            "weight" if dice.percent(15) => self.placeholder("float"),
            "weight" => dice.word("1,2,3,0,-1,0.5"),
            "min" => self.score_bound("-inf"),
            "max" => self.score_bound("+inf"),
            "first" => self.name_bound("-"),
            "last" => self.name_bound("+"),

            "sort-weight" => {
                dice.word("weight:*,weight:*,record:*->weight,record:*->none,absent:*")
            }
            "sorted" => sort::SORTED.into(),
            "sort-label" => dice.word("label:*,record:*->label"),
            "sort-get" => {
                dice.word("#,#,label:*,record:*->label,record:*,label:*->,absent:*,plain")
            }
            _ => panic!("unknown placeholder <{name}>"),
        }
    }

    fn digest(&mut self) -> Vec<u8> {
        let hash = xxhash_rust::xxh3::xxh3_64(&self.keys.subject().value);
        text(match self.dice.range(0..10) {
            0 => format!("{:x}", hash >> 8),
            1 => format!("{hash:016X}"),
            2 => "not hexadecimal!".to_owned(),
            3 | 4 => format!("{:016x}", !hash),
            _ => format!("{hash:016x}"),
        })
    }

    /// A valid score from a range so narrow that ties are common.
    pub(super) fn typical_score(&mut self) -> Vec<u8> {
        let reach = self.keys.subject().size as i64 / 4 + 2;
        let whole = self.dice.range(-reach..=reach);
        if self.dice.percent(75) { text(whole) } else { text(format_args!("{whole}.25")) }
    }

    fn score_bound(&mut self, unbounded: &str) -> Vec<u8> {
        match self.dice.range(0..100) {
            0..30 => unbounded.into(),
            30..33 => self.dice.word("(,((1,[1,(inf,(-inf,(nan,( 1"),
            33..60 => [text('('), self.placeholder("score")].concat(),
            _ => self.placeholder("score"),
        }
    }

    fn name_bound(&mut self, unbounded: &str) -> Vec<u8> {
        match self.dice.range(0..100) {
            0..30 => unbounded.into(),
            30..38 => self.dice.word("+,-,[,(,,m1,+m,-m,[m,(n"),
            _ => [self.dice.word("[,("), self.member()].concat(),
        }
    }
}
