//! What a stream holds, less the readings of the clock and what it remembers of producers.

use ruddle::collections::stream::{Id, Stream};

use super::wire::{Connection, Reply};

#[derive(Clone, Debug, PartialEq)]
pub struct StreamContents {
    /// Each id, followed by its names and values.
    pub entries: Vec<Vec<Vec<u8>>>,
    pub last_id: Vec<u8>,
    pub max_deleted_id: Vec<u8>,
    pub entries_added: i64,
    pub groups: Vec<GroupContents>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct GroupContents {
    pub name: Vec<u8>,
    pub last_id: Vec<u8>,
    pub entries_read: Option<i64>,
    /// Each id, owner and count of deliveries.
    pub pending: Vec<(Vec<u8>, Vec<u8>, i64)>,
    pub consumers: Vec<Vec<u8>>,
}

fn spelled(id: Id) -> Vec<u8> {
    format!("{}-{}", id.ms, id.seq).into()
}

fn list(reply: &Reply) -> &[Reply] {
    reply.items().expect("an array")
}

fn bytes(reply: &Reply) -> Vec<u8> {
    reply.bytes().expect("a string").into()
}

/// In RESP2, a map is a flat array.
fn field<'a>(map: &'a Reply, name: &str) -> &'a Reply {
    &list(map).chunks(2).find(|pair| pair[0].text() == Some(name)).expect(name)[1]
}

impl StreamContents {
    pub fn of(stream: &Stream) -> Self {
        let entries = stream.entries.iter().map(|entry| {
            let strings = entry.pairs().flat_map(<[_; 2]>::from).map(Vec::from);
            [spelled(entry.id)].into_iter().chain(strings).collect()
        });
        let groups = stream.groups.iter().map(|(name, group)| {
            let pending = group.pending().iter().map(|(id, pending)| {
                let owner = pending.owner.as_deref().unwrap_or_default();
                (spelled(*id), owner.into(), pending.deliveries as i64)
            });
            GroupContents {
                name: name.to_vec(),
                last_id: spelled(group.last_id),
                entries_read: group.entries_read.map(|count| count as i64),
                pending: pending.collect(),
                consumers: group.consumers().iter().map(|(name, _)| name.to_vec()).collect(),
            }
        });
        Self {
            entries: entries.collect(),
            last_id: spelled(stream.last_id),
            max_deleted_id: spelled(stream.max_deleted_id),
            entries_added: stream.entries_added as i64,
            groups: groups.collect(),
        }
    }

    pub fn read(server: &mut Connection, key: &[u8]) -> Self {
        let info = server.call(&[b"XINFO", &b"STREAM"[..], key, b"FULL", b"COUNT", b"0"]);
        let entries = list(field(&info, "entries")).iter().map(list).map(|entry| {
            [&entry[0]].into_iter().chain(list(&entry[1])).map(bytes).collect::<Vec<_>>()
        });
        let groups = list(field(&info, "groups")).iter().map(|group| {
            let pending = list(field(group, "pending")).iter().map(list);
            let consumers = list(field(group, "consumers")).iter();
            GroupContents {
                name: bytes(field(group, "name")),
                last_id: bytes(field(group, "last-delivered-id")),
                entries_read: field(group, "entries-read").integer(),
                pending: pending
                    .map(|row| (bytes(&row[0]), bytes(&row[1]), row[3].integer().unwrap()))
                    .collect(),
                consumers: consumers.map(|consumer| bytes(field(consumer, "name"))).collect(),
            }
        });
        Self {
            entries: entries.collect(),
            last_id: bytes(field(&info, "last-generated-id")),
            max_deleted_id: bytes(field(&info, "max-deleted-entry-id")),
            entries_added: field(&info, "entries-added").integer().unwrap(),
            groups: groups.collect(),
        }
    }
}
