//! Where and how the load connects: in the clear, over TLS or a Unix socket, in RESP3, or as a user.

use std::io::{self, BufReader, Write};
use std::net::{SocketAddr, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rustls::client::Resumption;
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::{ClientConfig, ClientConnection, RootCertStore};

use crate::support::process::{Server, free_port};
use crate::support::wire::Reply;

const GREETING_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Plain,
    Tls,
    Unix,
    Resp3,
    /// As a user with these ACL rules.
    User(&'static str),
}

#[derive(Clone)]
pub struct Endpoint {
    address: SocketAddr,
    tls: Option<Arc<ClientConfig>>,
    unix_socket: Option<PathBuf>,
    /// The first request on each connection.
    greeting: Option<&'static str>,
}

/// A blocking socket, and its TLS session if it has one.
pub struct Socket {
    pub stream: TcpStream,
    pub session: Option<Box<ClientConnection>>,
}

impl Endpoint {
    pub fn plain(server: &Server) -> Endpoint {
        Endpoint { address: server.address(), tls: None, unix_socket: None, greeting: None }
    }

    /// Sets the server up for this kind of access. Its plain port and default user stay.
    pub fn prepare(server: &Server, access: Access) -> Endpoint {
        match access {
            Access::Plain => Endpoint::plain(server),
            Access::Tls => serve_tls(server),
            Access::Unix => {
                Endpoint { unix_socket: Some(server.unix_socket()), ..Endpoint::plain(server) }
            }
            Access::Resp3 => Endpoint { greeting: Some("HELLO 3\r\n"), ..Endpoint::plain(server) },
            Access::User(rules) => {
                let request = format!("ACL SETUSER load reset on >secret {rules}");
                assert_eq!(server.connect().say(&request), Reply::ok());
                Endpoint { greeting: Some("AUTH load secret\r\n"), ..Endpoint::plain(server) }
            }
        }
    }

    /// Connects, and leaves any handshake to be done.
    pub fn dial(&self) -> io::Result<Socket> {
        if let Some(path) = &self.unix_socket {
            // Reading, writing and polling are the same calls on both kinds of socket.
            let stream = OwnedFd::from(UnixStream::connect(path)?).into();
            return Ok(Socket { stream, session: None });
        }
        let stream = TcpStream::connect(self.address)?;
        stream.set_nodelay(true)?;
        // Closing then resets. Otherwise closed connections would use up the ports in TIME_WAIT.
        socket2::SockRef::from(&stream).set_linger(Some(Duration::ZERO))?;
        let start = |settings| {
            let name = "localhost".try_into().expect("a valid name");
            let mut session = ClientConnection::new(settings, name).map_err(io::Error::other)?;
            session.set_buffer_limit(None);
            io::Result::Ok(Box::new(session))
        };
        Ok(Socket { stream, session: self.tls.clone().map(start).transpose()? })
    }

    /// Connects, shakes hands and logs in.
    pub fn establish(&self) -> io::Result<Socket> {
        let Socket { mut stream, mut session } = self.dial()?;
        stream.set_read_timeout(Some(GREETING_TIMEOUT))?;
        if let Some(session) = &mut session {
            session.complete_io(&mut stream)?;
        }
        if let Some(greeting) = self.greeting {
            stream.write_all(greeting.as_bytes())?;
            let reply = Reply::read(&mut BufReader::new(&stream))?;
            assert!(!reply.is_error(), "{greeting:?} got {reply:?}");
        }
        Ok(Socket { stream, session })
    }
}

fn serve_tls(server: &Server) -> Endpoint {
    let identity = rcgen::generate_simple_self_signed(["localhost".into()]).expect("certify");
    let write = |name, text| std::fs::write(server.folder().join(name), text).expect("write a PEM");
    write("tls.crt", identity.cert.pem());
    write("tls.key", identity.signing_key.serialize_pem());
    let port = free_port();
    let files = "tls-cert-file tls.crt tls-key-file tls.key";
    let request = format!("CONFIG SET {files} tls-auth-clients no tls-port {port}");
    assert_eq!(server.connect().say(&request), Reply::ok());

    // Given one suite and one group, all servers do the same cryptography.
    let provider = CryptoProvider {
        cipher_suites: vec![aws_lc_rs::cipher_suite::TLS13_AES_128_GCM_SHA256],
        kx_groups: vec![aws_lc_rs::kx_group::X25519],
        ..aws_lc_rs::default_provider()
    };
    let mut roots = RootCertStore::empty();
    roots.add(identity.cert.der().clone()).expect("trust the certificate");
    let mut settings = ClientConfig::builder_with_provider(provider.into())
        .with_protocol_versions(&[&rustls::version::TLS13])
        .expect("the suite is one of TLS 1.3")
        .with_root_certificates(roots)
        .with_no_client_auth();
    settings.resumption = Resumption::disabled();
    let address = SocketAddr::new(server.address().ip(), port);
    Endpoint { address, tls: Some(settings.into()), ..Endpoint::plain(server) }
}
