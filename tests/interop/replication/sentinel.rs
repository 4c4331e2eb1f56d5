//! Failover by three stock Sentinels. The driver in `clients/` checks that no write is lost.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use tempfile::TempDir;

use super::{catch_up, count, field, follow};
use crate::data::{assert_holds, data_of};
use crate::packages::{client_file, python};
use crate::support::peers::Peer;
use crate::support::process::{Server, ruddle, wait_until};

fn folder_with_config(config: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("server.conf"), config).unwrap();
    folder
}

#[test]
fn sentinel_replaces_a_killed_master_and_takes_it_back() {
    let mut driver = python();
    let folders = [(); 3].map(|()| folder_with_config(""));
    let mut servers = folders
        .each_ref()
        .map(|folder| Server::start_in(ruddle(), folder.path(), &["server.conf"]));
    let port = servers[0].port();
    for replica in &servers[1..] {
        follow(replica, port);
        catch_up(replica, &servers[0]);
    }
    let config = format!(
        "sentinel monitor main 127.0.0.1 {port} 2\n\
         sentinel down-after-milliseconds main 2000\n\
         sentinel failover-timeout main 5000\n"
    );
    let homes = [(); 3].map(|()| folder_with_config(&config));
    let sentinels = homes.each_ref().map(|home| {
        Server::start_in(Peer::Redis.server(), home.path(), &["server.conf", "--sentinel"])
    });
    for sentinel in &sentinels {
        wait_until("the Sentinel knows all", || {
            field(sentinel, "master0").ends_with("slaves=2,sentinels=3")
        });
    }

    driver.arg(client_file("sentinel_failover.py"));
    driver.args(sentinels.each_ref().map(|sentinel| sentinel.port().to_string()));
    let mut child = driver.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.next().as_deref(), Some("writing"));
    servers[0].kill();
    assert_eq!(lines.next().as_deref(), Some("moved"));
    let arguments = ["server.conf", "--port", &port.to_string()];
    servers[0] = Server::start_in(ruddle(), folders[0].path(), &arguments);
    assert_eq!(lines.next().as_deref(), Some("finished"));
    assert!(child.wait().unwrap().success());
    // Their greetings would keep the stream from standing still.
    drop(sentinels);

    let heir = (1..3).find(|&at| field(&servers[at], "role") == "master").unwrap();
    let master = &servers[heir];
    for at in [0, 3 - heir] {
        catch_up(&servers[at], master);
        assert_holds(&servers[at], &data_of(master), "a replica");
        let config = fs::read_to_string(folders[at].path().join("server.conf")).unwrap();
        assert!(config.contains(&format!("replicaof 127.0.0.1 {}", master.port())), "{config}");
    }
    assert!(count(master, "sync_partial_ok") > 0, "the other replica resumes");
}
