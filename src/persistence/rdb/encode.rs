//! Writing one value.
//!
//! A small collection becomes a listpack or an intset, which compresses as a whole and which Redis
//! takes over as it is. A large one is written element by element.

use std::io::{self, Write};

use smallvec::SmallVec;

use super::compact::write_intset;
use super::format::{VALKEY_VERSION, WRITTEN_VERSION, kind, node, version_for};
use super::listpack::{LONGEST_ITEM, Packer};
use super::sink::Sink;
use super::{stream, timed_hash};
use crate::collections::hash::{FieldValue, HashView};
use crate::collections::list::ListView;
use crate::collections::packed::{Items, Packed};
use crate::collections::set::SetView;
use crate::collections::sorted_set::SortedSetView;
use crate::collections::string::{Digits, StrView};
use crate::keyspace::AnyView;
use crate::text::float;

/// About the most bytes of entries in a list's node. Elements of 64 to 239 bytes may be counted
/// up to a sixtieth too short, and the node still stays within Redis's default of 8 KiB.
const NODE_BYTES: usize = 8048;

pub struct Encoder<W> {
    pub sink: Sink<W>,
    /// The lowest that holds every value so far, or Valkey's own.
    pub version: u16,
    packer: Packer,
    intset: Vec<u8>,
}

impl<W: Write> Encoder<W> {
    pub fn new(out: W, compress: bool) -> Self {
        let (sink, version) = (Sink::new(out, compress), WRITTEN_VERSION);
        Self { sink, version, packer: Packer::default(), intset: Vec::new() }
    }

    /// Writes the value's kind, the key if there is one, and the value.
    #[inline]
    pub fn value(&mut self, key: Option<&[u8]>, value: AnyView<'_>) -> io::Result<()> {
        let kind = match kind_for(value) {
            kind::HASH_TTLS if self.version == VALKEY_VERSION => kind::HASH_TTLS_FIRST,
            kind => kind,
        };
        self.version = self.version.max(version_for(kind));
        self.sink.byte(kind);
        if let Some(key) = key {
            self.sink.string(key)?;
        }
        match value {
            AnyView::Str(StrView::Int(number)) => self.sink.int(number),
            AnyView::Str(StrView::Whole(text)) => self.sink.string(text),
            AnyView::Str(text) => self.sink.content(text.content(&mut Digits::new())),
            AnyView::List(list) => self.list(list),
            AnyView::Hash(hash) => self.hash(hash, kind),
            AnyView::Set(set) => self.set(set, kind),
            AnyView::SortedSet(set) => self.sorted_set(set, kind),
            AnyView::Stream(log) => stream::write(&mut self.sink, &mut self.packer, log, kind),
        }
    }

    fn listpack(&mut self, items: Items<'_>) -> io::Result<()> {
        self.packer.start();
        self.packer.push_all(items);
        self.sink.string(self.packer.finish())
    }

    fn list(&mut self, list: ListView<'_>) -> io::Result<()> {
        let lengths = node_lengths(list);
        self.sink.length(lengths.len() as u64);
        let (mut runs, mut run) = (list.runs(0..list.len()), Items::default());
        for mut left in lengths {
            self.packer.start();
            let mut long = None;
            while left > 0 {
                if run.len() == 0 {
                    run = runs.next().expect("the elements were counted");
                }
                let part = run.clone().slice(0..left.min(run.len()));
                (run, left) = (run.resume(part.end()), left - part.len());
                long = part.clone().next().filter(|element| element.len() > LONGEST_ITEM);
                if long.is_none() {
                    self.packer.push_all(part);
                }
            }
            self.sink.length(if long.is_some() { node::ELEMENT } else { node::LISTPACK });
            self.sink.string(long.unwrap_or_else(|| self.packer.finish()))?;
        }
        Ok(())
    }

