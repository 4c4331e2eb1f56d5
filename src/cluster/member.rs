//! This server as a node: carrying the state machine's decisions over to the engine.

use std::collections::BTreeMap;

use super::message::Body;
use super::{
    Cluster, Facts, Host, LinkId, Message, Node, Output, SetSlot, Settings, Slots, Transfer, draft,
};
use crate::config::{Config, Endpoint, EndpointType};
use crate::engine::{Engine, Gate, PausePurpose, PauseScope, Routing, TopicKind};
use crate::replication::{self, LinkState};
use crate::text::slot::SLOTS;

/// How many groups of a lost slot's keys one turn deletes.
const DROPS_PER_TURN: usize = 32;

pub trait Subsystems: replication::Subsystems {
    /// Present in cluster mode.
    fn member(&mut self) -> &mut Option<Box<Member>>;
}

pub struct Member {
    pub cluster: Cluster,
    /// What the server has yet to do with sockets and the node file.
    pub errands: Vec<Output>,
    /// How many bytes wait to be sent on each link.
    pub unsent: BTreeMap<LinkId, usize>,
    /// How many links were closed for having too many.
    pub overflows: u64,
    /// Why the last save of the node file failed, if it did.
    pub save_failure: Option<Box<str>>,
    /// How many changes have asked for a draft of the node file, and how many are in one.
    pub drafts_wanted: u64,
    pub drafts_written: u64,
    /// The checksums of the node files that may be in force: the last saved, and any tried since.
    pub node_files: Vec<u64>,
    /// The version that the engine routes by.
    routed: Option<u64>,
    /// Slots that are gone, but may have keys left.
    lost: Slots,
    /// A change of role that waits for a long script, whose writes belong to the present role.
    next_role: Option<Output>,
    /// So does a replica's request for a manual failover, since the offset in the answer must
    /// count those writes.
    failover_request: Option<(LinkId, Message)>,
}

/// The name under which clients are sent to a node. It is empty if they are to use the one that
/// they know.
pub fn endpoint_of<'a>(node: &'a Node, config: &Config) -> &'a str {
    match config.cluster_preferred_endpoint_type {
        EndpointType::Ip => node.host.as_ref().map_or("", Host::as_str),
        EndpointType::Hostname if node.hostname.is_empty() => "?",
        EndpointType::Hostname => &node.hostname,
        EndpointType::Unknown => "",
    }
}

/// Does `work`, and then what the state machine has decided. `None` outside cluster mode.
pub fn with<S: Subsystems, R>(
    engine: &mut Engine<S>,
    work: impl FnOnce(&mut Member, &mut Engine<S>) -> R,
) -> Option<R> {
    let mut member = engine.services.member().take()?;
    let result = work(&mut member, engine);
    member.settle(engine);
    *engine.services.member() = Some(member);
    Some(result)
}

pub fn facts<S: Subsystems>(engine: &mut Engine<S>) -> Facts {
    let (now, is_loading) = (engine.keyspace.now(), *engine.gate() == Gate::Loading);
    let replication: &mut replication::Replication = engine.services.as_mut();
    // A replica that has no data just now must not stand for election.
    let down_for = replication.link().filter(|_| !is_loading).and_then(|link| match link.state {
        LinkState::Up => Some(0),
        _ => link.changed.map(|since| (now - since).max(1) as u64),
    });
    Facts {
        now: now as u64,
        offset: engine.propagation.replicas.offset(),
        master_link_down_for: down_for,
    }
}

impl Member {
    pub fn new(cluster: Cluster) -> Self {
        Self {
            cluster,
            errands: Vec::new(),
            unsent: BTreeMap::new(),
            overflows: 0,
            node_files: Vec::new(),
            drafts_wanted: 0,
            drafts_written: 0,
            save_failure: None,
            routed: None,
            lost: Slots::default(),
            next_role: None,
            failover_request: None,
        }
    }

    pub fn receive<S: Subsystems>(
        &mut self,
        engine: &mut Engine<S>,
        link: LinkId,
        message: Message,
    ) {
        if engine.has_paused_unit() && message.body == Body::ManualFailoverStart {
            self.failover_request = Some((link, message));
        } else {
            self.cluster.receive(link, message, facts(engine));
        }
    }

    pub fn follow_config<S>(&mut self, engine: &mut Engine<S>) {
        self.cluster.configure(Settings::of(engine.config()));
        self.routed = None;
    }

    /// Sees to it that no loaded key is out of everyone's reach. None is deleted, since the node
    /// file may be the one that is wrong.
    pub fn account_for_keys<S>(&mut self, engine: &mut Engine<S>) {
        let view = self.cluster.view();
        let strays = (0..SLOTS as u16).filter(|&slot| {
            engine.keyspace.count_in_slot(slot) > 0
                && view.myself().is_master()
                && !view.myself().slots().contains(slot)
                && !view.transfers().contains_key(&slot)
        });
        let (mut vacant, mut foreign) = (Vec::new(), Vec::new());
        strays.for_each(|slot| match view.owner(slot) {
            Some(owner) => foreign.push((slot, owner.id)),
            None => vacant.push(slot),
        });
        if !vacant.is_empty() {
            tracing::warn!("taking {} slots that have keys here and no owner", vacant.len());
            self.cluster.add_slots(vacant).expect("a master may take vacant slots");
        }
        if !foreign.is_empty() {
            tracing::warn!(
                "{} slots of other nodes have keys here, and are marked as being imported; \
                 'redis-cli --cluster fix' moves the keys",
                foreign.len()
            );
        }
        for (slot, owner) in foreign {
            let marked = self.cluster.set_slot(slot, SetSlot::Importing(owner.as_bytes()), true);
            marked.expect("its owner is another master");
        }
    }

