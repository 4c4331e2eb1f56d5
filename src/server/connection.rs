//! One connection: moving bytes between its socket and the engine.

use std::future::poll_fn;
use std::io;
use std::rc::Rc;
use std::task::{Context, Poll};

use super::host::SystemClock;
use super::replication::serve_replica;
use super::shell::Shell;
use super::transport::{HeldInput, Transport};
use crate::commands::Engine;
use crate::engine::{ClientSlot, Fate, Relation, Suspension, Turn};
use crate::replication;

/// How many rounds of reading, running and writing a busy connection gets before the others.
const ROUNDS: usize = 8;

struct Connection<T> {
    transport: T,
    slot: ClientSlot,
    input: HeldInput,
    /// What it has read, while it lets the other ready connections read too.
    gathered: Option<Box<[u8]>>,
    /// How the last turn ended.
    turn: Turn,
    /// The client has closed its side. It still gets the replies to what it sent.
    at_end_of_input: bool,
    /// The transport holds bytes that its socket has not taken.
    unflushed: bool,
}

enum Pause {
    Yield,
    Close,
    /// The client has become a replica.
    Replicate,
}

pub async fn serve(shell: Rc<Shell>, slot: ClientSlot, transport: impl Transport) {
    shell.set_waker(slot, poll_fn(|cx| Poll::Ready(cx.waker().clone())).await);
    let mut connection = Connection {
        transport,
        slot,
        input: None,
        gathered: None,
        turn: Turn::NeedsInput,
        at_end_of_input: false,
        unflushed: false,
    };
    let ending = loop {
        match poll_fn(|cx| connection.poll(cx, &shell)).await {
            // Unlike waking itself, this lets the runtime look for other ready sockets first.
            Ok(Pause::Yield) => tokio::task::yield_now().await,
            ending => break ending,
        }
    };
    connection.set_unflushed(false, &shell);
    let outcome = match ending {
        // Boxed, or every connection would have room for a replica's state.
        Ok(Pause::Replicate) => Box::pin(connection.replicate(&shell)).await,
        other => other.map(drop),
    };
    if let Err(error) = outcome {
        tracing::debug!(client = shell.engine().clients[slot].peer.address, %error, "connection lost");
    }
    if shell.engine().clients[slot].relation == Relation::Replica {
        let engine = &mut *shell.engine();
        replication::change(engine, |it, _| it.remove_replica(slot));
        shell.act_on_news(engine);
    }
    shell.engine().disconnect(slot);
    shell.set_waker(slot, std::task::Waker::noop().clone());
}

impl<T: Transport> Connection<T> {
    fn poll(&mut self, cx: &mut Context<'_>, shell: &Shell) -> Poll<io::Result<Pause>> {
        let engine = &mut *shell.engine();
        for _ in 0..ROUNDS {
            match engine.clients[self.slot].fate {
                // A paused script runs to its end, whatever becomes of its client.
                _ if engine.clients[self.slot].is_running => {}
                Fate::Alive => {}
                Fate::Closing => self.turn = Turn::Finished,
                Fate::Killed => return Poll::Ready(Ok(Pause::Close)),
            }
            let busy = self.read_and_run(cx, shell, engine)?;
            let sent = self.transport.send(cx, engine, self.slot)?;
            let client = &engine.clients[self.slot];
            let is_ending = self.turn == Turn::Finished
                || self.at_end_of_input
                || client.relation == Relation::Replica;
            let unflushed = match client.is_running {
                // Asking could bring a failure, which has to wait for the script's end too.
                true => self.unflushed,
                false => !self.transport.is_flushed(cx, is_ending)?,
            };
            self.set_unflushed(unflushed, shell);
            let all_sent = client.unsent() == 0 && !unflushed;
            match self.turn {
                Turn::Finished if all_sent => return Poll::Ready(Ok(Pause::Close)),
                Turn::NeedsInput if all_sent && self.at_end_of_input => {
                    return Poll::Ready(Ok(Pause::Close));
                }
                Turn::Waiting if all_sent && client.relation == Relation::Replica => {
                    return Poll::Ready(Ok(Pause::Replicate));
                }
                // A client that has gone must not be given an element.
                Turn::Waiting
                    if self.at_end_of_input
                        && client.suspension.is_some_and(Suspension::is_open_ended) =>
                {
                    engine.abandon_wait(self.slot);
                }
                Turn::TimeUp if !client.is_waiting() => break,
                _ if busy || sent => {}
                _ => return Poll::Pending,
            }
        }
        Poll::Ready(Ok(Pause::Yield))
    }

