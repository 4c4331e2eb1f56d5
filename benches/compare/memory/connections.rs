//! What a connection costs the server while it is idle.

use std::thread;

use super::DECAY;
use crate::host::resident_bytes;
use crate::lineup::{Lineup, info_number};
use crate::load::{Access, Endpoint, Generator, Pool, Until};

pub const CONNECTIONS: usize = 10_000;
/// Fewer than the server's backlog holds.
const GROUP: usize = 250;

/// Each server's growth in bytes per connection. They take turns, since the connections to all of
/// them could pass the limit on open files.
pub fn idle_cost(lineup: &Lineup, access: Access) -> Vec<f64> {
    let pool = Pool::exact("GET key:{seq}", 1, GROUP as u64);
    let measure = |index| {
        let server = lineup.start(index, &["--maxclients", "11000"]);
        let endpoint = Endpoint::prepare(&server, access);
        let connect = |connections| {
            let mut group = Generator::connect(&endpoint, connections, &pool);
            group.run(Until::PoolEnd);
            group
        };
        // What the first connection sets up for all is not counted.
        drop(connect(1));
        let before = resident_bytes(server.pid());
        let _held: Vec<Generator> = (0..CONNECTIONS / GROUP).map(|_| connect(GROUP)).collect();
        // The peers shrink an idle client's buffers after some seconds.
        thread::sleep(DECAY);
        let growth = resident_bytes(server.pid()) as f64 - before as f64;
        let clients = info_number(&server, "clients", "connected_clients");
        assert_eq!(clients, CONNECTIONS as u64 + 1, "clients, with the one that asks");
        growth / CONNECTIONS as f64
    };
    (0..lineup.count()).map(measure).collect()
}
