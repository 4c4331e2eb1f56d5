//! The wire texts of errors.

pub mod command;
pub mod role;
pub mod route;
pub mod script;
pub mod stream;
