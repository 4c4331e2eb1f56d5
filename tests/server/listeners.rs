//! Changing `port` and `bind` while the server runs.

use std::net::{Ipv4Addr, TcpListener};

use crate::start;
use crate::support::process::free_port;
use crate::support::wire::{Connection, Reply};

fn answers(port: u16) -> bool {
    Connection::open((Ipv4Addr::LOCALHOST, port).into())
        .is_ok_and(|mut connection| connection.say("PING").text() == Some("PONG"))
}

#[test]
fn the_port_moves_and_clients_stay() {
    let server = start(&[]);
    let (mut admin, port) = (server.connect(), free_port());
    assert_eq!(admin.say(&format!("CONFIG SET port {port}")), Reply::ok());
    assert!(answers(port));
    TcpListener::bind(server.address()).expect("the old port is free");
    assert_eq!(admin.say("CONFIG SET bind localhost"), Reply::ok());
    assert!(answers(port));
    assert_eq!(admin.info("server")["tcp_port"], port.to_string());
}

#[test]
fn a_failed_move_changes_nothing() {
    let server = start(&[]);
    let mut admin = server.connect();
    let taken = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let taken = taken.local_addr().unwrap().port().to_string();
    // No machine has the second, which is reserved for documentation.
    for (name, value, reason) in
        [("port", &*taken, "Unable to listen"), ("bind", "192.0.2.1", "Failed to bind")]
    {
        let reply = admin.call(&["CONFIG", "SET", "timeout", "77", name, value]);
        assert!(format!("{reply:?}").contains(reason), "{reply:?}");
        assert_eq!(admin.say("CONFIG GET timeout").items().unwrap()[1].text(), Some("0"));
        assert!(answers(server.port()));
    }
}
