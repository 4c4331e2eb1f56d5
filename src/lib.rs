//! Ruddle, a Redis-compatible in-memory server.
//!
//! `docs/architecture.md` describes the layers and the way their imports point.

#![deny(clippy::disallowed_methods)]

pub mod cluster;
pub mod collections;
pub mod commands;
pub mod config;
pub mod engine;
pub mod keyspace;
pub mod memory;
pub mod persistence;
pub mod replication;
pub mod resp;
pub mod scripting;
pub mod server;
pub mod text;
pub mod tools;
