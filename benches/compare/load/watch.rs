//! A client that pings without pause, beside one that writes.
//!
//! One thread serves both, since two would take the load's core from each other.

use std::time::{Duration, Instant};

use hdrhistogram::Histogram;
use mio::{Poll, Token};

use super::endpoint::Endpoint;
use super::link::Link;
use super::pool::Pool;
use super::scanner::Tally;
use crate::support::process::Server;

const CHECK_INTERVAL: Duration = Duration::from_millis(50);
const PATIENCE: Duration = Duration::from_secs(300);

/// Returns the waits for PING, in nanoseconds, until `writes` are answered and `is_over`.
///
/// `is_over` is asked at the start and then at intervals. Each time a PING is under way, so a
/// stall that it causes or runs into counts as a wait.
pub fn watch(
    server: &Server,
    writes: Option<&Pool>,
    mut is_over: impl FnMut() -> bool,
) -> Histogram<u64> {
    let (ping, poll) = (Pool::exact("PING", 1, 1), Poll::new().expect("create a poller"));
    let [mut pinger, mut writer] = [0, 1].map(|token| {
        let socket = Endpoint::plain(server).establish();
        socket
            .and_then(|socket| Link::open(socket, poll.registry(), Token(token)))
            .expect("connect")
    });
    let (mut buffer, mut tally) = (vec![0; 64 << 10], Tally::default());
    let mut is_answered = |link: &mut Link| {
        let answered = link.flush().and_then(|()| link.receive(&mut buffer, &mut tally));
        answered.unwrap_or_else(|error| panic!("{error}"))
    };
    // The first request also waits for the connection to be accepted.
    for link in [&mut pinger, &mut writer] {
        link.send(ping.pipeline(0), Instant::now()).expect("send PING");
        while !is_answered(link) {}
    }

    let mut pipelines =
        writes.iter().flat_map(|pool| (0..pool.pipelines()).map(|index| pool.pipeline(index)));
    let mut waits = Histogram::new(3).expect("three digits are a valid precision");
    let start = Instant::now();
    let (mut next_check, mut is_writing, mut is_last) = (start, false, false);
    while !is_last {
        let now = Instant::now();
        pinger.send(ping.pipeline(0), now).expect("send PING");
        if now >= next_check {
            is_last = is_over();
            next_check = now + CHECK_INTERVAL;
        }
        loop {
            assert!(start.elapsed() < PATIENCE, "the work does not end");
            is_writing = is_writing && !is_answered(&mut writer);
            if !is_writing && let Some(pipeline) = pipelines.next() {
                writer.send(pipeline, now).expect("send writes");
                is_writing = true;
            }
            if is_answered(&mut pinger) {
                break;
            }
        }
        waits.record(now.elapsed().as_nanos() as u64).expect("the histogram grows as needed");
        is_last &= !is_writing;
    }
    waits
}
