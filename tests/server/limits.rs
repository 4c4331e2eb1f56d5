//! Clients that ask too much of a server whose memory and CPU time are capped. Another client must
//! be answered throughout.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::Duration;

use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit, setrlimit};

use crate::files::assert_error;
use crate::start;
use crate::support::process::{Server, wait_until};
use crate::support::wire::{Connection, Reply};

/// Of writable mappings, which include those that jemalloc reserves and does not use.
const MEMORY: u64 = 768 << 20;
const CPU_SECONDS: u64 = 120;

pub struct Capped {
    pub server: Server,
    pub bystander: Connection,
}

impl Capped {
    pub fn start(arguments: &[&str]) -> Self {
        let server = start(arguments);
        let capped = Self { bystander: server.connect(), server };
        capped.cap(Resource::Data, MEMORY);
        capped.cap(Resource::Cpu, CPU_SECONDS);
        capped
    }

    fn cap(&self, resource: Resource, limit: u64) {
        let pid = Pid::from_raw(self.server.pid().cast_signed());
        prlimit(pid, resource, Rlimit { current: Some(limit), maximum: Some(limit) }).unwrap();
    }

    #[track_caller]
    pub fn ping(&mut self) {
        assert_eq!(self.bystander.say("PING").text(), Some("PONG"));
    }

    fn stat(&mut self, field: &str) -> usize {
        self.ping();
        self.bystander.info("default")[field].parse().unwrap()
    }

    /// A bare socket that has sent these bytes.
    fn sender(&self, bytes: impl AsRef<[u8]>) -> TcpStream {
        let mut stream = self.server.connect().stream().try_clone().unwrap();
        // Thousands of closed connections would otherwise hold their ports for a minute.
        socket2::SockRef::from(&stream).set_linger(Some(Duration::ZERO)).unwrap();
        stream.write_all(bytes.as_ref()).unwrap();
        stream
    }
}

#[track_caller]
fn expect(mut stream: &TcpStream, text: &str) {
    let mut bytes = vec![0; text.len()];
    stream.read_exact(&mut bytes).unwrap();
    assert_eq!(String::from_utf8_lossy(&bytes), text);
}

#[test]
fn ten_thousand_clients_are_served_and_the_next_is_refused() {
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    assert!(maximum.is_none_or(|most| most >= 11_000), "this test needs `ulimit -Hn` of 11,000");
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).unwrap();
    let mut it = Capped::start(&[]);
    wait_until("one client is left", || it.stat("connected_clients") == 1);
    let mut crowd = Vec::new();
    // A batch fits the listen backlog.
    for _ in 0..99 {
        let batch: Vec<_> = (0..101).map(|_| it.sender("PING\r\n")).collect();
        it.ping();
        batch.iter().for_each(|stream| expect(stream, "+PONG\r\n"));
        crowd.extend(batch);
    }
    assert_eq!(it.stat("connected_clients"), 10_000);
    assert!(it.stat("used_memory") < 64 << 20);
    expect(&it.sender(""), "-ERR max number of clients reached\r\n");

    crowd.clear();
    wait_until("they have left", || it.stat("connected_clients") == 1);
    expect(&it.sender("PING\r\n"), "+PONG\r\n");
}

#[test]
fn a_server_out_of_descriptors_serves_on_and_accepts_again() {
    let mut it = Capped::start(&[]);
    it.ping();
    it.cap(Resource::Nofile, 50);
    let crowd: Vec<_> = (0..100).map(|_| it.sender("")).collect();
    let last = it.sender("PING\r\n");
    wait_until("it runs out", || it.server.log().contains("cannot accept connections"));
    assert!(it.stat("connected_clients") < 50);
    drop(crowd);
    expect(&last, "+PONG\r\n");
}

#[test]
fn the_descriptors_of_io_threads_are_not_promised_to_clients() {
    let mut it = Capped::start(&["--io-threads", "8"]);
    it.cap(Resource::Nofile, 200);
    assert!(it.bystander.say("CONFIG SET maxclients 141").is_error());
    assert_eq!(it.bystander.say("CONFIG SET maxclients 140"), Reply::ok());
    let crowd: Vec<_> = (0..130).map(|_| it.sender("PING\r\n")).collect();
    crowd.iter().for_each(|stream| expect(stream, "+PONG\r\n"));
    assert_eq!(it.bystander.say("SAVE"), Reply::ok());
}

