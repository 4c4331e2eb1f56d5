//! The stream of writes: making it, replaying it, and following another server's.

pub mod feed;
pub mod following;
pub mod local_deadlines;
pub mod propagation;
pub mod replay;
pub mod standing;
