//! What follows keys and channels: watches, blocked clients, subscribers and client-side caches.

pub mod blocking;
mod effects;
pub mod key_map;
mod notify;
pub mod pubsub;
mod readers;
pub mod tracking;
pub mod watch;
