//! The 100 ms cron.

use std::rc::Rc;
use std::time::Duration;

use tokio::time::{Instant, MissedTickBehavior};

use super::host::SystemClock;
use super::shell::Shell;
use crate::engine::TICK_MS;

const TICK: Duration = Duration::from_millis(TICK_MS);

pub async fn run(shell: Rc<Shell>) {
    let mut ticks = tokio::time::interval(TICK);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        ticks.tick().await;
        let next_tick = Instant::now() + TICK;
        shell.engine().tick(&SystemClock);
        shell.engine().request_service();
        // Clients get their turns between slices, so expiry may take all the time that is idle.
        while expire_slice(&shell) && Instant::now() < next_tick {
            tokio::task::yield_now().await;
        }
    }
}

fn expire_slice(shell: &Shell) -> bool {
    let engine = &mut *shell.engine();
    let more = engine.expire_slice(&SystemClock);
    shell.act_on_news(engine);
    more
}
