//! The bytes of the cluster bus: a header of 2,256 bytes, then a body. Numbers are big-endian.

use bytes::{BufMut, Bytes, BytesMut};

use super::message::{
    Body, Extension, Gossip, Header, Heartbeat, Marks, Message, Publication, WirePorts, kind,
};
use super::names::{HOST_FIELD_LEN, Host, ID_LEN, Id, valid_hostname, valid_human_name};
use super::node::Flags;
use super::slots::{BITMAP_LEN, Slots};

const SIGNATURE: &[u8; 4] = b"RCmb";
const VERSION: u16 = 1;
/// The signature, length, version, port, type and gossip count.
const PREFIX_LEN: usize = 16;
const HEADER_LEN: usize = 2256;
const RESERVED_LEN: usize = 30;
const GOSSIP_LEN: usize = 104;
const EXTENSION_HEADER_LEN: usize = 8;
/// Room for as many forgotten nodes as a cluster can have.
const MAX_EXTENSIONS_LEN: usize = 1 << 20;

/// The most that a channel and its message can add up to, since a frame's length has 32 bits.
pub const MAX_PUBLICATION_LEN: usize = u32::MAX as usize - HEADER_LEN - 8;

const HOSTNAME: u16 = 0;
const HUMAN_NAME: u16 = 1;
const FORGOTTEN: u16 = 2;
const SHARD: u16 = 3;
const SECRET: u16 = 4;

/// Why a link must be closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("not a cluster bus message")]
    Signature,
    #[error("unknown bus version {0}")]
    Version(u16),
    #[error("a message of type {kind} cannot have {len} bytes")]
    Length { kind: u16, len: usize },
    #[error("a message's parts do not add up to its length")]
    Layout,
    #[error("a message has an invalid node id or address")]
    Name,
}