#[test]
#[cfg(target_os = "linux")]
fn huge_values_that_replace_each_other_leave_no_pages_behind() {
    let mut it = Capped::start(&["--appendonly", "no"]);
    let value = vec![b'v'; 32 << 20];
    for megabytes in 20..=32 {
        assert_eq!(it.bystander.call(&[&b"SET"[..], b"k", &value[..megabytes << 20]]), Reply::ok());
        wait_until("the old one is freed", || it.stat("lazyfree_pending_objects") == 0);
    }
    let status = std::fs::read_to_string(format!("/proc/{}/status", it.server.pid())).unwrap();
    let peak = status.split_whitespace().skip_while(|word| *word != "VmHWM:").nth(1).unwrap();
    assert!(peak.parse::<usize>().unwrap() < 128 << 10, "{peak} kB");
}

#[test]
fn slow_clients_hold_nobody_up() {
    let mut it = Capped::start(&[]);
    let mut slow: Vec<_> = (0..100).map(|_| it.sender("")).collect();
    for byte in b"*2\r\n$4\r\nINCR\r\n$1\r\nn\r\n" {
        assert_eq!(it.bystander.say("EXISTS n"), Reply::Integer(0));
        slow.iter_mut().for_each(|stream| stream.write_all(&[*byte]).unwrap());
    }
    slow.iter().for_each(|stream| expect(stream, ":"));
    assert_eq!(it.bystander.say("GET n").text(), Some("100"));
}

#[test]
fn silent_and_half_closed_clients_time_out() {
    let mut it = Capped::start(&[]);
    it.bystander.call(&["SET", "k", &"x".repeat(1 << 20)]);
    // A subscriber is never idle.
    it.bystander.say("HELLO 3");
    it.bystander.say("SUBSCRIBE news");
    let unread = "GET k\r\n".repeat(1000);
    let stalled = ["", "*2\r\n$3\r\nGET\r\n$9", "MULTI\r\n", &unread].map(|text| it.sender(text));
    stalled[3].shutdown(Shutdown::Write).unwrap();
    wait_until("all are connected", || it.stat("connected_clients") == 5);
    it.bystander.say("CONFIG SET timeout 1");
    wait_until("they time out", || it.stat("connected_clients") == 1);
}

#[test]
fn a_subscriber_and_a_monitor_that_never_read_are_cut_off() {
    let mut it = Capped::start(&["--client-output-buffer-limit", "pubsub", "4mb", "0", "0"]);
    let deaf = ["SUBSCRIBE news\r\n", "MONITOR\r\n"].map(|text| it.sender(text));
    expect(&deaf[0], "*3\r\n");
    expect(&deaf[1], "+OK\r\n");
    let (mut publisher, message) = (it.server.connect(), "x".repeat(1 << 20));
    let both_are_gone = |_| {
        assert!(publisher.call(&["PUBLISH", "news", &message]).integer().is_some());
        it.stat("client_output_buffer_limit_disconnections") == 2
    };
    assert!((0..100).any(both_are_gone));
    wait_until("they are forgotten", || it.stat("connected_clients") == 2);
}

#[test]
fn unread_pipelines_of_large_replies_wait_for_their_readers() {
    let mut it = Capped::start(&[]);
    let element = "x".repeat(1 << 10);
    it.bystander.call(&["SET", "shared", &element.repeat(1 << 10)]);
    it.bystander.call(&[&["RPUSH", "copied"][..], &[&*element; 1 << 10]].concat());
    // Together they ask for 40 GB.
    let requests = "GET shared\r\nLRANGE copied 0 -1\r\n".repeat(1000);
    let mut greedy: Vec<_> = (0..20).map(|_| it.server.connect()).collect();
    for connection in &mut greedy {
        connection.queue_bytes(requests.as_bytes());
        connection.flush().unwrap();
        it.ping();
    }
    for _ in 0..20 {
        assert_eq!(greedy[0].receive().unwrap().bytes().unwrap().len(), 1 << 20);
        assert_eq!(greedy[0].receive().unwrap().items().unwrap().len(), 1 << 10);
        assert!(it.stat("used_memory") < 100 << 20);
    }
    assert!(it.stat("keyspace_hits") < 2000);
}

