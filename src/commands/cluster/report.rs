//! The subcommands of `CLUSTER` that only tell.

use std::fmt::Write;

use super::member_of;
use crate::cluster::member::endpoint_of;
use crate::cluster::{ClusterError, Coverage, Host, MESSAGE_NAMES, Node};
use crate::commands::Engine;
use crate::commands::prelude::*;
use crate::config::{Config, EndpointType};
use crate::text::integer;
use crate::text::slot::{self, SLOTS};

pub fn info(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    let member = member_of(cx.engine)?;
    let (view, counters) = (member.cluster.view(), member.cluster.counters());
    let Coverage { slots_assigned, slots_suspected, slots_failed, size } = view.coverage();
    let mut text =
        format!("cluster_state:{}\r\n", if member.cluster.is_ok() { "ok" } else { "fail" });
    let mut field = |name: &str, value: u64| {
        write!(text, "{name}:{value}\r\n").expect("a string takes any text")
    };
    field("cluster_slots_assigned", slots_assigned as u64);
    field("cluster_slots_ok", (slots_assigned - slots_suspected - slots_failed) as u64);
    field("cluster_slots_pfail", slots_suspected as u64);
    field("cluster_slots_fail", slots_failed as u64);
    field("cluster_known_nodes", view.nodes().len() as u64);
    field("cluster_size", size as u64);
    field("cluster_current_epoch", view.current_epoch());
    field("cluster_my_epoch", view.epoch_of(view.myself()));
    for (way, counts) in [("sent", counters.sent), ("received", counters.received)] {
        for (name, count) in MESSAGE_NAMES.into_iter().zip(counts).filter(|(_, count)| *count > 0) {
            field(&format!("cluster_stats_messages_{name}_{way}"), count);
        }
        field(&format!("cluster_stats_messages_{way}"), counts.iter().sum());
    }
    field("total_cluster_links_buffer_limit_exceeded", member.overflows);
    cx.reply.verbatim(text.as_bytes());
    Ok(())
}

pub fn myid(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    cx.reply.bulk(member_of(cx.engine)?.cluster.view().myself().id.as_bytes());
    Ok(())
}

pub fn myshardid(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    cx.reply.bulk(member_of(cx.engine)?.cluster.view().myself().shard.as_bytes());
    Ok(())
}

pub fn nodes(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    let is_tls = cx.client().peer.is_tls;
    cx.reply.verbatim(member_of(cx.engine)?.cluster.view().describe_all(is_tls).as_bytes());
    Ok(())
}

pub fn replicas(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let (is_tls, cluster) = (cx.client().peer.is_tls, &member_of(cx.engine)?.cluster);
    cx.reply.bulks(
        cluster.replicas(&args[2])?.into_iter().map(|node| cluster.view().describe(node, is_tls)),
    );
    Ok(())
}

pub fn count_failure_reports(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    cx.reply.count(member_of(cx.engine)?.cluster.count_failure_reports(&args[2])?);
    Ok(())
}

fn offset_of(node: &Node, engine: &Engine) -> u64 {
    if node.is_myself() { engine.propagation.replicas.offset() } else { node.offset }
}

fn ip_of(node: &Node) -> &str {
    node.host.as_ref().map_or("", Host::as_str)
}

pub fn slots(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    let (is_tls, view) = (cx.client().peer.is_tls, member_of(cx.engine)?.cluster.view());
    let ranges = view.slot_ranges();
    cx.reply.array(ranges.len());
    for (range, owner) in ranges {
        // A replica that has not got its data is of no use to a client.
        let serves = |node: &&Node| !node.has_failed() && offset_of(node, cx.engine) > 0;
        let nodes: Vec<_> =
            [owner].into_iter().chain(view.replicas(owner.id).filter(serves)).collect();
        cx.reply.array(2 + nodes.len());
        cx.reply.int((*range.start()).into());
        cx.reply.int((*range.end()).into());
        nodes
            .into_iter()
            .for_each(|node| write_address(cx.reply, node, cx.engine.config(), is_tls));
    }
    Ok(())
}

fn write_address(reply: &mut Output, node: &Node, config: &Config, is_tls: bool) {
    let preferred = config.cluster_preferred_endpoint_type;
    reply.array(4);
    reply.bulk_or_null(
        (preferred != EndpointType::Unknown).then(|| endpoint_of(node, config).as_bytes()),
    );
    reply.int(node.ports.client(is_tls).into());
    reply.bulk(node.id.as_bytes());
    let has_hostname = preferred != EndpointType::Hostname && !node.hostname.is_empty();
    let others = [
        (preferred != EndpointType::Ip).then_some(["ip", ip_of(node)]),
        has_hostname.then_some(["hostname", &node.hostname]),
    ];
    reply.map(others.iter().flatten().count());
    others.into_iter().flatten().flatten().for_each(|word| reply.bulk(word.as_bytes()));
}

