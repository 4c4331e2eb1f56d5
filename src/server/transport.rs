//! How a connection's bytes get to and from its socket: on this thread, or through another.

use std::io::{self, IoSlice};
use std::pin::{Pin, pin};
use std::task::{Context, Poll};

use tokio::io::{AsyncReadExt, AsyncWrite};

use super::shell::Shell;
use super::wire::Duplex;
use crate::commands::Engine;
use crate::engine::ClientSlot;
use crate::resp::{Input, Output};

/// A connection has an input only while that holds bytes.
pub type HeldInput = Option<Box<Input>>;

pub trait Transport {
    /// Whether this thread does the reading, so that what it brings is not parsed yet.
    const READS_HERE: bool;

    /// Adds bytes to `input`, and gives their number, which is 0 at the end. With `may_lend`,
    /// no request of `input` can run before more bytes come, and they may be parsed elsewhere.
    fn poll_receive(
        &mut self,
        cx: &mut Context<'_>,
        shell: &Shell,
        input: &mut HeldInput,
        may_lend: bool,
    ) -> Poll<io::Result<usize>>;

    /// Takes back an input that has all been executed.
    fn recycle(&mut self, shell: &Shell, input: Box<Input>);

    /// Sends some of the client's output, and says whether it did.
    fn send(
        &mut self,
        cx: &mut Context<'_>,
        engine: &mut Engine,
        slot: ClientSlot,
    ) -> io::Result<bool>;

    /// Whether the socket has taken all that was sent. If `is_awaited`, a wake-up follows a no.
    fn is_flushed(&mut self, cx: &mut Context<'_>, is_awaited: bool) -> io::Result<bool>;

    /// For a client that has become a replica.
    async fn into_stream(self, input: &mut HeldInput) -> io::Result<Box<dyn Duplex>>;
}

#[inline]
pub fn poll_write(
    stream: &mut (impl AsyncWrite + Unpin + ?Sized),
    cx: &mut Context<'_>,
    output: &Output,
) -> Poll<io::Result<usize>> {
    let written = match output.contiguous() {
        Some(bytes) => Pin::new(stream).poll_write(cx, bytes),
        None => {
            Pin::new(stream).poll_write_vectored(cx, output.gather(&mut [IoSlice::new(&[]); 256]))
        }
    };
    match written {
        Poll::Ready(Ok(0)) => Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
        other => other,
    }
}

/// A socket that the engine's own thread reads and writes.
pub struct Direct<T>(pub T);

impl<T: Duplex + 'static> Transport for Direct<T> {
    const READS_HERE: bool = true;

    #[inline]
    fn poll_receive(
        &mut self,
        cx: &mut Context<'_>,
        shell: &Shell,
        input: &mut HeldInput,
        _: bool,
    ) -> Poll<io::Result<usize>> {
        let input = input.get_or_insert_with(|| shell.take_input());
        pin!(self.0.read_buf(&mut input.read_target())).poll(cx)
    }

    #[inline]
    fn recycle(&mut self, shell: &Shell, input: Box<Input>) {
        shell.return_input(input);
    }

    #[inline]
    fn send(
        &mut self,
        cx: &mut Context<'_>,
        engine: &mut Engine,
        slot: ClientSlot,
    ) -> io::Result<bool> {
        let Some(output) = engine.sendable(slot) else { return Ok(false) };
        let Poll::Ready(count) = poll_write(&mut self.0, cx, output)? else { return Ok(false) };
        engine.note_sent(slot, count);
        Ok(true)
    }

    #[inline]
    fn is_flushed(&mut self, cx: &mut Context<'_>, _: bool) -> io::Result<bool> {
        Ok(Pin::new(&mut self.0).poll_flush(cx)?.is_ready())
    }

    async fn into_stream(self, _: &mut HeldInput) -> io::Result<Box<dyn Duplex>> {
        Ok(Box::new(self.0))
    }
}
