//! Talking to other servers.

use std::io::{self, ErrorKind, IoSlice};

use tokio::io::{
    AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt,
};
use tokio::net::TcpStream;

use super::admission::prepare_tcp;
use super::shell::Shell;
use crate::config::Endpoint;
use crate::engine::Peer;
use crate::resp::Output;

const LONGEST_LINE: u64 = 4096;

pub trait Duplex: AsyncRead + AsyncWrite + Unpin {}

impl<T: AsyncRead + AsyncWrite + Unpin> Duplex for T {}

pub async fn connect(
    shell: &Shell,
    Endpoint { host, port }: &Endpoint,
    uses_tls: bool,
) -> io::Result<(Box<dyn Duplex>, Peer)> {
    let socket = TcpStream::connect((host.as_str(), *port)).await?;
    let peer = prepare_tcp(&socket, socket.peer_addr()?, shell.engine().config().tcp_keepalive)?;
    match uses_tls {
        true => Ok((Box::new(shell.network.tls.connect(socket, host).await?), peer)),
        false => Ok((Box::new(socket), peer)),
    }
}

/// Sends all of `output`.
pub async fn send(stream: &mut (impl AsyncWrite + Unpin), output: &mut Output) -> io::Result<()> {
    while !output.is_empty() {
        match stream.write_vectored(output.gather(&mut [IoSlice::new(&[]); 16])).await? {
            0 => return Err(ErrorKind::WriteZero.into()),
            count => output.advance(count),
        }
    }
    stream.flush().await
}

/// One line of a reply, without its end.
pub async fn read_line(stream: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    stream.take(LONGEST_LINE).read_until(b'\n', &mut line).await?;
    if line.pop() != Some(b'\n') {
        return Err(io::Error::new(ErrorKind::UnexpectedEof, "the other side sent no whole line"));
    }
    line.pop_if(|end| *end == b'\r');
    Ok(line)
}

/// Whether the other side has neither sent anything nor closed the connection, as far as is known.
pub fn is_quiet(stream: &mut (impl AsyncBufRead + Unpin)) -> bool {
    let mut nobody = std::task::Context::from_waker(std::task::Waker::noop());
    std::pin::Pin::new(stream).poll_fill_buf(&mut nobody).is_pending()
}
