//! What the tasks share: the engine, and the means to act on its news.

use std::cell::{Cell, RefCell, RefMut};
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Duration;

use tokio::sync::Notify;

use super::bus::Bus;
use super::gathering::Gathering;
use super::io_threads::IoThreads;
use super::logging::LogControl;
use super::network::Network;
use super::reaper::Reaper;
use crate::commands::Engine;
use crate::engine::{ClientSlot, Fate, News};
use crate::resp::Input;

/// How long a shutdown waits for clients to take the replies that they are owed.
const DRAIN_TIME: Duration = Duration::from_secs(1);
const SPARE_INPUTS: usize = 4;

pub struct Shell {
    engine: RefCell<Engine>,
    /// Each connection's task, by its client's slot.
    wakers: RefCell<Vec<Waker>>,
    /// Connections hold an input only while it has bytes, so idle ones cost no buffer.
    #[allow(clippy::vec_box, reason = "they move to and from connections as boxes")]
    spare_inputs: RefCell<Vec<Box<Input>>>,
    pub gathering: RefCell<Gathering>,
    shutdown: Notify,
    /// Rung when persistence has something to do.
    doorbell: Arc<Notify>,
    /// Rung after each turn of the subsystems.
    pub serviced: Notify,
    pub reaper: Reaper,
    log: LogControl,
    pub bus: Bus,
    pub io_threads: IoThreads,
    pub network: Rc<Network>,
    /// How many connections have replies that TLS or an I/O thread has taken and the socket has not.
    pub unflushed: Cell<usize>,
}

impl Shell {
    pub fn new(engine: Engine, reaper: Reaper, log: LogControl, network: Rc<Network>) -> Self {
        Self {
            engine: RefCell::new(engine),
            wakers: RefCell::default(),
            spare_inputs: RefCell::default(),
            gathering: RefCell::default(),
            shutdown: Notify::new(),
            doorbell: Arc::default(),
            serviced: Notify::new(),
            reaper,
            log,
            bus: Bus::default(),
            io_threads: IoThreads::default(),
            network,
            unflushed: Cell::new(0),
        }
    }

    /// Never hold this across an await.
    #[inline]
    pub fn engine(&self) -> RefMut<'_, Engine> {
        self.engine.borrow_mut()
    }

    pub fn set_waker(&self, slot: ClientSlot, waker: Waker) {
        let mut wakers = self.wakers.borrow_mut();
        if wakers.len() <= slot.index() {
            wakers.resize(slot.index() + 1, Waker::noop().clone());
        }
        wakers[slot.index()] = waker;
    }

    #[inline]
    pub fn take_input(&self) -> Box<Input> {
        self.spare_inputs.borrow_mut().pop().unwrap_or_default()
    }

    #[inline]
    pub fn return_input(&self, mut input: Box<Input>) {
        let mut spares = self.spare_inputs.borrow_mut();
        if spares.len() < SPARE_INPUTS {
            input.reset();
            spares.push(input);
        }
    }

    pub fn doorbell(&self) -> Arc<Notify> {
        Arc::clone(&self.doorbell)
    }

    /// Follows anything that ran commands or expired keys.
    #[inline]
    pub fn act_on_news(&self, engine: &mut Engine) {
        if engine.take_service_request() {
            self.doorbell.notify_one();
        }
        self.deliver_news(engine);
    }

    #[inline]
    pub fn deliver_news(&self, engine: &mut Engine) {
        if let Some(news) = engine.take_news() {
            self.act_on(news, engine);
        }
    }

    fn act_on(&self, news: News, engine: &Engine) {
        news.wake.into_iter().for_each(|slot| self.wake(slot));
        self.reaper.free(news.garbage);
        if news.changed_parameters.contains(&"loglevel") {
            self.log.set_level(engine.config().loglevel);
        }
        if news.changed_parameters.contains(&"replicaof") {
            // A replica has a score of its own. A failure is logged, and is no reason to refuse.
            let _ = engine.services.host.apply(engine.config(), &["oom-score-adj"]);
        }
        if news.shut_down {
            self.shutdown.notify_one();
        }
    }

    #[inline]
    pub fn wake(&self, slot: ClientSlot) {
        // A connection that has not run yet has no waker, and needs none.
        if let Some(waker) = self.wakers.borrow().get(slot.index()) {
            waker.wake_by_ref();
        }
    }

    /// Waits until `check` gives something. It is asked at once, and after each turn of the
    /// subsystems.
    pub async fn until<T>(&self, mut check: impl FnMut(&mut Engine) -> Option<T>) -> T {
        loop {
            if let Some(found) = check(&mut self.engine()) {
                return found;
            }
            self.serviced.notified().await;
        }
    }

    /// Waits until a client that runs no commands is to be closed.
    pub async fn killed(&self, slot: ClientSlot) {
        std::future::poll_fn(|cx| {
            self.set_waker(slot, cx.waker().clone());
            let is_alive = self.engine().clients[slot].fate == Fate::Alive;
            if is_alive { Poll::Pending } else { Poll::Ready(()) }
        })
        .await
    }

    pub async fn shutdown_requested(&self) {
        self.shutdown.notified().await;
    }

    /// Stops running commands, and gives the replies of those that ran time to leave.
    pub async fn drain(&self) {
        self.engine().request_shutdown();
        let slots = self.engine().clients.slots();
        for slot in slots {
            self.engine().clients[slot].fate = Fate::Closing;
            self.wake(slot);
        }
        let all_sent = async {
            while self.unflushed.get() > 0
                || self.engine().clients.iter().any(|(_, client)| !client.output.is_empty())
            {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
        };
        if tokio::time::timeout(DRAIN_TIME, all_sent).await.is_err() {
            tracing::warn!("some clients did not read their last replies");
        }
    }
}
