//! Ruddle against real Redis and Valkey: `cargo test --test interop`.

#[path = "../support/mod.rs"]
mod support;

use support::peers::Peer;
use support::process::Server;
use support::wire::Reply;

#[test]
fn peers_install_and_start() {
    for peer in Peer::ALL {
        let server = Server::start(peer.server(), &[]);
        assert_eq!(server.connect().call(&["SET", "key", "value"]), Reply::ok());
    }
}