/// Takes the first message off `input`, if all of it is there.
///
/// The length is judged from the first 16 bytes, and nothing is reserved for bytes still to come.
/// `max_publication` bounds a channel and its message together, and bodies of unknown types.
pub fn decode(
    input: &mut BytesMut,
    max_publication: usize,
) -> Result<Option<Message>, DecodeError> {
    if !SIGNATURE.starts_with(&input[..input.len().min(SIGNATURE.len())]) {
        return Err(DecodeError::Signature);
    }
    let Some(prefix) = input.get(SIGNATURE.len()..PREFIX_LEN) else { return Ok(None) };
    let mut prefix = Reader(prefix);
    let (len, version) = (prefix.u32()? as usize, prefix.u16()?);
    let (port, kind, gossip_count) = (prefix.u16()?, prefix.u16()?, usize::from(prefix.u16()?));
    if version != VERSION {
        return Err(DecodeError::Version(version));
    }
    let (least, more) = match kind {
        kind::PING | kind::PONG | kind::MEET => (gossip_count * GOSSIP_LEN, MAX_EXTENSIONS_LEN),
        kind::FAIL => (ID_LEN, 0),
        kind::VOTE_REQUEST | kind::VOTE | kind::MANUAL_FAILOVER_START => (0, 0),
        kind::UPDATE => (8 + ID_LEN + BITMAP_LEN, 0),
        kind::PUBLISH | kind::PUBLISH_SHARD => (8, max_publication),
        _ => (0, max_publication),
    };
    if len.checked_sub(HEADER_LEN + least).is_none_or(|rest| rest > more) {
        return Err(DecodeError::Length { kind, len });
    }
    if input.len() < len {
        return Ok(None);
    }
    let frame = input.split_to(len).freeze();
    let mut reader = Reader(&frame[PREFIX_LEN..]);
    let (header, extension_count) = reader.header(port)?;
    let body = match kind {
        kind::PING => Body::Ping(reader.heartbeat(gossip_count, extension_count)?),
        kind::PONG => Body::Pong(reader.heartbeat(gossip_count, extension_count)?),
        kind::MEET => Body::Meet(reader.heartbeat(gossip_count, extension_count)?),
        kind::FAIL => Body::Fail(reader.id()?),
        kind::PUBLISH | kind::PUBLISH_SHARD => {
            let (channel_len, payload_len) = (reader.u32()?, reader.u32()?);
            Body::Publish(Publication {
                channel: frame.slice_ref(reader.bytes(channel_len as usize)?),
                payload: frame.slice_ref(reader.bytes(payload_len as usize)?),
                is_sharded: kind == kind::PUBLISH_SHARD,
            })
        }
        kind::VOTE_REQUEST => Body::VoteRequest,
        kind::VOTE => Body::Vote,
        kind::UPDATE => Body::Update {
            config_epoch: reader.u64()?,
            node: reader.id()?,
            slots: Slots::from_bitmap(reader.array()?),
        },
        kind::MANUAL_FAILOVER_START => Body::ManualFailoverStart,
        _ => return Ok(Some(Message { header, body: Body::Other(kind) })),
    };
    if !reader.0.is_empty() {
        return Err(DecodeError::Layout);
    }
    Ok(Some(Message { header, body }))
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn bytes(&mut self, len: usize) -> Result<&'a [u8], DecodeError> {
        self.0.split_off(..len).ok_or(DecodeError::Layout)
    }

    fn array<const N: usize>(&mut self) -> Result<&'a [u8; N], DecodeError> {
        let Some((array, rest)) = self.0.split_first_chunk() else {
            return Err(DecodeError::Layout);
        };
        self.0 = rest;
        Ok(array)
    }

    fn u16(&mut self) -> Result<u16, DecodeError> {
        Ok(u16::from_be_bytes(*self.array()?))
    }

    fn u32(&mut self) -> Result<u32, DecodeError> {
        Ok(u32::from_be_bytes(*self.array()?))
    }

    fn u64(&mut self) -> Result<u64, DecodeError> {
        Ok(u64::from_be_bytes(*self.array()?))
    }

    fn id(&mut self) -> Result<Id, DecodeError> {
        Id::parse(self.bytes(ID_LEN)?).ok_or(DecodeError::Name)
    }

    /// A text field that is either empty or must parse.
    fn optional<T>(
        &mut self,
        len: usize,
        parse: fn(&[u8]) -> Option<T>,
    ) -> Result<Option<T>, DecodeError> {
        match until_zero(self.bytes(len)?) {
            [] => Ok(None),
            text => parse(text).map(Some).ok_or(DecodeError::Name),
        }
    }

    /// Also returns the number of extensions.
    fn header(&mut self, primary: u16) -> Result<(Header, u16), DecodeError> {
        let (current_epoch, config_epoch, offset) = (self.u64()?, self.u64()?, self.u64()?);
        let (sender, slots) = (self.id()?, Slots::from_bitmap(self.array()?));
        let master = self.optional(ID_LEN, Id::parse)?;
        let host = self.optional(HOST_FIELD_LEN, Host::parse)?;
        let extension_count = self.u16()?;
        self.bytes(RESERVED_LEN)?;
        let ports = WirePorts { primary, secondary: self.u16()?, bus: self.u16()? };
        let flags = Flags::from_bits_truncate(self.u16()?);
        let &[state, marks, _, _] = self.array()?;
        let (is_cluster_ok, marks) = (state == 0, Marks::from_bits_truncate(marks));
        let header = Header {
            sender,
            flags,
            master,
            host,
            ports,
            current_epoch,
            config_epoch,
            slots,
            offset,
            is_cluster_ok,
            marks,
        };
        Ok((header, extension_count))
    }

    /// Entries with invalid text are left out, so that one bad node does not cut off its peers.
    fn heartbeat(
        &mut self,
        gossip_count: usize,
        extension_count: u16,
    ) -> Result<Heartbeat, DecodeError> {
        let mut heartbeat =
            Heartbeat { gossip: Vec::with_capacity(gossip_count), extensions: Vec::new() };
        for _ in 0..gossip_count {
            heartbeat.gossip.extend(Reader(self.bytes(GOSSIP_LEN)?).gossip().ok());
        }
        for _ in 0..extension_count {
            let (len, kind, _) = (self.u32()? as usize, self.u16()?, self.u16()?);
            if len < EXTENSION_HEADER_LEN || !len.is_multiple_of(8) {
                return Err(DecodeError::Layout);
            }
            heartbeat
                .extensions
                .extend(Reader(self.bytes(len - EXTENSION_HEADER_LEN)?).extension(kind));
        }
        Ok(heartbeat)
    }

    fn gossip(mut self) -> Result<Gossip, DecodeError> {
        let (id, ping_sent, pong_received) = (self.id()?, self.u32()?, self.u32()?);
        let host = self.optional(HOST_FIELD_LEN, Host::parse)?;
        let (primary, bus, flags) =
            (self.u16()?, self.u16()?, Flags::from_bits_truncate(self.u16()?));
        let ports = WirePorts { primary, secondary: self.u16()?, bus };
        Ok(Gossip { id, ping_sent, pong_received, host, ports, flags })
    }

    fn extension(mut self, kind: u16) -> Option<Extension> {
        Some(match kind {
            HOSTNAME => Extension::Hostname(valid_hostname(until_zero(self.0))?.into()),
            HUMAN_NAME => Extension::HumanName(valid_human_name(until_zero(self.0))?.into()),
            FORGOTTEN => Extension::Forgotten { node: self.id().ok()?, seconds: self.u64().ok()? },
            SHARD => Extension::Shard(self.id().ok()?),
            // Valkey gives this number to a shorter extension.
            SECRET => Extension::Secret(self.0.try_into().ok()?),
            _ => return None,
        })
    }
}

