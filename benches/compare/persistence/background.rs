//! One BGSAVE under writes.
//!
//! The writes come at a fixed rate. With a closed loop, a faster server would be given more of
//! them to copy pages for, and the wait would be mostly that for its turn on a saturated core.

use std::time::{Duration, Instant};

use super::rows::Data;
use crate::host::family_bytes;
use crate::lineup::settle;
use crate::load::Pool;
use crate::support::process::Server;
use crate::support::wire::Connection;

pub const WRITES_PER_SECOND: u32 = 100_000;
const DEPTH: u32 = 16;
const POOL_STEPS: u64 = 2_000_000;
const PIPELINES_PER_CHECK: usize = 250;

/// Overwrites random items. It keeps its place, so that a round does not repeat the last one's.
#[derive(Clone)]
pub struct Writer<'a> {
    pool: &'a Pool,
    next: usize,
}

pub fn writes(data: Data, items: u64) -> Pool {
    Pool::exact(&data.write(&format!("rand:{items}")), DEPTH as usize, POOL_STEPS)
}

impl<'a> Writer<'a> {
    pub fn new(pool: &'a Pool) -> Writer<'a> {
        Writer { pool, next: 0 }
    }

    /// In nanoseconds.
    pub fn longest_wait(&mut self, server: &Server) -> f64 {
        self.save(server, || {}).as_nanos() as f64
    }

    /// The peak, in bytes. Reading page tables can stall a server, so this has a round to itself.
    pub fn extra_memory(&mut self, server: &Server) -> f64 {
        let before = family_bytes(server.pid());
        let mut peak = before;
        self.save(server, || peak = peak.max(family_bytes(server.pid())));
        (peak - before) as f64
    }

    /// Returns the longest round trip, from that of BGSAVE itself until the dump is in place.
    fn save(&mut self, server: &Server, mut sample: impl FnMut()) -> Duration {
        let mut connection = server.connect();
        // The first request also waits for the connection to be accepted.
        connection.call(&["PING"]);
        let mut due = Instant::now();
        let reply = connection.call(&["BGSAVE"]);
        let mut longest = due.elapsed();
        assert_eq!(reply.text(), Some("Background saving started"), "{reply:?}");
        let info = loop {
            for _ in 0..PIPELINES_PER_CHECK {
                due += Duration::from_secs(1) * DEPTH / WRITES_PER_SECOND;
                while Instant::now() < due {
                    std::hint::spin_loop();
                }
                longest = longest.max(self.write(&mut connection));
            }
            sample();
            let asked = Instant::now();
            let info = connection.info("persistence");
            longest = longest.max(asked.elapsed());
            if info["rdb_bgsave_in_progress"] == "0" {
                break info;
            }
        };
        assert_eq!(info["rdb_last_bgsave_status"], "ok");
        settle(server);
        longest
    }

    fn write(&mut self, connection: &mut Connection) -> Duration {
        let pipeline = self.pool.pipeline(self.next);
        self.next = (self.next + 1) % self.pool.pipelines();
        pipeline.parts.into_iter().for_each(|part| connection.queue_bytes(part));
        let sent = Instant::now();
        for _ in 0..pipeline.commands {
            let reply = connection.receive().expect("a reply to a write");
            assert!(!reply.is_error(), "a write got {reply:?}");
        }
        sent.elapsed()
    }
}
