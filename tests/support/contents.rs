//! What a key holds, in a form that can be compared across representations and servers.

use std::collections::BTreeMap;

use ruddle::collections::string::Digits;
use ruddle::collections::value::{Limits, SmallLimit};
use ruddle::keyspace::{AnyView, Keyspace, RestoredValue};
use ruddle::persistence::rdb;

use super::generator::request;
use super::stream::StreamContents;
use super::wire::{Connection, Reply};

/// Redis's defaults.
pub const LIMITS: Limits = Limits {
    hash: SmallLimit { entries: 512, item_len: 64 },
    set: SmallLimit { entries: 128, item_len: 64 },
    intset_entries: 512,
    sorted_set: SmallLimit { entries: 128, item_len: 64 },
    list: -2,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Contents {
    String(Vec<u8>),
    List(Vec<Vec<u8>>),
    Set(Vec<Vec<u8>>),
    Hash(Vec<(Vec<u8>, Vec<u8>)>),
    /// With each field's deadline or -1. At least one has a deadline.
    TimedHash(Vec<(Vec<u8>, Vec<u8>, i64)>),
    SortedSet(Vec<(Vec<u8>, f64)>),
    Stream(StreamContents),
}

impl Contents {
    fn hash(pairs: Vec<(Vec<u8>, Vec<u8>)>, deadlines: Vec<i64>) -> Contents {
        if deadlines.iter().all(|&deadline| deadline == -1) {
            return Contents::Hash(pairs);
        }
        let fields = pairs.into_iter().zip(deadlines);
        Contents::TimedHash(fields.map(|((name, value), at)| (name, value, at)).collect())
    }

    /// In the order in which it is stored.
    pub fn of(value: AnyView<'_>) -> Contents {
        let (mut members, mut pairs) = (Vec::new(), Vec::new());
        match value {
            AnyView::Str(text) => Contents::String(text.contiguous(&mut Digits::new()).into()),
            AnyView::List(list) => Contents::List(list.iter().map(Vec::from).collect()),
            AnyView::Set(set) => {
                set.for_each(|member| members.push(member.with_bytes(<[u8]>::to_vec)));
                Contents::Set(members)
            }
            AnyView::Hash(hash) => {
                let mut deadlines = Vec::new();
                hash.for_each_field(|field| {
                    pairs.push((field.name.into(), field.value.bytes().into()));
                    deadlines.push(field.deadline.unwrap_or(-1));
                });
                Contents::hash(pairs, deadlines)
            }
            AnyView::Stream(stream) => Contents::Stream(StreamContents::of(stream)),
            AnyView::SortedSet(set) => {
                Contents::SortedSet(set.iter().map(|(name, score)| (name.into(), score)).collect())
            }
        }
    }

    pub fn of_payload(payload: &[u8]) -> Result<Contents, rdb::PayloadError> {
        Ok(match rdb::undump(payload, &LIMITS, 512 << 20, &mut Vec::new())? {
            RestoredValue::Borrowed(text) => Contents::of(AnyView::Str(text)),
            RestoredValue::Owned(object) => Contents::of(object.view()),
        })
    }

    /// Reads a key with ordinary commands, in RESP2.
    pub fn read(server: &mut Connection, key: &[u8]) -> Contents {
        let kind = server.call(&[b"TYPE", key]);
        let mut strings = |words: &str| {
            let mut sent = request(words, []);
            sent.insert(1, key.into());
            let reply = server.call(&sent);
            let items = reply.items().unwrap_or(std::slice::from_ref(&reply));
            items.iter().map(|item| Reply::bytes(item).unwrap().to_vec()).collect::<Vec<_>>()
        };
        let pairs = |items: Vec<Vec<u8>>| {
            items.chunks(2).map(|pair| (pair[0].clone(), pair[1].clone())).collect::<Vec<_>>()
        };
        match kind.text() {
            Some("string") => Contents::String(strings("GET").remove(0)),
            Some("list") => Contents::List(strings("LRANGE 0 -1")),
            Some("set") => Contents::Set(strings("SMEMBERS")),
            Some("hash") => {
                let pairs = pairs(strings("HGETALL"));
                let head = [key.to_vec(), "FIELDS".into(), pairs.len().to_string().into()];
                let names = pairs.iter().map(|(name, _)| name.clone());
                let reply = server.call(&request("HPEXPIRETIME", head.into_iter().chain(names)));
                let deadlines = reply.items().unwrap().iter().map(|at| at.integer().unwrap());
                Contents::hash(pairs, deadlines.collect())
            }
            Some("zset") => {
                let parse =
                    |(name, score)| (name, String::from_utf8(score).unwrap().parse().unwrap());
                let scored = pairs(strings("ZRANGE 0 -1 WITHSCORES"));
                Contents::SortedSet(scored.into_iter().map(parse).collect())
            }
            Some("stream") => Contents::Stream(StreamContents::read(server, key)),
            other => panic!("cannot read a value of type {other:?}"),
        }
    }

    /// With sets and hashes in a fixed order.
    pub fn sorted(mut self) -> Contents {
        match &mut self {
            Contents::Set(members) => members.sort_unstable(),
            Contents::Hash(pairs) => pairs.sort_unstable(),
            Contents::TimedHash(fields) => fields.sort_unstable(),
            _ => {}
        }
        self
    }

    /// The command that stores this in a new key.
    pub fn fill(&self, key: &[u8]) -> Vec<Vec<u8>> {
        let (command, words) = match self.clone() {
            Contents::Stream(_) => panic!("no one command makes a stream"),
            Contents::String(text) => ("SET", vec![text]),
            Contents::List(elements) => ("RPUSH", elements),
            Contents::TimedHash(_) => panic!("no single command sets several deadlines"),
            Contents::Set(members) => ("SADD", members),
            Contents::Hash(pairs) => ("HSET", pairs.into_iter().flat_map(<[_; 2]>::from).collect()),
            Contents::SortedSet(entries) => {
                let spell = |(name, score): (_, f64)| [format!("{score:e}").into(), name];
                ("ZADD", entries.into_iter().flat_map(spell).collect())
            }
        };
        request(command, [key.to_vec()].into_iter().chain(words))
    }

    /// A payload in the plainest encoding and with no checksum, made without the codec.
    pub fn plain_payload(&self) -> Vec<u8> {
        let length = |len: usize| [&[0x80][..], &(len as u32).to_be_bytes()].concat();
        let string = |text: &Vec<u8>| [&length(text.len())[..], text].concat();
        let (kind, parts): (u8, Vec<_>) = match self {
            Contents::Stream(_) => panic!("a stream has no plain encoding"),
            Contents::String(text) => (0, vec![string(text)]),
            Contents::List(elements) => (1, elements.iter().map(string).collect()),
            Contents::TimedHash(_) => panic!("version 11 has no field deadlines"),
            Contents::Set(members) => (2, members.iter().map(string).collect()),
            Contents::Hash(pairs) => {
                (4, pairs.iter().map(|(name, value)| [name, value].map(string).concat()).collect())
            }
            Contents::SortedSet(entries) => {
                let entry = |(name, score): &(_, f64)| [string(name), score.to_le_bytes().into()];
                (5, entries.iter().map(|scored| entry(scored).concat()).collect())
            }
        };
        let count = if kind == 0 { Vec::new() } else { length(parts.len()) };
        [vec![kind], count, parts.concat(), vec![11, 0], vec![0; 8]].concat()
    }
}

/// Each key's deadline and contents, by database and name.
pub type Data = BTreeMap<(usize, Vec<u8>), (Option<i64>, Contents)>;

/// All that commands can see in every database.
pub fn all_data(keyspace: &mut Keyspace) -> Data {
    let (selected, mut data) = (keyspace.selected(), Data::new());
    for db in 0..keyspace.databases() {
        keyspace.select(db);
        data.extend(keyspace.items().map(|item| {
            ((db, item.key().to_vec()), (item.deadline(), Contents::of(item.value()).sorted()))
        }));
    }
    keyspace.select(selected);
    data
}

/// Shows only the first key that differs.
#[track_caller]
pub fn assert_same_data(one: &Data, other: &Data, context: &str) {
    if one != other {
        for place @ (db, key) in one.keys().chain(other.keys()) {
            assert_eq!(one.get(place), other.get(place), "{context}: {db} {}", key.escape_ascii());
        }
    }
}
