//! The small text formats that every layer shares.

pub mod extended;
pub mod float;
pub mod glob;
pub mod integer;
pub mod name;
pub mod slot;
pub mod words;
