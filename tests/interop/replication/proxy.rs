//! A relay between a replica and its master, which cuts the link at a chosen byte.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;

/// The link ends `after` so many bytes from the master, counted from the start of a marker.
#[derive(Clone, Copy, Debug)]
pub struct Cut {
    /// One of these, or with none at once.
    pub markers: &'static [&'static str],
    pub after: usize,
}

impl Cut {
    /// How many of the bytes pass, if the link ends among them.
    fn find(&mut self, bytes: &[u8]) -> Option<usize> {
        if !self.markers.is_empty() {
            let found = self.markers.iter().map(|it| memchr::memmem::find(bytes, it.as_bytes()));
            self.after += found.flatten().min()?;
            self.markers = &[];
        }
        let passed = Some(self.after).filter(|after| *after < bytes.len());
        self.after = self.after.saturating_sub(bytes.len());
        passed
    }
}

#[derive(Default)]
struct State {
    cut: Option<Cut>,
    is_held: bool,
    has_ended: bool,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    released: Condvar,
}

pub struct Proxy {
    address: SocketAddr,
    shared: Arc<Shared>,
}

impl Proxy {
    pub fn to(master: SocketAddr) -> Proxy {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let proxy = Proxy { address: listener.local_addr().unwrap(), shared: Arc::default() };
        let shared = Arc::clone(&proxy.shared);
        thread::spawn(move || {
            for replica in listener.incoming().flatten() {
                let state = shared.state.lock().unwrap();
                if shared.released.wait_while(state, |it| it.is_held).unwrap().has_ended {
                    return;
                }
                let shared = Arc::clone(&shared);
                thread::spawn(move || relay(&replica, &TcpStream::connect(master)?, &shared));
            }
        });
        proxy
    }

    pub fn port(&self) -> u16 {
        self.address.port()
    }

    pub fn plan(&self, cut: Cut) {
        self.shared.state.lock().unwrap().cut = Some(cut);
    }

    pub fn has_cut(&self) -> bool {
        self.shared.state.lock().unwrap().cut.is_none()
    }

    /// While it is held, new connections wait.
    pub fn hold(&self, is_held: bool) {
        self.shared.state.lock().unwrap().is_held = is_held;
        self.shared.released.notify_all();
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.shared.state.lock().unwrap().has_ended = true;
        self.hold(false);
        // This wakes the listener's thread.
        drop(TcpStream::connect(self.address));
    }
}

fn relay(replica: &TcpStream, master: &TcpStream, shared: &Shared) -> io::Result<()> {
    let pump = |mut from: &TcpStream, mut to: &TcpStream, may_cut: bool| {
        let mut buffer = vec![0; 64 << 10];
        to.set_nodelay(true)?;
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            let mut end = None;
            if may_cut {
                shared.state.lock().unwrap().cut.take_if(|cut| {
                    end = cut.find(&buffer[..count]);
                    end.is_some()
                });
            }
            if to.write_all(&buffer[..end.unwrap_or(count)]).is_err() || end.is_some() {
                break;
            }
        }
        // Either may be closed already.
        from.shutdown(Shutdown::Both).and(to.shutdown(Shutdown::Both))
    };
    thread::scope(|scope| {
        scope.spawn(|| pump(replica, master, false));
        pump(master, replica, true)
    })
}
