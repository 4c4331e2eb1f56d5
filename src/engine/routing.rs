//! In a cluster: whether a request's keys are served here, and where to send its client if not.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Args, Client, ClientSlot, Engine, Find, Flags, KeyFlags, KeySpec, Registered, RouteError,
    TopicKind,
};
use crate::text::slot::{self, SLOTS};

/// What the cluster has agreed on. A node is an index into `endpoints`.
#[derive(Debug)]
pub struct Routing {
    pub owners: Vec<Option<u16>>,
    /// Each node's `host:port`, for plain clients and for those on TLS.
    pub endpoints: Vec<[Box<str>; 2]>,
    pub myself: u16,
    /// Present on a replica.
    pub master: Option<u16>,
    pub migrating: BTreeMap<u16, u16>,
    pub importing: BTreeSet<u16>,
    pub is_down: bool,
}

impl Routing {
    fn endpoint(&self, node: u16, client: &Client) -> Box<str> {
        self.endpoints[usize::from(node)][usize::from(client.peer.is_tls)].clone()
    }

    fn is_moving(&self, slot: u16) -> bool {
        self.migrating.contains_key(&slot) || self.importing.contains(&slot)
    }
}

pub(super) struct Router {
    table: Routing,
    /// A bit for each slot whose keys are served with no further thought: first to any command,
    /// then to the reads of a client that has said `READONLY`.
    settled: [[u64; SLOTS / 64]; 2],
}

/// The keys of a request or transaction.
#[derive(Default)]
struct Keys {
    slot: u16,
    count: usize,
    /// Counted only while the slot moves.
    missing: usize,
    are_distinct: bool,
    are_channels: bool,
}

impl<S> Engine<S> {
    #[inline]
    pub fn is_clustered(&self) -> bool {
        self.router.is_some()
    }

    /// Also sends away the clients that wait for, or listen to, what is no longer here.
    pub fn set_routing(&mut self, table: Routing) {
        let mut settled = [[0; SLOTS / 64]; 2];
        for (slot, owner) in table.owners.iter().enumerate().filter(|_| !table.is_down) {
            let is_mine = *owner == Some(table.myself);
            settled[0][slot / 64] |= u64::from(is_mine) << (slot % 64);
            let is_followed = owner.is_some() && *owner == table.master;
            settled[1][slot / 64] |= u64::from(is_mine || is_followed) << (slot % 64);
        }
        for slot in table.migrating.keys().chain(&table.importing).map(|slot| usize::from(*slot)) {
            settled.iter_mut().for_each(|bits| bits[slot / 64] &= !(1 << (slot % 64)));
        }
        self.router = Some(Box::new(Router { table, settled }));
        self.redirect_blocked();
        self.end_foreign_subscriptions();
    }

    /// The quick test, which may say no where [`Self::route`] would let the command run.
    #[inline]
    pub(super) fn is_surely_local(
        &self,
        client: ClientSlot,
        command: &Registered<S>,
        args: &Args<'_>,
    ) -> bool {
        let Some(router) = &self.router else { return true };
        let mut first = None;
        let stray = command.find_key(args, |index, _| {
            let slot = slot::of(args.word(index));
            *first.get_or_insert(slot) != slot
        });
        let Some(slot) = first.map(usize::from) else { return true };
        let settled =
            &router.settled[usize::from(!command.may_write && self.clients[client].reads_replicas)];
        stray.is_none() && settled[slot / 64] >> (slot % 64) & 1 == 1
    }

    /// Fails with the redirection, or returns the slot if there are keys.
    pub fn route(
        &self,
        client: ClientSlot,
        command: &Registered<S>,
        args: &Args<'_>,
    ) -> Result<Option<u16>, RouteError> {
        let Some(Router { table, .. }) = self.router.as_deref() else { return Ok(None) };
        let client = &self.clients[client];
        let (keys, writes) = match command.is_exec {
            true => {
                let queued = client.transaction.commands(self.commands);
                (self.survey(table, queued)?, client.transaction.writes())
            }
            false => {
                (self.survey(table, [(command, *args)])?, command.flags.contains(Flags::WRITE))
            }
        };
        let Some(Keys { slot, count, missing, are_distinct, are_channels }) = keys else {
            return Ok(None);
        };
        if command.row.runs_on_any_node {
            return Ok(Some(slot));
        }
        let owner = table.owners[usize::from(slot)].ok_or(RouteError::Unserved)?;
        if table.is_down {
            match self.config.cluster_allow_reads_when_down {
                _ if are_channels && self.config.cluster_allow_pubsubshard_when_down => {}
                true if !are_channels && writes => return Err(RouteError::DownForWrites),
                true if !are_channels => {}
                _ => return Err(RouteError::Down),
            }
        }
        let target = table.migrating.get(&slot).filter(|_| owner == table.myself);
        let is_imported = table.importing.contains(&slot);
        let is_asking = client.is_asking || command.flags.contains(Flags::ASKING);
        let may_read = (client.reads_replicas || are_channels) && !writes;
        match target {
            _ if (target.is_some() || is_imported) && command.row.migrates => {}
            Some(&target) if missing == count => {
                return Err(RouteError::Ask(slot, table.endpoint(target, client)));
            }
            Some(_) if missing > 0 => return Err(RouteError::TryAgain),
            _ if is_imported && is_asking && are_distinct && missing > 0 => {
                return Err(RouteError::TryAgain);
            }
            _ if is_imported && is_asking => {}
            _ if owner == table.myself || (may_read && Some(owner) == table.master) => {}
            _ => return Err(RouteError::Moved(slot, table.endpoint(owner, client))),
        }
        Ok(Some(slot))
    }

