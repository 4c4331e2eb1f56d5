//! The node file, in Redis's format, and the lines of `CLUSTER NODES`, which are nearly the same.

use std::fmt::{self, Write};
use std::str::FromStr;

use rand::rngs::SmallRng;

use super::names::{Host, Id, valid_hostname, valid_human_name};
use super::node::{Flags, Node, Ports};
use super::slots::{Slot, Slots};
use super::view::{MAX_NODES, Transfer, View};
use crate::config::BUS_PORT_OFFSET;
use crate::text::slot::SLOTS;

const FLAG_NAMES: [(Flags, &str); 8] = [
    (Flags::MYSELF, "myself"),
    (Flags::MASTER, "master"),
    (Flags::REPLICA, "slave"),
    (Flags::SUSPECTED, "fail?"),
    (Flags::FAILED, "fail"),
    (Flags::HANDSHAKE, "handshake"),
    (Flags::NO_ADDRESS, "noaddr"),
    (Flags::NO_FAILOVER, "nofailover"),
];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NodeFileError {
    #[error("line {line}: {problem}")]
    Line { line: usize, problem: String },
    #[error("no line has the flag \"myself\"")]
    NoMyself,
}

#[derive(Clone, Copy)]
enum Style {
    File,
    Reply { tls: bool },
}

impl View {
    /// A node's line in `CLUSTER REPLICAS`, for a client that does or does not use TLS.
    pub fn describe(&self, node: &Node, tls: bool) -> String {
        fmt::from_fn(|out| self.write_line(out, node, Style::Reply { tls })).to_string()
    }

    /// The reply to `CLUSTER NODES`.
    pub fn describe_all(&self, tls: bool) -> String {
        self.nodes().map(|node| self.describe(node, tls) + "\n").collect()
    }

    pub(super) fn to_file(&self) -> String {
        let file = fmt::from_fn(|out| {
            for node in self.nodes().filter(|node| !node.is_in_handshake()) {
                self.write_line(out, node, Style::File)?;
                out.write_char('\n')?;
            }
            writeln!(
                out,
                "vars currentEpoch {} lastVoteEpoch {}",
                self.current_epoch, self.last_vote_epoch
            )
        });
        file.to_string()
    }

    fn write_line(&self, out: &mut impl Write, node: &Node, style: Style) -> fmt::Result {
        let host = node.host.as_ref().map_or("", Host::as_str);
        let port = node.ports.client(matches!(style, Style::Reply { tls: true }));
        write!(out, "{} {host}:{port}@{}", node.id, node.ports.bus)?;
        match style {
            Style::Reply { .. } if node.hostname.is_empty() => {}
            Style::Reply { .. } => write!(out, ",{}", node.hostname)?,
            Style::File => {
                write!(out, ",{},tls-port={}", node.hostname, node.ports.tls)?;
                if !node.human_name.is_empty() {
                    write!(out, ",nodename={}", node.human_name)?;
                }
                write!(out, ",shard-id={}", node.shard)?;
            }
        }
        let mut separator = ' ';
        for (_, name) in FLAG_NAMES.iter().filter(|(flag, _)| node.flags.contains(*flag)) {
            write!(out, "{}{name}", std::mem::replace(&mut separator, ','))?;
        }
        if separator == ' ' {
            out.write_str(" noflags")?;
        }
        let master = node.master.as_ref().map_or("-", Id::as_str);
        let link = if node.is_myself() || node.is_connected { "connected" } else { "disconnected" };
        let epoch = self.epoch_of(node);
        write!(out, " {master} {} {} {epoch} {link}", node.ping_sent, node.pong_received)?;
        if node.has_slots() {
            for (first, last) in node.slots().ranges().map(|run| run.into_inner()) {
                write!(out, " {first}")?;
                if last > first {
                    write!(out, "-{last}")?;
                }
            }
        }
        for (slot, transfer) in self.transfers.iter().filter(|_| node.is_myself()) {
            match transfer {
                Transfer::MigratingTo(peer) => write!(out, " [{slot}->-{peer}]")?,
                Transfer::ImportingFrom(peer) => write!(out, " [{slot}-<-{peer}]")?,
            }
        }
        Ok(())
    }
}

/// What is wrong with a line.
type Problem = String;

