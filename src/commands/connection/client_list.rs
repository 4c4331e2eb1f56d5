//! Describing connections, and closing those that match a filter.

use super::client::row;
use super::tracking::redirect_of;
use crate::commands::common::count_from;
use crate::commands::prelude::*;
use crate::engine::{
    Client, ClientSlot, Fate, Keyword, MAX_AMPLIFIED_REPLY, Relation, TopicKind, TrackingMode,
    quoted,
};
use crate::text::integer;

pub const INFO: Command =
    row("info", Exactly(2), info).tips(tips::VARIES).docs("6.2.0", "", "Describe this connection.");

pub const LIST: Command =
    row("list", AtLeast(2), list).flags(&[Flags::ADMIN]).tips(tips::VARIES).docs(
        "2.4.0",
        "[TYPE=(NORMAL | MASTER | REPLICA | PUBSUB)] [ID=client-id:int...]",
        "Describe the connections, one on each line.",
    );

pub const KILL: Command = row("kill", AtLeast(3), kill).flags(&[Flags::ADMIN]).docs(
    "2.4.0",
    "(ip:port | ([ID=client-id:int] | [TYPE=(NORMAL | MASTER | SLAVE | REPLICA | PUBSUB)] \
     | [USER=username] | [ADDR=ip:port] | [LADDR=ip:port] | [SKIPME=(YES | NO)] \
     | [MAXAGE=maxage:int])...)",
    "Close the connection from an address, or all that pass every filter.",
);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Normal,
    Master,
    Replica,
    Subscriber,
}

impl Class {
    fn of(client: &Client) -> Self {
        match client.relation {
            Relation::Master => Self::Master,
            Relation::Replica => Self::Replica,
            Relation::Client if client.is_subscriber() => Self::Subscriber,
            Relation::Client => Self::Normal,
        }
    }

    fn parse(word: &[u8]) -> CmdResult<Self> {
        match &*Keyword::of(word) {
            b"NORMAL" => Ok(Self::Normal),
            b"MASTER" => Ok(Self::Master),
            b"REPLICA" | b"SLAVE" => Ok(Self::Replica),
            b"PUBSUB" => Ok(Self::Subscriber),
            _ => Err(CmdError::UnknownClientType(quoted(word))),
        }
    }
}

fn seconds_since(then: i64, now: i64) -> i64 {
    (now - then).max(0) / 1000
}

fn flags_of(client: &Client) -> String {
    let tracker = client.tracker.as_deref();
    let flags = [
        ('O', client.is_monitor),
        ('S', client.relation == Relation::Replica),
        ('M', client.relation == Relation::Master),
        ('P', client.is_subscriber()),
        ('x', client.transaction.is_open()),
        ('b', client.suspension.is_some() && client.relation == Relation::Client),
        ('t', tracker.is_some()),
        ('R', tracker.is_some_and(|tracker| tracker.is_redirect_broken)),
        ('B', tracker.is_some_and(|tracker| tracker.options.mode == TrackingMode::Broadcast)),
        ('d', client.watch.is_tripped()),
        ('c', client.fate == Fate::Closing),
        ('r', client.reads_replicas),
        ('U', client.peer.is_unix),
        ('e', client.is_unevictable),
        ('T', !client.is_touching),
    ];
    let letters: String =
        flags.iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| flag).collect();
    if letters.is_empty() { "N".into() } else { letters }
}

/// A line of `CLIENT LIST`. The counts of commands and input are as of the last batch and turn.
/// `qbuf` is all the memory of waiting requests, which leaves none for `qbuf-free` and `argv-mem`.
pub fn describe(cx: &ServerCx<'_>, slot: ClientSlot) -> String {
    let (client, now) = (&cx.engine.clients[slot], cx.engine.now_ms());
    let output = if slot == cx.slot { &*cx.reply } else { &client.output };
    let (flags, transaction) = (flags_of(client), &client.transaction);
    let [sub, psub, ssub] = TopicKind::ALL.map(|kind| client.subscription_count(kind));
    let multi = if transaction.is_open() { transaction.queued() as i64 } else { -1 };
    let multi_mem = if transaction.is_open() { transaction.size() } else { 0 };
    let (watch, redir) = (client.watch.count(), redirect_of(client));
    let pushes = client.unsent() - client.output.len();
    let is_replica = client.relation == Relation::Replica;
    let stream = if is_replica { cx.engine.services.replication.unsent(slot) as usize } else { 0 };
    let Client { id, name, db, peer, input_size, library_name, library_version, .. } = client;
    let user = String::from_utf8_lossy(&client.login.user().name);
    format!(
        "id={id} addr={} laddr={} fd={} name={name} age={} idle={} flags={flags} db={db} \
         sub={sub} psub={psub} ssub={ssub} multi={multi} watch={watch} qbuf={input_size} \
         qbuf-free=0 argv-mem=0 multi-mem={multi_mem} obl={} oll={} omem={} tot-mem={} cmd={} \
         user={user} redir={redir} resp={} \
         lib-name={library_name} lib-ver={library_version} \
         tot-net-in={} tot-net-out={} tot-cmds={}\n",
        peer.address,
        peer.local_address,
        peer.descriptor,
        seconds_since(client.connected, now),
        seconds_since(client.last_active, now),
        output.len() - output.shared_len(),
        output.shared_count(),
        output.len() + pushes + stream,
        client.memory() - client.output.len() + output.len() + stream,
        client.last_command.unwrap_or("NULL"),
        if output.is_resp3() { 3 } else { 2 },
        client.bytes_in,
        client.bytes_out,
        client.commands,
    )
}

