//! Turning new sockets into clients.

use std::cell::Cell;
use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr};
use std::os::fd::{AsFd, AsRawFd};
use std::rc::Rc;
use std::time::{Duration, Instant};

use socket2::{SockRef, TcpKeepalive};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpStream, UnixStream};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio::task::spawn_local;

use super::host::SystemClock;
use super::listener::Arrival;
use super::shell::Shell;
use super::tls::TlsStream;
use super::transport::Direct;
use super::wire::Duplex;
use super::{bus, connection};
use crate::commands::Engine;
use crate::engine::{ClientSlot, CmdError, Peer};

/// After a failed accept, such as for want of descriptors, trying again at once would spin.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);
/// Failed handshakes that come closer together than this are logged only as `verbose`.
const WARNING_GAP: Duration = Duration::from_secs(1);

/// Telling a TLS client why it is refused takes a handshake. Past this many, it is just closed.
static EXPLANATIONS: Semaphore = Semaphore::const_new(4);

thread_local!(static LAST_WARNING: Cell<Option<Instant>> = const { Cell::new(None) });

pub async fn accept_forever(shell: Rc<Shell>) {
    let mut failing = false;
    loop {
        match poll_fn(|cx| shell.network.listeners.poll_accept(cx)).await {
            Ok(arrival) => {
                failing = false;
                if let Err(error) = receive(&shell, arrival) {
                    tracing::debug!(%error, "connection lost");
                }
            }
            Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
            Err(error) => {
                if !std::mem::replace(&mut failing, true) {
                    tracing::warn!("cannot accept connections: {error}");
                }
                tokio::time::sleep(ACCEPT_RETRY).await;
            }
        }
    }
}

fn receive(shell: &Rc<Shell>, arrival: Arrival) -> io::Result<()> {
    let thread = shell.io_threads.choose();
    let runtime = thread.map(|number| &shell.io_threads.thread(number).runtime);
    match arrival {
        Arrival::Tcp { mut stream, address, is_tls } => {
            let peer = Peer {
                is_tls,
                ..prepare_tcp(&stream, address, shell.engine().config().tcp_keepalive)?
            };
            if let Some(_context) = runtime.map(Handle::enter) {
                stream = TcpStream::from_std(stream.into_std()?)?;
            }
            if is_tls {
                admit_tls(shell, stream, peer, thread)
            } else {
                admit(shell, stream, peer, thread)
            }
        }
        Arrival::Bus(stream) => bus::accept(shell, stream),
        Arrival::Unix(mut stream, name) => {
            let peer = Peer {
                address: name.clone(),
                local_address: name,
                descriptor: stream.as_raw_fd(),
                is_tls: false,
                is_unix: true,
                is_local: true,
            };
            if let Some(_context) = runtime.map(Handle::enter) {
                stream = UnixStream::from_std(stream.into_std()?)?;
            }
            admit(shell, stream, peer, thread);
        }
    }
    Ok(())
}

/// `thread` is the I/O thread that the socket is registered with, if any.
fn start_serving(
    shell: Rc<Shell>,
    slot: ClientSlot,
    stream: impl Duplex + Send + 'static,
    thread: Option<usize>,
) {
    match thread {
        None => spawn_local(connection::serve(shell, slot, Direct(stream))),
        Some(thread) => {
            let id = shell.engine().clients[slot].id;
            let remote = shell.io_threads.hand_over(thread, slot, id, Box::new(stream));
            spawn_local(connection::serve(shell, slot, remote))
        }
    };
}

pub fn prepare_tcp(stream: &TcpStream, address: SocketAddr, keepalive: u64) -> io::Result<Peer> {
    /// Linux refuses more.
    const LONGEST_KEEPALIVE: u64 = 32767;
    stream.set_nodelay(true)?;
    if keepalive > 0 {
        // Three unanswered probes find a dead peer within twice the configured time.
        let idle = keepalive.min(LONGEST_KEEPALIVE);
        let probes = TcpKeepalive::new()
            .with_time(Duration::from_secs(idle))
            .with_interval(Duration::from_secs((idle / 3).max(1)))
            .with_retries(3);
        SockRef::from(stream).set_tcp_keepalive(&probes)?;
    }
    Ok(Peer {
        address: address.to_string(),
        local_address: stream.local_addr()?.to_string(),
        descriptor: stream.as_raw_fd(),
        is_tls: false,
        is_unix: false,
        is_local: IpAddr::to_canonical(&address.ip()).is_loopback(),
    })
}

fn admit(
    shell: &Rc<Shell>,
    stream: impl Duplex + AsFd + Send + 'static,
    peer: Peer,
    thread: Option<usize>,
) {
    let admission = shell.engine().connect(peer, &SystemClock);
    match admission {
        Ok(slot) => start_serving(Rc::clone(shell), slot, stream, thread),
        // A new socket has room for one line, and a client that has gone needs no explanation.
        Err(refusal) => drop(SockRef::from(&stream).send(format!("-{refusal}\r\n").as_bytes())),
    }
}

/// It is a client before its handshake, so it counts against `maxclients` and can be killed.
fn admit_tls(shell: &Rc<Shell>, socket: TcpStream, peer: Peer, thread: Option<usize>) {
    let admission = shell.engine().connect(peer, &SystemClock);
    match admission {
        Ok(slot) => drop(spawn_local(shake_hands(Rc::clone(shell), slot, socket, thread))),
        Err(refusal) => explain(Rc::clone(shell), socket, refusal),
    }
}

async fn shake_hands(shell: Rc<Shell>, slot: ClientSlot, socket: TcpStream, thread: Option<usize>) {
    let outcome = tokio::select! {
        outcome = shell.network.tls.accept(socket) => outcome,
        () = shell.killed(slot) => Err(ErrorKind::ConnectionAborted.into()),
    };
    match outcome {
        Ok(stream) => {
            log_in_by_certificate(&mut shell.engine(), slot, &stream);
            // A task of its own is smaller than this one, for as long as the client stays.
            start_serving(shell, slot, stream, thread);
        }
        Err(error) => {
            report_failure(&shell.engine().clients[slot].peer.address, &error);
            shell.engine().disconnect(slot);
            shell.set_waker(slot, std::task::Waker::noop().clone());
        }
    }
}

/// A name that is no enabled user's leaves the client as it was.
fn log_in_by_certificate(engine: &mut Engine, slot: ClientSlot, stream: &TlsStream) {
    if engine.config().tls_common_name_is_user
        && let Some(name) = stream.common_name()
        && !engine.log_in_as(slot, name.as_bytes())
    {
        tracing::debug!(name, "a certificate names no user that is on");
    }
}

fn report_failure(client: &str, error: &io::Error) {
    // Health checks connect and leave.
    let is_notable = matches!(error.kind(), ErrorKind::InvalidData | ErrorKind::TimedOut);
    if is_notable && LAST_WARNING.get().is_none_or(|last| last.elapsed() >= WARNING_GAP) {
        LAST_WARNING.set(Some(Instant::now()));
        tracing::warn!(client, "TLS handshake failed: {error}");
    } else {
        tracing::debug!(client, "TLS handshake failed: {error}");
    }
}

fn explain(shell: Rc<Shell>, socket: TcpStream, refusal: CmdError) {
    let Ok(permit) = EXPLANATIONS.try_acquire() else { return };
    spawn_local(async move {
        let _permit = permit;
        let mut stream = shell.network.tls.accept(socket).await?;
        stream.write_all(format!("-{refusal}\r\n").as_bytes()).await
    });
}