/// A node's line. The nodes that it names may come later in the file.
struct Line {
    number: usize,
    node: Node,
    transfers: Vec<(Slot, Transfer)>,
}

/// Returns `None` for a file with nothing in it. `tls` says what kind of port an old file has.
pub(super) fn parse(
    file: &[u8],
    tls: bool,
    now: u64,
    rng: &mut SmallRng,
) -> Result<Option<View>, NodeFileError> {
    if file.trim_ascii().is_empty() {
        return Ok(None);
    }
    let (mut lines, mut epochs, mut assigned) = (Vec::new(), (0, 0), Slots::default());
    for (text, number) in String::from_utf8_lossy(file).lines().zip(1..) {
        let at_line = |problem| NodeFileError::Line { line: number, problem };
        match text.split_ascii_whitespace().collect::<Vec<_>>().as_slice() {
            [] => {}
            ["vars", pairs @ ..] => parse_vars(pairs, &mut epochs).map_err(at_line)?,
            _ if lines.len() == MAX_NODES => {
                return Err(at_line(format!("over {MAX_NODES} nodes")));
            }
            [id, address, flags, master, ping, pong, epoch, _link, slots @ ..] => {
                let mut parse_line = || {
                    let mut node =
                        Node::new(parse_id(id)?, Id::random(rng), parse_flags(flags)?, now);
                    parse_address(address, tls, &mut node)?;
                    node.master = (*master != "-").then(|| parse_id(master)).transpose()?;
                    // The times are from another run, so only their presence means anything.
                    node.ping_sent = if parse_number::<i64>(ping)? == 0 { 0 } else { now };
                    node.pong_received = if parse_number::<i64>(pong)? == 0 { 0 } else { now };
                    node.failed_at = now;
                    node.config_epoch = parse_number(epoch)?;
                    let transfers = parse_slots(slots, &mut node, &mut assigned)?;
                    Ok(Line { number, node, transfers })
                };
                lines.push(parse_line().map_err(at_line)?);
            }
            _ => return Err(at_line("a node needs at least 8 fields".into())),
        }
    }
    let mut view = assemble(lines)?;
    (view.current_epoch, view.last_vote_epoch) = epochs;
    view.current_epoch = view.highest_epoch();
    Ok(Some(view))
}

fn assemble(mut lines: Vec<Line>) -> Result<View, NodeFileError> {
    lines.retain(|line| line.node.is_myself() || !line.node.is_in_handshake());
    let mine =
        lines.iter().position(|line| line.node.is_myself()).ok_or(NodeFileError::NoMyself)?;
    let Line { number: my_line, node: myself, transfers } = lines.remove(mine);
    let refuse = |line, problem: &str| Err(NodeFileError::Line { line, problem: problem.into() });
    if myself.is_in_handshake() || myself.is_master() == myself.is_replica() {
        return refuse(my_line, "this node must be either a master or a replica");
    }
    let mut view = View::new(myself);
    view.myself_mut().flags -= Flags::SUSPECTED | Flags::FAILED | Flags::NO_ADDRESS;
    for Line { number, node, .. } in lines {
        if node.is_myself() {
            return refuse(number, "a second line has the flag \"myself\"");
        }
        if view.nodes.insert(node.id, node).is_some() {
            return refuse(number, "the node is listed twice");
        }
    }
    for (slot, transfer @ (Transfer::MigratingTo(peer) | Transfer::ImportingFrom(peer))) in
        transfers
    {
        if view.node(peer).is_none() {
            return refuse(my_line, &format!("slot {slot} is moving to or from an unlisted node"));
        }
        view.transfers.insert(slot, transfer);
    }
    if view.myself().master.is_some_and(|master| view.peer(master).is_none()) {
        return refuse(my_line, "this node's master is not listed");
    }
    for index in 0..view.nodes.len() {
        let node = &mut view.nodes[index];
        let (id, master) = (node.id, node.master.take());
        if node.is_replica() {
            // The line shows its master's epoch.
            node.config_epoch = 0;
            view.make_replica(
                id,
                master.filter(|&master| master != id && view.node(master).is_some()),
            );
        } else if node.has_slots() {
            view.make_master(id);
        }
    }
    Ok(view)
}

fn invalid(what: &str, text: &str) -> Problem {
    format!("invalid {what} \"{}\"", text.chars().take(100).collect::<String>().escape_debug())
}

