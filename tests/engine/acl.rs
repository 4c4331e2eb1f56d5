//! Users' rights, wherever a command can run, and renamed commands.

use ruddle::engine::{ClientSlot, Fate, Peer};
use ruddle::resp::Input;

use crate::harness::Harness;

const NO_KEY: &str = "-NOPERM No permissions to access a key";

/// A server, and a client that is logged in as `u`, who has these rules.
fn with_user(rules: &str) -> (Harness, ClientSlot) {
    let mut server = Harness::new();
    server.check(&[(&format!("ACL SETUSER u on >pw {rules}"), "+OK")]);
    let client = server.connect();
    assert_eq!(server.say(client, "AUTH u pw"), "+OK");
    (server, client)
}

#[test]
fn each_command_of_a_batch_is_judged() {
    let (mut server, u) = with_user("+@read +@write ~app:* %W~in:* %R~out:*");
    assert_eq!(
        server.say(u, "SET app:1 a;GET b;MGET app:1 b;SET in:1 a;SET in:1 a GET;DEL out:1;PING"),
        format!(
            "+OK; {NO_KEY}; {NO_KEY}; +OK; {NO_KEY}; {NO_KEY}; \
             -NOPERM User u has no permissions to run the 'ping' command"
        )
    );
    assert_eq!(server.say(u, "RESET;GET b;ACL WHOAMI"), "+RESET; nil; default");
    assert_eq!(server.engine.stats.access_denied, [0, 1, 4, 0]);
}

#[test]
fn a_consumer_called_streams_hides_no_key() {
    let (mut server, u) = with_user("+@all ~STREAMS");
    assert_eq!(server.say(u, "XREADGROUP COUNT 1 GROUP g STREAMS STREAMS secret >"), NO_KEY);
}

#[test]
fn a_repeated_destination_hides_no_key() {
    let (mut server, u) = with_user("+@all ~ok:* ~store");
    assert_eq!(server.say(u, "GEOADD ok:g 0 0 m"), ":1");
    for search in ["GEORADIUS ok:g 0 0 1 km", "GEORADIUSBYMEMBER ok:g m 1 km"] {
        for options in [
            "STORE ok:a STORE secret",
            "STOREDIST ok:a STOREDIST secret",
            "STOREDIST store STORE secret",
        ] {
            assert_eq!(server.say(u, &format!("{search} {options}")), NO_KEY);
        }
        assert_eq!(server.say(u, &format!("{search} STOREDIST store ASC")), ":1");
    }
    assert_eq!(server.say(u, "SORT ok:g ALPHA STORE ok:a STORE secret"), NO_KEY);
    server.check(&[("EXISTS secret", ":0")]);
}

#[test]
fn a_bad_rule_changes_nothing() {
    let (mut server, _) = with_user("+get");
    let before = server.call("ACL LIST");
    assert!(server.call("ACL SETUSER u off +set +nope").is_error());
    assert!(server.call("ACL SETUSER v on +nope").is_error());
    assert_eq!(server.call("ACL LIST"), before);
}

#[test]
fn a_transaction_is_judged_when_queued_and_when_run() {
    let (mut server, u) = with_user("+@all ~a");
    assert!(server.say(u, "MULTI;GET b;EXEC").starts_with(&format!("+OK; {NO_KEY}; -EXECABORT")));
    assert_eq!(server.say(u, "MULTI;SET a 1"), "+OK; +QUEUED");
    server.check(&[("ACL SETUSER u resetkeys", "+OK")]);
    assert!(server.say(u, "EXEC").ends_with("no permission to touch the specified keys]"));
    server.check(&[("EXISTS a", ":0")]);
}

