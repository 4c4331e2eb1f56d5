//! Opening the sockets that the config names, and admitting their clients.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use rustix::io::Errno;
use socket2::{Domain, SockAddr, SockRef, Socket, TcpKeepalive, Type};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream, UnixListener};

use super::host::SystemClock;
use super::shell::Shell;
use super::{StartError, cannot, connection};
use crate::config::{Config, Host};
use crate::engine::Peer;

/// After a failed accept, such as for want of descriptors, trying again at once would spin.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

pub enum Listener {
    Tcp(TcpListener),
    Unix(UnixListener, String),
}

pub fn open_all(config: &Config) -> Result<Vec<Listener>, StartError> {
    let mut listeners = Vec::new();
    for bind in config.bind.iter().filter(|_| config.port != 0) {
        match open_tcp(&bind.host, config) {
            Ok(listener) => listeners.push(listener),
            Err(error) if bind.optional && is_unavailable(&error) => {
                tracing::info!("not listening on {}: {error}", bind.host);
            }
            Err(error) => {
                return Err(cannot(format!("listen on {} port {}", bind.host, config.port))(error));
            }
        }
    }
    if let Some(path) = &config.unixsocket {
        listeners.push(open_unix(path, config).map_err(cannot(format!("listen on {path:?}")))?);
    }
    if listeners.is_empty() {
        return Err(cannot("listen")(io::Error::other("no address and port, and no unixsocket")));
    }
    Ok(listeners)
}

fn is_unavailable(error: &io::Error) -> bool {
    let missing = [Errno::ADDRNOTAVAIL, Errno::AFNOSUPPORT, Errno::PROTONOSUPPORT];
    Errno::from_io_error(error).is_some_and(|errno| missing.contains(&errno))
}

fn open_tcp(host: &Host, config: &Config) -> io::Result<Listener> {
    let address = match host {
        Host::AnyV4 => SocketAddr::from((Ipv4Addr::UNSPECIFIED, config.port)),
        Host::AnyV6 => SocketAddr::from((Ipv6Addr::UNSPECIFIED, config.port)),
        Host::Ip(ip) => SocketAddr::from((*ip, config.port)),
        // As in Redis, a name stands for its IPv4 address.
        Host::Name(name) => (name.as_str(), config.port)
            .to_socket_addrs()?
            .min_by_key(SocketAddr::is_ipv6)
            .ok_or(ErrorKind::AddrNotAvailable)?,
    };
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    socket.set_reuse_address(true)?;
    if address.is_ipv6() {
        socket.set_only_v6(true)?;
    }
    socket.bind(&address.into())?;
    listen(&socket, config)?;
    tracing::info!("listening on {address}");
    Ok(Listener::Tcp(TcpListener::from_std(socket.into())?))
}

fn open_unix(path: &Path, config: &Config) -> io::Result<Listener> {
    // A crash leaves its socket behind. Only a refusal shows that: a socket that is busy, or
    // closed to this user, belongs to another server.
    let is_socket = path.symlink_metadata().is_ok_and(|file| file.file_type().is_socket());
    if is_socket && refuses_connections(path)? {
        std::fs::remove_file(path)?;
    }
    let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
    socket.bind(&SockAddr::unix(path)?)?;
    // Nobody can connect before `listen`, so the permissions are in force for every client.
    if config.unixsocketperm != 0 {
        std::fs::set_permissions(path, PermissionsExt::from_mode(config.unixsocketperm))?;
    }
    listen(&socket, config)?;
    tracing::info!("listening on {path:?}");
    Ok(Listener::Unix(UnixListener::from_std(socket.into())?, format!("{}:0", path.display())))
}

fn refuses_connections(path: &Path) -> io::Result<bool> {
    let probe = Socket::new(Domain::UNIX, Type::STREAM, None)?;
    // A full backlog would make it wait.
    probe.set_nonblocking(true)?;
    let outcome = probe.connect(&SockAddr::unix(path)?);
    Ok(outcome.is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused))
}

fn listen(socket: &Socket, config: &Config) -> io::Result<()> {
    socket.set_nonblocking(true)?;
    socket.listen(config.tcp_backlog)
}

impl Listener {
    pub async fn accept_forever(self, shell: Rc<Shell>) {
        let mut failing = false;
        loop {
            match self.accept(&shell).await {
                Ok(()) => failing = false,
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

    async fn accept(&self, shell: &Rc<Shell>) -> io::Result<()> {
        match self {
            Self::Tcp(listener) => {
                let (stream, address) = listener.accept().await?;
                let keepalive = shell.engine().config().tcp_keepalive;
                match prepare_tcp(&stream, address, keepalive) {
                    Ok(peer) => admit(shell, stream, peer),
                    Err(error) => tracing::debug!(%address, %error, "connection lost"),
                }
            }
            Self::Unix(listener, name) => {
                let (stream, _) = listener.accept().await?;
                let peer = Peer {
                    address: name.clone(),
                    local_address: name.clone(),
                    descriptor: stream.as_raw_fd(),
                    is_unix: true,
                    is_local: true,
                };
                admit(shell, stream, peer);
            }
        }
        Ok(())
    }
}

fn prepare_tcp(stream: &TcpStream, address: SocketAddr, keepalive: u64) -> io::Result<Peer> {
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
        is_unix: false,
        is_local: IpAddr::to_canonical(&address.ip()).is_loopback(),
    })
}

fn admit(
    shell: &Rc<Shell>,
    stream: impl AsyncRead + AsyncWrite + AsFd + Unpin + 'static,
    peer: Peer,
) {
    let admission = shell.engine().connect(peer, &SystemClock);
    match admission {
        Ok(slot) => {
            drop(tokio::task::spawn_local(connection::serve(Rc::clone(shell), slot, stream)))
        }
        // A new socket has room for one line, and a client that has gone needs no explanation.
        Err(refusal) => drop(SockRef::from(&stream).send(format!("-{refusal}\r\n").as_bytes())),
    }
}
