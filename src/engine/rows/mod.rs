//! What a command is: its row, the table of rows, and what a handler is given.

pub mod args;
pub mod command;
pub mod context;
pub mod key_spec;
mod rename;
pub mod table;
