//! An I/O thread: it reads, parses and writes for its connections, as it is told to.

use std::cell::RefCell;
use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use tokio::io::{AsyncReadExt, AsyncWrite};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};
use tokio::task::coop::unconstrained;
use tokio::task::spawn_local;

use super::message::{Event, Order, Orders, Reading, Report, Stream};
use super::outbox::Outbox;
use crate::engine::ClientSlot;
use crate::resp::{Input, Output};
use crate::server::allocator;
use crate::server::transport::poll_write;

/// Many connections hold an input at once here, so each starts small.
const FIRST_READ: usize = 16 << 10;
const SPARE_INPUTS: usize = 256;

struct Worker {
    /// By slot.
    links: Vec<Option<Link>>,
    #[allow(clippy::vec_box, reason = "they move to and from connections as boxes")]
    spares: Vec<Box<Input>>,
    reports: Rc<Outbox<Vec<Report>>>,
}

struct Link {
    client_id: u64,
    stream: Stream,
    /// Of the task that goes on when the socket is ready.
    waker: Waker,
    reading: Option<Reading>,
    unwritten: Output,
    written: u64,
    is_flushed: bool,
    confirms: bool,
    has_failed: bool,
}

pub async fn run(mut batches: UnboundedReceiver<Orders>, reports: UnboundedSender<Vec<Report>>) {
    let reports = Outbox::start(move |batch| {
        allocator::publish();
        // Nobody receives it once the server is stopping.
        let _ = reports.send(batch);
    });
    let worker = Rc::new(RefCell::new(Worker { links: Vec::new(), spares: Vec::new(), reports }));
    while let Some(Orders { list, replies, spent }) = batches.recv().await {
        // One task serves a whole batch of sockets here, so it must not run out of its budget.
        unconstrained(async {
            worker.borrow_mut().keep(spent);
            list.into_iter().for_each(|(slot, order)| obey(&worker, slot, order, &replies));
        })
        .await;
    }
}

fn obey(shared: &Rc<RefCell<Worker>>, slot: ClientSlot, order: Order, replies: &[u8]) {
    let worker = &mut *shared.borrow_mut();
    if worker.links.len() <= slot.index() {
        worker.links.resize_with(slot.index() + 1, || None);
    }
    let place = &mut worker.links[slot.index()];
    match (order, place.as_mut()) {
        (Order::Open(client_id, stream), _) => {
            *place = Some(Link::new(client_id, stream));
            spawn_local(attend(Rc::clone(shared), slot, client_id));
            return;
        }
        (Order::Read(reading), Some(link)) => link.reading = Some(reading),
        (Order::SendSmall(range), Some(link)) => link.send_small(&replies[range]),
        (Order::Send(output), Some(link)) if link.unwritten.is_empty() => link.unwritten = *output,
        (Order::Send(output), Some(link)) => link.unwritten.extend_from(&output),
        (Order::Confirm, Some(link)) => link.confirms = true,
        (order @ (Order::Release | Order::Close), Some(_)) => {
            let Link { client_id, stream, waker, reading, written, .. } =
                place.take().expect("it is there");
            waker.wake();
            if let Order::Release = order {
                let input = if let Some(Reading::Parsed(input)) = reading { input } else { None };
                let event = Some(Event::Released(stream, input));
                worker.reports.fill().push(Report { slot, client_id, written, event });
            }
            return;
        }
        (_, None) => return,
    }
    worker.advance(slot);
}

async fn attend(worker: Rc<RefCell<Worker>>, slot: ClientSlot, client_id: u64) {
    poll_fn(|cx| {
        let worker = &mut *worker.borrow_mut();
        let Some(link) = worker.links[slot.index()].as_mut().filter(|it| it.client_id == client_id)
        else {
            return Poll::Ready(());
        };
        link.waker.clone_from(cx.waker());
        worker.advance(slot);
        Poll::Pending
    })
    .await
}