fn info(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    let line = describe(cx, cx.slot);
    cx.reply.verbatim(line.as_bytes());
    Ok(())
}

fn list(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let clients = &cx.engine.clients;
    let mut options = args.options(2);
    let slots: Vec<_> = match (options.keyword().as_deref(), options.remaining()) {
        (Some(b"TYPE"), 1) => {
            let class = Class::parse(&args[3])?;
            clients.in_order().filter(|&slot| Class::of(&clients[slot]) == class).collect()
        }
        (None, _) => clients.in_order().collect(),
        (Some(b"ID"), 1..) => {
            let ids: Option<Vec<_>> = args.words_from(3).map(integer::parse).collect();
            let ids = ids.ok_or(CmdError::BadClientId)?;
            ids.iter().filter_map(|&id| clients.find(id as u64)).collect()
        }
        _ => return Err(CmdError::Syntax),
    };
    let mut text = String::new();
    for slot in slots {
        text += &describe(cx, slot);
        if text.len() > MAX_AMPLIFIED_REPLY {
            return Err(CmdError::ReplyTooLarge);
        }
    }
    cx.reply.verbatim(text.as_bytes());
    Ok(())
}

#[derive(Default)]
struct Filter<'a> {
    id: Option<u64>,
    class: Option<Class>,
    address: Option<&'a [u8]>,
    local_address: Option<&'a [u8]>,
    user: Option<&'a [u8]>,
    least_age: i64,
    spares_caller: bool,
}

impl<'a> Filter<'a> {
    fn parse(cx: &ServerCx<'_>, args: &Args<'a>) -> CmdResult<Self> {
        let mut filter = Self { spares_caller: true, ..Self::default() };
        let mut options = args.options(2);
        while let Some(keyword) = options.keyword() {
            let value = options.value()?;
            match &*keyword {
                b"ID" => {
                    filter.id = Some(count_from(1, value, CmdError::ClientIdNotPositive)? as u64);
                }
                b"TYPE" => filter.class = Some(Class::parse(value)?),
                b"ADDR" => filter.address = Some(value),
                b"LADDR" => filter.local_address = Some(value),
                b"USER" if cx.engine.access.user(value).is_some() => filter.user = Some(value),
                b"USER" => return Err(CmdError::NoSuchUser(quoted(value))),
                b"SKIPME" if value.eq_ignore_ascii_case(b"yes") => filter.spares_caller = true,
                b"SKIPME" if value.eq_ignore_ascii_case(b"no") => filter.spares_caller = false,
                b"MAXAGE" => match integer::parse(value) {
                    Some(seconds @ 1..) => filter.least_age = seconds,
                    Some(_) => return Err(CmdError::MaxAgeNotPositive),
                    None => return Err(CmdError::MaxAgeNotInteger),
                },
                _ => return Err(CmdError::Syntax),
            }
        }
        Ok(filter)
    }

    /// Leaves the id to the caller.
    fn passes(&self, client: &Client, now: i64) -> bool {
        self.class.is_none_or(|class| class == Class::of(client))
            && self.user.is_none_or(|name| name == client.login.user().name)
            && self.address.is_none_or(|text| text == client.peer.address.as_bytes())
            && self.local_address.is_none_or(|text| text == client.peer.local_address.as_bytes())
            && seconds_since(client.connected, now) >= self.least_age
    }
}

fn kill(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    if args.len() > 3 {
        let filter = Filter::parse(cx, args)?;
        let killed = kill_matching(cx, &filter);
        cx.reply.count(killed);
    } else if kill_matching(cx, &Filter { address: Some(&args[2]), ..Filter::default() }) > 0 {
        cx.reply.ok();
    } else {
        return Err(CmdError::NoSuchClient);
    }
    Ok(())
}

fn kill_matching(cx: &mut ServerCx<'_>, filter: &Filter<'_>) -> usize {
    let now = cx.engine.now_ms();
    let clients = &cx.engine.clients;
    let mut slots: Vec<_> = match filter.id {
        Some(id) => clients.find(id).into_iter().collect(),
        None => clients.in_order().collect(),
    };
    slots.retain(|&slot| {
        filter.passes(&clients[slot], now) && !(filter.spares_caller && slot == cx.slot)
    });
    for &slot in &slots {
        if slot == cx.slot {
            // The caller still gets this reply.
            cx.client().fate = Fate::Closing;
        } else {
            cx.engine.kill(slot);
        }
    }
    slots.len()
}
