//! One connection: moving bytes between its socket and the engine.

use std::future::{Future, poll_fn};
use std::io::{self, IoSlice};
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};

use super::host::SystemClock;
use super::replication::serve_replica;
use super::shell::Shell;
use crate::commands::Engine;
use crate::engine::{ClientSlot, Fate, Relation, Suspension, Turn};
use crate::replication;
use crate::resp::Input;

/// How many rounds of reading, running and writing a busy connection gets before the others.
const ROUNDS: usize = 8;

struct Connection<T> {
    stream: T,
    slot: ClientSlot,
    input: Option<Box<Input>>,
    /// How the last turn ended.
    turn: Turn,
    /// The client has closed its side. It still gets the replies to what it sent.
    at_end_of_input: bool,
    /// The stream holds bytes that its socket has not taken.
    unflushed: bool,
}

enum Pause {
    Yield,
    Close,
    /// The client has become a replica.
    Replicate,
}

pub async fn serve(
    shell: Rc<Shell>,
    slot: ClientSlot,
    stream: impl AsyncRead + AsyncWrite + Unpin,
) {
    shell.set_waker(slot, poll_fn(|cx| Poll::Ready(cx.waker().clone())).await);
    let mut connection = Connection {
        stream,
        slot,
        input: None,
        turn: Turn::NeedsInput,
        at_end_of_input: false,
        unflushed: false,
    };
    loop {
        match poll_fn(|cx| connection.poll(cx, &shell)).await {
            // Unlike waking itself, this lets the runtime look for other ready sockets first.
            Ok(Pause::Yield) => tokio::task::yield_now().await,
            Ok(Pause::Close) => break,
            Ok(Pause::Replicate) => {
                let input = connection.input.take().unwrap_or_default();
                // Boxed, or every connection would have room for a replica's state.
                Box::pin(serve_replica(&shell, slot, &mut connection.stream, input)).await;
                break;
            }
            Err(error) => {
                tracing::debug!(client = shell.engine().clients[slot].peer.address, %error, "connection lost");
                break;
            }
        }
    }
    connection.set_unflushed(false, &shell);
    if shell.engine().clients[slot].relation == Relation::Replica {
        let engine = &mut *shell.engine();
        replication::change(engine, |it, _| it.remove_replica(slot));
        shell.act_on_news(engine);
    }
    shell.engine().disconnect(slot);
    shell.set_waker(slot, std::task::Waker::noop().clone());
}

impl<T: AsyncRead + AsyncWrite + Unpin> Connection<T> {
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
            let sent = self.write(cx, engine)?;
            let unflushed = Pin::new(&mut self.stream).poll_flush(cx)?.is_pending();
            self.set_unflushed(unflushed, shell);
            let client = &engine.clients[self.slot];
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
        let mut input = self.input.take().unwrap_or_else(|| shell.take_input());
        // A client that does not read its replies is still read from, since many libraries send a
        // whole pipeline first, and so is a blocked one, to see it leave. One that is only waiting
        // for the server is left to TCP to slow down.
        let held_back = is_blocked || (self.turn == Turn::OutputFull && !client.output.is_empty());
        let mut received = false;
        if (self.turn == Turn::NeedsInput || held_back)
            && !self.at_end_of_input
            && let Poll::Ready(count) =
                pin!(self.stream.read_buf(&mut input.read_target())).poll(cx)?
        {
            engine.note_received(self.slot, count);
            (received, self.at_end_of_input) = (count > 0, count == 0);
        }
        let may_go_on = self.turn != Turn::NeedsInput && !held_back;
        if received || may_go_on {
            self.turn = engine.run(self.slot, &mut input, &SystemClock);
            shell.act_on_news(engine);
        }
        if input.is_idle() {
            shell.return_input(input)
        } else {
            self.input = Some(input)
        }
        Ok(received || may_go_on)
    }

    /// Says whether any bytes went.
    #[inline]
    fn write(&mut self, cx: &mut Context<'_>, engine: &mut Engine) -> io::Result<bool> {
        let Some(output) = engine.sendable(self.slot) else { return Ok(false) };
        let stream = Pin::new(&mut self.stream);
        let written = match output.contiguous() {
            Some(bytes) => stream.poll_write(cx, bytes),
            None => stream.poll_write_vectored(cx, output.gather(&mut [IoSlice::new(&[]); 256])),
        };
        match written? {
            Poll::Ready(0) => Err(io::ErrorKind::WriteZero.into()),
            Poll::Ready(count) => {
                engine.note_sent(self.slot, count);
                Ok(true)
            }
            Poll::Pending => Ok(false),
        }
    }
}
