//! Keeping the log's thread on the executor's core while writes are few.
//!
//! Each group of writes goes to that thread and back before its replies leave. Waking an idle
//! core takes longer than the write itself, while a switch on one core takes next to nothing. If
//! the disk stalls, the thread sleeps and the executor runs on.

/// Groups between these sizes change nothing, so that a mixed load does not flap.
const SMALL_GROUP: usize = 4 * 1024;
const LARGE_GROUP: usize = 64 * 1024;

pub struct Escort {
    thread: system::Thread,
    core: Option<usize>,
}

impl Escort {
    /// To be called on the thread that is to follow.
    pub fn of_this_thread() -> Self {
        Self { thread: system::this_thread(), core: None }
    }

    /// Comes before a group is sent. Says whether the thread shares this core, and so should be
    /// given way to.
    pub fn prepare(&mut self, group_len: usize) -> bool {
        let follows = group_len <= if self.core.is_some() { LARGE_GROUP } else { SMALL_GROUP };
        let core = system::this_core().filter(|_| follows);
        if core != self.core {
            system::confine(self.thread, core);
            self.core = core;
        }
        core.is_some()
    }
}

#[cfg(target_os = "linux")]
mod system {
    use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};
    pub use rustix::thread::{Pid as Thread, gettid as this_thread};

    pub fn this_core() -> Option<usize> {
        Some(sched_getcpu()).filter(|&core| core < CpuSet::MAX_CPU)
    }

    /// To one core, or to all that the caller may use. Failing costs only time.
    pub fn confine(thread: Thread, core: Option<usize>) {
        let only = |core| {
            let mut cores = CpuSet::new();
            cores.set(core);
            Ok(cores)
        };
        let cores = core.map_or_else(|| sched_getaffinity(None), only);
        let _ = cores.and_then(|cores| sched_setaffinity(Some(thread), &cores));
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    pub type Thread = ();

    pub fn this_thread() -> Thread {}

    pub fn this_core() -> Option<usize> {
        None
    }

    pub fn confine(_: Thread, _: Option<usize>) {}
}
