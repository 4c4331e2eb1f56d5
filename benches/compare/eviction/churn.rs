//! Values of one size after another, with survivors that keep the old sizes' slabs in use.

use std::thread;
use std::time::{Duration, Instant};

use crate::host::peak_resident_bytes;
use crate::lineup::{Lineup, at_once, evicted_keys};
use crate::load::{Filling, Pool};
use crate::support::process::Server;
use crate::support::wire::Reply;

pub const VALUE_SIZES: [u64; 6] = [100, 600, 3_000, 9_000, 40_000, 100];
/// About what a key's name and bookkeeping add, so that each size fills the limit once.
const KEY_COST: u64 = 60;
/// All hot keys are read after each slice of a size's writes.
const SLICES: u64 = 3;
/// LRU stamps are whole seconds, and must tell one slice from the next.
const SHORTEST_SLICE: Duration = Duration::from_secs(1);
const DEPTH: usize = 64;

#[derive(Clone, Copy, Default)]
pub struct Figures {
    /// As a multiple of the limit.
    pub peak: f64,
    /// The share of hot keys that the last pass found.
    pub kept: f64,
    /// Writes that got an OOM error.
    pub refused: u64,
}

pub fn measure(lineup: &Lineup, limit: u64) -> Vec<Figures> {
    let servers: Vec<Server> = (0..lineup.count()).map(|it| lineup.start_untimed(it)).collect();
    let settings = format!("CONFIG SET maxmemory {limit} maxmemory-policy allkeys-lru");
    servers.iter().for_each(|server| assert_eq!(server.connect().say(&settings), Reply::ok()));
    let (mut reads, mut figures) = (Vec::new(), vec![Figures::default(); servers.len()]);
    let sizes = VALUE_SIZES.into_iter().flat_map(|size| [size; SLICES as usize]);
    for (slice, size) in sizes.enumerate() {
        let due = Instant::now() + SHORTEST_SLICE;
        let keys = limit / SLICES / (size + KEY_COST);
        let writes = format!("SET {slice}:{{seq/10}}:{{seq%10}} {{pad:{size}}}");
        let writes = Pool::exact(&writes, DEPTH, keys);
        reads.push(Filling::new(&format!("GET {slice}:{{seq}}:{{seq%1}}"), keys.div_ceil(10)));
        at_once(servers.iter().zip(&mut figures), |(server, figures)| {
            figures.refused += write(server, &writes);
            let (mut asked, mut missed) = (0, 0);
            for outcome in reads.iter().map(|hot| hot.send_patiently_to(server)) {
                (asked, missed) = (asked + outcome.commands, missed + outcome.tally.nulls);
            }
            figures.kept = 1.0 - missed as f64 / asked as f64;
            figures.peak = peak_resident_bytes(server.pid()) as f64 / limit as f64;
        });
        thread::sleep(due.saturating_duration_since(Instant::now()));
    }
    assert!(servers.iter().all(|server| evicted_keys(server) > 0), "a server evicted nothing");
    figures
}

/// Returns how many writes were refused. Redis refuses some although it has keys to evict.
fn write(server: &Server, pool: &Pool) -> u64 {
    let (mut connection, mut refused) = (server.connect(), 0);
    for pipeline in (0..pool.pipelines()).map(|index| pool.pipeline(index)) {
        connection.queue_bytes(pipeline.parts[0]);
        for _ in 0..pipeline.commands {
            match connection.receive().expect("a reply to a write") {
                Reply::Error(text) if text.starts_with(b"OOM ") => refused += 1,
                reply => assert_eq!(reply.text(), Some("OK"), "{reply:?}"),
            }
        }
    }
    refused
}
