//! The load generator: requests encoded ahead of time, sent by one busy-polling thread.

mod audience;
mod endpoint;
mod generator;
mod link;
mod pool;
mod replies;
mod scanner;
mod template;
mod watch;

pub use audience::{Audience, Role};
pub use endpoint::{Access, Endpoint};
pub use generator::{Generator, Outcome, Until};
pub use pool::Pool;
pub use replies::Replies;
pub use template::{Template, zipf};
pub use watch::watch;

use crate::support::process::Server;

const FILL_DEPTH: usize = 64;
/// Enough to keep the server busy, and few enough to leave no client buffers worth counting.
const FILL_CONNECTIONS: usize = 4;

/// Commands that build a data set, encoded once for all servers.
pub struct Filling(Pool);

impl Filling {
    pub fn new(template: &str, steps: u64) -> Filling {
        Filling(Pool::exact(template, FILL_DEPTH, steps))
    }

    pub fn send_to(&self, server: &Server) {
        Generator::connect(&Endpoint::plain(server), FILL_CONNECTIONS, &self.0).run(Until::PoolEnd);
    }

    /// Leaves the core to others while it waits, for loading several servers at once.
    pub fn send_patiently_to(&self, server: &Server) -> Outcome {
        Generator::connect(&Endpoint::plain(server), FILL_CONNECTIONS, &self.0)
            .patient()
            .run(Until::PoolEnd)
    }
}
