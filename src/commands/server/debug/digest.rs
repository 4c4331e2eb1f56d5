//! Hashes of the data that depend neither on how it is stored nor on the server: Redis gives the
//! same. They show whether a key or field has a deadline, but not which.

use sha1::{Digest as _, Sha1};

use super::require_data;
use crate::collections::string::Digits;
use crate::commands::prelude::*;
use crate::keyspace::{AnyView, Item, Keyspace};
use crate::text::float;

#[derive(Default)]
struct Digest([u8; 20]);

impl Digest {
    /// For parts whose order does not matter.
    fn add(&mut self, part: &[u8]) {
        self.0.iter_mut().zip(Sha1::digest(part)).for_each(|(own, byte)| *own ^= byte);
    }

    /// For parts whose order does.
    fn append(&mut self, part: &[u8]) {
        self.add(part);
        self.0 = Sha1::digest(self.0).into();
    }

    fn of_parts(parts: &[&[u8]]) -> Self {
        let mut digest = Self::default();
        parts.iter().for_each(|part| digest.append(part));
        digest
    }

    fn with_item(mut self, item: Item<'_>, now: i64) -> Self {
        self.append(&type_number(item.value()).to_be_bytes());
        self.append_value(item.value(), now);
        if item.deadline().is_some() {
            self.add(b"!!expire!!");
        }
        self
    }

    fn append_value(&mut self, value: AnyView<'_>, now: i64) {
        match value {
            AnyView::Str(text) => self.append(&text.contiguous(&mut Digits::new())),
            AnyView::List(list) => list.iter().for_each(|element| self.append(element)),
            AnyView::Set(set) => set.for_each(|member| member.with_bytes(|bytes| self.add(bytes))),
            AnyView::SortedSet(set) => set.iter().for_each(|(member, score)| {
                self.add(&Self::of_parts(&[member, float::Buffer::new().format(score)]).0);
            }),
            AnyView::Hash(hash) => hash.for_each_field(|field| {
                let mut pair = Self::of_parts(&[field.name, field.value.bytes()]);
                match field.deadline {
                    Some(deadline) if deadline < now => return,
                    Some(_) => pair.add(b"!!hexpire!!"),
                    None => {}
                }
                self.add(&pair.0);
            }),
            AnyView::Stream(stream) => stream.entries.iter().for_each(|entry| {
                self.append(format!("{}.{}", entry.id.ms, entry.id.seq).as_bytes());
                entry.pairs().flat_map(<[_; 2]>::from).for_each(|part| self.append(part));
            }),
        }
    }

    fn add_selected_db(&mut self, space: &Keyspace) {
        let mut items = space.items().peekable();
        if items.peek().is_some() {
            self.append(&(space.selected() as u32).to_be_bytes());
        }
        items.for_each(|item| {
            self.add(&Self::of_parts(&[item.key()]).with_item(item, space.now()).0)
        });
    }
}

fn type_number(value: AnyView<'_>) -> u32 {
    match value {
        AnyView::Str(_) => 0,
        AnyView::List(_) => 1,
        AnyView::Set(_) => 2,
        AnyView::SortedSet(_) => 3,
        AnyView::Hash(_) => 4,
        AnyView::Stream(_) => 6,
    }
}

pub fn of_all(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    require_data(cx)?;
    let (space, mut digest) = (&mut cx.engine.keyspace, Digest::default());
    for db in 0..space.databases() {
        space.in_db(db, |space| digest.add_selected_db(space));
    }
    cx.reply.status(&hex::encode(digest.0));
    Ok(())
}

pub fn of_keys(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    require_data(cx)?;
    let space = &cx.engine.keyspace;
    cx.reply.array(args.len() - 2);
    for key in args.keys_from(2) {
        let digest = space.peek(key).map(|item| Digest::default().with_item(item, space.now()));
        cx.reply.status(&hex::encode(digest.unwrap_or_default().0));
    }
    Ok(())
}
