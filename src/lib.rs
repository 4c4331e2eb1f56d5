//! Ruddle, a Redis-compatible in-memory server.
//!
//! `docs/architecture.md` describes the layers and the way their imports point.

pub mod config;
pub mod collections;
pub mod text;
