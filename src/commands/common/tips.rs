//! The hints to clients that several rows give.

pub const VARIES: &[&str] = &["nondeterministic_output"];
pub const UNORDERED: &[&str] = &["nondeterministic_output_order"];
pub const EVERY_NODE: &[&str] = &["request_policy:all_nodes", "response_policy:all_succeeded"];
pub const EVERY_SHARD: &[&str] = &["request_policy:all_shards", "response_policy:all_succeeded"];
pub const REPORT_BY_SHARD: &[&str] =
    &["nondeterministic_output", "request_policy:all_shards", "response_policy:special"];
