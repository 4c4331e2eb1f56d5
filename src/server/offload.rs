//! Getting slow work off the engine's thread.

use std::io;
use std::ops::Deref;

use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::allocator;

/// For a short wait on the disk.
pub async fn offload<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let job = tokio::task::spawn_blocking(move || {
        let result = work();
        allocator::publish();
        result
    });
    job.await.expect("a panic stops the process")
}

/// For long work, which the server does not wait for when it stops.
pub fn on_own_thread<T: Send + 'static, F: FnOnce() -> T + Send + 'static>(
    name: &str,
    work: F,
) -> io::Result<impl Future<Output = DroppedElsewhere<T>> + use<T, F>> {
    let (sender, outcome) = oneshot::channel();
    std::thread::Builder::new().name(name.into()).spawn(move || {
        let result = DroppedElsewhere::new(work());
        allocator::publish();
        // Nobody receives it if it is no longer wanted.
        drop(sender.send(result));
        allocator::publish();
    })?;
    Ok(async { outcome.await.expect("a panic stops the process") })
}

/// Something that takes long to drop, such as a keyspace or the last handle to a large file.
pub struct DroppedElsewhere<T: Send + 'static>(Option<T>);

impl<T: Send> DroppedElsewhere<T> {
    pub fn new(value: T) -> Self {
        Self(Some(value))
    }

    pub fn into_inner(mut self) -> T {
        self.0.take().expect("only this and the drop take it")
    }
}

impl<T: Send> Deref for DroppedElsewhere<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("only the last use takes it")
    }
}

impl<T: Send> Drop for DroppedElsewhere<T> {
    fn drop(&mut self) {
        if let (Some(value), Ok(runtime)) = (self.0.take(), Handle::try_current()) {
            runtime.spawn_blocking(move || {
                drop(value);
                allocator::publish();
            });
        }
    }
}