fn until_zero(field: &[u8]) -> &[u8] {
    &field[..field.iter().position(|&byte| byte == 0).unwrap_or(field.len())]
}

/// # Panics
///
/// If a publication is longer than [`MAX_PUBLICATION_LEN`], or a heartbeat has over 65,535 entries.
pub fn encode(Message { header, body }: &Message) -> Bytes {
    let count = |len: usize| u16::try_from(len).expect("a cluster has fewer nodes");
    let (gossip_count, extension_count) =
        body.heartbeat().map_or((0, 0), |beat| (beat.gossip.len(), beat.extensions.len()));
    let body_len = match body {
        Body::Publish(publication) => 8 + publication.channel.len() + publication.payload.len(),
        _ => gossip_count * GOSSIP_LEN + extension_count * 64,
    };
    let mut out = Vec::with_capacity(HEADER_LEN + body_len);
    out.put_slice(SIGNATURE);
    out.put_u32(0);
    for number in [VERSION, header.ports.primary, body.kind(), count(gossip_count)] {
        out.put_u16(number);
    }
    for number in [header.current_epoch, header.config_epoch, header.offset] {
        out.put_u64(number);
    }
    out.put_slice(header.sender.as_bytes());
    out.put_slice(header.slots.bitmap());
    out.put_slice(&header.master.map_or([0; ID_LEN], |id| *id.as_bytes()));
    put_host(&mut out, header.host.as_ref());
    out.put_u16(count(extension_count));
    out.put_slice(&[0; RESERVED_LEN]);
    for number in [header.ports.secondary, header.ports.bus, header.flags.bits()] {
        out.put_u16(number);
    }
    out.put_slice(&[u8::from(!header.is_cluster_ok), header.marks.bits(), 0, 0]);
    put_body(&mut out, body);
    let len = u32::try_from(out.len()).expect("the caller bounds a publication");
    out[4..8].copy_from_slice(&len.to_be_bytes());
    out.into()
}

fn put_host(out: &mut Vec<u8>, host: Option<&Host>) {
    out.put_slice(&host.map_or([0; HOST_FIELD_LEN], |host| *host.field()));
}

fn put_body(out: &mut Vec<u8>, body: &Body) {
    match body {
        Body::Ping(heartbeat) | Body::Pong(heartbeat) | Body::Meet(heartbeat) => {
            heartbeat.gossip.iter().for_each(|gossip| put_gossip(out, gossip));
            heartbeat.extensions.iter().for_each(|extension| put_extension(out, extension));
        }
        Body::Fail(node) => out.put_slice(node.as_bytes()),
        Body::Publish(Publication { channel, payload, .. }) => {
            out.put_u32(channel.len() as u32);
            out.put_u32(payload.len() as u32);
            out.put_slice(channel);
            out.put_slice(payload);
        }
        Body::Update { node, config_epoch, slots } => {
            out.put_u64(*config_epoch);
            out.put_slice(node.as_bytes());
            out.put_slice(slots.bitmap());
        }
        Body::VoteRequest | Body::Vote | Body::ManualFailoverStart | Body::Other(_) => {}
    }
}

fn put_gossip(out: &mut Vec<u8>, gossip: &Gossip) {
    out.put_slice(gossip.id.as_bytes());
    out.put_u32(gossip.ping_sent);
    out.put_u32(gossip.pong_received);
    put_host(out, gossip.host.as_ref());
    let WirePorts { primary, secondary, bus } = gossip.ports;
    for number in [primary, bus, gossip.flags.bits(), secondary, 0] {
        out.put_u16(number);
    }
}

fn put_extension(out: &mut Vec<u8>, extension: &Extension) {
    let (kind, first, second): (_, &[u8], &[u8]) = match extension {
        Extension::Hostname(name) => (HOSTNAME, name.as_bytes(), &[0]),
        Extension::HumanName(name) => (HUMAN_NAME, name.as_bytes(), &[0]),
        Extension::Forgotten { node, seconds } => {
            (FORGOTTEN, node.as_bytes(), &seconds.to_be_bytes())
        }
        Extension::Shard(shard) => (SHARD, shard.as_bytes(), &[]),
        Extension::Secret(secret) => (SECRET, secret, &[]),
    };
    let len = (EXTENSION_HEADER_LEN + first.len() + second.len()).next_multiple_of(8);
    let end = out.len() + len;
    out.put_u32(len as u32);
    out.put_u16(kind);
    out.put_u16(0);
    out.put_slice(first);
    out.put_slice(second);
    out.resize(end, 0);
}