#[test]
fn scripts_and_sort_reach_no_other_keys() {
    let (mut server, u) = with_user("+@all ~a");
    let reply = server.say(u, r#"EVAL "return redis.call('get','b')" 0"#);
    assert!(reply.starts_with("-ERR ACL failure in script: No permissions to access a key"));
    let asks = r#"EVAL "return {redis.acl_check_cmd('get','a'),redis.acl_check_cmd('get','b')}" 0"#;
    assert_eq!(server.say(u, asks), "[:1 nil]");
    let denied = "option of SORT denied due to insufficient ACL permissions.";
    assert_eq!(
        server.say(u, "SORT a BY nosort;SORT a BY w*;SORT a STORE b;MULTI;SORT a GET w*;EXEC"),
        format!("[]; -ERR BY {denied}; {NO_KEY}; +OK; +QUEUED; [-ERR GET {denied}]")
    );
}

#[test]
fn a_blocked_client_is_judged_again() {
    let (mut server, u) = with_user("+@all ~a");
    assert_eq!(server.say(u, "BLPOP a 0"), "");
    server.check(&[("ACL SETUSER u resetkeys", "+OK"), ("RPUSH a 1", ":1"), ("LLEN a", ":1")]);
    assert_eq!(server.heard(u), NO_KEY);
}

#[test]
fn losing_a_channel_or_the_user_closes_the_connection() {
    for change in ["ACL SETUSER u resetchannels &b", "ACL DELUSER u", "CLIENT KILL USER u"] {
        let (mut server, u) = with_user("+@all &a*");
        assert_eq!(
            server.say(u, "PSUBSCRIBE ab*;SUBSCRIBE ab"),
            "-NOPERM No permissions to access a channel; [subscribe ab :1]"
        );
        server.check(&[("ACL SETUSER u resetchannels &ab", "+OK")]);
        assert_eq!(server.engine.clients[u].fate, Fate::Alive);
        server.call(change);
        assert_eq!(server.engine.clients[u].fate, Fate::Killed, "{change}");
        assert_eq!(server.engine.clients[server.client].fate, Fate::Alive);
    }
}

#[test]
fn the_log_groups_refusals_and_is_bounded() {
    let (mut server, u) = with_user("+get");
    server.check(&[("CONFIG SET acllog-max-len 2", "+OK")]);
    let log = server.say(server.client, "ACL LOG");
    assert_eq!(log, "[]");
    server.say(u, "PING;GET a;AUTH u wrong;GET a");
    let log = server.say(server.client, "ACL LOG");
    assert!(log.starts_with("[[count :2 reason key context toplevel object a username u"), "{log}");
    assert!(log.contains("[count :1 reason auth") && log.contains(" user=u "), "{log}");
    assert!(!log.contains("ping") && !log.contains("wrong"), "{log}");
}

#[test]
fn the_slow_log_shows_no_rule() {
    let mut server = Harness::configured("--slowlog-log-slower-than 0");
    server.check(&[("ACL SETUSER u >secret", "+OK")]);
    let log = server.say(server.client, "SLOWLOG GET");
    assert!(log.contains("[ACL SETUSER (redacted) (redacted)]"), "{log}");
}

#[test]
fn the_default_user_decides_who_gets_in() {
    let mut server = Harness::new();
    assert!(server.engine.connect(Peer::default(), &server.clock).is_err());
    server.check(&[("ACL SETUSER default >pw", "+OK"), ("ACL SETUSER off", "+OK")]);
    let remote = server.engine.connect(Peer::default(), &server.clock).unwrap();
    assert!(!server.engine.log_in_as(remote, b"off"));
    assert_eq!(server.say(remote, "PING;AUTH pw"), "-NOAUTH Authentication required.; +OK");
    server.check(&[("CONFIG SET requirepass new", "+OK"), ("AUTH new", "+OK")]);
    assert!(server.call("AUTH pw").is_error());
    server.check(&[("ACL GENPASS 9", "a5a")]);
}

#[test]
fn rules_for_what_only_redis_has_are_kept() {
    let rules = "+@array -cluster +psync -module +@json +ft.search +cluster|slots";
    let (mut server, _) = with_user(rules);
    assert!(server.say(server.client, "ACL LIST").ends_with(&format!("-@all {rules}]")));
}

#[test]
fn a_renamed_command_is_logged_by_its_original_name_and_replayed_by_either() {
    let mut server = Harness::configured("--rename-command SET put --rename-command MODULE m");
    server.start_logging();
    server.check(&[("PUT a 1", "+OK"), ("ACL SETUSER u +set ~*", "+OK")]);
    server.check(&[("ACL DRYRUN u put a 1", "+OK")]);
    assert!(server.call("SET a 2").is_error());
    assert_eq!(server.propagated(), ["[SELECT 0]", "[set a 1]"]);

    server.check(&[("ACL SETUSER default -set", "+OK")]);
    let (replayer, mut input) = (server.engine.internal_client(), Input::default());
    input.feed(b"SET b 2\r\nPUT c 3\r\n");
    server.engine.replay(replayer, &mut input).unwrap();
    server.check(&[("MGET a b c", "[1 2 3]")]);
}

#[test]
fn populating_does_not_need_setnx_to_keep_its_name() {
    let mut server = Harness::configured("--enable-debug-command yes --rename-command SETNX other");
    server.start_logging();
    server.check(&[("DEBUG POPULATE 1", "+OK"), ("GET key:0", "value:0")]);
    assert_eq!(server.propagated(), ["[SELECT 0]", "[MULTI]", "[SETNX key:0 value:0]", "[EXEC]"]);
}
