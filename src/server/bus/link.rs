//! One connection of the cluster bus.

use std::convert::Infallible;
use std::io::{self, ErrorKind};
use std::rc::Rc;

use bytes::{Bytes, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use tokio::net::TcpStream;
use tokio::sync::mpsc::UnboundedReceiver;

use super::{close, inform};
use crate::cluster::{DecodeError, LinkId, decode};
use crate::config::Endpoint;
use crate::resp::{LARGE, Output};
use crate::server::shell::Shell;
use crate::server::wire::{self, Duplex};

const READ: usize = 16 << 10;
const MESSAGES_PER_WRITE: usize = 64;

pub enum Origin {
    Accepted(TcpStream),
    Dialed(Endpoint),
}

pub async fn run(shell: Rc<Shell>, link: LinkId, origin: Origin, queue: UnboundedReceiver<Bytes>) {
    let Err(error) = converse(&shell, link, origin, queue).await;
    match error.kind() {
        ErrorKind::InvalidData => tracing::warn!("closed a link of the cluster bus: {error}"),
        _ => tracing::debug!("a link of the cluster bus has ended: {error}"),
    }
    inform(&shell, |member, _| close(&shell, member, link));
}

async fn converse(
    shell: &Shell,
    link: LinkId,
    origin: Origin,
    queue: UnboundedReceiver<Bytes>,
) -> io::Result<Infallible> {
    let uses_tls = shell.engine().config().tls_cluster;
    let stream: Box<dyn Duplex> = match origin {
        Origin::Accepted(socket) => {
            socket.set_nodelay(true)?;
            if uses_tls {
                Box::new(shell.network.tls.accept_node(socket).await?)
            } else {
                Box::new(socket)
            }
        }
        Origin::Dialed(endpoint) => {
            let (stream, _) = wire::connect(shell, &endpoint, uses_tls).await?;
            inform(shell, |member, _| member.cluster.connected(link));
            stream
        }
    };
    let (reader, writer) = tokio::io::split(stream);
    tokio::select! {
        ended = hear(shell, link, reader) => ended,
        ended = speak(shell, link, writer, queue) => ended,
    }
}

async fn hear(
    shell: &Shell,
    link: LinkId,
    mut reader: impl AsyncRead + Unpin,
) -> io::Result<Infallible> {
    let mut input = BytesMut::new();
    loop {
        if input.is_empty() && input.capacity() > 4 * READ {
            input = BytesMut::new();
        }
        input.reserve(READ);
        let count = reader.read_buf(&mut input).await?;
        if count == 0 {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        let decoded = inform(shell, |member, engine| {
            let longest = engine.config().proto_max_bulk_len.saturating_mul(2);
            while let Some(message) = decode(&mut input, longest)? {
                member.receive(engine, link, message);
            }
            Ok::<_, DecodeError>(())
        });
        decoded.map_err(|error| io::Error::new(ErrorKind::InvalidData, error))?;
        if count >= READ {
            tokio::task::yield_now().await;
        }
    }
}

async fn speak(
    shell: &Shell,
    link: LinkId,
    mut writer: impl AsyncWrite + Unpin,
    mut queue: UnboundedReceiver<Bytes>,
) -> io::Result<Infallible> {
    let mut messages = Vec::new();
    while queue.recv_many(&mut messages, MESSAGES_PER_WRITE).await > 0 {
        let mut output = Output::default();
        for message in messages.drain(..) {
            if message.len() < LARGE { output.copy(&message) } else { output.share(message) }
        }
        let len = output.len();
        wire::send(&mut writer, &mut output).await?;
        if let Some(member) = &mut shell.engine().services.member {
            member.unsent.entry(link).and_modify(|unsent| *unsent -= len);
        }
    }
    Err(ErrorKind::ConnectionAborted.into())
}