pub fn shards(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    let shards = member_of(cx.engine)?.cluster.view().shards();
    cx.reply.array(shards.len());
    for nodes in shards {
        let bounds: Vec<_> =
            nodes[0].slots().ranges().flat_map(|it| [*it.start(), *it.end()]).collect();
        cx.reply.map(2);
        cx.reply.bulk(b"slots");
        cx.reply.array(bounds.len());
        bounds.into_iter().for_each(|bound| cx.reply.int(bound.into()));
        cx.reply.bulk(b"nodes");
        cx.reply.array(nodes.len());
        nodes.into_iter().for_each(|node| write_node(cx.reply, node, cx.engine));
    }
    Ok(())
}

enum Fact<'a> {
    Text(&'a str),
    Number(u64),
}

fn write_facts<const N: usize>(reply: &mut Output, facts: [(&str, Option<Fact<'_>>); N]) {
    reply.map(facts.iter().filter(|(_, fact)| fact.is_some()).count());
    for (name, fact) in facts.into_iter().filter_map(|(name, fact)| Some((name, fact?))) {
        reply.bulk(name.as_bytes());
        match fact {
            Fact::Text(text) => reply.bulk(text.as_bytes()),
            Fact::Number(number) => reply.int(number as i64),
        }
    }
}

fn write_node(reply: &mut Output, node: &Node, engine: &Engine) {
    let (text, offset) = (|text| Some(Fact::Text(text)), offset_of(node, engine));
    let port = |port: u16| (port != 0).then_some(Fact::Number(port.into()));
    let health = match offset {
        _ if node.has_failed() => "fail",
        0 if node.is_replica() => "loading",
        _ => "online",
    };
    let facts = [
        ("id", text(node.id.as_str())),
        ("port", port(node.ports.tcp)),
        ("tls-port", port(node.ports.tls)),
        ("ip", text(ip_of(node))),
        ("endpoint", text(endpoint_of(node, engine.config()))),
        ("hostname", text(&node.hostname).filter(|_| !node.hostname.is_empty())),
        ("role", text(if node.is_replica() { "replica" } else { "master" })),
        ("replication-offset", Some(Fact::Number(offset))),
        ("health", text(health)),
    ];
    write_facts(reply, facts);
}

pub fn links(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    let member = member_of(cx.engine)?;
    let mut links: Vec<_> = member.cluster.links().collect();
    links.sort_by_key(|link| (link.node, link.is_inbound));
    cx.reply.array(links.len());
    for link in links {
        let unsent = member.unsent.get(&link.link).copied().unwrap_or(0) as u64;
        let facts = [
            ("direction", Fact::Text(if link.is_inbound { "from" } else { "to" })),
            ("node", Fact::Text(link.node.as_str())),
            ("create-time", Fact::Number(link.created_at)),
            ("events", Fact::Text(if unsent > 0 { "rw" } else { "r" })),
            ("send-buffer-allocated", Fact::Number(unsent)),
            ("send-buffer-used", Fact::Number(unsent)),
        ];
        write_facts(cx.reply, facts.map(|(name, fact)| (name, Some(fact))));
    }
    Ok(())
}

pub fn keyslot(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    member_of(cx.engine)?;
    cx.reply.int(slot::of(&args[2]).into());
    Ok(())
}

fn as_slot(number: i64) -> Option<u16> {
    u16::try_from(number).ok().filter(|slot| usize::from(*slot) < SLOTS)
}

pub fn countkeysinslot(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    member_of(cx.engine)?;
    let slot = as_slot(args.int(2)?).ok_or(ClusterError::BadSlotToCount)?;
    cx.reply.count(cx.engine.keyspace.count_in_slot(slot));
    Ok(())
}

pub fn getkeysinslot(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    member_of(cx.engine)?;
    let (slot, most) = (as_slot(args.int(2)?), usize::try_from(args.int(3)?).ok());
    let (slot, most) = slot.zip(most).ok_or(ClusterError::BadSlotToList)?;
    cx.reply.bulks(cx.engine.keyspace.keys_in_slot(slot, most).into_iter());
    Ok(())
}

pub fn parse_slot(word: &[u8]) -> CmdResult<u16> {
    Ok(integer::parse(word).and_then(as_slot).ok_or(ClusterError::BadSlot)?)
}
