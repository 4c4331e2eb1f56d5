//! Gathering what a thread's tasks have for another thread.

use std::cell::{RefCell, RefMut};
use std::rc::Rc;

use tokio::sync::Notify;

/// A woken task runs after those that were ready before it, so all of those share one batch.
#[derive(Default)]
pub struct Outbox<B> {
    batch: RefCell<Option<B>>,
    begun: Notify,
}

impl<B: Default + 'static> Outbox<B> {
    pub fn start(deliver: impl Fn(B) + 'static) -> Rc<Self> {
        let outbox = Rc::<Self>::default();
        let own = Rc::clone(&outbox);
        tokio::task::spawn_local(async move {
            loop {
                own.begun.notified().await;
                own.batch.take().into_iter().for_each(&deliver);
            }
        });
        outbox
    }

    #[inline]
    pub fn fill(&self) -> RefMut<'_, B> {
        RefMut::map(self.batch.borrow_mut(), |batch| {
            batch.get_or_insert_with(|| {
                self.begun.notify_one();
                B::default()
            })
        })
    }
}
