//! The row that declares a command. Dispatch, `COMMAND` and the reference all read it.

use crate::engine::{
    Args, CmdResult, Engine, KeyFlags, KeySpec, ReadCx, Replay, Secrets, ServerCx, WriteCx,
};

/// A number of words, the command's name included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arity {
    Exactly(usize),
    AtLeast(usize),
}

impl Arity {
    #[inline(always)]
    pub fn allows(self, words: usize) -> bool {
        match self {
            Self::Exactly(count) => words == count,
            Self::AtLeast(count) => words >= count,
        }
    }
}

bitflags::bitflags! {
    /// `COMMAND` lists these in this order, in lower case.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Flags: u32 {
        const WRITE = 1 << 0;
        const READONLY = 1 << 1;
        const DENYOOM = 1 << 2;
        const ADMIN = 1 << 3;
        const PUBSUB = 1 << 4;
        const NOSCRIPT = 1 << 5;
        const BLOCKING = 1 << 6;
        const LOADING = 1 << 7;
        const STALE = 1 << 8;
        const SKIP_MONITOR = 1 << 9;
        const SKIP_SLOWLOG = 1 << 10;
        const ASKING = 1 << 18;
        const FAST = 1 << 11;
        const NO_AUTH = 1 << 12;
        const NO_MANDATORY_KEYS = 1 << 13;
        const NO_ASYNC_LOADING = 1 << 14;
        const NO_MULTI = 1 << 15;
        const MOVABLEKEYS = 1 << 16;
        const ALLOW_BUSY = 1 << 17;
    }

    /// ACL categories. `COMMAND` lists these in this order, in lower case.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Acl: u32 {
        const KEYSPACE = 1 << 0;
        const READ = 1 << 1;
        const WRITE = 1 << 2;
        const SET = 1 << 3;
        const SORTEDSET = 1 << 4;
        const LIST = 1 << 5;
        const HASH = 1 << 6;
        const STRING = 1 << 7;
        const BITMAP = 1 << 8;
        const HYPERLOGLOG = 1 << 9;
        const GEO = 1 << 10;
        const STREAM = 1 << 11;
        const PUBSUB = 1 << 12;
        const ADMIN = 1 << 13;
        const FAST = 1 << 14;
        const SLOW = 1 << 15;
        const BLOCKING = 1 << 16;
        const DANGEROUS = 1 << 17;
        const CONNECTION = 1 << 18;
        const TRANSACTION = 1 << 19;
        const SCRIPTING = 1 << 20;
    }
}

/// What `COMMAND DOCS` and the reference say.
#[derive(Clone, Copy, Debug)]
pub struct Docs {
    /// The version of Redis that introduced the command.
    pub since: &'static str,
    pub summary: &'static str,
    /// The arguments, as in `key (field value)... [NX | XX] [LIMIT=(offset:int count:int)]`.
    ///
    /// - A word in capitals stands for itself. Any other names a value, which is a string unless
    ///   it is called `key` or ends in `:key`, `:int`, `:float`, `:time` or `:pattern`.
    /// - A sign in single quotes stands for itself.
    /// - `TOKEN=x` is a value or group that a word introduces.
    /// - `(a b)` is a group, `(a | b)` a choice, and brackets make either optional.
    /// - `x...` repeats. In `[TOKEN=x...]` only the value repeats; in `[TOKEN=x]...` both do.
    pub syntax: &'static str,
}

/// The words of a request that name channels, which its user must be allowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channels {
    None,
    First,
    All,
    Patterns,
}

/// What a command stands for in a log or in a master's stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Replayed {
    Write,
    Select,
    /// Redis 6 and earlier can propagate a script in place of its writes.
    Script,
    Multi,
    Exec,
    Message,
    Ping,
    /// A master asks how far its replica is.
    Question,
}

