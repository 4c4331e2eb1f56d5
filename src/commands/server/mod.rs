//! Commands about the server.

mod memory;

use super::prelude::*;

/// What clients are told. They choose features by it, and some accept only a plain `8.x.y`.
pub const REDIS_VERSION: &str = "8.4.0";

pub const FAMILIES: &[Family] = &[Family { group: "server", commands: memory::COMMANDS }];
