//! Tests that run in namespaces of their own.
//!
//! Software that we did not write has default addresses, and reconnects to a port that its server
//! has given up. With only a private loopback it can reach nothing but its own test's server.

use std::process::Command;
use std::time::Duration;
use std::{env, fs, thread};

use crate::child::succeed;

/// Set in the inner run, to the network namespace of the outer one.
const OUTER_NETWORK: &str = "INTEROP_OUTER_NETWORK";
const LIMIT: Duration = Duration::from_secs(480);

/// Runs the current test again under `unshare`, where this call runs `test`. Whatever processes
/// it leaves end with it. There is no registry in there, so install packages before the call.
pub fn isolated(test: impl FnOnce()) {
    let network = fs::read_link("/proc/self/ns/net").expect("this test needs Linux's namespaces");
    if let Some(outer) = env::var_os(OUTER_NETWORK) {
        assert_ne!(outer, network, "the test is still on the machine's network");
        succeed(Command::new("ip").args(["link", "set", "lo", "up"]), LIMIT);
        return test();
    }
    let thread = thread::current();
    let name = thread.name().expect("a test's thread has its name");
    let mut unshare = Command::new("unshare");
    unshare.args(["--map-root-user", "--net", "--pid", "--kill-child"]);
    unshare.arg(env::current_exe().unwrap()).args(["--exact", name, "--nocapture"]);
    let output = succeed(unshare.env(OUTER_NETWORK, network), LIMIT).output;
    assert!(output.contains("ok. 1 passed"), "{name} did not run:\n{output}");
    print!("{output}");
}
