//! What Valkey and Redis do not have in common.

use super::{catch_up, count, field, follow, linked, start};
use crate::data::{assert_holds, data_of};
use crate::support::generator::request;
use crate::support::peers::Peer;
use crate::support::process::{Server, ruddle, wait_until};
use crate::support::wire::Reply;

const LIBRARY: &str = "#!lua name=l\nredis.register_function{function_name='f', \
                       callback=function() return 7 end, flags={'no-writes'}}";

fn write(server: &Server, commands: &[&str]) {
    let mut connection = server.connect();
    commands.iter().for_each(|command| assert!(!connection.say(command).is_error(), "{command}"));
}

fn load_library(server: &Server) {
    assert!(!server.connect().call(&["FUNCTION", "LOAD", LIBRARY]).is_error());
}

#[track_caller]
fn assert_follows(replica: &Server, master: &Server) {
    catch_up(replica, master);
    assert_holds(replica, &data_of(master), "the replica");
    assert_eq!(replica.connect().say("FCALL_RO f 0"), Reply::Integer(7));
}

#[test]
fn a_payload_from_one_peer_reaches_the_other() {
    for [from, to] in [[Peer::Redis, Peer::Valkey], [Peer::Valkey, Peer::Redis]] {
        let origin = start(from.server(), &[]);
        write(&origin, &["HSET h a 1 b 2", "HEXPIRE h 9000 FIELDS 1 a"]);
        load_library(&origin);
        let [master, replica] = linked(&ruddle(), &to.server(), &[]);
        for (dump, restore) in
            [("DUMP h", "RESTORE h 9000000"), ("FUNCTION DUMP", "FUNCTION RESTORE")]
        {
            let payload = origin.connect().say(dump).bytes().unwrap().into();
            assert_eq!(master.connect().call(&request(restore, [payload])), Reply::ok());
        }
        assert_follows(&replica, &master);
        assert_eq!(count(&master, "sync_full"), 1);
    }
}

#[test]
fn a_field_deadline_beyond_redis_limit_is_cut_to_it() {
    let [master, replica] = linked(&Peer::Valkey.server(), &ruddle(), &[]);
    write(&master, &["HSET h a 1", "HPEXPIREAT h 9000000000000000 FIELDS 1 a"]);
    catch_up(&replica, &master);
    let latest = Reply::Integer(ruddle::collections::hash::LATEST_DEADLINE);
    assert_eq!(replica.connect().say("HPEXPIRETIME h FIELDS 1 a"), Reply::Array(vec![latest]));
}

#[test]
fn valkey_starts_again_rather_than_skip_a_command() {
    let [master, replica] = linked(&ruddle(), &Peer::Valkey.server(), &[]);
    let other = start(Peer::Redis.server(), &[]);
    follow(&other, master.port());
    catch_up(&other, &master);
    load_library(&master);
    write(&master, &["HSETEX h EX 9000 FIELDS 1 a 1", "XGROUP CREATE s g 0 MKSTREAM"]);
    write(&master, &["XADD s 1 f v", "XADD s 2 f v", "XADD s 3 f v", "XADD s 4 f v"]);
    write(&master, &["XREADGROUP GROUP g c STREAMS s >", "XACK s g 1 3", "XTRIM s MAXLEN 3 ACKED"]);
    assert_follows(&replica, &master);
    assert_eq!(count(&master, "sync_full"), 2);

    for (command, full_syncs) in [("XTRIM s MAXLEN 0 ACKED", 3), ("XCFGSET s IDMP-MAXSIZE 5", 4)] {
        write(&master, &[command]);
        assert_follows(&replica, &master);
        assert_eq!(count(&master, "sync_full"), full_syncs);
    }
    assert!(master.log().contains("it is Valkey, which cannot apply XCFGSET"));

    let before = data_of(&replica);
    write(&master, &["XNACK s g FAIL IDS 1 2", "SET later 1"]);
    wait_until("Valkey is told why", || replica.log().contains("cannot hold the stream \"s\""));
    assert!(master.log().contains("Valkey cannot hold the stream \"s\""));
    assert_eq!(field(&replica, "master_link_status"), "down");
    assert_holds(&replica, &before, "what Valkey had");
    assert_follows(&other, &master);
    assert_eq!(count(&master, "sync_full"), 5);
    assert!(!replica.log().contains("CRITICAL"));
}
