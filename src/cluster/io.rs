//! What the server tells the state machine, and what it is told to do.

use bytes::Bytes;

use super::links::LinkId;
use super::message::Publication;
use super::names::{Host, Id};
use super::node::Ports;
use super::slots::Slots;
use crate::config::Config;

/// Durations are in milliseconds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// The ports to announce, which need not be those listened on.
    pub ports: Ports,
    /// `tls-cluster`.
    pub tls: bool,
    pub announce_ip: Option<Host>,
    /// Counts as empty unless [`super::valid_hostname`] accepts it.
    pub hostname: String,
    /// Counts as empty unless [`super::valid_human_name`] accepts it.
    pub human_name: String,
    pub node_timeout: u64,
    pub replica_validity_factor: u64,
    /// `repl-ping-replica-period`.
    pub replica_ping_period: u64,
    pub replica_no_failover: bool,
    pub migration_barrier: usize,
    pub allow_replica_migration: bool,
    pub require_full_coverage: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self::of(&Config::default())
    }
}

impl Settings {
    pub fn of(config: &Config) -> Self {
        let or = |announced: u16, own: u16| if announced == 0 { own } else { announced };
        let announce_ip = config.cluster_announce_ip.as_ref();
        Self {
            ports: Ports {
                tcp: or(config.cluster_announce_port, config.port),
                tls: or(config.cluster_announce_tls_port, config.tls_port),
                bus: or(config.cluster_announce_bus_port, config.bus_port().unwrap_or(0)),
            },
            tls: config.tls_cluster,
            announce_ip: announce_ip.and_then(|host| Host::parse(host.as_bytes())),
            hostname: config.cluster_announce_hostname.clone(),
            human_name: config.cluster_announce_human_nodename.clone(),
            node_timeout: config.cluster_node_timeout,
            replica_validity_factor: config.cluster_replica_validity_factor,
            replica_ping_period: config.repl_ping_replica_period as u64 * 1000,
            replica_no_failover: config.cluster_replica_no_failover,
            migration_barrier: config.cluster_migration_barrier,
            allow_replica_migration: config.cluster_allow_replica_migration,
            require_full_coverage: config.cluster_require_full_coverage,
        }
    }

    pub(super) fn timeouts(&self, count: u64) -> u64 {
        self.node_timeout.saturating_mul(count)
    }
}

/// The state of this server at one moment.
#[derive(Clone, Copy, Debug, Default)]
pub struct Facts {
    /// Milliseconds since 1970. Nodes compare these times, so it is the wall clock.
    pub now: u64,
    /// The replication offset. A master's must count every write that it has run.
    pub offset: u64,
    /// For how many milliseconds a replica has been cut off from its master: zero while the link
    /// is up, and `None` if it has not been up since the start or since the master changed.
    pub master_link_down_for: Option<u64>,
}

/// The master to replicate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Upstream {
    pub id: Id,
    pub host: Host,
    pub ports: Ports,
}

/// To be carried out in order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Output {
    /// Answer with `connected` or `closed`.
    Connect {
        link: LinkId,
        host: Host,
        port: u16,
    },
    /// May come while the link is still connecting: queue it.
    Send {
        link: LinkId,
        bytes: Bytes,
    },
    /// The link is already forgotten, so `closed` need not follow.
    Close(LinkId),
    /// Replace the node file and sync it. Answer with `saved` or `save_failed`; until then there
    /// is no other `Save`.
    Save {
        serial: u64,
        contents: String,
    },
    /// Comes at the start for a replica, and again whenever its master or that one's address changes.
    Follow(Upstream),
    BecomeMaster,
    /// Nothing may move the replication offset from here until `ResumeWrites`, expiry included.
    PauseWrites,
    ResumeWrites,
    /// Hand this to the local subscribers.
    Deliver(Publication),
    /// This master no longer has these slots.
    DropKeys(Slots),
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_announced_port_stands_only_for_its_own_kind() {
        let config = Config { port: 7000, tls_port: 7001, tls_cluster: true, ..Config::default() };
        let Ports { tcp, tls, .. } =
            Settings::of(&Config { cluster_announce_port: 1111, ..config }).ports;
        assert_eq!([tcp, tls], [1111, 7001]);
    }
}
