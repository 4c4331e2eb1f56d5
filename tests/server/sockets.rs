//! Clients that split, flood, stall or leave.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};

use redis::Commands;

use crate::support::process::{Server, wait_until};
use crate::support::wire::Reply;
use crate::{connect, info, start};

fn raw(server: &Server) -> TcpStream {
    server.connect().stream().try_clone().unwrap()
}

fn read_all(mut stream: TcpStream) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    text
}

#[test]
fn a_request_may_come_a_byte_at_a_time() {
    let server = start(&[]);
    let mut stream = raw(&server);
    for byte in b"*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$4\r\na\r\nb\r\nGET k\nQUIT\r\n" {
        stream.write_all(&[*byte]).unwrap();
    }
    assert_eq!(read_all(stream), "+OK\r\n$4\r\na\r\nb\r\n+OK\r\n");
}

#[test]
fn large_values_come_back_whole() {
    let server = start(&[]);
    let db = &mut connect(&server);
    let values = [32_767, 32_768, 100_000, 20_000_000]
        .map(|len| (len, (0..len).map(|at| (at % 251) as u8).collect::<Vec<u8>>()));
    db.mset::<_, _, ()>(&values).unwrap();
    let read: Vec<Vec<u8>> = db.mget(&values.each_ref().map(|(len, _)| *len)).unwrap();
    assert!(read.iter().eq(values.iter().map(|(_, value)| value)));
}

#[test]
fn a_whole_pipeline_may_be_sent_before_any_reply_is_read() {
    let server = start(&[]);
    let mut connection = server.connect();
    let word = "x".repeat(1000);
    // Far more than the kernel's buffers hold in either direction.
    for _ in 0..30_000 {
        connection.queue(&["ECHO", &word]);
    }
    connection.flush().unwrap();
    let echo = Reply::Bulk(word.into());
    assert!((0..30_000).all(|_| connection.receive().unwrap() == echo));
}

#[test]
fn a_client_that_never_reads_holds_little_memory_and_is_cut_off_at_the_query_limit() {
    let server = start(&["--client-query-buffer-limit", "4mb"]);
    let db = &mut connect(&server);
    db.set::<_, _, ()>("k", "x".repeat(20_000)).unwrap();
    let before: i64 = info(db, "used_memory");
    // These ask for 2 GB of replies.
    let requests = "GET k\r\n".repeat(100_000);
    let mut stream = raw(&server);
    stream.write_all(requests.as_bytes()).unwrap();
    wait_until("all is read", || info::<usize>(db, "total_net_input_bytes") > requests.len());
    assert!(info::<i64>(db, "used_memory") - before < 8 << 20);

    assert!((0..1000).any(|_| stream.write_all(requests.as_bytes()).is_err()));
    assert_eq!(info::<u64>(db, "client_query_buffer_limit_disconnections"), 1);
}

#[test]
fn a_declared_length_allocates_nothing() {
    let server = start(&[]);
    let db = &mut connect(&server);
    let before: i64 = info(db, "used_memory");
    let mut streams: Vec<_> = (0..20).map(|_| raw(&server)).collect();
    for stream in &mut streams {
        stream.write_all(b"PING\r\n*2000000000\r\n$500000000\r\nabc").unwrap();
        stream.read_exact(&mut [0; 7]).unwrap();
    }
    assert!(info::<i64>(db, "used_memory") - before < 4 << 20);
}

#[test]
fn a_protocol_error_closes_only_its_connection() {
    let server = start(&[]);
    let db = &mut connect(&server);
    let mut stream = raw(&server);
    stream.write_all(b"INCR n\r\n*1\r\n$x\r\nINCR n\r\n").unwrap();
    assert_eq!(read_all(stream), ":1\r\n-ERR Protocol error: invalid bulk length\r\n");
    assert_eq!(db.get::<_, i64>("n"), Ok(1));
}

