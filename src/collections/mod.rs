//! The data structures behind keys and values.
//!
//! A small collection is one byte run. A large one keeps its bytes in reference-counted pages,
//! so a clone shares them and a later write copies only the page that it touches.

pub mod memory;
pub mod packed;
pub mod pages;
pub mod table;
