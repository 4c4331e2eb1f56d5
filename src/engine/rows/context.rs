//! What a handler can reach. A handler that fails has whatever it replied taken back.

use rand::rngs::SmallRng;

use crate::collections::value::Limits;
use crate::config::Config;
use crate::engine::{Block, Client, ClientSlot, CmdError, CmdResult, Engine, Replayer};
use crate::keyspace::Keyspace;
use crate::resp::{Output, Protocol};

pub struct ReadCx<'a> {
    pub db: &'a Keyspace,
    pub reply: &'a mut Output,
    pub rng: &'a mut SmallRng,
    pub config: &'a Config,
}

pub struct WriteCx<'a> {
    pub db: &'a mut Keyspace,
    pub reply: &'a mut Output,
    pub replay: &'a mut Replayer,
    /// Set by a command that is flagged as blocking, to wait instead of answering.
    pub block: &'a mut Option<Block>,
    pub rng: &'a mut SmallRng,
    pub limits: &'a Limits,
    pub config: &'a Config,
}

impl WriteCx<'_> {
    /// For the part of a write that a read shares.
    pub fn reading(&mut self) -> ReadCx<'_> {
        let Self { db, reply, rng, config, .. } = self;
        ReadCx { db, reply, rng, config }
    }
}

pub struct ServerCx<'a, S: 'static> {
    pub engine: &'a mut Engine<S>,
    pub slot: ClientSlot,
    pub reply: &'a mut Output,
}

impl<S> ServerCx<'_, S> {
    pub fn client(&mut self) -> &mut Client {
        &mut self.engine.clients[self.slot]
    }

    /// For the client's replies and pushes from now on.
    pub fn set_protocol(&mut self, protocol: Protocol) {
        (self.reply.protocol, self.client().output.protocol) = (protocol, protocol);
    }

    /// Whether the client's commands count as uses of their keys from now on.
    pub fn set_touching(&mut self, is_touching: bool) {
        self.client().is_touching = is_touching;
        self.engine.keyspace.usage.set_touching(is_touching);
    }
}

/// The most memory for a reply that can repeat stored data any number of times.
pub const MAX_AMPLIFIED_REPLY: usize = 1 << 30;

/// A command whose reply is not bounded by the size of the data calls this as it writes.
#[inline]
pub fn check_reply_size(reply: &Output) -> CmdResult {
    if reply.owned_size() > MAX_AMPLIFIED_REPLY { Err(CmdError::ReplyTooLarge) } else { Ok(()) }
}