#[test]
fn a_client_that_closes_its_side_still_gets_every_reply() {
    let server = start(&[]);
    connect(&server).set::<_, _, ()>("k", "x".repeat(10_000)).unwrap();
    let mut stream = raw(&server);
    stream.write_all("GET k\r\n".repeat(2000).as_bytes()).unwrap();
    stream.shutdown(Shutdown::Write).unwrap();
    assert_eq!(read_all(stream).len(), 2000 * ("$10000\r\n\r\n".len() + 10_000));
}

#[test]
fn clients_that_leave_or_are_killed_are_forgotten() {
    let server = start(&[]);
    let db = &mut connect(&server);
    db.set::<_, _, ()>("k", "x".repeat(100_000)).unwrap();
    for unfinished in ["", "*2\r\n$3\r\nGET", &"GET k\r\n".repeat(1000)] {
        raw(&server).write_all(unfinished.as_bytes()).unwrap();
    }
    let mut victim = server.connect();
    let id = victim.call(&["CLIENT", "ID"]).integer().unwrap();
    assert_eq!(redis::cmd("CLIENT").arg("KILL").arg("ID").arg(id).query(db), Ok(1));
    assert!(victim.receive().is_err());
    wait_until("one client is left", || info::<u64>(db, "connected_clients") == 1);
}

#[test]
fn a_client_past_maxclients_is_told_so() {
    let server = start(&[]);
    let db = &mut connect(&server);
    redis::cmd("CONFIG").arg(&["SET", "maxclients", "1"]).exec(db).unwrap();
    assert_eq!(read_all(raw(&server)), "-ERR max number of clients reached\r\n");
}

#[test]
fn maxclients_cannot_be_set_past_the_limit_on_open_files() {
    let server = start(&["--maxclients", "50"]);
    let db = &mut connect(&server);
    let refusal = redis::cmd("CONFIG").arg(&["SET", "maxclients", "4000000000"]).exec(db);
    assert!(refusal.unwrap_err().to_string().contains("number of clients, try with"));
    assert_eq!(info::<u64>(db, "maxclients"), 50);
}

/// Among many keys, the short reads of ready clients are gathered before any of them runs.
#[test]
fn many_short_requests_at_once_each_get_their_own_reply() {
    let server = start(&["--enable-debug-command", "yes"]);
    let mut admin = server.connect();
    assert_eq!(admin.say("DEBUG POPULATE 30000"), Reply::ok());
    let streams: Vec<_> = (0..200).map(|_| raw(&server)).collect();
    wait_until("all are in", || admin.info("clients")["connected_clients"] == "201");
    let exchange = |number: usize| {
        let value = format!("value:{number}");
        let found = format!("${}\r\n{value}\r\n", value.len());
        match number % 5 {
            0 => ([format!("GET key:{number}\r\n"), String::new()], found),
            1 => (["*2\r\n$3\r\nGE".into(), format!("T\r\n$9\r\nkey:{}\r\n", 10_000 + number)], {
                format!("$11\r\nvalue:{}\r\n", 10_000 + number)
            }),
            2 => ([format!("INCR n:{number}\r\n"), format!("GET key:{number}\r\n")], {
                format!(":1\r\n{found}")
            }),
            3 => (["*1\r\n$999999\r\n".into(), String::new()], String::new()),
            _ => (["*x\r\n".into(), String::new()], {
                "-ERR Protocol error: invalid multibulk length\r\n".into()
            }),
        }
    };
    for part in 0..2 {
        admin.queue(&["DEBUG", "SLEEP", "0.05"]);
        admin.flush().unwrap();
        for (number, mut stream) in streams.iter().enumerate() {
            stream.write_all(exchange(number).0[part].as_bytes()).unwrap();
        }
        assert_eq!(admin.receive().unwrap(), Reply::ok());
    }
    for (number, stream) in streams.into_iter().enumerate() {
        stream.shutdown(Shutdown::Write).unwrap();
        assert_eq!(read_all(stream), exchange(number).1, "client {number}");
    }
}