    /// A script that declares writes is routed as a read, since only running it shows its flags.
    pub fn route_declared_write(&self, client: ClientSlot, key: &[u8]) -> Result<(), RouteError> {
        let Some(Router { table, .. }) = self.router.as_deref() else { return Ok(()) };
        let slot = slot::of(key);
        match table.master {
            _ if table.is_down => Err(RouteError::DownForWrites),
            Some(master) => {
                Err(RouteError::Moved(slot, table.endpoint(master, &self.clients[client])))
            }
            None => Ok(()),
        }
    }

    fn survey<'a>(
        &self,
        table: &Routing,
        requests: impl IntoIterator<Item = (&'a Registered<S>, Args<'a>)>,
    ) -> Result<Option<Keys>, RouteError> {
        let mut found: Option<(&[u8], Keys)> = None;
        for (command, args) in requests {
            // With a wrong count of keys it is refused on any node.
            let is_miscounted = |spec: &KeySpec| {
                matches!(spec.find, Find::Counted { .. }) && spec.positions(&args).is_none()
            };
            if command.row.key_specs.iter().any(is_miscounted) {
                continue;
            }
            let refused = command.find_key(&args, |index, flags| {
                let (name, is_channel) = (args.word(index), flags.contains(KeyFlags::NOT_KEY));
                let slot = slot::of(name);
                let (first, keys) = found.get_or_insert((name, Keys { slot, ..Keys::default() }));
                let is_moving = table.is_moving(slot);
                keys.count += 1;
                keys.missing +=
                    usize::from(is_moving && !is_channel && !self.keyspace.holds(args.key(index)));
                keys.are_distinct |= name != *first;
                keys.are_channels |= is_channel;
                keys.slot != slot
            });
            if refused.is_some() {
                // For a script's call, Redis names a vacant slot first.
                let is_vacant =
                    found.is_some_and(|(_, it)| table.owners[usize::from(it.slot)].is_none());
                return Err(match is_vacant && self.is_atomic() {
                    true => RouteError::Unserved,
                    false => RouteError::CrossSlot,
                });
            }
        }
        Ok(found.map(|(_, keys)| keys))
    }

    fn redirect_blocked(&mut self) {
        if self.blocking.is_idle() {
            return;
        }
        let table = &self.router.as_ref().expect("it has just been set").table;
        let redirected = self.clients.iter().filter_map(|(client, it)| {
            let (command, args) = it.blocked.as_ref()?.request(self.commands);
            match self.route(client, command, &args) {
                _ if table.is_down => Some((client, RouteError::Down)),
                Err(RouteError::Moved(slot, _)) if table.importing.contains(&slot) => None,
                Err(error @ (RouteError::Moved(..) | RouteError::Unserved)) => {
                    Some((client, error))
                }
                _ => None,
            }
        });
        for (client, error) in redirected.collect::<Vec<_>>() {
            self.unblock(client, Some(error.into()));
        }
    }

    fn end_foreign_subscriptions(&mut self) {
        let table = &self.router.as_ref().expect("it has just been set").table;
        let is_foreign = |name: &&[u8]| {
            let slot = slot::of(name);
            table.owners[usize::from(slot)] != table.master.or(Some(table.myself))
                && !table.importing.contains(&slot)
        };
        let names: Vec<Box<[u8]>> =
            self.pubsub.topics(TopicKind::Shard).filter(is_foreign).map(Box::from).collect();
        names.iter().for_each(|name| self.close_shard_channel(name));
    }
}
