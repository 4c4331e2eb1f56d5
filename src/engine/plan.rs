//! Getting a batch ready: finding each request's command, and loading its keys.

use super::{Args, ClientSlot, Engine, Registered};
use crate::keyspace::Probes;
use crate::memory::{prefetch, prefetch_all, short};
use crate::resp::{BATCH, Batch, Input};

/// A command with more members than this, after its first, overlaps their misses by itself.
const MORE_MEMBERS: usize = 3;

/// `None` for a request that names no command, or has the wrong arity.
pub(super) type Resolved<S> = Option<&'static Registered<S>>;

impl<S> Engine<S> {
    #[inline(always)]
    fn resolve(&self, args: &Args<'_>) -> Resolved<S> {
        self.commands.resolve(args).filter(|command| command.row.arity.allows(args.len()))
    }

    #[inline]
    pub(super) fn prepare(&self, batch: Batch<'_>, commands: &mut [Resolved<S>; BATCH]) {
        if batch.len() == 1 {
            let args = Args(batch.request(0));
            commands[0] = self.resolve(&args);
            // A lone key has nothing to overlap with.
            if commands[0].is_none_or(|command| command.only_key.is_some()) {
                return;
            }
        }
        self.prepare_many(batch, commands);
    }

    /// For requests that are about to come in other batches.
    pub fn load_keys_of(&self, batch: Batch<'_>) {
        self.prepare_many(batch, &mut [None; BATCH]);
    }

    /// Loads the keys of clients that have one request each, which have nothing to overlap with
    /// but each other.
    pub fn prepare_together<'a>(
        &self,
        inputs: impl Iterator<Item = (ClientSlot, &'a Input)> + Clone,
    ) {
        inputs.clone().for_each(|(_, input)| prefetch_all(std::slice::from_ref(input)));
        for address in inputs.clone().flat_map(|(_, input)| input.addresses()) {
            prefetch(address);
            prefetch(address.wrapping_add(64));
        }
        let mut probes = self.keyspace.probes();
        for (slot, input) in inputs.take(probes.room()) {
            let batch = input.parsed();
            if batch.len() == 1 && self.clients[slot].db == self.keyspace.selected() {
                let args = Args(batch.request(0));
                if let Some(command) = self.resolve(&args)
                    && let Some(key) = command.only_key
                {
                    probe_only_key(command, &args, key, &mut probes);
                }
            }
        }
        probes.load();
    }

    #[inline(never)]
    fn prepare_many(&self, batch: Batch<'_>, commands: &mut [Resolved<S>; BATCH]) {
        let mut probes = self.keyspace.probes();
        // A pipeline tends to repeat one command.
        let mut previous: Option<(&[u8], &'static Registered<S>)> = None;
        for (index, resolved) in commands[..batch.len()].iter_mut().enumerate() {
            let args = Args(batch.request(index));
            let command = match previous {
                Some((name, command)) if short::equal(name, args.word(0)) => Some(command),
                _ => self.commands.resolve(&args),
            };
            previous =
                command.filter(|command| command.is_plain).map(|command| (args.word(0), command));
            *resolved = command.filter(|command| command.row.arity.allows(args.len()));
            let Some(command) = resolved.filter(|_| probes.room() > 0) else { continue };
            if let Some(key) = command.only_key {
                probe_only_key(command, &args, key, &mut probes);
                continue;
            }
            for keys in command.row.key_specs.iter().filter_map(|spec| spec.positions(&args)) {
                for key in keys.take(probes.room()) {
                    probes.add(args.hashed_key(key), None);
                }
            }
        }
        probes.load();
    }
}

/// Adds the key at `index`, once for each of the first members that the command names.
#[inline(always)]
fn probe_only_key<'a, S>(
    command: &Registered<S>,
    args: &Args<'a>,
    index: usize,
    probes: &mut Probes<'a>,
) {
    let key = args.hashed_key(index);
    let Some(first) = command.row.member.filter(|&first| first < args.len()) else {
        return probes.add(key, None);
    };
    let count = if command.row.has_more_members { 1 + MORE_MEMBERS } else { 1 };
    for member in first..args.len().min(first + count) {
        probes.add(key, Some(args.hashed_key(member)));
    }
}
