//! A replica of its master's own kind, on the load's core.

use crate::lineup::{Lineup, info_number, key_count};
use crate::support::process::{Server, wait_until};
use crate::support::wire::Reply;

/// A master then neither waits for more replicas nor drops one that lags.
const MASTER_SETTINGS: [[&str; 2]; 2] =
    [["repl-diskless-sync-delay", "0"], ["client-output-buffer-limit", "replica 0 0 0"]];

pub struct Replica {
    pub server: Server,
    /// The master's count of full and partial syncs, once this one is through.
    syncs: u64,
}

impl Replica {
    /// Starts the contestant at `index`, which does not follow the master yet.
    pub fn prepare(lineup: &Lineup, index: usize, master: &Server) -> Replica {
        for [name, value] in MASTER_SETTINGS {
            assert_eq!(master.connect().call(&["CONFIG", "SET", name, value]), Reply::ok());
        }
        Replica { server: lineup.start_beside_load(index, &[]), syncs: syncs(master) + 1 }
    }

    pub fn attach(lineup: &Lineup, index: usize, master: &Server) -> Replica {
        let replica = Replica::prepare(lineup, index, master);
        replica.sync(master);
        replica
    }

    /// Returns once the link is up and the replica has all the keys.
    pub fn sync(&self, master: &Server) {
        let mut connection = self.server.connect();
        assert_eq!(connection.say(&format!("REPLICAOF 127.0.0.1 {}", master.port())), Reply::ok());
        wait_until("the link is up", || {
            connection.info("replication")["master_link_status"] == "up"
        });
        assert_eq!(key_count(&self.server), key_count(master), "keys on the replica");
    }

    /// Returns once the replica has applied all that the master has, without another sync.
    pub fn catch_up(&self, master: &Server) {
        let goal = info_number(master, "replication", "master_repl_offset");
        wait_until("the offsets meet", || {
            info_number(&self.server, "replication", "slave_repl_offset") >= goal
        });
        assert_eq!(syncs(master), self.syncs, "the link broke");
    }
}

fn syncs(master: &Server) -> u64 {
    ["sync_full", "sync_partial_ok"].iter().map(|field| info_number(master, "stats", field)).sum()
}