    #[inline]
    fn set_unflushed(&mut self, unflushed: bool, shell: &Shell) {
        if std::mem::replace(&mut self.unflushed, unflushed) != unflushed {
            shell.unflushed.update(|count| if unflushed { count + 1 } else { count - 1 });
        }
    }

    /// Says whether any bytes came.
    #[inline]
    fn read_and_run(
        &mut self,
        cx: &mut Context<'_>,
        shell: &Shell,
        engine: &mut Engine,
    ) -> io::Result<bool> {
        let client = &engine.clients[self.slot];
        let is_blocked = client.suspension.is_some_and(Suspension::is_open_ended);
        if self.turn == Turn::Finished || (client.is_waiting() && !is_blocked) {
            return Ok(false);
        }
        // A client that does not read its replies is still read from, since many libraries send a
        // whole pipeline first, and so is a blocked one, to see it leave. One that is only waiting
        // for the server is left to TCP to slow down.
        let held_back = is_blocked || (self.turn == Turn::OutputFull && !client.output.is_empty());
        let mut received = false;
        if let Some(bytes) = self.gathered.take() {
            shell.gathering.borrow_mut().break_up(engine);
            self.input.insert(shell.take_input()).receive(&bytes);
            received = true;
        } else if (self.turn == Turn::NeedsInput || held_back) && !self.at_end_of_input {
            let is_between_requests = self.turn == Turn::NeedsInput && self.input.is_none();
            let can_spare_input = self.turn == Turn::NeedsInput || self.input.is_none();
            let may_lend = can_spare_input && engine.request_limits(self.slot).authenticated;
            if let Poll::Ready(count) =
                self.transport.poll_receive(cx, shell, &mut self.input, may_lend)?
            {
                engine.note_received(self.slot, count);
                (received, self.at_end_of_input) = (count > 0, count == 0);
                if T::READS_HERE && is_between_requests && may_lend {
                    received &= !self.gather(count, cx, shell, engine);
                }
            }
        }
        let may_go_on = self.turn != Turn::NeedsInput && !held_back;
        if received || may_go_on {
            let input = self.input.get_or_insert_with(|| shell.take_input());
            self.turn = engine.run(self.slot, input, &SystemClock);
            shell.act_on_news(engine);
        }
        if let Some(input) = self.input.take_if(|input| input.is_idle()) {
            self.transport.recycle(shell, input);
        }
        Ok(received || may_go_on)
    }

    /// Says whether the `count` bytes that were just read have been put off.
    #[inline]
    fn gather(&mut self, count: usize, cx: &Context<'_>, shell: &Shell, engine: &Engine) -> bool {
        let gathering = &mut *shell.gathering.borrow_mut();
        let Some(input) = self.input.as_mut().filter(|_| gathering.admits(count, engine)) else {
            return false;
        };
        gathering.join(self.gathered.insert(input.take_unparsed()), engine);
        // A task that wakes itself runs after those that are ready now.
        cx.waker().wake_by_ref();
        true
    }

    async fn replicate(mut self, shell: &Shell) -> io::Result<()> {
        let stream = self.transport.into_stream(&mut self.input).await?;
        serve_replica(shell, self.slot, stream, self.input.unwrap_or_default()).await;
        Ok(())
    }
}