    fn hash(&mut self, hash: HashView<'_>, kind: u8) -> io::Result<()> {
        match hash {
            _ if kind >= kind::HASH_TTLS_FIRST => timed_hash::write(&mut self.sink, hash, kind),
            HashView::Timed(run) => {
                let pairs = Items::of_run(run).enumerate().filter(|(place, _)| place % 3 != 2);
                self.strings(hash.len(), pairs.map(|(_, item)| item))
            }
            HashView::Small(run) if kind == kind::HASH_LISTPACK => {
                self.listpack(Items::of_run(run))
            }
            HashView::Small(run) => self.strings(hash.len(), Items::of_run(run)),
            HashView::Large(table) => {
                let pairs = table.iter().map(|pair| [pair.key(), FieldValue::of(pair).bytes()]);
                self.strings(hash.len(), pairs.flatten())
            }
        }
    }

    fn set(&mut self, set: SetView<'_>, kind: u8) -> io::Result<()> {
        match set {
            SetView::Ints(ints) => {
                self.intset.clear();
                write_intset(ints, &mut self.intset);
                self.sink.string(&self.intset)
            }
            SetView::Small(run) if kind == kind::SET_LISTPACK => self.listpack(Items::of_run(run)),
            _ => self.strings(set.len(), set.texts(&mut Packed::default())),
        }
    }

    fn strings<'a>(
        &mut self,
        count: usize,
        mut strings: impl Iterator<Item = &'a [u8]>,
    ) -> io::Result<()> {
        self.sink.length(count as u64);
        strings.try_for_each(|string| self.sink.string(string))
    }

    fn sorted_set(&mut self, set: SortedSetView<'_>, kind: u8) -> io::Result<()> {
        if kind == kind::ZSET_LISTPACK {
            let mut digits = float::Buffer::new();
            self.packer.start();
            for (member, score) in set.iter() {
                self.packer.push(member);
                self.packer.push(digits.format(score));
            }
            return self.sink.string(self.packer.finish());
        }
        self.sink.length(set.len() as u64);
        // From the top down, each member goes to the head of the skiplist that Redis builds.
        for (member, score) in set.iter().rev() {
            self.sink.string(member)?;
            self.sink.put(&score.to_le_bytes());
        }
        Ok(())
    }
}

#[inline]
fn kind_for(value: AnyView<'_>) -> u8 {
    let packs = |run: &[u8]| {
        run.len() <= LONGEST_ITEM || Items::of_run(run).all(|item| item.len() <= LONGEST_ITEM)
    };
    match value {
        AnyView::Str(_) => kind::STRING,
        AnyView::List(_) => kind::LIST_NODES,
        AnyView::Hash(HashView::Small(run)) if packs(run) => kind::HASH_LISTPACK,
        AnyView::Hash(hash) if hash.earliest_deadline().is_some() => kind::HASH_TTLS,
        AnyView::Hash(_) => kind::HASH,
        AnyView::Set(SetView::Ints(_)) => kind::SET_INTSET,
        AnyView::Set(SetView::Small(run)) if packs(run) => kind::SET_LISTPACK,
        AnyView::Set(_) => kind::SET,
        AnyView::SortedSet(SortedSetView::Small(run)) if packs(run) => kind::ZSET_LISTPACK,
        AnyView::SortedSet(_) => kind::ZSET,
        AnyView::Stream(log) => stream::kind_for(log),
    }
}

/// How many elements go in each node. One that is too long for a listpack is alone in its own.
fn node_lengths(list: ListView<'_>) -> SmallVec<[usize; 4]> {
    let mut lengths = SmallVec::new();
    let (mut last, mut room) = (0, NODE_BYTES);
    for mut run in list.runs(0..list.len()) {
        loop {
            let plain = run.take_plain(room, Packer::SHORT_EXTRA);
            // Its size has a byte for each element already.
            room -= plain.size() + plain.len() * (Packer::SHORT_EXTRA - 1);
            last += plain.len();
            let Some(item) = run.next() else { break };
            let cost = if item.len() > LONGEST_ITEM { NODE_BYTES } else { Packer::cost(item) };
            if cost > room {
                lengths.push(last);
                (last, room) = (0, NODE_BYTES);
            }
            (last, room) = (last + 1, room - cost);
        }
    }
    lengths.extend((last > 0).then_some(last));
    lengths
}
