//! Getting a batch ready: finding each request's command, and loading its keys.

use smallvec::SmallVec;

use super::{Args, Engine, Registered};
use crate::keyspace::Probe;
use crate::resp::{BATCH, Batch};
use crate::text::short;

/// Loading more keys at once would push the first ones out of the cache.
const MAX_PROBES: usize = 256;

/// `None` for a request that names no command, or has the wrong arity.
pub(super) type Resolved<S> = Option<&'static Registered<S>>;

impl<S> Engine<S> {
    #[inline]
    pub(super) fn prepare(&self, batch: Batch<'_>, commands: &mut [Resolved<S>; BATCH]) {
        if batch.len() == 1 {
            let args = Args(batch.request(0));
            commands[0] =
                self.commands.resolve(&args).filter(|found| found.row.arity.allows(args.len()));
            // A lone key has nothing to overlap with.
            if commands[0].is_none_or(|command| command.only_key.is_some()) {
                return;
            }
        }
        self.prepare_many(batch, commands);
    }

    #[inline(never)]
    fn prepare_many(&self, batch: Batch<'_>, commands: &mut [Resolved<S>; BATCH]) {
        let mut probes = SmallVec::<[Probe<'_>; MAX_PROBES]>::new();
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
            let Some(command) = resolved.filter(|_| probes.len() < MAX_PROBES) else { continue };
            if let Some(key) = command.only_key {
                let member = command.row.member.filter(|&member| member < args.len());
                probes.push(
                    self.keyspace.probe(args.hashed_key(key), member.map(|at| args.hashed_key(at))),
                );
                continue;
            }
            for keys in command.row.key_specs.iter().filter_map(|spec| spec.positions(&args)) {
                for key in keys.take(MAX_PROBES - probes.len()) {
                    probes.push(self.keyspace.probe(args.hashed_key(key), None));
                }
            }
        }
        self.keyspace.prefetch(&mut probes);
    }
}
