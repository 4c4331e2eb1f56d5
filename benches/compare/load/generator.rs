//! The closed loop: each connection sends its next pipeline when the last one is answered.
//!
//! The thread never sleeps. If it did, the server would pay for waking it with every reply, and
//! the faster server would pay more often.

use std::cell::Cell;
use std::io;
use std::time::{Duration, Instant};

use hdrhistogram::Histogram;
use mio::{Events, Interest, Poll, Token};

use super::audience::Listener;
use super::endpoint::Endpoint;
use super::link::Link;
use super::pool::{Pipeline, Pool};
use super::scanner::Tally;

const READ_BUFFER: usize = 256 << 10;
const STALL_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Generator<'a> {
    poll: Poll,
    endpoint: Endpoint,
    reconnects: bool,
    links: Vec<Link<'a>>,
    /// Their tokens follow those of the links.
    listeners: Vec<Listener>,
    messages_per_command: u64,
    /// How long a poll may sleep.
    patience: Duration,
    buffer: Vec<u8>,
    cursor: Cursor<'a>,
}

/// When to stop sending. A run then goes on until everything sent is answered, and every
/// message that it caused has been read.
#[derive(Clone, Copy)]
pub enum Until {
    Time(Instant),
    PoolEnd,
}

pub struct Outcome {
    pub commands: u64,
    pub tally: Tally,
    pub elapsed: Duration,
    /// The part of `elapsed` in which the generator found nothing to do.
    pub idle: Duration,
    /// Round trips of whole pipelines, in nanoseconds.
    pub latency: Histogram<u64>,
}

/// Keeps its place between runs, so that short rounds do not revisit the same keys.
struct Cursor<'a> {
    pool: &'a Pool,
    next: usize,
}

impl<'a> Generator<'a> {
    pub fn connect(endpoint: &Endpoint, connections: usize, pool: &'a Pool) -> Generator<'a> {
        let poll = Poll::new().expect("create a poller");
        let links = (0..connections)
            .map(|index| Link::open(endpoint.establish()?, poll.registry(), Token(index)));
        let links = links.collect::<io::Result<_>>().expect("connect to the server");
        Generator {
            poll,
            endpoint: endpoint.clone(),
            reconnects: false,
            links,
            listeners: Vec::new(),
            messages_per_command: 0,
            patience: Duration::ZERO,
            buffer: vec![0; READ_BUFFER],
            cursor: Cursor { pool, next: 0 },
        }
    }

    /// Sleeps while it waits, for loads that are not timed.
    pub fn patient(self) -> Generator<'a> {
        Generator { patience: Duration::from_secs(1), ..self }
    }

    /// Sends each pipeline on a new connection, which does not log in.
    pub fn reconnecting(self) -> Generator<'a> {
        Generator { reconnects: true, ..self }
    }

    /// Goes on with the start of another pool, on the same connections.
    pub fn switch_to(&mut self, pool: &'a Pool) {
        self.cursor = Cursor { pool, next: 0 };
    }

    /// Disconnects any earlier listeners.
    pub fn listen(&mut self, mut listeners: Vec<Listener>, messages_per_command: u64) {
        for (listener, index) in listeners.iter_mut().zip(self.links.len()..) {
            let registered = self.poll.registry().register(
                &mut listener.stream,
                Token(index),
                Interest::READABLE,
            );
            registered.expect("poll a listener");
        }
        (self.listeners, self.messages_per_command) = (listeners, messages_per_command);
    }

    /// Panics on an error reply, a lost connection or a stalled server.
    pub fn run(&mut self, until: Until) -> Outcome {
        self.try_run(until).unwrap_or_else(|error| panic!("{error}"))
    }

    fn try_run(&mut self, until: Until) -> io::Result<Outcome> {
        let mut events = Events::with_capacity(self.links.len() + self.listeners.len());
        let mut latency = Histogram::new(3).expect("three digits are a valid precision");
        let (commands, mut tally, mut idle) = (Cell::new(0), Tally::default(), Duration::ZERO);
        let registry = self.poll.registry().try_clone()?;
        let mut send_next = |link: &mut Link<'a>, now| -> io::Result<usize> {
            let Some(pipeline) = self.cursor.take(until, now) else { return Ok(0) };
            commands.set(commands.get() + pipeline.commands as u64);
            if self.reconnects {
                *link = Link::open(self.endpoint.dial()?, &registry, link.token())?;
            }
            link.send(pipeline, now).map(|()| 1)
        };

        let start = Instant::now();
        let (mut in_flight, mut messages) = (0, 0);
        for link in &mut self.links {
            in_flight += send_next(link, Instant::now())?;
        }
        let mut last_work = Instant::now();
        while in_flight > 0 || messages < commands.get() * self.messages_per_command {
            let mut waited = Duration::ZERO;
            while !poll_once(&mut self.poll, &mut events, self.patience)? {
                waited = last_work.elapsed();
                if waited > STALL_TIMEOUT {
                    return Err(io::Error::other("the server stopped answering"));
                }
            }
            idle += waited;
            for event in &events {
                if let Some(index) = event.token().0.checked_sub(self.links.len()) {
                    messages += self.listeners[index].receive(&mut self.buffer)?;
                    continue;
                }
                let link = &mut self.links[event.token().0];
                link.flush()?;
                if event.is_readable() && link.receive(&mut self.buffer, &mut tally)? {
                    let now = Instant::now();
                    let round_trip = (now - link.sent_at()).as_nanos() as u64;
                    latency.record(round_trip).expect("the histogram grows as needed");
                    in_flight = in_flight - 1 + send_next(link, now)?;
                }
            }
            last_work = Instant::now();
        }
        let commands = commands.get();
        if messages > commands * self.messages_per_command {
            return Err(io::Error::other(format!(
                "{commands} commands caused {messages} messages"
            )));
        }
        Ok(Outcome { commands, tally, elapsed: start.elapsed(), idle, latency })
    }
}

/// Returns whether there are events.
fn poll_once(poll: &mut Poll, events: &mut Events, patience: Duration) -> io::Result<bool> {
    match poll.poll(events, Some(patience)) {
        Err(error) if error.kind() == io::ErrorKind::Interrupted => Ok(false),
        result => result.map(|()| !events.is_empty()),
    }
}

impl<'a> Cursor<'a> {
    fn take(&mut self, until: Until, now: Instant) -> Option<Pipeline<'a>> {
        let at_end = self.next == self.pool.pipelines();
        match until {
            Until::Time(deadline) if now >= deadline => return None,
            Until::PoolEnd if at_end => return None,
            _ if at_end => self.next = 0,
            _ => {}
        }
        self.next += 1;
        Some(self.pool.pipeline(self.next - 1))
    }
}