impl Worker {
    fn keep(&mut self, spent: impl IntoIterator<Item = Box<Input>>) {
        for mut input in spent.into_iter().take(SPARE_INPUTS - self.spares.len()) {
            input.reset();
            self.spares.push(input);
        }
    }

    fn advance(&mut self, slot: ClientSlot) {
        let Some(link) = self.links[slot.index()].as_mut().filter(|link| !link.has_failed) else {
            return;
        };
        let waker = std::mem::replace(&mut link.waker, Waker::noop().clone());
        let (cx, before) = (&mut Context::from_waker(&waker), link.written);
        let event = link.write(cx).and_then(|()| link.read(cx, &mut self.spares));
        link.has_failed = event.is_err();
        let event = event.unwrap_or_else(|error| Some(Event::Failed(error)));
        if event.is_some() || (link.confirms && (link.is_flushed || link.written > before)) {
            link.confirms &= !link.is_flushed;
            // While TLS keeps some back, the count must not look complete.
            let written = link.written.saturating_sub(u64::from(!link.is_flushed));
            self.reports.fill().push(Report { slot, client_id: link.client_id, written, event });
        }
        link.waker = waker;
    }
}

impl Link {
    fn new(client_id: u64, stream: Stream) -> Self {
        Self {
            client_id,
            stream,
            waker: Waker::noop().clone(),
            reading: None,
            unwritten: Output::default(),
            written: 0,
            is_flushed: true,
            confirms: false,
            has_failed: false,
        }
    }

    /// Most replies go out whole at once. An error shows again when the rest is tried.
    fn send_small(&mut self, mut reply: &[u8]) {
        let cx = &mut Context::from_waker(&self.waker);
        if self.unwritten.is_empty()
            && let Poll::Ready(Ok(count)) = Pin::new(&mut self.stream).poll_write(cx, reply)
        {
            self.written += count as u64;
            reply = &reply[count..];
        }
        self.is_flushed = false;
        if !reply.is_empty() {
            self.unwritten.copy(reply);
        }
    }

    fn write(&mut self, cx: &mut Context<'_>) -> io::Result<()> {
        while !self.unwritten.is_empty() {
            self.is_flushed = false;
            let Poll::Ready(count) = poll_write(&mut self.stream, cx, &self.unwritten)? else {
                return Ok(());
            };
            self.written += count as u64;
            self.unwritten.advance(count);
        }
        if !self.is_flushed {
            self.unwritten = Output::default();
            self.is_flushed = Pin::new(&mut self.stream).poll_flush(cx)?.is_ready();
        }
        Ok(())
    }

    #[allow(clippy::vec_box, reason = "they move to and from connections as boxes")]
    fn read(
        &mut self,
        cx: &mut Context<'_>,
        spares: &mut Vec<Box<Input>>,
    ) -> io::Result<Option<Event>> {
        let event = match &mut self.reading {
            None => None,
            Some(Reading::Raw) => {
                let mut bytes = Vec::with_capacity(4 * FIRST_READ);
                let is_read = pin!(self.stream.read_buf(&mut bytes)).poll(cx)?.is_ready();
                is_read.then_some(Event::Raw(bytes))
            }
            Some(Reading::Parsed(held)) => {
                let mut input = held.take().or_else(|| spares.pop()).unwrap_or_default();
                input.start_with_room(FIRST_READ);
                let read = pin!(self.stream.read_buf(&mut input.read_target())).poll(cx)?;
                match read {
                    Poll::Ready(count) => {
                        input.parse_ahead();
                        Some(Event::Parsed(input, count))
                    }
                    Poll::Pending if input.is_idle() => {
                        spares.push(input);
                        None
                    }
                    Poll::Pending => {
                        *held = Some(input);
                        None
                    }
                }
            }
        };
        self.reading.take_if(|_| event.is_some());
        Ok(event)
    }
}
