//! What passes between the engine's thread and an I/O thread, always in batches.

use std::io;
use std::ops::Range;

use crate::engine::ClientSlot;
use crate::resp::{Input, Output};
use crate::server::transport::HeldInput;
use crate::server::wire::Duplex;

pub type Stream = Box<dyn Duplex + Send>;

#[derive(Default)]
pub struct Orders {
    pub list: Vec<(ClientSlot, Order)>,
    /// Small replies, end to end, which cross to the other core faster than a buffer each.
    pub replies: Vec<u8>,
    /// To be used again.
    #[allow(clippy::vec_box, reason = "they move to and from connections as boxes")]
    pub spent: Vec<Box<Input>>,
}

pub enum Order {
    /// With the client's id, which tells its reports from those of the last client in its slot.
    Open(u64, Stream),
    /// Allows one read.
    Read(Reading),
    /// Sends these of the batch's replies.
    SendSmall(Range<usize>),
    Send(Box<Output>),
    /// Asks for reports of progress, until all is written.
    Confirm,
    /// Asks for the stream back.
    Release,
    Close,
}

pub enum Reading {
    /// Into this input or a spare one, and parsed.
    Parsed(HeldInput),
    /// The engine adds the bytes to the input, and parses them itself.
    Raw,
}

pub struct Report {
    pub slot: ClientSlot,
    pub client_id: u64,
    /// How many bytes the socket has taken so far.
    pub written: u64,
    pub event: Option<Event>,
}

pub enum Event {
    /// With the number of bytes read, which is 0 at the end.
    Parsed(Box<Input>, usize),
    Raw(Vec<u8>),
    Failed(io::Error),
    Released(Stream, HeldInput),
}
