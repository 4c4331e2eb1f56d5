//! Ruddle, a Redis-compatible in-memory server.
//!
//! `docs/architecture.md` describes the layers and the way their imports point.

pub mod collections;
pub mod config;
pub mod keyspace;
pub mod resp;
pub mod text;
