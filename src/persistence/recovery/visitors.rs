//! What start-up does with the parts of a log as they are read.

use std::io::BufRead;

use crate::engine::{ClientSlot, Engine};
use crate::persistence::aof::{Group, Visitor};
use crate::persistence::rdb;
use crate::resp::Input;

/// Looks at nothing: for finding where a log of Ruddle's ends.
pub struct Skimmer;

impl Visitor for Skimmer {
    fn base(&mut self, input: &mut impl BufRead) -> Result<rdb::Head, rdb::Error> {
        rdb::read_head(input)
    }

    fn group(&mut self, _: Group<'_>) -> Result<(), String> {
        Ok(())
    }
}

/// Applies what it is shown.
pub struct Loader<S: 'static> {
    pub engine: Engine<S>,
    client: ClientSlot,
    input: Input,
}

impl<S> Loader<S> {
    pub fn new(mut engine: Engine<S>) -> Self {
        Self { client: engine.internal_client(), engine, input: Input::default() }
    }
}

impl<S> Visitor for Loader<S> {
    fn base(&mut self, input: &mut impl BufRead) -> Result<rdb::Head, rdb::Error> {
        let limits = *self.engine.limits();
        rdb::load(input, &mut self.engine.keyspace, &limits)
    }

    fn group(&mut self, group: Group<'_>) -> Result<(), String> {
        self.input.feed(group.commands);
        self.engine.replay(self.client, &mut self.input).map_err(|error| error.to_string())?;
        self.input.reset();
        drop(self.engine.keyspace.journal.garbage.take());
        Ok(())
    }
}
