//! The connected clients: their coming and going, what they hold, and what they wait for.

pub mod client;
mod lifecycle;
pub mod memory;
mod outputs;
pub mod pause;
pub mod roster;
pub mod waiting;