fn parse_number<T: FromStr>(text: &str) -> Result<T, Problem> {
    text.parse().map_err(|_| invalid("number", text))
}

fn parse_id(text: &str) -> Result<Id, Problem> {
    Id::parse(text.as_bytes()).ok_or_else(|| invalid("id", text))
}

fn parse_slot(text: &str) -> Result<Slot, Problem> {
    text.parse().ok().filter(|&slot| usize::from(slot) < SLOTS).ok_or_else(|| invalid("slot", text))
}

fn parse_vars(pairs: &[&str], (current, last_vote): &mut (u64, u64)) -> Result<(), Problem> {
    for pair in pairs.chunks(2) {
        match pair {
            ["currentEpoch", value] => *current = parse_number(value)?,
            ["lastVoteEpoch", value] => *last_vote = parse_number(value)?,
            [_, _] => {}
            _ => return Err("a variable has no value".into()),
        }
    }
    Ok(())
}

fn parse_flags(text: &str) -> Result<Flags, Problem> {
    let flag = |word| FLAG_NAMES.iter().find(|(_, name)| *name == word).map(|(flag, _)| *flag);
    let words = text.split(',').filter(|word| *word != "noflags");
    words.map(|word| flag(word).ok_or_else(|| invalid("flag", word))).collect()
}

/// `host:port[@bus][,hostname[,name=value]...]`
fn parse_address(text: &str, tls: bool, node: &mut Node) -> Result<(), Problem> {
    let bad = || invalid("address", text);
    let mut parts = text.split(',');
    let (host, ports) = parts.next().and_then(|first| first.rsplit_once(':')).ok_or_else(bad)?;
    if !host.is_empty() {
        node.host = Some(Host::parse(host.as_bytes()).ok_or_else(bad)?);
    }
    let (port, bus): (u16, _) = match ports.split_once('@') {
        Some((port, bus)) => (parse_number(port)?, Some(parse_number(bus)?)),
        None => (parse_number(ports)?, None),
    };
    let bus = bus.or(port.checked_add(BUS_PORT_OFFSET)).ok_or_else(bad)?;
    node.hostname = valid_hostname(parts.next().unwrap_or("").as_bytes()).ok_or_else(bad)?.into();
    let (mut tcp_port, mut tls_port) = (None, None);
    for field in parts {
        match field.split_once('=').ok_or_else(bad)? {
            ("shard-id", id) => node.shard = parse_id(id)?,
            // Redis allows a few more characters, and the name only decorates logs.
            ("nodename", name) => {
                node.human_name = valid_human_name(name.as_bytes()).unwrap_or("").into()
            }
            ("tcp-port", port) => tcp_port = Some(parse_number(port)?),
            ("tls-port", port) => tls_port = Some(parse_number(port)?),
            _ => {}
        }
    }
    let (tcp, tls) = match (tcp_port, tls_port) {
        (None, None) if tls => (0, port),
        (None, None) => (port, 0),
        _ => (tcp_port.unwrap_or(port), tls_port.unwrap_or(port)),
    };
    node.ports = Ports { tcp, tls, bus };
    Ok(())
}

fn parse_slots(
    words: &[&str],
    node: &mut Node,
    assigned: &mut Slots,
) -> Result<Vec<(Slot, Transfer)>, Problem> {
    let (mut slots, mut transfers) = (Slots::default(), Vec::new());
    for word in words {
        let mark = word.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        if let Some((slot, peer)) = mark.and_then(|mark| mark.split_once("->-")) {
            transfers.push((parse_slot(slot)?, Transfer::MigratingTo(parse_id(peer)?)));
        } else if let Some((slot, peer)) = mark.and_then(|mark| mark.split_once("-<-")) {
            transfers.push((parse_slot(slot)?, Transfer::ImportingFrom(parse_id(peer)?)));
        } else {
            let (first, last) = word.split_once('-').unwrap_or((word, word));
            let run = parse_slot(first)?..=parse_slot(last)?;
            if run.is_empty() {
                return Err(invalid("range", word));
            }
            for slot in run {
                if !assigned.insert(slot) {
                    return Err(format!("slot {slot} is assigned twice"));
                }
                slots.insert(slot);
            }
        }
    }
    node.set_slots(slots);
    Ok(transfers)
}