#[test]
fn nested_script_replies_are_sent_or_refused() {
    let mut it = Capped::start(&[]);
    let mut caller = it.server.connect();
    let nested = |depth| format!("local t = 1 for i = 1, {depth} do t = {{t}} end return t");
    let deep = it.sender(format!("EVAL '{}' 0\r\n", nested(999)));
    expect(&deep, &("*1\r\n".repeat(999) + ":1\r\n"));
    for script in [
        &nested(500_000),
        "local t = {} t[1], t[2] = t, t return t",
        "local t = {} t.map = {[t] = t} return t",
        "local t = {} for i = 1, 1e5 do t = {t} end return cjson.encode(t)",
        "return cjson.decode(string.rep('[', 1e6))",
        "return cmsgpack.unpack(string.rep('\\145', 1e6))",
    ] {
        caller.queue(&["EVAL", script, "0"]);
        caller.flush().unwrap();
        it.ping();
        assert_error(caller.receive().unwrap(), "ERR");
    }
}

#[test]
fn a_long_glob_against_a_long_name_is_matched_or_refused() {
    let mut it = Capped::start(&[]);
    let name = "a".repeat(50_000);
    it.bystander.call(&["SET", &name, "v"]);
    let near_misses = [
        format!("*{}b*", "a".repeat(25_000)),
        format!("*{}b", "a".repeat(25_000)),
        "*a".repeat(12_500) + "*b",
        format!("*{}b*", "?".repeat(25_000)),
        format!("*{}b*", "a?".repeat(12_500)),
        format!("*{}b*", "[a]".repeat(8000)),
        format!("*[{}]*", "b".repeat(25_000)),
        format!("*{}*b", "[ab]".repeat(120)).repeat(50),
    ];
    let mut accepted = 0;
    for glob in &near_misses {
        let (mut user, mut subscriber) = (it.server.connect(), it.server.connect());
        let is_refused = subscriber.call(&["PSUBSCRIBE", glob]).is_error();
        let (keys, channels) = (format!("~{glob}"), format!("&{glob}"));
        user.queue(&["KEYS", glob]);
        user.queue(&["SCAN", "0", "MATCH", glob]);
        user.queue(&["PUBLISH", &name, "m"]);
        user.queue(&["ACL", "SETUSER", "u", "reset", "on", "nopass", "+@all", &keys, &channels]);
        user.flush().unwrap();
        it.ping();
        let [keys, scan, publish, rules] = [(); 4].map(|()| user.receive().unwrap());
        assert_eq!(publish, Reply::Integer(0));
        assert_eq!([&keys, &scan, &rules].map(Reply::is_error), [is_refused; 3]);
        if !is_refused {
            accepted += 1;
            assert!(keys == Reply::Array(vec![]) && scan.items().unwrap()[1] == keys);
            assert_eq!(user.say("AUTH u any"), Reply::ok());
            assert_error(user.call(&["GET", &name]), "NOPERM");
            assert_error(user.call(&["PUBLISH", &name, "m"]), "NOPERM");
        }
    }
    assert!(accepted >= 5, "{accepted}");
}

#[test]
fn large_declared_lengths_are_refused_before_a_password_and_free_after_it() {
    let mut it = Capped::start(&["--requirepass", "secret"]);
    it.bystander.say("AUTH secret");
    for (text, fault) in [
        ("*2000000000\r\n", "unauthenticated multibulk length"),
        ("*1\r\n$500000000\r\n", "unauthenticated bulk length"),
    ] {
        expect(&it.sender(text), &format!("-ERR Protocol error: {fault}\r\n"));
        it.ping();
    }
    let too_long = it.sender("AUTH secret\r\n*1\r\n$9223372036854775807\r\n");
    expect(&too_long, "+OK\r\n-ERR Protocol error: invalid bulk length\r\n");

    let before = it.stat("used_memory");
    let claim = "AUTH secret\r\n*2000000000\r\n$500000000\r\n".to_owned() + &"x".repeat(50_000);
    let _claimants: Vec<_> = (0..50).map(|_| it.sender(&claim)).collect();
    wait_until("all is read", || it.stat("total_net_input_bytes") > 50 * claim.len());
    assert!(it.stat("used_memory") < before + (32 << 20));
    assert_eq!(it.stat("connected_clients"), 51);
}

#[test]
fn clients_that_hold_too_much_together_are_evicted() {
    let mut it = Capped::start(&["--maxmemory-clients", "8mb"]);
    let unfinished = "*1\r\n$500000000\r\n".to_owned() + &"x".repeat(1 << 20);
    let mut hoarders = Vec::new();
    for _ in 0..40 {
        let mut stream = it.sender("");
        // It may be evicted before it has sent all.
        let _ = stream.write_all(unfinished.as_bytes());
        hoarders.push(stream);
        it.ping();
    }
    wait_until("no more are left than fit", || it.stat("evicted_clients") >= 32);
    wait_until("their memory is freed", || it.stat("used_memory") < 20 << 20);
}
