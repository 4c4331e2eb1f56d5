//! The replies and errors of the commands about replication, beside Redis.

use super::{NO_DELAY, catch_up, field, follow, start, tell};
use crate::pair::{Pair, Protocol, assert_no_disagreements};
use crate::support::generator::request;
use crate::support::peers::Peer;
use crate::support::process::{Server, wait_until};

fn compare(servers: &Pair<Server>, commands: &str) {
    let mut found = Vec::new();
    for protocol in [Protocol::Resp2, Protocol::Resp3] {
        let mut connections = servers.connect(protocol);
        for command in commands.split([';', '\n']).map(str::trim) {
            let words = request(command, []).into_iter();
            // A tilde stands for a space inside a word.
            let words = words.map(|word| String::from_utf8(word).unwrap().replace('~', " "));
            let replies = connections.call(&words.collect::<Vec<_>>());
            found.extend((!replies.agrees()).then(|| format!("{command}\n{}", replies.show())));
        }
    }
    assert_no_disagreements(&found);
}

#[test]
fn on_a_master() {
    let servers = Pair::start(&[]);
    compare(&servers, "ROLE");
    compare(
        &servers,
        "ROLE x; REPLICAOF no one; SLAVEOF NO ONE; REPLICAOF x; REPLICAOF 127.0.0.1 x
         REPLICAOF 127.0.0.1 65536; REPLICAOF 127.0.0.1 -1
         WAIT 0 0; WAIT -1 0; WAIT 1 1; WAIT x 0; WAIT 0 x; WAIT 0 -1; WAIT 0 0.5; WAIT x x; WAIT 1
         WAIT 1 9223372036854775807; MULTI; WAIT 1 0; EXEC; EVAL return~redis.call('WAIT',1,0) 0
         FAILOVER; FAILOVER ABORT; FAILOVER x; FAILOVER FORCE; FAILOVER TIMEOUT 0; FAILOVER TIMEOUT x
         FAILOVER TIMEOUT; FAILOVER TO 127.0.0.1; FAILOVER TO 127.0.0.1 x; FAILOVER TO 127.0.0.1 1
         FAILOVER ABORT FORCE; FAILOVER FORCE FORCE; FAILOVER TIMEOUT 1 TIMEOUT 1
         REPLCONF; REPLCONF x; REPLCONF x y; REPLCONF listening-port 1; REPLCONF listening-port x
         REPLCONF capa x capa eof; REPLCONF ip-address 127.0.0.1; REPLCONF rdb-only 2
         REPLCONF rdb-only x; REPLCONF rdb-only 0; REPLCONF rdb-filter-only x
         PSYNC; PSYNC x; PSYNC x y; PSYNC x 1 FAILOVER; SYNC x; MULTI; SYNC; PSYNC ? -1; EXEC
         CLIENT KILL TYPE master; CLIENT KILL TYPE replica; CLIENT LIST TYPE slave
         CONFIG SET min-replicas-to-write 1; SET k v; GET k; PUBLISH c m; MULTI; SET k v; EXEC
         EVAL return~redis.pcall('SET','k','v') 0; CONFIG SET min-replicas-to-write 0",
    );
}

#[test]
fn on_a_master_with_a_replica() {
    let servers = Pair::start(&NO_DELAY);
    let _replicas = servers.map(|master| {
        let replica = start(Peer::Redis.server(), &[]);
        follow(&replica, master.port());
        catch_up(&replica, master);
        replica
    });
    compare(
        &servers,
        "SET k v; WAIT 1 0; WAIT 2 50; FAILOVER FORCE; FAILOVER FORCE TIMEOUT 1
         FAILOVER TO 127.0.0.1 1; FAILOVER TO 127.0.0.1 1 FORCE; FAILOVER ABORT",
    );
}

#[test]
fn on_a_replica() {
    let (mut master, servers) = (start(Peer::Redis.server(), &[]), Pair::start(&[]));
    tell(&master, "SET k v");
    servers.map(|replica| {
        follow(replica, master.port());
        catch_up(replica, &master);
    });
    let again = format!("REPLICAOF 127.0.0.1 {}", master.port());
    compare(&servers, &again);
    compare(
        &servers,
        "GET k; SET k w; DEL k; FLUSHALL; BLPOP l 0; PUBLISH c m; PFCOUNT p; SORT l; SORT_RO l
         MULTI; SET k w; EXEC; WAIT 0 0; WAIT x x; WAITAOF 0 0 0; FAILOVER; PSYNC x 1 FAILOVER
         EVAL return~redis.pcall('SET','k','w') 0; EVAL return~redis.call('GET','k') 0
         FUNCTION FLUSH; SCRIPT FLUSH; GETEX k; TOUCH k
         CONFIG SET replica-read-only no; SET own 1; DEL own; CONFIG SET replica-read-only yes",
    );
    master.kill();
    servers.map(|replica| {
        wait_until("the link is down", || field(replica, "master_link_status") == "down");
    });
    compare(
        &servers,
        "GET k; PSYNC ? -1; SYNC; CONFIG SET replica-serve-stale-data no; GET k; SET k w; PING
         ECHO x; DBSIZE; SELECT 0; PUBLISH c m; MULTI; GET k; EXEC; EVAL return~1 0
         CONFIG SET replica-serve-stale-data yes",
    );
}
