//! The small text formats that every layer shares.

pub mod integer;
pub mod words;
