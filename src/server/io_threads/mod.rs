//! `io-threads`: other threads read, parse, encrypt and write, and the engine's only executes.
//!
//! A connection's task and its rules stay on the engine's thread. Only its transport differs.

mod message;
mod outbox;
mod remote;
mod worker;

use std::cell::{Cell, OnceCell, RefCell};
use std::io;
use std::os::fd::BorrowedFd;
use std::rc::Rc;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tokio::runtime::{Builder, Handle, LocalOptions};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use self::message::{Event, Order, Orders, Report, Stream};
use self::outbox::Outbox;
use self::remote::{Mailbox, Remote};
use super::allocator;
use super::shell::Shell;
use crate::engine::{ClientSlot, Peer};

#[derive(Default)]
pub struct IoThreads {
    threads: OnceCell<Vec<Thread>>,
    next: Cell<usize>,
    /// By slot.
    mailboxes: RefCell<Vec<Option<Rc<Mailbox>>>>,
}

pub struct Thread {
    /// A socket must be registered with this before it is handed over.
    pub runtime: Handle,
    orders: Rc<Outbox<Orders>>,
}

/// The setting counts the engine's thread too.
pub fn start(shell: &Rc<Shell>, setting: usize) -> io::Result<()> {
    shell.engine().has_left = (setting > 1).then_some(has_left);
    let (reporter, reports) = unbounded_channel();
    let threads = (1..setting).map(|number| Thread::start(number, reporter.clone()));
    let threads = threads.collect::<io::Result<_>>()?;
    shell.io_threads.threads.get_or_init(|| threads);
    tokio::task::spawn_local(distribute(Rc::clone(shell), reports));
    Ok(())
}

#[allow(unsafe_code)]
fn has_left(peer: &Peer) -> bool {
    #[cfg(target_os = "linux")]
    const CLOSED: PollFlags = PollFlags::RDHUP;
    #[cfg(not(target_os = "linux"))]
    const CLOSED: PollFlags = PollFlags::HUP;
    // SAFETY: a socket is closed only on an order that is given as its client is removed.
    let socket = unsafe { BorrowedFd::borrow_raw(peer.descriptor) };
    poll(&mut [PollFd::new(&socket, CLOSED)], Some(&Timespec::default())) == Ok(1)
}

impl Thread {
    fn start(number: usize, reporter: UnboundedSender<Vec<Report>>) -> io::Result<Self> {
        let ((sender, batches), (introduce, introduction)) =
            (unbounded_channel(), std::sync::mpsc::channel());
        let work = move || {
            let mut builder = Builder::new_current_thread();
            let runtime = builder
                .enable_io()
                .on_thread_park(allocator::publish)
                .build_local(LocalOptions::default());
            match runtime {
                Ok(runtime) => {
                    introduce.send(Ok(runtime.handle().clone())).expect("it is awaited");
                    runtime.block_on(async {
                        tokio::task::spawn_local(worker::run(batches, reporter));
                        std::future::pending::<()>().await;
                    });
                }
                Err(error) => introduce.send(Err(error)).expect("it is awaited"),
            }
        };
        std::thread::Builder::new().name(format!("io-{number}")).spawn(work)?;
        let runtime = introduction.recv().expect("the thread starts with it")?;
        let orders = Outbox::start(move |batch| sender.send(batch).expect("it runs for good"));
        Ok(Self { runtime, orders })
    }
}

impl IoThreads {
    /// The number of the thread whose turn it is, if there are any.
    pub fn choose(&self) -> Option<usize> {
        self.next.replace(self.next.get() + 1).checked_rem(self.threads.get()?.len())
    }

    pub fn thread(&self, number: usize) -> &Thread {
        &self.threads.get().expect("it was chosen")[number]
    }

    pub fn hand_over(
        &self,
        thread: usize,
        slot: ClientSlot,
        client_id: u64,
        stream: Stream,
    ) -> Remote {
        let orders = &self.thread(thread).orders;
        orders.fill().list.push((slot, Order::Open(client_id, stream)));
        let (written, arrival, ending) = Default::default();
        let mailbox = Rc::new(Mailbox { client_id, written, arrival, ending });
        let mut mailboxes = self.mailboxes.borrow_mut();
        if mailboxes.len() <= slot.index() {
            mailboxes.resize(slot.index() + 1, None);
        }
        mailboxes[slot.index()] = Some(Rc::clone(&mailbox));
        Remote::new(slot, Rc::clone(orders), mailbox)
    }
}

async fn distribute(shell: Rc<Shell>, mut batches: UnboundedReceiver<Vec<Report>>) {
    while let Some(mut reports) = batches.recv().await {
        let mailboxes = shell.io_threads.mailboxes.borrow();
        let mailbox_of = |report: &Report| {
            let mailbox = mailboxes[report.slot.index()].as_ref()?;
            // Only the table has the mailbox of a connection that has ended.
            (mailbox.client_id == report.client_id && Rc::strong_count(mailbox) > 1)
                .then_some(mailbox)
        };
        reports.retain(|report| mailbox_of(report).is_some());
        let inputs = reports.iter().filter_map(|report| match &report.event {
            Some(Event::Parsed(input, _)) => Some((report.slot, &**input)),
            _ => None,
        });
        shell.engine().prepare_together(inputs);
        for report in reports {
            let mailbox = mailbox_of(&report).expect("the others were dropped");
            mailbox.written.update(|written| written.max(report.written));
            match report.event {
                Some(event @ (Event::Parsed(..) | Event::Raw(_))) => {
                    mailbox.arrival.set(Some(event))
                }
                Some(ending) => _ = mailbox.ending.borrow_mut().get_or_insert(ending),
                None => {}
            }
            shell.wake(report.slot);
        }
    }
}