    /// Whether keys of lost slots have yet to be deleted.
    pub fn is_dropping_keys(&self) -> bool {
        !self.lost.is_empty()
    }

    /// Deletes some of those.
    pub fn drop_lost_keys<S>(&mut self, engine: &mut Engine<S>) {
        if engine.standing().is_replica {
            self.lost = Slots::default();
        }
        if self.lost.is_empty()
            || engine.is_atomic()
            || engine.are_writes_paused()
            || *engine.gate() != Gate::Open
        {
            return;
        }
        let holds_keys = |engine: &Engine<S>, slot: &u16| engine.keyspace.count_in_slot(*slot) > 0;
        let mut left: Vec<_> = self.lost.iter().filter(|slot| holds_keys(engine, slot)).collect();
        for _ in 0..DROPS_PER_TURN {
            left.pop_if(|slot| !engine.drop_some_of_slot(*slot));
        }
        self.lost = left.into_iter().collect();
        engine.request_service();
    }

    fn settle<S: Subsystems>(&mut self, engine: &mut Engine<S>) {
        if let Some((link, request)) = self.failover_request.take() {
            self.receive(engine, link, request);
        }
        let next_role = self.next_role.take();
        for output in next_role.into_iter().chain(self.cluster.drain()) {
            match output {
                Output::Follow(_) | Output::BecomeMaster if engine.has_paused_unit() => {
                    self.next_role = Some(output);
                }
                Output::Follow(upstream) => {
                    let port = upstream.ports.client(engine.config().tls_replication);
                    let master = Endpoint { host: upstream.host.to_string(), port };
                    replication::change(engine, |it, engine| it.follow(engine, Some(master)));
                }
                Output::BecomeMaster => {
                    replication::change(engine, |it, engine| it.follow(engine, None))
                }
                Output::PauseWrites => {
                    engine.pause_clients(PausePurpose::Failover, PauseScope::Writes, i64::MAX)
                }
                Output::ResumeWrites => engine.unpause_clients(PausePurpose::Failover),
                Output::Deliver(it) => {
                    let kind = if it.is_sharded { TopicKind::Shard } else { TopicKind::Channel };
                    engine.publish(kind, &it.channel, &it.payload, Some(&it.payload));
                }
                Output::DropKeys(slots) => {
                    self.lost = self.lost.or(&slots);
                    engine.request_service();
                }
                errand => {
                    if let Output::Save { contents, .. } = &errand {
                        self.node_files.push(draft::checksum(contents.as_bytes()));
                        // This may repeat an earlier file, and so bring back a draft of that.
                        self.drafts_wanted += u64::from(self.drafts_wanted > 0);
                    }
                    self.errands.push(errand);
                    engine.request_service();
                }
            }
        }
        if self.routed.replace(self.cluster.version()) != Some(self.cluster.version()) {
            self.finish_returning_slots(engine);
            engine.set_routing(self.routing(engine.config()));
        }
    }

    /// What a slot held before it was lost must not come back with it.
    fn finish_returning_slots<S>(&mut self, engine: &mut Engine<S>) {
        if self.is_dropping_keys() {
            let view = self.cluster.view();
            let here = view.myself().slots().or(&view.transfers().keys().copied().collect());
            self.lost.and(&here).iter().for_each(|slot| while engine.drop_some_of_slot(slot) {});
            self.lost = self.lost.without(&here);
        }
    }

    fn routing(&self, config: &Config) -> Routing {
        let view = self.cluster.view();
        let numbers: BTreeMap<_, _> = view.nodes().map(|node| node.id).zip(0..).collect();
        let endpoints = view.nodes().map(|node| {
            [false, true].map(|tls| {
                format!("{}:{}", endpoint_of(node, config), node.ports.client(tls)).into()
            })
        });
        let mut routing = Routing {
            owners: vec![None; SLOTS],
            endpoints: endpoints.collect(),
            myself: numbers[&view.myself().id],
            master: view.my_master().map(|master| numbers[&master.id]),
            migrating: Default::default(),
            importing: Default::default(),
            is_down: !self.cluster.is_ok(),
        };
        for (slots, owner) in view.slot_ranges() {
            routing.owners[usize::from(*slots.start())..=usize::from(*slots.end())]
                .fill(Some(numbers[&owner.id]));
        }
        for (&slot, transfer) in view.transfers() {
            match transfer {
                Transfer::MigratingTo(target) => {
                    _ = routing.migrating.insert(slot, numbers[target])
                }
                Transfer::ImportingFrom(_) => _ = routing.importing.insert(slot),
            }
        }
        routing
    }
}
