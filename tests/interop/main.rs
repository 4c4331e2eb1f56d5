//! Ruddle against real Redis and Valkey: `cargo test --test interop`.
//!
//! The peers are installed from conda-forge on the first run. These environment variables steer
//! the differential test, and the seed also steers the tests that move files between servers:
//!
//! | Variable | Meaning |
//! |---|---|
//! | `INTEROP_SEED` | the seed; each test has its own by default |
//! | `INTEROP_STEPS` | the number of random steps in each test |
//! | `INTEROP_FAMILIES` | the families to generate, such as `string,hash,key` |
//!
//! Client libraries and job queues come from PyPI and npm, and need Python 3.11 or later, Node 20
//! or later, `unshare` and `ip`. With `INTEROP_ON_REDIS=1` their tests run on Redis instead. The
//! Prometheus exporter comes from `apt-get download`.

#[path = "../support/mod.rs"]
mod support;

mod acl;
mod applications;
mod child;
mod cluster;
mod cluster_bus;
mod command_table;
mod compare;
mod connection;
mod coverage;
mod data;
mod differences;
mod differential;
mod dump;
mod events;
mod eviction;
mod exporter;
mod isolation;
mod lockstep;
mod lua_libraries;
mod missing;
mod monitoring;
mod moving;
mod nesting;
mod packages;
mod pair;
mod protocol;
mod pushes;
mod rdb_files;
mod redis_py_suite;
mod replication;
mod saving;
mod scores;
mod scripting;
mod service;
mod streams;
mod tls;
mod tools;
mod transcript;
mod turns;
