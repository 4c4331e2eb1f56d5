//! Inputs that once failed, each with its target's name.

pub const INPUTS: &[(&str, &[u8])] = &[];
