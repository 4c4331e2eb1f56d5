//! Telling whoever started the server how it is doing: systemd, or the command that daemonized it.

use std::fs::File;
use std::io::{self, PipeWriter, Read, Write};

use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{ForkResult, dup2_stderr, dup2_stdin, dup2_stdout, fork, setsid};
use sd_notify::NotifyState;

use crate::config::{Config, Supervision};

pub enum Supervisor {
    Nobody,
    Systemd,
    /// The process that was forked from, which exits when it is sent a byte.
    Parent(PipeWriter),
}

impl Supervisor {
    /// Must come before any thread starts. With `daemonize`, only the new process returns.
    pub fn attach(config: &Config) -> io::Result<Self> {
        if config.supervised != Supervision::No && std::env::var_os("NOTIFY_SOCKET").is_some() {
            Ok(Self::Systemd)
        } else if config.daemonize {
            daemonize().map(Self::Parent)
        } else {
            Ok(Self::Nobody)
        }
    }

    pub fn starting(&self, config: &Config) {
        if config.supervised == Supervision::Systemd && !matches!(self, Self::Systemd) {
            tracing::warn!("'supervised systemd' has no effect, since NOTIFY_SOCKET is not set");
        }
        self.notify(&[NotifyState::Status("Loading")]);
    }

    pub fn ready(&mut self) {
        self.notify(&[NotifyState::Status("Ready to accept connections"), NotifyState::Ready]);
        if let Self::Parent(pipe) = self {
            // The terminal was kept until now, so that it shows why a start-up failed.
            if let Err(error) = close_standard_streams() {
                tracing::warn!("cannot let go of the terminal: {error}");
            }
            // The parent may have been interrupted, which is no reason to stop.
            let _ = pipe.write_all(b"+");
            *self = Self::Nobody;
        }
    }

    /// Only once stopping is certain: systemd kills a server that says so and then goes on.
    pub fn stopping(&self) {
        self.notify(&[NotifyState::Stopping]);
    }

    fn notify(&self, states: &[NotifyState<'_>]) {
        if matches!(self, Self::Systemd)
            && let Err(error) = sd_notify::notify(states)
        {
            tracing::warn!("cannot notify systemd: {error}");
        }
    }
}

fn daemonize() -> io::Result<PipeWriter> {
    let (mut reader, writer) = io::pipe()?;
    // SAFETY: the process has one thread, so the child inherits no lock that is held.
    #[allow(unsafe_code)]
    let ForkResult::Parent { child } = (unsafe { fork() })? else {
        setsid()?;
        return Ok(writer);
    };
    drop(writer);
    let status = match reader.read_exact(&mut [0]) {
        Ok(()) => 0,
        Err(_) => match waitpid(child, None)? {
            WaitStatus::Exited(_, status) => status,
            ending => return Err(io::Error::other(format!("the server ended: {ending:?}"))),
        },
    };
    std::process::exit(status)
}

fn close_standard_streams() -> io::Result<()> {
    let null = File::options().read(true).write(true).open("/dev/null")?;
    Ok(dup2_stdin(&null).and(dup2_stdout(&null)).and(dup2_stderr(&null))?)
}
