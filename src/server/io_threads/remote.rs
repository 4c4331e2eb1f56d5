//! The engine thread's end of a connection whose socket an I/O thread has.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::io;
use std::rc::Rc;
use std::task::{Context, Poll};

use super::message::{Event, Order, Orders, Reading};
use super::outbox::Outbox;
use crate::commands::Engine;
use crate::engine::ClientSlot;
use crate::resp::Input;
use crate::server::shell::Shell;
use crate::server::transport::{HeldInput, Transport};
use crate::server::wire::Duplex;

/// Like a socket's buffer, this much may be on its way unconfirmed and count as sent.
const WINDOW: u64 = 128 << 10;
const LARGEST_COPIED: usize = 16 << 10;

/// Where a connection's reports are left. Its task is woken through the shell.
pub struct Mailbox {
    pub client_id: u64,
    pub written: Cell<u64>,
    /// What a read has brought.
    pub arrival: Cell<Option<Event>>,
    /// A failure, or the stream that was asked back.
    pub ending: RefCell<Option<Event>>,
}

pub struct Remote {
    slot: ClientSlot,
    orders: Rc<Outbox<Orders>>,
    mailbox: Rc<Mailbox>,
    handed_over: u64,
    /// Up to where the I/O thread has been asked to report its progress.
    asked: u64,
    is_reading: bool,
}

impl Remote {
    pub(super) fn new(slot: ClientSlot, orders: Rc<Outbox<Orders>>, mailbox: Rc<Mailbox>) -> Self {
        Self { slot, orders, mailbox, handed_over: 0, asked: 0, is_reading: false }
    }

    #[inline]
    fn order(&self, order: Order) {
        self.orders.fill().list.push((self.slot, order));
    }

    #[inline]
    fn unconfirmed(&self) -> u64 {
        self.handed_over - self.mailbox.written.get()
    }

    fn ask_for_progress(&mut self) {
        if std::mem::replace(&mut self.asked, self.handed_over) < self.handed_over {
            self.order(Order::Confirm);
        }
    }

    /// Gives the number of bytes.
    #[inline]
    fn take_arrival(&mut self, input: &mut HeldInput) -> Option<usize> {
        let arrival = self.mailbox.arrival.take()?;
        self.is_reading = false;
        match arrival {
            Event::Parsed(parsed, count) => {
                debug_assert!(input.is_none());
                *input = Some(parsed);
                Some(count)
            }
            Event::Raw(bytes) => {
                input.get_or_insert_default().receive(&bytes);
                Some(bytes.len())
            }
            Event::Failed(_) | Event::Released(..) => unreachable!("those are endings"),
        }
    }
}

impl Transport for Remote {
    const READS_HERE: bool = false;

    #[inline]
    fn poll_receive(
        &mut self,
        _: &mut Context<'_>,
        _: &Shell,
        input: &mut HeldInput,
        may_lend: bool,
    ) -> Poll<io::Result<usize>> {
        if let Some(count) = self.take_arrival(input) {
            return Poll::Ready(Ok(count));
        } else if !std::mem::replace(&mut self.is_reading, true) {
            self.order(Order::Read(if may_lend {
                Reading::Parsed(input.take())
            } else {
                Reading::Raw
            }));
        }
        Poll::Pending
    }

    #[inline]
    fn recycle(&mut self, shell: &Shell, input: Box<Input>) {
        if input.has_buffer() {
            self.orders.fill().spent.push(input)
        } else {
            shell.return_input(input)
        }
    }

    #[inline]
    fn send(
        &mut self,
        _: &mut Context<'_>,
        engine: &mut Engine,
        slot: ClientSlot,
    ) -> io::Result<bool> {
        let mut has_sent = false;
        if self.unconfirmed() < WINDOW
            && let Some(output) = engine.sendable(slot)
        {
            let len = output.len();
            match output.contiguous().filter(|_| len <= LARGEST_COPIED) {
                Some(bytes) => {
                    let orders = &mut *self.orders.fill();
                    let start = orders.replies.len();
                    orders.replies.extend_from_slice(bytes);
                    orders.list.push((slot, Order::SendSmall(start..start + len)));
                    engine.note_sent(slot, len);
                }
                None => self.order(Order::Send(engine.take_to_send(slot).into())),
            }
            (self.handed_over, has_sent) = (self.handed_over + len as u64, true);
        }
        let is_full = self.unconfirmed() >= WINDOW;
        engine.note_in_transit(slot, if is_full { self.unconfirmed() as usize } else { 0 });
        // A client that only listens brings no reports. Asking early keeps what it has long since
        // read from filling the window, where it would count against its limit.
        if is_full || self.unconfirmed().min(self.handed_over - self.asked) >= WINDOW / 2 {
            self.ask_for_progress();
        }
        Ok(has_sent)
    }

    #[inline]
    fn is_flushed(&mut self, _: &mut Context<'_>, is_awaited: bool) -> io::Result<bool> {
        if let Some(Event::Failed(error)) = self.mailbox.ending.take() {
            return Err(error);
        } else if is_awaited && self.unconfirmed() > 0 {
            self.ask_for_progress();
        }
        Ok(self.unconfirmed() == 0)
    }

    async fn into_stream(mut self, input: &mut HeldInput) -> io::Result<Box<dyn Duplex>> {
        self.order(Order::Release);
        let ending =
            poll_fn(|_| self.mailbox.ending.take().map_or(Poll::Pending, Poll::Ready)).await;
        self.take_arrival(input);
        match ending {
            Event::Released(stream, lent) => {
                *input = input.take().or(lent);
                Ok(stream)
            }
            Event::Failed(error) => Err(error),
            Event::Parsed(..) | Event::Raw(_) => unreachable!("those are arrivals"),
        }
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        self.order(Order::Close);
        // The mailbox stays until its slot is used again, and this may hold a large word.
        self.mailbox.arrival.take();
    }
}
