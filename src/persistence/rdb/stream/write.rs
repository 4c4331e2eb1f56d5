//! Writing a stream.

use std::io::{self, Write};

use super::super::format::kind;
use super::super::listpack::Packer;
use super::super::sink::Sink;
use super::{UNKNOWN, node};
use crate::collections::stream::{Group, Id, Producers, Stream};

/// The oldest kind that holds all of the stream.
pub fn kind_for(stream: &Stream) -> u8 {
    if stream.groups.iter().any(|(_, group)| group.released().next().is_some()) {
        kind::STREAM_5
    } else if !stream.producers.by_name().is_empty()
        || figures(&stream.producers) != figures(&Producers::default())
    {
        kind::STREAM_4
    } else {
        kind::STREAM_3
    }
}

fn figures(producers: &Producers) -> [u64; 4] {
    [producers.duration, producers.max_size, producers.added, producers.duplicates]
}

pub fn write(
    sink: &mut Sink<impl Write>,
    packer: &mut Packer,
    stream: &Stream,
    kind: u8,
) -> io::Result<()> {
    sink.length(stream.entries.page_count() as u64);
    for (count, entries) in stream.entries.pages() {
        sink.string(&raw(node::pack(packer, count, entries)))?;
        sink.string(packer.finish())?;
    }
    sink.length(stream.entries.len() as u64);
    for id in [stream.last_id, stream.first_id(), stream.max_deleted_id] {
        write_id(sink, id);
    }
    sink.length(stream.entries_added);
    sink.length(stream.groups.len() as u64);
    for (name, group) in stream.groups.iter() {
        sink.string(name)?;
        write_group(sink, group, kind)?;
    }
    if kind >= kind::STREAM_4 {
        write_producers(sink, &stream.producers)?;
    }
    Ok(())
}

fn raw(id: Id) -> [u8; 16] {
    id.to_bits().to_be_bytes()
}

fn write_id(sink: &mut Sink<impl Write>, id: Id) {
    sink.length(id.ms);
    sink.length(id.seq);
}

fn write_group(sink: &mut Sink<impl Write>, group: &Group, kind: u8) -> io::Result<()> {
    write_id(sink, group.last_id);
    sink.length(group.entries_read.unwrap_or(UNKNOWN));
    sink.length(group.pending().len() as u64);
    for (id, pending) in group.pending().iter() {
        sink.bytes(&raw(*id))?;
        sink.put(&pending.delivered_at.to_le_bytes());
        sink.length(pending.deliveries);
    }
    sink.length(group.consumers().len() as u64);
    for (name, consumer) in group.consumers().iter() {
        sink.string(name)?;
        sink.put(&consumer.seen_at.to_le_bytes());
        sink.put(&consumer.active_at.to_le_bytes());
        sink.length(consumer.pending().len() as u64);
        consumer.pending().iter().try_for_each(|&(id, ())| sink.bytes(&raw(id)))?;
    }
    if kind >= kind::STREAM_5 {
        sink.length(group.released().count() as u64);
        group.released().try_for_each(|id| sink.bytes(&raw(id)))?;
    }
    Ok(())
}

fn write_producers(sink: &mut Sink<impl Write>, producers: &Producers) -> io::Result<()> {
    sink.length(producers.duration);
    sink.length(producers.max_size);
    sink.length(producers.by_name().len() as u64);
    for (name, producer) in producers.by_name().iter() {
        sink.string(name)?;
        sink.length(producer.messages().count() as u64);
        for (message, id) in producer.messages() {
            sink.string(message)?;
            write_id(sink, id);
        }
    }
    sink.length(producers.added);
    sink.length(producers.duplicates);
    Ok(())
}
