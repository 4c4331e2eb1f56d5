//! What a speed row declares. Requests are in the notation of `load::template`.

use crate::Listed;
use crate::lineup::Storage;
use crate::load::{Access, Audience, Replies};

/// Templates, each with the number of steps to send, that build a data set.
pub type Data = &'static [(&'static str, u64)];

pub struct Row {
    pub name: &'static str,
    pub data: Data,
    pub template: &'static str,
    pub depth: usize,
    /// Operations a second, as a ratio to the better peer.
    pub target: Option<f64>,
    pub p99_no_worse: bool,
    pub connections: usize,
    pub server_arguments: &'static [&'static str],
    pub storage: Storage,
    pub replies: Replies,
    pub rounds: Rounds,
    /// Loaded beforehand. `{sha}` in the template stands for its digest.
    pub script: Option<&'static str>,
    pub audience: Option<Audience>,
    pub access: Access,
    /// Each pipeline has a connection of its own.
    pub reconnects: bool,
    /// The servers are full, and most commands must evict a key.
    pub evicts: bool,
    /// Each server has a replica, on the load's core. For timed rounds only.
    pub replicated: bool,
    /// The servers have I/O threads, and share both cores with the load. For timed rounds only.
    pub threaded: bool,
}

#[derive(Clone, Copy)]
pub enum Rounds {
    /// Each round lasts a set time. The row must leave its data in the shape it found it, since
    /// faster servers send more, and since the next row on the same data inherits the servers.
    Timed,
    /// For rows that grow or use up their data. Each round starts a fresh server and sends the
    /// same steps, so what is new stays new and all servers pass through the same sizes.
    Fresh { steps: u64, new_keys: u64 },
}

pub const fn row(
    name: &'static str,
    target: f64,
    depth: usize,
    data: Data,
    template: &'static str,
) -> Row {
    Row {
        name,
        data,
        template,
        depth,
        target: Some(target),
        p99_no_worse: false,
        connections: 50,
        server_arguments: &[],
        storage: Storage::Nothing,
        replies: Replies::Found,
        rounds: Rounds::Timed,
        script: None,
        audience: None,
        access: Access::Plain,
        reconnects: false,
        evicts: false,
        replicated: false,
        threaded: false,
    }
}

impl Row {
    pub const fn replies(self, replies: Replies) -> Row {
        Row { replies, ..self }
    }

    pub const fn fresh(self, steps: u64, new_keys: u64) -> Row {
        Row { rounds: Rounds::Fresh { steps, new_keys }, ..self }
    }

    pub const fn storing(self, storage: Storage) -> Row {
        Row { storage, ..self }
    }

    pub const fn script(self, script: &'static str) -> Row {
        Row { script: Some(script), ..self }
    }

    pub const fn audience(self, audience: Audience) -> Row {
        Row { audience: Some(audience), server_arguments: &["--maxclients", "11000"], ..self }
    }

    pub const fn access(self, access: Access) -> Row {
        Row { access, ..self }
    }

    pub const fn reconnecting(self) -> Row {
        Row { reconnects: true, ..self }
    }

    pub const fn evicting(self) -> Row {
        let server_arguments = &["--maxmemory", "64mb", "--maxmemory-policy", "allkeys-lru"];
        Row { evicts: true, server_arguments, ..self }
    }

    pub const fn replicated(self) -> Row {
        Row { replicated: true, ..self }
    }

    pub const fn threaded(self) -> Row {
        Row { threaded: true, server_arguments: &["--io-threads", "2"], ..self }
    }

    pub const fn connections(self, connections: usize) -> Row {
        Row { connections, ..self }
    }

    pub const fn without_target(self) -> Row {
        Row { target: None, ..self }
    }

    pub const fn p99_no_worse(self) -> Row {
        Row { p99_no_worse: true, ..self }
    }

    /// For commands so slow that 50 of them would outlast a round.
    pub const fn few_connections(self) -> Row {
        self.connections(4)
    }
}

impl Listed for Row {
    fn name(&self) -> &'static str {
        self.name
    }

    fn describe(&self) -> String {
        let load = match self.rounds {
            Rounds::Timed => self.template.to_owned(),
            Rounds::Fresh { steps, .. } => {
                format!("{} ({steps} times, fresh server)", self.template)
            }
        };
        let load = match self.access {
            Access::Plain => load,
            Access::Resp3 => format!("{load}, in RESP3"),
            Access::Unix => format!("{load}, over a Unix socket"),
            Access::Tls => format!("{load}, over TLS"),
            Access::User(rules) => format!("{load}, as a user with {rules}"),
        };
        let notes = [
            (self.reconnects, ", each on a new connection"),
            (self.evicts, ", at maxmemory"),
            (self.replicated, ", with a replica"),
            (self.threaded, ", with io-threads 2, unpinned"),
        ];
        let load = notes.iter().filter(|(applies, _)| *applies).fold(load, |all, it| all + it.1);
        match self.audience {
            Some(Audience { size, request, .. }) => {
                format!("{load}, with {size} clients in {request}")
            }
            None => load,
        }
    }
}