type ReadHandler = fn(&mut ReadCx<'_>, &Args<'_>) -> CmdResult;
type WriteHandler<R> = fn(&mut WriteCx<'_>, &Args<'_>) -> CmdResult<R>;
type ServerHandler<S> = fn(&mut ServerCx<'_, S>, &Args<'_>) -> CmdResult;
type RequestTest<S> = fn(&mut Engine<S>, &Args<'_>) -> bool;
/// Lists the index and the flags of each key.
type KeyFinder = fn(&Args<'_>) -> Vec<(usize, KeyFlags)>;

pub(in crate::engine) enum Handler<S: 'static> {
    Read(ReadHandler),
    Write(WriteHandler<()>),
    Replayed(WriteHandler<Replay>),
    Caching(ReadHandler, WriteHandler<()>),
    Server(ServerHandler<S>),
    /// Only subcommands run.
    None,
}

pub struct Command<S: 'static> {
    /// In lower case.
    pub name: &'static str,
    pub arity: Arity,
    pub key_specs: &'static [KeySpec],
    pub tips: &'static [&'static str],
    pub docs: Docs,
    pub subcommands: &'static [Self],
    pub(in crate::engine) flags: Flags,
    pub(in crate::engine) acl: Acl,
    pub(in crate::engine) handler: Handler<S>,
    pub(in crate::engine) key_finder: Option<KeyFinder>,
    pub(in crate::engine) member: Option<usize>,
    pub(in crate::engine) has_more_members: bool,
    pub(in crate::engine) brief: bool,
    pub(in crate::engine) is_never_queued: bool,
    pub(in crate::engine) may_write: bool,
    pub(in crate::engine) only_reads: Option<RequestTest<S>>,
    pub publishes: bool,
    pub(in crate::engine) channels: Channels,
    pub(in crate::engine) suits_subscribers: bool,
    pub(in crate::engine) takes_sort_options: bool,
    pub(in crate::engine) secrets: Secrets,
    pub(in crate::engine) replayed_as: Option<Replayed>,
    pub(in crate::engine) migrates: bool,
    pub(in crate::engine) runs_on_any_node: bool,
    pub(in crate::engine) keeps_asking: bool,
    pub(in crate::engine) keeps_caching: bool,
}

impl<S> Command<S> {
    const fn new(name: &'static str, arity: Arity, flags: Flags, handler: Handler<S>) -> Self {
        Self {
            name,
            arity,
            key_specs: &[],
            tips: &[],
            docs: Docs { since: "", summary: "", syntax: "" },
            subcommands: &[],
            flags,
            acl: Acl::empty(),
            handler,
            key_finder: None,
            member: None,
            has_more_members: false,
            brief: false,
            is_never_queued: false,
            may_write: false,
            only_reads: None,
            publishes: false,
            channels: Channels::None,
            suits_subscribers: false,
            takes_sort_options: false,
            secrets: Secrets::None,
            replayed_as: None,
            migrates: false,
            runs_on_any_node: false,
            keeps_asking: false,
            keeps_caching: false,
        }
    }

    pub const fn read(name: &'static str, arity: Arity, handler: ReadHandler) -> Self {
        Self::new(name, arity, Flags::READONLY, Handler::Read(handler))
    }

    /// A read that may ask to wait, which takes the context of a write.
    pub const fn waiting_read(name: &'static str, arity: Arity, handler: WriteHandler<()>) -> Self {
        Self::new(name, arity, Flags::READONLY.union(Flags::BLOCKING), Handler::Write(handler))
    }

    /// A write that does the same whenever it is run again on the same data.
    pub const fn write(name: &'static str, arity: Arity, handler: WriteHandler<()>) -> Self {
        Self::new(name, arity, Flags::WRITE, Handler::Write(handler))
    }

    /// A write that depends on time or chance, and so must say how to replay it.
    pub const fn replayed(name: &'static str, arity: Arity, handler: WriteHandler<Replay>) -> Self {
        Self::new(name, arity, Flags::WRITE, Handler::Replayed(handler))
    }

    /// A read that saves its result in the value, which is propagated like a write. While writes
    /// are refused or wait, `read` runs instead of `cache`.
    pub const fn caching(
        name: &'static str,
        arity: Arity,
        read: ReadHandler,
        cache: WriteHandler<()>,
    ) -> Self {
        Self::new(name, arity, Flags::READONLY, Handler::Caching(read, cache))
    }

    pub(in crate::engine) fn is_caching(&self) -> bool {
        matches!(self.handler, Handler::Caching(..))
    }

    /// A command about the connection or the server.
    pub const fn server(name: &'static str, arity: Arity, handler: ServerHandler<S>) -> Self {
        Self::new(name, arity, Flags::empty(), Handler::Server(handler))
    }

    /// A name that only groups subcommands.
    pub const fn container(name: &'static str, subcommands: &'static [Self]) -> Self {
        Self::new(name, Arity::AtLeast(2), Flags::empty(), Handler::None).subcommands(subcommands)
    }

