//! Commands about masters and replicas.

mod role;
mod sync;
mod wait;

use super::prelude::*;

pub const FAMILIES: &[Family] = &[
    Family { group: "server", commands: &[role::COMMANDS, sync::COMMANDS] },
    Family { group: "generic", commands: &[wait::COMMANDS] },
];
