//! TLS for incoming and outgoing connections, under the settings that were loaded last.

mod ciphers;
mod context;
mod files;
mod sessions;
mod stream;
mod trust;

use std::cell::{OnceCell, RefCell};
use std::io;
use std::sync::Arc;
use std::time::Duration;

use rustls::ServerConfig;
use rustls::pki_types::ServerName;
use tokio::net::TcpStream;
use tokio::runtime::{Builder, Handle};
use tokio::task::JoinSet;
use tokio_rustls::{TlsAcceptor, TlsConnector};

pub use self::context::Context;
pub use self::stream::TlsStream;
use super::allocator;
use crate::config::Config;

const HANDSHAKE_TIME: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Tls {
    context: RefCell<Option<Context>>,
    /// Runs on a thread of its own, since one handshake costs as much as thousands of commands.
    handshakes: OnceCell<Handle>,
}

impl Tls {
    /// Reads the files that `config` names, if it uses TLS. Nothing changes before `install`.
    pub fn prepare(&self, config: &Config) -> Result<Option<Context>, String> {
        if !config.uses_tls() {
            return Ok(None);
        }
        let context = Context::load(config)?;
        if self.handshakes.get().is_none() {
            let started = start_thread().map_err(|error| format!("no thread for it: {error}"))?;
            self.handshakes.get_or_init(|| started);
        }
        Ok(Some(context))
    }

    /// Connections that are open keep the settings that they began with.
    pub fn install(&self, context: Option<Context>) {
        self.context.replace(context);
    }

    /// Shakes hands with a client, whose certificate is asked for as `tls-auth-clients` says.
    pub async fn accept(&self, socket: TcpStream) -> io::Result<TlsStream> {
        self.accept_with(self.current(|context| &context.for_clients)?, socket).await
    }

    /// Shakes hands with another server, which must always show a certificate.
    pub async fn accept_node(&self, socket: TcpStream) -> io::Result<TlsStream> {
        self.accept_with(self.current(|context| &context.for_nodes)?, socket).await
    }

    /// Shakes hands with a server. As in Redis, its certificate must come from a trusted CA but
    /// need not name `host`, which is only sent as SNI.
    pub async fn connect(&self, socket: TcpStream, host: &str) -> io::Result<TlsStream> {
        let connector = TlsConnector::from(self.current(|context| &context.outgoing)?);
        let address = ServerName::from(socket.peer_addr()?.ip());
        let name = ServerName::try_from(host.to_owned()).unwrap_or(address);
        self.shake_hands(async move { Ok(TlsStream::new(connector.connect(name, socket).await?)) })
            .await
    }

    async fn accept_with(
        &self,
        settings: Arc<ServerConfig>,
        socket: TcpStream,
    ) -> io::Result<TlsStream> {
        let acceptor = TlsAcceptor::from(settings);
        self.shake_hands(async move { Ok(TlsStream::new(acceptor.accept(socket).await?)) }).await
    }

    fn current<T>(&self, part: fn(&Context) -> &Arc<T>) -> io::Result<Arc<T>> {
        let current = self.context.borrow().as_ref().map(part).cloned();
        current.ok_or_else(|| io::Error::other("TLS is not configured"))
    }

    /// The socket stays registered with this thread's event loop, which wakes the other thread.
    async fn shake_hands(
        &self,
        handshake: impl Future<Output = io::Result<TlsStream>> + Send + 'static,
    ) -> io::Result<TlsStream> {
        // Dropping the set ends the handshake and closes the socket.
        let mut task = JoinSet::new();
        let handshake = async {
            let outcome = handshake.await;
            allocator::publish();
            outcome
        };
        task.spawn_on(handshake, self.handshakes.get().expect("it starts before any context"));
        let outcome = tokio::time::timeout(HANDSHAKE_TIME, task.join_next()).await?;
        outcome.expect("the set has a task")?
    }
}

fn start_thread() -> io::Result<Handle> {
    let runtime = Builder::new_current_thread().on_thread_park(allocator::publish).build()?;
    let handle = runtime.handle().clone();
    let work = move || runtime.block_on(std::future::pending::<()>());
    std::thread::Builder::new().name("tls".into()).spawn(work)?;
    Ok(handle)
}