    pub const fn flags(mut self, flags: &[Flags]) -> Self {
        let mut index = 0;
        while index < flags.len() {
            self.flags = self.flags.union(flags[index]);
            index += 1;
        }
        self
    }

    /// Adds a category beyond those that the flags imply.
    pub const fn acl(mut self, category: Acl) -> Self {
        self.acl = self.acl.union(category);
        self
    }

    pub const fn keys(mut self, specs: &'static [KeySpec]) -> Self {
        self.key_specs = specs;
        self
    }

    /// For keys whose places or flags the specs cannot express.
    pub const fn key_finder(mut self, finder: KeyFinder) -> Self {
        self.key_finder = Some(finder);
        self
    }

    /// Word `index` is a field or member of the first key, to be loaded ahead with it.
    pub const fn member_at(mut self, index: usize) -> Self {
        self.member = Some(index);
        self
    }

    /// Like [`Self::member_at`], for the first few words from `index` on.
    pub const fn members_from(mut self, index: usize) -> Self {
        self.has_more_members = true;
        self.member_at(index)
    }

    /// Though not flagged fast, it is too quick for the clock to be read again after it.
    pub const fn brief(mut self) -> Self {
        self.brief = true;
        self
    }

    /// It runs at once even inside `MULTI`.
    pub const fn never_queued(mut self) -> Self {
        self.is_never_queued = true;
        self
    }

    /// Though not flagged as a write, it can run writes, so it waits when they do.
    pub const fn may_write(mut self) -> Self {
        self.may_write = true;
        self
    }

    /// Tells the requests that cannot write after all, and so may run while writes are paused.
    pub const fn only_reads_if(mut self, test: RequestTest<S>) -> Self {
        self.only_reads = Some(test);
        self
    }

    /// It sends a message that replicas pass on, so it is paused when writes are.
    pub const fn publishes(mut self) -> Self {
        self.publishes = true;
        self
    }

    pub const fn channels(mut self, channels: Channels) -> Self {
        self.channels = channels;
        self
    }

    /// A RESP2 client may run it while it has subscriptions.
    pub const fn suits_subscribers(mut self) -> Self {
        self.suits_subscribers = true;
        self
    }

    /// Its `BY` and `GET` options read keys that no spec can name.
    pub const fn takes_sort_options(mut self) -> Self {
        self.takes_sort_options = true;
        self
    }

    /// The words that the slow log and `MONITOR` must not show.
    pub const fn secrets(mut self, secrets: Secrets) -> Self {
        self.secrets = secrets;
        self
    }

    /// Though neither a write nor a message, it can stand in a log or in a master's stream.
    pub const fn replayed_as(mut self, kind: Replayed) -> Self {
        self.replayed_as = Some(kind);
        self
    }

    /// It sends its keys to another server. So it runs on either side of a slot that is moving,
    /// and only its deletes are ever replayed.
    pub const fn migrates(mut self) -> Self {
        self.migrates = true;
        self
    }

    /// Its keys must share a slot, but the node need not serve that.
    pub const fn runs_on_any_node(mut self) -> Self {
        self.runs_on_any_node = true;
        self
    }

    /// It does not use up an `ASKING`.
    pub const fn keeps_asking(mut self) -> Self {
        self.keeps_asking = true;
        self
    }

    /// It does not use up a `CLIENT CACHING`.
    pub const fn keeps_caching(mut self) -> Self {
        self.keeps_caching = true;
        self
    }

    pub const fn tips(mut self, tips: &'static [&'static str]) -> Self {
        self.tips = tips;
        self
    }

    pub const fn subcommands(mut self, subcommands: &'static [Self]) -> Self {
        self.subcommands = subcommands;
        self
    }

    pub const fn docs(
        mut self,
        since: &'static str,
        syntax: &'static str,
        summary: &'static str,
    ) -> Self {
        self.docs = Docs { since, summary, syntax };
        self
    }

    /// The index and flags of each key of a request, unless its words do not fit the command.
    pub fn find_keys(&self, args: &Args<'_>) -> Option<Vec<(usize, KeyFlags)>> {
        if let Some(finder) = self.key_finder {
            return Some(finder(args));
        }
        let mut keys = Vec::new();
        for spec in self.key_specs {
            keys.extend(spec.positions(args)?.map(|index| (index, spec.flags)));
        }
        Some(keys)
    }
}
