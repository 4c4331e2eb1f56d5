//! The sockets, file and clock of a cluster node.

mod link;
mod node_file;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use bytes::Bytes;
use tokio::net::TcpStream;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::task::{AbortHandle, spawn_local};
use tokio::time::MissedTickBehavior;

pub use self::node_file::join;
use super::host::SystemClock;
use super::shell::Shell;
use crate::cluster::member::{self, Member};
use crate::cluster::{LinkId, Output, TICK};
use crate::commands::Engine;
use crate::config::Endpoint;

/// The most that waits on one link when `cluster-link-sendbuf-limit` is 0.
const MOST_UNSENT: usize = 1 << 30;
/// How many connections there may be beyond two for each node.
const MOST_STRANGERS: usize = 1024;

#[derive(Default)]
pub struct Bus {
    links: RefCell<HashMap<LinkId, (UnboundedSender<Bytes>, AbortHandle)>>,
    /// Set once the data is loaded. Until then the node does not answer.
    is_running: OnceCell<()>,
}

/// Lets the state machine take in something from outside.
fn inform<R>(shell: &Shell, work: impl FnOnce(&mut Member, &mut Engine) -> R) -> R {
    let engine = &mut *shell.engine();
    engine.read_clock(&SystemClock);
    let result = member::with(engine, work).expect("the bus runs only in cluster mode");
    shell.act_on_news(engine);
    result
}

pub async fn run(shell: Rc<Shell>) {
    inform(&shell, Member::account_for_keys);
    shell.bus.is_running.get_or_init(|| ());
    spawn_local(node_file::write_drafts(Rc::clone(&shell)));
    let mut ticks = tokio::time::interval(Duration::from_millis(TICK));
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        ticks.tick().await;
        inform(&shell, |member, engine| member.cluster.tick(member::facts(engine)));
    }
}

pub fn accept(shell: &Rc<Shell>, socket: TcpStream) {
    let (Ok(peer), Ok(local), Some(())) =
        (socket.peer_addr(), socket.local_addr(), shell.bus.is_running.get())
    else {
        return;
    };
    let link = inform(shell, |Member { cluster, .. }, _| {
        let has_room =
            shell.bus.links.borrow().len() < 2 * cluster.view().nodes().len() + MOST_STRANGERS;
        has_room.then(|| cluster.accepted(peer.ip(), local.ip()))
    });
    link.into_iter()
        .zip([socket])
        .for_each(|(link, socket)| open(shell, link, link::Origin::Accepted(socket)));
}

fn open(shell: &Rc<Shell>, link: LinkId, origin: link::Origin) {
    let (sender, queue) = unbounded_channel();
    let task = spawn_local(link::run(Rc::clone(shell), link, origin, queue));
    shell.bus.links.borrow_mut().insert(link, (sender, task.abort_handle()));
}

fn close(shell: &Shell, member: &mut Member, link: LinkId) {
    shell.bus.links.borrow_mut().remove(&link).into_iter().for_each(|(_, task)| task.abort());
    member.unsent.remove(&link);
    member.cluster.closed(link);
}

/// Part of each turn of the subsystems.
pub fn serve(shell: &Rc<Shell>, engine: &mut Engine) {
    member::with(engine, |member, engine| {
        member.drop_lost_keys(engine);
        let limit = Some(engine.config().cluster_link_sendbuf_limit).filter(|limit| *limit > 0);
        for errand in std::mem::take(&mut member.errands) {
            match errand {
                Output::Connect { link, host, port } => {
                    open(
                        shell,
                        link,
                        link::Origin::Dialed(Endpoint { host: host.to_string(), port }),
                    );
                }
                Output::Send { link, bytes } => {
                    send(shell, member, link, bytes, limit.unwrap_or(MOST_UNSENT))
                }
                Output::Close(link) => close(shell, member, link),
                Output::Save { serial, contents } => {
                    spawn_local(node_file::save(Rc::clone(shell), serial, contents));
                }
                _ => unreachable!("the rest concerns the engine"),
            }
        }
    });
}

fn send(shell: &Shell, member: &mut Member, link: LinkId, bytes: Bytes, limit: usize) {
    let len = bytes.len();
    if shell.bus.links.borrow().get(&link).is_none_or(|(queue, _)| queue.send(bytes).is_err()) {
        return;
    }
    let unsent = member.unsent.entry(link).or_default();
    if *unsent > limit {
        tracing::warn!("closed a link of the cluster bus that had over {limit} bytes waiting");
        member.overflows += 1;
        return close(shell, member, link);
    }
    *unsent += len;
}
