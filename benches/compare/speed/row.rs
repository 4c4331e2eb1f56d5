//! What a speed row declares. Requests are in the notation of `load::template`.

use crate::Listed;
use crate::lineup::Storage;
use crate::load::{Access, Audience, Outcome};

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

/// What the replies must be for the row to have measured what it is named for.
#[derive(Clone, Copy, Debug)]
pub enum Replies {
    /// No nulls or empty arrays. Also required by all that follow, except `Null`.
    Found,
    Null,
    Zero,
    /// Under 1% are 0, which leaves room for rank 0 and for connections that meet on a key.
    NonZero,
    /// Arrays of this length.
    Elements(u64),
    /// Pages of a scan. Servers size their pages differently, so an operation is a key returned.
    Pages,
    /// Transactions of this many commands, none of which gives 0. An operation is a transaction.
    Transactions(u64),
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

    /// The operations that a round did. Panics if its replies were not the declared ones.
    pub fn operations(&self, outcome: &Outcome) -> u64 {
        let Outcome { commands, tally, .. } = *outcome;
        let as_declared = match self.replies {
            Replies::Null => tally.nulls == commands,
            // The last page of a scan may be empty.
            Replies::Pages => tally.nulls * 100 < commands,
            _ if tally.nulls > 0 => false,
            Replies::Found => true,
            Replies::Zero => tally.zeros == commands,
            Replies::NonZero => tally.zeros * 100 < commands,
            Replies::Elements(length) => tally.elements == commands * length,
            Replies::Transactions(length) => {
                tally.zeros == 0 && tally.elements * (length + 2) == commands * length
            }
        };
        let Row { name, replies, .. } = self;
        assert!(
            commands > 0 && as_declared,
            "{name} expects {replies:?}, but {commands} commands got {tally:?}"
        );
        match replies {
            Replies::Pages => tally.elements - 2 * commands,
            Replies::Transactions(length) => commands / (length + 2),
            _ => commands,
        }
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
            Access::Tls => format!("{load}, over TLS"),
            Access::User(rules) => format!("{load}, as a user with {rules}"),
        };
        let notes = [
            (self.reconnects, ", each on a new connection"),
            (self.evicts, ", at maxmemory"),
            (self.replicated, ", with a replica"),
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
