//! The sockets that the config names.

use std::cell::{Cell, RefCell};
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::Path;
use std::task::{Context, Poll, Waker};

use rustix::io::Errno;
use socket2::{Domain, SockAddr, Socket, Type};
use tokio::net::{TcpListener, TcpStream, UnixListener, UnixStream};

use super::{StartError, cannot};
use crate::config::{BindAddress, Config, Host};

pub enum Arrival {
    Tcp {
        stream: TcpStream,
        address: SocketAddr,
        is_tls: bool,
    },
    /// Another node of the cluster.
    Bus(TcpStream),
    /// With the address that `CLIENT LIST` shows.
    Unix(UnixStream, String),
}

#[derive(Default)]
pub struct Listeners {
    tcp: RefCell<Vec<(Endpoint, TcpListener)>>,
    unix: RefCell<Option<(UnixListener, String)>>,
    /// The listener to ask first, so that a busy one does not shut out the others.
    next: Cell<usize>,
    acceptor: Cell<Option<Waker>>,
}

#[derive(Clone, Copy)]
struct Endpoint {
    address: SocketAddr,
    is_tls: bool,
    is_bus: bool,
    /// It is skipped if the machine does not have the address.
    optional: bool,
}

impl Listeners {
    pub fn open(&self, config: &Config) -> Result<(), StartError> {
        self.rebind(config)?;
        if let Some(path) = &config.unixsocket {
            let opened = open_unix(path, config).map_err(cannot(format!("listen on {path:?}")))?;
            self.unix.replace(Some(opened));
        } else if self.tcp.borrow().is_empty() {
            return Err(cannot("listen")(io::Error::other(
                "no address and port, and no unixsocket",
            )));
        }
        Ok(())
    }

    /// Moves to the TCP addresses and ports of `config`, or stays on the present ones.
    pub fn rebind(&self, config: &Config) -> Result<(), StartError> {
        let wanted = endpoints(config)?;
        let earlier: Vec<_> = self.tcp.borrow().iter().map(|(endpoint, _)| *endpoint).collect();
        let outcome = self.move_to(&wanted, config);
        if outcome.is_err()
            && let Err(error) = self.move_to(&earlier, config)
        {
            tracing::error!("going back to the earlier addresses failed too: {error}");
        }
        self.acceptor.take().into_iter().for_each(Waker::wake);
        outcome
    }

    fn move_to(&self, wanted: &[Endpoint], config: &Config) -> Result<(), StartError> {
        let open = &mut *self.tcp.borrow_mut();
        let is_wanted = |address| wanted.iter().any(|new| new.address == address);
        let is_port_wanted = |port| wanted.iter().any(|new| new.address.port() == port);
        // A port cannot be open on one address and on all at once. The rest close only on success.
        open.retain(|(old, _)| is_wanted(old.address) || !is_port_wanted(old.address.port()));
        for (index, &endpoint) in wanted.iter().enumerate() {
            let address = endpoint.address;
            let is_repeat = wanted[..index].iter().any(|earlier| earlier.address == address);
            match open.iter_mut().find(|(old, _)| old.address == address && !is_repeat) {
                Some((kept, _)) => *kept = endpoint,
                None => match open_tcp(address, config) {
                    Ok(listener) => {
                        let with_tls = if endpoint.is_tls { " with TLS" } else { "" };
                        tracing::info!("listening on {address}{with_tls}");
                        open.push((endpoint, listener));
                    }
                    Err(error) => skip_if(endpoint.optional, address.ip(), address.port(), error)?,
                },
            }
        }
        open.retain(|(endpoint, _)| is_wanted(endpoint.address));
        Ok(())
    }

    /// For one task only.
    pub fn poll_accept(&self, cx: &mut Context<'_>) -> Poll<io::Result<Arrival>> {
        let (tcp, unix) = (self.tcp.borrow(), self.unix.borrow());
        let (first, count) = (self.next.get(), tcp.len() + 1);
        for index in (first..first + count).map(|index| index % count) {
            let arrival = match (tcp.get(index), &*unix) {
                (Some((Endpoint { is_bus: true, .. }, listener)), _) => {
                    listener.poll_accept(cx).map_ok(|(stream, _)| Arrival::Bus(stream))
                }
                (Some((Endpoint { is_tls, .. }, listener)), _) => listener
                    .poll_accept(cx)
                    .map_ok(|(stream, address)| Arrival::Tcp { stream, address, is_tls: *is_tls }),
                (None, Some((listener, name))) => listener
                    .poll_accept(cx)
                    .map_ok(|(stream, _)| Arrival::Unix(stream, name.clone())),
                (None, None) => Poll::Pending,
            };
            if arrival.is_ready() {
                self.next.set(index + 1);
                return arrival;
            }
        }
        self.acceptor.set(Some(cx.waker().clone()));
        Poll::Pending
    }
}

fn endpoints(config: &Config) -> Result<Vec<Endpoint>, StartError> {
    let mut endpoints = Vec::new();
    let bus_port = config.bus_port().filter(|_| config.cluster_enabled).unwrap_or(0);
    let ports = [
        (config.port, false, false),
        (config.tls_port, true, false),
        (bus_port, config.tls_cluster, true),
    ];
    for (port, is_tls, is_bus) in ports {
        for &BindAddress { ref host, optional } in config.bind.iter().filter(|_| port != 0) {
            match resolve(host, port) {
                Ok(address) => endpoints.push(Endpoint { address, is_tls, is_bus, optional }),
                Err(error) => skip_if(optional, host, port, error)?,
            }
        }
    }
    Ok(endpoints)
}

fn skip_if(
    optional: bool,
    host: impl std::fmt::Display,
    port: u16,
    error: io::Error,
) -> Result<(), StartError> {
    if !(optional && is_unavailable(&error)) {
        return Err(cannot(format!("listen on {host} port {port}"))(error));
    }
    tracing::info!("not listening on {host}: {error}");
    Ok(())
}

fn is_unavailable(error: &io::Error) -> bool {
    let missing = [Errno::ADDRNOTAVAIL, Errno::AFNOSUPPORT, Errno::PROTONOSUPPORT];
    Errno::from_io_error(error).is_some_and(|errno| missing.contains(&errno))
}

fn resolve(host: &Host, port: u16) -> io::Result<SocketAddr> {
    Ok(match host {
        Host::AnyV4 => (Ipv4Addr::UNSPECIFIED, port).into(),
        Host::AnyV6 => (Ipv6Addr::UNSPECIFIED, port).into(),
        Host::Ip(ip) => (*ip, port).into(),
        // As in Redis, a name stands for its IPv4 address.
        Host::Name(name) => (name.as_str(), port)
            .to_socket_addrs()?
            .min_by_key(SocketAddr::is_ipv6)
            .ok_or(ErrorKind::AddrNotAvailable)?,
    })
}

fn open_tcp(address: SocketAddr, config: &Config) -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    socket.set_reuse_address(true)?;
    if address.is_ipv6() {
        socket.set_only_v6(true)?;
    }
    socket.bind(&address.into())?;
    listen(&socket, config)?;
    TcpListener::from_std(socket.into())
}

fn open_unix(path: &Path, config: &Config) -> io::Result<(UnixListener, String)> {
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
    Ok((UnixListener::from_std(socket.into())?, format!("{}:0", path.display())))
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
