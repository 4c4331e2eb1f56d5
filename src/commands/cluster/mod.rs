//! Commands for a node of a cluster.

mod admin;
mod migrate;
mod report;

pub use self::migrate::Migration;
use self::report::parse_slot;
use super::Engine;
use super::docs::help;
use super::prelude::*;
use crate::cluster::member::Member;
use crate::engine::{Arity, Client};

pub const FAMILIES: &[Family] = &[
    Family { group: "cluster", commands: &[COMMANDS] },
    Family { group: "generic", commands: &[migrate::COMMANDS] },
];

const COMMANDS: &[Command] = &[
    Command::container("cluster", SUBCOMMANDS).docs("3.0.0", "", "Look at and manage the cluster."),
    about_connection("asking", |cx, _| set(cx, |client| client.is_asking = true))
        .keeps_asking()
        .docs(
            "3.0.0",
            "",
            "Let the next command or transaction use a slot that this node is importing.",
        ),
    about_connection("readonly", |cx, _| set(cx, |client| client.reads_replicas = true))
        .flags(WITHOUT_DATA)
        .docs("3.0.0", "", "Have a replica answer reads of its master's slots."),
    about_connection("readwrite", |cx, _| set(cx, |client| client.reads_replicas = false))
        .flags(WITHOUT_DATA)
        .docs("3.0.0", "", "Undo READONLY."),
];

const RANGES: &str = "(start-slot:int end-slot:int)...";

#[rustfmt::skip]
const SUBCOMMANDS: &[Command] = &[
    telling("info", 2, report::info).tips(tips::VARIES)
        .docs("3.0.0", "", "Report the cluster's state and this node's counters."),
    telling("myid", 2, report::myid).docs("3.0.0", "", "Tell this node's id."),
    telling("myshardid", 2, report::myshardid).tips(tips::VARIES)
        .docs("7.2.0", "", "Tell the id of this node's shard."),
    telling("nodes", 2, report::nodes).tips(tips::VARIES)
        .docs("3.0.0", "", "Describe the known nodes, one on each line."),
    telling("slots", 2, report::slots).tips(tips::VARIES)
        .docs("3.0.0", "", "List each range of slots with its master and replicas."),
    telling("shards", 2, report::shards).tips(tips::VARIES)
        .docs("7.0.0", "", "List each shard with its slots and nodes."),
    telling("links", 2, report::links).tips(tips::VARIES)
        .docs("7.0.0", "", "List the connections of the cluster bus."),
    telling("replicas", 3, report::replicas).flags(&[Flags::ADMIN]).tips(tips::VARIES)
        .docs("5.0.0", "node-id", "Describe a master's replicas."),
    telling("slaves", 3, report::replicas).flags(&[Flags::ADMIN]).tips(tips::VARIES)
        .docs("3.0.0", "node-id", "The older name of CLUSTER REPLICAS."),
    telling("count-failure-reports", 3, report::count_failure_reports).flags(&[Flags::ADMIN])
        .tips(tips::VARIES)
        .docs("3.0.0", "node-id", "Count the masters that suspect a node."),
    telling("keyslot", 3, report::keyslot).docs("3.0.0", "key:string", "Tell a key's hash slot."),
    Command::server("countkeysinslot", Exactly(3), report::countkeysinslot).flags(&[Flags::STALE])
        .docs("3.0.0", "slot:int", "Count this node's keys in a slot."),
    Command::server("getkeysinslot", Exactly(4), report::getkeysinslot).flags(&[Flags::STALE])
        .tips(tips::VARIES)
        .docs("3.0.0", "slot:int count:int", "List some of this node's keys in a slot."),

    changing("meet", AtLeast(4), admin::meet)
        .docs("3.0.0", "ip port:int [cluster-bus-port:int]", "Join another node's cluster."),
    changing("forget", Exactly(3), admin::forget)
        .docs("3.0.0", "node-id", "Remove a node, and keep gossip from bringing it back for a minute."),
    changing("addslots", AtLeast(3), admin::addslots)
        .docs("3.0.0", "slot:int...", "Take slots that have no owner."),
    changing("addslotsrange", AtLeast(4), admin::addslotsrange)
        .docs("7.0.0", RANGES, "Take ranges of slots that have no owner."),
    changing("delslots", AtLeast(3), admin::delslots)
        .docs("3.0.0", "slot:int...", "Forget who owns slots."),
    changing("delslotsrange", AtLeast(4), admin::delslotsrange)
        .docs("7.0.0", RANGES, "Forget who owns ranges of slots."),
    changing("flushslots", Exactly(2), admin::flushslots)
        .docs("3.0.0", "", "Give up all slots of a node that has no keys."),
    changing("setslot", AtLeast(4), admin::setslot).docs(
        "3.0.0",
        "slot:int (IMPORTING=node-id | MIGRATING=node-id | NODE=node-id | STABLE)",
        "Begin, finish or call off the move of a slot.",
    ),
    changing("replicate", Exactly(3), admin::replicate)
        .docs("3.0.0", "node-id", "Become a replica of a master."),
    changing("failover", AtLeast(2), admin::failover)
        .docs("3.0.0", "[FORCE | TAKEOVER]", "Take the place of this replica's master."),
    changing("set-config-epoch", Exactly(3), admin::set_config_epoch)
        .docs("3.0.0", "config-epoch:int", "Give a new node its first epoch."),
    changing("bumpepoch", Exactly(2), admin::bumpepoch).tips(tips::VARIES)
        .docs("3.0.0", "", "Take a new epoch, unless this node has the latest."),
    changing("saveconfig", Exactly(2), admin::saveconfig).docs("3.0.0", "", "Write the node file."),
    Command::server("reset", AtLeast(2), admin::reset)
        .flags(&[Flags::ADMIN, Flags::NOSCRIPT, Flags::STALE])
        .docs("3.0.0", "[HARD | SOFT]", "Leave the cluster. HARD also takes a new id."),
    help("5.0.0"),
];

const fn telling(name: &'static str, words: usize, run: ServerHandler) -> Command {
    Command::server(name, Exactly(words), run).flags(WITHOUT_DATA)
}

const fn changing(name: &'static str, arity: Arity, run: ServerHandler) -> Command {
    Command::server(name, arity, run).flags(&[Flags::ADMIN, Flags::STALE, Flags::NO_ASYNC_LOADING])
}

fn member_of(engine: &Engine) -> CmdResult<&Member> {
    engine.services.member.as_deref().ok_or(CmdError::ClusterDisabled)
}

const fn about_connection(name: &'static str, run: ServerHandler) -> Command {
    Command::server(name, Exactly(1), run).flags(&[Flags::FAST]).acl(Acl::CONNECTION)
}

fn set(cx: &mut ServerCx<'_>, change: fn(&mut Client)) -> CmdResult {
    if !cx.engine.is_clustered() {
        return Err(CmdError::ClusterDisabled);
    }
    change(cx.client());
    cx.reply.ok();
    Ok(())
}
