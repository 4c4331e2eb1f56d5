//! The server's parameters: what they are, how they are loaded, and `CONFIG GET` and `SET`.
//!
//! Every parameter is one row of one of three tables: `live` for those that Ruddle acts on,
//! `without_effect` for those that it only remembers, and `unsupported` for those that must stay
//! off. To implement a parameter, move its row to `live`.

mod arguments;
mod change;
mod cluster;
mod live;
mod load;
mod memory;
mod monitoring;
mod network;
mod notify;
mod parameter;
mod persistence;
mod process;
mod reference;
mod replace;
mod replication;
mod rewrite;
mod rows;
mod syntax;
mod tls;
mod unsupported;
mod without_effect;

pub use change::SetError;
pub use cluster::{BUS_PORT_OFFSET, EndpointType};
pub use live::Config;
pub use load::{Directive, LoadError, Loaded, load, read_text, significant_lines};
pub use memory::{Coldness, Policy};
pub use monitoring::{Audience, spell_percentile};
pub use network::{BindAddress, BufferLimit, BufferLimits, Host};
pub use notify::Notify;
pub use parameter::Remembered;
pub use persistence::{Fsync, ShutdownOptions};
pub use process::{LogLevel, OomAdjustment, Supervision};
pub use reference::reference;
pub use replace::{FileAccess, replace_file};
pub use replication::{DisklessLoad, Endpoint, parse_host};
pub use rewrite::{Users, rewrite};
pub use tls::ClientCertificates;

#[cfg(test)]
mod tests;
