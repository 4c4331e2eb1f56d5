//! Rewriting a file in Valkey's own format, which it needs for hash fields with deadlines.

use std::io::{self, BufRead, Write};

use super::encode::Encoder;
use super::format::{VALKEY_VERSION, kind, opcode};
use super::reader::Reader;
use super::stream;
use super::writer::Writer;
use crate::collections::stream::Producers;
use crate::collections::value::Limits;
use crate::keyspace::{AnyView, FrozenEntry, Object};

/// Holds one value at a time. Fails at a stream that is more than Valkey can hold.
pub fn convert_for_valkey(input: impl BufRead, out: impl Write, limits: &Limits) -> io::Result<()> {
    let mut reader = Reader::new(input, limits).map_err(io::Error::other)?;
    let mut encoder = Encoder::new(out, true);
    encoder.version = VALKEY_VERSION;
    encoder.sink.put(format!("VALKEY{VALKEY_VERSION:03}").as_bytes());
    let mut writer = Writer { encoder, db: None, sizes: Vec::new() };
    for record in reader.by_ref() {
        let mut record = record.map_err(io::Error::other)?;
        // Settings and counts mean nothing without a producer.
        if let Object::Stream(log) = &mut record.value
            && log.producers.by_name().is_empty()
        {
            log.producers = Producers::default();
        }
        let (key, value) = (&record.key[..], record.value.view());
        if matches!(value, AnyView::Stream(log) if stream::kind_for(log) > kind::STREAM_3) {
            return Err(io::Error::other(format!(
                "Valkey cannot hold the stream {:?}, which has idempotent producers or entries \
                 released by XNACK",
                String::from_utf8_lossy(&key[..key.len().min(128)]),
            )));
        }
        let (db, deadline, used) = (record.db, record.deadline, record.used);
        writer.entry(FrozenEntry { db, key, deadline, used, value })?;
    }
    // Only now are all of these known. They may stand anywhere in a file.
    let (mut sink, head) = (writer.encoder.sink, reader.head());
    for code in head.libraries.values() {
        sink.byte(opcode::FUNCTION);
        sink.string(code)?;
    }
    for (name, value) in &head.aux {
        sink.byte(opcode::AUX);
        sink.string(name)?;
        sink.string(value)?;
    }
    sink.byte(opcode::END);
    sink.finish()?.flush()
}
