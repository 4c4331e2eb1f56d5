//! What only happens when other threads have the sockets.

use std::time::Duration;

use rustix::process::Signal;
use socket2::SockRef;

use crate::start;
use crate::support::process::{Server, wait_until};
use crate::support::wire::{Connection, Reply};

fn threaded(arguments: &[&str]) -> Server {
    start(&[&["--io-threads", "3"], arguments].concat())
}

fn send(connection: &mut Connection, bytes: &[u8]) {
    connection.queue_bytes(bytes);
    connection.flush().unwrap();
}

fn wait_for_clients(observer: &mut Connection, field: &str, count: &str) {
    wait_until(field, || observer.info("clients")[field] == count);
}

#[test]
fn replies_of_every_size_keep_their_order() {
    let server = threaded(&[]);
    // Around the sizes at which a reply is copied, shared, and fills the window.
    let sizes = [0, 10, 16_370, 16_384, 32_768, 7, 70_000, 131_072, 600_000, 1];
    std::thread::scope(|scope| {
        for client in 0..6 {
            let mut connection = server.connect();
            scope.spawn(move || {
                let words: Vec<_> = (0..60)
                    .map(|at| format!("{client}:{at}:{}", "x".repeat(sizes[at % sizes.len()])))
                    .collect();
                for words in words.chunks(1 + 11 * client) {
                    let requests: Vec<_> = words.iter().map(|word| ["ECHO", word]).collect();
                    let replies = connection.pipeline(&requests);
                    assert!(replies.iter().map(|reply| reply.text().unwrap()).eq(words));
                }
            });
        }
    });
}

#[test]
fn a_subscriber_that_sends_nothing_gets_many_windows_of_messages() {
    let server = threaded(&[]);
    let (mut subscriber, mut publisher) = (server.connect(), server.connect());
    subscriber.say("SUBSCRIBE news");
    let messages: Vec<_> = (0..10_000).map(|number| format!("{number:1000}")).collect();
    publisher.pipeline(&messages.iter().map(|text| ["PUBLISH", "news", text]).collect::<Vec<_>>());
    for message in &messages {
        assert_eq!(subscriber.receive().unwrap().items().unwrap()[2].text().unwrap(), message);
    }
}

#[test]
fn a_client_gets_nothing_that_was_meant_for_the_last_one_in_its_slot() {
    let server = threaded(&[]);
    let mut observer = server.connect();
    observer.call(&["SET", "k", &"x".repeat(200_000)]);
    for number in 0..200 {
        let mut connection = server.connect();
        let word = number.to_string();
        assert_eq!(connection.call(&["ECHO", &word]).text().unwrap(), word);
        send(&mut connection, b"GET k\r\nGET k\r\n*2\r\n$3\r\nGET");
    }
    wait_for_clients(&mut observer, "connected_clients", "1");
}

#[test]
fn a_waiting_read_obeys_the_limits_of_the_time_when_its_bytes_come() {
    let server = threaded(&["--proto-max-bulk-len", "1mb", "--requirepass", "secret"]);
    let [mut operator, mut idle, mut stranger] = [(); 3].map(|()| server.connect());
    operator.say("AUTH secret");
    idle.say("AUTH secret");
    assert!(stranger.say("PING").is_error());

    assert_eq!(operator.say("CONFIG SET proto-max-bulk-len 4mb"), Reply::ok());
    assert_eq!(idle.call(&["SET", "k", &"x".repeat(2 << 20)]), Reply::ok());
    assert_eq!(operator.say("CONFIG SET proto-max-bulk-len 1mb"), Reply::ok());
    send(&mut idle, b"*2\r\n$4\r\nECHO\r\n$2000000\r\n");
    let refusal = Reply::Error(b"ERR Protocol error: invalid bulk length".to_vec());
    assert_eq!(idle.receive().unwrap(), refusal);

    assert_eq!(operator.call(&["CONFIG", "SET", "requirepass", ""]), Reply::ok());
    assert_eq!(stranger.call(&["SET", "k", &"x".repeat(20_000)]), Reply::ok());
}

#[test]
fn a_paused_script_outlives_its_clients_socket() {
    let server = threaded(&["--busy-reply-threshold", "1"]);
    let (mut client, mut other) = (server.connect(), server.connect());
    // Blocking first leaves a read under way, which is what meets the reset.
    send(&mut client, b"BLPOP k 0\r\nEVAL 'while true do end' 0\r\n");
    wait_for_clients(&mut other, "blocked_clients", "1");
    other.say("RPUSH k element");
    wait_until("the script is paused", || other.say("PING").is_error());
    SockRef::from(client.stream()).set_linger(Some(Duration::ZERO)).unwrap();
    drop(client);
    // New connections take turns among the threads, and would take a slot that had come free.
    assert!((0..10).all(|_| server.connect().say("PING").is_error()));
    assert_eq!(other.say("SCRIPT KILL"), Reply::ok());
    wait_until("the script has ended", || !other.say("PING").is_error());
    wait_for_clients(&mut other, "connected_clients", "1");
}

#[test]
fn a_shutdown_waits_for_what_a_thread_has_yet_to_write() {
    let mut server = threaded(&[]);
    let mut client = server.connect();
    let value = "x".repeat(16 << 20);
    client.call(&["SET", "k", &value]);
    send(&mut client, b"GET k\r\n");
    client.stream().peek(&mut [0]).unwrap();
    server.signal(Signal::TERM);
    assert!(client.receive().unwrap().text() == Some(&value));
    assert!(server.wait_for_exit().success());
}

#[cfg(target_os = "linux")]
#[test]
fn threads_sleep_while_their_clients_are_idle_blocked_or_stalled() {
    use std::fs::{read_dir, read_to_string};

    let server = threaded(&[]);
    let [mut idle, mut blocked, mut stalled, mut partial] = [(); 4].map(|()| server.connect());
    idle.call(&["SET", "k", &"x".repeat(1 << 20)]);
    send(&mut blocked, b"BLPOP nothing 0\r\n");
    send(&mut stalled, "GET k\r\n".repeat(100).as_bytes());
    send(&mut partial, b"*2\r\n$3\r\nGET");
    wait_for_clients(&mut idle, "blocked_clients", "1");

    let switches = |thread: &str| -> u64 {
        let status = read_to_string(format!("{thread}/status")).unwrap();
        let counts = status.lines().filter_map(|line| line.split_once("ctxt_switches:"));
        counts.map(|(_, count)| count.trim().parse::<u64>().unwrap()).sum()
    };
    let sleeps = |thread: &str| read_to_string(format!("{thread}/stat")).unwrap().contains(") S ");
    let tasks = format!("/proc/{}/task", server.pid());
    let threads: Vec<_> = read_dir(&tasks)
        .unwrap()
        .map(|entry| entry.unwrap().path().display().to_string())
        .filter(|thread| read_to_string(format!("{thread}/comm")).unwrap().starts_with("io-"))
        .collect();
    assert_eq!(threads.len(), 2);
    let engine = format!("{tasks}/{}", server.pid());
    let total = || threads.iter().map(|thread| switches(thread)).sum::<u64>();
    wait_until("the threads sleep through several turns of the cron", || {
        let (before, turns) = (total(), switches(&engine));
        wait_until("the cron runs", || switches(&engine) >= turns + 5);
        total() == before && threads.iter().all(|thread| sleeps(thread))
    });
}
