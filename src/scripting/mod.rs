//! Lua scripts and functions.

pub mod libraries;
