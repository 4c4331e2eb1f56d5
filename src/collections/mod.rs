//! The data structures behind keys and values.
//!
//! A small collection is one byte run. A large one keeps its bytes in reference-counted pages,
//! so a clone shares them and a later write copies only the page that it touches.

pub mod draft;
pub mod geo;
pub mod hash;
pub mod hyperloglog;
pub mod list;
pub mod members;
mod narrow_int;
pub mod packed;
pub mod pages;
pub mod set;
pub mod sorted_set;
pub mod stream;
pub mod string;
pub mod table;
pub mod value;
